//! Forwarding loads, and dropping stores of what memory holds already.
//!
//! Before the walk, each instruction that may write becomes a state of memory that names the state before it, and so
//! does each block where states meet. A load takes the value of the latest access to its address that dominates it, if
//! no state between the two may write there. The parts of that address cannot change between them, since they dominate
//! the first access.

use irkit_ir::entity::Table;
use irkit_ir::{
    Access, BinaryOp, Block, Body, Builder, CastOp, Inst, Intrinsic, ModRef, Module, NodeId, Op, Position, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Scope, Walk};
use crate::analysis::address::{Address, constant_content};
use crate::analysis::alias::{Aliases, Location, Transfer};
use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, KINDS, effects, fold};
use crate::edit::{reinterpret_as_pointer, retain_attachments};

/// How many states one question may look at.
const MAX_STEPS: usize = 100;
/// How many earlier accesses to an address are looked at.
const MAX_ACCESSES: usize = 16;
/// How many writes are searched for one that covers a load from an object that the function did not make.
const MAX_NEAR: usize = 2;
/// A load becomes a phi only in a block with at most so many edges into it.
const MAX_MERGED: usize = 4;

#[derive(Clone, Copy)]
enum State {
    Entry,
    Write { inst: Inst, before: u32 },
    Merge(Block),
}

/// What an access found or left in memory.
#[derive(Clone, Copy)]
struct Content {
    value: Value,
    block: Block,
    state: u32,
    is_loaded: bool,
    earlier: Option<u32>,
    tag: Option<NodeId>,
}

#[derive(Clone, Default)]
pub(super) struct Memory {
    /// The state at the instruction at hand.
    pub state: u32,
    states: Vec<State>,
    /// The states at the start and at the end of each block.
    ends: Table<Block, Option<(u32, u32)>>,
    /// The state that each writing instruction makes, and 0 for others.
    made: Table<Inst, u32>,
    latest: FxHashMap<Address, u32>,
    contents: Vec<Content>,
    /// For the state of each store that has been visited, so that its address is final: the number of what it writes.
    stores: Vec<Option<u32>>,
    written: Vec<Location>,
    seen: Vec<u32>,
    question: u32,
    work: Vec<u32>,
}

impl Memory {
    pub fn build(&mut self, module: &Module, body: &Body, flow: &Flow) {
        self.states.clear();
        self.states.push(State::Entry);
        self.ends.reset(body.block_bound(), None);
        self.made.reset(body.inst_bound(), 0);
        for &block in flow.dominators.preorder() {
            let mut arriving = flow.cfg.predecessors(block).iter().map(|&from| self.ends[from].map(|ends| ends.1));
            let first = arriving.next().unwrap_or(Some(0));
            let shared = first.filter(|_| arriving.all(|other| other == first));
            let start = shared.unwrap_or_else(|| self.add(State::Merge(block)));
            let mut state = start;
            for inst in body.insts(block).filter(|&inst| effects::touches(module, body, inst).contains(ModRef::WRITE)) {
                state = self.add(State::Write { inst, before: state });
                self.made[inst] = state;
            }
            self.ends[block] = Some((start, state));
        }
        self.latest.clear();
        self.latest.shrink_to(body.inst_bound());
        self.contents.clear();
        self.seen.clear();
        self.seen.resize(self.states.len(), 0);
        self.question = 0;
        self.stores.clear();
        self.stores.resize(self.states.len(), None);
        self.written.clear();
    }

    fn add(&mut self, state: State) -> u32 {
        self.states.push(state);
        self.states.len() as u32 - 1
    }

    fn ends(&self, block: Block) -> (u32, u32) {
        self.ends[block].expect("every block was reachable")
    }

    pub fn enter(&mut self, block: Block) {
        self.state = self.ends(block).0;
    }

    #[inline]
    pub fn pass(&mut self, inst: Inst) {
        self.state = self.made.get(inst).copied().filter(|&made| made != 0).unwrap_or(self.state);
    }

    fn may_write(&self, aliases: &mut Aliases, module: &Module, body: &Body, state: u32, location: &Location) -> bool {
        match (self.stores[state as usize], self.states[state as usize]) {
            (Some(store), _) => aliases.may_overlap(module, body, &self.written[store as usize], location),
            (None, State::Write { inst, .. }) => aliases.may(module, body, inst, ModRef::WRITE, location),
            _ => true,
        }
    }

