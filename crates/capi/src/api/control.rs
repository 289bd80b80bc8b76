//! Terminators, phis, and the instructions of exception handling.

use super::arithmetic::LLVMBuildInsertValue;
use super::functions::LLVMSetPersonalityFn;
use crate::abi::LLVMOpcode::*;
use crate::abi::*;
use crate::model::{Detail, Shape};

fn label(instruction: Value, index: usize) -> Option<Value> {
    instruction.instruction().extra(|extras| extras.labels.get(index).copied())
}

fn token(builder: Builder) -> Type {
    builder.context.simple(Shape::Token)
}

/// A pad without a parent is within `none`.
fn pad(builder: Builder, opcode: LLVMOpcode, parent: Option<Value>, arguments: &[Value], name: &[u8]) -> Value {
    builder.plain(
        opcode,
        token(builder),
        &[arguments, &[parent.unwrap_or_else(|| token(builder).zero())]].concat(),
        name,
    )
}

fn handlers(switch: Value) -> impl Iterator<Item = Block> {
    let first = 1 + usize::from(switch.instruction().detail.get().is_marked);
    switch.operands().skip(first).filter_map(|handler| handler?.as_block())
}

/// Which operand is the target of an exception, if the instruction has one.
fn unwind_index(value: Value) -> Option<usize> {
    match value.opcode()? {
        LLVMInvoke => Some(value.successor_index(1)),
        LLVMCleanupRet => (value.operand_count() == 2).then_some(1),
        _ => value.instruction().detail.get().is_marked.then_some(1),
    }
}

