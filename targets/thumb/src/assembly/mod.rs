//! The Thumb side of inline assembly: its constraints, how operands are spelled, and an assembler for unified syntax.

mod matching;
pub mod names;
mod operands;
mod places;
mod statements;

use irkit_codegen::emit::object::{elf, macho};
use irkit_codegen::encode::inline_asm::{Source, Syntax};
use irkit_codegen::isa::{Allowed, Constraints};
use irkit_codegen::machine::{Argument, PReg, Units};
use irkit_ir::Type;
#[cfg(test)]
pub use matching::parse;
pub use statements::add_it_blocks;

use crate::ThumbIsa;
use crate::immediate::is_modified;
use crate::instruction::Instruction;
use crate::print::CORE_NAMES;
use crate::registers::*;
use crate::rows::Code;

/// `r7` may be the frame pointer, and `r9` may be reserved.
const PAIRS: &[&[&str]] =
    &[&["{r0}", "{r1}"], &["{r2}", "{r3}"], &["{r4}", "{r5}"], &["{r10}", "{r11}"], &["{r8}", "{r9}"]];
const LOW: &[&[&str]] = &[&["{r0}"], &["{r1}"], &["{r2}"], &["{r3}"], &["{r4}"], &["{r5}"], &["{r6}"]];
const HIGH: &[&[&str]] = &[&["{r8}"], &["{r10}"], &["{r11}"], &["{lr}"]];

/// The first unit of the register in braces, and how many it has.
fn register_in_braces(code: &str) -> Option<(PReg, u8)> {
    operands::register_named(&code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}

fn spell_register(register: PReg, ty: Type, modifier: Option<char>) -> Option<String> {
    let core = |step: u8| CORE_NAMES.get(usize::from(register.0 + step)).copied();
    let Some(single) = register.0.checked_sub(S0.0) else {
        return match modifier {
            None | Some('Q') => core(0).map(Into::into),
            Some('H' | 'R') => core(1).map(Into::into),
            Some('a') => Some(format!("[{}]", core(0)?)),
            _ => None,
        };
    };
    match (modifier, ty) {
        (None | Some('P'), Type::DOUBLE) => Some(format!("d{}", single / 2)),
        (None | Some('P'), _) => Some(format!("s{single}")),
        (Some('y'), Type::FLOAT) => Some(format!("d{}[{}]", single / 2, single % 2)),
        _ => None,
    }
}

/// Appends no-ops, after a zero byte if the count is odd.
pub fn pad(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count % 2, 0);
    (0..count / 2).for_each(|_| Instruction::new(Code::Nop, &[], 0).encode(out));
}

impl Constraints for ThumbIsa {
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed> {
        Some(match code {
            _ if let Some((register, width)) = register_in_braces(code) => match register {
                IP => Allowed::Spare(IP),
                _ if width == 1 + u8::from(ty == Type::DOUBLE) => Allowed::Register(register),
                _ => return None,
            },
            "w" | "t" => Allowed::Class(if ty == Type::DOUBLE { DOUBLE } else { SINGLE }),
            "Q" | "^Um" | "^Un" | "^Uq" | "^Us" | "^Ut" | "^Uv" | "^Uy" => Allowed::Memory,
            "I" => Allowed::NumbersThat(|number| is_modified(number as i32)),
            "K" => Allowed::NumbersThat(|number| is_modified(!number as i32)),
            "L" => Allowed::NumbersThat(|number| is_modified((number as i32).wrapping_neg())),
            "M" => Allowed::NumbersThat(|number| (0..=32).contains(&number) || (number as u32).is_power_of_two()),
            "J" => Allowed::Numbers(-4095..=4095),
            "j" => Allowed::Numbers(0..=0xffff),
            _ => return None,
        })
    }

    fn units(&self, code: &str) -> Units {
        register_in_braces(code).map_or(Units::NONE, |(register, width)| Units::run(register, width))
    }

    fn choices(&self, code: &str, is_pair: bool) -> &'static [&'static [&'static str]] {
        match code {
            _ if code.starts_with(['{', '^']) => [&[], PAIRS][usize::from(is_pair && code.starts_with("{r"))],
            _ if code.contains('r') => [&[], PAIRS][usize::from(is_pair)],
            _ if code.contains('l') => [LOW, &PAIRS[..3]][usize::from(is_pair)],
            "h" if !is_pair => HIGH,
            _ => &[],
        }
    }
}

impl Syntax for ThumbIsa {
    fn spell(&self, argument: Argument, modifier: Option<char>, _: bool, name: &str) -> Option<String> {
        match (argument, modifier) {
            (Argument::Register(register, ty), _) => spell_register(register, ty, modifier),
            (Argument::Memory(base), None | Some('A')) => spell_register(base, Type::PTR, Some('a')),
            (Argument::Memory(base), Some('m')) => spell_register(base, Type::PTR, None),
            (Argument::Number(number), None) => Some(format!("#{number}")),
            (Argument::Number(number), Some('B')) => Some((!number).to_string()),
            (Argument::Number(number), Some('L')) => Some((number & 0xffff).to_string()),
            _ => argument.as_constant(modifier, name),
        }
    }

    fn marks_function(&self, directive: &str) -> bool {
        directive == ".thumb_func"
    }

    /// A wide instruction, with a literal that an assembler may add.
    fn longest_instruction(&self) -> Option<u32> {
        Some(8)
    }

    fn comment(&self) -> char {
        '@'
    }

    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        match directive {
            ".word" => ".long",
            ".hword" => ".short",
            ".align" => ".p2align",
            ".thumb" | ".arch" | ".arch_extension" | ".cpu" | ".fpu" => ".ident",
            _ => directive,
        }
    }

    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()> {
        statements::assemble(instruction, self.system, source)
    }

    fn finish(&self, source: &mut Source) -> Option<()> {
        statements::finish(source)
    }

    fn padding(&self) -> fn(&mut Vec<u8>, usize) {
        pad
    }

    fn word_relocation(&self, size: u8) -> Option<u32> {
        (size == 4).then_some(if self.system.is_darwin { macho::ARM_RELOC_VANILLA.into() } else { elf::R_ARM_ABS32 })
    }

    fn holds_addends(&self) -> bool {
        true
    }
}
