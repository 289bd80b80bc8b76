//! Assembles one instruction: of the rows that its mnemonic and operands fit, it takes the shortest.

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::BranchForm;
use irkit_codegen::encode::inline_asm::{Source, Sum, split_word};

use super::operands::{self, Absolute, Extras, Parsed, SEGMENTS};
use super::{condition_named, register_named, spelling};
use crate::encode::{Hole, JUMP, JUMP_IF, encode};
use crate::forms::{Control, Encoding, Extra, Masking, Variant};
use crate::instruction::{Instruction, Rm};
use crate::print::is_length_unclear;
use crate::registers::{high_byte, mask, number_of};
use crate::rows::all_rows;
use crate::table::{Access, Arg, Condition, Field, Immediate, Kind, Row, Sizing};
use irkit_codegen::machine::PReg;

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

pub fn assemble(text: &str, source: &mut Source) -> Option<()> {
    let marks = [("{vex}", Encoding::Vex), ("{evex}", Encoding::Evex)];
    let marked = marks.into_iter().find_map(|(mark, encoding)| Some((encoding, text.strip_prefix(mark)?.trim_start())));
    let mut text = marked.map_or(text, |marked| marked.1);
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
    extras.encoding = marked.map(|marked| marked.0);
    if let Some(without_wait) = spelling::without_wait(&word) {
        source.assembler.out().push(0x9b);
        return assemble(&format!("{without_wait} {rest}"), source);
    }
    let mnemonic = spelling::canonical(&word, &mut operands, &mut extras, source.is_intel)?;
    if let [Parsed::Target(target)] = operands[..] {
        return jump(&mnemonic, target, source);
    }
    let Encoded { mut bytes, mut hole, .. } = match extras.absolute {
        Some(absolute) => with_absolute(&mnemonic, &operands, &extras, absolute, word.starts_with("movabs"))?,
        None => shortest(&mnemonic, &operands, &extras)?,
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

/// Finds the place of an address in an instruction as the byte in which two large numbers differ.
fn with_absolute(
    mnemonic: &str,
    operands: &[Parsed],
    extras: &Extras,
    absolute: Absolute,
    is_wide: bool,
) -> Option<Encoded> {
    let encode_with = |low_bit: i32| {
        let mut operands = operands.to_vec();
        for operand in &mut operands {
            match (operand, absolute.is_immediate) {
                (Parsed::Number(number), true) => *number = (1 << if is_wide { 62 } else { 30 }) + i64::from(low_bit),
                (Parsed::Memory(memory, _), false) => memory.offset = (1 << 30) + low_bit,
                _ => {}
            }
        }
        shortest(mnemonic, &operands, extras)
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

/// The instructions of a row that are spelled so, still without their operands.
fn spelled(row: &'static Row, mnemonic: &str, extras: &Extras) -> Vec<Instruction> {
    let mut all = Vec::new();
    for encoding in [Encoding::Legacy, Encoding::Vex, Encoding::Evex] {
        let has_v = encoding != Encoding::Legacy && row.encoding == Encoding::Legacy;
        let Some(bare) = (if has_v { mnemonic.strip_prefix('v') } else { Some(mnemonic) }) else { continue };
        if bare.as_bytes().first() != row.mnemonic.as_bytes().first()
            || extras.encoding.is_some_and(|only| only != encoding)
        {
            continue;
        }
        for (length, letter) in
            [(16, 'x'), (32, 'y'), (64, 'z')].into_iter().filter(|form| row.forms.needs(encoding, form.0).is_some())
        {
            for &size in row.sizing.sizes() {
                let variant = Variant::of(length).masked(extras.masking).with(extras.extra);
                let inst = Instruction {
                    encoding,
                    variant,
                    mask: extras.mask.unwrap_or(mask(0)),
                    ..Instruction::of(row, size)
                };
                // The letter for the length is also written where something else tells it.
                let may_have_letter = matches!(inst.args(), [first, second, ..] if matches!(first.kind, Kind::Mask | Kind::Part(_)) && second.field == Field::Rm);
                let without_letter = || condition_in(row, size, bare.strip_suffix(letter).filter(|_| may_have_letter)?);
                all.extend(
                    condition_in(row, size, bare)
                        .or_else(without_letter)
                        .map(|condition| Instruction { condition, ..inst }),
                );
            }
        }
    }
    all
}

/// Whether the encoding can say all that the instruction and its decorations do.
pub fn is_encodable(inst: &Instruction, extras: &Extras) -> bool {
    let (evex, args, variant) = (&inst.row.forms.evex, inst.args(), inst.variant);
    let has_lanes = args.iter().any(|arg| arg.field == Field::RmLanes);
    if inst.encoding != Encoding::Evex {
        return !inst.row.has_variants && !variant.needs_evex() || !inst.needs_evex();
    }
    let in_memory = args.iter().find(|arg| arg.may_be_memory() && matches!(inst.rm, Rm::Memory(_)));
    let is_masked_well = match variant.masking() {
        Masking::None => !has_lanes,
        Masking::Keep => evex.may_mask,
        Masking::Zero => {
            evex.may_mask
                && extras.mask.is_some()
                && !has_lanes
                && args[0].kind != Kind::Mask
                && in_memory.is_none_or(|arg| arg.access == Access::Read)
        }
    };
    let has_control = |control| in_memory.is_none() && variant.length() == evex.longest && evex.control == control;
    is_masked_well
        && match variant.extra() {
            Extra::None => true,
            Extra::Broadcast => in_memory.zip(inst.row.broadcast_lane(inst.size)).is_some_and(|(arg, lane)| {
                arg.memory_width(inst.size, variant.length()) / lane == extras.broadcast_count
            }),
            Extra::Quiet => has_control(Control::Quiet),
            _ => has_control(Control::Rounding),
        }
}

/// The shortest encoding, though VEX goes before EVEX even where it is longer.
pub fn shortest(mnemonic: &str, operands: &[Parsed], extras: &Extras) -> Option<Encoded> {
    let is_high = |operand: &Parsed| matches!(operand, Parsed::Register(register, _) if register.0 >= high_byte(0).0);
    let has_high_byte = operands.iter().any(is_high);
    let mut best: Option<((bool, usize), Encoded)> = None;
    for row in all_rows().filter(|row| !(has_high_byte && row.has_variants)) {
        let fitting = spelled(row, mnemonic, extras).into_iter().filter_map(|inst| fit(inst, operands, extras));
        let fitting: Vec<_> = fitting.filter(|inst| is_encodable(inst, extras)).collect();
        // Nothing says how large an operand in memory is.
        if fitting.windows(2).any(|pair| pair[0].encoding == pair[1].encoding) {
            return None;
        }
        for inst in fitting {
            let mut bytes = Vec::new();
            let hole = encode(&inst, &mut bytes);
            // With a REX prefix, the numbers of `ah` to `bh` are those of other registers.
            let has_rex =
                bytes.iter().find(|byte| !matches!(byte, 0x66 | 0xf2 | 0xf3)).is_some_and(|byte| byte >> 4 == 4);
            if has_rex && has_high_byte {
                return None;
            }
            let rank = ((inst.encoding == Encoding::Evex) != row.forms.prefers_evex(), bytes.len());
            if best.as_ref().is_none_or(|best| rank < best.0) {
                best = Some((rank, Encoded { bytes, hole, inst }));
            }
        }
    }
    best.map(|best| best.1)
}

/// The condition with which a row of this size is spelled so, if it is.
fn condition_in(row: &Row, size: u8, mnemonic: &str) -> Option<Condition> {
    if let Some((start, end)) = row.mnemonic.split_once('*').filter(|parts| !parts.1.is_empty()) {
        return (mnemonic.strip_prefix(start)?.strip_suffix(end)? == row.sizing.suffix(size)).then_some(Condition(0));
    }
    let (stem, is_sized) = row.mnemonic.strip_suffix('*').map_or((row.mnemonic, false), |stem| (stem, true));
    let may_omit = !is_sized || row.sizing.is_general();
    let spellings =
        [is_sized.then(|| mnemonic.strip_suffix(row.sizing.suffix(size))).flatten(), may_omit.then_some(mnemonic)];
    spellings.into_iter().flatten().find_map(|bare| match stem.strip_suffix('?') {
        Some(stem) => condition_named(bare.strip_prefix(stem)?),
        None => (bare == stem).then_some(Condition(0)),
    })
}

fn fit(mut inst: Instruction, operands: &[Parsed], extras: &Extras) -> Option<Instruction> {
    let (args, size) = (inst.args(), inst.size);
    let length = inst.variant.length();
    if args.len() != operands.len() {
        return None;
    }
    let is_right = |arg: &Arg, register: PReg, bytes| {
        bytes == arg.width(size, length) && (arg.kind == Kind::Mask) == (mask(0).0..=mask(7).0).contains(&register.0)
    };
    for (arg, operand) in args.iter().zip(operands) {
        inst = match (arg.field, *operand) {
            (Field::Named(name), Parsed::Register(register, bytes))
                if register_named(&name[1..]) == Some((register, bytes)) =>
            {
                inst
            }
            (Field::Reg | Field::Opcode, Parsed::Register(register, bytes)) if is_right(arg, register, bytes) => {
                inst.reg(register)
            }
            (Field::Rm | Field::RmRegister, Parsed::Register(register, bytes)) if is_right(arg, register, bytes) => {
                inst.rm(register)
            }
            (Field::RmLanes, Parsed::Memory(memory, _)) if extras.index_width == inst.width(arg) => inst.rm(memory),
            (Field::Rm | Field::RmMemory, Parsed::Memory(memory, bytes)) if extras.index_width == 0 => {
                let is_telling = arg.kind == Kind::Sized && is_integer(inst.row) || is_length_unclear(&inst.rm(memory));
                (!is_telling || bytes.is_none_or(|bytes| bytes == inst.width(arg))).then(|| inst.rm(memory))?
            }
            (Field::Selector, Parsed::Register(register, bytes))
                if is_right(arg, register, bytes) && number_of(register) < 16 =>
            {
                inst.immediate(i64::from(number_of(register)) << 4)
            }
            (Field::Vex, Parsed::Register(vex, bytes)) if is_right(arg, vex, bytes) => Instruction { vex, ..inst },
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