api! { in "Core";
    fn LLVMBuildRetVoid(builder: Builder) -> Value { builder.statement(LLVMRet, &[]) }
    fn LLVMBuildRet(builder: Builder, value: Option<Value>) -> Value { builder.statement(LLVMRet, value.as_slice()) }
    fn LLVMBuildAggregateRet(builder: Builder, members: Array<Value>, count: c_uint) -> Value {
        let function = builder.position.get().block.and_then(|block| block.parent());
        let ty = function.expect("the builder is in no function").global().value_type.get().parts()[0];
        let insert = |aggregate, (index, &member)| LLVMBuildInsertValue(builder, aggregate, member, index, b"mrv");
        LLVMBuildRet(builder, Some((0..).zip(members.slice(count)).fold(ty.poison(), insert)))
    }
    fn LLVMBuildUnreachable(builder: Builder) -> Value { builder.statement(LLVMUnreachable, &[]) }
    fn LLVMBuildBr(builder: Builder, target: Block) -> Value { builder.statement(LLVMBr, &[*target]) }
    fn LLVMBuildCondBr(builder: Builder, condition: Value, if_true: Block, if_false: Block) -> Value {
        builder.statement(LLVMBr, &[condition, *if_false, *if_true])
    }
    fn LLVMIsConditional(branch: Value) -> bool { branch.operand_count() == 3 }
    fn LLVMGetCondition(branch: Value) -> Option<Value> { branch.operand(0) }
    fn LLVMSetCondition(branch: Value, condition: Value) { branch.set_operand(0, Some(condition)) }
    fn LLVMGetNumSuccessors(terminator: Value) -> c_uint { terminator.successor_range().len() as c_uint }
    fn LLVMGetSuccessor(terminator: Value, number: c_uint) -> Option<Block> {
        terminator.operand(terminator.successor_index(number))?.as_block()
    }
    fn LLVMSetSuccessor(terminator: Value, number: c_uint, block: Block) {
        terminator.set_operand(terminator.successor_index(number), Some(*block));
    }

    fn LLVMBuildSwitch(builder: Builder, value: Value, otherwise: Block, _expected_cases: c_uint) -> Value {
        builder.statement(LLVMSwitch, &[value, *otherwise])
    }
    fn LLVMAddCase(switch: Value, case: Value, target: Block) {
        assert!(case.as_int().is_some(), "a case must be an integer constant");
        switch.instruction().extras_mut().labels.push(case);
        switch.push_operand(Some(*target));
    }
    fn LLVMGetSwitchDefaultDest(switch: Value) -> Option<Block> { LLVMGetSuccessor(switch, 0) }
    fn LLVMGetSwitchCaseValue(switch: Value, successor: c_uint) -> Option<Value> {
        label(switch, (successor as usize).checked_sub(1)?)
    }
    fn LLVMSetSwitchCaseValue(switch: Value, successor: c_uint, case: Value) {
        assert!(case.as_int().is_some(), "a case must be an integer constant");
        switch.instruction().extras_mut().labels[(successor as usize).wrapping_sub(1)] = case;
    }
    fn LLVMBuildIndirectBr(builder: Builder, address: Value, _expected_targets: c_uint) -> Value {
        builder.statement(LLVMIndirectBr, &[address])
    }
    fn LLVMAddDestination(branch: Value, target: Block) { branch.push_operand(Some(*target)) }

    fn LLVMBuildPhi(builder: Builder, ty: Type, name: Str) -> Value { builder.plain(LLVMPHI, ty, &[], name) }
    fn LLVMAddIncoming(phi: Value, values: Array<Option<Value>>, blocks: Array<Block>, count: c_uint) {
        phi.instruction().extras_mut().labels.extend(blocks.slice(count).iter().map(|block| **block));
        values.slice(count).iter().for_each(|&value| phi.push_operand(value));
    }
    fn LLVMCountIncoming(phi: Value) -> c_uint { phi.operand_count() as c_uint }
    fn LLVMGetIncomingValue(phi: Value, index: c_uint) -> Option<Value> { phi.operand(index as usize) }
    fn LLVMGetIncomingBlock(phi: Value, index: c_uint) -> Option<Block> {
        label(phi, index as usize).map(Block::trusting)
    }

    fn LLVMGetNormalDest(invoke: Value) -> Option<Block> { LLVMGetSuccessor(invoke, 0) }
    fn LLVMSetNormalDest(invoke: Value, block: Block) { LLVMSetSuccessor(invoke, 0, block) }
    fn LLVMGetUnwindDest(value: Value) -> Option<Block> { value.operand(unwind_index(value)?)?.as_block() }
    fn LLVMSetUnwindDest(value: Value, block: Block) {
        value.set_operand(unwind_index(value).expect("the instruction unwinds to the caller"), Some(*block));
    }
    fn LLVMGetCallBrDefaultDest(call: Value) -> Option<Block> { LLVMGetSuccessor(call, 0) }
    fn LLVMGetCallBrNumIndirectDests(call: Value) -> c_uint { LLVMGetNumSuccessors(call) - 1 }
    fn LLVMGetCallBrIndirectDest(call: Value, index: c_uint) -> Option<Block> { LLVMGetSuccessor(call, index + 1) }

    fn LLVMBuildResume(builder: Builder, exception: Value) -> Value { builder.statement(LLVMResume, &[exception]) }
    fn LLVMBuildLandingPad(
        builder: Builder, ty: Type, personality: Option<Value>, _clauses: c_uint, name: Str,
    ) -> Value {
        let landing = builder.plain(LLVMLandingPad, ty, &[], name);
        landing
            .function()
            .filter(|_| personality.is_some())
            .inspect(|&function| LLVMSetPersonalityFn(function, personality));
        landing
    }
    fn LLVMGetNumClauses(landing: Value) -> c_uint { landing.operand_count() as c_uint }
    fn LLVMGetClause(landing: Value, index: c_uint) -> Option<Value> { landing.operand(index as usize) }
    fn LLVMAddClause(landing: Value, clause: Value) { landing.push_operand(Some(clause)) }
    fn LLVMIsCleanup(landing: Value) -> bool { landing.instruction().detail.get().is_marked }
    fn LLVMSetCleanup(landing: Value, is_cleanup: bool) {
        landing.instruction().edit(|detail| detail.is_marked = is_cleanup);
    }

    fn LLVMBuildCatchPad(builder: Builder, parent: Value, arguments: Array<Value>, count: c_uint, name: Str) -> Value {
        pad(builder, LLVMCatchPad, Some(parent), arguments.slice(count), name)
    }
    fn LLVMBuildCleanupPad(
        builder: Builder, parent: Option<Value>, arguments: Array<Value>, count: c_uint, name: Str,
    ) -> Value {
        pad(builder, LLVMCleanupPad, parent, arguments.slice(count), name)
    }
    fn LLVMBuildCatchRet(builder: Builder, pad: Value, target: Block) -> Value {
        builder.statement(LLVMCatchRet, &[pad, *target])
    }
    fn LLVMBuildCleanupRet(builder: Builder, pad: Value, target: Option<Block>) -> Value {
        builder.statement(LLVMCleanupRet, &[&[pad], target.map(|block| *block).as_slice()].concat())
    }
    fn LLVMBuildCatchSwitch(
        builder: Builder, parent: Option<Value>, target: Option<Block>, _handlers: c_uint, name: Str,
    ) -> Value {
        let parent = parent.unwrap_or_else(|| token(builder).zero());
        let operands = [&[parent], target.map(|block| *block).as_slice()].concat();
        builder.build(
            LLVMCatchSwitch,
            token(builder),
            Detail { is_marked: target.is_some(), ..Detail::PLAIN },
            &operands,
            name,
        )
    }
    fn LLVMAddHandler(switch: Value, handler: Block) { switch.push_operand(Some(*handler)) }
    fn LLVMGetNumHandlers(switch: Value) -> c_uint { handlers(switch).count() as c_uint }
    fn LLVMGetHandlers(switch: Value, found: Array<Block>) { found.fill(handlers(switch)) }
    fn LLVMGetParentCatchSwitch(pad: Value) -> Option<Value> { pad.last_operand() }
    fn LLVMSetParentCatchSwitch(pad: Value, switch: Value) { pad.set_operand(pad.operand_count() - 1, Some(switch)) }
}
