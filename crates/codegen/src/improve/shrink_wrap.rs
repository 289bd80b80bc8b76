//! Shrink-wrapping: a function that often returns before it calls anything sets its frame up only once it must.
//!
//! The choice is made before allocation, which then keeps saved registers out of the blocks without a frame. It is taken
//! back if those blocks turn out to need a slot.

use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::machine::flow::Flow;
use crate::machine::*;

/// The frame is set up late only if that happens in at most this share of the calls.
const MAX_SHARE: f32 = 0.9;

fn needs_frame(function: &MachineFunction, registers: &RegisterFile, block: Block) -> bool {
    let saved = function.frame.preserved | registers.callee_saved;
    function.block_insts(block).iter().any(|inst| {
        let is_saved = |operand: &Operand| operand.assigned().is_some_and(|register| saved.contains(register));
        let is_spilled = |operand: &Operand| {
            function.spill_slots.get(operand.vreg).is_some_and(Option::is_some) && operand.assigned().is_none()
        };
        let wants_saved =
            |operand: &Operand| matches!(operand.constraint, Constraint::Fixed(register) if saved.contains(register));
        let has_place = !matches!(inst.opcode, Opcode::Jump | Opcode::Phis);
        inst.effects.contains(Effects::CALL) && !inst.effects.contains(Effects::RETURNS)
            || inst.reference.is_in_frame()
            || has_place
                && function
                    .operands(inst)
                    .iter()
                    .any(|operand| is_saved(operand) || is_spilled(operand) || wants_saved(operand))
    })
}

pub(crate) fn choose(function: &mut MachineFunction, registers: &RegisterFile, flow: &Flow) {
    let Flow { cfg, dominators, loops, frequency, .. } = flow;
    if function.frame.is_dynamic
        || function.frame.variadic_area.is_some()
        || !function.frame.has_calls
        || !function.labels.is_empty()
    {
        return;
    }
    let needy = function
        .order
        .iter()
        .copied()
        .filter(|&block| loops.depth(block) > 0 || needs_frame(function, registers, block));
    let Some(mut setup) = needy.reduce(|first, second| dominators.common_dominator(first, second)) else { return };
    // Nothing may lead back to the block, or from its region to one that is also reached without a frame.
    let is_closed = |setup| {
        dominators
            .subtree(setup)
            .iter()
            .flat_map(|&block| cfg.successors(block))
            .all(|&next| next != setup && dominators.dominates(setup, next))
    };
    for _ in 0..4 {
        let Some(parent) = dominators.parent(setup).filter(|_| frequency[setup] <= MAX_SHARE || loops.depth(setup) > 0)
        else {
            return;
        };
        if is_closed(setup) {
            let mut is_outside = Table::filled(function.blocks.len(), true);
            dominators.subtree(setup).iter().for_each(|&block| is_outside[block] = false);
            (function.frame.setup, function.frame.outside) = (Some(setup), is_outside);
            return;
        }
        setup = parent;
    }
}

pub(crate) fn confirm(function: &mut MachineFunction, registers: &RegisterFile) {
    if function.frame.setup.is_some()
        && function
            .order
            .iter()
            .any(|&block| function.frame.is_outside(block) && needs_frame(function, registers, block))
    {
        function.frame.setup = None;
    }
}
