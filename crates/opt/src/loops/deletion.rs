//! `loop-deletion`: removes a loop that ends and has no effect. Values that are used after it get closed forms.
//!
//! A value is a polynomial of the round `k`, written as `a + b k + c k (k - 1) / 2`. A phi that adds such a value to
//! itself in each round then has the same coefficients, moved up by one.

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, BinaryOp, Body, Builder, CastOp, Inst, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Nest;
use super::hints::hint;
use super::induction::Simple;
use crate::Context;
use crate::analysis::scopes::declared;
use crate::analysis::shapes::{Shapes, narrow_width};
use crate::analysis::{Labelled, effects};
use crate::edit::edges::value_from;

/// How many instructions one closed form may look at.
const MAX_STEPS: u32 = 500;

type Polynomial = SmallVec<[Value; 3]>;

pub fn delete(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let module = context.module;
    let is_idle = |inst: Inst| {
        matches!(body[inst].op, Op::Br | Op::CondBr | Op::Switch)
            || effects::is_removable(module, body, inst)
            || effects::is_assumption(module, body, inst)
            || declared(module, body, inst).is_some()
    };
    let (mut idle, labelled) = (nest.innermost(), Labelled::new(body));
    idle.retain(|&id| {
        nest.loops.blocks(id).iter().all(|&block| !labelled.has(block) && body.insts(block).all(is_idle))
    });
    if idle.is_empty() {
        return 0;
    }
    let mut is_used_after: Table<Inst, bool> = Table::filled(body.inst_bound(), false);
    for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
        for (used, home) in body.operands(inst).iter().filter_map(|&value| value.as_inst().zip(body.home(value))) {
            is_used_after[used] |= nest.loops.innermost(home) != nest.loops.innermost(block);
        }
    }
    let mut edges = std::mem::take(&mut nest.edges);
    let mut delete_one = |id| {
        let simple = Simple::new(module, body, nest, id)?;
        let ((from, exit), counter) = (nest.exits(id).next()?, simple.exact_counter(body));
        let must_end = context.attrs().function().has(AttrKind::MustProgress)
            || hint(module, body, simple.latch, "mustprogress").is_some();
        let agrees = |other| body.phis(exit).all(|phi| value_from(body, phi, other) == value_from(body, phi, from));
        if counter.is_none() && !must_end || !nest.exits(id).all(|(other, to)| to == exit && agrees(other)) {
            return None;
        }
        let used: Vec<Inst> =
            nest.insts(body, id).into_iter().filter(|&inst| is_used_after.get(inst) != Some(&false)).collect();
        if !used.is_empty() {
            let (counter, mut builder) = (counter?, simple.in_front(body));
            let repeats = counter.repeats(module, &mut builder);
            let mut solver = Solver { simple, builder, repeats, steps: MAX_STEPS };
            // What is made in vain is dead code.
            let values: Vec<Value> = used.iter().map(|&inst| solver.last_value(inst.into())).collect::<Option<_>>()?;
            used.into_iter().zip(values).for_each(|(inst, value)| body.replace(inst, value));
        }
        edges.redirect(body, simple.preheader, simple.header, exit, |body, phi| value_from(body, phi, from));
        Some(())
    };
    let count = idle.into_iter().filter_map(&mut delete_one).count();
    crate::edit::edges::remove_unreachable(body, &mut nest.flow);
    nest.edges = edges;
    count
}

struct Solver<'a, 'b> {
    simple: Simple<'a>,
    builder: Builder<'b>,
    repeats: Value,
    steps: u32,
}

impl Solver<'_, '_> {
    /// What a value is in the loop's last round.
    fn last_value(&mut self, value: Value) -> Option<Value> {
        let body = &*self.builder.body;
        let Some(inst) = value.as_inst().filter(|_| !self.simple.is_invariant(body, value)) else { return Some(value) };
        self.steps = self.steps.checked_sub(1)?;
        if let Some(induction) = self.simple.induction(body, value) {
            return Some(induction.after(self.simple.module, &mut self.builder, self.repeats));
        }
        if body[inst].op == Op::Phi {
            let polynomial = self.polynomial(value)?;
            return Some(self.evaluate(&polynomial));
        }
        effects::is_speculatable(self.simple.module, body, inst).then_some(())?;
        let (op, ty, operands) = (body[inst].op, body[inst].ty, body.operands(inst).to_vec());
        let operands: Vec<Value> =
            operands.into_iter().map(|it| self.last_value(self.builder.body.resolve(it))).collect::<Option<_>>()?;
        Some(self.builder.value(op, ty, &operands))
    }

