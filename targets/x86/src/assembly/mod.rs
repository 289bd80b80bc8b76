//! The x86 side of inline assembly: its constraints, how operands are spelled, and an assembler for both dialects.

pub mod matching;
pub mod operands;
mod spelling;
mod staging;

use irkit_codegen::encode::inline_asm::{Source, Syntax};
use irkit_codegen::isa::{Allowed, Constraints, MachineFacts, Staging};
use irkit_codegen::machine::{Argument, PReg};
use irkit_ir::Type;

pub use staging::fills_ymm;

use crate::registers::*;
use crate::select::vector_length;
use crate::table::Condition;
use irkit_codegen::machine::Units;

pub struct X86Syntax;

const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

/// A register by its name, with its bytes.
fn register_named(name: &str) -> Option<(PReg, u8)> {
    let numbered = |stem: &str, end: &str, count| {
        name.strip_prefix(stem)?.strip_suffix(end)?.parse().ok().filter(|&number| number < count)
    };
    let special = [("xmm", 16), ("ymm", 32), ("zmm", 64)]
        .into_iter()
        .find_map(|(stem, bytes)| Some((xmm(numbered(stem, "", 32)?), bytes)))
        .or_else(|| numbered("k", "", 8).map(|number| (mask(number), 8)))
        .or_else(|| numbered("st(", ")", 8).or((name == "st").then_some(0)).map(|number| (PReg(number), X87_BYTES)))
        .or_else(|| HIGH_BYTES.iter().position(|&known| known == name).map(|number| (high_byte(number as u8), 1)));
    if special.is_some() {
        return special;
    }
    NAMES
        .iter()
        .zip(0..)
        .find_map(|(names, log2)| Some((PReg(names.iter().position(|&known| known == name)? as u8), 1 << log2)))
}

fn condition_named(name: &str) -> Option<Condition> {
    const ALIASES: [(&str, &str); 14] = [
        ("c", "b"),
        ("nae", "b"),
        ("nc", "ae"),
        ("nb", "ae"),
        ("z", "e"),
        ("nz", "ne"),
        ("na", "be"),
        ("nbe", "a"),
        ("pe", "p"),
        ("po", "np"),
        ("nge", "l"),
        ("nl", "ge"),
        ("ng", "le"),
        ("nle", "g"),
    ];
    let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1);
    Condition::NAMES.iter().position(|&known| known == name).map(|number| Condition(number as u8))
}

fn spell_register(register: PReg, ty: Type, modifier: Option<char>) -> Option<String> {
    if register.0 >= mask(0).0 {
        return modifier.is_none().then(|| format!("k{}", number_of(register)));
    }
    if register.0 >= xmm(0).0 {
        let stem = match modifier {
            None => ["xmm", "ymm", "zmm"][usize::from(vector_length(ty) / 32)],
            Some(letter) => ["xmm", "ymm", "zmm"]["xtg".find(letter)?],
        };
        return Some(format!("{stem}{}", number_of(register)));
    }
    let log2 = match modifier {
        None | Some('V') => (ty.int_bits().unwrap_or(64) / 8).max(1).ilog2() as usize,
        Some('h') => return HIGH_BYTES.get(register.0 as usize).map(|&name| name.into()),
        Some(letter) => "bwkq".find(letter)?,
    };
    Some(NAMES[log2][register.0 as usize].into())
}

