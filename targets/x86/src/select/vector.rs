//! Operations on each lane of a vector.

use irkit_codegen::isa::uniform_lane;
use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};

use super::build::{Input, Lower, size_of};
use super::float::{in_literal, mask_predicate};
use super::lanewise::lanewise_row;
use super::lengths::has_row;
use super::masks::float_predicate;
use crate::features::Features;
use crate::rows::Code::{self, *};

/// The bytes that each lane of a legal vector takes.
pub fn lane_size(ty: Type) -> u8 {
    match ty.scalar() {
        Type::I1 => (16 / ty.lanes().expect("the type is a vector")).max(1) as u8,
        lane => size_of(lane),
    }
}

/// Chooses among rows for lanes of 1, 2, 4 and 8 bytes.
pub fn by_size(size: u8, codes: &[Code]) -> Code {
    codes[size.trailing_zeros() as usize]
}

/// The row that shifts each lane by its own amount.
pub fn shift_row(op: BinaryOp, size: u8) -> Option<Code> {
    let codes = match op {
        BinaryOp::Shl => [Left16Each, LeftEach, LeftEach],
        BinaryOp::LShr => [Right16Each, RightEach, RightEach],
        _ => [RightSigned16Each, RightSigned32Each, RightSigned64Each],
    };
    (size > 1).then(|| by_size(size / 2, &codes))
}

impl Lower<'_, '_> {
    /// A vector, in memory if that saves a load. Without AVX, that must be aligned.
    pub fn vector_source(&mut self, value: Value) -> Input {
        let loaded = if self.has_avx() {
            self.loaded_from(value, self.length)
        } else {
            self.foldable_load(value).filter(|_| self.is_aligned_load(value))
        };
        match loaded {
            Some(pointer) => self.memory_at(pointer),
            None if value.is_constant() && !self.body.constants().is_zero(value) => in_literal(self.as_stored(value)),
            None => self.reg(value).into(),
        }
    }

    fn is_aligned_load(&self, value: Value) -> bool {
        matches!(self.body.definition(value), Some((Op::Load(access), _)) if access.align.bytes() >= 16)
    }

    /// A load that cannot be folded has a register of its own to overwrite, so it goes before a value that lives on.
    pub fn commuted_lanes(&self, left: Value, right: Value) -> (Value, Value) {
        let (left, right) = self.commuted(left, right);
        let is_loose = !self.has_avx() && self.foldable_load(right).is_some() && !self.is_aligned_load(right);
        let is_total = matches!(self.body.definition(left), Some((Op::Phi, _)));
        if is_loose && !is_total { (right, left) } else { (left, right) }
    }

    pub fn with_splat(&mut self, code: Code, value: VReg, size: u8, number: i64) -> VReg {
        self.op(code, 0, &[value.into(), self.splat_literal(size, number)])
    }

    fn invert(&mut self, mask: VReg) -> VReg {
        let ones = self.ones();
        self.combine(IntegersXor, mask, ones)
    }

    pub fn vector_operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> VReg {
        let size = lane_size(ty);
        if ty.scalar() == Type::I1
            && let Some(mask) = self.mask_operation(op, ty, operands)
        {
            return mask;
        }
        match (op, operands) {
            (Op::Binary(op), &[left, right]) if op.is_float() => self.float_arithmetic(op, ty, left, right),
            (Op::Binary(op), &[value, amounts]) if op.is_shift() => {
                let value = self.reg(value);
                let Some(amount) = uniform_lane(self.body, amounts) else {
                    let amounts = self.vector_source(amounts);
                    return self.shift_each(op, size, value, amounts);
                };
                match self.integer(amount).or(amounts.is_constant().then_some(0)) {
                    Some(amount) => self.shift_lanes(op, size, value, amount & (8 * i64::from(size) - 1)),
                    None => self.shift_lanes_by(op, size, value, amount),
                }
            }
            (Op::Binary(op), &[left, right]) => self.integer_lanes(op, size, left, right),
            (Op::FNeg, &[value]) => self.negate_float(value),
            (Op::Select, &[mask, kept, other]) if let Some(code) = self.float_extreme(mask, kept, other) => {
                let inputs = [self.reg(kept).into(), self.reg(other).into()];
                self.op(code, size, &inputs)
            }
            (Op::Select, &[mask, if_set, if_clear]) => self.select_lanes(mask, size, if_set, if_clear),
            (Op::Cast(op), &[value]) => self.convert_lanes(op, value, ty),
            _ => unreachable!("legalizing leaves no {} of vectors", op.name()),
        }
    }

