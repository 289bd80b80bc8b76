//! `loop-unroll`, for loops whose length is known only when they start: a short loop of one block gets one in front of
//! it that does several rounds for each test.

use irkit_ir::{AttrKind, BinaryOp, Body, Builder, Inst, IntPredicate, Op, Value};
use rustc_hash::FxHashMap;

use super::Nest;
use super::front::{self, Counting, Front};
use super::hints::{add_hint, hint};
use super::induction::Simple;
use crate::analysis::effects::is_assumption;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{copy_size, drop_uncopyable};
use crate::edit::edges::{phis, value_from};
use crate::{Context, Remark};

const MAX_FACTOR: usize = 4;
const MAX_FACTOR_WITH_HINT: u64 = 32;
const MAX_SIZE_WITH_HINT: usize = 200;

pub fn unroll_partly(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (module, limit) = (context.module, nest.costs().unrolled_size);
    let is_for_size =
        [AttrKind::OptSize, AttrKind::MinSize].into_iter().any(|kind| context.attrs().function().has(kind));
    let is_cold = nest.cold_blocks(module, body);
    let plan = |id| {
        let simple = Simple::new(module, body, nest, id).filter(|it| it.header == it.latch)?;
        let hinted = |name| hint(module, body, simple.latch, name);
        let is_slow = |inst: Inst| match body[inst].op {
            Op::Call(_) => body.intrinsic(module, inst).is_none_or(|it| it.name().starts_with("llvm.mem")),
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
            None if is_for_size || is_cold[simple.header] || body.insts(simple.header).any(is_slow) => return None,
            // The step and the test are not repeated.
            None => (limit / copy_size(module, body, simple.blocks(), limit)?.saturating_sub(2).max(1)).min(MAX_FACTOR),
        };
        Some((simple, Counting::new(body, simple)?, 1 << factor.checked_ilog2().filter(|&log| log > 0)?))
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

fn build(body: &mut Body, simple: Simple, counting: &Counting, factor: i64) {
    // The counters are found again, since a loop before this one may have changed what they start from.
    let counting = &Counting { exit: counting.exit, ..Counting::new(body, simple).expect("the loop is as it was") };
    let (module, induction) = (simple.module, counting.counters[0].induction);
    let builder = &mut simple.in_front(body);
    let available = counting.available(simple, builder);
    let rounds = builder.binary_int(BinaryOp::And, available, -factor);
    let (is_entered, last) = (builder.icmp_int(IntPredicate::Ne, rounds, 0), induction.after(module, builder, rounds));
    let [faster, middle] = [(); 2].map(|()| body.create_block());
    let (carried, end) = (phis(body, simple.header), body.end(simple.header));
    let work: Vec<Inst> = body
        .insts(simple.header)
        .skip(carried.len())
        .filter(|&it| it != end && !is_assumption(module, body, it))
        .collect();
    let mut builder = Builder { location: body[end].location, ..Builder::at_end(body, faster) };
    let new_phi = |&phi: &Inst| {
        builder.phi(builder.body[phi].ty, &[(value_from(builder.body, phi, simple.preheader), simple.preheader)])
    };
    let made: Vec<Inst> = carried.iter().map(new_phi).collect();
    let (mut values, mut copies) = (Vec::from_iter(made.iter().map(|&phi| Value::from(phi))), FxHashMap::default());
    let copy_of = |copies: &FxHashMap<Value, Value>, value: Value| *copies.get(&value).unwrap_or(&value);
    for _ in 0..factor {
        copies.extend(carried.iter().map(|&phi| Value::from(phi)).zip(values));
        for &inst in &work {
            let copy = builder.body.duplicate(inst);
            drop_uncopyable(builder.body, copy);
            builder.body.operands_mut(copy).iter_mut().for_each(|operand| *operand = copy_of(&copies, *operand));
            builder.body.append(faster, copy);
            copies.insert(inst.into(), copy.into());
        }
        values = carried.iter().map(|&phi| copy_of(&copies, value_from(builder.body, phi, simple.latch))).collect();
    }
    made.iter().zip(&values).for_each(|(&phi, &value)| builder.body.add_incoming(phi, value, faster));
    // The step after the last round may have been poison that nothing looked at.
    if let Some(next) = induction.next.as_inst().filter(|_| !counting.counters[0].tests_next()) {
        copy_of(&copies, next.into())
            .as_inst()
            .into_iter()
            .for_each(|copy| builder.body[copy].flags = Default::default());
    }
    let goes_on = builder.icmp(IntPredicate::Ne, copy_of(&copies, induction.next), last);
    builder.cond_br(goes_on, faster, middle);
    builder.switch_to(middle);
    let shortcut = counting.exit.map(|exit| (exit, builder.icmp(IntPredicate::Eq, rounds, available)));
    let exit_phis = counting.exit.into_iter().flat_map(|exit| body.phis(exit));
    let results = exit_phis.map(|phi| copy_of(&copies, value_from(body, phi, simple.latch))).collect();
    Front { faster, middle, is_entered, shortcut, resumed: values, results }.attach(body, simple);
    [faster, simple.latch].into_iter().for_each(|latch| add_hint(module, body, latch, "unroll.disable"));
}
