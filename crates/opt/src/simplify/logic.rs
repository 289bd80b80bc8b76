//! Rules for `and`, `or` and `xor`, and for pairs of comparisons.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, Flags, IntPredicate, Intrinsic, Op, Type, Value};

use super::Walk;
use super::arithmetic::Operation;
use crate::analysis::shapes::{Shapes, implied, mask, narrow_width, signed_min};

/// The numbers from `start` on, wrapping, that a test of `subject` accepts. There are `count`: neither none nor all.
#[derive(Clone, Copy)]
struct Interval {
    subject: Value,
    start: u64,
    count: u64,
    all: u64,
}

impl Interval {
    fn complement(self) -> Interval {
        Interval {
            start: self.start.wrapping_add(self.count) & self.all,
            count: self.count.wrapping_neg() & self.all,
            ..self
        }
    }

    /// The union, if the other starts inside this one or right after it. The count may then be that of all numbers.
    fn extended(self, other: Interval) -> Option<(u64, u128)> {
        let gap = other.start.wrapping_sub(self.start) & self.all;
        (gap <= self.count).then(|| (self.start, (u128::from(gap) + u128::from(other.count)).max(self.count.into())))
    }
}

impl Walk<'_> {
    pub(super) fn logic_rules(&mut self, it: Operation) -> Option<Value> {
        let Operation { op, ty, left, right, known_left, known_right, .. } = it;
        for (one, known, other, other_known) in
            [(left, known_left, right, known_right), (right, known_right, left, known_left)]
        {
            match op {
                And if known.possible() & !other_known.ones == 0 => return Some(one),
                Or if other_known.possible() & !known.ones == 0 => return Some(one),
                _ if self.body.as_not(one) == Some(other) => return Some(self.int(ty, if op == And { 0 } else { -1 })),
                _ => {}
            }
            if let Some((inst, Op::Binary(inner @ (And | Or | Xor)))) = self.body.op_of(one)
                && let Some(at) = (0..2).find(|&at| self.body.input(inst, at) == other)
            {
                match (inner, op) {
                    (Xor, Xor) => return Some(self.body.input(inst, 1 - at)),
                    (And, And) | (Or, Or) => return Some(one),
                    (And, Or) | (Or, And) => return Some(other),
                    _ => {}
                }
            }
        }
        let result = match it.number {
            Some(number) => self.mask_rules(it, number),
            None if ty == Type::I1 && op != Xor => self.join_conditions(op, left, right, false),
            None => self.rotation(it).or_else(|| self.narrow_logic(it)),
        };
        if result.is_none() && op == Or && known_left.possible() & known_right.possible() == 0 {
            self.add_flags(Flags::DISJOINT);
        }
        result
    }

    /// The operand of an `or` or `xor` that alone has any of the wanted bits. So a pair that was packed into one integer
    /// comes apart again.
    pub(super) fn sole_source(&mut self, value: Value, wanted: u64) -> Option<Value> {
        let (first, second) = self.body.as_binary(value, Or).or_else(|| self.body.as_binary(value, Xor))?;
        let adds_nothing =
            |&(_, other): &(Value, Value)| self.known(other).is_some_and(|it| it.possible() & wanted == 0);
        [(first, second), (second, first)].into_iter().find(adds_nothing).map(|pair| pair.0)
    }

    fn mask_rules(&mut self, it: Operation, number: i64) -> Option<Value> {
        let Operation { op, ty, bits, left, .. } = it;
        if op == And
            && let Some(source) = self.sole_source(left, number as u64)
        {
            return Some(self.binary_number(And, source, number));
        }
        let (inst, inner_op) = self.body.op_of(left)?;
        let is_not = op == Xor && number == -1;
        match inner_op {
            Op::ICmp(predicate) if is_not && self.has_one_use(left) => {
                Some(self.compare(predicate.inverse(), self.body.input(inst, 0), self.body.input(inst, 1)))
            }
            Op::FCmp(predicate) if is_not && self.has_one_use(left) => {
                let operands = [0, 1].map(|at| self.body.input(inst, at));
                Some(self.emit(Op::FCmp(predicate.inverse()), self.body[inst].flags, ty, &operands))
            }
            Op::Cast(extension @ (CastOp::ZExt | CastOp::SExt)) => {
                let inner = self.body.input(inst, 0);
                let inner_bits = narrow_width(self.body.type_of(inner))?;
                let is_within = number as u64 & mask(bits) <= mask(inner_bits);
                let is_better = if extension == CastOp::SExt { op == And } else { op == And || inner_bits == 1 };
                (is_within && is_better && self.has_one_use(left)).then(|| {
                    let narrow = self.binary_number(op, inner, number);
                    self.cast(CastOp::ZExt, narrow, ty)
                })
            }
            Op::Binary(inner_op) => {
                let (inner, first) = self.body.as_binary_number(left, inner_op)?;
                let wanted = number as u64 & mask(bits);
                Some(match (inner_op, op) {
                    (And, And) => self.binary_number(And, inner, first & number),
                    (Or, Or) => self.binary_number(Or, inner, first | number),
                    (Xor, Xor) => self.binary_number(Xor, inner, first ^ number),
                    (And, Or) if first | number == -1 => self.binary_number(Or, inner, number),
                    (Add, And) if wanted <= mask(first.trailing_zeros()) => self.binary_number(And, inner, number),
                    (Add, Xor) if is_not => self.subtract_from(!first, inner),
                    (AShr, And)
                        if (0..bits.into()).contains(&first)
                            && wanted <= mask(bits) >> first
                            && self.has_one_use(left) =>
                    {
                        let shifted = self.binary_number(LShr, inner, first);
                        self.binary_number(And, shifted, number)
                    }
                    _ => return None,
                })
            }
            _ => None,
        }
    }

    fn rotation(&mut self, it: Operation) -> Option<Value> {
        let parts = |one, other| self.body.as_binary_number(one, Shl).zip(self.body.as_binary_number(other, LShr));
        let ((high, up), (low, down)) = parts(it.left, it.right).or_else(|| parts(it.right, it.left))?;
        let is_rotation = it.op == Or && high == low && up > 0 && down == i64::from(it.bits) - up && down > 0;
        (is_rotation && it.bits.is_power_of_two())
            .then(|| self.call(Intrinsic::Fshl, &[high, high, self.int(it.ty, up)]))
    }

    fn narrow_logic(&mut self, it: Operation) -> Option<Value> {
        let ((left, extension), (right, other)) = (self.body.as_extension(it.left)?, self.body.as_extension(it.right)?);
        let is_alike = extension == other && self.body.type_of(left) == self.body.type_of(right);
        (is_alike && self.has_one_use(it.left) && self.has_one_use(it.right)).then(|| {
            let narrow = self.binary(it.op, left, right);
            self.cast(extension, narrow, it.ty)
        })
    }

    fn interval(&self, condition: Value) -> Option<Interval> {
        let (predicate, mut subject, bound) = self.body.as_icmp(condition)?;
        let (bound, bits) = (self.body.number(bound)?, narrow_width(self.body.type_of(subject))?);
        let least = if predicate.is_signed() { signed_min(bits) } else { 0 };
        let (mut start, end) = match predicate.unsigned() {
            IntPredicate::Eq => (bound, bound.wrapping_add(1)),
            IntPredicate::Ne => (bound.wrapping_add(1), bound),
            IntPredicate::Ult => (least, bound),
            IntPredicate::Ugt => (bound.wrapping_add(1), least),
            _ => return None,
        };
        let (count, all) = (end.wrapping_sub(start) as u64 & mask(bits), mask(bits));
        if let Some((inner, addend, _)) = self.body.as_offset(subject) {
            (subject, start) = (inner, start.wrapping_sub(addend));
        }
        (count != 0).then_some(Interval { subject, start: start as u64 & all, count, all })
    }

    /// One condition for the `and` or `or` of two. If `is_lazy`, poison in the second counts only where the first does
    /// not decide.
    pub(super) fn join_conditions(
        &mut self,
        op: BinaryOp,
        first: Value,
        second: Value,
        is_lazy: bool,
    ) -> Option<Value> {
        if let Some(joined) = self.join_float_conditions(op, first, second) {
            return Some(joined);
        }
        let ((one, left, right), (other, other_left, other_right)) =
            (self.body.as_icmp(first)?, self.body.as_icmp(second)?);
        if (left, right) == (other_left, other_right)
            && let Some(outcome) = implied(if op == And { one } else { one.inverse() }, other)
        {
            return Some(if outcome == (op == And) { first } else { Value::bool(outcome) });
        }
        let orient = |interval: Interval| if op == And { interval.complement() } else { interval };
        let intervals = self.interval(first).zip(self.interval(second)).filter(|pair| pair.0.subject == pair.1.subject);
        if let Some((one, other)) = intervals.map(|(one, other)| (orient(one), orient(other))) {
            let (start, count) = one.extended(other).or_else(|| other.extended(one))?;
            if count > one.all.into() {
                return Some(Value::bool(op == Or));
            }
            let union = orient(Interval { start, count: count as u64, ..one });
            let shifted = self.binary_number(Add, one.subject, (union.start as i64).wrapping_neg());
            return Some(self.compare_number(IntPredicate::Ult, shifted, union.count as i64));
        }
        // Two values are both zero if their union is.
        let tests_zero = one == other && one == if op == And { IntPredicate::Eq } else { IntPredicate::Ne };
        let are_zeros = right == other_right && self.body.number(right) == Some(0);
        (tests_zero && are_zeros && !is_lazy && self.has_one_use(first) && self.has_one_use(second)).then(|| {
            let union = self.binary(Or, left, other_left);
            self.compare(one, union, right)
        })
    }
}
