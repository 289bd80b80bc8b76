//! Metadata: references, tuples, attachments, and the operands and records that may mention a function's values.

use irkit_ir::metadata::NodeKind;
use irkit_ir::{
    Attachment, DebugRecord, DebugRecordKind, Field, Inst, MetadataOperand, Node, NodeId, Symbol, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::Feature;
use crate::error::{Error, Result};
use crate::scan::{group_end, name_end};

#[derive(Default)]
pub struct MetadataCache {
    /// Expressions are written out at each use, and most are the same few.
    expressions: FxHashMap<Node, NodeId>,
}

/// Whether the node that starts here, after any `distinct`, is one of debug information.
pub fn is_specialized(mut cursor: crate::scan::Cursor) -> bool {
    cursor.eat_word("distinct");
    cursor.peek() == b'!' && cursor.peek_second().is_ascii_alphabetic()
}

impl Parser<'_, '_> {
    /// `!7`, or a node in place. `None` for debug information that is being dropped.
    #[inline]
    pub(super) fn node(&mut self) -> Result<Option<NodeId>> {
        let at = self.cursor.at;
        if self.cursor.peek() != b'!' {
            return Err(self.expected("a metadata node"));
        }
        let Some((number, end)) = self.cursor.digits(at + 1) else { return self.node_in_place() };
        self.cursor.move_to(end);
        let known = u32::try_from(number).ok().and_then(|number| self.tables.nodes.get(number));
        known.ok_or_else(|| Error::new(at, format!("'!{number}' is not defined")))
    }

    fn node_in_place(&mut self) -> Result<Option<NodeId>> {
        if self.tables.options.drop_debug_info && is_specialized(self.cursor) {
            self.cursor.eat_metadata_name();
            return self.skip_parentheses().map(|()| None);
        }
        let mut ahead = self.cursor;
        ahead.advance(1);
        if ahead.peek().is_ascii_digit() {
            // `! 7`
            let number = ahead.eat_number().and_then(|number| self.tables.nodes.get(number.try_into().ok()?));
            let node = number.ok_or_else(|| self.expected("a metadata node"))?;
            self.cursor = ahead;
            return Ok(node);
        }
        let node = self.nested(|parser| parser.node_content(false))?;
        Ok(Some(self.add_node(node)))
    }

    pub(super) fn add_node(&mut self, node: Node) -> NodeId {
        let metadata = &self.module.metadata;
        match node.kind {
            NodeKind::Expression => {
                *self.scratch.metadata.expressions.entry(node).or_insert_with_key(|node| metadata.add(node.clone()))
            }
            _ => metadata.add(node),
        }
    }

    fn skip_parentheses(&mut self) -> Result<()> {
        let end = (self.cursor.peek() == b'(').then(|| group_end(self.cursor.text, self.cursor.at, b')')).flatten();
        self.cursor.move_to(end.ok_or_else(|| self.expected("'(' and its ')'"))?);
        Ok(())
    }

    /// What follows `!7 =`.
    pub(super) fn node_definition(&mut self) -> Result<Node> {
        let has_keyword = self.cursor.eat_word("metadata");
        self.note(Feature::MetadataKeyword, has_keyword);
        let distinct = self.cursor.eat_word("distinct");
        self.node_content(distinct)
    }

    /// `!{...}` or `!Kind(...)`
    fn node_content(&mut self, distinct: bool) -> Result<Node> {
        if is_specialized(self.cursor) {
            return self.specialized_node(distinct);
        }
        self.expect(b'!')?;
        Ok(Node { kind: NodeKind::Tuple, distinct, fields: self.elements()?.into() })
    }

    /// `{...}`, without the debug information that is being dropped.
    pub(super) fn elements(&mut self) -> Result<Vec<Field>> {
        let mut elements = Vec::new();
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.field().map(|field| elements.extend(field)))?;
        Ok(elements)
    }

    /// Null, a string, a node or a constant. `None` for debug information that is being dropped.
    pub(super) fn field(&mut self) -> Result<Option<Field>> {
        if self.cursor.peek() == b'm' && self.cursor.eat_word("metadata") {
            self.note(Feature::MetadataKeyword, true);
        }
        match (self.cursor.peek(), self.cursor.peek_second()) {
            (b'!', b'"') => {
                self.cursor.at += 1;
                Ok(Some(Field::String(self.string_symbol()?)))
            }
            (b'!', _) => Ok(self.node()?.map(Field::Node)),
            (b'n', b'u') if self.cursor.eat_word("null") => Ok(Some(Field::Null)),
            _ => Ok(Some(Field::Constant(self.loose_constant()?))),
        }
    }

    /// `!kind !node`. `None` for debug information that is being dropped.
    pub(super) fn attachment(&mut self) -> Result<Option<Attachment>> {
        let kind =
            self.cursor.eat_metadata_name().ok_or_else(|| self.expected("a kind of metadata, such as '!dbg'"))?;
        let is_dropped = self.tables.options.drop_debug_info && *kind == *b"dbg";
        let is_local = self.cursor.peek_second() == b'{'
            && self.scratch.body.function.is_some()
            && self.function_local_node()?.is_some();
        self.scratch.findings.had_obsolete_debug_info |= is_local;
        let node = if is_local { None } else { self.node()?.filter(|_| !is_dropped) };
        Ok(node.map(|node| Attachment { kind: self.cached_symbol(kind), node }))
    }

    /// Tells whether there were any beside `!dbg`.
    pub(super) fn instruction_attachments(&mut self, inst: Inst) -> Result<bool> {
        self.scratch.body.attachments.clear();
        while self.cursor.eat(b',') {
            if self.cursor.eat_word("!dbg") {
                self.body[inst].location = self.node()?.filter(|_| !self.tables.options.drop_debug_info);
            } else if let Some(attachment) = self.attachment()? {
                self.scratch.body.attachments.retain(|earlier| earlier.kind != attachment.kind);
                self.scratch.body.attachments.push(attachment);
            }
        }
        self.body.set_attachments(inst, &self.scratch.body.attachments);
        Ok(!self.scratch.body.attachments.is_empty())
    }

    /// What follows the type `metadata` in an instruction.
    pub(super) fn metadata_value(&mut self) -> Result<Value> {
        let outer = self.scratch.mentions.len();
        let operand = self.metadata_operand()?;
        self.scratch.mentions.truncate(outer);
        Ok(self.body.add_metadata_operand(operand))
    }

    fn metadata_operand(&mut self) -> Result<MetadataOperand> {
        if self.cursor.peek() != b'!' {
            self.note(Feature::MetadataKeyword, false);
            return self.wrapped_value().map(MetadataOperand::Value);
        }
        if self.cursor.eat_word("!DIArgList") {
            let mut values = Vec::new();
            self.expect(b'(')?;
            self.list(b')', |parser| parser.wrapped_value().map(|value| values.push(value)))?;
            return Ok(MetadataOperand::ArgList(values.into()));
        }
        if let Some(local) = self.function_local_node()? {
            return Ok(local);
        }
        let empty = |parser: &Self| Field::Node(parser.module.metadata.add(Node::tuple([])));
        Ok(MetadataOperand::Field(self.field()?.unwrap_or_else(|| empty(self))))
    }

    fn wrapped_value(&mut self) -> Result<Value> {
        let at = self.cursor.at;
        match self.ty()? {
            Type::METADATA => Err(Error::new(at, "metadata cannot wrap a value of type 'metadata'")),
            ty => self.value(ty),
        }
    }

    /// Until release 3.5, a function's value stood in a tuple: `!{i32 %x}`. A tuple of several has no modern form, and
    /// is read as empty, as LLVM reads it from bitcode.
    fn function_local_node(&mut self) -> Result<Option<MetadataOperand>> {
        if self.cursor.peek_second() != b'{' || self.scratch.findings.dialect.saw_replacement(Feature::MetadataKeyword)
        {
            return Ok(None);
        }
        let start = self.cursor;
        let mut values = Vec::new();
        self.cursor.advance(2);
        self.list(b'}', |parser| {
            let value = match parser.cursor.word() {
                b"null" => parser.field().map(|_| Value::NULL),
                _ if parser.cursor.peek() == b'!' => parser.field().map(|_| Value::NULL),
                _ => parser.ty().and_then(|ty| parser.nested(|parser| parser.value(ty))),
            };
            value.map(|value| values.push(value))
        })?;
        let is_local = |value: &Value| match self.body.metadata_operand(*value) {
            Some(inner) => !inner.values().is_empty(),
            None => !value.is_constant(),
        };
        if !values.iter().any(is_local) {
            self.cursor = start;
            return Ok(None);
        }
        self.note(Feature::MetadataKeyword, true);
        Ok(Some(match values[..] {
            [value] if value.as_inst().is_some() => MetadataOperand::Value(value),
            _ => {
                self.scratch.findings.had_obsolete_debug_info = true;
                MetadataOperand::Field(Field::Node(self.module.metadata.add(Node::tuple([]))))
            }
        }))
    }

    /// `#dbg_value(...)` and its relatives, which wait in the scratch for the next instruction.
    pub(super) fn debug_record(&mut self) -> Result<()> {
        let at = self.cursor.at;
        let end = name_end(self.cursor.text, at + 1);
        let kind = DebugRecordKind::from_name(&self.cursor.text[at + 1..end])
            .ok_or_else(|| self.expected("an instruction or a debug record"))?;
        self.cursor.move_to(end);
        self.note(Feature::DebugIntrinsics, false);
        if self.tables.options.drop_debug_info {
            return self.skip_parentheses();
        }
        // For each operand, whether it may be a value rather than a node.
        let may_be_value: &[bool] = match kind {
            DebugRecordKind::Label => &[false],
            DebugRecordKind::Assign => &[true, false, false, false, true, false],
            _ => &[true, false, false],
        };
        self.expect(b'(')?;
        let mut operands = Vec::with_capacity(may_be_value.len());
        for &may_be_value in may_be_value {
            operands.push(match may_be_value {
                true => self.metadata_operand()?,
                false => MetadataOperand::Field(self.node()?.map_or(Field::Null, Field::Node)),
            });
            self.expect(b',')?;
        }
        let location = self.node()?;
        self.expect(b')')?;
        self.scratch.mentions.clear();
        self.scratch.body.records.extend(location.map(|location| DebugRecord {
            kind,
            operands: operands.into(),
            location,
        }));
        Ok(())
    }

    /// `!name = !{...}`
    pub(super) fn named_metadata(&mut self) -> Result<(Symbol, Vec<NodeId>)> {
        let name = self.cursor.eat_metadata_name().map(Symbol::new).ok_or_else(|| self.expected("a name"))?;
        b"=!{".iter().try_for_each(|&byte| self.expect(byte))?;
        let mut nodes = Vec::new();
        self.list(b'}', |parser| {
            if is_specialized(parser.cursor) && !parser.cursor.sees("!DIExpression") {
                return Err(parser.expected("the number of a node"));
            }
            // Release 2 printed a node that was deleted as null.
            if !parser.scratch.findings.dialect.saw(Feature::MetadataKeyword) || !parser.cursor.eat_word("null") {
                nodes.extend(parser.node()?);
            }
            Ok(())
        })?;
        Ok((name, nodes))
    }
}
