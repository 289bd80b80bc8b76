//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::{
    self, AtomicLoad, AtomicStore, CmpXchg, ConstantShift, Equality, FloatCompare, MixedFloatCompare, Negate, Order,
    PairBinary, PairOrder, Select, UniformShift,
};
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types};
use irkit_codegen::machine::RegClass;
use irkit_codegen::settings::Guard;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{self, BitCast, FPExt, FPToSI, FPToUI, FPTrunc, IntToPtr, PtrToInt, SExt, SIToFP, UIToFP, ZExt};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Align, RmwOp, Type};

use crate::X86Isa;
use crate::assembly::{X86Syntax, fills_ymm};
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, MASK, VECTOR, VECTOR_32, vector_class};
use crate::rows::Code;
use crate::select::{Plan, Shuffle, conversion_row, has_row, lanewise_row, shift_row, size_of, vector_length};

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
    table.allow(
        [Floor, Ceil, Intrinsic::Trunc, Rint, Nearbyint, Roundeven],
        floats.and_vectors().when(has(Features::SSE4_1)),
    );
    table.allow([Fma, Fmuladd], floats.and_vectors().when(has(Features::FMA)));
    if has(Features::F16C) {
        for (bits, floats) in [(Types::I16, Types::FLOAT), (Types::I16.in_vectors(), Types::FLOAT.in_vectors())] {
            table.convert([ConvertFromFp16], bits, floats);
            table.convert([ConvertToFp16], floats, bits);
        }
    }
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

const LANES: [(u8, Types); 4] = [(1, Types::I8), (2, Types::I16), (4, Types::I32), (8, Types::I64)];

/// The vectors of these lanes for which a machine has a row, or has it for their halves.
fn reached_by(code: Code, lanes: Types, features: Features) -> Types {
    let lengths = [16, 32, 64].into_iter().skip_while(|&length| !has_row(features, code, length));
    lengths.fold(Types::NONE, |all, length| all | lanes.in_vectors_of(8 * u32::from(length)))
}

fn add_vectors(table: &mut Legality, features: Features) {
    let (lanes, has) = (Types::INTEGERS.in_vectors(), |feature| features.contains(feature));
    let [bytes, shorts, ints, longs, pointers] =
        [Types::I8, Types::I16, Types::I32, Types::I64, Types::POINTER].map(Types::in_vectors);
    table.allow([And, Or, Xor], lanes | Types::MASKS);
    table.allow([Add, Sub, Mul], lanes);
    table.allow([Equality], lanes | pointers);
    table.allow([Order], bytes | shorts | ints | (longs | pointers).when(has(Features::SSE4_2)));
    table.allow([UniformShift(Shl), UniformShift(LShr)], lanes - bytes);
    table.allow([ConstantShift(Shl), ConstantShift(LShr)], bytes);
    table.allow([UniformShift(AShr)], shorts | ints | reached_by(Code::RightSigned64, Types::I64, features));
    for (size, lanes) in LANES {
        let reached = |code: Option<Code>| code.map_or(Types::NONE, |code| reached_by(code, lanes, features));
        for intrinsic in [Smin, Smax, Umin, Umax, SaddSat, UaddSat, SsubSat, UsubSat, Abs, Ctpop, Ctlz] {
            table.allow([intrinsic], reached(lanewise_row(intrinsic, size)));
        }
        [Shl, LShr, AShr].into_iter().for_each(|op| table.allow([op], reached(shift_row(op, size))));
        table.allow([Fshl, Fshr], reached(shift_row(Shl, size)));
    }
    table.convert([BitCast], Types::MASKS, Types::INTEGERS - Types::I64.when(!has(Features::AVX512BW)));
    table.convert([BitCast], Types::INTEGERS.when(has(Features::AVX512F)), Types::MASKS);
    table.convert([PtrToInt, IntToPtr], lanes | pointers, lanes | pointers);
    table.convert([SExt, ZExt], Types::MASKS, lanes);
    table.convert([CastOp::Trunc], lanes, Types::MASKS);
    for cast in [Operation::Cast, Operation::PartialCast] {
        table.convert([SExt, ZExt].map(cast), lanes.when(has(Features::AVX)), lanes);
        table.allow([FPExt, FPTrunc].map(cast), Types::FLOATS.in_vectors());
        table.allow([cast(SIToFP)], ints);
        table.convert([cast(FPToSI)], Types::ANY, ints);
    }
    if has(Features::AVX) {
        add_partial_accesses(table, features);
    }
    if has(Features::AVX512F) {
        add_conversions(table, features);
    }
}

