//! Intrinsics on vectors.

use irkit_ir::FloatPredicate::{Ogt, Olt, Uno};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{BinaryOp, Flags, Op, Type, Value};

use crate::legalize::forms::{Form, lane_count};
use crate::legalize::{Legalizer, Site, Values};

impl Legalizer<'_> {
    pub(super) fn vector_intrinsic(&self, intrinsic: Intrinsic, site: &Site, arguments: &[Value]) -> Option<Value> {
        let ty = site.ty;
        let number = |index: usize| self.constants.as_u64(arguments[index]).map(|number| number as u32);
        let poison = || self.constants.poison(self.type_of(arguments[0]));
        Some(match intrinsic {
            VectorReduceFadd | VectorReduceFmul => {
                let op = if intrinsic == VectorReduceFadd { BinaryOp::FAdd } else { BinaryOp::FMul };
                match site.flags.contains(Flags::REASSOC) {
                    true => self.binary(
                        op,
                        arguments[0],
                        self.reduce(arguments[1], |left, right| self.binary(op, left, right)),
                    ),
                    false => {
                        self.lanes(arguments[1]).into_iter().fold(arguments[0], |all, lane| self.binary(op, all, lane))
                    }
                }
            }
            VectorReduceAdd | VectorReduceMul | VectorReduceAnd | VectorReduceOr | VectorReduceXor => {
                let op = *BinaryOp::ALL
                    .iter()
                    .find(|op| intrinsic.name().strip_prefix("llvm.vector.reduce.") == Some(op.name()))?;
                self.reduce(arguments[0], |left, right| self.binary(op, left, right))
            }
            VectorReduceFmin | VectorReduceFmax if site.flags.contains(Flags::NNAN) => {
                let order = if intrinsic == VectorReduceFmin { Olt } else { Ogt };
                self.reduce(arguments[0], |left, right| self.select(self.fcmp(order, left, right), left, right))
            }
            VectorReduceSmin | VectorReduceSmax | VectorReduceUmin | VectorReduceUmax | VectorReduceFmin
            | VectorReduceFmax | VectorReduceFminimum | VectorReduceFmaximum => {
                let step = match intrinsic {
                    VectorReduceSmin => Smin,
                    VectorReduceSmax => Smax,
                    VectorReduceUmin => Umin,
                    VectorReduceUmax => Umax,
                    VectorReduceFmin => Minnum,
                    VectorReduceFmax => Maxnum,
                    VectorReduceFminimum => Minimum,
                    _ => Maximum,
                };
                self.reduce(arguments[0], |left, right| self.apply(step, &[left, right]))
            }
            VectorReverse => self.shuffle(arguments[0], poison(), (0..lane_count(ty)).rev().map(Some)),
            VectorExtract => self.slice(arguments[0], number(1)?, lane_count(ty)),
            VectorInsert => {
                let (mut lanes, inserted) = (self.lanes(arguments[0]), self.lanes(arguments[1]));
                lanes.get_mut(number(2)? as usize..)?.get_mut(..inserted.len())?.copy_from_slice(&inserted);
                self.vector_of(ty, &lanes)
            }
            VectorSpliceLeft | VectorSpliceRight => {
                let start =
                    if intrinsic == VectorSpliceLeft { number(2)? } else { lane_count(ty).checked_sub(number(2)?)? };
                self.shuffle(
                    arguments[0],
                    arguments[1],
                    (start..start + lane_count(ty)).map(|lane| (lane < 2 * lane_count(ty)).then_some(lane)),
                )
            }
            VectorInterleave2 | VectorInterleave3 | VectorInterleave4 | VectorInterleave5 | VectorInterleave6
            | VectorInterleave7 | VectorInterleave8 => {
                let count = arguments.len() as u32;
                self.vector_of(
                    ty,
                    &(0..lane_count(ty))
                        .map(|lane| self.lane(arguments[(lane % count) as usize], lane / count))
                        .collect::<Values>(),
                )
            }
            VectorDeinterleave2 | VectorDeinterleave3 | VectorDeinterleave4 | VectorDeinterleave5
            | VectorDeinterleave6 | VectorDeinterleave7 | VectorDeinterleave8 => {
                let (count, lanes) = (self.part_count(ty), lane_count(self.type_of(arguments[0])));
                self.assemble(
                    ty,
                    &(0..count as u32)
                        .map(|first| self.shuffle(arguments[0], poison(), (first..lanes).step_by(count).map(Some)))
                        .collect::<Values>(),
                )
            }
            Stepvector => self.steps(ty),
            VectorPartialReduceAdd | VectorPartialReduceFadd => {
                let (op, count) = (if ty.scalar().is_int() { BinaryOp::Add } else { BinaryOp::FAdd }, lane_count(ty));
                let starts = (0..self.type_of(arguments[1]).lanes()?).step_by(count as usize);
                starts.fold(arguments[0], |sum, start| self.binary(op, sum, self.slice(arguments[1], start, count)))
            }
            ExperimentalGetVectorLength if arguments[2] == Value::FALSE => {
                let wide = Type::int(self.width_of(arguments[0]).max(32));
                let counts = [0, 1].map(|index| self.resize(arguments[index], wide, false));
                self.resize(self.apply(Umin, &counts), ty, false)
            }
            _ if !arguments.iter().any(|&argument| self.type_of(argument).is_vector()) || !is_lanewise(intrinsic) => {
                return None;
            }
            _ if ty.is_struct() => self.lanewise_tuple(intrinsic, ty, arguments),
            // These expand into operations that whole vectors have.
            Smin | Smax | Umin | Umax | Abs | UaddSat | UsubSat | SaddSat | SsubSat if self.is_legal(ty) => {
                return None;
            }
            Smin | Smax | Umin | Umax | Abs | UaddSat | UsubSat | SaddSat | SsubSat | Fabs | Copysign | Fmuladd
                if let Form::Widened(wide) = self.form(ty) =>
            {
                self.on_whole_register(intrinsic, ty, wide, arguments)
            }
            _ if let Form::Widened(wide) = self.form(ty)
                && self.type_of(arguments[0]) == ty
                && self.isa.selects_intrinsic(intrinsic, wide, wide) =>
            {
                self.on_whole_register(intrinsic, ty, wide, arguments)
            }
            Minnum | Maxnum if self.is_legal(ty) && self.isa.selects(Op::FCmp(Uno), ty.with_scalar(Type::I1), ty) => {
                let (left, right) = (arguments[0], arguments[1]);
                let extreme =
                    self.select(self.fcmp(if intrinsic == Minnum { Olt } else { Ogt }, left, right), left, right);
                if site.flags.contains(Flags::NNAN) {
                    extreme
                } else {
                    self.select(self.fcmp(Uno, right, right), left, extreme)
                }
            }
            Fmuladd if self.is_legal(ty) => {
                self.binary(BinaryOp::FAdd, self.binary(BinaryOp::FMul, arguments[0], arguments[1]), arguments[2])
            }
            Fshl | Fshr
                if self.is_legal(ty)
                    && let Some(amount) =
                        self.constants.splat_element(arguments[2]).and_then(|amount| self.constants.as_u64(amount)) =>
            {
                let bits = self.width_of(arguments[0]);
                match (amount % u64::from(bits)) as u32 {
                    0 => arguments[usize::from(intrinsic == Fshr)],
                    amount => {
                        let up = if intrinsic == Fshl { amount } else { bits - amount };
                        self.or(self.shl_by(arguments[0], up), self.lshr_by(arguments[1], bits - up))
                    }
                }
            }
            _ => self.narrow(ty, arguments, |ty, arguments| self.intrinsic(intrinsic, ty, arguments)),
        })
    }

    fn on_whole_register(&self, intrinsic: Intrinsic, ty: Type, wide: Type, arguments: &[Value]) -> Value {
        let parts: Values = arguments.iter().map(|&argument| self.part(argument, 0)).collect();
        self.assemble(ty, &[self.intrinsic(intrinsic, wide, &parts)])
    }

    fn steps(&self, ty: Type) -> Value {
        self.constants
            .aggregate(ty, &(0..lane_count(ty)).map(|lane| self.int(ty.scalar(), lane.into())).collect::<Values>())
    }

    /// Combines the chunks, then halves what is left until one lane remains.
    fn reduce(&self, vector: Value, combine: impl Fn(Value, Value) -> Value) -> Value {
        let ty = self.type_of(vector);
        let combine_all = |values: Values| values.into_iter().reduce(&combine).expect("a vector has a lane");
        if self.form(ty) == Form::Lanes || ty.scalar() == Type::I1 {
            return combine_all(self.lanes(vector));
        }
        let mut chunk = combine_all(self.parts(vector));
        let mut lanes = lane_count(self.type_of(chunk));
        while self.layout.bits(self.type_of(chunk)) > self.facts.vectors.shortest.into() {
            lanes /= 2;
            chunk = combine(self.slice(chunk, 0, lanes), self.slice(chunk, lanes, lanes));
        }
        for half in (0..lanes.min(lane_count(ty)).ilog2()).rev().map(|log2| 1 << log2) {
            chunk =
                combine(chunk, self.shuffle(chunk, chunk, (0..lanes).map(|lane| (lane < half).then_some(lane + half))));
        }
        self.lane(chunk, 0)
    }

    fn lanewise_tuple(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Value {
        let members = [0, 1].map(|index| self.part_type(ty, index));
        let scalar = Type::tuple(&members.map(Type::scalar));
        let call = |lane| {
            self.intrinsic(
                intrinsic,
                scalar,
                &arguments.iter().map(|&argument| self.lane(argument, lane)).collect::<Values>(),
            )
        };
        let results: Values = (0..lane_count(members[0])).map(call).collect();
        self.assemble(
            ty,
            &[0, 1].map(|index| {
                self.vector_of(
                    members[index],
                    &results.iter().map(|&result| self.member(result, index as u32)).collect::<Values>(),
                )
            }),
        )
    }
}

/// Whether each lane of the result depends only on that lane of the arguments.
fn is_lanewise(intrinsic: Intrinsic) -> bool {
    let name = intrinsic.name();
    !["llvm.vp.", "llvm.vector.", "llvm.experimental.", "llvm.matrix.", "llvm.loop."]
        .iter()
        .any(|family| name.starts_with(family))
}
