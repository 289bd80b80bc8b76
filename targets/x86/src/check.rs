//! Checks a machine instruction against its row.

use irkit_codegen::isa::rows::{Finding, check_implied, check_operands, require};
use irkit_codegen::machine::{MachineFunction, MachineInst, Operand, Reference};

use crate::features::Features;
use crate::forms::{Encoding, Masking, Variant};
use crate::registers::GENERAL;
use crate::rows::Code;
use crate::table::{Field, Immediate};

pub fn check(function: &MachineFunction, inst: &MachineInst, features: Features) -> Finding {
    let code = Code::of(inst).ok_or("there is no such row")?;
    let (row, has_avx) = (code.row(), features.contains(Features::AVX));
    require(row.sizing.sizes().contains(&inst.size), "the size is wrong")?;
    let last_condition = if row.mnemonic.contains('?') {
        15
    } else if matches!(code, Code::CallIndirect | Code::JumpIndirect) {
        crate::emit::IS_UNTRACKED
    } else {
        0
    };
    require(row.has_variants || inst.condition <= last_condition, "the condition is wrong")?;
    let variant = Variant(if row.has_variants { inst.condition } else { 0 });
    let (args, length, masking) = (row.args(has_avx), variant.length(), variant.masking());
    let has = |encoding| row.forms.needs(encoding, length).is_some();
    let has_evex = has(Encoding::Evex) && features.contains(Features::AVX512F);
    let has_older = has(Encoding::Legacy) || has(Encoding::Vex);
    require(has_evex || has_older && !variant.needs_evex(), "it has no such encoding")?;
    require(masking == Masking::None || row.forms.evex.may_mask, "it takes no mask")?;
    require(variant.extra().text().is_none() || inst.address.is_none(), "a rounding takes no address")?;
    if let Some(shape) = inst.address {
        require(args.iter().any(|arg| arg.may_be_memory()), "it takes no address")?;
        require(shape.shift < 4 && !(shape.has_base && inst.reference.is_in_frame()), "the address cannot be encoded")?;
        require(!(matches!(inst.reference, Reference::Symbol(_)) && shape.has_index), "a symbol takes no index")?;
        let is_vector = |index: &Operand| function.class(index.vreg) != GENERAL;
        let is_index_right = || function.operands(inst).last().is_some_and(|index| is_vector(index) == row.has_lanes());
        require(!shape.has_index || is_index_right(), "the index has the wrong class")?;
    }
    for arg in args {
        let bits = match arg.field {
            Field::RmMemory | Field::RmLanes if inst.address.is_none() => return Err("it needs an address".into()),
            Field::Immediate(Immediate::Byte) => 9,
            Field::Immediate(Immediate::Whole) => 8 * inst.size,
            Field::Immediate(_) => 8 * inst.size.min(4),
            _ => 0,
        };
        require(bits == 0 || matches!(inst.immediate >> (bits - 1), 0 | -1), "the immediate is out of range")?;
    }
    let registers = row.registers(has_avx, variant, inst.address.is_some());
    check_implied(check_operands(function, inst, row.effects, registers)?)
}
