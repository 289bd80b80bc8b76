//! The part of exceptions by `setjmp` and `longjmp` that names registers and code.
//!
//! The context holds the number of a guarded call only during that call. Every register but `r7` is saved by the prologue
//! and dead across such a call, so those from `r4` on are free here.

use irkit_codegen::machine::{ContextField, Effects, MachineInst, PReg, Reference, SymbolRef};
use irkit_ir::Block;

use super::forms::Branch;
use super::stream::Line;
use super::{Access, Emitter};
use crate::instruction::Instruction;
use crate::registers::{LR, PC, R0, R1, R4, R5, R7, SP};
use crate::rows::Code;
use crate::table::Condition;

impl Emitter<'_> {
    fn access_context(&mut self, code: Code, register: PReg, field: ContextField) {
        let slot = self.function.frame.exception_context.expect("the function has a context");
        let (base, offset) = self.in_frame(Reference::Slot(slot));
        self.access(Instruction::new(code, &[register, base], offset + 4 * field as i32), false);
    }

    fn store_number(&mut self, spare: PReg, number: i32, field: ContextField) {
        self.number(spare, number, Condition::ALWAYS);
        self.access_context(Code::Store, spare, field);
    }

    /// Ends the prologue. The dispatch lies within it, since a jump table leads only forwards.
    pub(super) fn fill_context(&mut self) {
        if self.function.frame.exception_context.is_none() {
            return;
        }
        // Legalizing may have found that no `invoke` is ever reached.
        if self.function.guarded_calls.is_empty() {
            return self.store_number(LR, 0, ContextField::Handlers);
        }
        self.symbol_address(R4, SymbolRef::Handlers(self.id), 0, Access::Direct);
        self.access_context(Code::Store, R4, ContextField::Handlers);
        self.access_context(Code::Store, R7, ContextField::FramePointer);
        self.access_context(Code::Store, SP, ContextField::StackPointer);
        let after = self.stream.new_label();
        let over = Branch { is_wide: true, ..Branch::always(after) };
        self.stream.make_room(6);
        self.stream.push(Line::Plain(Instruction::new(Code::Move, &[R4, PC], 0)), 2);
        self.stream.push(Line::Branch(over), 4);
        self.dispatch();
        self.stream.bind(after);
        // The `pc` was read as two bytes before the dispatch, and one more says that it is Thumb code.
        self.add_number(R4, R4, 3);
        self.access_context(Code::Store, R4, ContextField::Dispatch);
    }

    /// The unwinder has replaced the call's number by its index in the table.
    fn dispatch(&mut self) {
        self.access_context(Code::Load, R0, ContextField::Exception);
        self.access_context(Code::Load, R1, ContextField::Selector);
        self.access_context(Code::Load, R5, ContextField::CallSite);
        self.store_number(R4, ContextField::NO_CALL_SITE, ContextField::CallSite);
        let pads: Vec<Block> = self.function.guarded_calls.iter().map(|guarded| guarded.2.block).collect();
        self.stream.jump_through_table(R5, &pads);
    }

    #[inline]
    pub(super) fn is_numbered_call(&self, inst: &MachineInst) -> bool {
        inst.effects.contains(Effects::INVOKE) && self.function.frame.exception_context.is_some()
    }

    /// Calls are numbered from 1, in the order of the code.
    pub(super) fn numbered_call(&mut self, call: &MachineInst) {
        let is_taken = self.function.operands(call).iter().any(|operand| operand.register() == R4);
        self.call_sites += 1;
        self.store_number(if is_taken { R5 } else { R4 }, self.call_sites, ContextField::CallSite);
        if self.function.frame.is_dynamic {
            self.access_context(Code::Store, SP, ContextField::StackPointer);
        }
        self.machine_inst(call);
        self.store_number(R4, ContextField::NO_CALL_SITE, ContextField::CallSite);
    }
}
