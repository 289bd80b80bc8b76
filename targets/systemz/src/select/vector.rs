//! The vector facility. Lane 0 is the leftmost, and a vector of `i1` has lanes of all ones or all zeros that fill the
//! register.

use irkit_codegen::isa::shuffle_lanes;
use irkit_codegen::machine::{MachineInst, VReg};
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower, amount, inst};
use super::float::{TOWARD_ZERO, in_literal};
use crate::rows::Code::{self, *};

/// The bytes that each lane of a legal vector takes.
fn lane_size(ty: Type) -> u8 {
    (16 / ty.lanes().expect("the type is a vector")) as u8
}

impl Lower<'_, '_> {
    fn on_lanes(&mut self, code: Code, size: u8, inputs: &[Input]) -> VReg {
        self.value_of(MachineInst { size, ..inst(code) }, inputs)
    }

    fn on_vectors(&mut self, code: Code, size: u8, values: &[Value]) -> VReg {
        let inputs: SmallVec<[Input; 3]> = values.iter().map(|&value| self.reg(value).into()).collect();
        self.on_lanes(code, size, &inputs)
    }

    fn splat_number(&self, value: Value) -> Option<i64> {
        self.body.constants().splat_element(value).and_then(|lane| self.integer(lane))
    }

    fn invert(&mut self, value: VReg) -> VReg {
        self.op(VNO, &[value.into(), value.into()])
    }

    pub fn vector_literal(&mut self, ty: Type, value: Value) -> VReg {
        let constants = self.body.constants();
        if constants.is_zero(value) || constants.is_undef_or_poison(value) {
            return self.op(VGBM, &[Input::Number(0)]);
        }
        let size = lane_size(ty);
        if ty.scalar() == Type::I1 {
            let is_set = |byte: u64| constants.element(value, byte / u64::from(size)) == Some(Value::TRUE);
            return self.op(VGBM, &[Input::Number((0..16).fold(0, |mask, byte| mask << 1 | i64::from(is_set(byte))))]);
        }
        match self.splat_number(value).filter(|&number| VREPI.row().takes(number)) {
            Some(number) => self.on_lanes(VREPI, size, &[Input::Number(number)]),
            None => self.op(VL, &[in_literal(value).into()]),
        }
    }

    pub fn vector_operation(&mut self, op: Op, ty: Type, operands: &[Value]) -> VReg {
        let size = lane_size(ty);
        match (op, operands) {
            (Op::Binary(op), &[left, right]) => self.lane_arithmetic(op, size, left, right),
            (Op::FNeg, _) => self.on_vectors(VFLCDB, size, operands),
            (Op::ICmp(predicate), &[left, right]) => self.compare_integer_lanes(predicate, size, left, right),
            (Op::FCmp(predicate), &[left, right]) => {
                let (left, right) = (self.reg(left), self.reg(right));
                self.compare_float_lanes(predicate, left, right)
            }
            (Op::Select, &[mask, if_set, if_clear]) => self.on_vectors(VSEL, size, &[if_set, if_clear, mask]),
            (Op::InsertElement, &[vector, element, index]) => self.insert_element(vector, element, index),
            (Op::ShuffleVector, &[first, second, mask]) => self.shuffle(size, [first, second], mask),
            (Op::Cast(op), &[value]) => {
                let (value, top_bit) = (self.reg(value), amount(8 * i64::from(size) - 1).into());
                match op {
                    CastOp::ZExt => self.on_lanes(VLC, size, &[value.into()]),
                    CastOp::Trunc => {
                        let top = self.on_lanes(VESL, size, &[value.into(), top_bit]);
                        self.on_lanes(VESRA, size, &[top.into(), top_bit])
                    }
                    CastOp::SIToFP => self.with_number(VCDGB, value, 0),
                    CastOp::UIToFP => self.with_number(VCDLGB, value, 0),
                    CastOp::FPToSI => self.with_number(VCGDB, value, TOWARD_ZERO),
                    CastOp::FPToUI => self.with_number(VCLGDB, value, TOWARD_ZERO),
                    _ => value,
                }
            }
            _ => unreachable!("legalizing leaves no {} of vectors", op.name()),
        }
    }

    fn lane_arithmetic(&mut self, op: BinaryOp, size: u8, left: Value, right: Value) -> VReg {
        let (code, uniform) = match op {
            BinaryOp::Add => (VA, None),
            BinaryOp::Sub => (VS, None),
            BinaryOp::Mul => (VML, None),
            BinaryOp::And => (VN, None),
            BinaryOp::Or => (VO, None),
            BinaryOp::Xor => (VX, None),
            BinaryOp::Shl => (VESLV, Some(VESL)),
            BinaryOp::LShr => (VESRLV, Some(VESRL)),
            BinaryOp::AShr => (VESRAV, Some(VESRA)),
            BinaryOp::FAdd => (VFADB, None),
            BinaryOp::FSub => (VFSDB, None),
            BinaryOp::FMul => (VFMDB, None),
            _ => (VFDDB, None),
        };
        match (uniform, self.splat_number(right)) {
            (Some(code), Some(distance)) => {
                let inputs = [self.reg(left).into(), amount(distance & 63).into()];
                self.on_lanes(code, size, &inputs)
            }
            (_, Some(-1)) if code == VX => self.on_vectors(VNO, size, &[left, left]),
            _ => self.on_vectors(code, size, &[left, right]),
        }
    }

