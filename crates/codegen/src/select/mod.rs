//! Instruction selection: legal IR to machine IR. This is the walk and what targets share; the choice of instructions
//! is the target's [`Lowering`].
//!
//! The walk goes backwards, so every use of a value is seen before its definition. An instruction without side effects
//! is selected only if some user asked for its register. A user that folds an operand into itself, as an address or a
//! compare, simply does not ask. Constants and frame addresses are made anew at each use.

mod address;
mod assembly;
mod branches;
mod calls;
mod lowering;
mod rows;

pub(crate) use calls::Signatures;
pub use calls::{CallParts, CallTarget};
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::{Lists, Table};
use irkit_ir::{BinaryOp, Block, Body, CastOp, Constant, GlobalId, Inst, Intrinsic, Module, Op, Type, Value};
pub use lowering::{Computation, Lowering};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Result;
use crate::context::Symbols;
use crate::isa::MachineFacts;
use crate::isa::abi::Signature;
use crate::legalize::Legalized;
use crate::machine::*;

#[derive(Clone, Copy, Default)]
struct InstFacts {
    uses: u32,
    /// Uses as the address of a load or store, or as the base of a `getelementptr`.
    address_uses: u32,
    /// Two instructions of one epoch see the same memory.
    epoch: u32,
    /// The slot of a static `alloca`, once it is used.
    slot: Option<Slot>,
}

/// The value that a phi gets over one edge.
#[derive(Clone, Copy)]
struct PhiInput {
    target: Block,
    phi: Inst,
    value: Value,
}

#[derive(Default)]
pub(crate) struct Scratch {
    facts: Table<Inst, InstFacts>,
    phi_pairs: Vec<(Block, PhiInput)>,
    /// By predecessor, sorted by target.
    phi_inputs: Lists<Block, PhiInput>,
    /// For a target: the last block that branched to it, and the block on that edge.
    edges: Table<Block, Option<(Block, Block)>>,
    /// For the target of an `indirectbr`: the block on that edge.
    indirect_edges: Table<Block, Option<Block>>,
    /// The slot of each group of `alloca`s that share one.
    shared_slots: FxHashMap<u32, Slot>,
    own_signature: Signature,
}

impl Scratch {
    /// After selection: the place in the frame of an `alloca` that is used, or of a `byval` argument.
    pub fn home(&self, legalized: &Legalized, inst: Inst) -> Option<(Reference, i64)> {
        let in_slot = self.facts.get(inst).and_then(|facts| facts.slot).map(|slot| (Reference::Slot(slot), 0));
        in_slot.or_else(|| {
            let piece = self.own_signature.params.get(legalized.arguments.iter().position(|&known| known == inst)?)?;
            let crate::isa::abi::Location::Stack(offset) = piece.location else { return None };
            self.own_signature.holds_copy(piece).then_some((Reference::Incoming, offset as i64))
        })
    }
}

pub struct Selector<'a> {
    pub symbols: &'a Symbols<'a>,
    pub module: &'a Module,
    pub body: &'a Body,
    pub isa: &'a dyn Lowering,
    pub facts: &'a MachineFacts,
    pub function: &'a mut MachineFunction,
    /// The optimizing allocator follows, which wants a block on every critical edge.
    pub is_optimizing: bool,
    id: GlobalId,
    cfg: &'a Cfg,
    legalized: &'a Legalized,
    scratch: &'a mut Scratch,
    signatures: &'a mut Signatures,
    block: Block,
    epoch: u32,
    /// The `sret` pointer, if the function returns it.
    returned_pointer: Option<Value>,
    /// The unnamed register arguments that a `musttail` call passes on.
    forwarded: Vec<(VReg, PReg)>,
}

/// What is selected, and with what.
pub(crate) struct Input<'a> {
    pub symbols: &'a Symbols<'a>,
    pub id: GlobalId,
    pub body: &'a Body,
    pub cfg: &'a Cfg,
    pub legalized: &'a Legalized,
    pub isa: &'a dyn Lowering,
    pub is_optimizing: bool,
}

