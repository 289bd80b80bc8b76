//! Rules for floating-point arithmetic and comparisons. A comparison has four outcomes, and a predicate is a set of them.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, Constant, Flags, FloatPredicate, Inst, Intrinsic, Op, Type, Value};

use super::Walk;
use crate::analysis::fold::{as_float, float};
use crate::analysis::shapes::Shapes;

const EQUAL: usize = FloatPredicate::Oeq as usize;
const GREATER: usize = FloatPredicate::Ogt as usize;
const LESS: usize = FloatPredicate::Olt as usize;
const UNORDERED: usize = FloatPredicate::Uno as usize;
const ANY: usize = FloatPredicate::True as usize;

impl Walk<'_> {
    fn float_number(&self, value: Value) -> Option<f64> {
        as_float(&self.module.constants, self.module.constants.splat_element(value)?)
    }

    pub(super) fn float_rules(&mut self, op: BinaryOp, flags: Flags, left: Value, right: Value) -> Option<Value> {
        // Adding -0 changes nothing, but adding +0 changes -0.
        let is_neutral = |zero: f64| zero == 0.0 && (zero.is_sign_negative() || flags.contains(Flags::NSZ));
        let ty = self.body.type_of(left);
        if op == FSub && self.float_number(left).is_some_and(is_neutral) {
            return Some(self.emit(Op::FNeg, flags, ty, &[right]));
        }
        if matches!(op, FAdd | FSub)
            && let Some((negation, Op::FNeg)) = self.body.op_of(right)
        {
            return Some(self.flagged(if op == FAdd { FSub } else { FAdd }, flags, left, self.body.input(negation, 0)));
        }
        match (op, self.float_number(right)?) {
            (FAdd, addend) if is_neutral(addend) => Some(left),
            (FSub, subtrahend) if is_neutral(-subtrahend) => Some(left),
            (FMul | FDiv, 1.0) => Some(left),
            (FMul, 0.0) if flags.contains(Flags::NNAN | Flags::NSZ) => Some(right),
            (FDiv, divisor) if divisor.is_normal() && (divisor.to_bits() << 12 == 0 || flags.contains(Flags::ARCP)) => {
                let reciprocal = float(&self.module.constants, ty, 1.0 / divisor)?;
                Some(self.flagged(FMul, flags, left, reciprocal))
            }
            _ => None,
        }
    }

    fn is_nan(&self, value: Value) -> bool {
        match self.module.constants.pooled(value) {
            Some(&Constant::Float { ty: Type::DOUBLE, bits }) => f64::from_bits(bits as u64).is_nan(),
            Some(&Constant::Float { ty: Type::FLOAT, bits }) => f32::from_bits(bits as u32).is_nan(),
            _ => false,
        }
    }

    fn is_never_negative(&self, value: Value) -> bool {
        self.body.op_of(value).is_some_and(|(inst, op)| match op {
            Op::Cast(CastOp::UIToFP) => true,
            Op::Binary(FMul) => self.body.input(inst, 0) == self.body.input(inst, 1),
            _ => matches!(self.body.intrinsic(self.module, inst), Some(Intrinsic::Fabs | Intrinsic::Sqrt)),
        })
    }

    /// The outcomes that a comparison of two values can have here.
    fn outcomes(&mut self, left: Value, right: Value) -> usize {
        let mut possible = self.tested_outcomes(left, right);
        let is_number = |value| {
            self.float_number(value).is_some()
                || matches!(self.body.op_of(value), Some((_, Op::Cast(CastOp::SIToFP | CastOp::UIToFP))))
        };
        if is_number(left) && is_number(right) {
            possible &= !UNORDERED;
        }
        possible
            & match self.float_number(right) {
                _ if self.is_nan(left) || self.is_nan(right) => UNORDERED,
                _ if left == right => EQUAL | UNORDERED,
                Some(f64::INFINITY) => !GREATER,
                Some(f64::NEG_INFINITY) => !LESS,
                Some(0.0) if self.is_never_negative(left) => !LESS,
                Some(..0.0) if self.is_never_negative(left) => GREATER | UNORDERED,
                _ => ANY,
            }
    }

    pub(super) fn float_compare_rules(&mut self, inst: Inst, predicate: FloatPredicate) -> Option<Value> {
        let (left, right, constants) = (self.operand(0), self.operand(1), &*self.module.constants);
        if self.should_swap(left, right) {
            return self.edit(Op::FCmp(predicate.swapped()), &[right, left]);
        }
        let possible = self.outcomes(left, right);
        if possible & predicate as usize == 0 || possible & !(predicate as usize) == 0 {
            return Some(self.int(self.body[inst].ty, (possible & predicate as usize != 0).into()));
        }
        let narrow = self.body.as_cast(left, CastOp::FPExt)?;
        let (ty, number) = (self.body.type_of(narrow), as_float(constants, right)?);
        let bound = float(constants, ty, number).filter(|&bound| as_float(constants, bound) == Some(number))?;
        self.edit(Op::FCmp(predicate), &[narrow, bound])
    }

    /// The outcomes of comparing these two values for which a condition holds.
    pub(super) fn outcomes_of(&self, condition: Value, left: Value, right: Value) -> Option<usize> {
        let (inst, Op::FCmp(predicate)) = self.body.op_of(condition)? else { return None };
        let operands = (self.body.input(inst, 0), self.body.input(inst, 1));
        let predicate = if operands == (left, right) { predicate } else { predicate.swapped() };
        (operands == (left, right) || operands == (right, left)).then_some(predicate as usize)
    }

    /// One comparison for the `and` or `or` of two of the same values.
    pub(super) fn join_float_conditions(&mut self, op: BinaryOp, first: Value, second: Value) -> Option<Value> {
        let (inst, Op::FCmp(one)) = self.body.op_of(first)? else { return None };
        let operands = [0, 1].map(|at| self.body.input(inst, at));
        let other = self.outcomes_of(second, operands[0], operands[1])?;
        let joined = FloatPredicate::ALL[if op == And { one as usize & other } else { one as usize | other }];
        Some(self.emit(Op::FCmp(joined), self.body[inst].flags & self.body.flags_of(second), Type::I1, &operands))
    }
}
