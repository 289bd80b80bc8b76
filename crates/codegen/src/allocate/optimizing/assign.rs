//! Gives bundles their registers in the order of a queue.

use super::*;

/// Added to a bundle's length, so that the shortest do not look far denser than short ones.
const LENGTH_BIAS: f32 = 12.0;
/// A bundle evicts at most this many ranges, and is evicted at most this often before it is split.
const MAX_CONFLICTS: usize = 24;
const MAX_EVICTIONS: u8 = 3;
/// Hints are looked for among this many uses.
const MAX_HINTS: usize = 32;

/// From the last to be taken to the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    /// It found no register, and is split once all that is in its way is known. The densest go first.
    Failed,
    /// Within one block, in the order of the code.
    Local,
    /// The longest first, since short bundles fit in the gaps.
    Global,
    Minimal,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(Lane, u32, BundleId);

impl Bundle {
    fn length(&self) -> u32 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }
}

impl Allocator<'_> {
    /// Adds a bundle that has no register and is not in the queue.
    pub(super) fn add_bundle(&mut self, mut bundle: Bundle) -> BundleId {
        let is_one_use = bundle.ranges.len() == 1
            && bundle.uses.iter().any(|found| {
                let (start, end) = found.span();
                found.needs_register && start <= bundle.ranges[0].start && bundle.ranges[0].end <= end
            });
        if is_one_use {
            bundle.stage = Stage::Minimal;
        }
        let cost: f32 = bundle.uses.iter().map(|found| found.weight).sum();
        bundle.density =
            if is_one_use { f32::INFINITY } else { cost / (bundle.length() as f32 / STEP as f32 + LENGTH_BIAS) };
        self.scratch.bundles.push(bundle)
    }

    pub(super) fn is_local(&self, bundle: &Bundle) -> bool {
        let live = &self.scratch.live;
        live.block_at(bundle.ranges[0].start) == live.block_at(bundle.ranges[bundle.ranges.len() - 1].end - 1)
    }

    pub(super) fn enqueue(&mut self, id: BundleId) {
        let bundle = &self.scratch.bundles[id];
        let turn = match bundle.stage {
            Stage::Minimal => Turn(Lane::Minimal, 0, id),
            _ if self.is_local(bundle) => Turn(Lane::Local, !bundle.ranges[0].start, id),
            _ => Turn(Lane::Global, bundle.length(), id),
        };
        self.scratch.queue.push(turn);
    }

    pub(super) fn assign_all(&mut self) {
        while let Some(Turn(lane, _, id)) = self.scratch.queue.pop() {
            let bundle = &self.scratch.bundles[id];
            let free =
                self.class(bundle.web).avoiding(self.scratch.occupancy.taken.over(&bundle.ranges) | self.reserved);
            if free != Units::NONE {
                self.assign(id, self.choose(bundle, free));
            } else if lane == Lane::Failed {
                self.split(id);
            } else if let Some(register) = self.cheapest_to_evict(bundle) {
                self.evict(id, register);
                self.assign(id, register);
            } else {
                assert!(bundle.stage != Stage::Minimal, "an instruction has fewer operands than a class has registers");
                let turn = Turn(Lane::Failed, bundle.density.to_bits(), id);
                self.scratch.queue.push(turn);
            }
        }
    }

    pub(super) fn assign(&mut self, id: BundleId, register: PReg) {
        let units = self.class(self.scratch.bundles[id].web).units(register);
        let bundle = &mut self.scratch.bundles[id];
        bundle.register = Some(register);
        self.scratch.occupancy.occupy(&bundle.ranges, units, id);
        self.scratch.webs.register[bundle.web] = Some(register);
        self.function.frame.written |= units;
    }

    /// The one of some registers that saves the most moves, or else costs the least.
    pub(super) fn choose(&self, bundle: &Bundle, free: Units) -> PReg {
        let webs = &self.scratch.webs;
        // Saving a register in the prologue costs more than the odd move.
        let cheap = free & (!self.registers.callee_saved | self.function.frame.written);
        let of_use = |found: &Use| match found.hint {
            Hint::None => None,
            Hint::Register(register) => Some((register, found.weight)),
            Hint::Partner(other) => Some((webs.register[webs.of(other)]?, found.weight)),
            Hint::Neighbor(other) => Some((webs.register[webs.of(other)]?, found.weight / 16.0)),
        };
        let of_partners = webs.partners[bundle.web]
            .iter()
            .take(MAX_HINTS)
            .filter_map(|&(other, cost)| Some((webs.register[other]?, cost)));
        let of_siblings = webs.register[bundle.web].map(|register| (register, 1.0));
        let mut votes = SmallVec::<[(PReg, f32); 8]>::new();
        for (register, weight) in
            bundle.uses.iter().take(MAX_HINTS).filter_map(of_use).chain(of_partners).chain(of_siblings)
        {
            match votes.iter_mut().find(|vote| vote.0 == register) {
                Some(vote) => vote.1 += weight,
                None if free.contains(register) => votes.push((register, weight)),
                None => {}
            }
        }
        let hinted = votes.iter().max_by(|first, second| first.1.total_cmp(&second.1)).map(|vote| vote.0);
        let tiers = [cheap & !self.registers.callee_saved, cheap, free];
        hinted.or_else(|| tiers.into_iter().find_map(Units::first)).expect("a register is free")
    }

    /// The register in which the densest bundle in the way is the least dense, if that is less than this one.
    fn cheapest_to_evict(&self, bundle: &Bundle) -> Option<PReg> {
        let (class, Scratch { occupancy, bundles, .. }) = (self.class(bundle.web), &*self.scratch);
        if bundle.evictions >= MAX_EVICTIONS {
            return None;
        }
        let (mut best, mut limit) = (None, bundle.density);
        for register in class.avoiding(occupancy.fixed.over(&bundle.ranges) | self.reserved).iter() {
            let mut conflicts = occupancy.conflicts(&bundle.ranges, class.units(register)).enumerate();
            let densest = conflicts.try_fold(0.0f32, |densest, (count, other)| {
                Some(densest.max(bundles[other].density)).filter(|&densest| densest < limit && count < MAX_CONFLICTS)
            });
            if let Some(densest) = densest {
                (best, limit) = (Some(register), densest);
            }
        }
        best
    }

    fn evict(&mut self, id: BundleId, register: PReg) {
        let bundle = &self.scratch.bundles[id];
        let others: SmallVec<[BundleId; 8]> =
            self.scratch.occupancy.conflicts(&bundle.ranges, self.class(bundle.web).units(register)).collect();
        for other in others {
            let class = self.class(self.scratch.bundles[other].web);
            let evicted = &mut self.scratch.bundles[other];
            if let Some(register) = evicted.register.take() {
                evicted.evictions += 1;
                self.scratch.occupancy.vacate(&evicted.ranges, class.units(register));
                self.enqueue(other);
            }
        }
    }
}
