//! Instructions as text in Intel's syntax: the destination first, and the size on the operand instead of the mnemonic.

use crate::forms::Encoding;
use crate::instruction::{Instruction, Memory, Modifier, Rm};
use crate::print::{Text, control_position, index_width, is_length_unclear, mnemonic_start, repeats};
use crate::table::{Condition, Field};

pub const ENTER: &str = "\t.intel_syntax noprefix\n";
pub const LEAVE: &str = "\t.att_syntax\n";

/// The rows whose mnemonic is another word, each with the bytes of its operand in memory if it has not the row's size.
#[rustfmt::skip]
const RENAMED: &[(&str, &str, u8)] = &[
    ("cbtw", "cbw", 0), ("cwtl", "cwde", 0), ("cltq", "cdqe", 0), ("cwtd", "cwd", 0), ("cltd", "cdq", 0),
    ("cqto", "cqo", 0), ("retq", "ret", 0), ("callq", "call", 8), ("jmpq", "jmp", 8), ("pushq", "push", 8),
    ("popq", "pop", 8), ("xorl", "xor", 0), ("movzb*", "movzx", 1), ("movzw*", "movzx", 2), ("movsb*", "movsx", 1),
    ("movsw*", "movsx", 2), ("movsl*", "movsxd", 4), ("crc32b", "crc32", 1), ("crc32w", "crc32", 2),
    ("inb", "in", 0), ("inw", "in", 0), ("inl", "in", 0), ("outb", "out", 0), ("outw", "out", 0), ("outl", "out", 0),
    ("lea*", "lea", 0), ("set?", "set?", 1), ("cvtsi2sdl", "cvtsi2sd", 4),
    ("vcvtusi2sdl", "vcvtusi2sd", 4),
];

/// The x87 instructions whose last letters are the size of their operand in memory.
const X87_STEMS: [&str; 13] =
    ["fld", "fst", "fstp", "fadd", "fmul", "fsub", "fsubr", "fdiv", "fdivr", "fild", "fist", "fistp", "fisttp"];

fn x87_with_memory(mnemonic: &str) -> Option<(&'static str, u8)> {
    X87_STEMS.into_iter().find_map(|stem| match (stem.starts_with("fi"), mnemonic.strip_prefix(stem)?) {
        (true, "s") => Some((stem, 2)),
        (true, "l") | (false, "s") => Some((stem, 4)),
        (true, "ll") | (false, "l") => Some((stem, 8)),
        (false, "t") => Some((stem, 10)),
        _ => None,
    })
}

/// The mnemonic, and the bytes to say of an operand in memory; zero where the mnemonic or a register says it.
fn spelling(inst: &Instruction) -> (String, u8) {
    let (row, name) = (inst.row, inst.row.mnemonic);
    let is_general = row.sizing.is_general();
    let is_division_or_difference = name.starts_with("fsub") || name.starts_with("fdiv");
    match name.strip_suffix('*') {
        _ if let Some(&(_, other, bytes)) = RENAMED.iter().find(|known| known.0 == name) => (other.into(), bytes),
        _ if let Some((stem, bytes)) = x87_with_memory(name) => (stem.into(), bytes),
        // The two syntaxes disagree on which is the reversed one, unless the result goes to the top of the stack.
        _ if is_division_or_difference && row.opcode[0] != 0xd8 => match name[4..].strip_prefix('r') {
            Some(rest) => (format!("{}{rest}", &name[..4]), 0),
            None => (format!("{}r{}", &name[..4], &name[4..]), 0),
        },
        Some(stem) if is_general && inst.args().is_empty() => {
            (format!("{stem}{}", row.sizing.suffix(inst.size).replace('l', "d")), 0)
        }
        Some(stem) if is_general => (stem.into(), inst.size),
        _ if name.contains('*') => (name.replace('*', row.sizing.suffix(inst.size)), 0),
        _ => (name.into(), 0),
    }
}

fn memory(text: &mut (impl Text + ?Sized), memory: &Memory, bytes: u8, index_width: u8) {
    let sizes = [
        (1, "byte ptr "),
        (2, "word ptr "),
        (4, "dword ptr "),
        (8, "qword ptr "),
        (10, "tbyte ptr "),
        (16, "xmmword ptr "),
        (32, "ymmword ptr "),
        (64, "zmmword ptr "),
    ];
    text.put(sizes.iter().find(|size| size.0 == bytes).map_or("", |size| size.1));
    text.put(if memory.modifier == Modifier::ThreadSegment { "fs:[" } else { "[" });
    let mut separator = "";
    if let Some(base) = memory.base {
        text.bare_register(base, 8);
        separator = " + ";
    } else if memory.symbol.is_some() && memory.index.is_none() {
        text.put("rip");
        separator = " + ";
    }
    if let Some(index) = memory.index {
        text.put(std::mem::replace(&mut separator, " + "));
        text.put(["1*", "2*", "4*", "8*"][memory.shift as usize].trim_start_matches(if memory.base.is_some() {
            "1*"
        } else {
            ""
        }));
        text.bare_register(index, index_width);
    }
    if let Some(symbol) = memory.symbol {
        text.put(std::mem::replace(&mut separator, " + "));
        text.modified_symbol(symbol, memory.modifier);
    }
    match i64::from(memory.offset) {
        offset if separator.is_empty() => text.number(offset),
        0 => {}
        offset => {
            text.put(if offset < 0 { " - " } else { " + " });
            text.number(offset.abs());
        }
    }
    text.put("]");
}

pub fn instruction(text: &mut (impl Text + ?Sized), inst: &Instruction) {
    let (mnemonic, bytes) = spelling(inst);
    text.put("\t");
    text.put(mnemonic_start(inst));
    text.put(&mnemonic.replace('?', Condition::NAMES[inst.condition.0 as usize]));
    for (index, arg) in inst.args().iter().enumerate() {
        text.put(if index == 0 { "\t" } else { ", " });
        let width = inst.width(arg);
        match (arg.field, &inst.rm) {
            (Field::Named(name), _) => text.put(name.trim_start_matches('%')),
            (Field::Immediate(_), _) => text.number(inst.immediate),
            (Field::Reg | Field::Opcode, _) => text.bare_register(inst.reg, width),
            (Field::Vex, _) => text.bare_register(inst.vex, width),
            (Field::Selector, _) => text.bare_register(inst.selector(), width),
            (Field::Both, _) => {
                for time in 0..repeats(inst) {
                    text.put(if time == 0 { "" } else { ", " });
                    text.bare_register(inst.reg, width);
                }
            }
            (_, Rm::Register(register)) => text.bare_register(*register, width),
            (_, Rm::Memory(place)) if is_length_unclear(inst) => memory(text, place, width, 8),
            (_, Rm::Memory(place)) => memory(text, place, if arg.is_xmm() { 0 } else { bytes }, index_width(inst, arg)),
        }
        if inst.encoding == Encoding::Evex {
            text.decorations(inst, index, "");
            if let Some(control) = inst.variant.extra().text().filter(|_| index == control_position(inst.args())) {
                text.put(", ");
                text.put(control);
            }
        }
    }
    text.put("\n");
}
