//! Basic blocks, and moving them within and between functions.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;

use super::record::Records;
use super::{Chain, Context, Kind, Shape, Value};
use crate::abi::LLVMOpcode;

/// A value that is known to be a block. To C it is another type, at the same address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(pub(super) Value);

#[derive(Default)]
pub struct BlockData {
    pub instructions: Chain,
    /// The debug records after the last instruction, which the next one that is appended takes.
    pub(super) trailing: OnceCell<Box<RefCell<Records>>>,
}

impl Deref for Block {
    type Target = Value;

    #[inline]
    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Block {
    /// A block that is in no function.
    pub fn new(context: Context) -> Block {
        let block = Value::new(context.simple(Shape::Label), Kind::Block(BlockData::default()), &[]);
        context.orphans.insert(block, None);
        Block(block)
    }

    /// The label of a phi, which is not looked at, since its block may have been deleted.
    pub fn trusting(label: Value) -> Block {
        Block(label)
    }

    #[inline]
    pub(super) fn content(self) -> &'static BlockData {
        let Kind::Block(block) = &self.0.data().kind else { panic!("the value is no block") };
        block
    }

    #[inline]
    pub fn instructions(self) -> &'static Chain {
        &self.content().instructions
    }

    pub fn terminator(self) -> Option<Value> {
        self.instructions().last().filter(|last| last.is_terminator())
    }

    /// Moves the block into a function, before one of its blocks or to the end.
    pub fn place(self, function: Value, next: Option<Value>) {
        if next == Some(self.0) {
            return;
        }
        self.unlink();
        function.global().blocks.insert(self.0, next);
        self.parent.set(Some(function));
        self.enter_symbol_table();
        self.instructions().iter().for_each(Value::enter_symbol_table);
    }

    /// Tells the phis of the successors that this block's edges now come from `new`.
    pub(super) fn rename_in_phis(self, new: Block) {
        let successors = self.terminator().into_iter().flat_map(Value::operands).filter_map(|each| each?.as_block());
        for successor in successors {
            for phi in successor.instructions().iter().take_while(|each| each.is(LLVMOpcode::LLVMPHI)) {
                let labels = &mut phi.instruction().extras_mut().labels;
                labels.iter_mut().filter(|label| **label == self.0).for_each(|label| *label = new.0);
            }
        }
    }
}
