//! Numbers the instructions, and finds each value's ranges and uses and what fixed operands reserve.
//!
//! The walk goes from the last position to the first. A read, or being live into a successor, makes a value live from the
//! start of the block, and its definition then cuts that short. Blocks come after their dominators, so the definition is the
//! last that the walk sees of a value.

use irkit_ir::Block;
use irkit_ir::entity::{Lists, Table};

use super::occupancy::Occupancy;
use super::*;

/// Liveness may take this many entries for each instruction, beyond [`FREE_LIVENESS`].
const LIVENESS_PER_INSTRUCTION: usize = 24;
const FREE_LIVENESS: usize = 100_000;
/// The lengths of all ranges, in instructions, may add up to this many times as much.
const PRESSURE_FACTOR: usize = 4;

#[derive(Default)]
pub(super) struct Live {
    pub liveness: Liveness,
    /// The positions of each block.
    pub spans: Table<Block, (Position, Position)>,
    /// The block of each instruction's number.
    blocks: Vec<Block>,
    pub ranges: Lists<VReg, Range>,
    pub uses: Lists<VReg, Use>,
    /// Values that had better be in one register, with what a move between them would cost.
    pub affinities: Vec<(f32, VReg, VReg)>,
    pub has_recipe: Table<VReg, bool>,
    /// These two are filled from the last position to the first.
    found_ranges: Vec<Range>,
    found_uses: Vec<(VReg, Use)>,
    /// Each value's earliest range so far, which is not in `found_ranges` yet.
    open: Table<VReg, (Position, Position)>,
}

const NO_RANGE: (Position, Position) = (Position::MAX, 0);

/// A block's instructions, each with its first position.
#[inline]
pub(super) fn positioned(
    insts: &[MachineInst],
    start: Position,
) -> impl DoubleEndedIterator<Item = (Position, &MachineInst)> {
    let last = number_count(insts) - 1;
    insts.iter().enumerate().map(move |(index, inst)| (start + STEP * index.min(last) as Position, inst))
}

fn number_count(insts: &[MachineInst]) -> usize {
    insts.len() - insts.iter().rev().take_while(|inst| inst.effects.contains(Effects::BRANCH)).count().saturating_sub(1)
}

/// The result that is tied to a value, if there is one. All reads of the value then take that result's register.
pub(super) fn tied_result(operands: &[Operand], index: usize) -> Option<&Operand> {
    let is_tied_to = |result: &Operand, wanted: &dyn Fn(usize) -> bool| matches!(result.constraint, Constraint::Tied(source) if wanted(source as usize));
    let is_twin = |source: usize| {
        operands[source].vreg == operands[index].vreg && !matches!(operands[index].constraint, Constraint::Fixed(_))
    };
    let own = operands.iter().find(|result| is_tied_to(result, &|source| source == index));
    own.or_else(|| operands.iter().find(|result| result.role == Role::Write && is_tied_to(result, &is_twin)))
}

impl Live {
    #[inline]
    pub fn block_at(&self, position: Position) -> Block {
        self.blocks[(position / STEP) as usize]
    }

    pub fn starts_block(&self, position: Position) -> bool {
        self.blocks.get((position / STEP) as usize).is_none_or(|&block| self.spans[block].0 == position)
    }

    pub fn is_live(&self, vreg: VReg, position: Position) -> bool {
        let ranges = &self.ranges[vreg];
        ranges.get(ranges.partition_point(|range| range.end <= position)).is_some_and(|range| range.start <= position)
    }

    #[inline(never)]
    pub fn compute(
        &mut self,
        function: &MachineFunction,
        registers: &RegisterFile,
        flow: &Flow,
        occupancy: &mut Occupancy,
    ) -> bool {
        let budget = FREE_LIVENESS + LIVENESS_PER_INSTRUCTION * function.insts.len();
        if !self.liveness.compute(function, &flow.cfg, budget, |_| true, |vreg| vreg) {
            return false;
        }
        self.blocks.clear();
        self.spans.reset(function.blocks.len(), (0, 0));
        for &block in &function.order {
            let start = self.blocks.len();
            self.blocks.resize(start + number_count(function.block_insts(block)), block);
            self.spans[block] = (STEP * start as Position, STEP * self.blocks.len() as Position);
        }
        occupancy.reset(STEP as usize * self.blocks.len());
        self.open.reset(function.classes.len(), NO_RANGE);
        self.has_recipe.reset(function.classes.len(), false);
        function.recipes.keys().for_each(|&vreg| self.has_recipe[vreg] = true);
        self.found_ranges.clear();
        self.found_uses.clear();
        self.affinities.clear();
        for &block in function.order.iter().rev() {
            let ((start, end), frequency) = (self.spans[block], flow.frequency[block]);
            for &successor in flow.cfg.successors(block) {
                for &vreg in self.liveness.live_in(successor) {
                    extend(&mut self.open[vreg], Range { start, end, vreg }, &mut self.found_ranges);
                }
            }
            if function.frame.is_outside(block) {
                occupancy.reserve(start, end, registers.callee_saved);
            }
            for (at, inst) in positioned(function.block_insts(block), start).rev() {
                let operands = function.operands(inst);
                match (inst.opcode, inst.reference) {
                    (Opcode::Jump, Reference::Block(target)) => {
                        for (passed, phi) in operands.iter().zip(function.phis(target)) {
                            self.extend(passed.vreg, start, end);
                            self.affinities.push((frequency, passed.vreg, phi.vreg));
                        }
                    }
                    (Opcode::Phis, _) => operands.iter().for_each(|phi| self.extend(phi.vreg, start, start + STEP)),
                    _ => {
                        reserve_fixed(function, registers, inst, at, occupancy);
                        self.writes(operands, at, frequency);
                        self.reads(operands, at, start, frequency);
                    }
                }
            }
        }
        let earliest = self.open.iter().filter(|(_, open)| **open != NO_RANGE);
        self.found_ranges.extend(earliest.map(|(vreg, &(start, end))| Range { start, end, vreg }));
        occupancy.open();
        if self.found_ranges.iter().map(|range| ((range.end - range.start) / STEP) as usize).sum::<usize>()
            > PRESSURE_FACTOR * budget
        {
            return false;
        }
        self.ranges.rebuild(function.classes.len(), self.found_ranges.iter().rev().map(|range| (range.vreg, *range)));
        self.uses.rebuild(function.classes.len(), self.found_uses.iter().rev().copied());
        true
    }

