//! What the steps may know about the instruction set of a function: its facts, what is legal, and its conventions.
//!
//! A target also chooses instructions, as a `select::Lowering`, and writes them, as an `encode::Encoding`.

pub mod abi;
mod constraints;
mod flags;
mod legality;
pub mod rows;
mod shapes;
pub(crate) mod template;

pub use abi::Abi;
pub(crate) use constraints::allowed;
pub use constraints::{Allowed, Constraints, Staging, codes, tie};
pub use flags::{FlagFacts, Flags};
use irkit_ir::{Align, Intrinsic, Op, PairOp, Type};
pub use legality::{Legality, Operation, Types};
pub(crate) use shapes::copy_pieces;
pub use shapes::{fills_128_bits, shuffle_lanes, uniform_lane};

use crate::machine::{MachineFunction, MachineInst, PReg, RegClass, RegisterFile, Units};

/// What is too rare to deserve selection, and becomes inline assembly.
#[derive(Clone, Copy)]
pub enum Snippet {
    /// Takes the buffer of `__builtin_setjmp` and returns an `i32`. It destroys every register that is allocated.
    SetJump,
    /// Takes that buffer.
    LongJump,
    /// Follows a call, and tells Objective-C's runtime that the caller retains the result at once.
    ResultMarker,
    /// Returns the stack guard, where the target does not select `llvm.stackguard`.
    Guard,
    /// One for trampolines or the floating-point environment. The latter first take the address of 32 bytes: for the
    /// rounding mode they are scratch, and otherwise they hold the environment.
    Intrinsic(Intrinsic),
    /// An access of a legal type in a [segment](Isa::is_segment). It takes the address and then any values, and a
    /// `cmpxchg` returns only the old value.
    SegmentAccess { op: Op, ty: Type, space: u32 },
}

#[derive(Clone, Copy)]
pub struct VectorFacts {
    /// The bits of the shortest legal vector, and of the longest. Each power of two between them is legal too.
    pub shortest: u32,
    pub longest: u32,
    /// A legal vector of `i1` has one bit for each lane, and a `bitcast` converts it to and from an `i32` or an `i64`.
    /// Otherwise it has whole lanes, of at least a byte, that fill the shortest vector.
    pub has_mask_registers: bool,
}

impl VectorFacts {
    /// One length, and no mask registers.
    pub const fn of_length(bits: u32) -> VectorFacts {
        VectorFacts { shortest: bits, longest: bits, has_mask_registers: false }
    }
}

/// Facts about a machine that never depend on a function.
#[derive(Clone, Copy)]
pub struct MachineFacts {
    /// The integer type of a general register. Every power of two from `i8` up to it is legal, and so is `i1`.
    pub word: Type,
    pub stack_align: Align,
    /// The prologue aligns the stack to this by force, whatever the caller did.
    pub forced_align: Option<Align>,
    /// A frame can be aligned up to this for its slots, if the body does not move the stack pointer. That takes the
    /// frame pointer. For stricter ones, legalizing enlarges the `alloca` and rounds its address.
    pub realigns_up_to: Align,
    pub registers: RegisterFile,
    pub vectors: VectorFacts,
    /// The largest shift that an address can apply to its index.
    pub max_index_shift: u8,
    /// The widest type in which small copies of memory are made; it may be accessed at any alignment.
    pub copy_unit: Type,
    /// Selection cuts an access that is not aligned into pieces, so joining narrow ones gains nothing.
    pub needs_alignment: bool,
    pub va_list_size: u64,
    /// Where a landing pad finds the exception and its selector.
    pub exception_registers: [PReg; 2],
    /// What an indirect tail call needs for its target after the epilogue.
    pub tail_call_scratch: Units,
}

impl MachineFacts {
    /// The shortest vector, if copies are made in longer ones.
    pub(crate) fn shorter_copy_unit(&self) -> Type {
        let is_long = self.copy_unit.primitive_bits() > Some(self.vectors.shortest.into());
        if is_long { Type::vector(Type::I64, self.vectors.shortest / 64) } else { self.copy_unit }
    }
}

/// The instruction set of one function.
pub trait Isa: Abi + Instructions {
    fn facts(&self) -> &MachineFacts;

    /// `None` if the type is not legal. The bits of a register past those of its integer type are undefined.
    ///
    /// A vector of `i1` may be legal if a wider one of as many lanes is. Its lanes are then all ones or all zeros.
    fn class_of(&self, ty: Type) -> Option<RegClass>;

