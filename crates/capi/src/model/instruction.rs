//! Instructions. Their operands are in LLVM's order, which differs from that of the flat IR:
//!
//! | Opcode | Operands | Beside them |
//! |---|---|---|
//! | `br` | target; or condition, if false, if true | |
//! | `switch` | value, default, targets | the cases, as labels |
//! | `phi` | values | the blocks, as labels |
//! | `call`, `invoke`, `callbr` | arguments, bundle operands, targets, callee | |
//! | `catchswitch` | parent, unwind target if there is one, handlers | |
//! | `catchpad`, `cleanuppad` | arguments, parent | |
//! | `shufflevector` | first, second | the mask, as a label |
//! | `extractvalue`, `insertvalue` | aggregate, member | the indices |

use std::cell::{self, Cell, OnceCell, RefCell};
use std::ops::Range;

use irkit_ir::{Align, Flags, Ordering, TailKind};

use super::record::Records;
use super::{Attachments, Attributes, Block, DEBUG_KIND, Kind, Metadata, Name, Type, Value};
use crate::abi::LLVMOpcode::{self, *};

pub struct Instruction {
    pub opcode: LLVMOpcode,
    pub detail: Cell<Detail>,
    /// The type that is allocated, indexed into or called.
    pub subject: Cell<Option<Type>>,
    pub location: Cell<Option<Metadata>>,
    extras: OnceCell<Box<RefCell<Extras>>>,
}

/// The small parts of an instruction. Each opcode reads those that it has.
#[derive(Clone, Copy)]
pub struct Detail {
    pub flags: Flags,
    pub convention: u16,
    pub tail: TailKind,
    /// The index of a predicate, or of the operation of an `atomicrmw`, among those of `irkit-ir`.
    pub variant: u8,
    pub align: Align,
    pub volatile: bool,
    pub ordering: Ordering,
    pub failure_ordering: Ordering,
    /// The number that the context has for the `syncscope`.
    pub scope: u8,
    /// A `cmpxchg` is `weak`, a `landingpad` a `cleanup`, an `alloca` is `inalloca`, or a `catchswitch` has a target.
    pub is_marked: bool,
    pub is_swift_error: bool,
}

impl Detail {
    pub const SINGLE_THREAD: u8 = 0;
    pub const SYSTEM: u8 = 1;

    pub const PLAIN: Detail = Detail {
        flags: Flags::empty(),
        convention: 0,
        tail: TailKind::None,
        variant: 0,
        align: Align::ONE,
        volatile: false,
        ordering: Ordering::NotAtomic,
        failure_ordering: Ordering::NotAtomic,
        scope: Detail::SYSTEM,
        is_marked: false,
        is_swift_error: false,
    };
}

/// The parts that most instructions lack.
#[derive(Default)]
pub struct Extras {
    /// Values that are not operands, and so not uses.
    pub labels: Vec<Value>,
    pub indices: Vec<u32>,
    pub attributes: Attributes,
    /// The tag of each operand bundle, and how many operands it has.
    pub bundles: Vec<(Name, u32)>,
    /// Without `!dbg`.
    pub attachments: Attachments,
    pub(super) records: Records,
}

impl Instruction {
    #[inline]
    pub fn extras(&self) -> Option<cell::Ref<'_, Extras>> {
        self.extras.get().map(|extras| extras.borrow())
    }

    /// Reads a part of the extras, which is its default if there are none.
    pub fn extra<T: Default>(&self, read: impl FnOnce(&Extras) -> T) -> T {
        self.extras().map(|extras| read(&extras)).unwrap_or_default()
    }

    pub fn extras_mut(&self) -> cell::RefMut<'_, Extras> {
        self.extras.get_or_init(Box::default).borrow_mut()
    }

    pub fn reset_extras(&self) {
        self.extras.get().map(|extras| extras.take());
    }

    pub fn edit(&self, change: impl FnOnce(&mut Detail)) {
        let mut detail = self.detail.get();
        change(&mut detail);
        self.detail.set(detail);
    }

    pub fn attachment(&self, kind: u32) -> Option<Metadata> {
        let found = if kind == DEBUG_KIND { self.location.get() } else { self.extras()?.attachments.get(kind) };
        found.map(Metadata::resolved)
    }

    pub fn set_attachment(&self, kind: u32, node: Option<Metadata>) {
        if kind == DEBUG_KIND { self.location.set(node) } else { self.extras_mut().attachments.set(kind, node) }
    }
}

