//! The AArch64 side of inline assembly: its constraints, how operands are spelled, and an assembler made of the rows.

use std::sync::LazyLock;

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::fixed::Mnemonics;
use irkit_codegen::encode::inline_asm::{Source, Sum, Syntax, split_word};
use irkit_codegen::isa::{Allowed, Constraints};
use irkit_codegen::machine::{Argument, PReg};
use irkit_ir::Type;

use crate::fields::{Field, Instruction, Shape};
use crate::formats::{Fixup, data_relocation};
use crate::names::CONDITIONS;
use crate::numbers::{arithmetic, logical, movable};
use crate::registers::*;
use crate::rows::{CODES, Code, ROWS};

pub struct AArch64Syntax {
    pub is_darwin: bool,
}

static MNEMONICS: LazyLock<Mnemonics<Field>> =
    LazyLock::new(|| Mnemonics::new(ROWS.iter().chain(crate::memory::rows())));

/// The registers that an instruction with a lane of one can name.
const LOW_VECTORS: &[&[&str]] =
    &[&["{v0}"], &["{v1}"], &["{v2}"], &["{v3}"], &["{v4}"], &["{v5}"], &["{v6}"], &["{v7}"]];

pub fn register_named(name: &str) -> Option<PReg> {
    match (name, name.split_at_checked(1)?) {
        ("lr", _) => Some(LINK),
        ("fp", _) => Some(FRAME_POINTER),
        ("sp" | "wsp", _) => Some(SP),
        (_, ("x" | "w" | "r", number)) => number.parse().ok().filter(|&number| number < 31).map(PReg),
        (_, ("v" | "q" | "d" | "s" | "h" | "b" | "z", number)) => {
            number.parse().ok().filter(|&number| number < 32).map(vector)
        }
        _ => None,
    }
}

impl Constraints for AArch64Syntax {
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed> {
        if let Some(name) = code.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            return match register_named(&name.to_ascii_lowercase())? {
                X16 => Some(Allowed::Spare(X16)),
                SP => None,
                register => Some(Allowed::Register(register)),
            };
        }
        Some(match code {
            "w" => Allowed::Class(if ty.is_vector() || ty == Type::FP128 { VECTOR } else { FLOAT }),
            "Q" => Allowed::Memory,
            "S" => Allowed::Constant,
            "I" => Allowed::NumbersThat(|number| arithmetic(number).is_some()),
            "J" => Allowed::NumbersThat(|number| arithmetic(number.wrapping_neg()).is_some()),
            "K" => Allowed::NumbersThat(|number| logical(number, 4).is_some()),
            "L" => Allowed::NumbersThat(|number| logical(number, 8).is_some()),
            "M" => Allowed::NumbersThat(|number| movable(number, 4).is_some()),
            "N" => Allowed::NumbersThat(|number| movable(number, 8).is_some()),
            "Z" | "z" => Allowed::Numbers(0..=0),
            _ => return None,
        })
    }

    fn choices(&self, code: &str, is_pair: bool) -> &'static [&'static [&'static str]] {
        if !is_pair && matches!(code, "x" | "y") { LOW_VECTORS } else { &[] }
    }

    fn flag_output(&self, code: &str, number: usize, _: bool) -> Option<String> {
        let condition = code.strip_prefix("{@cc")?.strip_suffix('}')?;
        CONDITIONS.iter().any(|known| known.0 == condition).then(|| format!("\n\tcset ${{{number}:w}}, {condition}"))
    }
}

impl AArch64Syntax {
    /// The fixups that a field can have.
    fn fixups(inst: &Instruction) -> Vec<Fixup> {
        let is = |code: Code| std::ptr::eq(inst.row, code.row());
        match inst.row.fields.last() {
            _ if is(Code::Call) => vec![Fixup::plain(elf::R_AARCH64_CALL26)],
            _ if is(Code::Branch) => vec![Fixup::plain(elf::R_AARCH64_JUMP26)],
            _ if is(Code::Page) => vec![Fixup::PAGE, Fixup::ENTRY[0], Fixup::THREAD_ENTRY[0], Fixup::DESCRIPTOR[0]],
            _ if is(Code::Near) => vec![Fixup::plain(elf::R_AARCH64_ADR_PREL_LO21)],
            _ if is(Code::AddHigh) => vec![Fixup::THREAD_OFFSET[0]],
            _ if is(Code::AddNumber) => vec![Fixup::LOW, Fixup::THREAD_OFFSET[1], Fixup::DESCRIPTOR[2]],
            Some(Field::Distance { bits: 19, .. }) => vec![Fixup::plain(elf::R_AARCH64_CONDBR19)],
            Some(Field::Distance { .. }) => vec![Fixup::plain(elf::R_AARCH64_TSTBR14)],
            _ if !inst.row.fields.iter().any(|field| matches!(field, Field::Offset { .. })) => Vec::new(),
            _ if inst.size == 8 => {
                vec![Fixup::low_of(8), Fixup::ENTRY[1], Fixup::THREAD_ENTRY[1], Fixup::DESCRIPTOR[1]]
            }
            _ => vec![Fixup::low_of(inst.size)],
        }
    }

