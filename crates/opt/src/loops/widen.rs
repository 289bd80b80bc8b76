//! `indvars`: a narrow induction variable that the loop keeps extending is counted in the wide type instead.
//!
//! A step that cannot wrap gives the same result before an extension as after it. Whatever still needs the narrow value
//! gets a truncation.

use irkit_ir::{BinaryOp, Body, Builder, CastOp, Flags, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::induction::{Induction, Simple};
use super::{MAX_HEIGHT, Nest};
use crate::Context;
use crate::analysis::shapes::Shapes;
use crate::edit::index_type;

/// How many operations may lie between the variable and an extension.
const MAX_DEPTH: u32 = 3;
/// How many variables of one loop are tried.
const MAX_VARIABLES: usize = 16;

pub fn widen(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (wide, mut count) = (index_type(context.module, Type::PTR), 0);
    for id in nest.up_to_height(MAX_HEIGHT).into_iter().rev() {
        let Some(simple) = Simple::new(context.module, body, nest, id) else { continue };
        let is_narrow = |&phi: &Inst| body[phi].ty.int_bits().is_some_and(|bits| Some(bits) < wide.int_bits());
        let counts = |&phi: &Inst| simple.induction(body, phi.into()).is_some_and(|it| !it.flags.is_empty());
        let chosen: Vec<Inst> = body.phis(simple.header).filter(is_narrow).filter(counts).take(MAX_VARIABLES).collect();
        for phi in chosen {
            let Some(induction) = simple.induction(body, phi.into()) else { continue };
            let insts = nest.insts(body, id);
            let widens = |(extension, promise)| {
                let mut widener = Widener { simple, induction, wide, extension, promise, made: FxHashMap::default() };
                induction.flags.contains(promise) && widener.run(body, &insts)
            };
            count += usize::from([(CastOp::SExt, Flags::NSW), (CastOp::ZExt, Flags::NUW)].into_iter().any(widens));
        }
    }
    count
}

struct Widener<'a> {
    simple: Simple<'a>,
    induction: Induction,
    wide: Type,
    extension: CastOp,
    promise: Flags,
    made: FxHashMap<Inst, Value>,
}

impl Widener<'_> {
    fn run(&mut self, body: &mut Body, insts: &[Inst]) -> bool {
        let Induction { phi, start, next, .. } = self.induction;
        let is_wanted = |&inst: &Inst| {
            let Op::Cast(op) = body[inst].op else { return false };
            (op == self.extension || op == CastOp::ZExt && body[inst].flags.contains(Flags::NNEG))
                && body[inst].ty == self.wide
                && self.is_derived(body, body.input(inst, 0), MAX_DEPTH)
        };
        let extensions: Vec<Inst> = insts.iter().copied().filter(is_wanted).collect();
        if extensions.is_empty() || !self.is_derived(body, next, 1) {
            return false;
        }
        let wide_phi = Builder::before(body, phi).phi(self.wide, &[]);
        self.made.insert(phi, wide_phi.into());
        for (value, from) in [(start, self.simple.preheader), (next, self.simple.latch)] {
            let value = self.widen(body, value);
            body.add_incoming(wide_phi, value, from);
        }
        for extension in extensions {
            let value = self.widen(body, body.input(extension, 0));
            body.replace(extension, value);
        }
        for &inst in insts {
            let Some((predicate, left, right)) = body.as_icmp(inst.into()) else { continue };
            let is_made = |value: Value| value.as_inst().is_some_and(|it| self.made.contains_key(&it));
            let is_ready = |one, other| is_made(one) && self.simple.is_invariant(body, other);
            if (is_ready(left, right) || is_ready(right, left))
                && (self.extension == CastOp::SExt || !predicate.is_signed())
            {
                let operands = [left, right].map(|value| self.widen(body, value));
                body.redefine(inst, Op::ICmp(predicate), &operands);
            }
        }
        for (narrow, value) in insts.iter().filter_map(|&inst| Some((inst, *self.made.get(&inst)?))) {
            let place = if narrow == phi { body.first_non_phi(self.simple.header).unwrap_or(narrow) } else { narrow };
            let ty = body[narrow].ty;
            let truncated = Builder::before(body, place).flagged(Op::Cast(CastOp::Trunc), self.promise, ty, &[value]);
            body.replace(narrow, truncated);
        }
        true
    }

    /// Whether a value comes from the variable and from invariants, by operations that cannot wrap.
    fn is_derived(&self, body: &Body, value: Value, depth: u32) -> bool {
        use BinaryOp::*;
        let Some((inst, Op::Binary(op @ (Add | Sub | Mul | Shl)))) = body.op_of(value) else {
            return value == self.induction.phi.into();
        };
        let (left, right) = (body.input(inst, 0), body.input(inst, 1));
        let fits = |one, other| self.is_derived(body, one, depth - 1) && self.simple.is_invariant(body, other);
        depth > 0 && body[inst].flags.contains(self.promise) && (fits(left, right) || op != Shl && fits(right, left))
    }

    fn widen(&mut self, body: &mut Body, value: Value) -> Value {
        let Some(inst) = value.as_inst().filter(|_| !self.simple.is_invariant(body, value)) else {
            return self.simple.in_front(body).cast(self.extension, value, self.wide);
        };
        if let Some(&made) = self.made.get(&inst) {
            return made;
        }
        let (op, operands) = (body[inst].op, [0, 1].map(|at| self.widen(body, body.input(inst, at))));
        let made = Builder::before(body, inst).flagged(op, self.promise, self.wide, &operands);
        self.made.insert(inst, made);
        made
    }
}
