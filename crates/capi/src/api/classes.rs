//! The tests for the class of a value. Each gives the value, or null if it is of another class or null itself.

use irkit_ir::Intrinsic;

use super::values::LLVMGetValueKind;
use crate::abi::LLVMOpcode::*;
use crate::abi::LLVMValueKind::*;
use crate::abi::*;
use crate::model::GlobalKind;

const DEBUG_VALUES: [Intrinsic; 3] = [Intrinsic::DbgDeclare, Intrinsic::DbgValue, Intrinsic::DbgAssign];
const COPIES: [Intrinsic; 2] = [Intrinsic::Memcpy, Intrinsic::MemcpyInline];
const FILLS: [Intrinsic; 2] = [Intrinsic::Memset, Intrinsic::MemsetInline];

fn of_kind(value: Option<Value>, kind: LLVMValueKind) -> Option<Value> {
    value.filter(|&value| LLVMGetValueKind(value) == kind)
}

fn with_opcode(value: Option<Value>, opcodes: &[LLVMOpcode]) -> Option<Value> {
    value.filter(|value| value.opcode().is_some_and(|opcode| opcodes.contains(&opcode)))
}

fn calling(value: Option<Value>, intrinsics: &[Intrinsic]) -> Option<Value> {
    let called = |call: &Value| call.last_operand()?.intrinsic();
    LLVMIsACallInst(value).filter(|call| called(call).is_some_and(|intrinsic| intrinsics.contains(&intrinsic)))
}

fn wrapping(value: Option<Value>, test: fn(Metadata) -> bool) -> Option<Value> {
    value.filter(|value| value.as_metadata().is_some_and(test))
}

