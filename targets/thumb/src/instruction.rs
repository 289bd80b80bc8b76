//! One instruction with its registers, its shortest form, and its bits.

use irkit_codegen::machine::PReg;

use crate::registers::{S0, SP, is_low};
use crate::rows::Code;
use crate::table::{Condition, Field, Setting, Width};

#[derive(Clone, Copy)]
pub struct Instruction {
    pub code: Code,
    /// Any other than "always" needs an IT block, except on a branch.
    pub condition: Condition,
    /// For a row that has the choice.
    pub sets_flags: bool,
    pub is_double: bool,
    pub registers: [PReg; 4],
    pub immediate: i32,
}

impl Instruction {
    #[inline]
    pub fn new(code: Code, some_registers: &[PReg], immediate: i32) -> Instruction {
        let registers = std::array::from_fn(|index| some_registers.get(index).copied().unwrap_or(PReg(0)));
        Instruction { code, condition: Condition::ALWAYS, sets_flags: false, is_double: false, registers, immediate }
    }

    #[inline]
    pub fn when(self, condition: Condition) -> Instruction {
        Instruction { condition, ..self }
    }

    pub fn has_double(&self, width: Width) -> bool {
        width == Width::Double || width == Width::Sized && self.is_double
    }

    /// `None` if the operands do not fit the row.
    #[inline]
    pub fn bits(&self) -> Option<u32> {
        let row = self.code.row();
        let mut bits = row.bits | row.immediate.encode(self.immediate)?;
        for (arg, register) in row.args.iter().zip(self.registers) {
            let number = u32::from(register.0);
            bits |= match arg.field {
                Field::Core(at) => number << at,
                Field::Low(at) => is_low(register).then_some(number << at)?,
                Field::Split => (number >> 3) << 7 | number & 7,
                Field::Twice => number << 16 | number,
                Field::First => (register == self.registers[0]).then_some(0)?,
                Field::Stack => (register == SP).then_some(0)?,
                // Only the first 16 `d` registers are used, each numbered as its first half.
                Field::Float { at, fifth, width } => {
                    let number = number - u32::from(S0.0);
                    (number >> 1) << at
                        | (number & 1) << fifth
                        | u32::from(width == Width::Sized && self.is_double) << 8
                }
            };
        }
        Some(match self.code {
            Code::BranchIf => bits | u32::from(self.condition.0) << 22,
            Code::BranchIf16 => bits | u32::from(self.condition.0) << 8,
            _ => bits | u32::from(self.sets_flags && row.setting == Setting::Optional) << 20,
        })
    }

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let bits = self.bits().unwrap_or_else(|| panic!("the operands of {:?} do not fit", self.code));
        match self.code.row().size() {
            2 => out.extend_from_slice(&(bits as u16).to_le_bytes()),
            _ => out.extend_from_slice(&bits.rotate_left(16).to_le_bytes()),
        }
    }

    /// The form of 16 bits, if there is one. Many of those set the flags, which they may if nothing needs the old ones.
    #[inline]
    pub fn narrowed(self, are_flags_dead: bool) -> Instruction {
        let is_conditional = self.condition != Condition::ALWAYS;
        for &code in self.code.row().narrow {
            let keeps_meaning = match code.row().setting {
                Setting::OutsideIt if !is_conditional => self.sets_flags || are_flags_dead,
                _ => !self.sets_flags,
            };
            if !keeps_meaning {
                continue;
            }
            let mut narrow = Instruction { code, ..self };
            if narrow.bits().is_some() {
                return narrow;
            }
            narrow.registers.swap(1, 2);
            if self.code.is_commutative() && narrow.bits().is_some() {
                return narrow;
            }
        }
        self
    }
}
