//! Instruction selection. Integers narrower than 32 bits are computed in 32.

mod atomic;
mod bits;
mod build;
mod calls;
mod compare;
mod float;
mod integer;
mod intrinsics;
mod lanes;
mod memory;
mod own;
mod vector;

use build::{Lower, inst, size_of};
use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Reference, SymbolRef, VReg};
use irkit_codegen::select::{CallParts, Computation, Lowering, Selector};
use irkit_ir::{Access, Align, BinaryOp, Block, Inst, PairOp, Type, Value};

use crate::AArch64Isa;
use crate::rows::Code;

impl Lowering for AArch64Isa {
    fn compute(&self, selector: &mut Selector, inst: Inst, computation: Computation) -> Option<VReg> {
        let (ty, lower) = (selector.body[inst].ty, &mut self.lower(selector));
        Some(match computation {
            Computation::Pair(PairOp::Join, operands) => lower.join(operands[0], operands[1]),
            Computation::Pair(op, operands) => {
                match op {
                    PairOp::Split => lower.split(inst, operands[0]),
                    _ => lower.with_carry(op == PairOp::Binary(BinaryOp::Add), inst),
                }
                return None;
            }
            Computation::Vector(op, operands) => lower.vector_operation(op, ty, operands),
            Computation::Select(condition, if_true, if_false) => lower.select(condition, [if_true, if_false], ty),
            Computation::Integer(op, ..) => lower.integer_arithmetic(op, inst),
            Computation::Float(op, left, right) => lower.float_arithmetic(op, left, right),
            Computation::Negate(value) => lower.negate(value),
            Computation::Compare(..) => lower.boolean(inst),
            Computation::Convert(op, value) => lower.convert(op, value, ty),
            Computation::Allocate(size) => lower.dynamic_alloca(size),
        })
    }

    fn intrinsic(&self, selector: &mut Selector, inst: Inst) -> Option<VReg> {
        self.lower(selector).intrinsic(inst)
    }

    fn atomic(&self, selector: &mut Selector, inst: Inst) -> Option<VReg> {
        self.lower(selector).atomic(inst)
    }

    fn store_value(&self, selector: &mut Selector, value: Value, pointer: Value, access: Access) {
        self.lower(selector).store_value(value, pointer, access);
    }

    fn integer(&self, selector: &mut Selector, ty: Type, value: i64) -> VReg {
        self.lower(selector).number(size_of(ty), if ty == Type::I1 { value & 1 } else { value })
    }

    fn literal(&self, selector: &mut Selector, ty: Type, value: Value) -> VReg {
        let lower = &mut self.lower(selector);
        if ty.is_vector() { lower.vector_literal(ty, value) } else { lower.float_literal(ty, value) }
    }

    fn address(&self, selector: &mut Selector, address: Address) -> VReg {
        self.lower(selector).address_value(address)
    }

    fn load(&self, selector: &mut Selector, ty: Type, address: Address) -> VReg {
        self.lower(selector).load(ty, address)
    }

    fn aligned_load(&self, selector: &mut Selector, ty: Type, address: Address, _: Align) -> VReg {
        self.lower(selector).load_once(ty, address)
    }

    fn store(&self, selector: &mut Selector, ty: Type, value: VReg, address: Address) {
        self.lower(selector).store(ty, value, address);
    }

    fn extend(&self, selector: &mut Selector, value: Value, signed: bool, to: Type) -> VReg {
        self.lower(selector).extend(value, signed, to)
    }

    fn multiply(&self, selector: &mut Selector, value: VReg, factor: i64) -> VReg {
        self.lower(selector).multiply(8, value, factor)
    }

    fn scaled_index(&self, selector: &mut Selector, index: Value, stride: u64) -> Option<VReg> {
        self.lower(selector).scaled_index(index, stride)
    }

    fn extended_type(&self) -> Type {
        Type::I32
    }

    fn branch(&self, selector: &mut Selector, condition: Value, if_true: Block, if_false: Block) -> Block {
        self.lower(selector).branch(condition, if_true);
        if_false
    }

    fn jump_through_table(&self, selector: &mut Selector, index: VReg, table: u32) {
        let lower = &mut self.lower(selector);
        let start = lower.address_value(Address::of(Reference::Symbol(SymbolRef::Table(table))));
        let distance = lower.access_once(
            Code::LoadSigned,
            4,
            None,
            Address { index: Some(index), shift: 2, ..Address::at(start) },
        );
        let target = lower.op(Code::Add, 8, &[start, distance.expect("a load has a result")]);
        lower.jump_to(target, table);
    }

    fn jump_indirectly(&self, selector: &mut Selector, address: Value, table: u32) {
        let target = selector.reg(address);
        self.lower(selector).jump_to(target, table);
    }

    fn call(&self, selector: &mut Selector, call: &CallParts) {
        self.lower(selector).call(call);
    }

    fn ret(&self, selector: &mut Selector, signature: &Signature, values: &[VReg]) {
        selector.emit(inst(Code::Return, 0), &signature.return_operands(values));
    }
}

impl Lower<'_, '_> {
    fn jump_to(&mut self, target: VReg, table: u32) {
        self.build(inst(Code::Jump, 0).referring_to(Reference::Targets(table)), &[target]);
    }
}
