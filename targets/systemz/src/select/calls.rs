//! Calls, returns, and what else touches the frame.

use irkit_codegen::isa::abi::Signature;
use irkit_codegen::machine::{Address, Operand, Reference, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Type, Value};

use super::address::relative;
use super::build::{Lower, inst};
use crate::abi::{FLOAT_ARGUMENTS, GENERAL_ARGUMENTS, SAVE_AREA_SIZE, STACK_ALIGN, VA_LIST_MEMBERS, save_area_offset};
use crate::features::Features;
use crate::instruction::Modifier;
use crate::registers::{R1, RETURN_ADDRESS};
use crate::rows::Code;

/// The save area that ends where some stack arguments start.
fn save_area(arguments: Reference) -> Address {
    Address::of(arguments).plus((-SAVE_AREA_SIZE).into())
}

impl Lower<'_, '_> {
    pub fn call(&mut self, call: &CallParts) {
        let (machine, target) = match (call.target, call.is_tail()) {
            (CallTarget::Symbol(symbol), is_tail) => {
                let modifier = if self.symbols.reach(symbol).is_local { Modifier::Direct } else { Modifier::Procedure };
                (relative(if is_tail { Code::JG_TAIL } else { Code::BRASL }, symbol, modifier, 0), None)
            }
            (CallTarget::Register(target), false) => (inst(Code::BASR), Some(Operand::read(target))),
            // The epilogue leaves `r1` alone, and it passes nothing.
            (CallTarget::Register(target), true) => (inst(Code::BR), Some(Operand::read(target).fixed(R1))),
        };
        self.emit_call_row(machine, target, call, &[], call.signature.clobbers);
    }

    pub fn ret(&mut self, signature: &Signature, values: &[VReg]) {
        self.emit(inst(Code::BR_RETURN), &signature.return_operands(values));
    }

    pub fn va_start(&mut self, list: Value) {
        let (spare, named_size) = (self.own_signature().spare_registers, self.own_signature().stack_size);
        // The registers go to the caller's save area, so the slot is empty.
        let frame = &mut self.function.frame;
        frame.variadic_area = Some((frame.add_slot(0, STACK_ALIGN), spare));
        let list = self.selector.address(list);
        for (registers, member) in [&GENERAL_ARGUMENTS[..], &FLOAT_ARGUMENTS].into_iter().zip(VA_LIST_MEMBERS) {
            let used = registers.iter().filter(|&&register| !spare.contains(register)).count();
            self.store_number(Type::I64, used as i64, list.plus(member));
        }
        let addresses = [Address::of(Reference::Incoming).plus(named_size as i64), save_area(Reference::Incoming)];
        for (address, member) in addresses.into_iter().zip(&VA_LIST_MEMBERS[2..]) {
            let pointer = self.address_value(address);
            self.store(Type::PTR, pointer, list.plus(*member));
        }
    }

    /// An address that changes when the stack pointer moves.
    fn moving_address(&mut self, address: Address) -> VReg {
        let value = self.address_value(address);
        self.pin();
        value
    }

    pub fn stack_pointer(&mut self) -> VReg {
        self.moving_address(save_area(Reference::Outgoing))
    }

    /// `code` is a row that moves the stack pointer.
    pub fn move_stack(&mut self, code: Code, to: VReg) {
        self.function.frame.is_dynamic = true;
        self.act(code, &[to.into()]);
        if self.has(Features::BACK_CHAIN) {
            let caller = self.address_value(save_area(Reference::Incoming));
            self.store(Type::PTR, caller, Address::at(to));
        }
    }

    pub fn dynamic_alloca(&mut self, size: Value) -> VReg {
        let (size, top) = (self.reg(size), self.stack_pointer());
        let end = self.distinct(Code::SGRK, top, size.into());
        self.move_stack(if self.has(Features::PROBES_STACK) { Code::PROBE_DOWN_TO } else { Code::SET_STACK }, end);
        self.moving_address(Address::of(Reference::DynamicArea))
    }

    /// The save area of the function so many calls up, or its return address there. Without a back chain only this
    /// function's own is known, and the others are null.
    pub fn frame_address(&mut self, depth: Value, wants_return_address: bool) -> VReg {
        let depth = self.integer(depth).unwrap_or(0);
        if depth > 0 && !self.has(Features::BACK_CHAIN) {
            return self.number(0);
        }
        let area = (0..depth).fold(save_area(Reference::Incoming), |area, _| Address::at(self.load(Type::PTR, area)));
        match wants_return_address {
            true => self.load(Type::PTR, area.plus(save_area_offset(RETURN_ADDRESS).into())),
            false => self.address_value(area),
        }
    }
}
