//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::{
    self, AtomicLoad, AtomicStore, CmpXchg, ConstantShift, Equality, FloatCompare, MixedFloatCompare, Negate, Order,
    PairBinary, PairOrder, Select, UniformShift,
};
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types};
use irkit_codegen::machine::RegClass;
use irkit_codegen::settings::Guard;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{self, BitCast, FPExt, FPToSI, FPTrunc, IntToPtr, PtrToInt, SExt, SIToFP, ZExt};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Align, RmwOp, Type};

use crate::X86Isa;
use crate::assembly::X86Syntax;
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, VECTOR};
use crate::select::{Shuffle, carry_intrinsic, lanewise_intrinsic};

pub fn legality(features: Features, guard: Guard) -> Legality {
    let (mut table, has) = (Legality::common(), |feature| features.contains(feature));
    let (integers, long, floats) = (Types::INTEGERS, Types::LONG, Types::FLOATS);
    table.allow([Shl], Types::I1 | integers);
    table.allow([LShr, AShr, SDiv, UDiv, SRem, URem], long);
    table.allow([Equality, Order], integers);
    table.allow([Ctlz, Cttz, Fshl, Fshr, SmulWithOverflow, UmulWithOverflow, Abs], long);
    table.allow([Ctpop], long.when(has(Features::POPCNT)));
    table.allow([Bswap, UaddWithOverflow, SaddWithOverflow, UsubWithOverflow, SsubWithOverflow], integers);
    table.allow_all([Add, Sub, Mul, Shl, LShr, AShr].map(PairBinary));
    table.allow_all([PairOrder, Select]);

    table.allow_all([FAdd, FSub, FMul, FDiv]);
    table.allow_all([Negate, FloatCompare, MixedFloatCompare]);
    table.allow_all([Sqrt, Fabs]);
    table.allow([Copysign], floats.and_vectors());
    table.allow([Floor, Ceil, Intrinsic::Trunc, Rint, Nearbyint, Roundeven], floats.when(has(Features::SSE4_1)));
    table.convert([BitCast, FPExt, FPTrunc], Types::SCALARS, Types::SCALARS);
    table.convert([SIToFP], long, floats);
    table.convert([FPToSI], floats, long);
    table.convert([SIToFP], Types::I64, Types::FP80);
    table.convert([FPToSI], Types::FP80, Types::I64);

    table.allow([AtomicLoad, AtomicStore], integers);
    table.allow([AtomicLoad], Types::I64.in_vectors().when(has(Features::AVX) && !has(Features::NO_IMPLICIT_FLOAT)));
    table.allow([CmpXchg], integers | Types::I128.when(has(Features::CMPXCHG16B)));
    table.allow([RmwOp::Xchg, RmwOp::Add, RmwOp::Sub], integers);
    table.allow_all([Trap, Debugtrap, Prefetch, Readcyclecounter, VaStart, Stacksave, Stackrestore]);
    table.allow_all([Frameaddress, Returnaddress, Addressofreturnaddress, ThreadPointer]);
    table.allow_all(matches!(guard, Guard::Thread(_)).then_some(Stackguard));
    add_vectors(&mut table, features);
    table
}

fn add_vectors(table: &mut Legality, features: Features) {
    let lanes = Types::INTEGERS.in_vectors();
    let [bytes, shorts, ints, longs, pointers] =
        [Types::I8, Types::I16, Types::I32, Types::I64, Types::POINTER].map(Types::in_vectors);
    table.allow([And, Or, Xor], lanes | Types::MASKS);
    table.allow([Add, Sub, Mul], lanes);
    table.allow([Equality], lanes | pointers);
    table.allow([Order], bytes | shorts | ints | (longs | pointers).when(features.contains(Features::SSE4_2)));
    table.allow([UniformShift(Shl), UniformShift(LShr)], lanes - bytes);
    table.allow([ConstantShift(Shl), ConstantShift(LShr)], bytes);
    table.allow([UniformShift(AShr)], shorts | ints);
    for (size, types) in [(1, bytes), (2, shorts), (4, ints)] {
        let all = [Smin, Smax, Umin, Umax, SaddSat, UaddSat, SsubSat, UsubSat].into_iter();
        table.allow(all.filter(|&intrinsic| lanewise_intrinsic(intrinsic, size, features).is_some()), types);
    }
    table.convert([BitCast], Types::MASKS, Types::INTEGERS - Types::I64);
    table.convert([PtrToInt, IntToPtr], lanes | pointers, lanes | pointers);
    for cast in [Operation::Cast, Operation::PartialCast] {
        table.allow([SExt, ZExt, CastOp::Trunc].map(cast), lanes | Types::MASKS);
        table.allow([FPExt, FPTrunc].map(cast), Types::FLOATS.in_vectors());
        table.allow([cast(SIToFP)], ints);
        table.convert([cast(FPToSI)], Types::ANY, ints);
    }
}

impl Isa for X86Isa {
    fn facts(&self) -> &MachineFacts {
        &self.facts
    }

    fn class_of(&self, ty: Type) -> Option<RegClass> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(GENERAL),
            // The others are the stack's segment, and pointers of 32 bits.
            _ if ty.is_pointer() => (!matches!(ty.address_space(), Some(258 | 270 | 271))).then_some(GENERAL),
            _ if !self.features.contains(Features::SSE2) => None,
            Type::FLOAT | Type::DOUBLE => Some(FLOAT),
            Type::X86_FP80 => self.features.contains(Features::X87).then_some(VECTOR),
            _ if !ty.is_vector() || ty.is_scalable() => None,
            _ => matches!(
                (ty.scalar(), ty.lanes()?),
                (Type::I1, 2 | 4 | 8 | 16)
                    | (Type::I8, 16)
                    | (Type::I16, 8)
                    | (Type::I32 | Type::FLOAT, 4)
                    | (Type::I64 | Type::DOUBLE | Type::PTR, 2)
            )
            .then_some(VECTOR),
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn selects_own_intrinsic(&self, name: &[u8], ty: Type) -> bool {
        carry_intrinsic(name).is_some_and(|(_, word)| {
            ty == Type::function(Type::tuple(&[Type::I8, word]), &[Type::I8, word, word], false)
        })
    }

    fn is_segment(&self, space: u32) -> bool {
        crate::snippets::segment(space).is_some()
    }

    fn snippet(&self, snippet: Snippet) -> Option<(String, String)> {
        self.snippet_text(snippet)
    }

    fn constraints(&self) -> &dyn Constraints {
        &X86Syntax
    }

    fn loop_align(&self) -> Align {
        Align::covering(16)
    }

    /// Probing the stack takes a register, which is free only at the entry.
    fn can_shrink_wrap(&self) -> bool {
        !self.probes_stack && self.facts.forced_align.is_none()
    }

    fn selects_shuffle(&self, _: Type, lanes: &[Option<u32>]) -> bool {
        Shuffle::plan(lanes, self.features).is_some()
    }
}
