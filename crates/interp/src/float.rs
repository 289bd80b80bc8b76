//! Floating-point numbers of any format, computed in software so that the host makes no difference.

use std::cmp::Ordering;

use irkit_ir::{ApInt, BinaryOp, FloatKind};
use num_bigint::BigUint;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

/// Evaluates `$body` with `$format` as the type for `$kind`.
macro_rules! with_format {
    ($kind:expr, $format:ident => $body:expr) => {
        with_format!($kind, $format => $body; Half Half, BFloat BFloat, Single Single, Double Double,
            X86Fp80 X87DoubleExtended, Quad Quad)
    };
    ($kind:expr, $format:ident => $body:expr; $($variant:ident $ty:ident),*) => {
        match $kind {
            $(FloatKind::$variant => {
                type $format = $ty;
                $body
            })*
            FloatKind::PpcDoubleDouble => unreachable!("callers check `supports`"),
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub kind: FloatKind,
    pub bits: u128,
}

impl Float {
    pub fn supports(kind: FloatKind) -> bool {
        kind != FloatKind::PpcDoubleDouble
    }

    pub fn from_f64(kind: FloatKind, value: f64) -> Self {
        Self { kind: FloatKind::Double, bits: value.to_bits().into() }.convert(kind)
    }

    /// Reads a decimal or hexadecimal number.
    pub fn parse(kind: FloatKind, text: &str) -> Option<Self> {
        with_format!(kind, F => Some(Self { kind, bits: F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits() }))
    }

    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.convert(FloatKind::Double).bits as u64)
    }

    fn with(self, bits: u128) -> Self {
        Self { bits, ..self }
    }

    /// The same number in the format that holds those of all the others.
    fn widened(self) -> Quad {
        with_format!(self.kind, F => F::from_bits(self.bits).convert(&mut false).value)
    }

    fn narrowed(kind: FloatKind, value: Quad) -> Self {
        Self { kind, bits: with_format!(kind, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits()) }
    }

    pub fn convert(self, kind: FloatKind) -> Self {
        if kind == self.kind { self } else { Self::narrowed(kind, self.widened()) }
    }

    pub fn is_negative(self) -> bool {
        self.bits >> (self.kind.bits() - 1) != 0
    }

    pub fn with_sign(self, negative: bool) -> Self {
        self.with(self.bits ^ u128::from(negative != self.is_negative()) << (self.kind.bits() - 1))
    }

    pub fn is_nan(self) -> bool {
        with_format!(self.kind, F => F::from_bits(self.bits).is_nan())
    }

    pub fn is_infinite(self) -> bool {
        with_format!(self.kind, F => F::from_bits(self.bits).is_infinite())
    }

    pub fn is_zero(self) -> bool {
        self.with_sign(false).bits == 0
    }

    /// The one bit that stands for this number in the masks of `llvm.is.fpclass` and `nofpclass`.
    pub fn class(self) -> u64 {
        let (is_signaling, is_subnormal) = with_format!(self.kind, F => (F::from_bits(self.bits).is_signaling(), F::from_bits(self.bits).is_denormal()));
        let rank = [self.is_zero(), is_subnormal, !self.is_infinite(), true].iter().take_while(|is| !**is).count();
        match self.is_nan() {
            true => 1 << u32::from(!is_signaling),
            false if self.is_negative() => 32 >> rank,
            false => 64 << rank,
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        with_format!(self.kind, F => F::from_bits(self.bits).partial_cmp(&F::from_bits(other.bits)))
    }

    /// `op` must be a floating-point operation.
    pub fn apply(self, op: BinaryOp, other: Self) -> Self {
        with_format!(self.kind, F => {
            let (left, right) = (F::from_bits(self.bits), F::from_bits(other.bits));
            let result = match op {
                BinaryOp::FAdd => left + right,
                BinaryOp::FSub => left - right,
                BinaryOp::FMul => left * right,
                BinaryOp::FDiv => left / right,
                _ => left.c_fmod(right),
            };
            self.with(result.value.to_bits())
        })
    }

    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        with_format!(self.kind, F => {
            self.with(F::from_bits(self.bits).mul_add(F::from_bits(factor.bits), F::from_bits(addend.bits)).value.to_bits())
        })
    }

    pub fn to_integral(self, direction: Round) -> Self {
        Self::narrowed(self.kind, self.widened().round_to_integral(direction).value)
    }

    /// Multiplies by two to the power of `exponent`.
    pub fn scale(self, exponent: i64) -> Self {
        const BEYOND_ANY_RANGE: i64 = 1 << 16;
        let exponent = exponent.clamp(-BEYOND_ANY_RANGE, BEYOND_ANY_RANGE) as i32;
        with_format!(self.kind, F => self.with(F::from_bits(self.bits).scalbn(exponent).to_bits()))
    }

    /// A fraction from 0.5 up to 1 and the power of two that it must be multiplied by, as `frexp` gives them.
    pub fn fraction_and_exponent(self) -> (Self, i64) {
        let wide = self.widened();
        let exponent = if wide.is_finite_non_zero() { i64::from(wide.ilogb()) + 1 } else { 0 };
        (self.scale(-exponent), exponent)
    }

    /// The magnitude of a finite number as an integer times a power of two.
    pub fn integer_and_exponent(self) -> (u128, i64) {
        let (fraction, exponent) = self.with_sign(false).fraction_and_exponent();
        let precision = Quad::PRECISION as i32;
        (fraction.widened().scalbn(precision).to_u128(128).value, exponent - i64::from(precision))
    }

    pub fn sqrt(self) -> Self {
        if self.is_zero() || self.is_negative() || self.is_nan() || self.is_infinite() {
            return Self::from_f64(
                self.kind,
                if self.is_negative() && !self.is_zero() { f64::NAN } else { self.to_f64() },
            );
        }
        // The root gets more bits than any format has, and a last one that tells whether it is inexact.
        let (integer, exponent) = self.integer_and_exponent();
        let shift = 128 + (exponent & 1);
        let square = BigUint::from(integer) << shift;
        let root = square.sqrt();
        let is_inexact = &root * &root != square;
        let root = u128::try_from(root).expect("the root has 121 bits") | u128::from(is_inexact);
        Self::from_scaled(self.kind, root, (exponent - shift) / 2)
    }

    /// `integer` times two to the power of `exponent`, for results that are not subnormal.
    fn from_scaled(kind: FloatKind, integer: u128, exponent: i64) -> Self {
        // Half precision would overflow before it is scaled, so it goes through a format with bits to spare.
        if kind == FloatKind::Half {
            let excess = (u128::BITS - integer.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
            let short = integer >> excess | u128::from(integer.trailing_zeros() < excess);
            return Self::from_scaled(FloatKind::Double, short, exponent + i64::from(excess)).convert(kind);
        }
        Self { kind, bits: with_format!(kind, F => F::from_u128(integer).value.to_bits()) }.scale(exponent)
    }

    pub fn from_int(kind: FloatKind, value: &ApInt, signed: bool) -> Self {
        let negative = signed && value.is_negative();
        let magnitude = if negative { value.neg() } else { value.clone() };
        let excess = magnitude.active_bits().saturating_sub(u128::BITS);
        let top = magnitude.lshr(excess).low_u128() | u128::from(magnitude.trailing_zeros() < excess);
        Self::from_scaled(kind, top, excess.into()).with_sign(negative)
    }

    /// Rounds towards zero. `None` if the result does not fit.
    pub fn to_int(self, width: u32, signed: bool) -> Option<ApInt> {
        let excess = (self.fraction_and_exponent().1 - i64::from(u128::BITS)).max(0);
        let top = self.widened().abs().scalbn(-excess as i32).to_u128(128);
        if top.status.contains(Status::INVALID_OP) {
            return None;
        }
        let magnitude = ApInt::from_u128(width.max(u128::BITS + excess as u32) + 1, top.value).shl(excess as u32);
        let exact = if self.is_negative() { magnitude.neg() } else { magnitude };
        let result = exact.zext(width);
        (exact == if signed { result.sext(exact.bits()) } else { result.zext(exact.bits()) }).then_some(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> impl Iterator<Item = u64> {
        std::iter::successors(Some(1u64), |state| Some(state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(11)))
            .take(3000)
    }

    #[test]
    fn square_roots_and_conversions_agree_with_the_hardware() {
        for bits in samples() {
            let (number, integer) = (f64::from_bits(bits >> 1), (bits as i64) >> (bits % 64));
            let soft = Float::from_f64(FloatKind::Double, number);
            assert!(number.is_nan() || soft.sqrt().to_f64() == number.sqrt(), "{number:e}");
            let single = Float::from_int(FloatKind::Single, &ApInt::from_i64(200, integer), true);
            assert_eq!(single.bits, u128::from((integer as f32).to_bits()));
            assert_eq!(single.to_int(70, true).unwrap().sext(128).low_u128() as i128, integer as f32 as i128);
        }
    }

    #[test]
    fn wide_integers_round_by_all_their_bits() {
        let power = |exponent| ApInt::from_u64(300, 1).shl(exponent);
        let tie = power(250).or(&power(250 - 53));
        let back = |value: &ApInt| Float::from_int(FloatKind::Double, value, false).to_int(300, false);
        assert_eq!(back(&tie), Some(power(250)));
        assert_eq!(back(&tie.or(&power(0))), Some(power(250).or(&power(250 - 52))));
        assert_eq!(Float::from_f64(FloatKind::Double, 128.0).to_int(8, true), None);
        assert_eq!(Float::from_f64(FloatKind::Half, 2.25).sqrt().to_f64(), 1.5);
    }
}
