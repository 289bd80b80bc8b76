//! Merging nodes of equal content, as whoever writes a module out must.

use rustc_hash::FxHashMap;

use super::{Field, Metadata, NodeId, NodeKind};
use crate::entity::Table;

/// Tells for each node the first one that has the same content. The work is linear in the nodes that are asked about.
pub struct Uniquer<'m> {
    metadata: &'m Metadata,
    /// A node that is being looked into stands for itself, which is how cycles end.
    representatives: Table<NodeId, Option<NodeId>>,
    by_content: FxHashMap<(NodeKind, Box<[Field]>), NodeId>,
}

impl<'m> Uniquer<'m> {
    pub fn new(metadata: &'m Metadata) -> Self {
        Self { metadata, representatives: Table::filled(metadata.node_bound(), None), by_content: FxHashMap::default() }
    }

    /// Whether a node has an identity beyond its content: it says so, or it holds itself.
    pub fn is_distinct(&self, id: NodeId) -> bool {
        self.metadata.get(id).is_none_or(|node| node.distinct || node.fields.contains(&Field::Node(id)))
    }

    pub fn representative(&mut self, root: NodeId) -> NodeId {
        let mut stack = Vec::new();
        self.enter(root, &mut stack);
        while let Some((id, rest)) = stack.last_mut() {
            if let Some(field) = rest.next() {
                field.as_node().into_iter().for_each(|child| self.enter(child, &mut stack));
                continue;
            }
            let merged = |field: &Field| {
                field.as_node().and_then(|child| self.representatives[child]).map_or(*field, Field::Node)
            };
            if let Some(node) = self.metadata.get(*id) {
                let content = (node.kind, node.fields.iter().map(merged).collect());
                self.representatives[*id] = Some(*self.by_content.entry(content).or_insert(*id));
            }
            stack.pop();
        }
        self.representatives[root].unwrap_or(root)
    }

    fn enter(&mut self, id: NodeId, stack: &mut Vec<(NodeId, std::slice::Iter<'m, Field>)>) {
        if self.representatives[id].is_none() {
            self.representatives[id] = Some(id);
            if !self.is_distinct(id) {
                stack.push((id, self.metadata.fields(id).iter()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Node;

    #[test]
    fn equal_chains_of_any_length_merge_and_distinct_nodes_do_not() {
        let metadata = Metadata::default();
        let chain = |distinct| {
            let end = metadata.add(Node { distinct, ..Node::tuple([]) });
            (0..50_000).fold(end, |next, _| metadata.add(Node::tuple([Field::Node(next)])))
        };
        let chains = [false, false, true].map(chain);
        let mut uniquer = Uniquer::new(&metadata);
        assert_eq!(chains.map(|id| uniquer.representative(id)), [chains[0], chains[0], chains[2]]);
    }
}
