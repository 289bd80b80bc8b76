//! `dse`: removes stores that are overwritten, or whose slot ends, on every path before anything reads them, and stores
//! to slots that nothing ever reads.
//!
//! One walk goes backward through the blocks. What is dead at the end of a block is what is dead at the start of all its
//! successors, and nothing over an edge that closes a cycle. So addresses are only compared within one iteration.

use std::ops::Range;

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Intrinsic, MemoryEffects, ModRef, Module, Op, Value};

use crate::analysis::address::Roots;
use crate::analysis::alias::{Aliases, Location, Transfer};
use crate::analysis::effects;
use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

/// The most locations that are known to be dead at one time.
const MAX_DEAD: usize = 16;

/// One bit for each of the first slots of a function.
type Slots = u128;

#[derive(Clone, Default)]
pub struct DeadStores {
    aliases: Aliases,
    /// What is overwritten before it is read. One without a size is a whole slot.
    dead: Vec<Location>,
    /// The slots that end before they are read.
    ended: Slots,
    /// Both of these at the start of each block that is done, with the locations in `saved`.
    starts: Table<Block, (Slots, Range<usize>)>,
    saved: Vec<Location>,
    numbers: Table<Inst, Option<u8>>,
    escaped: Slots,
    is_read: Table<Inst, bool>,
    found: Vec<Inst>,
}

/// What an instruction writes, if that is all that it does.
fn written(module: &Module, body: &Body, inst: Inst) -> Option<Location> {
    match body[inst].op {
        Op::Store(access) if access.is_plain() => Some(Location { tag: None, ..Location::of(module, body, inst) }),
        _ => Some(Transfer::of(module, body, inst)?.written(module, body)),
    }
}

fn covers(dead: &Location, location: &Location) -> bool {
    dead.covers(location) || dead.size.is_none() && dead.address.base == location.address.base
}

impl FunctionPass for DeadStores {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, roots) = (context.module, &mut Roots::default());
        self.aliases.reset(context);
        self.find_slots(module, body, roots);
        let flow = &mut context.shared.borrow_mut().flow;
        flow.update_graph(body);
        self.starts.reset(body.block_bound(), (0, 0..0));
        self.saved.clear();
        for &block in flow.cfg.reverse_postorder().iter().rev() {
            self.join_successors(flow.cfg.successors(block));
            body.insts_reversed(block).for_each(|inst| self.step_back(module, body, roots, inst));
            self.starts[block] = (self.ended, self.saved.len()..self.saved.len() + self.dead.len());
            self.saved.append(&mut self.dead);
        }
        let count = self.found.len();
        self.found.drain(..).for_each(|inst| body.remove(inst));
        context.count("stores removed", count);
        count > 0
    }
}

impl DeadStores {
    fn find_slots(&mut self, module: &Module, body: &Body, roots: &mut Roots) {
        let slots: Vec<Inst> = body.insts(body.entry()).filter(|&it| matches!(body[it].op, Op::Alloca(_))).collect();
        self.numbers.reset(body.inst_bound(), None);
        self.is_read.reset(body.inst_bound(), true);
        self.escaped = 0;
        for (&slot, number) in slots.iter().zip(0..Slots::BITS as u8) {
            self.numbers[slot] = Some(number);
            self.escaped |= Slots::from(!self.aliases.is_private(module, body, slot.into())) << number;
        }
        if slots.is_empty() {
            return;
        }
        slots.iter().for_each(|&slot| self.is_read[slot] = false);
        for inst in body.all_insts() {
            let harmless = match body[inst].op {
                Op::GetElementPtr(_) => Some(0),
                Op::Store(access) if access.is_plain() => Some(1),
                Op::Call(_) if effects::is_lifetime_marker(module, body, inst) => Some(1),
                _ => Transfer::of(module, body, inst).map(|_| 1),
            };
            let used = body.operands(inst).iter().enumerate().filter(|operand| Some(operand.0) != harmless);
            used.filter_map(|operand| roots.of(body, *operand.1).as_inst()).for_each(|base| self.is_read[base] = true);
        }
    }

