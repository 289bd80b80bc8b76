//! Instructions as assembly text. Each is spelled so that an assembler picks the very encoding that we would.

use irkit_codegen::emit::assembly::put;
use irkit_codegen::machine::Units;

use crate::immediate::{Immediate, small_float};
use crate::instruction::Instruction;
use crate::registers::S0;
use crate::rows::Code;
use crate::table::{Condition, Field, Setting, raw_field};

pub const CORE_NAMES: [&str; 16] =
    ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"];

fn text(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

fn number(out: &mut Vec<u8>, prefix: &str, number: i32) {
    text(out, prefix);
    text(out, itoa::Buffer::new().format(number));
}

impl Instruction {
    /// `symbolic` is written in the place of the immediate, unless it is empty.
    pub fn print(&self, out: &mut Vec<u8>, symbolic: &[u8]) {
        let row = self.code.row();
        let shows_flags = self.sets_flags || row.setting == Setting::OutsideIt && self.condition == Condition::ALWAYS;
        out.push(b'\t');
        for byte in row.mnemonic.bytes() {
            match byte {
                b'*' => text(out, if shows_flags { "s" } else { "" }),
                b'?' => text(out, self.condition.name()),
                b'$' => text(out, if self.is_double { "64" } else { "32" }),
                _ => out.push(byte),
            }
        }
        if self.code == Code::IfThen {
            self.print_conditions(out);
        }
        out.extend((!row.syntax.is_empty()).then_some(b'\t'));
        let mut syntax = row.syntax.bytes();
        while let Some(byte) = syntax.next() {
            match (byte == b'%').then(|| syntax.next()).flatten() {
                None => out.push(byte),
                Some(digit @ b'0'..=b'3') => self.print_register(out, usize::from(digit - b'0')),
                Some(b'(') => {
                    let (at, bits, rest) = raw_field(&row.syntax[row.syntax.len() - syntax.len()..]);
                    number(out, "", self.immediate >> at & ((1 << bits) - 1));
                    syntax = rest.bytes();
                }
                Some(_) if !symbolic.is_empty() => out.extend_from_slice(symbolic),
                Some(b's') if self.immediate == 0 => {}
                Some(b's') => number(
                    out,
                    [", lsl #", ", lsr #", ", asr #", ", ror #"][self.immediate as usize >> 5],
                    self.immediate & 31,
                ),
                Some(b'l') => self.print_list(out),
                Some(b'c') => put(out, format_args!("[pc, #{}]", self.immediate)),
                Some(_) => self.print_immediate(out),
            }
        }
        out.push(b'\n');
    }

    fn print_register(&self, out: &mut Vec<u8>, position: usize) {
        let unit = self.registers[position].0;
        match self.code.row().args[position].field {
            Field::Float { width, .. } if self.has_double(width) => number(out, "d", i32::from(unit - S0.0) / 2),
            Field::Float { .. } => number(out, "s", (unit - S0.0).into()),
            _ => text(out, CORE_NAMES[unit as usize]),
        }
    }

    fn print_immediate(&self, out: &mut Vec<u8>) {
        match self.code.row().immediate {
            Immediate::Named(names) => {
                text(out, names.list().iter().find(|named| named.1 == self.immediate).expect("the bits have a name").0)
            }
            Immediate::BitField | Immediate::Insertion => {
                put(out, format_args!("#{}, #{}", self.immediate % 32, self.immediate / 32))
            }
            Immediate::Float => put(out, format_args!("#{:?}", small_float(self.immediate as u8))),
            Immediate::Modified if self.immediate as u32 > 0xffff => put(out, format_args!("#{:#x}", self.immediate)),
            _ if self.immediate == 0 && out.ends_with(b", ") && self.code.row().syntax.ends_with(']') => {
                out.truncate(out.len() - 2)
            }
            _ => number(out, "#", self.immediate),
        }
    }

    fn print_list(&self, out: &mut Vec<u8>) {
        let names: Vec<String> = match self.code.row().immediate {
            kind @ (Immediate::DoubleList | Immediate::SingleList) => (self.immediate >> 8..)
                .take(self.immediate as usize & 0xff)
                .map(|number| format!("{}{number}", if kind == Immediate::SingleList { 's' } else { 'd' }))
                .collect(),
            _ => Units::from_list(self.immediate as u64)
                .iter()
                .map(|register| CORE_NAMES[register.0 as usize].into())
                .collect(),
        };
        put(out, format_args!("{{{}}}", names.join(", ")));
    }

    /// The rest of `itte eq`.
    fn print_conditions(&self, out: &mut Vec<u8>) {
        let (first, mask) = (self.immediate >> 4, self.immediate & 15);
        let further = (mask.trailing_zeros() + 1..4).rev();
        out.extend(further.map(|bit| if mask >> bit & 1 == first & 1 { b't' } else { b'e' }));
        out.push(b'\t');
        text(out, Condition(first as u8).name());
    }
}
