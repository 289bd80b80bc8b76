//! Basic blocks, and the lists of them.

use crate::abi::*;

fn function_of(block: Block) -> Value {
    block.parent().expect("the block is in no function")
}

fn new_block(context: Context, function: Value, next: Option<Value>, name: &[u8]) -> Block {
    let block = Block::new(context);
    block.place(function, next);
    block.set_name(name);
    block
}

api! { in "Core";
    fn LLVMBasicBlockAsValue(block: Option<Block>) -> Option<Value> { block.map(|block| *block) }
    fn LLVMValueIsBasicBlock(value: Value) -> bool { value.as_block().is_some() }
    fn LLVMValueAsBasicBlock(value: Option<Value>) -> Option<Block> { value?.as_block() }
    fn LLVMGetBasicBlockName(block: Block) -> Text { block.name().text() }
    fn LLVMGetBasicBlockParent(block: Block) -> Option<Value> { block.parent() }
    fn LLVMGetBasicBlockTerminator(block: Block) -> Option<Value> { block.terminator() }
    fn LLVMGetFirstInstruction(block: Block) -> Option<Value> { block.instructions().first() }
    fn LLVMGetLastInstruction(block: Block) -> Option<Value> { block.instructions().last() }

    fn LLVMCountBasicBlocks(function: Value) -> c_uint { function.global().blocks.iter().count() as c_uint }
    fn LLVMGetBasicBlocks(function: Value, blocks: Array<Block>) {
        blocks.fill(function.global().blocks.iter().filter_map(Value::as_block));
    }
    fn LLVMGetFirstBasicBlock(function: Value) -> Option<Block> { function.global().blocks.first()?.as_block() }
    fn LLVMGetEntryBasicBlock(function: Value) -> Option<Block> { LLVMGetFirstBasicBlock(function) }
    fn LLVMGetLastBasicBlock(function: Value) -> Option<Block> { function.global().blocks.last()?.as_block() }
    fn LLVMGetNextBasicBlock(block: Block) -> Option<Block> { block.next()?.as_block() }
    fn LLVMGetPreviousBasicBlock(block: Block) -> Option<Block> { block.previous()?.as_block() }

    fn LLVMCreateBasicBlockInContext(context: Context, name: Str) -> Block {
        let block = Block::new(context);
        block.set_name(name);
        block
    }
    fn LLVMAppendBasicBlockInContext(context: Context, function: Value, name: Str) -> Block {
        new_block(context, function, None, name)
    }
    fn LLVMAppendBasicBlock(function: Value, name: Str) -> Block { new_block(function.context(), function, None, name) }
    fn LLVMInsertBasicBlockInContext(context: Context, next: Block, name: Str) -> Block {
        new_block(context, function_of(next), Some(*next), name)
    }
    fn LLVMInsertBasicBlock(next: Block, name: Str) -> Block {
        LLVMInsertBasicBlockInContext(next.context(), next, name)
    }
    fn LLVMAppendExistingBasicBlock(function: Value, block: Block) { block.place(function, None) }
    fn LLVMInsertExistingBasicBlockAfterInsertBlock(builder: Builder, block: Block) {
        LLVMMoveBasicBlockAfter(block, builder.position.get().block.expect("the builder is in no block"));
    }
    fn LLVMMoveBasicBlockBefore(block: Block, next: Block) { block.place(function_of(next), Some(*next)) }
    fn LLVMMoveBasicBlockAfter(block: Block, previous: Block) { block.place(function_of(previous), previous.next()) }
    fn LLVMRemoveBasicBlockFromParent(block: Block) { block.detach() }
    fn LLVMDeleteBasicBlock(block: Block) { block.delete() }
}
