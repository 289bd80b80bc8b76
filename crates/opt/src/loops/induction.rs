//! Induction variables, values that grow in step with them, and how often a loop runs.

use irkit_ir::analysis::Loop;
use irkit_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, GepStep, Inst, IntPredicate, Module, Op, Type, Value};

use super::{Nest, only};
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, narrow_width, wrap};
use crate::edit::edges::value_from;
use crate::edit::index_type;

/// How deep an address computation is followed.
const MAX_DEPTH: u32 = 6;

/// A loop with one way in and one way back.
#[derive(Clone, Copy)]
pub struct Simple<'a> {
    pub module: &'a Module,
    pub nest: &'a Nest,
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

/// A phi that grows by a constant each time round. A pointer's step is in bytes.
#[derive(Clone, Copy)]
pub struct Induction {
    pub phi: Inst,
    pub start: Value,
    pub next: Value,
    pub step: i64,
    /// Which of `nsw` and `nuw` the step has. A pointer that stays in bounds has `nuw`, whichever way it goes.
    pub flags: Flags,
}

/// The latch's test: the loop goes on while the variable is in this relation with the bound.
#[derive(Clone, Copy)]
pub struct Counter {
    induction: Induction,
    tests_next: bool,
    predicate: IntPredicate,
    bound: Value,
}

impl<'a> Simple<'a> {
    pub fn new(module: &'a Module, body: &Body, nest: &'a Nest, id: Loop) -> Option<Self> {
        let (preheader, header, latch) = (nest.preheader(body, id)?, nest.loops.header(id), nest.latch(id)?);
        Some(Simple { module, nest, id, preheader, header, latch })
    }

    pub fn is_invariant(&self, body: &Body, value: Value) -> bool {
        self.nest.is_invariant(body, self.id, value)
    }

    /// Makes instructions at the end of the preheader.
    pub fn in_front<'b>(&self, body: &'b mut Body) -> Builder<'b> {
        let end = body.end(self.preheader);
        Builder::before(body, end)
    }

    pub fn induction(&self, body: &Body, value: Value) -> Option<Induction> {
        let (phi, Op::Phi) = body.op_of(value).filter(|_| body.home(value) == Some(self.header))? else { return None };
        let (start, next) = (value_from(body, phi, self.preheader), value_from(body, phi, self.latch));
        let (from, step, flags) = match body.op_of(next)? {
            (inst, Op::GetElementPtr(source)) if body[phi].ty == Type::PTR && !source.is_scalable() => {
                let step =
                    self.module.data_layout.gep_offset(&self.module.constants, source, &body.operands(inst)[1..])?;
                (
                    body.input(inst, 0),
                    step,
                    if body[inst].flags.contains(Flags::INBOUNDS) { Flags::NUW } else { Flags::empty() },
                )
            }
            _ if !body[phi].ty.is_int() => return None,
            _ => body
                .as_offset(next)
                .map(|(from, step, flags)| (from, step, if step < 0 { flags - Flags::NUW } else { flags }))?,
        };
        (from == value && step != 0 && step.unsigned_abs() < 1 << 24).then_some(Induction {
            phi,
            start,
            next,
            step,
            flags,
        })
    }

    pub fn counter(&self, body: &Body) -> Option<Counter> {
        let branch = Some(body.end(self.latch)).filter(|&it| body[it].op == Op::CondBr)?;
        only(body.successors(self.latch).filter(|&to| !self.nest.loops.contains(self.id, to)))?;
        let (predicate, left, right) = body.as_icmp(body.input(branch, 0))?;
        let predicate = if body.target(branch, 1) == self.header { predicate } else { predicate.inverse() };
        let (predicate, tested, bound) = match self.is_invariant(body, right) {
            true => (predicate, left, right),
            false => (predicate.swapped(), right, Some(left).filter(|&left| self.is_invariant(body, left))?),
        };
        let mut inductions = body.phis(self.header).filter_map(|phi| self.induction(body, phi.into()));
        let induction = inductions.find(|it| it.next == tested || tested == it.phi.into())?;
        Some(Counter { induction, tests_next: induction.next == tested, predicate, bound })
    }

    /// The counter of a loop that has no other exit, and whose length can be computed in front of it.
    pub fn exact_counter(&self, body: &Body) -> Option<Counter> {
        use IntPredicate::*;
        let counter = self.counter(body).filter(|_| only(self.nest.exits(self.id)).is_some())?;
        let Induction { step, flags, .. } = counter.induction;
        let never_wraps = flags.contains(if counter.predicate.is_signed() { Flags::NSW } else { Flags::NUW });
        let layout = &self.module.data_layout;
        let has_distance = match body.type_of(counter.bound) {
            Type::PTR => layout.pointer_bits(0) == layout.index_bits(0) && !counter.predicate.is_signed(),
            ty => narrow_width(ty).is_some_and(|bits| bits >= 8),
        };
        let is_exact = match counter.predicate.unsigned() {
            Ne => step.abs() == 1 || !flags.is_empty(),
            Ult => step == 1 || step > 0 && never_wraps,
            Ugt => step == -1 || step < 0 && never_wraps,
            Ule => step > 0 && never_wraps,
            Uge => step < 0 && never_wraps,
            _ => false,
        };
        (is_exact && has_distance).then_some(counter)
    }

    /// How much a pointer, or an integer as wide as an index, grows each time round.
    pub fn stride(&self, body: &Body, value: Value) -> Option<i64> {
        self.stride_within(body, value, MAX_DEPTH)
    }

    fn stride_within(&self, body: &Body, value: Value, depth: u32) -> Option<i64> {
        if self.is_invariant(body, value) {
            return Some(0);
        }
        let ((inst, op), depth) = (body.op_of(value)?, depth.checked_sub(1)?);
        if ![Type::PTR, index_type(self.module, Type::PTR)].contains(&body[inst].ty) {
            return None;
        }
        let input = |at| self.stride_within(body, body.input(inst, at), depth);
        match op {
            Op::Phi => Some(self.induction(body, value)?.step),
            Op::Binary(BinaryOp::Add) => input(0)?.checked_add(input(1)?),
            Op::Binary(BinaryOp::Sub) => input(0)?.checked_sub(input(1)?),
            Op::Binary(BinaryOp::Mul) => input(0)?.checked_mul(body.number(body.input(inst, 1))?),
            Op::Binary(BinaryOp::Shl) => {
                input(0)?.checked_mul(1 << body.number(body.input(inst, 1)).filter(|it| (0..24).contains(it))?)
            }
            Op::GetElementPtr(source) if !source.is_scalable() => {
                let mut steps =
                    self.module.data_layout.gep_steps(&self.module.constants, source, &body.operands(inst)[1..]);
                steps.try_fold(input(0)?, |sum, step| match step {
                    GepStep::Offset(_) => Some(sum),
                    GepStep::Scaled { index, stride } => sum
                        .checked_add(self.stride_within(body, body.resolve(index), depth)?.checked_mul(stride as i64)?),
                })
            }
            _ => None,
        }
    }

    /// Computes in front of the loop what a value with a stride is the first time round.
    pub fn at_start(&self, body: &mut Body, value: Value) -> Value {
        let Some((inst, op)) = body.op_of(value).filter(|_| !self.is_invariant(body, value)) else { return value };
        if op == Op::Phi {
            return value_from(body, inst, self.preheader);
        }
        let operands: Vec<Value> =
            (0..body.operands(inst).len()).map(|at| self.at_start(body, body.input(inst, at))).collect();
        let ty = body[inst].ty;
        self.in_front(body).value(op, ty, &operands)
    }
}

