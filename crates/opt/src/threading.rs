//! `jump-threading`: where the edge into a small block decides its branch, that edge gets its own copy of the block,
//! which jumps straight to the target. So does an edge that brings a fresh comparison to a block that only branches on
//! it, though that copy still branches. The entries of cycles are left alone, so that loops keep their shape.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, IntPredicate, Module, Op, Value};
use smallvec::SmallVec;

use crate::analysis::known::Knowledge;
use crate::analysis::shapes::{Shapes, implied, taken_target};
use crate::analysis::{Labelled, fold, is_cycle_entry};
use crate::edit::copy::{copy_region, copy_size};
use crate::edit::edges::{Blocks, MAX_EDGES, can_redirect, remove_unreachable, value_from};
use crate::edit::ssa::demote;
use crate::pass::Shared;
use crate::{Context, FunctionPass};

const MAX_ROUNDS: usize = 2;
/// The most instructions that are copied for one target.
const MAX_COPIED: usize = 7;
/// How many branches above an edge are consulted.
const MAX_BRANCHES: usize = 3;
/// How deep the computation of a condition is followed.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Default)]
pub struct JumpThreading {
    knowledge: Knowledge,
}

impl FunctionPass for JumpThreading {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        if body.blocks().nth(2).is_none() || context.has_funclets(body) {
            return false;
        }
        let Shared { flow, edges, promoter, is_reshaped, .. } = &mut *context.shared.borrow_mut();
        let mut changed = false;
        for _ in 0..MAX_ROUNDS {
            changed |= remove_unreachable(body, flow);
            self.knowledge.reset(context.attrs());
            let plans = self.plan(context.module, body, &flow.cfg);
            if plans.is_empty() {
                break;
            }
            let mut regions = Table::filled(body.block_bound(), None);
            plans.iter().for_each(|plan| regions[plan.block] = Some(plan.block.index() as u32));
            let slots = demote(context.module, body, &regions);
            edges.compute(body, &flow.cfg);
            for plan in &plans {
                let copy = copy_region(body, edges, &[plan.block], &plan.sources, false).block(plan.block);
                // An earlier plan may have led this edge to a copy of the target, so it goes by its place.
                if let Some(operand) = plan.operand {
                    let target = body.target(body.end(copy), operand);
                    edges.end_with(body, copy, Some(target));
                }
            }
            promoter.restore(body, flow, &slots);
            context.count("edges threaded", plans.iter().map(|plan| plan.sources.len()).sum());
            (changed, *is_reshaped) = (true, true);
        }
        if changed {
            remove_unreachable(body, flow);
        }
        changed
    }
}

/// Coming from `sources`, the branch of `block` goes to its operand of this number, if that is known.
struct Plan {
    block: Block,
    operand: Option<usize>,
    sources: Blocks,
}

impl JumpThreading {
    fn plan(&mut self, module: &Module, body: &Body, cfg: &Cfg) -> Vec<Plan> {
        let mut plans = Vec::<Plan>::new();
        let labelled = Labelled::new(body);
        let is_crowded = |block: Block| cfg.predecessors(block).len().max(cfg.successors(block).len()) > MAX_EDGES;
        // From the end, so that a copy inherits the edges that were threaded below it.
        for &block in cfg.reverse_postorder().iter().rev() {
            let branch = body.end(block);
            if !matches!(body[branch].op, Op::CondBr | Op::Switch)
                || cfg.predecessors(block).len() < 2
                || is_cycle_entry(cfg, block)
                || labelled.has(block)
                || is_crowded(block)
                || cfg.successors(block).iter().any(|&to| is_crowded(to))
                || copy_size(module, body, &[block], MAX_COPIED).is_none()
            {
                continue;
            }
            let first = plans.len();
            for &from in cfg.predecessors(block).iter().filter(|&&from| can_redirect(body, from) && !is_crowded(from)) {
                let mut edge =
                    Edge { module, body, cfg, knowledge: &mut self.knowledge, from, block, tests: SmallVec::new() };
                edge.find_tests();
                let condition = edge.translate(body.input(branch, 0), MAX_DEPTH);
                let target = condition.and_then(|condition| taken_target(body, branch, condition));
                let operand = target.and_then(|to| body.operands(branch).iter().position(|&it| it == to.into()));
                if operand.is_none() && !edge.brings_comparison() {
                    continue;
                }
                match plans[first..].iter_mut().find(|plan| plan.operand == operand && operand.is_some()) {
                    Some(plan) if plan.sources.last() == Some(&from) => {}
                    Some(plan) => plan.sources.push(from),
                    None => plans.push(Plan { block, operand, sources: Blocks::from_slice(&[from]) }),
                }
            }
        }
        plans
    }
}

struct Edge<'a> {
    module: &'a Module,
    body: &'a Body,
    cfg: &'a Cfg,
    knowledge: &'a mut Knowledge,
    from: Block,
    block: Block,
    /// The conditions that were tested on the way to this edge, each with the value that it had.
    tests: SmallVec<[(Value, Value); MAX_BRANCHES]>,
}

