//! NEON. A vector of `i1` has lanes of all ones or all zeros that fill the register.

use irkit_codegen::machine::{SymbolRef, VReg};
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::build::Lower;
use super::intrinsics::float_rows;
use super::memory::naming;
use crate::emit::DIRECT;
use crate::fields::SHORT;
use crate::rows::Code::{self, *};

/// The bytes that each lane of a legal vector takes.
pub fn lane_size(ty: Type) -> u8 {
    (16 / ty.lanes().expect("the type is a vector")) as u8
}

/// One half of a vector, with lanes of twice the width.
#[derive(Clone, Copy)]
struct Widened {
    source: Value,
    is_signed: bool,
    is_upper: bool,
}

impl Lower<'_, '_> {
    fn splat_number(&self, value: Value) -> Option<i64> {
        self.body.constants().splat_element(value).and_then(|lane| self.integer(lane))
    }

    /// A constant with these lanes of so many bytes.
    pub fn lanes(&mut self, size: u8, lane: impl Fn(u64) -> i64) -> VReg {
        let (constants, element, count) = (self.body.constants(), Type::int(8 * u32::from(size)), 16 / u32::from(size));
        let lanes: SmallVec<[Value; 16]> = (0..count.into()).map(|index| constants.int(element, lane(index))).collect();
        self.reg(constants.aggregate(Type::vector(element, count), &lanes))
    }

    pub fn vector_literal(&mut self, ty: Type, value: Value) -> VReg {
        let (constants, size) = (self.body.constants(), lane_size(ty));
        match self.splat_number(value) {
            _ if constants.is_zero(value) || constants.is_undef_or_poison(value) => self.op(Clear, 8, &[]),
            Some(number) if number.to_le_bytes()[..size.into()].iter().all(|&byte| byte == number as u8) => {
                self.op_with(FillBytes, 1, &[], number & 0xff)
            }
            Some(number @ 0..256) if size < 8 => self.op_with(FillSmall, size, &[], number),
            _ if ty.scalar() == Type::I1 => {
                self.lanes(size, |lane| -i64::from(constants.element(value, lane) == Some(Value::TRUE)))
            }
            _ => self.value_of(naming(VectorLiteral, 16, SymbolRef::Literal(value), DIRECT, 0), &[]),
        }
    }

    pub fn vector_operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> VReg {
        let size = lane_size(self.type_of(operands[0]));
        match (op, operands) {
            (Op::Binary(op), &[left, right]) => self.lane_arithmetic(op, size, left, right),
            (Op::FNeg, &[value]) => self.on(Vfneg, size, [value]),
            (Op::ICmp(predicate), &[left, right]) => self.compare_integer_lanes(predicate, size, left, right),
            (Op::FCmp(predicate), &[left, right]) => {
                let (left, right) = (self.reg(left), self.reg(right));
                self.compare_float_lanes(predicate, size, left, right)
            }
            (Op::Select, &[mask, if_set, if_clear]) => self.on(Vbsl, 1, [mask, if_set, if_clear]),
            (Op::ExtractElement, &[vector, index]) => self.extract_element(vector, index),
            (Op::InsertElement, &[vector, element, index]) => self.insert_element(vector, element, index),
            (Op::ShuffleVector, &[first, second, mask]) => self.shuffle(size, [first, second], mask),
            (Op::Cast(op), &[value]) => self.cast_lanes(op, size, value, ty),
            _ => unreachable!("legalizing leaves no {} of vectors", op.name()),
        }
    }

    fn cast_lanes(&mut self, op: CastOp, size: u8, value: Value, to: Type) -> VReg {
        match op {
            CastOp::BitCast => self.mask_bits(size, value),
            CastOp::SExt | CastOp::ZExt if lane_size(to) != size => {
                let ((source, is_upper), is_unsigned) = (self.half_of(value), op == CastOp::ZExt);
                let lower = if is_unsigned { Vushll } else { Vsshll };
                let wide = if is_upper {
                    self.on(Vsshll2.next_if(is_unsigned), size, [source])
                } else {
                    self.on(lower, size | SHORT, [source])
                };
                (size.ilog2() + 1..lane_size(to).ilog2())
                    .fold(wide, |wide, log2| self.op(lower, 1 << log2 | SHORT, &[wide]))
            }
            CastOp::ZExt => self.on(Vneg, size, [value]),
            // What is extended from a mask has whole lanes already.
            CastOp::Trunc if matches!(self.body.definition(value), Some((Op::Cast(CastOp::SExt), &[mask])) if self.type_of(mask) == to) => {
                self.reg(value)
            }
            CastOp::Trunc => {
                let inputs = [self.reg(value), self.lanes(size, |_| 1)];
                self.op(Vcmtst, size, &inputs)
            }
            CastOp::SIToFP => self.on(Vscvtf, size, [value]),
            CastOp::UIToFP => self.on(Vucvtf, size, [value]),
            CastOp::FPToSI => self.on(Vfcvtzs, size, [value]),
            CastOp::FPToUI => self.on(Vfcvtzu, size, [value]),
            CastOp::FPExt => self.on(Vfcvtl, 4 | SHORT, [value]),
            CastOp::FPTrunc => self.on(Vfcvtn, 4 | SHORT, [value]),
            _ => self.reg(value),
        }
    }

