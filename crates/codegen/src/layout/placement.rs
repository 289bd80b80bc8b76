//! Orders the blocks of optimized code, so that the likely way falls through and cold code is out of it.

use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::isa::Isa;
use crate::machine::flow::Flow;
use crate::machine::*;

/// A block that runs less often than this for each call goes to the end.
const COLD: f32 = 1.0 / 50.0;
/// An innermost loop whose header runs this often for each call is aligned.
const HOT: f32 = 6.0;
/// A loop that does what another has left is said to go round less often than this.
const FEW_ROUNDS: f32 = 3.5;
/// A loop of more instructions gains too little from where it lies.
const MAX_FITTED: usize = 28;
const MIN_VECTOR_BYTES: u8 = 16;
/// The share of a block's runs from which one edge counts as the way into it.
const MAJORITY: f32 = 0.7;
/// The most instructions of an interpreter's dispatch that each handler gets a copy of.
const MAX_DISPATCH: usize = 12;

fn is_branch(inst: &MachineInst) -> bool {
    inst.effects.contains(Effects::BRANCH)
}

pub(super) fn place_blocks(function: &mut MachineFunction, flow: &Flow, isa: &dyn Isa, saves_space: bool) {
    let onward = skip_empty_blocks(function);
    let mut edges = Vec::new();
    for index in 0..function.order.len() {
        let block = function.order[index];
        if !saves_space && copy_dispatch(function, block) {
            continue;
        }
        let falls = |&&(target, _): &&(Block, f32)| {
            let is_direct = function
                .block_insts(block)
                .iter()
                .rev()
                .take(3)
                .any(|inst| inst.reference == Reference::Block(onward[target]));
            // A jump back to a loop's header can be saved by starting the loop with the block that has it.
            let is_only_way = || !function.block_insts(block).iter().rev().nth(1).is_some_and(is_branch);
            // So can the jumps to a last block where ways of like weight meet: each then goes back by itself.
            let is_meeting = || {
                let is_minor = |&from: &Block| {
                    let share = flow.edges[from].iter().find(|edge| edge.0 == block).map_or(0.0, |edge| edge.1);
                    flow.frequency[from] * share < flow.frequency[block] * MAJORITY
                };
                matches!(flow.cfg.predecessors(block), sources @ [_, _] if sources.iter().all(is_minor))
            };
            is_direct
                && (flow.cfg.rank(onward[target]) > flow.cfg.rank(block)
                    || !saves_space && (is_only_way() || is_meeting()))
                && function.frame.is_outside(block) == function.frame.is_outside(onward[target])
        };
        // Falling through the only edge also saves a jump.
        let bonus = match (&flow.edges[block][..], flow.cfg.predecessors(block)) {
            // A loop that ends in `if (c) f();` needs one jump either way. It goes where the work is, not on the way past it.
            (&[(latch, _)], &[test])
                if flow.cfg.successors(test).iter().any(|&other| other != block && onward[other] == onward[latch])
                    && flow
                        .cfg
                        .successors(latch)
                        .iter()
                        .any(|&to| flow.cfg.rank(onward[to]) <= flow.cfg.rank(test)) =>
            {
                0.95
            }
            ([_], _) => 1.05,
            _ => 1.0,
        };
        edges.extend(
            flow.edges[block]
                .iter()
                .filter(falls)
                .map(|&(target, probability)| (flow.frequency[block] * probability * bonus, block, onward[target])),
        );
    }
    edges.sort_by(|first, second| second.0.total_cmp(&first.0));
    let (mut next, mut is_joined) =
        (Table::filled(function.blocks.len(), None), Table::filled(function.blocks.len(), false));
    // For the first and the last block of a chain: the one at its other end.
    let mut other_end: Table<Block, Block> = function.blocks.keys().collect();
    for (_, from, to) in edges {
        if next[from].is_none() && !is_joined[to] && other_end[from] != to {
            (next[from], is_joined[to]) = (Some(to), true);
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let (entry, frame) = (function.order[0], &function.frame);
    // A chain goes where its earliest block was.
    let mut head_of = Table::filled(function.blocks.len(), entry);
    for &head in function.order.iter().filter(|&&block| !is_joined[block]) {
        std::iter::successors(Some(head), |&block| next[block]).for_each(|block| head_of[block] = head);
    }
    let mut heads: Vec<Block> = function.order.iter().map(|&block| head_of[block]).collect();
    heads.retain(|&head| !std::mem::replace(&mut is_joined[head], true));
    heads.sort_by_key(|&head| {
        (head != entry, !frame.is_outside(head), frame.setup != Some(head), flow.frequency[head] < COLD)
    });
    function.order =
        heads.into_iter().flat_map(|head| std::iter::successors(Some(head), |&block| next[block])).collect();

    if !saves_space {
        align_loops(function, flow, isa);
    }
}

/// Aligns the hot innermost loops. A short one that counts or works on vectors runs at the pace at which it is fetched, so
/// it is also fitted into lines. So is the header of an outer loop on vectors, which seldom enters its inner ones.
fn align_loops(function: &mut MachineFunction, flow: &Flow, isa: &dyn Isa) {
    let [mut is_outer, mut is_settled] = [(); 2].map(|()| Table::filled(flow.loops.iter().len(), false));
    flow.loops.iter().filter_map(|inner| flow.loops.parent(inner)).for_each(|outer| is_outer[outer] = true);
    for block in function.order.clone() {
        let Some(id) = flow.loops.innermost(block).filter(|&id| !std::mem::replace(&mut is_settled[id], true)) else {
            continue;
        };
        let (header, blocks) = (flow.loops.header(id), flow.loops.blocks(id));
        let (frequency, rounds) = (flow.frequency[header], flow.rounds[header]);
        // The tests in front of a vector loop make it look rare.
        let is_vector_loop = rounds > FEW_ROUNDS && frequency >= COLD * rounds && has_vectors(function, isa, header);
        let is_aligned =
            if is_outer[id] { is_vector_loop && block == header } else { is_vector_loop || frequency >= HOT };
        if !is_aligned {
            continue;
        }
        function.blocks[block].align_log2 = isa.loop_align().log2() as u8;
        let run = if is_outer[id] { &blocks[..1] } else { blocks };
        let insts = run.iter().flat_map(|&block| function.block_insts(block));
        let exits = run.iter().flat_map(|&from| flow.cfg.successors(from)).filter(|&&to| !flow.loops.contains(id, to));
        if insts.enumerate().all(|(count, inst)| count < MAX_FITTED && !inst.effects.contains(Effects::CALL))
            && (is_vector_loop || rounds >= HOT && exits.count() == 1)
        {
            run.iter().for_each(|&block| function.blocks[block].line_log2 = isa.fetch_line().log2() as u8);
        }
    }
}

fn has_vectors(function: &MachineFunction, isa: &dyn Isa, block: Block) -> bool {
    let operands = function.block_insts(block).iter().flat_map(|inst| function.operands(inst));
    let mut classes = operands.filter_map(|operand| *function.classes.get(operand.vreg)?);
    classes.any(|class| isa.facts().registers.class(class).spill_size >= MIN_VECTOR_BYTES)
}

/// Takes the blocks that only jump on out of the order. Returns where each block leads.
pub(super) fn skip_empty_blocks(function: &mut MachineFunction) -> Table<Block, Block> {
    let mut onward: Table<Block, Block> = function.blocks.keys().collect();
    let mut is_kept = Table::filled(function.blocks.len(), false);
    let handlers = function.order.iter().filter_map(|&block| Some(function.blocks[block].handler?.block));
    handlers.chain(function.frame.setup).chain([function.order[0]]).for_each(|block| is_kept[block] = true);
    let end_of = |onward: &mut Table<Block, Block>, mut block: Block| {
        while onward[block] != block {
            onward[block] = onward[onward[block]];
            block = onward[block];
        }
        block
    };
    for &block in function.order.iter().filter(|&&block| !is_kept[block]) {
        // In a loop of empty blocks, the last leads to itself and stays.
        if let &[MachineInst { opcode: Opcode::Jump, reference: Reference::Block(target), .. }] =
            function.block_insts(block)
        {
            onward[block] = end_of(&mut onward, target);
        }
    }
    for &block in &function.order {
        onward[block] = end_of(&mut onward, block);
    }
    function.order.retain(|&block| onward[block] == block);
    for inst in &mut function.insts {
        if let Reference::Block(target) = &mut inst.reference {
            *target = onward[*target];
        }
    }
    let named = function
        .tables
        .iter_mut()
        .flat_map(|table| &mut table.targets)
        .chain(function.labels.iter_mut().map(|label| &mut label.1));
    named.for_each(|target| *target = onward[*target]);
    onward
}

/// Replaces a jump to a short block that ends in an `indirectbr` by that block, so that each copy is predicted alone.
fn copy_dispatch(function: &mut MachineFunction, block: Block) -> bool {
    let own = function.blocks[block].insts.clone();
    let (before, jump) = match function.block_insts(block) {
        [.., before, jump] => (Some(before), jump),
        [jump] => (None, jump),
        [] => return false,
    };
    let (Opcode::Jump, Reference::Block(target), false) = (jump.opcode, jump.reference, before.is_some_and(is_branch))
    else {
        return false;
    };
    let dispatch = function.block_insts(target);
    let is_computed = matches!(dispatch.last().map(|last| last.reference), Some(Reference::Targets(table)) if !function.tables[table as usize].in_memory);
    // Assembly may define labels.
    let has_assembly = || dispatch.iter().any(|inst| inst.opcode == Opcode::Assembly);
    if !is_computed || dispatch.len() > MAX_DISPATCH || function.frame.setup == Some(target) || has_assembly() {
        return false;
    }
    let start = function.insts.len() as u32;
    for range in [own.start..own.end - 1, function.blocks[target].insts.clone()] {
        function.insts.extend_from_within(range.start as usize..range.end as usize);
    }
    function.blocks[block].insts = start..function.insts.len() as u32;
    true
}
