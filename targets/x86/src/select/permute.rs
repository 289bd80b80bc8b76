//! `shufflevector` with AVX, where every shuffle can be selected. Like [the older ones](super::shuffle) it is planned on
//! bytes. Most instructions work within each *block* of 16 bytes, so a shuffle across blocks is taken apart into one
//! that moves whole words or blocks, and one within blocks.
//!
//! `bytes` always has the current length, and its numbers count on through the second source from that length.

use irkit_codegen::machine::VReg;
use irkit_ir::{Op, Type, Value};

use super::build::{Input, Lower};
use super::float::in_literal;
use super::lengths::vector_length;
use super::shuffle::{Lanes, Shuffle, Source, control, group_of, matches, widened};
use super::vector::{by_size, lane_size};
use crate::forms::Masking;
use crate::registers::vector_class;
use crate::rows::Code::*;

type Bytes<'a> = &'a [Option<u32>];

/// The same shuffle on lanes of `size` bytes, if they move whole.
fn in_lanes_of(bytes: Bytes, size: u32) -> Option<Lanes> {
    (0..size.ilog2()).try_fold(Lanes::from_slice(bytes), |lanes, _| widened(&lanes))
}

fn stays_in_blocks(bytes: Bytes) -> bool {
    bytes.iter().zip(0..).all(|(byte, index)| byte.is_none_or(|byte| byte % bytes.len() as u32 / 16 == index / 16))
}

/// The shuffle of one block, if all blocks have the same.
fn repeated(bytes: Bytes) -> Option<Lanes> {
    let mut block = Lanes::from_elem(None, 16);
    for (index, byte) in bytes.iter().enumerate() {
        let Some(byte) = byte.map(|byte| byte / bytes.len() as u32 * 16 + byte % 16) else { continue };
        (*block[index % 16].get_or_insert(byte) == byte).then_some(())?;
    }
    Some(block)
}

/// Only the bytes that one source gives.
fn from_source(bytes: Bytes, source: u32, length: u32) -> Lanes {
    bytes.iter().map(|byte| byte.filter(|byte| byte / length == source)).collect()
}

/// The position of an item among at most two, to which it is added if it is new.
fn seat(seats: &mut [Option<u32>], item: u32) -> Option<u32> {
    let position = seats.iter().position(|seat| seat.is_none_or(|known| known == item))?;
    seats[position] = Some(item);
    Some(position as u32)
}

impl Lower<'_, '_> {
    /// The result may be longer or shorter than the sources.
    pub fn permute_vector(&mut self, sources: [Value; 2], lanes: Bytes) -> VReg {
        let ty = self.type_of(sources[0]);
        let (size, count) = (u32::from(lane_size(ty)), ty.lanes().unwrap_or(1));
        let length = u32::from(vector_length(ty)).max(size * lanes.len() as u32);
        let start = |lane: u32| {
            let source = if sources[0] == sources[1] { 0 } else { lane / count };
            (!self.body.constants().is_undef_or_poison(sources[source as usize]) || ty.scalar() == Type::I1)
                .then_some(source * length + lane % count * size)
        };
        let mut bytes: Lanes =
            lanes.iter().flat_map(|lane| (0..size).map(move |byte| Some(start((*lane)?)? + byte))).collect();
        bytes.resize(length as usize, None);
        self.at_length(length as u8, |lower| lower.permute(sources.map(|source| Source::Part(source, 0)), &bytes))
    }

    fn permute(&mut self, sources: [Source; 2], bytes: Bytes) -> VReg {
        let length = u32::from(self.length);
        let Some(first) = bytes.iter().flatten().next().map(|byte| byte / length) else { return self.zeros() };

        let (low, high) = bytes.split_at(bytes.len() / 2);
        if length > 16
            && high.iter().all(Option::is_none)
            && let Some(half) = self.half_of_result(sources, low)
        {
            return half;
        }
        if matches(bytes, |index| first * length + index) {
            return self.source_register(sources[first as usize]);
        }
        self.spread(sources, bytes)
            .or_else(|| self.move_blocks(sources, bytes))
            .or_else(|| self.in_one_step(sources, bytes))
            .or_else(|| self.by_table(sources, bytes))
            .or_else(|| self.splice_across(sources, bytes))
            .or_else(|| self.weave_across(sources, bytes))
            .or_else(|| self.within_blocks(sources, bytes))
            .or_else(|| self.then_move_words(sources, bytes))
            .or_else(|| self.first_move_words(sources, bytes))
            .unwrap_or_else(|| self.in_steps(sources, bytes))
    }

