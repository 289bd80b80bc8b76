//! Assembles one instruction: of the rows that its mnemonic and operands fit, it takes the shortest.

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::encode::inline_asm::{Source, Sum, split_word};

use super::operands::{self, Absolute, Parsed, SEGMENTS};
use super::{condition_named, register_named, spelling, vex};
use crate::encode::{Hole, JUMP, JUMP_IF, encode};
use crate::instruction::Instruction;
use crate::registers::high_byte;
use crate::rows::all_rows;
use crate::table::{Arg, Condition, Field, Immediate, Kind, Row, Sizing};

const PREFIXES: [(&str, u8); 11] = [
    ("lock", 0xf0),
    ("rep", 0xf3),
    ("repe", 0xf3),
    ("repz", 0xf3),
    ("repne", 0xf2),
    ("repnz", 0xf2),
    ("xacquire", 0xf2),
    ("xrelease", 0xf3),
    ("notrack", 0x3e),
    ("data16", 0x66),
    ("rex64", 0x48),
];

/// The jumps that have only a short form, whose detail is the opcode.
const SHORT_JUMPS: [(&str, u32); 4] = [("loopne", 0xe0), ("loope", 0xe1), ("loop", 0xe2), ("jrcxz", 0xe3)];
static SHORT_JUMP: [BranchForm; 1] =
    [BranchForm::new(2, -126..=129, |out, opcode, distance| out.extend([opcode as u8, (distance - 2) as u8]))];

pub struct Encoded {
    pub bytes: Vec<u8>,
    pub hole: Option<Hole>,
    pub inst: Instruction,
}

pub fn assemble(mut text: &str, source: &mut Source) -> Option<()> {
    let (word, rest) = loop {
        let (word, rest) = split_word(text);
        let word = word.to_ascii_lowercase();
        source.assembler.out().extend(source.prefix.take());
        let Some(&(_, prefix)) = PREFIXES.iter().chain(&SEGMENTS).find(|prefix| prefix.0 == word) else {
            break (word, rest);
        };
        (source.prefix, text) = (Some(prefix), rest);
        if rest.is_empty() {
            return Some(());
        }
    };
    let is_jump = ["j", "call", "loop"].iter().any(|start| word.starts_with(start));
    let (mut operands, mut extras) = operands::parse(rest, is_jump, source)?;
    if let Some(without_wait) = spelling::without_wait(&word) {
        source.assembler.out().push(0x9b);
        return assemble(&format!("{without_wait} {rest}"), source);
    }
    let mnemonic = spelling::canonical(&word, &mut operands, &mut extras, source.is_intel)?;
    if let [Parsed::Target(target)] = operands[..] {
        return jump(&mnemonic, target, source);
    }
    let Encoded { mut bytes, mut hole, .. } = match extras.absolute {
        Some(absolute) => with_absolute(&mnemonic, &operands, absolute, word.starts_with("movabs"))?,
        None => encode_any(&mnemonic, &operands)?,
    };
    if let Some(distance) = extras.distance {
        let start = bytes.len() - hole.take()?.back as usize;
        bytes[start..][..4].copy_from_slice(&distance.to_le_bytes());
    }
    let prefixes = extras.segment.into_iter().chain(extras.has_short_address.then_some(0x67));
    source.assembler.out().extend(prefixes.chain(bytes));
    hole.inspect(|hole| source.assembler.relocate(hole.back, hole.kind, hole.symbol, hole.addend));
    Some(())
}

fn encode_any(mnemonic: &str, operands: &[Parsed]) -> Option<Encoded> {
    shortest(all_rows(), mnemonic, |_| Some(operands.into())).or_else(|| vex::encode(mnemonic, operands))
}

