//! Gives operands their registers, and adds the moves between a value's places.
//!
//! A value is stored either once where it is defined or wherever it leaves its register, whichever runs less often.
//! One that has a recipe is never stored, and is made again instead of being reloaded.
//!
//! Leaving stores out is right because a value has one definition and never changes. Once its slot has it, the slot has it
//! for as long as it lives: no other value of its web lives meanwhile, and no other web has the slot between the web's first
//! position and its last. So a store at the definition covers all others, and a store or a reload covers those that it
//! dominates.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use irkit_ir::entity::{Lists, Table};

use super::borders::Piece;
use super::ranges::{positioned, tied_result};
use super::*;
use crate::allocate::moves::{Place, Sink};

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Needed,
    /// A store that is needed unless the value is stored at its definition.
    Eviction,
    /// The store at the definition, if that is chosen.
    Definition,
    /// A store of what the slot has on every path.
    Redundant,
}

/// A move just before a position. `None` is the slot of `vreg` as a source, and that of `receiver` as a destination.
#[derive(Clone, Copy)]
struct Transfer {
    at: Position,
    vreg: VReg,
    receiver: VReg,
    from: Option<PReg>,
    to: Option<PReg>,
    purpose: Purpose,
    /// On an edge: the position at its other end.
    beyond: Position,
}

#[derive(Clone, Copy, Default)]
struct Costs {
    is_evicted: bool,
    /// How many evictions are not redundant, and how often they run.
    count: u32,
    evictions: f32,
    definition: f32,
}

impl Costs {
    /// One store that stands for many may run somewhat more often than they do.
    fn favor_definition(&self) -> bool {
        self.definition <= self.evictions * (0.75 + 0.25 * self.count as f32).min(4.0)
    }
}

/// An eviction is compared with this many of the stores and reloads before it.
const MAX_WITNESSES: usize = 8;

#[derive(Default)]
pub(super) struct Scratch {
    found: Vec<(VReg, Piece)>,
    pieces: Lists<VReg, Piece>,
    transfers: Vec<Transfer>,
    costs: Table<VReg, Costs>,
    out: Vec<MachineInst>,
    counts: Vec<u32>,
}

/// A stable sort by counting, since there are about as many items as instructions.
fn sort_by_position<T: Copy>(
    items: &mut [T],
    positions: Position,
    counts: &mut Vec<u32>,
    position: impl Fn(&T) -> Position,
) {
    if items.len() <= 32 {
        return items.sort_by_key(position);
    }
    counts.clear();
    counts.resize(positions as usize + 1, 0);
    items.iter().for_each(|item| counts[position(item) as usize] += 1);
    counts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    let unsorted = items.to_vec();
    for item in unsorted {
        let next = &mut counts[position(&item) as usize];
        items[*next as usize] = item;
        *next += 1;
    }
}