    pub fn is_zeros(&self, source: Source) -> bool {
        matches!(source, Source::Part(value, _) if self.body.constants().is_zero(value))
    }

    /// Half of a result, if it comes from at most two halves of the sources.
    fn half_of_result(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let (half, mut used) = (bytes.len() as u32, [None; 2]);
        let mut place = |byte: u32| Some(seat(&mut used, byte / half)? * half + byte % half);
        let bytes: Lanes =
            bytes.iter().map(|byte| byte.map_or(Some(None), |byte| place(byte).map(Some))).collect::<Option<_>>()?;
        Some(self.at_length(half as u8, |lower| {
            let halves = used.map(|number| {
                let offset = (number.unwrap_or(0) % 2 * half) as u8;
                match sources[number.unwrap_or(0) as usize / 2] {
                    Source::Part(value, start) => Source::Part(value, start + offset),
                    Source::Made(whole) => Source::Made(lower.part(whole, offset)),
                }
            });
            lower.permute(halves, &bytes)
        }))
    }

    /// One lane in all.
    fn spread(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let length = u32::from(self.length);
        let mut sizes = [1, 2, 4, 8, 16].into_iter().filter(|&size| size < length);
        let (size, lane) = sizes.find_map(|size| Some((size, group_of(&in_lanes_of(bytes, size)?, 1)?)))?;
        let (source, offset, size) =
            (sources[(lane * size / length) as usize], (lane * size % length) as u8, size as u8);
        let in_register = by_size(size, &[Spread8, Spread16, Spread32, Spread64, SpreadQuarter]);
        let from_memory = match size {
            4 => LoadSpread32,
            8 if length == 16 => RepeatEven64,
            8 => LoadSpread64,
            16 if !self.has(SpreadQuarter) => LoadSpread128,
            _ => in_register,
        };
        let Source::Part(value, start) = source else {
            return (offset == 0 && size < 16 && self.has(in_register)).then(|| {
                let source = self.source_register(source);
                self.op(in_register, 0, &[source.into()])
            });
        };
        if self.has(from_memory)
            && let Some(pointer) = self.loaded_from(value, start + offset + size)
        {
            let address = self.selector.address(pointer).plus((start + offset).into());
            let place = self.memory(address);
            return Some(self.op(from_memory, 0, &[place]));
        }
        (offset == 0 && size < 16 && self.has(in_register)).then_some(())?;
        let first = match self.body.definition(value) {
            Some((Op::InsertElement, &[_, scalar, index]))
                if start == 0
                    && self.integer(index) == Some(0)
                    && self.type_of(scalar) != Type::I1
                    && lane_size(self.type_of(value)) >= size =>
            {
                match self.type_of(scalar).is_float() {
                    true => self.reg(scalar),
                    false => self.at_length(16, |lower| lower.first_lane(scalar, lane_size(lower.type_of(value)))),
                }
            }
            _ => self.source_register(source),
        };
        Some(self.op(in_register, 0, &[first.into()]))
    }

    /// Whole blocks, or halves of the longest vectors.
    fn move_blocks(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let (half, blocks) = (self.length / 2, in_lanes_of(bytes, 16).filter(|_| self.length > 16)?);
        if let Some(&[low, Some(high)]) = in_lanes_of(bytes, half.into()).as_deref() {
            let (low, upper) = (low.unwrap_or(high & 2), sources[high as usize / 2]);
            let base = sources[low as usize / 2];
            if low % 2 == 0 && self.is_zeros(upper) {
                // An instruction clears all that is past its length.
                let cleared = self.at_length(half, |lower| {
                    let base = lower.source_register(base);
                    lower.op(DoublesLoad, 0, &[base.into()])
                });
                return Some(self.as_class(cleared, vector_class(2 * half)));
            }
            if low % 2 == 0 && high % 2 == 0 {
                let (base, part) =
                    self.at_length(half, |lower| (lower.source_register(base), lower.source_input(upper)));
                return Some(self.with_part(base, part, half, half));
            }
        }
        let (low, high) = blocks.split_at(blocks.len() / 2);
        let count = blocks.len() as u32;
        let chosen = [group_of(low, count)?, group_of(high, count)?];
        if blocks.iter().zip(0..).all(|(block, index)| block.is_none_or(|block| block % count == index)) {
            return None;
        }
        let [first, second] = chosen.map(|source| self.source_register(sources[source as usize]).into());
        let bit = |index: usize| i64::from(blocks[index].unwrap_or(0) % 2);
        Some(match count {
            4 => self.op(ShuffleQuarters, 0, &[first, second, Input::Number(control(&blocks))]),
            _ if self.has(ShuffleQuarters) => {
                self.op(ShuffleQuarters, 0, &[first, second, Input::Number(bit(0) | bit(1) << 1)])
            }
            _ => self.op(PermuteHalves, 0, &[first, second, Input::Number(bit(0) | (2 + bit(1)) << 4)]),
        })
    }

