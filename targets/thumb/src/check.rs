//! Checks a machine instruction against its row.

use irkit_codegen::isa::rows::{Finding, check_implied, check_operands, require};
use irkit_codegen::machine::{Constraint, Effects, MachineFunction, MachineInst, Operand};

use crate::rows::Code;
use crate::select::registers_of;
use crate::table::{Condition, Setting};

pub fn check(function: &MachineFunction, inst: &MachineInst) -> Finding {
    let code = Code::of(inst).ok_or("there is no such row")?;
    let row = code.row();
    let sets_flags = inst.effects.contains(Effects::SETS_FLAGS);
    require(
        row.setting == Setting::Optional || sets_flags == (row.setting == Setting::Always),
        "it cannot treat the flags so",
    )?;
    require(
        inst.condition == Condition::ALWAYS.0 || inst.condition < 14 && inst.effects.contains(Effects::READS_FLAGS),
        "the condition is wrong",
    )?;
    require(
        row.immediate.encode(inst.immediate as i32).is_some() || inst.address.is_some(),
        "the immediate is out of range",
    )?;
    let mut args = row.args;
    if let Some(shape) = inst.address {
        require(shape.has_base != inst.reference.is_in_frame(), "an address needs one base")?;
        require(
            !shape.has_index || shape.has_base && shape.shift < 4 && inst.offset == 0,
            "the index cannot be encoded",
        )?;
        // The registers of an address are checked as such.
        args = &args[..if code == Code::Locate { 1 } else { args.len() - 1 - usize::from(shape.has_index) }];
    }
    let rest = check_operands(function, inst, row.effects, registers_of(args, inst.size))?;
    let is_tied = |first: &Operand| first.constraint == Constraint::Tied(args.len() as u8);
    check_implied(&rest[usize::from(function.operands(inst).first().is_some_and(is_tied))..])
}
