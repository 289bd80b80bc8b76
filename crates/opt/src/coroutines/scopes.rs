//! The debug information of a coroutine's new functions. A description of a function belongs to just one, so each gets
//! a copy of it, and of the scopes, variables and locations that are in it.

use irkit_ir::{Attachment, Body, Field, GlobalId, Inst, Metadata, MetadataOperand, Module, Node, NodeId, NodeKind};
use rustc_hash::FxHashMap;

use crate::analysis::KINDS;

struct Copier<'a> {
    metadata: &'a Metadata,
    copies: FxHashMap<NodeId, NodeId>,
}

impl Copier<'_> {
    /// A node itself, if it is not within the function.
    fn copy(&mut self, id: NodeId) -> NodeId {
        use NodeKind::*;
        if let Some(&known) = self.copies.get(&id) {
            return known;
        }
        let is_local =
            |node: &&Node| matches!(node.kind, Location | LexicalBlock | LexicalBlockFile | LocalVariable | Label);
        let Some(original) = self.metadata.get(id).filter(is_local) else { return id };
        // This also ends a cycle.
        self.copies.insert(id, id);
        let mut node = original.clone();
        for index in ["scope", "inlinedAt"].into_iter().filter_map(|name| original.kind.field_index(name)) {
            node.fields[index] = self.field(node.fields[index]);
        }
        let copy = if node == *original { id } else { self.metadata.add(node) };
        self.copies.insert(id, copy);
        copy
    }

    fn field(&mut self, field: Field) -> Field {
        field.as_node().map_or(field, |node| Field::Node(self.copy(node)))
    }

    /// The hints of a loop name themselves, and the locations of its start and end.
    fn hints(&mut self, hints: NodeId) -> NodeId {
        if let Some(&known) = self.copies.get(&hints) {
            return known;
        }
        let (metadata, copy) = (self.metadata, self.metadata.reserve());
        self.copies.insert(hints, copy);
        let fields: Vec<Field> = metadata.elements(hints).iter().map(|&field| self.field(field)).collect();
        metadata.define(copy, Node { distinct: true, ..Node::tuple(fields) });
        copy
    }
}

pub fn describe_anew(module: &mut Module, original: GlobalId, function: GlobalId, body: &mut Body) {
    let Some(&attachment) = module[original].attachments.iter().find(|it| it.kind.is("dbg")) else { return };
    let Some(mut node) = module.metadata.get(attachment.node).cloned() else { return };
    let name = Field::String(module[function].name());
    for (key, field) in [("linkageName", name), ("declaration", Field::Null), ("retainedNodes", Field::Null)] {
        node.kind.field_index(key).into_iter().for_each(|index| node.fields[index] = field);
    }
    let subprogram = module.metadata.add(node);
    module[function].attachments.push(Attachment { node: subprogram, ..attachment });
    let mut copier =
        Copier { metadata: &module.metadata, copies: [(attachment.node, subprogram)].into_iter().collect() };
    for inst in body.all_insts().collect::<Vec<Inst>>() {
        body[inst].location = body[inst].location.map(|location| copier.copy(location));
        if let Some(hints) = body.attachment(inst, KINDS.hints) {
            body.set_attachment(inst, KINDS.hints, Some(copier.hints(hints)));
        }
        crate::edit::retain_attachments(body, inst, |attachment| !attachment.kind.is("DIAssignID"));
        if body.debug_records(inst).is_empty() {
            continue;
        }
        body.debug_records_mut(inst).retain(|record| record.kind != irkit_ir::DebugRecordKind::Assign);
        for record in body.debug_records_mut(inst) {
            record.location = copier.copy(record.location);
            for operand in &mut record.operands {
                if let MetadataOperand::Field(field) = operand {
                    *field = copier.field(*field);
                }
            }
        }
    }
}
