//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::*;
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types, fills_128_bits};
use irkit_codegen::machine::RegClass;
use irkit_codegen::platform::features::aarch64::Features;
use irkit_codegen::settings::Guard;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{self, BitCast, FPExt, FPToSI, FPToUI, FPTrunc, IntToPtr, PtrToInt, SExt, SIToFP, UIToFP, ZExt};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{RmwOp, Type};

use crate::AArch64Isa;
use crate::registers::{FLOAT, GENERAL, VECTOR};

pub fn legality(features: Features, uses_vectors: bool, guard: Guard) -> Legality {
    let (mut table, long) = (Legality::common(), Types::LONG);
    table.allow([Shl, LShr, AShr], Types::INTEGERS);
    table.allow([SDiv, UDiv, SRem, URem], long);
    table.allow([Equality, Order], Types::I1 | Types::INTEGERS);
    table.allow([Bswap, Bitreverse, Ctlz, Cttz, Abs, Fshl, Fshr], long);
    table.allow([UaddWithOverflow, SaddWithOverflow, UsubWithOverflow, SsubWithOverflow], long);
    table.allow([Ctpop], long.when(uses_vectors));
    table.allow_all([Select, PairBinary(Add), PairBinary(Sub), PairEquality, PairOrder, PairCast]);

    // No instruction of the base architecture computes with a `half`, a `bfloat` or an `fp128`.
    let (floats, all_floats) = (Types::FLOATS, Types::FLOATS.and_vectors());
    table.allow([FAdd, FSub, FMul, FDiv], all_floats);
    table.allow([Negate, FloatCompare], all_floats);
    table.allow([MixedFloatCompare], floats.in_vectors());
    table.allow([Sqrt, Fabs, Fma, Fmuladd, Minnum, Maxnum, Minimum, Maximum], all_floats);
    table.allow([Floor, Ceil, Intrinsic::Trunc, Rint, Nearbyint, Round, Roundeven], all_floats);
    table.convert([BitCast], Types::SCALARS, Types::SCALARS);
    table.convert([FPExt, FPTrunc], floats | Types::HALF, floats | Types::HALF);
    table.convert([SIToFP, UIToFP], long, floats);
    table.convert([FPToSI, FPToUI], floats, long);
    table.convert([FptosiSat, FptouiSat, Lround, Llround], floats, long);

    let (lanes, narrow) = (Types::INTEGERS.in_vectors(), (Types::INTEGERS - Types::I64).in_vectors());
    table.allow([And, Or, Xor], lanes | Types::MASKS);
    table.allow([Add, Sub, Shl, LShr, AShr], lanes);
    table.allow([Mul], narrow);
    table.allow([Equality, Order], lanes | Types::POINTER.in_vectors());
    table.allow([Abs, Ctpop, SaddSat, UaddSat, SsubSat, UsubSat, VectorReduceAdd], lanes);
    table.allow(
        [Smin, Smax, Umin, Umax, Ctlz, VectorReduceSmin, VectorReduceSmax, VectorReduceUmin, VectorReduceUmax],
        narrow,
    );
    table.allow([Bswap], lanes);
    table.allow([SExt, ZExt, CastOp::Trunc], lanes | Types::MASKS);
    table.convert([PartialCast(SExt), PartialCast(ZExt)], lanes, lanes);
    table.convert([PartialCast(FPExt), PartialCast(FPTrunc)], floats.in_vectors(), floats.in_vectors());
    table.convert([BitCast], Types::MASKS, Types::I32);
    table.convert([PtrToInt], Types::ANY, Types::I64.in_vectors());
    table.allow([IntToPtr], Types::I64.in_vectors());
    table.convert([SIToFP, UIToFP], long.in_vectors(), floats.in_vectors());
    table.convert([FPToSI, FPToUI], floats.in_vectors(), long.in_vectors());

    table.allow([AtomicLoad, AtomicStore], Types::INTEGERS);
    table.allow([CmpXchg], Types::INTEGERS | Types::I128);
    table.allow([RmwOp::Xchg, RmwOp::Add, RmwOp::Sub, RmwOp::And, RmwOp::Or, RmwOp::Xor], Types::INTEGERS);
    table.allow(
        [RmwOp::Max, RmwOp::Min, RmwOp::UMax, RmwOp::UMin],
        Types::INTEGERS.when(features.contains(Features::LSE)),
    );
    table.allow_all([
        Trap,
        Debugtrap,
        Ubsantrap,
        Prefetch,
        VaStart,
        Stacksave,
        Stackrestore,
        Readcyclecounter,
        Readsteadycounter,
    ]);
    table.allow_all([Frameaddress, Returnaddress, Addressofreturnaddress, Sponentry, ThreadPointer]);
    table.allow_all(matches!(guard, Guard::Thread(_)).then_some(Stackguard));
    table
}

impl Isa for AArch64Isa {
    fn facts(&self) -> &MachineFacts {
        &self.facts
    }

    fn class_of(&self, ty: Type) -> Option<RegClass> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(GENERAL),
            _ if ty.is_pointer() => Some(GENERAL),
            _ if !self.features.contains(Features::FLOAT) || ty.is_scalable() => None,
            Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE => Some(FLOAT),
            Type::FP128 => Some(VECTOR),
            _ => fills_128_bits(ty).then_some(VECTOR),
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn selects_own_intrinsic(&self, name: &[u8], ty: Type, constant: &dyn Fn(usize) -> Option<i64>) -> bool {
        crate::own_intrinsics::find(name, ty, constant).is_some_and(|found| self.features.contains(found.needs))
    }

    fn selects_shuffle(&self, _: Type, _: &[Option<u32>]) -> bool {
        true
    }

    fn constraints(&self) -> &dyn Constraints {
        &self.syntax
    }

    fn can_shrink_wrap(&self) -> bool {
        !self.protection.signs_calling
    }

    /// The rounding mode is in bits 22 and 23 of `fpcr`, and one less than C's number for it.
    fn snippet(&self, snippet: Snippet) -> Option<(String, String)> {
        let (text, constraints) = match snippet {
            Snippet::ResultMarker => ("mov x29, x29", ""),
            Snippet::Intrinsic(GetRounding) => {
                ("mrs ${0:x}, fpcr\nadd ${0:w}, ${0:w}, #0x400000\nubfx ${0:w}, ${0:w}, #22, #2", "=r,r")
            }
            Snippet::Intrinsic(SetRounding) => {
                ("mrs x16, fpcr\nsub w17, ${1:w}, #1\nbfi x16, x17, #22, #2\nmsr fpcr, x16", "r,r")
            }
            _ => return None,
        };
        Some((text.into(), constraints.into()))
    }
}
