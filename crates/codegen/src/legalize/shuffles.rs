//! `shufflevector`, as shuffles that each make one register from at most two. The registers of the sources and of the
//! result may have different lengths.

use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use super::forms::lane_count;
use super::{Legalizer, Outcome, Site, Values};
use crate::isa::shuffle_lanes;

type Lanes = SmallVec<[Option<u32>; 16]>;

/// With more, moving each lane alone is as fast.
const MAX_SOURCES: usize = 4;

impl Legalizer<'_> {
    pub(super) fn shuffle_rule(&self, site: &Site) -> Outcome {
        let (sources, source_type) = ([site.operands[0], site.operands[1]], self.type_of(site.operands[0]));
        let (original, source_lanes) = (shuffle_lanes(self.constants, site.operands[2]), lane_count(source_type));
        let (from, to) = (self.part_type(source_type, 0), self.part_type(site.ty, 0));
        let has_lengths = self.facts.vectors.longest > self.facts.vectors.shortest;
        let Some((from_lanes, to_lanes)) = from.lanes().zip(to.lanes()).filter(|_| from == to || has_lengths) else {
            return Outcome::Replaced(self.gather_lanes(site.ty, &sources, &original));
        };
        if has_lengths && let Some(mask) = self.shuffle_noted(site, &original) {
            return Outcome::Replaced(mask);
        }
        // From here on, lanes count through whole registers.
        let per_source = source_lanes.div_ceil(from_lanes);
        let renumber = |lane: u32| lane / source_lanes * per_source * from_lanes + lane % source_lanes;
        let mut mask: Lanes = original.iter().map(|lane| lane.map(renumber)).collect();
        mask.resize(mask.len().max(to_lanes as usize), None);
        let part = |number: u32| self.part(sources[(number / per_source) as usize], (number % per_source) as usize);
        let is_whole = source_type == from && site.ty == to;
        let is_direct = from.scalar() != Type::I1 || from == to && !self.facts.vectors.has_mask_registers;
        let (mut results, mut previous) = (Values::new(), None);
        for (mask, original) in mask.chunks(to_lanes as usize).zip(original.chunks(to_lanes as usize)) {
            let mut used: SmallVec<[u32; 4]> = mask.iter().flatten().map(|lane| lane / from_lanes).collect();
            used.sort_unstable();
            used.dedup();
            let is_in_place = from == to
                && mask.iter().zip(0..).all(|(lane, index)| lane.is_none_or(|lane| lane % from_lanes == index));
            let is_repeated = previous.replace(mask) == Some(mask);
            results.push(match used[..] {
                _ if is_repeated => results[results.len() - 1],
                [] => self.constants.poison(to),
                [only] if is_in_place => part(only),
                _ if is_whole && !is_direct => self.shuffle_masks(to, sources, mask),
                _ if is_whole && self.isa.selects_shuffle(from, mask) => return Outcome::Kept,
                [_] | [_, _] if !is_whole => self.shuffle_pair(&used, mask, &part),
                [_, _, _, ..] if let Some(merged) = self.merge_sources(&used, mask, &part) => merged,
                _ => self.gather_lanes(to, &sources, original),
            });
        }
        Outcome::Replaced(self.assemble(site.ty, &results))
    }

    /// Lanes of a mask that was [noted](super::masks) in lanes of another width are taken from those.
    fn shuffle_noted(&self, site: &Site, mask: &[Option<u32>]) -> Option<Value> {
        let noted = self.noted_lanes(site.operands[0])?;
        let is_from_first = mask.iter().flatten().all(|&lane| lane < lane_count(self.type_of(noted)));
        is_from_first.then(|| self.is_negative(self.shuffle(noted, noted, mask.iter().copied())))
    }

    /// The lanes that come from one or two registers, and any others.
    fn shuffle_pair(&self, pair: &[u32], mask: &[Option<u32>], part: &dyn Fn(u32) -> Value) -> Value {
        let count = lane_count(self.type_of(part(pair[0])));
        let place =
            |lane: u32| Some(pair.iter().position(|&source| source == lane / count)? as u32 * count + lane % count);
        self.shuffle(part(pair[0]), part(pair[pair.len() - 1]), mask.iter().map(|lane| lane.and_then(place)))
    }

    /// Legal masks whose lanes differ in width, or are bits, move as bytes.
    fn shuffle_masks(&self, ty: Type, sources: [Value; 2], mask: &[Option<u32>]) -> Value {
        if self.facts.vectors.has_mask_registers
            && let Some(moved) = self.shuffle_bits(ty, sources, mask)
        {
            return moved;
        }
        let [first, second] =
            sources.map(|source| self.resize(source, self.type_of(source).with_scalar(Type::I8), true));
        self.is_negative(self.shuffle(first, second, mask.iter().copied()))
    }

    /// A shuffle of several registers as one of two for each further one, if the target has all those.
    fn merge_sources(&self, used: &[u32], mask: &[Option<u32>], part: &dyn Fn(u32) -> Value) -> Option<Value> {
        let (ty, count) = (self.type_of(part(used[0])), mask.len() as u32);
        if self.facts.vectors.longest > self.facts.vectors.shortest {
            // Such a machine mixes two registers in one step, so each pair is put in place by itself.
            let merge = |merged: Option<Value>, pair: &[u32]| {
                let placed = self.shuffle_pair(pair, mask, part);
                let choose = |(lane, index): (&Option<u32>, u32)| {
                    lane.map(|lane| if pair.contains(&(lane / lane_count(ty))) { count + index } else { index })
                };
                Some(merged.map_or(placed, |merged| self.shuffle(merged, placed, mask.iter().zip(0..).map(choose))))
            };
            return used.chunks(2).fold(None, merge);
        }
        let step = |at: usize| {
            let place = |(lane, index): (&Option<u32>, u32)| {
                let (source, lane) =
                    (used.iter().position(|&source| source == lane.unwrap_or(0) / count)?, (*lane)? % count);
                (source <= at).then_some(if source == at {
                    lane + count
                } else if at == 1 {
                    lane
                } else {
                    index
                })
            };
            mask.iter().zip(0..).map(place).collect::<Lanes>()
        };
        let later = 1..used.len();
        (used.len() <= MAX_SOURCES && later.clone().all(|at| self.isa.selects_shuffle(ty, &step(at))))
            .then(|| later.fold(part(used[0]), |merged, at| self.shuffle(merged, part(used[at]), step(at).into_iter())))
    }

    fn gather_lanes(&self, ty: Type, sources: &[Value], mask: &[Option<u32>]) -> Value {
        let count = lane_count(self.type_of(sources[0]));
        let mut known = rustc_hash::FxHashMap::default();
        let mut pick =
            |lane: u32| *known.entry(lane).or_insert_with(|| self.lane(sources[(lane / count) as usize], lane % count));
        let padded = mask.iter().chain(std::iter::repeat(&None)).take(lane_count(ty) as usize);
        self.vector_of(
            ty,
            &padded.map(|lane| lane.map_or_else(|| self.constants.poison(ty.scalar()), &mut pick)).collect::<Values>(),
        )
    }
}
