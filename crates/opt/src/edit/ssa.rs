//! Turning stack slots into SSA values, and the reverse.
//!
//! A pass that copies blocks first demotes the values that leave them, which makes copying a local matter, and then
//! promotes all the slots at once. A phi is made only where the iterated dominance frontier has one and a load needs
//! it. The definition that reaches a block is found by a binary search among those of its slot, in dominator order.

use irkit_ir::entity::{Lists, Table};
use irkit_ir::{
    Align, Block, Body, Builder, DebugRecord, DebugRecordKind, Inst, MetadataOperand, Module, Op, Position, Type, Value,
};
use rustc_hash::FxHashMap;

use super::edges::remove_unreachable;
use crate::analysis::Flow;
use crate::analysis::shapes::Shapes;

/// What is known of the slot at hand in one block. Each part counts only if its stamp is that of the slot.
#[derive(Clone, Copy, Default)]
struct State {
    stored: Option<(u32, Value)>,
    phi: Option<(u32, Value)>,
    merges: u32,
}

#[derive(Clone, Default)]
pub struct Promoter {
    are_values: bool,
    frontiers: Lists<Block, Block>,
    is_chosen: Table<Inst, bool>,
    accesses: Lists<Inst, Inst>,
    states: Table<Block, State>,
    stamp: u32,
    /// Each block's number in the preorder of the dominator tree.
    numbers: Table<Block, u32>,
    /// The blocks in which the slot at hand is stored or merges.
    defining: Vec<Block>,
    /// From each of these numbers up to the next, the nearest of those blocks that dominates.
    spans: Vec<(u32, Option<Block>)>,
    open: Vec<Block>,
    unfilled: Vec<(Inst, Block)>,
    made: Vec<Inst>,
}

impl Promoter {
    /// Promotes slots whose only uses are loads and stores of their own type, and lifetime markers.
    pub fn promote(&mut self, body: &mut Body, flow: &mut Flow, slots: &[Inst]) {
        self.are_values = false;
        self.promote_all(body, flow, slots);
    }

    /// Promotes slots that are written on every path before they are read, as those of [`demote`] are.
    pub fn restore(&mut self, body: &mut Body, flow: &mut Flow, slots: &[Inst]) {
        self.are_values = true;
        self.promote_all(body, flow, slots);
    }

    fn promote_all(&mut self, body: &mut Body, flow: &mut Flow, slots: &[Inst]) {
        if slots.is_empty() {
            return;
        }
        remove_unreachable(body, flow);
        flow.update_dominators();
        self.find_frontiers(body, flow);
        self.numbers.reset(body.block_bound(), 0);
        flow.dominators.preorder().iter().zip(0..).for_each(|(&block, number)| self.numbers[block] = number);
        self.find_accesses(body, slots);
        self.states.reset(body.block_bound(), State::default());
        self.stamp = 0;
        let declarations = take_declarations(body, &self.is_chosen);
        for &slot in slots {
            self.promote_slot(body, flow, slot, declarations.get(&slot).map_or(&[], Vec::as_slice));
        }
        self.remove_trivial_phis(body);
        body.resolve_all();
    }

