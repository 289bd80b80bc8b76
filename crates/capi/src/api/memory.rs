//! The instructions that allocate, address, read and write memory, and the calls that the builder makes for it.

use irkit_ir::{Align, AttrKind, Flags, Intrinsic, Linkage, Ordering, RmwOp, UnnamedAddr};

use super::arithmetic::LLVMBuildIntCast2;
use super::attributes::{self, LLVMSetInstrParamAlignment};
use super::calls::LLVMSetTailCall;
use super::constants::LLVMSizeOf;
use super::functions::{declare, declare_intrinsic};
use super::instructions::flags_of;
use crate::abi::LLVMAtomicOrdering::*;
use crate::abi::LLVMOpcode::*;
use crate::abi::*;
use crate::model::{Attributes, Call, Detail, GlobalKind};

pub const IN_BOUNDS: Flags = Flags::INBOUNDS.union(Flags::NUSW);

/// By their bits in C. The first implies the second.
const ADDRESS_FLAGS: [Flags; 3] = [IN_BOUNDS, Flags::NUSW, Flags::NUW];

/// In the order of [`Ordering`].
const ORDERINGS: [LLVMAtomicOrdering; 7] = [
    LLVMAtomicOrderingNotAtomic,
    LLVMAtomicOrderingUnordered,
    LLVMAtomicOrderingMonotonic,
    LLVMAtomicOrderingAcquire,
    LLVMAtomicOrderingRelease,
    LLVMAtomicOrderingAcquireRelease,
    LLVMAtomicOrderingSequentiallyConsistent,
];

pub fn address_flags(bits: LLVMGEPNoWrapFlags) -> Flags {
    (0..).zip(ADDRESS_FLAGS).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, flags)| flags).collect()
}

fn ordering_of(ordering: LLVMAtomicOrdering) -> Ordering {
    Ordering::ALL[ORDERINGS.iter().position(|&known| known == ordering).expect("the table has every ordering")]
}

fn detail_of(value: Value) -> Detail {
    value.instruction().detail.get()
}

fn scope_of(is_single_threaded: bool) -> c_uint {
    if is_single_threaded { Detail::SINGLE_THREAD } else { Detail::SYSTEM }.into()
}

/// An atomic access is aligned to the size of its value.
fn atomic(builder: Builder, value: Value, ordering: LLVMAtomicOrdering, scope: c_uint) -> Detail {
    let align = Align::covering(builder.sizes(value.ty).store_size);
    Detail { align, ordering: ordering_of(ordering), scope: scope as u8, ..Detail::PLAIN }
}

/// A call of `llvm.memcpy` or one of its kind, with the alignments of its first arguments.
fn bulk(builder: Builder, intrinsic: Intrinsic, overloads: &[Type], arguments: [Value; 3], aligns: &[c_uint]) -> Value {
    let callee = declare_intrinsic(builder.required_module(), intrinsic, overloads);
    let arguments = [&arguments[..], &[builder.context.bool(false)]].concat();
    let call = builder.call(LLVMCall, Call::new(callee.global().value_type.get(), callee, &arguments), b"");
    (1..)
        .zip(aligns)
        .filter(|entry| *entry.1 != 0)
        .for_each(|(index, &align)| LLVMSetInstrParamAlignment(call, index, align));
    call
}

/// A tail call of a function of the C library, which is declared if it is new.
fn library_call(builder: Builder, function: &[u8], result: Type, argument: Value, name: &[u8]) -> Value {
    let ty = result.function(&[argument.ty], false);
    let call =
        builder.call(LLVMCall, Call::new(ty, declare(builder.required_module(), function, ty), &[argument]), name);
    LLVMSetTailCall(call, true);
    call
}

