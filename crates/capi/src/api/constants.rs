//! Making constants and constant expressions, and taking them apart.

use irkit_interp::Float;
use irkit_ir::{ApInt, Flags, FloatKind};

use super::arithmetic::{pointer_cast, shuffle_mask};
use super::memory::{IN_BOUNDS, address_flags};
use crate::abi::LLVMOpcode::*;
use crate::abi::*;
use crate::model::{Assembly, Constant, Name, fold};

fn constant(folded: Option<Value>) -> Value {
    folded.expect("the operands are not constants of suitable types")
}

fn binary(opcode: LLVMOpcode, flags: Flags, left: Value, right: Value) -> Value {
    constant(fold::binary(opcode, flags, left, right))
}

fn address(source: Type, flags: Flags, base: Value, indices: &[Value]) -> Value {
    let operands = [&[base], indices].concat();
    // The builder leaves a scalable type to an instruction, but a size is an expression of one.
    let expression = || {
        fold::address_type(&operands).constant(Constant::expression(LLVMGetElementPtr, flags, Some(source)), &operands)
    };
    if source.is_scalable() { expression() } else { constant(fold::address(source, flags, &operands)) }
}

/// The address of a part of something at address 0, as an `i64`.
fn offset(source: Type, indices: &[Value]) -> Value {
    let context = source.context;
    fold::cast_expression(
        LLVMPtrToInt,
        address(source, Flags::empty(), context.pointer(0).zero(), indices),
        context.int_type(64),
    )
}

/// A float of a type or a vector of it, from a function that makes one of any kind but `ppc_fp128`.
fn real(ty: Type, make: impl Fn(FloatKind) -> Float) -> Value {
    match ty.scalar().float_kind().expect("the type is no float") {
        FloatKind::PpcDoubleDouble => ty.with_bits(ApInt::from_u128(128, make(FloatKind::Double).bits)),
        kind => ty.float(make(kind)),
    }
}

fn int_of_text(ty: Type, text: &[u8], radix: u8) -> Value {
    ty.with_bits(ApInt::parse(ty.scalar_bits(), text, radix.into()).expect("the text is no integer of that radix"))
}

fn real_of_text(ty: Type, text: &[u8]) -> Value {
    real(ty, |kind| Float::parse(kind, &String::from_utf8_lossy(text)).expect("the text is no floating-point number"))
}

fn int_of(value: Value) -> &'static ApInt {
    value.as_int().expect("the value is no integer constant")
}

fn assembly(value: Value) -> &'static Assembly {
    let Some(Constant::InlineAsm(assembly)) = value.as_constant() else { panic!("the value is no inline assembly") };
    assembly
}

