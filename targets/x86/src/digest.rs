//! What a list of arguments comes to in an instruction without a variant. It is worked out when irkit is built, so that
//! selection and encoding need not walk the list for each instruction.

use irkit_codegen::isa::rows::{self, RowRegister};
use irkit_codegen::machine::Effects;

use crate::forms::Variant;
use crate::registers::GENERAL;
use crate::table::{Access, Arg, Field, Immediate, Kind};

/// Where the register goes that is not in the field `rm`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Nowhere,
    Reg,
    Both,
    Opcode,
}

/// When an argument is one byte of a general register.
#[derive(Clone, Copy)]
pub enum IsByte {
    Never,
    BySize,
    Always,
}

impl IsByte {
    const fn of(arg: &Arg) -> IsByte {
        match arg.kind {
            Kind::Sized => IsByte::BySize,
            Kind::General(1) => IsByte::Always,
            _ => IsByte::Never,
        }
    }

    #[inline]
    pub fn at(self, size: u8) -> bool {
        self as u8 + u8::from(size == 1) >= IsByte::Always as u8
    }
}

/// The operands of an instruction that has an address, or of one that has none.
#[derive(Clone, Copy)]
pub struct Operands {
    registers: [RowRegister; 4],
    count: u8,
    /// The number of the operand for [`Digest::place`], and of the one for the field `rm`.
    pub reg: Option<u8>,
    pub rm: Option<u8>,
}

impl Operands {
    const fn of(mut args: &[Arg], has_address: bool) -> Operands {
        let registers = [RowRegister::new(GENERAL, rows::Access::Read); 4];
        let (mut all, mut number) = (Operands { registers, count: 0, reg: None, rm: None }, 0);
        while let [arg, rest @ ..] = args {
            args = rest;
            let Some(register) = arg.register(Variant::of(16), has_address) else { continue };
            match arg.field {
                Field::Reg | Field::Both | Field::Opcode => all.reg = Some(number),
                Field::Rm | Field::RmMemory | Field::RmRegister => all.rm = Some(number),
                _ => {}
            }
            all.registers[all.count as usize] = register;
            all.count += 1;
            number += 1 + matches!(register.access, rows::Access::Modify) as u8;
        }
        all
    }

    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = RowRegister> {
        self.registers[..usize::from(self.count)].iter().copied()
    }
}

#[derive(Clone, Copy)]
pub struct Digest {
    pub place: Place,
    pub reg_is_byte: IsByte,
    /// `None` if no argument is in that field.
    pub rm_is_byte: Option<IsByte>,
    pub immediate: Option<Immediate>,
    /// Those of an address.
    pub memory_effects: Effects,
    operands: [Operands; 2],
}

impl Digest {
    pub const fn of(mut args: &[Arg]) -> Digest {
        let mut digest = Digest {
            place: Place::Nowhere,
            reg_is_byte: IsByte::Never,
            rm_is_byte: None,
            immediate: None,
            memory_effects: Effects::empty(),
            operands: [Operands::of(args, false), Operands::of(args, true)],
        };
        while let [arg, rest @ ..] = args {
            args = rest;
            match arg.field {
                Field::Reg => (digest.place, digest.reg_is_byte) = (Place::Reg, IsByte::of(arg)),
                Field::Both => digest.place = Place::Both,
                Field::Opcode => digest.place = Place::Opcode,
                Field::Rm | Field::RmMemory | Field::RmRegister => digest.rm_is_byte = Some(IsByte::of(arg)),
                Field::Immediate(immediate) => digest.immediate = Some(immediate),
                Field::Named(_) | Field::Vex | Field::Selector | Field::RmLanes => {}
            }
            if arg.may_be_memory() {
                digest.memory_effects = match arg.access {
                    Access::Read => Effects::LOADS,
                    Access::Write => Effects::STORES,
                    Access::Modify => Effects::LOADS.union(Effects::STORES),
                    Access::Locate | Access::Ignore => Effects::empty(),
                };
            }
        }
        digest
    }

    #[inline]
    pub fn operands(&self, has_address: bool) -> &Operands {
        &self.operands[usize::from(has_address)]
    }
}
