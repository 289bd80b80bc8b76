//! Which types and operations selection handles. The shared legalizer rewrites all others.

use irkit_codegen::isa::Operation::*;
use irkit_codegen::isa::{Constraints, Isa, Legality, MachineFacts, Snippet, Types};
use irkit_codegen::machine::RegClass;
use irkit_ir::BinaryOp::*;
use irkit_ir::CastOp::{BitCast, FPExt, FPToSI, FPToUI, FPTrunc, SIToFP, UIToFP};
use irkit_ir::Intrinsic::*;
use irkit_ir::{CallingConv, RmwOp, Type};

use crate::ThumbIsa;
use crate::features::Features;
use crate::registers::{DOUBLE, GENERAL, SINGLE};
use crate::system::System;

/// libgcc's routines and what ARM's ABI calls them. Its names for half precision are not in libgcc.
const ROUTINES: [(&str, &str); 45] = [
    ("__divsi3", "__aeabi_idiv"),
    ("__udivsi3", "__aeabi_uidiv"),
    ("__divdi3", "__aeabi_ldivmod"),
    ("__udivdi3", "__aeabi_uldivmod"),
    ("__addsf3", "__aeabi_fadd"),
    ("__subsf3", "__aeabi_fsub"),
    ("__mulsf3", "__aeabi_fmul"),
    ("__divsf3", "__aeabi_fdiv"),
    ("__eqsf2", "__aeabi_fcmpeq"),
    ("__ltsf2", "__aeabi_fcmplt"),
    ("__lesf2", "__aeabi_fcmple"),
    ("__gesf2", "__aeabi_fcmpge"),
    ("__gtsf2", "__aeabi_fcmpgt"),
    ("__unordsf2", "__aeabi_fcmpun"),
    ("__fixsfsi", "__aeabi_f2iz"),
    ("__fixunssfsi", "__aeabi_f2uiz"),
    ("__fixsfdi", "__aeabi_f2lz"),
    ("__fixunssfdi", "__aeabi_f2ulz"),
    ("__floatsisf", "__aeabi_i2f"),
    ("__floatunsisf", "__aeabi_ui2f"),
    ("__floatdisf", "__aeabi_l2f"),
    ("__floatundisf", "__aeabi_ul2f"),
    ("__adddf3", "__aeabi_dadd"),
    ("__subdf3", "__aeabi_dsub"),
    ("__muldf3", "__aeabi_dmul"),
    ("__divdf3", "__aeabi_ddiv"),
    ("__eqdf2", "__aeabi_dcmpeq"),
    ("__ltdf2", "__aeabi_dcmplt"),
    ("__ledf2", "__aeabi_dcmple"),
    ("__gedf2", "__aeabi_dcmpge"),
    ("__gtdf2", "__aeabi_dcmpgt"),
    ("__unorddf2", "__aeabi_dcmpun"),
    ("__fixdfsi", "__aeabi_d2iz"),
    ("__fixunsdfsi", "__aeabi_d2uiz"),
    ("__fixdfdi", "__aeabi_d2lz"),
    ("__fixunsdfdi", "__aeabi_d2ulz"),
    ("__floatsidf", "__aeabi_i2d"),
    ("__floatunsidf", "__aeabi_ui2d"),
    ("__floatdidf", "__aeabi_l2d"),
    ("__floatundidf", "__aeabi_ul2d"),
    ("__extendsfdf2", "__aeabi_f2d"),
    ("__truncdfsf2", "__aeabi_d2f"),
    ("__extendhfsf2", "__gnu_h2f_ieee"),
    ("__truncsfhf2", "__gnu_f2h_ieee"),
    ("__truncdfhf2", "__gnu_d2h_ieee"),
];

