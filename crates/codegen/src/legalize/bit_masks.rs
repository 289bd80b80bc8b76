//! Masks that have one bit for each lane. Their lanes are read, replaced and moved as the bits of an integer.

use irkit_ir::{CastOp, Op, Type, Value};

use super::forms::{Form, lane_count};
use super::{Legalizer, Values};

/// A shuffle of more runs of neighbouring lanes goes through whole lanes instead.
const MAX_RUNS: usize = 4;

fn carrier(mask: Type) -> Type {
    Type::int(lane_count(mask).max(32))
}

impl Legalizer<'_> {
    pub(super) fn is_in_mask_registers(&self, ty: Type) -> bool {
        self.facts.vectors.has_mask_registers
            && ty.is_vector()
            && ty.scalar() == Type::I1
            && self.form(ty) != Form::Lanes
    }

    /// The lanes of a legal mask in an `i32` or an `i64`, with zeros above them.
    pub(super) fn mask_bits(&self, mask: Value) -> Value {
        let ty = self.type_of(mask);
        if !mask.is_constant() {
            return self.emit(Op::Cast(CastOp::BitCast), carrier(ty), &[mask]);
        }
        let bit = |lane: u32| u64::from(self.lane(mask, lane) == Value::TRUE) << lane;
        self.resize(self.int(Type::I64, (0..lane_count(ty)).map(bit).sum::<u64>() as i64), carrier(ty), false)
    }

    fn low_bits_as_mask(&self, bits: Value, ty: Type) -> Value {
        self.emit(Op::Cast(CastOp::BitCast), ty, &[self.resize(bits, carrier(ty), false)])
    }

    pub(super) fn unpack_mask(&self, bits: Value, ty: Type) -> Value {
        let part = self.part_type(ty, 0);
        let unpack = |index: usize| self.low_bits_as_mask(self.lshr_by(bits, index as u32 * lane_count(part)), part);
        self.assemble(ty, &(0..self.part_count(ty)).map(unpack).collect::<Values>())
    }

    /// `extractelement`, or `insertelement` of `element`, on a legal mask.
    pub(super) fn at_bit(&self, mask: Value, lane: u32, element: Option<Value>) -> Value {
        let (bits, ty) = (self.mask_bits(mask), self.type_of(mask));
        let Some(element) = element else { return self.resize(self.lshr_by(bits, lane), Type::I1, false) };
        let place = |bit| self.shl_by(self.resize(bit, carrier(ty), false), lane);
        self.low_bits_as_mask(self.or(self.and(bits, self.not(place(Value::TRUE))), place(element)), ty)
    }

    /// A shuffle from and to legal masks, if it has few runs.
    pub(super) fn shuffle_bits(&self, ty: Type, sources: [Value; 2], lanes: &[Option<u32>]) -> Option<Value> {
        let count = lane_count(self.type_of(sources[0]));
        let taken = lanes.iter().zip(0..).filter_map(|(lane, index)| Some((index, (*lane)?)));
        let taken: Vec<(u32, u32)> =
            taken.filter(|&(_, lane)| !self.constants.is_zero(sources[(lane / count) as usize])).collect();
        let runs = taken.chunk_by(|left, right| *right == (left.0 + 1, left.1 + 1) && !right.1.is_multiple_of(count));
        (runs.clone().count() <= MAX_RUNS).then_some(())?;
        let place = |run: &[(u32, u32)]| {
            let ((index, lane), length) = (run[0], run.len() as u32);
            let bits = self.lshr_by(self.mask_bits(sources[(lane / count) as usize]), lane % count);
            let is_clean = lane % count + length == count || index + length == lane_count(ty);
            self.shl_by(
                self.resize(if is_clean { bits } else { self.low_bits(bits, length) }, carrier(ty), false),
                index,
            )
        };
        Some(self.low_bits_as_mask(runs.map(place).fold(self.int(carrier(ty), 0), |all, run| self.or(all, run)), ty))
    }
}