/// Finds the place of an address in an instruction as the byte in which two large numbers differ.
fn with_absolute(mnemonic: &str, operands: &[Parsed], absolute: Absolute, is_wide: bool) -> Option<Encoded> {
    let encode_with = |low_bit: i32| {
        let mut operands = operands.to_vec();
        for operand in &mut operands {
            match (operand, absolute.is_immediate) {
                (Parsed::Number(number), true) => *number = (1 << if is_wide { 62 } else { 30 }) + i64::from(low_bit),
                (Parsed::Memory(memory, _), false) => memory.offset = (1 << 30) + low_bit,
                _ => {}
            }
        }
        encode_any(mnemonic, &operands)
    };
    let (mut encoded, other) = (encode_with(0).filter(|encoded| encoded.hole.is_none())?, encode_with(1)?);
    let start = encoded.bytes.iter().zip(other.bytes).position(|(&ours, theirs)| ours != theirs)?;
    let kind = match (absolute.is_thread_offset, is_wide) {
        (true, false) => elf::R_X86_64_TPOFF32,
        (false, false) if absolute.is_immediate && encoded.inst.size == 4 => elf::R_X86_64_32,
        (false, false) => elf::R_X86_64_32S,
        (false, true) if absolute.is_immediate => elf::R_X86_64_64,
        _ => return None,
    };
    encoded.bytes[start + if is_wide { 7 } else { 3 }] = 0;
    let (back, Absolute { symbol, addend, .. }) = ((encoded.bytes.len() - start) as u32, absolute);
    Some(Encoded { hole: Some(Hole { back, kind, symbol, addend }), ..encoded })
}

/// The shortest encoding by one of the rows. `operands_for` gives the operands as a row takes them.
pub fn shortest<'a>(
    rows: impl Iterator<Item = &'static Row>,
    mnemonic: &str,
    operands_for: impl Fn(&Row) -> Option<Vec<Parsed<'a>>>,
) -> Option<Encoded> {
    let mut best: Option<Encoded> = None;
    for row in rows.filter(|row| row.mnemonic.as_bytes().first() == mnemonic.as_bytes().first()) {
        let mut fitting = row.sizing.sizes().iter().filter_map(|&size| {
            let condition = condition_in(row, size, mnemonic)?;
            fit(Instruction { condition, ..Instruction::of(row, size) }, &operands_for(row)?)
        });
        let Some(inst) = fitting.next() else { continue };
        // Nothing says how large an operand in memory is.
        if fitting.next().is_some() {
            return None;
        }
        let mut bytes = Vec::new();
        let hole = encode(&inst, &mut bytes);
        // With a REX prefix, the numbers of `ah` to `bh` are those of other registers.
        let has_rex = bytes.iter().find(|byte| !matches!(byte, 0x66 | 0xf2 | 0xf3)).is_some_and(|byte| byte >> 4 == 4);
        let is_high =
            |operand: &Parsed| matches!(operand, Parsed::Register(register, _) if register.0 >= high_byte(0).0);
        if has_rex && operands_for(row)?.iter().any(is_high) {
            return None;
        }
        if best.as_ref().is_none_or(|best| bytes.len() < best.bytes.len()) {
            best = Some(Encoded { bytes, hole, inst });
        }
    }
    best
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
    let (args, size) = (inst.row.args, inst.size);
    if args.len() != operands.len() {
        return None;
    }
    let is_right = |arg: &Arg, bytes| bytes == if arg.is_xmm() { 16 } else { arg.width(size) };
    for (arg, operand) in args.iter().zip(operands) {
        inst = match (arg.field, *operand) {
            (Field::Named(name), Parsed::Register(register, bytes))
                if register_named(&name[1..]) == Some((register, bytes)) =>
            {
                inst
            }
            (Field::Reg | Field::Opcode, Parsed::Register(register, bytes)) if is_right(arg, bytes) => {
                inst.reg(register)
            }
            (Field::Rm | Field::RmRegister, Parsed::Register(register, bytes)) if is_right(arg, bytes) => {
                inst.rm(register)
            }
            (Field::Rm | Field::RmMemory, Parsed::Memory(memory, bytes))
                if arg.kind != Kind::Sized || !is_integer(inst.row) || bytes.is_none_or(|bytes| bytes == size) =>
            {
                inst.rm(memory)
            }
            (Field::Vex, Parsed::Register(vex, bytes)) if is_right(arg, bytes) => Instruction { vex, ..inst },
            (Field::Immediate(kind), Parsed::Number(number)) => inst.immediate(in_range(kind, size, number)?),
            _ => return None,
        };
    }
    Some(inst)
}

/// Whether a row's size is that of its operand in memory.
fn is_integer(row: &Row) -> bool {
    row.mnemonic != "lea*" && matches!(row.sizing, Sizing::Integer | Sizing::Wide | Sizing::Long | Sizing::Short)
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
    if let Some(&(_, opcode)) = SHORT_JUMPS.iter().find(|known| known.0 == mnemonic) {
        let label = source.label(name).filter(|_| target.offset == 0)?;
        source.assembler.branch(&SHORT_JUMP, opcode, label);
        return Some(());
    }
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
