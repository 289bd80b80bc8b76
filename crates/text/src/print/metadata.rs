//! Metadata: the numbering of nodes, their definitions, attachments and debug records.

use irkit_ir::entity::Table;
use irkit_ir::metadata::dwarf::{self, Family, FlagFamily};
use irkit_ir::metadata::schema::{FieldKind, FieldSchema, Presence};
use irkit_ir::metadata::{NodeKind, Uniquer};
use irkit_ir::{Attachment, DebugRecord, Field, Metadata, MetadataOperand, Module, Node, NodeId, Symbol, Value};
use smallvec::SmallVec;

use super::Printer;
use super::instructions::Scope;
use crate::scan::is_name_byte;
use crate::{Feature, words};

pub struct NodeNumbers<'m> {
    metadata: &'m Metadata,
    uniquer: Uniquer<'m>,
    numbers: Table<NodeId, Option<u32>>,
    order: Vec<NodeId>,
    /// The kinds of attachment in the order of printing: LLVM's own, then the others as they are met.
    kinds: rustc_hash::FxHashMap<Symbol, usize>,
}

/// The fields that LLVM stores, and so numbers, before the others of their node.
fn leading_fields(kind: NodeKind) -> &'static [&'static str] {
    use NodeKind::*;
    match kind {
        Subprogram => &["file", "scope", "type", "unit", "declaration", "retainedNodes"],
        DerivedType | CompositeType | SubrangeType | LexicalBlock | LexicalBlockFile | Module => &["file"],
        _ => &[],
    }
}

impl<'m> NodeNumbers<'m> {
    pub fn new(module: &'m Module) -> Self {
        let metadata = &module.metadata;
        let kinds = words::ATTACHMENT_KINDS.iter().map(Symbol::new).zip(0..).collect();
        Self {
            metadata,
            uniquer: Uniquer::new(metadata),
            numbers: Table::filled(metadata.node_bound(), None),
            order: Vec::new(),
            kinds,
        }
    }

    /// Numbers a node and, depth first, those that it leads to. An expression has no number: it is printed in place.
    pub fn number(&mut self, root: NodeId) -> Option<u32> {
        if let Some(number) = self.numbers[root] {
            return Some(number);
        }
        let mut stack = vec![root];
        while let Some(id) = stack.pop() {
            let id = self.uniquer.representative(id);
            let node = self.metadata.get(id);
            if self.numbers[id].is_some()
                || node.is_some_and(|node| matches!(node.kind, NodeKind::Expression | NodeKind::ArgList))
            {
                continue;
            }
            self.numbers[id] = Some(self.order.len() as u32);
            self.order.push(id);
            if let Some(node) = node {
                let leading =
                    leading_fields(node.kind).iter().filter_map(|name| node.fields.get(node.kind.field_index(name)?));
                stack.extend(leading.chain(&node.fields).rev().filter_map(|field| field.as_node()));
            }
        }
        self.numbers[root] = self.numbers[self.uniquer.representative(root)];
        self.numbers[root]
    }

    fn rank(&mut self, kind: Symbol) -> usize {
        let next = self.kinds.len();
        *self.kinds.entry(kind).or_insert(next)
    }
}

/// Writes `name: ` before each field of a specialized node.
struct FieldWriter<'p, 'm> {
    printer: &'p mut Printer<'m>,
    is_first: bool,
}

impl<'m> FieldWriter<'_, 'm> {
    fn start(&mut self, name: &str) -> &mut Printer<'m> {
        self.printer.put_if(!std::mem::take(&mut self.is_first), ", ").put(name).put(": ")
    }
}

