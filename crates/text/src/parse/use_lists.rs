//! The `uselistorder` directives.

use super::Parser;
use crate::error::{Error, Result};
use crate::scan::Name;

impl Parser<'_, '_> {
    pub(super) fn sees_use_list_order(&self) -> bool {
        self.cursor.peek() == b'u' && self.cursor.sees("uselistorder")
    }

    /// `uselistorder`, which is checked for its form and dropped: the order of uses means nothing here.
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        if self.cursor.eat_word("uselistorder_bb") {
            let at = self.cursor.at;
            let function = self.global()?;
            if !self.module[function].as_function().is_some_and(|function| function.defined) {
                return Err(Error::new(at, "'uselistorder_bb' takes a function that has a body"));
            }
            self.expect(b',')?;
            if let Name::Number(_) = self.name(b'%')? {
                return Err(Error::new(at, "'uselistorder_bb' takes a block that has a name"));
            }
        } else {
            self.expect_word("uselistorder")?;
            let ty = self.ty()?;
            if self.scratch.body.function.is_some() {
                self.value(ty)?
            } else {
                self.constant(ty)?
            };
        }
        self.expect(b',')?;
        let at = self.cursor.at;
        self.expect(b'{')?;
        let mut order = Vec::new();
        self.list(b'}', |parser| parser.number().map(|index| order.push(index)))?;
        let changes_nothing = order.is_sorted();
        order.sort_unstable();
        if changes_nothing || !order.iter().copied().eq(0..order.len() as u64) {
            return Err(Error::new(at, "the indices must be 0, 1 and so on, in another order"));
        }
        Ok(())
    }
}