pub fn legality(features: Features, system: System) -> Legality {
    let (mut table, word, floats) = (Legality::common(), Types::I32, Types::FLOATS);
    table.allow([Shl], Types::INTEGERS);
    table.allow([LShr, AShr], word);
    table.allow([SDiv, UDiv], word.when(features.contains(Features::DIVIDE)));
    table.allow([Bswap], Types::I16 | word);
    table.allow([Ctlz, Cttz, Bitreverse, Abs, Fshl, Fshr], word);
    table.allow([UaddWithOverflow, SaddWithOverflow, UsubWithOverflow, SsubWithOverflow], word);
    table.allow_all([Add, Sub, Mul].map(PairBinary));
    table.allow_all([Select, PairEquality, PairOrder, PairCast, AtomicPairLoad, VolatilePair]);

    table.allow([FAdd, FSub, FMul, FDiv], floats);
    table.allow([Negate, FloatCompare], floats);
    table.allow([Sqrt, Fabs], floats);
    table.allow([Fma], floats.when(features.contains(Features::FUSED)));
    table.allow_all([BitCast, FPExt, FPTrunc]);
    table.convert([SIToFP, UIToFP], word, floats);
    table.convert([FPToSI, FPToUI], floats, word);

    let atomic = Types::INTEGERS - Types::I64;
    table.allow([AtomicLoad, AtomicStore], atomic);
    table.allow([CmpXchg], atomic | Types::I64.when(!system.is_microcontroller()));
    table.allow([RmwOp::Xchg, RmwOp::Add, RmwOp::Sub, RmwOp::And, RmwOp::Or, RmwOp::Xor], atomic);
    table.allow_all([Trap, Debugtrap, Prefetch, VaStart, Stacksave, Stackrestore]);
    table.allow_all([Frameaddress, Returnaddress, Sponentry]);
    table.allow_all((!system.is_darwin).then_some(ThreadPointer));
    table
}

impl Isa for ThumbIsa {
    fn facts(&self) -> &MachineFacts {
        &self.facts
    }

    fn class_of(&self, ty: Type) -> Option<RegClass> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 => Some(GENERAL),
            Type::FLOAT => self.features.contains(Features::FLOAT).then_some(SINGLE),
            Type::DOUBLE => self.features.contains(Features::DOUBLE).then_some(DOUBLE),
            _ => ty.is_pointer().then_some(GENERAL),
        }
    }

    fn legality(&self) -> &Legality {
        &self.legality
    }

    fn constraints(&self) -> &dyn Constraints {
        self
    }

    fn can_shrink_wrap(&self) -> bool {
        true
    }

    fn calls_before_prologue(&self, routine: &[u8]) -> bool {
        routine == crate::emit::PROFILER
    }

    /// The buffer of `__builtin_setjmp` has the frame pointer, the address to go on at, and the stack pointer.
    fn snippet(&self, snippet: Snippet) -> Option<(String, String)> {
        let core = [1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 14]
            .into_iter()
            .filter(|&number| number != 9 || !self.features.contains(Features::RESERVE_R9));
        let floats = (0..16).filter(|_| self.features.contains(Features::FLOAT)).map(|number| ('d', number));
        let clobbers: String = core
            .map(|number| ('r', number))
            .chain(floats)
            .map(|(kind, number)| format!(",~{{{kind}{number}}}"))
            .collect();
        Some(match snippet {
            // The `pc` is two instructions ahead, and the address needs the bit that keeps the processor in Thumb state.
            Snippet::SetJump => (
                "mov r1, pc; adds r1, #7; str r1, [r0, #4]; movs r0, #0; b.n 1f; movs r0, #1; 1:".into(),
                format!("={{r0}},{{r0}}{clobbers},~{{memory}},~{{cc}}"),
            ),
            Snippet::LongJump => {
                ("ldr r7, [r0]; ldr r1, [r0, #4]; ldr r0, [r0, #8]; mov sp, r0; bx r1".into(), "{r0},~{memory}".into())
            }
            _ => return None,
        })
    }

    /// These take floats in core registers whatever the platform's convention is.
    fn runtime_routine(&self, name: &str) -> Option<(&'static str, CallingConv)> {
        let routine = ROUTINES.iter().find(|routine| routine.0 == name).filter(|_| !self.system.is_darwin)?;
        Some((routine.1, CallingConv::ARM_AAPCS))
    }
}
