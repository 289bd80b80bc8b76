//! Induction variables, and the values that are linear in them. Trip counts, closed forms, dependences, unrolling and
//! vectorizing all rest on this.

use irkit_ir::analysis::Loop;
use irkit_ir::{BinaryOp, Block, Body, Builder, CastOp, Flags, GepStep, Inst, Module, Op, Type, Value};
use smallvec::SmallVec;

use super::Nest;
use crate::analysis::address::as_gep;
use crate::analysis::effects::is_speculatable;
use crate::analysis::shapes::{Shapes, mask, wrap};
use crate::edit::edges::value_from;
use crate::edit::index_type;

/// How deep a computation is followed.
const MAX_DEPTH: u32 = 7;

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

/// A value as it is, or extended to the width of an index.
type Term = (Value, Option<CastOp>);

/// An address or an index, as a sum of multiples of invariants and induction variables.
#[derive(Clone, Default)]
pub struct Linear {
    terms: SmallVec<[(Term, i64); 4]>,
    offset: i64,
    /// How much it grows each time round.
    pub stride: i64,
    /// It is linear only because an operation in the loop promises not to wrap. That says nothing of a round in which
    /// the value is not used.
    pub rests_on_promise: bool,
}

impl Linear {
    /// How far the other is ahead of this one, if that is the same constant in every round.
    pub fn distance_to(&self, other: &Linear) -> Option<i64> {
        let is_alike =
            self.terms.len() == other.terms.len() && self.terms.iter().all(|term| other.terms.contains(term));
        other.offset.checked_sub(self.offset).filter(|_| is_alike)
    }

    /// Computes how far the other is ahead in the first round. What both have cancels, so an outer loop often leaves it alone.
    pub fn first_distance_to(&self, other: &Linear, simple: Simple, builder: &mut Builder) -> Option<Value> {
        let (mut difference, ty) = (other.clone(), index_type(simple.module, Type::PTR));
        self.terms.iter().try_for_each(|&(term, factor)| difference.add(term, factor.checked_neg()?))?;
        let mut sum = builder.int(ty, other.offset.wrapping_sub(self.offset));
        for &((value, extension), factor) in difference.terms.iter().filter(|term| term.1 != 0) {
            let first = simple.at_round(builder, value, None);
            let number = builder.cast(extension.unwrap_or(CastOp::PtrToInt), first, ty);
            let part = builder.binary_int(BinaryOp::Mul, number, factor);
            sum = builder.add(sum, part);
        }
        Some(sum)
    }

    fn add(&mut self, term: Term, factor: i64) -> Option<()> {
        match self.terms.iter_mut().find(|known| known.0 == term) {
            Some(known) => known.1 = known.1.checked_add(factor)?,
            None => self.terms.push((term, factor)),
        }
        Some(())
    }
}

impl<'a> Simple<'a> {
    pub fn new(module: &'a Module, body: &Body, nest: &'a Nest, id: Loop) -> Option<Self> {
        let (preheader, header, latch) = (nest.preheader(body, id)?, nest.loops.header(id), nest.latch(id)?);
        Some(Simple { module, nest, id, preheader, header, latch })
    }

