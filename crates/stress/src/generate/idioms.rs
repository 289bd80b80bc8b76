//! Shapes of several operations that compilers look for, and that chance alone would hardly ever make.

use irkit_ir::BinaryOp::*;
use irkit_ir::{IntPredicate, Intrinsic, Type, Value};

use super::Generator;

/// Where saturating and narrowing change their minds.
const EDGES: &[i64] = &[0, 0, 1, 7, 127, 128, 255, 255, 256, -1, -128, -129, 32767, 32768, -32768, 65535];

impl Generator<'_, '_> {
    pub fn idiom(&mut self) -> Value {
        match self.program.below(8) {
            0 => self.sum_with_carry(),
            1 => self.wide_sum_of_product(),
            2 => self.patterned_shuffle(),
            _ => self.widened_lanes(),
        }
    }

    fn sum_with_carry(&mut self) -> Value {
        let [ty, compared] = [(); 2].map(|()| self.program.choose(&[Type::I8, Type::I32, Type::I64]));
        let (first, second, left) = (self.pick(ty), self.pick_or_constant(ty), self.pick(compared));
        let right =
            if self.program.one_in(3) { self.builder.int(compared, 0) } else { self.pick_or_constant(compared) };
        let bit = self.builder.icmp(self.program.choose(IntPredicate::ALL), left, right);
        let (op, carry) = (self.program.choose(&[Add, Sub]), self.builder.resize(bit, ty, false));
        let partial = self.builder.binary(self.program.choose(&[Add, Sub]), first, second);
        self.builder.binary(op, partial, carry)
    }

    fn extended(&mut self, narrow: Type, wide: Type, signed: bool) -> Value {
        let value = self.pick(narrow);
        self.builder.resize(value, wide, signed)
    }

    fn wide_sum_of_product(&mut self) -> Value {
        let (narrow, wide) = self.program.choose(&[(Type::I32, Type::I64), (Type::I64, Type::I128)]);
        let [left, right] =
            [(); 2].map(|()| self.program.random.bool()).map(|signed| self.extended(narrow, wide, signed));
        let (product, other) = (self.builder.binary(Mul, left, right), self.pick_or_constant(wide));
        self.builder.binary(self.program.choose(&[Add, Sub]), other, product)
    }

    /// Every n-th lane, interleaved lanes, or lanes in reverse.
    fn patterned_shuffle(&mut self) -> Value {
        let (element, count) =
            (self.program.choose(&[Type::I8, Type::I16, Type::I32]), self.program.choose(&[4, 8, 16]));
        let [first, second] = [(); 2].map(|()| self.pick(Type::vector(element, count)));
        let (kind, step, start) =
            (self.program.below(3), self.program.random.u32(1..5), self.program.random.u32(..count));
        let lane = |index: u32| match kind {
            0 => start + step * index,
            1 => index % step * (count / 2) + index / step,
            _ => index ^ start,
        };
        self.builder.shuffle(
            first,
            second,
            &(0..count).map(|index| Some(lane(index) % (2 * count))).collect::<Vec<_>>(),
        )
    }

    /// What a vectorized loop over small numbers does: it widens them, computes, and narrows the result.
    fn widened_lanes(&mut self) -> Value {
        let (bits, lanes) = (self.program.choose(&[8, 8, 16, 32]), self.program.choose(&[2, 4, 8, 8, 16]));
        let wide_bits = (bits * self.program.choose(&[2, 4])).min(64);
        let [narrow, wide] = [bits, wide_bits].map(|bits| Type::vector(Type::int(bits), lanes));
        let [mut value, other] =
            [(); 2].map(|()| self.program.one_in(3)).map(|signed| self.extended(narrow, wide, signed));
        for _ in 0..1 + self.program.below(3) {
            value = self.lane_step(value, other, wide_bits);
        }
        if self.program.one_in(5) { value } else { self.builder.resize(value, narrow, false) }
    }

    fn lane_step(&mut self, value: Value, other: Value, bits: u32) -> Value {
        use Intrinsic::{Abs, Smax, Smin, Umin};
        let ty = self.builder.type_of(value);
        let [edge, second_edge] = [(); 2].map(|()| self.builder.int(ty, self.program.choose(EDGES)));
        let operand = if self.program.random.bool() { edge } else { other };
        match self.program.below(8) {
            0 => {
                let sum = self.builder.add(value, other);
                let rounded = self.builder.binary_int(Add, sum, 1);
                self.builder.binary_int(LShr, rounded, 1)
            }
            1 => {
                let difference = self.builder.sub(value, other);
                self.intrinsic(Abs, &[ty], &[difference, Value::FALSE])
            }
            2 => {
                let (first, second) = self.program.choose(&[(Smax, Smin), (Smax, Umin), (Smin, Smax)]);
                let limited = self.intrinsic(first, &[ty], &[value, edge]);
                self.intrinsic(second, &[ty], &[limited, second_edge])
            }
            3 => {
                let amount = self.bounded(ty.scalar(), bits);
                let first = self.builder.insert_element(self.builder.body.constants().zero(ty), amount, 0);
                let amounts = self.builder.shuffle(first, first, &vec![Some(0); ty.lanes().unwrap_or(1) as usize]);
                self.builder.binary(self.program.choose(&[Shl, LShr, AShr]), value, amounts)
            }
            4 => {
                let amount = self.program.random.u32(..bits).into();
                self.builder.binary_int(self.program.choose(&[Shl, LShr, AShr]), value, amount)
            }
            5 => {
                let masks = [operand, second_edge]
                    .map(|right| self.builder.icmp(self.program.choose(IntPredicate::ALL), value, right));
                let mask = self.builder.binary(self.program.choose(&[And, Or, Xor]), masks[0], masks[1]);
                self.builder.select(self.program.choose(&[mask, masks[0]]), value, operand)
            }
            _ => self.builder.binary(self.program.choose(&[Add, Sub, Mul, Mul, And, Or, Xor]), value, operand),
        }
    }
}
