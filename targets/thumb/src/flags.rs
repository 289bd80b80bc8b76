//! What instructions do with the flags, for compare elimination.

use irkit_codegen::isa::{FlagFacts, Flags};
use irkit_codegen::machine::{Effects, MachineFunction, MachineInst, Opcode, VReg};

use crate::ThumbIsa;
use crate::rows::{CODES, Code};
use crate::table::{Condition, Setting};

pub fn is_compare_with_zero(inst: &MachineInst) -> bool {
    inst.opcode == Opcode::Target(Code::CompareNumber as u16)
        && inst.immediate == 0
        && inst.condition == Condition::ALWAYS.0
}

impl FlagFacts for ThumbIsa {
    fn compared_with_zero(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
        is_compare_with_zero(inst).then(|| function.operands(inst)[0].vreg)
    }

    /// The compare would set the carry and clear the overflow, which none of these does.
    fn setting_flags(&self, inst: &MachineInst, _: &MachineInst) -> Option<(MachineInst, Flags)> {
        let Opcode::Target(number) = inst.opcode else { return None };
        let setter = MachineInst { effects: inst.effects | Effects::SETS_FLAGS, ..*inst };
        (CODES[number as usize].row().setting == Setting::Optional).then_some((setter, Flags::ZERO | Flags::SIGN))
    }

    fn read_by(&self, inst: &MachineInst) -> Flags {
        match Condition(inst.condition) {
            Condition::ALWAYS => Flags::CARRY,
            condition => condition.flags(),
        }
    }
}
