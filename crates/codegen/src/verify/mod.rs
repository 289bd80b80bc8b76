//! The machine verifier, for `-verify-machineinstrs`. Before allocation it checks each instruction and that values and
//! flags are defined where they are read. Afterwards it checks the registers, and that every value is where it is read.

mod allocation;
#[cfg(test)]
pub(crate) mod code;
mod form;
#[cfg(test)]
mod tests;

pub(crate) use allocation::check_allocation;
pub(crate) use form::check_form;
use irkit_ir::Block;

use crate::machine::{MachineFunction, MachineInst, Opcode, RegisterFile};

/// What the verifier needs of a target.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub registers: &'a RegisterFile,
    pub mnemonic: &'a dyn Fn(u16) -> &'static str,
    pub check_row: &'a dyn Fn(&MachineFunction, &MachineInst) -> Result<(), String>,
}

impl Rules<'_> {
    /// Says which instruction a finding is about.
    fn locate(&self, function: &MachineFunction, block: Block, inst: &MachineInst, finding: String) -> String {
        let name = if let Opcode::Target(row) = inst.opcode {
            (self.mnemonic)(row).into()
        } else {
            format!("{:?}", inst.opcode)
        };
        let operands: Vec<_> =
            function.operands(inst).iter().map(|operand| format!("{:?} {:?}", operand.role, operand.vreg)).collect();
        format!("{finding}, at '{name} {}' in {block:?}", operands.join(", "))
    }
}

/// Returns a finding unless a condition holds.
macro_rules! require {
    ($condition:expr, $($finding:tt)*) => {
        if !$condition {
            return Err(format!($($finding)*));
        }
    };
}

use require;
