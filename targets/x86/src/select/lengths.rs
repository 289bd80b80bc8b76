//! Vectors of 32 and 64 bytes: their parts, and what stands in for an instruction that a machine lacks at that length.

use irkit_codegen::isa::shuffle_lanes;
use irkit_codegen::machine::VReg;
use irkit_ir::{CastOp, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower, size_of};
use crate::features::Features;
use crate::forms::Encoding;
use crate::registers::{VECTOR, length_of, vector_class};
use crate::rows::Code::{self, *};
use crate::table::{Access, Field, Kind};

/// How many shuffles are looked through for the source of some bytes.
const MAX_SLICES: u32 = 4;

/// The bytes of the register that holds a vector. For a mask, that of its whole lanes.
pub fn vector_length(ty: Type) -> u8 {
    let bytes = ty.lanes().map_or(0, |lanes| lanes.saturating_mul(size_of(ty.scalar()).into()));
    bytes.clamp(16, 64) as u8
}

/// Whether a machine has a row at a length.
pub fn has_row(features: Features, code: Code, length: u8) -> bool {
    [Encoding::Legacy, Encoding::Vex, Encoding::Evex].into_iter().any(|it| code.row().forms.has(it, length, features))
}

/// A row that does the same, with its size.
fn twin(code: Code) -> Option<(Code, u8)> {
    Some(match code {
        VectorAnd => (LanesAnd, 8),
        VectorAndNot => (LanesAndNot, 8),
        VectorOr => (LanesOr, 8),
        VectorXor => (LanesXor, 8),
        Shuffle32 => (ShuffleFloats, 0),
        WeaveLow32 => (PackedWeaveLow, 4),
        WeaveLow64 => (PackedWeaveLow, 8),
        WeaveHigh32 => (PackedWeaveHigh, 4),
        WeaveHigh64 => (PackedWeaveHigh, 8),
        _ => return None,
    })
}

