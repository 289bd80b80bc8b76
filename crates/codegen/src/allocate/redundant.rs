//! Removes the moves and reloads that put a value where it still is, and takes a reloaded value from a register that has
//! it. What is known of the registers follows the edges into blocks that have no other predecessor.

use irkit_ir::Block;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;

use super::moves::{Place, move_inst};
use crate::machine::*;

/// The value in each of the units of `known`.
#[derive(Clone, Copy)]
struct Contents {
    known: Units,
    values: [VReg; Units::CAPACITY],
}

impl Contents {
    fn holds(&self, units: Units, vreg: VReg) -> bool {
        self.known & units == units && units.iter().all(|unit| self.values[unit.0 as usize] == vreg)
    }

    #[inline]
    fn note(&mut self, class: &ClassInfo, register: PReg, vreg: VReg) {
        self.known &= !class.units(register);
        // A target may use the registers that are not allocated at any time.
        if class.allocatable.contains(register) {
            self.known |= class.units(register);
            self.values[register.0 as usize] = vreg;
            self.values[(register.0 + class.width - 1) as usize] = vreg;
        }
    }
}

#[derive(Default)]
pub(crate) struct Scratch {
    at_ends: Vec<Contents>,
    /// A block's place in `at_ends`.
    places: Table<Block, Option<u32>>,
}

pub(crate) fn remove(function: &mut MachineFunction, registers: &RegisterFile, cfg: &Cfg, scratch: &mut Scratch) {
    scratch.at_ends.clear();
    scratch.places.reset(function.blocks.len(), None);
    let mut contents = Contents { known: Units::NONE, values: [VReg::new(0); _] };
    for number in 0..function.order.len() {
        let block = function.order[number];
        match *cfg.predecessors(block) {
            [only] if let Some(place) = scratch.places[only].filter(|_| function.frame.setup != Some(block)) => {
                contents = scratch.at_ends[place as usize];
            }
            _ => contents.known = Units::NONE,
        }
        walk(function, registers, block, &mut contents);
        if cfg.successors(block).len() > 1 && function.blocks[block].handler.is_none() {
            scratch.places[block] = Some(scratch.at_ends.len() as u32);
            scratch.at_ends.push(contents);
        }
    }
}

fn walk(function: &mut MachineFunction, registers: &RegisterFile, block: Block, contents: &mut Contents) {
    let range = function.blocks[block].insts.clone();
    let mut kept = range.start as usize;
    for index in range {
        let mut inst = function.insts[index as usize];
        if let (Opcode::Move | Opcode::Reload, &[result, ..]) = (inst.opcode, function.operands(&inst)) {
            let (vreg, class) = (result.vreg, registers.class(function.class(result.vreg)));
            // Other slots hold what a parallel move sets aside, under any name.
            let is_own_slot =
                function.spill_slots.get(vreg).copied().flatten().map(Reference::Slot) == Some(inst.reference);
            if (is_own_slot || inst.opcode == Opcode::Move) && contents.holds(class.units(result.register()), vreg) {
                continue;
            }
            let mut candidates = (if is_own_slot { class.allocatable & contents.known } else { Units::NONE }).iter();
            if let Some(source) = candidates.find(|&source| contents.holds(class.units(source), vreg)) {
                inst = move_inst(function, vreg, Place::Register(source), Place::Register(result.register()));
            }
        }
        let operands = function.operands(&inst);
        let destroyed = if inst.clobbers == 0 { Units::NONE } else { registers.damaged_with(function.clobbers(&inst)) };
        let note = |contents: &mut Contents, operand: &Operand| {
            if let Some(register) = operand.assigned() {
                contents.note(registers.class(function.class(operand.vreg)), register, operand.vreg);
            }
        };
        operands.iter().filter(|operand| operand.is_read()).for_each(|operand| note(contents, operand));
        contents.known &= !destroyed;
        operands.iter().filter(|operand| !operand.is_read()).for_each(|operand| note(contents, operand));
        function.insts[kept] = inst;
        kept += 1;
    }
    function.blocks[block].insts.end = kept as u32;
}