    pub fn blocks(&self) -> &'a [Block] {
        self.nest.loops.blocks(self.id)
    }

    pub fn is_invariant(&self, body: &Body, value: Value) -> bool {
        self.nest.is_invariant(body, self.id, value)
    }

    /// Whether a block runs in every round that is completed.
    pub fn always_runs(&self, block: Block) -> bool {
        self.nest.flow.dominators.dominates(block, self.latch)
    }

    /// Makes instructions at the end of the preheader.
    pub fn in_front<'b>(&self, body: &'b mut Body) -> Builder<'b> {
        let end = body.end(self.preheader);
        Builder::before(body, end)
    }

    /// A value plus a constant, or a pointer plus so many bytes, with the wrap flags that hold.
    pub fn as_step(&self, body: &Body, value: Value) -> Option<(Value, i64, Flags)> {
        match body.op_of(value)? {
            (inst, Op::GetElementPtr(source)) if body[inst].ty == Type::PTR && !source.is_scalable() => {
                let step =
                    self.module.data_layout.gep_offset(&self.module.constants, source, &body.operands(inst)[1..])?;
                let stays = body[inst].flags.contains(Flags::INBOUNDS);
                Some((body.input(inst, 0), step, if stays { Flags::NUW } else { Flags::empty() }))
            }
            (inst, _) if !body[inst].ty.is_int() => None,
            _ => body
                .as_offset(value)
                .map(|(from, step, flags)| (from, step, if step < 0 { flags - Flags::NUW } else { flags })),
        }
    }

    pub fn induction(&self, body: &Body, value: Value) -> Option<Induction> {
        let (phi, Op::Phi) = body.op_of(value).filter(|_| body.home(value) == Some(self.header))? else { return None };
        let (start, next) = (value_from(body, phi, self.preheader), value_from(body, phi, self.latch));
        let (from, step, flags) = self.as_step(body, next)?;
        (from == value && step != 0 && step.unsigned_abs() < 1 << 24).then_some(Induction {
            phi,
            start,
            next,
            step,
            flags,
        })
    }

    /// For a pointer, or an integer as wide as an index.
    pub fn linear(&self, body: &Body, value: Value) -> Option<Linear> {
        let (mut sum, index) = (Linear::default(), index_type(self.module, Type::PTR));
        [Type::PTR, index].contains(&body.type_of(value)).then_some(())?;
        self.gather(body, (value, None), 1, MAX_DEPTH, &mut sum)?;
        sum.terms.retain(|term| term.1 != 0);
        sum.offset = wrap(sum.offset, index.int_bits()?.min(64));
        Some(sum).filter(|sum| sum.stride.unsigned_abs() < 1 << 24)
    }

    pub fn stride(&self, body: &Body, value: Value) -> Option<i64> {
        Some(self.linear(body, value)?.stride)
    }

    /// Adds a multiple of a term. An extension moves inward through the operations that promise not to wrap.
    fn gather(
        &self,
        body: &Body,
        term @ (value, extension): Term,
        factor: i64,
        depth: u32,
        sum: &mut Linear,
    ) -> Option<()> {
        use BinaryOp::*;
        let promise = extension.map_or(Flags::empty(), |it| if it == CastOp::SExt { Flags::NSW } else { Flags::NUW });
        let number = |value: Value| match (body.number(value)?, extension) {
            (number, Some(CastOp::ZExt)) => Some((number as u64 & mask(body.type_of(value).int_bits()?)) as i64),
            (number, _) => Some(number),
        };
        if let Some(number) = number(value) {
            sum.offset = sum.offset.checked_add(number.checked_mul(factor)?)?;
            return Some(());
        }
        let is_promising = extension.is_some() || body.flags_of(value).contains(Flags::DISJOINT);
        let is_extension = matches!(body.op_of(value), Some((_, Op::Cast(_))));
        sum.rests_on_promise |= is_promising && !is_extension && !self.is_invariant(body, value);
        if let Some(induction) = self.induction(body, value).filter(|it| it.flags.contains(promise)) {
            sum.stride = sum.stride.checked_add(induction.step.checked_mul(factor)?)?;
            return sum.add(term, factor);
        }
        if let Some((source, operands)) = as_gep(body, value).filter(|gep| depth > 0 && !gep.0.is_scalable()) {
            self.gather(body, (body.resolve(operands[0]), None), factor, depth - 1, sum)?;
            return self.module.data_layout.gep_steps(&self.module.constants, source, &operands[1..]).try_for_each(
                |step| match step {
                    GepStep::Offset(offset) => {
                        sum.offset.checked_add(offset.checked_mul(factor)?).map(|it| sum.offset = it)
                    }
                    GepStep::Scaled { index, stride } => {
                        let order = body.type_of(index).int_bits().cmp(&index_type(self.module, Type::PTR).int_bits());
                        let term =
                            order.is_le().then(|| (body.resolve(index), order.is_lt().then_some(CastOp::SExt)))?;
                        self.gather(body, term, factor.checked_mul(stride as i64)?, depth - 1, sum)
                    }
                },
            );
        }
        if let Some((inst, op)) = body.op_of(value).filter(|_| depth > 0) {
            let (flags, input) = (body[inst].flags, |at| body.input(inst, at));
            let mut part = |at, extension, scale: i64| {
                self.gather(body, (input(at), extension), factor.checked_mul(scale)?, depth - 1, sum)
            };
            match op {
                Op::Binary(Or) if flags.contains(Flags::DISJOINT) => {
                    return part(0, extension, 1).and(part(1, extension, 1));
                }
                Op::Binary(_) if !flags.contains(promise) => {}
                Op::Binary(op @ (Add | Sub)) => {
                    return part(0, extension, 1).and(part(1, extension, if op == Add { 1 } else { -1 }));
                }
                Op::Binary(Mul) if let Some(scale) = number(input(1)) => return part(0, extension, scale),
                Op::Binary(Shl) if let Some(amount @ 0..24) = number(input(1)) => {
                    return part(0, extension, 1 << amount);
                }
                Op::Cast(CastOp::SExt) if extension != Some(CastOp::ZExt) => return part(0, Some(CastOp::SExt), 1),
                Op::Cast(CastOp::ZExt) => {
                    let is_signed = flags.contains(Flags::NNEG) && body.flags_of(input(0)).contains(Flags::NSW);
                    let is_signed = is_signed
                        || flags.contains(Flags::NNEG)
                            && self.induction(body, input(0)).is_some_and(|it| !it.flags.contains(Flags::NUW));
                    return part(0, Some(if is_signed { CastOp::SExt } else { CastOp::ZExt }), 1);
                }
                _ => {}
            }
        }
        self.is_invariant(body, value).then(|| sum.add(term, factor))?
    }

    /// Whether a value is computed from invariants and induction variables alone, by operations that cannot trap.
    pub fn follows_from_round(&self, body: &Body, value: Value) -> bool {
        self.follows_within(body, value, MAX_DEPTH)
    }

    fn follows_within(&self, body: &Body, value: Value, depth: u32) -> bool {
        let Some(inst) = value.as_inst().filter(|_| !self.is_invariant(body, value)) else { return true };
        if body[inst].op == Op::Phi {
            return self.induction(body, value).is_some();
        }
        depth > 0
            && is_speculatable(self.module, body, inst)
            && body.operands(inst).iter().all(|&operand| self.follows_within(body, body.resolve(operand), depth - 1))
    }

    /// Computes what such a value is after so many rounds, or with `None` in the first.
    pub fn at_round(&self, builder: &mut Builder, value: Value, round: Option<Value>) -> Value {
        let Some(inst) = value.as_inst().filter(|_| !self.is_invariant(builder.body, value)) else { return value };
        if let Some(induction) = self.induction(builder.body, value) {
            return round.map_or(induction.start, |round| induction.after(self.module, builder, round));
        }
        let count = builder.body.operands(inst).len();
        let operands: SmallVec<[Value; 4]> =
            (0..count).map(|at| self.at_round(builder, builder.body.input(inst, at), round)).collect();
        builder.value(builder.body[inst].op, builder.body[inst].ty, &operands)
    }

    pub fn at_start(&self, body: &mut Body, value: Value) -> Value {
        self.at_round(&mut self.in_front(body), value, None)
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
