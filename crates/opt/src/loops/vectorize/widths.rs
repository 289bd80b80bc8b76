//! Integers in the narrowest lanes that give the same results. C computes on bytes and shorts in `i32`, but a register
//! does four times as many rounds on bytes.
//!
//! Lanes are narrower than their value either because only its low bits are asked for, or because its range fits them.
//! Only in the second case are they ever extended again.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, Inst, Intrinsic, Op, Type, Value};

use super::carried::Carried;
use super::writer::Writer;
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, mask, signed_max, signed_min};

/// Hardly any machine multiplies or shifts bytes.
const LEAST_FOR_PRODUCTS: u32 = 16;

fn lane_for(bits: u32) -> u32 {
    bits.next_power_of_two().max(8)
}

fn least_bits(known: Known, is_signed: bool) -> u32 {
    let fits = |&bits: &u32| if is_signed { known.fits_signed(bits) } else { known.high <= mask(bits) };
    [8, 16, 32].into_iter().find(|bits| *bits < known.bits && fits(bits)).unwrap_or(known.bits)
}

impl Writer<'_, '_> {
    /// A lane of a reduction holds only a part of the whole, of which nothing is known.
    pub fn known(&mut self, value: Value) -> Option<Known> {
        let is_member = |it: &(Inst, Carried)| matches!((&it.1, value.as_inst()), (Carried::Reduction(it), Some(inst)) if it.chain.contains(&inst));
        let known =
            self.pricer.knowledge.of(self.plan.simple.module, self.builder.body, value).filter(|it| it.bits >= 8)?;
        Some(if self.plan.carried.iter().any(is_member) { Known::nothing(known.bits) } else { known })
    }

    /// The narrowest lane that holds all of a value, and whether that is signed.
    pub fn fit(&mut self, value: Value) -> Option<(u32, bool)> {
        let known = self.known(value)?;
        Some((least_bits(known, false), false).min((least_bits(known, true), true)))
    }

    fn bits_of(&self, vector: Value) -> u32 {
        self.builder.type_of(vector).scalar().int_bits().unwrap_or(0)
    }

    pub fn suffices(&mut self, value: Value, made: Value, lane: Type) -> bool {
        lane.int_bits().is_none_or(|bits| {
            bits <= self.bits_of(made) || self.fit(value).is_some_and(|fit| fit.0 <= self.bits_of(made))
        })
    }

    pub fn fitted(&mut self, value: Value, made: Value, lane: Type) -> Value {
        if self.builder.type_of(made).scalar() == lane {
            return made;
        }
        let is_signed = self.known(value).is_some_and(|known| known.high > mask(self.bits_of(made)));
        self.builder.resize(made, Type::vector(lane, self.lanes), is_signed)
    }

    /// Lanes that hold all of a value, made wider if its known range would not tell how to extend them.
    fn exact(&mut self, inst: Inst, made: Value, is_signed: bool) -> Value {
        let bits = self.bits_of(made);
        let fits = |known: Known| if is_signed { known.fits_signed(bits) } else { known.high <= mask(bits) };
        let ty = Type::vector(self.builder.body[inst].ty, self.lanes);
        if self.known(inst.into()).is_some_and(fits) { made } else { self.builder.resize(made, ty, is_signed) }
    }

    fn pair(&mut self, left: Value, right: Value, bits: u32) -> Option<[Value; 2]> {
        Some([self.vector(left, Type::int(bits))?, self.vector(right, Type::int(bits))?])
    }

    fn narrow_binary(&mut self, op: BinaryOp, left: Value, right: Value, bits: u32) -> Option<Value> {
        self.pair(left, right, bits).map(|[left, right]| self.builder.binary(op, left, right))
    }

    fn narrow_call(&mut self, intrinsic: Intrinsic, left: Value, right: Value, bits: u32) -> Option<Value> {
        self.pair(left, right, bits).map(|pair| self.call(intrinsic, &pair))
    }

