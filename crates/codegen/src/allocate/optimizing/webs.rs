//! Coalescing. A web is a set of values that phis and tied operands connect and that are never live together. It starts
//! as one bundle, and its values share a slot.

use irkit_ir::entity::{Lists, Table};

use super::*;

/// A web stops growing at this many ranges, which bounds the cost of joining.
const MAX_RANGES: usize = 4096;

#[derive(Default)]
pub(super) struct Webs {
    /// A union-find forest. After building, each value names its root.
    root: Table<VReg, Option<VReg>>,
    /// The ranges of each web that has several values.
    joined: Table<VReg, Vec<Range>>,
    members: Lists<VReg, VReg>,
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

    /// Returns false if the two are live together.
    fn join(&mut self, live: &ranges::Live, first: VReg, second: VReg) -> bool {
        let ranges_of = |web: VReg| if self.joined[web].is_empty() { &live.ranges[web] } else { &self.joined[web][..] };
        let (small, large) =
            if ranges_of(first).len() < ranges_of(second).len() { (first, second) } else { (second, first) };
        let (few, many) = (ranges_of(small), ranges_of(large));
        let place = |many: &[Range], range: &Range| many.partition_point(|other| other.end <= range.start);
        if few.len() + many.len() > MAX_RANGES
            || few.iter().any(|range| many.get(place(many, range)).is_some_and(|other| other.start < range.end))
        {
            return false;
        }
        let (few, mut all) = (std::mem::take(&mut self.joined[small]), std::mem::take(&mut self.joined[large]));
        if all.is_empty() {
            all.extend_from_slice(&live.ranges[large]);
        }
        for range in if few.is_empty() { &live.ranges[small] } else { &few[..] } {
            all.insert(place(&all, range), *range);
        }
        (self.joined[large], self.root[small]) = (all, Some(large));
        true
    }
}

impl Allocator<'_> {
    pub(super) fn build_webs(&mut self) {
        let (Scratch { live, webs, bundles, .. }, count) = (&mut *self.scratch, self.function.classes.len());
        webs.root.reset(count, None);
        webs.joined.reset(count, Vec::new());
        webs.register.reset(count, None);
        webs.extent.reset(count, (0, 0));
        let mut affinities = std::mem::take(&mut live.affinities);
        affinities.sort_by(|first, second| second.0.total_cmp(&first.0));
        affinities.retain(|&(_, first, second)| {
            let can_share = self.function.class(first) == self.function.class(second)
                && !self.function.recipes.contains_key(&first);
            let (first, second) = (webs.of(first), webs.of(second));
            first != second && can_share && !webs.join(live, first, second)
        });
        let values = || self.function.classes.keys().filter(|&vreg| !live.ranges[vreg].is_empty());
        for vreg in values() {
            webs.root[vreg] = Some(webs.of(vreg)).filter(|&root| root != vreg);
        }
        let root = |vreg: VReg| webs.root[vreg].unwrap_or(vreg);
        let pairs = affinities.iter().flat_map(|&(cost, first, second)| {
            [(root(first), (root(second), cost)), (root(second), (root(first), cost))]
        });
        webs.partners.rebuild(count, pairs);
        let all: Vec<(VReg, VReg)> = values().map(|vreg| (root(vreg), vreg)).collect();
        webs.members.rebuild(count, all.iter().copied());
        bundles.clear();
        for &(web, _) in all.iter().filter(|pair| pair.0 == pair.1) {
            let (webs, live) = (&mut self.scratch.webs, &self.scratch.live);
            let ranges: SmallVec<[Range; 2]> = if webs.joined[web].is_empty() {
                live.ranges[web].into()
            } else {
                std::mem::take(&mut webs.joined[web]).into()
            };
            let mut uses: SmallVec<[Use; 3]> =
                webs.members[web].iter().flat_map(|&member| &live.uses[member]).copied().collect();
            uses.sort_unstable_by_key(|found| found.at);
            webs.extent[web] = (ranges[0].start, ranges[ranges.len() - 1].end);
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
