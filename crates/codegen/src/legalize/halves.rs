//! `half` on a target that converts it but does not compute with it. A vector of them is in lanes like any other that is
//! not legal, and also notes the vector of integers with its bits. Conversions and stores take that, so the lanes are
//! never computed unless something else wants them.

use irkit_ir::{CastOp, Intrinsic, Op, Type, Value};

use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};

fn is_halves(ty: Type) -> bool {
    ty.is_vector() && ty.scalar() == Type::HALF
}

impl Legalizer<'_> {
    pub(super) fn converts_halves(&self) -> bool {
        self.isa.selects_intrinsic(Intrinsic::ConvertFromFp16, Type::FLOAT, Type::I16)
    }

    fn noted_bits(&self, halves: Value) -> Option<Value> {
        let bits = self.scratch.borrow().half_bits.get(&halves.as_inst()?).copied()?;
        Some(self.body.borrow().resolve(bits))
    }

    fn with_noted_bits(&self, bits: Value, ty: Type) -> Value {
        let lanes: Values = self.lanes(bits).into_iter().map(|lane| self.reinterpret(lane, Type::HALF)).collect();
        let halves = self.assemble(ty, &lanes);
        self.scratch.borrow_mut().half_bits.extend(halves.as_inst().map(|inst| (inst, bits)));
        halves
    }

    pub(super) fn half_vectors(&self, site: &Site) -> Option<Outcome> {
        let (ty, &first) = (site.ty, site.operands.first()?);
        let halves = [ty, self.type_of(first)].into_iter().find(|&ty| is_halves(ty))?;
        let (shorts, floats) = (halves.with_scalar(Type::I16), halves.with_scalar(Type::FLOAT));
        (self.converts_halves() && self.is_in_registers(shorts)).then_some(())?;
        let is_one_step = self.is_legal(floats);
        let register = self.part_type(shorts, 0);
        let resized = |vector: Value, ty: Type| {
            let count = lane_count(self.type_of(vector));
            self.shuffle(vector, vector, (0..lane_count(ty)).map(|lane| (lane < count).then_some(lane)))
        };
        Some(Outcome::Replaced(match site.op {
            Op::Load(access) if !access.is_atomic() => {
                self.with_noted_bits(self.emit(site.op, shorts, &site.operands), ty)
            }
            Op::Store(access) if !access.is_atomic() => {
                self.emit(site.op, ty, &[self.noted_bits(first)?, site.operands[1]]);
                return Some(Outcome::Removed);
            }
            Op::Cast(CastOp::BitCast) if ty == halves && self.form(self.type_of(first)) != Form::Lanes => {
                self.with_noted_bits(self.reinterpret(first, shorts), ty)
            }
            Op::Cast(CastOp::BitCast) if ty != halves => self.reinterpret(self.noted_bits(first)?, ty),
            Op::Cast(CastOp::FPExt) if ty == floats && is_one_step => {
                self.intrinsic(Intrinsic::ConvertFromFp16, ty, &[resized(self.noted_bits(first)?, register)])
            }
            Op::Cast(CastOp::FPTrunc) if self.type_of(first) == floats && is_one_step => {
                self.with_noted_bits(resized(self.intrinsic(Intrinsic::ConvertToFp16, register, &[first]), shorts), ty)
            }
            _ => return None,
        }))
    }
}
