//! Metadata: strings, wrapped values and nodes. All of it lives as long as its context.
//!
//! There are no lists of uses. What is replaced forwards to its replacement, and whoever reads a reference follows
//! that. So a node that held a temporary one may come to equal another; printing and writing merge the two.

use std::cell::{self, Cell, RefCell};
use std::hash::BuildHasher;

use irkit_ir::NodeKind;
use rustc_hash::FxBuildHasher;

use super::{Context, Kind, Name, Shape, Type, Value};
use crate::abi::Ref;

/// The number of the kind `!dbg`.
pub const DEBUG_KIND: u32 = 0;

pub type Metadata = Ref<MetadataData>;

pub struct MetadataData {
    pub context: Context,
    pub content: Content,
    replacement: Cell<Option<Metadata>>,
    /// The value that stands for this metadata as an operand.
    operand: Cell<Option<Value>>,
}

pub enum Content {
    String(Name),
    /// The value is `None` once it is deleted.
    Value(Cell<Option<Value>>, Type),
    /// The fields are those of the kind's row in the schema of `irkit-ir`.
    Node {
        kind: NodeKind,
        storage: Cell<Storage>,
        fields: RefCell<Vec<Field>>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Unique,
    Distinct,
    Temporary,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    Null,
    Metadata(Metadata),
    Int(u64),
}

impl Field {
    pub fn as_metadata(self) -> Option<Metadata> {
        if let Field::Metadata(metadata) = self { Some(metadata.resolved()) } else { None }
    }
}

impl From<Option<Metadata>> for Field {
    fn from(metadata: Option<Metadata>) -> Field {
        metadata.map_or(Field::Null, |metadata| Field::Metadata(metadata.resolved()))
    }
}

impl Context {
    fn allocate_metadata(self, content: Content) -> Metadata {
        let (replacement, operand) = Default::default();
        let metadata = Ref::allocate(MetadataData { context: self, content, replacement, operand });
        self.metadata.borrow_mut().push(metadata);
        metadata
    }

    fn find_metadata(self, hash: u64, is_same: impl Fn(Metadata) -> bool) -> Option<Metadata> {
        let table = self.unique_metadata.borrow();
        table.find(hash, |entry| entry.0 == hash && is_same(entry.1)).map(|entry| entry.1.resolved())
    }

    fn add_unique_metadata(self, hash: u64, content: Content) -> Metadata {
        let metadata = self.allocate_metadata(content);
        self.unique_metadata.borrow_mut().insert_unique(hash, (hash, metadata), |entry| entry.0);
        metadata
    }

    pub fn string(self, text: &[u8]) -> Metadata {
        let hash = FxBuildHasher.hash_one(text);
        self.find_metadata(hash, |known| known.as_string().is_some_and(|known| **known == *text))
            .unwrap_or_else(|| self.add_unique_metadata(hash, Content::String(Name::new(text))))
    }

    pub fn node(self, kind: NodeKind, storage: Storage, fields: Vec<Field>) -> Metadata {
        let content = |fields: Vec<Field>| Content::Node { kind, storage: Cell::new(storage), fields: fields.into() };
        if storage != Storage::Unique {
            return self.allocate_metadata(content(fields));
        }
        let hash = FxBuildHasher.hash_one((kind, &fields));
        let is_same = |known: Metadata| known.node_kind() == Some(kind) && *known.fields() == *fields;
        self.find_metadata(hash, is_same).unwrap_or_else(|| self.add_unique_metadata(hash, content(fields)))
    }

    pub fn tuple_node(self, elements: impl IntoIterator<Item = Option<Metadata>>) -> Metadata {
        self.node(NodeKind::Tuple, Storage::Unique, elements.into_iter().map(Field::from).collect())
    }
}

impl Value {
    /// The metadata that stands for this value.
    pub fn to_metadata(self) -> Metadata {
        self.as_metadata().or(self.wrapper.get()).unwrap_or_else(|| {
            let wrapper = self.context().allocate_metadata(Content::Value(Cell::new(Some(self)), self.ty));
            self.wrapper.set(Some(wrapper));
            wrapper
        })
    }

    /// Makes what stands for this value stand for another, or for none.
    pub(super) fn move_wrapper(self, new: Option<Value>) {
        let Some(wrapper) = self.wrapper.take() else { return };
        let Content::Value(value, _) = &wrapper.content else { unreachable!("a wrapper holds a value") };
        let existing = new.and_then(|new| new.wrapper.get());
        wrapper.replacement.set(existing);
        value.set(new.filter(|_| existing.is_none()));
        value.get().inspect(|new| new.wrapper.set(Some(wrapper)));
    }
}

impl Metadata {
    /// What this stands for now.
    #[inline]
    pub fn resolved(mut self) -> Metadata {
        while let Some(replacement) = self.replacement.get() {
            self = replacement;
        }
        self
    }

