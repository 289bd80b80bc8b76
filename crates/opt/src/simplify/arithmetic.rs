//! Rules for binary operations in general, and for sums, products and quotients.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, Flags, Inst, IntPredicate, Op, Type, Value};

use super::Walk;

use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, mask, signed_min, wrap};

/// An integer operation of at most 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub op: BinaryOp,
    pub flags: Flags,
    pub ty: Type,
    pub bits: u32,
    pub left: Value,
    pub right: Value,
    /// The right operand, if it is a constant.
    pub number: Option<i64>,
    pub known_left: Known,
    pub known_right: Known,
}

impl Operation {
    /// The exponent, if the right operand is a power of two when read as unsigned.
    fn exponent(&self) -> Option<i64> {
        let number = self.number? as u64 & mask(self.bits);
        number.is_power_of_two().then(|| number.trailing_zeros().into())
    }
}

impl Walk<'_> {
    /// A constant goes on the right.
    pub(super) fn should_swap(&self, left: Value, right: Value) -> bool {
        left.is_constant() && !right.is_constant()
    }

    pub(super) fn binary_rules(&mut self, inst: Inst, op: BinaryOp) -> Option<Value> {
        let (left, right, constants) = (self.operand(0), self.operand(1), &*self.module.constants);
        let (flags, ty) = (self.body[inst].flags, self.body[inst].ty);
        if op.is_commutative() && self.should_swap(left, right) {
            return self.edit(Op::Binary(op), &[right, left]);
        }
        if constants.is_poison(left) || constants.is_poison(right) {
            return Some(constants.poison(ty));
        }
        if op.is_float() {
            return self.float_rules(op, flags, left, right);
        }
        if constants.is_undef(left) || constants.is_undef(right) {
            let defined = |value| if constants.is_undef(value) { constants.zero(ty) } else { value };
            return self.edit(Op::Binary(op), &[defined(left), defined(right)]);
        }
        match op {
            Add | Sub | Or | Xor | Shl | LShr | AShr if constants.is_zero(right) => return Some(left),
            Mul | And if constants.is_zero(right) => return Some(right),
            Sub | Xor if left == right => return Some(constants.zero(ty)),
            And | Or if left == right => return Some(left),
            _ if op.is_division() && constants.is_zero(right) => return Some(constants.poison(ty)),
            _ if (op.is_shift() || op.is_division()) && constants.is_zero(left) => return Some(left),
            _ => {}
        }
        let (known_left, known_right) = (self.known(left)?, self.known(right)?);
        let known = known_left.binary(op, flags, known_right);
        if let Some(number) = known.constant() {
            return Some(self.int(ty, number));
        }
        if let Some(selected) = self.through_select(Op::Binary(op), ty, &[left, right]) {
            return Some(selected);
        }
        let (bits, number) = (known_left.bits, self.body.number(right));
        let it = Operation { op, flags, ty, bits, left, right, number, known_left, known_right };
        let result = match op {
            Add | Sub if bits == 1 => Some(self.binary(Xor, left, right)),
            Mul if bits == 1 => Some(self.binary(And, left, right)),
            Add => self.sum_rules(it),
            Sub => self.difference_rules(it),
            Mul => self.product_rules(it),
            And | Or | Xor => self.logic_rules(it),
            Shl | LShr | AShr => self.shift_rules(it),
            _ if bits == 1 => None,
            _ => self.quotient_rules(it),
        };
        if result.is_none() && matches!(op, Add | Sub | Mul) {
            self.add_flags(known_left.wrap_flags(op, known_right));
            if op == Sub
                && !self.body[inst].flags.contains(Flags::NUW)
                && ty.is_int()
                && self.is_unsigned_at_most(right, left)
            {
                self.add_flags(Flags::NUW);
            }
        }
        if result.is_none() {
            self.tables.knowledge.note(inst, known);
        }
        result
    }

    fn sum_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { flags, bits, left, right, .. } = it;
        if let Some(number) = it.number {
            if let Some((inner, first, inner_flags)) = self.body.as_offset(left) {
                let (total, mut flags) = (wrap(first.wrapping_add(number), bits), flags & inner_flags);
                if first.checked_add(number) != Some(total) {
                    flags -= Flags::NSW;
                }
                return Some(self.flagged_number(Add, flags, inner, total));
            }
            if let Some((first, inner)) = self.body.as_binary(left, Sub)
                && let Some(first) = self.body.number(first)
            {
                return Some(self.subtract_from(first.wrapping_add(number), inner));
            }
            if let Some(inner) = self.body.as_not(left) {
                return Some(self.subtract_from(number.wrapping_sub(1), inner));
            }
            // A value that is less than another is not the greatest.
            let is_below = |walk: &mut Self, predicate| walk.facts(left).any(|fact| fact.predicate == predicate);
            if number == 1 && is_below(self, IntPredicate::Ult) {
                self.add_flags(Flags::NUW);
            }
            if number == 1 && is_below(self, IntPredicate::Slt) {
                self.add_flags(Flags::NSW);
            }
        }
        if left == right {
            return Some(self.flagged_number(Shl, flags, left, 1));
        }
        for (one, other) in [(left, right), (right, left)] {
            if let Some(negated) = self.body.as_negation(one) {
                return Some(self.binary(Sub, other, negated));
            }
            if let Some((first, _)) = self.body.as_binary(one, Sub).filter(|pair| pair.1 == other) {
                return Some(first);
            }
        }
        let is_disjoint = it.number.is_none() && it.known_left.possible() & it.known_right.possible() == 0;
        is_disjoint.then(|| self.flagged(Or, Flags::DISJOINT, left, right))
    }

    fn difference_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { flags, bits, left, right, ty, .. } = it;
        if let Some(number) = it.number {
            let flags = if number == signed_min(bits) { Flags::empty() } else { flags & Flags::NSW };
            return Some(self.flagged_number(Add, flags, left, number.wrapping_neg()));
        }
        if let Some(negated) = self.body.as_negation(right) {
            return Some(self.binary(Add, left, negated));
        }
        let other_addend = |sum: Value, addend: Value| {
            let (first, second) = self.body.as_binary(sum, Add)?;
            if first == addend { Some(second) } else { (second == addend).then_some(first) }
        };
        if let Some(rest) = other_addend(left, right) {
            return Some(rest);
        }
        if let Some(rest) = other_addend(right, left) {
            return Some(self.subtract_from(0, rest));
        }
        if let Some((_, rest)) = self.body.as_binary(right, Sub).filter(|pair| pair.0 == left) {
            return Some(rest);
        }
        if let Some((_, rest)) = self.body.as_binary(left, Sub).filter(|pair| pair.0 == right) {
            return Some(self.subtract_from(0, rest));
        }
        if let Some(number) = self.body.number(left) {
            if let Some((inner, addend, _)) = self.body.as_offset(right) {
                return Some(self.subtract_from(number.wrapping_sub(addend), inner));
            }
            if number == -1 {
                return Some(self.not(right));
            }
            if let Some((first, second)) =
                self.body.as_binary(right, Sub).filter(|_| number == 0 && self.has_one_use(right))
            {
                return Some(self.binary(Sub, second, first));
            }
            let flag = self.body.as_cast(right, CastOp::ZExt).filter(|&it| self.body.type_of(it).scalar() == Type::I1);
            return flag.filter(|_| number == 0).map(|flag| self.cast(CastOp::SExt, flag, ty));
        }
        // What is left of a value without some of its bits is the other bits.
        if let Some((_, low)) = self.body.as_binary_number(right, And).filter(|pair| pair.0 == left) {
            return Some(self.binary_number(And, left, !low));
        }
        if let Some(((first, addend, _), (second, other, _))) =
            self.body.as_offset(left).zip(self.body.as_offset(right).or(Some((right, 0, flags))))
            && first == second
        {
            return Some(self.int(ty, addend.wrapping_sub(other)));
        }
        let (first, second) = (self.body.as_cast(left, CastOp::PtrToInt)?, self.body.as_cast(right, CastOp::PtrToInt)?);
        self.pointer_difference(first, second, ty)
    }

    fn product_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { flags, bits, left, .. } = it;
        let number = it.number?;
        if let Some((inner, first)) = self.body.as_binary_number(left, Mul) {
            return Some(self.binary_number(Mul, inner, first.wrapping_mul(number)));
        }
        if let Some(exponent) = it.exponent() {
            let flags = if number < 0 { flags & Flags::NUW } else { flags };
            return Some(self.flagged_number(Shl, flags, left, exponent));
        }
        if number == -1 {
            return Some(self.flagged(Sub, flags & Flags::NSW, self.int(it.ty, 0), left));
        }
        for op in [SDiv, UDiv] {
            let quotient = self.body.as_binary_number(left, op).filter(|pair| pair.1 == number);
            if let Some((dividend, _)) = quotient.filter(|_| self.body.flags_of(left).contains(Flags::EXACT)) {
                return Some(dividend);
            }
        }
        let (inner, amount) =
            self.body.as_binary_number(left, Shl).filter(|pair| (0..bits.into()).contains(&pair.1))?;
        self.has_one_use(left).then(|| self.binary_number(Mul, inner, number << amount))
    }

    fn quotient_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { op, flags, ty, left, right, known_left, known_right, .. } = it;
        match (op, it.number, it.exponent()) {
            (SDiv | UDiv, Some(1), _) => Some(left),
            (SRem, Some(1 | -1), _) => Some(self.int(ty, 0)),
            (SDiv, Some(-1), _) => Some(self.flagged(Sub, Flags::NSW, self.int(ty, 0), left)),
            (UDiv, _, Some(exponent)) => Some(self.flagged_number(LShr, flags, left, exponent)),
            (URem, Some(number), Some(_)) => Some(self.binary_number(And, left, number.wrapping_sub(1))),
            (SDiv, Some(2..), Some(exponent)) if flags.contains(Flags::EXACT) => {
                Some(self.flagged_number(AShr, flags, left, exponent))
            }
            (SDiv | SRem, ..) if known_left.min >= 0 && known_right.min >= 0 => {
                Some(self.flagged(if op == SDiv { UDiv } else { URem }, flags, left, right))
            }
            (URem, ..) if known_left.high < known_right.low => Some(left),
            // A narrow division is much faster.
            (UDiv | URem, ..) if ty == Type::I64 && (known_left.high | known_right.high) >> 32 == 0 => {
                let [left, right] = [left, right].map(|value| self.cast(CastOp::Trunc, value, Type::I32));
                let narrow = self.flagged(op, flags, left, right);
                Some(self.cast(CastOp::ZExt, narrow, ty))
            }
            _ => None,
        }
    }
}
