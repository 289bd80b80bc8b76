//! Drops a compare with zero when the instruction that computed the value can set the same flags, and any compare
//! whose flags an equal one has just set.
//!
//! ```text
//! and  r0, r1, #7        ands r0, r1, #7
//! cmp  r0, #0       =>   beq  done
//! beq  done
//! ```
//!
//! It runs before allocation. Flags never live from one block to the next, so both of its scans end at the block's edges.

use crate::isa::{FlagFacts, Flags};
use crate::machine::{Effects, MachineFunction, MachineInst, Opcode, VReg};

/// How far before the compare its value may be computed. While the flags live, a target cannot use the short forms
/// that change them.
const MAX_DISTANCE: usize = 8;

const CHANGES_FLAGS: Effects = Effects::SETS_FLAGS.union(Effects::CLOBBERS_FLAGS).union(Effects::CALL);

pub(crate) fn run(function: &mut MachineFunction, facts: &dyn FlagFacts) {
    for number in 0..function.order.len() {
        let block = function.order[number];
        let range = function.blocks[block].insts.clone();
        let (start, end) = (range.start as usize, range.end as usize);
        let mut kept = start;
        for at in start..end {
            let (before, after) = (&function.insts[start..kept], &function.insts[at + 1..end]);
            if let Some((index, setter)) = replacement(function, facts, before, &function.insts[at], after) {
                function.insts[start + index] = setter;
                if let Some(branch) = facts.branch_alone(&function.insts[at]) {
                    function.insts[kept] = branch;
                    kept += 1;
                }
            } else {
                function.insts[kept] = function.insts[at];
                kept += 1;
            }
        }
        function.blocks[block].insts.end = kept as u32;
    }
}

/// Which of the instructions `before` can do the work of `compare`, and in what form.
fn replacement(
    function: &MachineFunction,
    facts: &dyn FlagFacts,
    before: &[MachineInst],
    compare: &MachineInst,
    after: &[MachineInst],
) -> Option<(usize, MachineInst)> {
    if let Some(earlier) = equal_compare(function, before, compare) {
        return Some(earlier);
    }
    if let Some(saved) = facts.restored_carry(function, compare) {
        return still_in_carry(function, facts, before, saved);
    }
    let mut value = facts.compared_with_zero(function, compare)?;
    for (index, inst) in before.iter().enumerate().rev().take(MAX_DISTANCE) {
        let operands = function.operands(inst);
        match operands.first().is_some_and(|first| first.vreg == value && !first.is_read()) {
            _ if inst.effects.contains(Effects::READS_FLAGS) => break,
            true if inst.opcode == Opcode::Copy => value = operands[1].vreg,
            true => {
                let (setter, valid) = facts.setting_flags(inst, compare)?;
                let needed =
                    facts.branch_alone(compare).map_or_else(|| needed(facts, after), |branch| facts.read_by(&branch));
                return valid.contains(needed).then_some((index, setter));
            }
            false if inst.effects.intersects(CHANGES_FLAGS) => break,
            false => {}
        }
    }
    None
}

/// The last instruction that changed the flags, if it compares the same values in the same way.
fn equal_compare(
    function: &MachineFunction,
    before: &[MachineInst],
    compare: &MachineInst,
) -> Option<(usize, MachineInst)> {
    let operands = Some(compare)
        .filter(|compare| compare.effects == Effects::SETS_FLAGS)
        .map(|compare| function.operands(compare))?;
    let (index, &last) =
        before.iter().enumerate().rev().take(MAX_DISTANCE).find(|it| it.1.effects.intersects(CHANGES_FLAGS))?;
    let is_equal =
        last == MachineInst { first_operand: last.first_operand, ..*compare } && function.operands(&last) == operands;
    (is_equal && operands.iter().all(|operand| operand.is_read())).then_some((index, last))
}

/// The instruction that saved the carry in a register, if no flag has changed since.
fn still_in_carry(
    function: &MachineFunction,
    facts: &dyn FlagFacts,
    before: &[MachineInst],
    mut value: VReg,
) -> Option<(usize, MachineInst)> {
    for (index, inst) in
        before.iter().enumerate().rev().take(2 * MAX_DISTANCE).take_while(|it| !it.1.effects.intersects(CHANGES_FLAGS))
    {
        match function.operands(inst) {
            [first, source] if first.vreg == value && inst.opcode == Opcode::Copy => value = source.vreg,
            [first, ..] if first.vreg == value && !first.is_read() => {
                return facts.saves_carry(inst).then_some((index, *inst));
            }
            _ => {}
        }
    }
    None
}

/// The flags that are read before they change.
fn needed(facts: &dyn FlagFacts, insts: &[MachineInst]) -> Flags {
    let mut needed = Flags::empty();
    for inst in insts {
        match (inst.effects.contains(Effects::READS_FLAGS), inst.effects.intersects(CHANGES_FLAGS)) {
            // It takes a carry, or it runs under a condition and may pass any flag on.
            (true, true) => return Flags::all(),
            (true, false) => needed |= facts.read_by(inst),
            (false, true) => break,
            (false, false) => {}
        }
    }
    needed
}