/// `order` has the reachable blocks, each after its dominators.
pub(crate) fn select(
    input: Input,
    order: &[Block],
    scratch: &mut Scratch,
    signatures: &mut Signatures,
    function: &mut MachineFunction,
) -> Result<()> {
    let Input { symbols, id, body, cfg, legalized, isa, is_optimizing } = input;
    function.clear();
    // Growing by steps would copy them, and touch twice the memory.
    function.insts.reserve(body.inst_bound() * 5 / 4);
    function.operands.reserve(body.inst_bound() * 2);
    function.classes.reset(body.inst_bound(), None);
    function.blocks.reset(body.block_bound(), MachineBlock::default());
    let (module, facts, block) = (symbols.module, isa.facts(), order[0]);
    let (returned_pointer, forwarded) = (None, Vec::new());
    let mut selector = Selector {
        symbols,
        module,
        body,
        isa,
        facts,
        function,
        is_optimizing,
        id,
        cfg,
        legalized,
        scratch,
        signatures,
        block,
        epoch: 0,
        returned_pointer,
        forwarded,
    };
    selector.survey(order);
    selector.assign_own_signature()?;
    selector.function.frame.exception_context = legalized.exception_context.map(|context| selector.slot_of(context));
    for &block in order.iter().rev() {
        selector.select_block(block)?;
    }
    selector.function.order.reverse();
    selector.place_labels();
    Ok(())
}

impl<'a> Selector<'a> {
    /// Counts uses, numbers the epochs and sorts the phis' inputs by edge.
    fn survey(&mut self, order: &[Block]) {
        let (body, scratch) = (self.body, &mut *self.scratch);
        scratch.facts.reset(body.inst_bound(), InstFacts::default());
        scratch.phi_pairs.clear();
        scratch.edges.reset(body.block_bound(), None);
        scratch.indirect_edges.clear();
        scratch.shared_slots.clear();
        let (mut epoch, mut phi_blocks) = (0, SmallVec::<[Block; 32]>::new());
        for &block in order {
            epoch += 1;
            for inst in body.insts(block) {
                let operands = body.operands(inst);
                for used in operands.iter().filter_map(|operand| operand.as_inst()) {
                    scratch.facts[used].uses += 1;
                }
                scratch.facts[inst].epoch = epoch;
                let (address, writes) = match body[inst].op {
                    Op::Load(access) => (Some(operands[0]), !access.is_plain()),
                    Op::Store(_) => (Some(operands[1]), true),
                    Op::GetElementPtr(_) => (Some(operands[0]), false),
                    Op::Phi if phi_blocks.last() != Some(&block) => {
                        phi_blocks.push(block);
                        (None, false)
                    }
                    Op::Call(_) if self.is_optimizing && is_computation(self.module, body, inst) => (None, false),
                    Op::Call(_) | Op::Invoke(_) if self.is_optimizing => {
                        let stays_apart = |call| self.module.call_has(&call, irkit_ir::AttrKind::NoMerge);
                        self.function.has_nomerge_call |= body.call(inst).is_some_and(stays_apart);
                        (None, true)
                    }
                    op => (None, !op.is_pure()),
                };
                epoch += u32::from(writes);
                if let Some(address) = address.and_then(Value::as_inst) {
                    scratch.facts[address].address_uses += 1;
                }
            }
        }
        phi_blocks.sort_unstable();
        for target in phi_blocks {
            for phi in body.phis(target).filter(|&phi| scratch.facts[phi].uses > 0) {
                scratch
                    .phi_pairs
                    .extend(body.incoming(phi).map(|(value, from)| (from, PhiInput { target, phi, value })));
            }
        }
        scratch.phi_inputs.rebuild(body.block_bound(), scratch.phi_pairs.iter().copied());
    }

