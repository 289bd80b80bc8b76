//! `x86_fp80`. Each operation pushes its operands on the x87 stack through memory and pops its result, so that stack is
//! empty between operations and needs no allocator.

use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower};
use super::float::in_literal;
use crate::abi::STACK_ALIGN;
use crate::registers::VECTOR;
use crate::rows::Code;

/// The rows that push a type from memory, and that pop to it.
fn transfers(ty: Type) -> [Code; 2] {
    match ty {
        Type::FLOAT => [Code::X87LoadFloat, Code::X87StoreFloat],
        Type::DOUBLE => [Code::X87LoadDouble, Code::X87StoreDouble],
        Type::X86_FP80 => [Code::X87Load, Code::X87Store],
        _ => [Code::X87LoadInteger, Code::X87StoreInteger],
    }
}

/// The type in which a value goes to and from the scratch slot, which has room for a whole register.
fn as_spilled(ty: Type) -> Type {
    if ty == Type::X86_FP80 { Type::vector(Type::I64, 2) } else { ty }
}

impl Lower<'_, '_> {
    fn scratch(&mut self) -> Address {
        Address::of(Reference::Slot(self.function.frame.scratch_slot(32, STACK_ALIGN)))
    }

    /// Only ten bytes may be touched.
    pub fn load_extended(&mut self, address: Address) -> VReg {
        let significand = self.op(Code::FloatLoad, 8, &[Input::at(address)]);
        let significand = self.as_class(significand, VECTOR);
        self.op(Code::Insert16, 0, &[significand.into(), Input::at(address.plus(8)), Input::Number(4)])
    }

    pub fn store_extended(&mut self, value: VReg, address: Address) {
        let exponent = self.with_number(Code::Extract16, 0, value, 4);
        self.act(Code::FloatStore, 8, &[Input::at(address), value.into()]);
        self.act(Code::Store, 2, &[Input::at(address.plus(8)), exponent.into()]);
    }

    pub fn push_x87(&mut self, ty: Type, mut source: Input) {
        if let Input::Register(value) = source {
            let scratch = self.scratch();
            self.store(as_spilled(ty), value, scratch);
            source = Input::at(scratch);
        }
        self.act(transfers(ty)[0], 0, &[source]);
    }

    pub fn pop_x87(&mut self, ty: Type) -> VReg {
        let scratch = self.scratch();
        self.act(transfers(ty)[1], 0, &[Input::at(scratch)]);
        self.load(as_spilled(ty), scratch)
    }

    /// Pushes values and runs instructions on them.
    pub fn on_x87(&mut self, values: &[Value], codes: &[Code]) {
        // Finding an address may take a call, which needs the stack empty.
        let source = |&value: &Value| match self.foldable_load(value) {
            Some(pointer) => self.memory_at(pointer),
            None if value.is_constant() && self.type_of(value).is_float() => in_literal(value),
            None => self.reg(value).into(),
        };
        let sources: SmallVec<[Input; 2]> = values.iter().map(source).collect();
        values.iter().zip(sources).for_each(|(&value, source)| self.push_x87(self.type_of(value), source));
        codes.iter().for_each(|&code| self.act(code, 0, &[]));
    }

    pub fn through_x87(&mut self, values: &[Value], codes: &[Code], result: Type) -> VReg {
        self.on_x87(values, codes);
        self.pop_x87(result)
    }

    /// Converts to `i64` with the rounding mode switched towards zero.
    pub fn truncate_extended(&mut self, value: Value) -> VReg {
        const TOWARDS_ZERO: i64 = 0xc00;
        self.on_x87(&[value], &[]);
        let [usual, truncating] = [16, 20].map(|offset| self.scratch().plus(offset));
        self.act(Code::X87StoreControl, 0, &[Input::at(usual)]);
        let control = self.load(Type::I16, usual);
        let control = self.with_number(Code::OrNumber, 4, control, TOWARDS_ZERO);
        self.store(Type::I16, control, truncating);
        self.act(Code::X87LoadControl, 0, &[Input::at(truncating)]);
        let result = self.pop_x87(Type::I64);
        self.act(Code::X87LoadControl, 0, &[Input::at(usual)]);
        result
    }
}
