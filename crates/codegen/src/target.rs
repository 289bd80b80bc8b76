//! What the shared back end asks of a target.

use irkit_emit::{Format, Platform};
use irkit_ir::{Access, Align, AttrSet, Block, Builder, DataLayout, Inst, Intrinsic, Module, Op, Type, Value};
use irkit_platform::Machine;

use crate::abi::{Convention, Passing, Piece, Signature};
use crate::assembler::{Assembler, Verbatim};
use crate::compare_elimination::FlagFacts;
use crate::machine::{Address, MachineFunction, MachineInst, PReg, RegClass, RegisterFile, Units, VReg};
use crate::select::{CallParts, Selector};
use crate::settings::Settings;
use crate::{Result, Unsupported};

/// What holds for a whole module.
pub trait Target: Sync {
    fn data_layout(&self) -> &'static str;

    fn platform(&self) -> Platform;

    fn format(&self) -> Format {
        Format::Elf
    }

    fn unwinding(&self) -> Unwinding {
        Unwinding::Dwarf
    }

    /// The tags and values of ARM's build attributes.
    fn build_attributes(&self, _module: &Module) -> Vec<(u8, u8)> {
        Vec::new()
    }

    /// The alignment of functions: the least that works, and the one that runs best.
    fn function_align(&self) -> (Align, Align);

    /// Directives that assembly text starts with.
    fn preamble(&self, _module: &Module) -> String {
        String::new()
    }

    /// What follows a name in assembly text to give a [word](crate::machine::SymbolRef::Word) this relocation.
    fn word_suffix(&self, _kind: u32) -> &'static str {
        ""
    }

    /// The shortest instruction that does nothing.
    fn nop(&self) -> Verbatim;

    /// For ELF's note of properties: each type with its bits.
    fn properties(&self, _settings: &Settings) -> Vec<(u32, u32)> {
        Vec::new()
    }

    /// The instruction set of a function with these attributes, none of which the table of support refuses.
    fn isa(&self, machine: &Machine, attrs: AttrSet, settings: &Settings) -> Result<Box<dyn Isa>>;
}

/// What is too rare to deserve selection, and becomes inline assembly.
#[derive(Clone, Copy)]
pub enum Snippet {
    /// Takes the buffer of `__builtin_setjmp` and returns an `i32`. It destroys every register that is allocated.
    SetJump,
    /// Takes that buffer.
    LongJump,
    /// Returns the stack guard, where the target does not select `llvm.stackguard`.
    Guard,
    /// One for trampolines or the floating-point environment. The latter first take the address of 32 bytes: for the
    /// rounding mode they are scratch, and otherwise they hold the environment.
    Intrinsic(Intrinsic),
    /// An access of a legal type in a [segment](Isa::is_segment). It takes the address and then any values, and a
    /// `cmpxchg` returns only the old value.
    SegmentAccess { op: Op, ty: Type, space: u32 },
}

/// The tables by which exceptions find their handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unwinding {
    Dwarf,
    /// ARM's exception handling ABI.
    Ehabi,
    /// None for unwinding: a function registers its handlers, and `longjmp` reaches them.
    Sjlj,
}

/// Facts about a machine that never depend on a function.
#[derive(Clone, Copy)]
pub struct MachineFacts {
    /// The integer type of a general register. Every power of two from `i8` up to it is legal, and so is `i1`.
    pub word: Type,
    pub stack_align: Align,
    /// The prologue aligns the stack to this by force, whatever the caller did.
    pub forced_align: Option<Align>,
    pub registers: RegisterFile,
    /// The largest shift that an address can apply to its index.
    pub max_index_shift: u8,
    /// The widest type in which small copies of memory are made; it may be accessed at any alignment.
    pub copy_unit: Type,
    pub va_list_size: u64,
    /// Where a landing pad finds the exception and its selector.
    pub exception_registers: [PReg; 2],
    /// What an indirect tail call needs for its target after the epilogue.
    pub tail_call_scratch: Units,
}

/// The instruction set of one function.
pub trait Isa: Abi + Lowering + Encoding {
    fn facts(&self) -> &MachineFacts;

    /// `None` if the type is not legal. The bits of a register past those of its integer type are undefined.
    ///
    /// A vector of `i1` may be legal if a wider one of as many lanes is. Its lanes are then all ones or all zeros.
    fn class_of(&self, ty: Type) -> Option<RegClass>;

