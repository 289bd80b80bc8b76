//! Chains of comparisons, by which bounds checks go: from `i < n` and `n <= len` follows `i < len`.
//!
//! The one question is whether `a <= b + slack` holds between whole numbers. Either side is replaced by a bound that a
//! branch or its own computation gives, until the two are the same value or their ranges decide.
//!
//! Each step keeps the goal sufficient: from `a <= u + k` and `u <= b + slack - k` follows `a <= b + slack`, and likewise
//! for a lower bound of `b`. Sums are taken in `i128`, so only the program's own operations can wrap, and one of those
//! gives a bound only on the side where wrapping cannot break it, or if its flags or ranges rule wrapping out.

use irkit_ir::BinaryOp::*;
use irkit_ir::{CastOp, Flags, Inst, IntPredicate, Intrinsic, Op, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::shapes::Shapes;

/// How many pairs of values one proof may look at, and how long its chain may be.
const MAX_STEPS: u32 = 20;
const MAX_CHAIN: u32 = 4;

/// Other values that bound one, each with what must be added to it.
type Bounds = SmallVec<[(Value, i128); 8]>;

struct Proof {
    is_signed: bool,
    steps: u32,
}

impl Walk<'_> {
    /// The outcome of a comparison of two integers, if a chain gives it.
    pub(super) fn decide_by_order(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        let mut proves = |left, right, slack| {
            self.is_at_most(
                &mut Proof { is_signed: predicate.is_signed(), steps: MAX_STEPS },
                left,
                right,
                slack,
                MAX_CHAIN,
            )
        };
        match predicate.unsigned() {
            IntPredicate::Ult if proves(left, right, -1) => Some(true),
            IntPredicate::Ult => proves(right, left, 0).then_some(false),
            IntPredicate::Eq => (proves(left, right, -1) || proves(right, left, -1)).then_some(false),
            IntPredicate::Ugt => self.decide_by_order(predicate.swapped(), right, left),
            _ => self.decide_by_order(predicate.inverse(), left, right).map(|holds| !holds),
        }
    }

    pub(super) fn is_unsigned_at_most(&mut self, left: Value, right: Value) -> bool {
        self.is_at_most(&mut Proof { is_signed: false, steps: MAX_STEPS }, left, right, 0, MAX_CHAIN)
    }

    fn limits(&mut self, proof: &Proof, value: Value) -> Option<(i128, i128)> {
        let known = self.known(value)?;
        Some(if proof.is_signed { (known.min.into(), known.max.into()) } else { (known.low.into(), known.high.into()) })
    }

    fn is_at_most(&mut self, proof: &mut Proof, left: Value, right: Value, slack: i128, chain: u32) -> bool {
        if left == right || proof.steps == 0 {
            return left == right && slack >= 0;
        }
        proof.steps -= 1;
        if chain < MAX_CHAIN
            && let Some((one, other)) = self.limits(proof, left).zip(self.limits(proof, right))
            && (one.1 <= other.0 + slack || one.0 > other.1 + slack)
        {
            return one.1 <= other.0 + slack;
        }
        // Two values that differ, and of which one is at most the other, are at least one apart.
        let differ = slack == -1 && self.facts(left).any(|it| it.other == right && it.predicate == IntPredicate::Ne);
        let (slack, Some(chain)) = (slack + i128::from(differ), chain.checked_sub(1)) else { return false };
        let upper = self.bounds(proof, left, true);
        upper.into_iter().any(|(bound, addend)| self.is_at_most(proof, bound, right, slack - addend, chain)) || {
            let lower = self.bounds(proof, right, false);
            lower.into_iter().any(|(bound, addend)| self.is_at_most(proof, left, bound, slack + addend, chain))
        }
    }

    fn bounds(&mut self, proof: &Proof, value: Value, is_upper: bool) -> Bounds {
        let (mut bounds, Some(inst)) = (Bounds::new(), value.as_inst()) else { return Bounds::new() };
        // Each fact is noted for both of its values, so it is enough to follow them from one side.
        for fact in self.facts(value).filter(|fact| is_upper && !fact.other.is_constant()) {
            match fact.predicate.unsigned() {
                IntPredicate::Eq => bounds.push((fact.other, 0)),
                _ if fact.predicate.is_signed() != proof.is_signed => {}
                IntPredicate::Ult => bounds.push((fact.other, -1)),
                IntPredicate::Ule => bounds.push((fact.other, 0)),
                _ => {}
            }
        }
        if let Some((inner, addend, flags)) = self.body.as_offset(value) {
            // A sum that wraps ends up on the other side of the true one, so one of the two bounds always holds.
            let fits = match proof.is_signed {
                true => flags.contains(Flags::NSW),
                false if addend > 0 => flags.contains(Flags::NUW),
                false => self.limits(proof, inner).is_some_and(|limits| limits.0 + i128::from(addend) >= 0),
            };
            bounds.extend((fits || is_upper == (addend > 0)).then_some((inner, addend.into())));
        } else if self.body[inst].op == Op::Phi {
            bounds.extend(self.start_of_steps(proof, inst, is_upper).map(|start| (start, 0)));
        } else {
            self.bounds_by_operation(proof, inst, is_upper, &mut bounds);
        }
        bounds
    }

    fn bounds_by_operation(&mut self, proof: &Proof, inst: Inst, is_upper: bool, bounds: &mut Bounds) {
        let (body, stays) = (&*self.body, self.body[inst].flags.contains(Flags::NUW));
        let (operands, addend) = match (body[inst].op, proof.is_signed, is_upper) {
            (Op::Call(_), ..) => match (body.intrinsic(self.module, inst), proof.is_signed, is_upper) {
                (Some(Intrinsic::Umin), false, true) | (Some(Intrinsic::Umax), false, false) => (1..3, 0),
                (Some(Intrinsic::Smin), true, true) | (Some(Intrinsic::Smax), true, false) => (1..3, 0),
                (Some(Intrinsic::UsubSat), false, true) => (1..2, 0),
                _ => return,
            },
            (Op::Binary(And), false, true) | (Op::Binary(Or), false, false) => (0..2, 0),
            (Op::Binary(Add), false, false) if stays => (0..2, 0),
            (Op::Binary(LShr | UDiv), false, true) => (0..1, 0),
            (Op::Binary(URem), false, true) => (1..2, -1),
            (Op::Binary(Sub), false, true) if stays => {
                let (whole, part) = (body.input(inst, 0), body.input(inst, 1));
                return bounds.extend(self.limits(proof, part).map(|limits| (whole, -limits.0)));
            }
            (Op::Cast(CastOp::ZExt), false, _) | (Op::Cast(CastOp::SExt), true, _) => (0..1, 0),
            _ => return,
        };
        bounds.extend(operands.map(|at| (body.input(inst, at), addend)).filter(|bound| !bound.0.is_constant()));
    }

    /// The first value of a phi that only ever falls, or only ever rises. That value is the same in all rounds.
    fn start_of_steps(&self, proof: &Proof, phi: Inst, falls: bool) -> Option<Value> {
        let (body, &[first, _, second, _]) = (&*self.body, self.body.operands(phi)) else { return None };
        let moves = |next: Value| match body.as_offset(next) {
            Some((from, step, flags)) if proof.is_signed => {
                from == phi.into() && flags.contains(Flags::NSW) && (step < 0) == falls
            }
            _ if proof.is_signed || !body.flags_of(next).contains(Flags::NUW) => false,
            _ => body.as_binary(next, if falls { Sub } else { Add }).is_some_and(|pair| pair.0 == phi.into()),
        };
        let [first, second] = [first, second].map(|value| body.resolve(value));
        let start = if moves(first) { second } else { moves(second).then_some(first)? };
        self.tables.flow.is_defined_above(body, start, body.block_of(phi)?).then_some(start)
    }
}
