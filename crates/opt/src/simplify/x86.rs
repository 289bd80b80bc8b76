//! The intrinsics of x86 that plain instructions can say, mostly once an argument is a constant. The other rules then
//! see through them, and selection finds the instruction again.
//!
//! Nothing has checked their declarations, so each rule checks the types that it counts on.

use irkit_ir::{BinaryOp, CastOp, Flags, Inst, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;

/// In an argument for rounding: as the environment says.
const CURRENT_DIRECTION: u64 = 4;

fn lane_bits(ty: Type) -> Option<u32> {
    ty.scalar().primitive_bits().filter(|&bits| ty.is_vector() && bits >= 8).map(|bits| bits as u32)
}

impl Walk<'_> {
    /// `name` is what follows `llvm.x86.`.
    pub(super) fn x86_rules(&mut self, inst: Inst, name: &str) -> Option<Value> {
        let (stem, ty) = (name.split('.').nth(1).filter(|_| !name.starts_with("mmx"))?, self.body[inst].ty);
        let arguments: SmallVec<[Value; 4]> = self.body.operands(inst)[1..].into();
        let first = *arguments.first().filter(|_| matches!(self.body[inst].op, Op::Call(_)))?;
        let from = self.body.type_of(first);
        let (bits, lanes) = (lane_bits(from)?, u64::from(from.lanes()?));
        let is_like_first = |value: Value| self.body.type_of(value) == from;
        let is_plain = |rounding: Value| self.module.constants.as_u64(rounding) == Some(CURRENT_DIRECTION);
        let (per_block, is_strict) =
            (u64::from(128 / bits), self.body[inst].op.call_site()?.attrs.function().has(irkit_ir::AttrKind::StrictFP));
        let in_block = |lane: u64, index: u64| lane / per_block * per_block + index % per_block;
        match (stem, &arguments[1..]) {
            ("pmovmskb" | "movmsk", []) if ty == Type::I32 && lanes <= 32 => {
                let signs = self.signs(first)?;
                let packed = self.cast(CastOp::BitCast, signs, Type::int(lanes as u32));
                Some(self.cast(CastOp::ZExt, packed, ty))
            }
            _ if ty != from || bits > 64 => None,
            ("pblendvb" | "blendv" | "blendvps" | "blendvpd", &[second, chooser])
                if is_like_first(second) && is_like_first(chooser) =>
            {
                let signs = self.signs(chooser)?;
                Some(self.select(signs, second, first))
            }
            ("pshuf", &[table]) if bits == 8 => {
                let zeros = self.module.constants.zero(ty);
                self.looked_up([first, zeros], table, |lane, index| {
                    if index & 0x80 == 0 { in_block(lane, index) } else { lanes + lane }
                })
            }
            ("vpermilvar", &[table]) => {
                self.looked_up([first; 2], table, |lane, index| in_block(lane, index >> (bits / 64)))
            }
            ("permd" | "permps" | "permvar", &[table]) => self.looked_up([first; 2], table, |_, index| index % lanes),
            ("vpermi2var", &[table, second]) if is_like_first(second) => {
                self.looked_up([first, second], table, |_, index| index % (2 * lanes))
            }
            _ if is_strict => None,
            ("add" | "sub" | "mul" | "div", &[second, rounding])
                if ty.scalar().is_float() && is_like_first(second) && is_plain(rounding) =>
            {
                let op = BinaryOp::ALL.iter().find(|op| op.name().strip_prefix('f') == Some(stem))?;
                Some(self.binary(*op, first, second))
            }
            ("sqrt", &[rounding]) if ty.scalar().is_float() && is_plain(rounding) => {
                Some(self.call(Intrinsic::Sqrt, &[first]))
            }
            ("vfmadd", &[second, addend, rounding])
                if ty.scalar().is_float() && is_like_first(second) && is_like_first(addend) && is_plain(rounding) =>
            {
                Some(self.call(Intrinsic::Fma, &[first, second, addend]))
            }
            (_, &[amounts]) if ty.scalar().is_int() => self.shifted_lanes(stem, first, amounts),
            _ => None,
        }
    }

    /// The top bit of each lane.
    fn signs(&mut self, vector: Value) -> Option<Value> {
        let ty = self.body.type_of(vector);
        let integers = self.cast(CastOp::BitCast, vector, ty.with_scalar(Type::int(lane_bits(ty)?)));
        let zeros = self.module.constants.zero(self.body.type_of(integers));
        Some(self.compare(IntPredicate::Slt, integers, zeros))
    }

    fn constant_lanes(&self, vector: Value) -> Option<SmallVec<[u64; 16]>> {
        let constants = &self.module.constants;
        (0..self.body.type_of(vector).lanes()?)
            .map(|lane| constants.as_u64(constants.element(vector, lane.into())?))
            .collect()
    }

    /// A shuffle by a constant table. `source` gives the lane to take, for a lane and its entry.
    fn looked_up(&mut self, sources: [Value; 2], table: Value, source: impl Fn(u64, u64) -> u64) -> Option<Value> {
        let (ty, entries) = (self.body.type_of(sources[0]), self.constant_lanes(table)?);
        let lanes: Vec<u64> = (0..).zip(entries).map(|(lane, entry)| source(lane, entry)).collect();
        (ty.lanes() == Some(lanes.len() as u32) && lanes.iter().all(|&lane| lane < 2 * lanes.len() as u64))
            .then_some(())?;
        let lanes: Vec<Value> = lanes.into_iter().map(|lane| self.int(Type::I32, lane as i64)).collect();
        let mask = self.module.constants.aggregate(ty.with_scalar(Type::I32), &lanes);
        Some(self.emit(Op::ShuffleVector, Flags::empty(), ty, &[sources[0], sources[1], mask]))
    }

    /// The instructions shift all bits out where IR's shifts would give poison.
    fn shifted_lanes(&mut self, stem: &str, value: Value, amounts: Value) -> Option<Value> {
        let (direction, kind) = stem.split_at_checked(4)?;
        let op = [("psll", BinaryOp::Shl), ("psrl", BinaryOp::LShr), ("psra", BinaryOp::AShr)]
            .into_iter()
            .find(|known| known.0 == direction)?
            .1;
        let (ty, constants) = (self.body.type_of(value), &self.module.constants);
        let bits = u64::from(lane_bits(ty)?);
        let amount = match kind {
            "i" => constants.as_u64(amounts)?,
            "v" if self.body.type_of(amounts) == ty
                && self.constant_lanes(amounts)?.iter().all(|&amount| amount < bits) =>
            {
                return Some(self.binary(op, value, amounts));
            }
            // The amount is the low 64 bits.
            "" if self.body.type_of(amounts).scalar() == ty.scalar() => self
                .constant_lanes(amounts)?
                .iter()
                .zip((0..64).step_by(bits as usize))
                .map(|(lane, start)| lane << start)
                .sum(),
            _ => return None,
        };
        if amount >= bits && op != BinaryOp::AShr {
            return Some(constants.zero(ty));
        }
        Some(self.binary(op, value, self.int(ty, amount.min(bits - 1) as i64)))
    }
}
