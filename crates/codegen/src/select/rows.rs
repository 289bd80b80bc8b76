//! Makes machine instructions from the [rows](crate::isa::rows) of a table.

use super::{CallParts, Selector};
use crate::isa::rows::{Access, RowRegister};
use crate::machine::{Address, MachineInst, Operand, Units, VReg};

impl Selector<'_> {
    /// Emits a row, with a value from `inputs` for each register that it reads and a new one for each that it writes.
    /// Returns the first of those. `implied` are the fixed operands that its text does not show.
    #[inline]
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
        for RowRegister { class, access } in registers {
            if access != Access::Read {
                let written = function.new_vreg(class);
                result = result.or(Some(written));
                function.operands.push(match access {
                    Access::Modify => Operand::write_over(written, (function.operands.len() - first) as u8 + 1),
                    Access::EarlyWrite => Operand::early_write(written),
                    _ => Operand::write(written),
                });
            }
            if matches!(access, Access::Read | Access::Modify) {
                function.operands.extend(inputs.next().map(Operand::read));
            }
        }
        function.operands.extend_from_slice(implied);
        if let Some(address) = address {
            function.operands.extend(inst.set_address(address));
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
        function.operands.extend(target.iter().chain(call.operands).chain(more));
        (inst.first_operand, inst.operand_count) = (first as u32, (function.operands.len() - first) as u32);
        inst.effects |= call.effects;
        if !call.is_tail() {
            inst.clobbers = function.clobber_set(clobbers);
        }
        function.insts.push(inst);
    }
}
