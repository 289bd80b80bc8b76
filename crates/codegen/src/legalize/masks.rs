//! Compares and selects of vectors whose lanes are wider or narrower than those in which their mask lives.
//!
//! A compare also notes its answer in lanes of its own width. A select of that width then takes those, and the mask
//! itself is never computed unless something else wants it.

use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::build::width;
use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};

impl Legalizer<'_> {
    /// The legal vector of integers in which a legal vector of `i1` has its lanes.
    pub(super) fn mask_container(&self, mask: Type) -> Option<Type> {
        (mask.scalar() == Type::I1 && mask.is_vector() && self.is_legal(mask))
            .then(|| mask.with_scalar(Type::int((self.facts.vectors.shortest / lane_count(mask)).max(8))))
    }

    /// The vector of integers of the same shape.
    fn as_integers(&self, ty: Type) -> Type {
        ty.with_scalar(self.bits_type(ty.scalar()))
    }

    /// Whether a vector is in registers, but not in one like that of its legal mask.
    fn differs_from_mask(&self, ty: Type, mask: Type) -> bool {
        // Mask registers are cut and joined along with the chunks of a long vector.
        !(self.facts.vectors.has_mask_registers && matches!(self.form(ty), Form::Chunks(_)))
            && self.is_in_registers(ty)
            && self.mask_container(mask).is_some_and(|container| container != self.as_integers(ty))
    }

    /// Gives another width to lanes that are all ones or all zeros.
    fn resize_full_lanes(&self, value: Value, ty: Type) -> Value {
        let from = self.type_of(value);
        if width(from) >= width(ty) || self.extends_lanes() {
            return self.resize(value, ty, true);
        }
        let doubled = self.shuffle(value, value, (0..2 * lane_count(ty)).map(|half| Some(half / 2)));
        self.resize_full_lanes(self.reinterpret(doubled, ty.with_scalar(Type::int(2 * width(from)))), ty)
    }

    pub(super) fn noted_lanes(&self, mask: Value) -> Option<Value> {
        self.scratch.borrow().mask_lanes.get(&mask.as_inst()?).copied()
    }

    /// A legal mask as lanes of all ones or all zeros.
    pub(super) fn spread_mask(&self, mask: Value, ty: Type) -> Value {
        let container = self.mask_container(self.type_of(mask)).expect("the mask is legal");
        let noted = self.noted_lanes(mask).filter(|&lanes| self.type_of(lanes) == ty);
        noted.unwrap_or_else(|| self.resize_full_lanes(self.resize(mask, container, true), ty))
    }

    pub(super) fn compare_in_parts(&self, site: &Site) -> Option<Value> {
        let (from, mask) = (self.type_of(site.operands[0]), site.ty);
        let part = self.differs_from_mask(from, mask).then(|| self.part_type(from, 0))?;
        let (answers, integers) = (part.with_scalar(Type::I1), self.as_integers(from));
        (!part.scalar().is_float() || self.isa.selects(site.op, answers, part)).then_some(())?;
        let compare = |index| {
            let answer = self.emit(site.op, answers, &[0, 1].map(|side| self.part(site.operands[side], index)));
            self.resize(answer, self.as_integers(part), true)
        };
        let lanes = self.assemble(integers, &(0..self.part_count(from)).map(compare).collect::<Values>());
        let result = self.cast(CastOp::Trunc, self.resize_full_lanes(lanes, self.mask_container(mask)?), mask);
        self.scratch.borrow_mut().mask_lanes.extend(result.as_inst().map(|inst| (inst, lanes)));
        Some(result)
    }

    /// Logic on masks with noted lanes is also done on those.
    pub(super) fn combine_noted(&self, site: &Site) -> Option<Outcome> {
        let (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)), &[left, right]) =
            (site.op, &site.operands[..])
        else {
            return None;
        };
        let left = self.noted_lanes(left)?;
        let ty = self.type_of(left);
        let right = self.noted_lanes(right).or_else(|| self.resize_constant(right, ty, true));
        let lanes = self.binary(op, left, right.filter(|&right| self.type_of(right) == ty)?);
        self.scratch.borrow_mut().mask_lanes.insert(site.inst, lanes);
        Some(self.settle(site.inst))
    }

    pub(super) fn select_by_bits(&self, site: &Site) -> Option<Value> {
        let (&[mask, if_set, if_clear], ty) = (&site.operands[..], site.ty) else { return None };
        let integers = self.differs_from_mask(ty, self.type_of(mask)).then(|| self.as_integers(ty))?;
        let mask = self.spread_mask(mask, integers);
        if self.facts.vectors.longest > self.facts.vectors.shortest {
            // Each part is then selected by a mask of its own. A shuffle takes a part out of what has just been built.
            let (part, count) = (self.part_type(ty, 0), lane_count(self.part_type(ty, 0)));
            let choose = |set, index: usize| {
                let lanes =
                    (0..count).map(|lane| Some(index as u32 * count + lane).filter(|&lane| lane < lane_count(ty)));
                let signs = self.shuffle(mask, mask, lanes);
                self.emit(Op::Select, part, &[self.is_negative(signs), set, self.part(if_clear, index)])
            };
            return Some(self.map_parts(if_set, choose));
        }
        let [set, clear] = [if_set, if_clear].map(|side| self.reinterpret(side, integers));
        Some(self.reinterpret(self.or(self.and(set, mask), self.and(clear, self.not(mask))), ty))
    }
}
