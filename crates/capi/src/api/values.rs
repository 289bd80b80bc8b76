//! What every value has: a type, a name, operands and uses.

use super::metadata::operands_of;
use crate::abi::failure::print_line;
use crate::abi::*;
use crate::flat;
use crate::model::{Constant, GlobalKind, Kind, Shape};

fn kind_of_constant(constant: &Constant, ty: Type) -> LLVMValueKind {
    use LLVMValueKind::*;
    match (constant, &ty.shape) {
        (Constant::Int(_), _) => LLVMConstantIntValueKind,
        (Constant::Float(_), _) => LLVMConstantFPValueKind,
        (Constant::Zero, Shape::Pointer(_)) => LLVMConstantPointerNullValueKind,
        (Constant::Zero, Shape::Token) => LLVMConstantTokenNoneValueKind,
        (Constant::Zero, Shape::Target(..)) => LLVMConstantTargetNoneValueKind,
        (Constant::Zero, _) => LLVMConstantAggregateZeroValueKind,
        (Constant::Undef, _) => LLVMUndefValueValueKind,
        (Constant::Poison, _) => LLVMPoisonValueValueKind,
        (Constant::Data(_), Shape::Array(_)) => LLVMConstantDataArrayValueKind,
        (Constant::Data(_), _) => LLVMConstantDataVectorValueKind,
        (Constant::Aggregate, Shape::Array(_)) => LLVMConstantArrayValueKind,
        (Constant::Aggregate, Shape::Vector { .. }) | (Constant::Splat, _) => LLVMConstantVectorValueKind,
        (Constant::Aggregate, _) => LLVMConstantStructValueKind,
        (Constant::Expression(_) | Constant::DsoLocalEquivalent | Constant::NoCfi, _) => LLVMConstantExprValueKind,
        (Constant::BlockAddress, _) => LLVMBlockAddressValueKind,
        (Constant::PtrAuth, _) => LLVMConstantPtrAuthValueKind,
        (Constant::InlineAsm(_), _) => LLVMInlineAsmValueKind,
    }
}

api! { in "Core";
    fn LLVMTypeOf(value: Value) -> Type { value.ty }
    fn LLVMGetValueContext(value: Value) -> Context { value.context() }
    fn LLVMGetValueKind(value: Value) -> LLVMValueKind {
        use LLVMValueKind::*;
        match &value.kind {
            Kind::Argument(_) => LLVMArgumentValueKind,
            Kind::Block(_) => LLVMBasicBlockValueKind,
            Kind::Instruction(_) => LLVMInstructionValueKind,
            Kind::Metadata(_) => LLVMMetadataAsValueValueKind,
            Kind::Constant(constant) => kind_of_constant(constant, value.ty),
            Kind::Global(global) => match global.kind {
                GlobalKind::Variable => LLVMGlobalVariableValueKind,
                GlobalKind::Alias => LLVMGlobalAliasValueKind,
                GlobalKind::IFunc => LLVMGlobalIFuncValueKind,
                GlobalKind::Function => LLVMFunctionValueKind,
            },
        }
    }
    fn LLVMIsConstant(value: Value) -> bool { value.is_constant() }
    fn LLVMIsUndef(value: Value) -> bool { value.is_undef_or_poison() }
    fn LLVMIsPoison(value: Value) -> bool { value.is_poison() }
    fn LLVMIsNull(value: Value) -> bool { value.is_zero() }

    fn LLVMGetValueName2(value: Value, length: Out<usize>) -> Text { value.name().lend(length) }
    fn LLVMSetValueName2(value: Value, name: Text, length: usize) { value.set_name(name.bytes(length)) }
    fn LLVMGetValueName(value: Value) -> Text { value.name().text() }
    fn LLVMSetValueName(value: Value, name: Str) { value.set_name(name) }

    fn LLVMDumpValue(value: Value) { print_line(flat::print_value(value)) }
    /// Metadata nodes and attribute groups are numbered from 0 in each text, and not as in the whole module's.
    fn LLVMPrintValueToString(value: Option<Value>) -> Message {
        Message::new(value.map_or(b"Printing <null> Value".to_vec(), flat::print_value))
    }

    fn LLVMReplaceAllUsesWith(old: Value, replacement: Value) { old.replace_uses(replacement) }
    fn LLVMGetFirstUse(value: Value) -> Option<Use> { value.first_use() }
    fn LLVMGetNextUse(each: Use) -> Option<Use> { each.next() }
    fn LLVMGetUser(each: Use) -> Value { each.user }
    fn LLVMGetUsedValue(each: Use) -> Option<Value> { each.value() }

    fn LLVMGetNumOperands(value: Value) -> c_int {
        value.as_metadata().map_or(value.operand_count(), |metadata| operands_of(metadata).len()) as c_int
    }
    fn LLVMGetOperand(value: Value, index: c_uint) -> Option<Value> {
        match value.as_metadata() {
            Some(metadata) => *operands_of(metadata).get(index as usize)?,
            None => value.operand(index as usize),
        }
    }
    fn LLVMGetOperandUse(value: Value, index: c_uint) -> Option<Use> { value.operand_use(index as usize) }
    fn LLVMSetOperand(user: Value, index: c_uint, value: Option<Value>) {
        assert!(user.as_constant().is_none(), "a constant cannot be changed");
        user.set_operand(index as usize, value);
    }
}