    /// `minps` and `maxps` give their second operand unless the first is less, or greater.
    fn float_extreme(&self, mut mask: Value, kept: Value, other: Value) -> Option<Code> {
        // The parts of a long mask pass through integers.
        while let Some((Op::Cast(CastOp::Trunc | CastOp::SExt | CastOp::BitCast), &[inner])) =
            self.body.definition(mask)
        {
            mask = inner;
        }
        let (Op::FCmp(predicate), sides) = self.body.definition(mask)? else { return None };
        match if sides == [kept, other] { predicate } else { (sides == [other, kept]).then(|| predicate.swapped())? } {
            FloatPredicate::Olt => Some(PackedMin),
            FloatPredicate::Ogt => Some(PackedMax),
            _ => None,
        }
    }

    /// The same, where legalizing has made `(kept & mask) | (other & ~mask)` of a long select.
    fn blended_extreme(&self, set: Value, clear: Value) -> Option<(Code, [Value; 2])> {
        let ([kept, mask], [other, inverse]) = (self.sides(set, BinaryOp::And)?, self.sides(clear, BinaryOp::And)?);
        self.side_with(inverse, BinaryOp::Xor, -1).filter(|&inverted| inverted == mask)?;
        let sides = [kept, other].map(|side| self.before_bitcasts(side));
        Some((self.float_extreme(mask, sides[0], sides[1])?, sides))
    }

    /// An amount past the lane's width shifts all bits out.
    pub fn shift_each(&mut self, op: BinaryOp, size: u8, value: VReg, amounts: Input) -> VReg {
        let code = shift_row(op, size).expect("the shift is legal");
        self.op(code, if matches!(code, LeftEach | RightEach) { size } else { 0 }, &[value.into(), amounts])
    }

    pub fn shift_lanes(&mut self, op: BinaryOp, size: u8, value: VReg, amount: i64) -> VReg {
        let (codes, kept): (&[Code], i64) = match op {
            BinaryOp::Shl => (&[Left16, Left16, Left32, Left64], 0xff << (amount & 7)),
            BinaryOp::LShr => (&[Right16, Right16, Right32, Right64], 0xff >> (amount & 7)),
            _ => (&[RightSigned16, RightSigned16, RightSigned32, RightSigned64], 0),
        };
        let shifted = self.with_number(by_size(size, codes), 0, value, amount);
        if size == 1 { self.with_splat(IntegersAnd, shifted, 1, kept) } else { shifted }
    }

    fn shift_lanes_by(&mut self, op: BinaryOp, size: u8, value: VReg, amount: Value) -> VReg {
        let codes: &[Code] = match op {
            BinaryOp::Shl => &[Left16Any, Left32Any, Left64Any],
            BinaryOp::LShr => &[Right16Any, Right32Any, Right64Any],
            _ => &[RightSigned16Any, RightSigned32Any, RightSigned64Any],
        };
        let amount = self.extend(amount, false, 4);
        let amount = self.op(FloatFromBits, 4, &[amount.into()]);
        self.combine(by_size(size / 2, codes), value, amount)
    }

    pub fn splat_number(&self, value: Value) -> Option<i64> {
        self.body.constants().as_i64(self.body.constants().splat_element(value)?)
    }

    pub fn sides(&self, value: Value, op: BinaryOp) -> Option<[Value; 2]> {
        self.body.definition(value).filter(|found| found.0 == Op::Binary(op))?.1.try_into().ok()
    }

    /// The left side of an operation whose right side has this number in every lane.
    pub fn side_with(&self, value: Value, op: BinaryOp, number: i64) -> Option<Value> {
        let [left, right] = self.sides(value, op)?;
        (self.splat_number(right) == Some(number)).then_some(left)
    }

    /// `a` and `b` of `(a | b) - ((a ^ b) >> 1)`.
    fn averaged(&self, either: Value, half: Value) -> Option<[Value; 2]> {
        let different = self.side_with(half, BinaryOp::LShr, 1)?;
        let terms = self.sides(either, BinaryOp::Or)?;
        (self.sides(different, BinaryOp::Xor)? == terms).then_some(terms)
    }

    /// A vector with the top bit of each lane changed, which makes an unsigned compare a signed one.
    fn flip_signs(&mut self, value: Value, size: u8) -> VReg {
        let sign = i64::MIN >> (64 - 8 * size);
        if let Some(number) = self.splat_number(value) {
            return self.op(VectorMove, 0, &[self.splat_literal(size, number ^ sign)]);
        }
        let value = self.reg(value);
        self.with_splat(IntegersXor, value, size, sign)
    }

