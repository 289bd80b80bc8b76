//! Rules for casts.

use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{self, *};
use irkit_ir::{Flags, Inst, Intrinsic, Op, Type, Value};

use super::Walk;
use crate::analysis::KINDS;
use crate::analysis::address::as_gep;
use crate::analysis::shapes::{Shapes, mask, narrow_width};

/// How deep an expression is rebuilt in a narrower type.
const MAX_NARROWING: u32 = 4;

impl Walk<'_> {
    pub(super) fn cast_rules(&mut self, inst: Inst, op: CastOp) -> Option<Value> {
        let (value, ty, constants) = (self.operand(0), self.body[inst].ty, &*self.module.constants);
        let from = self.body.type_of(value);
        if from == ty {
            return Some(value);
        }
        if constants.is_undef(value) && ty != Type::X86_AMX && op != AddrSpaceCast {
            return Some(if matches!(op, Trunc | BitCast) { constants.undef(ty) } else { constants.zero(ty) });
        }
        if let Some(found) = self
            .through_select(Op::Cast(op), ty, &[value])
            .or_else(|| self.join_casts(op, value, ty))
            .or_else(|| self.cast_on_edges(op, value, ty))
        {
            return Some(found);
        }
        if op == Trunc
            && let Some(source) = narrow_width(ty).and_then(|bits| self.sole_source(value, mask(bits)))
        {
            return Some(self.cast(Trunc, source, ty));
        }
        if op == ZExt
            && let Some(count) = self.wider_count(value, ty)
        {
            return Some(count);
        }
        match op {
            PtrToInt => {
                let (source, operands) =
                    as_gep(self.body, value).filter(|gep| gep.1[0] == Value::NULL && gep.1.len() == 2)?;
                let is_whole = self.module.data_layout.bits(from) == self.module.data_layout.bits(ty);
                Some(self.body.resolve(operands[1]))
                    .filter(|&offset| source == Type::I8 && is_whole && self.body.type_of(offset) == ty)
            }
            Trunc if self.can_narrow(value, ty, MAX_NARROWING) => Some(self.narrow(value, ty)),
            Trunc | ZExt | SExt => {
                let known = self.known(value)?;
                if let Some(number) = narrow_width(ty).and_then(|bits| known.cast(op, bits).constant()) {
                    return Some(self.int(ty, number));
                }
                match op {
                    SExt if known.min >= 0 => return Some(self.emit(Op::Cast(ZExt), Flags::NNEG, ty, &[value])),
                    ZExt if known.min >= 0 => self.add_flags(Flags::NNEG),
                    _ => {}
                }
                self.tables.knowledge.note(inst, known.cast(op, narrow_width(ty)?));
                None
            }
            _ => None,
        }
    }

    /// The trailing zeros of a narrow value that is not zero are those of its extension, and machines count in whole words.
    fn wider_count(&mut self, count: Value, ty: Type) -> Option<Value> {
        let call = count.as_inst().filter(|&call| self.body.intrinsic(self.module, call) == Some(Intrinsic::Cttz))?;
        let is_narrow = [Type::I8, Type::I16].contains(&self.body[call].ty)
            || self.body.as_cast(self.body.input(call, 1), ZExt).is_some();
        (is_narrow
            && [Type::I32, Type::I64].contains(&ty)
            && self.body.input(call, 2) == Value::TRUE
            && self.has_one_use(count))
        .then(|| {
            let wide = self.cast(ZExt, self.body.input(call, 1), ty);
            self.call(Intrinsic::Cttz, &[wide, Value::TRUE])
        })
    }

    /// A cast of a cast.
    fn join_casts(&mut self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        let (inst, Op::Cast(first)) = self.body.op_of(value)? else { return None };
        let (inner, middle, layout) = (self.body.input(inst, 0), self.body[inst].ty, &self.module.data_layout);
        let (from, flags) = (self.body.type_of(inner), self.body[inst].flags);
        match (first, op) {
            (ZExt, ZExt | SExt) | (SExt, SExt) | (Trunc, Trunc) | (FPExt, FPExt) => Some(self.cast(first, inner, ty)),
            (ZExt | SExt, Trunc) => Some(self.resize(first, inner, ty)),
            (BitCast, BitCast)
                if from == ty || middle != Type::X86_AMX && BitCast.is_valid(from, ty) && ty != Type::X86_AMX =>
            {
                Some(self.cast(BitCast, inner, ty))
            }
            (FPExt, FPTrunc) if from == ty => Some(inner),
            // An address that was an integer may point into any object that is there, so it is not the pointer it was.
            (PtrToInt, IntToPtr) if self.body.attachment(self.at, KINDS.reinterpreted).is_none() => None,
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) if from == ty && layout.bits(middle) == layout.bits(ty) => {
                Some(inner)
            }
            (SExt, SIToFP) => Some(self.cast(SIToFP, inner, ty)),
            (Trunc, ZExt | SExt) => {
                let (known, bits) = (self.known(inner)?, narrow_width(middle)?);
                let lost_nothing = match op {
                    ZExt => flags.contains(Flags::NUW) || known.high <= mask(bits),
                    _ => flags.contains(Flags::NSW) || known.fits_signed(bits),
                };
                if lost_nothing {
                    return Some(self.resize(op, inner, ty));
                }
                (op == ZExt && from == ty).then(|| self.binary_number(And, inner, mask(bits) as i64))
            }
            _ => None,
        }
    }

    /// Whether the low bits of a value can be computed in a narrower type with no more instructions.
    fn can_narrow(&mut self, value: Value, ty: Type, depth: u32) -> bool {
        let Some((inst, op)) = self.body.op_of(value) else { return self.body.number(value).is_some() };
        let Some(bits) = narrow_width(ty).filter(|&bits| bits > 1) else { return false };
        let input = |walk: &Self, at| walk.body.input(inst, at);
        match op {
            Op::Cast(ZExt | SExt) => self.body.type_of(input(self, 0)) == ty || self.has_one_use(value),
            _ if depth == 0 || !self.has_one_use(value) => false,
            Op::Binary(Add | Sub | Mul | And | Or | Xor) => {
                (0..2).all(|at| self.can_narrow(input(self, at), ty, depth - 1))
            }
            Op::Select => (1..3).all(|at| self.can_narrow(input(self, at), ty, depth - 1)),
            Op::Binary(op @ (Shl | LShr)) => {
                self.body.number(input(self, 1)).is_some_and(|amount| (0..bits.into()).contains(&amount))
                    && (op == Shl || self.known(input(self, 0)).is_some_and(|known| known.high <= mask(bits)))
                    && self.can_narrow(input(self, 0), ty, depth - 1)
            }
            _ => false,
        }
    }

    fn narrow(&mut self, value: Value, ty: Type) -> Value {
        match self.body.op_of(value) {
            Some((inst, Op::Binary(op))) => {
                let [left, right] = [0, 1].map(|at| self.narrow(self.body.input(inst, at), ty));
                self.binary(op, left, right)
            }
            Some((inst, Op::Select)) => {
                let [if_true, if_false] = [1, 2].map(|at| self.narrow(self.body.input(inst, at), ty));
                self.select(self.body.input(inst, 0), if_true, if_false)
            }
            Some((inst, Op::Cast(extension))) => self.resize(extension, self.body.input(inst, 0), ty),
            _ => self.cast(Trunc, value, ty),
        }
    }

    pub(super) fn freeze_rules(&mut self, ty: Type) -> Option<Value> {
        let (value, constants) = (self.operand(0), &self.module.constants);
        let has_zero = ty.scalar().is_int() || ty.scalar().is_float() || ty.scalar().is_pointer();
        if constants.is_undef_or_poison(value) && has_zero {
            return Some(constants.zero(ty));
        }
        self.is_well_defined(value).then_some(value)
    }
}