    /// Each byte stays in its place.
    fn mix(&mut self, [first, second]: [VReg; 2], bytes: Bytes) -> VReg {
        let length = u32::from(self.length);
        let bytes: Lanes =
            bytes.iter().zip(0..).map(|(byte, index)| byte.map(|byte| byte / length * length + index)).collect();
        let chosen = |lanes: Bytes| -> u64 {
            lanes.iter().zip(0..).map(|(lane, index)| u64::from(*lane >= Some(lanes.len() as u32)) << index).sum()
        };
        let (size, lanes) = [4, 2, 1]
            .into_iter()
            .find_map(|size| Some((size as u8, in_lanes_of(&bytes, size)?)))
            .expect("bytes move whole");
        let words = repeated(&bytes).and_then(|block| widened(&block)).filter(|_| length < 64);
        let (code, bits) = match words {
            _ if size == 4 && length < 64 => (Blend32, chosen(&lanes)),
            Some(words) => (Blend16, chosen(&words)),
            None if self.works_on_bits(size) => {
                let bits = self.constant_bits(chosen(&lanes), lanes.len() as u8);
                let inputs = [first.into(), second.into()];
                return self
                    .masked(by_size(size, &[Move8, Move16, Move32]), 0, &inputs, bits, Masking::Keep)
                    .expect("the row has a result");
            }
            None => {
                let signs = self.lane_literal(1, bytes.iter().map(|byte| -i64::from(*byte >= Some(length))));
                let signs = self.op(VectorLoad, 0, &[signs]);
                return self.op(Choose8, 0, &[first.into(), second.into(), signs.into()]);
            }
        };
        self.op(code, 0, &[first.into(), second.into(), Input::Number(bits as i64)])
    }

    /// One instruction within blocks that needs no table, or a pack.
    fn in_one_step(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let length = u32::from(self.length);
        stays_in_blocks(bytes).then_some(())?;
        if bytes.iter().zip(0..).all(|(byte, index)| byte.is_none_or(|byte| byte % length == index)) {
            let is_coarse = in_lanes_of(bytes, 4).is_some();
            if let Some(zeros) = sources.iter().position(|&source| self.is_zeros(source)).filter(|_| !is_coarse) {
                let kept = self.lane_literal(
                    1,
                    bytes.iter().map(|byte| -i64::from(byte.is_some_and(|byte| byte / length != zeros as u32))),
                );
                let other = self.source_register(sources[1 - zeros]);
                return Some(self.op(IntegersAnd, 0, &[other.into(), kept]));
            }
            let both = sources.map(|source| self.source_register(source));
            return Some(self.mix(both, bytes));
        }
        let (block, is_single) = (repeated(bytes), group_of(bytes, length).is_some());
        match block.as_deref().and_then(Shuffle::simple) {
            Some(Shuffle::Steps(_, steps)) if steps.len() > 1 => {}
            Some(Shuffle::Quarters(lanes)) if lanes.chunks(2).any(|half| group_of(half, 4).is_none()) => {}
            Some(Shuffle::Pack(..)) if is_single => {}
            Some(plan) => return Some(self.follow(plan, sources)),
            None => {}
        }
        let mut splices = (1..16).flat_map(|distance| [(distance, 0), (distance, 1)]);
        let splice = block.and_then(|block| {
            splices.find(|&(distance, low)| matches(&block, |index| (16 * low + distance + index) % 32))
        });
        if let Some((distance, low)) = splice {
            let [high, low] = [1 - low, low].map(|source| self.source_register(sources[source as usize]).into());
            return Some(self.op(Splice8, 0, &[high, low, Input::Number(distance.into())]));
        }
        let words = in_lanes_of(bytes, 8)?;
        let alternate = |start| group_of(&words.iter().copied().skip(start).step_by(2).collect::<Lanes>(), length / 8);
        let [even, odd] =
            [alternate(0)?, alternate(1)?].map(|source| self.source_register(sources[source as usize]).into());
        let bits = words.iter().zip(0..).map(|(word, index)| i64::from(word.unwrap_or(0) % 2) << index).sum();
        Some(self.op(PackedShuffle, 8, &[even, odd, Input::Number(bits)]))
    }

