//! Instruction selection. It picks rows of 32 bits; which of them become narrow is decided after allocation.
//!
//! Integers narrower than 32 bits are computed in 32, and a constant of such a type is zero-extended.

mod atomic;
mod build;
mod calls;
mod compare;
mod float;
mod integer;
mod intrinsics;
mod memory;
mod pairs;

pub use build::registers_of;
use build::{conditional, inst};
use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_codegen::select::{CallParts, Computation, Lowering, Selector};
use irkit_ir::{Access, Align, Block, CastOp, Inst, PairOp, Type, Value};

use crate::ThumbIsa;
use crate::rows::Code;

/// A float is only ever loaded or stored as an argument here, but a word may be a piece of anything.
fn assumed_align(ty: Type, address: Address) -> Align {
    let is_argument = ty.is_float() || matches!(address.reference, Reference::Incoming | Reference::Outgoing);
    if is_argument { Align::covering(4).at_offset(address.offset as u64) } else { Align::ONE }
}

impl Lowering for ThumbIsa {
    fn compute(&self, selector: &mut Selector, inst: Inst, computation: Computation) -> Option<VReg> {
        let (ty, lower) = (selector.body[inst].ty, &mut self.lower(selector));
        Some(match computation {
            Computation::Pair(PairOp::Join, words) => lower.convert(CastOp::BitCast, words, ty),
            Computation::Pair(op, operands) => {
                lower.pair_operation(inst, op, operands);
                return None;
            }
            Computation::Select(condition, if_true, if_false) => lower.select(condition, if_true, if_false),
            Computation::Integer(op, left, right) => lower.integer_arithmetic(op, ty, left, right),
            Computation::Float(op, left, right) => lower.float_arithmetic(op, left, right),
            Computation::Negate(value) => lower.float_operation(Code::FloatNegate, &[value]),
            Computation::Compare(op, operands) => lower.boolean(op, operands),
            Computation::Convert(op, value) => lower.convert(op, &[value], ty),
            Computation::Allocate(size) => lower.dynamic_alloca(size),
            Computation::Vector(..) => unreachable!("no vector is legal"),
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
        self.lower(selector).number(value as i32 & integer::mask_of(ty))
    }

    fn literal(&self, selector: &mut Selector, ty: Type, value: Value) -> VReg {
        self.lower(selector).literal(ty, value)
    }

    fn address(&self, selector: &mut Selector, address: Address) -> VReg {
        self.lower(selector).address_value(address)
    }

    fn load(&self, selector: &mut Selector, ty: Type, address: Address) -> VReg {
        self.lower(selector).load(ty, address, assumed_align(ty, address))
    }

    fn aligned_load(&self, selector: &mut Selector, ty: Type, address: Address, align: Align) -> VReg {
        self.lower(selector).load(ty, address, align)
    }

    fn store(&self, selector: &mut Selector, ty: Type, value: VReg, address: Address) {
        self.lower(selector).store(ty, value, address, assumed_align(ty, address));
    }

    fn extend(&self, selector: &mut Selector, value: Value, signed: bool, _: Type) -> VReg {
        self.lower(selector).extend(value, signed)
    }

    fn multiply(&self, selector: &mut Selector, value: VReg, factor: i64) -> VReg {
        self.lower(selector).multiply(value, factor as i32)
    }

    fn extended_type(&self) -> Type {
        Type::I32
    }

    fn branch(&self, selector: &mut Selector, condition: Value, if_true: Block, if_false: Block) -> Block {
        let holds = self.lower(selector).test(condition);
        selector.emit(conditional(inst(Code::BranchIf, 0), holds).referring_to(Reference::Block(if_true)), &[]);
        if_false
    }

    fn jump_through_table(&self, selector: &mut Selector, index: VReg, table: u32) {
        self.lower(selector).emit_all(
            inst(Code::JumpThroughTable, 0).referring_to(Reference::Targets(table)),
            &[],
            &[index],
        );
    }

    fn jump_indirectly(&self, selector: &mut Selector, address: Value, table: u32) {
        let target = selector.reg(address);
        self.lower(selector).emit_all(
            inst(Code::JumpIndirect, 0).referring_to(Reference::Targets(table)),
            &[],
            &[target],
        );
    }

    fn call(&self, selector: &mut Selector, call: &CallParts) {
        self.lower(selector).call(call);
    }

    fn ret(&self, selector: &mut Selector, signature: &Signature, values: &[VReg]) {
        self.lower(selector).ret(signature, values);
    }
}
