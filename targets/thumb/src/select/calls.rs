//! Calls, returns, and what else touches the frame.

use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Effects, Operand, Reference, Units, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Align, Type, Value};

use super::build::{Lower, inst};
use crate::features::Features;
use crate::registers::{GENERAL, R7, SAVED_FLOATS};
use crate::rows::Code;

const WORD: Align = Align::covering(4);

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &CallParts) {
        let target = match call.target {
            CallTarget::Symbol(symbol) if self.features.contains(Features::LONG_CALLS) => {
                CallTarget::Register(self.address_value(Address::of(Reference::Symbol(symbol))))
            }
            target => target,
        };
        let (machine, target) = match target {
            CallTarget::Symbol(symbol) => (
                inst(if call.is_tail() { Code::TailCall } else { Code::Call }, 0)
                    .referring_to(Reference::Symbol(symbol)),
                None,
            ),
            CallTarget::Register(target) => (
                inst(if call.is_tail() { Code::TailCallIndirect } else { Code::CallIndirect }, 0),
                Some(Operand::read(target)),
            ),
        };
        let mut clobbers = call.signature.clobbers;
        if call.effects.contains(Effects::INVOKE) && self.symbols.options.uses_sjlj() {
            let floats = if self.features.contains(Features::FLOAT) { SAVED_FLOATS } else { Units::NONE };
            clobbers |= self.facts.registers.class(GENERAL).allocatable & !R7.bit() | floats;
        }
        self.emit_call_row(machine, target, call, &[], clobbers);
    }

    pub fn ret(&mut self, signature: &Signature, values: &[VReg]) {
        self.emit(inst(Code::Return, 0), &signature.return_operands(values));
    }

    pub fn va_start(&mut self, list: Value) {
        let (spare, named_size) = (self.own_signature().spare_registers, self.own_signature().stack_size);
        self.function.frame.homed |= spare;
        let next = self.locate(Reference::Incoming, named_size as i32 - 4 * spare.count() as i32, Effects::empty());
        let list = self.selector.address(list);
        self.store(Type::PTR, next, list, WORD);
    }

    pub fn dynamic_alloca(&mut self, size: Value) -> VReg {
        self.function.frame.is_dynamic = true;
        let size = self.reg(size);
        self.act(Code::GrowStack, &[size], 0);
        self.locate(Reference::DynamicArea, 0, Effects::PINNED)
    }

    /// The frame pointer of the function so many calls up. It points at the one before, with the return address next.
    pub fn frame_address(&mut self, depth: Value) -> VReg {
        let own = self.op(Code::FramePointer, &[], 0);
        (0..self.integer(depth).unwrap_or(0)).fold(own, |frame, _| self.load(Type::PTR, Address::at(frame), WORD))
    }

    pub fn return_address(&mut self, depth: Value) -> VReg {
        let frame = self.frame_address(depth);
        self.load(Type::PTR, Address::at(frame).plus(4), WORD)
    }
}
