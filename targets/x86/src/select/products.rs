//! Products of integer lanes, which the machine has only for some widths.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, Op, Value};

use super::build::Lower;
use super::ranges::Range;
use crate::rows::Code::*;

impl Lower<'_, '_> {
    /// `pmulhuw`, where the even and the odd halves of lanes of 32 bits are scaled apart, and the high halves joined.
    pub fn high_products(&mut self, even: Value, odd: Value) -> Option<VReg> {
        let [low, factor] = self.sides(self.side_with(even, BinaryOp::LShr, 16)?, BinaryOp::Mul)?;
        let factor = u16::try_from(self.splat_number(factor)?).ok()?;
        let high = self.side_with(self.side_with(odd, BinaryOp::And, -1 << 16)?, BinaryOp::Mul, factor.into())?;
        let whole = self.side_with(low, BinaryOp::And, 0xffff)?;
        (self.side_with(high, BinaryOp::LShr, 16)? == whole).then_some(())?;
        let whole = self.reg(whole);
        Some(self.with_splat(MultiplyHighUnsigned, whole, 2, (factor as i16).into()))
    }

    /// `pmaddwd` adds the products of the two halves of each lane. With a zero in one, that is the other's product.
    pub fn multiply_halves(&mut self, left: Value, right: Value) -> Option<VReg> {
        let ranges = [left, right].map(|value| self.lane_range(value, 4));
        ranges.iter().all(|range| range.is_within(Range::signed(2))).then_some(())?;
        let mut first = self.reg(left);
        if ranges.iter().all(|range| range.0 < 0) {
            first = self.with_splat(IntegersAnd, first, 4, 0xffff);
        }
        let second = self.vector_source(right);
        Some(self.op(MultiplyPairs16, 0, &[first.into(), second]))
    }

    /// Two vectors whose even halves are multiplied in one of these values, and their odd halves in the other.
    pub fn paired_products(&self, one: Value, other: Value) -> Option<[Value; 2]> {
        let shifted = |value, op| self.side_with(value, op, 16);
        let factors =
            |product| self.sides(product, BinaryOp::Mul).map(|sides| sides.map(|side| shifted(side, BinaryOp::AShr)));
        let matches = |(even, odd)| {
            let (even, [first, second]) = (factors(even)?.map(|side| shifted(side?, BinaryOp::Shl)), factors(odd)?);
            (even == [first, second] || even == [second, first]).then_some([first?, second?])
        };
        [(one, other), (other, one)].into_iter().find_map(matches)
    }

    /// `pmuludq` multiplies the low halves of lanes of 64 bits. A high half adds a product only if it may not be zero.
    pub fn multiply_quads(&mut self, left: Value, right: Value) -> VReg {
        let lows = [left, right].map(|value| self.low_halves(value));
        if lows.contains(&None) && self.has_avx() {
            let signed =
                self.signed_halves(left).zip(self.signed_halves(right)).map(|sides| (MultiplyEvenSigned, sides));
            if let Some((code, (left, right))) = signed.or(self.has(Multiply64).then_some((Multiply64, (left, right))))
            {
                let inputs = [self.reg(left).into(), self.vector_source(right)];
                return self.op(code, 0, &inputs);
            }
        }
        let sides = [lows[0].unwrap_or(left), lows[1].unwrap_or(right)].map(|value| self.reg(value));
        let mut crossed = None;
        for side in (0..2).filter(|&side| lows[side].is_none()) {
            let high = self.with_number(Right64, 0, sides[side], 32);
            let product = self.combine(MultiplyEven32, high, sides[1 - side]);
            crossed = Some(crossed.map_or(product, |other| self.combine(Add64, other, product)));
        }
        let low = self.combine(MultiplyEven32, sides[0], sides[1]);
        let Some(crossed) = crossed else { return low };
        let high = self.with_number(Left64, 0, crossed, 32);
        self.combine(Add64, low, high)
    }

    /// If the high half of each lane repeats the sign of the low one: a value with the same low halves.
    fn signed_halves(&self, value: Value) -> Option<Value> {
        match self.side_with(value, BinaryOp::AShr, 32) {
            Some(inner) => Some(self.side_with(inner, BinaryOp::Shl, 32).unwrap_or(value)),
            None if self.splat_number(value).is_some_and(|number| i32::try_from(number).is_ok()) => Some(value),
            None => matches!(self.body.definition(value), Some((Op::Cast(CastOp::SExt), _))).then_some(value),
        }
    }

    /// If the high half of each lane is zero: a value with the same low halves.
    fn low_halves(&self, value: Value) -> Option<Value> {
        self.side_with(value, BinaryOp::And, 0xffff_ffff).or_else(|| self.has_low_halves(value).then_some(value))
    }

    pub fn multiply_in_parts(&mut self, size: u8, left: VReg, right: VReg) -> VReg {
        let (multiply, shift, half) = if size == 1 { (Multiply16, Right16, 8) } else { (MultiplyEven32, Right64, 32) };
        let [left_high, right_high] = [left, right].map(|value| self.with_number(shift, 0, value, half));
        let low = self.combine(multiply, left, right);
        let odd = self.combine(multiply, left_high, right_high);
        if size == 1 {
            let (even, odd) = (self.with_splat(IntegersAnd, low, 2, 0xff), self.with_number(Left16, 0, odd, 8));
            return self.combine(IntegersOr, even, odd);
        }
        let [even, odd] = [low, odd].map(|products| self.with_number(Shuffle32, 0, products, 0b10_00));
        self.combine(WeaveLow32, even, odd)
    }
}
