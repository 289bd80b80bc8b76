//! Where values are in allocated code: for each one that is asked about, its ranges of instructions with their places.
//!
//! This runs the code on facts of the form "this place holds that value", as the check of an allocation does, so it serves
//! both allocators and changes neither. A value stays where it is after its last use, until something takes its place.
//! Only what all predecessors agree on crosses an edge, so the value of a loop's last round is never taken for this one's.

use irkit_ir::Block;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::{Lists, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::*;

/// The most facts about slots at the start of a block, which keeps the time linear.
const MAX_FACTS: usize = 256;

/// Twice the number of an instruction for its start. One more is its second byte: a caller's frame is looked at from
/// within the call, when what the call destroys is gone already.
pub type Position = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Slot(Slot),
    Register(u8),
}

#[derive(Clone, Copy)]
pub struct Stay {
    pub start: Position,
    pub end: Position,
    pub place: Place,
}

pub struct Places {
    /// The value that each virtual register is a copy of, or itself.
    pub origin: Table<VReg, VReg>,
    /// For each origin, in order.
    pub stays: Lists<VReg, Stay>,
}

type Facts = Vec<(Place, VReg)>;
type Values = SmallVec<[VReg; 2]>;
/// All places of a value, and the one that is reported with where that began.
type Home = (SmallVec<[Place; 3]>, Option<(Position, Place)>);

struct Runner<'a> {
    function: &'a MachineFunction,
    registers: &'a RegisterFile,
    origin: &'a Table<VReg, VReg>,
    /// The position after which nobody asks about each value.
    horizon: &'a Table<VReg, Position>,
    /// A register's values are at its first unit.
    units: [Values; Units::CAPACITY],
    occupied: Units,
    slots: FxHashMap<Slot, Values>,
    /// The values whose places have changed, in the last round.
    touched: Option<Vec<VReg>>,
    /// Only in that round.
    homes: Table<VReg, Home>,
    stays: Vec<(VReg, Stay)>,
}

pub fn origins(function: &MachineFunction) -> Table<VReg, VReg> {
    let mut origin: Table<VReg, VReg> = function.classes.keys().collect();
    for inst in function.order.iter().flat_map(|&block| function.block_insts(block)) {
        if let (Opcode::Copy, [to, from]) = (inst.opcode, function.operands(inst)) {
            origin[to.vreg] = origin[from.vreg];
        }
    }
    origin
}

impl Places {
    /// Instructions are numbered in the order of the blocks. A value whose horizon is zero is not followed.
    pub fn new(
        function: &MachineFunction,
        registers: &RegisterFile,
        origin: Table<VReg, VReg>,
        horizon: &Table<VReg, Position>,
    ) -> Places {
        let (mut cfg, mut starts, mut position) = (Cfg::default(), Table::filled(function.blocks.len(), 0), 0);
        function.compute_cfg(&mut cfg);
        for &block in &function.order {
            starts[block] = position;
            position += 2 * function.block_insts(block).len() as Position;
        }
        let units = std::array::from_fn(|_| Values::new());
        let mut runner = Runner {
            function,
            registers,
            origin: &origin,
            horizon,
            units,
            occupied: Units::NONE,
            slots: FxHashMap::default(),
            touched: None,
            homes: Table::default(),
            stays: Vec::new(),
        };
        let entries = runner.settle(&cfg, &starts);
        (runner.touched, runner.homes) = (Some(Vec::new()), Table::filled(origin.len(), Default::default()));
        runner.units.iter_mut().for_each(Values::clear);
        runner.slots.clear();
        for &block in &function.order {
            runner.report_block(block, starts[block], entries[block].as_deref().unwrap_or_default());
        }
        runner.enter(&[]);
        runner.report(position);
        let mut stays = Lists::default();
        stays.rebuild(origin.len(), runner.stays.iter().copied());
        Places { origin, stays }
    }

    /// The place of a value at a position, and how long that holds. It may be nowhere.
    pub fn find(&self, vreg: VReg, position: Position) -> (Option<Place>, Position) {
        let stays = &self.stays[self.origin[vreg]];
        match stays.get(stays.partition_point(|stay| stay.end <= position)) {
            Some(stay) if stay.start <= position => (Some(stay.place), stay.end),
            next => (None, next.map_or(Position::MAX, |stay| stay.start)),
        }
    }
}

