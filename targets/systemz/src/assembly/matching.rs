//! Assembles one instruction by the first row that its mnemonic and operands fit.

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::encode::inline_asm::{Source, Sum, split_operands, split_word};
use irkit_codegen::machine::{PReg, RegClass};

use super::rows::{FORMATS, ROWS};
use crate::formats::{ACCESS, ANY, CONTROL, EVEN};
use crate::instruction::{Instruction, Memory, Modifier};
use crate::registers::*;
use crate::rows::{CODES, Code};
use crate::table::{Arg, Condition, LONG_DISPLACEMENT, Row, SHORT_DISPLACEMENT, field};

/// The bytes of an instruction, and what its relative field must reach, with the bits of that field.
pub struct Parsed<'a> {
    pub bytes: Vec<u8>,
    target: Option<(Sum<'a>, u8)>,
}

/// A relative field starts after this many bytes.
const BEFORE_FIELD: i64 = 2;

/// Only the field is left to the assembler. Its detail is the offset from the label.
const fn relative_field<const BYTES: usize>() -> [BranchForm; 1] {
    let reach = 1 << (8 * BYTES);
    let encode = |out: &mut Vec<u8>, offset: u32, distance: i64| {
        let halfwords = (distance + BEFORE_FIELD + i64::from(offset as i32)) / 2;
        out.extend_from_slice(&halfwords.to_be_bytes()[8 - BYTES..]);
    };
    [BranchForm::new(BYTES as u8, MAX_OFFSET - reach..=reach - MAX_OFFSET - 4, encode)]
}

const MAX_OFFSET: i64 = 256;
static FIELDS: [[BranchForm; 1]; 2] = [relative_field::<2>(), relative_field::<4>()];

pub fn assemble(text: &str, source: &mut Source) -> Option<()> {
    let Parsed { bytes, target } = parse(text)?;
    let Some((target, bits)) = target else {
        source.assembler.out().extend(bytes);
        return Some(());
    };
    let (name, end) = (target.symbol?, BEFORE_FIELD as usize + usize::from(bits / 8));
    let is_near =
        target.variant.is_none() && target.offset.unsigned_abs() < MAX_OFFSET as u64 && target.offset % 2 == 0;
    if let Some(label) = source.fixed_label(name).filter(|_| is_near) {
        source.assembler.out().extend(&bytes[..BEFORE_FIELD as usize]);
        source.assembler.branch(&FIELDS[usize::from(bits == 32)], target.offset as u32, label);
        source.assembler.out().extend(&bytes[end..]);
        return Some(());
    }
    let kind = match (target.variant.map(str::to_ascii_uppercase).as_deref(), bits) {
        (None, 16) => elf::R_390_PC16DBL,
        (Some("PLT"), 16) => elf::R_390_PLT16DBL,
        (None, _) if name == "_GLOBAL_OFFSET_TABLE_" => elf::R_390_GOTPCDBL,
        (None, _) => Modifier::Direct.relocation(),
        (Some("PLT"), _) => Modifier::Procedure.relocation(),
        (Some("GOT" | "GOTENT"), 32) => Modifier::Global.relocation(),
        (Some("INDNTPOFF"), 32) => Modifier::ThreadOffset.relocation(),
        _ => return None,
    };
    let (symbol, back) = (source.symbol(name)?, bytes.len() as i64 - BEFORE_FIELD);
    source.assembler.out().extend(bytes);
    source.assembler.relocate(back as u32, kind, symbol, target.offset.checked_add(BEFORE_FIELD)?);
    Some(())
}

pub fn parse(text: &str) -> Option<Parsed<'_>> {
    let (word, rest) = split_word(text);
    let (word, operands) = (word.to_ascii_uppercase(), split_operands(rest));
    if let (".INSN", [format, opcode, operands @ ..]) = (&*word, &operands[..]) {
        let format = FORMATS.iter().find(|row| row.name.eq_ignore_ascii_case(format))?;
        let row = Row { bits: u64::try_from(number_in(opcode)?).ok().filter(|bits| bits >> 48 == 0)?, ..*format };
        return fit(&row, Code::LA, "", operands).filter(|_| row.size() == format.size());
    }
    let selected = CODES.iter().map(|&code| (code.row(), code)).filter(|(row, _)| row.bits != 0);
    let mut rows = selected.chain(ROWS.iter().map(|row| (row, Code::LA)));
    let by_row = rows.find_map(|(row, code)| {
        let suffix = word.strip_prefix(row.name.split('_').next()?)?;
        fit(row, code, &suffix.to_ascii_lowercase(), &operands)
    });
    by_row.or_else(|| {
        // The condition of these stands inside the mnemonic.
        let (inner, name) = word.strip_suffix('R').map_or((&*word, "bc"), |inner| (inner, "bcr"));
        let mask = if inner == "NOP" { 0 } else { condition_named(&inner.strip_prefix('B')?.to_ascii_lowercase())?.0 };
        let target = if rest.is_empty() && mask == 0 { "0" } else { rest };
        Some(Parsed { bytes: parse(&format!("{name} {mask}, {target}"))?.bytes, target: None })
    })
}

fn condition_named(name: &str) -> Option<Condition> {
    const AFTER_ARITHMETIC: [(&str, u8); 6] = [("z", 8), ("nz", 7), ("m", 4), ("nm", 11), ("p", 2), ("np", 13)];
    let alias = AFTER_ARITHMETIC.iter().find(|alias| alias.0 == name).map(|alias| Condition(alias.1));
    alias.or_else(|| (0..16).map(Condition).find(|condition| condition.suffix() == name))
}