impl Allocator<'_> {
    #[inline(never)]
    pub(super) fn rewrite(&mut self) {
        let (scratch, count) = (&mut self.scratch.rewrite, self.function.classes.len());
        scratch.found.clear();
        for bundle in self.scratch.bundles.values() {
            let Some(register) = bundle.register else { continue };
            let is_cut = bundle.stage >= Stage::Uses;
            let piece = |&Range { start, end, vreg }| (vreg, Piece { start, end, register, is_cut });
            scratch.found.extend(self.scratch.store.ranges(bundle).iter().map(piece));
        }
        let positions = self.function.order.last().map_or(0, |&last| self.scratch.live.spans[last].1);
        sort_by_position(&mut scratch.found, positions, &mut scratch.counts, |found| found.1.start);
        scratch.pieces.rebuild(count, scratch.found.iter().copied());
        self.scratch.borders.compute(&self.function.order, &self.scratch.live.spans, &scratch.found);
        scratch.transfers.clear();
        scratch.costs.reset(count, Costs::default());
        self.function.spill_slots.reset(count, None);
        self.function.frame.written = Units::NONE;
        let mut in_slots = Vec::new();
        self.connect_pieces();
        for index in 0..self.function.order.len() {
            self.connect_edges(self.function.order[index]);
        }
        for index in 0..self.function.order.len() {
            self.place_operands(self.function.order[index], &mut in_slots);
        }
        self.weigh_evictions();
        let Scratch { transfers, costs, counts, .. } = &mut self.scratch.rewrite;
        transfers.retain(|transfer| match transfer.purpose {
            Purpose::Needed => true,
            Purpose::Eviction => !costs[transfer.vreg].favor_definition(),
            Purpose::Definition => costs[transfer.vreg].favor_definition(),
            Purpose::Redundant => false,
        });
        sort_by_position(transfers, positions, counts, |transfer| transfer.at);
        for transfer in transfers.iter().filter(|transfer| !self.scratch.live.has_recipe[transfer.vreg]) {
            in_slots.extend(transfer.from.is_none().then_some(transfer.vreg));
            in_slots.extend(transfer.to.is_none().then_some(transfer.receiver));
        }
        self.share_slots(&in_slots);
        self.insert_transfers();
    }

    /// After a store or a reload, the slot has the value for as long as that lives.
    fn weigh_evictions(&mut self) {
        let (live, flow, Scratch { transfers, costs, .. }) = (&self.scratch.live, self.flow, &mut self.scratch.rewrite);
        let touches_slot = |transfer: &&mut Transfer| {
            costs[transfer.vreg].is_evicted && (transfer.purpose == Purpose::Eviction || transfer.from.is_none())
        };
        let mut accesses: Vec<&mut Transfer> = transfers.iter_mut().filter(touches_slot).collect();
        accesses.sort_by_key(|access| (access.vreg, access.at));
        for accesses in accesses.chunk_by_mut(|first, second| first.vreg == second.vreg) {
            let mut witnesses = SmallVec::<[Block; MAX_WITNESSES]>::new();
            for access in accesses {
                let block = live.block_at(access.at);
                let mut recent = witnesses.iter().rev().take(MAX_WITNESSES);
                let is_covered = recent.any(|&witness| flow.dominators.dominates(witness, block));
                witnesses.extend((!is_covered).then_some(block));
                match access.purpose {
                    Purpose::Eviction if is_covered => access.purpose = Purpose::Redundant,
                    Purpose::Eviction => {
                        costs[access.vreg].evictions += flow.frequency[block];
                        costs[access.vreg].count += 1;
                    }
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn register_at(&self, vreg: VReg, position: Position) -> Option<PReg> {
        let piece = match &self.scratch.rewrite.pieces[vreg] {
            [only] => only,
            pieces => pieces.get(pieces.partition_point(|piece| piece.end <= position))?,
        };
        (piece.start..piece.end).contains(&position).then_some(piece.register)
    }

    fn frequency_at(&self, position: Position) -> f32 {
        self.flow.frequency[self.scratch.live.block_at(position)]
    }

    fn add_transfer(&mut self, mut transfer: Transfer) {
        let webs = &self.scratch.webs;
        if transfer.to.is_none() && webs.of(transfer.vreg) == webs.of(transfer.receiver) {
            if transfer.from.is_none() || self.scratch.live.has_recipe[transfer.vreg] {
                return;
            }
            transfer.purpose = Purpose::Eviction;
            self.scratch.rewrite.costs[transfer.vreg].is_evicted = true;
        }
        self.scratch.rewrite.transfers.push(transfer);
    }

    fn add_move(&mut self, at: Position, vreg: VReg, from: Option<PReg>, to: Option<PReg>) {
        if from != to {
            self.add_transfer(Transfer { at, vreg, receiver: vreg, from, to, purpose: Purpose::Needed, beyond: at });
        }
    }

    /// The moves where a value enters or leaves a register within a block.
    fn connect_pieces(&mut self) {
        for index in 0..self.scratch.rewrite.found.len() {
            let ((vreg, piece), live) = (self.scratch.rewrite.found[index], &self.scratch.live);
            if !piece.is_cut {
                continue;
            }
            let goes_on = |position: Position| {
                !live.starts_block(position) && live.is_live(vreg, position - 1) && live.is_live(vreg, position)
            };
            let source = goes_on(piece.start).then(|| self.register_at(vreg, piece.start - 1));
            let is_clean = source == Some(None) && live.block_at(piece.start) == live.block_at(piece.end - 1);
            if goes_on(piece.end) && !is_clean && self.register_at(vreg, piece.end).is_none() {
                // An instruction may overwrite the register that it reads.
                self.add_move(piece.end - Position::from(piece.end % STEP == WRITE), vreg, Some(piece.register), None);
            }
            if let Some(source) = source {
                self.add_move(piece.start, vreg, source, Some(piece.register));
            }
        }
    }

    /// The moves on the edges into a block.
    fn connect_edges(&mut self, block: Block) {
        let (flow, start) = (self.flow, self.scratch.live.spans[block].0);
        let sources = flow.cfg.predecessors(block);
        let has_phis = !self.function.phis(block).is_empty();
        let is_only_edge = sources.iter().all(|&source| source == sources[0]) && !has_phis;
        for &source in if is_only_edge { &sources[..sources.len().min(1)] } else { sources } {
            let ((first, end), insts) = (self.scratch.live.spans[source], self.function.block_insts(source));
            let is_handler = self.function.blocks[source].handler.is_some_and(|handler| handler.block == block);
            let call = is_handler
                .then(|| positioned(insts, first).rfind(|found| found.1.effects.contains(Effects::INVOKE)))
                .flatten();
            let leaves_at = call.map_or(end - 1, |call| call.0 + WRITE);
            let (at, beyond) = if is_only_edge { (start, leaves_at) } else { (start_of(end - 1) + READ, start) };
            let (live_in, mut moved) = (self.scratch.live.liveness.live_in(block), SmallVec::new());
            if call.is_some() {
                moved.extend_from_slice(live_in);
            } else {
                self.scratch.borders.differences(source, block, &mut moved);
                if !moved.is_empty() {
                    moved.retain(|vreg| live_in.binary_search(vreg).is_ok());
                    moved.sort_unstable();
                    moved.dedup();
                }
            }
            let (passed, phis) =
                (insts[insts.len() - 1].operand_range(), self.function.block_insts(block)[0].operand_range());
            let connect = |this: &mut Self, vreg, receiver| {
                let (from, to) = (this.register_at(vreg, leaves_at), this.register_at(receiver, start));
                if from != to || to.is_none() && vreg != receiver {
                    this.add_transfer(Transfer { at, vreg, receiver, from, to, purpose: Purpose::Needed, beyond });
                }
            };
            moved.iter().for_each(|&vreg| connect(self, vreg, vreg));
            for (passed, phi) in passed.zip(phis).filter(|_| has_phis) {
                connect(self, self.function.operands[passed].vreg, self.function.operands[phi].vreg);
            }
        }
    }

    fn place_operands(&mut self, block: Block, in_slots: &mut Vec<VReg>) {
        let ((start, end), insts) = (self.scratch.live.spans[block], self.function.blocks[block].insts.clone());
        for (number, index) in (0..).zip(insts) {
            let (at, inst) = ((start + STEP * number).min(end - STEP), self.function.insts[index as usize]);
            if inst.opcode == Opcode::Jump {
                continue;
            }
            let has_tied =
                self.function.operands(&inst).iter().any(|operand| matches!(operand.constraint, Constraint::Tied(_)));
            for index in inst.operand_range() {
                let operand = self.function.operands[index];
                let register = match (operand.is_read(), inst.opcode) {
                    (true, _) => self.place_read(&inst, index - inst.first_operand as usize, at, has_tied),
                    (false, Opcode::Phis) => self.place_write(operand, at, at + READ),
                    (false, _) => self.place_write(operand, at + WRITE, at + AFTER),
                };
                self.function.operands[index].assign(register);
                match register {
                    Some(register) if !operand.is_read() => {
                        self.function.frame.written |= self.class(operand.vreg).units(register)
                    }
                    None if !self.scratch.live.has_recipe[operand.vreg] => in_slots.push(operand.vreg),
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn place_read(&mut self, inst: &MachineInst, index: usize, at: Position, has_tied: bool) -> Option<PReg> {
        let operands = self.function.operands(inst);
        let (vreg, tied) = (operands[index].vreg, has_tied.then(|| tied_result(operands, index)).flatten());
        let (wanted, needs_move) = match (operands[index].constraint, tied) {
            (Constraint::Fixed(register), _) => (Some(register), true),
            (_, Some(result)) => {
                (self.register_at(result.vreg, at + READ), result.constraint == Constraint::Tied(index as u8))
            }
            _ => (self.register_at(vreg, at + READ), false),
        };
        if needs_move {
            self.add_move(at + READ, vreg, self.register_at(vreg, at + BEFORE), wanted);
        }
        wanted
    }

    /// The value is in its register at `written`, and can be stored just before `after`.
    #[inline]
    fn place_write(&mut self, result: Operand, written: Position, after: Position) -> Option<PReg> {
        let (vreg, mut register) = (result.vreg, self.register_at(result.vreg, written));
        if let Constraint::Fixed(fixed) = result.constraint {
            register = Some(fixed);
            if self.scratch.live.is_live(vreg, after) {
                self.add_move(after, vreg, register, self.register_at(vreg, after));
            }
        }
        // A phi that starts in its slot is stored by the edges.
        if register.is_some() && self.scratch.rewrite.costs[vreg].is_evicted {
            self.scratch.rewrite.costs[vreg].definition = self.frequency_at(written);
            self.scratch.rewrite.transfers.push(Transfer {
                at: after,
                vreg,
                receiver: vreg,
                from: register,
                to: None,
                purpose: Purpose::Definition,
                beyond: after,
            });
        }
        register
    }

    /// Webs of one class share a slot if one ends before the other starts.
    fn share_slots(&mut self, values: &[VReg]) {
        let (webs, function) = (&self.scratch.webs, &mut *self.function);
        let mut spilled: Vec<VReg> = values.iter().map(|&vreg| webs.of(vreg)).collect();
        spilled.sort_unstable_by_key(|&web| (webs.extent[web], web));
        spilled.dedup();
        let mut in_use: Vec<BinaryHeap<Reverse<(Position, Slot)>>> =
            vec![BinaryHeap::new(); self.registers.classes.len()];
        for web in spilled {
            let ((start, end), class) = (webs.extent[web], function.class(web));
            let slots = &mut in_use[class.0 as usize];
            let has_free = slots.peek().is_some_and(|first| first.0.0 + STEP <= start);
            let slot = has_free
                .then(|| slots.pop())
                .flatten()
                .map_or_else(|| function.frame.add_spill_slot(self.registers.class(class)), |free| free.0.1);
            slots.push(Reverse((end, slot)));
            function.spill_slots[web] = Some(slot);
        }
        values.iter().for_each(|&vreg| function.spill_slots[vreg] = function.spill_slots[webs.of(vreg)]);
    }

    fn insert_transfers(&mut self) {
        let (old, transfers) =
            (std::mem::take(&mut self.function.insts), std::mem::take(&mut self.scratch.rewrite.transfers));
        let mut groups = transfers.chunk_by(|first, second| first.at == second.at).peekable();
        self.scratch.rewrite.out.clear();
        self.scratch.moves.start_function();
        for index in 0..self.function.order.len() {
            let (block, first) = (self.function.order[index], self.scratch.rewrite.out.len() as u32);
            let range = self.function.blocks[block].insts.clone();
            for (at, inst) in
                positioned(&old[range.start as usize..range.end as usize], self.scratch.live.spans[block].0)
            {
                // The phis stay first in their block.
                while let Some(group) = groups.next_if(|group| group[0].at <= at + READ && inst.opcode != Opcode::Phis)
                {
                    self.insert_group(group);
                }
                let is_unwanted = matches!(self.function.operands(inst), [only] if inst.opcode != Opcode::Jump && only.role == Role::Write && only.assigned().is_none() && self.scratch.live.has_recipe[only.vreg]);
                if !is_unwanted {
                    self.scratch.rewrite.out.push(*inst);
                }
            }
            self.function.blocks[block].insts = first..self.scratch.rewrite.out.len() as u32;
        }
        self.function.insts = std::mem::replace(&mut self.scratch.rewrite.out, old);
        drop(groups);
        self.scratch.rewrite.transfers = transfers;
    }

    fn insert_group(&mut self, group: &[Transfer]) {
        let super::Scratch { moves, occupancy, rewrite, .. } = &mut *self.scratch;
        let function = &mut *self.function;
        let is_remade = |function: &MachineFunction, transfer: &Transfer| {
            transfer.from.is_none() && function.recipes.contains_key(&transfer.vreg)
        };
        let place = |register: Option<PReg>, vreg: VReg| {
            register
                .map_or_else(|| Place::Slot(function.spill_slots[vreg].expect("the value has a slot")), Place::Register)
        };
        let mut taken = self.reserved | occupancy.taken.between(group[0].at.saturating_sub(1), group[0].at + 1);
        for transfer in group {
            taken |= occupancy.taken.between(transfer.beyond, transfer.beyond + 1);
            if !is_remade(function, transfer) {
                moves.add(transfer.vreg, place(transfer.from, transfer.vreg), place(transfer.to, transfer.receiver));
            }
        }
        moves.resolve(Sink { function, registers: self.registers, out: &mut rewrite.out, taken });
        for transfer in group {
            if let Some(register) = transfer.to.filter(|_| is_remade(function, transfer)) {
                function.frame.written |= self.registers.class(function.class(transfer.vreg)).units(register);
                let recipe = function.recipes[&transfer.vreg];
                rewrite
                    .out
                    .push(function.with_operands(recipe, &[Operand::write(transfer.vreg).assigned_to(register)]));
            }
        }
    }
}
