//! Writes a function whose registers are allocated, and the rows that stand for sequences.
//!
//! `x17` is the only register that is used unseen: for long offsets and for constants. So an operand may be in `x16`.

use irkit_codegen::emit::assembly::write_offset;
use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{Effects, MachineFunction, MachineInst, PReg, Reference, RegClass, SymbolRef};
use irkit_codegen::{Result, encode};
use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::AArch64Isa;
use crate::assembly::register_named;
use crate::fields::Instruction;
use crate::formats::Fixup;
use crate::frame::Layout;
use crate::memory::{LOAD, LOAD_FLOAT};
use crate::names::THREAD_POINTER;
use crate::numbers::{arithmetic, as_small_float, steps};
use crate::registers::*;
use crate::rows::Code::{self, *};
use crate::rows::ROWS;
use crate::transfers::Memory;

/// The modifiers of a row that names a symbol: itself, or its entry in the global offset table.
pub const DIRECT: u8 = 0;
pub const THROUGH_ENTRY: u8 = 1;
pub const THROUGH_THREAD_ENTRY: u8 = 2;
/// The address of the entry that `__tls_get_addr` takes.
pub const THREAD_REQUEST: u8 = 3;

pub struct Emitter<'a, 'b> {
    pub function: &'a MachineFunction,
    pub assembler: &'a mut Assembler<'b>,
    pub layout: Layout,
    pub isa: &'a AArch64Isa,
    /// The blocks that indirect branches reach, if those must be marked.
    is_marked: Table<Block, bool>,
    next_label: usize,
}

#[inline]
pub fn instruction(code: Code, size: u8, values: &[i64]) -> Instruction {
    Instruction::new(code.row(), size, values)
}

/// A register as the value of a field.
#[inline]
pub const fn unit(register: PReg) -> i64 {
    register.0 as i64
}

pub fn function(function: &mut MachineFunction, assembler: &mut Assembler, isa: &AArch64Isa) -> Result<()> {
    let (layout, next_label) = (Layout::new(function, isa)?, function.blocks.len());
    let mut emitter = Emitter { function, assembler, layout, isa, is_marked: Table::default(), next_label };
    let marks_targets = isa.protection.marks_targets && !function.frame.is_naked;
    if marks_targets {
        emitter.op(CallTarget, 0, &[]);
        let listed = function.tables.iter().flat_map(|table| &table.targets).copied();
        let handlers = function.guarded_calls.iter().map(|call| call.2.block);
        listed
            .chain(handlers)
            .chain(function.labels.iter().map(|label| label.1))
            .for_each(|block| *emitter.is_marked.entry(block) = true);
    }
    emitter.assembler.patchable_entry(crate::NOP, 4 * u32::from(marks_targets))?;
    encode::write_blocks(function, &isa.syntax, &mut emitter)
}

impl<'b> encode::Emitter<'b> for Emitter<'_, 'b> {
    fn assembler(&mut self) -> &mut Assembler<'b> {
        self.assembler
    }

    fn next_label(&mut self) -> &mut usize {
        &mut self.next_label
    }

    #[inline]
    fn start_block(&mut self, block: Block) {
        if self.is_marked.get(block) == Some(&true) {
            self.op(JumpTarget, 0, &[]);
        }
    }

    fn prologue(&mut self) {
        self.set_frame_up();
    }

    fn leave(&mut self, inst: &MachineInst, is_last: bool) {
        self.leave_frame(inst, is_last);
    }

    #[inline]
    fn copy(&mut self, class: RegClass, to: PReg, from: PReg) {
        let (code, size) = [(Move, 8), (FloatMove, 8), (Vmov, 1)][usize::from(class.0)];
        self.op(code, size, &[unit(to), unit(from)]);
    }

    #[inline]
    fn transfer(&mut self, class: RegClass, register: PReg, slot: Reference, is_load: bool) {
        self.put_transfer(self.spill(class, register, slot, is_load));
    }

    fn jump(&mut self, target: Block) {
        self.branch(Branch, 0, &[], target);
    }

    fn trap(&mut self) {
        self.op(Break, 0, &[1]);
    }

    fn described_place(&self, reference: Reference) -> (u16, i32) {
        let place = self.in_frame_for_debugger(reference);
        (dwarf_number(place.base), place.offset as i32)
    }

    #[inline]
    fn row(&mut self, machine: &MachineInst, _: &[MachineInst]) {
        let code = Code::of(machine).expect("the instruction is a row");
        if machine.address.is_some() {
            return self.with_address(code, machine);
        }
        let inst = Instruction::of(&ROWS, self.function, machine);
        match machine.reference {
            _ if inst.row.bits == 0 => self.sequence(code, machine, &inst.values),
            Reference::Block(target) => self.branch(code, inst.size, &inst.values, target),
            Reference::Symbol(symbol) if code == Page => {
                self.put_symbolic(inst, Fixup::PAGE, symbol, machine.offset.into())
            }
            Reference::Symbol(symbol) => self.go_to(symbol, machine.modifier, false),
            _ => self.put(inst),
        }
        // A second return comes by an indirect branch.
        if self.function.frame.returns_twice
            && self.isa.protection.marks_targets
            && machine.effects.contains(Effects::CALL)
        {
            self.assembler.end_call();
            self.op(JumpTarget, 0, &[]);
        }
    }

    #[inline]
    fn fuse(&mut self, first: &MachineInst, second: &MachineInst) -> bool {
        self.assembler.symbols.options.level > 0 && self.fuse_transfers(first, second)
    }
}

