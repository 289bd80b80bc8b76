//! How often the tests of a loop let it go on.

use irkit_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, IntPredicate, Module, Op, Type, Value};

use super::induction::{Induction, Simple};
use super::only;
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, mask, narrow_width, signed_max, signed_min, wrap};
use crate::edit::index_type;

/// A test that each round makes: the loop goes on while the variable, plus an offset, is in this relation with the bound.
#[derive(Clone, Copy)]
pub struct Counter {
    pub block: Block,
    pub induction: Induction,
    offset: i64,
    /// The wrap flags of the step and of the offset.
    flags: Flags,
    predicate: IntPredicate,
    bound: Value,
}

impl Simple<'_> {
    /// The test that ends a block, if it counts toward its bound.
    pub fn counter_at(&self, body: &Body, block: Block) -> Option<Counter> {
        use IntPredicate::*;
        let branch = Some(body.end(block)).filter(|&it| body[it].op == Op::CondBr && self.always_runs(block))?;
        let exit = only(body.successors(block).filter(|&to| !self.nest.loops.contains(self.id, to)))?;
        let (predicate, left, right) = body.as_icmp(body.input(branch, 0))?;
        let predicate = if body.target(branch, 2) == exit { predicate } else { predicate.inverse() };
        let (predicate, tested, bound) = match self.is_invariant(body, right) {
            true => (predicate, left, right),
            false => (predicate.swapped(), right, Some(left).filter(|&left| self.is_invariant(body, left))?),
        };
        let (variable, offset, flags) = self.as_step(body, tested).unwrap_or((tested, 0, Flags::all()));
        let induction = self.induction(body, variable)?;
        let layout = &self.module.data_layout;
        let has_distance = match body.type_of(bound) {
            Type::PTR => layout.pointer_bits(0) == layout.index_bits(0) && !predicate.is_signed(),
            ty => narrow_width(ty).is_some_and(|bits| bits >= 8),
        };
        let approaches = match predicate.unsigned() {
            Ult | Ule => induction.step > 0,
            Ugt | Uge => induction.step < 0,
            _ => predicate == Ne,
        };
        (has_distance && approaches).then_some(Counter {
            block,
            induction,
            offset,
            flags: flags & induction.flags,
            predicate,
            bound,
        })
    }

    /// The blocks that the loop can be left from, once for each edge.
    pub fn exiting(&self) -> impl Iterator<Item = Block> {
        self.nest.exits(self.id).map(|exit| exit.0)
    }

    /// The counter of a loop that has no other exit, and that is left as soon as its [`repeats`](Counter::repeats) are done.
    pub fn exact_counter(&self, body: &Body) -> Option<Counter> {
        self.counter_at(body, only(self.exiting())?).filter(|counter| counter.is_exact(*self, body))
    }
}

impl Counter {
    /// Whether what is tested is the variable after its step.
    pub fn tests_next(&self) -> bool {
        self.offset == self.induction.step && self.flags == self.induction.flags
    }

    /// Whether the variable cannot pass the bound unnoticed.
    fn is_exact(&self, Simple { module, nest, .. }: Simple, body: &Body) -> bool {
        use IntPredicate::*;
        let (step, is_signed) = (self.induction.step, self.predicate.is_signed());
        let is_strict = matches!(self.predicate.unsigned(), Ne | Ult | Ugt);
        let promises = if is_signed {
            Flags::NSW
        } else if self.predicate == Ne {
            Flags::NSW | Flags::NUW
        } else {
            Flags::NUW
        };
        if self.flags.intersects(promises) || is_strict && step.abs() == 1 {
            return true;
        }
        let mut knowledge = nest.knowledge();
        let Some(bound) = knowledge.of(module, body, self.bound) else { return false };
        // How far the last value that passes the test may be stepped beyond the bound.
        let beyond = step.abs() - i64::from(is_strict);
        match (self.predicate, step > 0) {
            (Ne, _) => {
                let is_multiple = |known: Known| known.zeros.trailing_ones() >= step.trailing_zeros();
                step.unsigned_abs().is_power_of_two()
                    && self.offset % step == 0
                    && is_multiple(bound)
                    && knowledge.of(module, body, self.induction.start).is_some_and(is_multiple)
            }
            (_, true) if is_signed => bound.max <= signed_max(bound.bits) - beyond,
            (_, false) if is_signed => bound.min >= signed_min(bound.bits) + beyond,
            (_, true) => bound.high <= mask(bound.bits) - beyond as u64,
            (_, false) => bound.low >= beyond as u64,
        }
    }

