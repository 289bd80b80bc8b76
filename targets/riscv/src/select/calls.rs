//! Calls, and what else touches the frame.

use irkit_codegen::machine::{Address, Constraint, MachineInst, Operand, PReg, Reference, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Align, Type, Value};

use super::build::{Lower, inst};
use crate::registers::{FRAME_POINTER, T0, T2};
use crate::rows::Code::{self, *};

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &CallParts) {
        let (machine, target) = match (call.target, call.is_tail()) {
            (CallTarget::Symbol(symbol), is_tail) => {
                (inst(if is_tail { TAIL_SYMBOL } else { CALL_SYMBOL }).referring_to(Reference::Symbol(symbol)), None)
            }
            (CallTarget::Register(target), false) => (inst(CALL_REGISTER), Some(Operand::read(target))),
            // The epilogue leaves both alone. A processor takes a jump through `t0` for a return, so it is second.
            (CallTarget::Register(target), true) => {
                let is_taken = call.operands.iter().any(|operand| operand.constraint == Constraint::Fixed(T2));
                (inst(JR), Some(Operand::read(target).fixed(if is_taken { T0 } else { T2 })))
            }
        };
        self.emit_call_row(machine, target, call, &[], call.signature.clobbers);
    }

    /// The prologue stores the spare registers right below the stack arguments, so the slot is empty.
    pub fn va_start(&mut self, list: Value) {
        let (spare, named_size) = (self.own_signature().spare_registers, self.own_signature().stack_size);
        let frame = &mut self.function.frame;
        frame.variadic_area = Some((frame.add_slot(0, Align::ONE), spare));
        let first = Address::of(Reference::Incoming).plus(named_size as i64 - 8 * i64::from(spare.count()));
        let (first, list) = (self.address_value(first), self.selector.address(list));
        self.store(Type::PTR, first, list);
    }

    pub fn read_register(&mut self, register: PReg) -> VReg {
        self.value_of(MachineInst { immediate: register.0.into(), ..inst(READ_REGISTER) }, &[])
    }

    /// A place that changes when the stack pointer moves.
    pub fn moving_address(&mut self, reference: Reference) -> VReg {
        let value = self.address_value(Address::of(reference));
        self.pin();
        value
    }

    /// `code` is a row that moves the stack pointer.
    pub fn move_stack(&mut self, code: Code, to: VReg) {
        self.function.frame.is_dynamic = true;
        self.build(inst(code), &[to], None);
    }

    pub fn dynamic_alloca(&mut self, size: Value) -> VReg {
        let inputs = [self.moving_address(Reference::Outgoing), self.reg(size)];
        let end = self.op(SUB, &inputs);
        self.move_stack(PROBE_DOWN_TO, end);
        self.moving_address(Reference::DynamicArea)
    }

    /// The frame pointer of the function so many calls up, or its return address.
    pub fn frame_address(&mut self, depth: Value, wants_return_address: bool) -> VReg {
        // An instruction that names the frame is never outside it. This one is also the frame pointer itself, unless
        // the function is variadic.
        let incoming = self.moving_address(Reference::Incoming);
        let own = if self.own_signature().convention.variadic { self.read_register(FRAME_POINTER) } else { incoming };
        self.pin();
        let frame = (0..self.integer(depth).unwrap_or(0))
            .fold(own, |frame, _| self.load(Type::PTR, Address::at(frame).plus(-16)));
        if wants_return_address { self.load(Type::PTR, Address::at(frame).plus(-8)) } else { frame }
    }
}
