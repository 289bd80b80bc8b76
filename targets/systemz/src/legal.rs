//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::{
    AtomicLoad, AtomicPairLoad, AtomicStore, CmpXchg, Equality, FloatCompare, MixedFloatCompare, Negate, Order,
    PairBinary, Select,
};
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types, fills_128_bits};
use irkit_codegen::machine::RegClass;
use irkit_codegen::settings::Guard;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{self, BitCast, FPExt, FPToSI, FPToUI, FPTrunc, IntToPtr, PtrToInt, SExt, SIToFP, UIToFP, ZExt};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{RmwOp, Type};

use crate::SystemZIsa;
use crate::assembly::SystemZSyntax;
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, PAIR, VECTOR};

pub fn legality(features: Features, guard: Guard) -> Legality {
    let (mut table, has) = (Legality::common(), |feature| features.contains(feature));
    let (long, lanes) = (Types::LONG, Types::INTEGERS.in_vectors());
    // A `half` is in a floating-point register, but no instruction computes with it. Nor has z13 any on vectors of `float`.
    let (floats, doubles) = (Types::FLOATS | Types::FP128, Types::DOUBLE.in_vectors());
    let extended = floats.when(has(Features::FLOAT_EXTENSION));

    table.allow([Shl, LShr, AShr], Types::INTEGERS | lanes);
    table.allow([SDiv, UDiv, SRem, URem], long);
    table.allow([Equality, Order], Types::I1 | Types::INTEGERS | lanes | Types::POINTER.in_vectors());
    table.allow([Bswap, Abs, Fshl, Fshr, UaddWithOverflow, SaddWithOverflow, UsubWithOverflow, SsubWithOverflow], long);
    table.allow([Ctpop], long.when(has(Features::POPULATION_COUNT)));
    table.allow([Ctlz], Types::I64);
    table.allow_all([Select, PairBinary(Add), PairBinary(Sub), AtomicPairLoad]);

    table.allow([FAdd, FSub, FMul, FDiv], floats | doubles);
    table.allow([FloatCompare, MixedFloatCompare], floats | doubles);
    table.allow([Negate], Types::SCALARS | doubles);
    table.allow([Sqrt, Fabs], floats | doubles);
    table.allow([Fma], Types::FLOATS | doubles);
    table.allow([Copysign], Types::FLOATS);
    table.allow([Rint], floats);
    table.allow([Floor, Ceil, Intrinsic::Trunc, Nearbyint, Round, Roundeven], extended);
    table.convert([BitCast], Types::SCALARS, Types::SCALARS);
    table.convert([FPExt, FPTrunc], floats, floats);
    table.convert([SIToFP], long, floats);
    table.convert([FPToSI], floats, long);
    table.convert([UIToFP], long, extended);
    table.convert([FPToUI], extended, long);

    table.allow([And, Or, Xor], lanes | Types::MASKS);
    table.allow([Add, Sub], lanes);
    table.allow([Mul], lanes - Types::I64.in_vectors());
    table.allow([Smin, Smax, Umin, Umax, Abs, Ctlz, Cttz], lanes);
    table.allow([SExt, ZExt, CastOp::Trunc], lanes | Types::MASKS);
    table.convert([PtrToInt, FPToSI, FPToUI], Types::ANY, Types::I64.in_vectors());
    table.allow([IntToPtr, SIToFP, UIToFP], Types::I64.in_vectors());

    table.allow([AtomicLoad, AtomicStore], Types::INTEGERS);
    table.allow([CmpXchg], long | Types::I128);
    table.allow(
        [RmwOp::Add, RmwOp::Sub, RmwOp::And, RmwOp::Or, RmwOp::Xor],
        long.when(has(Features::INTERLOCKED_ACCESS)),
    );
    table.allow_all([Memcpy, Memset, Trap, Prefetch, VaStart, Stacksave, Stackrestore]);
    table.allow_all([Frameaddress, Returnaddress, ThreadPointer]);
    table.allow_all(matches!(guard, Guard::Thread(_)).then_some(Stackguard));
    table
}

impl Isa for SystemZIsa {
    fn facts(&self) -> &MachineFacts {
        &self.facts
    }

    fn class_of(&self, ty: Type) -> Option<RegClass> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(GENERAL),
            _ if ty.is_pointer() => Some(GENERAL),
            _ if self.features.contains(Features::SOFT_FLOAT) => None,
            Type::HALF | Type::FLOAT | Type::DOUBLE => Some(FLOAT),
            Type::FP128 => Some(PAIR),
            _ if !self.features.contains(Features::VECTOR) || ty.is_scalable() => None,
            _ => fills_128_bits(ty).then_some(VECTOR),
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn calls_before_prologue(&self, routine: &[u8]) -> bool {
        routine == b"mcount"
    }

    /// The buffer of `__builtin_setjmp` has the frame pointer, the address to go on at, a spare word and the stack pointer.
    fn snippet(&self, snippet: Snippet) -> Option<(String, String)> {
        let floats = if self.features.contains(Features::VECTOR) { ('v', 32) } else { ('f', 16) };
        let floats =
            (0..floats.1).filter(|_| !self.features.contains(Features::SOFT_FLOAT)).map(|number| (floats.0, number));
        let others = [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14].map(|number| ('r', number)).into_iter().chain(floats);
        let clobbers: String = others.map(|(kind, number)| format!(",~{{{kind}{number}}}")).collect();
        Some(match snippet {
            Snippet::SetJump => (
                "stg %r11,0(%r2); stg %r15,24(%r2); larl %r1,1f; stg %r1,8(%r2); lghi %r2,0; j 2f; 1: lghi %r2,1; 2:"
                    .into(),
                format!("={{r2}},{{r2}}{clobbers},~{{memory}},~{{cc}}"),
            ),
            Snippet::LongJump => {
                ("lg %r11,0(%r2); lg %r15,24(%r2); lg %r2,8(%r2); br %r2".into(), "{r2},~{memory}".into())
            }
            _ => return None,
        })
    }

    fn constraints(&self) -> &dyn Constraints {
        &SystemZSyntax
    }

    /// These two take a register in the prologue, which is free only at the entry.
    fn can_shrink_wrap(&self) -> bool {
        !self.features.intersects(Features::BACK_CHAIN | Features::PROBES_STACK)
    }

    fn selects_shuffle(&self, _: Type, _: &[Option<u32>]) -> bool {
        true
    }
}
