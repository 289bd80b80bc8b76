//! What all tables of instructions have in common: how the registers of a row become operands.
//!
//! A machine instruction has those of its row in their order, then fixed ones that the row only implies, and last those
//! of its address.

use crate::machine::{Constraint, Effects, MachineFunction, MachineInst, Operand, RegClass, Role};

/// Defines `Code`, with a variant for each row, `CODES`, `Code::row` and `Code::of`.
#[macro_export]
macro_rules! define_rows {
    ($(#[$attribute:meta])* $row:ty; $($name:ident => $value:expr,)*) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($name,)* }

        pub const CODES: &[Code] = &[$(Code::$name,)*];
        pub static ROWS: [$row; CODES.len()] = [$($value,)*];

        impl Code {
            #[inline]
            pub const fn row(self) -> &'static $row {
                &ROWS[self as usize]
            }

            /// `None` for an instruction that all targets have.
            #[inline]
            pub fn of(inst: &$crate::machine::MachineInst) -> Option<Code> {
                let $crate::machine::Opcode::Target(number) = inst.opcode else { return Option::None };
                CODES.get(number as usize).copied()
            }
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Written while others are still to be read.
    EarlyWrite,
    /// Two operands: the result, and the value that it overwrites.
    Modify,
}

/// A set of register classes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Classes(u8);

impl Classes {
    pub const NONE: Classes = Classes(0);

    #[inline]
    pub const fn of(class: RegClass) -> Classes {
        Classes::NONE.and(class)
    }

    #[inline]
    pub const fn and(self, class: RegClass) -> Classes {
        Classes(self.0 | 1 << class.0)
    }

    #[inline]
    pub const fn contains(self, class: RegClass) -> bool {
        self.0 >> class.0 & 1 != 0
    }
}

/// A register of a row.
#[derive(Clone, Copy)]
pub struct RowRegister {
    /// That of a new result. One that overwrites a value has the class of that.
    pub class: RegClass,
    pub access: Access,
    /// What an operand may be: `class`, and any others in the same registers.
    pub accepted: Classes,
    /// The values that it can also read from their spill slots.
    pub from_slots: Classes,
}

impl RowRegister {
    #[inline]
    pub const fn new(class: RegClass, access: Access) -> RowRegister {
        RowRegister { class, access, accepted: Classes::of(class), from_slots: Classes::NONE }
    }
}

pub type Finding = Result<(), String>;

pub fn require(holds: bool, finding: &str) -> Finding {
    if holds { Ok(()) } else { Err(finding.into()) }
}

/// Checks an instruction against the effects and the registers of its row, and returns the operands that it implies.
pub fn check_operands<'a>(
    function: &'a MachineFunction,
    inst: &MachineInst,
    effects: Effects,
    registers: impl IntoIterator<Item = RowRegister>,
) -> Result<&'a [Operand], String> {
    require(inst.effects.contains(effects), "effects are missing")?;
    let all = function.operands(inst);
    let before_address = &all[..all.len() - inst.address.map_or(0, |shape| shape.register_count())];
    let mut rest = before_address;
    for RowRegister { access, accepted, from_slots, .. } in registers {
        let roles: &[Role] = match access {
            Access::Read => &[Role::Read],
            Access::Write => &[Role::Write],
            Access::EarlyWrite => &[Role::EarlyWrite],
            Access::Modify => &[Role::Write, Role::Read],
        };
        for &role in roles {
            let operand = *rest.split_off_first().ok_or("an operand is missing")?;
            let class = function.class(operand.vreg);
            require(accepted.contains(class), "an operand is of the wrong class")?;
            require(
                operand.role == role || (operand.role, role) == (Role::EarlyWrite, Role::Write),
                "an operand has the wrong role",
            )?;
            require(
                operand.constraint != Constraint::Anywhere || from_slots.contains(class),
                "an operand may be left in memory",
            )?;
            let is_tied = operand.constraint == Constraint::Tied((before_address.len() - rest.len()) as u8);
            require(is_tied || (access, role) != (Access::Modify, Role::Write), "the result is not tied")?;
        }
    }
    Ok(rest)
}

/// Checks that the operands after those of a row are all in fixed registers.
pub fn check_implied(implied: &[Operand]) -> Finding {
    require(implied.iter().all(|operand| matches!(operand.constraint, Constraint::Fixed(_))), "too many operands")
}
