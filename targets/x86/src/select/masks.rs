//! Vectors of `i1`. With AVX-512 a mask has one bit for each lane in a mask register, and any bits above them. Otherwise
//! its lanes are all ones or all zeros and fill 16 bytes, or are single bytes if there are more.
//!
//! A user often wants it in another form: a select of eight floats needs lanes of 4 bytes. Converting costs more than
//! comparing, so such a user repeats the compare and the logic on it in the form that it needs.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Op, Type, Value};

use super::build::{Input, Lower, inst};
use super::float::in_literal;
use super::ranges::Range;
use super::vector::{by_size, lane_size};
use crate::features::Features;
use crate::forms::{Masking, Variant};
use crate::rows::Code::{self, *};

/// How many steps of logic a user repeats.
const MAX_DEPTH: u32 = 3;

/// The number by which `vcmpps` knows a predicate.
pub fn float_predicate(predicate: FloatPredicate) -> i64 {
    use FloatPredicate::*;
    let all = [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True];
    all.into_iter().position(|known| known == predicate).unwrap_or(0) as i64
}

fn lane_count(ty: Type) -> u8 {
    ty.lanes().expect("the type is a vector") as u8
}

/// The size of the instructions for a mask register that every machine with so many lanes has.
pub fn mask_size(lanes: u8) -> u8 {
    (lanes / 8).max(2)
}

/// Chooses between a row for lanes of 1 or 2 bytes and one for 4 or 8.
pub fn small_or_long(size: u8, codes: [Code; 2]) -> Code {
    codes[usize::from(size >= 4)]
}

impl Lower<'_, '_> {
    pub fn has_mask_registers(&self) -> bool {
        self.features.contains(Features::AVX512F)
    }

    /// Whether vectors of the current length with lanes of this size compare into mask registers and select by them.
    pub fn works_on_bits(&self, size: u8) -> bool {
        self.has_mask_registers() && self.has(small_or_long(size, [PickSmall, Pick]))
    }

    /// An instruction of which only some lanes count. If the others are kept, the first input has them.
    pub fn masked(&mut self, code: Code, size: u8, inputs: &[Input], mask: VReg, masking: Masking) -> Option<VReg> {
        let mut masked = inst(code, size);
        masked.condition = Variant::default().masked(masking).0;
        self.build(masked, &[inputs, &[mask.into()]].concat(), &[])
    }

    /// The size of the lanes in which a mask is born.
    fn natural_size(&self, mask: Value, depth: u32) -> u8 {
        match self.body.definition(mask) {
            Some((Op::ICmp(_) | Op::FCmp(_) | Op::Cast(CastOp::Trunc), operands)) => {
                lane_size(self.type_of(operands[0]))
            }
            Some((Op::Binary(_), &[left, _])) if depth > 0 => self.natural_size(left, depth - 1),
            _ => lane_size(self.type_of(mask)),
        }
    }

    /// A mask as lanes of `size` bytes that are all ones or all zeros.
    pub fn mask_lanes(&mut self, mask: Value, size: u8) -> VReg {
        self.lanes_within(mask, size, MAX_DEPTH)
    }

    fn lanes_within(&mut self, mask: Value, size: u8, depth: u32) -> VReg {
        let (count, own_size) = (lane_count(self.type_of(mask)), lane_size(self.type_of(mask)));
        if size == own_size && !self.has_mask_registers() {
            return self.reg(mask);
        }
        self.at_length(count * size, |lower| match lower.body.definition(mask) {
            None => lower.op(VectorLoad, 0, &[in_literal(lower.full_lanes(mask, size))]),
            Some((op @ (Op::ICmp(_) | Op::FCmp(_) | Op::Cast(CastOp::Trunc)), operands))
                if !lower.works_on_bits(size) && lower.natural_size(mask, 0) == size =>
            {
                lower.answer_lanes(op, operands)
            }
            Some((Op::Binary(op), &[left, right]))
                if depth > 0 && !lower.works_on_bits(size) && lower.natural_size(mask, depth) == size =>
            {
                let code = match op {
                    BinaryOp::And => IntegersAnd,
                    BinaryOp::Or => IntegersOr,
                    _ => IntegersXor,
                };
                let [first, second] = [left, right].map(|side| lower.lanes_within(side, size, depth - 1));
                lower.combine(lower.in_unit_of(code, [left, right]), first, second)
            }
            _ if lower.has_mask_registers() => {
                let bits = lower.reg(mask);
                lower.bits_to_lanes(bits, size)
            }
            _ => {
                let lanes = lower.reg(mask);
                lower.resize_lanes(lanes, count, own_size, size)
            }
        })
    }

