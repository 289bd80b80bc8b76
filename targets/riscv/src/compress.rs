//! The C extension. Each of its instructions means the same as one of 32 bits, so a finished word is simply asked
//! whether it has a shorter spelling. Assemblers do the same with text.

use irkit_codegen::encode::fixed::fit;
use irkit_codegen::platform::features::riscv::Features;

use crate::fields::scatter;

const SP: u32 = 2;
const UNIMP: u32 = 0xc000_1073;
const EBREAK: u32 = 0x0010_0073;

/// The three bits for one of `x8` to `x15`.
#[inline]
fn short(register: u32) -> Option<u32> {
    (register >> 3 == 1).then_some(register & 7)
}

/// Six bits with a sign, in their places.
#[inline]
fn small(number: i64) -> Option<u32> {
    Some(six_bits(fit(number, 6, 0, true)?))
}

#[inline]
fn six_bits(bits: u32) -> u32 {
    scatter(bits, [(5, 5, 12), (4, 0, 2)])
}

/// Appends the shortest spelling of a word that the features have.
#[inline]
pub fn append(out: &mut Vec<u8>, word: u32, features: Features) {
    match compressed(word, features) {
        Some(half) => out.extend_from_slice(&half.to_le_bytes()),
        None => out.extend_from_slice(&word.to_le_bytes()),
    }
}

#[inline]
pub fn compressed(word: u32, features: Features) -> Option<u16> {
    if !features.contains(Features::COMPRESSED) {
        return None;
    }
    let (to, first, second) = (word >> 7 & 31, word >> 15 & 31, word >> 20 & 31);
    let (kind, number) = (word >> 12 & 7, i64::from(word as i32 >> 20));
    let in_place = || short(to).filter(|_| to == first).map(|register| register << 7);
    let is_amount = |high: i64| number >> 6 == high && number & 63 != 0;
    let half = match (word & 0x7f, kind) {
        (0x13, 0) => add_number(to, first, number)?,
        (0x1b, 0) if to != 0 && to == first => 0x2001 | to << 7 | small(number)?,
        (0x1b, 0) if to != 0 && first == 0 => 0x4001 | to << 7 | small(number)?,
        (0x13, 1) if to != 0 && to == first && is_amount(0) => 0x0002 | to << 7 | six_bits(number as u32),
        (0x13, 5) if is_amount(0) => 0x8001 | in_place()? | six_bits(number as u32),
        (0x13, 5) if is_amount(16) => 0x8401 | in_place()? | six_bits(number as u32),
        (0x13, 7) => 0x8801 | in_place()? | small(number)?,
        (0x37, _) if to != 0 && to != SP && word >> 12 != 0 => 0x6001 | to << 7 | small((word as i32 >> 12).into())?,
        (0x33 | 0x3b, _) => on_registers(word & 0xfe00_707f, to, first, second)?,
        (0x03, 2 | 3) if to != 0 => access(kind, to, first, number)?,
        (0x23, 2 | 3) => access(kind + 4, second, first, number & !31 | i64::from(to))?,
        (0x07, 3) if features.contains(Features::COMPRESSED_DOUBLES) => access(1, to, first, number)?,
        (0x27, 3) if features.contains(Features::COMPRESSED_DOUBLES) => {
            access(5, second, first, number & !31 | i64::from(to))?
        }
        (0x67, 0) if to <= 1 && first != 0 && number == 0 => 0x8002 | to << 12 | first << 7,
        (0x63, 0 | 1) if second == 0 || first == 0 => {
            let distance = scatter(word, [(31, 31, 12), (30, 25, 5), (11, 8, 1), (7, 7, 11)]);
            let bits = fit((distance as i64) << 51 >> 51, 8, 1, true)? << 1;
            let places = [(8, 8, 12), (4, 3, 10), (7, 6, 5), (2, 1, 3), (5, 5, 2)];
            0xc001 | kind << 13 | short(first | second)? << 7 | scatter(bits, places)
        }
        (0x6f, _) if to == 0 => {
            let distance = scatter(word, [(31, 31, 20), (30, 21, 1), (20, 20, 11), (19, 12, 12)]);
            let bits = fit((distance as i64) << 43 >> 43, 11, 1, true)? << 1;
            0xa001
                | scatter(bits, [(11, 11, 12), (4, 4, 11), (9, 8, 9), (10, 10, 8), (6, 6, 7), (7, 7, 6), (3, 1, 3)])
                | scatter(bits, [(5, 5, 2)])
        }
        _ if word == EBREAK => 0x9002,
        _ if word == UNIMP => 0,
        _ => return None,
    };
    Some(half as u16)
}

