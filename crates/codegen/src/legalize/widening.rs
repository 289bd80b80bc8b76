//! Vectors whose lanes change width, and short vectors, which live in the first lanes of a legal one. The other lanes
//! hold anything, so they take part in nothing that can trap or touch memory. Constrained floating
//! point, which minds the flags that they may raise, goes lane by lane.

use irkit_ir::{Access, BinaryOp, CastOp, IntPredicate, Op, Type, Value};

use super::build::width;
use super::forms::{Form, lane_count};
use super::{Legalizer, Site, Values};

impl Legalizer<'_> {
    /// Whether a vector of whole bytes is in vector registers.
    pub(super) fn is_in_registers(&self, ty: Type) -> bool {
        ty.is_vector() && ty.scalar() != Type::I1 && self.form(ty) != Form::Lanes
    }

    /// Whether the target widens the first lanes of a vector in one step.
    pub(super) fn extends_lanes(&self) -> bool {
        let [from, to] =
            [Type::I8, Type::I16].map(|lane| Type::vector(lane, self.facts.vectors.shortest / width(lane)));
        self.isa.selects(Op::Cast(CastOp::SExt), to, from)
    }

    /// The legal vector in which all of a short one is the first lane.
    fn as_one_lane(&self, short: Type) -> Type {
        Type::vector(self.bits_type(short), self.facts.vectors.shortest / self.layout.bits(short) as u32)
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

    /// A call of a target's own intrinsic with the legal vectors in which its short ones live, if it has any.
    pub(super) fn call_on_whole_registers(&self, site: &Site) -> Option<Value> {
        let whole = |ty: Type| if let Form::Widened(wide) = self.form(ty) { wide } else { ty };
        let results = site.ty.as_struct().map_or(std::slice::from_ref(&site.ty), |tuple| &tuple.fields);
        site.operands
            .iter()
            .map(|&operand| self.type_of(operand))
            .chain(results.iter().copied())
            .find(|&ty| whole(ty) != ty)?;
        let operands: Values = site.operands.iter().map(|&operand| self.part(operand, 0)).collect();
        let ty = if site.ty.is_struct() {
            Type::tuple(&results.iter().map(|&ty| whole(ty)).collect::<Vec<_>>())
        } else {
            whole(site.ty)
        };
        let call = self.build(|builder| builder.inst(site.op, ty, &operands));
        if !ty.is_struct() {
            self.settle(call);
            return Some(self.assemble(site.ty, &[call.into()]));
        }
        let members = self.keep_tuple(call).into_iter().zip(results).map(|(member, &ty)| self.assemble(ty, &[member]));
        Some(self.assemble(site.ty, &members.collect::<Values>()))
    }

    /// Does an operation on whole registers, if it can be done so although its types are not legal.
    pub(super) fn in_registers(&self, site: &Site) -> Option<Value> {
        let (ty, first) = (site.ty, site.operands[0]);
        let from = self.type_of(first);
        match site.op {
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)) => self.resize_lanes(op, first, ty),
            Op::Cast(op) if self.is_in_registers(from) && self.is_in_registers(ty) => {
                self.convert_in_registers(op, first, ty)
            }
            Op::ICmp(_) | Op::FCmp(_) => self.compare_in_parts(site),
            Op::Select => self.select_by_bits(site),
            Op::Binary(op) if op.is_division() => None,
            Op::Binary(_) | Op::FNeg => {
                let Form::Widened(wide) = self.form(ty) else { return None };
                let last = self.part(site.operands[site.operands.len() - 1], 0);
                let is_selected = self.isa.selects(site.op, wide, wide) || self.selects_shift_by(site.op, wide, last);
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

    /// A conversion to or from floats, by way of `i32`. A target may select one between vectors of different lengths,
    /// which converts the lanes that both have.
    fn convert_in_registers(&self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        use CastOp::*;
        let (from, longs) = (self.type_of(value), ty.with_scalar(Type::I32));
        let (source, result) = (self.part_type(from, 0), self.part_type(ty, 0));
        let has = |op, to, from| self.isa.selects(Op::Cast(op), to, from);
        let converts_longs = has(SIToFP, Type::vector(Type::FLOAT, 4), Type::vector(Type::I32, 4));
        Some(match op {
            SIToFP | UIToFP if converts_longs && width(from) < 32 => {
                self.cast(SIToFP, self.resize(value, longs, op == SIToFP), ty)
            }
            FPToSI | FPToUI if converts_longs && width(ty) < 32 => {
                self.resize(self.cast(FPToSI, value, longs), ty, false)
            }
            UIToFP | FPToUI if self.part_count(from) + self.part_count(ty) == 2 && has(op, result, source) => {
                self.assemble(ty, &[self.emit(Op::Cast(op), result, &[self.part(value, 0)])])
            }
            // Both halves are exact, so only their sum rounds.
            UIToFP if converts_longs && from == longs => {
                let [high, low] =
                    [self.lshr_by(value, 16), self.low_bits(value, 16)].map(|half| self.cast(SIToFP, half, ty));
                let bits =
                    if ty.scalar() == Type::FLOAT { 65536f32.to_bits().into() } else { 65536f64.to_bits().into() };
                let scale = self.constants.splat(ty, self.constants.float(ty.scalar(), bits));
                self.binary(BinaryOp::FAdd, self.binary(BinaryOp::FMul, high, scale), low)
            }
            SIToFP | FPToSI | FPExt | FPTrunc
                if self.part_count(from) + self.part_count(ty) == 2 && has(op, result, source) =>
            {
                self.assemble(ty, &[self.emit(Op::Cast(op), result, &[self.part(value, 0)])])
            }
            _ => return None,
        })
    }

    /// One step of a cast: to or from a mask's container, or to lanes of twice or half the width.
    fn resize_lanes(&self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        let (from, signed, lanes) = (self.type_of(value), op == CastOp::SExt, lane_count(ty));
        if let Some(container) = self.mask_container(from).or(self.mask_container(ty)) {
            let other = if op == CastOp::Trunc { from } else { ty };
            if self.facts.vectors.has_mask_registers && matches!(self.form(other), Form::Chunks(_)) {
                return None;
            }
            return (other != container && self.is_in_registers(other)).then(|| match op {
                CastOp::Trunc => self.resize(self.resize(value, container, false), ty, false),
                CastOp::SExt => self.spread_mask(value, ty),
                _ => self.low_bits(self.spread_mask(value, ty), 1),
            });
        }
        if !self.is_in_registers(from) || !self.is_in_registers(ty) {
            return None;
        }
        let (source, result) = (self.part_type(from, 0), self.part_type(ty, 0));
        if self.extends_lanes() && self.isa.selects(Op::Cast(op), result, source) {
            // A long vector is left to be cut into chunks.
            let is_one_step = self.part_count(from) + self.part_count(ty) == 2;
            return is_one_step.then(|| self.assemble(ty, &[self.emit(Op::Cast(op), result, &[self.part(value, 0)])]));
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
