//! Making types, and taking them apart.

use irkit_ir::FloatKind;

use crate::abi::failure::print_line;
use crate::abi::*;
use crate::flat;
use crate::model::{Name, Shape};

fn float(context: Context, kind: FloatKind) -> Type {
    context.simple(Shape::Float(kind))
}

fn target_parts(ty: Type) -> (&'static Name, &'static [u32]) {
    let Shape::Target(name, integers) = &ty.data().shape else { panic!("the type is no target's type") };
    (name, integers)
}

api! { in "Core";
    fn LLVMGetTypeKind(ty: Type) -> LLVMTypeKind {
        use LLVMTypeKind::*;
        match ty.shape {
            Shape::Void => LLVMVoidTypeKind,
            Shape::Label => LLVMLabelTypeKind,
            Shape::Metadata => LLVMMetadataTypeKind,
            Shape::Token => LLVMTokenTypeKind,
            Shape::X86Amx => LLVMX86_AMXTypeKind,
            Shape::Int(_) => LLVMIntegerTypeKind,
            Shape::Float(FloatKind::Half) => LLVMHalfTypeKind,
            Shape::Float(FloatKind::BFloat) => LLVMBFloatTypeKind,
            Shape::Float(FloatKind::Single) => LLVMFloatTypeKind,
            Shape::Float(FloatKind::Double) => LLVMDoubleTypeKind,
            Shape::Float(FloatKind::X86Fp80) => LLVMX86_FP80TypeKind,
            Shape::Float(FloatKind::Quad) => LLVMFP128TypeKind,
            Shape::Float(FloatKind::PpcDoubleDouble) => LLVMPPC_FP128TypeKind,
            Shape::Pointer(_) => LLVMPointerTypeKind,
            Shape::Vector { scalable: false, .. } => LLVMVectorTypeKind,
            Shape::Vector { scalable: true, .. } => LLVMScalableVectorTypeKind,
            Shape::Array(_) => LLVMArrayTypeKind,
            Shape::Tuple { .. } | Shape::Struct(_) => LLVMStructTypeKind,
            Shape::Function { .. } => LLVMFunctionTypeKind,
            Shape::Target(..) => LLVMTargetExtTypeKind,
        }
    }
    fn LLVMTypeIsSized(ty: Type) -> bool { ty.is_sized() }
    fn LLVMGetTypeContext(ty: Type) -> Context { ty.context }
    fn LLVMDumpType(ty: Type) { print_line(flat::print_type(ty)) }
    fn LLVMPrintTypeToString(ty: Option<Type>) -> Message {
        Message::new(ty.map_or(b"Printing <null> Type".to_vec(), flat::print_type))
    }
    fn LLVMGetElementType(ty: Type) -> Option<Type> { ty.first_part() }
    fn LLVMGetNumContainedTypes(ty: Type) -> c_uint { ty.parts().len() as c_uint }
    fn LLVMGetSubtypes(ty: Type, parts: Array<Type>) { parts.fill(ty.parts().iter().copied()) }

    fn LLVMInt1TypeInContext(context: Context) -> Type { context.int_type(1) }
    fn LLVMInt8TypeInContext(context: Context) -> Type { context.int_type(8) }
    fn LLVMInt16TypeInContext(context: Context) -> Type { context.int_type(16) }
    fn LLVMInt32TypeInContext(context: Context) -> Type { context.int_type(32) }
    fn LLVMInt64TypeInContext(context: Context) -> Type { context.int_type(64) }
    fn LLVMInt128TypeInContext(context: Context) -> Type { context.int_type(128) }
    fn LLVMIntTypeInContext(context: Context, bits: c_uint) -> Type {
        assert!(bits <= irkit_ir::Type::MAX_INT_BITS, "no integer has {bits} bits");
        context.int_type(bits)
    }
    fn LLVMGetIntTypeWidth(ty: Type) -> c_uint { ty.scalar_bits() }
    fn LLVMHalfTypeInContext(context: Context) -> Type { float(context, FloatKind::Half) }
    fn LLVMBFloatTypeInContext(context: Context) -> Type { float(context, FloatKind::BFloat) }
    fn LLVMFloatTypeInContext(context: Context) -> Type { float(context, FloatKind::Single) }
    fn LLVMDoubleTypeInContext(context: Context) -> Type { float(context, FloatKind::Double) }
    fn LLVMX86FP80TypeInContext(context: Context) -> Type { float(context, FloatKind::X86Fp80) }
    fn LLVMFP128TypeInContext(context: Context) -> Type { float(context, FloatKind::Quad) }
    fn LLVMPPCFP128TypeInContext(context: Context) -> Type { float(context, FloatKind::PpcDoubleDouble) }
    fn LLVMVoidTypeInContext(context: Context) -> Type { context.void() }
    fn LLVMLabelTypeInContext(context: Context) -> Type { context.simple(Shape::Label) }
    fn LLVMX86AMXTypeInContext(context: Context) -> Type { context.simple(Shape::X86Amx) }
    fn LLVMTokenTypeInContext(context: Context) -> Type { context.simple(Shape::Token) }
    fn LLVMMetadataTypeInContext(context: Context) -> Type { context.simple(Shape::Metadata) }

    fn LLVMInt1Type() -> Type { LLVMIntType(1) }
    fn LLVMInt8Type() -> Type { LLVMIntType(8) }
    fn LLVMInt16Type() -> Type { LLVMIntType(16) }
    fn LLVMInt32Type() -> Type { LLVMIntType(32) }
    fn LLVMInt64Type() -> Type { LLVMIntType(64) }
    fn LLVMInt128Type() -> Type { LLVMIntType(128) }
    fn LLVMIntType(bits: c_uint) -> Type { LLVMIntTypeInContext(Context::global(), bits) }
    fn LLVMHalfType() -> Type { LLVMHalfTypeInContext(Context::global()) }
    fn LLVMBFloatType() -> Type { LLVMBFloatTypeInContext(Context::global()) }
    fn LLVMFloatType() -> Type { LLVMFloatTypeInContext(Context::global()) }
    fn LLVMDoubleType() -> Type { LLVMDoubleTypeInContext(Context::global()) }
    fn LLVMX86FP80Type() -> Type { LLVMX86FP80TypeInContext(Context::global()) }
    fn LLVMFP128Type() -> Type { LLVMFP128TypeInContext(Context::global()) }
    fn LLVMPPCFP128Type() -> Type { LLVMPPCFP128TypeInContext(Context::global()) }
    fn LLVMVoidType() -> Type { Context::global().void() }
    fn LLVMLabelType() -> Type { LLVMLabelTypeInContext(Context::global()) }
    fn LLVMX86AMXType() -> Type { LLVMX86AMXTypeInContext(Context::global()) }

    fn LLVMFunctionType(result: Type, parameters: Array<Type>, count: c_uint, variadic: bool) -> Type {
        result.function(parameters.slice(count), variadic)
    }
    fn LLVMIsFunctionVarArg(ty: Type) -> bool { ty.shape == Shape::Function { variadic: true } }
    fn LLVMGetReturnType(ty: Type) -> Option<Type> { ty.first_part() }
    fn LLVMCountParamTypes(ty: Type) -> c_uint { ty.parameters().len() as c_uint }
    fn LLVMGetParamTypes(ty: Type, parameters: Array<Type>) { parameters.fill(ty.parameters().iter().copied()) }

    fn LLVMStructTypeInContext(context: Context, fields: Array<Type>, count: c_uint, packed: bool) -> Type {
        context.tuple(fields.slice(count), packed)
    }
    fn LLVMStructType(fields: Array<Type>, count: c_uint, packed: bool) -> Type {
        Context::global().tuple(fields.slice(count), packed)
    }
    fn LLVMStructCreateNamed(context: Context, name: Str) -> Type { context.new_struct(name) }
    fn LLVMGetTypeByName2(context: Context, name: Str) -> Option<Type> { context.struct_named(name) }
    fn LLVMGetTypeByName(module: Module, name: Str) -> Option<Type> { module.context.struct_named(name) }
    fn LLVMGetStructName(ty: Type) -> Text {
        if let Shape::Struct(name) = &ty.shape { name.text_or_null() } else { Text::NULL }
    }
    fn LLVMStructSetBody(ty: Type, fields: Array<Type>, count: c_uint, packed: bool) {
        ty.set_body(fields.slice(count), packed);
    }
    fn LLVMCountStructElementTypes(ty: Type) -> c_uint { LLVMGetNumContainedTypes(ty) }
    fn LLVMGetStructElementTypes(ty: Type, fields: Array<Type>) { LLVMGetSubtypes(ty, fields) }
    fn LLVMStructGetTypeAtIndex(ty: Type, index: c_uint) -> Option<Type> { ty.member(index.into()) }
    fn LLVMIsPackedStruct(ty: Type) -> bool { ty.is_packed() }
    fn LLVMIsOpaqueStruct(ty: Type) -> bool { ty.is_opaque() }
    fn LLVMIsLiteralStruct(ty: Type) -> bool { matches!(ty.shape, Shape::Tuple { .. }) }

    fn LLVMArrayType(element: Type, length: c_uint) -> Type { element.array(length.into()) }
    fn LLVMArrayType2(element: Type, length: u64) -> Type { element.array(length) }
    fn LLVMGetArrayLength(ty: Type) -> c_uint { LLVMGetArrayLength2(ty) as c_uint }
    fn LLVMGetArrayLength2(ty: Type) -> u64 { ty.member_count().unwrap_or(0) }
    fn LLVMVectorType(element: Type, lanes: c_uint) -> Type { element.vector(lanes, false) }
    fn LLVMScalableVectorType(element: Type, lanes: c_uint) -> Type { element.vector(lanes, true) }
    fn LLVMGetVectorSize(ty: Type) -> c_uint { LLVMGetArrayLength(ty) }

    fn LLVMPointerTypeInContext(context: Context, address_space: c_uint) -> Type {
        assert!(address_space <= irkit_ir::Type::MAX_ADDRESS_SPACE, "there is no address space {address_space}");
        context.pointer(address_space)
    }
    fn LLVMPointerType(pointee: Type, address_space: c_uint) -> Type {
        LLVMPointerTypeInContext(pointee.context, address_space)
    }
    fn LLVMPointerTypeIsOpaque(_ty: Type) -> bool { true }
    fn LLVMGetPointerAddressSpace(ty: Type) -> c_uint { ty.scalar().address_space().unwrap_or(0) }

    fn LLVMTargetExtTypeInContext(
        context: Context, name: Str, types: Array<Type>, type_count: c_uint, integers: Array<c_uint>,
        integer_count: c_uint,
    ) -> Type {
        context.compound(Shape::Target(Name::new(name), integers.slice(integer_count).into()), types.slice(type_count))
    }
    fn LLVMGetTargetExtTypeName(ty: Type) -> Text { target_parts(ty).0.text() }
    fn LLVMGetTargetExtTypeNumTypeParams(ty: Type) -> c_uint { LLVMGetNumContainedTypes(ty) }
    fn LLVMGetTargetExtTypeTypeParam(ty: Type, index: c_uint) -> Type { ty.parts()[index as usize] }
    fn LLVMGetTargetExtTypeNumIntParams(ty: Type) -> c_uint { target_parts(ty).1.len() as c_uint }
    fn LLVMGetTargetExtTypeIntParam(ty: Type, index: c_uint) -> c_uint { target_parts(ty).1[index as usize] }
}
