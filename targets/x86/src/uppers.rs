//! Where `vzeroupper` goes. While the upper parts of the vector registers are in use, code without VEX prefixes runs
//! slowly, and any other function may be such code. So they are cleared before a call or a return if they may be in use,
//! unless a long vector is passed there.
//!
//! That loses no value: a call is said to clobber the upper parts, so the allocators keep nothing in them across it.

use irkit_codegen::machine::{Effects, MachineFunction, MachineInst, Opcode};
use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::forms::Variant;
use crate::registers::{UPPER_PARTS, XMM_UNITS, length_of};
use crate::rows::CODES;

/// Whether an instruction reads, or else writes, a long vector in one of the registers that matter.
fn has_long(function: &MachineFunction, inst: &MachineInst, is_read: bool) -> bool {
    let is_long_row = matches!(inst.opcode, Opcode::Target(row) if CODES[row as usize].row().has_variants)
        && Variant(inst.condition).length() > 16;
    let mut operands = function.operands(inst).iter().filter(|operand| operand.is_read() == is_read);
    operands.any(|operand| {
        operand.assigned().is_some_and(|register| XMM_UNITS.contains(register))
            && (is_long_row || length_of(function.class(operand.vreg)) > 16)
    })
}

fn leaves(function: &MachineFunction, inst: &MachineInst) -> bool {
    inst.effects.contains(Effects::RETURNS) || function.clobbers(inst).intersects(UPPER_PARTS)
}

/// Whether they must be cleared before an instruction, if they are in use.
pub fn wants_clearing(function: &MachineFunction, inst: &MachineInst) -> bool {
    inst.effects.intersects(Effects::CALL | Effects::RETURNS)
        && leaves(function, inst)
        && !has_long(function, inst, true)
}

/// Whether they are in use after an instruction.
pub fn are_used_after(function: &MachineFunction, inst: &MachineInst, were_used: bool) -> bool {
    were_used && !leaves(function, inst) || inst.opcode != Opcode::Undef && has_long(function, inst, false)
}

/// For each block, whether they may be in use at its start. `None` if they never are.
pub fn used_at_starts(function: &MachineFunction) -> Option<Table<Block, bool>> {
    let (mut at_start, mut is_ever_used) = (Table::filled(function.blocks.len(), false), false);
    let mut positions = Table::filled(function.blocks.len(), 0);
    function.order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    // A block comes back only when its start changes, so at most once.
    let mut waiting = function.order.clone();
    while let Some(block) = waiting.pop() {
        let insts = function.block_insts(block);
        let step = |is_used, inst| {
            is_ever_used |= is_used;
            are_used_after(function, inst, is_used)
        };
        if insts.iter().fold(at_start[block], step) {
            is_ever_used = true;
            let falls = insts.last().is_none_or(|last| !last.effects.contains(Effects::ENDS_BLOCK));
            for next in
                function.successors(block).chain(function.order.get(positions[block] + 1).copied().filter(|_| falls))
            {
                if !std::mem::replace(&mut at_start[next], true) {
                    waiting.push(next);
                }
            }
        }
    }
    is_ever_used.then_some(at_start)
}
