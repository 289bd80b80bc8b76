//! `shufflevector`. A shuffle is planned on its bytes, so that one of narrow lanes that move together costs no more than
//! one of wide lanes.

use irkit_codegen::isa::shuffle_lanes;
use irkit_codegen::machine::VReg;
use irkit_ir::Value;
use smallvec::SmallVec;

use super::build::{Input, Lower};

use super::ranges::Range;
use super::vector::by_size;
use crate::features::Features;
use crate::rows::Code::{self, *};

/// For each lane the one that it takes, counting on through the second source; `None` for any.
pub type Lanes = SmallVec<[Option<u32>; 16]>;

type Steps = SmallVec<[(Code, i64); 4]>;

/// With more groups than this, moving each lane alone is as fast.
const MAX_GROUPS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The bytes of a value from this offset on.
    Part(Value, u8),
    Made(VReg),
}

/// Sources are numbered 0 and 1.
pub enum Shuffle {
    /// Instructions with a control each, one after another on one source.
    Steps(usize, Steps),
    Weave(Code, [usize; 2]),
    /// Any four lanes of 32 bits.
    Quarters(Lanes),
    /// The even lanes of this many bytes from two sources.
    Pack(u32, [usize; 2]),
    /// One byte in all.
    SplatByte(u32),
    Bytes(Lanes),
    /// Simpler shuffles of some bytes each, masked and joined.
    Merge(Vec<Lanes>),
}

/// The same shuffle on half as many lanes, if they move in pairs.
pub fn widened(lanes: &[Option<u32>]) -> Option<Lanes> {
    let join = |pair: &[Option<u32>]| match *pair {
        [None, None] => Some(None),
        [low, high] => {
            let wide = low.or(high)? / 2;
            (low.is_none_or(|low| low == 2 * wide) && high.is_none_or(|high| high == 2 * wide + 1))
                .then_some(Some(wide))
        }
        _ => None,
    };
    lanes.chunks(2).map(join).collect()
}

pub fn matches(lanes: &[Option<u32>], wanted: impl Fn(u32) -> u32) -> bool {
    lanes.iter().zip(0..).all(|(lane, index)| lane.is_none_or(|lane| lane == wanted(index)))
}

/// Two bits for each of four lanes.
pub fn control(lanes: &[Option<u32>]) -> i64 {
    lanes.iter().zip(0..).map(|(lane, index)| i64::from(lane.unwrap_or(index) & 3) << (2 * index)).sum()
}

/// The one group of `count` lanes that all of these come from.
pub fn group_of(lanes: &[Option<u32>], count: u32) -> Option<u32> {
    let group = lanes.iter().flatten().next().map_or(0, |lane| lane / count);
    lanes.iter().flatten().all(|lane| lane / count == group).then_some(group)
}

impl Shuffle {
    pub fn plan(lanes: &[Option<u32>], features: Features) -> Option<Shuffle> {
        let size = 16 / lanes.len() as u32;
        let bytes: Lanes =
            lanes.iter().flat_map(|lane| (0..size).map(move |byte| lane.map(|lane| lane * size + byte))).collect();
        Shuffle::simple(&bytes)
            .or_else(|| features.contains(Features::SSSE3).then(|| Shuffle::Bytes(bytes.clone())))
            .or_else(|| group_of(&bytes, 1).map(Shuffle::SplatByte))
            .or_else(|| Shuffle::merge(&bytes))
    }

    pub fn simple(bytes: &[Option<u32>]) -> Option<Shuffle> {
        let (source, quarters) = (group_of(bytes, 16), widened(bytes).as_deref().and_then(widened));
        if let (Some(source), Some(quarters)) = (source, &quarters) {
            return Some(Shuffle::Steps(source as usize, [(Shuffle32, control(quarters))].into_iter().collect()));
        }
        Shuffle::weave(bytes)
            .or(quarters.map(Shuffle::Quarters))
            .or_else(|| Some(Shuffle::Steps(source? as usize, Shuffle::steps(bytes, source?)?)))
            .or_else(|| Shuffle::pack(bytes))
    }

