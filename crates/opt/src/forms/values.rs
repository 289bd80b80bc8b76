//! How values get from one block to another: `lcssa` and `reg2mem`.

use irkit_ir::analysis::{Loop, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{Align, Block, Body, Builder, Inst, Op, Type, Value};

use super::ends;
use crate::Context;
use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, has_funclets};
use crate::edit::edges::{phis, remove_unreachable};
use crate::edit::ssa::{after_phi, demote, load_outside};
use crate::edit::{add_slot, renumber};
use crate::pass::Shared;

/// The result of an `invoke` exists only on its normal edge. Gives that edge a block that starts with a phi for it.
fn land_results(context: &Context, body: &mut Body) {
    let Shared { edges, flow, .. } = &mut *context.shared.borrow_mut();
    flow.update_graph(body);
    edges.compute(body, &flow.cfg);
    for (block, end) in
        ends(body, |end| matches!(body[end].op, Op::Invoke(_)) && ![Type::VOID, Type::TOKEN].contains(&body[end].ty))
    {
        let landing = edges.split(body, &[block], body.target(end, body.operands(end).len() - 2));
        // The phi takes the number of the call, and so all its uses.
        let call = renumber(body, end);
        body.set_attachments(end, &[]);
        body.redefine(end, Op::Phi, &[call.into(), block.into()]);
        body.move_to(body.start_of(landing), end);
    }
}

/// `reg2mem`: no phis are left, and only the addresses of slots are used outside their block.
pub fn demote_all(context: &Context, body: &mut Body) -> usize {
    // The result of a `callbr` has several edges, on none of which it could be stored.
    if has_funclets(body) || !ends(body, |end| matches!(body[end].op, Op::CallBr(_))).is_empty() {
        return 0;
    }
    let module = context.module;
    land_results(context, body);
    let regions: Table<Block, Option<u32>> = (0..body.block_bound() as u32).map(Some).collect();
    let crossing = demote(module, body, &regions).len();
    let mut count = 0;
    for block in body.blocks().collect::<Vec<_>>() {
        let start = body.insts(block).find(|&inst| body[inst].op != Op::Phi && !body[inst].op.is_pad());
        for (phi, start) in phis(body, block).into_iter().zip(start.into_iter().cycle()) {
            let (ty, incoming): (_, Vec<(Value, Block)>) = (body[phi].ty, body.incoming(phi).collect());
            let slot = add_slot(module, body, ty, module.data_layout.abi_align(ty)).into();
            for &(value, from) in &incoming {
                let is_result = value == body.end(from).into();
                let before = if is_result { start } else { body.end(from) };
                Builder::before(body, before).store(value, slot, Align::ONE);
            }
            let value = Builder::before(body, start).load(ty, slot, Align::ONE);
            body.replace(phi, value);
            count += 1;
        }
    }
    crossing + count
}

/// `lcssa`: a value that is used outside its loop goes through a phi at each exit.
pub fn close_loops(context: &Context, body: &mut Body) -> usize {
    let mut count = usize::from(remove_unreachable(body, &mut context.shared.borrow_mut().flow));
    if has_funclets(body) {
        return count;
    }
    let Shared { flow, promoter, .. } = &mut *context.shared.borrow_mut();
    flow.update_dominators();
    let loops = Loops::new(&flow.cfg, &flow.dominators);
    let deepest = body.blocks().map(|block| loops.depth(block)).max().unwrap_or(0);
    for depth in (1..=deepest).rev() {
        let level: Vec<Loop> = loops.iter().filter(|&id| loops.depth(loops.header(id)) == depth).collect();
        let slots = close_level(context, body, flow, &loops, &level);
        promoter.promote(body, flow, &slots);
        count += slots.len();
    }
    count
}

/// Makes the phis of some loops, of which none holds another, and returns the slots that lead from those to the uses.
fn close_level(context: &Context, body: &mut Body, flow: &Flow, loops: &Loops, level: &[Loop]) -> Vec<Inst> {
    let mut regions = Table::filled(body.block_bound(), None);
    for (&id, number) in level.iter().zip(0..) {
        loops.blocks(id).iter().for_each(|&block| regions[block] = Some(number));
    }
    let exits_of = |&id: &Loop| {
        let targets = loops.blocks(id).iter().flat_map(|&block| flow.cfg.successors(block)).copied();
        let mut exits: Vec<Block> = targets.filter(|&to| !loops.contains(id, to)).collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    };
    let exits: Vec<Vec<Block>> = level.iter().map(exits_of).collect();
    let mut slots = Vec::new();
    for (slot, inst) in load_outside(context.module, body, &regions) {
        let Some((home, region)) = body.block_of(inst).and_then(|home| Some((home, regions[home]?))) else { continue };
        let is_reached = |&&exit: &&Block| match body[inst].op {
            Op::Invoke(_) if !flow.dominators.dominates(body.target(inst, body.operands(inst).len() - 2), exit) => {
                false
            }
            _ => flow.dominators.dominates(home, exit),
        };
        let (ty, name) = (body[inst].ty, [body.name(inst), b".lcssa"].concat());
        for exit in exits[region as usize].iter().filter(is_reached).copied().collect::<Vec<_>>() {
            let arriving = |&from: &Block| {
                let end = body.end(from);
                let is_inside = regions[from] == Some(region);
                (
                    if is_inside { inst.into() } else { Builder::before(body, end).load(ty, slot.into(), Align::ONE) },
                    from,
                )
            };
            let mut incoming: Vec<(Value, Block)> = flow.cfg.predecessors(exit).iter().map(arriving).collect();
            // Several edges from one block bring one value.
            for index in 1..incoming.len() {
                if incoming[index].1 == incoming[index - 1].1 {
                    incoming[index] = incoming[index - 1];
                }
            }
            let phi = Builder { position: body.start_of(exit), body, location: None }.phi(ty, &incoming);
            body.set_name(phi, &name);
            let position = after_phi(body, phi);
            Builder { body, position, location: None }.store(phi.into(), slot.into(), Align::ONE);
        }
        slots.push(slot);
    }
    slots
}
