//! Intrinsics that take or give a vector of `i1`.

use irkit_ir::IntPredicate::*;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Access, Align, BinaryOp, Op, Type, Value};

use crate::legalize::forms::lane_count;
use crate::legalize::{Legalizer, Values};

impl Legalizer<'_> {
    pub(super) fn mask_intrinsic(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        Some(match (intrinsic, arguments) {
            (VectorReduceOr | VectorReduceUmax | VectorReduceSmin, &[mask]) if self.packs_mask(self.type_of(mask)) => {
                self.icmp_int(Ne, self.bits_of(mask), 0)
            }
            (VectorReduceAnd | VectorReduceUmin | VectorReduceSmax, &[mask]) if self.packs_mask(self.type_of(mask)) => {
                self.icmp_int(Eq, self.bits_of(mask), -1)
            }
            (GetActiveLaneMask, &[start, end]) => self.lanes_below(ty, self.apply(UsubSat, &[end, start]), 1),
            (LoopDependenceWarMask | LoopDependenceRawMask, &[first, second, size]) => {
                let mut distance = self.sub(self.bits_of(second), self.bits_of(first));
                if intrinsic == LoopDependenceRawMask {
                    distance = self.apply(Abs, &[distance, Value::FALSE]);
                }
                let safe = self.select(self.icmp_int(Sgt, distance, 0), distance, self.int_like(distance, -1));
                self.lanes_below(ty, safe, self.constants.as_i64(size)?)
            }
            (ExperimentalCttzElts, &[vector, _]) => self.count_leading_lanes(vector, ty),
            (ExperimentalVectorExtractLastActive, &[data, mask, otherwise]) => (0..lane_count(self.type_of(data)))
                .fold(otherwise, |last, lane| self.select(self.lane(mask, lane), self.lane(data, lane), last)),
            (ExperimentalVectorCompress, &[data, mask, rest]) => self.compress(data, mask, rest),
            (ExperimentalVectorMatch, &[searched, wanted, mask]) => {
                let count = lane_count(ty);
                let equals =
                    |lane| self.icmp(Eq, searched, self.shuffle(wanted, wanted, (0..count).map(|_| Some(lane))));
                let any = (0..lane_count(self.type_of(wanted))).map(equals).reduce(|left, right| self.or(left, right));
                self.and(any?, mask)
            }
            (ExperimentalVectorHistogramAdd, _) => self.histogram(arguments, |old, step| self.add(old, step))?,
            (
                ExperimentalVectorHistogramUaddSat | ExperimentalVectorHistogramUmax | ExperimentalVectorHistogramUmin,
                _,
            ) => {
                let name = |step: &Intrinsic| intrinsic.name().ends_with(&step.name()["llvm".len()..]);
                let update = [UaddSat, Umax, Umin].into_iter().find(name)?;
                self.histogram(arguments, |old, step| self.apply(update, &[old, step]))?
            }
            (MaskedLoad | MaskedGather | MaskedExpandload | MaskedStore | MaskedScatter | MaskedCompressstore, _) => {
                self.masked_chunks(intrinsic, ty, arguments).or_else(|| self.masked(intrinsic, ty, arguments))?
            }
            _ => return None,
        })
    }

    /// The mask of the lanes whose number times `scale` is less than `limit`.
    fn lanes_below(&self, ty: Type, limit: Value, scale: i64) -> Value {
        let is_on = |lane: u32| self.icmp_int(Ugt, limit, scale.saturating_mul(lane.into()));
        self.vector_of(ty, &(0..lane_count(ty)).map(is_on).collect::<Values>())
    }

    /// How many lanes are zero before the first that is not.
    fn count_leading_lanes(&self, vector: Value, ty: Type) -> Value {
        let is_mask = self.type_of(vector).scalar() == Type::I1;
        let mask = if is_mask { vector } else { self.icmp_int(Ne, vector, 0) };
        let lanes = lane_count(self.type_of(mask));
        let count = if self.layout.big_endian { Ctlz } else { Cttz };
        if lanes < 32 && count == Cttz {
            let bits = self.binary_int(BinaryOp::Or, self.resize(self.bits_of(mask), Type::I32, false), 1 << lanes);
            return self.resize(self.apply(Cttz, &[bits, Value::TRUE]), ty, false);
        }
        self.resize(self.apply(count, &[self.bits_of(mask), Value::FALSE]), ty, false)
    }

    /// A lane that is off is written over itself.
    fn compress(&self, data: Value, mask: Value, rest: Value) -> Value {
        let ty = self.type_of(data);
        let step = |(all, next): (Value, Value), lane| {
            let (is_on, old) = (self.lane(mask, lane), self.emit(Op::ExtractElement, ty.scalar(), &[all, next]));
            let all = self.emit(Op::InsertElement, ty, &[all, self.select(is_on, self.lane(data, lane), old), next]);
            (all, self.add(next, self.resize(is_on, Type::I32, false)))
        };
        let rest = self.emit(Op::Freeze, ty, &[rest]);
        (0..lane_count(ty)).fold((rest, self.int(Type::I32, 0)), step).0
    }

    fn histogram(&self, arguments: &[Value], update: impl Fn(Value, Value) -> Value) -> Option<Value> {
        let &[pointers, step, mask] = arguments else { return None };
        let ty = Some(self.type_of(step)).filter(|ty| ty.is_int() && self.type_of(pointers).scalar() == Type::PTR)?;
        let (spare, _) = self.temporary(ty);
        for lane in 0..lane_count(self.type_of(mask)) {
            let address = self.select(self.lane(mask, lane), self.lane(pointers, lane), spare);
            self.store(update(self.load(ty, address, Align::ONE), step), address, Align::ONE);
        }
        Some(Value::NULL)
    }

    /// A long access as those of its chunks, if the target has them.
    fn masked_chunks(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let count =
            self.chunk_lanes(ty, arguments).filter(|_| !matches!(intrinsic, MaskedExpandload | MaskedCompressstore))?;
        let cut = |ty: Type| if ty.is_vector() { Type::vector(ty.scalar(), count) } else { ty };
        let data = if ty == Type::VOID { self.type_of(arguments[0]) } else { ty };
        self.isa.selects_intrinsic(intrinsic, cut(ty), cut(self.type_of(arguments[0]))).then_some(())?;
        let access = |index: u32| {
            let part = |&argument: &Value| match self.type_of(argument).is_vector() {
                true => self.slice(argument, index * count, count),
                false => self.offset(argument, u64::from(index) * self.layout.store_size(cut(data))),
            };
            self.intrinsic(intrinsic, cut(ty), &arguments.iter().map(part).collect::<Values>())
        };
        let chunks: Values = (0..lane_count(data) / count).map(access).collect();
        Some(if ty == Type::VOID { Value::NULL } else { self.concatenate(ty, &chunks) })
    }

    /// A lane that is switched off reads or writes a temporary, so no branch is needed.
    fn masked(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let is_load = ty != Type::VOID;
        let &[first, second, third] = arguments else { return None };
        let (data, mut pointer, mask) = if is_load { (third, first, second) } else { (first, second, third) };
        let element =
            Some(self.type_of(data).scalar()).filter(|&element| self.layout.bits(element).is_multiple_of(8))?;
        let (size, (spare, _)) = (self.layout.store_size(element), self.temporary(element));
        let access = |lane: u32| {
            let (is_on, value) = (self.lane(mask, lane), self.lane(data, lane));
            let address = match intrinsic {
                MaskedGather | MaskedScatter => self.lane(pointer, lane),
                MaskedLoad | MaskedStore => self.offset(pointer, u64::from(lane) * size),
                _ => {
                    let next = self.select(is_on, self.offset(pointer, size), pointer);
                    std::mem::replace(&mut pointer, next)
                }
            };
            let address = self.select(is_on, address, spare);
            match is_load {
                true => self.select(is_on, self.load(element, address, Align::ONE), value),
                false => self.emit(Op::Store(Access::plain(Align::ONE)), Type::VOID, &[value, address]),
            }
        };
        let lanes: Values = (0..lane_count(self.type_of(data))).map(access).collect();
        Some(if is_load { self.vector_of(ty, &lanes) } else { Value::NULL })
    }
}
