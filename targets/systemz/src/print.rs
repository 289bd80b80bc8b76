//! Instructions as GNU assembly text.

use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{PReg, SymbolRef};

use crate::formats::{ACCESS, CONTROL, EVEN};
use crate::instruction::{Instruction, Memory};
use crate::registers::{GENERAL, R0, number};
use crate::table::{Arg, Row, field};

/// Where text goes.
pub trait Text {
    fn out(&mut self) -> &mut Vec<u8>;

    fn symbol(&mut self, symbol: SymbolRef);

    fn put(&mut self, text: &str) {
        self.out().extend_from_slice(text.as_bytes());
    }

    fn number(&mut self, prefix: &str, number: i64) {
        self.put(prefix);
        self.put(itoa::Buffer::new().format(number));
    }

    fn memory(&mut self, memory: Memory, length: Option<i64>) {
        self.number("", memory.offset.into());
        match (length, memory.index, memory.base) {
            (None, R0, R0) => return,
            (None, R0, _) => self.put("("),
            (None, index, _) => {
                self.number("(%r", number(index).into());
                self.put(",");
            }
            (Some(length), ..) => {
                self.number("(", length);
                self.put(",");
            }
        }
        self.number("%r", number(memory.base).into());
        self.put(")");
    }

    /// Without the end of the line.
    fn instruction(&mut self, row: &Row, inst: &Instruction) {
        self.put("\t");
        self.out().extend(row.name.bytes().take_while(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase()));
        let (mut separator, mut length, mut registers) = ("\t", None, inst.registers.into_iter());
        let mut next_register = || -> PReg { registers.next().expect("a row has few registers") };
        for arg in row.args {
            if !matches!(arg, Arg::Condition { .. } | Arg::Lanes { .. } | Arg::Length) {
                self.put(std::mem::replace(&mut separator, ", "));
            }
            match *arg {
                Arg::Condition { .. } => self.put(inst.condition.suffix()),
                Arg::Lanes { .. } => self.put(inst.lane_suffix()),
                Arg::Length => length = Some((inst.immediate & 0xff) + 1),
                Arg::Register { class, .. } => {
                    let prefix = match class {
                        GENERAL | EVEN => "%r",
                        ACCESS => "%a",
                        CONTROL => "%c",
                        _ if row.name.starts_with('V') => "%v",
                        _ => "%f",
                    };
                    self.number(prefix, number(next_register()).into());
                }
                Arg::Number { bits, is_signed, from, .. } => {
                    self.number("", field(inst.immediate >> from, bits, is_signed))
                }
                Arg::Memory { .. } => self.memory(inst.memory, length.take()),
                Arg::OtherMemory { .. } => {
                    self.memory(Memory::at(next_register(), (inst.immediate >> 8) as i32), length.take())
                }
                Arg::Relative { .. } => {
                    match inst.symbol {
                        Some((symbol, modifier)) => {
                            self.symbol(symbol);
                            self.put(modifier.suffix());
                        }
                        None => self.put("."),
                    }
                    if inst.distance != 0 {
                        self.number(if inst.distance > 0 { "+" } else { "" }, inst.distance);
                    }
                }
                Arg::Fixed(text) => self.put(text),
            }
        }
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
