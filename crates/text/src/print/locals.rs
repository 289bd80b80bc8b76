//! The printed names of a body's values and blocks.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Type, Value, ValueKind};
use rustc_hash::FxHashSet;

use super::Printer;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum LocalName {
    /// Has no result, or is in no block.
    #[default]
    None,
    Number(u32),
    Own,
    /// Its own name, which another has too, and a number.
    Suffixed(u32),
}

/// The default names nothing.
#[derive(Default)]
pub struct LocalNames {
    insts: Table<Inst, LocalName>,
    blocks: Table<Block, LocalName>,
}

impl LocalNames {
    pub fn new(body: &Body) -> Self {
        let mut names = Self {
            insts: Table::filled(body.inst_bound(), LocalName::None),
            blocks: Table::filled(body.block_bound(), LocalName::None),
        };
        let (mut next_number, mut named) = (0, Vec::new());
        let mut visit = |value: Value| {
            if body.name(value).is_empty() {
                names.set(value, LocalName::Number(next_number));
                next_number += 1;
            } else {
                named.push(value);
            }
        };
        body.arguments().for_each(|argument| visit(argument.into()));
        for block in body.blocks() {
            visit(block.into());
            body.insts(block).filter(|&inst| body[inst].ty != Type::VOID).for_each(|inst| visit(inst.into()));
        }
        names.make_unique(body, named);
        names
    }

    /// Of several values with one name, the oldest keeps it.
    fn make_unique(&mut self, body: &Body, mut named: Vec<Value>) {
        named.sort_by_key(|value| (value.as_inst(), value.as_block()));
        let mut taken = FxHashSet::with_capacity_and_hasher(named.len(), Default::default());
        named.retain(|&value| {
            self.set(value, LocalName::Own);
            !taken.insert(std::borrow::Cow::Borrowed(body.name(value)))
        });
        let mut suffix = 0;
        for value in named {
            suffix += 1;
            while !taken.insert([body.name(value), suffix.to_string().as_bytes()].concat().into()) {
                suffix += 1;
            }
            self.set(value, LocalName::Suffixed(suffix));
        }
    }

    fn set(&mut self, value: Value, name: LocalName) {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst] = name,
            ValueKind::Block(block) => self.blocks[block] = name,
            _ => {}
        }
    }

    #[inline]
    pub fn get(&self, value: Value) -> LocalName {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts.get(inst).copied().unwrap_or_default(),
            ValueKind::Block(block) => self.blocks.get(block).copied().unwrap_or_default(),
            _ => LocalName::None,
        }
    }
}

impl Printer<'_> {
    /// Without the sigil.
    #[inline]
    pub(super) fn local_name(&mut self, body: &Body, names: &LocalNames, value: Value) -> &mut Self {
        match names.get(value) {
            LocalName::Number(number) => self.number(number),
            LocalName::Own => self.name(body.name(value)),
            LocalName::Suffixed(suffix) => self.name(&[body.name(value), suffix.to_string().as_bytes()].concat()),
            LocalName::None => self.put("<badref>"),
        }
    }
}
