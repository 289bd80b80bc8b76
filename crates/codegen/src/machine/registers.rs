//! Registers, their classes, and how they overlap.
//!
//! A target has up to 64 register *units*. A physical register is one unit, or several in a row as an ARM `d` register
//! is two `s` registers, and it is named by its first unit.

use irkit_ir::{Align, entity};

entity! {
    pub struct VReg: PartialOrd, Ord;
}

/// A set of register units, one bit each.
pub type Units = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PReg(pub u8);

impl PReg {
    /// The set of this register's first unit.
    #[inline]
    pub const fn bit(self) -> Units {
        1 << self.0
    }

    /// The lowest unit in a set.
    #[inline]
    pub fn first_of(units: Units) -> Option<PReg> {
        (units != 0).then(|| PReg(units.trailing_zeros() as u8))
    }

    /// Each unit in a set, from the lowest.
    #[inline]
    pub fn each(mut units: Units) -> impl Iterator<Item = PReg> + Clone {
        std::iter::from_fn(move || {
            let first = PReg::first_of(units)?;
            units &= units - 1;
            Some(first)
        })
    }

    pub const fn set_of(registers: &[PReg]) -> Units {
        match registers {
            [] => 0,
            [first, rest @ ..] => first.bit() | PReg::set_of(rest),
        }
    }
}

/// An index into [`RegisterFile::classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegClass(pub u8);

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub name: &'static str,
    /// The first unit of each register that an allocator may choose. A fixed operand may name others.
    pub allocatable: Units,
    /// The units of one register: 1 or 2.
    pub width: u8,
    pub spill_size: u8,
    pub spill_align: Align,
}

impl ClassInfo {
    /// The units that a register of this class covers.
    #[inline]
    pub fn units(&self, register: PReg) -> Units {
        ((1 << self.width) - 1) << register.0
    }

    /// The allocatable registers that touch none of the `taken` units.
    #[inline]
    pub fn avoiding(&self, taken: Units) -> Units {
        self.allocatable & !taken & !(taken >> (self.width - 1))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    /// The first is that of integers and addresses.
    pub classes: &'static [ClassInfo],
    /// What a function of the usual convention must give back as it found it.
    pub callee_saved: Units,
    /// Not allocated in a function that keeps a frame pointer.
    pub frame_pointer: PReg,
}

impl RegisterFile {
    pub const GENERAL: RegClass = RegClass(0);

    #[inline]
    pub fn class(&self, class: RegClass) -> &'static ClassInfo {
        &self.classes[class.0 as usize]
    }

    pub fn allocatable(&self) -> Units {
        self.classes
            .iter()
            .fold(0, |all, class| all | PReg::each(class.allocatable).fold(0, |all, first| all | class.units(first)))
    }

    /// The class of one unit whose spill saves all that the unit holds.
    pub fn widest_class_of(&self, unit: PReg) -> RegClass {
        let holders =
            self.classes.iter().zip(0..).filter(|(info, _)| info.width == 1 && info.allocatable & unit.bit() != 0);
        RegClass(holders.max_by_key(|(info, _)| info.spill_size).expect("each allocatable unit has a class").1)
    }
}
