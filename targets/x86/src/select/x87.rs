//! `x86_fp80`. A whole expression is computed on the x87 stack, which its leaves reach through memory. That stack is
//! empty between expressions, and so needs no allocator.

use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower};
use super::float::in_literal;
use crate::abi::STACK_ALIGN;
use crate::registers::VECTOR;
use crate::rows::Code;

/// How deep an expression is followed. It takes one more of the eight registers for each level.
const MAX_DEPTH: u32 = 5;

enum Step {
    Push(Type, Input),
    Run(Code),
}

pub fn x87_row(op: BinaryOp) -> Code {
    match op {
        BinaryOp::FAdd => Code::X87Add,
        BinaryOp::FSub => Code::X87Sub,
        BinaryOp::FMul => Code::X87Multiply,
        _ => Code::X87Divide,
    }
}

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

    /// The operands and the row of an `x86_fp80` that is computed for nothing else. Widening takes no row.
    fn inner_operation(&self, value: Value) -> Option<(SmallVec<[Value; 2]>, Option<Code>)> {
        let (op, operands) =
            self.sole_use(value).filter(|_| self.is_optimizing && self.type_of(value) == Type::X86_FP80)?;
        let code = match op {
            Op::Binary(op) => Some(x87_row(op)),
            Op::FNeg => Some(Code::X87Negate),
            Op::Cast(CastOp::FPExt | CastOp::SIToFP) => None,
            _ => return None,
        };
        Some((operands.into(), code))
    }

    fn plan_push(&mut self, value: Value, depth: u32, steps: &mut Vec<Step>) {
        if let Some((operands, code)) = self.inner_operation(value).filter(|_| depth > 0) {
            operands.into_iter().for_each(|operand| self.plan_push(operand, depth - 1, steps));
            return steps.extend(code.map(Step::Run));
        }
        let source = match self.foldable_load(value) {
            Some(pointer) => self.memory_at(pointer),
            None if value.is_constant() && self.type_of(value).is_float() => in_literal(value),
            None => self.reg(value).into(),
        };
        steps.push(Step::Push(self.type_of(value), source));
    }

    /// Pushes values and runs instructions on them.
    pub fn on_x87(&mut self, values: &[Value], codes: &[Code]) {
        // Finding an address may take a call, which needs the stack empty.
        let mut steps = Vec::new();
        values.iter().for_each(|&value| self.plan_push(value, MAX_DEPTH, &mut steps));
        for step in steps.into_iter().chain(codes.iter().copied().map(Step::Run)) {
            match step {
                Step::Push(ty, source) => self.push_x87(ty, source),
                Step::Run(code) => self.act(code, 0, &[]),
            }
        }
    }

    /// Pops the result of an expression straight to where it is stored. Returns whether the value is one.
    pub fn store_from_x87(&mut self, value: Value, pointer: Value) -> bool {
        let is_computed = self.inner_operation(value).is_some();
        if is_computed {
            let place = self.memory_at(pointer);
            self.on_x87(&[value], &[]);
            self.act(Code::X87Store, 0, &[place]);
        }
        is_computed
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
