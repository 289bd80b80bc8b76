//! Intrinsics and conversions on each lane of a vector, and the patterns that only the newer machines have.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, Intrinsic, Op, Type, Value};

use super::build::{Input, Lower};
use super::lengths::vector_length;
use super::vector::{by_size, lane_size};
use crate::rows::Code::{self, *};

/// The one row for an intrinsic on lanes of `size` bytes.
pub fn lanewise_row(intrinsic: Intrinsic, size: u8) -> Option<Code> {
    let codes: &[Code] = match intrinsic {
        Intrinsic::Smin => &[MinSigned8, MinSigned16, MinSigned32, MinSigned64],
        Intrinsic::Smax => &[MaxSigned8, MaxSigned16, MaxSigned32, MaxSigned64],
        Intrinsic::Umin => &[MinUnsigned8, MinUnsigned16, MinUnsigned32, MinUnsigned64],
        Intrinsic::Umax => &[MaxUnsigned8, MaxUnsigned16, MaxUnsigned32, MaxUnsigned64],
        Intrinsic::SaddSat => &[AddSigned8, AddSigned16],
        Intrinsic::UaddSat => &[AddUnsigned8, AddUnsigned16],
        Intrinsic::SsubSat => &[SubSigned8, SubSigned16],
        Intrinsic::UsubSat => &[SubUnsigned8, SubUnsigned16],
        Intrinsic::Abs => &[Absolute8, Absolute16, Absolute32, Absolute64],
        Intrinsic::Ctpop => &[CountSmallOnes, CountSmallOnes, CountLaneOnes, CountLaneOnes],
        Intrinsic::Ctlz if size >= 4 => &[CountLaneZeros; 4],
        _ => &[],
    };
    codes.get(size.trailing_zeros() as usize).copied()
}

/// The row that converts between lanes of these sizes, of which one kind are floats or the second are narrower integers.
pub fn conversion_row(op: CastOp, from: u8, to: u8) -> Option<Code> {
    let by_sizes = |codes: [Code; 4]| (from >= 4 && to >= 4).then(|| codes[usize::from(from / 8 * 2 + to / 8)]);
    match (op, from, to) {
        (CastOp::SIToFP, ..) => by_sizes([PackedFromIntegers, IntegersToDoubles, QuadsToFloats, QuadsToDoubles]),
        (CastOp::UIToFP, ..) => {
            by_sizes([UnsignedToFloats, UnsignedToDoubles, UnsignedQuadsToFloats, UnsignedQuadsToDoubles])
        }
        (CastOp::FPToSI, ..) => by_sizes([PackedToIntegers, FloatsToQuads, DoublesToIntegers, DoublesToQuads]),
        (CastOp::FPToUI, ..) => {
            by_sizes([FloatsToUnsigned, FloatsToUnsignedQuads, DoublesToUnsigned, DoublesToUnsignedQuads])
        }
        (CastOp::FPExt, 4, 8) => Some(FloatsToDoubles),
        (CastOp::FPTrunc, 8, 4) => Some(DoublesToFloats),
        (CastOp::Trunc, 2, 1) => Some(Truncate16To8),
        (CastOp::Trunc, 4, ..4) => Some(by_size(to, &[Truncate32To8, Truncate32To16])),
        (CastOp::Trunc, 8, ..8) => Some(by_size(to, &[Truncate64To8, Truncate64To16, Truncate64To32])),
        _ => None,
    }
}

/// The size for a row that is chosen by the size of its lanes, and may serve several.
pub fn size_for(code: Code, size: u8) -> u8 {
    match *code.row().sizing.sizes() {
        [only] => only,
        _ => size,
    }
}

impl Lower<'_, '_> {
    /// If the two have different numbers of lanes, the first of the one with more count.
    pub fn convert_lanes(&mut self, op: CastOp, value: Value, ty: Type) -> VReg {
        let from = self.type_of(value);
        let (from_size, size) = (lane_size(from), lane_size(ty));
        let read = (from.lanes().min(ty.lanes()).unwrap_or(1) as u8) * from_size;
        match op {
            CastOp::SExt if from.scalar() == Type::I1 => self.mask_lanes(value, size),
            CastOp::ZExt if from.scalar() == Type::I1 => {
                let lanes = self.mask_lanes(value, size);
                self.with_splat(IntegersAnd, lanes, size, 1)
            }
            CastOp::SExt | CastOp::ZExt => {
                let source = self.narrow_source(value, read);
                self.extend_lanes(source, from_size, size, op == CastOp::SExt)
            }
            _ if let Some(code) = conversion_row(op, from_size, size) => {
                let source = if op == CastOp::Trunc { self.reg(value).into() } else { self.narrow_source(value, read) };
                self.at_length(self.length.max(vector_length(from)), |lower| lower.op(code, 0, &[source]))
            }
            _ => self.reg(value),
        }
    }

