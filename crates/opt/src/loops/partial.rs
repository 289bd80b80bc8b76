//! `loop-unroll`, for loops whose length is known only when they start: a short loop gets one in front of
//! it that does several rounds for each test.

use irkit_ir::{AttrKind, BinaryOp, Block, Body, Builder, Inst, IntPredicate, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::Nest;
use super::counter::Counter;
use super::front::{self, Counting, Front};
use super::hints::{add_hint, hint};
use super::induction::Simple;
use crate::analysis::effects::is_assumption;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{copy_size, drop_uncopyable};
use crate::edit::edges::{phis, value_from};
use crate::{Context, Remark};

const MAX_BLOCKS: usize = 4;
const MAX_FACTOR: usize = 4;
/// A loop that cannot do so many rounds would lose more in front than it gains.
const MIN_ROUNDS: u64 = 12;
const MAX_FACTOR_WITH_HINT: u64 = 32;
const MAX_SIZE_WITH_HINT: usize = 200;

pub fn unroll_partly(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (module, limit) = (context.module, nest.costs().unrolled_size);
    let is_for_size =
        [AttrKind::OptSize, AttrKind::MinSize].into_iter().any(|kind| context.attrs().function().has(kind));
    let is_cold = nest.cold_test(module);
    let plan = |id| {
        let simple = Simple::new(module, body, nest, id).filter(|it| it.blocks().len() <= MAX_BLOCKS)?;
        let insts = || simple.blocks().iter().flat_map(|&block| body.insts(block));
        let hinted = |name| hint(module, body, simple.latch, name);
        let is_slow = |inst: Inst| match body[inst].op {
            Op::Call(_) => body
                .intrinsic(module, inst)
                .map_or_else(|| !is_instruction(module, body, inst), |it| it.name().starts_with("llvm.mem")),
            Op::Switch => true,
            op => matches!(op, Op::Binary(op) if op.is_division() && !body.operand(inst, 1).is_constant()),
        };
        let factor = match hinted("unroll.count") {
            _ if ["unroll.disable", "unroll.runtime.disable", "isvectorized"]
                .into_iter()
                .any(|name| hinted(name).is_some()) =>
            {
                return None;
            }
            Some(count) => copy_size(module, body, simple.blocks(), MAX_SIZE_WITH_HINT)
                .map(|_| count.min(MAX_FACTOR_WITH_HINT) as usize)?,
            None if is_for_size || insts().any(is_slow) => return None,
            // The step and the test are not repeated.
            None => {
                let size = copy_size(module, body, simple.blocks(), limit)? + 2 * (simple.blocks().len() - 1);
                (limit / size.saturating_sub(2).max(1)).min(MAX_FACTOR)
            }
        };
        matches!(body[body.end(simple.latch)].op, Op::Br | Op::CondBr).then_some(())?;
        let counting = Counting::new(body, simple)?;
        let is_short = |counter: &Counter| counter.likely_limit(simple, body).is_some_and(|most| most < MIN_ROUNDS);
        (hinted("unroll.count").is_some() || !counting.counters.iter().any(is_short) && !is_cold(body, simple.header))
            .then_some(())?;
        Some((simple, counting, 1 << factor.checked_ilog2().filter(|&log| log > 0)?))
    };
    let plans: Vec<(Simple, Counting, i64)> = nest.innermost().into_iter().filter_map(plan).collect();
    front::close(body, nest, &plans.iter().filter_map(|plan| Some((plan.0.id, plan.1.exit?))).collect());
    for (simple, counting, factor) in &plans {
        let text = format_args!("unrolled loop by a factor of {factor} with run-time trip count");
        context.remark(Remark::Done, "loop-unroll", body[body.end(simple.latch)].location, text);
        build(body, *simple, counting, *factor);
    }
    plans.len()
}

/// Whether a call is one of a target's own intrinsics.
fn is_instruction(module: &Module, body: &Body, call: Inst) -> bool {
    module.callee(body.operand(call, 0)).is_some_and(|callee| callee.name.as_bytes().starts_with(b"llvm."))
}

/// What the values and blocks of the loop are in the round that was copied last.
#[derive(Default)]
struct Round(FxHashMap<Value, Value>);

impl Round {
    fn of(&self, value: Value) -> Value {
        *self.0.get(&value).unwrap_or(&value)
    }

    /// Copies the loop without its tests. The header's copy goes at the end of the last block, and the latch's is left open.
    fn copy(&mut self, body: &mut Body, simple: Simple, blocks: &mut Vec<Block>) {
        let first = blocks.len() - 1;
        blocks.extend(simple.blocks()[1..].iter().map(|_| body.create_block()));
        self.0.extend(
            simple.blocks().iter().zip(&blocks[first..]).map(|(&block, &copy)| (Value::from(block), Value::from(copy))),
        );
        for (&block, &into) in simple.blocks().iter().zip(&blocks[first..]) {
            let is_carried = |inst: Inst| block == simple.header && body[inst].op == Op::Phi;
            let is_wanted = |&inst: &Inst| {
                !is_carried(inst) && inst != body.end(simple.latch) && !is_assumption(simple.module, body, inst)
            };
            let staying: Vec<Block> =
                body.successors(block).filter(|&to| simple.nest.loops.contains(simple.id, to)).collect();
            for inst in body.insts(block).filter(is_wanted).collect::<Vec<_>>() {
                let copy = body.duplicate(inst);
                drop_uncopyable(body, copy);
                if let (Op::CondBr, &[next]) = (body[inst].op, &staying[..]) {
                    body.redefine(copy, Op::Br, &[next.into()]);
                    body.set_attachments(copy, &[]);
                }
                body.operands_mut(copy).iter_mut().for_each(|operand| *operand = self.of(*operand));
                body.append(into, copy);
                self.0.insert(inst.into(), copy.into());
            }
        }
    }
}

fn build(body: &mut Body, simple: Simple, counting: &Counting, factor: i64) {
    // The counters are found again, since a loop before this one may have changed what they start from.
    let counting = &Counting { exit: counting.exit, ..Counting::new(body, simple).expect("the loop is as it was") };
    let (module, induction) = (simple.module, counting.counters[0].induction);
    let builder = &mut simple.in_front(body);
    let available = counting.available(simple, builder);
    let rounds = builder.binary_int(BinaryOp::And, available, -factor);
    let (is_entered, last) = (builder.icmp_int(IntPredicate::Ne, rounds, 0), induction.after(module, builder, rounds));
    let ([header, middle], carried) = ([(); 2].map(|()| body.create_block()), phis(body, simple.header));
    let mut builder = Builder { location: body[body.end(simple.latch)].location, ..Builder::at_end(body, header) };
    let new_phi = |&phi: &Inst| {
        builder.phi(builder.body[phi].ty, &[(value_from(builder.body, phi, simple.preheader), simple.preheader)])
    };
    let made: Vec<Inst> = carried.iter().map(new_phi).collect();
    let (mut values, mut round, mut faster) =
        (Vec::from_iter(made.iter().map(|&phi| Value::from(phi))), Round::default(), vec![header]);
    for _ in 0..factor {
        round.0.extend(carried.iter().map(|&phi| Value::from(phi)).zip(values));
        round.copy(builder.body, simple, &mut faster);
        values = carried.iter().map(|&phi| round.of(value_from(builder.body, phi, simple.latch))).collect();
    }
    // All else in a loop without inner cycles leads to the latch, so that comes last.
    let (latch, next) = (faster[faster.len() - 1], round.of(induction.next));
    made.iter().zip(&values).for_each(|(&phi, &value)| builder.body.add_incoming(phi, value, latch));
    // The step after the last round may have been poison that nothing looked at.
    if !counting.counters[0].tests_next() {
        next.as_inst().into_iter().for_each(|step| builder.body[step].flags = Default::default());
    }
    builder.switch_to(latch);
    let goes_on = builder.icmp(IntPredicate::Ne, next, last);
    builder.cond_br(goes_on, header, middle);
    builder.switch_to(middle);
    let shortcut = counting.exit.map(|exit| (exit, builder.icmp(IntPredicate::Eq, rounds, available)));
    let exit_phis = counting.exit.into_iter().flat_map(|exit| body.phis(exit));
    let results = exit_phis.map(|phi| round.of(value_from(body, phi, simple.latch))).collect();
    Front { faster, middle, is_entered, is_safe: None, shortcut, resumed: values, results }.attach(body, simple);
    [latch, simple.latch].into_iter().for_each(|latch| add_hint(module, body, latch, "unroll.disable"));
}