    /// Whether [`Lowering::operation`] handles an operation on legal types: `ty` is its result's and `source` its first
    /// operand's. Legalizing rewrites what it does not.
    ///
    /// These are handled without asking: plain loads and stores, phis, `getelementptr` on scalars, `add`, `sub`, `mul`,
    /// `and`, `or` and `xor` of integers, compares of `i32` and wider, and casts among integers and pointers. A target
    /// with vectors must handle `extractelement` and `insertelement` at constant indices.
    ///
    /// Two questions are not about valid IR: a `bitcast` of a mask to an `i32` with zeros above its lanes, and a
    /// conversion between vectors of different lengths, of the lanes that both have.
    fn selects(&self, op: Op, ty: Type, source: Type) -> bool;

    /// Like [`selects`](Self::selects), for an intrinsic. `source` is `void` if it has no arguments.
    ///
    /// Every target handles `umul.fix` and `smul.fix` of words by the word's width: the high half of the product.
    fn selects_intrinsic(&self, intrinsic: Intrinsic, ty: Type, source: Type) -> bool;

    /// Whether selection handles a call of one of the target's own intrinsics, which has this function type.
    fn selects_own_intrinsic(&self, _name: &[u8], _ty: Type) -> bool {
        false
    }

    /// Whether a shift of each lane of a legal vector by one [amount](crate::select::uniform_lane) is handled, even if
    /// others are not.
    fn selects_uniform_shift(&self, _op: Op, _ty: Type, _is_constant: bool) -> bool {
        false
    }

    /// Whether a `shufflevector` from and to the legal type `ty` is handled with these lanes.
    fn selects_shuffle(&self, _ty: Type, _lanes: &[Option<u32>]) -> bool {
        false
    }

    /// Without one, only empty inline assembly is accepted, and an [`Opcode::Assembly`](crate::machine::Opcode::Assembly)
    /// is written as nothing.
    fn syntax(&self) -> Option<&dyn crate::inline_asm::Syntax> {
        None
    }

    /// The alignment of hot loops, which must not exceed the best one of functions.
    fn loop_align(&self) -> Align {
        Align::ONE
    }

    /// Whether [`Encoding::emit`] heeds [`Frame::setup`](crate::machine::Frame::setup).
    fn can_shrink_wrap(&self) -> bool {
        false
    }

    /// Whether an operation on integers of two words is handled with each operand as its two words, the low one first.
    /// Such a result is a [tuple](Selector::tuple_results). This is asked for `add`, `sub`, `mul`, `icmp`, an atomic
    /// `load`, a volatile `load` or `store`, and a `bitcast` from or to a legal float. For a shift it says that `fshl` and `fshr` are one instruction.
    fn selects_pair(&self, _op: Op) -> bool {
        false
    }

    /// Whether an atomic `load` of a vector of two words is handled.
    fn loads_vectors_atomically(&self) -> bool {
        false
    }

    /// Whether the addresses of a space count from a segment register.
    fn is_segment(&self, _space: u32) -> bool {
        false
    }

    /// The template and the constraints.
    fn snippet(&self, _snippet: Snippet) -> Option<(String, String)> {
        None
    }

    /// Whether a profiler's routine of this name has a convention of its own, so that [`Encoding::emit`] calls it.
    fn calls_before_prologue(&self, _routine: &[u8]) -> bool {
        false
    }

    /// The target's own name for one of libgcc's routines, and its convention if that is not the usual one. What stands
    /// for a comparison of floats returns whether that holds.
    fn runtime_routine(&self, _name: &str) -> Option<(&'static str, irkit_ir::CallingConv)> {
        None
    }
}

pub trait Abi {
    /// How a value that is no aggregate travels. Legal integers and pointers are direct without asking.
    fn passing(&self, ty: Type, convention: Convention, is_result: bool, layout: &DataLayout) -> Result<Passing>;

    /// Gives the results their locations, or returns false if they must go through memory.
    fn assign_results(&self, convention: Convention, results: &mut [Piece]) -> bool;

    /// Gives the parameters their locations and completes the signature.
    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()>;

    /// Whether a convention's callees take their arguments off the stack, which makes its tail calls certain.
    fn callee_pops(&self, _convention: Convention) -> bool {
        false
    }

    /// The type in which a piece that is no integer is stored among the stack arguments.
    fn type_on_stack(&self, piece: &Piece) -> Type {
        piece.ty
    }

    /// Builds the `va_arg` instruction from plain ones, without branches.
    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value>;
}

/// Instruction selection. The [`Selector`] walks the function and calls these, which emit through it.
pub trait Lowering {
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

/// What is done with machine instructions.
pub trait Encoding {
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

    /// Lays the frame out and writes the whole function, prologue and epilogues included.
    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> std::result::Result<(), Unsupported>;
}
