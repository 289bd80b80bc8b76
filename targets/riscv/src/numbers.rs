//! The instructions that make a number in one register.

use smallvec::{SmallVec, smallvec};

use crate::fields::Instruction;
use crate::registers::ZERO;
use crate::rows::Code::{self, *};

/// Each works on the result of the one before it, and the first on zero.
pub type Steps = SmallVec<[(Code, i64); 8]>;

#[inline]
pub fn is_small(number: i64) -> bool {
    (-2048..2048).contains(&number)
}

/// A multiple of 4096 and a small number that add up to this one.
#[inline]
pub fn split(number: i64) -> (i64, i64) {
    let low = number << 52 >> 52;
    (number.wrapping_sub(low), low)
}

/// From the top, twelve bits at a time, skipping zeros.
fn by_parts(number: i64) -> Steps {
    let (high, low) = split(number);
    let (mut steps, add): (Steps, _) = if high == 0 {
        return smallvec![(ADDI, low)];
    } else if i32::try_from(number).is_ok() {
        (smallvec![(LUI, high >> 12 & 0xf_ffff)], ADDIW)
    } else {
        let mut shift = high.trailing_zeros();
        if shift > 12 && !is_small(high >> shift) && i32::try_from(high >> (shift - 12)).is_ok() {
            shift -= 12;
        }
        (shifted(high >> shift, SLLI, shift), ADDI)
    };
    steps.extend((low != 0).then_some((add, low)));
    steps
}

fn shifted(number: i64, shift: Code, amount: u32) -> Steps {
    let mut steps = by_parts(number);
    steps.push((shift, amount.into()));
    steps
}

pub fn steps(number: i64) -> Steps {
    let plain = by_parts(number);
    if plain.len() <= 2 {
        return plain;
    }
    let (above, below) = (number.leading_zeros(), number.trailing_zeros());
    let others = [
        (number >> below, SLLI, below),
        (number << above, SRLI, above),
        (number << above | !(-1 << above), SRLI, above),
    ];
    let others = others.into_iter().map(|(start, shift, amount)| shifted(start, shift, amount));
    others.fold(plain, |best, other| if other.len() < best.len() { other } else { best })
}

/// The steps, in the register with this unit.
pub fn instructions(unit: i64, number: i64) -> impl Iterator<Item = Instruction> {
    steps(number).into_iter().enumerate().map(move |(index, (code, operand))| match (code, index) {
        (LUI, _) => Instruction::new(code.row(), 0, &[unit, operand]),
        (_, 0) => Instruction::new(code.row(), 0, &[unit, ZERO.0.into(), operand]),
        _ => Instruction::new(code.row(), 0, &[unit, unit, operand]),
    })
}
