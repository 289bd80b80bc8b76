//! Which numbers the lanes of a vector can hold. SSE2 packs with saturation and multiplies halves, so both are far
//! cheaper for lanes that are known to be small.

use irkit_codegen::isa::shuffle_lanes;
use irkit_ir::{BinaryOp, CastOp, IntPredicate, Intrinsic, Op, Type, Value};

use super::build::Lower;
use super::vector::lane_size;

const MAX_DEPTH: u32 = 7;

/// The least and the greatest, as signed numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range(pub i64, pub i64);

impl Range {
    pub fn signed(size: u8) -> Range {
        Range(i64::MIN >> (64 - 8 * size), i64::MAX >> (64 - 8 * size))
    }

    pub fn unsigned(size: u8) -> Range {
        Range(0, (1 << (8 * size)) - 1)
    }

    pub fn is_within(self, other: Range) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    fn hull(self, other: Range) -> Range {
        Range(self.0.min(other.0), self.1.max(other.1))
    }

    /// All that an operation gives at the corners.
    fn apply(self, other: Range, operation: fn(i64, i64) -> i64) -> Range {
        let corners = [(self.0, other.1), (self.1, other.0), (self.1, other.1)].map(|(a, b)| operation(a, b));
        let first = operation(self.0, other.0);
        corners.into_iter().fold(Range(first, first), |all, corner| all.hull(Range(corner, corner)))
    }

    /// All numbers with as many significant bits.
    fn filled(self) -> Range {
        let most = (self.1.max(!self.0).max(0) as u64 + 1).next_power_of_two() as i64 - 1;
        Range(if self.0 < 0 { !most } else { 0 }, most)
    }
}

impl Lower<'_, '_> {
    pub fn before_bitcasts(&self, mut value: Value) -> Value {
        while let Some((Op::Cast(CastOp::BitCast), &[inner])) = self.body.definition(value) {
            value = inner;
        }
        value
    }

    pub fn has_lanes_of(&self, value: Value, size: u8) -> bool {
        self.type_of(value).is_vector() && lane_size(self.type_of(value)) == size
    }

    /// The range of a register seen as lanes of `size` bytes.
    pub fn lane_range(&self, value: Value, size: u8) -> Range {
        self.range_at(value, size, if self.is_optimizing { MAX_DEPTH } else { 0 })
    }

    fn range_at(&self, value: Value, size: u8, depth: u32) -> Range {
        let found =
            if size < 8 && depth > 0 { self.find_range(self.before_bitcasts(value), size, depth - 1) } else { None };
        found.filter(|range| range.is_within(Range::signed(size))).unwrap_or(Range::signed(size))
    }

