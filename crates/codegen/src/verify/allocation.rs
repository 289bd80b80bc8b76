//! The symbolic check of an allocation. It runs the function on facts of the form "this place holds that value", to a
//! fixed point over the blocks, and requires each read to find its value in its register. It knows nothing of how the
//! allocator works, so it serves them all.
//!
//! The result of a `Copy` is the same value as its source. Only facts about live values cross an edge, so a value from
//! a loop's last round cannot be mistaken for that of this round.

use irkit_ir::Block;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Rules, require};
use crate::machine::*;

const FIRST_SLOT: u32 = Units::CAPACITY as u32;

/// A register unit, or from [`FIRST_SLOT`] on the two halves of each slot. A value of one unit is in the first half.
type Cell = u32;
/// A value and the number of one of its units. A pair may travel as two words.
type Part = (VReg, u8);
type Values = SmallVec<[Part; 2]>;

fn slot_cells(slot: Slot, width: u8) -> SmallVec<[Cell; 2]> {
    (0..width).map(|half| FIRST_SLOT + 2 * slot.index() as u32 + u32::from(half)).collect()
}

struct Checker<'a> {
    function: &'a MachineFunction,
    registers: &'a RegisterFile,
    /// The value that each virtual register is a copy of, or itself.
    origin: Table<VReg, VReg>,
    units: [Values; Units::CAPACITY],
    slots: FxHashMap<Cell, Values>,
}