    /// Lets a new instruction take the place of one that writes.
    pub fn rename(&mut self, old: Inst, new: Inst) {
        if let State::Write { inst, .. } = &mut self.states[*self.made.entry(old) as usize] {
            *inst = new;
        }
    }
}

impl Walk<'_> {
    fn remember(&mut self, address: Address, value: Value, is_loaded: bool) {
        let memory = &mut self.tables.memory;
        memory.pass(self.at);
        let tag = self.body.attachment(self.at, KINDS.tbaa);
        let earlier = memory.latest.insert(address, memory.contents.len() as u32);
        memory.contents.push(Content { value, block: self.block, state: memory.state, is_loaded, earlier, tag });
    }

    /// What a location surely holds in a state within a block.
    fn content(&mut self, location: &Location, block: Block, state: u32) -> Option<Content> {
        let memory = &self.tables.memory;
        let content = |number: Option<u32>| number.map(|number| memory.contents[number as usize]);
        let accesses =
            std::iter::successors(content(memory.latest.get(&location.address).copied()), |it| content(it.earlier));
        let found = accesses.take(MAX_ACCESSES).find(|it| self.tables.flow.dominators.dominates(it.block, block))?;
        self.is_unchanged(location, found.state, state).then_some(found)
    }

    /// Whether nothing writes a location between two states, of which the first dominates the second. Every way back from
    /// the second then meets the first, so the search sees each write that can come between, around loops too.
    fn is_unchanged(&mut self, location: &Location, since: u32, until: u32) -> bool {
        let super::Tables { memory, aliases, flow, .. } = &mut *self.tables;
        if since == until || aliases.is_unchanging(self.module, self.body, location.address.base) {
            return true;
        }
        memory.question += 1;
        memory.work.clear();
        memory.work.push(until);
        for _ in 0..MAX_STEPS {
            let Some(state) = memory.work.pop() else { return true };
            if state == since || std::mem::replace(&mut memory.seen[state as usize], memory.question) == memory.question
            {
                continue;
            }
            match memory.states[state as usize] {
                State::Write { before, .. } if !memory.may_write(aliases, self.module, self.body, state, location) => {
                    memory.work.push(before)
                }
                State::Merge(block) if flow.cfg.predecessors(block).len() < MAX_STEPS => {
                    flow.cfg.predecessors(block).iter().for_each(|&from| memory.work.push(memory.ends(from).1))
                }
                _ => return false,
            }
        }
        false
    }

    /// The location of the access at hand. An address that is not fully understood is only equal to itself.
    fn location(&self, pointer: Value) -> (Location, Location) {
        let location = Location::of(self.module, self.body, self.at);
        let location = self.tables.aliases.see_through(self.module, self.body, location);
        let itself = Address { base: pointer, offset: 0, terms: [None; 2], is_vague: false };
        (location, if location.address.is_vague { Location { address: itself, ..location } } else { location })
    }

    pub(super) fn load_rules(&mut self, inst: Inst, access: Access) -> Option<Value> {
        let (ty, (exact, location)) = (self.body[inst].ty, self.location(self.operand(0)));
        if let Some(value) = self.constant_at(&exact.address, ty) {
            return Some(value);
        }
        if let Some(content) = self.content(&location, self.block, self.tables.memory.state)
            && let Some(value) = self.reinterpret(content, ty)
        {
            return Some(value);
        }
        let filled = self.filled_value(&exact, ty);
        let found = filled.or_else(|| self.merged_value(&location, access));
        self.remember(location.address, found.unwrap_or(inst.into()), filled.is_none());
        found
    }

    fn constant_at(&self, address: &Address, ty: Type) -> Option<Value> {
        let content = constant_content(self.module, address.base).filter(|_| address.is_constant_offset())?;
        fold::load(self.module, content, u64::try_from(address.offset).ok()?, ty)
    }

    /// What the load at hand finds, given what starts at its address.
    fn reinterpret(&mut self, content: Content, ty: Type) -> Option<Value> {
        let (value, layout) = (self.body.resolve(content.value), &self.module.data_layout);
        let from = self.body.type_of(value);
        if from == Type::int(layout.pointer_bits(0)) && ty == Type::PTR && !content.is_loaded {
            let cast = reinterpret_as_pointer(self.module, &mut Builder::before(self.body, self.at), value, ty);
            return cast.as_inst().map(|cast| self.visit(cast));
        } else if from == Type::PTR && ty == Type::int(layout.pointer_bits(0)) {
            value.as_inst().filter(|_| content.is_loaded).inspect(|&earlier| self.merge_promises(earlier, self.at));
            return Some(self.cast(CastOp::PtrToInt, value, ty));
        }
        let whole_bits = |ty: Type| ty.primitive_bits().filter(|bits| bits % 8 == 0 && !ty.is_vector());
        // A wide load is poison if any of its bytes is, so it does not tell what a narrow one finds.
        let is_part = from.is_int() && ty.is_int() && !content.is_loaded;
        let sizes =
            whole_bits(from).zip(whole_bits(ty)).filter(|&(had, wanted)| had == wanted || had > wanted && is_part);
        if from != ty && sizes.is_none() {
            return None;
        }
        if let Some(earlier) = value.as_inst().filter(|_| content.is_loaded) {
            self.merge_promises(earlier, self.at);
        }
        Some(match sizes.map_or(0, |(had, wanted)| had - wanted) {
            0 => self.cast(CastOp::BitCast, value, ty),
            spare => {
                let low = self.binary_number(BinaryOp::LShr, value, if layout.big_endian { spare as i64 } else { 0 });
                self.cast(CastOp::Trunc, low, ty)
            }
        })
    }

    /// What the latest write to a location has put there, if that is more than the location: a part of a wider store,
    /// what a `memset` filled in, or what a copy found at its source.
    fn filled_value(&mut self, location: &Location, ty: Type) -> Option<Value> {
        let is_local = matches!(self.body.op_of(location.address.base), Some((_, Op::Alloca(_) | Op::Call(_))));
        let (super::Tables { memory, aliases, .. }, module, body) = (&mut *self.tables, self.module, &*self.body);
        let write = |state: u32| match memory.states[state as usize] {
            State::Write { inst, before } => Some((state, inst, before)),
            _ => None,
        };
        let writes = || std::iter::successors(write(memory.state), |it| write(it.2));
        let covers = |&(state, inst, _): &(u32, Inst, u32)| match memory.stores[state as usize] {
            Some(store) => memory.written[store as usize].covers(location),
            None => Transfer::of(module, body, inst).is_some_and(|it| it.written(module, body).covers(location)),
        };
        // Alias analysis is asked only once there is something to gain.
        let (found, inst, before) = writes().take(if is_local { MAX_ACCESSES } else { MAX_NEAR }).find(covers)?;
        if writes().take_while(|it| it.0 != found).any(|it| memory.may_write(aliases, module, body, it.0, location)) {
            return None;
        }
        match body[inst].op {
            Op::Store(_) => self.part_of_store(inst, location, ty),
            _ => self.transferred_value(inst, before, location, ty),
        }
    }

    fn part_of_store(&mut self, store: Inst, location: &Location, ty: Type) -> Option<Value> {
        let written = Some(Location::of(self.module, self.body, store)).filter(|it| it.covers(location))?;
        let (value, offset) = (self.body.input(store, 0), written.address.distance_to(&location.address)? as u64);
        let (from, size, whole) = (self.body.type_of(value), location.size?, written.size?);
        if from.is_vector()
            && from.scalar() == ty
            && self.module.data_layout.bits(ty) == 8 * size
            && offset.is_multiple_of(size)
        {
            return Some(self.emit(
                Op::ExtractElement,
                Default::default(),
                ty,
                &[value, self.int(Type::I64, (offset / size) as i64)],
            ));
        }
        (from == Type::int(8 * whole as u32) && ty == Type::int(8 * size as u32) && whole <= 16).then(|| {
            let below = if self.module.data_layout.big_endian { whole - size - offset } else { offset };
            let low = self.binary_number(BinaryOp::LShr, value, 8 * below as i64);
            self.cast(CastOp::Trunc, low, ty)
        })
    }

    /// `state` is that of memory before the transfer.
    fn transferred_value(&mut self, inst: Inst, state: u32, location: &Location, ty: Type) -> Option<Value> {
        let transfer = Transfer::of(self.module, self.body, inst)?;
        let written = Some(transfer.written(self.module, self.body)).filter(|it| it.covers(location))?;
        if transfer.kind == Intrinsic::Memset {
            let is_plain = ty.is_int() || ty.is_float() || ty.is_pointer();
            return (is_plain && self.body.number(transfer.source) == Some(0)).then(|| self.module.constants.zero(ty));
        }
        let (source, distance) =
            (Address::of(self.module, self.body, transfer.source), written.address.distance_to(&location.address)?);
        let origin = Location {
            address: Address { offset: source.offset.checked_add(distance)?, ..source },
            tag: None,
            ..*location
        };
        self.constant_at(&origin.address, ty).or_else(|| {
            let content = self.content(&origin, self.body.block_of(inst).filter(|_| !source.is_vague)?, state);
            content.filter(|it| it.state <= state && !it.is_loaded).and_then(|content| self.reinterpret(content, ty))
        })
    }

    /// A phi of what the location holds in each predecessor. In one of them the load may have to be made.
    fn merged_value(&mut self, location: &Location, access: Access) -> Option<Value> {
        let (load, block, ty) = (self.at, self.block, self.body[self.at].ty);
        let (start, flow) = (self.tables.memory.ends(block).0, &self.tables.flow);
        let sources: SmallVec<[Block; MAX_MERGED]> = match flow.cfg.predecessors(block) {
            sources if self.scope != Scope::Combining && (2..=MAX_MERGED).contains(&sources.len()) => sources.into(),
            _ => return None,
        };
        let is_above = |value: Value| flow.is_defined_above(self.body, value, block);
        let is_usable = |&from: &Block| {
            flow.cfg.rank(from) < flow.cfg.rank(block)
                && matches!(self.body[self.body.end(from)].op, Op::Br | Op::CondBr)
                && self.body.successors(from).filter(|&to| to == block).count() == 1
        };
        let pointer = self.operand(0);
        let computation = pointer.as_inst().filter(|_| !is_above(pointer));
        let is_repeatable = |inst| {
            matches!(self.body[inst].op, Op::GetElementPtr(_))
                && self.body.operands(inst).iter().all(|&it| is_above(it))
        };
        if !self.tables.memory.latest.contains_key(&location.address)
            || !sources.iter().all(is_usable)
            || !computation.is_none_or(is_repeatable)
        {
            return None;
        }
        let (mut found, mut missing) = (SmallVec::<[(Content, Block); MAX_MERGED]>::new(), None);
        for from in sources {
            match self.content(location, from, self.tables.memory.ends(from).1) {
                Some(content) if self.body.type_of(self.body.resolve(content.value)) == ty => {
                    found.push((content, from))
                }
                _ if missing.is_none() && self.body[self.body.end(from)].op == Op::Br => missing = Some(from),
                _ => return None,
            }
        }

        let is_sure = missing.is_none()
            || self
                .body
                .insts(block)
                .take_while(|&inst| inst != load)
                .enumerate()
                .all(|(count, inst)| count < MAX_STEPS && effects::continues(self.module, self.body, inst));
        if !is_sure || !self.is_unchanged(location, start, self.tables.memory.state) {
            return None;
        }
        // The phi will also stand for later loads, which may promise less than this one.
        retain_attachments(self.body, load, |attachment| attachment.kind == KINDS.tbaa);
        let mut incoming: SmallVec<[(Value, Block); MAX_MERGED]> =
            found.into_iter().filter_map(|(content, from)| Some((self.reinterpret(content, ty)?, from))).collect();
        if let Some(from) = missing {
            let position = Position::Before(self.body.end(from));
            let address = computation.map_or(pointer, |inst| {
                let copy = self.body.duplicate(inst);
                self.body.insert(position, copy);
                copy.into()
            });
            let copy = self.body.duplicate(load);
            self.body.redefine(copy, Op::Load(access), &[address]);
            self.body.insert(position, copy);
            incoming.push((copy.into(), from));
        }
        let position = self.body.start_of(block);
        Some(Builder { body: self.body, position, location: None }.phi(ty, &incoming).into())
    }

    pub(super) fn store_rules(&mut self, inst: Inst) -> Option<Value> {
        let (value, (exact, location)) = (self.operand(0), self.location(self.operand(1)));
        // A store gives allocated memory a new type. So it may follow one of another type to the same place, and it is
        // not needless if it changes only the type.
        let held = self.content(&Location { tag: None, ..location }, self.block, self.tables.memory.state);
        let held = held.filter(|held| held.tag == location.tag);
        // A store of `undef` stays, since it may cover poison.
        if self.module.constants.is_poison(value) || held.is_some_and(|held| self.body.resolve(held.value) == value) {
            return self.erase(inst);
        }
        self.remember(location.address, value, false);
        let Memory { made, stores, written, .. } = &mut self.tables.memory;
        if let Some(&state @ 1..) = made.get(inst) {
            stores[state as usize] = Some(written.len() as u32);
            written.push(exact);
        }
        None
    }
}
