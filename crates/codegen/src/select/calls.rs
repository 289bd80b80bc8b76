//! Arguments, calls and returns: moving values to and from where the target's convention puts them.

use std::rc::Rc;

use irkit_ir::{Align, AttrKind, AttrSet, CallSite, Constant, Inst, Linkage, Op, Symbol, TailKind, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Selector;
use crate::context::{Marks, support};
use crate::isa::MachineFacts;
use crate::isa::abi::{CallAttrs, Convention, Location, Piece, Signature};
use crate::machine::*;
use crate::{Result, unsupported};

/// A `byval` copy of more pieces than this calls `memcpy`.
const MAX_INLINE_PIECES: u64 = 16;

/// All that the signature of a call with plain arguments follows from. The caller's attributes choose its processor.
#[derive(PartialEq, Eq, Hash)]
struct SignatureKey {
    site: CallSite,
    attrs: CallAttrs,
    marks: Marks,
    caller: AttrSet,
    is_invoke: bool,
}

/// The signatures of calls, with their locations. A module has few different ones.
#[derive(Default)]
pub(crate) struct Signatures {
    known: FxHashMap<SignatureKey, Rc<Signature>>,
    /// The last of any other call, whose memory serves the next.
    last: Rc<Signature>,
}

#[derive(Clone, Copy)]
pub enum CallTarget {
    Symbol(SymbolRef),
    Register(VReg),
}

/// A call whose operands are in registers.
pub struct CallParts<'a> {
    pub target: CallTarget,
    pub signature: &'a Signature,
    /// The fixed operands for the arguments and results that travel in registers.
    pub operands: &'a [Operand],
    /// One for each of the signature's results; none for a tail call.
    pub results: &'a [VReg],
    /// What the call instruction gets beside its row's effects.
    pub effects: Effects,
    /// The unnamed arguments of a variadic caller are among the operands.
    pub is_forwarding: bool,
    /// Its target need not be marked as that of an indirect branch.
    pub is_untracked: bool,
}

impl CallParts<'_> {
    /// A jump after the epilogue.
    pub fn is_tail(&self) -> bool {
        self.effects.contains(Effects::RETURNS)
    }
}

impl<'a> Selector<'a> {
    /// The attributes of the function that is being compiled.
    pub fn attrs(&self) -> AttrSet {
        self.module.function(self.id).attrs.function()
    }

    /// The signature of the function that is being compiled.
    pub fn own_signature(&self) -> &Signature {
        &self.scratch.own_signature
    }

    fn assign(&self, signature: &mut Signature, marks: Marks) -> Result<()> {
        let fits = self.isa.assign_results(signature.convention, &mut signature.results);
        assert!(fits, "legalizing returns through memory what does not fit in registers");
        for piece in signature.params.iter().filter(|piece| !piece.attrs.is_empty()) {
            if let Some(kind) = self.symbols.refused_on_parameters.iter().find(|&&kind| piece.attrs.has(kind)) {
                unsupported!("the attribute '{}'", kind.name());
            }
        }
        signature.callee_pops = self.isa.callee_pops(signature.convention);
        self.isa.assign_params(signature, &self.module.data_layout)?;
        if marks.contains(Marks::SAVES_NOTHING) {
            signature.clobbers = self.facts.registers.allocatable();
        } else if marks.contains(Marks::SAVES_ALL) {
            signature.clobbers = signature.result_registers();
        }
        if signature.stack_size > Frame::MAX_SIZE {
            unsupported!("{} bytes of arguments", signature.stack_size);
        }
        Ok(())
    }

    pub(super) fn assign_own_signature(&mut self) -> Result<()> {
        let mut signature = std::mem::take(&mut self.scratch.own_signature);
        signature.copy_from(&self.legalized.signature);
        self.assign(&mut signature, self.symbols.reach(SymbolRef::Global(self.id)).marks)?;
        let sret = signature.params.iter().position(|piece| piece.attrs.has(AttrKind::SRet));
        self.returned_pointer =
            sret.filter(|_| signature.returned_pointer.is_some()).map(|index| self.legalized.arguments[index].into());
        if signature.convention.variadic && self.legalized.has_musttail {
            for register in signature.spare_registers.iter() {
                let vreg = self.new_vreg(self.facts.registers.widest_class_of(register));
                self.forwarded.push((vreg, register));
            }
        }
        self.function.frame.preserved = !signature.clobbers;
        self.scratch.own_signature = signature;
        Ok(())
    }

