//! Gives bundles their registers in the order of a queue.
//!
//! The queue runs dry. A bundle evicts only less dense ones, and none once it has been evicted a few times itself, so each is
//! queued a bounded number of times before it is [split](super::split).

use super::*;

/// Added to a bundle's length, so that the shortest do not look far denser than short ones.
const LENGTH_BIAS: f32 = 12.0;
/// A bundle evicts at most this many ranges, and is evicted at most this often before it is split.
const MAX_CONFLICTS: u8 = 24;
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

/// A lane and the priority within it, as one number that is quick to compare.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn(u64, BundleId);

impl Turn {
    fn new(lane: Lane, priority: u32, id: BundleId) -> Turn {
        Turn((lane as u64) << u32::BITS | u64::from(priority), id)
    }

    fn has_failed(&self) -> bool {
        self.0 >> u32::BITS == Lane::Failed as u64
    }
}

fn length(ranges: &[Range]) -> u32 {
    ranges.iter().map(|range| range.end - range.start).sum()
}

impl Allocator<'_> {
    /// Adds a bundle that has no register and is not in the queue.
    #[inline]
    pub(super) fn add_bundle(&mut self, mut bundle: Bundle) -> BundleId {
        let (ranges, uses) = (self.scratch.store.ranges(&bundle), self.scratch.store.uses(&bundle));
        let is_all =
            |found: &Use| found.needs_register && found.span().0 <= ranges[0].start && ranges[0].end <= found.span().1;
        let (length, cost) = (length(ranges), uses.iter().map(|found| found.weight).sum::<f32>());
        (bundle.stage, bundle.density) = match ranges.len() == 1 && length <= STEP && uses.iter().any(is_all) {
            true => (Stage::Minimal, f32::INFINITY),
            false => (bundle.stage, cost / (length as f32 / STEP as f32 + LENGTH_BIAS)),
        };
        self.scratch.bundles.push(bundle)
    }

    #[inline]
    pub(super) fn is_local(&self, bundle: &Bundle) -> bool {
        let (live, ranges) = (&self.scratch.live, self.scratch.store.ranges(bundle));
        live.block_at(ranges[0].start) == live.block_at(ranges[ranges.len() - 1].end - 1)
    }

    pub(super) fn enqueue(&mut self, id: BundleId) {
        let bundle = &self.scratch.bundles[id];
        let ranges = self.scratch.store.ranges(bundle);
        let turn = match bundle.stage {
            Stage::Minimal => Turn::new(Lane::Minimal, 0, id),
            _ if self.is_local(bundle) => Turn::new(Lane::Local, !ranges[0].start, id),
            _ => Turn::new(Lane::Global, length(ranges), id),
        };
        self.scratch.queue.push(turn);
    }

    #[inline(never)]
    pub(super) fn assign_all(&mut self) {
        while let Some(turn @ Turn(_, id)) = self.scratch.queue.pop() {
            let bundle = &self.scratch.bundles[id];
            let free = self
                .class(bundle.web)
                .avoiding(self.scratch.occupancy.taken.over(self.scratch.store.ranges(bundle)) | self.reserved);
            if free != Units::NONE {
                self.assign(id, self.choose(bundle, free));
            } else if turn.has_failed() {
                self.split(id);
            } else if let Some(register) = self.cheapest_to_evict(bundle) {
                self.evict(id, register);
                self.assign(id, register);
            } else {
                assert!(bundle.stage != Stage::Minimal, "an instruction has fewer operands than a class has registers");
                let turn = Turn::new(Lane::Failed, bundle.density.to_bits(), id);
                self.scratch.queue.push(turn);
            }
        }
    }

    pub(super) fn assign(&mut self, id: BundleId, register: PReg) {
        let units = self.class(self.scratch.bundles[id].web).units(register);
        let bundle = &mut self.scratch.bundles[id];
        bundle.register = Some(register);
        self.scratch.occupancy.occupy(self.scratch.store.ranges(bundle), units, id);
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
        let mut votes = SmallVec::<[(PReg, f32); 8]>::new();
        let mut vote = |(register, weight): (PReg, f32)| {
            if free.contains(register) {
                match votes.iter_mut().find(|vote| vote.0 == register) {
                    Some(vote) => vote.1 += weight,
                    None => votes.push((register, weight)),
                }
            }
        };
        self.scratch.store.uses(bundle).iter().take(MAX_HINTS).filter_map(of_use).for_each(&mut vote);
        let partners = webs.partners[bundle.web].iter().take(MAX_HINTS);
        partners.filter_map(|&(other, cost)| Some((webs.register[other]?, cost))).for_each(&mut vote);
        webs.register[bundle.web].into_iter().for_each(|of_sibling| vote((of_sibling, 1.0)));
        let hinted = votes.iter().max_by(|first, second| first.1.total_cmp(&second.1)).map(|vote| vote.0);
        let tiers = [cheap & !self.registers.callee_saved, cheap, free];
        hinted.or_else(|| tiers.into_iter().find_map(Units::first)).expect("a register is free")
    }

    /// The register in which the densest bundle in the way is the least dense, if that is less than this one.
    fn cheapest_to_evict(&self, bundle: &Bundle) -> Option<PReg> {
        let (class, Scratch { occupancy, bundles, store, .. }) = (self.class(bundle.web), &*self.scratch);
        if bundle.evictions >= MAX_EVICTIONS {
            return None;
        }
        let mut candidates = class.avoiding(occupancy.fixed.over(store.ranges(bundle)) | self.reserved);
        let units_of = |registers: Units| registers.iter().map(|register| class.units(register)).collect();
        // For each register: how many are in its way, and the densest of them.
        let (mut found, mut wanted) = ([(0u8, 0.0f32); Units::CAPACITY], units_of(candidates));
        occupancy.conflicts(store.ranges(bundle), wanted, |units, other| {
            for register in (candidates & (units | units.lowered(class.width - 1))).iter() {
                let (count, densest) = &mut found[register.0 as usize];
                (*count, *densest) = (*count + 1, densest.max(bundles[other].density));
                if *densest >= bundle.density || *count > MAX_CONFLICTS {
                    candidates &= !register.bit();
                    wanted = units_of(candidates);
                }
            }
            wanted
        });
        let densest = |register: &PReg| found[register.0 as usize].1;
        candidates
            .iter()
            .filter(|register| densest(register) < bundle.density)
            .min_by(|first, second| densest(first).total_cmp(&densest(second)))
    }

    fn evict(&mut self, id: BundleId, register: PReg) {
        let (bundle, mut others) = (&self.scratch.bundles[id], SmallVec::<[BundleId; 8]>::new());
        let units = self.class(bundle.web).units(register);
        self.scratch.occupancy.conflicts(self.scratch.store.ranges(bundle), units, |_, other| {
            others.push(other);
            units
        });
        for other in others {
            let class = self.class(self.scratch.bundles[other].web);
            let evicted = &mut self.scratch.bundles[other];
            if let Some(register) = evicted.register.take() {
                evicted.evictions += 1;
                self.scratch.occupancy.vacate(self.scratch.store.ranges(evicted), class.units(register), other);
                self.enqueue(other);
            }
        }
    }
}
