//! `loop-unroll-full`: a short loop of constant length is written out, inner loops first. Each round is peeled off the
//! front, with the outcome of the test that counts filled in, so that nothing leads to the loop itself any more.

use irkit_ir::analysis::Loop;
use irkit_ir::{AttrKind, Block, Body, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::Nest;
use super::hints::hint;
use super::induction::Simple;
use crate::analysis::KINDS;
use crate::analysis::address::{Address, as_gep, constant_content};
use crate::analysis::alias::accessed;
use crate::analysis::shapes::Shapes;
use crate::edit::copy::{copy_region, copy_size, size_of};
use crate::{Context, Knob, Remark};

pub static UNROLL_THRESHOLD: Knob =
    Knob { name: "unroll-threshold", summary: "The most instructions that a loop may become when it is written out" };

const MAX_LENGTH: usize = 64;
/// The most instructions that a loop may become: usually, where size matters, and where a hint asks for it.
const MAX_SIZE: usize = 180;
const MAX_SIZE_FOR_SIZE: usize = 8;
const MAX_SIZE_WITH_HINT: usize = 4096;
/// How many times as many instructions may be copied as remain after folding.
const MAX_FOLDED: usize = 8;
/// A loop that may well end sooner is written out up to this length.
const MAX_UNCERTAIN: usize = 8;

struct Plan {
    id: Loop,
    preheader: Block,
    latch: Block,
    test: Block,
    length: usize,
}

pub fn unroll(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let plans: Vec<Plan> = nest
        .innermost()
        .into_iter()
        .filter_map(|id| plan(context, body, Simple::new(context.module, body, nest, id)?))
        .collect();
    nest.isolate(context.module, body, plans.iter().map(|plan| plan.id));
    for &Plan { id, preheader: mut entry, latch, test, length } in &plans {
        let text = format_args!("completely unrolled loop with {length} iterations");
        context.remark(Remark::Done, "loop-unroll", body[body.end(test)].location, text);
        let stays_if = nest.loops.contains(id, body.target(body.end(test), 1));
        let mut decided = Vec::new();
        for round in 1..=length {
            let copies = copy_region(body, &mut nest.edges, nest.loops.blocks(id), &[entry], false);
            entry = copies.block(latch);
            body.set_attachment(body.end(entry), KINDS.hints, None);
            decided.push((copies.block(test), if stays_if == (round < length) { 1 } else { 2 }));
        }
        for (block, side) in decided {
            nest.edges.end_with(body, block, Some(body.target(body.end(block), side)));
        }
    }
    plans.len()
}

/// Whether any branch compares a phi that starts from a constant, or a step of it, with a constant nearby.
pub fn has_constant_test(body: &Body) -> bool {
    let step = |value: Value| {
        as_gep(body, value).filter(|gep| gep.1[1..].iter().all(|it| it.is_constant())).map(|gep| gep.1[0])
    };
    let counts = |tested: Value, bound: Value| {
        let phi = body.as_offset(tested).map(|sum| sum.0).or(step(tested)).unwrap_or(tested);
        let Some((Op::Phi, edges)) = body.definition(phi).filter(|it| it.1.len() <= 8) else { return false };
        let is_near = |&start: &Value| match body.number(start).zip(body.number(bound)) {
            Some((start, bound)) => start.abs_diff(bound) <= 16 * MAX_SIZE_WITH_HINT as u64,
            None => body.type_of(start).is_pointer() && step(start).unwrap_or(start) == step(bound).unwrap_or(bound),
        };
        edges.iter().any(is_near)
            && edges.iter().any(|&next| body.as_offset(next).map(|sum| sum.0).or(step(next)) == Some(phi))
    };
    let tests = body.blocks().map(|block| body.end(block)).filter(|&end| body[end].op == Op::CondBr);
    tests
        .filter_map(|end| body.as_icmp(body.operand(end, 0)))
        .any(|(_, left, right)| counts(left, right) || counts(right, left))
}

fn plan(context: &Context, body: &Body, simple: Simple) -> Option<Plan> {
    let (module, attrs) = (context.module, context.attrs().function());
    let has = |name| hint(module, body, simple.latch, name).is_some();
    let (longest, budget) = match () {
        _ if has("unroll.disable") => return None,
        _ if has("unroll.full") || has("unroll.enable") || has("unroll.count") => {
            (MAX_SIZE_WITH_HINT, MAX_SIZE_WITH_HINT)
        }
        _ if attrs.has(AttrKind::OptSize) || attrs.has(AttrKind::MinSize) => (MAX_LENGTH, MAX_SIZE_FOR_SIZE),
        _ => (MAX_LENGTH, context.settings.knob(&UNROLL_THRESHOLD).map_or(MAX_SIZE, |set| set.min(1 << 20) as usize)),
    };
    let lengths = simple
        .exiting()
        .filter_map(|block| Some((simple.counter_at(body, block)?.constant_length(module, body, longest)?, block)));
    let (length, test) = lengths.min_by_key(|found| found.0)?;
    // The last round of a loop that tests at its top does no more than that.
    let rounds = if test == simple.latch { length } else { (length - 1).max(1) };
    copy_size(module, body, simple.blocks(), MAX_FOLDED * budget / rounds + 2)?;
    let (size, other_exits) = remaining_size(body, simple);
    let is_worthwhile =
        size * rounds <= budget && (other_exits == 0 || rounds <= MAX_UNCERTAIN || longest > MAX_LENGTH);
    is_worthwhile.then_some(Plan { id: simple.id, preheader: simple.preheader, latch: simple.latch, test, length })
}

/// What is left of a round once its counters are constants, and how many ways out are. Elements of constants and of
/// slots are then found without a load.
fn remaining_size(body: &Body, simple: Simple) -> (usize, usize) {
    let (module, mut fixed, mut left) = (simple.module, FxHashSet::<Inst>::default(), (0, 0));
    for inst in simple.blocks().iter().flat_map(|&block| body.insts(block)) {
        let is_fixed = |value: &Value| value.as_inst().is_none_or(|it| fixed.contains(&it));
        let (op, operands) = (body[inst].op, body.operands(inst));
        let folds = match op {
            Op::Phi => simple
                .induction(body, inst.into())
                .is_some_and(|it| it.start.is_constant() || body[inst].ty.is_pointer()),
            Op::GetElementPtr(_) => {
                operands[1..].iter().all(is_fixed) && (is_fixed(&operands[0]) || simple.is_invariant(body, operands[0]))
            }
            Op::Load(_) | Op::Store(_) if is_fixed(&accessed(body, inst).0) => {
                let base = Address::of(module, body, accessed(body, inst).0).base;
                left.0 += usize::from(
                    !matches!(body.op_of(base), Some((_, Op::Alloca(_)))) && constant_content(module, base).is_none(),
                );
                fixed.extend(constant_content(module, base).map(|_| inst));
                continue;
            }
            Op::ICmp(_) if body.type_of(operands[0]).is_pointer() => {
                operands.iter().any(|it| it.as_inst().is_some() && is_fixed(it))
            }
            _ => (op.is_pure() || op.is_terminator()) && operands.iter().all(is_fixed),
        };
        if folds {
            fixed.insert(inst);
            continue;
        }
        let is_slow_call = matches!(op, Op::Call(_)) && body.intrinsic(module, inst).is_none();
        left.0 += size_of(module, body, inst)
            + usize::from(op.is_terminator())
            + if is_slow_call { 2 * operands.len() } else { 0 };
        left.1 += usize::from(
            operands
                .iter()
                .filter_map(|it| it.as_block())
                .any(|to| op.is_terminator() && !simple.nest.loops.contains(simple.id, to)),
        );
    }
    left
}