    pub(super) fn receive_arguments(&mut self) {
        let signature = std::mem::take(&mut self.scratch.own_signature);
        let vregs = self.legalized.arguments.iter().map(|argument| VReg::new(argument.index()));
        let wanted: SmallVec<[_; 8]> =
            vregs.zip(&signature.params).filter(|pair| self.function.classes[pair.0].is_some()).collect();
        let mut as_bits = SmallVec::<[_; 2]>::new();
        let in_registers = wanted.iter().filter_map(|&(vreg, piece)| match piece.location {
            Location::Register(register) if is_passed_as_bits(self.facts, piece, register) => {
                let bits = self.function.new_vreg(RegisterFile::GENERAL);
                as_bits.push((vreg, piece.ty, bits));
                Some((bits, register))
            }
            Location::Register(register) => Some((vreg, register)),
            _ => None,
        });
        let all = in_registers.chain(self.forwarded.iter().copied());
        let operands: SmallVec<[Operand; 8]> =
            all.map(|(vreg, register)| Operand::write(vreg).fixed(register)).collect();
        self.emit(MachineInst::pseudo(Opcode::Entry), &operands);
        for (vreg, ty, bits) in as_bits {
            let value = self.isa.move_bits(self, ty, bits);
            self.copy(vreg, value);
        }
        for (vreg, piece) in wanted {
            let offset = match piece.location {
                Location::Stack(offset) => offset as i64,
                Location::Split { first, below, .. } => {
                    self.function.frame.homed |= first.bit();
                    -i64::from(below)
                }
                _ => continue,
            };
            let (first_operand, first_vreg) = (self.function.operands.len(), self.function.classes.len());
            let address = Address::of(Reference::Incoming).plus(offset);
            let value = match signature.holds_copy(piece) {
                true => self.isa.address(self, address),
                false => self.isa.load(self, self.stack_type(piece), address),
            };
            self.define(vreg, value, first_operand, first_vreg);
        }
        self.scratch.own_signature = signature;
    }

    /// The type in which a piece is stored among the stack arguments.
    fn stack_type(&self, piece: &Piece) -> Type {
        if piece.ty.is_int() {
            self.isa.integer_on_stack(piece).unwrap_or(self.facts.word)
        } else {
            self.isa.type_on_stack(piece)
        }
    }

    /// A value as its piece passes it.
    fn piece_value(&mut self, piece: &Piece, value: Value) -> VReg {
        if let Some((size, align)) = piece.by_value(&self.module.data_layout) {
            return self.copy_in_frame(value, size, align);
        }
        let extended = self.isa.extended_type();
        match piece.ty.int_bits().filter(|&bits| Some(bits) < extended.int_bits()).and_then(|_| piece.extension()) {
            Some(signed) => self.isa.extend(self, value, signed, extended),
            None => self.reg(value),
        }
    }

    /// The address of a copy that is passed by its address.
    fn copy_in_frame(&mut self, pointer: Value, size: u64, align: Align) -> VReg {
        let slot = self.function.frame.add_slot(size, align.min(self.facts.stack_align));
        let (copy, original) = (Address::of(Reference::Slot(slot)), self.address(pointer));
        self.copy_memory(copy, original, size);
        self.address_value(copy)
    }