/// Those that only AVX-512 has. The longer of the two vectors gives the instruction its length.
fn add_conversions(table: &mut Legality, features: Features) {
    let (integers, floats) = (&LANES[..], &[(4, Types::FLOAT), (8, Types::DOUBLE)][..]);
    let kinds = [
        (SIToFP, integers, floats),
        (UIToFP, integers, floats),
        (FPToSI, floats, integers),
        (FPToUI, floats, integers),
        (CastOp::Trunc, integers, integers),
    ];
    for (op, sources, results) in kinds {
        for (&(from_size, from), &(size, to)) in
            sources.iter().flat_map(|source| results.iter().map(move |result| (source, result)))
        {
            let Some(code) = conversion_row(op, from_size, size) else { continue };
            let (from, to) = if from_size >= size {
                (reached_by(code, from, features), to.in_vectors())
            } else {
                (from.in_vectors(), reached_by(code, to, features))
            };
            table.convert([Operation::Cast(op), Operation::PartialCast(op)], from, to);
        }
    }
}

fn add_partial_accesses(table: &mut Legality, features: Features) {
    let (small, long) = (Types::I8 | Types::I16, Types::LONG | Types::FLOATS | Types::POINTER);
    let exactly = |code, lanes: Types| {
        let lengths = [16, 32, 64].into_iter().filter(|&length| has_row(features, code, length));
        lengths.fold(Types::NONE, |all, length| all | lanes.in_vectors_of(8 * u32::from(length)))
    };
    let masked = long.in_vectors() | exactly(Code::Move8, small);
    let packed = exactly(Code::Expand, long) | exactly(Code::ExpandSmall, small);
    table.convert([MaskedLoad], Types::ANY, masked);
    table.allow([MaskedStore], masked);
    table.convert([MaskedExpandload], Types::ANY, packed);
    table.allow([MaskedCompressstore], packed);
    table.convert(
        [MaskedGather],
        exactly(Code::Gather8By8, Types::POINTER) | exactly(Code::Collect8By8, Types::POINTER),
        long.in_vectors(),
    );
    table.allow([MaskedScatter], long.in_vectors().when(features.contains(Features::AVX512VL)));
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
            _ if ty.scalar() == Type::I1 => {
                let has = |feature| self.features.contains(feature);
                let (class, most) = match ty.lanes()? {
                    _ if has(Features::AVX512F) => (MASK, if has(Features::AVX512BW) { 64 } else { 16 }),
                    32 if has(Features::AVX2) => (VECTOR_32, 32),
                    _ => (VECTOR, 16),
                };
                ty.lanes().is_some_and(|lanes| lanes.is_power_of_two() && (2..=most).contains(&lanes)).then_some(class)
            }
            _ => {
                let is_lane = matches!(
                    ty.scalar(),
                    Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::FLOAT | Type::DOUBLE | Type::PTR
                );
                let length = vector_length(ty);
                let is_whole = ty.lanes()? == u32::from(length / size_of(ty.scalar()));
                (is_lane && is_whole && length.is_power_of_two() && 8 * u32::from(length) <= self.facts.vectors.longest)
                    .then(|| vector_class(length))
            }
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn selects_own_intrinsic(&self, name: &[u8], ty: Type, constant: &dyn Fn(usize) -> Option<i64>) -> bool {
        Plan::new(&|ty| self.class_of(ty).is_some(), self.features, name, ty, constant).is_some()
    }

    fn spell_own_intrinsic(
        &self,
        name: &[u8],
        ty: Type,
        constant: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<(String, String)> {
        (self.features & (Features::SSE2 | Features::AVX) == Features::SSE2).then_some(())?;
        let is_in_register = |ty| self.class_of(ty).is_some() || fills_ymm(ty);
        Plan::new(&is_in_register, self.features | Features::AVX, name, ty, constant)?.template(ty)
    }

    fn is_done_by_halves(&self, name: &[u8]) -> bool {
        Plan::stays_in_blocks(name)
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

    fn fetch_line(&self) -> Align {
        Align::covering(64)
    }

    /// Probing the stack takes a register, which is free only at the entry.
    fn can_shrink_wrap(&self) -> bool {
        !self.probes_stack && self.facts.forced_align.is_none()
    }

    fn selects_shuffle(&self, _: Type, lanes: &[Option<u32>]) -> bool {
        self.features.contains(Features::AVX) || Shuffle::plan(lanes, self.features).is_some()
    }
}
