//! Calls, and what else touches the frame.

use irkit_codegen::machine::{Address, Operand, Reference, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Type, Value};

use super::build::{Lower, inst};
use super::memory::naming;
use crate::abi::{AREA_ENDS, AREA_OFFSETS, NEXT_ON_STACK, STACK_ALIGN};
use crate::frame::variadic_ends;
use crate::registers::{GENERAL, GENERAL_ARGUMENTS, LINK, VECTOR_ARGUMENTS, X16};
use crate::rows::Code;

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &CallParts) {
        let (machine, target) = match (call.target, call.is_tail()) {
            (CallTarget::Symbol(symbol), is_tail) => (
                naming(if is_tail { Code::TailCall } else { Code::Call }, 0, symbol, self.call_modifier(symbol), 0),
                None,
            ),
            (CallTarget::Register(target), false) => (inst(Code::CallIndirect, 0), Some(Operand::read(target))),
            // The epilogue leaves `x16` alone, and a jump through it counts as a call where targets are checked.
            (CallTarget::Register(target), true) => {
                (inst(Code::TailCallIndirect, 0), Some(Operand::read(target).fixed(X16)))
            }
        };
        self.emit_call_row(machine, target, call, &[], call.signature.clobbers);
    }

    fn store_address(&mut self, address: Address, place: Address) {
        let pointer = self.address_value(address);
        self.store(Type::PTR, pointer, place);
    }

    pub fn va_start(&mut self, list: Value) {
        let (spare, named_size) =
            (self.own_signature().spare_registers, self.own_signature().stack_size.next_multiple_of(8));
        let list = Address::at(self.reg(list));
        self.store_address(Address::of(Reference::Incoming).plus(named_size as i64), list.plus(NEXT_ON_STACK));
        if self.is_darwin {
            return;
        }
        let (frame, ends) = (&mut self.function.frame, variadic_ends(spare));
        let slot = frame.variadic_area.map_or_else(|| frame.add_slot(ends[0] as u64, STACK_ALIGN), |area| area.0);
        frame.variadic_area = Some((slot, spare));
        for (kind, (registers, size)) in [(GENERAL_ARGUMENTS, 8), (VECTOR_ARGUMENTS, 16)].into_iter().enumerate() {
            self.store_address(Address::of(Reference::Slot(slot)).plus(ends[kind]), list.plus(AREA_ENDS[kind]));
            let offset = self.number(4, -size * i64::from((spare & registers).count()));
            self.store(Type::I32, offset, list.plus(AREA_OFFSETS[kind]));
        }
    }

    /// An address that changes when the stack pointer moves.
    fn moving_address(&mut self, reference: Reference) -> VReg {
        let value = self.address_value(Address::of(reference));
        self.pin();
        value
    }

    pub fn stack_pointer(&mut self) -> VReg {
        self.moving_address(Reference::Outgoing)
    }

    /// `code` is a row that moves the stack pointer.
    pub fn move_stack(&mut self, code: Code, to: VReg) {
        self.function.frame.is_dynamic = true;
        self.build(inst(code, 8), &[to]);
    }

    pub fn dynamic_alloca(&mut self, size: Value) -> VReg {
        let (size, top) = (self.reg(size), self.stack_pointer());
        let end = self.op(Code::Sub, 8, &[top, size]);
        self.move_stack(if self.protection.probe_size.is_some() { Code::ProbeDownTo } else { Code::SetStack }, end);
        self.moving_address(Reference::DynamicArea)
    }

    /// The frame pointer and the return address of the function so many calls up.
    pub fn frame_record(&mut self, depth: i64) -> Address {
        self.function.frame.has_frame_pointer = true;
        (0..depth)
            .fold(Address::of(Reference::Incoming).plus(-16), |record, _| Address::at(self.load(Type::PTR, record)))
    }

    /// Any function on the way may have signed it.
    pub fn return_address(&mut self, depth: i64) -> VReg {
        let record = self.frame_record(depth);
        let (signed, plain) = (self.load(Type::PTR, record.plus(8)), self.new_vreg(GENERAL));
        self.emit(inst(Code::StripLink, 0), &[Operand::write(plain).fixed(LINK), Operand::read(signed).fixed(LINK)]);
        plain
    }
}