    pub fn lane_literal(&self, size: u8, lanes: impl Iterator<Item = i64>) -> Input {
        let (constants, ty) = (self.body.constants(), Type::int(8 * u32::from(size)));
        let lanes: Vec<Value> = lanes.map(|lane| constants.int(ty, lane)).collect();
        in_literal(constants.aggregate(Type::vector(ty, lanes.len() as u32), &lanes))
    }

    /// One instruction that takes any lane of one source or of two.
    fn by_table(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let (size, lanes) = [8, 4, 2, 1].into_iter().find_map(|size| Some((size as u8, in_lanes_of(bytes, size)?)))?;
        let (count, only) = (lanes.len() as u32, group_of(bytes, self.length.into()));
        let has_zeros = sources.iter().any(|&source| self.is_zeros(source));
        (!stays_in_blocks(bytes) || only.is_none() && !has_zeros).then_some(())?;
        if let Some(source) = only.filter(|_| size == 8 && count == 4 && self.has(Permute64By)) {
            let source = self.source_input(sources[source as usize]);
            return Some(self.op(Permute64By, 8, &[source, Input::Number(control(&lanes))]));
        }
        let code = match only {
            Some(_) => by_size(size, &[Permute8, Permute16, Permute32, Permute64]),
            None => by_size(size, &[PermuteOver8, PermuteOver16, PermuteOver, PermuteOver]),
        };
        self.has(code).then_some(())?;
        let range = if only.is_some() { count } else { 2 * count };
        let table = self.lane_literal(size, lanes.iter().map(|lane| (lane.unwrap_or(0) % range).into()));
        let table = self.op(VectorLoad, 0, &[table]).into();
        let inputs = match only {
            Some(source) => vec![table, self.source_input(sources[source as usize])],
            None => vec![self.source_register(sources[0]).into(), table, self.source_input(sources[1])],
        };
        Some(self.op(code, if code == PermuteOver { size } else { 0 }, &inputs))
    }

    fn within_blocks(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let length = u32::from(self.length);
        stays_in_blocks(bytes).then_some(())?;
        let used = (0..2).filter(|&source| {
            !self.is_zeros(sources[source as usize]) && bytes.iter().flatten().any(|byte| byte / length == source)
        });
        let used: Vec<u32> = used.collect();
        if used.len() == 2 && in_lanes_of(bytes, 4).is_some() {
            return Some(self.each_source(sources, bytes));
        }
        let part = |source: u32| {
            let table =
                from_source(bytes, source, length).into_iter().map(|byte| byte.map_or(-1, |byte| (byte % 16).into()));
            let inputs = [self.source_register(sources[source as usize]).into(), self.lane_literal(1, table)];
            self.op(Shuffle8, 0, &inputs)
        };
        let parts: Vec<VReg> = used.into_iter().map(part).collect();
        Some(
            parts
                .into_iter()
                .reduce(|first, second| self.combine(IntegersOr, first, second))
                .unwrap_or_else(|| self.zeros()),
        )
    }

    /// A run of 32 bytes from the two sources in a row.
    fn splice_across(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        let (index, first) = bytes.iter().zip(0..).find_map(|(byte, index)| Some((index, (*byte)?)))?;
        let start = (first + 64 - index) % 64;
        let is_run = self.length == 32 && self.has(Splice8) && matches(bytes, |index| (start + index) % 64);
        (is_run && !start.is_multiple_of(16) && group_of(bytes, 32).is_none()).then_some(())?;
        let [high, low] = [start / 16 + 1, start / 16].map(|block| {
            let blocks: Lanes = (0..32).map(|index| Some((16 * block + index) % 64)).collect();
            self.permute(sources, &blocks).into()
        });
        Some(self.op(Splice8, 0, &[high, low, Input::Number((start % 16).into())]))
    }