    /// A constant mask as integers of `size` bytes.
    pub fn full_lanes(&self, mask: Value, size: u8) -> Value {
        let (constants, wide) = (self.body.constants(), Type::int(8 * u32::from(size)));
        let lanes = (0..).map_while(|lane| constants.element(mask, lane));
        let lanes: Vec<_> = lanes.map(|lane| constants.int(wide, -i64::from(lane == Value::TRUE))).collect();
        constants.aggregate(self.type_of(mask).with_scalar(wide), &lanes)
    }

    /// A compare or a `trunc` to `i1`, in the lanes of its operands.
    fn answer_lanes(&mut self, op: Op, operands: &[Value]) -> VReg {
        let size = lane_size(self.type_of(operands[0]));
        match (op, operands) {
            (Op::ICmp(predicate), &[left, right]) => self.compare_integer_lanes(predicate, size, left, right),
            (Op::FCmp(predicate), &[left, right]) => self.compare_float_lanes(predicate, size, left, right),
            _ if self.lane_range(operands[0], size).is_within(Range(-1, 0)) => self.reg(operands[0]),
            _ => {
                let value = self.reg(operands[0]);
                let (bits, zeros) = (self.with_splat(IntegersAnd, value, size, 1), self.zeros());
                self.combine(by_size(size, &[Sub8, Sub16, Sub32, Sub64]), zeros, bits)
            }
        }
    }

    /// The same in a mask register, and only for the lanes of `within`. The bits above the lanes are zeros.
    fn answer_bits(&mut self, op: Op, operands: &[Value], within: Option<VReg>) -> VReg {
        use IntPredicate::*;
        let (size, number) = (lane_size(self.type_of(operands[0])), Input::Number);
        let is_zero = |value| self.body.constants().is_zero(value);
        let (code, inputs) = match (op, operands) {
            (Op::ICmp(predicate @ (Eq | Ne)), &[tested, zero]) if is_zero(zero) => {
                let sides = self.sole_use(tested).and(self.sides(tested, BinaryOp::And)).unwrap_or([tested; 2]);
                let codes = if predicate == Eq { [TestSmallNot, TestLanesNot] } else { [TestSmall, TestLanes] };
                let first = self.reg(sides[0]).into();
                (
                    small_or_long(size, codes),
                    vec![first, if sides[0] == sides[1] { first } else { self.vector_source(sides[1]) }],
                )
            }
            (Op::ICmp(predicate), &[left, right]) => {
                let codes = if predicate.is_signed() {
                    [CompareSmall, CompareLanes]
                } else {
                    [CompareSmallUnsigned, CompareLanesUnsigned]
                };
                let order = match predicate {
                    Eq => 0,
                    Ult | Slt => 1,
                    Ule | Sle => 2,
                    Ne => 4,
                    Uge | Sge => 5,
                    Ugt | Sgt => 6,
                };
                (small_or_long(size, codes), vec![self.reg(left).into(), self.vector_source(right), number(order)])
            }
            (Op::FCmp(predicate), &[left, right]) => (
                CompareFloats,
                vec![self.reg(left).into(), self.vector_source(right), number(float_predicate(predicate))],
            ),
            _ => (
                small_or_long(size, [TestSmall, TestLanes]),
                vec![self.reg(operands[0]).into(), self.splat_literal(size, 1)],
            ),
        };
        match within {
            Some(within) => self.masked(code, size, &inputs, within, Masking::Keep).expect("the row has a result"),
            None => self.op(code, size, &inputs),
        }
    }

    /// Packing saturates, so it keeps such lanes whatever their size.
    fn resize_lanes(&mut self, lanes: VReg, count: u8, from: u8, to: u8) -> VReg {
        if from <= to {
            return self.at_length(count * to, |lower| {
                if from == to { lanes } else { lower.extend_lanes(lanes.into(), from, to, true) }
            });
        }
        let packed = self.at_length(16, |lower| {
            let high = if count * from > 16 { lower.part(lanes, 16) } else { lanes };
            lower.combine(PackSigned16, lanes, high)
        });
        self.resize_lanes(packed, count, from / 2, to)
    }

