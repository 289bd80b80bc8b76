//! What a constraint such as `=&r|m` allows.

use irkit_ir::Type;

use super::{Isa, MachineFacts};
use crate::machine::{PReg, RegClass, RegisterFile, Units};

/// Where a constraint lets an operand be.
#[derive(Clone)]
pub enum Allowed {
    Class(RegClass),
    Register(PReg),
    /// A general register that is never allocated, and holds nothing from one instruction to the next.
    Spare(PReg),
    Memory,
    Numbers(std::ops::RangeInclusive<i64>),
    NumbersThat(fn(i64) -> bool),
    /// A number or the address of a symbol.
    Constant,
}

/// What a target makes of the constraints of inline assembly.
pub trait Constraints {
    /// The meaning of a letter, or of a register's name in braces, for a value of a legal type.
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed>;

    /// All that a register in braces covers.
    fn units(&self, code: &str) -> Units {
        match self.constraint(code, Type::I64) {
            Some(Allowed::Register(register) | Allowed::Spare(register)) => register.bit(),
            _ => Units::NONE,
        }
    }

    /// For a constraint that no class of registers stands for: the names in braces of the registers that would do, or of
    /// the pairs for a value of two words.
    fn choices(&self, _code: &str, _is_pair: bool) -> &'static [&'static [&'static str]] {
        &[]
    }

    /// The text that puts a condition of the flags in the operand with this number, for an output such as `{@ccz}`.
    fn flag_output(&self, _code: &str, _number: usize, _is_intel: bool) -> Option<String> {
        None
    }

    /// The registers that no operand may get unless it names them, since some instructions cannot take them.
    fn unnamed_units(&self) -> Units {
        Units::NONE
    }

    /// For a `callbr` with outputs: text that puts a small number in an `i32` operand and jumps, and keeps the flags.
    fn set_and_jump(&self, _operand: usize, _number: usize, _label: &str, _is_intel: bool) -> Option<String> {
        None
    }

    /// Plans for the operands that are in registers which no allocator hands out, if there are any. Each constraint
    /// comes with its type, if it is that of a direct input or output.
    fn stage(&self, _: &MachineFacts, _operands: &[(&str, Option<Type>)], _is_intel: bool) -> Option<Staging> {
        None
    }
}

/// Text around a statement that moves some of its operands between memory and their registers.
#[derive(Default)]
pub struct Staging {
    /// In these, such an operand is its memory.
    pub before: String,
    pub after: String,
    /// In the statement itself it is a register: for each operand's number and modifier, the name.
    pub names: Vec<(usize, Option<char>, String)>,
    pub clobbers: Vec<String>,
}

/// The letters and the names in braces of one constraint, whatever alternative they belong to.
pub fn codes(constraint: &str) -> impl Iterator<Item = &str> {
    let mut rest = constraint;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(['=', '&', '*', '%', '|', '!', '~']);
        let length = match rest.chars().next()? {
            '{' => rest.find('}')? + 1,
            '^' => 3,
            '0'..='9' => rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len()),
            other => other.len_utf8(),
        };
        let code;
        (code, rest) = rest.split_at_checked(length)?;
        Some(code)
    })
}

/// The number of the output whose place an input shares.
pub fn tie(constraint: &str) -> Option<usize> {
    codes(constraint).find_map(|code| code.parse().ok())
}

/// The places of a value of this type, in the constraint's order. A type that is not legal has no register.
pub(crate) fn allowed(isa: &dyn Isa, constraint: &str, ty: Type) -> Vec<Allowed> {
    let class = if ty.is_aggregate() { None } else { isa.class_of(ty) };
    let meaning = |code: &str| match code {
        "m" | "o" | "V" => vec![Allowed::Memory],
        "i" | "s" => vec![Allowed::Constant],
        "n" => vec![Allowed::Numbers(i64::MIN..=i64::MAX)],
        "g" | "X" => vec![Allowed::Constant, Allowed::Class(class.unwrap_or(RegisterFile::GENERAL)), Allowed::Memory],
        "r" | "p" => vec![Allowed::Class(RegisterFile::GENERAL)],
        _ => isa.constraints().constraint(code, ty).into_iter().collect(),
    };
    let fits = |allowed: &Allowed| match *allowed {
        Allowed::Class(other) => Some(other) == class,
        Allowed::Register(register) => {
            class.is_some_and(|class| isa.facts().registers.class(class).allocatable.contains(register))
        }
        Allowed::Spare(_) => class == Some(RegisterFile::GENERAL),
        _ => true,
    };
    codes(constraint).flat_map(meaning).filter(fits).collect()
}