    /// The narrowest lane in which two values keep their order, and whether that order is signed.
    fn common_fit(&mut self, left: Value, right: Value, is_signed: Option<bool>) -> Option<(u32, bool)> {
        let known = self.known(left)?.either(self.known(right)?);
        let [unsigned, signed] = [false, true].map(|it| (least_bits(known, it), it));
        Some(match is_signed {
            Some(true) if known.min < 0 => signed,
            Some(false) if known.min < 0 => unsigned,
            _ if signed.0 <= unsigned.0 => signed,
            _ => unsigned,
        })
    }

    /// `None` for an instruction that is written as it is, and `Some(None)` if an operand has no vector.
    pub fn write_narrow(&mut self, inst: Inst, inputs: &[Value], lane: Type) -> Option<Option<Value>> {
        use Intrinsic::*;
        let (op, intrinsic) = (self.builder.body[inst].op, self.builder.body.intrinsic(self.plan.simple.module, inst));
        if let Op::ICmp(predicate) = op {
            let (bits, is_signed) =
                self.common_fit(inputs[0], inputs[1], (!predicate.is_equality()).then_some(predicate.is_signed()))?;
            let order = predicate.unsigned() as usize + if is_signed && !predicate.is_equality() { 4 } else { 0 };
            return Some(
                self.pair(inputs[0], inputs[1], bits)
                    .map(|[left, right]| self.builder.icmp(irkit_ir::IntPredicate::ALL[order], left, right)),
            );
        }
        let (own, wanted) = (self.known(inst.into())?.bits, lane.int_bits()?);
        let bits = wanted.min(self.fit(inst.into())?.0);
        let wide_enough = |bits: u32| bits.max(LEAST_FOR_PRODUCTS).min(own);
        let amount = inputs
            .get(1)
            .and_then(|&it| self.builder.body.number(it))
            .filter(|it| (0..own.into()).contains(it))
            .map(|it| it as u32);
        Some(match (op, intrinsic, amount) {
            (Op::Binary(op @ (Add | Sub | And | Or | Xor)), ..) => self.narrow_binary(op, inputs[0], inputs[1], bits),
            (Op::Binary(Mul), ..) => self.narrow_binary(Mul, inputs[0], inputs[1], wide_enough(bits)),
            (Op::Binary(Shl), _, Some(amount)) => {
                self.narrow_binary(Shl, inputs[0], inputs[1], wide_enough(bits.max(lane_for(amount + 1))))
            }
            (Op::Binary(op @ (LShr | AShr)), _, Some(amount)) => {
                if let Some(average) = self.average(inputs[0], amount) {
                    return Some(Some(self.exact(inst, average, false)));
                }
                let exact = least_bits(self.known(inputs[0])?, op == AShr).max(lane_for(amount + 1));
                // Lanes that hold the whole result must have the right bits at their top too.
                self.narrow_binary(op, inputs[0], inputs[1], wide_enough(exact.min(lane_for(wanted + amount)))).map(
                    |shifted| {
                        let is_exact = self.bits_of(shifted) >= exact;
                        if is_exact {
                            self.exact(inst, shifted, op == AShr)
                        } else {
                            self.builder.resize(shifted, Type::vector(lane, self.lanes), false)
                        }
                    },
                )
            }
            (Op::Binary(op @ (UDiv | URem | SDiv | SRem)), ..) => {
                let known = self.known(inputs[0])?.either(self.known(inputs[1])?);
                let is_signed = matches!(op, SDiv | SRem);
                self.narrow_binary(op, inputs[0], inputs[1], wide_enough(least_bits(known, is_signed)))
                    .map(|it| self.exact(inst, it, is_signed))
            }
            (Op::Select, ..) => self
                .whole(inputs[0])
                .zip(self.pair(inputs[1], inputs[2], bits))
                .map(|(mask, [one, other])| self.builder.select(mask, one, other)),
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), ..) => {
                let source = self.builder.type_of(inputs[0]).int_bits()?;
                let taken =
                    self.vector(inputs[0], Type::int(if op == CastOp::Trunc { bits } else { source.min(bits) }));
                taken.map(|it| self.builder.resize(it, Type::vector(Type::int(bits), self.lanes), op == CastOp::SExt))
            }
            (_, Some(Smin | Smax | Umin | Umax), _) if let Some(made) = self.saturation(inst) => Some(made),
            (_, Some(which @ (Smin | Smax | Umin | Umax)), _) => {
                let (bits, is_signed) = self.common_fit(inputs[1], inputs[2], Some(matches!(which, Smin | Smax)))?;
                let choices = if matches!(which, Smin | Umin) { [Umin, Smin] } else { [Umax, Smax] };
                self.narrow_call(choices[usize::from(is_signed)], inputs[1], inputs[2], bits)
                    .map(|it| self.exact(inst, it, is_signed))
            }
            (_, Some(Abs), _) => {
                let (left, right) = self.builder.body.as_binary(inputs[1], Sub)?;
                let (bits, is_signed) = self.common_fit(left, right, Some(true)).filter(|fit| fit.0 < own)?;
                let [most, least] = (if is_signed { [Smax, Smin] } else { [Umax, Umin] })
                    .map(|it| self.narrow_call(it, left, right, bits));
                most.zip(least).map(|(most, least)| self.builder.sub(most, least)).map(|it| self.exact(inst, it, false))
            }
            _ => return None,
        })
    }

    /// Half of `a + b + 1`, which needs no more bits than `a` and `b` have.
    fn average(&mut self, sum: Value, amount: u32) -> Option<Value> {
        let body = &*self.builder.body;
        let (left, right) = body.as_binary(sum, Add).filter(|_| amount == 1)?;
        let rounded = |one, other| Some((body.as_offset(one).filter(|it| it.1 == 1)?.0, other));
        let (left, right) = if body.number(right) == Some(1) {
            body.as_binary(left, Add)?
        } else {
            rounded(left, right).or(rounded(right, left))?
        };
        let known = self.known(left)?.either(self.known(right)?);
        let [left, right] =
            self.pair(left, right, Some(least_bits(known, false)).filter(|&bits| bits < known.bits)?)?;
        let (either, different) = (self.builder.or(left, right), self.builder.xor(left, right));
        let half = self.builder.binary_int(LShr, different, 1);
        Some(self.builder.sub(either, half))
    }

    /// A sum or difference that is held within the range of the type that its operands came from.
    fn saturation(&mut self, inst: Inst) -> Option<Value> {
        use Intrinsic::*;
        let (mut inner, mut least, mut most) = (Value::from(inst), i64::MIN, i64::MAX);
        for _ in 0..2 {
            let Some(call) = inner.as_inst() else { break };
            let Some(which @ (Smin | Smax | Umin)) = self.builder.body.intrinsic(self.plan.simple.module, call) else {
                break;
            };
            let (value, limit) =
                (self.builder.body.input(call, 1), self.builder.body.number(self.builder.body.input(call, 2))?);
            (which != Umin || limit >= 0 && self.known(value)?.min >= 0).then_some(())?;
            (inner, least, most) =
                if which == Smax { (value, least.max(limit), most) } else { (value, least, most.min(limit)) };
        }
        let (sum, Op::Binary(op @ (Add | Sub))) = self.builder.body.op_of(inner)? else { return None };
        let (known, [left, right]) = (self.known(inner)?, [0, 1].map(|at| self.builder.body.input(sum, at)));
        let operands = self.known(left)?.either(self.known(right)?);
        let fits = |&is_signed: &bool| {
            let bits = least_bits(operands, is_signed);
            let (bottom, top) = if is_signed { (signed_min(bits), signed_max(bits)) } else { (0, mask(bits) as i64) };
            bits < known.bits
                && least <= most
                && least.max(known.min) == bottom.max(known.min)
                && most.min(known.max) == top.min(known.max)
        };
        let is_signed = [false, true].into_iter().find(fits)?;
        let choices = if op == Add { [UaddSat, SaddSat] } else { [UsubSat, SsubSat] };
        self.narrow_call(choices[usize::from(is_signed)], left, right, least_bits(operands, is_signed))
            .map(|it| self.exact(inst, it, is_signed))
    }
}
