//! What machines with long vectors have instructions for: regular shuffles, masks, fused products and masked accesses.

use irkit_ir::{BinaryOp, Intrinsic, Op, Type, Value};

use super::memory::ARENA_SIZE;
use super::operations::lane_width;
use super::{Generator, Program};

fn is_regular(ty: Type) -> bool {
    let has_lanes = ty.lanes().is_some_and(|lanes| lanes > 1 && lanes.is_power_of_two()) && !ty.is_scalable();
    has_lanes
        && matches!(ty.scalar(), Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE)
}

impl Program<'_> {
    pub fn wide_lanes(&mut self, element: Type) -> u32 {
        let bits = self.choose(&[64, 128, 128, 256, 256, 256, 256, 512, 512, 512, 1024]);
        (bits / lane_width(element).next_power_of_two().max(8)).clamp(2, 64)
    }

    /// `count` lanes from two sources of `lanes` each. They move in groups, and by a rule.
    fn regular_shuffle(&mut self, lanes: u32, count: u32) -> Vec<Option<u32>> {
        let group = if self.random.bool() { 1 } else { 1 << self.random.u32(..=lanes.min(count).ilog2()) };
        let (lanes, count) = (lanes / group, count / group);
        let (block, reach) =
            (1 << self.random.u32(..=lanes.ilog2()), if self.random.bool() { lanes } else { 2 * lanes });
        let (kind, start) = (self.below(10), self.random.u32(..reach));
        let any: Vec<u32> = (0..count.max(block)).map(|_| self.random.u32(..reach)).collect();
        let source = |index: u32| {
            let (first, within) = (index / block * block, index % block);
            let within_block = |choice: u32| choice / lanes * lanes + first % lanes + choice % block;
            match kind {
                0 => start,
                1 => start / count * count + index,
                2 => (start + index) % reach,
                3 => 2 * index + start % 2,
                4 => index % 2 * lanes + first + start % 2 * block / 2 + within / 2,
                5 => index ^ start,
                6 => any[index as usize] / lanes * lanes + index % lanes,
                7 => within_block(any[within as usize]),
                8 => within_block(any[index as usize]),
                _ => any[index as usize],
            }
        };
        (0..count * group).map(|lane| Some(source(lane / group) % (2 * lanes) * group + lane % group)).collect()
    }
}

impl Generator<'_, '_> {
    pub fn wide_operation(&mut self) -> Value {
        let vector = self.pick_where(is_regular);
        let ty = self.builder.type_of(vector);
        let lanes = ty.lanes().expect("the value is a vector");
        let other =
            if self.program.one_in(6) { self.builder.body.constants().zero(ty) } else { self.pick_or_constant(ty) };
        match self.program.below(10) {
            0 | 1 => {
                let mask = self.mask(lanes);
                self.builder.select(mask, vector, other)
            }
            2 if ty.scalar().is_float() => {
                let operands = [vector, other, self.pick(ty)];
                let operands = operands
                    .map(|it| if self.program.one_in(3) { self.builder.value(Op::FNeg, ty, &[it]) } else { it });
                self.intrinsic(Intrinsic::Fma, &[ty], &operands)
            }
            2 => {
                let amount = self.bounded(ty, lane_width(ty));
                let intrinsic = self.program.choose(&[Intrinsic::Fshl, Intrinsic::Fshr]);
                self.intrinsic(intrinsic, &[ty], &[vector, vector, amount])
            }
            3 | 4 if ty.scalar() != Type::I1 && lanes * lane_width(ty) <= 8 * ARENA_SIZE => self.masked_access(vector),
            _ => {
                let count = self.program.choose(&[lanes, lanes, lanes, lanes / 2, lanes / 4, 2 * lanes]).clamp(2, 64);
                let mask = self.program.regular_shuffle(lanes, count);
                self.builder.shuffle(vector, other, &mask)
            }
        }
    }

    /// Often from compares of lanes of any width.
    fn mask(&mut self, lanes: u32) -> Value {
        match self.program.below(5) {
            0 => self.pick_or_constant(Type::vector(Type::I1, lanes)),
            1 => {
                let (op, left, right) = (
                    self.program.choose(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]),
                    self.mask(lanes),
                    self.mask(lanes),
                );
                self.builder.binary(op, left, right)
            }
            _ => {
                let lane = self.program.choose(&[Type::I8, Type::I16, Type::I32, Type::I64, Type::FLOAT, Type::DOUBLE]);
                let left = self.pick(Type::vector(lane, lanes));
                self.comparison(left)
            }
        }
    }

    /// A load with these lanes for the rest, or a store of them.
    fn masked_access(&mut self, data: Value) -> Value {
        use Intrinsic::*;
        let (ty, arena) = (self.builder.type_of(data), self.program.arena);
        let lanes = ty.lanes().expect("the value is a vector");
        let (mask, data) = (self.mask(lanes), self.tame(data));
        let intrinsic = self.program.choose(&[
            MaskedLoad,
            MaskedLoad,
            MaskedStore,
            MaskedStore,
            MaskedGather,
            MaskedScatter,
            MaskedExpandload,
            MaskedCompressstore,
        ]);
        let pointer = if matches!(intrinsic, MaskedGather | MaskedScatter) {
            let indices = self.bounded(Type::vector(Type::I32, lanes), 8 * ARENA_SIZE / lane_width(ty));
            self.builder.value(Op::GetElementPtr(ty.scalar()), Type::vector(Type::PTR, lanes), &[arena, indices])
        } else {
            arena
        };
        let types = [ty, self.builder.type_of(pointer)];
        let types = &types[..if matches!(intrinsic, MaskedExpandload | MaskedCompressstore) { 1 } else { 2 }];
        if matches!(intrinsic, MaskedLoad | MaskedGather | MaskedExpandload) {
            return self.intrinsic(intrinsic, types, &[pointer, mask, data]);
        }
        self.intrinsic(intrinsic, types, &[data, pointer, mask]);
        self.builder.load(ty, arena, irkit_ir::Align::ONE)
    }
}