pub(crate) fn check_allocation(function: &MachineFunction, rules: Rules) -> Result<(), String> {
    let mut cfg = Cfg::default();
    function.compute_cfg(&mut cfg);
    let mut origin: Table<VReg, VReg> = function.classes.keys().collect();
    for inst in cfg.reverse_postorder().iter().flat_map(|&block| function.block_insts(block)) {
        if let (Opcode::Copy, [to, from]) = (inst.opcode, function.operands(inst)) {
            origin[to.vreg] = origin[from.vreg];
        }
    }
    let mut liveness = Liveness::default();
    let is_original = |inst: &MachineInst| !matches!(inst.opcode, Opcode::Move | Opcode::Spill | Opcode::Reload);
    liveness.compute(function, &cfg, usize::MAX, is_original, |vreg| origin[vreg]);
    let mut checker = Checker {
        function,
        registers: rules.registers,
        origin,
        units: std::array::from_fn(|_| Values::new()),
        slots: FxHashMap::default(),
    };

    let mut entries: Table<Block, Option<Vec<(Cell, Part)>>> = Table::filled(function.blocks.len(), None);
    let mut is_stale = Table::filled(function.blocks.len(), false);
    (entries[function.order[0]], is_stale[function.order[0]]) = (Some(Vec::new()), true);
    while is_stale.values().contains(&true) {
        for &block in cfg.reverse_postorder() {
            if !std::mem::take(&mut is_stale[block]) {
                continue;
            }
            checker.enter(entries[block].as_deref().unwrap_or_default());
            let mut meet = |target: Block, mut facts: Vec<(Cell, Part)>| {
                facts.sort_unstable();
                let known = entries[target].get_or_insert_with(|| {
                    is_stale[target] = true;
                    facts.clone()
                });
                let before = known.len();
                known.retain(|fact| facts.binary_search(fact).is_ok());
                is_stale[target] |= known.len() != before;
            };
            for inst in function.block_insts(block) {
                let locate = |finding| rules.locate(function, block, inst, finding);
                checker.read(inst).map_err(locate)?;
                if let Some(handler) = function.blocks[block].handler.filter(|_| inst.effects.contains(Effects::INVOKE))
                {
                    let (mut facts, entry) =
                        (checker.facts(liveness.live_in(handler.block)), function.block_insts(handler.block));
                    // The unwinder writes these before the handler's first instruction, be that a move.
                    let entry = entry.iter().find(|inst| inst.opcode == Opcode::Entry);
                    let caught = entry.map_or(Units::NONE, |entry| {
                        function.operands(entry).iter().fold(Units::NONE, |all, result| all | checker.units_of(result))
                    });
                    facts.retain(|fact| fact.0 >= FIRST_SLOT || !caught.contains(PReg(fact.0 as u8)));
                    meet(handler.block, facts);
                }
                checker.write(inst);
                for &target in function.targets(inst) {
                    let mut facts = checker.facts(liveness.live_in(target));
                    checker.pass_values(inst, target, &mut facts).map_err(locate)?;
                    meet(target, facts);
                }
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn class(&self, vreg: VReg) -> &'static ClassInfo {
        self.registers.class(self.function.class(vreg))
    }

    fn units_of(&self, operand: &Operand) -> Units {
        operand.assigned().map_or(Units::NONE, |register| self.class(operand.vreg).units(register))
    }

    fn cells_of(&self, operand: &Operand) -> SmallVec<[Cell; 2]> {
        match operand.assigned() {
            Some(_) => self.units_of(operand).iter().map(|unit| unit.0.into()).collect(),
            None => self.function.spill_slots[operand.vreg]
                .map(|slot| slot_cells(slot, self.class(operand.vreg).width))
                .unwrap_or_default(),
        }
    }

    fn held(&self, cell: Cell) -> &[Part] {
        self.units.get(cell as usize).or_else(|| self.slots.get(&cell)).map_or(&[], |values| values)
    }

    fn held_mut(&mut self, cell: Cell) -> &mut Values {
        if cell < FIRST_SLOT { &mut self.units[cell as usize] } else { self.slots.entry(cell).or_default() }
    }

    fn holds(&self, cells: &[Cell], value: VReg) -> bool {
        !cells.is_empty() && cells.iter().zip(0..).all(|(&cell, unit)| self.held(cell).contains(&(value, unit)))
    }

    fn enter(&mut self, facts: &[(Cell, Part)]) {
        self.units.iter_mut().for_each(Values::clear);
        self.slots.clear();
        facts.iter().for_each(|&(cell, value)| self.held_mut(cell).push(value));
    }

    fn facts(&self, live: &[VReg]) -> Vec<(Cell, Part)> {
        let cells = (0..).zip(&self.units).chain(self.slots.iter().map(|(&cell, values)| (cell, values)));
        let facts = cells.flat_map(|(cell, values)| values.iter().map(move |&value| (cell, value)));
        facts.filter(|fact| live.binary_search(&fact.1.0).is_ok()).collect()
    }

    /// Checks that each phi's place holds what the jump passes, and adds that it then holds the phi.
    fn pass_values(&self, jump: &MachineInst, target: Block, facts: &mut Vec<(Cell, Part)>) -> Result<(), String> {
        for (passed, phi) in self.function.operands(jump).iter().zip(self.function.phis(target)) {
            let cells = self.cells_of(phi);
            // A phi that has no place is never read, or else that read is found out.
            require!(
                cells.is_empty() || self.holds(&cells, self.origin[passed.vreg]),
                "{:?} is not where {:?} expects it",
                passed.vreg,
                phi.vreg
            );
            facts.extend(cells.iter().zip(0..).map(|(&cell, unit)| (cell, (phi.vreg, unit))));
        }
        Ok(())
    }

    /// Checks the constraints and the reads, and applies the clobbers.
    fn read(&mut self, inst: &MachineInst) -> Result<(), String> {
        let operands = self.function.operands(inst);
        if matches!(inst.opcode, Opcode::Jump | Opcode::Phis) {
            return Ok(());
        }
        let is_move = matches!(inst.opcode, Opcode::Move | Opcode::Spill | Opcode::Reload);
        let frame = &self.function.frame;
        let reserved = frame.unallocatable(self.registers);
        let mut written = Units::NONE;
        for operand in operands {
            let (vreg, units) = (operand.vreg, self.units_of(operand));
            let is_allowed = match (operand.constraint, operand.assigned()) {
                (Constraint::Anywhere, None) => true,
                (_, None) => false,
                (Constraint::Fixed(wanted), Some(register)) => register == wanted,
                (Constraint::Tied(source), register) => operands[source as usize].assigned() == register,
                (_, Some(register)) => is_move || self.class(vreg).avoiding(reserved).contains(register),
            };
            require!(
                is_allowed,
                "{vreg:?} is in {:?}, against its constraint {:?}",
                operand.assigned(),
                operand.constraint
            );
            if operand.is_read() {
                require!(
                    is_move || self.holds(&self.cells_of(operand), self.origin[vreg]),
                    "{vreg:?} is not in {:?}",
                    operand.assigned()
                );
                continue;
            }
            require!(units & written == Units::NONE, "{vreg:?} overlaps another result");
            require!(
                units & self.registers.callee_saved & !frame.written == Units::NONE,
                "{vreg:?} is in a register that is not saved"
            );
            written |= units;
            if operand.role == Role::EarlyWrite {
                let others = operands
                    .iter()
                    .enumerate()
                    .filter(|&(index, other)| other.is_read() && operand.constraint != Constraint::Tied(index as u8));
                require!(
                    others.into_iter().all(|(_, other)| self.units_of(other) & units == Units::NONE),
                    "{vreg:?} overwrites an operand too early"
                );
            }
        }
        let (function, registers, clobbers) = (self.function, self.registers, self.function.clobbers(inst));
        for unit in registers.damaged_with(clobbers).iter() {
            let is_whole =
                |vreg: VReg| !clobbers.intersects(unit.bit() | registers.class(function.class(vreg)).upper_parts);
            self.units[unit.0 as usize].retain(|value| is_whole(value.0));
        }
        Ok(())
    }

    fn write(&mut self, inst: &MachineInst) {
        let operands = self.function.operands(inst);
        let (vreg, from, to) = match (inst.opcode, inst.reference, operands) {
            (Opcode::Phis, ..) => return,
            (Opcode::Copy | Opcode::Move, _, [to, from]) => (to.vreg, self.cells_of(from), self.cells_of(to)),
            (Opcode::Spill, Reference::Slot(slot), [from]) => {
                (from.vreg, self.cells_of(from), slot_cells(slot, self.class(from.vreg).width))
            }
            (Opcode::Reload, Reference::Slot(slot), [to]) => {
                (to.vreg, slot_cells(slot, self.class(to.vreg).width), self.cells_of(to))
            }
            _ => {
                for result in operands.iter().filter(|operand| !operand.is_read()) {
                    let value = self.origin[result.vreg];
                    let cells = self.cells_of(result).into_iter().zip(0..);
                    cells.for_each(|(cell, unit)| *self.held_mut(cell) = smallvec![(value, unit)]);
                }
                return;
            }
        };
        // A move carries only what fits its class, and a slot keeps only what fits its size.
        let slot_size =
            if let Reference::Slot(slot) = inst.reference { self.function.frame.slot_size(slot) } else { u64::MAX };
        let unit_size = |value| self.class(value).spill_size / self.class(value).width;
        let travels =
            |part: &Part| u64::from(self.class(vreg).spill_size) <= slot_size && unit_size(part.0) <= unit_size(vreg);
        let carried: SmallVec<[Values; 2]> =
            from.iter().map(|&cell| self.held(cell).iter().copied().filter(travels).collect()).collect();
        if let (Opcode::Spill, Reference::Slot(slot)) = (inst.opcode, inst.reference) {
            slot_cells(slot, 2).into_iter().for_each(|cell| self.held_mut(cell).clear());
        }
        let mut carried = carried.into_iter();
        to.into_iter().for_each(|cell| *self.held_mut(cell) = carried.next().unwrap_or_default());
    }
}
