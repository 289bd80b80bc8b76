//! Which opcodes of the C API are which operations of `irkit-ir`.

use irkit_ir::{BinaryOp, CastOp, Op};

use crate::abi::LLVMOpcode::{self, *};

/// Declares the operations that have nothing but their operands, in both directions.
macro_rules! plain_operations {
    ($($opcode:ident = $variant:ident $(($inner:path))?,)*) => {
        impl LLVMOpcode {
            #[inline]
            pub fn plain_operation(self) -> Option<Op> {
                match self {
                    $($opcode => Some(Op::$variant $(($inner))?),)*
                    _ => None,
                }
            }

            fn of_plain(op: Op) -> Option<LLVMOpcode> {
                match op {
                    $(Op::$variant $(($inner))? => Some($opcode),)*
                    _ => None,
                }
            }
        }
    };
}

plain_operations! {
    LLVMRet = Ret, LLVMBr = Br, LLVMSwitch = Switch, LLVMIndirectBr = IndirectBr, LLVMUnreachable = Unreachable,
    LLVMResume = Resume, LLVMCleanupRet = CleanupRet, LLVMCatchRet = CatchRet, LLVMCatchPad = CatchPad,
    LLVMCleanupPad = CleanupPad, LLVMFNeg = FNeg, LLVMPHI = Phi, LLVMSelect = Select, LLVMVAArg = VaArg,
    LLVMFreeze = Freeze, LLVMExtractElement = ExtractElement, LLVMInsertElement = InsertElement,
    LLVMShuffleVector = ShuffleVector, LLVMExtractValue = ExtractValue, LLVMInsertValue = InsertValue,

    LLVMAdd = Binary(BinaryOp::Add), LLVMSub = Binary(BinaryOp::Sub), LLVMMul = Binary(BinaryOp::Mul),
    LLVMUDiv = Binary(BinaryOp::UDiv), LLVMSDiv = Binary(BinaryOp::SDiv), LLVMURem = Binary(BinaryOp::URem),
    LLVMSRem = Binary(BinaryOp::SRem), LLVMShl = Binary(BinaryOp::Shl), LLVMLShr = Binary(BinaryOp::LShr),
    LLVMAShr = Binary(BinaryOp::AShr), LLVMAnd = Binary(BinaryOp::And), LLVMOr = Binary(BinaryOp::Or),
    LLVMXor = Binary(BinaryOp::Xor), LLVMFAdd = Binary(BinaryOp::FAdd), LLVMFSub = Binary(BinaryOp::FSub),
    LLVMFMul = Binary(BinaryOp::FMul), LLVMFDiv = Binary(BinaryOp::FDiv), LLVMFRem = Binary(BinaryOp::FRem),

    LLVMTrunc = Cast(CastOp::Trunc), LLVMZExt = Cast(CastOp::ZExt), LLVMSExt = Cast(CastOp::SExt),
    LLVMFPToUI = Cast(CastOp::FPToUI), LLVMFPToSI = Cast(CastOp::FPToSI), LLVMUIToFP = Cast(CastOp::UIToFP),
    LLVMSIToFP = Cast(CastOp::SIToFP), LLVMFPTrunc = Cast(CastOp::FPTrunc), LLVMFPExt = Cast(CastOp::FPExt),
    LLVMPtrToInt = Cast(CastOp::PtrToInt), LLVMPtrToAddr = Cast(CastOp::PtrToAddr),
    LLVMIntToPtr = Cast(CastOp::IntToPtr), LLVMBitCast = Cast(CastOp::BitCast),
    LLVMAddrSpaceCast = Cast(CastOp::AddrSpaceCast),
}

impl LLVMOpcode {
    pub fn of(op: Op) -> LLVMOpcode {
        match op {
            Op::CondBr => LLVMBr,
            Op::Invoke(_) => LLVMInvoke,
            Op::CallBr(_) => LLVMCallBr,
            Op::Call(_) => LLVMCall,
            Op::CatchSwitch { .. } => LLVMCatchSwitch,
            Op::LandingPad { .. } => LLVMLandingPad,
            Op::ICmp(_) => LLVMICmp,
            Op::FCmp(_) => LLVMFCmp,
            Op::Alloca(_) => LLVMAlloca,
            Op::Load(_) => LLVMLoad,
            Op::Store(_) => LLVMStore,
            Op::Fence { .. } => LLVMFence,
            Op::CmpXchg { .. } => LLVMAtomicCmpXchg,
            Op::AtomicRmw(..) => LLVMAtomicRMW,
            Op::GetElementPtr(_) => LLVMGetElementPtr,
            _ => LLVMOpcode::of_plain(op).unwrap_or_else(|| panic!("'{}' is no instruction", op.name())),
        }
    }

    pub fn as_binary(self) -> Option<BinaryOp> {
        if let Op::Binary(op) = self.plain_operation()? { Some(op) } else { None }
    }

    pub fn is_cast(self) -> bool {
        matches!(self.plain_operation(), Some(Op::Cast(_)))
    }

    /// Whether a constant can be an expression of this opcode.
    pub fn makes_expressions(self) -> bool {
        self.plain_operation().is_some_and(Op::is_constant_expression)
    }
}