fn number_in(text: &str) -> Option<i64> {
    Sum::parse(text)?.number()
}

fn register_in(text: &str, class: RegClass) -> Option<PReg> {
    let letters = match class {
        GENERAL | EVEN => "r",
        ACCESS => "a",
        CONTROL => "c",
        ANY => "rfac",
        _ => "fv",
    };
    let number = match text.trim().strip_prefix('%') {
        Some(name) => name.strip_prefix(|letter: char| letters.contains(letter.to_ascii_lowercase()))?.parse().ok()?,
        None => u8::try_from(number_in(text)?).ok()?,
    };
    match (class, number) {
        (VECTOR, 0..32) | (FLOAT | PAIR, 0..16) => (class != PAIR || number & 2 == 0).then(|| vector(number)),
        (_, 0..16) => (class != EVEN || number % 2 == 0).then(|| general(number)),
        _ => None,
    }
}

/// The displacement, what comes before a comma in the parentheses, and the base.
fn address_in(text: &str) -> Option<(i64, Option<&str>, PReg)> {
    if let Some(offset) = number_in(text) {
        return Some((offset, None, R0));
    }
    let mut depth = 0;
    let opening = text.strip_suffix(')')?.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth < 0
    })?;
    let (offset, inner) = (&text[..opening], &text[opening + 1..text.len() - 1]);
    let (first, base) = inner.split_once(',').map_or((None, inner), |(first, base)| (Some(first.trim()), base));
    let offset = if offset.is_empty() { 0 } else { number_in(offset)? };
    Some((offset, first.filter(|first| !first.is_empty()), register_in(base, GENERAL)?))
}

/// `suffix` is what the mnemonic has after the row's name. Without one, a condition or a size of lanes is an operand.
fn fit<'a>(row: &Row, code: Code, suffix: &str, operands: &[&'a str]) -> Option<Parsed<'a>> {
    let (mut inst, mut operands, mut target) = (Instruction::new(code, &[]), operands.to_vec(), None);
    let is_branch = matches!(row.args.last(), Some(Arg::Relative { .. }));
    let mut take_number = |limit: i64| {
        let index = operands.len().checked_sub(1 + usize::from(is_branch))?;
        number_in(operands.remove(index)).filter(|number| (0..=limit).contains(number)).map(|number| number as u8)
    };
    match row.args.first() {
        Some(Arg::Condition { .. }) if suffix.is_empty() && !matches!(code, Code::J | Code::JG) => {
            inst.condition = Condition(take_number(15)?)
        }
        Some(Arg::Condition { .. }) if code.compare_alone().is_some() => {
            inst.condition = condition_named(suffix)?.without_unordered()
        }
        Some(Arg::Condition { .. }) => inst.condition = condition_named(suffix)?,
        Some(Arg::Lanes { .. }) if suffix.is_empty() => inst.lane_size = 1 << take_number(4)?,
        Some(&Arg::Lanes { widest, .. }) => {
            let mut sizes = (0..=widest.ilog2()).map(|log2| 1 << log2);
            inst.lane_size = sizes.find(|&lane_size| Instruction { lane_size, ..inst }.lane_suffix() == suffix)?;
        }
        _ => suffix.is_empty().then_some(())?,
    }
    let (mut operands, mut registers, mut wants_length) = (operands.into_iter(), Vec::new(), false);
    for &arg in row.args {
        match arg {
            Arg::Condition { .. } | Arg::Lanes { .. } => {}
            Arg::Length => wants_length = true,
            Arg::Register { class, .. } => registers.push(register_in(operands.next()?, class)?),
            // The rotation of `risbg` and its kin may be left out.
            Arg::Number { from: 16, .. } if operands.len() == 0 => {}
            Arg::Number { bits, is_signed, from, .. } => {
                let number = number_in(operands.next()?).filter(|&number| field(number, bits, is_signed) == number)?;
                inst.immediate |= field(number, bits, false) << from;
            }
            Arg::Memory { .. } | Arg::OtherMemory { .. } => {
                let (offset, mut first, base) = address_in(operands.next()?)?;
                if std::mem::take(&mut wants_length) {
                    inst.immediate |= number_in(first.take()?).filter(|length| (1..=256).contains(length))? - 1;
                }
                let is_long = matches!(arg, Arg::Memory { is_long: true, .. });
                let reaches = if is_long { LONG_DISPLACEMENT } else { SHORT_DISPLACEMENT }.contains(&offset);
                (reaches && (first.is_none() || matches!(arg, Arg::Memory { is_indexed: true, .. }))).then_some(())?;
                if let Arg::Memory { .. } = arg {
                    let index = first.map_or(Some(R0), |index| register_in(index, GENERAL))?;
                    inst.memory = Memory { base, index, offset: offset as i32 };
                } else {
                    registers.push(base);
                    inst.immediate |= offset << 8;
                }
            }
            Arg::Relative { bits } => match Sum::parse(operands.next()?)? {
                Sum { symbol: Some("."), variant: None, offset } => {
                    inst.distance = Some(offset)
                        .filter(|&offset| field(offset, bits + 1, true) == offset & !1 && offset % 2 == 0)?
                }
                sum => target = Some((sum, bits)),
            },
            Arg::Fixed(text) => operands.next()?.eq_ignore_ascii_case(text).then_some(())?,
        }
    }
    inst.registers[..registers.len()].copy_from_slice(&registers);
    let mut bytes = Vec::new();
    inst.encode_as(row, &mut bytes);
    operands.next().is_none().then_some(Parsed { bytes, target })
}