impl Induction {
    /// The variable's value after so many steps.
    pub fn after(&self, module: &Module, builder: &mut Builder, steps: Value) -> Value {
        let ty = builder.type_of(self.start);
        let steps = builder.resize(steps, if ty.is_pointer() { index_type(module, ty) } else { ty }, false);
        let distance = builder.binary_int(BinaryOp::Mul, steps, self.step);
        if ty.is_pointer() { builder.gep(Type::I8, self.start, &[distance]) } else { builder.add(self.start, distance) }
    }
}

impl Counter {
    /// Computes how often the loop goes back to its header, as an unsigned number. The counter must be exact.
    pub fn repeats(&self, module: &Module, builder: &mut Builder) -> Value {
        let Induction { start, step, .. } = self.induction;
        let ty = Some(builder.type_of(start)).filter(|ty| ty.is_int()).unwrap_or_else(|| index_type(module, Type::PTR));
        let [start, bound] = [start, self.bound].map(|value| builder.cast(CastOp::PtrToInt, value, ty));
        let first = builder.binary_int(BinaryOp::Add, start, if self.tests_next { step } else { 0 });
        let distance = if step > 0 { builder.sub(bound, first) } else { builder.sub(first, bound) };
        if self.predicate == IntPredicate::Ne {
            return builder.binary_int(BinaryOp::UDiv, distance, step.abs());
        }
        let is_strict = matches!(self.predicate.unsigned(), IntPredicate::Ult | IntPredicate::Ugt);
        let covered = builder.binary_int(BinaryOp::Sub, distance, is_strict.into());
        let further = builder.binary_int(BinaryOp::UDiv, covered, step.abs());
        let repeats = builder.binary_int(BinaryOp::Add, further, 1);
        let goes_on = builder.icmp(self.predicate, first, bound);
        builder.select(goes_on, repeats, builder.int(ty, 0))
    }

    /// The most times that the loop's body runs, if that is a constant up to a limit.
    pub fn constant_length(&self, body: &Body, limit: usize) -> Option<usize> {
        let (start, bound) = (body.number(self.induction.start)?, body.number(self.bound)?);
        let bits = narrow_width(body.type_of(self.bound))?;
        (1..=limit).find(|&round| {
            let tested = start.wrapping_add(self.induction.step * (round as i64 - i64::from(!self.tests_next)));
            Known::exactly(bits, wrap(tested, bits)).compare(self.predicate, Known::exactly(bits, bound)) == Some(false)
        })
    }
}
