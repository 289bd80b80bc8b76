//! Which values are in registers where each block starts and ends.
//!
//! A long function has hundreds of values live across each edge, and nearly all are in their slots on both sides. Comparing
//! the few registers finds those that move without looking at the others.

use super::*;

/// A stretch in which a value is in a register.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub start: Position,
    pub end: Position,
    pub register: PReg,
    /// Its bundle was split at uses. Any other piece starts and ends with its block or with its value's life.
    pub is_cut: bool,
}

#[derive(Default)]
pub(super) struct Borders {
    /// Each list is in the order of the registers.
    held: Vec<(PReg, VReg)>,
    lists: Table<Block, [Span; 2]>,
}

impl Borders {
    /// `pieces` are in the order of their starts.
    pub fn compute(
        &mut self,
        order: &[Block],
        spans: &Table<Block, (Position, Position)>,
        mut pieces: &[(VReg, Piece)],
    ) {
        self.held.clear();
        self.lists.reset(spans.len(), [Span { start: 0, end: 0 }; 2]);
        // The pieces of one register do not overlap, so only the last that has started can cover a position.
        let (mut latest, mut started) = ([(VReg::new(0), 0); Units::CAPACITY], Units::NONE);
        for &block in order {
            for (side, position) in [spans[block].0, spans[block].1 - 1].into_iter().enumerate() {
                while let [(vreg, piece), rest @ ..] = pieces
                    && piece.start <= position
                {
                    if piece.end > position {
                        latest[piece.register.0 as usize] = (*vreg, piece.end);
                        started |= piece.register.bit();
                    }
                    pieces = rest;
                }
                let first = self.held.len();
                for register in started.iter() {
                    match latest[register.0 as usize] {
                        (vreg, end) if end > position => self.held.push((register, vreg)),
                        _ => started &= !register.bit(),
                    }
                }
                self.lists[block][side] = Span::since(first, &self.held);
            }
        }
    }

    /// Adds the values that are in a register on one side of an edge, and not in that register on the other.
    #[inline]
    pub fn differences(&self, source: Block, target: Block, out: &mut SmallVec<[VReg; 16]>) {
        let (mut before, mut after) =
            (&self.held[self.lists[source][1].indices()], &self.held[self.lists[target][0].indices()]);
        while let ([old, more_before @ ..], [new, more_after @ ..]) = (before, after) {
            if old == new {
                (before, after) = (more_before, more_after);
            } else if old.0.0 <= new.0.0 {
                out.push(old.1);
                before = more_before;
            } else {
                out.push(new.1);
                after = more_after;
            }
        }
        before.iter().chain(after).for_each(|held| out.push(held.1));
    }
}