    /// The value is live from the start of a block to `end`, unless its definition turns up in between.
    #[inline]
    fn extend(&mut self, vreg: VReg, start: Position, end: Position) {
        extend(&mut self.open[vreg], Range { start, end, vreg }, &mut self.found_ranges);
    }

    #[inline]
    fn writes(&mut self, operands: &[Operand], at: Position, frequency: f32) {
        for result in operands.iter().filter(|operand| !operand.is_read()) {
            let neighbor =
                || operands.iter().find(|other| other.is_read()).map_or(Hint::None, |other| Hint::Neighbor(other.vreg));
            let (offset, needs_register, hint) = match (result.constraint, result.role) {
                (Constraint::Fixed(_), _) if self.open[result.vreg] == NO_RANGE => continue,
                (Constraint::Fixed(register), _) => (AFTER, false, Hint::Register(register)),
                (Constraint::Tied(source), _) => {
                    let source = operands[source as usize].vreg;
                    self.affinities.push((frequency, source, result.vreg));
                    (READ, true, Hint::Partner(source))
                }
                (_, Role::EarlyWrite) => (READ, true, Hint::None),
                _ => (WRITE, true, neighbor()),
            };
            if self.open[result.vreg] == NO_RANGE {
                self.extend(result.vreg, at + offset, at + AFTER);
            }
            self.open[result.vreg].0 = at + offset;
            let is_free = self.has_recipe[result.vreg];
            let weight = if is_free { 0.0 } else { frequency };
            self.found_uses.push((
                result.vreg,
                Use { at: at + offset, is_write: true, needs_register: needs_register && !is_free, weight, hint },
            ));
        }
    }

    #[inline]
    fn reads(&mut self, operands: &[Operand], at: Position, start: Position, frequency: f32) {
        let has_tied = operands.iter().any(|operand| matches!(operand.constraint, Constraint::Tied(_)));
        for (index, operand) in operands.iter().enumerate().filter(|operand| operand.1.is_read()) {
            let is_cheap = self.has_recipe[operand.vreg];
            let (offset, needs_register, hint) =
                match (operand.constraint, has_tied.then(|| tied_result(operands, index)).flatten()) {
                    (Constraint::Fixed(register), _) => (BEFORE, false, Hint::Register(register)),
                    (_, Some(result)) => (BEFORE, false, Hint::Partner(result.vreg)),
                    (constraint, None) => (READ, constraint != Constraint::Anywhere || is_cheap, Hint::None),
                };
            self.extend(operand.vreg, start, at + offset + 1);
            let weight = frequency
                * if is_cheap {
                    0.4
                } else if needs_register {
                    1.0
                } else {
                    0.7
                };
            self.found_uses
                .push((operand.vreg, Use { at: at + offset, is_write: false, needs_register, weight, hint }));
        }
    }
}

/// Adds a range before a value's earliest one, or joins the two if they touch.
#[inline(always)]
fn extend(earliest: &mut (Position, Position), more: Range, later: &mut Vec<Range>) {
    if earliest.0 <= more.end {
        *earliest = (more.start, earliest.1.max(more.end));
    } else {
        let (start, end) = std::mem::replace(earliest, (more.start, more.end));
        if (start, end) != NO_RANGE {
            later.push(Range { start, end, ..more });
        }
    }
}

#[inline]
fn reserve_fixed(
    function: &MachineFunction,
    registers: &RegisterFile,
    inst: &MachineInst,
    at: Position,
    occupancy: &mut Occupancy,
) {
    if inst.clobbers != 0 {
        occupancy.reserve(at + WRITE, at + AFTER, function.clobbers(inst));
    }
    for operand in function.operands(inst) {
        let Constraint::Fixed(register) = operand.constraint else { continue };
        let (start, end) = match operand.role {
            Role::Read => (READ, WRITE),
            // These values are there before any move at the start of the block.
            _ if inst.opcode == Opcode::Entry => (BEFORE, AFTER),
            Role::EarlyWrite => (READ, AFTER),
            Role::Write => (WRITE, AFTER),
        };
        occupancy.reserve(at + start, at + end, registers.class(function.class(operand.vreg)).units(register));
    }
}
