//! Integers of any fixed width, with wrapping arithmetic. Up to 128 bits they need no allocation.

use std::cmp::Ordering;
use std::fmt;

use num_bigint::{BigInt, BigUint, Sign};
use smallvec::{SmallVec, smallvec};

/// The operands of a binary operation must have the same width.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ApInt {
    bits: u32,
    /// Least significant first. Bits past the width are zero.
    words: SmallVec<[u64; 2]>,
}

impl ApInt {
    /// Takes words, least significant first, and drops or zero-fills what does not match the width.
    pub fn from_words(bits: u32, words: impl IntoIterator<Item = u64>) -> ApInt {
        let count = bits.div_ceil(64).max(1) as usize;
        let mut words: SmallVec<[u64; 2]> = words.into_iter().chain(std::iter::repeat(0)).take(count).collect();
        words[count - 1] &= u64::MAX.checked_shr(count as u32 * 64 - bits).unwrap_or(0);
        ApInt { bits, words }
    }

    #[inline]
    pub fn from_u64(bits: u32, value: u64) -> ApInt {
        match bits {
            1..=64 => ApInt { bits, words: smallvec![value & u64::MAX >> (64 - bits)] },
            _ => ApInt::from_words(bits, [value]),
        }
    }

    #[inline]
    pub fn from_i64(bits: u32, value: i64) -> ApInt {
        match bits {
            1..=64 => ApInt::from_u64(bits, value as u64),
            _ => ApInt::from_words(bits, [value as u64].into_iter().chain(std::iter::repeat((value >> 63) as u64))),
        }
    }

    pub fn from_u128(bits: u32, value: u128) -> ApInt {
        ApInt::from_words(bits, [value as u64, (value >> 64) as u64])
    }

    pub fn from_le_bytes(bits: u32, bytes: &[u8]) -> ApInt {
        let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        ApInt::from_words(bits, bytes.chunks(8).map(word))
    }

    /// Reads digits with an optional minus sign. What does not fit the width is dropped.
    pub fn parse(bits: u32, text: &[u8], radix: u32) -> Option<ApInt> {
        let (sign, magnitude) = BigInt::parse_bytes(text, radix)?.into_parts();
        let value = ApInt::from_words(bits, magnitude.iter_u64_digits());
        Some(if sign == Sign::Minus { value.neg() } else { value })
    }

    pub fn zero(bits: u32) -> ApInt {
        ApInt::from_u64(bits, 0)
    }

    pub fn all_ones(bits: u32) -> ApInt {
        ApInt::from_i64(bits, -1)
    }

    /// The value whose lowest `count` bits are set.
    pub fn low_mask(bits: u32, count: u32) -> ApInt {
        ApInt::all_ones(bits).lshr(bits.saturating_sub(count))
    }

    pub fn signed_min(bits: u32) -> ApInt {
        ApInt::from_u64(bits, 1).shl(bits - 1)
    }

    pub fn signed_max(bits: u32) -> ApInt {
        ApInt::low_mask(bits, bits - 1)
    }