api! { in "Core";
    fn LLVMConstNull(ty: Type) -> Value { ty.zero() }
    fn LLVMConstAllOnes(ty: Type) -> Value { ty.int(-1) }
    fn LLVMGetUndef(ty: Type) -> Value { ty.undef() }
    fn LLVMGetPoison(ty: Type) -> Value { ty.poison() }
    fn LLVMConstPointerNull(ty: Type) -> Value { ty.zero() }

    fn LLVMConstInt(ty: Type, number: c_ulonglong, sign_extend: bool) -> Value {
        if sign_extend { ty.int(number as i64) } else { ty.with_bits(ApInt::from_u64(ty.scalar_bits(), number)) }
    }
    fn LLVMConstIntOfArbitraryPrecision(ty: Type, count: c_uint, words: ConstArray<u64>) -> Value {
        ty.with_bits(ApInt::from_words(ty.scalar_bits(), words.slice(count).iter().copied()))
    }
    fn LLVMConstIntOfString(ty: Type, text: Str, radix: u8) -> Value { int_of_text(ty, text, radix) }
    fn LLVMConstIntOfStringAndSize(ty: Type, text: Text, length: c_uint, radix: u8) -> Value {
        int_of_text(ty, text.bytes(length), radix)
    }
    fn LLVMConstIntGetZExtValue(value: Value) -> c_ulonglong { int_of(value).low_u64() }
    fn LLVMConstIntGetSExtValue(value: Value) -> c_longlong { int_of(value).sext(64).low_u64() as i64 }

    fn LLVMConstReal(ty: Type, number: f64) -> Value { real(ty, |kind| Float::from_f64(kind, number)) }
    fn LLVMConstRealOfString(ty: Type, text: Str) -> Value { real_of_text(ty, text) }
    fn LLVMConstRealOfStringAndSize(ty: Type, text: Text, length: c_uint) -> Value {
        real_of_text(ty, text.bytes(length))
    }
    fn LLVMConstFPFromBits(ty: Type, words: ConstArray<u64>) -> Value {
        LLVMConstIntOfArbitraryPrecision(ty, ty.scalar_bits().div_ceil(64), words)
    }
    fn LLVMConstRealGetDouble(value: Value, loses_information: Out<c_int>) -> f64 {
        let bits = value.as_bits().expect("the value is no floating-point constant").low_u128();
        let (double, is_exact) = match value.as_float() {
            Some(float) => (float.to_f64(), float.is_nan() || Float::from_f64(float.kind, float.to_f64()) == float),
            None => (f64::from_bits(bits as u64), bits >> 64 == 0),
        };
        loses_information.set((!is_exact).into());
        double
    }

    fn LLVMConstStringInContext2(context: Context, text: Text, length: usize, omits_zero: bool) -> Value {
        let bytes = [text.bytes(length), if omits_zero { b"" } else { b"\0" }].concat();
        context.int_type(8).array(bytes.len() as u64).of_bytes(&bytes)
    }
    fn LLVMConstStringInContext(context: Context, text: Text, length: c_uint, omits_zero: bool) -> Value {
        LLVMConstStringInContext2(context, text, length as usize, omits_zero)
    }
    fn LLVMConstString(text: Text, length: c_uint, omits_zero: bool) -> Value {
        LLVMConstStringInContext(Context::global(), text, length, omits_zero)
    }
    fn LLVMIsConstantString(value: Value) -> bool {
        let is_of_bytes = !value.ty.is_vector() && value.ty.first_part().and_then(Type::int_bits) == Some(8);
        is_of_bytes && matches!(value.as_constant(), Some(Constant::Data(_)))
    }
    fn LLVMGetRawDataValues(value: Value, length: Out<usize>) -> Text {
        length.set(0);
        if let Some(Constant::Data(bytes)) = value.as_constant() { bytes.lend(length) } else { Text::NULL }
    }
    fn LLVMGetAsString(value: Value, length: Out<usize>) -> Text { LLVMGetRawDataValues(value, length) }
    fn LLVMConstDataArray(element: Type, bytes: Text, length: usize) -> Value {
        let width = element.plain_width().expect("the elements of data are numbers of 8, 16, 32 or 64 bits");
        element.array((length / width) as u64).of_bytes(bytes.bytes(length / width * width))
    }
    fn LLVMConstStructInContext(context: Context, fields: Array<Value>, count: c_uint, packed: bool) -> Value {
        let fields = fields.slice(count);
        context.tuple(&fields.iter().map(|field| field.ty).collect::<Vec<_>>(), packed).aggregate(fields)
    }
    fn LLVMConstStruct(fields: Array<Value>, count: c_uint, packed: bool) -> Value {
        LLVMConstStructInContext(Context::global(), fields, count, packed)
    }
    fn LLVMConstNamedStruct(ty: Type, fields: Array<Value>, count: c_uint) -> Value {
        ty.aggregate(fields.slice(count))
    }
    fn LLVMConstArray2(element: Type, elements: Array<Value>, length: u64) -> Value {
        let elements = elements.slice(length);
        // As in LLVM, numbers of one type make an array of that type, whatever the client says.
        let are_like = |first: &&Value| elements.iter().all(|each| each.ty == first.ty && each.as_bits().is_some());
        elements.first().filter(are_like).map_or(element, |first| first.ty).array(length).aggregate(elements)
    }
    fn LLVMConstArray(element: Type, elements: Array<Value>, length: c_uint) -> Value {
        LLVMConstArray2(element, elements, length.into())
    }
    fn LLVMConstVector(lanes: Array<Value>, count: c_uint) -> Value {
        let lanes = lanes.slice(count);
        lanes.first().expect("a vector needs a lane").ty.vector(count, false).aggregate(lanes)
    }
    fn LLVMGetAggregateElement(value: Value, index: c_uint) -> Option<Value> { value.element(index.into()) }
    fn LLVMGetElementAsConstant(value: Value, index: c_uint) -> Option<Value> { value.element(index.into()) }

    fn LLVMConstantPtrAuth(pointer: Value, key: Value, discriminator: Value, address: Value) -> Value {
        let deactivation = pointer.context().pointer(0).zero();
        pointer.ty.constant(Constant::PtrAuth, &[pointer, key, discriminator, address, deactivation])
    }
    fn LLVMGetConstantPtrAuthPointer(signed: Value) -> Option<Value> { signed.operand(0) }
    fn LLVMGetConstantPtrAuthKey(signed: Value) -> Option<Value> { signed.operand(1) }
    fn LLVMGetConstantPtrAuthDiscriminator(signed: Value) -> Option<Value> { signed.operand(2) }
    fn LLVMGetConstantPtrAuthAddrDiscriminator(signed: Value) -> Option<Value> { signed.operand(3) }

    fn LLVMBlockAddress(function: Value, block: Block) -> Value {
        function.ty.constant(Constant::BlockAddress, &[*block])
    }
    fn LLVMGetBlockAddressBasicBlock(address: Value) -> Option<Block> { address.operand(0)?.as_block() }
    fn LLVMGetBlockAddressFunction(address: Value) -> Option<Value> { address.operand(0)?.parent() }

    fn LLVMGetConstOpcode(value: Value) -> LLVMOpcode {
        value.as_expression().expect("the value is no expression").opcode
    }
    fn LLVMSizeOf(ty: Type) -> Value { offset(ty, &[ty.context.int_type(32).int(1)]) }
    fn LLVMAlignOf(ty: Type) -> Value {
        let int = |bits| ty.context.int_type(bits);
        offset(ty.context.tuple(&[int(1), ty], false), &[int(64).int(0), int(32).int(1)])
    }
    fn LLVMConstNeg(value: Value) -> Value { LLVMConstSub(value.ty.zero(), value) }
    fn LLVMConstNSWNeg(value: Value) -> Value { LLVMConstNSWSub(value.ty.zero(), value) }
    fn LLVMConstNUWNeg(value: Value) -> Value { LLVMConstNeg(value) }
    fn LLVMConstNot(value: Value) -> Value { LLVMConstXor(value, value.ty.int(-1)) }
    fn LLVMConstAdd(left: Value, right: Value) -> Value { binary(LLVMAdd, Flags::empty(), left, right) }
    fn LLVMConstNSWAdd(left: Value, right: Value) -> Value { binary(LLVMAdd, Flags::NSW, left, right) }
    fn LLVMConstNUWAdd(left: Value, right: Value) -> Value { binary(LLVMAdd, Flags::NUW, left, right) }
    fn LLVMConstSub(left: Value, right: Value) -> Value { binary(LLVMSub, Flags::empty(), left, right) }
    fn LLVMConstNSWSub(left: Value, right: Value) -> Value { binary(LLVMSub, Flags::NSW, left, right) }
    fn LLVMConstNUWSub(left: Value, right: Value) -> Value { binary(LLVMSub, Flags::NUW, left, right) }
    fn LLVMConstXor(left: Value, right: Value) -> Value { binary(LLVMXor, Flags::empty(), left, right) }
    fn LLVMConstGEP2(source: Type, base: Value, indices: Array<Value>, count: c_uint) -> Value {
        address(source, Flags::empty(), base, indices.slice(count))
    }
    fn LLVMConstInBoundsGEP2(source: Type, base: Value, indices: Array<Value>, count: c_uint) -> Value {
        address(source, IN_BOUNDS, base, indices.slice(count))
    }
    fn LLVMConstGEPWithNoWrapFlags(
        source: Type, base: Value, indices: Array<Value>, count: c_uint, flags: LLVMGEPNoWrapFlags,
    ) -> Value {
        address(source, address_flags(flags), base, indices.slice(count))
    }
    fn LLVMConstTrunc(value: Value, ty: Type) -> Value { fold::cast_expression(LLVMTrunc, value, ty) }
    fn LLVMConstPtrToInt(value: Value, ty: Type) -> Value { fold::cast_expression(LLVMPtrToInt, value, ty) }
    fn LLVMConstIntToPtr(value: Value, ty: Type) -> Value { fold::cast_expression(LLVMIntToPtr, value, ty) }
    fn LLVMConstBitCast(value: Value, ty: Type) -> Value { fold::cast_expression(LLVMBitCast, value, ty) }
    fn LLVMConstAddrSpaceCast(value: Value, ty: Type) -> Value { fold::cast_expression(LLVMAddrSpaceCast, value, ty) }
    fn LLVMConstPointerCast(value: Value, ty: Type) -> Value {
        fold::cast_expression(pointer_cast(value.ty, ty), value, ty)
    }
    fn LLVMConstTruncOrBitCast(value: Value, ty: Type) -> Value {
        if value.ty.scalar_bits() == ty.scalar_bits() { LLVMConstBitCast(value, ty) } else { LLVMConstTrunc(value, ty) }
    }
    fn LLVMConstExtractElement(vector: Value, index: Value) -> Value { constant(fold::extract_element(vector, index)) }
    fn LLVMConstInsertElement(vector: Value, element: Value, index: Value) -> Value {
        constant(fold::insert_element(vector, element, index))
    }
    fn LLVMConstShuffleVector(first: Value, second: Value, mask: Value) -> Value {
        constant(fold::shuffle(first, second, shuffle_mask(mask)))
    }

    fn LLVMGetInlineAsm(
        ty: Type, text: Text, text_length: usize, constraints: Text, constraints_length: usize, side_effects: bool,
        align_stack: bool, dialect: LLVMInlineAsmDialect, can_unwind: bool,
    ) -> Value {
        let (text, constraints) =
            (Name::new(text.bytes(text_length)), Name::new(constraints.bytes(constraints_length)));
        let intel_dialect = dialect == LLVMInlineAsmDialect::LLVMInlineAsmDialectIntel;
        Assembly { ty, text, constraints, side_effects, align_stack, intel_dialect, can_unwind }.into_value()
    }
    fn LLVMConstInlineAsm(ty: Type, text: Str, constraints: Str, side_effects: bool, align_stack: bool) -> Value {
        let (text, constraints) = (Name::new(text), Name::new(constraints));
        Assembly { ty, text, constraints, side_effects, align_stack, intel_dialect: false, can_unwind: false }
            .into_value()
    }
    fn LLVMGetInlineAsmAsmString(value: Value, length: Out<usize>) -> Text { assembly(value).text.lend(length) }
    fn LLVMGetInlineAsmConstraintString(value: Value, length: Out<usize>) -> Text {
        assembly(value).constraints.lend(length)
    }
    fn LLVMGetInlineAsmDialect(value: Value) -> LLVMInlineAsmDialect { in_c(assembly(value).intel_dialect.into()) }
    fn LLVMGetInlineAsmFunctionType(value: Value) -> Type { assembly(value).ty }
    fn LLVMGetInlineAsmHasSideEffects(value: Value) -> bool { assembly(value).side_effects }
    fn LLVMGetInlineAsmNeedsAlignedStack(value: Value) -> bool { assembly(value).align_stack }
    fn LLVMGetInlineAsmCanUnwind(value: Value) -> bool { assembly(value).can_unwind }
}
