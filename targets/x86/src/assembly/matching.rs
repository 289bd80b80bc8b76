//! Assembles one instruction: of the rows that its mnemonic and operands fit, it takes the shortest.

use irkit_codegen::emit::object::elf;
use irkit_codegen::inline_asm::{Source, Sum};

use super::condition_named;
use super::operands::{self, Parsed};
use crate::encode::{JUMP, JUMP_IF, encode};
use crate::instruction::Instruction;
use crate::registers::{RCX, XMM_UNITS};
use crate::rows::{CODES, Code};
use crate::table::{Arg, Condition, Field, Immediate, Kind, Row, Sizing};

const PREFIXES: [(&str, u8); 6] =
    [("lock", 0xf0), ("rep", 0xf3), ("repe", 0xf3), ("repz", 0xf3), ("repne", 0xf2), ("repnz", 0xf2)];
const ALIASES: [(&str, &str); 12] = [
    ("sal", "shl"),
    ("movabs", "mov"),
    ("cdq", "cltd"),
    ("cqo", "cqto"),
    ("cdqe", "cltq"),
    ("ret", "retq"),
    ("call", "callq"),
    ("jmp", "jmpq"),
    ("push", "pushq"),
    ("pop", "popq"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
];

pub fn assemble(text: &str, source: &mut Source) -> Option<()> {
    let (word, rest) = text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()));
    let word = word.to_ascii_lowercase();
    source.assembler.out().extend(source.prefix.take());
    if let Some(&(_, prefix)) = PREFIXES.iter().find(|prefix| prefix.0 == word) {
        source.prefix = Some(prefix);
        return if rest.is_empty() { Some(()) } else { assemble(rest, source) };
    }
    let mut operands = operands::parse(rest, word.starts_with('j') || word.starts_with("call"), source)?;
    let mnemonic = canonical(&word, &operands, source.is_intel);
    if let [Parsed::Target(target)] = operands[..] {
        return jump(&mnemonic, target, source);
    }
    match operands[..] {
        [_] if ["shl", "shr", "sar", "rol", "ror", "rcl", "rcr"].iter().any(|stem| mnemonic.starts_with(stem)) => {
            operands.push(Parsed::Number(1))
        }
        [first @ Parsed::Register(..), Parsed::Number(_)] if mnemonic.starts_with("imul") => operands.insert(0, first),
        [Parsed::Register(..), Parsed::Memory(..)] if mnemonic.starts_with("xchg") || mnemonic.starts_with("test") => {
            operands.reverse()
        }
        _ => {}
    }
    let mut fitting = Vec::new();
    for &code in CODES.iter().filter(|code| !code.row().opcode.is_empty()) {
        for &size in code.row().sizing.sizes() {
            let inst = condition_in(code.row(), size, &mnemonic)
                .and_then(|condition| fit(Instruction { condition, ..Instruction::new(code, size) }, &operands));
            fitting.extend(inst.map(|inst| {
                let mut bytes = Vec::new();
                (encode(&inst, &mut bytes), bytes, inst)
            }));
        }
    }
    // Nothing says how large an operand in memory is.
    if fitting.windows(2).any(|pair| pair[0].2.code == pair[1].2.code) {
        return None;
    }
    let (hole, bytes, _) = fitting.into_iter().min_by_key(|fitting| fitting.1.len())?;
    source.assembler.out().extend(bytes);
    hole.inspect(|hole| source.assembler.relocate(hole.back, hole.kind, hole.symbol, hole.addend));
    Some(())
}

/// The mnemonic as the table spells it, though perhaps without its size.
fn canonical(word: &str, operands: &[Parsed], is_intel: bool) -> String {
    let source_bytes = match operands.last() {
        Some(&Parsed::Register(_, bytes) | &Parsed::Memory(_, Some(bytes))) => bytes,
        _ => 0,
    };
    match word {
        "movzx" | "movsx" | "movsxd" if matches!(source_bytes, 1 | 2 | 4) => {
            format!("{}{}", &word[..4], Sizing::Integer.suffix(source_bytes))
        }
        "movsd" | "stosd" if is_intel && operands.is_empty() => word.replace('d', "l"),
        _ => {
            let renamed = |&(alias, name): &(&str, &str)| {
                let suffix = word
                    .strip_prefix(alias)
                    .filter(|suffix| suffix.is_empty() || "bwlq".contains(suffix) && !name.starts_with(alias))?;
                Some(format!("{name}{suffix}"))
            };
            ALIASES.iter().find_map(renamed).unwrap_or_else(|| word.into())
        }
    }
}

