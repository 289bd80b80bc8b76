//! Checks a machine instruction against its row.

use irkit_codegen::machine::{Constraint, Effects, MachineFunction, MachineInst, Opcode};

use crate::rows::{CODES, Code};
use crate::select::class_of_arg;
use crate::table::{Condition, Setting};

pub fn check(function: &MachineFunction, inst: &MachineInst) -> Result<(), String> {
    let require = |holds: bool, finding: &str| if holds { Ok(()) } else { Err(finding.to_owned()) };
    let Opcode::Target(number) = inst.opcode else { return Ok(()) };
    let code = *CODES.get(number as usize).ok_or("there is no such row")?;
    let (row, operands) = (code.row(), function.operands(inst));
    require(inst.effects.contains(row.effects), "effects are missing")?;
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
        args = &args[..if code == Code::Locate { 1 } else { args.len() - usize::from(!shape.has_base) }];
    }
    require(operands.len() >= args.len(), "an operand is missing")?;
    for (arg, operand) in args.iter().zip(operands) {
        require(operand.is_read() != arg.is_written, "an operand has the wrong role")?;
        require(function.class(operand.vreg) == class_of_arg(arg, inst.size), "an operand has the wrong class")?;
        require(operand.constraint != Constraint::Anywhere, "an operand needs a register")?;
    }
    let is_tied = operands.first().is_some_and(|first| first.constraint == Constraint::Tied(args.len() as u8));
    let implied = &operands[args.len() + usize::from(is_tied)..];
    require(
        implied.iter().all(|operand| matches!(operand.constraint, Constraint::Fixed(_))),
        "an implied operand is not fixed",
    )
}
