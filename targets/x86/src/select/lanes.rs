//! Reading and replacing one lane of a vector.

use irkit_codegen::machine::VReg;
use irkit_ir::{Inst, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::build::{Input, Lower};
use super::lengths::vector_length;
use super::shuffle::Source;
use super::vector::{by_size, lane_size};
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, vector_class};
use crate::rows::Code;

/// The control of `pshufd` that exchanges a lane of `size` bytes with the first.
fn exchange_with_first(size: u8, lane: i64) -> i64 {
    match (size, lane) {
        (8, _) => 0b01_00_11_10,
        _ => 0b11_10_01_00 & !(3 << (2 * lane)) | lane,
    }
}

/// The offset of the 16 bytes that a lane is in, and its number among them.
fn block_of(lane: i64, size: u8) -> (u8, i64) {
    let count = i64::from(16 / size);
    ((lane / count * 16) as u8, lane % count)
}

impl Lower<'_, '_> {
    fn lane_number(&self, index: Value) -> i64 {
        self.body.constants().as_u64(index).expect("the index is a constant") as i64
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> VReg {
        let (ty, lane) = (self.type_of(vector), self.lane_number(index));
        let size = lane_size(ty);
        let (offset, lane) = block_of(lane, size);
        self.length = 16;
        let mut vector =
            if vector_length(ty) > 16 { self.source_register(Source::Part(vector, offset)) } else { self.reg(vector) };
        if self.has_avx() && !ty.scalar().is_float() && (size == 1 || size >= 4 && lane > 0) {
            let (code, size) = if size == 1 { (Code::Extract8, 0) } else { (Code::ExtractLane, size) };
            return self.with_number(code, size, vector, lane);
        }
        if size <= 2 {
            let pair = self.with_number(Code::Extract16, 0, vector, lane * i64::from(size) / 2);
            return if size == 1 && lane % 2 == 1 { self.with_number(Code::ShiftRightBy, 4, pair, 8) } else { pair };
        }
        if lane > 0 {
            vector = self.with_number(Code::Shuffle32, 0, vector, exchange_with_first(size, lane));
        }
        match ty.scalar().is_float() {
            true if lane > 0 => self.as_class(vector, FLOAT),
            true => self.in_class(vector, FLOAT),
            false => self.op(Code::FloatToBits, size, &[vector.into()]),
        }
    }

    /// A scalar as the first lane of a vector.
    pub fn first_lane(&mut self, element: Value, size: u8) -> VReg {
        let moved = match self.foldable_load(element).filter(|_| size >= 4) {
            Some(pointer) => {
                let source = self.memory_at(pointer);
                self.op(Code::FloatLoad, size, &[source])
            }
            None => match self.reg(element) {
                value if self.function.class(value) != GENERAL => {
                    return self.in_class(value, vector_class(self.length));
                }
                value => self.op(Code::FloatFromBits, size.max(4), &[value.into()]),
            },
        };
        self.as_class(moved, vector_class(self.length))
    }

    /// The last of a chain of `insertelement`s that sets most lanes: a tree of weaves, which no step has to wait for.
    pub fn build_vector(&mut self, last: Inst) -> Option<VReg> {
        let (ty, mut operands) = (self.body[last].ty, self.body.operands(last));
        let size = lane_size(ty);
        (ty.scalar() != Type::I1 && (size != 2 || self.length > 16) && self.is_optimizing).then_some(())?;
        let mut lanes: SmallVec<[Option<Value>; 16]> = smallvec![None; usize::from(self.length / size)];
        loop {
            lanes[self.lane_number(operands[2]) as usize].get_or_insert(operands[1]);
            let Some((Op::InsertElement, inner)) = self.sole_use(operands[0]) else { break };
            operands = inner;
        }
        let is_whole = lanes.iter().all(Option::is_some) || self.body.constants().is_undef_or_poison(operands[0]);
        (is_whole && lanes.iter().flatten().count() > 1).then_some(())?;
        self.weave_lanes(&lanes, size)
    }

    fn weave_lanes(&mut self, lanes: &[Option<Value>], size: u8) -> Option<VReg> {
        if let [only] = *lanes {
            return Some(self.first_lane(only?, size));
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let half = size * low.len() as u8;
        let [low, high] = [low, high].map(|lanes| self.at_length(half.max(16), |lower| lower.weave_lanes(lanes, size)));
        let Some(high) = high else { return low };
        if half >= 16 {
            return Some(self.with_part(low.unwrap_or(high), high.into(), half, half));
        }
        let codes = [Code::WeaveLow8, Code::WeaveLow16, Code::WeaveLow32, Code::WeaveLow64];
        Some(self.combine(by_size(half, &codes), low.unwrap_or(high), high))
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> VReg {
        let (ty, lane) = (self.type_of(vector), self.lane_number(index));
        let (size, is_mask) = (lane_size(ty), ty.scalar() == Type::I1);
        if lane == 0 && !is_mask && self.body.constants().is_undef_or_poison(vector) {
            return self.first_lane(element, size);
        }
        let element = if is_mask { self.extend(element, true, 8) } else { self.reg(element) };
        let (whole, (offset, lane)) = (self.reg(vector), block_of(lane, size));
        let block = self.at_length(16, |lower| {
            let block = lower.part(whole, offset);
            lower.insert_lane(block, element, size, lane)
        });
        if self.length == 16 { block } else { self.with_part(whole, block.into(), offset, 16) }
    }

    fn insert_lane(&mut self, vector: VReg, mut element: VReg, size: u8, lane: i64) -> VReg {
        let is_general = self.function.class(element) == GENERAL;
        let insert = |lower: &mut Self, code, size, element: VReg, lane| {
            lower.op(code, size, &[vector.into(), element.into(), Input::Number(lane)])
        };
        match size {
            2 => return insert(self, Code::Insert16, 0, element, lane),
            1 if self.features.contains(Features::SSE4_1) => return insert(self, Code::Insert8, 0, element, lane),
            _ if self.features.contains(Features::SSE4_1) && is_general => {
                return insert(self, Code::InsertLane, size, element, lane);
            }
            1 => {
                let pair = self.with_number(Code::Extract16, 0, vector, lane / 2);
                let kept = self.with_number(Code::AndNumber, 4, pair, if lane % 2 == 0 { 0xff00 } else { 0xff });
                let placed = if lane % 2 == 0 {
                    self.op(Code::ZeroExtendByte, 4, &[element.into()])
                } else {
                    self.with_number(Code::ShiftLeftBy, 4, element, 8)
                };
                let pair = self.op(Code::Or, 4, &[kept.into(), placed.into()]);
                return insert(self, Code::Insert16, 0, pair, lane / 2);
            }
            _ if is_general => element = self.op(Code::FloatFromBits, size, &[element.into()]),
            _ => {}
        }
        match (size, lane) {
            (_, 0) => self.op(Code::FloatMerge, size, &[vector.into(), element.into()]),
            (8, _) => self.combine(Code::WeaveLow64, vector, element),
            _ if self.has_avx() => insert(self, Code::InsertFloat, 0, element, lane << 4),
            _ => {
                let exchanged = self.with_number(Code::Shuffle32, 0, vector, exchange_with_first(size, lane));
                let merged = self.op(Code::FloatMerge, size, &[exchanged.into(), element.into()]);
                self.with_number(Code::Shuffle32, 0, merged, exchange_with_first(size, lane))
            }
        }
    }
}