impl Runner<'_> {
    /// The facts at the start of each block.
    fn settle(&mut self, cfg: &Cfg, starts: &Table<Block, Position>) -> Table<Block, Option<Facts>> {
        let function = self.function;
        let (mut entries, mut is_stale): (Table<Block, Option<Facts>>, _) =
            (Table::filled(starts.len(), None), Table::filled(starts.len(), false));
        (entries[function.order[0]], is_stale[function.order[0]]) = (Some(Vec::new()), true);
        let (mut facts, mut has_stale) = (Facts::new(), true);
        while std::mem::take(&mut has_stale) {
            for &block in cfg.reverse_postorder() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                self.enter(entries[block].as_deref().unwrap_or_default());
                let mut leave = |runner: &Self, target: Block, jump: Option<&MachineInst>| {
                    runner.facts(starts[target], jump.map(|_| function.phis(target)).unwrap_or_default(), &mut facts);
                    let is_new = entries[target].is_none();
                    let known = entries[target].get_or_insert_with(|| facts.clone());
                    let before = known.len();
                    known.retain(|fact| is_new || facts.binary_search(fact).is_ok());
                    if is_new || known.len() != before {
                        (is_stale[target], has_stale) = (true, has_stale || cfg.rank(target) <= cfg.rank(block));
                    }
                };
                for inst in function.block_insts(block) {
                    self.destroy(inst);
                    if let Some(handler) =
                        function.blocks[block].handler.filter(|_| inst.effects.contains(Effects::INVOKE))
                    {
                        leave(self, handler.block, None);
                    }
                    self.write(inst);
                    function.targets(inst).iter().for_each(|&target| leave(self, target, Some(inst)));
                }
            }
        }
        entries
    }

    fn facts(&self, start: Position, phis: &[Operand], facts: &mut Facts) {
        let is_asked = |value: &&VReg| self.horizon[**value] > start;
        facts.clear();
        facts.extend(
            self.slots.iter().flat_map(|(&slot, values)| {
                values.iter().filter(is_asked).map(move |&value| (Place::Slot(slot), value))
            }),
        );
        facts.sort_unstable();
        facts.truncate(MAX_FACTS);
        for unit in self.occupied.iter() {
            facts.extend(
                self.units[unit.0 as usize].iter().filter(is_asked).map(|&value| (Place::Register(unit.0), value)),
            );
        }
        facts.retain(|fact| phis.len() > 16 || phis.iter().all(|phi| phi.vreg != fact.1));
        facts.extend(
            phis.iter().filter(|phi| is_asked(&&phi.vreg)).filter_map(|phi| Some((self.place_of(phi)?, phi.vreg))),
        );
        facts.sort_unstable();
    }

    fn enter(&mut self, facts: &[(Place, VReg)]) {
        self.clear_units(self.occupied);
        for (slot, values) in std::mem::take(&mut self.slots) {
            values.iter().for_each(|&value| self.note(value, Place::Slot(slot), false));
        }
        facts.iter().for_each(|&(place, value)| self.add(place, value));
    }

    fn place_of(&self, operand: &Operand) -> Option<Place> {
        let slot = || self.function.spill_slots.get(operand.vreg).copied().flatten().map(Place::Slot);
        operand.assigned().map(|register| Place::Register(register.0)).or_else(slot)
    }

    fn class(&self, vreg: VReg) -> &'static ClassInfo {
        self.registers.class(self.function.class(vreg))
    }

    #[inline]
    fn note(&mut self, value: VReg, place: Place, is_there: bool) {
        if let Some(touched) = &mut self.touched {
            let places = &mut self.homes[value].0;
            places.retain(|known| *known != place);
            places.extend(is_there.then_some(place));
            touched.push(value);
        }
    }

    fn add(&mut self, place: Place, value: VReg) {
        match place {
            Place::Slot(slot) => self.slots.entry(slot).or_default().push(value),
            Place::Register(unit) => {
                self.units[unit as usize].push(value);
                self.occupied |= PReg(unit).bit();
            }
        }
        self.note(value, place, true);
    }

    #[inline]
    fn clear_units(&mut self, units: Units) {
        // A register of two units also ends with its second.
        for unit in ((units | units.lowered(1)) & self.occupied).iter() {
            let values = &self.units[unit.0 as usize];
            if units.contains(unit) || values.iter().any(|&value| self.class(value).width > 1) {
                self.occupied &= !unit.bit();
                std::mem::take(&mut self.units[unit.0 as usize])
                    .into_iter()
                    .for_each(|value| self.note(value, Place::Register(unit.0), false));
            }
        }
    }

    fn clear(&mut self, place: Place, by: VReg) {
        match place {
            Place::Register(unit) => self.clear_units(self.class(by).units(PReg(unit))),
            Place::Slot(slot) => {
                self.slots.remove(&slot).into_iter().flatten().for_each(|value| self.note(value, place, false))
            }
        }
    }

    /// What is gone before the instruction is over.
    fn destroy(&mut self, inst: &MachineInst) {
        if inst.clobbers != 0 {
            self.clear_units(self.registers.damaged_with(self.function.clobbers(inst)));
        }
        let is_sequence = inst.effects.contains(Effects::CALL) || inst.opcode == Opcode::Assembly;
        for result in self
            .function
            .operands(inst)
            .iter()
            .filter(|result| result.role == Role::EarlyWrite || is_sequence && !result.is_read())
        {
            self.place_of(result).inspect(|&place| self.clear(place, result.vreg));
        }
    }

    fn write(&mut self, inst: &MachineInst) {
        let operands = self.function.operands(inst);
        let (vreg, from, to) = match (inst.opcode, inst.reference, operands) {
            (Opcode::Phis, ..) => return,
            (Opcode::Copy | Opcode::Move, _, [to, from]) => (to.vreg, self.place_of(from), self.place_of(to)),
            (Opcode::Spill, Reference::Slot(slot), [from]) => (from.vreg, self.place_of(from), Some(Place::Slot(slot))),
            (Opcode::Reload, Reference::Slot(slot), [to]) => (to.vreg, Some(Place::Slot(slot)), self.place_of(to)),
            _ => {
                for result in operands.iter().filter(|operand| !operand.is_read()) {
                    let (Some(place), value) = (self.place_of(result), self.origin[result.vreg]) else { continue };
                    self.clear(place, result.vreg);
                    if self.horizon[value] > 0 && inst.opcode != Opcode::Undef {
                        self.add(place, value);
                    }
                }
                return;
            }
        };
        let Some(to) = to.filter(|&to| Some(to) != from) else { return };
        let mut carried = match from {
            Some(Place::Register(unit)) => self.units[unit as usize].clone(),
            Some(Place::Slot(slot)) => self.slots.get(&slot).cloned().unwrap_or_default(),
            None => Values::new(),
        };
        carried.retain(|value| self.function.class(*value) == self.function.class(vreg));
        self.clear(to, vreg);
        carried.into_iter().for_each(|value| self.add(to, value));
    }

    fn report_block(&mut self, block: Block, start: Position, entry: &[(Place, VReg)]) {
        self.enter(entry);
        for (inst, position) in self.function.block_insts(block).iter().zip((start..).step_by(2)) {
            // The arguments are there before the prologue.
            if inst.opcode == Opcode::Entry {
                self.write(inst);
            }
            self.report(position);
            self.destroy(inst);
            // An epilogue restores registers and gives up the frame.
            if inst.effects.contains(Effects::RETURNS) {
                self.enter(&[]);
            }
            self.report(position + Position::from(inst.effects.intersects(Effects::CALL | Effects::RETURNS)));
            self.write(inst);
        }
    }

    /// A value is reported in one place for as long as it is there. A slot or a saved register is likely to last.
    fn report(&mut self, position: Position) {
        let Some(touched) = &mut self.touched else { return };
        for value in touched.drain(..) {
            let (places, current) = &mut self.homes[value];
            if let Some((start, place)) = current.take_if(|current| !places.contains(&current.1)) {
                self.stays.extend((start < position).then_some((value, Stay { start, end: position, place })));
            }
            let is_fleeting = |place: &&Place| matches!(place, Place::Register(unit) if !self.registers.callee_saved.contains(PReg(*unit)));
            *current = current.or_else(|| {
                places.iter().min_by_key(|place| (is_fleeting(place), **place)).map(|&place| (position, place))
            });
        }
    }
}
