//! The machine verifier's check of one instruction against its row.

use irkit_codegen::machine::{Constraint, MachineFunction, MachineInst, Opcode, Operand, PReg, Reference, RegClass};

use crate::registers::*;
use crate::rows::{CODES, Code};
use crate::table::{Access, Arg};

/// The registers that a row's bits fix: those that it reads, and those that it writes.
fn implied(code: Code) -> (&'static [PReg], &'static [PReg]) {
    match code {
        Code::DLR | Code::DLGR => (&[R0, R1], &[R0, R1]),
        Code::MLGR | Code::DSGR | Code::DSGFR => (&[R1], &[R0, R1]),
        Code::FLOGR | Code::LPQ => (&[], &[R0, R1]),
        Code::CDSG => (&[R2, R3, R4, R5], &[R2, R3]),
        Code::THREAD_OFFSET => (&[R2, R12], &[R2]),
        _ => (&[], &[]),
    }
}

fn require(holds: bool, finding: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(finding.into()) }
}

pub fn check(function: &MachineFunction, inst: &MachineInst) -> Result<(), String> {
    let Opcode::Target(number) = inst.opcode else { return Ok(()) };
    let code = *CODES.get(number as usize).ok_or("there is no such row")?;
    let (row, all) = (code.row(), function.operands(inst));
    let mut rest = &all[..all.len() - inst.address.map_or(0, |shape| shape.register_count())];
    let mut take = |class: RegClass, is_read: bool| -> Result<Operand, String> {
        let operand = *rest.split_off_first().ok_or("an operand is missing")?;
        require(function.class(operand.vreg) == class, "an operand is of the wrong class")?;
        require(operand.is_read() == is_read, "an operand has the wrong role")?;
        require(operand.constraint != Constraint::Anywhere, "an operand may be left in memory")?;
        Ok(operand)
    };
    require(inst.effects.contains(row.effects), "effects are missing")?;
    require(row.takes(inst.immediate), "the immediate is out of range")?;
    let has_memory = row.args.iter().any(|arg| matches!(arg, Arg::Memory { .. }));
    require(has_memory == inst.address.is_some(), "the address does not match the row")?;
    for arg in row.args {
        match *arg {
            Arg::Register { class, access: Access::Modify, .. } => {
                require(matches!(take(class, false)?.constraint, Constraint::Tied(_)), "the result is not tied")?;
                take(class, true)?;
            }
            Arg::Register { class, access, .. } => _ = take(class, access == Access::Read)?,
            Arg::OtherMemory { .. } => _ = take(GENERAL, true)?,
            Arg::Memory { .. } => check_address(code, inst)?,
            Arg::Relative { .. } => {
                require(matches!(inst.reference, Reference::Symbol(_) | Reference::Block(_)), "there is no target")?;
                require(inst.offset % 2 == 0, "the distance is odd")?;
            }
            Arg::Condition { .. } => {
                let is_valid = (1..15).contains(&inst.condition);
                require(is_valid && (code.compare_alone().is_none() || inst.condition & 1 == 0), "bad condition")?
            }
            Arg::Lanes { widest, .. } => require(inst.size.is_power_of_two() && inst.size <= widest, "bad lane size")?,
            Arg::Number { .. } | Arg::Length | Arg::Fixed(_) => {}
        }
    }
    require(rest.iter().all(|operand| matches!(operand.constraint, Constraint::Fixed(_))), "too many operands")?;
    let has = |register, is_read| {
        rest.iter().any(|operand| operand.constraint == Constraint::Fixed(register) && operand.is_read() == is_read)
    };
    let (reads, writes) = implied(code);
    require(reads.iter().all(|&register| has(register, true)), "half of a pair that is read has no value")?;
    require(writes.iter().all(|&register| has(register, false)), "half of a pair that is written is no result")
}

fn check_address(code: Code, inst: &MachineInst) -> Result<(), String> {
    let (shape, row) = (inst.address.ok_or("there is no address")?, code.long_form().row());
    require(shape.shift == 0 && (row.is_indexed || !shape.has_index), "the index cannot be encoded")?;
    match inst.reference {
        Reference::None => require(row.displacements().contains(&inst.offset.into()), "the displacement is too large"),
        reference => require(reference.is_in_frame() && !shape.has_base, "the base cannot be encoded"),
    }
}
