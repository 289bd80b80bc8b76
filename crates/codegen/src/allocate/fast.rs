//! The fast allocator: one forward pass over each block, with nothing in a register from one block to the next.
//!
//! A value that other blocks use is stored to a slot of its own where it is defined, and phis live in slots. Any other
//! value is stored only when its register is needed, and then shares its slot with later ones.
//!
//! # Why it is right
//!
//! Between two instructions, each live value is in the register that its state names, or stored in its slot, or both. A
//! value has one definition, so a slot that has it once has it for good, and a register can be dropped for nothing. A
//! register is taken only through [`Allocator::vacate`], which first moves or stores its value. Blocks come after their
//! dominators, so a value that is read in another block has been stored by then, and no register matters across an edge.
//!
//! An instruction is served in the order in which the machine uses its operands: fixed reads, other reads, copies for tied
//! results, then what it destroys, then its results. Each step avoids the registers that an earlier one has promised.

use irkit_ir::Block;
use irkit_ir::entity::Table;

use super::moves::{ParallelMoves, Place, Sink, move_inst};
use crate::machine::*;

/// The last use of a value that another block uses.
const ELSEWHERE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct ValueState {
    /// The position of the last instruction that mentions the value.
    last_use: u32,
    block: Option<Block>,
    register: Option<PReg>,
    /// The register that its last fixed use wants.
    hint: Option<PReg>,
    is_stored: bool,
    has_shared_slot: bool,
}

#[derive(Default)]
pub(crate) struct Scratch {
    values: Table<VReg, ValueState>,
    out: Vec<MachineInst>,
    ranges: Vec<(Block, std::ops::Range<u32>)>,
    free_slots: Vec<(RegClass, Slot)>,
    moves: ParallelMoves,
}

impl Scratch {
    /// After allocation: the slot that holds a value from its definition on.
    pub fn lasting_slot(&self, function: &MachineFunction, vreg: VReg) -> Option<Slot> {
        function.spill_slots.get(vreg).copied()?.filter(|_| self.values[vreg].last_use == ELSEWHERE)
    }
}

struct Allocator<'a> {
    function: &'a mut MachineFunction,
    registers: &'a RegisterFile,
    scratch: &'a mut Scratch,
    reserved: Units,
    occupied: Units,
    occupants: [Option<VReg>; Units::CAPACITY],
    position: u32,
    /// The instructions that have their registers and are not in the output yet. Few need anything between them, so they
    /// are copied in runs.
    done: std::ops::Range<u32>,
    /// The general registers that may be allocated, if each is one unit.
    general: Units,
}

pub(crate) fn allocate(function: &mut MachineFunction, registers: &RegisterFile, scratch: &mut Scratch) {
    let reserved = function.frame.unallocatable(registers);
    let class = registers.class(RegisterFile::GENERAL);
    let general = if class.width == 1 { class.avoiding(reserved) } else { Units::NONE };
    function.spill_slots.reset(function.classes.len(), None);
    scratch.out.clear();
    scratch.out.reserve(function.insts.len() * 5 / 4);
    scratch.free_slots.clear();
    scratch.moves.start_function();
    find_last_uses(function, &mut scratch.values);
    let mut allocator = Allocator {
        function,
        registers,
        scratch,
        reserved,
        occupied: Units::NONE,
        occupants: [None; Units::CAPACITY],
        position: 0,
        done: 0..0,
        general,
    };
    for index in 0..allocator.function.order.len() {
        allocator.block(allocator.function.order[index]);
    }
    std::mem::swap(&mut function.insts, &mut scratch.out);
    for (block, range) in scratch.ranges.drain(..) {
        function.blocks[block].insts = range;
    }
}

fn find_last_uses(function: &MachineFunction, values: &mut Table<VReg, ValueState>) {
    values.reset(function.classes.len(), ValueState::default());
    for &block in &function.order {
        for position in function.blocks[block].insts.clone() {
            for operand in function.operands(&function.insts[position as usize]) {
                let value = &mut values[operand.vreg];
                if !operand.is_read() {
                    (value.block, value.last_use) = (Some(block), position);
                } else if value.block != Some(block) {
                    value.last_use = ELSEWHERE;
                } else {
                    value.last_use = position;
                    if let Constraint::Fixed(register) = operand.constraint {
                        value.hint = Some(register);
                    }
                }
            }
        }
    }
}

