//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::{Constraints, Isa, MachineFacts, Snippet};
use irkit_codegen::machine::RegClass;
use irkit_codegen::settings::Guard;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Align, BinaryOp, CastOp, FloatPredicate, Op, RmwOp, Type};

use crate::X86Isa;
use crate::assembly::X86Syntax;
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, VECTOR};
use crate::select::{Shuffle, carry_intrinsic, lane_size, lanewise_intrinsic};

fn is_sse_float(ty: Type) -> bool {
    matches!(ty.scalar(), Type::FLOAT | Type::DOUBLE)
}

impl X86Isa {
    fn selects_vector(&self, op: Op, ty: Type, source: Type) -> bool {
        let (is_mask, from_mask) = (ty.scalar() == Type::I1, source.scalar() == Type::I1);
        match op {
            Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Op::Select | Op::FNeg => true,
            Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) => !is_mask,
            Op::Binary(op) => op.is_float() && op != BinaryOp::FRem,
            Op::ICmp(predicate) => {
                !from_mask
                    && (lane_size(source) < 8 || predicate.is_equality() || self.features.contains(Features::SSE4_2))
            }
            Op::FCmp(predicate) => !matches!(predicate, FloatPredicate::False | FloatPredicate::True),
            Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) => true,
            Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr) => !is_mask && !from_mask,
            Op::Cast(CastOp::SIToFP) => source.scalar() == Type::I32,
            Op::Cast(CastOp::FPToSI) => ty.scalar() == Type::I32,
            Op::Cast(CastOp::FPExt | CastOp::FPTrunc) => true,
            _ => false,
        }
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

    fn selects(&self, op: Op, ty: Type, source: Type) -> bool {
        let is_long = |ty| matches!(ty, Type::I32 | Type::I64);
        match op {
            Op::Cast(CastOp::BitCast) if source.is_vector() => {
                source.scalar() == Type::I1 && matches!(ty, Type::I8 | Type::I16 | Type::I32)
            }
            Op::Cast(CastOp::BitCast) => !ty.is_vector(),
            _ if ty.is_vector() => self.selects_vector(op, ty, source),
            Op::Binary(BinaryOp::FRem) => false,
            Op::Binary(op) if op.is_division() || matches!(op, BinaryOp::LShr | BinaryOp::AShr) => is_long(ty),
            Op::ICmp(_) => source != Type::I1,
            Op::FCmp(predicate) => !matches!(predicate, FloatPredicate::False | FloatPredicate::True),
            Op::Cast(CastOp::SIToFP) => source == Type::I64 || source == Type::I32 && is_sse_float(ty),
            Op::Cast(CastOp::FPToSI) => ty == Type::I64 || ty == Type::I32 && is_sse_float(source),
            Op::Cast(CastOp::UIToFP | CastOp::FPToUI) => false,
            Op::CmpXchg { .. } if ty == Type::I128 => self.features.contains(Features::CMPXCHG16B),
            Op::AtomicRmw(op, _) if !matches!(op, RmwOp::Xchg | RmwOp::Add | RmwOp::Sub) => false,
            _ if op.access().is_some() => ty.int_bits() <= Some(64),
            _ => true,
        }
    }

    fn selects_intrinsic(&self, intrinsic: Intrinsic, ty: Type, source: Type) -> bool {
        let is_long = matches!(source, Type::I32 | Type::I64);
        match intrinsic {
            Sqrt | Fabs => true,
            Copysign => is_sse_float(ty),
            _ if source.is_vector() => {
                ty.is_vector()
                    && ty.scalar() != Type::I1
                    && lanewise_intrinsic(intrinsic, lane_size(ty), self.features).is_some()
            }
            Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven => {
                is_sse_float(ty) && self.features.contains(Features::SSE4_1)
            }
            Ctpop => is_long && self.features.contains(Features::POPCNT),
            Ctlz | Cttz | Fshl | Fshr | SmulWithOverflow | UmulWithOverflow | Abs => is_long,
            Bswap | UaddWithOverflow | SaddWithOverflow | UsubWithOverflow | SsubWithOverflow => source != Type::I1,
            SmulFix | UmulFix | Trap | Debugtrap | Prefetch | Readcyclecounter => true,
            VaStart
            | Stacksave
            | Stackrestore
            | Frameaddress
            | Returnaddress
            | Addressofreturnaddress
            | ThreadPointer => true,
            Stackguard => matches!(self.guard, Guard::Thread(_)),
            _ => false,
        }
    }

    fn selects_own_intrinsic(&self, name: &[u8], ty: Type) -> bool {
        carry_intrinsic(name).is_some_and(|(_, word)| {
            ty == Type::function(Type::tuple(&[Type::I8, word]), &[Type::I8, word, word], false)
        })
    }

    fn selects_uniform_shift(&self, op: Op, ty: Type, is_constant: bool) -> bool {
        let has_size = match op {
            Op::Binary(BinaryOp::AShr) => matches!(lane_size(ty), 2 | 4),
            _ => is_constant || lane_size(ty) > 1,
        };
        has_size && ty.scalar() != Type::I1
    }

    fn selects_pair(&self, op: Op) -> bool {
        matches!(op, Op::Binary(_)) || matches!(op, Op::ICmp(predicate) if !predicate.is_equality())
    }

    fn loads_vectors_atomically(&self) -> bool {
        self.features.contains(Features::AVX) && !self.features.contains(Features::NO_IMPLICIT_FLOAT)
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