    /// Without the shorter EVEX encodings, the longest does the work and only the first lanes are looked at.
    fn bits_to_lanes(&mut self, bits: VReg, size: u8) -> VReg {
        let length = if self.features.contains(Features::AVX512VL) { self.length } else { 64 };
        self.at_length(length, |lower| match small_or_long(size, [MaskToSmall, MaskToLanes]) {
            code if lower.has(code) => lower.op(code, size, &[bits.into()]),
            _ if size < 4 => lower.at_length(64, |lower| {
                let lanes = lower.bits_to_lanes(bits, 4);
                lower.op(if size == 1 { Truncate32To8 } else { Truncate32To16 }, 0, &[lanes.into()])
            }),
            _ => {
                let (ones, code) = (lower.ones(), if size == 4 { Move32 } else { Move64 });
                lower.masked(code, 0, &[ones.into()], bits, Masking::Zero).expect("the row has a result")
            }
        })
    }

    /// The top bit of each of the lanes that fill the current length, in a general register with zeros above them.
    fn top_bits(&mut self, lanes: VReg, size: u8) -> VReg {
        match size {
            1 => self.op(SignBits8, 0, &[lanes.into()]),
            2 => {
                let is_long = self.length > 16;
                self.at_length(16, |lower| {
                    let high = if is_long { lower.part(lanes, 16) } else { lower.zeros() };
                    let bytes = lower.combine(PackSigned16, lanes, high);
                    lower.top_bits(bytes, 1)
                })
            }
            _ => self.op(SignBits, size, &[lanes.into()]),
        }
    }

    /// A register in which the top bit of each lane of `size` bytes is the mask. Lanes of 2 bytes are whole.
    pub fn mask_signs(&mut self, mask: Value, size: u8) -> VReg {
        match self.body.definition(mask) {
            Some((Op::ICmp(IntPredicate::Slt), &[signs, zero]))
                if self.body.constants().is_zero(zero) && lane_size(self.type_of(signs)) == size && size != 2 =>
            {
                self.reg(signs)
            }
            _ => self.mask_lanes(mask, size),
        }
    }

    /// The lanes of a mask as the low bits of an integer whose other bits are zeros.
    pub fn mask_to_integer(&mut self, mask: Value) -> VReg {
        let (count, size) = (lane_count(self.type_of(mask)), self.natural_size(mask, MAX_DEPTH));
        let definition = self.body.definition(mask);
        let is_answer = matches!(definition, Some((Op::ICmp(_) | Op::FCmp(_) | Op::Cast(CastOp::Trunc), _)));
        self.at_length((count * size).max(16), |lower| {
            if !lower.has_mask_registers() || is_answer && !lower.works_on_bits(size) {
                let signs = lower.mask_signs(mask, size);
                return lower.top_bits(signs, size);
            }
            let integer = match definition {
                Some((Op::Cast(CastOp::BitCast), &[integer])) if count != 16 => lower.reg(integer),
                _ => {
                    let bits = lower.reg(mask);
                    lower.bits_to_integer(bits, count)
                }
            };
            if count >= 16 || is_answer { integer } else { lower.with_number(AndNumber, 4, integer, (1 << count) - 1) }
        })
    }

    pub fn bits_to_integer(&mut self, bits: VReg, count: u8) -> VReg {
        let (code, size) = if count <= 16 { (MaskTo16, 0) } else { (MaskToWord, count / 8) };
        self.op(code, size, &[bits.into()])
    }

    pub fn integer_to_bits(&mut self, integer: VReg, count: u8) -> VReg {
        let (code, size) = if count <= 16 { (MaskFrom16, 0) } else { (MaskFromWord, count / 8) };
        self.op(code, size, &[integer.into()])
    }

    pub fn constant_bits(&mut self, bits: u64, count: u8) -> VReg {
        match bits {
            0 => self.op(MaskZeros, 2, &[]),
            _ if bits.trailing_ones() >= count.into() => self.op(MaskOnes, mask_size(count), &[]),
            _ => {
                let integer = if count > 32 {
                    self.number(Type::I64, bits as i64)
                } else {
                    self.number(Type::I32, (bits as i32).into())
                };
                self.integer_to_bits(integer, count)
            }
        }
    }

    /// A constant in a mask register.
    pub fn mask_literal(&mut self, mask: Value) -> VReg {
        let (constants, count) = (self.body.constants(), lane_count(self.type_of(mask)));
        let bit = |lane: u64| u64::from(constants.element(mask, lane) == Some(Value::TRUE)) << lane;
        self.constant_bits((0..count.into()).map(bit).sum(), count)
    }

    /// The bits of one mask register where another has ones, and of a third elsewhere.
    pub fn select_bits(&mut self, chooser: VReg, if_set: Value, if_clear: Value) -> VReg {
        let size = mask_size(lane_count(self.type_of(if_set)));
        let parts = [(MaskAnd, if_set), (MaskAndNot, if_clear)].map(|(code, side)| {
            let side = self.reg(side);
            self.op(code, size, &[chooser.into(), side.into()]).into()
        });
        self.op(MaskOr, size, &parts)
    }