/// The condition with which a row of this size is spelled so, if it is.
fn condition_in(row: &Row, size: u8, mnemonic: &str) -> Option<Condition> {
    let (stem, is_sized) = row.mnemonic.strip_suffix('*').map_or((row.mnemonic, false), |stem| (stem, true));
    let may_omit = !is_sized || !matches!(row.sizing, Sizing::Scalar | Sizing::Packed | Sizing::Lane);
    let spellings =
        [is_sized.then(|| mnemonic.strip_suffix(row.sizing.suffix(size))).flatten(), may_omit.then_some(mnemonic)];
    spellings.into_iter().flatten().find_map(|bare| match stem.strip_suffix('?') {
        Some(stem) => condition_named(bare.strip_prefix(stem)?),
        None => (bare == stem).then_some(Condition(0)),
    })
}

fn fit(mut inst: Instruction, operands: &[Parsed]) -> Option<Instruction> {
    let (args, size) = (inst.code.row().args, inst.size);
    if args.len() != operands.len() {
        return None;
    }
    let is_right = |arg: &Arg, register: irkit_codegen::machine::PReg, bytes| {
        if arg.is_xmm() { register.bit() & XMM_UNITS != 0 } else { bytes == arg.width(size) }
    };
    for (arg, operand) in args.iter().zip(operands) {
        inst = match (arg.field, *operand) {
            (Field::Named("%cl"), Parsed::Register(RCX, 1)) => inst,
            (Field::Reg | Field::Opcode, Parsed::Register(register, bytes)) if is_right(arg, register, bytes) => {
                inst.reg(register)
            }
            (Field::Rm | Field::RmRegister, Parsed::Register(register, bytes)) if is_right(arg, register, bytes) => {
                inst.rm(register)
            }
            (Field::Rm | Field::RmMemory, Parsed::Memory(memory, bytes))
                if arg.kind != Kind::Sized || !is_integer(inst.code) || bytes.is_none_or(|bytes| bytes == size) =>
            {
                inst.rm(memory)
            }
            (Field::Vex, Parsed::Register(vex, bytes)) if is_right(arg, vex, bytes) => Instruction { vex, ..inst },
            (Field::Immediate(kind), Parsed::Number(number)) => inst.immediate(in_range(kind, size, number)?),
            _ => return None,
        };
    }
    Some(inst)
}

/// Whether a row's size is that of its operand in memory.
fn is_integer(code: Code) -> bool {
    code != Code::Lea && matches!(code.row().sizing, Sizing::Integer | Sizing::Wide | Sizing::Long)
}

/// A number that fits as signed, or as unsigned where it is not extended.
fn in_range(kind: Immediate, size: u8, number: i64) -> Option<i64> {
    let bits = 8 * u32::from(match kind {
        Immediate::Byte => 1,
        Immediate::Whole => size,
        Immediate::Exactly(bytes) => return (number >> (8 * bytes - 1) == number >> 63).then_some(number),
        _ => size.min(4),
    });
    let (signed, is_extended) = (number << (64 - bits) >> (64 - bits), size == 8 && kind != Immediate::Byte);
    (signed == number || !is_extended && number >> bits == 0).then_some(signed)
}

fn jump(mnemonic: &str, target: Sum, source: &mut Source) -> Option<()> {
    let name = target.symbol.filter(|_| target.variant.is_none_or(|variant| variant.eq_ignore_ascii_case("plt")))?;
    let condition =
        if matches!(mnemonic, "jmpq" | "callq") { None } else { Some(condition_named(mnemonic.strip_prefix('j')?)?.0) };
    if let Some(label) = source.label(name).filter(|_| mnemonic != "callq" && target.offset == 0) {
        source.assembler.branch(
            if condition.is_some() { &JUMP_IF } else { &JUMP },
            condition.unwrap_or(0).into(),
            label,
        );
        return Some(());
    }
    let symbol = source.symbol(name)?;
    let opcode =
        condition.map_or(vec![if mnemonic == "callq" { 0xe8 } else { 0xe9 }], |condition| vec![0x0f, 0x80 + condition]);
    source.assembler.out().extend(opcode.into_iter().chain([0; 4]));
    source.assembler.relocate(4, elf::R_X86_64_PLT32, symbol, target.offset - 4);
    Some(())
}
