//! How large text may become that is left to an assembler, for targets that must choose their branches beforehand.

use super::Sum;
use super::source::split_word;

/// No instruction is longer than `longest`. What a macro expands to is counted once, where it is defined.
pub(super) fn most_bytes(statements: &[String], longest: u32) -> u32 {
    let (mut total, mut repeats) = (0u32, vec![1u32]);
    for statement in statements.iter().filter(|statement| !statement.ends_with(':')) {
        let (word, rest) = split_word(statement);
        let number = |index: usize| u32::try_from(Sum::parse(rest.split(',').nth(index)?)?.number()?).ok();
        let (fields, times) = (rest.split(',').count() as u32, repeats[repeats.len() - 1]);
        let bytes = match word {
            ".rept" | ".irp" => {
                repeats.push(times.saturating_mul(if word == ".irp" { fields } else { number(0).unwrap_or(1) }));
                0
            }
            ".endr" => {
                repeats.truncate((repeats.len() - 1).max(1));
                0
            }
            ".zero" | ".skip" | ".space" => number(0).unwrap_or(longest),
            ".fill" => number(0).unwrap_or(1).saturating_mul(number(1).unwrap_or(1)),
            ".ascii" | ".asciz" | ".string" => rest.len() as u32,
            // Whether `.align` takes bytes or their logarithm depends on the target.
            ".p2align" | ".align" => number(0).map_or(longest, |number| (1 << number.min(16)).max(number)),
            ".balign" => number(0).unwrap_or(longest),
            ".insn" => longest,
            _ if word.starts_with('.') => 8 * fields,
            _ => longest,
        };
        total = total.saturating_add(bytes.saturating_mul(times));
    }
    total.min(1 << 30).next_multiple_of(2)
}