impl Lower<'_, '_> {
    #[inline]
    pub fn at_length<T>(&mut self, length: u8, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.length, length);
        let made = make(self);
        self.length = outer;
        made
    }

    #[inline]
    pub fn has_avx(&self) -> bool {
        self.features.contains(Features::AVX)
    }

    /// Whether the machine has a row at the current length.
    pub fn has(&self, code: Code) -> bool {
        has_row(self.features, code, self.length)
    }

    /// A row that the machine has only for shorter vectors is done on each half. So any row that lets a lane affect
    /// others beyond its own 16 bytes must be asked for with [`has`](Self::has) first.
    pub fn wide_op(&mut self, code: Code, size: u8, inputs: &[Input]) -> VReg {
        let is_there = code.row().length.is_some() || self.has(code);
        if let Some((code, size)) = is_there.then_some((code, size)).or(twin(code).filter(|twin| self.has(twin.0))) {
            return self.build(super::build::inst(code, size), inputs, &[]).expect("the row has a result");
        }
        let half = self.length / 2;
        let [low, high] = [0, half].map(|offset| {
            self.at_length(half, |lower| {
                let args = code.row().args(true).iter().filter(|arg| arg.access != Access::Write);
                let part = |(arg, &input): (&crate::table::Arg, &Input)| match input {
                    _ if arg.kind != Kind::Vector || matches!(arg.field, Field::Immediate(_)) => input,
                    Input::Memory(address, modifier) => Input::Memory(address.plus(offset.into()), modifier),
                    Input::Register(whole) => lower.part(whole, offset).into(),
                    Input::Number(_) => input,
                };
                let inputs: SmallVec<[Input; 4]> = args.zip(inputs).map(part).collect();
                lower.op(code, size, &inputs)
            })
        });
        self.with_part(low, high.into(), half, half)
    }

    /// The bytes of a vector from `offset` on, as many as the current length. The register may have more after them.
    pub fn part(&mut self, whole: VReg, offset: u8) -> VReg {
        let (length, whole_length) = (self.length, length_of(self.function.class(whole)));
        if offset == 0 || offset >= whole_length {
            return whole;
        }
        let code = match length {
            32 => ExtractLong,
            _ if has_row(self.features, ExtractQuarter, whole_length) => ExtractQuarter,
            _ => ExtractHalf,
        };
        self.at_length(whole_length, |lower| lower.with_number(code, 0, whole, (offset / length).into()))
    }

    /// A vector of the current length in which `length` bytes at `offset` are replaced.
    pub fn with_part(&mut self, whole: VReg, part: Input, offset: u8, length: u8) -> VReg {
        let code = match length {
            32 => InsertLong,
            _ if self.has(InsertQuarter) => InsertQuarter,
            _ => InsertHalf,
        };
        self.op(code, 0, &[whole.into(), part, Input::Number((offset / length).into())])
    }

    pub fn zeros(&mut self) -> VReg {
        let zeros = self.op(VectorZeros, 0, &[]);
        self.as_class(zeros, vector_class(self.length))
    }

    pub fn ones(&mut self) -> VReg {
        match self.length == 64 || self.features.contains(Features::AVX512) {
            true => self.op(LogicConstant, 0, &[Input::Number(0xff)]),
            false => self.op(VectorOnes, 0, &[]),
        }
    }

    /// The result of an operation in the class of its type, where either is longer than 16 bytes.
    pub fn as_result(&mut self, result: VReg, ty: Type) -> VReg {
        let (found, wanted) = (self.function.class(result), self.class_of(ty));
        if length_of(found) != length_of(wanted) { self.in_class(result, wanted) } else { result }
    }

    /// The pointer from which at least `bytes` of a vector's first bytes are loaded, if that load can be folded. A short
    /// vector is loaded as the first lane of a legal one.
    pub fn loaded_from(&self, mut value: Value, bytes: u8) -> Option<Value> {
        loop {
            value = match self.sole_use(value)? {
                (Op::Cast(CastOp::BitCast), &[inner])
                    if self.class_of(self.type_of(inner)) == self.class_of(self.type_of(value)) =>
                {
                    inner
                }
                (Op::InsertElement, &[rest, first, index])
                    if self.integer(index) == Some(0) && self.body.constants().is_undef_or_poison(rest) =>
                {
                    first
                }
                _ => break,
            };
        }
        let ty = self.type_of(value);
        let loaded = if ty.is_vector() { vector_length(ty) } else { size_of(ty) };
        self.foldable_load(value).filter(|_| loaded >= bytes)
    }

    /// The first `bytes` of a vector, in memory if that saves a load.
    pub fn narrow_source(&mut self, value: Value, bytes: u8) -> Input {
        if !self.has_avx() {
            return self.reg(value).into();
        }
        if let Some(pointer) = self.loaded_from(value, bytes) {
            return self.memory_at(pointer);
        }
        let (whole, offset) = self.sliced_from(value, 0, bytes, MAX_SLICES);
        match self.repeatable_load(whole).filter(|_| whole != value) {
            Some(pointer) => {
                let address = self.selector.address(pointer).plus(offset.into());
                self.memory(address)
            }
            None => self.reg(if offset == 0 { whole } else { value }).into(),
        }
    }

    /// The earliest vector that has some bytes of another in a row, and their offset in it.
    fn sliced_from(&self, value: Value, offset: u8, bytes: u8, depth: u32) -> (Value, u8) {
        let source = || {
            let (Op::ShuffleVector, &[first, second, mask]) = self.body.definition(value).filter(|_| depth > 0)? else {
                return None;
            };
            let (size, count) = (size_of(self.type_of(value).scalar()), self.type_of(first).lanes()?);
            let lanes = shuffle_lanes(self.body.constants(), mask);
            let lanes = lanes.get(usize::from(offset / size)..)?.get(..usize::from(bytes / size))?;
            let start = (*lanes.first()?)?;
            let is_run =
                lanes.iter().zip(start..).all(|(&lane, next)| lane == Some(next) && next / count == start / count);
            is_run.then(|| (if start < count { first } else { second }, (start % count) as u8 * size))
        };
        source().map_or((value, offset), |(source, offset)| self.sliced_from(source, offset, bytes, depth - 1))
    }

    /// The first lanes of `from` bytes, extended to `to` bytes each.
    pub fn extend_lanes(&mut self, source: Input, from: u8, to: u8, is_signed: bool) -> VReg {
        let codes = match (from, to) {
            (1, 2) => [Unsigned8To16, Signed8To16],
            (1, 4) => [Unsigned8To32, Signed8To32],
            (1, _) => [Unsigned8To64, Signed8To64],
            (2, 4) => [Unsigned16To32, Signed16To32],
            (2, _) => [Unsigned16To64, Signed16To64],
            _ => [Unsigned32To64, Signed32To64],
        };
        let code = codes[usize::from(is_signed)];
        if self.has(code) {
            return self.op(code, 0, &[source]);
        }
        let half = self.length / 2;
        let offset = half / (to / from);
        let rest = self.at_length(16, |lower| match source {
            Input::Register(whole) if offset == 16 => lower.part(whole, 16).into(),
            Input::Register(whole) => lower.with_number(RightBytes, 0, whole, offset.into()).into(),
            Input::Memory(address, modifier) => Input::Memory(address.plus(offset.into()), modifier),
            Input::Number(_) => unreachable!("a vector is no number"),
        });
        let [low, high] =
            [source, rest].map(|part| self.at_length(half, |lower| lower.extend_lanes(part, from, to, is_signed)));
        self.with_part(low, high.into(), half, half)
    }

    /// The first 8 bytes of a register in all of a vector.
    pub fn spread_word(&mut self, word: VReg) -> VReg {
        if self.length > 16 && self.has(Spread64) {
            return self.op(Spread64, 0, &[word.into()]);
        }
        let both = self.at_length(16, |lower| lower.with_number(Shuffle32, 0, word, 0b01_00_01_00));
        if self.length == 16 { self.as_class(both, VECTOR) } else { self.with_part(both, both.into(), 16, 16) }
    }
}
