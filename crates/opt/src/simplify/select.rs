//! Rules for `select`.

use irkit_ir::BinaryOp::{And, Or};
use irkit_ir::IntPredicate::*;
use irkit_ir::{CastOp, Flags, Inst, Intrinsic, Op, Type, Value};

use super::Walk;
use crate::analysis::KINDS;
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, narrow_width, signed_max, signed_min, wrap};

impl Walk<'_> {
    pub(super) fn select_rules(&mut self, inst: Inst) -> Option<Value> {
        let [condition, if_true, if_false] = [0, 1, 2].map(|at| self.operand(at));
        let (ty, constants) = (self.body[inst].ty, &*self.module.constants);
        if let Some(number) = self.body.number(condition).or(constants.is_undef_or_poison(condition).then_some(0)) {
            return Some(if number != 0 { if_true } else { if_false });
        }
        for (one, other) in [(if_true, if_false), (if_false, if_true)] {
            if one == other || constants.is_poison(other) || constants.is_undef(other) && self.is_well_defined(one) {
                return Some(one);
            }
        }
        if let Some(inverse) = self.body.as_not(condition) {
            self.body.set_attachment(inst, KINDS.profile, None);
            return self.edit(Op::Select, &[inverse, if_false, if_true]);
        }
        let arm = |value: Value, at: usize| match self.body.as_select(value) {
            _ if value == condition => self.int(ty, (at == 1).into()),
            Some(inner) if inner[0] == condition => inner[at],
            _ => value,
        };
        let arms = [condition, arm(if_true, 1), arm(if_false, 2)];
        if arms != [condition, if_true, if_false] {
            return self.edit(Op::Select, &arms);
        }
        if let Some(general) = self.general_arm(condition, if_true, if_false) {
            return Some(general);
        }
        if ty == Type::I1 {
            return self.settle_arm(arms).or_else(|| self.select_condition(condition, if_true, if_false));
        }
        narrow_width(ty).filter(|&bits| bits > 1 && self.body.type_of(condition).has_shape_of(ty))?;
        match (self.body.number(if_true), self.body.number(if_false)) {
            (Some(1), Some(0)) => Some(self.cast(CastOp::ZExt, condition, ty)),
            (Some(-1), Some(0)) => Some(self.cast(CastOp::SExt, condition, ty)),
            (Some(0), Some(other @ (1 | -1))) => {
                let inverse = self.not(condition);
                Some(self.cast(if other == 1 { CastOp::ZExt } else { CastOp::SExt }, inverse, ty))
            }
            _ => self
                .select_by_comparison(condition, if_true, if_false)
                .or_else(|| self.clamp(condition, if_true, if_false))
                .or_else(|| self.floored_difference(condition, if_true, if_false)),
        }
    }

    /// An arm that compares another choice by the same condition, and is decided where it is chosen. The end of Rust's
    /// `a..=b` is such: `i < n ? (i < n ? i + 1 : i) > n : true`.
    fn settle_arm(&mut self, mut operands: [Value; 3]) -> Option<Value> {
        let condition = operands[0];
        let (at, outcome) = [1, 2].into_iter().find_map(|at| {
            let (predicate, left, right) = self.body.as_icmp(operands[at])?;
            let inner = self.body.as_select(left).filter(|inner| inner[0] == condition)?;
            Some((at, self.decide_given(condition, at == 1, (predicate, inner[at], right))?))
        })?;
        operands[at] = Value::bool(outcome);
        self.edit(Op::Select, &operands)
    }

    /// `x > y ? x - y : 0`.
    fn floored_difference(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let (predicate, left, right) = self.body.as_icmp(condition)?;
        let (predicate, difference) = match (self.body.number(if_true), self.body.number(if_false)) {
            (_, Some(0)) => (predicate, if_true),
            (Some(0), _) => (predicate.inverse(), if_false),
            _ => return None,
        };
        let (greater, less) = match predicate {
            Ugt | Uge => (left, right),
            Ult | Ule => (right, left),
            _ => return None,
        };
        let is_difference = self.body.as_binary(difference, irkit_ir::BinaryOp::Sub)? == (greater, less);
        (is_difference && self.has_one_use(difference)).then(|| self.call(Intrinsic::UsubSat, &[greater, less]))
    }

    /// The arm that gives the other's constant anyway where a value equals a constant, as in `x == 1 ? 0 : x - 1`.
    fn general_arm(&self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let (predicate, subject, tested) = self.body.as_icmp(condition).filter(|test| test.0.is_equality())?;
        let (special, general) = if predicate == Eq { (if_true, if_false) } else { (if_false, if_true) };
        if tested == Value::NULL {
            return (special == tested && general == subject).then_some(general);
        }
        let ((from, addend, flags), number) = (self.body.as_offset(general)?, self.body.number(tested)?);
        // Either extension keeps a number that is not negative.
        (from == subject || number >= 0 && self.body.as_extension(from)?.0 == subject).then_some(())?;
        let bits = narrow_width(self.body.type_of(from))?;
        let never_wraps =
            Known::exactly(bits, number).wrap_flags(irkit_ir::BinaryOp::Add, Known::exactly(bits, addend));
        let is_plain = self.body.as_binary(general, Or).is_none() && never_wraps.contains(flags);
        (is_plain && self.body.number(special) == Some(wrap(number.wrapping_add(addend), bits))).then_some(general)
    }

    /// A select is an `and` or `or` that hides poison in the operand that it does not need.
    fn select_condition(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let (op, other) = match (if_true, if_false) {
            (other, Value::FALSE) => (And, other),
            (Value::TRUE, other) => (Or, other),
            (Value::FALSE, Value::TRUE) => return Some(self.not(condition)),
            (Value::FALSE, _) | (_, Value::TRUE) if self.has_one_use(condition) => {
                let (predicate, left, right) = self.body.as_icmp(condition)?;
                let inverse = self.compare(predicate.inverse(), left, right);
                // A negation would be taken off again.
                return self.body.as_not(inverse).is_none().then(|| self.select(inverse, if_false, if_true));
            }
            _ => return None,
        };
        if self.is_well_defined(other) {
            return Some(self.binary(op, condition, other));
        }
        self.join_conditions(op, condition, other, true)
    }

    /// `x < 0 ? 0 : min(x, 255)` is `min(max(x, 0), 255)`, and the same the other way round.
    fn clamp(&mut self, condition: Value, limit: Value, otherwise: Value) -> Option<Value> {
        let (predicate, value, bound) = self.body.as_icmp(condition).filter(|test| test.2 == limit)?;
        let (first, second) = match predicate {
            Slt => (Intrinsic::Smax, Intrinsic::Smin),
            Sgt => (Intrinsic::Smin, Intrinsic::Smax),
            _ => return None,
        };
        let call = otherwise.as_inst().filter(|&call| self.body.intrinsic(self.module, call) == Some(second))?;
        let other = Some(self.body.input(call, 2)).filter(|_| self.body.input(call, 1) == value)?;
        let order = self.body.number(bound)?.cmp(&self.body.number(other)?);
        (order.is_lt() == (predicate == Slt) && self.has_one_use(otherwise)).then(|| {
            let inner = self.call(first, &[value, limit]);
            self.call(second, &[inner, other])
        })
    }

    fn select_by_comparison(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        let (predicate, left, right) = self.body.as_icmp(condition)?;
        [(predicate, left, right), (predicate.swapped(), right, left)].into_iter().find_map(
            |(predicate, left, right)| {
                // Turned so that `left` is chosen when the predicate holds.
                let (predicate, other) = match left {
                    _ if left == if_true => (predicate, if_false),
                    _ if left == if_false => (predicate.inverse(), if_true),
                    _ => return None,
                };
                let bits = narrow_width(self.body.type_of(left))?;
                let bound = self.body.number(right);
                if self.body.as_negation(other) == Some(left) {
                    let is_absolute = matches!((predicate, bound?), (Sgt, -1 | 0) | (Sge, 0 | 1));
                    let never_least = self.body.flags_of(other).contains(Flags::NSW);
                    return is_absolute.then(|| self.call(Intrinsic::Abs, &[left, Value::bool(never_least)]));
                }
                // `x < 10` is also `x <= 9`, and `x >= 10` is also `x > 9`.
                let step = if matches!(predicate.unsigned(), Ult | Uge) { -1 } else { 1 };
                let edges = if predicate.is_signed() { [signed_min(bits), signed_max(bits)] } else { [0, -1] };
                let neighbor =
                    bound.filter(|&bound| bound != edges[usize::from(step == 1)]).map(|bound| bound.wrapping_add(step));
                let is_neighbor = !predicate.is_equality() && neighbor.is_some() && neighbor == self.body.number(other);
                let intrinsic = match predicate {
                    _ if other != right && !is_neighbor => return None,
                    Eq => return Some(other),
                    Ne => return Some(left),
                    Slt | Sle => Intrinsic::Smin,
                    Sgt | Sge => Intrinsic::Smax,
                    Ult | Ule => Intrinsic::Umin,
                    Ugt | Uge => Intrinsic::Umax,
                };
                Some(self.call(intrinsic, &[left, other]))
            },
        )
    }
}
