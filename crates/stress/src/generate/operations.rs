//! Random computations.

use irkit_interp::Float;
use irkit_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::Generator;

fn is_integral(ty: Type) -> bool {
    ty.scalar().is_int()
}

fn is_floating(ty: Type) -> bool {
    ty.scalar().is_float()
}

fn is_fixed_vector(ty: Type) -> bool {
    ty.is_vector() && !ty.is_scalable()
}

pub fn lane_width(ty: Type) -> u32 {
    ty.scalar().primitive_bits().expect("the lanes are numbers") as u32
}

impl Generator<'_, '_> {
    pub fn operation(&mut self) -> Value {
        if self.program.options.wide_vectors && self.program.one_in(3) {
            return self.wide_operation();
        }
        match self.program.below(22) {
            0..6 => self.integer_binary(),
            6..8 => self.float_operation(),
            8..10 => {
                let value = self.pick_where(|_| true);
                self.comparison(value)
            }
            10..12 => {
                let (value, ty) = (self.pick_where(|_| true), self.program.any_type().scalar());
                let ty = self.builder.type_of(value).with_scalar(ty);
                if ty == self.builder.type_of(value) {
                    self.builder.value(Op::Freeze, ty, &[value])
                } else {
                    self.convert(value, ty)
                }
            }
            12 => self.reinterpretation(),
            13..15 => {
                let if_true = self.pick_where(|_| true);
                let ty = self.builder.type_of(if_true);
                let if_false = self.pick_or_constant(ty);
                let condition =
                    if self.program.random.bool() { self.condition() } else { self.pick(ty.with_scalar(Type::I1)) };
                self.builder.select(condition, if_true, if_false)
            }
            15..18 => self.vector_operation(),
            18..20 => self.idiom(),
            _ => self.integer_intrinsic(),
        }
    }

    pub fn condition(&mut self) -> Value {
        let value = self.pick_where(|ty| !ty.is_vector());
        if self.builder.type_of(value) == Type::I1 { value } else { self.comparison(value) }
    }

    pub fn comparison(&mut self, left: Value) -> Value {
        let ty = self.builder.type_of(left);
        let right = self.pick_or_constant(ty);
        match is_floating(ty) {
            true => self.builder.fcmp(self.program.choose(FloatPredicate::ALL), left, right),
            false => self.builder.icmp(self.program.choose(IntPredicate::ALL), left, right),
        }
    }

    /// An integer below `bound`, which must not be zero or too wide for the type.
    pub fn bounded(&mut self, ty: Type, bound: u32) -> Value {
        if self.program.one_in(3) {
            return self.builder.int(ty, self.program.random.u32(..bound).into());
        }
        match self.pick(ty) {
            value if !self.is_safe() && self.program.random.bool() => value,
            value if bound.is_power_of_two() => self.builder.binary_int(BinaryOp::And, value, (bound - 1).into()),
            value if lane_width(ty) <= 64 => self.builder.binary_int(BinaryOp::URem, value, bound.into()),
            value => self.builder.binary_int(BinaryOp::And, value, (1 << bound.ilog2()) - 1),
        }
    }

    fn integer_binary(&mut self) -> Value {
        use BinaryOp::*;
        let op = self.program.choose(&[
            Add, Add, Add, Sub, Sub, Mul, Mul, UDiv, SDiv, URem, SRem, Shl, Shl, LShr, AShr, And, And, Or, Xor, Xor,
        ]);
        let mut left = self.pick_where(is_integral);
        let (ty, width) = (self.builder.type_of(left), lane_width(self.builder.type_of(left)));
        // No signed division of one bit is defined for every dividend.
        let op = if width == 1 && matches!(op, SDiv | SRem) { Xor } else { op };
        let mut right = match op {
            Shl | LShr | AShr => self.bounded(ty, width),
            UDiv | SDiv | URem | SRem if self.is_safe() => self.divisor(ty, matches!(op, SDiv | SRem)),
            _ => self.pick_or_constant(ty),
        };
        let flags = match op {
            _ if width < 4 || !self.program.one_in(4) => Flags::empty(),
            Add | Sub | Mul => self.program.choose(&[Flags::NSW, Flags::NUW]),
            Or => Flags::DISJOINT,
            LShr | AShr => Flags::EXACT,
            _ => Flags::empty(),
        };
        if self.is_safe() && !flags.is_empty() {
            (left, right) = self.operands_that_keep(op, flags, left, right);
        }
        self.builder.flagged(Op::Binary(op), flags, ty, &[left, right])
    }