    /// A compare whose only use is here, and which gives a mask register. With the length of its operands.
    fn sole_compare(&mut self, mask: Value) -> Option<(Op, [Value; 2], u8)> {
        let (op @ (Op::ICmp(_) | Op::FCmp(_)), &[left, right]) = self.sole_use(mask)? else { return None };
        let (size, length) = (lane_size(self.type_of(left)), super::vector_length(self.type_of(left)));
        self.at_length(length, |lower| lower.works_on_bits(size)).then_some((op, [left, right], length))
    }

    /// An operation whose result is a mask, or `None` if it is done like one on any other lanes.
    pub fn mask_operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<VReg> {
        let count = lane_count(ty);
        Some(match (op, operands) {
            (Op::ICmp(_) | Op::FCmp(_) | Op::Cast(CastOp::Trunc), _) => {
                let size = lane_size(self.type_of(operands[0]));
                self.at_length(count * size, |lower| {
                    if lower.works_on_bits(size) {
                        return lower.answer_bits(op, operands, None);
                    }
                    let lanes = lower.answer_lanes(op, operands);
                    if !lower.has_mask_registers() {
                        return lower.resize_lanes(lanes, count, size, lane_size(ty));
                    }
                    let integer = lower.top_bits(lanes, size);
                    lower.integer_to_bits(integer, count)
                })
            }
            _ if !self.has_mask_registers() => return None,
            (Op::Select, &[chooser, if_set, if_clear]) => {
                let chooser = self.reg(chooser);
                self.select_bits(chooser, if_set, if_clear)
            }
            (Op::Binary(BinaryOp::And), &[other, compare])
                if let Some((op, sides, length)) = self.sole_compare(compare) =>
            {
                let within = self.reg(other);
                self.at_length(length, |lower| lower.answer_bits(op, &sides, Some(within)))
            }
            (Op::Binary(op), &[left, right]) => {
                let code = if op == BinaryOp::And {
                    MaskAnd
                } else if op == BinaryOp::Or {
                    MaskOr
                } else {
                    MaskXor
                };
                let inputs = [left, right].map(|side| self.reg(side).into());
                self.op(code, mask_size(count), &inputs)
            }
            _ => unreachable!("legalizing leaves no {} of masks", op.name()),
        })
    }

    /// A `select` of lanes of `size` bytes.
    pub fn select_lanes(&mut self, mask: Value, size: u8, if_set: Value, if_clear: Value) -> VReg {
        let has_zeros = [if_set, if_clear].into_iter().any(|side| self.body.constants().is_zero(side));
        if !self.works_on_bits(size) {
            let lanes =
                if self.has_avx() && !has_zeros { self.mask_signs(mask, size) } else { self.mask_lanes(mask, size) };
            return self.blend(lanes, size, if_set, if_clear);
        }
        let (bits, is_zeroing) = (self.reg(mask), self.body.constants().is_zero(if_clear));
        let (masking, kept) =
            if is_zeroing { (Masking::Zero, None) } else { (Masking::Keep, Some(self.reg(if_clear).into())) };
        // Sources stay in registers, since a masked load would be no cheaper.
        let (code, size, sources) = match self.sole_use(if_set) {
            Some((Op::Binary(op), &[left, right])) if let Some((code, size)) = maskable(op, size) => {
                (code, size, vec![left, right])
            }
            _ => (by_size(size, &[Move8, Move16, Move32, Move64]), 0, vec![if_set]),
        };
        let inputs: Vec<Input> =
            kept.into_iter().chain(sources.into_iter().map(|source| self.reg(source).into())).collect();
        self.masked(code, size, &inputs, bits, masking).expect("the row has a result")
    }
}

/// The row and its size for an operation that a mask of such lanes can apply to.
fn maskable(op: BinaryOp, size: u8) -> Option<(Code, u8)> {
    Some(match op {
        BinaryOp::Add => (by_size(size, &[Add8, Add16, Add32, Add64]), 0),
        BinaryOp::Sub => (by_size(size, &[Sub8, Sub16, Sub32, Sub64]), 0),
        BinaryOp::And if size >= 4 => (LanesAnd, size),
        BinaryOp::Or if size >= 4 => (LanesOr, size),
        BinaryOp::Xor if size >= 4 => (LanesXor, size),
        BinaryOp::FAdd => (PackedAdd, size),
        BinaryOp::FSub => (PackedSub, size),
        BinaryOp::FMul => (PackedMultiply, size),
        BinaryOp::FDiv => (PackedDivide, size),
        _ => return None,
    })
}
