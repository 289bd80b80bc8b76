//! Floats: constants, arithmetic and conversions. An `fp128` is one value in a pair of registers.

use irkit_codegen::machine::{Address, Reference, SymbolRef, VReg};
use irkit_ir::{BinaryOp, CastOp, Type, Value};

use super::build::{Input, Lower};
use crate::rows::Code::{self, *};

/// The direction of rounding that drops the fraction.
pub const TOWARD_ZERO: i64 = 5;

pub fn in_literal(value: Value) -> Address {
    Address::of(Reference::Symbol(SymbolRef::Literal(value)))
}

/// Chooses among rows for `float`, `double` and `fp128`.
fn by_format(ty: Type, codes: [Code; 3]) -> Code {
    match ty {
        Type::FP128 => codes[2],
        _ => codes[usize::from(ty == Type::DOUBLE)],
    }
}

impl Lower<'_, '_> {
    pub fn float_literal(&mut self, ty: Type, value: Value) -> VReg {
        match self.body.constants().is_zero(value) {
            true => self.op(by_format(ty, [LZDR, LZDR, LZXR]), &[]),
            false => self.load(ty, in_literal(value)),
        }
    }

    /// A row for the value's type. `rounding` is 0 for those that take none.
    pub fn on_float(&mut self, codes: [Code; 3], value: Value, rounding: i64) -> VReg {
        let (code, value) = (by_format(self.type_of(value), codes), self.reg(value));
        self.with_number(code, value, rounding)
    }

    /// The row and the inputs for an operation whose right operand may be in memory.
    pub fn float_operands(
        &mut self,
        in_registers: [Code; 3],
        in_memory: [Code; 2],
        left: Value,
        right: Value,
    ) -> (Code, [Input; 2]) {
        let (ty, constants) = (self.type_of(left), self.body.constants());
        let address = match right.is_constant() {
            _ if ty == Type::FP128 => None,
            true => (!constants.is_zero(right) && !constants.is_undef_or_poison(right)).then(|| in_literal(right)),
            false => self.folded_load(right),
        };
        match address {
            Some(address) => (in_memory[usize::from(ty == Type::DOUBLE)], [self.reg(left).into(), address.into()]),
            None => (by_format(ty, in_registers), [self.reg(left).into(), self.reg(right).into()]),
        }
    }

    pub fn float_arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let (left, right) = if op.is_commutative() { self.commuted(left, right) } else { (left, right) };
        let (in_registers, in_memory) = match op {
            BinaryOp::FAdd => ([AEBR, ADBR, AXBR], [AEB, ADB]),
            BinaryOp::FSub => ([SEBR, SDBR, SXBR], [SEB, SDB]),
            BinaryOp::FMul => ([MEEBR, MDBR, MXBR], [MEEB, MDB]),
            _ => ([DEBR, DDBR, DXBR], [DEB, DDB]),
        };
        let (code, inputs) = self.float_operands(in_registers, in_memory, left, right);
        self.op(code, &inputs)
    }

    pub fn convert(&mut self, op: CastOp, value: Value, to: Type) -> VReg {
        let (from, value) = (self.type_of(value), self.reg(value));
        let (code, rounding) = match (op, from, to) {
            (CastOp::BitCast, ..) if let Some(bits) = from.int_bits() => {
                return self.float_from_bits(value, bits.into());
            }
            (CastOp::BitCast, ..) => return self.float_to_bits(value, to.int_bits().unwrap_or(64).into()),
            (CastOp::FPExt, _, Type::DOUBLE) => (LDEBR, 0),
            (CastOp::FPExt, ..) => (if from == Type::FLOAT { LXEBR } else { LXDBR }, 0),
            (CastOp::FPTrunc, Type::DOUBLE, _) => (LEDBR, 0),
            // The result is in the first half of a pair.
            (CastOp::FPTrunc, ..) => {
                let pair = self.op(if to == Type::FLOAT { LEXBR } else { LDXBR }, &[value.into()]);
                return self.op(LDR_HIGH, &[pair.into()]);
            }
            (CastOp::SIToFP, Type::I32, _) => (by_format(to, [CEFBR, CDFBR, CXFBR]), 0),
            (CastOp::SIToFP, ..) => (by_format(to, [CEGBR, CDGBR, CXGBR]), 0),
            (CastOp::UIToFP, Type::I32, _) => (by_format(to, [CELFBR, CDLFBR, CXLFBR]), 0),
            (CastOp::UIToFP, ..) => (by_format(to, [CELGBR, CDLGBR, CXLGBR]), 0),
            (CastOp::FPToSI, _, Type::I32) => (by_format(from, [CFEBR, CFDBR, CFXBR]), TOWARD_ZERO),
            (CastOp::FPToSI, ..) => (by_format(from, [CGEBR, CGDBR, CGXBR]), TOWARD_ZERO),
            (CastOp::FPToUI, _, Type::I32) => (by_format(from, [CLFEBR, CLFDBR, CLFXBR]), TOWARD_ZERO),
            (CastOp::FPToUI, ..) => (by_format(from, [CLGEBR, CLGDBR, CLGXBR]), TOWARD_ZERO),
            _ => unreachable!("{} needs no instruction", op.name()),
        };
        self.with_number(code, value, rounding)
    }
}