impl Allocator<'_> {
    #[inline]
    fn class(&self, vreg: VReg) -> &'static ClassInfo {
        self.registers.class(self.function.class(vreg))
    }

    #[inline]
    fn dies_here(&self, vreg: VReg) -> bool {
        self.scratch.values[vreg].last_use == self.position
    }

    fn block(&mut self, block: Block) {
        let start = self.scratch.out.len() as u32;
        let insts = self.function.blocks[block].insts.clone();
        self.done = insts.start..insts.start;
        for position in insts {
            self.position = position;
            if !self.plain_instruction() {
                match self.function.insts[position as usize] {
                    inst @ MachineInst { opcode: Opcode::Phis, .. } => self.phis(inst),
                    inst @ MachineInst { opcode: Opcode::Jump, .. } => self.jump(inst),
                    inst => self.instruction(inst),
                }
            }
        }
        self.flush();
        for unit in self.occupied.iter() {
            if let Some(vreg) = self.occupants[unit.0 as usize] {
                self.release(vreg);
            }
        }
        // The phis of a block that is done are still found through its range, so ranges change only at the end.
        self.scratch.ranges.push((block, start..self.scratch.out.len() as u32));
    }

    fn flush(&mut self) {
        self.scratch.out.extend_from_slice(&self.function.insts[self.done.start as usize..self.done.end as usize]);
        self.done.start = self.done.end;
    }

    /// Adds a move before the current instruction, or after it once that is done.
    fn add_move(&mut self, vreg: VReg, from: Place, to: Place) {
        self.flush();
        let inst = move_inst(self.function, vreg, from, to);
        self.scratch.out.push(inst);
    }

    fn phis(&mut self, inst: MachineInst) {
        for index in inst.operand_range() {
            let vreg = self.function.operands[index].vreg;
            self.own_slot(vreg);
            self.scratch.values[vreg].is_stored = true;
        }
        self.done.end += 1;
    }

    fn jump(&mut self, inst: MachineInst) {
        if let (Reference::Block(target), false) = (inst.reference, inst.operand_range().is_empty()) {
            let phis = self.function.block_insts(target)[0].operand_range();
            for (argument, phi) in inst.operand_range().zip(phis) {
                let (argument, phi) = (self.function.operands[argument].vreg, self.function.operands[phi].vreg);
                let to = Place::Slot(self.own_slot(phi));
                self.scratch.moves.add(argument, self.place(argument), to);
            }
            self.flush();
            let Scratch { moves, out, .. } = &mut *self.scratch;
            moves.resolve(Sink { function: self.function, registers: self.registers, out, taken: self.reserved });
        }
        self.done.end += 1;
    }

    /// Most instructions only read general registers that hold their values, and write at most one, with no constraint.
    /// Returns false, having changed no state, for any other.
    #[inline(always)]
    fn plain_instruction(&mut self) -> bool {
        let MachineFunction { insts, operands, classes, frame, .. } = &mut *self.function;
        let (inst, values) = (&insts[self.position as usize], &mut self.scratch.values);
        let operands = &mut operands[inst.operand_range()];
        if inst.clobbers != 0
            || self.general.is_empty()
            || !matches!(inst.opcode, Opcode::Target(_)) && !operands.is_empty()
        {
            return false;
        }
        let (result, reads) = match operands {
            [result, reads @ ..] if result.role == Role::Write => (Some(result), reads),
            reads => (None, reads),
        };
        let (mut freed, is_general) = (Units::NONE, |vreg: VReg| classes[vreg] == Some(RegisterFile::GENERAL));
        for read in reads.iter_mut() {
            let (value, is_free) =
                (&values[read.vreg], matches!(read.constraint, Constraint::Register | Constraint::Anywhere));
            match value.register {
                Some(register) if is_free && read.is_read() && is_general(read.vreg) && !value.has_shared_slot => {
                    read.assign(Some(register));
                    freed |= if value.last_use == self.position { register.bit() } else { Units::NONE };
                }
                _ => return false,
            }
        }
        let mut written = None;
        if let Some(result) = result {
            let (value, free) = (&values[result.vreg], self.general & (!self.occupied | freed));
            let is_plain = result.constraint == Constraint::Register && is_general(result.vreg);
            let register =
                value.hint.filter(|&hint| free.contains(hint)).or((free & !self.registers.callee_saved).first());
            let Some(register) = register.filter(|_| is_plain && value.last_use != self.position) else { return false };
            result.assign(Some(register));
            written = Some((result.vreg, register));
        }
        for read in reads.iter().filter(|read| freed.contains(read.register())) {
            (values[read.vreg].register, self.occupants[read.register().0 as usize]) = (None, None);
        }
        self.occupied &= !freed;
        self.done.end += 1;
        if let Some((vreg, register)) = written {
            self.occupied |= register.bit();
            frame.written |= register.bit();
            (values[vreg].register, self.occupants[register.0 as usize]) = (Some(register), Some(vreg));
            if values[vreg].last_use == ELSEWHERE {
                self.store(vreg);
            }
        }
        true
    }

    #[inline(never)]
    fn instruction(&mut self, inst: MachineInst) {
        let operands = inst.operand_range();
        let (mut fixed_reads, mut fixed_writes, mut fixed_early, mut has_tied) =
            (Units::NONE, Units::NONE, Units::NONE, false);
        for operand in &self.function.operands[operands.clone()] {
            match (operand.constraint, operand.role) {
                (Constraint::Fixed(register), role) => {
                    let units = self.class(operand.vreg).units(register);
                    *(if role == Role::Read { &mut fixed_reads } else { &mut fixed_writes }) |= units;
                    fixed_early |= if role == Role::EarlyWrite { units } else { Units::NONE };
                }
                (Constraint::Tied(_), _) => has_tied = true,
                _ => {}
            }
        }
        let mut busy = fixed_reads;
        if fixed_reads | fixed_early != Units::NONE {
            self.place_fixed_reads(inst, fixed_reads | fixed_early);
            self.vacate(fixed_early, fixed_reads | fixed_early);
        }
        for index in operands.clone() {
            if let Operand {
                vreg,
                role: Role::Read,
                constraint: constraint @ (Constraint::Register | Constraint::Anywhere),
                ..
            } = self.function.operands[index]
            {
                if constraint == Constraint::Anywhere && self.scratch.values[vreg].register.is_none() {
                    self.function.operands[index].assign(None);
                    continue;
                }
                let register = self.load(vreg, busy | fixed_early);
                busy |= self.class(vreg).units(register);
                self.function.operands[index].assign(Some(register));
            }
        }
        let mut written = fixed_writes;
        if has_tied {
            self.untie(inst, &mut busy, &mut written);
        }
        for index in operands.clone() {
            let operand = self.function.operands[index];
            if operand.is_read() && self.dies_here(operand.vreg) {
                self.release(operand.vreg);
            }
        }
        let mut destroyed = self.function.clobbers(&inst) | written;
        if inst.clobbers != 0 {
            let is_halved = |vreg| destroyed.intersects(self.class(vreg).upper_parts);
            destroyed |= (self.occupied & !destroyed)
                .iter()
                .filter(|unit| self.occupants[unit.0 as usize].is_some_and(is_halved))
                .collect();
        }
        self.vacate(destroyed, busy | destroyed);
        for index in operands.clone() {
            let operand = self.function.operands[index];
            let register = match operand.constraint {
                _ if operand.is_read() => continue,
                Constraint::Fixed(register) => register,
                Constraint::Tied(source) => self.function.operands[operands.start + source as usize].register(),
                _ => {
                    if inst.opcode == Opcode::Copy && self.scratch.values[operand.vreg].hint.is_none() {
                        self.scratch.values[operand.vreg].hint = self.function.operands[index + 1].assigned();
                    }
                    self.choose(
                        operand.vreg,
                        written | if operand.role == Role::EarlyWrite { busy } else { Units::NONE },
                    )
                }
            };
            written |= self.class(operand.vreg).units(register);
            self.occupy(operand.vreg, register);
            self.function.operands[index].assign(Some(register));
        }
        self.done.end += 1;
        for index in operands {
            let operand = self.function.operands[index];
            if !operand.is_read() {
                self.settle_result(operand);
            } else if self.scratch.values[operand.vreg].has_shared_slot && self.dies_here(operand.vreg) {
                self.free_slot(operand.vreg);
            }
        }
    }

    fn place_fixed_reads(&mut self, inst: MachineInst, fixed: Units) {
        for index in inst.operand_range() {
            let Operand { vreg, role: Role::Read, constraint: Constraint::Fixed(wanted), .. } =
                self.function.operands[index]
            else {
                continue;
            };
            self.function.operands[index].assign(Some(wanted));
            if self.scratch.values[vreg].register == Some(wanted) {
                continue;
            }
            self.vacate(self.class(vreg).units(wanted), fixed);
            self.copy(vreg, wanted);
            // A value that lives on stays where it is, which a call may leave alone.
            if self.dies_here(vreg) && self.is_allocatable(vreg, wanted) {
                self.release(vreg);
                self.occupy(vreg, wanted);
            }
        }
    }

    /// Gives a tied result a copy to overwrite where the value itself is still needed.
    fn untie(&mut self, inst: MachineInst, busy: &mut Units, written: &mut Units) {
        let operands = inst.operand_range();
        for index in operands.clone() {
            let Operand { constraint: Constraint::Tied(source), role, .. } = self.function.operands[index] else {
                continue;
            };
            let source = operands.start + source as usize;
            let read = self.function.operands[source];
            let (class, mut register) = (self.class(read.vreg), read.register());
            let is_read_twice =
                || self.function.operands(&inst).iter().filter(|other| other.vreg == read.vreg).count() > 1;
            let is_spent = self.dies_here(read.vreg) || self.scratch.values[read.vreg].is_stored;
            if !is_spent
                || class.units(register) & *written != Units::NONE
                || role == Role::EarlyWrite && is_read_twice()
            {
                let result = self.function.operands[index].vreg;
                let copy = self.choose(result, *busy | *written);
                self.add_move(read.vreg, Place::Register(register), Place::Register(copy));
                register = copy;
                self.function.operands[source].assign(Some(copy));
            } else {
                self.release(read.vreg);
            }
            *busy |= class.units(register);
            *written |= class.units(register);
        }
    }

    #[inline]
    fn settle_result(&mut self, result: Operand) {
        let vreg = result.vreg;
        if self.dies_here(vreg) {
            return self.release(vreg);
        }
        if self.scratch.values[vreg].last_use == ELSEWHERE {
            self.store(vreg);
        }
        if matches!(result.constraint, Constraint::Fixed(register) if !self.is_allocatable(vreg, register)) {
            self.vacate(result.register().bit(), Units::NONE);
        }
    }

    fn is_allocatable(&self, vreg: VReg, register: PReg) -> bool {
        self.class(vreg).avoiding(self.reserved).contains(register)
    }

    #[inline]
    fn occupy(&mut self, vreg: VReg, register: PReg) {
        let class = self.class(vreg);
        self.occupied |= class.units(register);
        self.function.frame.written |= class.units(register);
        self.occupants[register.0 as usize] = Some(vreg);
        self.occupants[(register.0 + class.width - 1) as usize] = Some(vreg);
        self.scratch.values[vreg].register = Some(register);
    }

    /// Forgets that a value is in a register, if it is.
    #[inline]
    fn release(&mut self, vreg: VReg) {
        if let Some(register) = self.scratch.values[vreg].register.take() {
            let class = self.class(vreg);
            self.occupied &= !class.units(register);
            self.occupants[register.0 as usize] = None;
            self.occupants[(register.0 + class.width - 1) as usize] = None;
        }
    }

    fn place(&self, vreg: VReg) -> Place {
        let stored = || Place::Slot(self.function.spill_slots[vreg].expect("a value is defined before it is used"));
        self.scratch.values[vreg].register.map_or_else(stored, Place::Register)
    }

    /// Copies a value into a register without noting that it is there.
    fn copy(&mut self, vreg: VReg, to: PReg) {
        self.function.frame.written |= self.class(vreg).units(to);
        self.add_move(vreg, self.place(vreg), Place::Register(to));
    }

    /// The register of a value, which is reloaded outside `avoid` if it has none.
    #[inline]
    fn load(&mut self, vreg: VReg, avoid: Units) -> PReg {
        self.scratch.values[vreg].register.unwrap_or_else(|| {
            let register = self.choose(vreg, avoid);
            self.copy(vreg, register);
            self.occupy(vreg, register);
            register
        })
    }

    fn own_slot(&mut self, vreg: VReg) -> Slot {
        let class = self.class(vreg);
        *self.function.spill_slots[vreg].get_or_insert_with(|| self.function.frame.add_spill_slot(class))
    }

    fn free_slot(&mut self, vreg: VReg) {
        self.scratch.values[vreg].has_shared_slot = false;
        self.scratch.free_slots.extend(self.function.spill_slots[vreg].map(|slot| (self.function.class(vreg), slot)));
    }

    fn store(&mut self, vreg: VReg) {
        let value = &mut self.scratch.values[vreg];
        if std::mem::replace(&mut value.is_stored, true) {
            return;
        }
        if value.last_use != ELSEWHERE && !self.function.frame.returns_twice {
            value.has_shared_slot = true;
            let class = self.function.class(vreg);
            let free = self.scratch.free_slots.iter().rev().take(8).position(|free| free.0 == class);
            self.function.spill_slots[vreg] =
                free.map(|back| self.scratch.free_slots.remove(self.scratch.free_slots.len() - 1 - back).1);
        }
        let (from, to) = (self.place(vreg), Place::Slot(self.own_slot(vreg)));
        self.add_move(vreg, from, to);
    }

    /// Moves the values in these units to free registers outside `avoid`, or else to their slots.
    #[inline]
    fn vacate(&mut self, units: Units, avoid: Units) {
        for unit in (units & self.occupied).iter() {
            let Some(vreg) = self.occupants[unit.0 as usize] else { continue };
            let is_worth_keeping = !self.scratch.values[vreg].is_stored;
            let refuge = self.free_register(vreg, units | avoid).filter(|_| is_worth_keeping);
            match refuge {
                Some(register) => self.copy(vreg, register),
                None => self.store(vreg),
            }
            self.release(vreg);
            if let Some(register) = refuge {
                self.occupy(vreg, register);
            }
        }
    }

    #[inline]
    fn free_register(&self, vreg: VReg, avoid: Units) -> Option<PReg> {
        let free = self.class(vreg).avoiding(self.occupied | self.reserved | avoid);
        let cheap = free & (!self.registers.callee_saved | self.function.frame.written);
        let hint = self.scratch.values[vreg].hint.filter(|&hint| free.contains(hint));
        hint.or((cheap & !self.registers.callee_saved).first()).or(cheap.first()).or(free.first())
    }

    /// A register for a value outside `avoid`, emptied if need be.
    #[inline]
    fn choose(&mut self, vreg: VReg, avoid: Units) -> PReg {
        self.free_register(vreg, avoid).unwrap_or_else(|| self.evict(vreg, avoid))
    }

    /// Takes the register whose values are needed least.
    #[cold]
    fn evict(&mut self, vreg: VReg, avoid: Units) -> PReg {
        let class = self.class(vreg);
        let occupants =
            |register: PReg| class.units(register).iter().filter_map(|unit| self.occupants[unit.0 as usize]);
        let remoteness = |&register: &PReg| {
            occupants(register)
                .map(|vreg| (self.scratch.values[vreg].is_stored, self.scratch.values[vreg].last_use))
                .min()
        };
        let register = class.avoiding(self.reserved | avoid).iter().max_by_key(remoteness);
        let register = register.expect("an instruction has fewer operands than a class has registers");
        self.vacate(class.units(register), Units::ALL);
        register
    }
}
