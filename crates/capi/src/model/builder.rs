//! The instruction builder: a place in a block, and what each new instruction gets there.

use std::cell::Cell;

use irkit_ir::Flags;
use smallvec::SmallVec;

use super::layout::Sizes;
use super::{Block, Context, Detail, Metadata, Module, Name, TargetDataText, Type, Value, fold};
use crate::abi::LLVMOpcode::{self, *};
use crate::abi::Ref;

/// The number of the kind `!fpmath`.
const ACCURACY_KIND: u32 = 3;

pub type Builder = Ref<BuilderData>;

pub struct BuilderData {
    pub context: Context,
    pub position: Cell<Position>,
    pub location: Cell<Option<Metadata>>,
    pub accuracy: Cell<Option<Metadata>>,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub block: Option<Block>,
    /// `None` for the end of the block.
    pub next: Option<Value>,
    /// Instructions go before the debug records that stand at this place, and not after them.
    pub precedes_records: bool,
}

impl Builder {
    pub fn new(context: Context) -> Builder {
        let (position, location, accuracy) = Default::default();
        Ref::allocate(BuilderData { context, position, location, accuracy })
    }

    /// Before an instruction, the builder also takes over its location.
    pub fn move_to(self, position: Position) {
        self.position.set(position);
        position.next.inspect(|next| self.location.set(next.instruction().location.get()));
    }

    pub fn module(self) -> Option<Module> {
        self.position.get().block?.module()
    }

    #[track_caller]
    pub fn required_module(self) -> Module {
        self.module().expect("the builder is not in a block of a module")
    }

    /// By the layout of the builder's module, or else by the default one.
    #[inline]
    pub fn sizes(self, ty: Type) -> Sizes {
        self.module().map_or_else(|| TargetDataText::default().sizes(ty), |module| module.layout.sizes(ty))
    }

    pub fn give_location(self, instruction: Value) {
        self.location.get().inspect(|&location| instruction.instruction().location.set(Some(location)));
    }

    /// Moves an instruction to the builder's place.
    pub fn insert(self, instruction: Value, name: &[u8]) {
        let Position { block, next, .. } = self.position.get();
        instruction.place(block, next);
        self.finish(instruction, name);
    }

    #[inline]
    fn finish(self, instruction: Value, name: &[u8]) {
        if let Position { block: Some(block), next, precedes_records: false } = self.position.get() {
            instruction.attach_records(next.unwrap_or(*block).take_records(), true);
        }
        self.give_location(instruction);
        instruction.set_name(name);
    }

    pub fn build(self, opcode: LLVMOpcode, ty: Type, detail: Detail, operands: &[Value], name: &[u8]) -> Value {
        let (instruction, position) = (Value::new_instruction(opcode, ty, detail, operands), self.position.get());
        instruction.place_new(position.block, position.next);
        self.finish(instruction, name);
        if self.accuracy.get().is_some() && instruction.takes_fast_math_flags() {
            instruction.instruction().set_attachment(ACCURACY_KIND, self.accuracy.get());
        }
        instruction
    }

    #[inline]
    pub fn plain(self, opcode: LLVMOpcode, ty: Type, operands: &[Value], name: &[u8]) -> Value {
        self.build(opcode, ty, Detail::PLAIN, operands, name)
    }

    /// An instruction without a result.
    #[inline]
    pub fn statement(self, opcode: LLVMOpcode, operands: &[Value]) -> Value {
        self.plain(opcode, self.context.void(), operands, b"")
    }

    pub fn binary(self, opcode: LLVMOpcode, flags: Flags, left: Value, right: Value, name: &[u8]) -> Value {
        fold::binary(opcode, flags, left, right)
            .unwrap_or_else(|| self.build(opcode, left.ty, Detail { flags, ..Detail::PLAIN }, &[left, right], name))
    }

    pub fn cast(self, opcode: LLVMOpcode, value: Value, ty: Type, name: &[u8]) -> Value {
        fold::cast(opcode, value, ty).unwrap_or_else(|| self.plain(opcode, ty, &[value], name))
    }

    pub fn compare(self, predicate: fold::Predicate, left: Value, right: Value, name: &[u8]) -> Value {
        fold::compare(predicate, left, right).unwrap_or_else(|| {
            let (opcode, variant) = match predicate {
                fold::Predicate::Int(predicate) => (LLVMICmp, predicate as u8),
                fold::Predicate::Float(predicate) => (LLVMFCmp, predicate as u8),
            };
            let ty = left.ty.with_scalar(self.context.int_type(1));
            self.build(opcode, ty, Detail { variant, ..Detail::PLAIN }, &[left, right], name)
        })
    }

    pub fn address(self, source: Type, flags: Flags, base: Value, indices: &[Value], name: &[u8]) -> Value {
        let operands: SmallVec<[Value; 4]> = [base].into_iter().chain(indices.iter().copied()).collect();
        fold::address(source, flags, &operands).unwrap_or_else(|| {
            let detail = Detail { flags, ..Detail::PLAIN };
            let address = self.build(LLVMGetElementPtr, fold::address_type(&operands), detail, &operands, name);
            address.instruction().subject.set(Some(source));
            address
        })
    }

    /// A `call`, or with targets an `invoke` or a `callbr`.
    pub fn call(self, opcode: LLVMOpcode, call: Call, name: &[u8]) -> Value {
        assert!(call.ty.is_function(), "a call needs a function type");
        let bundled = call.bundles.iter().flat_map(|bundle| &bundle.operands);
        let (targets, arguments) = (call.targets.iter().map(|block| **block), call.arguments.iter().chain(bundled));
        let operands: SmallVec<[Value; 8]> = arguments.copied().chain(targets).chain([call.callee]).collect();
        let result = call.ty.parts()[0];
        let instruction = self.plain(opcode, result, &operands, name);
        instruction.instruction().subject.set(Some(call.ty));
        for bundle in call.bundles {
            instruction.instruction().extras_mut().bundles.push((bundle.tag.clone(), bundle.operands.len() as u32));
        }
        instruction
    }
}

pub type Bundle = Ref<BundleData>;

pub struct BundleData {
    pub tag: Name,
    pub operands: Vec<Value>,
}

pub struct Call<'a> {
    pub ty: Type,
    pub callee: Value,
    pub arguments: &'a [Value],
    pub bundles: &'a [Bundle],
    pub targets: &'a [Block],
}

impl<'a> Call<'a> {
    pub fn new(ty: Type, callee: Value, arguments: &'a [Value]) -> Call<'a> {
        Call { ty, callee, arguments, bundles: &[], targets: &[] }
    }
}
