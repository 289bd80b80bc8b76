//! Constants among the code, each after the loads that want it.
//!
//! Distances are reckoned as if every branch took its longest form, so no constant can go out of reach when branches
//! are relaxed. An island goes where control does not fall through if it can, and otherwise gets a branch around it.

use irkit_codegen::machine::SymbolRef;
use irkit_ir::Block;

use super::forms::Branch;
use super::stream::{Line, Stream};
use crate::rows::Code;

/// What a word says about a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Direct,
    /// Where its address is: in the global offset table, or in Darwin's non-lazy pointer.
    Indirect,
    /// Its distance from the thread pointer.
    ThreadOffset,
    /// Where that distance is.
    IndirectThreadOffset,
    /// The argument for `__tls_get_addr`.
    ThreadDescriptor,
}

impl Access {
    pub const ALL: [Access; 5] = [
        Access::Direct,
        Access::Indirect,
        Access::ThreadOffset,
        Access::IndirectThreadOffset,
        Access::ThreadDescriptor,
    ];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constant {
    Word(u32),
    Double(u64),
    /// With an anchor, it is relative to the `pc` that is read at that label.
    Symbol {
        symbol: SymbolRef,
        offset: i32,
        access: Access,
        anchor: Option<Block>,
    },
}

impl Constant {
    pub fn size(self) -> u32 {
        if matches!(self, Constant::Double(_)) { 8 } else { 4 }
    }
}

/// How far `vldr` and the narrow `ldr` reach, and how far the wide `ldr` does.
const SHORT_REACH: u32 = 1020;
const LONG_REACH: u32 = 4092;
/// Room for an IT block, a branch around the island, and its alignment.
const MARGIN: u32 = 32;
/// A larger island would itself put its last constants out of reach.
const MAX_SIZE: u32 = 512;
/// Where no branch around it is needed, an island is placed once its first load is so far back.
const RIPE: u32 = 640;

#[derive(Default)]
pub struct Islands {
    pub constants: Vec<(Block, Constant)>,
    /// The first constant that is in no island yet.
    first_pending: usize,
    pending_size: u32,
    /// If any are pending: the place of their first load, and the last place where their island may start.
    window: Option<(u32, u32)>,
}

impl Islands {
    pub fn clear(&mut self) {
        self.constants.clear();
        (self.first_pending, self.pending_size, self.window) = (0, 0, None);
    }
}

impl Stream {
    /// The label of a constant that the next line loads with this instruction.
    pub(super) fn label_of(&mut self, constant: Constant, load: Code) -> Block {
        self.make_room(if self.islands.pending_size >= MAX_SIZE { LONG_REACH } else { 4 });
        let pending = &self.islands.constants[self.islands.first_pending..];
        let before = pending.iter().take_while(|known| known.1 != constant);
        let (count, offset) = before.fold((0, 0), |(count, size), known| (count + 1, size + known.1.size()));
        let label = pending.get(count).map(|known| known.0).unwrap_or_else(|| {
            let label = self.new_label();
            self.islands.constants.push((label, constant));
            self.islands.pending_size += constant.size();
            label
        });
        let reach = if load == Code::FloatLoadConstant { SHORT_REACH } else { LONG_REACH };
        let deadline = self.most_bytes.saturating_add(reach - offset - MARGIN);
        let (first_load, earlier) = self.islands.window.unwrap_or((self.most_bytes, deadline));
        self.islands.window = Some((first_load, earlier.min(deadline)));
        label
    }

    /// Places the pending constants if they cannot wait for so many more bytes.
    #[inline]
    pub(super) fn make_room(&mut self, bytes: u32) {
        if self.islands.window.is_some_and(|(_, deadline)| self.most_bytes.saturating_add(bytes) > deadline) {
            let after = self.new_label();
            self.push(Line::Branch(Branch::always(after)), 2);
            self.place_island();
            self.bind(after);
        }
    }

    /// Says that control does not go on from the last line.
    pub fn offer_place(&mut self) {
        if self
            .islands
            .window
            .is_some_and(|(first_load, _)| self.most_bytes - first_load + self.islands.pending_size > RIPE)
        {
            self.place_island();
        }
    }

    pub fn place_island(&mut self) {
        let islands = &mut self.islands;
        if islands.window.take().is_some() {
            let constants = islands.first_pending as u32..islands.constants.len() as u32;
            // Two roundings to a multiple of four may each turn out worse than estimated.
            let slack = if self.is_estimated { 4 } else { 0 };
            let size = std::mem::take(&mut islands.pending_size);
            islands.first_pending = islands.constants.len();
            self.push(Line::Island { constants, size }, size + 2 + slack);
        }
    }
}
