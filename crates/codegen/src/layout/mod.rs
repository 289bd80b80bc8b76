//! The last step before encoding: with the order of the blocks fixed, it removes the jumps that only fall through.
//! Afterwards a block no longer names all its successors.

mod placement;

use irkit_ir::Block;
pub(crate) use placement::place_blocks;

use crate::Isa;
use crate::machine::*;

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
