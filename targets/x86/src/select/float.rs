//! Floats in `xmm` registers: constants, arithmetic, signs, conversions and selects.

use irkit_codegen::machine::{Address, Reference, SymbolRef, VReg};
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, Op, Type, Value};

use super::build::{Input, Lower, size_of};
use super::lengths::vector_length;
use super::vector::{by_size, lane_size};
use crate::registers::{FLOAT, MASK};
use crate::rows::Code;

pub fn in_literal(value: Value) -> Input {
    Input::at(Address::of(Reference::Symbol(SymbolRef::Literal(value))))
}

/// The number by which `cmpss` knows a predicate, and whether it takes the operands the other way round.
pub fn mask_predicate(predicate: FloatPredicate) -> Option<(i64, bool)> {
    use FloatPredicate::*;
    let number = |wanted| {
        [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord]
            .into_iter()
            .position(|known| known == wanted)
            .map(|number| number as i64)
    };
    number(predicate).map(|number| (number, false)).or_else(|| Some((number(predicate.swapped())?, true)))
}

impl Lower<'_, '_> {
    pub fn literal(&mut self, ty: Type, value: Value) -> VReg {
        let constants = self.body.constants();
        if ty.is_vector() && ty.scalar() == Type::I1 && self.has_mask_registers() {
            return self.mask_literal(value);
        }
        self.length = vector_length(ty);
        if constants.is_zero(value) || constants.is_undef_or_poison(value) {
            let (zeros, class) = (self.op(Code::VectorZeros, 0, &[]), self.class_of(ty));
            return self.as_class(zeros, class);
        }
        match ty {
            Type::FLOAT | Type::DOUBLE => self.op(Code::FloatLoad, size_of(ty), &[in_literal(value)]),
            _ if constants.splat_element(value).and_then(|lane| constants.as_i64(lane)) == Some(-1) => self.ones(),
            _ => self.op(Code::VectorMove, 0, &[in_literal(self.as_stored(value))]),
        }
    }

    /// A constant as its register holds it: with full lanes for `i1`.
    pub fn as_stored(&self, value: Value) -> Value {
        let ty = self.type_of(value);
        if ty.scalar() == Type::I1 { self.full_lanes(value, lane_size(ty)) } else { value }
    }

    /// A vector with this number in each lane of `size` bytes.
    pub fn splat_literal(&self, size: u8, number: i64) -> Input {
        in_literal(
            self.body
                .constants()
                .int(Type::vector(Type::int(8 * u32::from(size)), u32::from(self.length / size)), number),
        )
    }

    /// A `float` or a `double`, in memory if that saves a load.
    pub fn float_source(&mut self, value: Value) -> Input {
        match self.foldable_load(value) {
            Some(pointer) => self.memory_at(pointer),
            None if value.is_constant() => in_literal(value),
            None => self.reg(value).into(),
        }
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> VReg {
        let [scalar, packed] = match op {
            BinaryOp::FAdd => [Code::FloatAdd, Code::PackedAdd],
            BinaryOp::FSub => [Code::FloatSub, Code::PackedSub],
            BinaryOp::FMul => [Code::FloatMultiply, Code::PackedMultiply],
            _ => [Code::FloatDivide, Code::PackedDivide],
        };
        if ty == Type::X86_FP80 {
            return self.through_x87(&[left, right], &[super::x87::x87_row(op)], ty);
        }
        let (left, right) = match op.is_commutative() {
            true if ty.is_vector() => self.commuted_lanes(left, right),
            true => self.commuted(left, right),
            false => (left, right),
        };
        let inputs =
            [self.reg(left).into(), if ty.is_vector() { self.vector_source(right) } else { self.float_source(right) }];
        self.op(if ty.is_vector() { packed } else { scalar }, size_of(ty.scalar()), &inputs)
    }

    /// Combines a value with the sign bits, or with all the others.
    fn with_signs(&mut self, code: Code, value: Value, are_signs: bool) -> VReg {
        let size = size_of(self.type_of(value).scalar());
        let sign = i64::MIN >> (64 - 8 * size);
        let inputs = [self.reg(value).into(), self.splat_literal(size, if are_signs { sign } else { !sign })];
        self.op(code, 0, &inputs)
    }

    pub fn negate_float(&mut self, value: Value) -> VReg {
        match self.type_of(value) {
            ty @ Type::X86_FP80 => self.through_x87(&[value], &[Code::X87Negate], ty),
            _ => self.with_signs(Code::VectorXor, value, true),
        }
    }

    pub fn absolute_float(&mut self, value: Value) -> VReg {
        match self.type_of(value) {
            ty @ Type::X86_FP80 => self.through_x87(&[value], &[Code::X87Absolute], ty),
            _ => self.with_signs(Code::VectorAnd, value, false),
        }
    }

    pub fn copy_sign(&mut self, magnitude: Value, sign: Value) -> VReg {
        let (magnitude, sign) = (self.absolute_float(magnitude), self.with_signs(Code::VectorAnd, sign, true));
        self.combine(Code::VectorOr, magnitude, sign)
    }

    pub fn square_root(&mut self, value: Value) -> VReg {
        let ty = self.type_of(value);
        if ty == Type::X86_FP80 {
            return self.through_x87(&[value], &[Code::X87Root], ty);
        }
        let source = self.reg(value).into();
        self.op(if ty.is_vector() { Code::PackedRoot } else { Code::FloatRoot }, size_of(ty.scalar()), &[source])
    }

    pub fn convert(&mut self, op: CastOp, value: Value, ty: Type) -> VReg {
        let from = self.type_of(value);
        let (code, size) = match op {
            CastOp::FPToSI if from == Type::X86_FP80 => return self.truncate_extended(value),
            _ if from == Type::X86_FP80 || ty == Type::X86_FP80 => return self.through_x87(&[value], &[], ty),
            CastOp::FPExt => (Code::FloatToDouble, 0),
            CastOp::FPTrunc => (Code::DoubleToFloat, 0),
            CastOp::SIToFP => {
                (if ty == Type::FLOAT { Code::IntegerToFloat } else { Code::IntegerToDouble }, size_of(from))
            }
            CastOp::FPToSI => {
                (if from == Type::FLOAT { Code::FloatToInteger } else { Code::DoubleToInteger }, size_of(ty))
            }
            _ => unreachable!("{} is no conversion of floats", op.name()),
        };
        let source = if from.is_int() { self.source(value, size) } else { self.float_source(value) };
        self.op(code, size, &[source])
    }

    /// Between a general register and another.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> VReg {
        if self.type_of(value).is_vector() {
            return self.mask_to_integer(value);
        }
        let source = self.reg(value);
        match ty {
            _ if let Some(lanes) = ty.lanes() => self.integer_to_bits(source, lanes as u8),
            Type::FLOAT | Type::DOUBLE => self.op(Code::FloatFromBits, size_of(ty), &[source.into()]),
            _ => self.op(Code::FloatToBits, size_of(ty), &[source.into()]),
        }
    }

