//! Instructions as text in AT&T syntax.

pub mod intel;

use irkit_codegen::emit::assembly::write_offset;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{PReg, SymbolRef};

use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::registers::{NAMES, X87_BYTES};
use crate::table::{Condition, Field, Kind};

/// Where text goes, and what knows the names of symbols.
pub trait Text {
    fn out(&mut self) -> &mut Vec<u8>;

    fn symbol(&mut self, symbol: SymbolRef);

    fn put(&mut self, text: &str) {
        self.out().extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, number: i64) {
        self.put(itoa::Buffer::new().format(number));
    }

    /// A general register of this many bytes, or one of the x87 stack, or an `xmm` register.
    fn register(&mut self, register: PReg, width: u8) {
        self.put("%");
        self.bare_register(register, width);
    }

    fn bare_register(&mut self, register: PReg, width: u8) {
        if width == X87_BYTES {
            return self.put(&format!("st({})", register.0));
        }
        match NAMES[width.trailing_zeros() as usize].get(register.0 as usize) {
            Some(name) => self.put(name),
            None => {
                self.put("xmm");
                self.number(i64::from(register.0) - 16);
            }
        }
    }

    fn modified_symbol(&mut self, symbol: SymbolRef, modifier: Modifier) {
        self.symbol(symbol);
        self.put(["", "@GOTPCREL", "@GOTTPOFF", "@TPOFF", "@TLSGD", ""][modifier as usize]);
    }

    fn memory(&mut self, memory: &Memory) {
        if memory.modifier == Modifier::ThreadSegment {
            self.put("%fs:");
        }
        let has_registers = memory.base.is_some() || memory.index.is_some();
        if let Some(symbol) = memory.symbol {
            self.modified_symbol(symbol, memory.modifier);
            write_offset(self.out(), memory.offset.into());
            self.put(if has_registers { "" } else { "(%rip)" });
        } else if memory.offset != 0 || memory.base.is_none() {
            self.number(memory.offset.into());
        }
        if !has_registers {
            return;
        }
        self.put("(");
        if let Some(base) = memory.base {
            self.register(base, 8);
        }
        if let Some(index) = memory.index {
            self.put(",");
            self.register(index, 8);
            self.put(["", ",2", ",4", ",8"][memory.shift as usize]);
        }
        self.put(")");
    }

    fn instruction(&mut self, inst: &Instruction) {
        let row = inst.row;
        self.put("\t");
        for letter in row.mnemonic.bytes() {
            match letter {
                b'*' => self.put(row.sizing.suffix(inst.size)),
                b'?' => self.put(Condition::NAMES[inst.condition.0 as usize]),
                _ => self.out().push(letter),
            }
        }
        for (index, arg) in row.args.iter().rev().enumerate() {
            self.put(if index == 0 { "\t" } else { ", " });
            self.put(if arg.kind == Kind::Target { "*" } else { "" });
            match (arg.field, &inst.rm) {
                (Field::Named(name), _) => self.put(name),
                (Field::Immediate(_), _) => {
                    self.put("$");
                    self.number(inst.immediate);
                }
                (Field::Reg | Field::Opcode, _) => self.register(inst.reg, arg.width(inst.size)),
                (Field::Vex, _) => self.register(inst.vex, arg.width(inst.size)),
                (Field::Both, _) => {
                    self.register(inst.reg, arg.width(inst.size));
                    self.put(", ");
                    self.register(inst.reg, arg.width(inst.size));
                }
                (_, Rm::Register(register)) => self.register(*register, arg.width(inst.size)),
                (_, Rm::Memory(memory)) => self.memory(memory),
            }
        }
        self.put("\n");
    }
}

impl Text for Assembler<'_> {
    fn out(&mut self) -> &mut Vec<u8> {
        Assembler::out(self)
    }

    fn symbol(&mut self, symbol: SymbolRef) {
        self.write_symbol(symbol);
    }
}
