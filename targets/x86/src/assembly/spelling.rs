//! The other ways to write an instruction: aliases, operands that go without saying, and Intel's names.

use irkit_codegen::machine::PReg;

use super::operands::{Extras, Parsed};
use crate::instruction::Memory;
use crate::registers::{RAX, RCX, RDI, RSI, X87_BYTES, xmm};
use crate::table::Sizing;

/// These keep a suffix for the size.
const STEMS: [(&str, &str); 2] = [("sal", "shl"), ("movabs", "mov")];

#[rustfmt::skip]
const ALIASES: [(&str, &str); 23] = [
    ("cbw", "cbtw"), ("cwde", "cwtl"), ("cdqe", "cltq"), ("cwd", "cwtd"), ("cdq", "cltd"), ("cqo", "cqto"),
    ("ret", "retq"), ("call", "callq"), ("jmp", "jmpq"), ("push", "pushq"), ("pop", "popq"), ("pushf", "pushfq"),
    ("popf", "popfq"), ("leaveq", "leave"), ("loopz", "loope"), ("loopnz", "loopne"), ("ud2a", "ud2"),
    ("fwait", "wait"), ("fildq", "fildll"), ("fistpq", "fistpll"), ("fisttpq", "fisttpll"), ("fcompi", "fcomip"),
    ("fucompi", "fucomip"),
];

/// In the order of their numbers.
const PREDICATES: [&str; 32] = [
    "eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "false", "neq_oq", "ge", "gt",
    "true", "eq_os", "lt_oq", "le_oq", "unord_s", "neq_us", "nlt_uq", "nle_uq", "ord_s", "eq_us", "nge_uq", "ngt_uq",
    "false_os", "neq_os", "ge_oq", "gt_oq", "true_us",
];

fn is_any(word: &str, stems: &[&str]) -> bool {
    stems.iter().any(|stem| word.strip_prefix(stem).is_some_and(|suffix| matches!(suffix, "" | "b" | "w" | "l" | "q")))
}

/// The x87 instruction that this one is after a `wait`.
pub fn without_wait(word: &str) -> Option<String> {
    matches!(word, "fstsw" | "fstcw" | "fstenv" | "fclex" | "finit" | "fsave").then(|| format!("fn{}", &word[1..]))
}

/// The string instruction that has these operands, which are always the same.
fn string_operation(word: &str, operands: &[Parsed], is_intel: bool) -> Option<String> {
    let (stem, suffix) = word.split_at_checked(4)?;
    let (mut size, mut in_memory) = (None, 0);
    for operand in operands {
        match *operand {
            Parsed::Memory(Memory { base: Some(RSI | RDI), index: None, offset: 0, .. }, bytes) => {
                (size, in_memory) = (size.or(bytes), in_memory + 1)
            }
            Parsed::Register(RAX, bytes @ ..=8) => size = Some(bytes),
            _ => return None,
        }
    }
    let fits = match stem {
        "movs" | "cmps" => operands.is_empty() || in_memory == 2,
        _ => matches!(stem, "stos" | "lods" | "scas"),
    };
    let suffix = match suffix {
        "" => Sizing::Integer.suffix(size.filter(|&size| size <= 8)?),
        "d" if is_intel => "l",
        _ => suffix,
    };
    fits.then(|| format!("{stem}{suffix}"))
}

/// A mnemonic that has its last operand in its name, such as `cmpltps`.
fn with_number(word: &str) -> Option<(String, i64)> {
    let (prefix, count) = if word.starts_with('v') { ("v", 32) } else { ("", 8) };
    let word = &word[prefix.len()..];
    if let Some(halves) = word.strip_prefix("pclmul").and_then(|rest| rest.strip_suffix("dq")) {
        let number = ["lqlq", "hqlq", "lqhq", "hqhq"].iter().position(|&known| known == halves)? as i64;
        return Some((format!("{prefix}pclmulqdq"), number & 1 | number >> 1 << 4));
    }
    if let Some(rest) = word.strip_prefix("pcmp").filter(|_| prefix == "v") {
        let orders = [("lt", 1), ("le", 2), ("neq", 4), ("nlt", 5), ("nle", 6), ("equ", 0)];
        let (name, number) = orders.into_iter().find(|order| rest.starts_with(order.0))?;
        return Some((format!("vpcmp{}", &rest[name.trim_end_matches('u').len()..]), number));
    }
    let (predicate, kind) = word.strip_prefix("cmp")?.split_at_checked(word.len().checked_sub(5)?)?;
    let number = PREDICATES[..count].iter().position(|&known| known == predicate)?;
    Some((format!("{prefix}cmp{kind}"), number as i64))
}