    /// The bits of one value where the mask has ones, and of the other elsewhere. With AVX, and if neither is zero,
    /// only the top bit of each lane of `size` bytes counts, or of each byte for shorter lanes.
    pub fn blend(&mut self, mask: VReg, size: u8, if_set: Value, if_clear: Value) -> VReg {
        let constants = self.body.constants();
        let [and, and_not, or] = [Code::IntegersAnd, Code::IntegersAndNot, Code::IntegersOr]
            .map(|code| self.in_unit_of(code, [if_set, if_clear]));
        let part = |lower: &mut Self, code, value| {
            let value = lower.reg(value);
            lower.combine(code, mask, value)
        };
        match (constants.is_zero(if_set), constants.is_zero(if_clear)) {
            (_, true) => part(self, and, if_set),
            (true, _) => part(self, and_not, if_clear),
            _ if self.has_avx() => {
                let inputs = [self.reg(if_clear).into(), self.reg(if_set).into(), mask.into()];
                self.op(by_size(size, &[Code::Choose8, Code::Choose8, Code::Choose32, Code::Choose64]), 0, &inputs)
            }
            _ => {
                let value = self.reg(if_set);
                let (set, clear) = (self.combine(and, value, mask), part(self, and_not, if_clear));
                self.combine(or, set, clear)
            }
        }
    }

    /// A `select` on one `i1` between values in `xmm` registers.
    pub fn select_float(&mut self, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let ty = self.type_of(if_true);
        if let Some((Op::FCmp(predicate), &[left, right])) = self.body.definition(condition)
            && self.type_of(left) == ty
            && ty != Type::X86_FP80
            && let Some((number, is_swapped)) = mask_predicate(predicate)
        {
            let (left, right) = if is_swapped { (right, left) } else { (left, right) };
            let is_less = mask_predicate(FloatPredicate::Olt) == Some((number, false));
            let (code, first, second) = match (if_true, if_false) {
                pair if is_less && pair == (left, right) => (Code::FloatMin, left, right),
                pair if is_less && pair == (right, left) => (Code::FloatMax, right, left),
                _ => (Code::FloatMask, left, right),
            };
            let inputs = [self.reg(first).into(), self.float_source(second), Input::Number(number)];
            let result = self.op(code, size_of(ty), &inputs);
            return if code == Code::FloatMask { self.blend(result, size_of(ty), if_true, if_false) } else { result };
        }
        let ones = self.extend(condition, true, 8);
        if let Some(lanes) = ty.lanes().filter(|_| self.class_of(ty) == MASK) {
            let chooser = self.integer_to_bits(ones, lanes as u8);
            return self.select_bits(chooser, if_true, if_false);
        }
        let mut mask = self.op(Code::FloatFromBits, 8, &[ones.into()]);
        if self.class_of(ty) != FLOAT {
            self.length = vector_length(ty);
            mask = self.spread_word(mask);
        }
        self.blend(mask, 8, if_true, if_false)
    }
}