    #[inline]
    pub fn bits(&self) -> u32 {
        self.bits
    }

    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// As many bytes as the width needs, least significant first.
    pub fn le_bytes(&self) -> impl Iterator<Item = u8> + '_ {
        self.words.iter().flat_map(|word| word.to_le_bytes()).take(self.bits.div_ceil(8) as usize)
    }

    #[inline]
    pub fn low_u64(&self) -> u64 {
        self.words[0]
    }

    pub fn low_u128(&self) -> u128 {
        u128::from(self.word(1)) << 64 | u128::from(self.words[0])
    }

    /// The unsigned value, if it fits.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        self.words[1..].iter().all(|&word| word == 0).then_some(self.words[0])
    }

    /// The signed value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.bits {
            1..=64 => Some((self.words[0] as i64) << (64 - self.bits) >> (64 - self.bits)),
            _ => (*self == ApInt::from_i64(self.bits, self.words[0] as i64)).then_some(self.words[0] as i64),
        }
    }

    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(0)
    }

    fn to_big(&self) -> BigUint {
        BigUint::new(self.words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect())
    }

    pub fn bit(&self, index: u32) -> bool {
        self.word(index as usize / 64) >> (index % 64) & 1 == 1
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    pub fn is_one(&self) -> bool {
        self.to_u64() == Some(1)
    }

    pub fn is_all_ones(&self) -> bool {
        self.count_ones() == self.bits
    }

    pub fn is_negative(&self) -> bool {
        self.bit(self.bits.wrapping_sub(1))
    }

    /// The exponent, if this is a power of two.
    pub fn exact_log2(&self) -> Option<u32> {
        (self.count_ones() == 1).then(|| self.trailing_zeros())
    }

    pub fn count_ones(&self) -> u32 {
        self.words.iter().map(|word| word.count_ones()).sum()
    }

    /// The number of bits up to and including the highest one that is set.
    pub fn active_bits(&self) -> u32 {
        let top = self.words.iter().rposition(|&word| word != 0);
        top.map_or(0, |index| index as u32 * 64 + 64 - self.words[index].leading_zeros())
    }

    pub fn leading_zeros(&self) -> u32 {
        self.bits - self.active_bits()
    }

    pub fn trailing_zeros(&self) -> u32 {
        let low = self.words.iter().position(|&word| word != 0);
        low.map_or(self.bits, |index| index as u32 * 64 + self.words[index].trailing_zeros())
    }

    /// Truncates, or extends with zeros.
    pub fn zext(&self, bits: u32) -> ApInt {
        ApInt::from_words(bits, self.words.iter().copied())
    }

    /// Truncates, or extends with the sign.
    pub fn sext(&self, bits: u32) -> ApInt {
        if self.is_negative() { self.not().zext(bits).not() } else { self.zext(bits) }
    }

    /// The `bits` bits that start at bit `low`.
    pub fn extract(&self, low: u32, bits: u32) -> ApInt {
        let (skip, shift) = (low as usize / 64, low % 64);
        let pair = |index: usize| u128::from(self.word(index + 1)) << 64 | u128::from(self.word(index));
        ApInt::from_words(bits, (skip..).map(|index| (pair(index) >> shift) as u64))
    }

    #[inline]
    fn zip(&self, other: &ApInt, mut combine: impl FnMut(u64, u64) -> u64) -> ApInt {
        debug_assert_eq!(self.bits, other.bits);
        if self.bits <= 64 {
            return ApInt::from_u64(self.bits, combine(self.words[0], other.words[0]));
        }
        ApInt::from_words(self.bits, self.words.iter().zip(&other.words).map(|(&a, &b)| combine(a, b)))
    }

    pub fn not(&self) -> ApInt {
        self.zip(self, |word, _| !word)
    }

    pub fn and(&self, other: &ApInt) -> ApInt {
        self.zip(other, |a, b| a & b)
    }

    pub fn or(&self, other: &ApInt) -> ApInt {
        self.zip(other, |a, b| a | b)
    }

    pub fn xor(&self, other: &ApInt) -> ApInt {
        self.zip(other, |a, b| a ^ b)
    }

    pub fn add(&self, other: &ApInt) -> ApInt {
        let mut carry = false;
        self.zip(other, |a, b| {
            let sum;
            (sum, carry) = a.carrying_add(b, carry);
            sum
        })
    }

    pub fn sub(&self, other: &ApInt) -> ApInt {
        let mut borrow = false;
        self.zip(other, |a, b| {
            let difference;
            (difference, borrow) = a.borrowing_sub(b, borrow);
            difference
        })
    }

    pub fn neg(&self) -> ApInt {
        ApInt::zero(self.bits).sub(self)
    }

    pub fn abs(&self) -> ApInt {
        if self.is_negative() { self.neg() } else { self.clone() }
    }

    fn arithmetic(&self, other: &ApInt, small: fn(u128, u128) -> u128, big: fn(BigUint, BigUint) -> BigUint) -> ApInt {
        debug_assert_eq!(self.bits, other.bits);
        if self.bits <= 128 {
            return ApInt::from_u128(self.bits, small(self.low_u128(), other.low_u128()));
        }
        ApInt::from_words(self.bits, big(self.to_big(), other.to_big()).iter_u64_digits())
    }

    pub fn mul(&self, other: &ApInt) -> ApInt {
        self.arithmetic(other, u128::wrapping_mul, |a, b| a * b)
    }

    /// `None` for a divisor of zero, as in the other divisions.
    pub fn udiv(&self, other: &ApInt) -> Option<ApInt> {
        (!other.is_zero()).then(|| self.arithmetic(other, |a, b| a / b, |a, b| a / b))
    }

    pub fn urem(&self, other: &ApInt) -> Option<ApInt> {
        (!other.is_zero()).then(|| self.arithmetic(other, |a, b| a % b, |a, b| a % b))
    }

    /// The least value divided by -1 wraps.
    pub fn sdiv(&self, other: &ApInt) -> Option<ApInt> {
        let quotient = self.abs().udiv(&other.abs())?;
        Some(if self.is_negative() != other.is_negative() { quotient.neg() } else { quotient })
    }

    pub fn srem(&self, other: &ApInt) -> Option<ApInt> {
        let remainder = self.abs().urem(&other.abs())?;
        Some(if self.is_negative() { remainder.neg() } else { remainder })
    }

    /// An amount past the width shifts every bit out, as in the other shifts.
    pub fn shl(&self, amount: u32) -> ApInt {
        let (skip, shift) = (amount as usize / 64, amount % 64);
        let below = |index: usize, distance: usize| index.checked_sub(distance).map_or(0, |index| self.word(index));
        let pair = |index: usize| u128::from(below(index, skip)) << 64 | u128::from(below(index, skip + 1));
        ApInt::from_words(self.bits, (0..).map(|index| (pair(index) << shift >> 64) as u64))
    }

    pub fn lshr(&self, amount: u32) -> ApInt {
        self.extract(amount, self.bits)
    }

    pub fn ashr(&self, amount: u32) -> ApInt {
        if self.is_negative() { self.not().lshr(amount).not() } else { self.lshr(amount) }
    }

    pub fn reverse_bits(&self) -> ApInt {
        let whole = self.words.len() as u32 * 64;
        let reversed = ApInt::from_words(whole, self.words.iter().rev().map(|word| word.reverse_bits()));
        reversed.extract(whole - self.bits, self.bits)
    }

    /// The width must be a whole number of bytes.
    pub fn swap_bytes(&self) -> ApInt {
        let whole = self.words.len() as u32 * 64;
        let swapped = ApInt::from_words(whole, self.words.iter().rev().map(|word| word.swap_bytes()));
        swapped.extract(whole - self.bits, self.bits)
    }

    pub fn cmp_unsigned(&self, other: &ApInt) -> Ordering {
        debug_assert_eq!(self.bits, other.bits);
        self.words.iter().rev().cmp(other.words.iter().rev())
    }

    pub fn cmp_signed(&self, other: &ApInt) -> Ordering {
        other.is_negative().cmp(&self.is_negative()).then_with(|| self.cmp_unsigned(other))
    }

    pub fn to_unsigned_string(&self) -> String {
        self.to_big().to_string()
    }
}

