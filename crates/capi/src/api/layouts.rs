//! Data layouts, and the sizes and alignments that they give types.

use crate::abi::failure::fatal;
use crate::abi::*;
use crate::model::TargetDataText;

/// A variable of more bits than this is aligned to as many, unless it says otherwise.
const LARGE_VARIABLE_BITS: u64 = 128;

api! { in "Target";
    fn LLVMCreateTargetData(text: Str) -> TargetData {
        Ref::allocate(TargetDataText::parse(text).unwrap_or_else(|reason| fatal(&reason)))
    }
    fn LLVMDisposeTargetData(layout: Option<TargetData>) { layout.map(Ref::free); }
    fn LLVMGetModuleDataLayout(module: Module) -> TargetData { Ref::to(&module.layout) }
    fn LLVMSetModuleDataLayout(module: Module, layout: TargetData) { module.layout.assign(&layout) }
    fn LLVMCopyStringRepOfTargetData(layout: TargetData) -> Message { Message::new(&*layout.text()) }
    fn LLVMByteOrder(layout: TargetData) -> LLVMByteOrdering { in_c((!layout.facts().big_endian).into()) }

    fn LLVMPointerSize(layout: TargetData) -> c_uint { LLVMPointerSizeForAS(layout, 0) }
    fn LLVMPointerSizeForAS(layout: TargetData, address_space: c_uint) -> c_uint {
        layout.pointer_bits(address_space).div_ceil(8)
    }
    fn LLVMIntPtrType(layout: TargetData) -> Type { LLVMIntPtrTypeForAS(layout, 0) }
    fn LLVMIntPtrTypeForAS(layout: TargetData, address_space: c_uint) -> Type {
        LLVMIntPtrTypeForASInContext(Context::global(), layout, address_space)
    }
    fn LLVMIntPtrTypeInContext(context: Context, layout: TargetData) -> Type {
        LLVMIntPtrTypeForASInContext(context, layout, 0)
    }
    fn LLVMIntPtrTypeForASInContext(context: Context, layout: TargetData, address_space: c_uint) -> Type {
        context.int_type(layout.sizes(context.pointer(address_space)).bits as u32)
    }

    fn LLVMSizeOfTypeInBits(layout: TargetData, ty: Type) -> c_ulonglong { layout.sizes(ty).bits }
    fn LLVMStoreSizeOfType(layout: TargetData, ty: Type) -> c_ulonglong { layout.sizes(ty).store_size }
    fn LLVMABISizeOfType(layout: TargetData, ty: Type) -> c_ulonglong { layout.sizes(ty).alloc_size }
    fn LLVMABIAlignmentOfType(layout: TargetData, ty: Type) -> c_uint { layout.sizes(ty).abi_align.bytes() as c_uint }
    fn LLVMCallFrameAlignmentOfType(layout: TargetData, ty: Type) -> c_uint { LLVMABIAlignmentOfType(layout, ty) }
    fn LLVMPreferredAlignmentOfType(layout: TargetData, ty: Type) -> c_uint {
        layout.sizes(ty).preferred_align.bytes() as c_uint
    }
    fn LLVMPreferredAlignmentOfGlobal(layout: TargetData, variable: Value) -> c_uint {
        let (sizes, is_defined) = (layout.sizes(variable.global().value_type.get()), !variable.is_declaration());
        let properties = variable.properties();
        (match properties.align {
            Some(align) if !properties.section.is_empty() || align >= sizes.preferred_align => align.bytes(),
            Some(align) => align.max(sizes.abi_align).bytes(),
            None if is_defined && sizes.bits > LARGE_VARIABLE_BITS => {
                sizes.preferred_align.bytes().max(LARGE_VARIABLE_BITS / 8)
            }
            None => sizes.preferred_align.bytes(),
        }) as c_uint
    }
    fn LLVMElementAtOffset(layout: TargetData, ty: Type, offset: c_ulonglong) -> c_uint {
        layout.with_offsets(ty, |offsets| offsets.partition_point(|&start| start <= offset).saturating_sub(1) as c_uint)
    }
    fn LLVMOffsetOfElement(layout: TargetData, ty: Type, field: c_uint) -> c_ulonglong {
        layout.with_offsets(ty, |offsets| *offsets.get(field as usize).expect("the struct has no field of that number"))
    }
}
