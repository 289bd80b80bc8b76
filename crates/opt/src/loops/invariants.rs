//! `licm`: moves what a loop does not change in front of it, inner loops first, and keeps memory in registers.

use irkit_ir::analysis::Loop;
use irkit_ir::{Block, Body, Inst, ModRef, Op, Position};

use super::{MAX_HEIGHT, Nest, promotion};
use crate::Context;
use crate::analysis::alias::Location;
use crate::analysis::shapes::Shapes;
use crate::analysis::{KINDS, effects, is_cycle_entry};
use crate::edit::speculate;

/// In a loop with more instructions that write, loads stay where they are.
const MAX_WRITERS: usize = 200;

/// An instruction of a loop, and whether it is sure to run once the loop is entered.
pub(super) type Member = (Inst, bool);

pub fn hoist(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let mut count = 0;
    for id in nest.up_to_height(MAX_HEIGHT) {
        let Some(preheader) = nest.preheader(body, id) else { continue };
        nest.aliases.enter_loop(nest.loops.blocks(id));
        let (mut members, position) = (members(context, body, nest, id), Position::Before(body.end(preheader)));
        let writes = |&inst: &Inst| effects::touches(context.module, body, inst).contains(ModRef::WRITE);
        let writers: Vec<Inst> = members.iter().map(|member| member.0).filter(writes).collect();
        members.retain(|&(inst, is_sure)| {
            let moves = body.operands(inst).iter().all(|&operand| nest.is_invariant(body, id, body.resolve(operand)))
                && can_hoist(context, body, nest, (inst, is_sure), &writers);
            match (moves, is_sure) {
                (true, true) => body.move_to(position, inst),
                (true, false) => speculate(body, position, inst),
                (false, _) => {}
            }
            count += usize::from(moves);
            !moves
        });
        if writers.len() <= MAX_WRITERS {
            count += promotion::promote(context, body, nest, id, preheader, &members);
        }
    }
    count
}

fn members(context: &Context, body: &Body, nest: &Nest, id: Loop) -> Vec<Member> {
    let ends = nest.exits(id).map(|exit| exit.0).chain(nest.header_sources(id, true));
    let dominators = &nest.flow.dominators;
    let last_sure: Option<Block> = ends.reduce(|one, other| dominators.common_dominator(one, other));
    let (mut members, mut may_stall) = (Vec::new(), false);
    for &block in nest.loops.blocks(id) {
        may_stall |= block != nest.loops.header(id) && is_cycle_entry(&nest.flow.cfg, block);
        let is_on_every_path = last_sure.is_some_and(|last| dominators.dominates(block, last));
        for inst in body.insts(block) {
            members.push((inst, is_on_every_path && !may_stall));
            may_stall = may_stall || !effects::continues(context.module, body, inst);
        }
    }
    members
}

fn can_hoist(context: &Context, body: &Body, nest: &mut Nest, (inst, is_sure): Member, writers: &[Inst]) -> bool {
    let module = context.module;
    match body[inst].op {
        Op::Load(access) if access.is_plain() && writers.len() <= MAX_WRITERS => {
            let location = Location::of(module, body, inst);
            let is_readable = |size| location.address.is_readable(module, context.attrs(), body, size, access.align);
            (is_sure || location.size.is_some_and(is_readable))
                && (is_sure && body.attachment(inst, KINDS.invariant).is_some()
                    || !writers.iter().any(|&writer| nest.aliases.may(module, body, writer, ModRef::WRITE, &location)))
        }
        Op::Call(_)
            if is_sure && effects::is_removable(module, body, inst) && effects::is_copyable(module, body, inst) =>
        {
            effects::is_pure_call(module, body, inst) || writers.is_empty() && body.intrinsic(module, inst).is_none()
        }
        op => is_sure && op.is_pure() || effects::is_speculatable(module, body, inst),
    }
}