impl Printer<'_> {
    fn metadata_name(&mut self, name: Symbol) -> &mut Self {
        self.put("!");
        for (index, &byte) in name.as_bytes().iter().enumerate() {
            if is_name_byte(byte) && !(index == 0 && byte.is_ascii_digit()) {
                self.out.push(byte)
            } else {
                self.escaped_byte(byte)
            }
        }
        self
    }

    pub(super) fn node_reference(&mut self, id: NodeId) -> &mut Self {
        let metadata = &self.module.metadata;
        match (self.nodes.number(id), metadata.get(id)) {
            (Some(number), _) => self.put("!").number(number),
            (None, Some(node)) if node.kind == NodeKind::Expression => self.debug_expression(node),
            (None, _) => self.put("!DIArgList(").elements(metadata.fields(id)).put(")"),
        }
    }

    /// Each attachment after a separator.
    #[inline]
    pub(super) fn attachments(&mut self, attachments: &[Attachment], separator: &str) {
        if attachments.is_empty() {
            return;
        }
        let mut sorted: SmallVec<[_; 4]> =
            attachments.iter().map(|attachment| (self.nodes.rank(attachment.kind), attachment)).collect();
        sorted.sort_by_key(|entry| entry.0);
        for (_, attachment) in sorted {
            self.put(separator).metadata_name(attachment.kind).put(" ").node_reference(attachment.node);
        }
    }

    pub(super) fn field(&mut self, field: Field) -> &mut Self {
        match field {
            Field::Null => self.put("null"),
            Field::Node(id) => self.node_reference(id),
            Field::String(text) => self.put("!").quoted(text.as_bytes()),
            Field::Int(number) => self.number(number),
            Field::Constant(value) => {
                let mut is_stale = false;
                self.module.constants.visit_globals(value, &mut |id| is_stale |= self.module.global(id).is_none());
                if is_stale { self.put("null") } else { self.loose_constant(value) }
            }
        }
    }

    fn elements(&mut self, elements: &[Field]) -> &mut Self {
        self.separated(", ", elements, |printer, &element| {
            let has_keyword =
                printer.uses(Feature::MetadataKeyword) && matches!(element, Field::Node(_) | Field::String(_));
            printer.put_if(has_keyword, "metadata ").field(element);
        })
    }

    /// What follows the type `metadata` in an instruction.
    pub(super) fn metadata_value(&mut self, scope: &Scope, value: Value) -> &mut Self {
        match scope.body.metadata_operand(value) {
            Some(&MetadataOperand::Value(value)) if self.uses(Feature::MetadataKeyword) => {
                self.put("!{").wrapped_value(scope, value).put("}")
            }
            Some(operand) => self.metadata_operand(scope, operand),
            None => self,
        }
    }

    fn metadata_operand(&mut self, scope: &Scope, operand: &MetadataOperand) -> &mut Self {
        match operand {
            &MetadataOperand::Field(field) => self.field(field),
            &MetadataOperand::Value(value) => self.wrapped_value(scope, value),
            MetadataOperand::ArgList(values) => self
                .put("!DIArgList(")
                .separated(", ", values, |printer, &value| _ = printer.wrapped_value(scope, value))
                .put(")"),
        }
    }

    fn wrapped_value(&mut self, scope: &Scope, value: Value) -> &mut Self {
        if value.is_constant() {
            return self.loose_constant(value);
        }
        let ty = value
            .as_inst()
            .and_then(|inst| scope.written(inst))
            .map_or(scope.body.type_of(value), |written| written.result);
        self.ty(ty).put(" ").value(scope, value, ty)
    }

    pub(super) fn debug_record(&mut self, scope: &Scope, record: &DebugRecord) {
        self.put("    #").put(record.kind.name()).put("(");
        record.operands.iter().for_each(|operand| _ = self.metadata_operand(scope, operand).put(", "));
        self.node_reference(record.location).put(")\n");
    }

    pub(super) fn metadata_section<E>(
        &mut self,
        mut pause: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let metadata = &self.module.metadata;
        self.put_if(!metadata.named.is_empty(), "\n");
        for (name, nodes) in &metadata.named {
            self.metadata_name(*name)
                .put(" = !{")
                .separated(", ", nodes, |printer, &node| _ = printer.node_reference(node))
                .put("}\n");
        }
        self.put_if(!self.nodes.order.is_empty(), "\n");
        for (number, id) in std::mem::take(&mut self.nodes.order).into_iter().enumerate() {
            let has_keyword = self.uses(Feature::MetadataKeyword);
            let is_distinct = if has_keyword {
                metadata.get(id).is_some_and(|node| node.distinct)
            } else {
                self.nodes.uniquer.is_distinct(id)
            };
            self.put("!").number(number).put(" = ").put_if(has_keyword, "metadata ").put_if(is_distinct, "distinct ");
            self.node_content(id);
            self.put("\n");
            pause(&mut self.out)?;
        }
        Ok(())
    }

    pub(super) fn node_content(&mut self, id: NodeId) {
        let metadata = &self.module.metadata;
        match metadata.get(id) {
            Some(node) if matches!(node.kind, NodeKind::Expression | NodeKind::ArgList) => self.node_reference(id),
            Some(node) if node.kind != NodeKind::Tuple => self.specialized_node(node),
            _ => self.put("!{").elements(metadata.fields(id)).put("}"),
        };
    }

    fn specialized_node(&mut self, node: &Node) -> &mut Self {
        self.put("!").put(node.kind.name()).put("(");
        let has_booleans = node.kind == NodeKind::Subprogram && self.uses(Feature::SubprogramBooleans);
        let renames_nodes = self.uses(Feature::SubprogramVariables);
        let mut writer = FieldWriter { printer: self, is_first: true };
        for (schema, &value) in node.kind.fields().iter().zip(&node.fields) {
            if has_booleans {
                writer.subprogram_booleans(node, schema.name);
            }
            if is_printed(node, schema, value) && !(has_booleans && schema.name == "spFlags" && fits_booleans(node)) {
                let name = if renames_nodes && schema.name == "retainedNodes" { "variables" } else { schema.name };
                writer.start(name).field_value(node, schema, value);
            }
        }
        if let Some(operands @ [_, ..]) = node.fields.get(node.kind.fields().len()..) {
            writer.start("operands").put("{").elements(operands).put("}");
        }
        self.put(")")
    }

    fn field_value(&mut self, node: &Node, schema: &FieldSchema, value: Field) -> &mut Self {
        match (schema.kind, value) {
            (FieldKind::Signed | FieldKind::SignedOrNode, Field::Int(number)) => self.number(number as i64),
            (FieldKind::Bool, Field::Int(number)) => self.put(if number == 0 { "false" } else { "true" }),
            (FieldKind::Named(family), Field::Int(number)) => self.named_constant(family, number),
            (FieldKind::Flags(family), Field::Int(flags)) => self.flag_set(family, flags),
            (FieldKind::String, _) => self.quoted(value.as_string().unwrap_or_default().as_bytes()),
            (
                FieldKind::BigInteger | FieldKind::SignedOrNode | FieldKind::UnsignedOrNode,
                Field::Constant(constant),
            ) => match self.module.constants.as_apint(constant) {
                Some(number) if number_in(node, "isUnsigned") != 0 => self.put(number.to_unsigned_string()),
                Some(number) => self.put(number.to_string()),
                None => self.field(value),
            },
            _ => self.field(value),
        }
    }

    fn named_constant(&mut self, family: &Family, number: u64) -> &mut Self {
        match family.name(number) {
            Some(name) => self.put(family.prefix).put(name),
            None => self.number(number),
        }
    }

    fn flag_set(&mut self, family: &FlagFamily, flags: u64) -> &mut Self {
        let mut names = SmallVec::<[_; 8]>::new();
        let rest = family.split(flags, |name| names.push(name));
        self.separated(" | ", &names, |printer, name| _ = printer.put(family.prefix).put(name));
        if rest != 0 || names.is_empty() { self.put_if(!names.is_empty(), " | ").number(rest) } else { self }
    }

    fn debug_expression(&mut self, node: &Node) -> &mut Self {
        self.put("!DIExpression(");
        if !irkit_ir::verify::is_valid_expression(&node.fields) {
            return self.elements(&node.fields).put(")");
        }
        let (mut operation, mut operands_left) = (0, 0);
        self.separated(", ", node.fields.iter().filter_map(|field| field.as_int()), |printer, element| {
            if operands_left == 0 {
                (operation, operands_left) = (element, dwarf::operand_count(element));
                printer.named_constant(&dwarf::OPERATIONS, element);
            } else {
                operands_left -= 1;
                let is_encoding = operation == dwarf::OP_CONVERT && operands_left == 0;
                if is_encoding {
                    printer.named_constant(&dwarf::ENCODINGS, element)
                } else {
                    printer.number(element)
                };
            }
        });
        self.put(")")
    }
}

