//! What selection asks of a target.

use irkit_ir::{Access, Align, BinaryOp, Block, Body, CastOp, Inst, Op, PairOp, Type, Value};

use super::{CallParts, Selector};
use crate::isa::Isa;
use crate::isa::abi::Signature;
use crate::machine::{Address, VReg};

/// Defines `Lower` for a target: a [`Selector`] with copies of some of the target's fields, to which it adds its patterns
/// as methods. Only the crate that defines a type can do that, so it is a macro.
#[macro_export]
macro_rules! define_lower {
    ($isa:ty { $($field:ident: $type:ty),* }) => {
        pub struct Lower<'s, 'a> {
            pub selector: &'s mut $crate::select::Selector<'a>,
            $(pub $field: $type,)*
        }

        impl $isa {
            #[inline]
            pub(crate) fn lower<'s, 'a>(&self, selector: &'s mut $crate::select::Selector<'a>) -> Lower<'s, 'a> {
                Lower { selector, $($field: self.$field),* }
            }
        }

        impl<'a> std::ops::Deref for Lower<'_, 'a> {
            type Target = $crate::select::Selector<'a>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.selector
            }
        }

        impl std::ops::DerefMut for Lower<'_, '_> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.selector
            }
        }
    };
}

/// An instruction of legalized IR that is no access, call or branch.
#[derive(Clone, Copy)]
pub enum Computation<'a> {
    Integer(BinaryOp, Value, Value),
    Float(BinaryOp, Value, Value),
    Negate(Value),
    /// Of scalars or of a pair.
    Compare(Op, &'a [Value]),
    Convert(CastOp, Value),
    /// By a condition that is no vector.
    Select(Value, Value, Value),
    /// Any other whose result or first operand is a vector.
    Vector(Op, &'a [Value]),
    /// Any other on pairs. Its words are [`Selector::tuple_results`], unless it joins them.
    Pair(PairOp, &'a [Value]),
    /// A dynamic `alloca` of so many bytes, which keep the stack aligned.
    Allocate(Value),
}

impl Computation<'_> {
    #[inline]
    pub(super) fn of(body: &Body, inst: Inst) -> Computation<'_> {
        let (op, ty, operands) = (body[inst].op, body[inst].ty, body.operands(inst));
        match op {
            Op::Select if !body.type_of(operands[0]).is_vector() => {
                Computation::Select(operands[0], operands[1], operands[2])
            }
            Op::ExtractElement => Computation::Vector(op, operands),
            Op::Cast(CastOp::BitCast) if body.type_of(operands[0]).is_vector() => Computation::Vector(op, operands),
            _ if ty.is_vector() => Computation::Vector(op, operands),
            _ if op.is_compare() => Computation::Compare(op, operands),
            Op::Binary(op) if op.is_float() => Computation::Float(op, operands[0], operands[1]),
            Op::Binary(op) => Computation::Integer(op, operands[0], operands[1]),
            Op::FNeg => Computation::Negate(operands[0]),
            Op::Cast(op) => Computation::Convert(op, operands[0]),
            Op::Pair(op) => Computation::Pair(op, operands),
            Op::Alloca(_) => Computation::Allocate(operands[0]),
            op => unreachable!("legalized IR has no {}", op.name()),
        }
    }
}

/// Instruction selection. The [`Selector`] walks the function and calls these, which emit through it.
pub trait Lowering: Isa {
    /// Returns the instruction's value, unless it has none or [several](Selector::tuple_results), as do the next two.
    fn compute(&self, selector: &mut Selector, inst: Inst, computation: Computation) -> Option<VReg>;

    /// A call of an intrinsic.
    fn intrinsic(&self, selector: &mut Selector, inst: Inst) -> Option<VReg>;

    /// An atomic `load` or `store`, `cmpxchg`, `atomicrmw` or `fence`, or an access of a pair.
    fn atomic(&self, selector: &mut Selector, inst: Inst) -> Option<VReg>;

    /// A `store` that is not atomic.
    fn store_value(&self, selector: &mut Selector, value: Value, pointer: Value, access: Access);

    /// An integer of at most the word's width.
    fn integer(&self, selector: &mut Selector, ty: Type, value: i64) -> VReg;

    /// A constant float or vector.
    fn literal(&self, selector: &mut Selector, ty: Type, value: Value) -> VReg;

    /// The value of an address.
    fn address(&self, selector: &mut Selector, address: Address) -> VReg;

    fn load(&self, selector: &mut Selector, ty: Type, address: Address) -> VReg;

    /// The `load` instruction, for a target to which its alignment matters. The other loads are those of stack
    /// arguments and of the pieces of a copy.
    fn aligned_load(&self, selector: &mut Selector, ty: Type, address: Address, _align: Align) -> VReg {
        self.load(selector, ty, address)
    }

    fn store(&self, selector: &mut Selector, ty: Type, value: VReg, address: Address);

    /// An integer, extended to the type `to`.
    fn extend(&self, selector: &mut Selector, value: Value, signed: bool, to: Type) -> VReg;

    /// Takes the bits of a float to a general register, or from one, for a convention that passes arguments so.
    fn move_bits(&self, _selector: &mut Selector, _ty: Type, _value: VReg) -> VReg {
        unreachable!("the target passes floats in their own registers")
    }

    /// A word times a constant.
    fn multiply(&self, selector: &mut Selector, value: VReg, factor: i64) -> VReg;

    /// An index that is a word, times a stride, if the target can fold the index's definition into that.
    fn scaled_index(&self, _selector: &mut Selector, _index: Value, _stride: u64) -> Option<VReg> {
        None
    }

    /// The type to which `signext` and `zeroext` extend a narrower argument or result.
    fn extended_type(&self) -> Type;

    /// Branches to one of two blocks, or else falls to the end of the block and returns the other.
    fn branch(&self, selector: &mut Selector, condition: Value, if_true: Block, if_false: Block) -> Block;

    /// Jumps to the entry of a jump table whose number is in the word `index`.
    fn jump_through_table(&self, selector: &mut Selector, index: VReg, table: u32);

    /// Jumps to an address; `table` lists the blocks that it may be.
    fn jump_indirectly(&self, selector: &mut Selector, address: Value, table: u32);

    /// The call itself. Its stack arguments are stored already.
    fn call(&self, selector: &mut Selector, call: &CallParts);

    /// Returns these values, one for each of the signature's results and then the `sret` pointer if that is returned.
    fn ret(&self, selector: &mut Selector, signature: &Signature, values: &[VReg]);
}
