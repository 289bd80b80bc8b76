//! `loop-rotate`: a loop that tests at its top gets a copy of the test in front of it, and then tests at its bottom.

use irkit_ir::analysis::Loop;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, Block, Body, Op};

use super::Nest;
use crate::Context;
use crate::analysis::shapes::{Shapes, taken_target};
use crate::analysis::{KINDS, Labelled, fold};
use crate::edit::copy::{copy_region, copy_size};
use crate::edit::edges::Edges;
use crate::edit::ssa::demote;

const MAX_HEADER: usize = 16;
const MAX_HEADER_FOR_SIZE: usize = 2;

pub fn rotate(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let limit = if context.attrs().function().has(AttrKind::MinSize) { MAX_HEADER_FOR_SIZE } else { MAX_HEADER };
    let labelled = Labelled::new(body);
    let plan = |id: Loop| {
        let (header, preheader) = (nest.loops.header(id), nest.preheader(body, id)?);
        let leaves = |block: Block| body.successors(block).any(|to| !nest.loops.contains(id, to));
        // A latch that only jumps, after a block that leaves, is as good as that block.
        let tests_at_bottom = nest.latch(id).is_some_and(|latch| match nest.flow.cfg.predecessors(latch) {
            &[above] if body.first_non_phi(latch) == body.last(latch) && !leaves(latch) => leaves(above),
            _ => leaves(latch),
        });
        let is_wanted =
            body[body.end(header)].op == Op::CondBr && leaves(header) && !tests_at_bottom && !labelled.has(header);
        is_wanted.then(|| copy_size(context.module, body, &[header], limit))?.map(|_| (id, header, preheader))
    };
    let plans: Vec<(Loop, Block, Block)> = nest.loops.iter().filter_map(plan).collect();
    if plans.is_empty() {
        return 0;
    }
    let mut regions = Table::filled(body.block_bound(), None);
    plans.iter().zip(0..).for_each(|(plan, number)| regions[plan.1] = Some(number));
    nest.slots = demote(context.module, body, &regions);
    let mut guards = Vec::new();
    for &(id, header, preheader) in &plans {
        guards.push(copy_region(body, &mut nest.edges, &[header], &[preheader], false).block(header));
        for latch in nest.header_sources(id, true) {
            if let Some(hints) = body.attachment(body.end(latch), KINDS.hints) {
                body.set_attachment(body.end(latch), KINDS.hints, None);
                body.set_attachment(body.end(header), KINDS.hints, Some(hints));
            }
            body.place_block(header, Some(latch));
        }
    }

    for (&guard, &(_, header, _)) in guards.iter().zip(&plans) {
        [guard, header].into_iter().for_each(|block| fold_block(body, &mut nest.edges, block));
    }
    plans.len()
}

/// Drops the phis of a block with one edge into it, and folds what that makes constant. So the passes that follow see
/// the loop's counters, and that it is sure to be entered.
fn fold_block(body: &mut Body, edges: &mut Edges, block: Block) {
    for inst in body.insts(block).collect::<Vec<_>>() {
        body.resolve_operands(inst);
        let (op, operands) = (body[inst].op, body.operands(inst));
        let folded = match (op, operands) {
            (Op::Phi, &[only, _]) => Some(only),
            _ if op.is_pure() && operands.iter().all(|it| it.is_constant()) => {
                fold::operation(body.constants(), op, body[inst].ty, operands)
            }
            _ => None,
        };
        folded.into_iter().for_each(|value| body.replace(inst, value));
    }
    let end = body.end(block);
    if let Some(target) = taken_target(body, end, body.operand(end, 0)) {
        edges.end_with(body, block, Some(target));
    }
}
