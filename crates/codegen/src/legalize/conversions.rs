//! Casts between scalars that the target lacks, apart from `bitcast`.

use irkit_ir::CastOp::{self, *};
use irkit_ir::{ApInt, BinaryOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::Legalizer;
use super::build::width;
use super::floats::Format;
use super::integers::integer_mode;

impl Legalizer<'_> {
    pub(super) fn convert(&self, op: CastOp, value: Value, ty: Type) -> Value {
        match op {
            Trunc | ZExt | SExt => self.resize_words(op, value, ty),
            PtrToInt | PtrToAddr => self.resize(self.cast(PtrToInt, value, self.word), ty, false),
            IntToPtr => self.cast(IntToPtr, self.resize(value, self.word, false), ty),
            FPExt => self.extend_float(value, ty),
            FPTrunc => self.truncate_float(value, ty),
            SIToFP | UIToFP => self.integer_to_float(op, value, ty),
            FPToSI | FPToUI => self.float_to_integer(op, value, ty),
            BitCast | AddrSpaceCast => unreachable!("{} has a rule of its own", op.name()),
        }
    }

    fn has_cast(&self, op: CastOp, from: Type, to: Type) -> bool {
        self.is_legal(from) && self.is_legal(to) && self.isa.selects(Op::Cast(op), to, from)
    }

    fn extend_float(&self, value: Value, ty: Type) -> Value {
        let from = self.type_of(value);
        match from {
            Type::HALF | Type::BFLOAT if ty != Type::FLOAT => {
                self.cast(FPExt, self.cast(FPExt, value, Type::FLOAT), ty)
            }
            Type::HALF if self.converts_halves() => {
                self.intrinsic(Intrinsic::ConvertFromFp16, ty, &[self.bits_of(value)])
            }
            Type::BFLOAT => self.reinterpret(self.shl_by(self.resize(self.bits_of(value), Type::I32, false), 16), ty),
            _ => self.runtime(&format!("__extend{}{}2", Format::of(from).mode, Format::of(ty).mode), ty, &[value]),
        }
    }

    fn truncate_float(&self, value: Value, ty: Type) -> Value {
        let from = self.type_of(value);
        if (from, ty) == (Type::FLOAT, Type::HALF) && self.converts_halves() {
            return self.reinterpret(self.intrinsic(Intrinsic::ConvertToFp16, Type::I16, &[value]), ty);
        }
        if ty != Type::BFLOAT {
            return self.runtime(&format!("__trunc{}{}2", Format::of(from).mode, Format::of(ty).mode), ty, &[value]);
        }
        // Only recent versions of libgcc know bfloat. Rounding to odd first makes the second rounding exact.
        let single = self.cast(FPTrunc, value, Type::FLOAT);
        let mut bits = self.bits_of(single);
        if from != Type::FLOAT {
            let (back, magnitude) = (self.cast(FPExt, single, from), |value| self.apply(Intrinsic::Fabs, &[value]));
            let has_grown =
                self.resize(self.fcmp(FloatPredicate::Ogt, magnitude(back), magnitude(value)), Type::I32, false);
            bits = self.or(
                self.sub(bits, has_grown),
                self.resize(self.fcmp(FloatPredicate::One, back, value), Type::I32, false),
            );
        }
        let rounded = self.add(self.binary_int(BinaryOp::Add, bits, 0x7fff), self.low_bits(self.lshr_by(bits, 16), 1));
        let quiet = self.binary_int(BinaryOp::Or, bits, 0x40_0000);
        let result = self.select(self.fcmp(FloatPredicate::Uno, single, single), quiet, rounded);
        self.reinterpret(self.resize(self.lshr_by(result, 16), Type::I16, false), ty)
    }

    /// The next integer type that instructions or libgcc convert, if `ty` is not one and there is one.
    fn convertible_type(&self, ty: Type) -> Option<Type> {
        Some(Type::int(width(ty).next_power_of_two().max(32)))
            .filter(|&wider| wider != ty && width(wider) <= 2 * self.word_bits)
    }

    fn integer_to_float(&self, op: CastOp, value: Value, ty: Type) -> Value {
        let (from, signed) = (self.type_of(value), op == SIToFP);
        match ty {
            // What `float` rounds is too large for `half` anyway.
            Type::HALF => self.cast(FPTrunc, self.cast(op, value, Type::FLOAT), ty),
            Type::BFLOAT if width(from) <= 32 => self.cast(FPTrunc, self.cast(op, value, Type::DOUBLE), ty),
            Type::BFLOAT => self.cast(FPTrunc, self.scale_top_bits(value, signed, Type::I32, Type::DOUBLE), ty),
            _ if let Some(wider) = self.convertible_type(from) => {
                self.cast(SIToFP, self.resize(value, wider, signed), ty)
            }
            _ if width(from) > 2 * self.word_bits => {
                self.scale_top_bits(value, signed, Type::int(2 * self.word_bits), ty)
            }
            _ if width(from) < self.word_bits && self.has_cast(SIToFP, self.word, ty) => {
                self.cast(SIToFP, self.resize(value, self.word, signed), ty)
            }
            _ if !signed && self.has_cast(SIToFP, from, ty) && Format::of(ty).precision >= width(from) => {
                let correction = self.constants.float(ty, Format::of(ty).power_of_two(width(from)));
                let correction = self.select(self.is_negative(value), correction, self.constants.zero(ty));
                self.binary(BinaryOp::FAdd, self.cast(SIToFP, value, ty), correction)
            }
            _ if !signed && self.has_cast(SIToFP, from, ty) => {
                let is_large = self.is_negative(value);
                let halved = self.or(self.lshr_by(value, 1), self.low_bits(value, 1));
                let converted = self.cast(SIToFP, self.select(is_large, halved, value), ty);
                self.select(is_large, self.binary(BinaryOp::FAdd, converted, converted), converted)
            }
            _ => self.runtime(
                &format!(
                    "__float{}{}{}",
                    if signed { "" } else { "un" },
                    integer_mode(width(from)),
                    Format::of(ty).mode
                ),
                ty,
                &[value],
            ),
        }
    }

    /// Converts the leading bits of a wide integer, with the lowest set if any was dropped, and scales the result.
    fn scale_top_bits(&self, value: Value, signed: bool, top_type: Type, ty: Type) -> Value {
        let wide = self.type_of(value);
        let magnitude = if signed { self.negate_by(value, self.sign_fill(value)) } else { value };
        let zeros = self.resize(self.apply(Intrinsic::Ctlz, &[magnitude, Value::FALSE]), Type::I32, false);
        let excess = self.sub(self.int(Type::I32, (width(wide) - width(top_type)).into()), zeros);
        let excess = self.apply(Intrinsic::Smax, &[excess, self.int(Type::I32, 0)]);
        let amount = self.resize(excess, wide, false);
        let top = self.lshr(magnitude, amount);
        let is_inexact = self.icmp(IntPredicate::Ne, self.shl(top, amount), magnitude);
        let mut result =
            self.cast(UIToFP, self.or(self.resize(top, top_type, false), self.resize(is_inexact, top_type, false)), ty);
        // The largest finite power of two is enough to overflow, since the leading bits are far above one.
        let (format, bits_type) = (Format::of(ty), self.bits_type(ty));
        let exponent = self.resize(
            self.apply(Intrinsic::Umin, &[excess, self.int(Type::I32, format.bias().into())]),
            bits_type,
            false,
        );
        let scale = self.add(
            self.shl_by(exponent, format.fraction_bits),
            self.constants.apint(ApInt::from_u128(format.bits, format.power_of_two(0))),
        );
        result = self.binary(BinaryOp::FMul, result, self.reinterpret(scale, ty));
        if signed { self.select(self.is_negative(value), self.emit(Op::FNeg, ty, &[result]), result) } else { result }
    }

    fn float_to_integer(&self, op: CastOp, value: Value, ty: Type) -> Value {
        let (from, signed) = (self.type_of(value), op == FPToSI);
        match from {
            Type::HALF | Type::BFLOAT => self.cast(op, self.cast(FPExt, value, Type::FLOAT), ty),
            _ if let Some(wider) = self.convertible_type(ty) => self.resize(self.cast(FPToSI, value, wider), ty, false),
            _ if width(ty) > 2 * self.word_bits => self.shift_significand(value, ty),
            _ if width(ty) < self.word_bits && self.has_cast(FPToSI, from, self.word) => {
                self.resize(self.cast(FPToSI, value, self.word), ty, false)
            }
            _ if !signed && self.has_cast(FPToSI, from, ty) => {
                let limit = self.constants.float(from, Format::of(from).power_of_two(width(ty) - 1));
                let large = self.cast(FPToSI, self.binary(BinaryOp::FSub, value, limit), ty);
                let large = self.xor(large, self.apint_like(large, ApInt::signed_min));
                self.select(self.fcmp(FloatPredicate::Oge, value, limit), large, self.cast(FPToSI, value, ty))
            }
            _ => self.runtime(
                &format!(
                    "__fix{}{}{}",
                    if signed { "" } else { "uns" },
                    Format::of(from).mode,
                    integer_mode(width(ty))
                ),
                ty,
                &[value],
            ),
        }
    }

    fn shift_significand(&self, value: Value, ty: Type) -> Value {
        let (format, bits) = (Format::of(self.type_of(value)), self.bits_of(value));
        let (wide, point) = (Type::int(width(ty).max(format.bits)), format.precision - 1);
        let exponent = self
            .low_bits(self.resize(self.lshr_by(bits, format.fraction_bits), Type::I32, false), format.exponent_bits());
        let exponent = self.binary_int(BinaryOp::Sub, exponent, format.bias().into());
        let significand =
            self.or(self.resize(self.low_bits(bits, point), wide, false), self.shl_by(self.int(wide, 1), point));
        let distance = self.binary_int(BinaryOp::Sub, exponent, point.into());
        let (up, down) = (self.resize(distance, wide, false), self.resize(self.neg(distance), wide, false));
        let magnitude =
            self.select(self.is_negative(distance), self.lshr(significand, down), self.shl(significand, up));
        let magnitude = self.select(self.is_negative(exponent), self.int(ty, 0), self.resize(magnitude, ty, false));
        self.negate_by(magnitude, self.resize(self.is_negative(bits), ty, true))
    }

    /// `fptosi.sat` and `fptoui.sat`.
    pub(super) fn saturating_conversion(&self, value: Value, ty: Type, signed: bool) -> Value {
        let from = self.type_of(value);
        let format = Format::of(from);
        let limit = format.power_of_two(width(ty) - u32::from(signed));
        let result = self.cast(if signed { FPToSI } else { FPToUI }, value, ty);
        let (least, most) = if signed {
            (ApInt::signed_min(width(ty)), ApInt::signed_max(width(ty)))
        } else {
            (ApInt::zero(width(ty)), ApInt::all_ones(width(ty)))
        };
        let lower_limit = self.constants.float(from, if signed { limit | format.sign() } else { 0 });
        let result =
            self.select(self.fcmp(FloatPredicate::Ole, value, lower_limit), self.constants.apint(least), result);
        let result = self.select(
            self.fcmp(FloatPredicate::Oge, value, self.constants.float(from, limit)),
            self.constants.apint(most),
            result,
        );
        self.select(self.fcmp(FloatPredicate::Uno, value, value), self.int(ty, 0), result)
    }
}