api! { in "Core";
    fn LLVMIsAArgument(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMArgumentValueKind) }
    fn LLVMIsABasicBlock(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMBasicBlockValueKind) }
    fn LLVMIsAInlineAsm(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMInlineAsmValueKind) }
    fn LLVMIsABlockAddress(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMBlockAddressValueKind) }
    fn LLVMIsAConstantAggregateZero(value: Option<Value>) -> Option<Value> {
        of_kind(value, LLVMConstantAggregateZeroValueKind)
    }
    fn LLVMIsAConstantArray(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantArrayValueKind) }
    fn LLVMIsAConstantDataArray(value: Option<Value>) -> Option<Value> {
        of_kind(value, LLVMConstantDataArrayValueKind)
    }
    fn LLVMIsAConstantDataVector(value: Option<Value>) -> Option<Value> {
        of_kind(value, LLVMConstantDataVectorValueKind)
    }
    fn LLVMIsAConstantFP(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantFPValueKind) }
    fn LLVMIsAConstantInt(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantIntValueKind) }
    fn LLVMIsAConstantPointerNull(value: Option<Value>) -> Option<Value> {
        of_kind(value, LLVMConstantPointerNullValueKind)
    }
    fn LLVMIsAConstantStruct(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantStructValueKind) }
    fn LLVMIsAConstantTokenNone(value: Option<Value>) -> Option<Value> {
        of_kind(value, LLVMConstantTokenNoneValueKind)
    }
    fn LLVMIsAConstantVector(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantVectorValueKind) }
    fn LLVMIsAConstantPtrAuth(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMConstantPtrAuthValueKind) }
    fn LLVMIsAGlobalAlias(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMGlobalAliasValueKind) }
    fn LLVMIsAFunction(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMFunctionValueKind) }
    fn LLVMIsAGlobalVariable(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMGlobalVariableValueKind) }
    fn LLVMIsAGlobalIFunc(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMGlobalIFuncValueKind) }
    fn LLVMIsAPoisonValue(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMPoisonValueValueKind) }
    fn LLVMIsAInstruction(value: Option<Value>) -> Option<Value> { of_kind(value, LLVMInstructionValueKind) }

    fn LLVMIsAUser(value: Option<Value>) -> Option<Value> { LLVMIsAConstant(value).or(LLVMIsAInstruction(value)) }
    fn LLVMIsAConstant(value: Option<Value>) -> Option<Value> { value.filter(|value| value.is_constant()) }
    fn LLVMIsAConstantExpr(value: Option<Value>) -> Option<Value> {
        value.filter(|value| value.as_expression().is_some())
    }
    fn LLVMIsAConstantDataSequential(value: Option<Value>) -> Option<Value> {
        LLVMIsAConstantDataArray(value).or(LLVMIsAConstantDataVector(value))
    }
    fn LLVMIsAGlobalValue(value: Option<Value>) -> Option<Value> { value.filter(|value| value.as_global().is_some()) }
    fn LLVMIsAGlobalObject(value: Option<Value>) -> Option<Value> {
        LLVMIsAGlobalValue(value).filter(|global| !global.is_global(GlobalKind::Alias))
    }
    fn LLVMIsAUndefValue(value: Option<Value>) -> Option<Value> { value.filter(|value| value.is_undef_or_poison()) }
    fn LLVMIsAMDNode(value: Option<Value>) -> Option<Value> {
        wrapping(value, |metadata| metadata.as_string().is_none())
    }
    fn LLVMIsAMDString(value: Option<Value>) -> Option<Value> {
        wrapping(value, |metadata| metadata.as_string().is_some())
    }
    fn LLVMIsAValueAsMetadata(value: Option<Value>) -> Option<Value> {
        wrapping(value, |metadata| metadata.as_value().is_some())
    }

    fn LLVMIsATerminatorInst(value: Option<Value>) -> Option<Value> { value.filter(|value| value.is_terminator()) }
    fn LLVMIsABinaryOperator(value: Option<Value>) -> Option<Value> {
        value.filter(|value| value.opcode().and_then(LLVMOpcode::as_binary).is_some())
    }
    fn LLVMIsACastInst(value: Option<Value>) -> Option<Value> {
        value.filter(|value| value.opcode().is_some_and(LLVMOpcode::is_cast))
    }
    fn LLVMIsAUnaryInstruction(value: Option<Value>) -> Option<Value> {
        LLVMIsACastInst(value)
            .or(with_opcode(value, &[LLVMFNeg, LLVMAlloca, LLVMLoad, LLVMVAArg, LLVMExtractValue, LLVMFreeze]))
    }

    fn LLVMIsAIntrinsicInst(value: Option<Value>) -> Option<Value> {
        LLVMIsACallInst(value)
            .filter(|call| call.last_operand().is_some_and(|callee| callee.name().starts_with(b"llvm.")))
    }
    fn LLVMIsADbgInfoIntrinsic(value: Option<Value>) -> Option<Value> {
        LLVMIsADbgVariableIntrinsic(value).or(LLVMIsADbgLabelInst(value))
    }
    fn LLVMIsADbgVariableIntrinsic(value: Option<Value>) -> Option<Value> { calling(value, &DEBUG_VALUES) }
    fn LLVMIsADbgDeclareInst(value: Option<Value>) -> Option<Value> { calling(value, &[Intrinsic::DbgDeclare]) }
    fn LLVMIsADbgLabelInst(value: Option<Value>) -> Option<Value> { calling(value, &[Intrinsic::DbgLabel]) }
    fn LLVMIsAMemIntrinsic(value: Option<Value>) -> Option<Value> {
        calling(value, &COPIES).or(calling(value, &FILLS)).or(LLVMIsAMemMoveInst(value))
    }
    fn LLVMIsAMemCpyInst(value: Option<Value>) -> Option<Value> { calling(value, &COPIES) }
    fn LLVMIsAMemMoveInst(value: Option<Value>) -> Option<Value> { calling(value, &[Intrinsic::Memmove]) }
    fn LLVMIsAMemSetInst(value: Option<Value>) -> Option<Value> { calling(value, &FILLS) }

    fn LLVMIsAUnaryOperator(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFNeg]) }
    fn LLVMIsACallInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCall]) }
    fn LLVMIsACmpInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMICmp, LLVMFCmp]) }
    fn LLVMIsAFCmpInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFCmp]) }
    fn LLVMIsAICmpInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMICmp]) }
    fn LLVMIsAExtractElementInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMExtractElement]) }
    fn LLVMIsAGetElementPtrInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMGetElementPtr]) }
    fn LLVMIsAInsertElementInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMInsertElement]) }
    fn LLVMIsAInsertValueInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMInsertValue]) }
    fn LLVMIsALandingPadInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMLandingPad]) }
    fn LLVMIsAPHINode(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMPHI]) }
    fn LLVMIsASelectInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMSelect]) }
    fn LLVMIsAShuffleVectorInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMShuffleVector]) }
    fn LLVMIsAStoreInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMStore]) }
    fn LLVMIsABranchInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMBr]) }
    fn LLVMIsAIndirectBrInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMIndirectBr]) }
    fn LLVMIsAInvokeInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMInvoke]) }
    fn LLVMIsAReturnInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMRet]) }
    fn LLVMIsASwitchInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMSwitch]) }
    fn LLVMIsAUnreachableInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMUnreachable]) }
    fn LLVMIsAResumeInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMResume]) }
    fn LLVMIsACleanupReturnInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCleanupRet]) }
    fn LLVMIsACatchReturnInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCatchRet]) }
    fn LLVMIsACatchSwitchInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCatchSwitch]) }
    fn LLVMIsACallBrInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCallBr]) }
    fn LLVMIsAFuncletPadInst(value: Option<Value>) -> Option<Value> {
        with_opcode(value, &[LLVMCatchPad, LLVMCleanupPad])
    }
    fn LLVMIsACatchPadInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCatchPad]) }
    fn LLVMIsACleanupPadInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMCleanupPad]) }
    fn LLVMIsAAllocaInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMAlloca]) }
    fn LLVMIsAAddrSpaceCastInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMAddrSpaceCast]) }
    fn LLVMIsABitCastInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMBitCast]) }
    fn LLVMIsAFPExtInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFPExt]) }
    fn LLVMIsAFPToSIInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFPToSI]) }
    fn LLVMIsAFPToUIInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFPToUI]) }
    fn LLVMIsAFPTruncInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFPTrunc]) }
    fn LLVMIsAIntToPtrInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMIntToPtr]) }
    fn LLVMIsAPtrToIntInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMPtrToInt]) }
    fn LLVMIsASExtInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMSExt]) }
    fn LLVMIsASIToFPInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMSIToFP]) }
    fn LLVMIsATruncInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMTrunc]) }
    fn LLVMIsAUIToFPInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMUIToFP]) }
    fn LLVMIsAZExtInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMZExt]) }
    fn LLVMIsAExtractValueInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMExtractValue]) }
    fn LLVMIsALoadInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMLoad]) }
    fn LLVMIsAVAArgInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMVAArg]) }
    fn LLVMIsAFreezeInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFreeze]) }
    fn LLVMIsAAtomicCmpXchgInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMAtomicCmpXchg]) }
    fn LLVMIsAAtomicRMWInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMAtomicRMW]) }
    fn LLVMIsAFenceInst(value: Option<Value>) -> Option<Value> { with_opcode(value, &[LLVMFence]) }
}
