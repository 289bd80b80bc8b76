//! Finds the shortest row that a mnemonic and its operands fit, as they are or in another spelling.

use super::operands::{self, number_in};
use crate::immediate::Immediate;
use crate::instruction::Instruction;
use crate::registers::PC;
use crate::rows::{CODES, Code};
use crate::table::{Condition, Field, SEQUENCE, Setting};

/// Other names for the start of a mnemonic.
const ALIASES: [(&str, &str); 12] = [
    ("swi", "svc"),
    ("asl", "lsl"),
    ("ldmia", "ldm"),
    ("ldmfd", "ldm"),
    ("ldmea", "ldmdb"),
    ("stmia", "stm"),
    ("stmea", "stm"),
    ("stmfd", "stmdb"),
    ("vldmia", "vldm"),
    ("vstmia", "vstm"),
    ("fmrx", "vmrs"),
    ("fmxr", "vmsr"),
];

type Adjustment = fn(i32) -> i32;

/// What does the same with another number: its negation, its inverse, or the same number in a wider field.
const STAND_INS: [(&str, &str, Adjustment); 17] = [
    ("add", "sub", i32::wrapping_neg),
    ("sub", "add", i32::wrapping_neg),
    ("cmp", "cmn", i32::wrapping_neg),
    ("cmn", "cmp", i32::wrapping_neg),
    ("mov", "mvn", std::ops::Not::not),
    ("mvn", "mov", std::ops::Not::not),
    ("and", "bic", std::ops::Not::not),
    ("bic", "and", std::ops::Not::not),
    ("orr", "orn", std::ops::Not::not),
    ("orn", "orr", std::ops::Not::not),
    ("adc", "sbc", std::ops::Not::not),
    ("sbc", "adc", std::ops::Not::not),
    ("add", "addw", std::convert::identity),
    ("sub", "subw", std::convert::identity),
    ("mov", "movw", std::convert::identity),
    ("add", "subw", i32::wrapping_neg),
    ("sub", "addw", i32::wrapping_neg),
];

pub fn condition_named(name: &str) -> Option<Condition> {
    match name {
        "cs" => Some(Condition::HIGHER_SAME),
        "cc" => Some(Condition::LOWER),
        "al" => Some(Condition::ALWAYS),
        _ => (0..=14).map(Condition).find(|condition| condition.name() == name),
    }
}

/// A mnemonic without `.n` or `.w`, and the size that it asks for.
pub fn without_width(mnemonic: &str) -> (&str, Option<u32>) {
    let narrow = mnemonic.strip_suffix(".n").map(|bare| (bare, Some(2)));
    narrow.or(mnemonic.strip_suffix(".w").map(|bare| (bare, Some(4)))).unwrap_or((mnemonic, None))
}

/// The instruction without operands, if a row's mnemonic can be spelled so.
fn spelled(code: Code, is_double: bool, mut word: &str) -> Option<Instruction> {
    let mut inst = Instruction { is_double, ..Instruction::new(code, &[], 0) };
    for letter in without_width(code.row().mnemonic).0.chars() {
        match letter {
            '*' => (inst.sets_flags, word) = word.strip_prefix('s').map_or((false, word), |rest| (true, rest)),
            '?' => {
                let (name, rest) = word.split_at(word.find('.').unwrap_or(word.len()));
                (inst.condition, word) = (condition_named(name)?, rest);
            }
            '$' => word = word.strip_prefix(if is_double { "64" } else { "32" })?,
            _ => word = word.strip_prefix(letter)?,
        }
    }
    (word.is_empty() && code.row().bits != SEQUENCE).then_some(inst)
}

fn candidates(word: &str) -> impl Iterator<Item = Instruction> {
    CODES.iter().flat_map(move |&code| [false, true].into_iter().filter_map(move |size| spelled(code, size, word)))
}

fn canonical(word: &str) -> String {
    let renamed = ALIASES.iter().find_map(|&(alias, name)| Some(format!("{name}{}", word.strip_prefix(alias)?)));
    renamed.unwrap_or_else(|| word.into())
}

/// The condition in a mnemonic that needs an IT block for one.
pub fn condition_in(mnemonic: &str) -> Option<Condition> {
    let word = canonical(without_width(mnemonic).0).replacen("neg", "rsb", 1).replacen("adr", "add", 1);
    let needs_block = |inst: &Instruction| !matches!(inst.code, Code::BranchIf | Code::BranchIf16);
    candidates(&word).find(needs_block).map(|inst| inst.condition)
}

