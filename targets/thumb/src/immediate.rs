//! The ways in which an instruction holds a number.

use crate::assembly::names::Names;
use crate::registers::{LR, PC};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Immediate {
    /// It must be zero.
    None,
    /// For a sequence.
    Any,
    /// A byte at any position, or repeated.
    Modified,
    Plain12,
    Plain16,
    /// `bits` bits from `at`, in units of `1 << scale`.
    Unsigned {
        at: u8,
        bits: u8,
        scale: u8,
    },
    /// -1 to -255.
    Negative,
    /// Up to 255 words in either direction.
    Words,
    /// A [`Shift`] of the last register.
    Shifted,
    /// 1 to 31, in the fields of a wide and of a narrow shift.
    Amount,
    NarrowAmount,
    /// The lowest bit of a field, plus its width times 32.
    BitField,
    /// The same, encoded by its highest bit.
    Insertion,
    /// 1 to 32, encoded as one less.
    Count,
    /// Up to 255 in either direction.
    Step,
    /// The bits of the fields that the syntax has, in their places.
    Fields,
    /// The bits that a name stands for.
    Named(Names),
    /// A float of eight bits.
    Float,
    /// A set of core registers, one bit each.
    List,
    /// The same for low registers and `lr`, or low registers and `pc`.
    PushList,
    PopList,
    LowList,
    /// The number of the first `d` register times 256, plus how many there are.
    DoubleList,
    SingleList,
    /// A branch's distance from four bytes past its start, by the number of bits that it may have.
    Branch9,
    Branch12,
    Branch21,
    Branch25,
    /// That of `cbz`, which goes only forwards.
    Skip,
    /// The first condition and the mask of an IT block.
    Conditions,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Right,
    Signed,
}

impl Shift {
    /// The immediate for a shift by 1 to 31.
    pub fn by(self, amount: u32) -> i32 {
        (self as i32) << 5 | amount as i32
    }
}

/// The twelve bits that stand for a number.
#[inline]
pub fn modified(number: u32) -> Option<u32> {
    let (low, second) = (number & 0xff, number >> 8 & 0xff);
    if number == low {
        return Some(number);
    }
    let dropped = 24 - number.leading_zeros();
    if number.trailing_zeros() >= dropped {
        return Some((32 - dropped) << 7 | number >> dropped & 0x7f);
    }
    let repeats =
        [(low * 0x0001_0001, 0x100 | low), (second * 0x0100_0100, 0x200 | second), (low * 0x0101_0101, 0x300 | low)];
    repeats.into_iter().find(|repeat| repeat.0 == number).map(|repeat| repeat.1)
}

#[inline]
pub fn is_modified(number: i32) -> bool {
    modified(number as u32).is_some()
}

/// The value of a float of eight bits: a sign, three bits of exponent and four of fraction.
pub fn small_float(byte: u8) -> f64 {
    let exponent = i32::from(byte >> 4 & 7 ^ 4) - 3;
    f64::from(16 + (byte & 15)) / 16.0 * 2f64.powi(exponent) * if byte >= 0x80 { -1.0 } else { 1.0 }
}

pub fn as_small_float(value: f64) -> Option<u8> {
    let bits = value.to_bits();
    Some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u8).filter(|&byte| small_float(byte) == value)
}

fn spread12(bits: u32) -> u32 {
    (bits >> 11 & 1) << 26 | (bits >> 8 & 7) << 12 | bits & 0xff
}

fn spread5(bits: u32) -> u32 {
    (bits >> 2 & 7) << 12 | (bits & 3) << 6
}

impl Immediate {
    /// The bits that hold a number, if it fits.
    #[inline]
    pub fn encode(self, number: i32) -> Option<u32> {
        let bits = number as u32;
        let is_signed = |width: u32| matches!(number >> (width - 1), 0 | -1);
        let low_list = |extra: u8| (bits & !(0xff | 1 << extra) == 0).then_some(bits & 0xff | (bits >> extra) << 8);
        match self {
            Immediate::None => (number == 0).then_some(0),
            Immediate::Any => Some(0),
            Immediate::Modified => modified(bits).map(spread12),
            Immediate::Plain12 => (bits < 1 << 12).then_some(spread12(bits)),
            Immediate::Plain16 => (bits < 1 << 16).then_some((bits >> 12) << 16 | spread12(bits)),
            Immediate::Unsigned { at, bits: width, scale } => {
                (bits & !(((1 << width) - 1) << scale) == 0).then_some(bits >> scale << at)
            }
            Immediate::Negative => (-255..0).contains(&number).then_some(number.unsigned_abs()),
            Immediate::Words => (number.unsigned_abs() & !0x3fc == 0)
                .then_some(u32::from(number >= 0) << 23 | (number.unsigned_abs() / 4)),
            Immediate::Shifted => {
                (bits == 0 || bits < 128 && bits & 31 != 0).then_some(spread5(bits) | (bits >> 5) << 4)
            }
            Immediate::Amount => (1..32).contains(&bits).then_some(spread5(bits)),
            Immediate::NarrowAmount => (1..32).contains(&bits).then_some(bits << 6),
            Immediate::BitField => (bits >= 32 && bits % 32 + bits / 32 <= 32).then(|| spread5(bits) | (bits / 32 - 1)),
            Immediate::Insertion => {
                (bits >= 32 && bits % 32 + bits / 32 <= 32).then(|| spread5(bits) | (bits % 32 + bits / 32 - 1))
            }
            Immediate::Count => (1..=32).contains(&bits).then(|| bits - 1),
            Immediate::Step => {
                (number.unsigned_abs() < 256).then_some(u32::from(number >= 0) << 9 | number.unsigned_abs())
            }
            Immediate::LowList => (bits < 256).then_some(bits),
            Immediate::SingleList => Some((bits >> 9) << 12 | (bits >> 8 & 1) << 22 | bits & 0xff),
            Immediate::Float => (bits < 256).then_some((bits >> 4) << 16 | bits & 15),
            Immediate::List => (bits < 1 << 16 && bits.count_ones() > 1).then_some(bits),
            Immediate::PushList => low_list(LR.0),
            Immediate::PopList => low_list(PC.0),
            Immediate::DoubleList => Some((bits >> 8) << 12 | (bits & 0xff) << 1),
            Immediate::Branch9 => is_signed(9).then_some(bits >> 1 & 0xff),
            Immediate::Branch12 => is_signed(12).then_some(bits >> 1 & 0x7ff),
            Immediate::Branch21 => is_signed(21).then_some(
                (bits >> 20 & 1) << 26
                    | (bits >> 12 & 0x3f) << 16
                    | (bits >> 18 & 1) << 13
                    | (bits >> 19 & 1) << 11
                    | bits >> 1 & 0x7ff,
            ),
            Immediate::Branch25 => long_branch_bits(number),
            Immediate::Skip => (bits < 128).then_some((bits >> 6) << 9 | (bits >> 1 & 31) << 3),
            Immediate::Conditions | Immediate::Fields | Immediate::Named(_) => Some(bits),
        }
    }
}

/// The bits of `bl` or `b.w` for a distance from four bytes past its start, with the first halfword at the top.
pub fn long_branch_bits(distance: i32) -> Option<u32> {
    let (bits, sign) = (distance as u32, u32::from(distance < 0));
    let [first, second] = [23, 22].map(|bit| !(bits >> bit ^ sign) & 1);
    matches!(distance >> 24, 0 | -1)
        .then_some(sign << 26 | (bits >> 12 & 0x3ff) << 16 | first << 13 | second << 11 | bits >> 1 & 0x7ff)
}
