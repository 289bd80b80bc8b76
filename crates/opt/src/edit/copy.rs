//! Copying code: blocks within a body, and a whole body into another.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, DebugRecord, DebugRecordKind, Inst, Module, Op, Position, Value, ValueKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edges::{Blocks, Edges, phis, value_from};
use crate::analysis::shapes::Shapes;
use crate::analysis::{KINDS, effects};

/// What the values and blocks of an original are in its copy.
#[derive(Default)]
pub struct Copies(FxHashMap<Value, Value>);

impl Copies {
    pub fn value(&self, original: Value) -> Value {
        self.0.get(&original).copied().unwrap_or(original)
    }

    pub fn block(&self, original: Block) -> Block {
        self.value(original.into()).as_block().expect("a block's copy is a block")
    }
}

pub fn drop_uncopyable(body: &mut Body, inst: Inst) {
    super::retain_attachments(body, inst, |attachment| !KINDS.uncopyable.contains(&attachment.kind));
}

/// The same but for alias scopes, which hold for a copy of code that declares none.
pub fn drop_identities(body: &mut Body, inst: Inst) {
    super::retain_attachments(body, inst, |attachment| !KINDS.uncopyable[2..].contains(&attachment.kind));
}

fn map_records(body: &Body, records: &[DebugRecord], map: impl Fn(Value) -> Value) -> Vec<DebugRecord> {
    let mut records: Vec<DebugRecord> = effective_records(records).cloned().collect();
    let operands = records.iter_mut().flat_map(|record| record.operands.iter_mut());
    // What is removed has no copy, and its remains are about the original.
    let is_gone = |value: Value| body.resolve(value).as_inst().is_some_and(|inst| body[inst].op == Op::Vacant);
    for value in operands.flat_map(|operand| operand.values_mut()) {
        *value =
            if is_gone(*value) { body.constants().poison(body.type_of(*value)) } else { map(body.resolve(*value)) };
    }
    records
}

/// Copies a region whose values were demoted, and leads the edges from `sources` to its first block into the copy.
/// With `is_cycle`, edges from the copy back to the first block stay in the copy; without, they go to the original.
pub fn copy_region(body: &mut Body, edges: &mut Edges, blocks: &[Block], sources: &[Block], is_cycle: bool) -> Copies {
    let (mut copies, mut made, head) = (Copies::default(), Vec::new(), blocks[0]);
    let mut previous = sources[sources.len() - 1];
    // A declaration is the one kind of call with metadata as its only argument.
    let is_declaration = |inst| matches!(body.operands(inst), &[_, list] if body.metadata_operand(list).is_some());
    let declares = blocks.iter().flat_map(|&block| body.insts(block)).any(is_declaration);
    for &block in blocks {
        previous = body.add_block_after(previous);
        copies.0.insert(block.into(), previous.into());
        let name = body.name(block).to_vec();
        body.set_name(previous, &name);
        for inst in body.insts(block).collect::<Vec<_>>() {
            body.resolve_operands(inst);
            let copy = body.duplicate(inst);
            (if declares { drop_uncopyable } else { drop_identities })(body, copy);
            body.append(previous, copy);
            copies.0.insert(inst.into(), copy.into());
            made.push((inst, copy));
        }
    }
    let head_copy = copies.block(head);
    for (inst, copy) in made {
        if body[copy].op == Op::Phi && body.block_of(copy) == Some(head_copy) {
            body.retain_incoming(copy, |_, from| is_cycle && blocks.contains(&from));
        }
        let leaves = !is_cycle && body[copy].op.is_terminator();
        for operand in body.operands_mut(copy).iter_mut().filter(|operand| !leaves || **operand != head.into()) {
            *operand = copies.value(*operand);
        }
        if !body.debug_records(inst).is_empty() {
            *body.debug_records_mut(copy) = map_records(body, body.debug_records(inst), |value| copies.value(value));
        }
    }
    for &block in blocks {
        let copy = copies.block(block);
        edges.note(body, copy);
        let exits: Blocks = body.successors(copy).filter(|&to| to < head_copy).collect();
        for phi in exits.into_iter().flat_map(|exit| phis(body, exit)).collect::<Vec<_>>() {
            body.add_incoming(phi, copies.value(value_from(body, phi, block)), copy);
        }
    }
    let pairs: SmallVec<[(Inst, Inst); 8]> = body.phis(head_copy).zip(body.phis(head)).collect();
    for &from in sources {
        edges.redirect(body, from, head, head_copy, |body, phi| {
            let at = pairs.binary_search_by_key(&phi, |pair| pair.0).expect("each phi is a copy, made in order");
            value_from(body, pairs[at].1, from)
        });
    }
    copies
}

/// Copies all the blocks of a resolved body into another, after the block `previous`.
#[derive(Default)]
pub struct Importer {
    values: Table<Inst, Value>,
    pub blocks: Table<Block, Option<Block>>,
    /// The new instructions, in their order.
    pub made: Vec<Inst>,
}

impl Importer {
    pub fn import(&mut self, from: &Body, arguments: &[Value], into: &mut Body, mut previous: Option<Block>) {
        self.start(from, arguments);
        for block in from.blocks() {
            let copy = into.create_block();
            into.place_block(copy, previous.replace(copy));
            self.blocks[block] = Some(copy);
            copy_name(from, block.into(), into, copy.into());
            for inst in from.insts(block) {
                let new = into.push(copy, from[inst].op, from[inst].ty, from.operands(inst));
                self.note(from, inst, into, new);
            }
        }
        self.finish(from, into);
    }