    /// Changes two operands so that the promise in `flags` holds.
    fn operands_that_keep(&mut self, op: BinaryOp, flags: Flags, left: Value, right: Value) -> (Value, Value) {
        let shift = if flags == Flags::NSW { BinaryOp::AShr } else { BinaryOp::LShr };
        let width = lane_width(self.builder.type_of(left));
        let amount = if op == BinaryOp::Mul { width.div_ceil(2) } else { 1 }.into();
        match op {
            BinaryOp::Sub if flags == Flags::NUW => (self.builder.or(left, right), right),
            BinaryOp::Or => {
                let outside = self.builder.not(right);
                (self.builder.and(left, outside), right)
            }
            BinaryOp::LShr | BinaryOp::AShr => (self.builder.shl(left, right), right),
            _ => (self.builder.binary_int(shift, left, amount), self.builder.binary_int(shift, right, amount)),
        }
    }

    /// Neither zero nor, for a signed division, minus one.
    fn divisor(&mut self, ty: Type, signed: bool) -> Value {
        let (candidate, one) = (self.pick_or_constant(ty), self.builder.int(ty, 1));
        let constants = self.builder.body.constants();
        let known = constants.splat_element(candidate).and_then(|element| constants.as_apint(element));
        if known.is_some_and(|number| !number.is_zero() && !number.is_all_ones()) {
            return candidate;
        }
        let shifted = if signed { self.builder.add(candidate, one) } else { candidate };
        let is_fine = self.builder.icmp_int(IntPredicate::Ugt, shifted, signed.into());
        self.builder.select(is_fine, candidate, one)
    }

    fn integer_intrinsic(&mut self) -> Value {
        use Intrinsic::*;
        const CHOICES: &[Intrinsic] = &[
            Abs,
            Ctlz,
            Cttz,
            Ctpop,
            Bswap,
            Bitreverse,
            Fshl,
            Fshr,
            Smax,
            Smin,
            Umax,
            Umin,
            SaddSat,
            UaddSat,
            SsubSat,
            UsubSat,
            SaddWithOverflow,
            UaddWithOverflow,
            SsubWithOverflow,
            UsubWithOverflow,
            SmulWithOverflow,
            UmulWithOverflow,
        ];
        let (intrinsic, first) = (self.program.choose(CHOICES), self.pick_where(is_integral));
        let ty = self.builder.type_of(first);
        let intrinsic = if intrinsic == Bswap && !lane_width(ty).is_multiple_of(16) { Bitreverse } else { intrinsic };
        let mut arguments = vec![first];
        for index in 1..intrinsic.params().len() {
            arguments.push(if intrinsic.is_immediate(index) { Value::FALSE } else { self.pick_or_constant(ty) });
        }
        let result = self.intrinsic(intrinsic, &[ty], &arguments);
        if intrinsic.results().len() == 1 {
            return result;
        }
        let overflow = self.builder.extract_value(result, 1);
        self.offer(overflow);
        self.builder.extract_value(result, 0)
    }

    fn float_operation(&mut self) -> Value {
        use {BinaryOp::*, Intrinsic::*};
        let left = self.pick_where(is_floating);
        let ty = self.builder.type_of(left);
        match self.program.below(10) {
            0 => self.builder.value(Op::FNeg, ty, &[left]),
            1 | 2 => {
                let intrinsic = self.program.choose(&[Fabs, Sqrt, Floor, Ceil, Trunc, Rint, Round]);
                self.intrinsic(intrinsic, &[ty], &[left])
            }
            3 => {
                let (intrinsic, right) =
                    (self.program.choose(&[Copysign, Minimum, Maximum]), self.pick_or_constant(ty));
                let right = if intrinsic == Copysign { self.tame(right) } else { right };
                self.intrinsic(intrinsic, &[ty], &[left, right])
            }
            _ => {
                let (op, right) =
                    (self.program.choose(&[FAdd, FAdd, FSub, FSub, FMul, FMul, FDiv, FRem]), self.pick_or_constant(ty));
                let flags = if !self.is_safe() && self.program.one_in(4) { Flags::FAST } else { Flags::empty() };
                self.builder.flagged(Op::Binary(op), flags, ty, &[left, right])
            }
        }
    }

