//! AVX, from the rows of SSE. An instruction is encoded in its old form, whose prefixes and escapes then become a VEX
//! prefix. What the old form modifies is two operands here, and the second goes into that prefix.

use super::matching::{Encoded, shortest};
use super::operands::Parsed;
use crate::registers::xmm;
use crate::rows::{all_rows, vex_rows};
use crate::table::{Access, Field, Kind, Row};

fn has_vex_form(row: &&Row) -> bool {
    let is_vector = row.args.iter().any(|arg| arg.is_xmm()) || row.mnemonic.ends_with("mxcsr");
    is_vector && !row.mnemonic.starts_with("sha") && !row.mnemonic.contains("blendv")
}

/// The number of the operand that goes into the prefix, if one does.
fn in_prefix(row: &Row) -> Option<usize> {
    let first = row.args.first()?;
    // An operation on one float keeps the other lanes.
    let merges = (first.kind, first.access) == (Kind::Float, Access::Write) && !row.mnemonic.starts_with("mov");
    (merges || first.access == Access::Modify).then_some(usize::from(first.field != Field::RmRegister))
}

fn with_prefix(old: &[u8], register: u8, is_long: bool) -> Vec<u8> {
    let kind = [0x66, 0xf3, 0xf2].iter().position(|prefix| old.first() == Some(prefix)).map_or(0, |at| at as u8 + 1);
    let (rex, rest) = match old[usize::from(kind != 0)..] {
        [rex @ 0x40..0x50, 0x0f, ref rest @ ..] => (rex, rest),
        [_, ref rest @ ..] => (0, rest),
        [] => unreachable!("an instruction has an opcode"),
    };
    let (map, rest) = match rest {
        [0x38, rest @ ..] => (2, rest),
        [0x3a, rest @ ..] => (3, rest),
        _ => (1, rest),
    };
    let last = (!register & 15) << 3 | u8::from(is_long) << 2 | kind;
    match (map, rex & 0b1011) {
        (1, 0) => [&[0xc5, (!rex & 4) << 5 | last], rest].concat(),
        _ => [&[0xc4, (!rex & 7) << 5 | map, (rex & 8) << 4 | last], rest].concat(),
    }
}

pub fn encode(mnemonic: &str, operands: &[Parsed]) -> Option<Encoded> {
    let (mut operands, mut is_long) = (operands.to_vec(), mnemonic == "vzeroall");
    for operand in &mut operands {
        if let Parsed::Register(_, bytes @ 32) | Parsed::Memory(_, Some(bytes @ 32)) = operand {
            (*bytes, is_long) = (16, true);
        }
    }
    if let [_, _, _, mask @ Parsed::Register(_, 16)] = &mut operands[..]
        && let Parsed::Register(register, _) = *mask
    {
        *mask = Parsed::Number(i64::from(register.0 - xmm(0).0) << 4);
    }
    let operands_for = |row: &Row| {
        let mut operands = operands.clone();
        if let Some(index) = in_prefix(row) {
            matches!(operands.get(index)?, Parsed::Register(_, 16)).then(|| operands.remove(index))?;
        }
        Some(operands)
    };
    let old = shortest(vex_rows(), mnemonic, operands_for)
        .or_else(|| shortest(all_rows().filter(has_vex_form), mnemonic.strip_prefix('v')?, operands_for))?;
    let extra = match in_prefix(old.inst.row).map(|index| operands[index]) {
        Some(Parsed::Register(register, _)) => register.0 - xmm(0).0,
        _ => 0,
    };
    Some(Encoded { bytes: with_prefix(&old.bytes, extra, is_long), ..old })
}

#[cfg(test)]
mod tests;
