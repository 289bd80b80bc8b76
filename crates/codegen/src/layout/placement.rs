//! Orders the blocks of optimized code, so that the likely way falls through and cold code is out of it.

use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::Isa;
use crate::flow::Flow;
use crate::machine::*;

/// A block that runs less often than this for each call goes to the end.
const COLD: f32 = 1.0 / 50.0;
/// The header of an innermost loop that runs this often for each call is aligned.
const HOT: f32 = 6.0;
/// The most instructions of an interpreter's dispatch that each handler gets a copy of.
const MAX_DISPATCH: usize = 12;

pub(crate) fn place_blocks(function: &mut MachineFunction, flow: &Flow, isa: &dyn Isa, saves_space: bool) {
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
            is_direct
                && flow.cfg.rank(onward[target]) > flow.cfg.rank(block)
                && function.frame.is_outside(block) == function.frame.is_outside(onward[target])
        };
        // Falling through the only edge also saves a jump.
        let bonus = if flow.edges[block].len() == 1 { 1.05 } else { 1.0 };
        edges.extend(
            flow.edges[block]
                .iter()
                .filter(falls)
                .map(|&(target, probability)| (flow.frequency[block] * probability * bonus, block, onward[target])),
        );
    }
    edges.sort_by(|first, second| second.0.total_cmp(&first.0));
    // Only forward edges are joined, so no chain can close into a cycle.
    let (mut next, mut is_joined) =
        (Table::filled(function.blocks.len(), None), Table::filled(function.blocks.len(), false));
    for (_, from, to) in edges {
        if next[from].is_none() && !is_joined[to] {
            (next[from], is_joined[to]) = (Some(to), true);
        }
    }
    let (entry, frame) = (function.order[0], &function.frame);
    let mut heads: Vec<Block> = function.order.iter().copied().filter(|&block| !is_joined[block]).collect();
    heads.sort_by_key(|&head| {
        (head != entry, !frame.is_outside(head), frame.setup != Some(head), flow.frequency[head] < COLD)
    });
    function.order =
        heads.into_iter().flat_map(|head| std::iter::successors(Some(head), |&block| next[block])).collect();

    let mut has_inner = Table::filled(flow.loops.iter().len(), false);
    flow.loops.iter().filter_map(|inner| flow.loops.parent(inner)).for_each(|outer| has_inner[outer] = true);
    for header in flow.loops.iter().filter(|&id| !has_inner[id] && !saves_space).map(|id| flow.loops.header(id)) {
        if flow.frequency[header] >= HOT {
            function.blocks[onward[header]].align_log2 = isa.loop_align().log2() as u8;
        }
    }
}

/// Takes the blocks that only jump on out of the order. Returns where each block leads.
fn skip_empty_blocks(function: &mut MachineFunction) -> Table<Block, Block> {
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
        let mut code =
            function.block_insts(block).iter().filter(|inst| !matches!(inst.opcode, Opcode::Phis | Opcode::Undef));
        // In a loop of empty blocks, the last leads to itself and stays.
        if let Some(&MachineInst { opcode: Opcode::Jump, reference: Reference::Block(target), .. }) = code.next() {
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
    let (Opcode::Jump, Reference::Block(target), false) =
        (jump.opcode, jump.reference, before.is_some_and(|before| before.effects.contains(Effects::BRANCH)))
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
