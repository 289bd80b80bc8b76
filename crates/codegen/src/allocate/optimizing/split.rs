//! Splits a bundle that found no register. Each kind of split is tried a bounded number of times, and the last leaves
//! only single uses, so allocation ends.

use irkit_ir::analysis::Loop;

use super::*;

const MAX_LOOP_SPLITS: u8 = 4;
const MAX_REGION_SPLITS: u8 = 3;
/// What is left of a bundle is not worth a second region if it has more blocks than this for each use.
const MAX_PARTS_PER_USE: usize = 8;
/// A region is computed for this many of the registers that have the least in their way.
const REGION_CANDIDATES: usize = 3;

/// What a bundle has in one block.
struct Part {
    block: Block,
    ranges: std::ops::Range<usize>,
    uses: std::ops::Range<usize>,
    is_live_in: bool,
    is_live_out: bool,
}

/// A bundle cut at the ends of blocks.
struct Parts {
    bundle: Bundle,
    ranges: Vec<Range>,
    parts: Vec<Part>,
}

/// For each part, what a register saves there and where its edges start.
struct Links {
    savings: Vec<f32>,
    starts: Vec<usize>,
    edges: Vec<(Option<usize>, f32)>,
}

impl Allocator<'_> {
    /// Queues the bundle of a whole web. Where there is no frame yet it gets one of its own, which needs no saved register.
    pub(super) fn start_bundle(&mut self, bundle: Bundle) {
        if self.function.frame.setup.is_some() && !self.is_local(&bundle) {
            let parts = self.cut(bundle);
            let groups: Vec<u32> =
                parts.parts.iter().map(|part| self.function.frame.is_outside(part.block).into()).collect();
            return self.regroup(&parts, &groups, Stage::Loops(0)).into_iter().for_each(|(_, id)| self.enqueue(id));
        }
        let id = self.add_bundle(bundle);
        self.enqueue(id);
    }

    pub(super) fn split(&mut self, id: BundleId) {
        let old = &mut self.scratch.bundles[id];
        let bundle = Bundle { ranges: std::mem::take(&mut old.ranges), uses: std::mem::take(&mut old.uses), ..*old };
        if bundle.uses.is_empty() {
            return;
        }
        if bundle.stage >= Stage::Blocks || self.is_local(&bundle) {
            return self.split_at_uses(&bundle);
        }
        let parts = self.cut(bundle);
        if !self.split_at_loops(&parts) && !self.split_off_region(&parts) {
            self.split_at_uses(&parts.bundle);
        }
    }

    fn cut(&self, bundle: Bundle) -> Parts {
        let (live, mut ranges, mut parts) = (&self.scratch.live, Vec::new(), Vec::<Part>::new());
        for range in &bundle.ranges {
            let mut start = range.start;
            while start < range.end {
                let block = live.block_at(start);
                let (first, last) = live.spans[block];
                if parts.last().is_none_or(|part| part.block != block) {
                    let uses = bundle.uses.partition_point(|found| found.at < first)
                        ..bundle.uses.partition_point(|found| found.at < last);
                    parts.push(Part {
                        block,
                        ranges: ranges.len()..ranges.len(),
                        uses,
                        is_live_in: start == first,
                        is_live_out: false,
                    });
                }
                ranges.push(Range { start, end: range.end.min(last), vreg: range.vreg });
                let part = parts.last_mut().expect("the block has a part");
                (part.ranges.end, part.is_live_out, start) = (ranges.len(), range.end >= last, last);
            }
        }
        Parts { bundle, ranges, parts }
    }

    /// Makes a bundle of the parts of each group.
    fn regroup(&mut self, whole: &Parts, groups: &[u32], stage: Stage) -> Vec<(u32, BundleId)> {
        let mut order: Vec<usize> = (0..groups.len()).collect();
        order.sort_by_key(|&index| groups[index]);
        let make = |members: &[usize]| {
            let mut bundle =
                Bundle { ranges: SmallVec::new(), uses: SmallVec::new(), stage, evictions: 0, ..whole.bundle };
            for part in members.iter().map(|&index| &whole.parts[index]) {
                bundle.uses.extend_from_slice(&whole.bundle.uses[part.uses.clone()]);
                for range in &whole.ranges[part.ranges.clone()] {
                    match bundle.ranges.last_mut() {
                        Some(last) if last.end == range.start && last.vreg == range.vreg => last.end = range.end,
                        _ => bundle.ranges.push(*range),
                    }
                }
            }
            (groups[members[0]], self.add_bundle(bundle))
        };
        order.chunk_by(|&first, &second| groups[first] == groups[second]).map(make).collect()
    }

    /// Gives each outermost loop that uses the value a bundle of its own. Being denser, that can evict others.
    fn split_at_loops(&mut self, whole: &Parts) -> bool {
        let (Stage::Loops(round @ ..MAX_LOOP_SPLITS), loops) = (whole.bundle.stage, &self.flow.loops) else {
            return false;
        };
        let depth = whole.parts.iter().map(|part| loops.depth(part.block)).min().unwrap_or(0);
        let outermost = |part: &Part| {
            let mut nest = std::iter::successors(loops.innermost(part.block), |&inner| loops.parent(inner))
                .take(Flow::MAX_LOOP_DEPTH);
            nest.find(|&outer| loops.depth(loops.header(outer)) == depth + 1)
        };
        let mut with_uses: Vec<Loop> =
            whole.parts.iter().filter(|part| !part.uses.is_empty()).filter_map(outermost).collect();
        if with_uses.is_empty() {
            return false;
        }
        with_uses.sort_unstable();
        with_uses.dedup();
        let group = |part| {
            outermost(part).and_then(|found| with_uses.binary_search(&found).ok()).map_or(0, |index| index as u32 + 1)
        };
        let groups: Vec<u32> = whole.parts.iter().map(group).collect();
        self.regroup(whole, &groups, Stage::Loops(round + 1)).into_iter().for_each(|(_, id)| self.enqueue(id));
        true
    }

    /// Puts the value in one register in the blocks where that is free and pays, and leaves the rest for another try.
    fn split_off_region(&mut self, whole: &Parts) -> bool {
        if whole.parts.len() > MAX_PARTS_PER_USE * whole.bundle.uses.len() && whole.bundle.stage > Stage::Regions(0) {
            return false;
        }
        let round = if let Stage::Regions(round) = whole.bundle.stage { round } else { 0 };
        let class = self.class(whole.bundle.web);
        let free_in = |part: &Part| {
            class.avoiding(self.scratch.occupancy.taken.over(&whole.ranges[part.ranges.clone()]) | self.reserved)
        };
        let free: Vec<Units> = whole.parts.iter().map(free_in).collect();
        let mut obstacles: SmallVec<[(f32, PReg); 32]> =
            class.avoiding(self.reserved).iter().map(|register| (0.0, register)).collect();
        for (part, free) in whole.parts.iter().zip(&free) {
            let cost = self.flow.frequency[part.block] * if part.uses.is_empty() { 1.0 } else { 2.0 };
            obstacles.iter_mut().filter(|entry| !free.contains(entry.1)).for_each(|entry| entry.0 += cost);
        }
        obstacles.sort_by(|first, second| first.0.total_cmp(&second.0));
        if self.scratch.parts.len() != self.function.blocks.len() {
            self.scratch.parts.reset(self.function.blocks.len(), None);
        }
        whole.parts.iter().zip(0..).for_each(|(part, number)| self.scratch.parts[part.block] = Some(number));
        let links = self.links(whole);
        let regions = obstacles.iter().take(REGION_CANDIDATES).map(|&(_, register)| {
            (self.region(whole, &links, free.iter().map(|free| free.contains(register)).collect()), register)
        });
        let best = regions.max_by(|first, second| first.0.0.total_cmp(&second.0.0)).filter(|best| best.0.0 > 0.0);
        whole.parts.iter().for_each(|part| self.scratch.parts[part.block] = None);
        let Some(((_, is_inside), register)) = best else { return false };
        let groups: Vec<u32> = is_inside.into_iter().map(u32::from).collect();
        let stage = if round + 1 < MAX_REGION_SPLITS { Stage::Regions(round + 1) } else { Stage::Blocks };
        for (group, id) in self.regroup(whole, &groups, stage) {
            if group == 1 { self.assign(id, register) } else { self.enqueue(id) }
        }
        true
    }

    /// The edges over which the value enters or leaves a part: the part at the other end, if any, and their frequency.
    fn edges<'s>(&'s self, whole: &'s Parts, part: &'s Part) -> impl Iterator<Item = (Option<usize>, f32)> + 's {
        let (flow, live, webs) = (self.flow, &self.scratch.live, &self.scratch.webs);
        let link = move |other: Block, touches: fn(&Part) -> bool| {
            let neighbor =
                self.scratch.parts[other].map(|number| number as usize).filter(|&number| touches(&whole.parts[number]));
            (neighbor, flow.frequency[other].min(flow.frequency[part.block]))
        };
        let vreg = whole.ranges[part.ranges.end - 1].vreg;
        let is_needed = move |&&target: &&Block| {
            live.is_live(vreg, live.spans[target].0)
                || self.function.phis(target).iter().any(|phi| webs.of(phi.vreg) == whole.bundle.web)
        };
        let sources = if part.is_live_in { flow.cfg.predecessors(part.block) } else { &[] };
        let targets = if part.is_live_out { flow.cfg.successors(part.block) } else { &[] };
        sources
            .iter()
            .map(move |&source| link(source, |part| part.is_live_out))
            .chain(targets.iter().filter(is_needed).map(move |&target| link(target, |part| part.is_live_in)))
    }

    fn links(&self, whole: &Parts) -> Links {
        let mut links = Links { savings: Vec::new(), starts: vec![0], edges: Vec::new() };
        for part in &whole.parts {
            let weight: f32 = whole.bundle.uses[part.uses.clone()].iter().map(|found| found.weight).sum();
            links.savings.push(weight.min(1.5 * self.flow.frequency[part.block]));
            self.edges(whole, part).for_each(|edge| links.edges.push(edge));
            links.starts.push(links.edges.len());
        }
        links
    }

    /// Shrinks a set of parts until each saves more than it costs at its edges. Returns what the set then saves.
    fn region(&self, whole: &Parts, links: &Links, mut is_inside: Vec<bool>) -> (f32, Vec<bool>) {
        let edges = |index: usize| links.edges[links.starts[index]..links.starts[index + 1]].iter().copied();
        // A tie goes to the slot, which moves reloads towards the uses.
        let balance_of = |index: usize| {
            let pulls =
                edges(index).map(
                    |(other, frequency)| {
                        if other.is_some_and(|other| is_inside[other]) { frequency } else { -frequency }
                    },
                );
            links.savings[index] + pulls.sum::<f32>() - 0.01 * self.flow.frequency[whole.parts[index].block]
        };
        let mut balance: Vec<f32> =
            (0..is_inside.len()).map(|index| if is_inside[index] { balance_of(index) } else { 0.0 }).collect();
        let mut work: Vec<usize> = (0..balance.len()).filter(|&index| balance[index] < 0.0).collect();
        while let Some(index) = work.pop() {
            if std::mem::take(&mut is_inside[index]) {
                for (other, frequency) in
                    edges(index).filter_map(|edge| Some((edge.0.filter(|&other| is_inside[other])?, edge.1)))
                {
                    balance[other] -= 2.0 * frequency;
                    work.extend((balance[other] < 0.0).then_some(other));
                }
            }
        }
        let gain = |index: usize| {
            links.savings[index]
                - edges(index)
                    .filter(|edge| !edge.0.is_some_and(|other| is_inside[other]))
                    .map(|edge| edge.1)
                    .sum::<f32>()
        };
        ((0..is_inside.len()).filter(|&index| is_inside[index]).map(gain).sum(), is_inside)
    }

    /// Keeps only the stretches between the uses of one block. The first time they end where no register could hold
    /// them, and may evict others. The second time they end where none is free.
    fn split_at_uses(&mut self, bundle: &Bundle) {
        let (class, is_last) = (self.class(bundle.web), bundle.stage == Stage::Uses);
        let clipped = |start: Position, end: Position| {
            let later = bundle.ranges[bundle.ranges.partition_point(|range| range.end <= start)..].iter();
            later.take_while(move |range| range.start < end).map(move |range| Range {
                start: range.start.max(start),
                end: range.end.min(end),
                ..*range
            })
        };
        let mut rest = &bundle.uses[..];
        while let Some(first) = rest.first() {
            let (live, occupancy) = (&self.scratch.live, &self.scratch.occupancy);
            let masks = if is_last { &occupancy.taken } else { &occupancy.fixed };
            let free_between = |start, end| {
                class.avoiding(
                    clipped(start, end).fold(self.reserved, |all, range| all | masks.between(range.start, range.end)),
                )
            };
            let (start, block_end) = (first.span().0, live.spans[live.block_at(first.at)].1);
            let (mut count, mut end) = inseparable(rest);
            let mut free = free_between(start, end);
            while rest.get(count).is_some_and(|next| next.at < block_end) {
                let (more, next_end) = inseparable(&rest[count..]);
                let still_free = free & free_between(end, next_end);
                if still_free == Units::NONE {
                    break;
                }
                (count, free, end) = (count + more, still_free, next_end);
            }
            let uses;
            (uses, rest) = rest.split_at(count);
            if !uses.iter().any(|found| found.needs_register) && (count == 1 || free == Units::NONE) {
                continue;
            }
            let id = self.add_bundle(Bundle {
                ranges: clipped(start, end).collect(),
                uses: uses.into(),
                stage: Stage::Uses,
                evictions: 0,
                ..*bundle
            });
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
