//! Integer and floating-point literals.

use irkit_ir::{ApInt, FloatKind, Numbers, Type, Value};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::Parser;
use crate::error::{Error, Result};
use crate::scan::name_end;

impl Parser<'_, '_> {
    /// A literal that starts with a digit or a sign.
    #[inline]
    pub(super) fn numeric_literal(&mut self, ty: Type) -> Result<Value> {
        match self.word_literal(ty) {
            Some(number) => Ok(self.module.constants.int(ty, number as i64)),
            None => self.uncommon_literal(ty),
        }
    }

    /// A decimal integer for a type of at most 64 bits.
    #[inline]
    fn word_literal(&mut self, ty: Type) -> Option<u64> {
        let negative = self.cursor.peek() == b'-';
        let (magnitude, end) = self.cursor.digits(self.cursor.at + usize::from(negative))?;
        (ty.int_bits()? <= 64 && !matches!(self.cursor.byte(end), b'.' | b'x')).then(|| {
            self.cursor.move_to(end);
            if negative { magnitude.wrapping_neg() } else { magnitude }
        })
    }

    /// The rest of an array after its `[`, if that is only numbers. Otherwise nothing is read.
    pub(super) fn plain_numbers(&mut self, array: Type) -> Option<Numbers> {
        let mut numbers = Numbers::for_array(array).filter(|_| !self.preserving)?;
        let (start, ty) = (self.cursor.at, numbers.element_type());
        let keyword = ty.to_string();
        while self.cursor.eat_word(&keyword) {
            let Some(bits) = self.word_literal(ty).or_else(|| self.other_number(ty)) else { break };
            numbers.push(bits);
            if !self.cursor.eat(b',') {
                if array.member_count() == Some(numbers.count()) && self.cursor.eat(b']') {
                    return Some(numbers);
                }
                break;
            }
        }
        self.cursor.at = start;
        None
    }

    fn other_number(&mut self, ty: Type) -> Option<u64> {
        let text = Some(self.literal_text()).filter(|text| matches!(text, [b'0'..=b'9' | b'-', ..]))?;
        let bits = match ty.float_kind() {
            Some(kind) => float(text, kind)? as u64,
            None => integer(text, ty.int_bits()?)?.to_u64()?,
        };
        self.cursor.advance(text.len());
        Some(bits)
    }

    pub(super) fn uncommon_literal(&mut self, ty: Type) -> Result<Value> {
        let start = self.cursor.at;
        let text = self.literal_text();
        let value = match (ty.int_bits(), ty.float_kind()) {
            (Some(bits), _) => integer(text, bits).map(|value| self.module.constants.apint(value)),
            (_, Some(kind)) => float(text, kind).map(|bits| self.module.constants.float(ty, bits)),
            _ => None,
        };
        let is_inexact = || ty.is_float() && float(text, FloatKind::Double).is_some() && ty.primitive_bits() < Some(64);
        let value = value.ok_or_else(|| match is_inexact() {
            true => Error::new(start, format!("'{ty}' cannot hold this number exactly")),
            false => self.expected(&format!("a value of type '{ty}'")),
        })?;
        self.cursor.advance(text.len());
        Ok(value)
    }
}

impl<'a> Parser<'a, '_> {
    pub(super) fn literal_text(&self) -> &'a [u8] {
        let (text, start) = (self.cursor.text, self.cursor.at);
        let mut end = name_end(text, (start + 1).min(text.len()));
        if self.cursor.byte(end) == b'+' && matches!(text[end - 1], b'e' | b'E') {
            end = name_end(text, end + 1);
        }
        &text[start.min(end)..end]
    }
}

/// The integer of a literal, wrapped to a width.
pub fn integer(text: &[u8], bits: u32) -> Option<ApInt> {
    match text {
        [sign @ (b'u' | b's'), b'0', b'x', digits @ ..] if digits.iter().all(u8::is_ascii_hexdigit) => {
            let value = ApInt::parse(u32::try_from(digits.len() * 4).ok().filter(|&width| width > 0)?, digits, 16)?;
            // The highest bit that is set is the sign of an `s0x` literal.
            let is_negative = *sign == b's' && !value.is_zero();
            Some(if is_negative { value.zext(value.active_bits()).sext(bits) } else { value.zext(bits) })
        }
        _ => text
            .strip_prefix(b"-")
            .unwrap_or(text)
            .iter()
            .all(u8::is_ascii_digit)
            .then(|| ApInt::parse(bits, text, 10))?,
    }
}

