//! From the blocks and instructions of a function to a flat body.

use irkit_ir::entity::Table;
use irkit_ir::{
    self as ir, Access, Alloca, Body, CallSiteData, CallingConv, DebugRecord, FloatPredicate, GlobalId, Inst,
    IntPredicate, MetadataOperand, NodeKind, Op, RmwOp, Symbol,
};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::abi::LLVMOpcode::*;
use crate::model::{Constant, Content, Detail, Field, Instruction, Kind, Metadata, Value};

/// The object that each argument, instruction and block of a body came from.
#[derive(Default)]
pub struct Locals {
    pub arguments: usize,
    /// The arguments come first.
    pub insts: Table<Inst, Value>,
    pub blocks: Table<ir::Block, Value>,
}

pub struct BodyLowering<'l> {
    lowering: &'l mut Lowering,
    pub body: Body,
    /// Where values from elsewhere are put, so that they are printed with their names.
    pub guest_block: Option<ir::Block>,
    /// The function, for messages.
    name: Symbol,
    values: FxHashMap<Value, ir::Value>,
    locals: Locals,
    operands: Vec<ir::Value>,
}

impl Lowering {
    pub(super) fn body(&mut self, id: GlobalId, function: Value) -> (Body, Locals) {
        let mut lowering = BodyLowering::new(self, id);
        function.global().arguments.borrow().iter().for_each(|&argument| lowering.add_argument(argument));
        lowering.add_blocks(function.global().blocks.iter());
        (lowering.body, lowering.locals)
    }
}

impl<'l> BodyLowering<'l> {
    pub fn new(lowering: &'l mut Lowering, id: GlobalId) -> Self {
        let (body, name) = (lowering.flat.new_body(id), lowering.flat[id].name());
        let (values, locals, operands) = Default::default();
        Self { lowering, body, guest_block: None, name, values, locals, operands }
    }

    fn enter(&mut self, object: Value, flat: ir::Value) {
        self.values.insert(object, flat);
        if self.lowering.keeps_local_names && !object.name().is_empty() {
            self.body.set_name(flat, &object.name());
        }
    }

    fn add_argument(&mut self, argument: Value) {
        let inst = self.locals.insts.push(argument);
        self.locals.arguments += 1;
        self.enter(argument, inst.into());
    }

    /// Instructions get their ids first and their operands afterwards, since those may come later.
    pub fn add_blocks(&mut self, blocks: impl Iterator<Item = Value>) {
        for object in blocks {
            let block = self.body.add_block();
            self.locals.blocks.push(object);
            self.enter(object, block.into());
            if object.users().any(|user| user.as_constant() == Some(&Constant::BlockAddress)) {
                self.body.labels_mut().push((self.lowering.label(object), block));
            }
            let instructions = object.as_block().expect("a function holds blocks").instructions();
            instructions.iter().for_each(|instruction| _ = self.add_instruction(block, instruction));
        }
        for inst in self.locals.insts.keys().skip(self.body.arguments().len()) {
            self.complete(inst, self.locals.insts[inst]);
        }
    }

    pub fn add_instruction(&mut self, block: ir::Block, instruction: Value) -> Inst {
        let inst = self.body.push(block, Op::Vacant, self.lowering.ty(instruction.ty), &[]);
        self.locals.insts.push(instruction);
        self.enter(instruction, inst.into());
        inst
    }

    pub fn complete(&mut self, inst: Inst, object: Value) {
        let instruction = object.instruction();
        let op = self.operation(instruction, object.operand_count());
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        operands.extend(object.operands().map(|operand| self.value(operand)));
        self.arrange(instruction, &mut operands);
        self.body.redefine(inst, op, &operands);
        self.operands = operands;

        self.body[inst].flags = instruction.detail.get().flags & op.allowed_flags(self.body[inst].ty);
        self.body[inst].location = instruction.location.get().map(|location| self.lowering.node(location));
        if let Some(extras) = instruction.extras() {
            self.body.set_attachments(inst, &self.lowering.attachments(&extras.attachments));
            for record in object.records() {
                let operands = record.operands.borrow().iter().map(|&operand| self.metadata(operand)).collect();
                let location = self.lowering.node(record.location);
                self.body.debug_records_mut(inst).push(DebugRecord { kind: record.kind, operands, location });
            }
        }
    }

    fn operation(&mut self, instruction: &Instruction, operand_count: usize) -> Op {
        let Detail { variant, align, volatile, ordering, is_marked, .. } = instruction.detail.get();
        let scope = match instruction.detail.get().scope {
            Detail::SYSTEM => Symbol::EMPTY,
            number => Symbol::new(self.lowering.known.context.sync_scopes.name(number.into()).unwrap_or_default()),
        };
        let access = Access { align, volatile, ordering, scope };
        let subject = instruction.subject.get().map_or(ir::Type::VOID, |ty| self.lowering.ty(ty));
        match instruction.opcode {
            LLVMBr if operand_count == 3 => Op::CondBr,
            LLVMCall => Op::Call(self.call_site(instruction, subject)),
            LLVMInvoke => Op::Invoke(self.call_site(instruction, subject)),
            LLVMCallBr => Op::CallBr(self.call_site(instruction, subject)),
            LLVMCatchSwitch => Op::CatchSwitch { unwinds_to_caller: !is_marked },
            LLVMLandingPad => Op::LandingPad { cleanup: is_marked },
            LLVMICmp => Op::ICmp(IntPredicate::ALL[usize::from(variant)]),
            LLVMFCmp => Op::FCmp(FloatPredicate::ALL[usize::from(variant)]),
            LLVMAlloca => {
                let swifterror = instruction.detail.get().is_swift_error;
                Op::Alloca(Alloca { ty: subject, align, inalloca: is_marked, swifterror })
            }
            LLVMLoad => Op::Load(access),
            LLVMStore => Op::Store(access),
            LLVMFence => Op::Fence { ordering, scope },
            LLVMAtomicCmpXchg => {
                Op::CmpXchg { access, failure: instruction.detail.get().failure_ordering, weak: is_marked }
            }
            LLVMAtomicRMW => Op::AtomicRmw(RmwOp::ALL[usize::from(variant)], access),
            LLVMGetElementPtr => Op::GetElementPtr(subject),
            opcode => opcode.plain_operation().expect("an instruction has an opcode of LLVM's"),
        }
    }