api! { in "Core";
    fn LLVMBuildAlloca(builder: Builder, ty: Type, name: Str) -> Value { LLVMBuildArrayAlloca(builder, ty, None, name) }
    fn LLVMBuildArrayAlloca(builder: Builder, ty: Type, count: Option<Value>, name: Str) -> Value {
        let (context, detail) = (builder.context, Detail { align: builder.sizes(ty).preferred_align, ..Detail::PLAIN });
        let pointer = context.pointer(builder.module().map_or(0, |module| module.layout.facts().alloca_address_space));
        let slot =
            builder.build(LLVMAlloca, pointer, detail, &[count.unwrap_or_else(|| context.int_type(32).int(1))], name);
        slot.instruction().subject.set(Some(ty));
        slot
    }
    fn LLVMGetAllocatedType(slot: Value) -> Option<Type> { slot.instruction().subject.get() }
    fn LLVMBuildMalloc(builder: Builder, ty: Type, name: Str) -> Value { LLVMBuildArrayMalloc(builder, ty, None, name) }
    /// As in LLVM, the size is an `i32`.
    fn LLVMBuildArrayMalloc(builder: Builder, ty: Type, count: Option<Value>, name: Str) -> Value {
        let (context, word) = (builder.context, builder.context.int_type(32));
        let each = builder.cast(LLVMTrunc, LLVMSizeOf(ty), word, b"");
        let count = count
            .map(|count| LLVMBuildIntCast2(builder, count, word, false, b""))
            .filter(|&count| count != word.int(1));
        let size = count.map_or(each, |count| builder.binary(LLVMMul, Flags::empty(), count, each, b"mallocsize"));
        let call = library_call(builder, b"malloc", context.pointer(0), size, name);
        if let Some(malloc) = call.last_operand().filter(|callee| callee.is_global(GlobalKind::Function)) {
            malloc.properties().attributes.add(Attributes::RESULT, attributes::simple(context, AttrKind::NoAlias, 0));
        }
        call
    }
    fn LLVMBuildFree(builder: Builder, pointer: Value) -> Value {
        library_call(builder, b"free", builder.context.void(), pointer, b"")
    }
    fn LLVMBuildMemSet(builder: Builder, target: Value, byte: Value, size: Value, align: c_uint) -> Value {
        bulk(builder, Intrinsic::Memset, &[target.ty, size.ty], [target, byte, size], &[align])
    }
    fn LLVMBuildMemCpy(
        builder: Builder, target: Value, target_align: c_uint, source: Value, align: c_uint, size: Value,
    ) -> Value {
        bulk(
            builder,
            Intrinsic::Memcpy,
            &[target.ty, source.ty, size.ty],
            [target, source, size],
            &[target_align, align],
        )
    }
    fn LLVMBuildMemMove(
        builder: Builder, target: Value, target_align: c_uint, source: Value, align: c_uint, size: Value,
    ) -> Value {
        bulk(
            builder,
            Intrinsic::Memmove,
            &[target.ty, source.ty, size.ty],
            [target, source, size],
            &[target_align, align],
        )
    }
    fn LLVMBuildGlobalString(builder: Builder, text: Str, name: Str) -> Value {
        let content = builder.context.int_type(8).array(text.len() as u64 + 1).of_bytes(&[text, b"\0"].concat());
        let global = builder.required_module().add_global(GlobalKind::Variable, name, content.ty, 0);
        global.push_operand(Some(content));
        let mut properties = global.properties();
        properties.set_linkage(Linkage::Private);
        (properties.constant, properties.unnamed_addr, properties.align) =
            (true, Some(UnnamedAddr::Global), Some(Align::ONE));
        global
    }
    fn LLVMBuildGlobalStringPtr(builder: Builder, text: Str, name: Str) -> Value {
        LLVMBuildGlobalString(builder, text, name)
    }

    fn LLVMBuildGEP2(
        builder: Builder, source: Type, base: Value, indices: Array<Value>, count: c_uint, name: Str,
    ) -> Value {
        builder.address(source, Flags::empty(), base, indices.slice(count), name)
    }
    fn LLVMBuildInBoundsGEP2(
        builder: Builder, source: Type, base: Value, indices: Array<Value>, count: c_uint, name: Str,
    ) -> Value {
        builder.address(source, IN_BOUNDS, base, indices.slice(count), name)
    }
    fn LLVMBuildGEPWithNoWrapFlags(
        builder: Builder, source: Type, base: Value, indices: Array<Value>, count: c_uint, name: Str,
        flags: LLVMGEPNoWrapFlags,
    ) -> Value {
        builder.address(source, address_flags(flags), base, indices.slice(count), name)
    }
    fn LLVMBuildStructGEP2(builder: Builder, source: Type, base: Value, field: c_uint, name: Str) -> Value {
        let indices = [0, field].map(|index| builder.context.int_type(32).int(index.into()));
        builder.address(source, IN_BOUNDS | Flags::NUW, base, &indices, name)
    }
    fn LLVMGetGEPSourceElementType(address: Value) -> Option<Type> {
        address.as_expression().map_or_else(|| address.instruction().subject.get(), |expression| expression.source)
    }
    fn LLVMIsInBounds(address: Value) -> bool { flags_of(address).contains(Flags::INBOUNDS) }
    fn LLVMSetIsInBounds(address: Value, is_in_bounds: bool) {
        address
            .instruction()
            .edit(|detail| if is_in_bounds { detail.flags |= IN_BOUNDS } else { detail.flags -= Flags::INBOUNDS });
    }
    fn LLVMGEPGetNoWrapFlags(address: Value) -> LLVMGEPNoWrapFlags {
        (0..).zip(ADDRESS_FLAGS).map(|(bit, flags)| c_uint::from(flags_of(address).contains(flags)) << bit).sum()
    }
    fn LLVMGEPSetNoWrapFlags(address: Value, flags: LLVMGEPNoWrapFlags) {
        address.instruction().edit(|detail| detail.flags = address_flags(flags));
    }
    fn LLVMBuildPtrDiff2(builder: Builder, element: Type, left: Value, right: Value, name: Str) -> Value {
        let [left, right] =
            [left, right].map(|pointer| builder.cast(LLVMPtrToInt, pointer, builder.context.int_type(64), b""));
        let bytes = builder.binary(LLVMSub, Flags::empty(), left, right, b"");
        builder.binary(LLVMSDiv, Flags::EXACT, bytes, LLVMSizeOf(element), name)
    }

    fn LLVMBuildLoad2(builder: Builder, ty: Type, address: Value, name: Str) -> Value {
        builder.build(LLVMLoad, ty, Detail { align: builder.sizes(ty).abi_align, ..Detail::PLAIN }, &[address], name)
    }
    fn LLVMBuildStore(builder: Builder, value: Value, address: Value) -> Value {
        let detail = Detail { align: builder.sizes(value.ty).abi_align, ..Detail::PLAIN };
        builder.build(LLVMStore, builder.context.void(), detail, &[value, address], b"")
    }
    fn LLVMGetVolatile(access: Value) -> bool { detail_of(access).volatile }
    fn LLVMSetVolatile(access: Value, is_volatile: bool) {
        access.instruction().edit(|detail| detail.volatile = is_volatile);
    }

    fn LLVMBuildFenceSyncScope(builder: Builder, ordering: LLVMAtomicOrdering, scope: c_uint, name: Str) -> Value {
        let detail = Detail { ordering: ordering_of(ordering), scope: scope as u8, ..Detail::PLAIN };
        builder.build(LLVMFence, builder.context.void(), detail, &[], name)
    }
    fn LLVMBuildFence(builder: Builder, ordering: LLVMAtomicOrdering, is_single_threaded: bool, name: Str) -> Value {
        LLVMBuildFenceSyncScope(builder, ordering, scope_of(is_single_threaded), name)
    }
    fn LLVMBuildAtomicRMWSyncScope(
        builder: Builder, op: LLVMAtomicRMWBinOp, address: Value, value: Value, ordering: LLVMAtomicOrdering,
        scope: c_uint,
    ) -> Value {
        let detail = Detail { variant: RmwOp::ALL[op as usize] as u8, ..atomic(builder, value, ordering, scope) };
        builder.build(LLVMAtomicRMW, value.ty, detail, &[address, value], b"")
    }
    fn LLVMBuildAtomicRMW(
        builder: Builder, op: LLVMAtomicRMWBinOp, address: Value, value: Value, ordering: LLVMAtomicOrdering,
        is_single_threaded: bool,
    ) -> Value {
        LLVMBuildAtomicRMWSyncScope(builder, op, address, value, ordering, scope_of(is_single_threaded))
    }
    fn LLVMBuildAtomicCmpXchgSyncScope(
        builder: Builder, address: Value, expected: Value, replacement: Value, success: LLVMAtomicOrdering,
        failure: LLVMAtomicOrdering, scope: c_uint,
    ) -> Value {
        let detail = Detail { failure_ordering: ordering_of(failure), ..atomic(builder, replacement, success, scope) };
        let ty = builder.context.tuple(&[expected.ty, builder.context.int_type(1)], false);
        builder.build(LLVMAtomicCmpXchg, ty, detail, &[address, expected, replacement], b"")
    }
    fn LLVMBuildAtomicCmpXchg(
        builder: Builder, address: Value, expected: Value, replacement: Value, success: LLVMAtomicOrdering,
        failure: LLVMAtomicOrdering, is_single_threaded: bool,
    ) -> Value {
        LLVMBuildAtomicCmpXchgSyncScope(
            builder,
            address,
            expected,
            replacement,
            success,
            failure,
            scope_of(is_single_threaded),
        )
    }
    fn LLVMIsAtomic(value: Value) -> bool { detail_of(value).ordering != Ordering::NotAtomic }
    fn LLVMGetOrdering(access: Value) -> LLVMAtomicOrdering { ORDERINGS[detail_of(access).ordering as usize] }
    fn LLVMSetOrdering(access: Value, ordering: LLVMAtomicOrdering) {
        access.instruction().edit(|detail| detail.ordering = ordering_of(ordering));
    }
    fn LLVMGetCmpXchgSuccessOrdering(exchange: Value) -> LLVMAtomicOrdering { LLVMGetOrdering(exchange) }
    fn LLVMSetCmpXchgSuccessOrdering(exchange: Value, ordering: LLVMAtomicOrdering) {
        LLVMSetOrdering(exchange, ordering);
    }
    fn LLVMGetCmpXchgFailureOrdering(exchange: Value) -> LLVMAtomicOrdering {
        ORDERINGS[detail_of(exchange).failure_ordering as usize]
    }
    fn LLVMSetCmpXchgFailureOrdering(exchange: Value, ordering: LLVMAtomicOrdering) {
        exchange.instruction().edit(|detail| detail.failure_ordering = ordering_of(ordering));
    }
    fn LLVMGetWeak(exchange: Value) -> bool { detail_of(exchange).is_marked }
    fn LLVMSetWeak(exchange: Value, is_weak: bool) { exchange.instruction().edit(|detail| detail.is_marked = is_weak) }
    fn LLVMGetAtomicRMWBinOp(update: Value) -> LLVMAtomicRMWBinOp { in_c(detail_of(update).variant.into()) }
    fn LLVMSetAtomicRMWBinOp(update: Value, op: LLVMAtomicRMWBinOp) {
        update.instruction().edit(|detail| detail.variant = op as u8);
    }
    fn LLVMGetAtomicSyncScopeID(access: Value) -> c_uint { detail_of(access).scope.into() }
    fn LLVMSetAtomicSyncScopeID(access: Value, scope: c_uint) {
        access.instruction().edit(|detail| detail.scope = scope as u8);
    }
    fn LLVMIsAtomicSingleThread(access: Value) -> bool {
        LLVMIsAtomic(access) && detail_of(access).scope == Detail::SINGLE_THREAD
    }
    fn LLVMSetAtomicSingleThread(access: Value, is_single_threaded: bool) {
        if LLVMIsAtomic(access) {
            LLVMSetAtomicSyncScopeID(access, scope_of(is_single_threaded));
        }
    }
}