    /// Converts a number, or each lane, to another type of the same shape.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        let (from, signed) = (self.builder.type_of(value), self.program.random.bool());
        let op = match (is_floating(from), is_floating(ty)) {
            (false, false) => return self.builder.resize(value, ty, signed),
            (false, true) if signed => CastOp::SIToFP,
            (false, true) => CastOp::UIToFP,
            (true, true) if lane_width(from) < lane_width(ty) => CastOp::FPExt,
            (true, true) if lane_width(from) > lane_width(ty) => CastOp::FPTrunc,
            (true, true) => {
                let value = self.tame(value);
                return self.builder.bitcast(value, ty);
            }
            (true, false) => return self.truncate_float(value, ty, signed),
        };
        self.builder.cast(op, value, ty)
    }

    fn truncate_float(&mut self, mut value: Value, ty: Type, signed: bool) -> Value {
        let from = self.builder.type_of(value);
        if self.program.one_in(4) {
            return self.intrinsic(
                if signed { Intrinsic::FptosiSat } else { Intrinsic::FptouiSat },
                &[ty, from],
                &[value],
            );
        }
        if self.is_safe() {
            let kind = from.scalar().float_kind().expect("the value is a float");
            let (constants, limit) = (
                self.builder.body.constants(),
                Float::from_f64(kind, 1.0).scale((lane_width(ty) - u32::from(signed)).into()),
            );
            let lowest = if signed { limit.with_sign(true) } else { Float::from_f64(kind, -1.0) };
            let (bounds, zero) = ([lowest, limit].map(|bound| constants.float(from, bound.bits)), constants.zero(from));
            for (predicate, bound) in [FloatPredicate::Ogt, FloatPredicate::Olt].into_iter().zip(bounds) {
                let fits = self.builder.fcmp(predicate, value, bound);
                value = self.builder.select(fits, value, zero);
            }
        }
        self.builder.cast(if signed { CastOp::FPToSI } else { CastOp::FPToUI }, value, ty)
    }

    /// A `bitcast` between numbers and vectors of one width.
    fn reinterpretation(&mut self) -> Value {
        let value = self.pick_where(|ty| !ty.is_scalable() && ty.primitive_bits() <= Some(512));
        let from = self.builder.type_of(value);
        let width = from.primitive_bits().expect("the value is a number or a vector") as u32;
        let mut choices: Vec<Type> = (width <= 256).then(|| Type::int(width)).into_iter().collect();
        for element in [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE] {
            let lanes = Some(width / lane_width(element)).filter(|&lanes| {
                lanes <= if self.program.options.wide_vectors { 64 } else { 16 } && lanes * lane_width(element) == width
            });
            choices.extend(lanes.map(|lanes| if lanes == 1 { element } else { Type::vector(element, lanes) }));
        }
        choices.retain(|&ty| ty != from);
        if choices.is_empty() {
            return self.builder.value(Op::Freeze, from, &[value]);
        }
        let value = self.tame(value);
        self.builder.bitcast(value, self.program.choose(&choices))
    }

    fn vector_operation(&mut self) -> Value {
        use Intrinsic::*;
        let vector = self.pick_where(Type::is_vector);
        let ty = self.builder.type_of(vector);
        let lanes = ty.lanes().expect("the value is a vector");
        match self.program.below(7) {
            0 if is_integral(ty) => {
                let reductions = [
                    VectorReduceAdd,
                    VectorReduceMul,
                    VectorReduceAnd,
                    VectorReduceOr,
                    VectorReduceXor,
                    VectorReduceSmax,
                    VectorReduceUmin,
                ];
                let reduction = self.program.choose(&reductions);
                self.intrinsic(reduction, &[ty], &[vector])
            }
            1..3 if is_fixed_vector(ty) => {
                let (other, may_be_poison) = (self.pick_or_constant(ty), !self.is_safe());
                let count = if self.program.one_in(3) {
                    self.program.vector_of(Type::I8).lanes().unwrap_or(lanes)
                } else {
                    lanes
                };
                let mut lane =
                    || (!may_be_poison || !self.program.one_in(6)).then(|| self.program.random.u32(..2 * lanes));
                let mask: Vec<Option<u32>> = (0..count).map(|_| lane()).collect();
                self.builder.shuffle(vector, other, &mask)
            }
            3..5 => {
                let operands = [vector, self.pick_or_constant(ty.scalar()), self.bounded(Type::I32, lanes)];
                self.builder.value(Op::InsertElement, ty, &operands)
            }
            _ => {
                let index = self.bounded(Type::I32, lanes);
                self.builder.value(Op::ExtractElement, ty.scalar(), &[vector, index])
            }
        }
    }
}
