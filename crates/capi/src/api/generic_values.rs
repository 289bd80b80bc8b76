//! The values that an engine passes to functions, and the code that makes such a call.

use irkit_ir::{Align, ApInt, FloatKind};

use super::arithmetic::LLVMBuildIntCast2;
use super::blocks::LLVMAppendBasicBlock;
use super::functions::LLVMAddFunction;
use super::globals::LLVMSetAlignment;
use super::memory::{LLVMBuildLoad2, LLVMBuildStore};
use crate::abi::*;
use crate::model::{Call, Position, Shape};

pub type GenericValue = Ref<GenericValueData>;

/// An integer, or the bits of a float or a pointer.
pub struct GenericValueData(pub ApInt);

/// The room for one value in the array that a [`caller`] takes.
pub type Slot = u128;

pub const CALLER: &[u8] = b"\x01irkit.caller";

/// How many bits a value of a type has in a slot, if it can be passed.
pub fn slot_bits(ty: Type) -> Result<u32, String> {
    match ty.shape {
        Shape::Pointer(_) => Ok(usize::BITS),
        Shape::Int(..=Slot::BITS) | Shape::Float(FloatKind::Single | FloatKind::Double) => Ok(ty.scalar_bits()),
        _ => Err("only integers of up to 128 bits, floats, doubles and pointers can be passed".into()),
    }
}

/// A module with a function `void (ptr callee, ptr slots)`. That calls a function which is declared as `function` is,
/// with the arguments in the slots, and leaves the result in the first.
pub fn caller(function: Value) -> Module {
    let (context, signature) = (function.context(), function.global().value_type.get());
    let (module, builder, pointer) = (Module::new(context, b"caller"), Builder::new(context), context.pointer(0));
    let caller = LLVMAddFunction(module, CALLER, context.void().function(&[pointer, pointer], false));
    builder.move_to(Position { block: Some(LLVMAppendBasicBlock(caller, b"")), ..Position::default() });
    let [callee, slots] = caller.global().arguments.borrow()[..] else { unreachable!("it has two parameters") };
    let slot_type = context.int_type(Slot::BITS);
    let aligned = |access| LLVMSetAlignment(access, Align::covering(align_of::<Slot>() as u64).bytes() as c_uint);

    let load = |(index, &ty): (i64, &Type)| {
        let slot = builder.address(slot_type, irkit_ir::Flags::empty(), slots, &[context.int_type(64).int(index)], b"");
        let value = LLVMBuildLoad2(builder, if ty.int_bits().is_some() { slot_type } else { ty }, slot, b"");
        aligned(value);
        LLVMBuildIntCast2(builder, value, ty, false, b"")
    };
    let arguments: Vec<Value> = (0..).zip(signature.parameters().iter()).map(load).collect();
    let call = builder.call(LLVMOpcode::LLVMCall, Call::new(signature, callee, &arguments), b"");
    let (convention, mut attributes) =
        (function.global().properties.borrow().convention, function.global().properties.borrow().attributes.clone());
    attributes.0.first_mut().map(Vec::clear);
    call.instruction().edit(|detail| detail.convention = convention);
    call.instruction().extras_mut().attributes = attributes;
    if !call.ty.is_void() {
        aligned(LLVMBuildStore(builder, call, slots));
    }
    builder.statement(LLVMOpcode::LLVMRet, &[]);
    builder.free();
    module
}

fn is_single(ty: Type) -> bool {
    match ty.float_kind() {
        Some(FloatKind::Single) => true,
        Some(FloatKind::Double) => false,
        _ => panic!("a generic value can be only a float or a double"),
    }
}

fn new(bits: ApInt) -> GenericValue {
    Ref::allocate(GenericValueData(bits))
}

api! { in "ExecutionEngine";
    fn LLVMCreateGenericValueOfInt(ty: Type, number: c_ulonglong, is_signed: bool) -> GenericValue {
        new(if is_signed {
            ApInt::from_i64(ty.scalar_bits(), number as i64)
        } else {
            ApInt::from_u64(ty.scalar_bits(), number)
        })
    }
    fn LLVMCreateGenericValueOfPointer(pointer: *mut c_void) -> GenericValue {
        new(ApInt::from_u64(usize::BITS, pointer as u64))
    }
    fn LLVMCreateGenericValueOfFloat(ty: Type, number: f64) -> GenericValue {
        new(ApInt::from_u64(
            ty.scalar_bits(),
            if is_single(ty) { (number as f32).to_bits().into() } else { number.to_bits() },
        ))
    }
    fn LLVMGenericValueIntWidth(value: GenericValue) -> c_uint { value.data().0.bits() }
    fn LLVMGenericValueToInt(value: GenericValue, is_signed: bool) -> c_ulonglong {
        if is_signed { value.data().0.sext(64).low_u64() } else { value.data().0.low_u64() }
    }
    fn LLVMGenericValueToPointer(value: GenericValue) -> *mut c_void { value.data().0.low_u64() as *mut c_void }
    fn LLVMGenericValueToFloat(ty: Type, value: GenericValue) -> f64 {
        let bits = value.data().0.low_u64();
        if is_single(ty) { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }
    fn LLVMDisposeGenericValue(value: Option<GenericValue>) { value.map(Ref::free); }
}
