//! The RISC-V side of inline assembly: its constraints, how operands are spelled, and an assembler.

mod aliases;
mod statements;

#[cfg(test)]
pub use aliases::ALIASES;
use irkit_codegen::encode::inline_asm::{Source, Syntax};
use irkit_codegen::isa::{Allowed, Constraints};
use irkit_codegen::machine::Argument;
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::Type;

use crate::registers::{self, FLOAT, SCRATCH};

pub struct RiscVSyntax {
    pub features: Features,
}

/// Those that compressed instructions can name, apart from the frame pointer.
const SHORT_GENERAL: &[&[&str]] = &[&["{a0}"], &["{a1}"], &["{a2}"], &["{a3}"], &["{a4}"], &["{a5}"], &["{s1}"]];
const SHORT_FLOAT: &[&[&str]] = &[&["{fa0}"], &["{fa1}"], &["{fa2}"], &["{fa3}"], &["{fa4}"], &["{fa5}"], &["{fs1}"]];

impl Constraints for RiscVSyntax {
    fn constraint(&self, code: &str, _: Type) -> Option<Allowed> {
        if let Some(name) = code.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            let register = registers::named(&name.to_ascii_lowercase())?;
            return Some(if register == SCRATCH { Allowed::Spare(register) } else { Allowed::Register(register) });
        }
        Some(match code {
            "f" => Allowed::Class(FLOAT),
            "A" => Allowed::Memory,
            "I" => Allowed::Numbers(-2048..=2047),
            "J" => Allowed::Numbers(0..=0),
            "K" => Allowed::Numbers(0..=31),
            "S" => Allowed::Constant,
            _ => return None,
        })
    }

    fn choices(&self, code: &str, is_pair: bool) -> &'static [&'static [&'static str]] {
        match code {
            "^cr" if !is_pair => SHORT_GENERAL,
            "^cf" if !is_pair => SHORT_FLOAT,
            _ => &[],
        }
    }
}

impl Syntax for RiscVSyntax {
    fn spell(&self, argument: Argument, modifier: Option<char>, _: bool, name: &str) -> Option<String> {
        match (argument, modifier) {
            (Argument::Register(register, _), None | Some('z')) => Some(registers::name(register).into()),
            (Argument::Register(register, _), Some('N')) => Some(registers::number(register).to_string()),
            (Argument::Register(..), Some('i')) => Some(String::new()),
            (Argument::Memory(base), None) => Some(format!("0({})", registers::name(base))),
            (Argument::Number(0), Some('z')) => Some("zero".into()),
            (_, Some('i')) => Some("i".into()),
            _ => argument.as_constant(modifier.filter(|&letter| letter != 'z'), name),
        }
    }

    /// That is `li`.
    fn longest_instruction(&self) -> Option<u32> {
        Some(32)
    }

    fn comment(&self) -> char {
        '#'
    }

    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        match directive {
            ".half" => ".short",
            ".word" => ".long",
            ".dword" => ".quad",
            ".align" => ".p2align",
            ".attribute" => ".ident",
            _ => directive,
        }
    }

    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()> {
        statements::assemble(instruction, source, self.features)
    }

    fn padding(&self) -> fn(&mut Vec<u8>, usize) {
        crate::compress::pad
    }

    fn word_relocation(&self, size: u8) -> Option<u32> {
        crate::data_relocation(size, false)
    }

    fn distance_relocation(&self, size: u8) -> Option<u32> {
        crate::data_relocation(size, true)
    }

    fn dwarf_register(&self, name: &str) -> Option<u16> {
        registers::named(name).map(registers::dwarf_number)
    }

    fn entry_frame_offset(&self) -> Option<i32> {
        Some(0)
    }
}