    /// Each byte joins the first group that still has a simple plan with it.
    fn merge(bytes: &[Option<u32>]) -> Option<Shuffle> {
        let mut groups: Vec<Lanes> = Vec::new();
        for (index, &byte) in bytes.iter().enumerate().filter(|byte| byte.1.is_some()) {
            let takes = |group: &mut Lanes| {
                group[index] = byte;
                group[index] = byte.filter(|_| Shuffle::simple(group).is_some());
                group[index].is_some()
            };
            if !groups.iter_mut().any(takes) {
                (groups.len() < MAX_GROUPS).then_some(())?;
                groups.push((0..16).map(|other| byte.filter(|_| other == index)).collect());
            }
        }
        Some(Shuffle::Merge(groups))
    }

    fn weave(bytes: &[Option<u32>]) -> Option<Shuffle> {
        let halves =
            [[WeaveLow8, WeaveLow16, WeaveLow32, WeaveLow64], [WeaveHigh8, WeaveHigh16, WeaveHigh32, WeaveHigh64]];
        let mut choices = [8, 4, 2, 1].into_iter().flat_map(|size| {
            (0..2).flat_map(move |half| [[0, 1], [1, 0], [0, 0], [1, 1]].map(|sources| (size, half, sources)))
        });
        let (size, half, sources) = choices.find(|&(size, half, sources): &(u32, u32, [usize; 2])| {
            matches(bytes, |byte| {
                16 * sources[(byte / size % 2) as usize] as u32 + 8 * half + byte / size / 2 * size + byte % size
            })
        })?;
        Some(Shuffle::Weave(by_size(size as u8, &halves[half as usize]), sources))
    }

    fn pack(bytes: &[Option<u32>]) -> Option<Shuffle> {
        let low = group_of(&bytes[..8], 16)?;
        let sources = [low, if bytes[8..].iter().all(Option::is_none) { low } else { group_of(&bytes[8..], 16)? }];
        let size = [1, 2].into_iter().find(|size| {
            matches(bytes, |byte| 16 * sources[byte as usize / 8] + byte % 8 / size * 2 * size + byte % size)
        })?;
        Some(Shuffle::Pack(size, sources.map(|source| source as usize)))
    }

    fn steps(bytes: &[Option<u32>], source: u32) -> Option<Steps> {
        if let Some(distance) =
            (-15..16).find(|&distance| matches(bytes, |byte| (16 * source + byte).wrapping_add_signed(distance)))
        {
            return Some(
                [(if distance > 0 { RightBytes } else { LeftBytes }, distance.abs().into())].into_iter().collect(),
            );
        }
        // Either byte of each word may first move to the other's place.
        let moved = |from: u32| {
            let crosses = bytes
                .iter()
                .zip(0..)
                .all(|(byte, index)| byte.is_none_or(|byte| byte % 2 == from && index % 2 != from));
            widened(&bytes.iter().map(|byte| byte.map(|byte| byte ^ 1)).collect::<Lanes>()).filter(|_| crosses)
        };
        let (first, words) = match widened(bytes) {
            Some(words) => (None, words),
            None => [(Left16, 0), (Right16, 1)]
                .into_iter()
                .find_map(|(code, from)| Some((Some((code, 8)), moved(from)?)))?,
        };
        // Each half of the result may take its words from one half of the source.
        let (low, high) = words.split_at(4);
        let halves = [group_of(low, 4)? % 2, group_of(high, 4)? % 2];
        let steps = [
            (Shuffle32, control(&[0, 1, 2, 3].map(|lane| Some(2 * halves[lane / 2] + lane as u32 % 2)))),
            (ShuffleLow16, control(low)),
            (ShuffleHigh16, control(high)),
        ];
        Some(first.into_iter().chain(steps.into_iter().filter(|step| step.1 != control(&[None; 4]))).collect())
    }
}

