//! What instructions do with the flags, for compare elimination.

use irkit_codegen::isa::{FlagFacts, Flags};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, VReg};

use crate::X86Isa;
use crate::rows::{CODES, Code};
use crate::table::Condition;

impl FlagFacts for X86Isa {
    fn compared_with_zero(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
        if inst.opcode != Opcode::Target(Code::Test as u16) || inst.address.is_some() {
            return None;
        }
        match function.operands(inst) {
            [left, right] if left.vreg == right.vreg => Some(left.vreg),
            _ => None,
        }
    }

    fn setting_flags(&self, inst: &MachineInst, compare: &MachineInst) -> Option<(MachineInst, Flags)> {
        use Code::*;
        let Opcode::Target(number) = inst.opcode else { return None };
        let valid = match CODES[number as usize] {
            // These clear the carry and the overflow, as `test` does.
            And | Or | Xor | AndNumber | OrNumber | XorNumber => Flags::all(),
            Add | Sub | AddNumber | SubNumber | Negate => Flags::ZERO | Flags::SIGN,
            _ => return None,
        };
        (inst.size == compare.size).then_some((*inst, valid))
    }

    /// Only a sum with a carry that comes in negates a single byte.
    fn restored_carry(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
        (inst.opcode == Opcode::Target(Code::Negate as u16) && inst.size == 1).then_some(())?;
        function.operands(inst).iter().find(|operand| operand.is_read()).map(|operand| operand.vreg)
    }

    fn saves_carry(&self, inst: &MachineInst) -> bool {
        inst.opcode == Opcode::Target(Code::Set as u16) && Condition(inst.condition) == Condition::BELOW
    }

    fn read_by(&self, inst: &MachineInst) -> Flags {
        match Condition(inst.condition) {
            Condition::EQUAL | Condition::NOT_EQUAL => Flags::ZERO,
            _ => Flags::all(),
        }
    }
}
