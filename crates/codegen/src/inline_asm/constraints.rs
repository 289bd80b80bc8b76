//! What a constraint such as `=&r|m` allows.

use irkit_ir::Type;

use super::Allowed;
use crate::Isa;
use crate::machine::RegisterFile;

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
        _ => isa.syntax().and_then(|syntax| syntax.constraint(code, ty)).into_iter().collect(),
    };
    let fits = |allowed: &Allowed| match *allowed {
        Allowed::Class(other) => Some(other) == class,
        Allowed::Register(register) => {
            class.is_some_and(|class| isa.facts().registers.class(class).allocatable & register.bit() != 0)
        }
        Allowed::Spare(_) => class == Some(RegisterFile::GENERAL),
        _ => true,
    };
    codes(constraint).flat_map(meaning).filter(fits).collect()
}