impl Emitter<'_, '_> {
    #[inline]
    pub fn put(&mut self, inst: Instruction) {
        if self.assembler.is_text() {
            inst.print(self.assembler.out(), &[]);
            self.assembler.count(4);
        } else {
            self.assembler.out().extend_from_slice(&inst.word().to_le_bytes());
        }
    }

    #[inline]
    pub fn op(&mut self, code: Code, size: u8, values: &[i64]) {
        self.put(instruction(code, size, values));
    }

    pub fn put_symbolic(&mut self, inst: Instruction, fixup: Fixup, symbol: SymbolRef, offset: i64) {
        if !self.assembler.is_text() {
            self.put(inst);
            return self.assembler.relocate(4, fixup.kind, symbol, offset);
        }
        let (before, after) = if self.isa.is_darwin { ("", fixup.suffix) } else { (fixup.prefix, "") };
        let start = self.assembler.out().len();
        self.assembler.write_symbol(symbol);
        let name = self.assembler.out().split_off(start);
        let is_register = str::from_utf8(&name)
            .is_ok_and(|name| name.len() <= 3 && register_named(&name.to_ascii_lowercase()).is_some());
        let quote = if is_register { "\"" } else { "" }.as_bytes();
        let mut text = [before.as_bytes(), quote, &name, quote, after.as_bytes()].concat();
        write_offset(&mut text, offset);
        inst.print(self.assembler.out(), &text);
        self.assembler.count(4);
    }

    pub fn number(&mut self, register: i64, size: u8, number: i64) {
        let (start, rest) = steps(number, size);
        self.op(MoveNumber, size, &[register, start]);
        rest.into_iter().for_each(|(half, shift)| self.op(Keep, size, &[register, half, shift]));
    }

    /// Either register may be the stack pointer.
    pub fn locate(&mut self, to: PReg, Memory { base, offset }: Memory) {
        let (code, distance, to) = (if offset < 0 { SubNumber } else { AddNumber }, offset.abs(), unit(to));
        match distance {
            0 if to == unit(base) => {}
            0 => self.op(if [to, unit(base)].contains(&unit(SP)) { MoveStack } else { Move }, 8, &[to, unit(base)]),
            _ if arithmetic(distance).is_some() => self.op(code, 8, &[to, unit(base), distance]),
            ..0x100_0000 => {
                self.op(code, 8, &[to, unit(base), distance & !0xfff]);
                self.op(code, 8, &[to, to, distance & 0xfff]);
            }
            _ => {
                self.number(unit(X17), 8, offset);
                self.op(if base == SP || to == unit(SP) { AddToStack } else { Add }, 8, &[to, unit(base), unit(X17)]);
            }
        }
    }

    fn load_entry(&mut self, register: i64, [page, low]: [Fixup; 2], symbol: SymbolRef) {
        self.put_symbolic(instruction(Page, 8, &[register]), page, symbol, 0);
        self.put_symbolic(Instruction::new(&LOAD.scaled, 8, &[register, register]), low, symbol, 0);
    }

    fn go_to(&mut self, symbol: SymbolRef, modifier: u8, is_jump: bool) {
        if modifier == THROUGH_ENTRY {
            self.load_entry(unit(X16), Fixup::ENTRY, symbol);
            return self.op(if is_jump { Jump } else { CallIndirect }, 0, &[unit(X16)]);
        }
        let (code, kind) = if is_jump { (Branch, elf::R_AARCH64_JUMP26) } else { (Call, elf::R_AARCH64_CALL26) };
        self.put_symbolic(instruction(code, 0, &[]), Fixup::plain(kind), symbol, 0);
    }

