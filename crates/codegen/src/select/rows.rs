//! Makes machine instructions from the [rows](crate::isa::rows) of a table.

use super::{CallParts, Selector};
use crate::isa::rows::{Access, Classes, RowRegister};
use crate::machine::{Address, MachineInst, Operand, Units, VReg};

impl Selector<'_> {
    /// Emits a row, with a value from `inputs` for each register that it reads and a new one for each that it writes.
    /// Returns the first of those. `implied` are the fixed operands that its text does not show.
    #[inline(always)]
    pub fn emit_row(
        &mut self,
        mut inst: MachineInst,
        registers: impl IntoIterator<Item = RowRegister>,
        inputs: impl IntoIterator<Item = VReg>,
        implied: &[Operand],
        address: Option<Address>,
    ) -> Option<VReg> {
        let (function, mut inputs, mut result) = (&mut *self.function, inputs.into_iter(), None);
        let first = function.operands.len();
        for RowRegister { class, access, from_slots, .. } in registers {
            let mut input = || inputs.next().expect("the inputs match the row");
            match access {
                Access::Read => {
                    let read = Operand::read(input());
                    let may_be_spilled = from_slots != Classes::NONE && from_slots.contains(function.class(read.vreg));
                    function.operands.push(if may_be_spilled { read.anywhere() } else { read });
                }
                Access::Modify => {
                    let (old, position) = (input(), function.operands.len() - first);
                    let new = function.new_vreg(function.class(old));
                    result = result.or(Some(new));
                    function.operands.extend([Operand::write_over(new, position as u8 + 1), Operand::read(old)]);
                }
                Access::Write | Access::EarlyWrite => {
                    let new = function.new_vreg(class);
                    result = result.or(Some(new));
                    function.operands.push(if access == Access::Write {
                        Operand::write(new)
                    } else {
                        Operand::early_write(new)
                    });
                }
            }
        }
        if !implied.is_empty() {
            function.operands.extend_from_slice(implied);
        }
        if let Some(address) = address {
            inst.set_address(address).for_each(|operand| function.operands.push(operand));
        }
        (inst.first_operand, inst.operand_count) = (first as u32, (function.operands.len() - first) as u32);
        function.insts.push(inst);
        result
    }

    /// Emits the row of a call or a tail call, with the register that holds its target, if any, and with `more` operands
    /// than its signature gives. A call destroys `clobbers`.
    pub fn emit_call_row(
        &mut self,
        mut inst: MachineInst,
        target: Option<Operand>,
        call: &CallParts,
        more: &[Operand],
        clobbers: Units,
    ) {
        let function = &mut *self.function;
        let first = function.operands.len();
        function.operands.extend(target);
        function.operands.extend_from_slice(call.operands);
        function.operands.extend(more);
        (inst.first_operand, inst.operand_count) = (first as u32, (function.operands.len() - first) as u32);
        inst.effects |= call.effects;
        if !call.is_tail() {
            inst.clobbers = function.clobber_set(clobbers);
        }
        function.insts.push(inst);
    }
}