    /// What keeps a call from being a jump, since the epilogue would undo it.
    fn obstacle_to_jump(&self, inst: Inst, signature: &Signature) -> Option<&'static str> {
        let (call, preserved) =
            (self.body.call(inst).expect("the instruction is a call"), self.function.frame.preserved);
        if self.symbols.address_of(call.callee).is_none() && preserved & self.facts.tail_call_scratch != Units::NONE {
            return Some("no register that is free for its target");
        }
        let received = self.legalized.arguments.iter().zip(&self.scratch.own_signature.params);
        let came_there = |piece: &Piece, value: Value| {
            received.clone().any(|(&own, ours)| {
                value == own.into() && ours.location == piece.location && ours.extension() == piece.extension()
            })
        };
        signature.params.iter().zip(call.arguments).find_map(|(piece, &value)| match piece.location {
            _ if signature.copies_by_address && piece.attrs.has(AttrKind::ByVal) => Some("a byval argument"),
            Location::Register(register) if preserved.contains(register) && !came_there(piece, value) => {
                Some("an argument in a register that the caller must restore")
            }
            _ => None,
        })
    }

    /// Whether the convention has extended an argument or a call's result, and then whether with its sign.
    pub fn passed_extension(&self, value: Value) -> Option<bool> {
        let inst = value.as_inst()?;
        let attrs = match self.body[inst].op {
            Op::Argument(index) if index != u32::MAX => self.module.function(self.id).attrs.param(index as usize),
            Op::Call(site) if self.module.intrinsic(self.body.operand(inst, 0)).is_none() => site.attrs.result(),
            _ => return None,
        };
        let signed = attrs.has(AttrKind::SignExt);
        (signed || attrs.has(AttrKind::ZeroExt)).then_some(signed)
    }

    pub(super) fn ret(&mut self, values: &[Value]) {
        let signature = std::mem::take(&mut self.scratch.own_signature);
        let mut registers: SmallVec<[VReg; 4]> =
            signature.results.iter().zip(values).map(|(piece, &value)| self.piece_value(piece, value)).collect();
        if let Some(pointer) = self.returned_pointer {
            registers.push(self.reg(pointer));
        }
        self.isa.ret(self, &signature, &registers);
        self.scratch.own_signature = signature;
    }

    fn call_signature(&mut self, inst: Inst) -> Result<Rc<Signature>> {
        let call = self.body.call(inst).expect("the instruction is a call");
        let (function, lowered) = (call.site.signature(), self.legalized.calls.get(&inst));
        let declared =
            self.module.constants.as_global(call.callee).map(|id| self.symbols.reach(SymbolRef::Global(id)).marks);
        let key = SignatureKey {
            site: call.site,
            attrs: CallAttrs::new(self.module, &call),
            marks: declared.unwrap_or_default(),
            caller: self.module.function(self.id).attrs.function(),
            is_invoke: matches!(self.body[inst].op, Op::Invoke(_)),
        };
        let is_plain = lowered.is_none() && !function.variadic;
        if let Some(known) = self.signatures.known.get(&key).filter(|_| is_plain) {
            return Ok(known.clone());
        }
        let spare = Rc::get_mut(&mut self.signatures.last).filter(|_| !is_plain);
        let mut signature = spare.map(std::mem::take).unwrap_or_default();
        if let Some(lowered) = lowered {
            signature.copy_from(lowered);
        } else {
            signature.reset(Convention { id: call.site.convention, variadic: function.variadic });
            let piece = |(index, &value)| {
                Piece::whole(self.type_of(value), key.attrs.param(index), index >= function.params.len())
            };
            signature.params.extend(call.arguments.iter().enumerate().map(piece));
            signature.results.extend(
                (function.result != Type::VOID).then(|| Piece::whole(function.result, key.attrs.result(), false)),
            );
        }
        support::check_string_attributes(self.symbols.options.triple.architecture, call.site.attrs.function())?;
        // A callee that saves more than its convention says is called like any other.
        self.assign(&mut signature, (key.marks | Marks::of(call.site.attrs.function())) - Marks::SAVES_ALL)?;
        if key.is_invoke {
            // The unwinder writes these, even where a callee would preserve them.
            signature.clobbers |= Units::of(&self.facts.exception_registers);
        }
        let (signature, Signatures { known, last }) = (Rc::new(signature), &mut *self.signatures);
        match is_plain {
            true => _ = known.insert(key, signature.clone()),
            false => *last = signature.clone(),
        }
        Ok(signature)
    }

    /// The call that can leave the function in the place of this terminator.
    pub(super) fn tail_call_before(&mut self, terminator: Inst) -> Result<Option<Inst>> {
        let body = self.body;
        if body[terminator].op != Op::Ret {
            return Ok(None);
        }
        let is_marked = |inst: &Inst, kind| {
            matches!(body[*inst].op, Op::Call(site) if site.tail == kind)
                && !self.calls_intrinsic(*inst)
                && !matches!(body.constants().pooled(body.operand(*inst, 0)), Some(Constant::InlineAsm(_)))
        };
        if self.legalized.has_musttail
            && let Some(call) = body.insts_reversed(self.block).find(|inst| is_marked(inst, TailKind::MustTail))
        {
            return Ok(Some(call));
        }
        // What stands between only takes the result apart and puts it together.
        let last_effect = body.insts_reversed(self.block).skip(1).find(|&inst| !body[inst].op.is_pure());
        let Some(call) = last_effect.filter(|inst| is_marked(inst, TailKind::Tail)) else { return Ok(None) };
        let attrs = self.module[self.id].as_function().map(|function| function.attrs.function()).unwrap_or_default();
        let members = self.legalized.tuples.get(&call).map_or(std::slice::from_ref(&call), Vec::as_slice);
        let (values, is_it) = (body.operands(terminator), |(&value, &member): (&Value, &Inst)| value == member.into());
        let returns_it = self.legalized.returned_calls.contains(&call)
            || values.len() <= members.len() && values.iter().zip(members).all(is_it);
        // A linker turns a jump to a weak symbol that is missing into nothing, or cannot make it reach.
        let callee = self.module.constants.as_global(body.operand(call, 0));
        let may_be_missing = callee.is_some_and(|id| self.module[id].linkage == Linkage::ExternWeak);
        if !returns_it
            || may_be_missing
            || self.returned_pointer.is_some()
            || self.legalized.returns_twice
            || attrs.string("disable-tail-calls") == Some(b"true")
        {
            return Ok(None);
        }
        let (signature, own) = (self.call_signature(call)?, &self.scratch.own_signature);
        let is_passed_on = |(ours, theirs): (&Piece, &Piece)| {
            ours.location == theirs.location && ours.extension().is_none_or(|kind| theirs.extension() == Some(kind))
        };
        let (kept, dropped) = signature.results.split_at(own.results.len().min(signature.results.len()));
        let results_agree = kept.len() == own.results.len()
            && own.results.iter().zip(kept).all(is_passed_on)
            && dropped.iter().all(|piece| matches!(piece.location, Location::Register(_)));
        let is_possible =
            results_agree && signature.stack_size == 0 && signature.clobbers & !own.clobbers == Units::NONE;
        let is_possible = is_possible && !own.callee_pops && self.obstacle_to_jump(call, &signature).is_none();

        Ok(is_possible.then_some(call))
    }

    pub(super) fn call(&mut self, inst: Inst, is_tail: bool) -> Result<Option<VReg>> {
        let call = self.body.call(inst).expect("the instruction is a call");
        if let Some(Constant::InlineAsm(assembly)) = self.module.constants.pooled(call.callee) {
            return self.assembly(inst, assembly, None);
        }
        let signature = self.call_signature(inst)?;
        if is_tail && !signature.callee_pops && signature.stack_size > self.own_signature().stack_size {
            unsupported!("a musttail call with more stack arguments than its caller has");
        }
        if is_tail && let Some(obstacle) = self.obstacle_to_jump(inst, &signature) {
            unsupported!("a musttail call with {obstacle}");
        }
        let mut operands = SmallVec::<[Operand; 12]>::new();
        // These come first, since a tail call overwrites what they may be read from.
        for (piece, &argument) in signature.params.iter().zip(call.arguments) {
            if let Location::Split { first, count, .. } = piece.location {
                self.load_split_words(piece, argument, first, count, &mut operands);
            }
        }
        if signature.stack_size > 0 {
            self.store_stack_arguments(&signature, call.arguments, is_tail);
        }
        for (piece, &argument) in signature.params.iter().zip(call.arguments) {
            if let Location::Register(register) = piece.location {
                let mut value = self.piece_value(piece, argument);
                if is_passed_as_bits(self.facts, piece, register) {
                    value = self.isa.move_bits(self, piece.ty, value);
                }
                operands.push(Operand::read(value).fixed(register));
            }
        }
        let is_forwarding = call.site.tail == TailKind::MustTail && !self.forwarded.is_empty();
        if is_forwarding {
            let spare = self.forwarded.iter().filter(|forwarded| signature.spare_registers.contains(forwarded.1));
            operands.extend(spare.map(|&(vreg, register)| Operand::read(vreg).fixed(register)));
        }
        let target = match self.symbols.address_of(call.callee) {
            Some((symbol, 0)) if self.symbols.reach(symbol).thread_local.is_none() => CallTarget::Symbol(symbol),
            _ => CallTarget::Register(self.reg(call.callee)),
        };
        if let CallTarget::Symbol(symbol @ SymbolRef::Global(id)) = target
            && self.symbols.reach(symbol).marks.contains(Marks::IS_UNWANTED)
        {
            self.function.unwanted_callees.push(id);
        }
        let is_untracked =
            self.symbols.settings.marks_branch_targets && call.site.attrs.function().has(AttrKind::NoCfCheck);
        if let Some(source) = self.body[inst].location.filter(|_| self.is_optimizing) {
            let callee =
                if let CallTarget::Symbol(symbol) = target { Reference::Symbol(symbol) } else { Reference::None };
            for (piece, &value) in signature.params.iter().zip(call.arguments).filter(|pair| pair.0.whole == pair.0.ty)
            {
                if let Location::Register(register) = piece.location
                    && (piece.ty.is_int() || piece.ty.is_pointer())
                    && !piece.attrs.has(AttrKind::ByVal)
                {
                    self.function.passed.push(Passed { call: source, callee, register, value });
                }
            }
        }
        let is_tuple = self.body[inst].ty.is_struct();
        let results = match (is_tail, is_tuple) {
            (true, _) => SmallVec::new(),
            (false, true) => self.tuple_results(inst),
            (false, false) => signature.results.iter().map(|piece| self.new_vreg(self.class_of(piece.ty))).collect(),
        };
        let effects = match self.body[inst].op {
            Op::Invoke(_) => Effects::INVOKE,
            _ if is_tail => Effects::RETURNS | Effects::ENDS_BLOCK,
            _ => Effects::empty(),
        };
        push_results(&mut operands, &signature, &results);
        let (operands, results) = (&operands[..], &results[..]);
        self.emit_call(CallParts {
            target,
            signature: &signature,
            operands,
            results,
            effects,
            is_forwarding,
            is_untracked,
        });

        Ok(results.first().copied().filter(|_| !is_tuple))
    }

    fn emit_call(&mut self, call: CallParts) {
        self.function.frame.has_calls |= !call.is_tail();
        self.isa.call(self, &call);
    }

    /// The part of a `byval` copy that travels in registers.
    fn load_split_words(
        &mut self,
        piece: &Piece,
        pointer: Value,
        first: PReg,
        count: u8,
        operands: &mut SmallVec<[Operand; 12]>,
    ) {
        let (layout, word) = (&self.module.data_layout, self.facts.word);
        let (size, word_size) = (piece.by_value(layout).map_or(0, |copy| copy.0), layout.store_size(word));
        let (mut from, loaded) = (self.address(pointer), u64::from(count) * word_size);
        // Nothing past the object's end may be read.
        if size < loaded {
            let padded = Address::of(Reference::Slot(self.function.frame.add_slot(loaded, self.facts.stack_align)));
            self.copy_memory(padded, from, size);
            from = padded;
        }
        for index in 0..count {
            let value = self.isa.load(self, word, from.plus(i64::from(index) * word_size as i64));
            operands.push(Operand::read(value).fixed(PReg(first.0 + index)));
        }
    }

    fn store_stack_arguments(&mut self, signature: &Signature, arguments: &[Value], is_tail: bool) {
        let mut area = Address::of(if is_tail { Reference::Incoming } else { Reference::Outgoing });
        if is_tail && signature.callee_pops {
            // The new arguments end where the old ones do.
            area = area.plus(self.own_signature().stack_size as i64 - signature.stack_size as i64);
        }
        if !is_tail {
            let frame = &mut self.function.frame;
            frame.outgoing_size = frame.outgoing_size.max(signature.stack_size);
            frame.outgoing_align = frame.outgoing_align.max(signature.stack_align);
        }
        let on_stack = || {
            signature.params.iter().zip(arguments).filter_map(|(piece, &value)| match piece.location {
                Location::Stack(offset) => Some((piece, value, area.plus(offset as i64))),
                Location::Split { .. } => Some((piece, value, area)),
                _ => None,
            })
        };
        let mut copies = SmallVec::<[_; 2]>::new();
        for (piece, pointer, to) in on_stack().filter(|argument| signature.holds_copy(argument.0)) {
            let Some((size, _)) = piece.by_value(&self.module.data_layout) else { continue };
            let skipped = match piece.location {
                Location::Split { count, .. } => u64::from(count) * self.module.data_layout.store_size(self.facts.word),
                _ => 0,
            };
            let (mut from, size) = (self.address(pointer).plus(skipped as i64), size.saturating_sub(skipped));
            // A tail call overwrites the caller's own arguments, where any of the sources may be.
            if is_tail {
                let temporary =
                    Address::of(Reference::Slot(self.function.frame.add_slot(size, self.facts.stack_align)));
                self.copy_memory(temporary, from, size);
                from = temporary;
            }
            copies.push((to, from, size));
        }
        for (to, from, size) in copies {
            self.copy_memory(to, from, size);
        }
        for (piece, value, to) in on_stack().filter(|argument| !signature.holds_copy(argument.0)) {
            let value = self.piece_value(piece, value);
            self.isa.store(self, self.stack_type(piece), value, to);
        }
    }

    /// Copies memory without touching the stack arguments that are stored already.
    pub fn copy_memory(&mut self, to: Address, from: Address, size: u64) {
        let (isa, word) = (self.isa, self.facts.word);
        if size > MAX_INLINE_PIECES * self.module.data_layout.store_size(self.facts.copy_unit) {
            let arguments = [self.address_value(to), self.address_value(from), isa.integer(self, word, size as i64)];
            self.call_runtime("memcpy", &arguments);
            return;
        }
        for (ty, offset) in crate::isa::copy_pieces(self.facts, size) {
            let value = isa.load(self, ty, from.plus(offset as i64));
            isa.store(self, ty, value, to.plus(offset as i64));
        }
    }

    /// Calls a C function with a few words, all in registers, and returns the word that it returns.
    pub fn call_runtime(&mut self, name: &str, arguments: &[VReg]) -> VReg {
        let piece = Piece::whole(self.facts.word, AttrSet::EMPTY, false);
        let mut signature =
            Signature { params: vec![piece; arguments.len()], results: vec![piece], ..Signature::default() };
        self.assign(&mut signature, Marks::empty()).expect("every target has the C convention");
        let operand = |(piece, &vreg): (&Piece, &VReg)| match piece.location {
            Location::Register(register) => Operand::read(vreg).fixed(register),
            _ => unreachable!("the arguments fit in registers"),
        };
        let mut operands = signature.params.iter().zip(arguments).map(operand).collect();
        let results = [self.new_vreg(RegisterFile::GENERAL)];
        push_results(&mut operands, &signature, &results);
        let target = CallTarget::Symbol(self.symbols.external(Symbol::new(name)));
        let (signature, operands, effects) = (&signature, &operands[..], Effects::empty());
        self.emit_call(CallParts {
            target,
            signature,
            operands,
            results: &results,
            effects,
            is_forwarding: false,
            is_untracked: false,
        });
        results[0]
    }
}

/// Whether a float is in a general register, as it is in some conventions once its own run out.
#[inline]
fn is_passed_as_bits(facts: &MachineFacts, piece: &Piece, register: PReg) -> bool {
    piece.ty.is_float() && facts.registers.class(RegisterFile::GENERAL).allocatable.contains(register)
}

fn push_results(operands: &mut SmallVec<[Operand; 12]>, signature: &Signature, results: &[VReg]) {
    for (piece, &result) in signature.results.iter().zip(results) {
        if let Location::Register(register) = piece.location {
            operands.push(Operand::write(result).fixed(register));
        }
    }
}
