//! The numbers by which records name metadata.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use irkit_ir::{Field, MetadataOperand, NodeId, Symbol};

use crate::error::{OrInvalid, Result, invalid};

/// What a metadata number stands for.
pub enum Item<'a> {
    /// A string, which is interned only if it is used.
    Text(&'a [u8], OnceLock<Symbol>),
    Operand(MetadataOperand),
    /// A node of the module that is [read when it is needed](super::metadata_index), from this position in its block.
    Indexed {
        id: NodeId,
        position: u64,
        /// It and all that it leads to are in the module.
        is_complete: AtomicBool,
    },
}

/// The numbers of the indexed nodes that a thread has used and has yet to read.
pub type Wanted = RefCell<Vec<u32>>;

/// The module's metadata, and after it that of one body.
#[derive(Clone, Copy)]
pub struct Items<'i, 'a> {
    pub outer: &'i [Item<'a>],
    pub own: &'i [Item<'a>],
    pub wanted: &'i Wanted,
}

impl Items<'_, '_> {
    #[inline(always)]
    fn item(&self, number: u64) -> Result<&Item<'_>> {
        let item = self.outer.get(number as usize).or_else(|| self.own.get(number as usize - self.outer.len()));
        item.or_invalid("metadata that does not exist is used")
    }

    #[inline]
    pub fn operand(&self, number: u64) -> Result<MetadataOperand> {
        match self.item(number)? {
            Item::Text(..) | Item::Indexed { .. } => self.field(number + 1).map(MetadataOperand::Field),
            Item::Operand(operand) => Ok(operand.clone()),
        }
    }

    /// Zero is null, and any other number is one too large.
    #[inline(always)]
    pub fn field(&self, number: u64) -> Result<Field> {
        let Some(number) = number.checked_sub(1) else { return Ok(Field::Null) };
        match *self.item(number)? {
            Item::Operand(MetadataOperand::Field(field)) => Ok(field),
            Item::Indexed { id, ref is_complete, .. } => {
                if !is_complete.load(Ordering::Acquire) {
                    self.wanted.borrow_mut().push(number as u32);
                }
                Ok(Field::Node(id))
            }
            Item::Text(text, ref symbol) => Ok(Field::String(*symbol.get_or_init(|| Symbol::new(text)))),
            Item::Operand(MetadataOperand::Value(value)) if value.is_constant() => Ok(Field::Constant(value)),
            Item::Operand(_) => Err(invalid("a metadata node holds a value of a function")),
        }
    }

    #[inline]
    pub fn node(&self, number: u64) -> Result<NodeId> {
        self.field(number.wrapping_add(1))?.as_node().or_invalid("metadata that must be a node is none")
    }
}