    fn legality(&self) -> &Legality;

    /// Whether selection handles a call of one of the target's own intrinsics, which has this function type.
    /// `constant` gives the value of an argument that is a constant integer.
    fn selects_own_intrinsic(&self, _name: &[u8], _ty: Type, _constant: &dyn Fn(usize) -> Option<i64>) -> bool {
        false
    }

    /// Whether one of those intrinsics treats each half of its long vectors alone, so that it can be called for each.
    fn is_done_by_halves(&self, _name: &[u8]) -> bool {
        false
    }

    /// Whether a `shufflevector` from the legal type `ty` to a legal one is handled with these lanes.
    fn selects_shuffle(&self, _ty: Type, _lanes: &[Option<u32>]) -> bool {
        false
    }

    /// What the constraints of inline assembly mean.
    fn constraints(&self) -> &dyn Constraints;

    /// The alignment of hot loops, which must not exceed the best one of functions.
    fn loop_align(&self) -> Align {
        Align::ONE
    }

    /// The lines that code is fetched in, if a short loop is slower for lying in two.
    fn fetch_line(&self) -> Align {
        Align::ONE
    }

    /// Whether `Encoding::emit` heeds [`Frame::setup`](crate::machine::Frame::setup).
    fn can_shrink_wrap(&self) -> bool {
        false
    }

    /// Whether an `i32` is at home in a word that repeats its sign, even if it is unsigned. Runtime routines then take it
    /// so, and a `zext nneg` is done so.
    fn keeps_words_signed(&self) -> bool {
        false
    }

    /// Whether the addresses of a space count from a segment register.
    fn is_segment(&self, _space: u32) -> bool {
        false
    }

    /// The template and the constraints that stand for an intrinsic which is neither selected nor done by halves.
    fn spell_own_intrinsic(
        &self,
        _name: &[u8],
        _ty: Type,
        _constant: &dyn Fn(usize) -> Option<i64>,
    ) -> Option<(String, String)> {
        None
    }

    /// The template and the constraints.
    fn snippet(&self, _snippet: Snippet) -> Option<(String, String)> {
        None
    }

    /// Whether a profiler's routine of this name has a convention of its own, so that `Encoding::emit` calls it.
    fn calls_before_prologue(&self, _routine: &[u8]) -> bool {
        false
    }

    /// The target's own name for one of libgcc's routines, and its convention if that is not the usual one. What stands
    /// for a comparison of floats returns whether that holds.
    fn runtime_routine(&self, _name: &str) -> Option<(&'static str, irkit_ir::CallingConv)> {
        None
    }
}

/// Questions to the table of legality. `ty` is the type of the result and `source` that of the first operand.
impl dyn Isa + '_ {
    #[inline]
    pub(crate) fn selects(&self, op: Op, ty: Type, source: Type) -> bool {
        self.legality().has_op(op, ty, source)
    }

    pub(crate) fn selects_intrinsic(&self, intrinsic: Intrinsic, ty: Type, source: Type) -> bool {
        self.legality().has(intrinsic, ty, source)
    }

    pub(crate) fn selects_pair(&self, op: PairOp) -> bool {
        self.selects(Op::Pair(op), Type::VOID, Type::VOID)
    }

    /// A shift of each lane by one amount.
    pub(crate) fn selects_uniform_shift(&self, op: Op, ty: Type, is_constant: bool) -> bool {
        let has = |operation| self.legality().has(operation, ty, ty);
        matches!(op, Op::Binary(op) if has(Operation::UniformShift(op)) || is_constant && has(Operation::ConstantShift(op)))
    }
}

/// What the steps after selection ask about machine instructions.
pub trait Instructions {
    /// Checks an instruction of the target's table against its row: operands, classes and ranges.
    fn check(&self, function: &MachineFunction, inst: &MachineInst) -> std::result::Result<(), String>;

    /// The number by which a debugger knows a register of a class, if one stands for all of it.
    fn dwarf_register(&self, class: RegClass, register: PReg) -> Option<u16>;

    /// The mnemonic of a row, for messages.
    fn mnemonic(&self, row: u16) -> &'static str;

    /// Makes a conditional branch go where it did not. Returns false if it cannot.
    fn invert_branch(&self, inst: &mut MachineInst) -> bool;

    /// What compare elimination must know. Without it, every compare stays.
    fn flag_facts(&self) -> Option<&dyn FlagFacts> {
        None
    }
}
