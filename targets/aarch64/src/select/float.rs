//! Floats: constants, arithmetic and conversions.

use irkit_codegen::machine::{SymbolRef, VReg};
use irkit_ir::{BinaryOp, CastOp, Constant, Inst, Op, Type, Value};

use super::build::{Lower, bytes_of};
use super::memory::naming;
use crate::emit::DIRECT;
use crate::numbers::steps;
use crate::rows::Code::*;

impl Lower<'_, '_> {
    pub fn float_literal(&mut self, ty: Type, value: Value) -> VReg {
        let bits = if let Some(&Constant::Float { bits, .. }) = self.body.constants().pooled(value) { bits } else { 0 };
        match bytes_of(ty) {
            16 if bits == 0 => self.op(Clear, 8, &[]),
            16 => self.value_of(naming(VectorLiteral, 16, SymbolRef::Literal(value), DIRECT, 0), &[]),
            8 if !steps(bits as i64, 8).1.is_empty() => {
                self.value_of(naming(FloatLiteral, 8, SymbolRef::Literal(value), DIRECT, 0), &[])
            }
            size => self.op_with(FloatNumber, size, &[], bits as i64),
        }
    }

    /// What a value with no other use is the negation of, and whether it is one.
    fn without_negation(&self, value: Value) -> (Value, bool) {
        if let Some((Op::FNeg, &[inner])) = self.sole_use(value) { (inner, true) } else { (value, false) }
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let code = match op {
            BinaryOp::FAdd => FloatAdd,
            BinaryOp::FSub => FloatSub,
            BinaryOp::FMul => FloatMultiply,
            _ => FloatDivide,
        };
        self.on(code, bytes_of(self.type_of(left)), [left, right])
    }

    pub fn negate(&mut self, value: Value) -> VReg {
        match (self.sole_use(value), bytes_of(self.type_of(value))) {
            (Some((Op::Binary(BinaryOp::FMul), &[left, right])), size) => {
                self.on(FloatNegatedProduct, size, [left, right])
            }
            (_, size) => self.on(FloatNegate, size, [value]),
        }
    }

    pub fn fused(&mut self, operands: [Value; 3]) -> VReg {
        let [left, right, addend] = operands.map(|value| self.without_negation(value));
        let code = [[FusedAdd, FusedNegatedSub], [FusedSub, FusedNegatedAdd]][usize::from(left.1 != right.1)]
            [usize::from(addend.1)];
        self.on(code, bytes_of(self.type_of(addend.0)), [left.0, right.0, addend.0])
    }

    pub fn convert(&mut self, op: CastOp, value: Value, to: Type) -> VReg {
        let from = self.type_of(value);
        let (code, sized) = match (op, to) {
            (CastOp::BitCast, _) if let Some(pointer) = self.foldable_load(value) => {
                let address = self.selector.address(pointer);
                return self.load_once(to, address);
            }
            (CastOp::BitCast, _) => return self.on(ToBits.next_if(to.is_float()), bytes_of(to).max(4), [value]),
            (CastOp::SIToFP, _) => (FromSigned.next_if(from == Type::I64), to),
            (CastOp::UIToFP, _) => (FromUnsigned.next_if(from == Type::I64), to),
            (CastOp::FPToSI, _) => (ToSigned.next_if(to == Type::I64), from),
            (CastOp::FPToUI, _) => (ToUnsigned.next_if(to == Type::I64), from),
            (_, Type::HALF) => (ToHalf, from),
            _ => (ToSingle.next_if(to == Type::DOUBLE), from),
        };
        self.on(code, bytes_of(sized), [value])
    }

    /// The two words of an `fp128`.
    pub fn split(&mut self, at: Inst, value: Value) {
        let value = self.reg(value);
        for (result, lane) in self.tuple_results(at).into_iter().zip(0..) {
            let word = self.op_with(TakeNumber, 8, &[value], lane);
            self.copy(result, word);
        }
    }

    pub fn join(&mut self, low: Value, high: Value) -> VReg {
        let inputs = [self.on(VectorFromBits, 8, [low]), self.reg(high)];
        self.op_with(PutNumber, 8, &inputs, 1)
    }
}