impl Lower<'_, '_> {
    pub fn shuffle_vector(&mut self, first: Value, second: Value, mask: Value) -> VReg {
        let lanes = shuffle_lanes(self.body.constants(), mask);
        if self.has_avx() {
            return self.permute_vector([first, second], &lanes);
        }
        let plan = Shuffle::plan(&lanes, self.features).expect("the shuffle is legal");
        self.follow(plan, [first, second].map(|source| Source::Part(source, 0)))
    }

    /// In memory if that saves a load.
    pub fn source_input(&mut self, source: Source) -> Input {
        match source {
            Source::Made(made) => made.into(),
            Source::Part(value, offset)
                if self.has_avx()
                    && let Some(pointer) = self.loaded_part(value, offset) =>
            {
                let address = self.selector.address(pointer).plus(offset.into());
                self.memory(address)
            }
            Source::Part(value, _) if self.has_avx() && self.body.constants().is_zero(value) => self.zeros().into(),
            Source::Part(value, offset) => {
                let whole = self.reg(value);
                self.part(whole, offset).into()
            }
        }
    }

    /// A part of a longer vector is loaded by itself, whatever else uses that.
    fn loaded_part(&self, value: Value, offset: u8) -> Option<Value> {
        let is_part = self.length < super::vector_length(self.type_of(value))
            && offset + self.length <= super::vector_length(self.type_of(value));
        self.loaded_from(value, offset + self.length).or_else(|| self.repeatable_load(value).filter(|_| is_part))
    }

    pub fn source_register(&mut self, source: Source) -> VReg {
        match self.source_input(source) {
            Input::Register(register) => register,
            in_memory => self.op(VectorLoad, 0, &[in_memory]),
        }
    }

    fn source_range(&self, source: Source, size: u8) -> Range {
        if let Source::Part(value, _) = source { self.lane_range(value, size) } else { Range::signed(size) }
    }

    pub fn follow(&mut self, plan: Shuffle, sources: [Source; 2]) -> VReg {
        match plan {
            Shuffle::Steps(source, steps) => {
                let source = self.source_register(sources[source]);
                steps.into_iter().fold(source, |value, (code, control)| self.with_number(code, 0, value, control))
            }
            Shuffle::Weave(code, [even, odd]) => {
                let (even, odd) = (self.source_register(sources[even]), self.source_register(sources[odd]));
                self.combine(code, even, odd)
            }
            Shuffle::Quarters(lanes) => self.shuffle_quarters(sources, &lanes),
            Shuffle::Pack(size, halves) => self.pack(size as u8, halves.map(|half| sources[half])),
            Shuffle::Merge(groups) => {
                let part = |bytes: Lanes| {
                    let value = self.follow(Shuffle::simple(&bytes).expect("a group has a plan"), sources);
                    let kept = self.lane_literal(1, bytes.iter().map(|byte| -i64::from(byte.is_some())));
                    self.op(IntegersAnd, 0, &[value.into(), kept])
                };
                let parts: SmallVec<[VReg; MAX_GROUPS]> = groups.into_iter().map(part).collect();
                parts
                    .into_iter()
                    .reduce(|first, second| self.combine(IntegersOr, first, second))
                    .expect("there is a group")
            }
            Shuffle::SplatByte(byte) => {
                let mut value = self.source_register(sources[byte as usize / 16]);
                if byte % 16 > 0 {
                    value = self.with_number(RightBytes, 0, value, i64::from(byte % 16));
                }
                let doubled = self.combine(WeaveLow8, value, value);
                let half = self.with_number(ShuffleLow16, 0, doubled, 0);
                self.with_number(Shuffle32, 0, half, 0)
            }
            Shuffle::Bytes(bytes) => {
                let mut used: SmallVec<[u32; 2]> =
                    (0..2).filter(|&source| bytes.iter().flatten().any(|byte| byte / 16 == source)).collect();
                // The instruction makes zeros itself.
                if let [_, _] = used[..]
                    && self.is_zeros(sources[1])
                {
                    used.pop();
                }
                let parts: SmallVec<[VReg; 2]> = used
                    .into_iter()
                    .map(|source| self.gather_bytes(sources[source as usize], source, &bytes))
                    .collect();
                parts
                    .into_iter()
                    .reduce(|first, second| self.combine(IntegersOr, first, second))
                    .expect("a shuffle takes some lane")
            }
        }
    }

