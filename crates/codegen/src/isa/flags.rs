//! The condition flags.

use crate::machine::{MachineFunction, MachineInst, VReg};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u8 {
        const ZERO = 1;
        const SIGN = 1 << 1;
        const CARRY = 1 << 2;
        const OVERFLOW = 1 << 3;
    }
}

/// What a target's instructions do with the flags.
pub trait FlagFacts {
    /// The register that an instruction compares with zero, if it does nothing else but branch.
    fn compared_with_zero(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg>;

    /// For a compare that also branches: the same branch on the flags.
    fn branch_alone(&self, _compare: &MachineInst) -> Option<MachineInst> {
        None
    }

    /// The form of an instruction that also sets the flags from its first operand, which it writes, and the flags that
    /// are then as `compare` would leave them.
    fn setting_flags(&self, inst: &MachineInst, compare: &MachineInst) -> Option<(MachineInst, Flags)>;

    /// For an instruction that only turns a register back into the carry: that register.
    fn restored_carry(&self, _function: &MachineFunction, _inst: &MachineInst) -> Option<VReg> {
        None
    }

    /// Whether an instruction writes the carry, as 0 or 1, to its first operand.
    fn saves_carry(&self, _inst: &MachineInst) -> bool {
        false
    }

    /// The flags on which an instruction that reads some depends.
    fn read_by(&self, inst: &MachineInst) -> Flags;
}