    fn call_site(&mut self, call: &Instruction, function_type: ir::Type) -> ir::CallSite {
        let Detail { convention, tail, .. } = call.detail.get();
        // A client may mark an `invoke`, where it means nothing.
        let tail = if call.opcode == LLVMCall { tail } else { ir::TailKind::None };
        let mut site = CallSiteData { convention: CallingConv(convention), tail, ..CallSiteData::new(function_type) };
        if let Some(extras) = call.extras() {
            site.attrs = self.lowering.attributes(&extras.attributes);
            site.bundles =
                extras.bundles.iter().map(|(tag, len)| ir::Bundle { tag: Symbol::new(tag), len: *len }).collect();
        }
        site.intern()
    }

    /// Turns operands in LLVM's order into those of the flat IR.
    fn arrange(&mut self, instruction: &Instruction, operands: &mut Vec<ir::Value>) {
        let mut label = |label: &Value| match instruction.opcode {
            // A block is no operand of a phi and may have been deleted, so nothing but its address is looked at.
            LLVMPHI => self.values.get(label).copied().unwrap_or_else(|| self.stray(None)),
            _ => self.value(Some(*label)),
        };
        let mut labels = || instruction.extra(|extras| extras.labels.iter().map(&mut label).collect::<Vec<_>>());
        match instruction.opcode {
            LLVMBr if operands.len() == 3 => operands.swap(1, 2),
            LLVMCall | LLVMInvoke | LLVMCallBr | LLVMCatchPad | LLVMCleanupPad => operands.rotate_right(1),
            LLVMCatchSwitch if instruction.detail.get().is_marked => operands[1..].rotate_left(1),
            LLVMPHI => *operands = operands.iter().zip(labels()).flat_map(|(&value, block)| [value, block]).collect(),
            LLVMSwitch => {
                let targets = operands.split_off(2);
                operands.extend(labels().into_iter().zip(targets).flat_map(<[ir::Value; 2]>::from));
            }
            LLVMShuffleVector => operands.extend(labels()),
            LLVMExtractValue | LLVMInsertValue => instruction.extra(|extras| {
                let constants = &self.lowering.flat.constants;
                operands.extend(extras.indices.iter().map(|&index| constants.int(ir::Type::I32, index.into())));
            }),
            _ => {}
        }
    }

    #[inline]
    pub fn value(&mut self, value: Option<Value>) -> ir::Value {
        if let Some(&known) = value.and_then(|value| self.values.get(&value)) {
            return known;
        }
        match value.map(|value| (value, &value.data().kind)) {
            Some((value, Kind::Constant(_) | Kind::Global(_))) => self.lowering.constant(value),
            Some((_, &Kind::Metadata(metadata))) => {
                let operand = self.metadata(metadata);
                self.body.add_metadata_operand(operand)
            }
            _ => self.stray(value),
        }
    }

    /// Stands in for an operand that is missing or belongs elsewhere.
    #[cold]
    fn stray(&mut self, value: Option<Value>) -> ir::Value {
        let what = match value.map(|value| value.function()) {
            None => "that was deleted or moved away",
            Some(None) => "that is in no function",
            Some(Some(_)) => "of another function",
        };
        self.lowering.note(|| format!("an instruction uses a value or block {what}, in @{}", self.name));
        let flat: ir::Value = match value.filter(|value| value.as_block().is_none()) {
            Some(value) => self.body.create(Op::Vacant, self.lowering.ty(value.ty), &[]).into(),
            None => self.body.create_block().into(),
        };
        if let (Some(guests), Some(value)) = (self.guest_block, value) {
            flat.as_inst().inspect(|&inst| self.body.append(guests, inst));
            flat.as_block().inspect(|&block| self.body.append_block(block));
            self.enter(value, flat);
        }
        flat
    }

    /// In debug information, a value that is not here is one that was optimized away.
    fn wrapped(&mut self, wrapper: Metadata) -> Option<ir::Value> {
        let Content::Value(value, ty) = &wrapper.resolved().data().content else { return None };
        Some(match value.get() {
            Some(constant) if constant.is_constant() => self.lowering.constant(constant),
            local => local
                .and_then(|local| self.values.get(&local).copied())
                .unwrap_or_else(|| self.lowering.constant(ty.poison())),
        })
    }

    fn metadata(&mut self, metadata: Metadata) -> MetadataOperand {
        let metadata = metadata.resolved();
        match self.wrapped(metadata) {
            Some(value) => MetadataOperand::Value(value),
            None if metadata.node_kind() == Some(NodeKind::ArgList) => MetadataOperand::ArgList(
                metadata.fields().iter().filter_map(|field| self.wrapped(field.as_metadata()?)).collect(),
            ),
            None => MetadataOperand::Field(self.lowering.field(Field::Metadata(metadata))),
        }
    }
}
