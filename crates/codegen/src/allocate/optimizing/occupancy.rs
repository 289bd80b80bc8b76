//! Which register units are taken at each position, and by whom.

use std::collections::BTreeMap;

use super::{BundleId, Position, Range};
use crate::machine::Units;

const CHUNK: usize = 32;

/// A set of units for each position, with a summary for each chunk. One query answers for all registers.
#[derive(Default)]
pub(super) struct Masks {
    fine: Vec<Units>,
    coarse: Vec<Units>,
}

fn union(masks: &[Units]) -> Units {
    masks.iter().fold(Units::NONE, |all, &mask| all | mask)
}

impl Masks {
    fn reset(&mut self, positions: usize) {
        self.coarse.clear();
        self.coarse.resize(positions / CHUNK + 1, Units::NONE);
        self.fine.clear();
        self.fine.resize(self.coarse.len() * CHUNK, Units::NONE);
    }

    #[inline]
    pub fn between(&self, start: Position, end: Position) -> Units {
        let (start, end) = (start as usize, end as usize);
        let (first, last) = (start.div_ceil(CHUNK), end / CHUNK);
        if first >= last {
            return union(&self.fine[start..end]);
        }
        union(&self.fine[start..first * CHUNK])
            | union(&self.coarse[first..last])
            | union(&self.fine[last * CHUNK..end])
    }

    pub fn over(&self, ranges: &[Range]) -> Units {
        ranges.iter().fold(Units::NONE, |all, range| all | self.between(range.start, range.end))
    }

    fn add(&mut self, start: Position, end: Position, units: Units) {
        let (start, end) = (start as usize, end as usize);
        self.fine[start..end]
            .iter_mut()
            .chain(&mut self.coarse[start / CHUNK..end.div_ceil(CHUNK)])
            .for_each(|mask| *mask |= units);
    }

    fn remove(&mut self, start: Position, end: Position, units: Units) {
        let (start, end) = (start as usize, end as usize);
        self.fine[start..end].iter_mut().for_each(|mask| *mask &= !units);
        (start / CHUNK..end.div_ceil(CHUNK))
            .for_each(|chunk| self.coarse[chunk] = union(&self.fine[chunk * CHUNK..][..CHUNK]));
    }
}

#[derive(Default)]
pub(super) struct Occupancy {
    /// By fixed operands and clobbers.
    pub fixed: Masks,
    /// By those and by bundles.
    pub taken: Masks,
    /// For each unit, by the end of a range: its start and its bundle.
    owners: Vec<BTreeMap<Position, (Position, BundleId)>>,
}

impl Occupancy {
    pub fn reset(&mut self, positions: usize) {
        self.fixed.reset(positions);
        self.taken.reset(positions);
        self.owners.resize_with(Units::CAPACITY, BTreeMap::new);
        self.owners.iter_mut().filter(|owners| !owners.is_empty()).for_each(BTreeMap::clear);
    }

    pub fn reserve(&mut self, start: Position, end: Position, units: Units) {
        self.fixed.add(start, end, units);
        self.taken.add(start, end, units);
    }

    pub fn occupy(&mut self, ranges: &[Range], units: Units, bundle: BundleId) {
        for (start, end) in joined(ranges) {
            self.taken.add(start, end, units);
            units.iter().for_each(|unit| _ = self.owners[unit.0 as usize].insert(end, (start, bundle)));
        }
    }

    pub fn vacate(&mut self, ranges: &[Range], units: Units) {
        for (start, end) in joined(ranges) {
            self.taken.remove(start, end, units);
            units.iter().for_each(|unit| _ = self.owners[unit.0 as usize].remove(&end));
        }
    }

    /// The bundles that are in these units somewhere in these ranges. One may come more than once.
    pub fn conflicts<'a>(&'a self, ranges: &'a [Range], units: Units) -> impl Iterator<Item = BundleId> + 'a {
        units.iter().flat_map(move |unit| {
            joined(ranges).flat_map(move |(start, end)| {
                let later = self.owners[unit.0 as usize].range(start + 1..).map(|owner| *owner.1);
                later.take_while(move |owner| owner.0 < end).map(|owner| owner.1)
            })
        })
    }
}

/// The stretches that ranges cover without a gap.
fn joined(ranges: &[Range]) -> impl Iterator<Item = (Position, Position)> {
    ranges.chunk_by(|first, second| first.end == second.start).map(|run| (run[0].start, run[run.len() - 1].end))
}
