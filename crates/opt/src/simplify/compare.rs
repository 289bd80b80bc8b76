//! Rules for comparisons. One with a constant ends up strict, with the constant on the right.

use irkit_ir::BinaryOp::*;
use irkit_ir::IntPredicate::{self, *};
use irkit_ir::{CastOp, Flags, Inst, Intrinsic, Op, Type, Value};

use super::Walk;

use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, implied, mask, narrow_width, signed_max, signed_min, wrap};

impl Walk<'_> {
    pub(super) fn compare_rules(&mut self, inst: Inst, predicate: IntPredicate) -> Option<Value> {
        let (left, right, ty, constants) =
            (self.operand(0), self.operand(1), self.body[inst].ty, &*self.module.constants);
        if self.should_swap(left, right) {
            return self.edit(Op::ICmp(predicate.swapped()), &[right, left]);
        }
        if constants.is_undef_or_poison(right) || constants.is_undef_or_poison(left) {
            // An undefined value may as well equal the other.
            return Some(self.int(ty, (implied(Eq, predicate) == Some(true)).into()));
        }
        if let Some(outcome) = self.decide(predicate, left, right) {
            return Some(self.int(ty, outcome.into()));
        }
        if let Some(selected) = self.through_select(Op::ICmp(predicate), ty, &[left, right]) {
            return Some(selected);
        }
        let other_forms = self
            .compare_on_edges(predicate, left, right)
            .or_else(|| self.compare_arms(predicate, left, right))
            .or_else(|| self.compare_addresses(predicate, left, right));
        if other_forms.is_some() {
            return other_forms;
        }
        match self.body.number(right) {
            Some(number) => self.compare_with_number(predicate, left, number),
            None => self.compare_values(predicate, left, right),
        }
    }

    /// A comparison of a select, which is decided for one of the arms.
    fn compare_arms(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let [condition, if_true, if_false] = self.body.as_select(left).filter(|_| self.body[self.at].ty == Type::I1)?;
        let outcomes = [if_true, if_false].map(|arm| self.decide(predicate, arm, right));
        if outcomes == [None; 2] || outcomes.contains(&None) && !(self.has_one_use(left) && right.is_constant()) {
            return None;
        }
        let [if_true, if_false] = [(outcomes[0], if_true), (outcomes[1], if_false)]
            .map(|(outcome, arm)| outcome.map_or_else(|| self.compare(predicate, arm, right), Value::bool));
        Some(self.select(condition, if_true, if_false))
    }

    /// The two values of which this is the order as -1, 0 or 1, and whether they are signed.
    pub(super) fn as_three_way(&self, value: Value) -> Option<(Value, Value, bool)> {
        let call = value.as_inst()?;
        let intrinsic =
            self.body.intrinsic(self.module, call).filter(|it| matches!(it, Intrinsic::Scmp | Intrinsic::Ucmp))?;
        Some((self.body.input(call, 1), self.body.input(call, 2), intrinsic == Intrinsic::Scmp))
    }

    fn compare_three_way(&mut self, predicate: IntPredicate, order: Value, number: i64, bits: u32) -> Option<Value> {
        let (left, right, is_signed) = self.as_three_way(order)?;
        let holds = [-1, 0, 1]
            .map(|it| Known::exactly(bits, it).compare(predicate, Known::exactly(bits, number)) == Some(true));
        let relation = match holds {
            [true, false, false] => Slt,
            [true, true, false] => Sle,
            [false, true, false] => Eq,
            [true, false, true] => Ne,
            [false, true, true] => Sge,
            [false, false, true] => Sgt,
            [outcome, ..] => return Some(self.int(self.body[self.at].ty, outcome.into())),
        };
        Some(self.compare(if is_signed { relation } else { relation.unsigned() }, left, right))
    }

    fn compare_with_number(&mut self, predicate: IntPredicate, left: Value, number: i64) -> Option<Value> {
        let known = self.known(left)?;
        let (bits, unsigned) = (known.bits, number as u64 & mask(known.bits));
        let (below, above) = (number.wrapping_sub(1), number.wrapping_add(1));
        if let Some(found) = self.compare_three_way(predicate, left, number, bits) {
            return Some(found);
        }
        if predicate.is_equality()
            && number == 0
            && let Some(found) = self.compare_short_bytes(predicate, left)
        {
            return Some(found);
        }
        // Comparisons that always or never hold are gone, so none of this wraps.
        let (predicate, number) = match predicate {
            Ule => (Ult, above),
            Sle => (Slt, above),
            Uge => (Ugt, below),
            Sge => (Sgt, below),
            Ult if unsigned.wrapping_sub(1) == known.low => (Eq, below),
            Ugt if unsigned == known.low => (Ne, number),
            Ugt if unsigned.wrapping_add(1) == known.high => (Eq, above),
            Slt if below == known.min => (Eq, below),
            Sgt if number == known.min => (Ne, number),
            Sgt if above == known.max => (Eq, above),
            Ult if number == signed_min(bits) => (Sgt, -1),
            Ugt if number == signed_max(bits) => (Slt, 0),
            Eq | Ne if bits == 1 => {
                return Some(if (predicate == Eq) == (number != 0) { left } else { self.not(left) });
            }
            // With one bit that may be set, zero is the better number to compare with.
            Eq | Ne if unsigned.is_power_of_two() && known.possible() == unsigned => (predicate.inverse(), 0),
            _ => return self.undo_operation(predicate, left, number, bits),
        };
        Some(self.compare_number(predicate, left, number))
    }

    /// Compares the operand of `left` instead.
    fn undo_operation(&mut self, predicate: IntPredicate, left: Value, number: i64, bits: u32) -> Option<Value> {
        let (inst, op) = self.body.op_of(left)?;
        if !matches!(op, Op::Cast(_) | Op::Binary(_)) {
            return None;
        }
        let (inner, flags, is_equality) = (self.body.input(inst, 0), self.body[inst].flags, predicate.is_equality());
        let op = match op {
            Op::Cast(extension @ (CastOp::ZExt | CastOp::SExt)) => {
                let inner_bits = narrow_width(self.body.type_of(inner))?;
                let range = Known::nothing(inner_bits).cast(extension, bits);
                let predicate = if extension == CastOp::ZExt { predicate.unsigned() } else { predicate };
                return (range.min..=range.max)
                    .contains(&number)
                    .then(|| self.compare_number(predicate, inner, number));
            }
            Op::Cast(CastOp::Trunc) if flags.contains(Flags::NUW) && !predicate.is_signed() => {
                narrow_width(self.body.type_of(inner))?;
                return Some(self.compare_number(predicate, inner, (number as u64 & mask(bits)) as i64));
            }
            Op::Binary(op) => op,
            _ => return None,
        };
        let second = self.body.input(inst, 1);
        let Some(constant) = self.body.number(second) else {
            return match (op, self.body.number(inner)) {
                (Sub, Some(first)) if is_equality => {
                    Some(self.compare_number(predicate, second, first.wrapping_sub(number)))
                }
                _ if number != 0 || !self.has_one_use(left) => None,
                (Sub | Xor, _) if is_equality => Some(self.compare(predicate, inner, second)),
                (Sub, _) if predicate.is_signed() && flags.contains(Flags::NSW) => {
                    Some(self.compare(predicate, inner, second))
                }
                _ => None,
            };
        };
        // A size in bytes is zero just if the count is, which is what other tests ask about.
        let keeps_zero = match op {
            Mul | Shl => flags.intersects(Flags::NUW | Flags::NSW) && constant != 0,
            LShr | AShr | SDiv | UDiv => flags.contains(Flags::EXACT),
            _ => false,
        };
        if keeps_zero && is_equality && number == 0 {
            return Some(self.compare_number(predicate, inner, 0));
        }
        // If the result has other uses, comparing the operand would keep both alive.
        if !self.has_one_use(left) {
            return None;
        }
        let is_shift = (0..bits.into()).contains(&constant);
        let undone = match op {
            Add if is_equality => number.wrapping_sub(constant),
            Add if predicate.is_signed() && flags.contains(Flags::NSW) => {
                number.checked_sub(constant).filter(|&it| wrap(it, bits) == it)?
            }
            Xor if is_equality => number ^ constant,
            Add if flags.contains(Flags::NUW) && !predicate.is_signed() && (0..=number).contains(&constant) => {
                number - constant
            }
            LShr if is_equality && number == 0 && is_shift => {
                return Some(self.compare_number(if predicate == Eq { Ult } else { Uge }, inner, 1 << constant));
            }
            SRem if is_equality && number == 0 && constant > 0 && constant.count_ones() == 1 => {
                let low = self.binary_number(And, inner, constant - 1);
                return Some(self.compare_number(predicate, low, 0));
            }
            _ => return None,
        };
        Some(self.compare_number(predicate, inner, undone))
    }

    fn compare_values(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        if let (Some((first, extension)), Some((second, other))) =
            (self.body.as_extension(left), self.body.as_extension(right))
            && extension == other
            && self.body.type_of(first) == self.body.type_of(second)
        {
            return Some(self.compare(
                if extension == CastOp::ZExt { predicate.unsigned() } else { predicate },
                first,
                second,
            ));
        }
        // `a - b == a` and `a + b == a` only ask about `b`.
        for (one, other) in [(left, right), (right, left)].into_iter().filter(|_| predicate.is_equality()) {
            let sum = self.body.as_binary(one, Add).or_else(|| self.body.as_binary(one, Sub));
            if let Some((_, rest)) = sum.filter(|pair| pair.0 == other) {
                return Some(self.compare_number(predicate, rest, 0));
            }
        }
        let needed = match predicate {
            Eq | Ne => Flags::empty(),
            _ if predicate.is_signed() => Flags::NSW,
            _ => Flags::NUW,
        };
        let split = |value| {
            self.body.as_offset(value).filter(|sum| sum.2.contains(needed)).map_or((value, 0), |sum| (sum.0, sum.1))
        };
        let ((first, addend), (second, other_addend)) = (split(left), split(right));
        if first == second {
            return Some(self.compare_number(predicate, self.int(self.body.type_of(left), addend), other_addend));
        }
        (addend == other_addend && addend != 0 && self.has_one_use(left) && self.has_one_use(right))
            .then(|| self.compare(predicate, first, second))
    }
}
