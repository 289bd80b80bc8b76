//! Which symbols name the same thing.

use std::borrow::Cow;

use super::{Kind, Outline, Role, Symbol};

/// A thing that has a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entity<'a> {
    pub namespace: Kind,
    /// The function that a value or a label belongs to.
    pub function: Option<usize>,
    pub name: Cow<'a, [u8]>,
}

impl Outline {
    /// What the symbol at a position of `symbols` names.
    pub fn entity<'a>(&self, text: &'a [u8], index: usize) -> Entity<'a> {
        let symbol = self.symbols[index];
        let function = match symbol.role {
            Role::BlockAddress => self.function_named(text, &self.symbols[index - 1].name(text)),
            _ if symbol.kind.is_local() => self.function_at(symbol.span.start as usize),
            _ => None,
        };
        Entity { namespace: symbol.kind.namespace(), function, name: symbol.name(text) }
    }

    fn function_named(&self, text: &[u8], name: &[u8]) -> Option<usize> {
        let is_named = |symbol: Symbol| *symbol.name(text) == *name;
        self.functions.iter().position(|function| function.body.is_some() && function.name.is_some_and(is_named))
    }

    /// The symbols that name an entity, of those that `wanted` accepts.
    pub fn occurrences(&self, text: &[u8], entity: &Entity, wanted: impl Fn(Symbol) -> bool) -> Vec<Symbol> {
        let scope = entity.function.map_or(0..text.len(), |index| self.functions[index].span.range());
        let names_it = |&(index, &symbol): &(usize, &Symbol)| {
            symbol.kind.namespace() == entity.namespace
                && (scope.contains(&(symbol.span.start as usize)) || symbol.role == Role::BlockAddress)
                && wanted(symbol)
                && symbol.name(text) == entity.name
                && self.entity(text, index) == *entity
        };
        self.symbols.iter().enumerate().filter(names_it).map(|(_, &symbol)| symbol).collect()
    }

    /// Where an entity is defined, or else declared. Of several such places, as a file of several modules has, it is
    /// the nearest to `offset`.
    pub fn definition(&self, text: &[u8], entity: &Entity, offset: usize) -> Option<Symbol> {
        let places = self.occurrences(text, entity, Symbol::introduces).into_iter();
        places.min_by_key(|symbol| (symbol.role != Role::Definition, offset.abs_diff(symbol.span.start as usize)))
    }
}