/// Adds the registers that an x87 instruction implies.
fn complete_x87(word: &str, operands: &mut Vec<Parsed>) {
    let stack = |number| Parsed::Register(PReg(number), X87_BYTES);
    let is_arithmetic = matches!(word.trim_end_matches(['p', 'r']), "fadd" | "fmul" | "fsub" | "fdiv");
    let is_compare = matches!(word.trim_end_matches(['p', 'i']), "fcom" | "fucom") && !word.ends_with("pp");
    if operands.is_empty() && (is_arithmetic && word.ends_with('p') || is_compare || word == "fxch") {
        operands.push(stack(1));
    }
    match operands[..] {
        [Parsed::Register(..)] if is_arithmetic && word.ends_with('p') => operands.push(stack(0)),
        [Parsed::Register(..)] if is_arithmetic || is_compare && word.contains('i') => operands.insert(0, stack(0)),
        [] if word == "fnstsw" => operands.push(Parsed::Register(RAX, 2)),
        _ => {}
    }
}

fn complete(word: &str, operands: &mut Vec<Parsed>) {
    match operands[..] {
        _ if word.starts_with('f') => complete_x87(word, operands),
        [_, Parsed::Number(1)] if is_any(word, &["shl", "shr", "sar", "rol", "ror", "rcl", "rcr"]) => {
            operands.truncate(1)
        }
        [_, _] if is_any(word, &["shld", "shrd"]) => operands.push(Parsed::Register(RCX, 1)),
        [_, _] if word.contains("blendv") || word == "sha256rnds2" => operands.push(Parsed::Register(xmm(0), 16)),
        [first @ Parsed::Register(..), Parsed::Number(_)] if is_any(word, &["imul"]) => operands.insert(0, first),
        [Parsed::Register(..), Parsed::Memory(..)] if is_any(word, &["xchg", "test"]) => operands.reverse(),
        _ => {}
    }
}

/// The mnemonic as the table spells it, though perhaps without its size. The operands become those of its rows.
pub fn canonical(word: &str, operands: &mut Vec<Parsed>, extras: &mut Extras, is_intel: bool) -> Option<String> {
    let bytes = |operand: Option<&Parsed>| match operand {
        Some(&Parsed::Register(_, bytes) | &Parsed::Memory(_, Some(bytes))) => bytes,
        _ => 0,
    };
    let (first, last) = (bytes(operands.first()), bytes(operands.last()));
    let is_wide_register = |operand: &Parsed| matches!(operand, Parsed::Register(_, 8));
    let with_stem = |&(alias, name): &(&str, &str)| is_any(word, &[alias]).then(|| word.replacen(alias, name, 1));
    let mnemonic = match word {
        // The dialects disagree on which of these is the reversed one.
        _ if is_intel && (word.starts_with("fsub") || word.starts_with("fdiv")) => return None,
        "movzx" | "movsx" | "movsxd" if matches!(last, 1 | 2 | 4) => {
            format!("{}{}", &word[..4], Sizing::Integer.suffix(last))
        }
        "crc32" if matches!(last, 1 | 2 | 4 | 8) => format!("{word}{}", Sizing::Integer.suffix(last)),
        "in" if matches!(first, 1 | 2 | 4) => format!("{word}{}", Sizing::Integer.suffix(first)),
        "out" if matches!(last, 1 | 2 | 4) => format!("{word}{}", Sizing::Integer.suffix(last)),
        "movd" | "vmovd" if operands.iter().any(is_wide_register) => word.replace('d', "q"),
        _ if word.ends_with("2sil") && first == 4 || word.ends_with("2siq") && first == 8 => {
            word[..word.len() - 1].into()
        }
        _ if let Some(mnemonic) = string_operation(word, operands, is_intel) => {
            operands.clear();
            extras.segment = extras.segment.filter(|&segment| segment >= 0x64);
            mnemonic
        }
        _ if let Some((mnemonic, number)) = with_number(word) => {
            operands.push(Parsed::Number(number));
            mnemonic
        }
        _ if let Some(alias) = ALIASES.iter().find(|alias| alias.0 == word) => alias.1.into(),
        _ => STEMS.iter().find_map(with_stem).unwrap_or_else(|| word.into()),
    };
    complete(&mnemonic, operands);
    Some(mnemonic)
}
