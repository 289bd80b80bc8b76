//! Instruction selection.
//!
//! Integers narrower than 32 bits are computed in 32. An `x86_fp80` lives in an `xmm` register as its bytes.

mod address;
mod atomic;
mod bitwise;
mod build;
mod calls;
mod carries;
mod compare;
mod float;
mod fused;
mod integer;
mod intrinsics;
mod lanes;
mod lanewise;
mod lengths;
mod masks;
mod own;
mod partial;
mod permute;
mod products;
mod ranges;
mod shuffle;
mod vector;
mod x87;

pub use build::size_of;
use build::{Input, Lower};

use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Effects, Reference, SymbolRef, VReg};
use irkit_codegen::select::{CallParts, Computation, Lowering, Selector};
use irkit_ir::{Access, BinaryOp, Block, CastOp, Inst, Op, PairOp, Type, Value};
pub use lanewise::{conversion_row, lanewise_row};
pub use lengths::{has_row, vector_length};
pub use own::Plan;
pub use shuffle::Shuffle;
pub use vector::shift_row;

use crate::X86Isa;
use crate::rows::Code;

impl Lowering for X86Isa {
    fn compute(&self, selector: &mut Selector, inst: Inst, computation: Computation) -> Option<VReg> {
        let (ty, lower) = (selector.body[inst].ty, &mut self.lower(selector));
        Some(match computation {
            Computation::Vector(Op::Binary(op), &[left, right]) | Computation::Float(op, left, right)
                if op.is_float()
                    && let Some(sum) =
                        lower.at_length(vector_length(ty), |lower| lower.contracted(inst, op, left, right)) =>
            {
                sum
            }
            Computation::Convert(CastOp::BitCast, value) => lower.bitcast(value, ty),
            Computation::Vector(op, operands) => lower.vector(inst, op, operands),
            Computation::Select(condition, if_true, if_false) => lower.select(condition, if_true, if_false),
            Computation::Pair(op, words) => {
                let (PairOp::Binary(op), &[a, b, c, d]) = (op, words) else { unreachable!("the table has no {op:?}") };
                lower.pair_arithmetic(inst, op, [a, b], [c, d]);
                return None;
            }
            Computation::Integer(BinaryOp::Add, ..)
                if lower.is_optimizing
                    && let Some(sum) = lower.tested_sum(inst) =>
            {
                sum
            }
            Computation::Integer(op, left, right) => lower.integer_arithmetic(op, ty, left, right),
            Computation::Float(op, left, right) => lower.float_arithmetic(op, ty, left, right),
            Computation::Negate(value) => lower.negate_float(value),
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
        let lower = &mut self.lower(selector);
        if !access.is_plain() || !lower.store_from_x87(value, pointer) {
            lower.store_value(value, pointer, access);
        }
    }

    fn integer(&self, selector: &mut Selector, ty: Type, value: i64) -> VReg {
        self.lower(selector).number(ty, value)
    }

    fn literal(&self, selector: &mut Selector, ty: Type, value: Value) -> VReg {
        self.lower(selector).literal(ty, value)
    }

    fn address(&self, selector: &mut Selector, address: Address) -> VReg {
        self.lower(selector).address_value(address)
    }

    fn load(&self, selector: &mut Selector, ty: Type, address: Address) -> VReg {
        self.lower(selector).load(ty, address)
    }

    fn store(&self, selector: &mut Selector, ty: Type, value: VReg, address: Address) {
        self.lower(selector).store(ty, value, address);
    }

    fn extend(&self, selector: &mut Selector, value: Value, signed: bool, to: Type) -> VReg {
        self.lower(selector).extend(value, signed, size_of(to).max(4))
    }

    fn multiply(&self, selector: &mut Selector, value: VReg, factor: i64) -> VReg {
        self.lower(selector).multiply(8, value, factor)
    }

    fn extended_type(&self) -> Type {
        Type::I32
    }

    fn branch(&self, selector: &mut Selector, condition: Value, if_true: Block, if_false: Block) -> Block {
        self.lower(selector).branch(condition, if_true, if_false)
    }

    fn jump_through_table(&self, selector: &mut Selector, index: VReg, table: u32) {
        let lower = &mut self.lower(selector);
        let start = lower.address_value(Address::of(Reference::Symbol(SymbolRef::Table(table))));
        let distance = lower.op(
            Code::SignExtendLong,
            8,
            &[Input::at(Address { index: Some(index), shift: 2, ..Address::at(start) })],
        );
        let target = lower.sum(8, start, distance);
        lower.jump_to(target, table);
        if lower.symbols.settings.marks_branch_targets {
            lower.function.insts.last_mut().expect("there is a jump").condition = crate::emit::IS_UNTRACKED;
        }
    }

    fn jump_indirectly(&self, selector: &mut Selector, address: Value, table: u32) {
        let target = selector.reg(address);
        self.lower(selector).jump_to(target, table);
    }

    fn call(&self, selector: &mut Selector, call: &CallParts) {
        self.lower(selector).call(call);
    }

    fn ret(&self, selector: &mut Selector, signature: &Signature, values: &[VReg]) {
        self.lower(selector).ret(signature, values);
    }
}

impl Lower<'_, '_> {
    fn vector(&mut self, inst: Inst, op: Op, operands: &[Value]) -> VReg {
        let ty = self.body[inst].ty;
        self.length = vector_length(ty);
        let result = match (op, operands) {
            (Op::ExtractElement, &[vector, index]) => self.extract_element(vector, index),
            (Op::InsertElement, &[vector, element, index]) => {
                self.build_vector(inst).unwrap_or_else(|| self.insert_element(vector, element, index))
            }
            (Op::ShuffleVector, &[first, second, mask]) => self.shuffle_vector(first, second, mask),
            (Op::Cast(CastOp::BitCast), &[value]) => self.bitcast(value, ty),
            _ => self.vector_operation(op, ty, operands),
        };
        self.as_result(result, ty)
    }
    fn jump_to(&mut self, target: VReg, table: u32) {
        let mut jump = build::inst(Code::JumpIndirect, 0).referring_to(Reference::Targets(table));
        jump.effects |= Effects::BRANCH;
        self.build(jump, &[target.into()], &[]);
    }
}