impl FieldWriter<'_, '_> {
    /// The fields that `spFlags` replaced, each before the field that followed it.
    fn subprogram_booleans(&mut self, node: &Node, next_field: &str) {
        let flags = number_in(node, "spFlags");
        let booleans: &[(&str, u64)] = match next_field {
            _ if !fits_booleans(node) => &[],
            "scopeLine" => &[("isLocal", dwarf::SUBPROGRAM_LOCAL), ("isDefinition", dwarf::SUBPROGRAM_DEFINITION)],
            "spFlags" => &[("isOptimized", dwarf::SUBPROGRAM_OPTIMIZED)],
            "virtualIndex" if flags & dwarf::SUBPROGRAM_VIRTUALITY != 0 => {
                self.start("virtuality").named_constant(&dwarf::VIRTUALITIES, flags & dwarf::SUBPROGRAM_VIRTUALITY);
                &[]
            }
            _ => &[],
        };
        booleans
            .iter()
            .for_each(|&(name, bit)| _ = self.start(name).put(if flags & bit == 0 { "false" } else { "true" }));
    }
}

fn fits_booleans(subprogram: &Node) -> bool {
    number_in(subprogram, "spFlags") < dwarf::SUBPROGRAM_OPTIMIZED << 1
}

/// The integer in a field, or zero if the node has none of that name.
fn number_in(node: &Node, name: &str) -> u64 {
    node.kind.field_index(name).and_then(|index| node.fields.get(index)?.as_int()).unwrap_or(0)
}

fn is_printed(node: &Node, schema: &FieldSchema, value: Field) -> bool {
    match schema.presence {
        Presence::Required | Presence::Printed => true,
        _ if schema.name == "virtualIndex" && number_in(node, "spFlags") & dwarf::SUBPROGRAM_VIRTUALITY != 0 => true,
        Presence::Optional => value != Field::Null,
        Presence::Defaulted => {
            value != Field::Null && value.as_int().is_none_or(|number| Some(number) != schema.default)
        }
    }
}
