//! The numbers by which records name metadata.

use std::sync::OnceLock;

use irkit_ir::{Field, MetadataOperand, NodeId, Symbol};

use crate::error::{OrInvalid, Result, invalid};

/// What a metadata number stands for.
#[derive(Clone)]
pub enum Item<'a> {
    /// A string, which is interned only if it is used.
    Text(&'a [u8], OnceLock<Symbol>),
    Operand(MetadataOperand),
}

/// The module's metadata, and after it that of one body.
#[derive(Clone, Copy)]
pub struct Items<'i, 'a> {
    pub outer: &'i [Item<'a>],
    pub own: &'i [Item<'a>],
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
            Item::Text(..) => self.field(number + 1).map(MetadataOperand::Field),
            Item::Operand(operand) => Ok(operand.clone()),
        }
    }

    /// Zero is null, and any other number is one too large.
    #[inline(always)]
    pub fn field(&self, number: u64) -> Result<Field> {
        let Some(number) = number.checked_sub(1) else { return Ok(Field::Null) };
        match *self.item(number)? {
            Item::Operand(MetadataOperand::Field(field)) => Ok(field),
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
