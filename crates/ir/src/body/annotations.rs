//! What a body keeps beside its instructions: names, metadata, debug records and the labels of blocks whose address is
//! taken. A body without them pays nothing.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::compact::Numbers;
use super::{Body, Span};
use crate::entity::Table;
use crate::keywords::keywords;
use crate::{
    Attachment, Block, Field, Inst, Metadata, MetadataOperandId, NodeId, NodeKind, Op, Symbol, Value, ValueKind,
};

/// Metadata in a place that may mention the function's own values: a call's argument, or a debug record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetadataOperand {
    /// A node or a string.
    Field(Field),
    /// `i32 %x`, or a constant.
    Value(Value),
    /// `!DIArgList(...)`
    ArgList(Box<[Value]>),
}

impl MetadataOperand {
    pub fn values(&self) -> &[Value] {
        match self {
            MetadataOperand::Field(_) => &[],
            MetadataOperand::Value(value) => std::slice::from_ref(value),
            MetadataOperand::ArgList(values) => values,
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            MetadataOperand::Field(_) => &mut [],
            MetadataOperand::Value(value) => std::slice::from_mut(value),
            MetadataOperand::ArgList(values) => values,
        }
    }
}

keywords! {
    pub enum DebugRecordKind {
        Value = "dbg_value",
        Declare = "dbg_declare",
        DeclareValue = "dbg_declare_value",
        Assign = "dbg_assign",
        Label = "dbg_label",
    }
}

/// A `#dbg_*` record. It stands before an instruction but is none itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DebugRecord {
    pub kind: DebugRecordKind,
    /// As written, without the last one: the location.
    pub operands: Box<[MetadataOperand]>,
    pub location: NodeId,
}

/// What code generation needs of a `DILocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    pub line: u32,
    pub column: u32,
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
}

impl SourceLocation {
    /// `None` unless the node is a location with a scope.
    #[inline]
    pub fn of(metadata: &Metadata, id: NodeId) -> Option<SourceLocation> {
        let node = metadata.get(id).filter(|node| node.kind == NodeKind::Location)?;
        let [Field::Int(line), Field::Int(column), Field::Node(scope), inlined_at, ..] = node.fields[..] else {
            return None;
        };
        Some(SourceLocation { line: line as u32, column: column as u32, scope, inlined_at: inlined_at.as_node() })
    }
}

/// The ids of a body's own locations start here, far past those of any module's nodes.
const FIRST_OWN_LOCATION: usize = 1 << 31;

#[derive(Clone, Default)]
pub(super) struct Annotations {
    name_bytes: Vec<u8>,
    inst_names: Table<Inst, Span>,
    block_names: Table<Block, Span>,
    /// A list is never changed in place, so instructions can share one.
    attachment_pool: Vec<Attachment>,
    attachments: Table<Inst, Span>,
    metadata_operands: Table<MetadataOperandId, MetadataOperand>,
    records: FxHashMap<Inst, Vec<DebugRecord>>,
    /// The records at the end of a block that has lost its terminator. They go to the next instruction there.
    stranded: FxHashMap<Block, Vec<DebugRecord>>,
    /// What removed instructions computed, while that is kept.
    pub(super) remains: Option<FxHashMap<Inst, Remains>>,
    labels: Vec<(Symbol, Block)>,
    locations: Vec<SourceLocation>,
}

/// The operation and the operands of an instruction that is gone.
pub type Remains = (Op, SmallVec<[Value; 3]>);

impl Annotations {
    pub(super) fn clear(&mut self) {
        self.clear_names();
        self.attachment_pool.clear();
        self.attachments.clear();
        self.metadata_operands.clear();
        self.records.clear();
        self.stranded.clear();
        self.remains = None;
        self.labels.clear();
        self.locations.clear();
    }

    fn clear_names(&mut self) {
        self.name_bytes.clear();
        self.inst_names.clear();
        self.block_names.clear();
    }