    fn find_frontiers(&mut self, body: &Body, Flow { cfg, dominators, .. }: &Flow) {
        let (mut pairs, mut latest) = (Vec::new(), Table::<Block, Option<Block>>::filled(body.block_bound(), None));
        for &block in cfg.reverse_postorder().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for &from in cfg.predecessors(block) {
                let mut runner = Some(from);
                while let Some(at) =
                    runner.filter(|&at| runner != dominators.parent(block) && latest[at] != Some(block))
                {
                    latest[at] = Some(block);
                    pairs.push((at, block));
                    runner = dominators.parent(at);
                }
            }
        }
        self.frontiers.rebuild(body.block_bound(), pairs.iter().copied());
    }

    fn find_accesses(&mut self, body: &Body, slots: &[Inst]) {
        self.is_chosen.reset(body.inst_bound(), false);
        slots.iter().for_each(|&slot| self.is_chosen[slot] = true);
        let pairs: Vec<(Inst, Inst)> = body
            .all_insts()
            .filter(|&inst| matches!(body[inst].op, Op::Load(_) | Op::Store(_) | Op::Call(_)))
            .filter_map(|inst| Some((body.resolve(*body.operands(inst).last()?).as_inst()?, inst)))
            .filter(|pair| self.is_chosen[pair.0])
            .collect();
        self.accesses.rebuild(body.inst_bound(), pairs.iter().copied());
    }

    fn promote_slot(&mut self, body: &mut Body, flow: &Flow, slot: Inst, declarations: &[DebugRecord]) {
        let Op::Alloca(alloca) = body[slot].op else { return };
        self.stamp += 1;
        let (stamp, undefined, first_made) = (self.stamp, body.constants().undef(alloca.ty), self.made.len());
        let mut exposed = smallvec::SmallVec::<[(Inst, Block); 16]>::new();
        self.defining.clear();
        for &inst in &self.accesses[slot] {
            let Some(block) = body.block_of(inst) else { continue };
            let current = self.states[block].stored.filter(|stored| stored.0 == stamp);
            match (body[inst].op, current) {
                (Op::Load(_), Some((_, value))) => body.replace(inst, value),
                (Op::Load(_), None) => exposed.push((inst, block)),
                (op, _) => {
                    let is_store = matches!(op, Op::Store(_));
                    let value = if is_store { body.operand(inst, 0) } else { undefined };
                    self.states[block].stored = Some((stamp, value));
                    self.defining.extend(current.is_none().then_some(block));
                    if is_store {
                        describe(body, inst, value, declarations);
                    }
                    body.remove(inst);
                }
            }
        }
        if !exposed.is_empty() {
            self.find_merges(flow, &exposed);
            self.find_spans(flow);
        }
        for (load, block) in exposed {
            let value = self.on_entry(body, flow, block, undefined);
            body.replace(load, value);
        }
        let mut operands = Vec::new();
        while let Some((phi, block)) = self.unfilled.pop() {
            operands.clear();
            for &from in flow.cfg.predecessors(block) {
                let value = self.stored(from).unwrap_or_else(|| self.on_entry(body, flow, from, undefined));
                operands.extend([value, from.into()]);
            }
            body.set_operands(phi, &operands);
        }
        let name = body.name(slot).to_vec();
        for &phi in &self.made[first_made..] {
            if !name.is_empty() {
                body.set_name(phi, &name);
            }
            if !declarations.is_empty()
                && let Some(first) = body.block_of(phi).and_then(|block| body.first_non_phi(block))
                && !body[first].op.is_pad()
            {
                describe(body, first, phi.into(), declarations);
            }
        }
        body.remove(slot);
    }

    fn stored(&self, block: Block) -> Option<Value> {
        self.states[block].stored.filter(|stored| stored.0 == self.stamp).map(|stored| stored.1)
    }

    /// If no value comes into the block that dominates all accesses, none merges outside what that dominates.
    fn find_merges(&mut self, Flow { dominators, .. }: &Flow, exposed: &[(Inst, Block)]) {
        let blocks = || self.defining.iter().copied().chain(exposed.iter().map(|load| load.1));
        let (first, last) = (blocks().min_by_key(|&it| self.numbers[it]), blocks().max_by_key(|&it| self.numbers[it]));
        let top = first.zip(last).and_then(|(first, last)| match self.are_values {
            true => Some(dominators.common_dominator(first, last)),
            false => Some(first)
                .filter(|&first| dominators.dominates(first, last) && exposed.iter().all(|load| load.1 != first)),
        });
        let mut next = 0;
        while let Some(&block) = self.defining.get(next) {
            next += 1;
            for &merge in
                self.frontiers[block].iter().filter(|&&merge| top.is_none_or(|top| dominators.dominates(top, merge)))
            {
                let is_new = std::mem::replace(&mut self.states[merge].merges, self.stamp) != self.stamp;
                if is_new && self.stored(merge).is_none() {
                    self.defining.push(merge);
                }
            }
        }
    }

    fn find_spans(&mut self, Flow { dominators, .. }: &Flow) {
        let Promoter { numbers, defining, spans, open, .. } = self;
        defining.sort_unstable_by_key(|&block| numbers[block]);
        spans.clear();
        spans.push((0, None));
        for next in defining.iter().copied().map(Some).chain([None]) {
            while let Some(done) = open.pop_if(|outer| !next.is_some_and(|block| dominators.dominates(*outer, block))) {
                spans.push((numbers[done] + dominators.subtree(done).len() as u32, open.last().copied()));
            }
            spans.extend(next.map(|block| (numbers[block], next)));
            open.extend(next);
        }
    }

    fn on_entry(&mut self, body: &mut Body, flow: &Flow, mut block: Block, undefined: Value) -> Value {
        if self.states[block].merges != self.stamp {
            let nearest = flow
                .dominators
                .parent(block)
                .and_then(|parent| self.spans[self.spans.partition_point(|span| span.0 <= self.numbers[parent]) - 1].1);
            let Some(nearest) = nearest else { return undefined };
            if let Some(value) = self.stored(nearest) {
                return value;
            }
            block = nearest;
        }
        if let Some((_, phi)) = self.states[block].phi.filter(|known| known.0 == self.stamp) {
            return phi;
        }
        let phi = body.create(Op::Phi, body.type_of(undefined), &[]);
        body.insert(body.start_of(block), phi);
        self.states[block].phi = Some((self.stamp, phi.into()));
        self.unfilled.push((phi, block));
        self.made.push(phi);
        phi.into()
    }

    fn remove_trivial_phis(&mut self, body: &mut Body) {
        for _ in 0..2 {
            self.made.retain(|&phi| only_value(body, phi).map(|value| body.replace(phi, value)).is_none());
        }
        self.made.clear();
    }
}

/// The one value, other than itself, that a phi has.
pub fn only_value(body: &Body, phi: Inst) -> Option<Value> {
    let mut values = body.incoming(phi).map(|pair| body.resolve(pair.0)).filter(|&value| value != phi.into());
    values.next().filter(|&first| values.all(|value| value == first))
}

