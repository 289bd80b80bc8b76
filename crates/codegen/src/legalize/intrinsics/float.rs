//! Floating-point intrinsics.

use irkit_ir::FloatPredicate::{Oeq, Ogt, Olt, Uno};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Align, ApInt, BinaryOp, CastOp, IntPredicate, Type, Value};

use crate::legalize::Legalizer;
use crate::legalize::floats::Format;

impl Legalizer<'_> {
    pub(super) fn float_intrinsic(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let first = *arguments.first().filter(|&&first| self.type_of(first).is_float())?;
        let (float, second) = (self.type_of(first), arguments.get(1).copied().unwrap_or(first));
        let name = intrinsic.name().strip_prefix("llvm.")?;
        let in_wider = |wide| {
            self.in_wider_float(arguments, wide, |wide_arguments| {
                self.intrinsic(intrinsic, if ty == float { wide } else { ty }, wide_arguments)
            })
        };
        Some(match intrinsic {
            Fabs => self.with_sign(first, |bits, sign| self.and(bits, self.not(sign))),
            Copysign => self.with_sign(first, |bits, sign| {
                self.or(self.and(bits, self.not(sign)), self.and(self.bits_of(second), sign))
            }),
            Fmuladd => self.binary(BinaryOp::FAdd, self.binary(BinaryOp::FMul, first, second), arguments[2]),
            Canonicalize => {
                self.binary(BinaryOp::FMul, first, self.constants.float(ty, Format::of(ty).power_of_two(0)))
            }
            FptosiSat | FptouiSat => self.saturating_conversion(first, ty, intrinsic == FptosiSat),
            IsFpclass => self.is_in_class(first, self.constants.as_u64(second)?),
            Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum => self.extremum(intrinsic, first, second),
            Sincos => self.assemble(ty, &[self.apply(Sin, &[first]), self.apply(Cos, &[first])]),
            Frexp | Modf => self.decompose(name, first, ty),
            Fma => in_wider(Type::DOUBLE).unwrap_or_else(|| self.call_math(name, ty, arguments)),
            Powi | Ldexp => in_wider(Type::FLOAT).unwrap_or_else(|| {
                let exponent = self.clamp_to_int(second);
                match intrinsic {
                    Powi => self.runtime(&format!("__powi{}2", Format::of(ty).mode), ty, &[first, exponent]),
                    _ => self.call_math(name, ty, &[first, exponent]),
                }
            }),
            Lrint | Lround | Llrint | Llround => in_wider(Type::FLOAT).unwrap_or_else(|| {
                let is_long_long = matches!(intrinsic, Llrint | Llround) || ty.int_bits() > self.word.int_bits();
                let name = format!("{}{}", if is_long_long { "ll" } else { "l" }, name.trim_start_matches('l'));
                self.resize(
                    self.call_math(&name, if is_long_long { Type::I64 } else { self.word }, arguments),
                    ty,
                    true,
                )
            }),
            Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Pow | Exp | Exp2 | Exp10
            | Log | Log2 | Log10 | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven => {
                in_wider(Type::FLOAT).unwrap_or_else(|| self.call_math(name, ty, arguments))
            }
            _ => return None,
        })
    }

    fn clamp_to_int(&self, mut number: Value) -> Value {
        if self.width_of(number) > 32 {
            number = self.apply(Smin, &[number, self.int_like(number, i32::MAX.into())]);
            number = self.apply(Smax, &[number, self.int_like(number, i32::MIN.into())]);
        }
        self.resize(number, Type::I32, true)
    }

    /// `frexp` or `modf`, which give their second result through a pointer.
    fn decompose(&self, name: &str, value: Value, ty: Type) -> Value {
        let (float, second_type) = (self.type_of(value), self.part_type(ty, 1));
        let wide = if Format::of(float).bits == 16 { Type::FLOAT } else { float };
        let stored = if second_type.is_int() { Type::I32 } else { wide };
        let (slot, _) = self.temporary(stored);
        let first = self.call_math(name, wide, &[self.cast(CastOp::FPExt, value, wide), slot]);
        let second = self.load(stored, slot, Align::ONE);
        let second = if second_type.is_int() {
            self.resize(second, second_type, true)
        } else {
            self.cast(CastOp::FPTrunc, second, float)
        };
        self.assemble(ty, &[self.cast(CastOp::FPTrunc, first, float), second])
    }

    fn extremum(&self, intrinsic: Intrinsic, left: Value, right: Value) -> Value {
        let is_minimum = matches!(intrinsic, Minnum | Minimum | Minimumnum);
        // With a NaN on either side, this is the right one.
        let mut result = self.select(self.fcmp(if is_minimum { Olt } else { Ogt }, left, right), left, right);
        if !matches!(intrinsic, Minnum | Maxnum) {
            let is_negative = self.is_negative(self.bits_of(left));
            let among_equals =
                if is_minimum { self.select(is_negative, left, right) } else { self.select(is_negative, right, left) };
            result = self.select(self.fcmp(Oeq, left, right), among_equals, result);
        }
        match intrinsic {
            Minimum | Maximum => {
                self.select(self.fcmp(Uno, left, right), self.binary(BinaryOp::FAdd, left, right), result)
            }
            _ => self.select(self.fcmp(Uno, right, right), left, result),
        }
    }

    fn is_in_class(&self, value: Value, classes: u64) -> Value {
        let (format, bits) = (Format::of(self.type_of(value)), self.bits_of(value));
        let (magnitude, is_negative) = (self.low_bits(bits, format.bits - 1), self.is_negative(bits));
        let number = |number| self.constants.apint(ApInt::from_u128(format.bits, number));
        let within =
            |low: u128, high: u128| self.icmp(IntPredicate::Ule, self.sub(magnitude, number(low)), number(high - low));
        let (infinity, least_normal) = (format.power_of_two(format.bias() + 1), 1 << format.fraction_bits);
        let least_quiet = infinity | 1 << (format.precision - 2);
        // Each range of magnitudes, with the bits that ask for its negative and its positive values.
        let ranges = [
            (infinity + 1, least_quiet - 1, 0, 0),
            (least_quiet, format.sign() - 1, 1, 1),
            (infinity, infinity, 2, 9),
            (least_normal, infinity - 1, 3, 8),
            (1, least_normal - 1, 4, 7),
            (0, 0, 5, 6),
        ];
        let is_in_class = ranges.into_iter().fold(Value::FALSE, |any, (low, high, negative, positive)| {
            match [negative, positive].map(|bit| classes >> bit & 1 == 1) {
                [false, false] => any,
                [negative, positive] => self.or(
                    any,
                    self.and(within(low, high), self.select(is_negative, Value::bool(negative), Value::bool(positive))),
                ),
            }
        });
        if format.precision > format.fraction_bits {
            return is_in_class;
        }
        // 80 bits have the leading one. If it is missing above the subnormals, or there among them, the value is a NaN to
        // the processor and the C library, but neither a quiet nor a signalling one.
        let has_leading_bit = self.icmp(IntPredicate::Ne, self.and(bits, number(least_normal >> 1)), number(0));
        let is_invalid = self.xor(has_leading_bit, self.icmp(IntPredicate::Uge, magnitude, number(least_normal)));
        self.select(is_invalid, Value::bool(classes & 3 == 3), is_in_class)
    }
}
