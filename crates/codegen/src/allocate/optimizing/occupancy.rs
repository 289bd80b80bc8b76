//! Which register units are taken at each position, and by whom.

use super::{BundleId, Position, Range};
use crate::machine::Units;

const CHUNK: usize = 32;

/// A set of units for each position. One query answers for all registers, and a long range costs a word for each chunk.
#[derive(Default)]
pub(super) struct Masks {
    /// What is taken at a position is in its own mask or in its chunk's `throughout`.
    fine: Vec<Units>,
    chunks: Vec<Chunk>,
}

#[derive(Clone, Copy)]
struct Chunk {
    throughout: Units,
    somewhere: Units,
}

#[inline]
fn union(masks: &[Units]) -> Units {
    masks.iter().fold(Units::NONE, |all, &mask| all | mask)
}

/// The chunks that lie wholly between two positions.
#[inline]
fn inner_chunks(start: usize, end: usize) -> std::ops::Range<usize> {
    start.div_ceil(CHUNK)..end / CHUNK
}

impl Masks {
    fn reset(&mut self, positions: usize) {
        self.chunks.clear();
        self.chunks.resize(positions / CHUNK + 1, Chunk { throughout: Units::NONE, somewhere: Units::NONE });
        self.fine.clear();
        self.fine.resize(self.chunks.len() * CHUNK, Units::NONE);
    }

    #[inline]
    pub fn between(&self, start: Position, end: Position) -> Units {
        let (start, end) = (start as usize, end as usize);
        if start >= end {
            return Units::NONE;
        }
        let (inner, outer) = (
            inner_chunks(start, end),
            self.chunks[start / CHUNK].throughout | self.chunks[(end - 1) / CHUNK].throughout,
        );
        if inner.is_empty() {
            return outer | union(&self.fine[start..end]);
        }
        let ends = outer | union(&self.fine[start..inner.start * CHUNK]) | union(&self.fine[inner.end * CHUNK..end]);
        self.chunks[inner].iter().fold(ends, |all, chunk| all | chunk.somewhere)
    }

    #[inline]
    pub fn over(&self, ranges: &[Range]) -> Units {
        ranges.iter().fold(Units::NONE, |all, range| all | self.between(range.start, range.end))
    }

    /// Changes the fewest masks that cover exactly some positions.
    #[inline(always)]
    fn change(&mut self, start: usize, end: usize, change: impl Fn(&mut Units) + Copy) {
        let inner = inner_chunks(start, end);
        if inner.is_empty() {
            return self.fine[start..end].iter_mut().for_each(change);
        }
        self.fine[start..inner.start * CHUNK].iter_mut().for_each(change);
        self.fine[inner.end * CHUNK..end].iter_mut().for_each(change);
        for chunk in &mut self.chunks[inner] {
            change(&mut chunk.throughout);
            change(&mut chunk.somewhere);
        }
    }

    #[inline]
    fn add(&mut self, start: Position, end: Position, units: Units) {
        let (start, end) = (start as usize, end as usize);
        self.change(start, end, |mask| *mask |= units);
        self.chunks[start / CHUNK].somewhere |= units;
        self.chunks[(end - 1) / CHUNK].somewhere |= units;
    }

    /// Undoes an `add` of the same positions, where nothing else had these units.
    fn remove(&mut self, start: Position, end: Position, units: Units) {
        let (start, end) = (start as usize, end as usize);
        self.change(start, end, |mask| *mask &= !units);
        for index in [start / CHUNK, (end - 1) / CHUNK] {
            self.chunks[index].somewhere = self.chunks[index].throughout | union(&self.fine[index * CHUNK..][..CHUNK]);
        }
    }
}

/// A stretch in which a bundle has some units. It has none once it is evicted.
#[derive(Clone, Copy)]
struct Tenancy {
    units: Units,
    start: Position,
    end: Position,
    bundle: BundleId,
    /// The next one that ends in the same chunk.
    next: u32,
}

const NO_TENANCY: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Occupancy {
    /// By fixed operands and clobbers.
    pub fixed: Masks,
    /// By those and by bundles.
    pub taken: Masks,
    tenancies: Vec<Tenancy>,
    /// For each chunk: all units whose tenancy has ever ended in it, and the latest of those tenancies.
    endings: Vec<(Units, u32)>,
}

impl Occupancy {
    pub fn reset(&mut self, positions: usize) {
        self.fixed.reset(positions);
        self.tenancies.clear();
        self.endings.clear();
        self.endings.resize(self.fixed.chunks.len(), (Units::NONE, NO_TENANCY));
    }

    #[inline]
    pub fn reserve(&mut self, start: Position, end: Position, units: Units) {
        self.fixed.add(start, end, units);
    }

    /// After the last reservation.
    pub fn open(&mut self) {
        self.taken.fine.clone_from(&self.fixed.fine);
        self.taken.chunks.clone_from(&self.fixed.chunks);
    }

    pub fn occupy(&mut self, ranges: &[Range], units: Units, bundle: BundleId) {
        for (start, end) in joined(ranges) {
            self.taken.add(start, end, units);
            let ending = &mut self.endings[(end - 1) as usize / CHUNK];
            self.tenancies.push(Tenancy { units, start, end, bundle, next: ending.1 });
            *ending = (ending.0 | units, self.tenancies.len() as u32 - 1);
        }
    }

    pub fn vacate(&mut self, ranges: &[Range], units: Units, bundle: BundleId) {
        for (start, end) in joined(ranges) {
            self.taken.remove(start, end, units);
            let mut next = self.endings[(end - 1) as usize / CHUNK].1;
            while let Some(tenancy) = self.tenancies.get_mut(next as usize) {
                if tenancy.bundle == bundle {
                    tenancy.units = Units::NONE;
                }
                next = tenancy.next;
            }
        }
    }

    /// Visits the bundles that have any of some units somewhere in these ranges, where none of those is reserved. One may
    /// come more than once. `visit` gets all the units of each, and returns those that are still wanted.
    pub fn conflicts(&self, ranges: &[Range], mut wanted: Units, mut visit: impl FnMut(Units, BundleId) -> Units) {
        for (start, end) in joined(ranges) {
            // Past the range's end, only the tenants of its last position are still to be found.
            let (last, mut unseen) = ((end - 1) as usize / CHUNK, self.taken.between(end - 1, end));
            for (index, &(ended, mut next)) in self.endings.iter().enumerate().skip(start as usize / CHUNK) {
                let sought = if index <= last { wanted } else { wanted & unseen };
                if sought.is_empty() {
                    break;
                }
                while let Some(tenancy) = self.tenancies.get(next as usize).filter(|_| ended.intersects(sought)) {
                    if tenancy.units.intersects(wanted) && tenancy.start < end && start < tenancy.end {
                        wanted = visit(tenancy.units, tenancy.bundle);
                        unseen &= if tenancy.end >= end { !tenancy.units } else { Units::ALL };
                    }
                    next = tenancy.next;
                }
            }
            if wanted.is_empty() {
                return;
            }
        }
    }
}

/// The stretches that ranges cover without a gap.
#[inline]
fn joined(ranges: &[Range]) -> impl Iterator<Item = (Position, Position)> {
    ranges.chunk_by(|first, second| first.end == second.start).map(|run| (run[0].start, run[run.len() - 1].end))
}