    pub fn replace_with(self, replacement: Metadata) {
        let (old, new) = (self.resolved(), replacement.resolved());
        old.replacement.set(Some(new).filter(|&new| new != old));
    }

    /// The value that stands for this metadata. As in LLVM, a tuple of one constant is that constant.
    pub fn to_value(self) -> Value {
        let own = self.resolved();
        let only = (own.node_kind() == Some(NodeKind::Tuple) && own.fields().len() == 1).then(|| own.element(0));
        let own = only.flatten().filter(|only| only.as_value().is_some_and(Value::is_constant)).unwrap_or(own);
        own.operand.get().unwrap_or_else(|| {
            let value = Value::new(own.context.simple(Shape::Metadata), Kind::Metadata(own), &[]);
            own.operand.set(Some(value));
            value
        })
    }

    /// This node, or else a tuple of it, which undoes what [`to_value`](Self::to_value) does.
    pub fn to_node(self) -> Metadata {
        if self.node_kind().is_some() { self } else { self.context.tuple_node([Some(self)]) }
    }

    pub(super) fn free_with_value(self) {
        self.free().operand.get().map(Value::free);
    }

    pub fn as_string(self) -> Option<&'static Name> {
        if let Content::String(text) = &self.data().content { Some(text) } else { None }
    }

    pub fn as_value(self) -> Option<Value> {
        if let Content::Value(value, _) = &self.resolved().content { value.get() } else { None }
    }

    pub fn node_kind(self) -> Option<NodeKind> {
        if let Content::Node { kind, .. } = self.content { Some(kind) } else { None }
    }

    pub fn storage(self) -> Option<Storage> {
        if let Content::Node { storage, .. } = &self.content { Some(storage.get()) } else { None }
    }

    #[track_caller]
    fn node_parts(self) -> (&'static Cell<Storage>, &'static RefCell<Vec<Field>>) {
        let Content::Node { storage, fields, .. } = &self.data().content else { panic!("the metadata is no node") };
        (storage, fields)
    }

    #[track_caller]
    pub fn fields(self) -> cell::Ref<'static, [Field]> {
        cell::Ref::map(self.node_parts().1.borrow(), Vec::as_slice)
    }

    pub fn set_storage(self, storage: Storage) {
        self.node_parts().0.set(storage);
    }

    pub fn redefine(self, storage: Storage, fields: Vec<Field>) {
        self.set_storage(storage);
        self.node_parts().1.replace(fields);
    }

    pub fn element(self, index: usize) -> Option<Metadata> {
        self.node_kind().and_then(|_| self.fields().get(index)?.as_metadata())
    }

    pub fn set_element(self, index: usize, field: Field) {
        *self.node_parts().1.borrow_mut().get_mut(index).expect("the node has no operand of that number") = field;
    }

    /// A field of a specialized node. It is null if the node's kind has none of that name.
    pub fn field(self, name: &str) -> Field {
        let own = self.resolved();
        own.node_kind().and_then(|kind| kind.field_index(name)).map_or(Field::Null, |index| own.fields()[index])
    }

    #[track_caller]
    pub fn set_field(self, name: &str, field: impl Into<Field>) {
        let own = self.resolved();
        let index = own.node_kind().and_then(|kind| kind.field_index(name));
        own.set_element(index.unwrap_or_else(|| panic!("the metadata has no field '{name}'")), field.into());
    }

    pub fn reference(self, name: &str) -> Option<Metadata> {
        self.field(name).as_metadata()
    }

    /// The number in a field, or else 0.
    pub fn number(self, name: &str) -> u64 {
        match self.field(name) {
            Field::Int(number) => number,
            other => {
                other.as_metadata().and_then(|wrapper| wrapper.as_value()?.as_int()).map_or(0, |int| int.low_u64())
            }
        }
    }
}

/// The nodes on an instruction or a global, sorted by the number of their kind. A global may have several of one kind.
#[derive(Clone, Default)]
pub struct Attachments(Vec<(u32, Metadata)>);

impl Attachments {
    pub fn iter(&self) -> impl Iterator<Item = (u32, Metadata)> {
        self.0.iter().map(|&(kind, node)| (kind, node.resolved()))
    }

    pub fn get(&self, kind: u32) -> Option<Metadata> {
        self.iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
    }

    pub fn add(&mut self, kind: u32, node: Metadata) {
        self.0.insert(self.0.partition_point(|attachment| attachment.0 <= kind), (kind, node));
    }

    pub fn set(&mut self, kind: u32, node: Option<Metadata>) {
        self.0.retain(|attachment| attachment.0 != kind);
        node.into_iter().for_each(|node| self.add(kind, node));
    }
}
