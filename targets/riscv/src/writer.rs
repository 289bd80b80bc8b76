//! Writes single instructions, and the pairs that reach a symbol, for the emitter and for inline assembly.
//!
//! No relocation is marked with `R_RISCV_RELAX`, and text says `.option norelax`. A linker thus never takes a byte out
//! of this code, whatever it does to other objects, so the distances in branches, unwind tables, exception tables and
//! debug information are final and need no relocations of their own.

use irkit_codegen::emit::object::elf::*;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{PReg, SymbolRef};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::Block;

use crate::compress::{append, compressed};
use crate::fields::{Field, Instruction};
use crate::numbers;
use crate::registers::{RETURN_ADDRESS, SCRATCH, THREAD_POINTER, ZERO};
use crate::rows::Code;

/// The operators of assembly text, each with its relocation in an `Upper` or `Number` field, and in that of a store.
pub const OPERATORS: [(&str, u32, u32); 9] = [
    ("%hi", R_RISCV_HI20, R_RISCV_NONE),
    ("%pcrel_hi", R_RISCV_PCREL_HI20, R_RISCV_NONE),
    ("%got_pcrel_hi", R_RISCV_GOT_HI20, R_RISCV_NONE),
    ("%tls_ie_pcrel_hi", R_RISCV_TLS_GOT_HI20, R_RISCV_NONE),
    ("%tls_gd_pcrel_hi", R_RISCV_TLS_GD_HI20, R_RISCV_NONE),
    ("%tprel_hi", R_RISCV_TPREL_HI20, R_RISCV_NONE),
    ("%lo", R_RISCV_LO12_I, R_RISCV_LO12_S),
    ("%pcrel_lo", R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S),
    ("%tprel_lo", R_RISCV_TPREL_LO12_I, R_RISCV_TPREL_LO12_S),
];

/// How an address is made from a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Distance,
    /// From the global offset table.
    Listed,
    LocalExec,
    InitialExec,
    /// The argument of `__tls_get_addr`.
    GeneralDynamic,
}

impl Way {
    pub const ALL: [Way; 5] = [Way::Distance, Way::Listed, Way::LocalExec, Way::InitialExec, Way::GeneralDynamic];
}

#[inline]
pub fn unit(register: PReg) -> i64 {
    register.0.into()
}

/// One of a row that has no sizes.
#[inline]
pub fn plain(code: Code, values: &[i64]) -> Instruction {
    Instruction::new(code.row(), 0, values)
}

/// Gives a load, a store or an `addi` its base and offset.
#[inline]
pub fn at(inst: Instruction, base: i64, offset: i64) -> Instruction {
    let last = inst.row.fields.len() - 1;
    let [second_last, final_value] = if inst.row.fields[last] == Field::Base { [offset, base] } else { [base, offset] };
    inst.with(last - 1, second_last).with(last, final_value)
}

pub trait Writer<'a> {
    fn output(&mut self) -> &mut Assembler<'a>;

    fn features(&self) -> Features;

    fn fresh_label(&mut self) -> Block;

    #[inline]
    fn put(&mut self, inst: Instruction) {
        let (word, features) = (inst.word(), self.features());
        let assembler = self.output();
        if assembler.is_text() {
            assembler.count(if compressed(word, features).is_some() { 2 } else { 4 });
            inst.print(assembler.out(), &[]);
        } else {
            append(assembler.out(), word, features);
        }
    }

    #[inline]
    fn put_number(&mut self, to: i64, number: i64) {
        if numbers::is_small(number) {
            return self.put(plain(Code::ADDI, &[to, unit(ZERO), number]));
        }
        numbers::instructions(to, number).for_each(|inst| self.put(inst));
    }

    /// `kind` is the relocation for a field that is not a store's.
    fn put_relocated(&mut self, inst: Instruction, kind: u32, symbol: SymbolRef, offset: i64) {
        let (assembler, operator) = (self.output(), OPERATORS.iter().find(|operator| operator.1 == kind));
        if !assembler.is_text() {
            let kind = operator.filter(|_| inst.row.fields.contains(&Field::StoreOffset)).map_or(kind, |found| found.2);
            assembler.out().extend(inst.word().to_le_bytes());
            return assembler.relocate(4, kind, symbol, offset);
        }
        let start = assembler.out().len();
        assembler.out().extend(operator.expect("the relocation has an operator").0.bytes().chain([b'(']));
        assembler.write_symbol(symbol);
        assembler.out().extend(if offset == 0 { ")".into() } else { format!("{offset:+})") }.bytes());
        let symbolic = assembler.out().split_off(start);
        inst.print(assembler.out(), &symbolic);
        assembler.count(4);
    }

    /// An `auipc` into `base`, and `inst` with the low bits, whose relocation names the place of the first.
    fn put_pair(&mut self, inst: Instruction, base: i64, kind: u32, symbol: SymbolRef, offset: i64) {
        let label = self.fresh_label();
        self.output().bind(label);
        self.output().export(label, SymbolRef::Block(label));
        self.put_relocated(plain(Code::AUIPC, &[base]), kind, symbol, offset);
        self.put_relocated(at(inst, base, 0), R_RISCV_PCREL_LO12_I, SymbolRef::Block(label), 0);
    }

    /// For `InitialExec` it is only the offset from the thread pointer.
    fn put_address(&mut self, to: i64, way: Way, symbol: SymbolRef, offset: i64) {
        let (code, kind) = match way {
            Way::Distance => (Code::ADDI, R_RISCV_PCREL_HI20),
            Way::Listed => (Code::LD, R_RISCV_GOT_HI20),
            Way::InitialExec => (Code::LD, R_RISCV_TLS_GOT_HI20),
            Way::GeneralDynamic => (Code::ADDI, R_RISCV_TLS_GD_HI20),
            Way::LocalExec => {
                self.put_relocated(plain(Code::LUI, &[to]), R_RISCV_TPREL_HI20, symbol, offset);
                self.put(plain(Code::ADD, &[to, to, unit(THREAD_POINTER)]));
                return self.put_relocated(plain(Code::ADDI, &[to, to]), R_RISCV_TPREL_LO12_I, symbol, offset);
            }
        };
        self.put_pair(plain(code, &[to]), to, kind, symbol, offset);
    }

    /// `link` gets the return address, and `base` is destroyed.
    fn put_far_jump(&mut self, link: PReg, base: PReg, symbol: SymbolRef, offset: i64) {
        let words = [plain(Code::AUIPC, &[unit(base)]), plain(Code::JALR, &[unit(link), 0, unit(base)])];
        self.output().out().extend(words.iter().flat_map(|inst| inst.word().to_le_bytes()));
        self.output().relocate(8, R_RISCV_CALL_PLT, symbol, offset);
    }

    fn put_call(&mut self, symbol: SymbolRef, offset: i64, is_tail: bool) {
        let assembler = self.output();
        if !assembler.is_text() {
            let (link, base) = if is_tail { (ZERO, SCRATCH) } else { (RETURN_ADDRESS, RETURN_ADDRESS) };
            return self.put_far_jump(link, base, symbol, offset);
        }
        assembler.out().extend_from_slice(if is_tail { b"\ttail\t" } else { b"\tcall\t" });
        assembler.write_symbol(symbol);
        // Older GNU assemblers need the suffix to allow a stub.
        let is_local = assembler.symbols.reach(symbol).is_local;
        assembler.out().extend_from_slice(if is_local { b"\n" } else { b"@plt\n" });
        assembler.count(8);
    }
}