impl Edge<'_> {
    /// Whether the branch only reads back the outcome of a comparison that was made just before the jump to it.
    fn brings_comparison(&self) -> bool {
        let (body, branch) = (self.body, self.body.end(self.block));
        let condition = body.input(branch, 0);
        let (tested, size) = match body.op_of(condition) {
            Some((test, Op::ICmp(_))) if body.input(test, 1).is_constant() => (body.input(test, 0), 2),
            Some((test, Op::Cast(_))) => (body.input(test, 0), 2),
            _ => (condition, 1),
        };
        let Some((phi, Op::Phi)) = body.op_of(tested).filter(|_| body.home(tested) == Some(self.block)) else {
            return false;
        };
        let brought = value_from(body, phi, self.from);
        let is_outcome = match body.op_of(brought) {
            Some((_, Op::ICmp(_) | Op::FCmp(_))) => true,
            Some((cast, Op::Cast(_))) => body.as_icmp(body.input(cast, 0)).is_some(),
            Some((select, Op::Select)) => (1..3).all(|arm| body.input(select, arm).is_constant()),
            _ => false,
        };
        is_outcome
            && matches!(body[branch].op, Op::CondBr)
            && body.home(brought) == Some(self.from)
            && matches!(body[body.end(self.from)].op, Op::Br)
            && body.insts(self.block).filter(|&inst| !matches!(body[inst].op, Op::Phi)).count() == size
    }

    fn find_tests(&mut self) {
        let above = |&(from, _): &(Block, Block)| {
            if let &[only] = self.cfg.predecessors(from) { Some((only, from)) } else { None }
        };
        let tested = |(from, to): (Block, Block)| {
            let (body, branch) = (self.body, self.body.end(from));
            let value = match body[branch].op {
                Op::CondBr => Value::bool(body.target(branch, 1) == to),
                Op::Switch if self.cfg.successors(from).len() <= MAX_EDGES => {
                    body.cases(branch).find(|case| case.1 == to)?.0
                }
                _ => return None,
            };
            (body.successors(from).filter(|&it| it == to).count() == 1).then(|| (body.input(branch, 0), value))
        };
        self.tests =
            std::iter::successors(Some((self.from, self.block)), above).take(MAX_BRANCHES).filter_map(tested).collect();
    }

    /// What a value of the block is on this edge, as a constant or as a value from above.
    fn translate(&mut self, value: Value, depth: u32) -> Option<Value> {
        let body = self.body;
        let outer = match body.op_of(value).filter(|_| body.home(value) == Some(self.block)) {
            Some((phi, Op::Phi)) => value_from(body, phi, self.from),
            Some((inst, op)) => return self.compute(inst, op, depth.checked_sub(1)?),
            None => value,
        };
        if outer.is_constant() {
            return Some(outer);
        }
        let tested = self.tests.iter().find(|test| test.0 == outer).map(|test| test.1);
        Some(
            tested
                .or_else(|| {
                    body.as_icmp(outer).and_then(|(predicate, left, right)| self.decide(predicate, left, right))
                })
                .unwrap_or(outer),
        )
    }

    fn compute(&mut self, inst: Inst, op: Op, depth: u32) -> Option<Value> {
        let body = self.body;
        if !op.is_pure() || body[inst].ty.is_vector() {
            return None;
        }
        let inputs: SmallVec<[Option<Value>; 3]> =
            (0..body.operands(inst).len()).map(|at| self.translate(body.input(inst, at), depth)).collect();
        match (op, &inputs[..]) {
            (Op::Select, &[Some(condition), if_true, if_false]) => {
                [if_false, if_true][usize::from(condition.as_small_int()? != 0)]
            }
            (Op::Binary(irkit_ir::BinaryOp::And), [Some(Value::FALSE), _] | [_, Some(Value::FALSE)]) => {
                Some(Value::FALSE)
            }
            (Op::Binary(irkit_ir::BinaryOp::Or), [Some(Value::TRUE), _] | [_, Some(Value::TRUE)]) => Some(Value::TRUE),
            (Op::ICmp(predicate), &[Some(left), Some(right)]) => self.decide(predicate, left, right),
            _ => {
                let constants: Option<SmallVec<[Value; 3]>> =
                    inputs.iter().map(|it| it.filter(|it| it.is_constant())).collect();
                fold::operation(&self.module.constants, op, body[inst].ty, &constants?)
            }
        }
    }

    fn decide(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let (module, body) = (self.module, self.body);
        if left == right || right == Value::NULL && self.knowledge.is_nonnull(module, body, left) {
            return implied(if left == right { IntPredicate::Eq } else { IntPredicate::Ugt }, predicate)
                .map(Value::bool);
        }
        let mut known = self.knowledge.of(module, body, left);
        for &(condition, outcome) in &self.tests {
            let Some((held, _, other)) = body.as_icmp(condition).filter(|test| test.1 == left) else { continue };
            let held = if outcome == Value::TRUE { held } else { held.inverse() };
            if let Some(outcome) = implied(held, predicate).filter(|_| other == right) {
                return Some(Value::bool(outcome));
            }
            known = known.zip(self.knowledge.of(module, body, other)).map(|(known, other)| known.given(held, other));
        }
        known?.compare(predicate, self.knowledge.of(module, body, right)?).map(Value::bool)
    }
}
