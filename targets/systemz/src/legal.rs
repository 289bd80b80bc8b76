//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::{Constraints, Isa, MachineFacts, Snippet};
use irkit_codegen::machine::RegClass;
use irkit_codegen::settings::Guard;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{BinaryOp, CastOp, FloatPredicate, Op, RmwOp, Type};

use crate::SystemZIsa;
use crate::assembly::SystemZSyntax;
use crate::features::Features;
use crate::registers::{FLOAT, GENERAL, PAIR, VECTOR};

fn is_long(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

/// A `half` is in a floating-point register, but no instruction computes with it.
fn is_computed_float(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::DOUBLE | Type::FP128)
}

fn depends_on_operands(predicate: FloatPredicate) -> bool {
    !matches!(predicate, FloatPredicate::False | FloatPredicate::True)
}

/// z13 computes on vectors of `double` but not of `float`.
fn selects_vector(op: Op, ty: Type, source: Type) -> bool {
    let (is_lanewise, lane, source) = (ty.lanes() == source.lanes(), ty.scalar(), source.scalar());
    match op {
        Op::Cast(_) if !is_lanewise => false,
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Op::Select => true,
        Op::Binary(BinaryOp::Mul) => !matches!(lane, Type::I1 | Type::I64),
        Op::Binary(op) if op.is_float() => lane == Type::DOUBLE && op != BinaryOp::FRem,
        Op::Binary(op) => lane != Type::I1 && !op.is_division(),
        Op::FNeg => lane == Type::DOUBLE,
        Op::ICmp(_) => source != Type::I1,
        Op::FCmp(predicate) => source == Type::DOUBLE && depends_on_operands(predicate),
        Op::Cast(CastOp::SExt | CastOp::ZExt | CastOp::Trunc) => true,
        Op::Cast(CastOp::PtrToInt | CastOp::FPToSI | CastOp::FPToUI) => lane == Type::I64,
        Op::Cast(CastOp::IntToPtr | CastOp::SIToFP | CastOp::UIToFP) => source == Type::I64,
        _ => false,
    }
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
            _ => {
                let fills = match ty.lanes()? {
                    2 => matches!(ty.scalar(), Type::I1 | Type::I64 | Type::DOUBLE | Type::PTR),
                    4 => matches!(ty.scalar(), Type::I1 | Type::I32 | Type::FLOAT),
                    8 => matches!(ty.scalar(), Type::I1 | Type::I16),
                    16 => matches!(ty.scalar(), Type::I1 | Type::I8),
                    _ => false,
                };
                fills.then_some(VECTOR)
            }
        }
    }

    fn selects(&self, op: Op, ty: Type, source: Type) -> bool {
        let has = |feature| self.features.contains(feature);
        match op {
            Op::Cast(CastOp::BitCast) => !ty.is_vector() && !source.is_vector(),
            _ if ty.is_vector() => selects_vector(op, ty, source),
            Op::Binary(op) if op.is_float() => op != BinaryOp::FRem && is_computed_float(ty),
            Op::Binary(op) if op.is_division() => is_long(ty),
            Op::Binary(op) if op.is_shift() => ty != Type::I1,
            Op::FCmp(predicate) => is_computed_float(source) && depends_on_operands(predicate),
            Op::Cast(CastOp::FPExt | CastOp::FPTrunc) => is_computed_float(ty) && is_computed_float(source),
            Op::Cast(op @ (CastOp::SIToFP | CastOp::UIToFP)) => {
                is_long(source) && is_computed_float(ty) && (op == CastOp::SIToFP || has(Features::FLOAT_EXTENSION))
            }
            Op::Cast(op @ (CastOp::FPToSI | CastOp::FPToUI)) => {
                is_long(ty) && is_computed_float(source) && (op == CastOp::FPToSI || has(Features::FLOAT_EXTENSION))
            }
            Op::CmpXchg { .. } => is_long(ty) || ty == Type::I128,
            Op::AtomicRmw(op, _) => {
                matches!(op, RmwOp::Add | RmwOp::Sub | RmwOp::And | RmwOp::Or | RmwOp::Xor)
                    && is_long(ty)
                    && has(Features::INTERLOCKED_ACCESS)
            }
            _ if op.access().is_some() => ty.int_bits() <= Some(64),
            _ => true,
        }
    }

    fn selects_intrinsic(&self, intrinsic: Intrinsic, ty: Type, source: Type) -> bool {
        if source.is_vector() {
            return match intrinsic {
                Sqrt | Fabs | Fma => ty.scalar() == Type::DOUBLE,
                Smin | Smax | Umin | Umax | Abs | Ctlz | Cttz => ty.scalar() != Type::I1,
                _ => false,
            };
        }
        match intrinsic {
            Sqrt | Fabs | Rint => is_computed_float(ty),
            Copysign | Fma => matches!(ty, Type::FLOAT | Type::DOUBLE),
            Floor | Ceil | Trunc | Nearbyint | Round | Roundeven => {
                is_computed_float(ty) && self.features.contains(Features::FLOAT_EXTENSION)
            }
            Ctpop => is_long(ty) && self.features.contains(Features::POPULATION_COUNT),
            Ctlz => ty == Type::I64,
            Bswap | Abs | Fshl | Fshr | UaddWithOverflow | SaddWithOverflow | UsubWithOverflow | SsubWithOverflow => {
                is_long(source)
            }
            SmulFix | UmulFix | Memcpy | Memset | Trap | Prefetch => true,
            VaStart | Stacksave | Stackrestore | Frameaddress | Returnaddress | ThreadPointer => true,
            Stackguard => matches!(self.guard, Guard::Thread(_)),
            _ => false,
        }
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

    fn selects_pair(&self, op: Op) -> bool {
        matches!(op, Op::Binary(BinaryOp::Add | BinaryOp::Sub)) || matches!(op, Op::Load(access) if access.is_atomic())
    }

    /// These two take a register in the prologue, which is free only at the entry.
    fn constraints(&self) -> &dyn Constraints {
        &SystemZSyntax
    }

    fn can_shrink_wrap(&self) -> bool {
        !self.features.intersects(Features::BACK_CHAIN | Features::PROBES_STACK)
    }

    fn selects_shuffle(&self, _: Type, _: &[Option<u32>]) -> bool {
        true
    }
}