fn hexadecimal(digits: &[u8], most: usize) -> Option<u128> {
    let add = |sum: u128, &digit: &u8| Some(sum << 4 | u128::from(char::from(digit).to_digit(16)?));
    let significant = digits.iter().skip_while(|&&digit| digit == b'0').count();
    (significant <= most).then(|| digits.iter().try_fold(0, add))?
}

/// The bits of a literal in a format. `None` if it is no such literal, or needs rounding.
fn float(text: &[u8], kind: FloatKind) -> Option<u128> {
    let double = match (text, kind) {
        ([b'0', b'x', b'H', digits @ ..], FloatKind::Half) | ([b'0', b'x', b'R', digits @ ..], FloatKind::BFloat) => {
            return hexadecimal(digits, 4);
        }
        ([b'0', b'x', b'K', digits @ ..], FloatKind::X86Fp80) => {
            let (exponent, significand) = digits.split_at(digits.len().min(4));
            return Some(hexadecimal(exponent, 4)? << 64 | hexadecimal(significand, 16)?);
        }
        ([b'0', b'x', b'L', digits @ ..], FloatKind::Quad)
        | ([b'0', b'x', b'M', digits @ ..], FloatKind::PpcDoubleDouble) => {
            // The low half comes first, and LLVM ignores digits past the 32nd.
            let (low, high) = digits.split_at_checked(16).unwrap_or((&[], digits));
            return Some(hexadecimal(&high[..high.len().min(16)], 16)? << 64 | hexadecimal(low, 16)?);
        }
        ([b'0', b'x', digits @ ..], _) if !digits.is_empty() => hexadecimal(digits, 16)? as u64,
        _ if text.contains(&b'.') => str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    match kind {
        FloatKind::Double => Some(double.into()),
        FloatKind::Single => narrow::<Single>(double),
        FloatKind::Half => narrow::<Half>(double),
        FloatKind::BFloat => narrow::<BFloat>(double),
        _ => None,
    }
}

fn narrow<T: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<T>,
{
    if f64::from_bits(double).is_nan() {
        // A conversion would make a signaling NaN quiet.
        let (fraction_bits, dropped_bits) = (T::PRECISION - 1, Double::PRECISION - T::PRECISION);
        let payload = double >> dropped_bits & ((1 << fraction_bits) - 1);
        let bits = u128::from(double >> 63 << (T::BITS - 1) | payload) | T::INFINITY.to_bits();
        return (double.trailing_zeros() as usize >= dropped_bits).then_some(bits);
    }
    let mut loses_info = false;
    let narrowed: T = Double::from_bits(double.into()).convert(&mut loses_info).value;
    (!loses_info).then(|| narrowed.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_float_is_written_as_the_double_that_equals_it() {
        assert_eq!(float(b"1.5e+00", FloatKind::Single), Some(0x3fc0_0000));
        assert_eq!(float(b"0xFFF0000020000000", FloatKind::Single), Some(0xff80_0001));
        assert_eq!(float(b"-2.0", FloatKind::Half), Some(0xc000));
        assert_eq!(float(b"0.1", FloatKind::Single), None);
    }

    #[test]
    fn wide_floats_have_their_own_orders_of_digits() {
        assert_eq!(float(b"0xK3FFF8000000000000000", FloatKind::X86Fp80), Some(0x3fff_8000_0000_0000_0000));
        assert_eq!(float(b"0xL00000000000000013FFF000000000000", FloatKind::Quad), Some(0x3fff << 112 | 1));
    }

    #[test]
    fn hexadecimal_integers_may_be_signed() {
        let value = |text: &str| integer(text.as_bytes(), 32)?.to_i64();
        assert_eq!(["u0xff", "s0x0ff", "s0x0", "-7", "1_0"].map(value), [Some(255), Some(-1), Some(0), Some(-7), None]);
    }
}
