//! Debug locations of inlined code, which say through which calls it came.

use irkit_ir::{Body, DebugRecordKind, Field, Inst, Module, Node, NodeId, NodeKind};
use rustc_hash::FxHashMap;

use crate::analysis::KINDS;

/// The field `inlinedAt` of a `DILocation`.
const INLINED_AT: usize = 3;

struct Relocator<'a> {
    module: &'a Module,
    /// The location of the call, as a node of its own, since two calls on one line are two instances.
    site: Option<NodeId>,
    done: FxHashMap<NodeId, NodeId>,
}

impl Relocator<'_> {
    /// `None` if the call has no location, so that there is no scope to put the code in.
    fn location(&mut self, location: NodeId) -> Option<NodeId> {
        let (metadata, mut outer, mut chain) = (&self.module.metadata, self.site?, Vec::new());
        for link in std::iter::successors(Some(location), |&link| metadata.fields(link).get(INLINED_AT)?.as_node()) {
            if let Some(&known) = self.done.get(&link) {
                outer = known;
                break;
            }
            chain.push(link);
        }
        for link in chain.into_iter().rev() {
            let mut node = metadata.get(link)?.clone();
            node.fields[INLINED_AT] = Field::Node(outer);
            outer = metadata.add(node);
            self.done.insert(link, outer);
        }
        Some(outer)
    }

    /// The hints of a loop hold the locations of its start and end.
    fn hints(&mut self, hints: NodeId) -> NodeId {
        let metadata = &self.module.metadata;
        let as_location = |field: &Field| {
            field.as_node().filter(|&it| metadata.get(it).is_some_and(|it| it.kind == NodeKind::Location))
        };
        if !metadata.elements(hints).iter().any(|field| as_location(field).is_some()) {
            return hints;
        }
        if let Some(&known) = self.done.get(&hints) {
            return known;
        }
        let new = metadata.reserve();
        let fields = metadata.elements(hints).iter().filter_map(|field| match as_location(field) {
            Some(location) => self.location(location).map(Field::Node),
            None => Some(if *field == Field::Node(hints) { Field::Node(new) } else { *field }),
        });
        metadata.define(new, Node { distinct: true, ..Node::tuple(fields.collect::<Vec<_>>()) });
        self.done.insert(hints, new);
        new
    }
}

pub fn relocate(module: &Module, body: &mut Body, made: &[Inst], call: Option<NodeId>) {
    let site = call
        .and_then(|call| module.metadata.get(call))
        .map(|node| module.metadata.add(Node { distinct: true, ..node.clone() }));
    let mut relocator = Relocator { module, site, done: FxHashMap::default() };
    let has_locations = made.iter().any(|&inst| body[inst].location.is_some());
    for &inst in made {
        body[inst].location = match body[inst].location {
            Some(location) => relocator.location(location),
            None => call.filter(|_| !has_locations || body[inst].op.call_site().is_some()),
        };
        if let Some(hints) = body.attachment(inst, KINDS.hints) {
            body.set_attachment(inst, KINDS.hints, Some(relocator.hints(hints)));
        }
        if !body.debug_records(inst).is_empty() {
            body.debug_records_mut(inst).retain_mut(|record| {
                // The link to its store does not survive a copy.
                if record.kind == DebugRecordKind::Assign {
                    (record.kind, record.operands) = (DebugRecordKind::Value, record.operands[..3].into());
                }
                relocator.location(record.location).map(|it| record.location = it).is_some()
            });
        }
    }
}
