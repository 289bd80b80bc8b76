//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::{
    AtomicLoad, AtomicStore, CmpXchg, Equality, FloatCompare, MixedFloatCompare, Negate, Order, Select,
};
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types};
use irkit_codegen::machine::{PReg, RegClass};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{BitCast, FPExt, FPToSI, FPToUI, FPTrunc, SIToFP, UIToFP};
use irkit_ir::Intrinsic::*;
use irkit_ir::{RmwOp, Type};

use crate::RiscVIsa;
use crate::registers::{self, A0, FLOAT, FRAME_POINTER, GENERAL};

pub fn legality(features: Features) -> Legality {
    let (mut table, has) = (Legality::common(), |feature| features.contains(feature));
    let (long, floats) = (Types::LONG, Types::FLOATS);

    table.allow([Shl, LShr, AShr], Types::INTEGERS);
    table.allow([SDiv, UDiv, SRem, URem], long.when(has(Features::DIVIDE)));
    table.allow([Equality, Order], Types::I1 | Types::INTEGERS);
    table.allow([Fshl, Fshr], long);
    table.allow([Ctlz, Cttz, Ctpop], long.when(has(Features::BIT_MANIPULATION)));
    table.allow([Bswap], (long | Types::I16).when(has(Features::BIT_MANIPULATION)));
    table.allow([Smin, Smax, Umin, Umax], Types::INTEGERS);
    table.allow_all([Select]);

    // A `half` or a `bfloat` is in a floating-point register, but no instruction computes with it.
    table.allow([FAdd, FSub, FMul, FDiv], floats);
    table.allow([FloatCompare, MixedFloatCompare, Negate], floats);
    table.allow([Sqrt, Fabs, Copysign, Fma, Fmuladd, Minnum, Maxnum, Minimumnum, Maximumnum], floats);
    table.convert([Lrint, Llrint, Lround, Llround], floats, Types::I64);
    table.convert([FptosiSat, FptouiSat], floats, long);
    table.convert([BitCast], Types::SCALARS, Types::SCALARS);
    table.convert([FPExt, FPTrunc], floats, floats);
    table.convert([SIToFP, UIToFP], long, floats);
    table.convert([FPToSI, FPToUI], floats, long);

    let atomic = long.when(has(Features::ATOMICS));
    table.allow([AtomicLoad, AtomicStore], Types::INTEGERS.when(has(Features::ATOMICS)));
    table.allow([CmpXchg], atomic);
    table.allow([RmwOp::Xchg, RmwOp::Add, RmwOp::Sub, RmwOp::And, RmwOp::Or, RmwOp::Xor], atomic);
    table.allow([RmwOp::Min, RmwOp::Max, RmwOp::UMin, RmwOp::UMax], atomic);
    table.allow_all([Trap, Debugtrap, VaStart, Stacksave, Stackrestore, Frameaddress, Returnaddress, ThreadPointer]);
    table.allow_all([Readcyclecounter, Readsteadycounter, ClearCache, EhDwarfCfa, VaCopy, Memcpy, Memmove, Memset]);
    table
}

impl Isa for RiscVIsa {
    fn facts(&self) -> &MachineFacts {
        &self.facts
    }

    fn class_of(&self, ty: Type) -> Option<RegClass> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some(GENERAL),
            Type::HALF | Type::BFLOAT | Type::FLOAT | Type::DOUBLE => {
                self.features.contains(Features::DOUBLES).then_some(FLOAT)
            }
            _ => ty.is_pointer().then_some(GENERAL),
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn constraints(&self) -> &dyn Constraints {
        &self.syntax
    }

    fn can_shrink_wrap(&self) -> bool {
        true
    }

    fn keeps_words_signed(&self) -> bool {
        true
    }

    /// The buffer of `__builtin_setjmp` has the frame pointer, the address to go on at, and the stack pointer.
    ///
    /// The rounding modes toward zero, to nearest, upward, downward and away from zero are 0 to 4 in IR and 1, 0, 3, 2
    /// and 4 in `frm`, so one table of nibbles leads either way.
    fn snippet(&self, snippet: Snippet) -> Option<(String, String)> {
        let (text, constraints) = match snippet {
            Snippet::SetJump => {
                let is_other = |register: &PReg| ![A0, FRAME_POINTER].contains(register);
                let others = self.facts.registers.allocatable().iter().filter(is_other);
                let clobbers: String = others.map(|register| format!(",~{{{}}}", registers::name(register))).collect();
                let text = "sd s0, 0(a0); sd sp, 16(a0); lla t1, 1f; sd t1, 8(a0); li a0, 0; j 2f; 1: li a0, 1; 2:";
                return Some((text.into(), format!("={{a0}},{{a0}}{clobbers},~{{memory}}")));
            }
            Snippet::LongJump => ("ld s0, 0(a0); ld t1, 8(a0); ld sp, 16(a0); jr t1", "{a0},~{memory}"),
            _ if !self.features.contains(Features::DOUBLES) => return None,
            Snippet::Intrinsic(GetRounding) => {
                ("frrm t1; slli t1, t1, 2; li $0, 0x42301; srl $0, $0, t1; andi $0, $0, 7", "=r,r")
            }
            Snippet::Intrinsic(SetRounding) => {
                ("slli t1, $1, 2; li t0, 0x42301; srl t0, t0, t1; andi t0, t0, 7; fsrm t0", "r,r,~{t0}")
            }
            Snippet::Intrinsic(GetFpenv) => ("frcsr t1; sd t1, 0($0)", "r,~{memory}"),
            Snippet::Intrinsic(SetFpenv) => ("lw t1, 0($0); fscsr t1", "r,~{memory}"),
            Snippet::Intrinsic(ResetFpenv) => ("fscsr zero", "r"),
            _ => return None,
        };
        Some((text.into(), constraints.into()))
    }
}
