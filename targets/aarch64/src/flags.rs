//! What instructions leave in the flags, for compare elimination.

use irkit_codegen::isa::{FlagFacts, Flags};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, VReg};

use crate::AArch64Isa;
use crate::names::Condition;
use crate::rows::Code::{self, *};

impl FlagFacts for AArch64Isa {
    fn compared_with_zero(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
        (Code::of(inst)? == CompareNumber && inst.immediate == 0).then(|| function.operands(inst)[0].vreg)
    }

    fn setting_flags(&self, inst: &MachineInst, compare: &MachineInst) -> Option<(MachineInst, Flags)> {
        let (setter, overflow) = match Code::of(inst).filter(|_| inst.size == compare.size)? {
            Add => (Adds, Flags::empty()),
            AddNumber => (AddsNumber, Flags::empty()),
            Sub => (Subs, Flags::empty()),
            SubNumber => (SubsNumber, Flags::empty()),
            And => (Ands, Flags::OVERFLOW),
            AndNumber => (AndsNumber, Flags::OVERFLOW),
            _ => return None,
        };
        Some((
            MachineInst {
                opcode: Opcode::Target(setter as u16),
                effects: inst.effects | setter.row().effects,
                ..*inst
            },
            Flags::ZERO | Flags::SIGN | overflow,
        ))
    }

    fn read_by(&self, inst: &MachineInst) -> Flags {
        match Condition(inst.condition) {
            _ if matches!(Code::of(inst), Some(AddCarry | SubCarry)) => Flags::CARRY,
            Condition::EQUAL | Condition::NOT_EQUAL => Flags::ZERO,
            Condition::MINUS | Condition::PLUS => Flags::SIGN,
            Condition::GREATER | Condition::LESS_EQUAL => Flags::all() - Flags::CARRY,
            _ => Flags::all(),
        }
    }
}
