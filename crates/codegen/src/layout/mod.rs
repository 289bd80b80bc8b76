//! The last step before encoding: it fixes the order of the blocks, and removes the jumps that only fall through.
//! Afterwards a block no longer names all its successors.

mod placement;
mod tails;

use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::isa::Isa;
use crate::machine::flow::Flow;
use crate::machine::*;

pub(crate) fn optimize(function: &mut MachineFunction, flow: &Flow, isa: &dyn Isa, saves_space: bool) {
    drop_silent_instructions(function);
    placement::place_blocks(function, flow, isa, saves_space);
    if !function.has_nomerge_call {
        tails::merge(function, flow, saves_space);
        placement::skip_empty_blocks(function);
    }
    branch_backwards(function, isa);
    count_slot_uses(function);
}

/// `je out; jmp loop` becomes `jne loop; jmp out`.
fn branch_backwards(function: &mut MachineFunction, isa: &dyn Isa) {
    let mut is_passed = Table::filled(function.blocks.len(), false);
    for &block in &function.order {
        is_passed[block] = true;
        let range = function.blocks[block].insts.clone();
        if let [.., branch, jump] = &mut function.insts[range.start as usize..range.end as usize]
            && let (Opcode::Jump, Reference::Block(out), Reference::Block(back)) =
                (jump.opcode, branch.reference, jump.reference)
            && is_passed[back]
            && !is_passed[out]
            && isa.invert_branch(branch)
        {
            std::mem::swap(&mut branch.reference, &mut jump.reference);
        }
    }
}

/// Those that only the allocator needed.
fn drop_silent_instructions(function: &mut MachineFunction) {
    for &block in &function.order {
        let range = &mut function.blocks[block].insts;
        let mut kept = range.start as usize;
        for index in range.clone() {
            let inst = function.insts[index as usize];
            if !matches!(inst.opcode, Opcode::Phis | Opcode::Undef) {
                let operand_count = if inst.opcode == Opcode::Jump { 0 } else { inst.operand_count };
                function.insts[kept] = MachineInst { operand_count, ..inst };
                kept += 1;
            }
        }
        range.end = kept as u32;
    }
}

fn count_slot_uses(function: &mut MachineFunction) {
    let MachineFunction { order, blocks, insts, operands, spill_slots, frame, .. } = function;
    if frame.slot_count() < 2 {
        return;
    }
    for inst in order.iter().flat_map(|&block| blocks[block].insts.clone()).map(|index| &insts[index as usize]) {
        if let Reference::Slot(slot) = inst.reference {
            frame.count_use(slot);
        }
        let spilled = operands[inst.operand_range()].iter().filter(|operand| operand.assigned().is_none());
        spilled.filter_map(|operand| spill_slots[operand.vreg]).for_each(|slot| frame.count_use(slot));
    }
}

pub(crate) fn fall_through(function: &mut MachineFunction, isa: &dyn Isa) {
    for index in 1..function.order.len() {
        let (block, next) = (function.order[index - 1], Reference::Block(function.order[index]));
        let range = function.blocks[block].insts.clone();
        let is_dropped = match &mut function.insts[range.start as usize..range.end as usize] {
            [.., jump] if jump.opcode != Opcode::Jump => false,
            [.., jump] if jump.reference == next => true,
            // `je next; jmp other` becomes `jne other`.
            [.., branch, jump] if branch.reference == next => {
                let is_inverted = isa.invert_branch(branch);
                if is_inverted {
                    branch.reference = jump.reference;
                }
                is_inverted
            }
            _ => false,
        };
        function.blocks[block].insts.end -= u32::from(is_dropped);
    }
    if function.order.iter().any(|&block| function.blocks[block].handler.is_some()) {
        isolate_guarded_calls(function);
    }
}

/// Gives each call that has a handler a block of its own, so that the exception table can name its two ends.
fn isolate_guarded_calls(function: &mut MachineFunction) {
    for block in std::mem::take(&mut function.order) {
        function.order.push(block);
        let Some(handler) = function.blocks[block].handler else { continue };
        let range = function.blocks[block].insts.clone();
        let call = range.clone().rfind(|&at| function.insts[at as usize].effects.contains(Effects::INVOKE));
        let call = call.expect("a block with a handler has a call");
        function.blocks[block].insts.end = call;
        let parts = [call..call + 1, call + 1..range.end];
        let [start, end]: [Block; 2] =
            parts.map(|insts| function.blocks.push(MachineBlock { insts, ..MachineBlock::default() }));
        function.order.extend([start, end]);
        function.guarded_calls.push((start, end, handler));
    }
}