    fn find_range(&self, value: Value, size: u8, depth: u32) -> Option<Range> {
        let (ty, constants) = (self.type_of(value), self.body.constants());
        if constants.is_zero(value) {
            return Some(Range(0, 0));
        }
        if !ty.is_vector() || lane_size(ty) != size {
            return self.extended_range(value, size, depth);
        }
        if ty.scalar() == Type::I1 {
            return Some(Range(-1, 0));
        }
        let Some((op, operands)) = self.body.definition(value) else {
            let lane = |lane| constants.as_i64(constants.element(value, lane)?).map(|number| Range(number, number));
            return (1..u64::from(ty.lanes()?)).try_fold(lane(0)?, |all, index| Some(all.hull(lane(index)?)));
        };
        let of = |value| self.range_at(value, size, depth);
        if let Some((inner, limits)) = self.limit(value, depth) {
            return Some(
                of(inner).apply(Range(limits.0, limits.0), i64::max).apply(Range(limits.1, limits.1), i64::min),
            );
        }
        Some(match (op, operands) {
            (Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)), &[narrow]) => {
                match (self.type_of(narrow), op == CastOp::SExt) {
                    (from, is_signed) if from.scalar() == Type::I1 => {
                        if is_signed {
                            Range(-1, 0)
                        } else {
                            Range(0, 1)
                        }
                    }
                    (from, is_signed) => Some(self.range_at(narrow, lane_size(from), depth))
                        .filter(|range| is_signed || range.0 >= 0)
                        .unwrap_or(Range::unsigned(lane_size(from))),
                }
            }
            (Op::Select, &[_, first, second]) => of(first).hull(of(second)),
            (Op::Binary(op), &[left, right]) if !op.is_float() => binary_range(op, of(left), of(right), size)?,
            (Op::ShuffleVector, &[first, second, mask]) => {
                let lanes = shuffle_lanes(constants, mask);
                let is_packed = lanes.iter().flatten().all(|lane| lane % 2 == 0);
                let is_wider = |source| self.has_lanes_of(self.before_bitcasts(source), 2 * size);
                let count = self.type_of(first).lanes()?;
                let used = [first, second].into_iter().zip(0..);
                used.filter(|source| lanes.iter().flatten().any(|lane| lane / count == source.1))
                    .map(|(source, _)| {
                        self.range_at(source, if is_packed && is_wider(source) { 2 * size } else { size }, depth)
                    })
                    .reduce(Range::hull)?
            }
            _ => return None,
        })
    }

    /// Legalizing extends lanes by weaving them with zeros or with their signs, and masks with themselves.
    fn extended_range(&self, value: Value, size: u8, depth: u32) -> Option<Range> {
        let (Op::ShuffleVector, &[low, high, mask]) = self.body.definition(value)? else { return None };
        let lanes = shuffle_lanes(self.body.constants(), mask);
        let count = self.type_of(low).lanes()?;
        let is_woven = |pair: &[Option<u32>]| pair[0].is_some_and(|lane| lane < count && pair[1] == Some(lane + count));
        (size > 1 && self.has_lanes_of(value, size / 2)).then_some(())?;
        if lanes.chunks(2).all(|pair| pair[0] == pair[1] && pair[0] < Some(count)) {
            return Some(self.range_at(low, size / 2, depth)).filter(|range| range.is_within(Range(-1, 0)));
        }
        lanes.chunks(2).all(is_woven).then_some(())?;
        let inner = self.range_at(low, size / 2, depth);
        if self.body.constants().is_zero(high) {
            return Some(if inner.0 < 0 { Range::unsigned(size / 2) } else { inner });
        }
        let (Op::Cast(CastOp::SExt), &[is_negative]) = self.body.definition(high)? else { return None };
        let (Op::ICmp(IntPredicate::Slt), &[tested, zero]) = self.body.definition(is_negative)? else { return None };
        (tested == low && self.body.constants().is_zero(zero)).then_some(inner)
    }

    /// Whether the high half of each lane of 64 bits is zero.
    pub fn has_low_halves(&self, value: Value) -> bool {
        let wanted = 0xf0f0_f0f0_f0f0_f0f0 >> (64 - self.length);
        self.zero_bytes(value, MAX_DEPTH / 2) & wanted == wanted
    }

    /// One bit for each byte of a vector that is known to be zero.
    fn zero_bytes(&self, value: Value, depth: u32) -> u64 {
        let (value, constants) = (self.before_bitcasts(value), self.body.constants());
        let ty = self.type_of(value);
        let Some(lanes) = ty.lanes().filter(|_| ty.scalar() != Type::I1) else { return 0 };
        let size = u32::from(lane_size(ty));
        let each = |bytes: &dyn Fn(u32) -> u64| {
            (0..lanes).map(|lane| (bytes(lane) & ((1 << size) - 1)) << (lane * size)).sum()
        };
        match self.body.definition(value) {
            None => each(&|lane| {
                let number =
                    constants.element(value, lane.into()).and_then(|lane| constants.as_u64(lane)).unwrap_or(u64::MAX);
                (0..size).map(|byte| u64::from(number >> (8 * byte) & 0xff == 0) << byte).sum()
            }),
            Some((Op::Cast(CastOp::ZExt), &[narrow])) if self.type_of(narrow).scalar() != Type::I1 => {
                each(&|_| u64::MAX << lane_size(self.type_of(narrow)))
            }
            Some((Op::Binary(BinaryOp::LShr), &[_, amount]))
                if let Some(amount @ 0..64) = self.splat_number(amount) =>
            {
                each(&|_| u64::MAX << size.saturating_sub(amount as u32 / 8))
            }
            Some((Op::Binary(BinaryOp::And), &[left, right])) if depth > 0 => {
                self.zero_bytes(left, depth - 1) | self.zero_bytes(right, depth - 1)
            }
            Some((Op::ShuffleVector, &[first, second, mask])) if depth > 0 => {
                let (sources, taken) =
                    ([first, second].map(|source| self.zero_bytes(source, depth - 1)), shuffle_lanes(constants, mask));
                let count = self.type_of(first).lanes().unwrap_or(1);
                each(&|lane| {
                    taken[lane as usize].map_or(0, |from| sources[(from / count) as usize] >> (from % count * size))
                })
            }
            _ => 0,
        }
    }

    /// A minimum or maximum with a constant: the other operand, and the range to which it is limited.
    fn limit(&self, value: Value, depth: u32) -> Option<(Value, Range)> {
        use IntPredicate::*;
        let (keeps, inner, bound) = match self.body.definition(value)? {
            (Op::Select, &[condition, first, second]) => match self.body.definition(condition)? {
                (Op::ICmp(predicate), sides) if sides == [first, second] => (predicate, first, second),
                _ => return None,
            },
            (Op::Call(_), &[callee, first, second]) => {
                let kinds = [(Intrinsic::Smin, Slt), (Intrinsic::Smax, Sgt), (Intrinsic::Umin, Ult)];
                (kinds.into_iter().find(|kind| self.module.intrinsic(callee) == Some(kind.0))?.1, first, second)
            }
            _ => return None,
        };
        let size = lane_size(self.type_of(value));
        let (bound, all) = (self.splat_number(bound)?, Range::signed(size));
        match keeps {
            Sgt => Some((inner, Range(bound, all.1))),
            Slt => Some((inner, Range(all.0, bound))),
            Ult if bound >= 0 && self.range_at(inner, size, depth).0 >= 0 => Some((inner, Range(all.0, bound))),
            _ => None,
        }
    }

    /// A value of lanes of `size` bytes as another one that is limited from both sides.
    pub fn clamped(&self, value: Value, size: u8) -> Option<(Value, Range)> {
        let value = self.before_bitcasts(value);
        (self.is_optimizing && self.has_lanes_of(value, size)).then_some(())?;
        let (middle, outer) = self.limit(value, MAX_DEPTH)?;
        let (inner, first) = self.limit(middle, MAX_DEPTH)?;
        Some((inner, Range(outer.0.max(first.0), outer.1.min(first.1)))).filter(|(_, range)| range.0 <= range.1)
    }
}

/// What an operation gives if its lanes are wide enough.
fn binary_range(op: BinaryOp, left: Range, right: Range, size: u8) -> Option<Range> {
    let amounts = 0..=8 * i64::from(size) - 1;
    Some(match op {
        BinaryOp::Add => left.apply(right, i64::wrapping_add),
        BinaryOp::Sub => left.apply(right, i64::wrapping_sub),
        BinaryOp::Mul => left.apply(right, i64::wrapping_mul),
        BinaryOp::And if left.0 >= 0 || right.0 >= 0 => {
            Range(0, [left, right].into_iter().filter(|side| side.0 >= 0).map(|side| side.1).min()?)
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => left.hull(right).filled(),
        _ if !amounts.contains(&right.0) || !amounts.contains(&right.1) => return None,
        BinaryOp::Shl => left.apply(right, |value, amount| value << amount),
        BinaryOp::LShr if left.0 < 0 => Range::unsigned(size).apply(right, |value, amount| value >> amount),
        BinaryOp::LShr | BinaryOp::AShr => left.apply(right, |value, amount| value >> amount),
        _ => return None,
    })
}
