//! Builders: their place, and what they give each new instruction.

use crate::abi::*;
use crate::model::Position;

fn move_to(builder: Builder, block: Option<Block>, next: Option<Value>, precedes_records: bool) {
    builder.move_to(Position { block, next, precedes_records });
}

fn block_of(instruction: Value) -> Option<Block> {
    Some(instruction.parent().and_then(Value::as_block).expect("the instruction is in no block"))
}

api! { in "Core";
    fn LLVMCreateBuilderInContext(context: Context) -> Builder { Builder::new(context) }
    fn LLVMCreateBuilder() -> Builder { Builder::new(Context::global()) }
    fn LLVMDisposeBuilder(builder: Option<Builder>) { builder.map(Ref::free); }
    fn LLVMGetBuilderContext(builder: Builder) -> Context { builder.context }

    fn LLVMPositionBuilder(builder: Builder, block: Block, next: Option<Value>) {
        move_to(builder, Some(block), next, false);
    }
    fn LLVMPositionBuilderBeforeDbgRecords(builder: Builder, block: Block, next: Option<Value>) {
        move_to(builder, Some(block), next, true);
    }
    fn LLVMPositionBuilderBefore(builder: Builder, next: Value) { move_to(builder, block_of(next), Some(next), false) }
    fn LLVMPositionBuilderBeforeInstrAndDbgRecords(builder: Builder, next: Value) {
        move_to(builder, block_of(next), Some(next), true);
    }
    fn LLVMPositionBuilderAtEnd(builder: Builder, block: Option<Block>) { move_to(builder, block, None, false) }
    fn LLVMClearInsertionPosition(builder: Builder) { move_to(builder, None, None, false) }
    fn LLVMGetInsertBlock(builder: Builder) -> Option<Block> { builder.position.get().block }
    /// As in LLVM, the instruction loses its name.
    fn LLVMInsertIntoBuilder(builder: Builder, instruction: Value) { builder.insert(instruction, b"") }
    fn LLVMInsertIntoBuilderWithName(builder: Builder, instruction: Value, name: Str) {
        builder.insert(instruction, name);
    }

    fn LLVMGetCurrentDebugLocation2(builder: Builder) -> Option<Metadata> { builder.location.get() }
    fn LLVMSetCurrentDebugLocation2(builder: Builder, location: Option<Metadata>) { builder.location.set(location) }
    fn LLVMGetCurrentDebugLocation(builder: Builder) -> Value {
        super::metadata::LLVMMetadataAsValue(builder.context, builder.location.get())
    }
    fn LLVMSetCurrentDebugLocation(builder: Builder, location: Option<Value>) {
        // The empty tuple is what a builder without a location gives out.
        let is_location = |node: &Metadata| node.node_kind() == Some(irkit_ir::NodeKind::Location);
        builder.location.set(location.and_then(Value::as_metadata).filter(is_location));
    }
    fn LLVMSetInstDebugLocation(builder: Builder, instruction: Value) { builder.give_location(instruction) }
    fn LLVMAddMetadataToInst(builder: Builder, instruction: Value) { builder.give_location(instruction) }
    fn LLVMBuilderGetDefaultFPMathTag(builder: Builder) -> Option<Metadata> { builder.accuracy.get() }
    fn LLVMBuilderSetDefaultFPMathTag(builder: Builder, tag: Option<Metadata>) { builder.accuracy.set(tag) }
}
