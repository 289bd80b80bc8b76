//! A bundle cut at the ends of blocks, and new bundles from groups of those parts.
//!
//! Each range and each use goes to exactly one new bundle, so the value is covered as before. It changes its place only on
//! edges, where [`rewrite`](super::rewrite) looks for that.

use super::*;

/// What a bundle has in one block.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub block: Block,
    /// From its first position up to its last, which may have gaps between them.
    pub start: Position,
    pub end: Position,
    /// The bundle's own, which may reach beyond the block.
    pub ranges: Span,
    pub uses: Span,
    pub is_live_in: bool,
    pub is_live_out: bool,
    pub group: u32,
}

impl Part {
    #[inline]
    pub fn has_uses(&self) -> bool {
        self.uses.start < self.uses.end
    }
}

impl Range {
    #[inline]
    pub(super) fn clipped(self, start: Position, end: Position) -> Range {
        Range { start: self.start.max(start), end: self.end.min(end), ..self }
    }
}

impl Allocator<'_> {
    /// Fills the scratch list of parts.
    pub(super) fn cut(&mut self, bundle: &Bundle) {
        let (Scratch { live, store, parts, .. }, mut next_use) = (&mut *self.scratch, bundle.uses.start);
        parts.clear();
        for (range, index) in store.ranges(bundle).iter().zip(bundle.ranges.start..) {
            let mut start = range.start;
            while start < range.end {
                let block = live.block_at(start);
                let (first, last) = live.spans[block];
                let (end, is_live_out) = (range.end.min(last), range.end >= last);
                if let Some(part) = parts.last_mut().filter(|part| part.block == block) {
                    (part.end, part.ranges.end, part.is_live_out) = (end, index + 1, is_live_out);
                } else {
                    let first_use = next_use;
                    while next_use < bundle.uses.end && store.uses[next_use as usize].at < last {
                        next_use += 1;
                    }
                    let (ranges, uses) =
                        (Span { start: index, end: index + 1 }, Span { start: first_use, end: next_use });
                    parts.push(Part {
                        block,
                        start,
                        end,
                        ranges,
                        uses,
                        is_live_in: start == first,
                        is_live_out,
                        group: 0,
                    });
                }
                start = last;
            }
        }
    }

    /// Makes a bundle of the parts of each group. That of the group in `chosen` gets its register, and the others are queued.
    pub(super) fn regroup(&mut self, whole: &Bundle, stage: Stage, chosen: Option<(u32, PReg)>) {
        let ends = |run: &[Part]| (run[0], run[run.len() - 1]);
        let mut runs: SmallVec<[(Part, Part); 8]> =
            self.scratch.parts.chunk_by(|first, second| first.group == second.group).map(ends).collect();
        runs.sort_by_key(|run| run.0.group);
        for runs in runs.chunk_by(|first, second| first.0.group == second.0.group) {
            let Store { ranges, uses } = &mut self.scratch.store;
            let (first_range, first_use) = (ranges.len(), uses.len());
            for (first, last) in runs {
                uses.extend_from_within(first.uses.start as usize..last.uses.end as usize);
                for index in first.ranges.start..last.ranges.end {
                    ranges.push(ranges[index as usize].clipped(first.start, last.end));
                }
            }
            let (ranges, uses) = (Span::since(first_range, ranges), Span::since(first_use, uses));
            let id = self.add_bundle(Bundle { ranges, uses, stage, evictions: 0, ..*whole });
            match chosen.filter(|chosen| chosen.0 == runs[0].0.group) {
                Some((_, register)) => self.assign(id, register),
                None => self.enqueue(id),
            }
        }
    }
}
