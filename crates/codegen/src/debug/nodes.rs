//! Reads debug metadata by the names of its fields. A field that is missing or of the wrong kind reads as empty.

use gimli::constants::*;
use irkit_ir::{Field, FieldName, Global, Module, NodeId, NodeKind};

/// No chain of scopes or of base types is followed further, which also ends a cycle.
pub const MAX_DEPTH: usize = 500;

/// The bits of a node's `flags`.
pub mod flag {
    pub const ACCESS: u64 = 3;
    pub const DECLARATION: u64 = 1 << 2;
    pub const VIRTUAL: u64 = 1 << 5;
    pub const ARTIFICIAL: u64 = 1 << 6;
    pub const EXPLICIT: u64 = 1 << 7;
    pub const PROTOTYPED: u64 = 1 << 8;
    pub const OBJECT_POINTER: u64 = 1 << 10;
    pub const VECTOR: u64 = 1 << 11;
    pub const STATIC_MEMBER: u64 = 1 << 12;
    pub const LVALUE_REFERENCE: u64 = 1 << 13;
    pub const RVALUE_REFERENCE: u64 = 1 << 14;
    pub const EXPORT_SYMBOLS: u64 = 1 << 15;
    pub const BIT_FIELD: u64 = 1 << 19;
    pub const NO_RETURN: u64 = 1 << 20;
    pub const PASS_BY_VALUE: u64 = 1 << 22;
    pub const PASS_BY_REFERENCE: u64 = 1 << 23;
    pub const ENUM_CLASS: u64 = 1 << 24;
    pub const ALL_CALLS_DESCRIBED: u64 = 1 << 29;
}

/// `None` for a node that is no entry.
pub fn tag_of(view: View) -> Option<DwTag> {
    Some(match view.kind() {
        NodeKind::Subprogram => DW_TAG_subprogram,
        NodeKind::SubroutineType => DW_TAG_subroutine_type,
        NodeKind::Namespace => DW_TAG_namespace,
        NodeKind::Module => DW_TAG_module,
        NodeKind::CommonBlock => DW_TAG_common_block,
        NodeKind::GlobalVariable => DW_TAG_variable,
        NodeKind::LocalVariable if view.number(FieldName::Arg) != 0 => DW_TAG_formal_parameter,
        NodeKind::LocalVariable => DW_TAG_variable,
        NodeKind::Enumerator => DW_TAG_enumerator,
        NodeKind::Subrange | NodeKind::SubrangeType => DW_TAG_subrange_type,
        NodeKind::GenericSubrange => DW_TAG_generic_subrange,
        NodeKind::TemplateTypeParameter => DW_TAG_template_type_parameter,
        _ => DwTag(u16::try_from(view.optional_number(FieldName::Tag)?).ok().filter(|&tag| tag != 0)?),
    })
}

/// The `!dbg` attachments of a global.
pub fn attached(global: &Global) -> impl Iterator<Item = NodeId> {
    global.attachments.iter().filter(|attachment| attachment.kind.is("dbg")).map(|attachment| attachment.node)
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub module: &'a Module,
    pub id: NodeId,
    node: &'a irkit_ir::Node,
}

impl<'a> View<'a> {
    #[inline]
    pub fn of(module: &'a Module, id: NodeId) -> Option<View<'a>> {
        Some(View { module, id, node: module.metadata.get(id)? })
    }

    pub fn kind(self) -> NodeKind {
        self.node.kind
    }

    pub fn fields(self) -> &'a [Field] {
        &self.node.fields
    }

    #[inline]
    pub fn field(self, name: FieldName) -> Field {
        self.kind().index_of(name).and_then(|index| self.fields().get(index)).map_or(Field::Null, |&field| field)
    }

    #[inline]
    pub fn follow(self, field: Field) -> Option<View<'a>> {
        View::of(self.module, field.as_node()?)
    }

    #[inline]
    pub fn node(self, name: FieldName) -> Option<View<'a>> {
        self.follow(self.field(name))
    }

    #[inline]
    pub fn optional_number(self, name: FieldName) -> Option<u64> {
        match self.field(name) {
            Field::Constant(value) => self.module.constants.as_i64(value).map(|number| number as u64),
            field => field.as_int(),
        }
    }

    #[inline]
    pub fn number(self, name: FieldName) -> u64 {
        self.optional_number(name).unwrap_or(0)
    }

    /// A string up to its first zero, where DWARF ends it.
    pub fn text(self, name: FieldName) -> &'static [u8] {
        let bytes = self.field(name).as_string().map_or(&[][..], |text| text.as_bytes());
        if bytes.contains(&0) { bytes.split(|&byte| byte == 0).next().unwrap_or_default() } else { bytes }
    }

    /// The nodes in the tuple that a field names.
    #[inline]
    pub fn list(self, name: FieldName) -> impl Iterator<Item = View<'a>> + use<'a> {
        self.node(name).map_or(&[][..], View::fields).iter().filter_map(move |&field| self.follow(field))
    }

    /// This node and those that its field `name` leads to.
    pub fn chain(self, name: FieldName) -> impl Iterator<Item = View<'a>> {
        std::iter::successors(Some(self), move |view| view.node(name)).take(MAX_DEPTH)
    }

    /// This scope, without the blocks around it that only change the file.
    pub fn proper_scope(self) -> View<'a> {
        match self.kind() {
            NodeKind::LexicalBlockFile => {
                self.chain(FieldName::Scope).find(|scope| scope.kind() != self.kind()).unwrap_or(self)
            }
            _ => self,
        }
    }

    /// Whether the constants of this type are signed.
    pub fn is_signed(self) -> bool {
        let is_pointer = |ty: &View| ty.number(FieldName::Tag) == gimli::DW_TAG_pointer_type.0.into();
        let base = self.chain(FieldName::BaseType).find(|ty| ty.kind() == NodeKind::BasicType || is_pointer(ty));
        let encoding = gimli::DwAte(base.map_or(0, |base| base.number(FieldName::Encoding)) as u8);
        matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char | gimli::DW_ATE_signed_fixed)
    }
}