    /// Those of what is left of a body. `order` has the old id of each instruction.
    pub(super) fn compacted(
        self,
        numbers: &Numbers,
        order: &[Inst],
        renumbered: impl Fn(Value) -> Value,
    ) -> Annotations {
        fn moved<T: Copy>(span: Option<&Span>, from: &[T], to: &mut Vec<T>) -> Span {
            span.filter(|span| span.len > 0).map_or_else(Span::default, |span| Span::append(to, &from[span.range()]))
        }
        let mut new =
            Annotations { metadata_operands: self.metadata_operands, locations: self.locations, ..Default::default() };
        if !self.name_bytes.is_empty() {
            let mut name = |span| moved(span, &self.name_bytes, &mut new.name_bytes);
            new.inst_names = order.iter().map(|&old| name(self.inst_names.get(old))).collect();
            for (old, block) in numbers.blocks.iter().filter_map(|(old, block)| Some((old, (*block)?))) {
                *new.block_names.entry(block) = name(self.block_names.get(old));
            }
        }
        if !self.attachment_pool.is_empty() {
            let lists = || order.iter().map(|&old| self.attachments.get(old));
            new.attachment_pool.reserve_exact(lists().flatten().map(|span| span.len as usize).sum());
            new.attachments =
                lists().map(|span| moved(span, &self.attachment_pool, &mut new.attachment_pool)).collect();
        }
        let records = self.records.into_iter().filter(|entry| !entry.1.is_empty());
        new.records = records.filter_map(|(old, records)| Some((numbers.insts[old]?, records))).collect();
        new.labels = self.labels.into_iter().filter_map(|(label, old)| Some((label, numbers.blocks[old]?))).collect();
        new.values_mut().for_each(|value| *value = renumbered(*value));
        new
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let in_records = self
            .records
            .values_mut()
            .chain(self.stranded.values_mut())
            .flatten()
            .flat_map(|record| record.operands.iter_mut());
        self.metadata_operands.values_mut().iter_mut().chain(in_records).flat_map(MetadataOperand::values_mut)
    }
}

