//! `shufflevector`. A shuffle is planned on its bytes, so that one of narrow lanes that move together costs no more than
//! one of wide lanes.

use irkit_codegen::machine::VReg;
use irkit_codegen::select::shuffle_lanes;
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower};
use super::float::in_literal;
use super::vector::by_size;
use crate::features::Features;
use crate::rows::Code::{self, *};

/// For each lane the one that it takes, counting on through the second source; `None` for any.
type Lanes = SmallVec<[Option<u32>; 16]>;

/// Sources are numbered 0 and 1.
pub enum Shuffle {
    /// Instructions with a control each, one after another on one source.
    Steps(usize, SmallVec<[(Code, i64); 3]>),
    Weave(Code, [usize; 2]),
    /// Any four lanes of 32 bits.
    Quarters(Lanes),
    /// The even lanes of this many bytes from two sources.
    Pack(u32, [usize; 2]),
    /// One byte in all.
    SplatByte(u32),
    Bytes(Lanes),
}

/// The same shuffle on half as many lanes, if they move in pairs.
fn widened(lanes: &[Option<u32>]) -> Option<Lanes> {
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

fn matches(lanes: &[Option<u32>], wanted: impl Fn(u32) -> u32) -> bool {
    lanes.iter().zip(0..).all(|(lane, index)| lane.is_none_or(|lane| lane == wanted(index)))
}

/// Two bits for each of four lanes.
fn control(lanes: &[Option<u32>]) -> i64 {
    lanes.iter().zip(0..).map(|(lane, index)| i64::from(lane.unwrap_or(index) & 3) << (2 * index)).sum()
}

/// The one group of `count` lanes that all of these come from.
fn group_of(lanes: &[Option<u32>], count: u32) -> Option<u32> {
    let group = lanes.iter().flatten().next().map_or(0, |lane| lane / count);
    lanes.iter().flatten().all(|lane| lane / count == group).then_some(group)
}

impl Shuffle {
    pub fn plan(lanes: &[Option<u32>], features: Features) -> Option<Shuffle> {
        let size = 16 / lanes.len() as u32;
        let bytes: Lanes =
            lanes.iter().flat_map(|lane| (0..size).map(move |byte| lane.map(|lane| lane * size + byte))).collect();
        let words = widened(&bytes);
        let (source, quarters) = (group_of(&bytes, 16), words.as_deref().and_then(widened));
        if let (Some(source), Some(quarters)) = (source, &quarters) {
            return Some(Shuffle::Steps(source as usize, [(Shuffle32, control(quarters))].into_iter().collect()));
        }
        Shuffle::weave(&bytes)
            .or(quarters.map(Shuffle::Quarters))
            .or_else(|| Some(Shuffle::Steps(source? as usize, Shuffle::steps(&bytes, words.as_deref(), source?)?)))
            .or_else(|| Shuffle::pack(&bytes))
            .or_else(|| features.contains(Features::SSSE3).then(|| Shuffle::Bytes(bytes.clone())))
            .or_else(|| group_of(&bytes, 1).map(Shuffle::SplatByte))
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

    fn steps(bytes: &[Option<u32>], words: Option<&[Option<u32>]>, source: u32) -> Option<SmallVec<[(Code, i64); 3]>> {
        if let Some(distance) =
            (-15..16).find(|&distance| matches(bytes, |byte| (16 * source + byte).wrapping_add_signed(distance)))
        {
            return Some(
                [(if distance > 0 { RightBytes } else { LeftBytes }, distance.abs().into())].into_iter().collect(),
            );
        }
        // Each half of the result may take its words from one half of the source.
        let (low, high) = words?.split_at(4);
        let halves = [group_of(low, 4)? % 2, group_of(high, 4)? % 2];
        let steps = [
            (Shuffle32, control(&[0, 1, 2, 3].map(|lane| Some(2 * halves[lane / 2] + lane as u32 % 2)))),
            (ShuffleLow16, control(low)),
            (ShuffleHigh16, control(high)),
        ];
        Some(steps.into_iter().filter(|step| step.1 != control(&[None; 4])).collect())
    }
}

impl Lower<'_, '_> {
    pub fn shuffle_vector(&mut self, first: Value, second: Value, mask: Value) -> VReg {
        let (lanes, sources) = (shuffle_lanes(self.body.constants(), mask), [first, second]);
        match Shuffle::plan(&lanes, self.features).expect("the shuffle is legal") {
            Shuffle::Steps(source, steps) => {
                let source = self.reg(sources[source]);
                steps.into_iter().fold(source, |value, (code, control)| self.with_number(code, 0, value, control))
            }
            Shuffle::Weave(code, [even, odd]) => {
                let (even, odd) = (self.reg(sources[even]), self.reg(sources[odd]));
                self.combine(code, even, odd)
            }
            Shuffle::Quarters(lanes) => self.shuffle_quarters(sources, &lanes),
            Shuffle::Pack(size, [low, high]) => {
                // The instructions saturate, so each lane is first made to fit.
                let mut narrowed = |source: usize| {
                    let value = self.reg(sources[source]);
                    if size == 1 {
                        return self.op(VectorAnd, 0, &[value.into(), self.splat_literal(2, 0xff)]);
                    }
                    let raised = self.with_number(Left32, 0, value, 16);
                    self.with_number(RightSigned32, 0, raised, 16)
                };
                let first = narrowed(low);
                let second = if high == low { first } else { narrowed(high) };
                self.combine(if size == 1 { PackUnsigned16 } else { PackSigned32 }, first, second)
            }
            Shuffle::SplatByte(byte) => {
                let mut value = self.reg(sources[byte as usize / 16]);
                if byte % 16 > 0 {
                    value = self.with_number(RightBytes, 0, value, i64::from(byte % 16));
                }
                let doubled = self.combine(WeaveLow8, value, value);
                let half = self.with_number(ShuffleLow16, 0, doubled, 0);
                self.with_number(Shuffle32, 0, half, 0)
            }
            Shuffle::Bytes(bytes) => {
                let used = [0, 1].into_iter().filter(|&source| bytes.iter().flatten().any(|byte| byte / 16 == source));
                let parts: SmallVec<[VReg; 2]> =
                    used.map(|source| self.gather_bytes(sources[source as usize], source, &bytes)).collect();
                parts
                    .into_iter()
                    .reduce(|first, second| self.combine(VectorOr, first, second))
                    .expect("a shuffle takes some lane")
            }
        }
    }

    /// `shufps` takes its low half from one register and its high half from another.
    fn shuffle_quarters(&mut self, sources: [Value; 2], lanes: &[Option<u32>]) -> VReg {
        let join = |lower: &mut Self, low: VReg, high: VReg, lanes: &[Option<u32>]| {
            lower.op(PackedShuffle, 4, &[low.into(), high.into(), Input::Number(control(lanes))])
        };
        let [low, high] = [&lanes[..2], &lanes[2..]].map(|half| match group_of(half, 4) {
            Some(source) => (self.reg(sources[source as usize]), [half[0], half[1]]),
            None => {
                let [first, second] = [half[0], half[1]].map(|lane| self.reg(sources[lane.unwrap_or(0) as usize / 4]));
                (join(self, first, second, &[half[0], None, half[1], None]), [Some(0), Some(2)])
            }
        });
        join(self, low.0, high.0, &[low.1, high.1].concat())
    }

    /// The bytes that come from one source, and zeros for the rest.
    fn gather_bytes(&mut self, value: Value, source: u32, bytes: &[Option<u32>]) -> VReg {
        let constants = self.body.constants();
        let index = |byte: &Option<u32>| {
            constants.int(Type::I8, byte.filter(|byte| byte / 16 == source).map_or(-1, |byte| (byte % 16).into()))
        };
        let indices = constants.aggregate(Type::vector(Type::I8, 16), &bytes.iter().map(index).collect::<Vec<_>>());
        let value = self.reg(value);
        self.op(Shuffle8, 0, &[value.into(), in_literal(indices)])
    }
}
