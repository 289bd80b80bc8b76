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

pub use atomic::update_code;
pub use build::class_of_arg;
use build::{Lower, conditional, inst};
use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_codegen::select::{CallParts, Lowering, Selector};
use irkit_ir::{Access, Align, Block, Inst, Op, Type, Value};

use crate::ThumbIsa;
use crate::rows::Code;

impl ThumbIsa {
    #[inline]
    fn lower<'s, 'a>(&'s self, selector: &'s mut Selector<'a>) -> Lower<'s, 'a> {
        Lower { selector, thumb: self }
    }
}

/// A float is only ever loaded or stored as an argument here, but a word may be a piece of anything.
fn assumed_align(ty: Type, address: Address) -> Align {
    let is_argument = ty.is_float() || matches!(address.reference, Reference::Incoming | Reference::Outgoing);
    if is_argument { Align::covering(4).at_offset(address.offset as u64) } else { Align::ONE }
}

impl Lowering for ThumbIsa {
    fn operation(&self, selector: &mut Selector, inst: Inst) -> Option<VReg> {
        let (data, operands) = (&selector.body[inst], selector.body.operands(inst));
        let (lower, ty) = (&mut self.lower(selector), data.ty);
        Some(match data.op {
            _ if ty.is_struct() => {
                lower.pair_operation(inst);
                return None;
            }
            Op::Select => lower.select(operands[0], operands[1], operands[2]),
            Op::Binary(op) if op.is_float() => lower.float_arithmetic(op, operands[0], operands[1]),
            Op::Binary(op) => lower.integer_arithmetic(op, ty, operands[0], operands[1]),
            Op::FNeg => lower.float_operation(Code::FloatNegate, operands),
            Op::ICmp(_) | Op::FCmp(_) => lower.boolean(data.op, operands),
            Op::Cast(op) => lower.convert(op, operands, ty),
            Op::Alloca(_) => lower.dynamic_alloca(operands[0]),
            op => unreachable!("legalizing leaves no {}", op.name()),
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
