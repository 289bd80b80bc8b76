//! Floating-point arithmetic and conversions.

use irkit_codegen::machine::{Address, MachineInst, Reference, SymbolRef, VReg};
use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Lower, bits_of, sized};
use super::extension::extended;
use crate::fields::TOWARD_ZERO;
use crate::numbers;
use crate::registers::FLOAT;
use crate::rows::Code::{self, *};

impl Lower<'_, '_> {
    pub fn on_floats(&mut self, code: Code, values: &[Value]) -> VReg {
        let inputs: SmallVec<[VReg; 3]> = values.iter().map(|&value| self.reg(value)).collect();
        self.value_of(sized(code, self.type_of(values[0])), &inputs)
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let code = match op {
            BinaryOp::FAdd => FADD,
            BinaryOp::FSub => FSUB,
            BinaryOp::FMul => FMUL,
            _ => FDIV,
        };
        self.on_floats(code, &[left, right])
    }

    /// `left * right + addend`, with the negations of its operands.
    pub fn fused(&mut self, operands: [Value; 3]) -> VReg {
        let [left, right, addend] = operands.map(|value| match self.body.definition(value) {
            Some((Op::FNeg, &[inner])) if self.is_optimizing => (inner, true),
            _ => (value, false),
        });
        let code = [[FMADD, FMSUB], [FNMSUB, FNMADD]][usize::from(left.1 != right.1)][usize::from(addend.1)];
        self.on_floats(code, &[left.0, right.0, addend.0])
    }

    pub fn float_literal(&mut self, ty: Type, value: Value) -> VReg {
        let bits = self.body.constants().as_bits(value).expect("the constant is a float") as i64;
        let immediate = if bits_of(ty) == 16 { bits | -1 << 16 } else { extended(bits, true, bits_of(ty)) };
        if bits_of(ty) > 16 && numbers::steps(immediate).len() > 1 {
            return self.load(ty, Address::of(Reference::Symbol(SymbolRef::Literal(value))));
        }
        self.value_of(MachineInst { immediate, ..sized(FLOAT_NUMBER, ty) }, &[])
    }

    /// Takes the bits of a float of this type to the other class of registers.
    pub fn move_bits(&mut self, ty: Type, mut value: VReg) -> VReg {
        if self.function.class(value) == FLOAT {
            return self.value_of(sized(FMV_TO_GENERAL, ty), &[value]);
        }
        if bits_of(ty) == 16 {
            let ones = self.number(-1 << 16);
            value = self.op(OR, &[value, ones]);
        }
        self.value_of(sized(FMV_TO_FLOAT, ty), &[value])
    }

    /// A value that is out of range gives the nearest that is in it, and a NaN the largest.
    pub fn round_to_integer(&mut self, value: Value, ty: Type, signed: bool, rounding: u8) -> VReg {
        let code = [[FCVT_WU, FCVT_W], [FCVT_LU, FCVT_L]][usize::from(ty == Type::I64)][usize::from(signed)];
        let (machine, value) = (sized(code, self.type_of(value)), self.reg(value));
        self.value_of(MachineInst { condition: rounding, ..machine }, &[value])
    }

    /// `fptosi.sat` and `fptoui.sat`, which make a NaN zero.
    pub fn saturate(&mut self, value: Value, ty: Type, signed: bool) -> VReg {
        let (number, is_number) =
            (self.round_to_integer(value, ty, signed, TOWARD_ZERO), self.on_floats(FEQ, &[value, value]));
        let mask = self.op(NEG, &[is_number]);
        self.op(AND, &[number, mask])
    }

    pub fn convert(&mut self, op: CastOp, value: Value, ty: Type) -> VReg {
        let (from, input) = (self.type_of(value), self.reg(value));
        let from_integer =
            |codes: [[Code; 2]; 2]| codes[usize::from(ty == Type::DOUBLE)][usize::from(from == Type::I64)];
        let code = match op {
            CastOp::FPToSI | CastOp::FPToUI => {
                return self.round_to_integer(value, ty, op == CastOp::FPToSI, TOWARD_ZERO);
            }
            CastOp::SIToFP => from_integer([[FCVT_S_W, FCVT_S_L], [FCVT_D_W, FCVT_D_L]]),
            CastOp::UIToFP => from_integer([[FCVT_S_WU, FCVT_S_LU], [FCVT_D_WU, FCVT_D_LU]]),
            CastOp::FPExt => FCVT_D_S,
            CastOp::FPTrunc => FCVT_S_D,
            _ if from.is_float() == ty.is_float() => return input,
            _ => return self.move_bits(if ty.is_float() { ty } else { from }, input),
        };
        self.op(code, &[input])
    }
}