impl Value {
    /// An instruction in no list. It must be given to [`place_new`](Self::place_new).
    #[inline]
    pub fn new_instruction(opcode: LLVMOpcode, ty: Type, detail: Detail, operands: &[Value]) -> Value {
        let (subject, location, extras) = Default::default();
        let instruction = Instruction { opcode, detail: Cell::new(detail), subject, location, extras };
        Value::new(ty, Kind::Instruction(instruction), operands)
    }

    #[inline]
    #[track_caller]
    pub fn instruction(self) -> &'static Instruction {
        self.as_instruction().expect("the value is no instruction")
    }

    #[inline]
    pub fn opcode(self) -> Option<LLVMOpcode> {
        self.as_instruction().map(|instruction| instruction.opcode)
    }

    #[inline]
    pub fn is(self, opcode: LLVMOpcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_terminator(self) -> bool {
        matches!(self.opcode(), Some(LLVMRet | LLVMBr | LLVMSwitch | LLVMIndirectBr | LLVMInvoke | LLVMUnreachable))
            || matches!(self.opcode(), Some(LLVMCallBr | LLVMResume | LLVMCleanupRet | LLVMCatchRet | LLVMCatchSwitch))
    }

    pub fn takes_fast_math_flags(self) -> bool {
        match self.opcode() {
            Some(LLVMFNeg | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem) => true,
            Some(LLVMFPTrunc | LLVMFPExt | LLVMFCmp) => true,
            Some(LLVMPHI | LLVMSelect | LLVMCall) => self.ty.is_float_math(),
            _ => false,
        }
    }

    /// The callee of a call, or the parent of a pad.
    pub fn last_operand(self) -> Option<Value> {
        self.operand(self.operand_count().checked_sub(1)?)
    }

    /// The operands that are successors.
    pub fn successor_range(self) -> Range<usize> {
        let count = self.operand_count();
        let is_block = |&index: &usize| self.operand(index).is_none_or(|operand| operand.as_block().is_some());
        match self.opcode() {
            Some(LLVMBr) if count == 1 => 0..1,
            Some(LLVMBr | LLVMSwitch | LLVMIndirectBr | LLVMCleanupRet | LLVMCatchRet | LLVMCatchSwitch) => 1..count,
            Some(LLVMInvoke) => count - 3..count - 1,
            Some(LLVMCallBr) => count - 1 - (0..count - 1).rev().take_while(is_block).count()..count - 1,
            _ => 0..0,
        }
    }

    /// Which operand a successor is.
    pub fn successor_index(self, number: u32) -> usize {
        let mut range = self.successor_range();
        let found = if self.is(LLVMBr) { range.nth_back(number as usize) } else { range.nth(number as usize) };
        found.expect("the instruction has no successor of that number")
    }

    /// Of a call or a pad.
    pub fn argument_count(self) -> usize {
        let bundled: u32 = self.instruction().extra(|extras| extras.bundles.iter().map(|bundle| bundle.1).sum());
        self.operand_count() - 1 - self.successor_range().len() - bundled as usize
    }

    /// Puts an instruction that is in no list into a block, before `next` or at the end, or else among the orphans.
    #[inline]
    pub fn place_new(self, block: Option<Block>, next: Option<Value>) {
        let Some(block) = block else { return self.context().orphans.insert(self, None) };
        block.instructions().insert(self, next);
        self.parent.set(Some(*block));
        self.enter_symbol_table();
    }

    /// Moves an instruction into a block, before `next` or to the end.
    pub fn place(self, block: Option<Block>, next: Option<Value>) {
        if next != Some(self) {
            self.unlink();
            self.place_new(block, next);
        }
    }

    /// A copy without a name and without debug records, in no block.
    pub fn clone_instruction(self) -> Value {
        let original = self.instruction();
        let copy = Value::new_instruction(original.opcode, self.ty, original.detail.get(), &[]);
        copy.set_operands(self.operands());
        copy.instruction().subject.set(original.subject.get());
        copy.instruction().location.set(original.location.get());
        if let Some(extras) = original.extras() {
            *copy.instruction().extras_mut() = Extras {
                labels: extras.labels.clone(),
                indices: extras.indices.clone(),
                attributes: extras.attributes.clone(),
                bundles: extras.bundles.clone(),
                attachments: extras.attachments.clone(),
                records: Records::default(),
            };
        }
        copy.place_new(None, None);
        copy
    }
}
