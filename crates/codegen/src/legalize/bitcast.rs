//! `bitcast` that the target lacks. Both sides are seen as a row of fields, the least significant first: lanes or words.
//! On a big-endian target the last lane is the least significant.

use irkit_ir::{ApInt, CastOp, Constant, Op, PairOp, Type, Value};

use super::build::width;
use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};

impl Legalizer<'_> {
    pub(super) fn bitcast_rule(&self, site: &Site) -> Outcome {
        let (value, to) = (site.operands[0], site.ty);
        let from = self.type_of(value);
        let has_byte_lanes = |ty: Type| ty.is_vector() && ty.scalar() != Type::I1;
        let in_words = Type::vector(self.word, (self.layout.bits(from) as u32 / self.word_bits).max(1));
        let has_other_lanes = |ty: Type| has_byte_lanes(ty) && ty != in_words && self.is_legal(ty);
        Outcome::Replaced(match (self.form(from), self.form(to)) {
            _ if from == to => value,
            _ if from.scalar().is_pointer() => self.reinterpret(value, to),
            (Form::Legal, Form::Legal) if has_byte_lanes(from) && has_byte_lanes(to) || self.is_selected(site) => {
                return Outcome::Kept;
            }
            _ if let Some(folded) = self.fold_bitcast(value, to) => folded,
            _ if to.is_int() && self.packs_mask(from) => self.pack_mask(value, to),
            _ if from.is_int() && self.is_in_mask_registers(to) => self.unpack_mask(value, to),
            (Form::Widened(_), Form::Widened(wide)) => {
                self.assemble(to, &[self.reinterpret(self.part(value, 0), wide)])
            }
            (Form::Widened(_), _) => self.reinterpret(self.bits_of_short(value), to),
            (_, Form::Widened(_)) => self.short_from_bits(self.bits_of(value), to),
            (Form::Softened(_), _) => self.reinterpret(self.part(value, 0), to),
            (_, Form::Softened(bits)) => self.assemble(to, &[self.reinterpret(value, bits)]),
            (Form::Chunks(_), Form::Chunks(chunk)) if has_byte_lanes(from) && has_byte_lanes(to) => self.assemble(
                to,
                &self.parts(value).into_iter().map(|part| self.reinterpret(part, chunk)).collect::<Values>(),
            ),
            _ if (has_other_lanes(from) && to != in_words) || (has_other_lanes(to) && from != in_words) => {
                self.reinterpret(self.reinterpret(value, in_words), to)
            }
            _ if from.is_float() && to.is_vector() || from.is_vector() && to.is_float() => {
                self.reinterpret(self.bits_of(value), to)
            }
            (Form::Legal, Form::Words(_)) if from.is_float() && self.isa.selects_pair(PairOp::Split) => {
                self.assemble(to, &self.pair_from(PairOp::Split, &[value]))
            }
            (Form::Words(_), Form::Legal) if to.is_float() && self.isa.selects_pair(PairOp::Join) => {
                self.emit(Op::Pair(PairOp::Join), to, &self.parts(value))
            }
            _ if from.is_float() || to.is_float() => self.load(to, self.spill(value), irkit_ir::Align::ONE),
            _ => self.regroup(value, to),
        })
    }

    /// Whether a type is a mask, and the target has a `bitcast` that gives the lanes of each part as an `i32`.
    pub(super) fn packs_mask(&self, ty: Type) -> bool {
        let is_mask = ty.is_vector() && ty.scalar() == Type::I1 && self.form(ty) != Form::Lanes;
        is_mask && self.isa.selects(Op::Cast(CastOp::BitCast), Type::I32, self.part_type(ty, 0))
    }

    fn pack_mask(&self, mask: Value, to: Type) -> Value {
        let (parts, word) = (self.parts(mask), self.part_type(to, 0));
        let lanes = lane_count(self.type_of(parts[0]));
        let place = |(&part, index): (&Value, u32)| {
            let bits = self.mask_bits(part);
            self.shl_by(self.resize(bits, word, false), index * lanes)
        };
        let join =
            |parts: &[Value]| parts.iter().zip(0..).map(place).fold(self.int(word, 0), |all, bits| self.or(all, bits));
        self.assemble(to, &parts.chunks((width(word) / lanes) as usize).map(join).collect::<Values>())
    }

    fn fold_bitcast(&self, value: Value, to: Type) -> Option<Value> {
        match &*self.constants.get(value)? {
            Constant::Undef(_) | Constant::Poison(_) | Constant::Zero(_) => Some(self.constants.zero(to)),
            Constant::Float { bits, .. } if to.is_int() => {
                Some(self.constants.apint(ApInt::from_u128(width(to), *bits)))
            }
            Constant::Int(number) if to.is_float() => Some(self.constants.float(to, number.low_u128())),
            _ => None,
        }
    }

    fn regroup(&self, value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        let mut fields = if from.is_vector() {
            self.lanes(value).into_iter().map(|lane| self.bits_of(lane)).collect()
        } else {
            self.parts(value)
        };
        if from.is_vector() && self.layout.big_endian {
            fields.reverse();
        }
        let field_type = if to.is_vector() { self.bits_type(to.scalar()) } else { self.part_type(to, 0) };
        let (old_width, new_width) = (u64::from(self.width_of(fields[0])), u64::from(width(field_type)));
        let gather = |index: u64| {
            let start = index * new_width;
            let overlapping = start / old_width..(start + new_width).div_ceil(old_width).min(fields.len() as u64);
            overlapping.fold(self.int(field_type, 0), |all, old| {
                let bits = self.lshr_by(fields[old as usize], start.saturating_sub(old * old_width) as u32);
                self.or(
                    all,
                    self.shl_by(self.resize(bits, field_type, false), (old * old_width).saturating_sub(start) as u32),
                )
            })
        };
        let mut gathered: Values = (0..self.layout.bits(to).div_ceil(new_width)).map(gather).collect();
        if !to.is_vector() {
            return self.assemble(to, &gathered);
        }
        if self.layout.big_endian {
            gathered.reverse();
        }
        self.vector_of(to, &gathered.into_iter().map(|lane| self.reinterpret(lane, to.scalar())).collect::<Values>())
    }
}
