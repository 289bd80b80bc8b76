//! The symbols and functions of one text, in any dialect and in any state of repair.
//!
//! An outline is a few arrays in the order of the text, with no table of names: an edit replaces a slice of each and
//! moves the rest, and a look-up is one pass. On a million symbols, either takes milliseconds.

mod percent;
mod resolve;
mod scan;
mod symbol;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use resolve::Entity;
pub use symbol::{Function, Kind, Role, Span, Symbol};

/// Offsets have 32 bits.
pub const MAX_TEXT_BYTES: usize = u32::MAX as usize - 1;

#[derive(Debug, Default)]
pub struct Outline {
    pub symbols: Vec<Symbol>,
    pub functions: Vec<Function>,
    /// Comments, strings, and whatever is no token.
    pub prose: Vec<Span>,
    /// First tokens of lines outside any function. A scan can start at one without knowing what came before.
    checkpoints: Vec<u32>,
}

impl Outline {
    pub fn new(text: &[u8]) -> Outline {
        scan::scan(text, 0, |_| false).0
    }

    /// Follows an edit that put `length` bytes in the place of `replaced` and gave `text`. Only the part between the
    /// checkpoints around the edit is scanned.
    pub fn update(&mut self, text: &[u8], replaced: Range<usize>, length: usize) {
        let start = self.checkpoint_before(replaced.start);
        let shift = (length as u32).wrapping_sub(replaced.len() as u32);
        let is_old_checkpoint = |at: usize| {
            at > replaced.start + length && self.checkpoints.binary_search(&(at as u32).wrapping_sub(shift)).is_ok()
        };
        let (part, stop) = scan::scan(text, start, is_old_checkpoint);
        let old = start as u32..stop.map_or(u32::MAX, |at| (at as u32).wrapping_sub(shift));

        let move_offset = |offset: &mut u32| *offset = offset.wrapping_add(shift);
        let move_span = |span: &mut Span| [&mut span.start, &mut span.end].into_iter().for_each(move_offset);
        let move_function = |function: &mut Function| {
            move_span(&mut function.span);
            function.name.iter_mut().for_each(|name| move_span(&mut name.span));
            function.body.iter_mut().for_each(move_offset);
        };
        replace(
            &mut self.symbols,
            &old,
            part.symbols,
            |symbol| symbol.span.start,
            |symbol| move_span(&mut symbol.span),
        );
        replace(&mut self.functions, &old, part.functions, |function| function.span.start, move_function);
        replace(&mut self.prose, &old, part.prose, |span| span.start, move_span);
        replace(&mut self.checkpoints, &(old.start + 1..old.end), part.checkpoints, |&at| at, move_offset);
    }

    /// A place before `offset` that is inside no token.
    pub fn checkpoint_before(&self, offset: usize) -> usize {
        let earlier = &self.checkpoints[..self.checkpoints.partition_point(|&at| (at as usize) < offset)];
        earlier.last().map_or(0, |&at| at as usize)
    }

    /// The positions in `symbols` of those that start in a range of the text.
    pub fn within(&self, range: Range<usize>) -> Range<usize> {
        let count_before = |offset: usize| self.symbols.partition_point(|symbol| (symbol.span.start as usize) < offset);
        count_before(range.start)..count_before(range.end.max(range.start))
    }

    /// The position of the symbol that a cursor is in, or just behind.
    pub fn symbol_at(&self, offset: usize) -> Option<usize> {
        self.within(0..offset + 1).next_back().filter(|&index| offset <= self.symbols[index].span.end as usize)
    }

    /// The position in `functions` of the one that holds an offset.
    pub fn function_at(&self, offset: usize) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.span.start as usize <= offset).checked_sub(1)?;
        (offset <= self.functions[index].span.end as usize).then_some(index)
    }
}

/// Puts `new` in the place of the items that start in `old`, and moves those after them.
fn replace<T>(items: &mut Vec<T>, old: &Range<u32>, new: Vec<T>, start: fn(&T) -> u32, shift: impl Fn(&mut T)) {
    let count_before = |offset: u32| items.partition_point(|item| start(item) < offset);
    let gone = count_before(old.start)..count_before(old.end);
    items[gone.end..].iter_mut().for_each(shift);
    items.splice(gone, new);
}
