//! The intrinsics that work across the lanes of vectors, and masked memory accesses.

use irkit_ir::{Align, BinaryOp, Flags, Intrinsic, Type};

use crate::error::Result;
use crate::execute::aligned;
use crate::externals::math;
use crate::operations::{float_binary, integer_binary, position};
use crate::{Datum, ExternalCall, Float, Machine, Pointer, Scalar};

impl Machine<'_> {
    /// `None` for any other intrinsic.
    pub(super) fn vector_intrinsic(&mut self, intrinsic: Intrinsic, call: &ExternalCall) -> Result<Option<Datum>> {
        use Intrinsic::*;
        let (arguments, ty) = (call.arguments, call.result);
        let lanes = |index: usize| arguments[index].members();
        // The start value of a floating-point reduction counts as a first lane.
        let reduce = |combine: &dyn Fn(&Scalar, &Scalar) -> Result<Scalar>| {
            let mut all = arguments.iter().flat_map(Datum::lanes);
            let first = all.next().expect("a vector has a lane").clone();
            all.try_fold(first, |sum, lane| combine(&sum, lane)).map(Datum::Scalar)
        };
        let by_integer = |op| reduce(&|left, right| integer_binary(op, Flags::empty(), left, right));
        let by_number =
            |operation: fn(&[Float]) -> Float| reduce(&|left, right| math::on_scalars(ty, &[left, right], operation));
        let by_intrinsic = |intrinsic| {
            reduce(&|left, right| {
                let call = ExternalCall { arguments: &[left.clone().into(), right.clone().into()], ..*call };
                super::integer::apply(intrinsic, &call)
                    .expect("it works on integers")
                    .map(|result| result.scalar().clone())
            })
        };
        // The lanes of the result from `start` on in `all`, and poison past the end.
        let window = |all: &[Datum], start: usize| {
            let lane = |index: u64| all.get(start.saturating_add(index as usize)).cloned();
            Datum::from_members(ty, |index, _| Ok(lane(index).unwrap_or(Scalar::poison(call.lane_width()).into())))
        };
        let result = match intrinsic {
            VectorReduceAdd => by_integer(BinaryOp::Add),
            VectorReduceMul => by_integer(BinaryOp::Mul),
            VectorReduceAnd => by_integer(BinaryOp::And),
            VectorReduceOr => by_integer(BinaryOp::Or),
            VectorReduceXor => by_integer(BinaryOp::Xor),
            VectorReduceSmax => by_intrinsic(Smax),
            VectorReduceSmin => by_intrinsic(Smin),
            VectorReduceUmax => by_intrinsic(Umax),
            VectorReduceUmin => by_intrinsic(Umin),
            VectorReduceFadd => reduce(&|left, right| float_binary(BinaryOp::FAdd, ty, left, right)),
            VectorReduceFmul => reduce(&|left, right| float_binary(BinaryOp::FMul, ty, left, right)),
            VectorReduceFmax => by_number(math::greater_number),
            VectorReduceFmin => by_number(math::lesser_number),
            VectorReduceFmaximum => by_number(math::maximum),
            VectorReduceFminimum => by_number(math::minimum),

            VectorReverse => Ok(lanes(0).iter().rev().cloned().collect()),
            Stepvector => Datum::from_members(ty, |lane, _| Ok(Scalar::int(call.lane_width(), lane as i64).into())),
            GetActiveLaneMask => {
                let (base, count) = (call.unsigned(0)?, call.unsigned(1)?);
                Datum::from_members(ty, |lane, _| Ok((base.saturating_add(lane) < count).into()))
            }
            VectorExtract => window(lanes(0), position(&arguments[1])),
            VectorInsert => Datum::from_members(ty, |lane, _| {
                let inserted =
                    (lane as usize).checked_sub(position(&arguments[2])).and_then(|index| lanes(1).get(index));
                Ok(inserted.unwrap_or(&lanes(0)[lane as usize]).clone())
            }),
            VectorSpliceLeft => window(&[lanes(0), lanes(1)].concat(), position(&arguments[2])),
            VectorSpliceRight => {
                window(&[lanes(0), lanes(1)].concat(), lanes(0).len().wrapping_sub(position(&arguments[2])))
            }
            VectorInterleave2 | VectorInterleave3 | VectorInterleave4 | VectorInterleave5 | VectorInterleave6
            | VectorInterleave7 | VectorInterleave8 => Datum::from_members(ty, |lane, _| {
                Ok(lanes(lane as usize % arguments.len())[lane as usize / arguments.len()].clone())
            }),
            VectorDeinterleave2 | VectorDeinterleave3 | VectorDeinterleave4 | VectorDeinterleave5
            | VectorDeinterleave6 | VectorDeinterleave7 | VectorDeinterleave8 => {
                let factor = ty.member_count().unwrap_or(1) as usize;
                Datum::from_members(ty, |first, _| {
                    Ok(lanes(0).iter().skip(first as usize).step_by(factor).cloned().collect())
                })
            }

            MaskedLoad | MaskedGather | MaskedExpandload => {
                let addresses = lane_addresses(call, 0, ty, intrinsic == MaskedExpandload)?;
                let load = |(address, fallback): (Option<Pointer>, &Datum)| {
                    address.map_or(Ok(fallback.clone()), |address| self.load(address, ty.scalar()))
                };
                addresses.into_iter().zip(lanes(2)).map(load).collect()
            }
            MaskedStore | MaskedScatter | MaskedCompressstore => {
                let addresses = lane_addresses(call, 1, call.types[0], intrinsic == MaskedCompressstore)?;
                let mut stores =
                    addresses.into_iter().zip(lanes(0)).filter_map(|(address, lane)| Some((address?, lane)));
                stores
                    .try_for_each(|(address, lane)| self.store(address, call.types[0].scalar(), lane))
                    .map(|()| Datum::Void)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }
}

/// The address of each lane that the mask enables. The argument at `index` is the pointer, and the next the mask.
fn lane_addresses(call: &ExternalCall, index: usize, ty: Type, is_compressed: bool) -> Result<Vec<Option<Pointer>>> {
    let (pointers, mut addresses, mut offset) = (&call.arguments[index], Vec::new(), 0);
    if !call.layout.bits(ty.scalar()).is_multiple_of(8) {
        return crate::error::unsupported!("masked accesses to {ty}");
    }
    for (lane, bit) in call.arguments[index + 1].lanes().enumerate() {
        let is_enabled = bit.defined("masked access by")?.is_one();
        addresses.push(match pointers {
            _ if !is_enabled => None,
            Datum::Members(each) => Some(aligned(&each[lane], Align::ONE)?),
            base => Some(aligned(base, Align::ONE)?.plus(offset)),
        });
        offset += if is_enabled || !is_compressed { call.layout.store_size(ty.scalar()) } else { 0 };
    }
    Ok(addresses)
}
