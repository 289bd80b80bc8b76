//! Instructions as text in AT&T syntax.

pub mod intel;

use irkit_codegen::emit::assembly::write_offset;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{PReg, SymbolRef};

use crate::forms::{Encoding, Extra, Masking};
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::registers::{NAMES, X87_BYTES, mask, number_of};
use crate::table::{Arg, Condition, Field, Kind};

fn mnemonic_start(inst: &Instruction) -> &'static str {
    match inst.encoding {
        Encoding::Legacy => "",
        Encoding::Vex if inst.row.forms.prefers_evex() => "{vex} ",
        _ if inst.row.encoding == Encoding::Legacy => "v",
        _ => "",
    }
}

pub fn put_mnemonic(out: &mut Vec<u8>, inst: &Instruction) {
    out.extend_from_slice(mnemonic_start(inst).as_bytes());
    for letter in inst.row.mnemonic.bytes() {
        match letter {
            b'*' => out.extend_from_slice(inst.row.sizing.suffix(inst.size).as_bytes()),
            b'?' => out.extend_from_slice(Condition::NAMES[inst.condition.0 as usize].as_bytes()),
            _ => out.push(letter),
        }
    }
    if is_length_unclear(inst) {
        out.push(b"xyz"[usize::from(inst.variant.length() / 32)]);
    }
}

/// How often an argument that is in all fields is written.
fn repeats(inst: &Instruction) -> usize {
    if inst.encoding == Encoding::Legacy { 2 } else { 3 }
}

fn index_width(inst: &Instruction, arg: &Arg) -> u8 {
    if arg.field == Field::RmLanes { inst.width(arg) } else { 8 }
}

/// The argument next to which the rounding is written: the last that is a vector register.
fn control_position(args: &[Arg]) -> usize {
    args.iter().rposition(|arg| arg.is_xmm()).unwrap_or(0)
}

/// Whether only the size of an operand in memory tells the instruction's length.
pub fn is_length_unclear(inst: &Instruction) -> bool {
    let [first, second, ..] = inst.args() else { return false };
    let is_plain_memory =
        second.field == Field::Rm && matches!(inst.rm, Rm::Memory(_)) && inst.variant.extra() == Extra::None;
    is_plain_memory
        && inst.encoding != Encoding::Legacy
        && second.kind == Kind::Vector
        && (first.kind == Kind::Mask || first.kind == Kind::Part(1) && inst.variant.length() < 64)
}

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

    /// A general register of this many bytes, or one of the x87 stack, or a vector or mask register.
    fn register(&mut self, register: PReg, width: u8) {
        self.put("%");
        self.bare_register(register, width);
    }

    fn bare_register(&mut self, register: PReg, width: u8) {
        if width == X87_BYTES {
            return self.put(&format!("st({})", register.0));
        }
        if register.0 < 16 {
            return self.put(NAMES[width.trailing_zeros() as usize][register.0 as usize]);
        }
        self.put(if register.0 >= mask(0).0 { "k" } else { ["xmm", "ymm", "zmm"][usize::from(width / 32)] });
        self.number(number_of(register).into());
    }

    /// What an EVEX prefix adds to the argument with this number.
    fn decorations(&mut self, inst: &Instruction, number: usize, sigil: &str) {
        let (arg, masking) = (inst.args()[number], inst.variant.masking());
        if inst.variant.extra() == Extra::Broadcast && arg.may_be_memory() {
            let count = arg.memory_width(inst.size, inst.variant.length()) / inst.row.lane(inst.size);
            self.put(&format!("{{1to{count}}}"));
        }
        if number == 0 && masking != Masking::None {
            self.put(&format!(" {{{sigil}k{}}}", number_of(inst.mask)));
            self.put(if masking == Masking::Zero { " {z}" } else { "" });
        }
    }

    fn modified_symbol(&mut self, symbol: SymbolRef, modifier: Modifier) {
        self.symbol(symbol);
        self.put(["", "@GOTPCREL", "@GOTTPOFF", "@TPOFF", "@TLSGD", "", "@TLVP"][modifier as usize]);
    }

    /// The index is a register of `index_width` bytes.
    fn memory(&mut self, memory: &Memory, index_width: u8) {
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
            self.register(index, index_width);
            self.put(["", ",2", ",4", ",8"][memory.shift as usize]);
        }
        self.put(")");
    }

    fn instruction(&mut self, inst: &Instruction) {
        let args = inst.args();
        self.put("\t");
        put_mnemonic(self.out(), inst);
        let control = inst.variant.extra().text().map(|text| (text, control_position(args)));
        for (number, arg) in args.iter().enumerate().rev() {
            self.put(if number + 1 == args.len() { "\t" } else { ", " });
            if let Some((text, _)) = control.filter(|control| control.1 == number) {
                self.put(text);
                self.put(", ");
            }
            self.put(if arg.kind == Kind::Target { "*" } else { "" });
            match (arg.field, &inst.rm) {
                (Field::Named(name), _) => self.put(name),
                (Field::Immediate(_), _) => {
                    self.put("$");
                    self.number(inst.immediate);
                }
                (Field::Reg | Field::Opcode, _) => self.register(inst.reg, inst.width(arg)),
                (Field::Vex, _) => self.register(inst.vex, inst.width(arg)),
                (Field::Selector, _) => self.register(inst.selector(), inst.width(arg)),
                (Field::Both, _) => {
                    for time in 0..repeats(inst) {
                        self.put(if time == 0 { "" } else { ", " });
                        self.register(inst.reg, inst.width(arg));
                    }
                }
                (_, Rm::Register(register)) => self.register(*register, inst.width(arg)),
                (_, Rm::Memory(memory)) => self.memory(memory, index_width(inst, arg)),
            }
            if inst.encoding == Encoding::Evex {
                self.decorations(inst, number, "%");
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
