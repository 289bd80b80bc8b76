//! Coalescing. A web is a set of values that phis and tied operands connect and that are never live together. It starts
//! as one bundle, and its values share a slot.
//!
//! Joining compares the ranges of both webs, so a web's ranges never overlap. That is what lets one register or one slot hold
//! all its values in turn. A value with a recipe joins none, since it has no slot.

use irkit_ir::entity::{Lists, Table};

use super::*;

/// A web stops growing at this many ranges, which bounds the cost of joining.
const MAX_RANGES: usize = 4096;

#[derive(Default)]
pub(super) struct Webs {
    /// A union-find forest. After building, each value names its root.
    root: Table<VReg, Option<VReg>>,
    /// For a web of several values: the number of the list with all their ranges. The lists keep their memory.
    joined: Table<VReg, Option<u32>>,
    lists: Vec<Vec<Range>>,
    list_count: u32,
    /// The values of each web, as a ring.
    next_member: Table<VReg, Option<VReg>>,
    /// The webs that a phi connects with each one, with what a move would cost.
    pub partners: Lists<VReg, (VReg, f32)>,
    /// The register that a bundle of the web got last.
    pub register: Table<VReg, Option<PReg>>,
    /// From the web's first position to its last.
    pub extent: Table<VReg, (Position, Position)>,
}

impl Webs {
    #[inline]
    pub fn of(&self, mut vreg: VReg) -> VReg {
        while let Some(parent) = self.root[vreg] {
            vreg = parent;
        }
        vreg
    }

    fn ranges<'s>(&'s self, live: &'s ranges::Live, web: VReg) -> &'s [Range] {
        self.joined[web].map_or(&live.ranges[web], |list| &self.lists[list as usize])
    }

    /// Returns false if the two are live together.
    fn join(&mut self, live: &ranges::Live, first: VReg, second: VReg) -> bool {
        let ranges_of = |web: VReg| self.ranges(live, web);
        let (small, large) =
            if ranges_of(first).len() < ranges_of(second).len() { (first, second) } else { (second, first) };
        let (few, many) = (ranges_of(small), ranges_of(large));
        let place = |many: &[Range], range: &Range| many.partition_point(|other| other.end <= range.start);
        if few.len() + many.len() > MAX_RANGES
            || few.iter().any(|range| many.get(place(many, range)).is_some_and(|other| other.start < range.end))
        {
            return false;
        }
        let list = *self.joined[large].get_or_insert_with(|| {
            self.list_count += 1;
            self.lists.resize_with(self.lists.len().max(self.list_count as usize), Vec::new);
            live.ranges[large].clone_into(&mut self.lists[self.list_count as usize - 1]);
            self.list_count - 1
        });
        let mut all = std::mem::take(&mut self.lists[list as usize]);
        for range in self.ranges(live, small) {
            all.insert(place(&all, range), *range);
        }
        (self.lists[list as usize], self.root[small]) = (all, Some(large));
        let [after_small, after_large] = [small, large].map(|web| self.next_member[web].or(Some(web)));
        (self.next_member[small], self.next_member[large]) = (after_large, after_small);
        true
    }
}

impl Allocator<'_> {
    #[inline(never)]
    pub(super) fn build_webs(&mut self) {
        let (Scratch { live, webs, bundles, store, .. }, count) = (&mut *self.scratch, self.function.classes.len());
        webs.root.reset(count, None);
        webs.joined.reset(count, None);
        webs.next_member.reset(count, None);
        webs.list_count = 0;
        webs.register.reset(count, None);
        webs.extent.reset(count, (0, 0));
        let mut affinities = std::mem::take(&mut live.affinities);
        affinities.sort_by(|first, second| second.0.total_cmp(&first.0));
        affinities.retain(|&(_, first, second)| {
            let can_share = self.function.class(first) == self.function.class(second) && !live.has_recipe[first];
            let (first, second) = (webs.of(first), webs.of(second));
            first != second && can_share && !webs.join(live, first, second)
        });
        for vreg in self.function.classes.keys() {
            webs.root[vreg] = webs.root[vreg].map(|parent| webs.of(parent));
        }
        let root = |vreg: VReg| webs.root[vreg].unwrap_or(vreg);
        let pairs = affinities.iter().flat_map(|&(cost, first, second)| {
            [(root(first), (root(second), cost)), (root(second), (root(first), cost))]
        });
        webs.partners.rebuild(count, pairs);
        bundles.clear();
        store.ranges.clear();
        store.uses.clear();
        for web in self.function.classes.keys() {
            let Scratch { webs, live, store, .. } = &mut *self.scratch;
            let own = if webs.root[web].is_none() { webs.ranges(live, web) } else { continue };
            let (Some(first), Some(last)) = (own.first(), own.last()) else { continue };
            let (extent, first_range, first_use) = ((first.start, last.end), store.ranges.len(), store.uses.len());
            store.ranges.extend(own.iter().copied());
            let others = std::iter::successors(webs.next_member[web], |&member| webs.next_member[member]);
            store.uses.extend(live.uses[web].iter().copied());
            others
                .take_while(|&member| member != web)
                .for_each(|member| store.uses.extend_from_slice(&live.uses[member]));
            store.uses[first_use..].sort_unstable_by_key(|found| found.at);
            webs.extent[web] = extent;
            let (ranges, uses) = (Span::since(first_range, &store.ranges), Span::since(first_use, &store.uses));
            self.start_bundle(Bundle {
                ranges,
                uses,
                web,
                stage: Stage::Loops(0),
                density: 0.0,
                register: None,
                evictions: 0,
            });
        }
        self.scratch.live.affinities = affinities;
    }
}