    fn integer_lanes(&mut self, op: BinaryOp, size: u8, left: Value, right: Value) -> VReg {
        if op == BinaryOp::Or
            && let Some((code, sides)) = self.blended_extreme(left, right)
        {
            let inputs = sides.map(|side| self.reg(side).into());
            return self.op(code, lane_size(self.type_of(sides[0])), &inputs);
        }
        if op == BinaryOp::Or
            && size == 4
            && let Some(products) = self.high_products(left, right)
        {
            return products;
        }
        if self.is_optimizing
            && let Some(merged) = self.three_way_logic(op, left, right)
        {
            return merged;
        }
        let (left, right) = if op.is_commutative() { self.commuted_lanes(left, right) } else { (left, right) };
        let inverted = |value| self.side_with(value, BinaryOp::Xor, -1);
        let (code, [left, right]) = match op {
            BinaryOp::And if let Some(mask) = inverted(left) => (Some(IntegersAndNot), [mask, right]),
            BinaryOp::And if let Some(mask) = inverted(right) => (Some(IntegersAndNot), [mask, left]),
            BinaryOp::Sub
                if size <= 2
                    && let Some(terms) = self.averaged(left, right) =>
            {
                (Some(by_size(size, &[Average8, Average16])), terms)
            }
            _ => (None, [left, right]),
        };
        if op == BinaryOp::Add
            && size == 4
            && let Some(factors) = self.paired_products(left, right)
        {
            let [first, second] = factors.map(|factor| self.reg(factor));
            return self.combine(MultiplyPairs16, first, second);
        }
        let code = match op {
            _ if let Some(code) = code => code,
            BinaryOp::And => IntegersAnd,
            BinaryOp::Or => IntegersOr,
            BinaryOp::Xor => IntegersXor,
            BinaryOp::Add => by_size(size, &[Add8, Add16, Add32, Add64]),
            BinaryOp::Sub => by_size(size, &[Sub8, Sub16, Sub32, Sub64]),
            _ if size == 2 => Multiply16,
            _ if size == 8 => return self.multiply_quads(left, right),
            _ if size == 4
                && let Some(product) = self.multiply_halves(left, right) =>
            {
                return product;
            }
            _ if size == 4 && self.features.contains(Features::SSE4_1) => Multiply32,
            _ => {
                let (left, right) = (self.reg(left), self.reg(right));
                return self.multiply_in_parts(size, left, right);
            }
        };
        let inputs = [self.reg(left).into(), self.vector_source(right)];
        self.op(self.in_unit_of(code, [left, right]), 0, &inputs)
    }

    pub fn compare_integer_lanes(&mut self, predicate: IntPredicate, size: u8, left: Value, right: Value) -> VReg {
        use IntPredicate::*;
        match predicate {
            Ule | Uge
                if let Some(code) =
                    lanewise_row(if predicate == Ule { Intrinsic::Umin } else { Intrinsic::Umax }, size)
                        .filter(|&code| size < 8 && has_row(self.features, code, 16)) =>
            {
                let (left, right) = (self.reg(left), self.vector_source(right));
                let extreme = self.op(code, 0, &[left.into(), right]);
                self.combine(by_size(size, &[Equal8, Equal16, Equal32]), extreme, left)
            }
            Ult if size == 1
                && let Some(limit) = self.splat_number(right).filter(|&limit| limit != 0) =>
            {
                self.compare_integer_lanes(Ule, size, left, self.body.constants().int(self.type_of(left), limit - 1))
            }
            Slt | Ult => self.compare_integer_lanes(predicate.swapped(), size, right, left),
            Ne | Sge | Sle | Uge | Ule => {
                let opposite = self.compare_integer_lanes(predicate.inverse(), size, left, right);
                self.invert(opposite)
            }
            Eq if size == 8 && !self.features.contains(Features::SSE4_1) => {
                let halves = self.compare_integer_lanes(Eq, 4, left, right);
                let swapped = self.with_number(Shuffle32, 0, halves, 0b10_11_00_01);
                self.combine(IntegersAnd, swapped, halves)
            }
            Eq | Sgt => {
                let codes = if predicate == Eq {
                    [Equal8, Equal16, Equal32, Equal64]
                } else {
                    [Greater8, Greater16, Greater32, Greater64]
                };
                let inputs = [self.reg(left).into(), self.vector_source(right)];
                self.op(by_size(size, &codes), 0, &inputs)
            }
            Ugt if [left, right].iter().all(|&side| self.lane_range(side, size).0 >= 0) => {
                self.compare_integer_lanes(Sgt, size, left, right)
            }
            Ugt => {
                let [left, right] = [left, right].map(|value| self.flip_signs(value, size));
                self.combine(by_size(size, &[Greater8, Greater16, Greater32, Greater64]), left, right)
            }
        }
    }

    pub fn compare_float_lanes(&mut self, predicate: FloatPredicate, size: u8, left: Value, right: Value) -> VReg {
        use FloatPredicate::*;
        let Some((number, is_swapped)) =
            self.has_avx().then(|| (float_predicate(predicate), false)).or(mask_predicate(predicate))
        else {
            let (parts, code) = if predicate == One { ([Ord, Une], VectorAnd) } else { ([Uno, Oeq], VectorOr) };
            let [first, second] = parts.map(|part| self.compare_float_lanes(part, size, left, right));
            return self.combine(code, first, second);
        };
        let (left, right) = if is_swapped { (right, left) } else { (left, right) };
        let inputs = [self.reg(left).into(), self.vector_source(right), Input::Number(number)];
        self.op(PackedMask, size, &inputs)
    }
}