/// Removes the records that say which variable a slot holds, and returns them.
fn take_declarations(body: &mut Body, is_chosen: &Table<Inst, bool>) -> FxHashMap<Inst, Vec<DebugRecord>> {
    let mut declarations: FxHashMap<Inst, Vec<DebugRecord>> = FxHashMap::default();
    if body.has_debug_records() {
        for inst in body.all_insts().filter(|&inst| !body.debug_records(inst).is_empty()).collect::<Vec<_>>() {
            body.debug_records_mut(inst).retain(|record| {
                let slot = record.operands.first().and_then(|operand| operand.values().first()?.as_inst());
                let slot = slot.filter(|&slot| record.kind == DebugRecordKind::Declare && is_chosen[slot]);
                slot.map(|slot| declarations.entry(slot).or_default().push(record.clone())).is_none()
            });
        }
    }
    declarations
}

/// Says before an instruction that the declared variables have a value.
fn describe(body: &mut Body, inst: Inst, value: Value, declarations: &[DebugRecord]) {
    for declaration in declarations {
        let mut record = DebugRecord { kind: DebugRecordKind::Value, ..declaration.clone() };
        record.operands[0] = MetadataOperand::Value(value);
        body.debug_records_mut(inst).push(record);
    }
}

/// Sends each value that is used outside its region through a new slot, and returns the slots. A region is the blocks
/// of one number. The phis that an edge out of a region leads to count as inside it.
pub fn demote(module: &Module, body: &mut Body, regions: &Table<Block, Option<u32>>) -> Vec<Inst> {
    let demoted = load_outside(module, body, regions);
    let mut after_phis = FxHashMap::default();
    for &(slot, inst) in &demoted {
        let position = match body[inst].op {
            Op::Phi => *after_phis.entry(body.block_of(inst)).or_insert_with(|| after_phi(body, inst)),
            _ => body.after(inst),
        };
        Builder { body, position, location: None }.store(inst.into(), slot.into(), Align::ONE);
    }
    demoted.into_iter().map(|pair| pair.0).collect()
}

/// The first place where the value of a phi can be used.
pub fn after_phi(body: &Body, phi: Inst) -> Position {
    let mut rest = std::iter::successors(body.next(phi), |&next| body.next(next));
    let next = rest.find(|&next| !matches!(body[next].op, Op::Phi) && !body[next].op.is_pad());
    Position::Before(next.expect("a block has a terminator"))
}

/// The half of [`demote`] that changes the uses. It returns each slot with the instruction whose value it must hold.
pub fn load_outside(module: &Module, body: &mut Body, regions: &Table<Block, Option<u32>>) -> Vec<(Inst, Inst)> {
    let region = |block: Block| regions.get(block).copied().flatten();
    let mut crossings = Vec::new();
    for block in body.blocks() {
        for user in body.insts(block) {
            for (index, &operand) in body.operands(user).iter().enumerate() {
                let Some(inner) = body.home(body.resolve(operand)).and_then(region) else { continue };
                let from = (matches!(body[user].op, Op::Phi)).then(|| body.target(user, index + 1));
                if region(from.unwrap_or(block)) != Some(inner) {
                    crossings.push((user, index, from));
                }
            }
        }
    }
    let (mut slots, mut slot_of, mut at_ends) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
    let mut reloaded = FxHashMap::default();
    for (user, index, from) in crossings {
        let value = body.input(user, index);
        let (Some(inst), ty) = (value.as_inst(), body.type_of(value)) else { continue };
        // A lifetime marker must name its slot itself, and no memory holds a token.
        if ty == Type::TOKEN || matches!(body[inst].op, Op::Alloca(_) | Op::CallBr(_)) {
            continue;
        }
        let slot = *slot_of.entry(inst).or_insert_with(|| {
            let slot = super::add_slot(module, body, ty, Align::ONE);
            slots.push((slot, inst));
            slot
        });
        // Several edges from one block must bring the same value.
        let loaded = match from {
            Some(from) => *at_ends.entry((slot, from)).or_insert_with(|| {
                let end = body.end(from);
                Builder::before(body, end).load(ty, slot.into(), Align::ONE)
            }),
            None => Builder::before(body, user).load(ty, slot.into(), Align::ONE),
        };
        body.operands_mut(user)[index] = loaded;
        reloaded.extend(body.has_debug_records().then(|| ((from.or(body.block_of(user)), value), loaded)));
    }
    redirect_records(body, &reloaded);
    slots
}

/// A record gets no load of its own, which could change the code. It shares one that its block has.
fn redirect_records(body: &mut Body, reloaded: &FxHashMap<(Option<Block>, Value), Value>) {
    let holders =
        body.all_insts().take_while(|_| !reloaded.is_empty()).filter(|&inst| !body.debug_records(inst).is_empty());
    for inst in holders.collect::<Vec<_>>() {
        let block = body.block_of(inst);
        for value in body
            .debug_records_mut(inst)
            .iter_mut()
            .flat_map(|record| record.operands[..].first_mut())
            .flat_map(MetadataOperand::values_mut)
        {
            *value = reloaded.get(&(block, *value)).copied().unwrap_or(*value);
        }
    }
}
