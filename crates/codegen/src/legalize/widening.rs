//! Vectors whose lanes change width, and short vectors, which live in the first lanes of a legal one. The other lanes
//! hold anything, so they take part in nothing that can trap or touch memory.

use irkit_ir::{Access, BinaryOp, CastOp, IntPredicate, Op, Type, Value};

use super::build::width;
use super::forms::{Form, VECTOR_BITS, lane_count};
use super::{Legalizer, Site, Values};

impl Legalizer<'_> {
    /// Whether a vector of whole bytes is in vector registers.
    fn is_in_registers(&self, ty: Type) -> bool {
        ty.is_vector() && ty.scalar() != Type::I1 && self.form(ty) != Form::Lanes
    }

    /// The legal vector of integers in which a legal vector of `i1` has its lanes.
    fn mask_container(&self, mask: Type) -> Option<Type> {
        (mask.scalar() == Type::I1 && mask.is_vector() && self.is_legal(mask))
            .then(|| mask.with_scalar(Type::int(VECTOR_BITS / lane_count(mask))))
    }

    /// The legal vector in which all of a short one is the first lane.
    fn as_one_lane(&self, short: Type) -> Type {
        Type::vector(self.bits_type(short), VECTOR_BITS / self.layout.bits(short) as u32)
    }

    pub(super) fn short_from_bits(&self, bits: Value, ty: Type) -> Value {
        let vector = self.build(|builder| builder.insert_element(self.constants.poison(self.as_one_lane(ty)), bits, 0));
        self.assemble(ty, &[self.reinterpret(vector, self.part_type(ty, 0))])
    }

    pub(super) fn bits_of_short(&self, value: Value) -> Value {
        self.lane(self.reinterpret(self.part(value, 0), self.as_one_lane(self.type_of(value))), 0)
    }

    pub(super) fn load_short(&self, ty: Type, address: Value, access: Access) -> Value {
        self.short_from_bits(self.emit(Op::Load(access), self.bits_type(ty), &[address]), ty)
    }

    /// Does an operation on whole registers, if it can be done so although its types are not legal.
    pub(super) fn in_registers(&self, site: &Site) -> Option<Value> {
        let (ty, first) = (site.ty, site.operands[0]);
        let from = self.type_of(first);
        match site.op {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)) => self.resize_lanes(op, first, ty),
            Op::ICmp(predicate) if self.is_in_registers(from) && from.scalar().is_int() => {
                let container = self.mask_container(ty).filter(|&container| container != from)?;
                if width(from) < width(container) {
                    let [left, right] =
                        [first, site.operands[1]].map(|value| self.resize(value, container, predicate.is_signed()));
                    return Some(self.icmp(predicate, left, right));
                }
                let chunk = |index| {
                    self.resize(
                        self.icmp(predicate, self.part(first, index), self.part(site.operands[1], index)),
                        self.part_type(from, 0),
                        true,
                    )
                };
                let lanes = self.assemble(from, &(0..self.part_count(from)).map(chunk).collect::<Values>());
                Some(self.resize(lanes, ty, false))
            }
            Op::Select
                if self.is_in_registers(ty)
                    && ty.scalar().is_int()
                    && self.mask_container(from).is_some_and(|container| container != ty) =>
            {
                let mask = self.resize(first, ty, true);
                Some(self.or(self.and(site.operands[1], mask), self.and(site.operands[2], self.not(mask))))
            }
            Op::Binary(op) if op.is_division() || op == BinaryOp::FDiv => None,
            Op::Binary(_) | Op::FNeg => {
                let Form::Widened(wide) = self.form(ty) else { return None };
                let is_uniform = matches!(site.op, Op::Binary(op) if op.is_shift())
                    && self.constants.splat_element(site.operands[1]).is_some();
                let is_selected = self.isa.selects(site.op, wide, wide)
                    || is_uniform && self.isa.selects_uniform_shift(site.op, wide);
                is_selected.then(|| {
                    self.assemble(
                        ty,
                        &[self.emit(
                            site.op,
                            wide,
                            &site.operands.iter().map(|&operand| self.part(operand, 0)).collect::<Values>(),
                        )],
                    )
                })
            }
            _ => None,
        }
    }

    /// One step of a cast: to or from a mask's container, or to lanes of twice or half the width.
    fn resize_lanes(&self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        let (from, signed, lanes) = (self.type_of(value), op == CastOp::SExt, lane_count(ty));
        if let Some(container) = self.mask_container(from).or(self.mask_container(ty)) {
            let other = if op == CastOp::Trunc { from } else { ty };
            return (other != container && self.is_in_registers(other))
                .then(|| self.resize(self.resize(value, container, signed), ty, signed));
        }
        if !self.is_in_registers(from) || !self.is_in_registers(ty) {
            return None;
        }
        let low = u32::from(self.layout.big_endian);
        let step = if op == CastOp::Trunc {
            let halves = self.reinterpret(value, Type::vector(Type::int(width(from) / 2), 2 * lanes));
            self.shuffle(halves, halves, (0..lanes).map(|lane| Some(2 * lane + low)))
        } else {
            let sign =
                |part: Value, _| self.resize(self.icmp_int(IntPredicate::Slt, part, 0), self.type_of(part), true);
            let fill = if signed { self.map_parts(value, sign) } else { self.constants.zero(from) };
            let woven = self.shuffle(
                value,
                fill,
                (0..2 * lanes).map(|half| Some(half / 2 + if half % 2 == low { 0 } else { lanes })),
            );
            self.reinterpret(woven, ty.with_scalar(Type::int(2 * width(from))))
        };
        Some(self.resize(step, ty, signed))
    }
}