    /// One bit for each lane of a mask: the sum of the weights of those that are set.
    fn mask_bits(&mut self, size: u8, mask: Value) -> VReg {
        let inputs = [self.reg(mask), self.lanes(size, |lane| 1 << (lane % 8))];
        let mut weights = self.op(Vand, 1, &inputs);
        if size == 1 {
            let upper = self.op_with(Vext, 1, &[weights, weights], 8);
            weights = self.op(Vzip1, 1, &[weights, upper]);
        }
        self.reduce(Vaddv, size.max(2), weights)
    }

    fn reduce(&mut self, code: Code, size: u8, vector: VReg) -> VReg {
        let first = self.op(if size == 8 { VaddPair } else { code }, size, &[vector]);
        self.op(TakeNumber, size, &[first])
    }

    fn as_widened(&self, value: Value) -> Option<Widened> {
        let (Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), &[narrow]) = self.sole_use(value)? else { return None };
        let (source, is_upper) = self.half_of(narrow);
        (2 * lane_size(self.type_of(narrow)) == lane_size(self.type_of(value))).then_some(Widened {
            source,
            is_signed: op == CastOp::SExt,
            is_upper,
        })
    }

    /// Of rows for signed and for unsigned lanes, each followed by its form for upper halves: the one that widens both.
    fn widening(&self, codes: [Code; 2], size: u8, left: Value, right: Value) -> Option<(Code, u8, [Value; 2])> {
        let (left, right) = (self.as_widened(left)?, self.as_widened(right)?);
        let (code, half) =
            (codes[usize::from(!left.is_signed)].next_if(left.is_upper), if left.is_upper { 0 } else { SHORT });
        ((left.is_signed, left.is_upper) == (right.is_signed, right.is_upper)).then_some((
            code,
            (size / 2) | half,
            [left.source, right.source],
        ))
    }

    /// A sum or a difference with a product that has no other use.
    fn accumulate_lanes(&mut self, is_sum: bool, size: u8, addend: Value, product: Value) -> Option<VReg> {
        let (Op::Binary(BinaryOp::Mul), &[left, right]) = self.sole_use(product)? else { return None };
        Some(match self.widening([Vsmlal, Vumlal], size, left, right).filter(|_| is_sum) {
            Some((code, size, [left, right])) => self.on(code, size, [addend, left, right]),
            None => self.on(Vmla.next_if(!is_sum), size, [addend, left, right]),
        })
    }

    fn lane_arithmetic(&mut self, op: BinaryOp, size: u8, left: Value, right: Value) -> VReg {
        let (bits, number) = (8 * i64::from(size), self.splat_number(right));
        let accumulated = match op {
            BinaryOp::Add => self
                .accumulate_lanes(true, size, left, right)
                .or_else(|| self.accumulate_lanes(true, size, right, left)),
            BinaryOp::Sub => self.accumulate_lanes(false, size, left, right),
            _ => None,
        };
        let (code, long) = match op {
            _ if let Some(result) = accumulated => return result,
            _ if op.is_shift() => {
                return self.shift_lanes(op, size, left, right, number.filter(|amount| (1..bits).contains(amount)));
            }
            BinaryOp::Xor if number == Some(-1) => return self.on(Vmvn, 1, [left]),
            BinaryOp::Sub if self.body.constants().is_zero(left) => return self.on(Vneg, size, [right]),
            BinaryOp::And => return self.on(Vand, 1, [left, right]),
            BinaryOp::Or => return self.on(Vorr, 1, [left, right]),
            BinaryOp::Xor => return self.on(Veor, 1, [left, right]),
            BinaryOp::Add => (Vadd, Some([Vsaddl, Vuaddl])),
            BinaryOp::Sub => (Vsub, Some([Vssubl, Vusubl])),
            BinaryOp::Mul => (Vmul, Some([Vsmull, Vumull])),
            BinaryOp::FAdd => (Vfadd, None),
            BinaryOp::FSub => (Vfsub, None),
            BinaryOp::FMul => (Vfmul, None),
            _ => (Vfdiv, None),
        };
        let (code, size, operands) =
            long.and_then(|codes| self.widening(codes, size, left, right)).unwrap_or((code, size, [left, right]));
        self.on(code, size, operands)
    }

    /// By a variable there are only shifts to the left, whose amounts may be negative.
    fn shift_lanes(&mut self, op: BinaryOp, size: u8, value: Value, amounts: Value, constant: Option<i64>) -> VReg {
        let value = self.reg(value);
        match (op, constant) {
            (BinaryOp::Shl, Some(amount)) => self.op_with(Vshl, size, &[value], amount),
            (_, Some(amount)) => self.op_with(if op == BinaryOp::AShr { Vsshr } else { Vushr }, size, &[value], amount),
            _ => {
                let amounts = if op == BinaryOp::Shl { self.reg(amounts) } else { self.on(Vneg, size, [amounts]) };
                self.op(Vsshl.next_if(op != BinaryOp::AShr), size, &[value, amounts])
            }
        }
    }

    pub fn vector_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> VReg {
        use Intrinsic::*;
        let (size, first) = (lane_size(self.type_of(arguments[0])), self.reg(arguments[0]));
        let code = match intrinsic {
            _ if let Some([_, code]) = float_rows(intrinsic) => code,
            Fma | Fmuladd => {
                let inputs = [self.reg(arguments[2]), first, self.reg(arguments[1])];
                return self.op(Vfmla, size, &inputs);
            }
            Ctpop => {
                let counts = self.op(Vcnt, 1, &[first]);
                return (0..size.ilog2()).fold(counts, |counts, log2| self.op(Vuaddlp, 1 << log2, &[counts]));
            }
            Bswap => return self.op([Vrev16, Vrev32, Vrev64][size.ilog2() as usize - 1], 1, &[first]),
            Abs => return self.op(Vabs, size, &[first]),
            Ctlz => return self.op(Vclz, size, &[first]),
            VectorReduceAdd => return self.reduce(Vaddv, size, first),
            VectorReduceSmin => return self.reduce(Vsminv, size, first),
            VectorReduceSmax => return self.reduce(Vsmaxv, size, first),
            VectorReduceUmin => return self.reduce(Vuminv, size, first),
            VectorReduceUmax => return self.reduce(Vumaxv, size, first),
            Smin => Vsmin,
            Smax => Vsmax,
            Umin => Vumin,
            Umax => Vumax,
            SaddSat => Vsqadd,
            UaddSat => Vuqadd,
            SsubSat => Vsqsub,
            UsubSat => Vuqsub,
            _ => unreachable!("legalizing leaves no {} of vectors", intrinsic.name()),
        };
        let second = arguments.get(1).map_or(first, |&second| self.reg(second));
        self.op(code, size, &[first, second])
    }

    fn compare_integer_lanes(&mut self, predicate: IntPredicate, size: u8, left: Value, right: Value) -> VReg {
        use IntPredicate::*;
        let code = match (predicate, self.body.constants().is_zero(right)) {
            (Ne, true) => return self.on(Vcmtst, size, [left, left]),
            (Ne, false) => {
                let equal = self.on(Vcmeq, size, [left, right]);
                return self.op(Vmvn, 1, &[equal]);
            }
            (Eq, true) => return self.on(VcmeqZero, size, [left]),
            (Slt, true) => return self.on(VcmltZero, size, [left]),
            (Sgt, true) => return self.on(VcmgtZero, size, [left]),
            (Eq, _) => Vcmeq,
            (Sgt, _) => Vcmgt,
            (Sge, _) => Vcmge,
            (Ugt, _) => Vcmhi,
            (Uge, _) => Vcmhs,
            _ => return self.compare_integer_lanes(predicate.swapped(), size, right, left),
        };
        self.on(code, size, [left, right])
    }

    fn compare_float_lanes(&mut self, predicate: FloatPredicate, size: u8, left: VReg, right: VReg) -> VReg {
        use FloatPredicate::*;
        match predicate {
            Oeq => self.op(Vfcmeq, size, &[left, right]),
            Ogt => self.op(Vfcmgt, size, &[left, right]),
            Oge => self.op(Vfcmge, size, &[left, right]),
            Olt | Ole => self.compare_float_lanes(predicate.swapped(), size, right, left),
            One | Ord => {
                let inputs = [Olt, if predicate == One { Ogt } else { Oge }]
                    .map(|part| self.compare_float_lanes(part, size, left, right));
                self.op(Vorr, 1, &inputs)
            }
            _ => {
                let opposite = self.compare_float_lanes(predicate.inverse(), size, left, right);
                self.op(Vmvn, 1, &[opposite])
            }
        }
    }
}
