//! Splits a bundle that found no register. Each kind of split is tried a bounded number of times, and the last leaves
//! only single uses, so allocation ends.

use irkit_ir::analysis::Loop;

use super::*;

const MAX_LOOP_SPLITS: u8 = 4;
const MAX_REGION_SPLITS: u8 = 3;
/// What is left of a bundle is not worth a second region if it has more blocks than this for each use.
const MAX_PARTS_PER_USE: usize = 8;

impl Allocator<'_> {
    /// Queues the bundle of a whole web. Where there is no frame yet it gets one of its own, which needs no saved register.
    #[inline]
    pub(super) fn start_bundle(&mut self, bundle: Bundle) {
        if self.function.frame.setup.is_some() && !self.is_local(&bundle) {
            self.cut(&bundle);
            self.scratch
                .parts
                .iter_mut()
                .for_each(|part| part.group = self.function.frame.is_outside(part.block).into());
            return self.regroup(&bundle, Stage::Loops(0), None);
        }
        let id = self.add_bundle(bundle);
        self.enqueue(id);
    }

    /// The bundle itself never gets a register. One without uses needs nothing more: its value is in the slot.
    #[inline(never)]
    pub(super) fn split(&mut self, id: BundleId) {
        let bundle = &{ self.scratch.bundles[id] };
        if bundle.uses.indices().is_empty() {
            return;
        }
        if bundle.stage < Stage::Blocks && !self.is_local(bundle) {
            self.cut(bundle);
            if self.split_at_loops(bundle) || self.split_off_region(bundle) {
                return;
            }
        }
        self.split_at_uses(bundle);
    }

    /// Gives each outermost loop that uses the value a bundle of its own. Being denser, that can evict others.
    fn split_at_loops(&mut self, whole: &Bundle) -> bool {
        let (Stage::Loops(round @ ..MAX_LOOP_SPLITS), loops, parts) =
            (whole.stage, &self.flow.loops, &mut self.scratch.parts)
        else {
            return false;
        };
        let depth = parts.iter().map(|part| loops.depth(part.block)).min().unwrap_or(0);
        let outermost = |innermost: Option<Loop>| {
            let mut nest = std::iter::successors(innermost, |&inner| loops.parent(inner)).take(Flow::MAX_LOOP_DEPTH);
            nest.find(|&outer| loops.depth(loops.header(outer)) <= depth + 1)
                .filter(|&outer| loops.depth(loops.header(outer)) > depth)
        };
        let used = parts.iter().filter(|part| part.has_uses());
        let mut with_uses: SmallVec<[Loop; 16]> =
            used.filter_map(|part| outermost(loops.innermost(part.block))).collect();
        if with_uses.is_empty() {
            return false;
        }
        with_uses.sort_unstable();
        with_uses.dedup();
        for run in parts.chunk_by_mut(|first, second| loops.innermost(first.block) == loops.innermost(second.block)) {
            let index = outermost(loops.innermost(run[0].block)).and_then(|found| with_uses.binary_search(&found).ok());
            run.iter_mut().for_each(|part| part.group = index.map_or(0, |index| index as u32 + 1));
        }
        self.regroup(whole, Stage::Loops(round + 1), None);
        true
    }

    /// Puts the value in one register in the blocks where that is free and pays, and leaves the rest for another try.
    fn split_off_region(&mut self, whole: &Bundle) -> bool {
        if self.scratch.parts.len() > MAX_PARTS_PER_USE * whole.uses.indices().len() && whole.stage > Stage::Regions(0)
        {
            return false;
        }
        let Some(register) = self.find_region(whole) else { return false };
        let round = if let Stage::Regions(round) = whole.stage { round } else { 0 };
        let stage = if round + 1 < MAX_REGION_SPLITS { Stage::Regions(round + 1) } else { Stage::Blocks };
        self.regroup(whole, stage, Some((1, register)));
        true
    }

    /// Keeps only the stretches between the uses of one block. The first time they end where no register could hold
    /// them, and may evict others. The second time they end where none is free.
    fn split_at_uses(&mut self, bundle: &Bundle) {
        let (class, is_last) = (self.class(bundle.web), bundle.stage == Stage::Uses);
        let within = |ranges: &[Range], start: Position, end: Position| {
            let own = &ranges[bundle.ranges.indices()];
            let first = own.partition_point(|range| range.end <= start);
            let count = own[first..].iter().take_while(|range| range.start < end).count();
            bundle.ranges.start as usize + first..bundle.ranges.start as usize + first + count
        };
        let mut done = bundle.uses.start;
        while done < bundle.uses.end {
            let Scratch { live, occupancy, store, .. } = &mut *self.scratch;
            let (masks, rest) = (
                if is_last { &occupancy.taken } else { &occupancy.fixed },
                &store.uses[done as usize..bundle.uses.end as usize],
            );
            let free_between = |start, end| {
                let ranges =
                    store.ranges[within(&store.ranges, start, end)].iter().map(|range| range.clipped(start, end));
                class.avoiding(ranges.fold(self.reserved, |all, range| all | masks.between(range.start, range.end)))
            };
            let (start, block_end) = (rest[0].span().0, live.spans[live.block_at(rest[0].at)].1);
            let (mut count, mut end) = inseparable(rest);
            let mut free = free_between(start, end);
            while rest.get(count).is_some_and(|next| next.at < block_end) {
                let (more, next_end) = inseparable(&rest[count..]);
                let still_free = free & free_between(end, next_end);
                if still_free.is_empty() {
                    break;
                }
                (count, free, end) = (count + more, still_free, next_end);
            }
            let uses = Span { start: done, end: done + count as u32 };
            done = uses.end;
            // Only uses that can take the value from its slot may be left without a bundle.
            if !rest[..count].iter().any(|found| found.needs_register) && (count == 1 || free.is_empty()) {
                continue;
            }
            let first = store.ranges.len();
            within(&store.ranges, start, end)
                .for_each(|index| store.ranges.push(store.ranges[index].clipped(start, end)));
            let ranges = Span::since(first, &store.ranges);
            let id = self.add_bundle(Bundle { ranges, uses, stage: Stage::Uses, evictions: 0, ..*bundle });
            if is_last && free != Units::NONE {
                self.assign(id, self.choose(&self.scratch.bundles[id], free))
            } else {
                self.enqueue(id)
            }
        }
    }
}

/// How many uses go with the first, and where they end. The reads by one instruction cannot be told apart, so a stretch
/// takes all of them or none.
fn inseparable(uses: &[Use]) -> (usize, Position) {
    let (mut count, mut end) = (1, uses[0].span().1);
    while let Some((_, next_end)) = uses.get(count).map(Use::span).filter(|next| next.0 < end) {
        (count, end) = (count + 1, end.max(next_end));
    }
    (count, end)
}