impl Constraints for X86Syntax {
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed> {
        if let Some(name) = code.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            let name = name.to_ascii_lowercase().replace("ymm", "xmm").replace("zmm", "xmm");
            let name = if matches!(&*name, "ah" | "bh" | "ch" | "dh") && ty == Type::I64 {
                name.replace('h', "x")
            } else {
                name
            };
            let named =
                register_named(&name).filter(|&(register, bytes)| bytes != X87_BYTES && register.0 < high_byte(0).0);
            return named.map(|named| Allowed::Register(named.0));
        }
        Some(match code {
            "q" | "l" => Allowed::Class(GENERAL),
            "x" | "v" | "^Y2" | "^Yi" | "^Yt" if ty != Type::X86_FP80 => {
                Allowed::Class(if ty.is_vector() { vector_class(vector_length(ty)) } else { FLOAT })
            }
            "k" | "^Yk" if ty.scalar() == Type::I1 && ty.is_vector() => Allowed::Class(MASK),
            "^Yz" => Allowed::Register(xmm(0)),
            "a" | "c" | "d" | "b" => Allowed::Register(PReg("acdb".find(code)? as u8)),
            "S" => Allowed::Register(RSI),
            "D" => Allowed::Register(RDI),
            "I" => Allowed::Numbers(0..=31),
            "J" => Allowed::Numbers(0..=63),
            "K" => Allowed::Numbers(-128..=127),
            "L" => Allowed::Numbers(0xff..=0xffff_ffff),
            "M" => Allowed::Numbers(0..=3),
            "N" => Allowed::Numbers(0..=255),
            "O" => Allowed::Numbers(0..=127),
            "e" => Allowed::Numbers(i32::MIN.into()..=i32::MAX.into()),
            "Z" => Allowed::Numbers(0..=u32::MAX.into()),
            _ => return None,
        })
    }

    fn choices(&self, code: &str, is_pair: bool) -> &'static [&'static [&'static str]] {
        const OLDEST: &[&[&str]] = &[&["{ax}"], &["{cx}"], &["{dx}"], &["{bx}"], &["{si}"], &["{di}"]];
        match (code, is_pair) {
            ("Q", false) => &OLDEST[..4],
            ("R", false) => OLDEST,
            ("A", true) => &[&["{ax}", "{dx}"]],
            _ => &[],
        }
    }

    fn flag_output(&self, code: &str, number: usize, is_intel: bool) -> Option<String> {
        let name = code.strip_prefix("{@cc")?.strip_suffix('}').filter(|name| condition_named(name).is_some())?;
        let (byte, whole) = (format!("${{{number}:b}}"), format!("${{{number}:k}}"));
        Some(if is_intel {
            format!("\n\tset{name} {byte}\n\tmovzx {whole}, {byte}")
        } else {
            format!("\n\tset{name} {byte}\n\tmovzbl {byte}, {whole}")
        })
    }

    fn unnamed_units(&self) -> Units {
        HIGH_XMM_UNITS
    }

    fn set_and_jump(&self, operand: usize, number: usize, label: &str, is_intel: bool) -> Option<String> {
        let operands = if is_intel { format!("${operand}, {number}") } else { format!("$${number}, ${operand}") };
        Some(format!("mov {operands}\n\tjmp {label}"))
    }

    fn stage(&self, facts: &MachineFacts, operands: &[(&str, Option<Type>)], is_intel: bool) -> Option<Staging> {
        staging::plan(operands, is_intel, facts.vectors.longest < 256)
    }
}

impl Syntax for X86Syntax {
    fn spell(&self, argument: Argument, modifier: Option<char>, is_intel: bool, name: &str) -> Option<String> {
        let (percent, dollar) = if is_intel { ("", "") } else { ("%", "$") };
        let at = |register: PReg, offset: &str| {
            let name = NAMES[3][register.0 as usize];
            if is_intel { format!("[{name}{offset}]") } else { format!("{offset}(%{name})") }
        };
        let constant = match argument {
            Argument::Register(register, _) if modifier == Some('a') => {
                return (register.0 < xmm(0).0).then(|| at(register, ""));
            }
            Argument::Register(register, ty) => {
                return Some(format!(
                    "{}{}",
                    if modifier == Some('V') { "" } else { percent },
                    spell_register(register, ty, modifier)?
                ));
            }
            Argument::Memory(register) => return Some(at(register, if modifier == Some('H') { "+8" } else { "" })),
            Argument::Number(number) => if modifier == Some('n') { number.wrapping_neg() } else { number }.to_string(),
            Argument::Symbol(_, 0) => name.into(),
            Argument::Symbol(_, offset) => format!("{name}{offset:+}"),
            Argument::Label(_) => unreachable!("a label is spelled as its symbol"),
        };
        match modifier {
            Some('a') if !name.is_empty() => {
                Some(if is_intel { format!("[rip+{constant}]") } else { format!("{constant}(%rip)") })
            }
            Some('c' | 'n' | 'P' | 'l' | 'a' | 'p') => Some(constant),
            None | Some('b' | 'w' | 'k' | 'q') => Some(format!("{dollar}{constant}")),
            _ => None,
        }
    }

    fn comment(&self) -> char {
        '#'
    }

    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()> {
        matching::assemble(instruction, source)
    }

    fn padding(&self) -> fn(&mut Vec<u8>, usize) {
        crate::encode::pad
    }

    fn word_relocation(&self, size: u8) -> Option<u32> {
        crate::formats::data_relocation(size, false)
    }

    fn distance_relocation(&self, size: u8) -> Option<u32> {
        crate::formats::data_relocation(size, true)
    }

    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        if directive == ".word" { ".short" } else { directive }
    }

    fn dwarf_register(&self, name: &str) -> Option<u16> {
        match name.trim_start_matches('%') {
            "rip" => Some(crate::RETURN_ADDRESS),
            name => register_named(name).filter(|named| matches!(named.1, 8 | 16)).map(|named| dwarf_number(named.0)),
        }
    }

    fn entry_frame_offset(&self) -> Option<i32> {
        Some(8)
    }
}