    /// Computes a number of rounds, unsigned, in all of which the test passes.
    pub fn repeats(&self, module: &Module, builder: &mut Builder) -> Value {
        let Induction { start, step, .. } = self.induction;
        let ty = Some(builder.type_of(start)).filter(|ty| ty.is_int()).unwrap_or_else(|| index_type(module, Type::PTR));
        let [start, bound] = [start, self.bound].map(|value| builder.cast(CastOp::PtrToInt, value, ty));
        let first = builder.binary_int(BinaryOp::Add, start, self.offset);
        if self.predicate == IntPredicate::Ne {
            let whole = if step > 0 { builder.sub(bound, start) } else { builder.sub(start, bound) };
            let distance = builder.binary_int(BinaryOp::Sub, whole, self.offset.wrapping_mul(step.signum()));
            return builder.binary_int(BinaryOp::UDiv, distance, step.abs());
        }
        let distance = if step > 0 { builder.sub(bound, first) } else { builder.sub(first, bound) };
        let is_strict = matches!(self.predicate.unsigned(), IntPredicate::Ult | IntPredicate::Ugt);
        let covered = builder.binary_int(BinaryOp::Sub, distance, is_strict.into());
        let further = builder.binary_int(BinaryOp::UDiv, covered, step.abs());
        let repeats = builder.binary_int(BinaryOp::Add, further, 1);
        let goes_on = builder.icmp(self.predicate, first, bound);
        builder.select(goes_on, repeats, builder.int(ty, 0))
    }

    /// About the most rounds that the test allows, if the ranges of its ends tell. It only says what is worth doing.
    pub fn likely_limit(&self, Simple { module, nest, .. }: Simple, body: &Body) -> Option<u64> {
        let (Induction { start, step, .. }, mut knowledge) = (self.induction, nest.knowledge());
        let (low, high) = if step > 0 { (start, self.bound) } else { (self.bound, start) };
        let distance = match body.definition(high) {
            Some((Op::GetElementPtr(element), &[base, index]))
                if body.resolve(base) == low && !element.is_scalable() =>
            {
                knowledge
                    .of(module, body, body.resolve(index))?
                    .high
                    .checked_mul(module.data_layout.alloc_size(element))?
            }
            _ => {
                let (low, high) = (knowledge.of(module, body, low)?, knowledge.of(module, body, high)?);
                high.max.abs_diff(low.min).min(high.high.abs_diff(low.low))
            }
        };
        Some(distance / step.unsigned_abs())
    }

    /// The start and the bound as numbers. Pointers count from the object that both are in.
    fn constant_ends(&self, module: &Module, body: &Body) -> Option<(i64, i64, u32)> {
        if body.type_of(self.bound).is_int() {
            return Some((
                body.number(self.induction.start)?,
                body.number(self.bound)?,
                narrow_width(body.type_of(self.bound))?,
            ));
        }
        let [start, bound] =
            [self.induction.start, self.bound].map(|it| crate::analysis::address::Address::of(module, body, it));
        let distance = start.distance_to(&bound).filter(|it| it.unsigned_abs() < 1 << 24)?;
        (self.predicate == IntPredicate::Ne).then_some((0, distance, 64))
    }

    /// The round, counted from 1, in which the test fails, if that is a constant up to a limit.
    pub fn constant_length(&self, module: &Module, body: &Body, limit: usize) -> Option<usize> {
        let (start, bound, bits) = self.constant_ends(module, body)?;
        (1..=limit).find(|&round| {
            let tested = start.wrapping_add(self.offset).wrapping_add(self.induction.step * (round as i64 - 1));
            Known::exactly(bits, wrap(tested, bits)).compare(self.predicate, Known::exactly(bits, bound)) == Some(false)
        })
    }
}
