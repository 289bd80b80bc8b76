//! Extends integers, unless their registers are known to be extended already.
//!
//! Compares and addresses read all 64 bits of a register, of which the type defines only the low ones. But selection
//! computes each kind of instruction in a way that says more about the rest, and [`Lower::fits`] reads that off the IR.
//! So a pattern may change how a value is computed, but must keep the promise that is made for it here.

use irkit_codegen::machine::VReg;
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::{BinaryOp, CastOp, Flags, Inst, Intrinsic, Op, Type, Value};

use super::build::{Lower, bits_of};
use crate::rows::Code::*;

/// How many definitions deep a question goes.
const MAX_DEPTH: u8 = 5;

/// The registers that equal the extension of so many of their low bits.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Range {
    signed: bool,
    bits: u32,
}

impl Range {
    /// Whether it has all of another range.
    #[inline]
    fn has(self, signed: bool, bits: u32) -> bool {
        if signed { self.signed && bits <= self.bits } else { bits <= self.natural().bits }
    }

    /// The part of it that is not negative.
    #[inline]
    fn natural(self) -> Range {
        Range { signed: false, bits: self.bits - u32::from(self.signed) }
    }
}

/// The low bits of a number, extended.
#[inline]
pub fn extended(number: i64, signed: bool, bits: u32) -> i64 {
    let top = number.unbounded_shl(64 - bits);
    if signed { top.unbounded_shr(64 - bits) } else { (top as u64).unbounded_shr(64 - bits) as i64 }
}

impl Lower<'_, '_> {
    /// Whether a value's register is the extension of its low bits.
    #[inline]
    pub fn fits(&self, value: Value, signed: bool, bits: u32) -> bool {
        bits == 64
            || self.is_within(value, Range { signed, bits }, if self.is_optimizing { MAX_DEPTH } else { 2 }, None)
    }

    /// `assumed` is a phi that is being asked about. If all that it takes is in a range whenever it is itself, it
    /// always is.
    fn is_within(&self, value: Value, range: Range, depth: u8, assumed: Option<(Inst, Range)>) -> bool {
        let value = self.same_bits(value);
        let Some(inst) = value.as_inst() else {
            return self.constant(value).is_some_and(|number| extended(number, range.signed, range.bits) == number);
        };
        let (data, operands) = (&self.body[inst], self.body.operands(inst));
        let bits = bits_of(data.ty);
        let within = |index: usize, range| depth > 0 && self.is_within(operands[index], range, depth - 1, assumed);
        match data.op {
            Op::ICmp(_) | Op::FCmp(_) => range.has(false, 1),
            Op::Load(_) | Op::AtomicRmw(..) => range.has(bits >= 32, bits),
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)) => {
                let from = self.width_of(operands[0]);
                let signed = op == CastOp::SExt || from == 32 && data.flags.contains(Flags::NNEG);
                range.has(signed, from) || range.bits < from && within(0, if signed { range } else { range.natural() })
            }
            Op::Binary(BinaryOp::And) => {
                within(1, range.natural())
                    || within(0, range.natural())
                    || range.signed && within(1, range) && within(0, range)
            }
            Op::Binary(BinaryOp::Or | BinaryOp::Xor) => within(1, range) && within(0, range),
            Op::Binary(op @ (BinaryOp::LShr | BinaryOp::AShr)) => match self.amount(operands[1]) {
                Some(amount) => range.has(op == BinaryOp::AShr, bits - amount),
                None => range.has(op == BinaryOp::AShr || bits == 32, bits),
            },
            Op::Binary(_) | Op::Cast(CastOp::FPToSI | CastOp::FPToUI | CastOp::BitCast)
                if bits == 32 && range.has(true, 32) =>
            {
                true
            }
            // Below the sign of an `i32`, both widths of an instruction do the same.
            Op::Binary(BinaryOp::Shl) => self.amount(operands[1]).is_some_and(|amount| {
                let room = range.natural().bits.min(if bits == 32 { 31 } else { 63 });
                room > amount && within(0, Range { signed: false, bits: room - amount })
            }),
            Op::Select => range.has(false, 1) && within(2, range) && within(1, range),
            Op::Phi if let Some((_, known)) = assumed.filter(|assumed| assumed.0 == inst) => {
                range.has(known.signed, known.bits)
            }
            Op::Phi => {
                let holds = |source| self.is_within(source, range, depth - 3, Some((inst, range)));
                depth >= 3 && self.holds_for_sources(inst, holds)
            }
            Op::Call(_) if let Some(intrinsic) = self.module.intrinsic(operands[0]) => match intrinsic {
                Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop => range.has(false, 7),
                Intrinsic::Smin | Intrinsic::Smax => range.has(true, bits),
                Intrinsic::Umin | Intrinsic::Umax => range.has(bits >= 32, bits),
                Intrinsic::Fshl | Intrinsic::Fshr => range.has(true, bits),
                _ => false,
            },
            Op::Argument(_) | Op::Call(_) if data.ty.is_int() => {
                self.passed_extension(value).is_some_and(|signed| range.has(signed, bits))
            }
            _ => false,
        }
    }

    /// Whether extending a value takes no instruction.
    pub fn extends_for_free(&self, value: Value, signed: bool) -> bool {
        value.is_constant() || self.whole_load(value).is_some() || self.fits(value, signed, self.width_of(value))
    }

    /// A value in all the bits of a register.
    pub fn extend(&mut self, value: Value, signed: bool) -> VReg {
        let (ty, bits) = (self.type_of(value), self.width_of(value));
        if let Some(number) = self.integer(value) {
            return self.number(extended(number, signed, bits));
        }
        if self.fits(value, signed, bits) {
            return self.reg(value);
        }
        if let Some(pointer) = self.whole_load(value) {
            let address = self.selector.address(pointer);
            return self.load_extended(bits, signed, address);
        }
        let register = self.reg(value);
        match ty {
            Type::I1 if signed && self.fits(value, false, 1) => self.op(NEG, &[register]),
            _ => self.field(register, 0, bits, signed),
        }
    }

    /// So many bits from the one at `low` up, extended.
    pub fn field(&mut self, value: VReg, low: u32, bits: u32, signed: bool) -> VReg {
        let (has_zba, has_zbb) = (self.has(Features::ADDRESS_GENERATION), self.has(Features::BIT_MANIPULATION));
        let down = if signed { SRAI } else { SRLI };
        match (low, bits, signed) {
            (0, 64, _) => value,
            _ if low + bits == 64 => self.with_number(down, value, low),
            (0, 32, true) => self.with_number(ADDIW, value, 0),
            (1.., ..) if low + bits == 32 => self.with_number(if signed { SRAIW } else { SRLIW }, value, low),
            (0, ..12, false) => self.with_number(ANDI, value, (1 << bits) - 1),
            (0, 32, false) if has_zba => self.op(ZEXT_W, &[value]),
            (0, 16, _) if has_zbb => self.op(if signed { SEXT_H } else { ZEXT_H }, &[value]),
            (0, 8, true) if has_zbb => self.op(SEXT_B, &[value]),
            _ => {
                let top = self.with_number(SLLI, value, 64 - low - bits);
                self.with_number(down, top, 64 - bits)
            }
        }
    }
}