    fn select_block(&mut self, block: Block) -> Result<()> {
        let body = self.body;
        self.block = block;
        let terminator = body.last(block).expect("a block has a terminator");
        let tail_call = self.tail_call_before(terminator)?;
        if tail_call.is_none() {
            self.make_edges(terminator);
        }
        let start = self.function.insts.len();
        let mut cursor = Some(tail_call.unwrap_or(terminator));
        while let Some(inst) = cursor {
            cursor = body.previous(inst);
            let is_wanted = self.function.classes[VReg::new(inst.index())].is_some();
            match body[inst].op {
                Op::Phi | Op::LandingPad { .. } | Op::ExtractValue => continue,
                Op::Load(access) if !is_wanted && access.is_plain() => continue,
                Op::Alloca(_) if !is_wanted && self.is_static_alloca(inst) => {
                    // At -O0 even a variable that nothing uses has a place for the debugger to show.
                    if self.symbols.options.level == 0
                        && !self.module.function(self.id).attrs.function().has(irkit_ir::AttrKind::Naked)
                    {
                        self.slot_of(inst);
                    }
                    continue;
                }
                op if !is_wanted && op.is_pure() && !self.has_wanted_member(inst) => continue,
                _ => {}
            }
            self.epoch = self.scratch.facts[inst].epoch;
            let marks = (self.function.insts.len(), self.function.operands.len(), self.function.classes.len());
            let result = if Some(inst) == tail_call { self.call(inst, true)? } else { self.instruction(inst)? };
            if let Some(result) = result.filter(|_| is_wanted) {
                self.define(VReg::new(inst.index()), result, marks.1, marks.2);
            }
            if let Some(location) = body[inst].location {
                self.function.insts[marks.0..].iter_mut().for_each(|made| made.source = Source(Some(location)));
            }
            self.function.insts[marks.0..].reverse();
        }
        let mark = self.function.insts.len();
        if block == body.entry() {
            self.receive_arguments()
        } else {
            self.define_phis(block)
        }
        self.function.insts[mark..].reverse();
        self.function.insts[start..].reverse();
        self.close_block(block, start);
        Ok(())
    }

    fn has_wanted_member(&self, inst: Inst) -> bool {
        let is_wanted = |member: &Inst| self.function.classes[VReg::new(member.index())].is_some();
        self.body[inst].ty.is_struct()
            && self.legalized.tuples.get(&inst).is_some_and(|members| members.iter().any(is_wanted))
    }

    fn close_block(&mut self, block: Block, start: usize) {
        self.function.blocks[block].insts = start as u32..self.function.insts.len() as u32;
        self.function.order.push(block);
    }

    /// Makes `result`, which the instructions since the marks computed, be `wanted`.
    #[inline]
    fn define(&mut self, wanted: VReg, result: VReg, first_operand: usize, first_vreg: usize) {
        if result.index() < first_vreg {
            return self.copy(wanted, result);
        }
        for operand in self.function.operands[first_operand..].iter_mut().filter(|operand| operand.vreg == result) {
            operand.vreg = wanted;
        }
    }

    fn instruction(&mut self, inst: Inst) -> Result<Option<VReg>> {
        let (isa, data, operands) = (self.isa, &self.body[inst], self.body.operands(inst));
        Ok(match data.op {
            Op::Load(access) if !access.is_atomic() => {
                let (address, mark) = (self.address(operands[0]), self.function.insts.len());
                let value = isa.aligned_load(self, data.ty, address, access.align);
                if access.volatile {
                    self.pin_since(mark);
                }
                Some(value)
            }
            Op::GetElementPtr(source) => {
                let address = self.element_address(source, operands);
                Some(self.address_value(address))
            }
            Op::Cast(CastOp::ZExt | CastOp::IntToPtr) if !data.ty.is_vector() => {
                let signed = data.flags.contains(irkit_ir::Flags::NNEG)
                    && self.type_of(operands[0]) == Type::I32
                    && isa.keeps_words_signed();
                Some(isa.extend(self, operands[0], signed, self.as_integer(data.ty)))
            }
            Op::Cast(CastOp::SExt) if !data.ty.is_vector() => Some(isa.extend(self, operands[0], true, data.ty)),
            Op::Store(access) if !access.is_atomic() => {
                isa.store_value(self, operands[0], operands[1], access);
                None
            }
            op if op.access().is_some() || matches!(op, Op::Fence { .. }) => isa.atomic(self, inst),
            Op::Call(_) => match self.module.intrinsic(operands[0]) {
                // Legalizing has made it return the address that the offset leads to.
                Some(Intrinsic::GetDynamicAreaOffset) => {
                    let mark = self.function.insts.len();
                    let area = isa.address(self, Address::of(Reference::DynamicArea));
                    self.pin_since(mark);
                    Some(area)
                }
                Some(_) => isa.intrinsic(self, inst),
                None if self.calls_intrinsic(inst) => isa.intrinsic(self, inst),
                None => self.call(inst, false)?,
            },
            op if op.is_terminator() => self.terminator(inst)?,
            _ => isa.compute(self, inst, Computation::of(self.body, inst)),
        })
    }

    /// Makes the instructions from the one with this number on stay where they are.
    pub fn pin_since(&mut self, mark: usize) {
        self.function.insts[mark..].iter_mut().for_each(|inst| inst.effects |= Effects::PINNED);
    }

