//! The machine verifier's check of one instruction against its row.

use irkit_codegen::isa::rows::{Finding, check_implied, check_operands, require};
use irkit_codegen::machine::{Constraint, MachineFunction, MachineInst, PReg, Reference};

use crate::registers::*;
use crate::rows::Code;
use crate::table::Arg;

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

pub fn check(function: &MachineFunction, inst: &MachineInst) -> Finding {
    let code = Code::of(inst).ok_or("there is no such row")?;
    let row = code.row();
    let rest = check_operands(function, inst, row.effects, row.registers())?;
    require(row.takes(inst.immediate), "the immediate is out of range")?;
    let has_memory = row.args.iter().any(|arg| matches!(arg, Arg::Memory { .. }));
    require(has_memory == inst.address.is_some(), "the address does not match the row")?;
    for arg in row.args {
        match *arg {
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
            Arg::Register { .. } | Arg::OtherMemory { .. } | Arg::Number { .. } | Arg::Length | Arg::Fixed(_) => {}
        }
    }
    check_implied(rest)?;
    let has = |register, is_read| {
        rest.iter().any(|operand| operand.constraint == Constraint::Fixed(register) && operand.is_read() == is_read)
    };
    let (reads, writes) = implied(code);
    require(reads.iter().all(|&register| has(register, true)), "half of a pair that is read has no value")?;
    require(writes.iter().all(|&register| has(register, false)), "half of a pair that is written is no result")
}

fn check_address(code: Code, inst: &MachineInst) -> Finding {
    let (shape, row) = (inst.address.ok_or("there is no address")?, code.long_form().row());
    require(shape.shift == 0 && (row.is_indexed || !shape.has_index), "the index cannot be encoded")?;
    match inst.reference {
        Reference::None => require(row.displacements().contains(&inst.offset.into()), "the displacement is too large"),
        reference => require(reference.is_in_frame() && !shape.has_base, "the base cannot be encoded"),
    }
}
