//! Functions, their parameters, and intrinsics.

use std::sync::OnceLock;

use irkit_ir::Intrinsic;

use crate::abi::*;
use crate::flat;
use crate::model::GlobalKind::Function;
use crate::model::{Kind, Name};

const PERSONALITY: usize = 0;
const PREFIX: usize = 1;
const PROLOGUE: usize = 2;

/// An intrinsic's id is its place in irkit's table, counted from 1.
fn id_of(intrinsic: Option<Intrinsic>) -> c_uint {
    intrinsic.map_or(0, |intrinsic| intrinsic as c_uint + 1)
}

fn intrinsic_of(id: c_uint) -> Intrinsic {
    Intrinsic::all().nth((id as usize).wrapping_sub(1)).unwrap_or_else(|| panic!("no intrinsic has the id {id}"))
}

fn signature(context: Context, intrinsic: Intrinsic, overloads: &[Type]) -> (Name, Type) {
    let (name, ty) =
        flat::intrinsic_signature(context, intrinsic, if intrinsic.is_overloaded() { overloads } else { &[] });
    (name, ty.unwrap_or_else(|| panic!("the types do not suit {}", intrinsic.name())))
}

/// The global of this name, which is declared as a function if there is none.
pub fn declare(module: Module, name: &[u8], ty: Type) -> Value {
    module.find(name).unwrap_or_else(|| add_function(module, name, ty))
}

pub fn declare_intrinsic(module: Module, intrinsic: Intrinsic, overloads: &[Type]) -> Value {
    let (name, ty) = signature(module.context, intrinsic, overloads);
    declare(module, &name, ty)
}

fn add_function(module: Module, name: &[u8], ty: Type) -> Value {
    let function = module.add_global(Function, name, ty, module.layout.facts().program_address_space);
    if let Some(intrinsic) = function.intrinsic() {
        let attributes = flat::intrinsic_attributes(intrinsic, ty);
        function.properties().attributes = attributes;
    }
    function
}

fn parameter(function: Value, number: usize) -> Option<Value> {
    function.global().arguments.borrow().get(number).copied()
}

pub fn number_of(argument: Value) -> usize {
    let Kind::Argument(number) = argument.kind else { panic!("the value is no argument") };
    number as usize
}

