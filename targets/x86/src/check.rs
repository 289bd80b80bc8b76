//! Checks a machine instruction against its row.

use irkit_codegen::machine::{Constraint, MachineFunction, MachineInst, Opcode, Reference, Role};

use crate::registers::{FLOAT, GENERAL};
use crate::rows::{CODES, Code};
use crate::table::{Access, Field, Immediate, Kind};

pub fn check(function: &MachineFunction, inst: &MachineInst) -> Result<(), String> {
    let require = |holds: bool, finding: &str| if holds { Ok(()) } else { Err(finding.to_owned()) };
    let Opcode::Target(number) = inst.opcode else { return Ok(()) };
    let row = CODES.get(number as usize).ok_or("there is no such row")?.row();
    require(row.sizing.sizes().contains(&inst.size), "the size is wrong")?;
    require(inst.effects.contains(row.effects), "effects are missing")?;
    let is_indirect = [Code::CallIndirect, Code::JumpIndirect].iter().any(|code| std::ptr::eq(row, code.row()));
    let last_condition = if row.mnemonic.contains('?') {
        15
    } else if is_indirect {
        crate::emit::IS_UNTRACKED
    } else {
        0
    };
    require(inst.condition <= last_condition, "the condition is wrong")?;
    let all = function.operands(inst);
    let mut operands = all[..all.len() - inst.address.map_or(0, |shape| shape.register_count())].iter().enumerate();
    if let Some(shape) = inst.address {
        require(row.args.iter().any(|arg| arg.may_be_memory()), "it takes no address")?;
        require(shape.shift < 4 && !(shape.has_base && inst.reference.is_in_frame()), "the address cannot be encoded")?;
        require(!(matches!(inst.reference, Reference::Symbol(_)) && shape.has_index), "a symbol takes no index")?;
    }
    for arg in row.args {
        let bits = match arg.field {
            Field::Named(_) => continue,
            _ if arg.may_be_memory() && inst.address.is_some() => continue,
            Field::RmMemory => return Err("it needs an address".into()),
            Field::Immediate(Immediate::Byte) => 9,
            Field::Immediate(Immediate::Whole) => 8 * inst.size,
            Field::Immediate(_) => 8 * inst.size.min(4),
            _ => 0,
        };
        if bits > 0 {
            require(matches!(inst.immediate >> (bits - 1), 0 | -1), "the immediate is out of range")?;
            continue;
        }
        let roles: &[bool] = match arg.access {
            Access::Read | Access::Locate => &[true],
            Access::Write => &[false],
            Access::Modify => &[false, true],
        };
        for &is_read in roles {
            let (index, operand) = operands.next().ok_or("an operand is missing")?;
            let class = function.class(operand.vreg);
            require((operand.role == Role::Read) == is_read, "an operand has the wrong role")?;
            require((class != GENERAL) == arg.is_xmm(), "an operand has the wrong class")?;
            require(
                is_read || arg.access != Access::Modify || operand.constraint == Constraint::Tied(index as u8 + 1),
                "a result is not tied",
            )?;
            let may_be_spilled =
                arg.field == Field::Rm && arg.access == Access::Read && (arg.kind, class) != (Kind::Vector, FLOAT);
            require(operand.constraint != Constraint::Anywhere || may_be_spilled, "an operand needs a register")?;
        }
    }
    require(
        operands.all(|(_, operand)| matches!(operand.constraint, Constraint::Fixed(_))),
        "an implied operand is not fixed",
    )
}
