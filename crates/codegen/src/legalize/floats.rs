//! Floating-point arithmetic that the target lacks: 16-bit types in `float`, signs on the bits, and the rest in libgcc
//! and libm.

use irkit_ir::{ApInt, BinaryOp, CastOp, FloatKind, FloatPredicate, IntPredicate, Type, Value};

use super::{Legalizer, Values};

/// The layout of a float's bits.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub bits: u32,
    /// The bits below the exponent.
    pub fraction_bits: u32,
    /// The significant bits, the leading one included. Only the format of 80 bits stores that one.
    pub precision: u32,
    /// How libgcc's names spell the type.
    pub mode: &'static str,
}

impl Format {
    pub fn of(ty: Type) -> Format {
        let kind = ty.scalar().float_kind().expect("the type is a float");
        let (fraction_bits, precision, mode) = match kind {
            FloatKind::Half => (10, 11, "hf"),
            FloatKind::BFloat => (7, 8, "bf"),
            FloatKind::Single => (23, 24, "sf"),
            FloatKind::Double => (52, 53, "df"),
            FloatKind::X86Fp80 => (64, 64, "xf"),
            _ => (112, 113, "tf"),
        };
        Format { bits: kind.bits(), fraction_bits, precision, mode }
    }

    pub fn exponent_bits(self) -> u32 {
        self.bits - 1 - self.fraction_bits
    }

    pub fn bias(self) -> u32 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    /// The bits of `2^exponent`, or of infinity if that is too large.
    pub fn power_of_two(self, exponent: u32) -> u128 {
        let leading_one = if self.precision == self.fraction_bits { 1 << (self.precision - 1) } else { 0 };
        u128::from(exponent.min(self.bias() + 1) + self.bias()) << self.fraction_bits | leading_one
    }

    pub fn sign(self) -> u128 {
        1 << (self.bits - 1)
    }
}

impl Legalizer<'_> {
    /// Computes on 16-bit floats in the type `wide`. `None` for any other type.
    pub(super) fn in_wider_float(
        &self,
        arguments: &[Value],
        wide: Type,
        compute: impl FnOnce(&[Value]) -> Value,
    ) -> Option<Value> {
        let ty = Some(self.type_of(arguments[0])).filter(|&ty| ty == Type::HALF || ty == Type::BFLOAT)?;
        let widen = |&argument: &Value| {
            if self.type_of(argument) == ty { self.cast(CastOp::FPExt, argument, wide) } else { argument }
        };
        let result = compute(&arguments.iter().map(widen).collect::<Values>());
        Some(if self.type_of(result) == wide { self.cast(CastOp::FPTrunc, result, ty) } else { result })
    }

    /// Calls the function of libm with this name for `double`.
    pub(super) fn call_math(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let suffix = match self.type_of(arguments[0]) {
            Type::FLOAT => "f",
            Type::DOUBLE => "",
            Type::FP128 if self.is_legal(Type::X86_FP80) => "f128",
            _ => "l",
        };
        self.runtime(&format!("{}{suffix}", self.symbols.options.triple.math_name(name)), result, arguments)
    }

    pub(super) fn float_arithmetic(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ty = self.type_of(left);
        self.in_wider_float(&[left, right], Type::FLOAT, |wide| self.binary(op, wide[0], wide[1])).unwrap_or_else(
            || match op {
                BinaryOp::FRem => self.call_math("fmod", ty, &[left, right]),
                _ => self.runtime(&format!("__{}{}3", &op.name()[1..], Format::of(ty).mode), ty, &[left, right]),
            },
        )
    }

    /// Changes the bits of a float, given those and the mask of the sign.
    pub(super) fn with_sign(&self, value: Value, change: impl FnOnce(Value, Value) -> Value) -> Value {
        let bits = self.bits_of(value);
        self.reinterpret(change(bits, self.apint_like(bits, ApInt::signed_min)), self.type_of(value))
    }

    pub(super) fn float_compare(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        use FloatPredicate::*;
        if let Some(result) =
            self.in_wider_float(&[left, right], Type::FLOAT, |wide| self.fcmp(predicate, wide[0], wide[1]))
        {
            return result;
        }
        let (stem, test) = match predicate {
            False | True => return Value::bool(predicate == True),
            Ueq => return self.or(self.fcmp(Uno, left, right), self.fcmp(Oeq, left, right)),
            One | Ord | Ugt | Uge | Ult | Ule | Une => return self.not(self.fcmp(predicate.inverse(), left, right)),
            Oeq => ("eq", IntPredicate::Eq),
            Ogt => ("gt", IntPredicate::Sgt),
            Oge => ("ge", IntPredicate::Sge),
            Olt => ("lt", IntPredicate::Slt),
            Ole => ("le", IntPredicate::Sle),
            Uno => ("unord", IntPredicate::Ne),
        };
        let name = format!("__{stem}{}2", Format::of(self.type_of(left)).mode);
        let test = if self.isa.runtime_routine(&name).is_some() { IntPredicate::Ne } else { test };
        self.icmp_int(test, self.runtime(&name, Type::I32, &[left, right]), 0)
    }
}