    /// Narrows lanes to `size` bytes. The instructions saturate, so a lane that may not fit is first made to.
    fn pack(&mut self, size: u8, sources: [Source; 2]) -> VReg {
        let has_unsigned = size == 1 || self.has_avx();
        let (signed, unsigned) =
            if size == 1 { (PackSigned16, PackUnsigned16) } else { (PackSigned32, PackUnsigned32) };
        let (usual, passed) = if size == 1 { (unsigned, Range::unsigned(1)) } else { (signed, Range::signed(2)) };
        let clamped = |source| {
            let Source::Part(value, offset) = source else { return None };
            self.clamped(value, 2 * size).map(|(inner, limits)| (Source::Part(inner, offset), limits))
        };
        if let [Some((first, limits)), Some((second, same))] = sources.map(clamped)
            && limits == same
            && (limits == passed || size == 2 && limits.is_within(passed))
        {
            let (first, second) = (self.source_register(first), self.source_register(second));
            let packed = self.combine(usual, first, second);
            let steps = [(MaxSigned16, limits.0), (MinSigned16, limits.1)].into_iter().filter(|_| limits != passed);
            return steps.fold(packed, |value, (code, bound)| self.with_splat(code, value, 2, bound));
        }
        let ranges = sources.map(|source| self.source_range(source, 2 * size));
        let (usual, passed) = if has_unsigned { (unsigned, Range::unsigned(size)) } else { (usual, passed) };
        let is_signed = ranges.iter().all(|range| range.is_within(Range::signed(size)));
        let mut narrowed = |half: usize| {
            let value = self.source_register(sources[half]);
            match size {
                _ if is_signed || ranges[half].is_within(passed) => value,
                _ if has_unsigned => self.with_splat(IntegersAnd, value, 2 * size, passed.1),
                _ => {
                    [Left32, RightSigned32].into_iter().fold(value, |value, code| self.with_number(code, 0, value, 16))
                }
            }
        };
        let first = narrowed(0);
        let second = if sources[0] == sources[1] { first } else { narrowed(1) };
        self.combine(if is_signed { signed } else { usual }, first, second)
    }

    /// `shufps` takes its low half from one register and its high half from another.
    fn shuffle_quarters(&mut self, sources: [Source; 2], lanes: &[Option<u32>]) -> VReg {
        let join = |lower: &mut Self, low: VReg, high: VReg, lanes: &[Option<u32>]| {
            lower.op(PackedShuffle, 4, &[low.into(), high.into(), Input::Number(control(lanes))])
        };
        let [low, high] = [&lanes[..2], &lanes[2..]].map(|half| match group_of(half, 4) {
            Some(source) => (self.source_register(sources[source as usize]), [half[0], half[1]]),
            None => {
                let [first, second] =
                    [half[0], half[1]].map(|lane| self.source_register(sources[lane.unwrap_or(0) as usize / 4]));
                (join(self, first, second, &[half[0], None, half[1], None]), [Some(0), Some(2)])
            }
        });
        join(self, low.0, high.0, &[low.1, high.1].concat())
    }

    /// The bytes that come from one source, and zeros for the rest.
    fn gather_bytes(&mut self, value: Source, source: u32, bytes: &[Option<u32>]) -> VReg {
        let index = |byte: &Option<u32>| byte.filter(|byte| byte / 16 == source).map_or(-1, |byte| (byte % 16).into());
        let inputs = [self.source_register(value).into(), self.lane_literal(1, bytes.iter().map(index))];
        self.op(Shuffle8, 0, &inputs)
    }
}
