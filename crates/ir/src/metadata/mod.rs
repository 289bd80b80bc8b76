//! A module's metadata: a graph of nodes, which may have cycles and chains of any length.
//!
//! Nodes are added through `&self`. They are not uniqued as they are added, so two ids may have the same content;
//! whoever writes a module out merges those that are not `distinct`.

pub mod dwarf;
mod field_names;
mod flags;
pub mod schema;
pub mod steps;
mod unique;

use std::sync::OnceLock;

pub use field_names::FieldName;
pub use flags::FlagBehavior;
pub use schema::NodeKind;
pub use unique::Uniquer;

use crate::{Symbol, Value, entity};

entity! {
    pub struct NodeId;
}

/// One field of a specialized node, or one element of a tuple or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Null,
    Node(NodeId),
    String(Symbol),
    Constant(Value),
    /// A number, flag set or enumerator; the schema says which, and whether it is signed.
    Int(u64),
}

impl Field {
    pub fn as_node(self) -> Option<NodeId> {
        if let Field::Node(node) = self { Some(node) } else { None }
    }

    pub fn as_string(self) -> Option<Symbol> {
        if let Field::String(text) = self { Some(text) } else { None }
    }

    pub fn as_constant(self) -> Option<Value> {
        if let Field::Constant(value) = self { Some(value) } else { None }
    }

    pub fn as_int(self) -> Option<u64> {
        if let Field::Int(number) = self { Some(number) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: NodeKind,
    pub distinct: bool,
    pub fields: Box<[Field]>,
}

impl Node {
    pub fn tuple(fields: impl Into<Box<[Field]>>) -> Node {
        Node { kind: NodeKind::Tuple, distinct: false, fields: fields.into() }
    }
}

/// `!kind !node`, on an instruction or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub kind: Symbol,
    pub node: NodeId,
}

#[derive(Default)]
pub struct Metadata {
    nodes: boxcar::Vec<OnceLock<Node>>,
    /// `!name = !{...}`, in order.
    pub named: Vec<(Symbol, Vec<NodeId>)>,
}

impl Metadata {
    pub fn add(&self, node: Node) -> NodeId {
        NodeId::new(self.nodes.push(OnceLock::from(node)))
    }

    /// An id for a node that [`define`](Self::define) gives later, or never if nobody needs it.
    pub fn reserve(&self) -> NodeId {
        NodeId::new(self.nodes.push(OnceLock::new()))
    }

    /// Gives a reserved id its node. Returns false, and changes nothing, if it has one.
    pub fn define(&self, id: NodeId, node: Node) -> bool {
        self.nodes[id.index()].set(node).is_ok()
    }

    /// `None` for an id that is only reserved, or that stands for [a body's own location](crate::Body::add_location).
    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.index())?.get()
    }

    pub fn get_mut(&mut self, id: NodeId) -> Option<&mut Node> {
        self.nodes.get_mut(id.index())?.get_mut()
    }

    /// A node's fields; none for an id that is only reserved.
    #[inline]
    pub fn fields(&self, id: NodeId) -> &[Field] {
        self.get(id).map_or(&[], |node| &node.fields)
    }

    /// A tuple's fields, which may go into another tuple; none for any other node.
    pub fn elements(&self, id: NodeId) -> &[Field] {
        self.get(id).filter(|node| node.kind == NodeKind::Tuple).map_or(&[], |node| &node.fields)
    }

    /// A bound on the indices of [`NodeId`]s, for side tables.
    pub fn node_bound(&self) -> usize {
        self.nodes.count()
    }

    pub fn named(&self, name: &str) -> &[NodeId] {
        self.named.iter().find(|entry| entry.0.is(name)).map_or(&[], |entry| &entry.1)
    }

    /// The value of an entry in `!llvm.module.flags`.
    pub fn module_flag(&self, key: &str) -> Option<Field> {
        self.named("llvm.module.flags").iter().find_map(|&flag| match self.fields(flag) {
            &[_, Field::String(name), value] if name.is(key) => Some(value),
            _ => None,
        })
    }

    pub fn for_each_constant_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        for index in 0..self.node_bound() {
            for field in self.get_mut(NodeId::new(index)).into_iter().flat_map(|node| node.fields.iter_mut()) {
                if let Field::Constant(value) = field {
                    visit(value);
                }
            }
        }
    }
}