    fn with_symbol(&self, inst: Instruction, text: &str, source: &mut Source) -> Option<()> {
        let text = text.trim_start_matches('#');
        let prefix_end = text.strip_prefix(':').and_then(|rest| rest.find(':')).map_or(0, |colon| colon + 2);
        let (prefix, sum) = (&text[..prefix_end], Sum::parse(&text[prefix_end..])?);
        let code = CODES.iter().copied().find(|code| std::ptr::eq(code.row(), inst.row));
        if let (Some(code), Some(Field::Distance { .. })) =
            (code.filter(|&code| code != Code::Call), inst.row.fields.last())
            && (prefix, sum.variant, sum.offset) == ("", None, 0)
            && let Some(label) = source.fixed_label(sum.symbol?)
        {
            let (forms, packed) = crate::branches::forms_of(code, &inst);
            source.assembler.branch(forms, packed, label);
            return Some(());
        }
        let is_written = |fixup: &Fixup| match self.is_darwin {
            true => {
                prefix.is_empty()
                    && fixup.suffix.trim_start_matches('@').eq_ignore_ascii_case(sum.variant.unwrap_or(""))
            }
            false => sum.variant.is_none() && fixup.prefix.eq_ignore_ascii_case(prefix),
        };
        let fixup = Self::fixups(&inst).into_iter().find(is_written)?;
        let symbol = source.symbol(sum.symbol?)?;
        source.assembler.out().extend(inst.word().to_le_bytes());
        source.assembler.relocate(4, fixup.kind, symbol, sum.offset);
        Some(())
    }
}

/// What assemblers take a sum or a compare with a negative number for.
fn with_positive_number(statement: &str) -> Option<String> {
    let ((mnemonic, operands), pairs) = (split_word(statement), [["add", "sub"], ["adds", "subs"], ["cmp", "cmn"]]);
    let other = pairs
        .iter()
        .find_map(|pair| Some(pair[1 - pair.iter().position(|name| name.eq_ignore_ascii_case(mnemonic))?]))?;
    let (registers, number) = operands.rsplit_once(',')?;
    Some(format!(
        "{other} {registers}, {}",
        Sum::parse(number.trim().trim_start_matches('#'))?.number()?.checked_neg()?
    ))
}

impl Syntax for AArch64Syntax {
    fn spell(&self, argument: Argument, modifier: Option<char>, _: bool, name: &str) -> Option<String> {
        let (register, letter) = match (argument, modifier) {
            (Argument::Memory(base), None | Some('a')) | (Argument::Register(base, _), Some('a')) => {
                return Some(format!("[x{}]", base.0));
            }
            (Argument::Number(0), Some(letter @ ('w' | 'x'))) => (ZERO, letter),
            (Argument::Number(_), Some('w' | 'x')) => return argument.as_constant(None, name),
            (Argument::Register(register, _), None) if register.0 >= V0.0 => {
                return Some(format!("v{}", register.0 - V0.0));
            }
            (Argument::Register(register, _), _) => (register, modifier.unwrap_or('x')),
            _ => return argument.as_constant(modifier, name),
        };
        let shape = match (letter, (V0.0..ZERO.0).contains(&register.0)) {
            ('w', false) => Shape::Word,
            ('x', false) => Shape::Long,
            (_, true) => Shape::ScalarOf(1 << "bhsdq".find(letter)?),
            _ => return None,
        };
        Some(shape.spell(register, 8))
    }

    fn longest_instruction(&self) -> Option<u32> {
        Some(4)
    }

    fn comment(&self) -> char {
        if self.is_darwin { ';' } else { '\0' }
    }

    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        match directive {
            ".hword" => ".short",
            ".word" | ".inst" => ".long",
            ".xword" | ".dword" => ".quad",
            ".align" => ".p2align",
            ".arch" | ".arch_extension" | ".cpu" => ".ident",
            _ => directive,
        }
    }

    fn assemble(&self, statement: &str, source: &mut Source) -> Option<()> {
        let mut found = MNEMONICS.parse(statement);
        let turned = with_positive_number(statement).filter(|_| found.iter().all(|parsed| parsed.1.is_some()));
        found.extend(turned.iter().flat_map(|turned| MNEMONICS.parse(turned)));
        found.into_iter().find_map(|(inst, symbolic)| match symbolic {
            Some(text) => self.with_symbol(inst, text, source),
            None => {
                source.assembler.out().extend(inst.word().to_le_bytes());
                Some(())
            }
        })
    }

    fn padding(&self) -> fn(&mut Vec<u8>, usize) {
        crate::pad
    }

    fn word_relocation(&self, size: u8) -> Option<u32> {
        data_relocation(size, false)
    }

    fn distance_relocation(&self, size: u8) -> Option<u32> {
        data_relocation(size, true)
    }

    fn dwarf_register(&self, name: &str) -> Option<u16> {
        register_named(name).map(dwarf_number)
    }

    fn entry_frame_offset(&self) -> Option<i32> {
        Some(0)
    }
}