api! { in "Core";
    fn LLVMAddFunction(module: Module, name: Str, ty: Type) -> Value { add_function(module, name, ty) }
    fn LLVMGetOrInsertFunction(module: Module, name: Text, length: usize, ty: Type) -> Value {
        declare(module, name.bytes(length), ty)
    }
    fn LLVMGetNamedFunction(module: Module, name: Str) -> Option<Value> { module.find_of_kind(Function, name) }
    fn LLVMGetNamedFunctionWithLength(module: Module, name: Text, length: usize) -> Option<Value> {
        module.find_of_kind(Function, name.bytes(length))
    }
    fn LLVMGetFirstFunction(module: Module) -> Option<Value> { module.globals(Function).first() }
    fn LLVMGetLastFunction(module: Module) -> Option<Value> { module.globals(Function).last() }
    fn LLVMGetNextFunction(function: Value) -> Option<Value> { function.next() }
    fn LLVMGetPreviousFunction(function: Value) -> Option<Value> { function.previous() }
    fn LLVMDeleteFunction(function: Value) { function.delete() }

    fn LLVMGetFunctionCallConv(function: Value) -> c_uint { function.properties().convention.into() }
    fn LLVMSetFunctionCallConv(function: Value, convention: c_uint) {
        function.properties().convention = convention as u16;
    }
    fn LLVMGetGC(function: Value) -> Text { function.properties().gc.text_or_null() }
    fn LLVMSetGC(function: Value, name: Str) { function.properties().gc = Name::new(name) }
    fn LLVMHasPersonalityFn(function: Value) -> bool { function.operand(PERSONALITY).is_some() }
    fn LLVMGetPersonalityFn(function: Value) -> Option<Value> { function.operand(PERSONALITY) }
    fn LLVMSetPersonalityFn(function: Value, value: Option<Value>) { function.set_function_operand(PERSONALITY, value) }
    fn LLVMHasPrefixData(function: Value) -> bool { function.operand(PREFIX).is_some() }
    fn LLVMGetPrefixData(function: Value) -> Option<Value> { function.operand(PREFIX) }
    fn LLVMSetPrefixData(function: Value, data: Option<Value>) { function.set_function_operand(PREFIX, data) }
    fn LLVMHasPrologueData(function: Value) -> bool { function.operand(PROLOGUE).is_some() }
    fn LLVMGetPrologueData(function: Value) -> Option<Value> { function.operand(PROLOGUE) }
    fn LLVMSetPrologueData(function: Value, data: Option<Value>) { function.set_function_operand(PROLOGUE, data) }

    fn LLVMCountParams(function: Value) -> c_uint { function.global().arguments.borrow().len() as c_uint }
    fn LLVMGetParams(function: Value, parameters: Array<Value>) {
        parameters.fill(function.global().arguments.borrow().iter().copied());
    }
    fn LLVMGetParam(function: Value, number: c_uint) -> Option<Value> { parameter(function, number as usize) }
    fn LLVMGetParamParent(argument: Value) -> Option<Value> { argument.parent() }
    fn LLVMGetFirstParam(function: Value) -> Option<Value> { parameter(function, 0) }
    fn LLVMGetLastParam(function: Value) -> Option<Value> { function.global().arguments.borrow().last().copied() }
    fn LLVMGetNextParam(argument: Value) -> Option<Value> { parameter(argument.parent()?, number_of(argument) + 1) }
    fn LLVMGetPreviousParam(argument: Value) -> Option<Value> {
        parameter(argument.parent()?, number_of(argument).checked_sub(1)?)
    }

    /// Only the intrinsics that all targets have can be found. Those of one target are declared by their names.
    fn LLVMLookupIntrinsicID(name: Text, length: usize) -> c_uint { id_of(Intrinsic::from_name(name.bytes(length))) }
    fn LLVMGetIntrinsicID(function: Value) -> c_uint { id_of(function.intrinsic()) }
    fn LLVMIntrinsicIsOverloaded(id: c_uint) -> bool { intrinsic_of(id).is_overloaded() }
    fn LLVMGetIntrinsicDeclaration(module: Module, id: c_uint, overloads: Array<Type>, count: usize) -> Value {
        declare_intrinsic(module, intrinsic_of(id), overloads.slice(count))
    }
    fn LLVMIntrinsicGetType(context: Context, id: c_uint, overloads: Array<Type>, count: usize) -> Type {
        signature(context, intrinsic_of(id), overloads.slice(count)).1
    }
    fn LLVMIntrinsicGetName(id: c_uint, length: Out<usize>) -> Text {
        static NAMES: OnceLock<Vec<Name>> = OnceLock::new();
        let names = NAMES.get_or_init(|| Intrinsic::all().map(|intrinsic| Name::new(intrinsic.name())).collect());
        names[intrinsic_of(id) as usize].lend(length)
    }
    fn LLVMIntrinsicCopyOverloadedName(
        id: c_uint, overloads: Array<Type>, count: usize, length: Out<usize>,
    ) -> Message {
        let (intrinsic, overloads) = (intrinsic_of(id), overloads.slice(count));
        let mangled = overloads.first().map(|first| flat::intrinsic_signature(first.context, intrinsic, overloads).0);
        let name = mangled.unwrap_or_else(|| Name::new(intrinsic.name()));
        length.set(name.len());
        Message::new(name)
    }
    fn LLVMIntrinsicCopyOverloadedName2(
        _module: Module, id: c_uint, overloads: Array<Type>, count: usize, length: Out<usize>,
    ) -> Message {
        LLVMIntrinsicCopyOverloadedName(id, overloads, count, length)
    }
}
