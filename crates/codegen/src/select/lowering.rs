//! What selection asks of a target.

use irkit_ir::{Access, Align, Block, Inst, Type, Value};

use super::{CallParts, Selector};
use crate::isa::Isa;
use crate::isa::abi::Signature;
use crate::machine::{Address, VReg};

/// Instruction selection. The [`Selector`] walks the function and calls these, which emit through it.
pub trait Lowering: Isa {
    /// Any instruction that the methods below do not cover. Returns its value, unless it has none or
    /// [several](Selector::tuple_results), as do the next two.
    fn operation(&self, selector: &mut Selector, inst: Inst) -> Option<VReg>;

    /// A call of an intrinsic.
    fn intrinsic(&self, selector: &mut Selector, inst: Inst) -> Option<VReg>;

    /// An atomic `load` or `store`, `cmpxchg`, `atomicrmw` or `fence`, or a volatile access of a pair. Such a `store`
    /// has the high word after its pointer.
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
