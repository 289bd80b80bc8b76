//! Instruction selection.
//!
//! An `i32` is computed by the instructions that extend their result by its sign, and [`extension`] knows which
//! registers are extended already. A float narrower than its register has all ones above it, as the hardware wants.

mod atomic;
mod build;
mod calls;
mod compare;
mod extension;
mod float;
mod integer;
mod intrinsics;
mod memory;
mod unaligned;

use build::{Lower, inst};
use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Effects, Reference, SymbolRef, VReg};
use irkit_codegen::select::{CallParts, Computation, Lowering, Selector};
use irkit_ir::{Access, Align, Block, Inst, Type, Value};

use crate::RiscVIsa;
use crate::rows::Code;

impl Lowering for RiscVIsa {
    fn compute(&self, selector: &mut Selector, inst: Inst, computation: Computation) -> Option<VReg> {
        let (ty, lower) = (selector.body[inst].ty, &mut self.lower(selector));
        Some(match computation {
            Computation::Select(condition, if_true, if_false) => lower.select(condition, if_true, if_false),
            Computation::Integer(op, left, right) => lower.integer_arithmetic(op, left, right),
            Computation::Float(op, left, right) => lower.float_arithmetic(op, left, right),
            Computation::Negate(value) => lower.on_floats(Code::FSGNJN, &[value, value]),
            Computation::Compare(op, operands) => lower.boolean(op, operands[0], operands[1]),
            Computation::Convert(op, value) => lower.convert(op, value, ty),
            Computation::Allocate(size) => lower.dynamic_alloca(size),
            Computation::Vector(..) | Computation::Pair(..) => unreachable!("no vector or pair is legal"),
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
        self.lower(selector).number(if ty == Type::I1 { value & 1 } else { value })
    }

    fn literal(&self, selector: &mut Selector, ty: Type, value: Value) -> VReg {
        self.lower(selector).float_literal(ty, value)
    }

    fn address(&self, selector: &mut Selector, address: Address) -> VReg {
        self.lower(selector).address_value(address)
    }

    fn load(&self, selector: &mut Selector, ty: Type, address: Address) -> VReg {
        self.lower(selector).load(ty, address)
    }

    fn aligned_load(&self, selector: &mut Selector, ty: Type, address: Address, align: Align) -> VReg {
        self.lower(selector).aligned_load(ty, address, align)
    }

    fn store(&self, selector: &mut Selector, ty: Type, value: VReg, address: Address) {
        self.lower(selector).store(ty, value, address);
    }

    fn extend(&self, selector: &mut Selector, value: Value, signed: bool, _: Type) -> VReg {
        self.lower(selector).extend(value, signed)
    }

    fn move_bits(&self, selector: &mut Selector, ty: Type, value: VReg) -> VReg {
        self.lower(selector).move_bits(ty, value)
    }

    fn multiply(&self, selector: &mut Selector, value: VReg, factor: i64) -> VReg {
        self.lower(selector).multiply_by(false, value, factor)
    }

    fn scaled_index(&self, selector: &mut Selector, index: Value, stride: u64) -> Option<VReg> {
        let amount = Some(stride).filter(|stride| stride.is_power_of_two())?.ilog2();
        self.lower(selector).shifted_field(index, amount)
    }

    fn extended_type(&self) -> Type {
        Type::I64
    }

    fn branch(&self, selector: &mut Selector, condition: Value, if_true: Block, if_false: Block) -> Block {
        self.lower(selector).branch(condition, if_true);
        if_false
    }

    fn jump_through_table(&self, selector: &mut Selector, index: VReg, table: u32) {
        let lower = &mut self.lower(selector);
        let start = lower.address_value(Address::of(Reference::Symbol(SymbolRef::Table(table))));
        let distance = lower.load(Type::I32, Address { index: Some(index), shift: 2, ..Address::at(start) });
        let target = lower.op(Code::ADD, &[distance, start]);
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
        selector.emit(inst(Code::RET), &signature.return_operands(values));
    }
}

impl Lower<'_, '_> {
    fn jump_to(&mut self, target: VReg, table: u32) {
        let mut jump = inst(Code::JR).referring_to(Reference::Targets(table));
        jump.effects |= Effects::BRANCH;
        self.build(jump, &[target], None);
    }
}
