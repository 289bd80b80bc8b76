//! The SystemZ side of inline assembly: its constraints, how operands are spelled, and an assembler.

mod matching;
mod rows;

use irkit_codegen::encode::inline_asm::{Source, Syntax};
use irkit_codegen::isa::{Allowed, Constraints};
use irkit_codegen::machine::{Argument, PReg};
use irkit_ir::Type;
#[cfg(test)]
pub use {matching::parse, rows::ROWS};

use crate::instruction::pad;
use crate::registers::*;
use crate::table::{LONG_DISPLACEMENT, SHORT_DISPLACEMENT};

pub struct SystemZSyntax;

/// An even register holds the high word. `r11` may be the frame pointer.
const PAIRS: &[&[&str]] = &[
    &["{r2}", "{r3}"],
    &["{r4}", "{r5}"],
    &["{r12}", "{r13}"],
    &["{r8}", "{r9}"],
    &["{r6}", "{r7}"],
    &["{r0}", "{r1}"],
    &["{r10}", "{r11}"],
];

fn register_named(name: &str) -> Option<Allowed> {
    let (letter, number) = name.split_at_checked(1)?;
    match (letter, number.parse().ok()?) {
        ("r", 0) => Some(Allowed::Spare(R0)),
        ("r", number @ 1..15) => Some(Allowed::Register(general(number))),
        ("f", number @ 0..16) | ("v", number @ 0..32) => Some(Allowed::Register(vector(number))),
        _ => None,
    }
}

fn spell_register(register: PReg, ty: Type, modifier: Option<char>) -> Option<String> {
    let (number, is_general) = (number(register), register.0 < vector(0).0);
    Some(match modifier {
        None if is_general => format!("%r{number}"),
        Some('N') if is_general => format!("%r{}", number + 1),
        Some('a') if is_general => format!("0(%r{number})"),
        None if !ty.is_vector() => format!("%f{number}"),
        None | Some('v') if !is_general => format!("%v{number}"),
        _ => return None,
    })
}

impl Constraints for SystemZSyntax {
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed> {
        if let Some(name) = code.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            return register_named(&name.to_ascii_lowercase());
        }
        Some(match code {
            // No value is allocated to `r0`, so every register can be a base.
            "a" | "d" => Allowed::Class(GENERAL),
            "f" if ty == Type::FP128 => Allowed::Class(PAIR),
            "v" if ty.is_vector() => Allowed::Class(VECTOR),
            "f" | "v" => Allowed::Class(FLOAT),
            "Q" | "R" | "S" | "T" => Allowed::Memory,
            "I" => Allowed::Numbers(0..=255),
            "J" => Allowed::Numbers(SHORT_DISPLACEMENT),
            "K" => Allowed::Numbers(i16::MIN.into()..=i16::MAX.into()),
            "L" => Allowed::Numbers(LONG_DISPLACEMENT),
            "M" => Allowed::Numbers(i32::MAX.into()..=i32::MAX.into()),
            _ => return None,
        })
    }

    fn choices(&self, code: &str, is_pair: bool) -> &'static [&'static [&'static str]] {
        let is_general = code.starts_with("{r") || !code.starts_with('{') && code.contains(['r', 'd', 'a']);
        if is_pair && is_general { PAIRS } else { &[] }
    }

    fn flag_output(&self, code: &str, number: usize, _: bool) -> Option<String> {
        (code == "{@cc}").then(|| format!("\n\tipm ${number}\n\tsrl ${number}, 28"))
    }
}

impl Syntax for SystemZSyntax {
    fn spell(&self, argument: Argument, modifier: Option<char>, _: bool, name: &str) -> Option<String> {
        match (argument, modifier) {
            (Argument::Register(register, ty), _) => spell_register(register, ty, modifier),
            (Argument::Memory(base), None) => Some(format!("0(%r{})", number(base))),
            (Argument::Memory(base), Some('R')) => Some(format!("%r{}", number(base))),
            (Argument::Memory(_), Some('O')) => Some("0".into()),
            // A hint at the alignment, which may be left out.
            (Argument::Memory(_), Some('A')) => Some(String::new()),
            _ => argument.as_constant(modifier, name),
        }
    }

    fn longest_instruction(&self) -> Option<u32> {
        Some(6)
    }

    fn comment(&self) -> char {
        '#'
    }

    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        match directive {
            ".word" => ".short",
            ".machine" | ".machinemode" => ".ident",
            _ => directive,
        }
    }

    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()> {
        matching::assemble(instruction, source)
    }

    fn padding(&self) -> fn(&mut Vec<u8>, usize) {
        pad
    }

    fn word_relocation(&self, size: u8) -> Option<u32> {
        crate::data_relocation(size, false)
    }
}