    fn sequence(&mut self, code: Code, machine: &MachineInst, values: &[i64]) {
        let (first, size, offset) = (values[0], machine.size, machine.offset.into());
        match (code, machine.reference) {
            (Number, _) => self.number(first, size, machine.immediate),
            (FloatNumber, _) => self.float_number(first, size, machine.immediate),
            (SymbolAddress, Reference::Symbol(symbol)) if matches!(machine.modifier, DIRECT | THREAD_REQUEST) => {
                let [page, low] = if machine.modifier == DIRECT { [Fixup::PAGE, Fixup::LOW] } else { Fixup::REQUEST };
                self.put_symbolic(instruction(Page, 8, &[first]), page, symbol, offset);
                self.put_symbolic(instruction(AddNumber, 8, &[first, first]), low, symbol, offset);
            }
            (SymbolAddress, Reference::Symbol(symbol)) => self.load_entry(
                first,
                if machine.modifier == THROUGH_ENTRY { Fixup::ENTRY } else { Fixup::THREAD_ENTRY },
                symbol,
            ),
            (FloatLiteral | VectorLiteral, Reference::Symbol(symbol)) => {
                self.put_symbolic(instruction(Page, 8, &[unit(X17)]), Fixup::PAGE, symbol, 0);
                self.put_symbolic(
                    Instruction::new(&LOAD_FLOAT.scaled, size, &[first, unit(X17)]),
                    Fixup::low_of(size),
                    symbol,
                    0,
                );
            }
            (AsVector | AsFloat, _) if first == values[1] => {}
            (AsVector | AsFloat, _) => self.op(FloatMove, 8, values),
            (SetStack, _) => self.op(MoveStack, 8, &[unit(SP), first]),
            (ProbeDownTo, _) => self.probe_down_to(first),
            (ThreadOffset, Reference::Symbol(symbol)) => self.call_descriptor(symbol),
            (ThreadAddress, Reference::Symbol(symbol)) => {
                self.op(ReadSystem, 8, &[first, THREAD_POINTER]);
                self.put_symbolic(instruction(AddHigh, 8, &[first, first]), Fixup::THREAD_OFFSET[0], symbol, 0);
                self.put_symbolic(instruction(AddNumber, 8, &[first, first]), Fixup::THREAD_OFFSET[1], symbol, 0);
            }
            (TailCall, Reference::Symbol(symbol)) => self.go_to(symbol, machine.modifier, true),
            (TailCallIndirect, _) => self.op(Jump, 0, values),
            _ => self.exclusive_loop(code, machine),
        }
    }

    fn float_number(&mut self, register: i64, size: u8, bits: i64) {
        let value = if size == 8 { f64::from_bits(bits as u64) } else { f32::from_bits(bits as u32).into() };
        match as_small_float(value) {
            _ if bits == 0 => self.op(ClearFloat, 8, &[register]),
            Some(small) => self.op(SmallFloatNumber, size.max(4), &[register, small.into()]),
            None => {
                self.number(unit(X17), size.max(4), bits);
                self.op(FromBits, size.max(4), &[register, unit(X17)]);
            }
        }
    }

    /// Leaves in `x0` a thread-local variable's offset, or on Apple's systems its address. A linker may replace each of
    /// these instructions, so they are always the same.
    fn call_descriptor(&mut self, symbol: SymbolRef) {
        let [descriptor, routine] = [X0, X1].map(unit);
        if self.isa.is_darwin {
            self.load_entry(descriptor, Fixup::THREAD_ENTRY, symbol);
            self.put(Instruction::new(&LOAD.plain, 8, &[routine, descriptor]));
        } else {
            let [page, load, sum] = Fixup::DESCRIPTOR;
            self.put_symbolic(instruction(Page, 8, &[descriptor]), page, symbol, 0);
            self.put_symbolic(Instruction::new(&LOAD.scaled, 8, &[routine, descriptor]), load, symbol, 0);
            self.put_symbolic(instruction(AddNumber, 8, &[descriptor, descriptor]), sum, symbol, 0);
            if self.assembler.is_text() {
                self.assembler.out().extend_from_slice(b"\t.tlsdesccall\t");
                self.assembler.write_symbol(symbol);
                self.assembler.out().push(b'\n');
            } else {
                self.assembler.relocate(0, elf::R_AARCH64_TLSDESC_CALL, symbol, 0);
            }
        }
        self.op(CallIndirect, 0, &[routine]);
    }
}
