//! What instructions have in common: their place, their opcode and their flags.

use irkit_ir::Flags;

use crate::abi::LLVMOpcode::*;
use crate::abi::*;

/// The fast-math flags have the same order in C, from the lowest bit on.
const FAST_MATH_SHIFT: u32 = Flags::FAST.bits().trailing_zeros();

pub fn flags_of(value: Value) -> Flags {
    value.as_expression().map_or_else(|| value.instruction().detail.get().flags, |expression| expression.flags)
}

fn set_flag(value: Value, flag: Flags, is_set: bool) {
    value.instruction().edit(|detail| detail.flags.set(flag, is_set));
}

/// The index of the predicate of a comparison that has this opcode.
fn predicate(value: Value, opcode: LLVMOpcode) -> Option<c_uint> {
    value.is(opcode).then(|| value.instruction().detail.get().variant.into())
}

api! { in "Core";
    fn LLVMGetInstructionParent(value: Value) -> Option<Block> { value.parent()?.as_block() }
    fn LLVMGetNextInstruction(value: Value) -> Option<Value> { value.next() }
    fn LLVMGetPreviousInstruction(value: Value) -> Option<Value> { value.previous() }
    fn LLVMInstructionRemoveFromParent(value: Value) { value.detach() }
    fn LLVMInstructionEraseFromParent(value: Value) { value.delete() }
    fn LLVMDeleteInstruction(value: Value) { value.delete() }
    fn LLVMInstructionClone(value: Value) -> Option<Value> { value.opcode().map(|_| value.clone_instruction()) }
    fn LLVMGetInstructionOpcode(value: Value) -> OrZero<LLVMOpcode> { OrZero(value.opcode()) }

    fn LLVMGetICmpPredicate(value: Value) -> OrZero<LLVMIntPredicate> {
        OrZero(predicate(value, LLVMICmp).map(|index| in_c(LLVMIntPredicate::LLVMIntEQ as c_uint + index)))
    }
    fn LLVMGetFCmpPredicate(value: Value) -> LLVMRealPredicate { in_c(predicate(value, LLVMFCmp).unwrap_or(0)) }

    fn LLVMGetICmpSameSign(value: Value) -> bool { flags_of(value).contains(Flags::SAMESIGN) }
    fn LLVMSetICmpSameSign(value: Value, is_set: bool) { set_flag(value, Flags::SAMESIGN, is_set) }
    fn LLVMGetNUW(value: Value) -> bool { flags_of(value).contains(Flags::NUW) }
    fn LLVMSetNUW(value: Value, is_set: bool) { set_flag(value, Flags::NUW, is_set) }
    fn LLVMGetNSW(value: Value) -> bool { flags_of(value).contains(Flags::NSW) }
    fn LLVMSetNSW(value: Value, is_set: bool) { set_flag(value, Flags::NSW, is_set) }
    fn LLVMGetExact(value: Value) -> bool { flags_of(value).contains(Flags::EXACT) }
    fn LLVMSetExact(value: Value, is_set: bool) { set_flag(value, Flags::EXACT, is_set) }
    fn LLVMGetNNeg(value: Value) -> bool { flags_of(value).contains(Flags::NNEG) }
    fn LLVMSetNNeg(value: Value, is_set: bool) { set_flag(value, Flags::NNEG, is_set) }
    fn LLVMGetIsDisjoint(value: Value) -> bool { flags_of(value).contains(Flags::DISJOINT) }
    fn LLVMSetIsDisjoint(value: Value, is_set: bool) { set_flag(value, Flags::DISJOINT, is_set) }
    fn LLVMCanValueUseFastMathFlags(value: Value) -> bool { value.takes_fast_math_flags() }
    fn LLVMGetFastMathFlags(value: Value) -> LLVMFastMathFlags {
        ((flags_of(value) & Flags::FAST).bits() >> FAST_MATH_SHIFT).into()
    }
    /// As in LLVM, it adds flags and clears none.
    fn LLVMSetFastMathFlags(value: Value, flags: LLVMFastMathFlags) {
        set_flag(value, Flags::from_bits_truncate((flags << FAST_MATH_SHIFT) as u16) & Flags::FAST, true);
    }
}