/// In decimal, as a signed number.
impl fmt::Display for ApInt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_i64() {
            Some(small) => small.fmt(out),
            None => write!(out, "{}{}", if self.is_negative() { "-" } else { "" }, self.abs().to_big()),
        }
    }
}

impl fmt::Debug for ApInt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "i{} {self}", self.bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [i128; 9] = [0, 1, -1, 7, -100, i64::MAX as i128, i64::MIN as i128, 1 << 64, -(0x1234_5678 << 40)];

    fn wide(bits: u32, value: i128) -> ApInt {
        ApInt::from_u128(128, value as u128).sext(bits)
    }

    #[test]
    fn wide_arithmetic_agrees_with_i128() {
        for bits in [128, 129, 200, 256] {
            for (a, b) in SAMPLES.iter().flat_map(|&a| SAMPLES.map(|b| (a, b))) {
                let (x, y) = (wide(bits, a), wide(bits, b));
                assert_eq!(x.add(&y), wide(bits, a + b));
                assert_eq!(x.sub(&y), wide(bits, a - b));
                assert_eq!(x.mul(&y).zext(128), wide(128, a.wrapping_mul(b)));
                assert_eq!(x.sdiv(&y), a.checked_div(b).map(|value| wide(bits, value)));
                assert_eq!(x.srem(&y), a.checked_rem(b).map(|value| wide(bits, value)));
                assert_eq!(x.cmp_signed(&y), a.cmp(&b));
            }
        }
    }

    #[test]
    fn shifts_and_text_agree_with_i128() {
        for value in SAMPLES {
            for amount in [0, 1, 63, 64, 65, 127] {
                assert_eq!(wide(128, value).shl(amount), wide(128, value << amount));
                assert_eq!(wide(200, value).ashr(amount), wide(200, value >> amount));
                assert_eq!(wide(128, value).lshr(amount).low_u128(), value as u128 >> amount);
            }
            assert_eq!(wide(200, value).to_string(), value.to_string());
            assert_eq!(ApInt::parse(200, value.to_string().as_bytes(), 10), Some(wide(200, value)));
        }
    }

    #[test]
    fn odd_widths_wrap() {
        assert_eq!(ApInt::from_u64(7, 100).add(&ApInt::from_u64(7, 30)).low_u64(), 2);
        assert_eq!(ApInt::from_u64(24, 0x010203).swap_bytes().low_u64(), 0x030201);
        assert_eq!(ApInt::from_u64(3, 0b110).reverse_bits().low_u64(), 0b011);
        assert_eq!(ApInt::from_u64(1, 1).to_i64(), Some(-1));
    }
}
