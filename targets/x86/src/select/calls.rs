//! Calls, returns, and what else touches the frame.

use irkit_codegen::isa::abi::{Location, Signature};
use irkit_codegen::machine::{Address, Constraint, Effects, MachineInst, Operand, Reference, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use super::build::{Input, Lower, inst};
use crate::abi::WIN64;
use crate::abi::{
    GENERAL_ARGUMENTS, SAVE_AREA_ENDS, STACK_ALIGN, VA_LIST_MEMBERS, XMM_ARGUMENTS, save_area_offset, windows,
};
use crate::emit::IS_UNTRACKED;
use crate::frame::BASE;
use crate::registers::{R11, RAX, RBP, XMM_UNITS};
use crate::rows::Code;

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &CallParts) {
        let (signature, mut operands) = (call.signature, SmallVec::<[Operand; 4]>::new());
        let (mut machine, target) = match (call.target, call.is_tail()) {
            (CallTarget::Symbol(symbol), is_tail) => {
                let code = if is_tail { Code::TailJump } else { Code::Call };
                (inst(code, 0).referring_to(Reference::Symbol(symbol)), None)
            }
            // The epilogue leaves `r11` alone, and no convention passes anything in it.
            (CallTarget::Register(target), true) => {
                (inst(Code::JumpIndirect, 0), Some(Operand::read(target).fixed(R11)))
            }
            (CallTarget::Register(target), false) => {
                let (target, reaches_slots) = (Operand::read(target), !signature.clobbers.contains(RBP));
                (inst(Code::CallIndirect, 0), Some(if reaches_slots { target.anywhere() } else { target }))
            }
        };
        if signature.convention.variadic && signature.convention.id == WIN64 {
            for operand in call.operands.iter().filter(|operand| operand.is_read()) {
                if let Constraint::Fixed(register) = operand.constraint
                    && let Some(twin) = windows::general_twin(register)
                {
                    operands.push(Operand::read(self.op(Code::FloatToBits, 8, &[operand.vreg.into()])).fixed(twin));
                }
            }
        } else if signature.convention.variadic && !call.is_forwarding {
            let in_xmm = signature
                .params
                .iter()
                .filter(|piece| matches!(piece.location, Location::Register(register) if XMM_UNITS.contains(register)));
            operands.push(Operand::read(self.number(Type::I32, in_xmm.count() as i64)).fixed(RAX));
        }

        machine.condition = if call.is_untracked { IS_UNTRACKED } else { 0 };
        if signature.callee_pops {
            machine.immediate = self.plan_popping_call(call);
        }
        if signature.clobbers.contains(RBP) {
            // The frame pointer cannot be kept around such a call if it has stack arguments.
            machine.offset = signature.stack_size as i32;
        }
        self.emit_call_row(machine, target, call, &operands, signature.clobbers);
        for (piece, &result) in
            signature.results.iter().zip(call.results).filter(|pair| matches!(pair.0.location, Location::Special(_)))
        {
            let value = self.pop_x87(piece.ty);
            self.copy(result, value);
        }
    }

    /// Returns how far the call moves the stack pointer, or for a tail call how far the return address must move.
    fn plan_popping_call(&mut self, call: &CallParts) -> i64 {
        let (own, theirs) = (self.own_signature().stack_size, call.signature.stack_size);
        let frame = &mut self.function.frame;
        if call.is_tail() {
            frame.tail_call_room = frame.tail_call_room.max(theirs.saturating_sub(own));
            return own as i64 - theirs as i64;
        }
        // After the callee's own tail calls, an unwinder no longer finds this function's stack pointer.
        frame.has_frame_pointer = true;
        frame.handlers_reset_stack |= call.effects.contains(Effects::INVOKE);
        theirs as i64
    }

    pub fn ret(&mut self, signature: &Signature, values: &[VReg]) {
        let mut operands = SmallVec::<[Operand; 4]>::new();
        for (piece, &value) in signature.results.iter().zip(values).rev() {
            match piece.location {
                Location::Register(register) => operands.push(Operand::read(value).fixed(register)),
                _ => self.push_x87(piece.ty, value.into()),
            }
        }
        if let Some(&pointer) = values.get(signature.results.len()).filter(|_| signature.results.is_empty()) {
            operands.push(Operand::read(pointer).fixed(RAX));
        }
        let immediate = if signature.callee_pops { signature.stack_size as i64 } else { 0 };
        self.emit(MachineInst { immediate, ..inst(Code::Return, 0) }, &operands);
    }

    pub fn va_start(&mut self, list: Value) {
        let (spare, named_size) = (self.own_signature().spare_registers, self.own_signature().stack_size);
        let is_windows = self.own_signature().convention.id == WIN64;
        let (frame, size) = (&mut self.function.frame, if is_windows { 0 } else { SAVE_AREA_ENDS[1] as u64 });
        let area = frame.variadic_area.map_or_else(|| frame.add_slot(size, STACK_ALIGN), |area| area.0);
        frame.variadic_area = Some((area, spare));
        let list = self.selector.address(list);
        if is_windows {
            let first = Address::of(Reference::Incoming).plus(windows::first_unnamed(self.own_signature()));
            let pointer = self.address_value(first);
            return self.store(Type::PTR, pointer, list);
        }
        let list = self.fit(list);
        for ((registers, end), member) in
            [GENERAL_ARGUMENTS, XMM_ARGUMENTS].into_iter().zip(SAVE_AREA_ENDS).zip(VA_LIST_MEMBERS)
        {
            let next = registers
                .iter()
                .find(|&&register| spare.contains(register))
                .map_or(end, |&register| save_area_offset(register));
            self.act(Code::StoreNumber, 4, &[Input::at(list.plus(member)), Input::Number(next.into())]);
        }
        let addresses = [Address::of(Reference::Incoming).plus(named_size as i64), Address::of(Reference::Slot(area))];
        for (address, member) in addresses.into_iter().zip(&VA_LIST_MEMBERS[2..]) {
            let pointer = self.address_value(address);
            self.store(Type::PTR, pointer, list.plus(*member));
        }
    }

    /// An address that changes when the stack pointer moves.
    pub fn stack_address(&mut self, reference: Reference) -> VReg {
        let mut lea = inst(Code::Lea, 8);
        lea.effects |= Effects::PINNED;
        self.build(lea, &[Input::at(Address::of(reference))], &[]).expect("the row has a result")
    }

    pub fn make_frame_dynamic(&mut self) {
        self.function.frame.is_dynamic = true;
        if self.facts.forced_align.is_some() {
            self.function.frame.reserved |= BASE.bit();
        }
    }

    pub fn dynamic_alloca(&mut self, size: Value) -> VReg {
        self.make_frame_dynamic();
        let size = self.reg(size);
        if self.probes_stack {
            let top = self.stack_address(Reference::Outgoing);
            let end = self.op(Code::Sub, 8, &[top.into(), size.into()]);
            self.act(Code::ProbeDownTo, 0, &[end.into()]);
        } else {
            self.act(Code::GrowStack, 8, &[size.into()]);
        }
        self.stack_address(Reference::DynamicArea)
    }

    /// Where the frame pointer of the function so many calls up points.
    pub fn frame_address(&mut self, depth: Value) -> Address {
        let mut own = Address::of(Reference::Incoming).plus(-16);
        // Room for tail calls may lie between the two. A dynamic frame is set up at the entry.
        if self.own_signature().callee_pops {
            self.make_frame_dynamic();
            own = Address::at(self.op(Code::FramePointer, 8, &[]));
        }
        (0..self.integer(depth).unwrap_or(0)).fold(own, |frame, _| Address::at(self.load(Type::PTR, frame)))
    }
}