    fn bit(&self, base: Value) -> Slots {
        base.as_inst().and_then(|inst| self.numbers[inst]).map_or(0, |number| 1 << number)
    }

    fn join_successors(&mut self, successors: &[Block]) {
        let mut dead = std::mem::take(&mut self.dead);
        let starts = || successors.iter().map(|&to| &self.starts[to]);
        let ended = starts().fold(Slots::MAX, |ended, start| ended & start.0);
        let is_dead = |location: &&Location| {
            starts().all(|(ended, saved)| {
                ended & self.bit(location.address.base) != 0
                    || self.saved[saved.clone()].iter().any(|dead| covers(dead, location))
            })
        };
        if let Some((_, first)) = starts().find(|start| !start.1.is_empty()) {
            dead.extend(self.saved[first.clone()].iter().filter(is_dead));
        }
        (self.dead, self.ended) = (dead, ended);
    }

    fn note_dead(&mut self, location: Location) {
        if self.dead.len() == MAX_DEAD {
            self.dead.remove(0);
        }
        self.dead.push(location);
    }

    fn step_back(&mut self, module: &Module, body: &Body, roots: &mut Roots, inst: Inst) {
        if let Some(location) = written(module, body, inst) {
            let base = location.address.base;
            if base.as_inst().is_some_and(|base| !self.is_read[base])
                || self.ended & self.bit(base) != 0
                || self.dead.iter().any(|dead| covers(dead, &location))
            {
                return self.found.push(inst);
            }
            location.size.into_iter().for_each(|_| self.note_dead(location));
        } else if body.intrinsic(module, inst) == Some(Intrinsic::LifetimeEnd) {
            return match self.bit(body.operand(inst, 1)) {
                0 => self.note_dead(Location::new(module, body, body.operand(inst, 1), None)),
                bit => self.ended |= bit,
            };
        } else if effects::is_lifetime_marker(module, body, inst) {
            return;
        }
        if !effects::continues(module, body, inst) {
            self.dead.retain(|dead| matches!(body.op_of(dead.address.base), Some((_, Op::Alloca(_)))));
        }
        if effects::touches(module, body, inst).contains(ModRef::READ) {
            let is_load = matches!(body[inst].op, Op::Load(access) if access.is_plain()) && !self.dead.is_empty();
            let loaded = is_load.then(|| Location::of(module, body, inst));
            self.dead.retain(|dead| match &loaded {
                Some(loaded) => !self.aliases.may_overlap(module, body, loaded, dead),
                None => !self.aliases.may(module, body, inst, ModRef::READ, dead),
            });
            if self.ended != 0 {
                self.ended &= !self.slots_read(module, body, roots, inst);
            }
        }
    }

    /// The slots that an instruction which reads memory may read.
    fn slots_read(&self, module: &Module, body: &Body, roots: &mut Roots, inst: Inst) -> Slots {
        let transfer = Transfer::of(module, body, inst);
        let pointers = transfer.as_ref().map_or(body.operands(inst), |it| std::slice::from_ref(&it.source));
        let reads_elsewhere = match body.call(inst) {
            Some(call) => effects::call_memory(module, &call).at(MemoryEffects::OTHER).contains(ModRef::READ),
            None => !matches!(body[inst].op, Op::Load(access) if !access.is_atomic()),
        };
        let read = pointers.iter().filter(|&&it| body.type_of(it).scalar().is_pointer()).map(|&pointer| {
            let base = roots.of(body, pointer);
            match body.op_of(base) {
                Some((_, Op::Alloca(_))) => self.bit(base),
                Some((_, Op::Argument(_))) | None => 0,
                Some(_) => self.escaped,
            }
        });
        read.fold(if reads_elsewhere { self.escaped } else { 0 }, |all, bits| all | bits)
    }
}