#[inline]
fn add_number(to: u32, from: u32, number: i64) -> Option<u32> {
    Some(match (to, from, number) {
        (0, 0, 0) => 0x0001,
        (0, ..) => return None,
        (_, 0, _) => 0x4001 | to << 7 | small(number)?,
        (_, _, 0) => 0x8002 | to << 7 | from << 2,
        (_, _, -32..32) if to == from => 0x0001 | to << 7 | small(number)?,
        (SP, SP, _) => {
            0x6101 | scatter(fit(number, 6, 4, true)? << 4, [(9, 9, 12), (4, 4, 6), (6, 6, 5), (8, 7, 3), (5, 5, 2)])
        }
        (_, SP, _) => {
            short(to)? << 2 | scatter(fit(number, 8, 2, false)? << 2, [(5, 4, 11), (9, 6, 7), (2, 2, 6), (3, 3, 5)])
        }
        _ => return None,
    })
}

#[inline]
fn on_registers(operation: u32, to: u32, first: u32, second: u32) -> Option<u32> {
    let commuted = || [(first, second), (second, first)].into_iter().find(|pair| pair.0 == to).map(|pair| pair.1);
    let (bits, other) = match operation {
        0x0000_0033 if to == 0 || first | second == 0 => return None,
        0x0000_0033 if first == 0 || second == 0 => return Some(0x8002 | to << 7 | (first | second) << 2),
        0x0000_0033 => return Some(0x9002 | to << 7 | commuted()? << 2),
        0x4000_0033 if to == first => (0x8c01, second),
        0x4000_003b if to == first => (0x9c01, second),
        0x0000_4033 => (0x8c21, commuted()?),
        0x0000_6033 => (0x8c41, commuted()?),
        0x0000_7033 => (0x8c61, commuted()?),
        0x0000_003b => (0x9c21, commuted()?),
        _ => return None,
    };
    Some(bits | short(to)? << 7 | short(other)? << 2)
}

/// `kind` is the top three bits: 1 to 3 load a double, a word and a doubleword, and 5 to 7 store them.
#[inline]
fn access(kind: u32, register: u32, base: u32, offset: i64) -> Option<u32> {
    let scale = if kind & 3 == 2 { 2 } else { 3 };
    let bits = fit(offset, if base == SP { 6 } else { 5 }, scale, false)? << scale;
    let rest = match (base, kind < 4, scale) {
        (SP, true, 2) => 2 | register << 7 | scatter(bits, [(5, 5, 12), (4, 2, 4), (7, 6, 2)]),
        (SP, true, _) => 2 | register << 7 | scatter(bits, [(5, 5, 12), (4, 3, 5), (8, 6, 2)]),
        (SP, false, 2) => 2 | register << 2 | scatter(bits, [(5, 2, 9), (7, 6, 7)]),
        (SP, false, _) => 2 | register << 2 | scatter(bits, [(5, 3, 10), (8, 6, 7)]),
        (_, _, 2) => short(base)? << 7 | short(register)? << 2 | scatter(bits, [(5, 3, 10), (2, 2, 6), (6, 6, 5)]),
        _ => short(base)? << 7 | short(register)? << 2 | scatter(bits, [(5, 3, 10), (7, 6, 5)]),
    };
    Some(kind << 13 | rest)
}

/// Appends no-ops. Only code with the C extension can need a short one.
pub fn pad(out: &mut Vec<u8>, count: usize) {
    out.extend_from_slice(&[0, 1, 0][1 - count % 2..1 + (count & 2)]);
    (0..count / 4).for_each(|_| out.extend_from_slice(&[0x13, 0, 0, 0]));
}
