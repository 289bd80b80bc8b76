//! Calls, and their operand bundles.

use irkit_ir::TailKind;

use crate::abi::LLVMOpcode::*;
use crate::abi::*;
use crate::model::{BundleData, Call, Name};

const TAIL_KINDS: [TailKind; 4] = [TailKind::None, TailKind::Tail, TailKind::MustTail, TailKind::NoTail];

api! { in "Core";
    fn LLVMBuildCall2(
        builder: Builder, ty: Type, callee: Value, arguments: Array<Value>, count: c_uint, name: Str,
    ) -> Value {
        builder.call(LLVMCall, Call::new(ty, callee, arguments.slice(count)), name)
    }
    fn LLVMBuildCallWithOperandBundles(
        builder: Builder, ty: Type, callee: Value, arguments: Array<Value>, count: c_uint, bundles: Array<Bundle>,
        bundle_count: c_uint, name: Str,
    ) -> Value {
        let call = Call { bundles: bundles.slice(bundle_count), ..Call::new(ty, callee, arguments.slice(count)) };
        builder.call(LLVMCall, call, name)
    }
    fn LLVMBuildInvoke2(
        builder: Builder, ty: Type, callee: Value, arguments: Array<Value>, count: c_uint, normal: Block, unwind: Block,
        name: Str,
    ) -> Value {
        builder.call(
            LLVMInvoke,
            Call { targets: &[normal, unwind], ..Call::new(ty, callee, arguments.slice(count)) },
            name,
        )
    }
    fn LLVMBuildInvokeWithOperandBundles(
        builder: Builder, ty: Type, callee: Value, arguments: Array<Value>, count: c_uint, normal: Block, unwind: Block,
        bundles: Array<Bundle>, bundle_count: c_uint, name: Str,
    ) -> Value {
        let (arguments, bundles) = (arguments.slice(count), bundles.slice(bundle_count));
        builder.call(LLVMInvoke, Call { ty, callee, arguments, bundles, targets: &[normal, unwind] }, name)
    }
    fn LLVMBuildCallBr(
        builder: Builder, ty: Type, callee: Value, normal: Block, indirect: Array<Block>, indirect_count: c_uint,
        arguments: Array<Value>, count: c_uint, bundles: Array<Bundle>, bundle_count: c_uint, name: Str,
    ) -> Value {
        let (arguments, bundles) = (arguments.slice(count), bundles.slice(bundle_count));
        let targets = &[&[normal], indirect.slice(indirect_count)].concat();
        builder.call(LLVMCallBr, Call { ty, callee, arguments, bundles, targets }, name)
    }
    fn LLVMBuildVAArg(builder: Builder, list: Value, ty: Type, name: Str) -> Value {
        builder.plain(LLVMVAArg, ty, &[list], name)
    }

    fn LLVMGetCalledValue(call: Value) -> Option<Value> { call.last_operand() }
    fn LLVMGetCalledFunctionType(call: Value) -> Option<Type> { call.instruction().subject.get() }
    fn LLVMGetNumArgOperands(call: Value) -> c_uint { call.argument_count() as c_uint }
    fn LLVMGetArgOperand(call: Value, index: c_uint) -> Option<Value> { call.operand(index as usize) }
    fn LLVMSetArgOperand(call: Value, index: c_uint, argument: Value) {
        call.set_operand(index as usize, Some(argument));
    }
    fn LLVMGetInstructionCallConv(call: Value) -> c_uint { call.instruction().detail.get().convention.into() }
    fn LLVMSetInstructionCallConv(call: Value, convention: c_uint) {
        call.instruction().edit(|detail| detail.convention = convention as u16);
    }
    fn LLVMIsTailCall(call: Value) -> bool {
        matches!(call.instruction().detail.get().tail, TailKind::Tail | TailKind::MustTail)
    }
    fn LLVMSetTailCall(call: Value, is_tail: bool) { LLVMSetTailCallKind(call, in_c(is_tail.into())) }
    fn LLVMGetTailCallKind(call: Value) -> LLVMTailCallKind { in_c(call.instruction().detail.get().tail as c_uint) }
    fn LLVMSetTailCallKind(call: Value, kind: LLVMTailCallKind) {
        call.instruction().edit(|detail| detail.tail = TAIL_KINDS[kind as usize]);
    }

    fn LLVMCreateOperandBundle(tag: Text, length: usize, operands: Array<Value>, count: c_uint) -> Bundle {
        Ref::allocate(BundleData { tag: Name::new(tag.bytes(length)), operands: operands.slice(count).to_vec() })
    }
    fn LLVMDisposeOperandBundle(bundle: Option<Bundle>) { bundle.map(Ref::free); }
    fn LLVMGetOperandBundleTag(bundle: Bundle, length: Out<usize>) -> Text { bundle.tag.lend(length) }
    fn LLVMGetNumOperandBundleArgs(bundle: Bundle) -> c_uint { bundle.operands.len() as c_uint }
    fn LLVMGetOperandBundleArgAtIndex(bundle: Bundle, index: c_uint) -> Value { bundle.operands[index as usize] }
    fn LLVMGetNumOperandBundles(call: Value) -> c_uint {
        call.instruction().extra(|extras| extras.bundles.len()) as c_uint
    }
    fn LLVMGetOperandBundleAtIndex(call: Value, index: c_uint) -> Bundle {
        let bundles = call.instruction().extra(|extras| extras.bundles.clone());
        let skipped: u32 = bundles[..index as usize].iter().map(|bundle| bundle.1).sum();
        let (tag, count) = bundles[index as usize].clone();
        let operands = call.operands().skip(call.argument_count() + skipped as usize).take(count as usize);
        Ref::allocate(BundleData { tag, operands: operands.flatten().collect() })
    }
}
