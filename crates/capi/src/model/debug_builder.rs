//! The builder of debug information: making specialized nodes, and the lists that are only complete at the end.

use std::cell::{Cell, RefCell};

use indexmap::{IndexMap, IndexSet};
use irkit_ir::NodeKind;
use irkit_ir::metadata::schema::Presence;
use rustc_hash::FxBuildHasher;

use super::{Context, Field, Metadata, Module, Storage};
use crate::abi::Ref;

type Nodes = IndexSet<Metadata, FxBuildHasher>;

/// A node, or else the compile unit, and the name of its field.
type ListPlace = (Option<Metadata>, &'static str);

pub type DebugBuilder = Ref<DebugBuilderData>;

pub struct DebugBuilderData {
    pub module: Module,
    pub unit: Cell<Option<Metadata>>,
    /// What goes into a list when the builder finishes.
    lists: RefCell<IndexMap<ListPlace, Nodes, FxBuildHasher>>,
}

impl DebugBuilder {
    pub fn new(module: Module) -> DebugBuilder {
        Ref::allocate(DebugBuilderData { module, unit: Cell::new(None), lists: RefCell::default() })
    }

    pub fn context(self) -> Context {
        self.module.context
    }

    pub fn node(self, kind: NodeKind) -> NewNode {
        NewNode::new(self.context(), kind)
    }

    /// Notes that `owner` has a list in `field`, and that `member` is in it.
    pub fn list(self, owner: Option<Metadata>, field: &'static str, member: Option<Metadata>) {
        self.lists.borrow_mut().entry((owner, field)).or_default().extend(member);
    }

    /// Has the subprogram around a scope keep a node even if no code mentions it. Returns whether there is one.
    pub fn retain(self, scope: Option<Metadata>, node: Metadata) -> bool {
        let is_block =
            |scope: &Metadata| matches!(scope.node_kind(), Some(NodeKind::LexicalBlock | NodeKind::LexicalBlockFile));
        let outermost = std::iter::successors(scope, |scope| scope.reference("scope")).find(|scope| !is_block(scope));
        let subprogram = outermost.filter(|scope| scope.node_kind() == Some(NodeKind::Subprogram));
        subprogram.inspect(|&subprogram| self.list(Some(subprogram), "retainedNodes", Some(node))).is_some()
    }

    fn write_list(self, owner: Option<Metadata>, field: &str, members: &Nodes) {
        let Some(owner) = owner.or(self.unit.get()) else { return };
        owner.set_field(field, Some(self.context().tuple_node(members.iter().copied().map(Some))));
        if owner.storage() == Some(Storage::Temporary) {
            owner.set_storage(Storage::Unique);
        }
    }

    pub fn finish_subprogram(self, subprogram: Metadata) {
        if let Some(members) = self.lists.borrow().get(&(Some(subprogram), "retainedNodes")) {
            self.write_list(Some(subprogram), "retainedNodes", members);
        }
    }

    pub fn finish(self) {
        self.lists.borrow().iter().for_each(|(&(owner, field), members)| self.write_list(owner, field, members));
    }
}

/// A specialized node whose fields are being set by name. The others keep their defaults.
pub struct NewNode {
    context: Context,
    kind: NodeKind,
    fields: Vec<Field>,
}

impl NewNode {
    pub fn new(context: Context, kind: NodeKind) -> NewNode {
        let fields = kind.fields().iter().map(|schema| schema.default.map_or(Field::Null, Field::Int)).collect();
        NewNode { context, kind, fields }
    }

    pub fn copy_of(node: Metadata) -> NewNode {
        let node = node.resolved();
        let fields = node.fields().to_vec();
        NewNode { context: node.context, kind: node.node_kind().expect("what has fields is a node"), fields }
    }

    fn index(&self, name: &str) -> usize {
        self.kind.field_index(name).unwrap_or_else(|| panic!("a {} has no field '{name}'", self.kind.name()))
    }

    fn with(mut self, name: &str, field: Field) -> NewNode {
        let index = self.index(name);
        self.fields[index] = field;
        self
    }

    pub fn number(self, name: &str, number: impl Into<u64>) -> NewNode {
        self.with(name, Field::Int(number.into()))
    }

    pub fn link(self, name: &str, target: impl Into<Option<Metadata>>) -> NewNode {
        self.with(name, target.into().into())
    }

    /// The empty string is null, except in a field that tells the two apart.
    pub fn text(self, name: &str, text: &[u8]) -> NewNode {
        let is_kept = !text.is_empty() || self.kind.fields()[self.index(name)].presence == Presence::Optional;
        let string = is_kept.then(|| self.context.string(text));
        self.link(name, string)
    }

    pub fn list(self, name: &str, members: &[Option<Metadata>]) -> NewNode {
        let tuple = self.context.tuple_node(members.iter().copied());
        self.link(name, tuple)
    }

    /// What is at the top of a compile unit has no scope.
    pub fn scope(self, scope: Option<Metadata>) -> NewNode {
        self.link("scope", scope.filter(|scope| scope.node_kind() != Some(NodeKind::CompileUnit)))
    }

    pub fn place(self, file: Option<Metadata>, line: u32) -> NewNode {
        self.link("file", file).number("line", line)
    }

    pub fn extent(self, size: u64, align: u32) -> NewNode {
        self.number("size", size).number("align", align)
    }

    pub fn make(self, storage: Storage) -> Metadata {
        self.context.node(self.kind, storage, self.fields)
    }

    pub fn unique(self) -> Metadata {
        self.make(Storage::Unique)
    }
}
