//! What instructions leave in the condition code, for compare elimination.
//!
//! "Zero" is valid if the code is 0 exactly for a result of zero, and "sign" if it is also 1 for a negative one and 2 for
//! a positive one. Logic gives 1 for any other result, and arithmetic gives 3 when it overflows.

use irkit_codegen::isa::{FlagFacts, Flags};
use irkit_codegen::machine::{MachineFunction, MachineInst, Opcode, VReg};

use crate::SystemZIsa;
use crate::rows::CODES;
use crate::rows::Code::{self, *};
use crate::table::Condition;

fn code_of(inst: &MachineInst) -> Option<Code> {
    let Opcode::Target(number) = inst.opcode else { return None };
    Some(CODES[number as usize])
}

fn with_code(code: Code, inst: &MachineInst) -> MachineInst {
    MachineInst { opcode: Opcode::Target(code as u16), effects: inst.effects | code.row().effects, ..*inst }
}

/// Whether `risbg` selects only bits of the low half.
fn selects_low_bits(immediate: i64) -> bool {
    (32..=immediate >> 8 & 63).contains(&(immediate & 63))
}

impl FlagFacts for SystemZIsa {
    fn compared_with_zero(&self, function: &MachineFunction, inst: &MachineInst) -> Option<VReg> {
        (matches!(code_of(inst)?, CHI | CGHI | CIJ | CGIJ) && inst.immediate == 0)
            .then(|| function.operands(inst)[0].vreg)
    }

    fn branch_alone(&self, compare: &MachineInst) -> Option<MachineInst> {
        let unequal = Condition::NOT_EQUAL;
        let condition = if compare.condition == unequal.without_unordered().0 { unequal.0 } else { compare.condition };
        let branch = MachineInst { condition, effects: J.row().effects, operand_count: 0, ..*compare };
        code_of(compare)?.compare_alone().map(|_| with_code(J, &branch))
    }

    /// A sum of two registers is missing: that of the two lowest numbers overflows to zero.
    fn setting_flags(&self, inst: &MachineInst, compare: &MachineInst) -> Option<(MachineInst, Flags)> {
        let (code, is_wide, both) =
            (code_of(inst)?, matches!(code_of(compare)?, CGHI | CGIJ), Flags::ZERO | Flags::SIGN);
        let (setter, valid) = match (code, is_wide) {
            (L, false) => (LT, both),
            (LG, true) => (LTG, both),
            (LGF, _) => (LTGF, both),
            (LGFR, _) => (LTGFR, both),
            (SRA | SRAK, false) | (SRAG | RISBG, true) => (code, both),
            (RISBG, false) if selects_low_bits(inst.immediate) => (code, Flags::ZERO),
            (
                NR | NRK | N | NILF | OR | ORK | O | OILF | XR | XRK | X | XILF | AHI | AHIK | SR | SRK | S | LCR,
                false,
            )
            | (NGR | NGRK | NG | OGR | OGRK | OG | XGR | XGRK | XG | AGHI | AGHIK | SGR | SGRK | SG | LCGR, true) => {
                (code, Flags::ZERO)
            }
            _ => return None,
        };
        Some((with_code(setter, inst), valid))
    }

    fn read_by(&self, inst: &MachineInst) -> Flags {
        match Condition(inst.condition) {
            Condition::EQUAL | Condition::NOT_EQUAL => Flags::ZERO,
            _ => Flags::ZERO | Flags::SIGN,
        }
    }
}