    pub fn vector_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let (code, count) = match intrinsic {
            Intrinsic::Sqrt => (VFSQDB, 1),
            Intrinsic::Fabs => (VFLPDB, 1),
            Intrinsic::Fma => (VFMADB, 3),
            Intrinsic::Smin => (VMN, 2),
            Intrinsic::Smax => (VMX, 2),
            Intrinsic::Umin => (VMNL, 2),
            Intrinsic::Umax => (VMXL, 2),
            Intrinsic::Abs => (VLP, 1),
            Intrinsic::Ctlz => (VCLZ, 1),
            Intrinsic::Cttz => (VCTZ, 1),
            _ => unreachable!("legalizing leaves no {} of vectors", intrinsic.name()),
        };
        self.on_vectors(code, lane_size(ty), &arguments[..count])
    }

    fn compare_integer_lanes(&mut self, predicate: IntPredicate, size: u8, left: Value, right: Value) -> VReg {
        match predicate {
            IntPredicate::Eq => self.on_vectors(VCEQ, size, &[left, right]),
            IntPredicate::Sgt => self.on_vectors(VCH, size, &[left, right]),
            IntPredicate::Ugt => self.on_vectors(VCHL, size, &[left, right]),
            IntPredicate::Slt | IntPredicate::Ult => self.compare_integer_lanes(predicate.swapped(), size, right, left),
            _ => {
                let opposite = self.compare_integer_lanes(predicate.inverse(), size, left, right);
                self.invert(opposite)
            }
        }
    }

    fn compare_float_lanes(&mut self, predicate: FloatPredicate, left: VReg, right: VReg) -> VReg {
        use FloatPredicate::*;
        match predicate {
            Oeq => self.op(VFCEDB, &[left.into(), right.into()]),
            Ogt => self.op(VFCHDB, &[left.into(), right.into()]),
            Oge => self.op(VFCHEDB, &[left.into(), right.into()]),
            Olt | Ole => self.compare_float_lanes(predicate.swapped(), right, left),
            One | Ord => {
                let parts = [Olt, if predicate == One { Ogt } else { Oge }];
                let inputs = parts.map(|part| self.compare_float_lanes(part, left, right).into());
                self.op(VO, &inputs)
            }
            _ => {
                let opposite = self.compare_float_lanes(predicate.inverse(), left, right);
                self.invert(opposite)
            }
        }
    }

    fn lane_number(&self, index: Value) -> i64 {
        self.body.constants().as_u64(index).expect("the index is a constant") as i64
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> VReg {
        let (ty, lane, vector) = (self.type_of(vector), self.lane_number(index), self.reg(vector));
        match ty.scalar().is_float() {
            true => self.on_lanes(VREP_TO_FLOAT, lane_size(ty), &[vector.into(), Input::Number(lane)]),
            false => self.on_lanes(VLGV, lane_size(ty), &[vector.into(), amount(lane).into()]),
        }
    }

    fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> VReg {
        let (ty, lane) = (self.type_of(vector), self.lane_number(index));
        let (size, is_mask) = (lane_size(ty), ty.scalar() == Type::I1);
        let is_alone = self.body.constants().is_undef_or_poison(vector);
        if is_alone && let Some(address) = self.folded_load(element) {
            return self.on_lanes(VLREP, size, &[address.into()]);
        }
        let mut element = if is_mask { self.extend(element, true) } else { self.reg(element) };
        if ty.scalar().is_float() {
            if is_alone {
                return self.on_lanes(VREP_FROM_FLOAT, size, &[element.into()]);
            }
            element = self.on_lanes(VLGV_FROM_FLOAT, size, &[element.into(), amount(0).into()]);
        }
        let vector = self.reg(vector);
        self.on_lanes(VLVG, size, &[vector.into(), element.into(), amount(lane).into()])
    }

    fn shuffle(&mut self, size: u8, sources: [Value; 2], mask: Value) -> VReg {
        let constants = self.body.constants();
        let lanes = shuffle_lanes(constants, mask);
        let (count, first) = (lanes.len() as u32, lanes.iter().find_map(|&lane| lane).unwrap_or(0));
        let follows =
            |rule: &dyn Fn(u32) -> u32| (0..).zip(&lanes).all(|(at, lane)| lane.is_none_or(|lane| lane == rule(at)));
        if follows(&|_| first) {
            let inputs = [self.reg(sources[(first / count) as usize]).into(), Input::Number((first % count).into())];
            return self.on_lanes(VREP, size, &inputs);
        }
        for (code, start) in [(VMRH, 0), (VMRL, count / 2)] {
            if follows(&|at| start + at / 2 + at % 2 * count) {
                return self.on_vectors(code, size, &sources);
            }
        }
        let size = u32::from(size);
        let byte =
            |at: u32| constants.int(Type::I8, (lanes[(at / size) as usize].unwrap_or(0) * size + at % size).into());
        let control = constants.aggregate(Type::vector(Type::I8, 16), &(0..16).map(byte).collect::<Vec<_>>());
        self.on_vectors(VPERM, 1, &[sources[0], sources[1], control])
    }
}