    pub fn lanewise_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let size = lane_size(ty);
        let code = match (intrinsic, arguments) {
            (Intrinsic::Fshl | Intrinsic::Fshr, &[high, low, amounts]) => {
                return self.funnel_lanes(intrinsic == Intrinsic::Fshl, size, [high, low], amounts);
            }
            _ => lanewise_row(intrinsic, size).expect("the intrinsic is legal"),
        };
        match *arguments {
            [left, right] if self.type_of(right).is_vector() => {
                let inputs = [self.reg(left).into(), self.vector_source(right)];
                self.op(code, 0, &inputs)
            }
            _ => {
                let source = self.vector_source(arguments[0]);
                self.op(code, size_for(code, size), &[source])
            }
        }
    }

    fn funnel_lanes(&mut self, is_left: bool, size: u8, [high, low]: [Value; 2], amounts: Value) -> VReg {
        let (bits, is_rotation) = (8 * i64::from(size), high == low);
        let can_rotate = is_rotation && size >= 4 && self.has(RotateLanesLeft);
        let upper = self.reg(high);
        let lower = if is_rotation { upper } else { self.reg(low) };
        if let Some(amount) = self.splat_number(amounts).map(|amount| amount & (bits - 1)) {
            let up = if is_left { amount } else { bits - amount };
            return match () {
                _ if amount == 0 => {
                    if is_left {
                        upper
                    } else {
                        lower
                    }
                }
                _ if can_rotate => self.with_number(RotateLanesLeft, size, upper, up),
                _ if is_rotation && up % 8 == 0 => {
                    let (size, distance) = (i64::from(size), up / 8);
                    let table = (0..i64::from(self.length))
                        .map(|byte| byte % 16 / size * size + (byte + size - distance) % size);
                    self.op(Shuffle8, 0, &[upper.into(), self.lane_literal(1, table)])
                }
                _ => {
                    let parts = [
                        self.shift_lanes(BinaryOp::Shl, size, upper, up),
                        self.shift_lanes(BinaryOp::LShr, size, lower, bits - up),
                    ];
                    self.combine(IntegersOr, parts[0], parts[1])
                }
            };
        }
        let amounts = self.reg(amounts);
        if can_rotate {
            return self.op(
                if is_left { RotateEachLeft } else { RotateEachRight },
                size,
                &[upper.into(), amounts.into()],
            );
        }
        let (codes, sides) = if is_left {
            ([Funnel16EachLeft, FunnelEachLeft], [upper, lower])
        } else {
            ([Funnel16EachRight, FunnelEachRight], [lower, upper])
        };
        let code = codes[usize::from(size > 2)];
        if self.has(code) {
            return self.op(code, size_for(code, size), &[sides[0].into(), sides[1].into(), amounts.into()]);
        }
        let (own, width) = (
            self.with_splat(IntegersAnd, amounts, size, bits - 1),
            self.op(VectorMove, 0, &[self.splat_literal(size, bits)]),
        );
        let other = self.combine(by_size(size, &[Sub8, Sub16, Sub32, Sub64]), width, own);
        let (up, down) = if is_left { (own, other) } else { (other, own) };
        let parts = [
            self.shift_each(BinaryOp::Shl, size, upper, up.into()),
            self.shift_each(BinaryOp::LShr, size, lower, down.into()),
        ];
        self.combine(IntegersOr, parts[0], parts[1])
    }

    /// Two steps of logic as one `vpternlog`, whose number is the result's truth table.
    pub fn three_way_logic(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<VReg> {
        let apply = |op, left: i64, right: i64| match op {
            BinaryOp::And => Some(left & right),
            BinaryOp::Or => Some(left | right),
            BinaryOp::Xor => Some(left ^ right),
            _ => None,
        };
        (self.has_mask_registers() && self.has(Logic)).then_some(())?;
        let (table, sources) = [(left, right), (right, left)].into_iter().find_map(|(inner, third)| {
            let (Op::Binary(inner_op), &[first, second]) = self.sole_use(inner)? else { return None };
            let table = apply(op, apply(inner_op, 0xf0, 0xcc)?, 0xaa)?;
            (self.splat_number(second) != Some(-1)).then_some((table, [first, second, third]))
        })?;
        let inputs = [
            self.reg(sources[0]).into(),
            self.reg(sources[1]).into(),
            self.vector_source(sources[2]),
            Input::Number(table),
        ];
        Some(self.op(Logic, 8, &inputs))
    }
}