    fn evaluate(&mut self, polynomial: &[Value]) -> Value {
        let (builder, ty) = (&mut self.builder, self.repeats);
        let (rounds, ty) = (builder.resize(ty, Type::I64, false), builder.type_of(polynomial[0]));
        // Of two neighbors one is even, and halving that one first loses no bit.
        let (half, less) =
            (builder.binary_int(BinaryOp::LShr, rounds, 1), builder.binary_int(BinaryOp::Sub, rounds, 1));
        let odd = builder.binary_int(BinaryOp::Or, less, 1);
        let factors = [rounds, builder.mul(half, odd)];
        polynomial[1..].iter().zip(factors).fold(polynomial[0], |sum, (&coefficient, factor)| {
            let factor = builder.resize(factor, ty, false);
            let term = builder.mul(coefficient, factor);
            builder.add(sum, term)
        })
    }

    fn polynomial(&mut self, value: Value) -> Option<Polynomial> {
        use BinaryOp::*;
        let body = &*self.builder.body;
        let Some(inst) = value.as_inst().filter(|_| !self.simple.is_invariant(body, value)) else {
            return Some(smallvec![value]);
        };
        self.steps = self.steps.checked_sub(1)?;
        let (op, ty) = (body[inst].op, body[inst].ty);
        if op == Op::Phi {
            return self.polynomial_of_phi(inst);
        }
        effects::is_speculatable(self.simple.module, body, inst).then_some(())?;
        let operands: SmallVec<[Value; 4]> = body.operands(inst).iter().map(|&it| body.resolve(it)).collect();
        let parts: Vec<Polynomial> = operands.iter().map(|&it| self.polynomial(it)).collect::<Option<_>>()?;
        let builder = &mut self.builder;
        Some(match (op, &parts[..]) {
            _ if parts.iter().all(|part| part.len() == 1) => {
                smallvec![builder.value(op, ty, &Vec::from_iter(parts.iter().map(|part| part[0])))]
            }
            (Op::Binary(op @ (Add | Sub)), [left, right]) => combine(builder, op, left, right),
            (Op::Binary(op @ (Mul | Shl)), [left, right]) if right.len() == 1 => {
                left.iter().map(|&it| builder.binary(op, it, right[0])).collect()
            }
            (Op::Binary(Mul), [left, right]) if left.len() == 1 => {
                right.iter().map(|&it| builder.mul(it, left[0])).collect()
            }
            (Op::Cast(CastOp::Trunc), [wide]) => wide.iter().map(|&it| builder.resize(it, ty, false)).collect(),
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), _) => {
                let promise = if op == CastOp::SExt { irkit_ir::Flags::NSW } else { irkit_ir::Flags::NUW };
                let narrow =
                    self.simple.induction(builder.body, operands[0]).filter(|it| it.flags.contains(promise))?;
                smallvec![builder.cast(op, narrow.start, ty), builder.int(ty, narrow.step)]
            }
            _ => return None,
        })
    }

    fn polynomial_of_phi(&mut self, phi: Inst) -> Option<Polynomial> {
        let (body, simple) = (&*self.builder.body, self.simple);
        if body.block_of(phi) != Some(simple.header) {
            let only = crate::edit::ssa::only_value(body, phi)?;
            return self.polynomial(only);
        }
        narrow_width(body[phi].ty).filter(|_| body[phi].ty.is_int())?;
        let (start, next) = (value_from(body, phi, simple.preheader), value_from(body, phi, simple.latch));
        let mut polynomial = self.increment(phi, next)?;
        polynomial.insert(0, start);
        Some(polynomial).filter(|it| it.len() <= 3)
    }

    /// By how much a value exceeds the phi that it is a sum with.
    fn increment(&mut self, phi: Inst, value: Value) -> Option<Polynomial> {
        let body = &*self.builder.body;
        self.steps = self.steps.checked_sub(1)?;
        let (inst, op) = body.op_of(value).filter(|_| !self.simple.is_invariant(body, value))?;
        match op {
            _ if inst == phi => Some(Polynomial::new()),
            Op::Phi => self.increment(phi, crate::edit::ssa::only_value(body, inst)?),
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) => {
                let [left, right] = [0, 1].map(|at| body.input(inst, at));
                let (rest, term) = match self.increment(phi, left) {
                    Some(rest) => (rest, right),
                    None => (self.increment(phi, right).filter(|_| op == BinaryOp::Add)?, left),
                };
                let term = self.polynomial(term)?;
                Some(combine(&mut self.builder, op, &rest, &term))
            }
            _ => None,
        }
    }
}

fn combine(builder: &mut Builder, op: BinaryOp, left: &[Value], right: &[Value]) -> Polynomial {
    let zero = builder.int(builder.type_of(right[0]), 0);
    (0..left.len().max(right.len()))
        .map(|at| builder.binary(op, *left.get(at).unwrap_or(&zero), *right.get(at).unwrap_or(&zero)))
        .collect()
}