impl Body {
    /// The name of an instruction, argument or block; empty if it has none. Names need not differ: the printer makes
    /// them unique.
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        let span = match value.into().kind() {
            ValueKind::Inst(inst) => self.annotations.inst_names.get(inst),
            ValueKind::Block(block) => self.annotations.block_names.get(block),
            _ => None,
        };
        span.map_or(&[], |span| &self.annotations.name_bytes[span.range()])
    }

    /// Names an instruction, argument or block. Any other value is left as it is.
    pub fn set_name(&mut self, value: impl Into<Value>, name: &[u8]) {
        let names = &mut self.annotations;
        let span = Span::append(&mut names.name_bytes, name);
        match value.into().kind() {
            ValueKind::Inst(inst) => *names.inst_names.entry(inst) = span,
            ValueKind::Block(block) => *names.block_names.entry(block) = span,
            _ => {}
        }
    }

    pub fn clear_names(&mut self) {
        self.annotations.clear_names();
    }

    /// An instruction's metadata, without `!dbg`.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> &[Attachment] {
        self.annotations.attachments.get(inst).map_or(&[], |span| &self.annotations.attachment_pool[span.range()])
    }

    #[inline]
    /// Those of all instructions, among them some that are gone.
    pub fn all_attachments(&self) -> &[Attachment] {
        &self.annotations.attachment_pool
    }

    pub fn attachment(&self, inst: Inst, kind: Symbol) -> Option<NodeId> {
        self.attachments(inst).iter().find(|attachment| attachment.kind == kind).map(|attachment| attachment.node)
    }

    pub fn set_attachments(&mut self, inst: Inst, attachments: &[Attachment]) {
        if !attachments.is_empty() || !self.attachments(inst).is_empty() {
            *self.annotations.attachments.entry(inst) =
                Span::append(&mut self.annotations.attachment_pool, attachments);
        }
    }

    /// Sets, or with `None` removes, one kind of metadata.
    pub fn set_attachment(&mut self, inst: Inst, kind: Symbol, node: Option<NodeId>) {
        let others = self.attachments(inst).iter().copied().filter(|attachment| attachment.kind != kind);
        let all: smallvec::SmallVec<[_; 4]> = others.chain(node.map(|node| Attachment { kind, node })).collect();
        self.set_attachments(inst, &all);
    }

    pub fn copy_attachments(&mut self, from: Inst, to: Inst) {
        let span = self.annotations.attachments.get(from).copied().unwrap_or_default();
        if span.len > 0 || !self.attachments(to).is_empty() {
            *self.annotations.attachments.entry(to) = span;
        }
    }

    /// An id for a location that lives in this body and ends with it. Half of the metadata of unoptimized code is
    /// locations, and this spares a body that is compiled and dropped a node for each. Such a body must not go into a module.
    #[inline]
    pub fn add_location(&mut self, location: SourceLocation) -> NodeId {
        self.annotations.locations.push(location);
        NodeId::new(FIRST_OWN_LOCATION + self.annotations.locations.len() - 1)
    }

    /// A location of this body's own or of its module.
    #[inline]
    pub fn location(&self, metadata: &Metadata, id: NodeId) -> Option<SourceLocation> {
        match id.index().checked_sub(FIRST_OWN_LOCATION) {
            Some(own) => self.annotations.locations.get(own).copied(),
            None => SourceLocation::of(metadata, id),
        }
    }

    /// Makes an operand of type `metadata`.
    pub fn add_metadata_operand(&mut self, operand: MetadataOperand) -> Value {
        self.annotations.metadata_operands.push(operand).into()
    }

    pub fn metadata_operand(&self, value: Value) -> Option<&MetadataOperand> {
        if let ValueKind::Metadata(id) = value.kind() { Some(&self.annotations.metadata_operands[id]) } else { None }
    }

    #[inline]
    pub fn has_debug_records(&self) -> bool {
        !self.annotations.records.is_empty()
    }

    /// The records that stand before an instruction.
    #[inline]
    pub fn debug_records(&self, inst: Inst) -> &[DebugRecord] {
        if !self.has_debug_records() {
            return &[];
        }
        self.annotations.records.get(&inst).map_or(&[], Vec::as_slice)
    }

    pub fn debug_records_mut(&mut self, inst: Inst) -> &mut Vec<DebugRecord> {
        self.annotations.records.entry(inst).or_default()
    }

    /// Moves the records before `from` to the front of those before `to`.
    #[inline]
    pub fn move_debug_records(&mut self, from: Inst, to: Inst) {
        if self.has_debug_records()
            && let Some(mut moved) = self.annotations.records.remove(&from)
        {
            let records = self.debug_records_mut(to);
            moved.append(records);
            *records = moved;
        }
    }

    /// Leaves the records before a block's last instruction at the end of the block.
    pub(super) fn strand_debug_records(&mut self, last: Inst, block: Block) {
        if self.has_debug_records()
            && let Some(mut records) = self.annotations.records.remove(&last)
        {
            records.extend(self.annotations.stranded.remove(&block).into_iter().flatten());
            self.annotations.stranded.insert(block, records);
        }
    }

    #[inline]
    pub(super) fn take_stranded_records(&mut self, block: Block) -> Option<Vec<DebugRecord>> {
        if self.annotations.stranded.is_empty() { None } else { self.annotations.stranded.remove(&block) }
    }

    /// Puts the records at the end of a block before an instruction that now follows them.
    #[inline]
    pub(super) fn adopt_debug_records(&mut self, block: Block, inst: Inst) {
        if let Some(stranded) = self.take_stranded_records(block) {
            self.debug_records_mut(inst).splice(..0, stranded);
        }
    }

    /// From now on, a record may go on naming a removed instruction that had no effect, until the remains are taken.
    pub fn keep_remains(&mut self) {
        self.annotations.remains = self.has_debug_records().then(FxHashMap::default);
    }

    /// The caller must rewrite the records that name one of these instructions.
    pub fn take_remains(&mut self) -> FxHashMap<Inst, Remains> {
        self.annotations.remains.take().unwrap_or_default()
    }

    /// The instructions that have records before them, in no order.
    pub fn insts_with_debug_records(&self) -> impl Iterator<Item = Inst> {
        self.annotations.records.keys().copied()
    }

    /// The records of all instructions, in no order.
    pub fn all_debug_records_mut(&mut self) -> impl Iterator<Item = &mut DebugRecord> {
        self.annotations.records.values_mut().flatten()
    }

    pub fn clear_debug_records(&mut self) {
        self.annotations.stranded.clear();
        self.annotations.records.clear();
    }

    /// The blocks that a [`Constant::BlockAddress`](crate::Constant::BlockAddress) may name, with their labels. A block
    /// that is no longer placed has no valid address.
    pub fn labels(&self) -> &[(Symbol, Block)] {
        &self.annotations.labels
    }

    pub fn labels_mut(&mut self) -> &mut Vec<(Symbol, Block)> {
        &mut self.annotations.labels
    }

    pub fn labelled_block(&self, label: Symbol) -> Option<Block> {
        self.labels().iter().find(|entry| entry.0 == label).map(|entry| entry.1)
    }
}