    /// Makes the last instruction stay where it is.
    pub fn pin(&mut self) {
        self.pin_since(self.function.insts.len() - 1);
    }

    pub fn copy(&mut self, to: VReg, from: VReg) {
        self.emit(MachineInst::pseudo(Opcode::Copy), &[Operand::write(to), Operand::read(from)]);
    }

    /// Adds an instruction after those of the current IR instruction so far.
    #[inline]
    pub fn emit(&mut self, inst: MachineInst, operands: &[Operand]) {
        let inst = self.function.with_operands(inst, operands);
        self.function.insts.push(inst);
    }

    #[inline]
    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        self.function.new_vreg(class)
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body.type_of(value)
    }

    /// The word for a pointer, and any other type itself.
    #[inline]
    pub fn as_integer(&self, ty: Type) -> Type {
        if ty.is_pointer() { self.facts.word } else { ty }
    }

    #[inline]
    pub fn class_of(&self, ty: Type) -> RegClass {
        if ty.is_int() || ty.is_pointer() {
            RegisterFile::GENERAL
        } else {
            self.isa.class_of(ty).expect("the type is legal")
        }
    }

    /// The register that holds a value.
    #[inline]
    pub fn reg(&mut self, value: Value) -> VReg {
        let value = self.same_bits(value);
        let Some(inst) = value.as_inst() else { return self.constant(value) };
        if matches!(self.body[inst].op, Op::Alloca(_)) && self.is_static_alloca(inst) {
            let address = Address::of(Reference::Slot(self.slot_of(inst)));
            return self.isa.address(self, address);
        }
        self.own_vreg(inst)
    }

    /// Asks for an instruction's own register.
    #[inline]
    fn own_vreg(&mut self, inst: Inst) -> VReg {
        let vreg = VReg::new(inst.index());
        self.function.classes[vreg] = Some(self.class_of(self.body[inst].ty));
        vreg
    }

    /// Looks through the casts that change nothing in a register.
    #[inline]
    pub fn same_bits(&self, mut value: Value) -> Value {
        while let Some(inst) = value.as_inst() {
            let data = &self.body[inst];
            let source = || self.body.operand(inst, 0);
            let is_free = match data.op {
                Op::Freeze | Op::Cast(CastOp::AddrSpaceCast) => true,
                Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::PtrToAddr) if !data.ty.is_vector() => true,
                Op::Cast(CastOp::IntToPtr) if !data.ty.is_vector() => self.type_of(source()) == self.facts.word,
                Op::Cast(CastOp::BitCast) => self.class_of(data.ty) == self.class_of(self.type_of(source())),
                _ => false,
            };
            if !is_free {
                break;
            }
            value = source();
        }
        value
    }

    fn constant(&mut self, value: Value) -> VReg {
        let (isa, ty) = (self.isa, self.type_of(value));
        if let Some(number) = self.integer(value) {
            return isa.integer(self, self.as_integer(ty), number);
        }
        // Even an undefined mask has lanes that are all ones or all zeros.
        if self.body.constants().is_undef_or_poison(value) && !(ty.is_vector() && ty.scalar() == Type::I1) {
            return self.undefined(self.class_of(ty));
        }
        if ty.is_pointer() {
            let address = self.address(value);
            return isa.address(self, address);
        }
        isa.literal(self, ty, value)
    }

    /// A register with any bits at all.
    pub fn undefined(&mut self, class: RegClass) -> VReg {
        let result = self.new_vreg(class);
        self.emit(MachineInst::pseudo(Opcode::Undef), &[Operand::write(result)]);
        result
    }

    /// The signed value of a constant integer or a null pointer. `true` is -1.
    #[inline]
    pub fn integer(&self, value: Value) -> Option<i64> {
        match self.body.constants().pooled(value) {
            Some(Constant::Int(number)) => number.to_i64(),
            Some(Constant::Zero(ty)) if ty.is_pointer() => Some(0),
            _ if value == Value::NULL => Some(0),
            _ => value.as_small_int(),
        }
    }

    /// Whether the high word of a pair only repeats the sign of the low one.
    pub fn is_sign_extended(&self, [low, high]: [Value; 2]) -> bool {
        let last_bit = self.facts.word.int_bits().map(|bits| i64::from(bits) - 1);
        match self.body.definition(high) {
            Some((Op::Binary(BinaryOp::AShr), &[value, amount])) => value == low && self.integer(amount) == last_bit,
            _ => self.integer(low).is_some_and(|low| self.integer(high) == Some(low >> 63)),
        }
    }

    /// Whether a call is one of an intrinsic, which may be the target's own.
    fn calls_intrinsic(&self, call: Inst) -> bool {
        self.module
            .callee(self.body.operand(call, 0))
            .is_some_and(|callee| callee.name.as_bytes().starts_with(b"llvm."))
    }

    /// How often a value is an operand.
    #[inline]
    pub fn uses(&self, inst: Inst) -> u32 {
        self.scratch.facts[inst].uses
    }

    #[inline]
    pub fn is_in_this_block(&self, inst: Inst) -> bool {
        self.body.block_of(inst) == Some(self.block)
    }

    /// The definition of a value that has no other use and is in this block, so that folding it costs nothing.
    #[inline]
    pub fn sole_use(&self, value: Value) -> Option<(Op, &'a [Value])> {
        let inst = value.as_inst().filter(|&inst| self.uses(inst) == 1 && self.is_in_this_block(inst))?;
        Some((self.body[inst].op, self.body.operands(inst)))
    }

    /// The definition of a condition, if a branch or a select should compute it again and not test its register.
    #[inline]
    pub fn foldable_condition(&self, condition: Value) -> Option<(Op, &'a [Value])> {
        if self.is_optimizing { self.body.definition(condition) } else { self.sole_use(condition) }
    }

    /// The pointer of a plain load with no other use that can be done as part of the current instruction.
    #[inline]
    pub fn foldable_load(&self, value: Value) -> Option<Value> {
        self.repeatable_load(value).filter(|_| value.as_inst().is_some_and(|inst| self.uses(inst) == 1))
    }

    /// The same whatever other uses it has, for an instruction that needs only a part of it.
    #[inline]
    pub fn repeatable_load(&self, value: Value) -> Option<Value> {
        let inst = value.as_inst()?;
        let is_plain_load = matches!(self.body[inst].op, Op::Load(access) if access.is_plain());
        (is_plain_load && self.scratch.facts[inst].epoch == self.epoch).then(|| self.body.operand(inst, 0))
    }

    /// Whether something holds for all the values that a phi may take through other phis, if those are few.
    pub fn holds_for_sources(&self, phi: Inst, holds: impl Fn(Value) -> bool) -> bool {
        const MAX_SOURCES: usize = 24;
        let (mut phis, mut next, mut seen) = (SmallVec::<[Inst; 8]>::from_slice(&[phi]), 0, 0);
        while let Some(&phi) = phis.get(next) {
            next += 1;
            for (value, _) in self.body.incoming(phi) {
                seen += 1;
                match value.as_inst().filter(|&inst| self.body[inst].op == Op::Phi) {
                    _ if seen > MAX_SOURCES => return false,
                    Some(other) => phis.extend((!phis.contains(&other)).then_some(other)),
                    None if holds(value) => {}
                    None => return false,
                }
            }
        }
        true
    }

    /// Puts second what is better there: a constant, or a load that can be folded, or a value that lives on.
    pub fn commuted(&self, left: Value, right: Value) -> (Value, Value) {
        let rank = |value: Value| match value.as_inst() {
            None => 4,
            Some(_) if self.foldable_load(value).is_some() => 3,
            Some(inst) if self.uses(inst) > 1 || !self.is_in_this_block(inst) && self.body[inst].op != Op::Phi => 2,
            // A running total had best stay in its register.
            Some(inst) => u8::from(self.body[inst].op != Op::Phi),
        };
        if rank(left) > rank(right) { (right, left) } else { (left, right) }
    }

    /// The registers for the members of an instruction's struct, which its lowering must define.
    pub fn tuple_results(&mut self, inst: Inst) -> SmallVec<[VReg; 4]> {
        let members = self.legalized.tuples.get(&inst).map_or(&[][..], Vec::as_slice);
        members.iter().map(|&member| self.own_vreg(member)).collect()
    }
}

/// Whether a call is one of an intrinsic that gives a float or a vector and takes no address, so that it leaves memory alone.
fn is_computation(module: &Module, body: &Body, call: Inst) -> bool {
    let (ty, operands) = (body[call].ty, body.operands(call));
    (ty.is_vector() || ty.is_float())
        && module.callee(operands[0]).is_some_and(|callee| callee.name.as_bytes().starts_with(b"llvm."))
        && operands[1..].iter().all(|&argument| !body.type_of(argument).scalar().is_pointer())
}
