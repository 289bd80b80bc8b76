//! Reading the module's metadata on demand, by the index that says where each record starts.
//!
//! Every node gets its id at once. A thread notes the nodes that a record names, and before anyone looks at one, reads it
//! and all that it leads to. So the types of debug information are decoded in parallel, each by the thread that first meets
//! it, and those that nothing reaches are never decoded.
//!
//! A node is marked as complete only when all that it leads to is defined. Two threads may therefore both decode a node.
//! They make the same, the first definition stays, and neither waits for the other.

use std::sync::atomic::Ordering;

use irkit_ir::Module;

use super::items::{Item, Items, Wanted};
use super::metadata::{is_node, is_wanted, node};
use super::old_debug_info::Findings;
use super::tables::Tables;
use crate::codes::metadata as code;
use crate::error::{Result, require};
use crate::stream::{Block, Record};

/// The positions of the records after an `INDEX_OFFSET`, which `record` is and which the block has just read, and the block
/// after the index. `None` if the index leaves some out.
pub(super) fn positions<'a>(block: &Block<'a>, record: &mut Record<'a>) -> Result<Option<(Vec<u64>, Block<'a>)>> {
    let (mut fields, mut rest, mut position) = (record.fields(), block.clone(), block.position());
    let offset = fields.next()? | fields.next()? << 32;
    rest.record_at(position.saturating_add(offset), record)?;
    require(record.code == code::INDEX, "the index of the metadata is not where it should be")?;
    let advance = |&distance: &u64| {
        position = position.saturating_add(distance);
        position
    };
    let distances = record.fields().0;
    Ok((distances.first() == Some(&0)).then(|| (distances.iter().map(advance).collect(), rest)))
}

/// One thread's state.
#[derive(Default)]
pub(super) struct Demand<'a> {
    pub wanted: Wanted,
    block: Option<Block<'a>>,
    record: Record<'a>,
    /// The numbers that the current call has read, and a mark on each.
    taken: Vec<u32>,
    is_taken: Vec<bool>,
}

impl<'a> Demand<'a> {
    /// Puts the wanted nodes into the module, with all that they lead to.
    #[inline]
    pub fn meet(&mut self, tables: &Tables<'a>, module: &Module) -> Result<()> {
        if self.wanted.get_mut().is_empty() {
            return Ok(());
        }
        let outcome = self.read_wanted(tables, module);
        self.wanted.get_mut().clear();
        for number in self.taken.drain(..) {
            self.is_taken[number as usize] = false;
            if let (Item::Indexed { is_complete, .. }, Ok(())) = (&tables.metadata[number as usize], &outcome) {
                is_complete.store(true, Ordering::Release);
            }
        }
        outcome
    }

    fn read_wanted(&mut self, tables: &Tables<'a>, module: &Module) -> Result<()> {
        let block = self.block.get_or_insert_with(|| tables.indexed_block.clone().expect("an item is indexed"));
        self.is_taken.resize(tables.metadata.len(), false);
        while let Some(number) = self.wanted.get_mut().pop() {
            let Item::Indexed { id, position, .. } = tables.metadata[number as usize] else { continue };
            if std::mem::replace(&mut self.is_taken[number as usize], true) {
                continue;
            }
            self.taken.push(number);
            block.record_at(position, &mut self.record)?;
            let (items, code) = (Items { outer: &tables.metadata, own: &[], wanted: &self.wanted }, self.record.code);
            require(is_node(code), "an index leads to no node")?;
            if is_wanted(tables, code) {
                module
                    .metadata
                    .define(id, node(module, items, id, code, self.record.fields(), &mut Findings::default())?);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use irkit_ir::{Attachment, Body, Field, GlobalId, Module, Node, NodeId, Op, Symbol, Type};

    use crate::{Options, Scratch, modules, write};

    const LINKS: usize = 40;

    /// Two functions, each with a chain of nodes that nothing else reaches.
    fn sample() -> Vec<u8> {
        let mut module = Module::default();
        for name in ["f", "g"] {
            let end = module.metadata.add(Node::tuple([Field::String(Symbol::new(name))]));
            let node = (1..LINKS).fold(end, |next, _| module.metadata.add(Node::tuple([Field::Node(next)])));
            let id = module.declare_function(Symbol::new(name), Type::function(Type::VOID, &[], false));
            let mut body = module.new_body(id);
            let block = body.add_block();
            let ret = body.push(block, Op::Ret, Type::VOID, &[]);
            body.set_attachments(ret, &[Attachment { kind: Symbol::new("note"), node }]);
            module.set_body(id, body);
        }
        write(&module)
    }

    fn defined(module: &Module) -> usize {
        (0..module.metadata.node_bound()).filter(|&index| module.metadata.get(NodeId::new(index)).is_some()).count()
    }

    #[test]
    fn a_body_brings_the_nodes_that_it_reaches_and_no_others() {
        let bytes = sample();
        let (module, reader) = modules(&bytes).unwrap()[0].open(Options::default()).unwrap();
        assert_eq!(defined(&module), 0);
        let mut body = Body::new(module.constants.clone());
        reader.read_body(&module, GlobalId::new(1), &mut body, &mut Scratch::default()).unwrap();
        assert_eq!(defined(&module), LINKS);
        let next = |field: &Field| Some(module.metadata.fields(field.as_node()?)[0]);
        let end = std::iter::successors(Some(Field::Node(body.all_attachments()[0].node)), next).last();
        assert_eq!(end, Some(Field::String(Symbol::new("g"))));
    }
}