/// Whether two results, or a result and a base that is written back, are in one register.
fn writes_twice(inst: &Instruction) -> bool {
    let (row, [first, second, ..]) = (inst.code.row(), inst.registers);
    let core_args = || row.args.iter().filter(|arg| matches!(arg.field, Field::Core(_)));
    match row.immediate {
        Immediate::List | Immediate::LowList => row.syntax.contains('!') && inst.immediate >> first.0 & 1 == 1,
        Immediate::Step => first == second,
        _ => core_args().filter(|arg| arg.is_written).count() == 2 && first == second,
    }
}

/// In most fields, the number of the `pc` makes another instruction.
fn is_sound(inst: &Instruction, is_microcontroller: bool) -> bool {
    let row = inst.code.row();
    let may_name_pc = match inst.code {
        Code::Move => 2,
        Code::Load | Code::LoadBelow | Code::LoadIndexed | Code::LoadBefore | Code::LoadAfter | Code::PopOne => 1,
        _ => 0,
    };
    !inst.registers[..row.args.len()].iter().skip(may_name_pc).any(|&register| register == PC)
        && !writes_twice(inst)
        && (row.setting != Setting::OutsideIt || inst.sets_flags == (inst.condition == Condition::ALWAYS))
        && !matches!(row.immediate, Immediate::Named(names) if !names.exist_on(is_microcontroller))
}

/// `mnemonic` is in lower case. An instruction with a condition is taken to be in an IT block.
pub fn parse(mnemonic: &str, operands: &str, is_microcontroller: bool) -> Option<Instruction> {
    let ((word, width), text) =
        (without_width(mnemonic), operands.to_ascii_lowercase().replace(char::is_whitespace, ""));
    let shortest = |(word, text): &(String, String)| {
        // A result that is also the first source may be written once.
        let (first, is_short) = (text.split(',').next().unwrap_or_default(), !text.contains('['));
        let doubled = format!("{first},{text}");
        let may_double = |inst: &Instruction| {
            is_short
                && inst.code.row().syntax.starts_with("%0, %1, ")
                && text.matches(',').count() >= 1
                && !inst.code.row().syntax.contains("%3")
                && !word.starts_with("vmov")
        };
        let as_written = candidates(word).filter_map(|inst| operands::read(inst, text));
        let all =
            as_written.chain(candidates(word).filter(may_double).filter_map(|inst| operands::read(inst, &doubled)));
        all.filter(|inst| is_sound(inst, is_microcontroller))
            .map(|inst| if width == Some(4) { inst } else { inst.narrowed(false) })
            .filter(|inst| inst.bits().is_some() && width.is_none_or(|width| width == inst.code.row().size()))
            .min_by_key(|inst| inst.code.row().size())
    };
    let written = (canonical(word), text);
    shortest(&written).or_else(|| other_spellings(&written.0, &written.1).iter().find_map(shortest))
}

fn other_spellings(word: &str, text: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    let mut offer = |old: &str, new: &str, operands: String| {
        all.extend(word.strip_prefix(old).map(|suffix| (format!("{new}{suffix}"), operands)));
    };
    if let Some((registers, last)) = text.rsplit_once(',') {
        for (old, new, change) in STAND_INS {
            number_in(last).inspect(|&number| offer(old, new, format!("{registers},#{}", change(number))));
        }
        if let Some((shift @ ("lsl" | "lsr" | "asr" | "ror"), amount)) = last.split_at_checked(3) {
            offer("mov", shift, format!("{registers},{amount}"));
        }
        if number_in(last) == Some(0) {
            offer("lsl", "mov", registers.into());
        }
    }
    // The second register of a pair may be left out.
    if let Some((registers, address)) = text.split_once(",[")
        && let Some(first) = operands::core_register(registers.rsplit(',').next().unwrap_or_default())
    {
        for name in ["ldrd", "strd", "ldrexd", "strexd"] {
            offer(name, name, format!("{registers},r{},[{address}", first.0 + 1));
        }
    }
    if let Some(register) = text.strip_prefix('{').and_then(|list| list.strip_suffix('}')) {
        offer("push", "str", format!("{register},[sp,#-4]!"));
        offer("pop", "ldr", format!("{register},[sp],#4"));
    }
    offer("neg", "rsb", format!("{text},#0"));
    if text.is_empty() {
        ["dmb", "dsb", "isb"].into_iter().for_each(|name| offer(name, name, "sy".into()));
        offer("bkpt", "bkpt", "#0".into());
        offer("trap", "udf", "#254".into());
    }
    all
}
