//! VFP arithmetic, constants and conversions.

use irkit_codegen::machine::{MachineInst, VReg};
use irkit_ir::{BinaryOp, CastOp, Constant, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Lower, sized};
use crate::features::Features;
use crate::immediate::as_small_float;
use crate::rows::Code;

impl Lower<'_, '_> {
    pub fn float_operation(&mut self, code: Code, operands: &[Value]) -> VReg {
        let inputs: SmallVec<[VReg; 2]> = operands.iter().map(|&operand| self.reg(operand)).collect();
        let ty = self.type_of(operands[0]);
        self.build(sized(code, ty), &inputs)
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let code = match op {
            BinaryOp::FAdd => Code::FloatAdd,
            BinaryOp::FSub => Code::FloatSub,
            BinaryOp::FMul => Code::FloatMultiply,
            _ => Code::FloatDivide,
        };
        self.float_operation(code, &[left, right])
    }

    pub fn literal(&mut self, ty: Type, value: Value) -> VReg {
        let bits = match self.body.constants().pooled(value) {
            Some(&Constant::Float { bits, .. }) => bits as u64,
            _ => 0,
        };
        let number = if ty == Type::FLOAT { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let small = as_small_float(number).filter(|_| !self.features.contains(Features::OLD_FLOAT));
        let (code, immediate) =
            small.map_or((Code::FloatConstant, bits as i64), |byte| (Code::FloatNumber, byte.into()));
        self.build(MachineInst { immediate, ..sized(code, ty) }, &[])
    }

    /// A `bitcast` to `double` has two words as its operands.
    pub fn convert(&mut self, op: CastOp, operands: &[Value], ty: Type) -> VReg {
        // A float that only passes through comes and goes in a core register.
        if let (CastOp::BitCast, Type::I32, Some((Op::Cast(CastOp::BitCast), &[word]))) =
            (op, ty, self.body.definition(operands[0]))
            && self.type_of(word) == ty
        {
            return self.reg(word);
        }
        let (from, inputs) = (self.type_of(operands[0]), operands.iter().map(|&operand| self.reg(operand)));
        let inputs: SmallVec<[VReg; 2]> = inputs.collect();
        let code = match (op, ty) {
            (CastOp::FPExt, _) => Code::Widen,
            (CastOp::FPTrunc, _) => Code::Shorten,
            (CastOp::BitCast, Type::FLOAT) => Code::CoreToSingle,
            (CastOp::BitCast, Type::DOUBLE) => Code::CoreToDouble,
            (CastOp::BitCast, _) => Code::SingleToCore,
            (CastOp::SIToFP | CastOp::UIToFP, _) => {
                let bits = self.op(Code::CoreToSingle, &inputs, 0);
                return self.build(
                    sized(if op == CastOp::SIToFP { Code::FromSigned } else { Code::FromUnsigned }, ty),
                    &[bits],
                );
            }
            (CastOp::FPToSI | CastOp::FPToUI, _) => {
                let bits = self
                    .build(sized(if op == CastOp::FPToSI { Code::ToSigned } else { Code::ToUnsigned }, from), &inputs);
                return self.op(Code::SingleToCore, &[bits], 0);
            }
            _ => unreachable!("{} needs no instruction", op.name()),
        };
        self.op(code, &inputs, 0)
    }
}