    /// Copies a body of one block, terminator and all, before an instruction.
    pub fn import_straight(&mut self, from: &Body, arguments: &[Value], into: &mut Body, before: Inst) {
        self.start(from, arguments);
        for inst in from.insts(from.entry()) {
            let new = into.create(from[inst].op, from[inst].ty, from.operands(inst));
            into.insert(Position::Before(before), new);
            self.note(from, inst, into, new);
        }
        self.finish(from, into);
    }

    fn start(&mut self, from: &Body, arguments: &[Value]) {
        self.values.reset(from.inst_bound(), Value::NULL);
        self.values.values_mut()[..arguments.len()].copy_from_slice(arguments);
        self.blocks.reset(from.block_bound(), None);
        self.made.clear();
    }

    #[inline(always)]
    fn note(&mut self, from: &Body, inst: Inst, into: &mut Body, new: Inst) {
        (into[new].flags, into[new].location) = (from[inst].flags, from[inst].location);
        if !from.attachments(inst).is_empty() {
            into.set_attachments(new, from.attachments(inst));
        }
        copy_name(from, inst.into(), into, new.into());
        self.values[inst] = new.into();
        self.made.push(new);
    }

    fn finish(&mut self, from: &Body, into: &mut Body) {
        for (inst, &new) in from.all_insts().zip(&self.made) {
            let mut has_metadata = false;
            for operand in into.operands_mut(new) {
                has_metadata |= matches!(operand.kind(), ValueKind::Metadata(_));
                *operand = self.map(*operand);
            }
            for (index, &operand) in from.operands(inst).iter().enumerate().take_while(|_| has_metadata) {
                if let Some(mut wrapped) = from.metadata_operand(operand).cloned() {
                    wrapped.values_mut().iter_mut().for_each(|value| *value = self.map(*value));
                    into.operands_mut(new)[index] = into.add_metadata_operand(wrapped);
                }
            }
            if !from.debug_records(inst).is_empty() {
                *into.debug_records_mut(new) = map_records(from, from.debug_records(inst), |value| self.map(value));
            }
        }
    }

    #[inline]
    fn map(&self, value: Value) -> Value {
        match value.kind() {
            ValueKind::Inst(inst) => self.values[inst],
            ValueKind::Block(block) => self.blocks[block].map_or(value, Value::from),
            _ => value,
        }
    }
}

/// Renumbers a body without gaps, and leaves it no spare room.
pub fn compact(module: &Module, body: &mut Body) {
    /// A body with fewer gaps than this stays as it is.
    const FEW_GAPS: usize = 12;
    if module.keeps_ids {
        return;
    }
    for inst in body.insts_with_debug_records().collect::<Vec<_>>() {
        if body.debug_records(inst).len() > 1 {
            *body.debug_records_mut(inst) = effective_records(body.debug_records(inst)).cloned().collect();
        }
    }
    let live = body.all_insts().count();
    if body.inst_bound() - live >= FEW_GAPS + live / 8 || !body.labels().is_empty() || body.has_debug_records() {
        body.compact();
    }
}

/// The records without those that a later one among them overrides.
fn effective_records(records: &[DebugRecord]) -> impl Iterator<Item = &DebugRecord> {
    /// How far ahead the later one is looked for.
    const WINDOW: usize = 16;
    let overrides = |later: &DebugRecord, record: &DebugRecord| {
        (later.kind, record.kind, later.location) == (DebugRecordKind::Value, DebugRecordKind::Value, record.location)
            && later.operands[1..] == record.operands[1..]
    };
    let counts = move |&(at, record): &(usize, &DebugRecord)| {
        !records[at + 1..].iter().take(WINDOW).any(|later| overrides(later, record))
    };
    records.iter().enumerate().filter(counts).map(|pair| pair.1)
}

fn copy_name(from: &Body, original: Value, into: &mut Body, copy: Value) {
    if !from.name(original).is_empty() {
        into.set_name(copy, from.name(original));
    }
}

/// How many instructions a copy of some blocks adds. `None` if that is more than a limit, or they cannot be copied.
pub fn copy_size(module: &Module, body: &Body, blocks: &[Block], limit: usize) -> Option<usize> {
    blocks.iter().flat_map(|&block| body.insts(block)).try_fold(0, |size, inst| {
        Some(size + size_of(module, body, inst))
            .filter(|&size| size <= limit && effects::is_copyable(module, body, inst))
    })
}

/// 0 for an instruction that leaves no code of its own, and 1 for any other.
pub fn size_of(module: &Module, body: &Body, inst: Inst) -> usize {
    use irkit_ir::Intrinsic::*;
    let is_free = match body[inst].op {
        Op::GetElementPtr(_) => body.operands(inst)[1..].iter().all(|index| index.is_constant()),
        Op::Call(_) => matches!(
            body.intrinsic(module, inst),
            Some(LifetimeStart | LifetimeEnd | Assume | ExperimentalNoaliasScopeDecl)
        ),
        Op::ICmp(_) => body.next(inst).is_some_and(|next| effects::is_assumption(module, body, next)),
        op => matches!(op, Op::Phi | Op::Br | Op::CondBr | Op::ExtractValue | Op::InsertValue),
    };
    usize::from(!is_free)
}