    /// One block of each source, woven. The weave of their other blocks then shares two of the three instructions.
    fn weave_across(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        (self.length == 32 && !sources.iter().any(|&source| self.is_zeros(source))).then_some(())?;
        let block = group_of(&bytes.iter().map(|byte| byte.map(|byte| byte % 32)).collect::<Lanes>(), 16)?;
        let plan = |half: Bytes| {
            let within: Lanes = half.iter().map(|byte| byte.map(|byte| byte / 32 * 16 + byte % 16)).collect();
            Shuffle::simple(&within).filter(|plan| matches!(plan, Shuffle::Weave(..)))
        };
        let woven = [plan(&bytes[..16])?, plan(&bytes[16..])?].map(|plan| Source::Made(self.follow(plan, sources)));
        Some(
            self.permute(
                woven,
                &(0..32).map(|index| Some(index / 16 * 32 + 16 * block + index % 16)).collect::<Lanes>(),
            ),
        )
    }

    fn each_source(&mut self, sources: [Source; 2], bytes: Bytes) -> VReg {
        let parts = [0, 1].map(|source| self.permute(sources, &from_source(bytes, source, self.length.into())));
        self.mix(parts, bytes)
    }

    /// Makes each word of the result in the block that its bytes come from, and then moves it.
    fn then_move_words(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        self.has(Permute64By).then_some(()).filter(|_| self.length == 32)?;
        let (mut inner, mut places, mut seats) = (Lanes::from_elem(None, 32), Lanes::new(), [[None; 2]; 2]);
        for (word, number) in bytes.chunks(8).zip(0..) {
            let block = group_of(&word.iter().map(|byte| byte.map(|byte| byte % 32)).collect::<Lanes>(), 16)?;
            let is_used = word.iter().any(Option::is_some);
            let place = if is_used { Some(2 * block + seat(&mut seats[block as usize], number)?) } else { None };
            place.inspect(|&place| inner[8 * place as usize..][..8].copy_from_slice(word));
            places.push(place);
        }
        let made = self.permute(sources, &inner);
        Some(self.with_number(Permute64By, 8, made, control(&places)))
    }

    /// Moves the words of each source to the blocks that need them, and then shuffles within blocks.
    fn first_move_words(&mut self, sources: [Source; 2], bytes: Bytes) -> Option<VReg> {
        self.has(Permute64By).then_some(()).filter(|_| self.length == 32)?;
        let mut seats = [[None; 4]; 2];
        let mut place = |byte: u32, block: usize| {
            let seat = seat(&mut seats[byte as usize / 32][2 * block..][..2], byte % 32 / 8)?;
            Some(byte / 32 * 32 + 16 * block as u32 + 8 * seat + byte % 8)
        };
        let placed = bytes
            .iter()
            .enumerate()
            .map(|(index, byte)| byte.map_or(Some(None), |byte| place(byte, index / 16).map(Some)));
        let inner: Lanes = placed.collect::<Option<_>>()?;
        let moved =
            [0, 1].map(|source| match matches(&seats[source], |index| index) || self.is_zeros(sources[source]) {
                true => sources[source],
                false => {
                    let input = self.source_input(sources[source]);
                    Source::Made(self.op(Permute64By, 8, &[input, Input::Number(control(&seats[source]))]))
                }
            });
        Some(self.permute(moved, &inner))
    }

    /// Any shuffle across blocks. Each step has fewer sources, or is shorter, or stays within blocks.
    fn in_steps(&mut self, sources: [Source; 2], bytes: Bytes) -> VReg {
        let (length, half) = (u32::from(self.length), self.length / 2);
        let Some(only) = group_of(bytes, length) else {
            return self.each_source(sources, bytes);
        };
        if length == 32 && self.has(Shuffle8) {
            let source = self.source_register(sources[only as usize]);
            let swapped = self.with_number(Permute64By, 8, source, 0b01_00_11_10);
            let place =
                |byte: u32, index: u32| if byte % 32 / 16 == index / 16 { byte % 32 } else { 32 + ((byte % 32) ^ 16) };
            let inner: Lanes = bytes.iter().zip(0..).map(|(byte, index)| byte.map(|byte| place(byte, index))).collect();
            return self.permute([source, swapped].map(Source::Made), &inner);
        }
        let (low, high) = bytes.split_at(half.into());
        let [low, high] =
            [low, high].map(|bytes| self.half_of_result(sources, bytes).expect("one source has two halves"));
        self.with_part(low, high.into(), half, half)
    }
}
