//! The `!llvm.loop` hints of a loop, which stand on the branch that closes it.

use irkit_ir::{Block, Body, Field, Module, Node, Symbol};

use crate::analysis::KINDS;
use crate::analysis::shapes::Shapes;

fn entries<'a>(module: &'a Module, body: &Body, latch: Block) -> &'a [Field] {
    body.attachment(body.end(latch), KINDS.hints)
        .and_then(|node| module.metadata.fields(node).get(1..))
        .unwrap_or_default()
}

/// The number of a hint, or 1 if it has none. `name` is without `llvm.loop.`.
pub fn hint(module: &Module, body: &Body, latch: Block, name: &str) -> Option<u64> {
    entries(module, body, latch).iter().find_map(|entry| match module.metadata.fields(entry.as_node()?) {
        [Field::String(key), rest @ ..] if key.as_bytes().strip_prefix(b"llvm.loop.") == Some(name.as_bytes()) => {
            rest.first().map_or(Some(1), |number| module.constants.as_u64(number.as_constant()?))
        }
        _ => None,
    })
}

pub fn add_hint(module: &Module, body: &mut Body, latch: Block, name: &str) {
    let metadata = &module.metadata;
    let one = Field::Constant(module.constants.int(irkit_ir::Type::I32, 1));
    let (node, entry) =
        (metadata.reserve(), metadata.add(Node::tuple([Field::String(Symbol::new(format!("llvm.loop.{name}"))), one])));
    let fields = [&[Field::Node(node)], entries(module, body, latch), &[Field::Node(entry)]].concat();
    metadata.define(node, Node { distinct: true, ..Node::tuple(fields) });
    body.set_attachment(body.end(latch), KINDS.hints, Some(node));
}
