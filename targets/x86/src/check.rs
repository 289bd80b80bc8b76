//! Checks a machine instruction against its row.

use irkit_codegen::machine::{Constraint, MachineFunction, MachineInst, Opcode, Reference, Role};

use crate::features::Features;
use crate::forms::{Encoding, Masking, Variant};
use crate::registers::{GENERAL, MASK};
use crate::rows::{CODES, Code};
use crate::select::{access_of, class_for, reads_slot};
use crate::table::{Access, Field, Immediate};

pub fn check(function: &MachineFunction, inst: &MachineInst, features: Features) -> Result<(), String> {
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
    require(row.has_variants || inst.condition <= last_condition, "the condition is wrong")?;
    let variant = Variant(if row.has_variants { inst.condition } else { 0 });
    let (args, length, masking) = (row.args(features.contains(Features::AVX)), variant.length(), variant.masking());
    let has = |encoding| row.forms.needs(encoding, length).is_some();
    let has_evex = has(Encoding::Evex) && features.contains(Features::AVX512F);
    let has_older = has(Encoding::Legacy) || has(Encoding::Vex);
    require(has_evex || has_older && !variant.needs_evex(), "it has no such encoding")?;
    require(masking == Masking::None || row.forms.evex.may_mask, "it takes no mask")?;
    require(variant.extra().text().is_none() || inst.address.is_none(), "a rounding takes no address")?;
    let all = function.operands(inst);
    let mut operands = all[..all.len() - inst.address.map_or(0, |shape| shape.register_count())].iter().enumerate();
    if let Some(shape) = inst.address {
        require(args.iter().any(|arg| arg.may_be_memory()), "it takes no address")?;
        require(shape.shift < 4 && !(shape.has_base && inst.reference.is_in_frame()), "the address cannot be encoded")?;
        require(!(matches!(inst.reference, Reference::Symbol(_)) && shape.has_index), "a symbol takes no index")?;
        let has_lanes = args.iter().any(|arg| arg.field == Field::RmLanes);
        let is_index_right = || all.last().is_some_and(|index| (function.class(index.vreg) != GENERAL) == has_lanes);
        require(!shape.has_index || is_index_right(), "the index has the wrong class")?;
    }
    for arg in args {
        let access = access_of(arg, masking);
        let bits = match arg.field {
            Field::Named(_) => continue,
            _ if access == Access::Ignore => continue,
            _ if arg.may_be_memory() && inst.address.is_some() => continue,
            Field::RmMemory | Field::RmLanes => return Err("it needs an address".into()),
            Field::Immediate(Immediate::Byte) => 9,
            Field::Immediate(Immediate::Whole) => 8 * inst.size,
            Field::Immediate(_) => 8 * inst.size.min(4),
            _ => 0,
        };
        if bits > 0 {
            require(matches!(inst.immediate >> (bits - 1), 0 | -1), "the immediate is out of range")?;
            continue;
        }
        let roles: &[bool] = match access {
            Access::Read | Access::Locate | Access::Ignore => &[true],
            Access::Write => &[false],
            Access::Modify => &[false, true],
        };
        for &is_read in roles {
            let (index, operand) = operands.next().ok_or("an operand is missing")?;
            let class = function.class(operand.vreg);
            require((operand.role == Role::Read) == is_read, "an operand has the wrong role")?;
            require(
                if arg.is_xmm() { class != GENERAL && class != MASK } else { class == class_for(arg, length) },
                "an operand has the wrong class",
            )?;
            require(
                is_read || access != Access::Modify || operand.constraint == Constraint::Tied(index as u8 + 1),
                "a result is not tied",
            )?;
            let may_be_spilled = reads_slot(arg, class, variant);
            require(operand.constraint != Constraint::Anywhere || may_be_spilled, "an operand needs a register")?;
        }
    }
    if masking != Masking::None {
        let mask = operands.find(|(_, operand)| operand.is_read());
        require(mask.is_some_and(|mask| function.class(mask.1.vreg) == MASK), "the mask is missing")?;
    }
    require(
        operands.all(|(_, operand)| matches!(operand.constraint, Constraint::Fixed(_))),
        "an implied operand is not fixed",
    )
}
