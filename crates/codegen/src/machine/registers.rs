//! Registers, their classes, and how they overlap.
//!
//! A target has register *units*. A physical register is one unit, or several in a row where it
//! overlaps narrower ones, and it is named by its first unit.

use irkit_ir::{Align, entity};

use super::Units;

entity! {
    pub struct VReg: PartialOrd, Ord;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PReg(pub u8);

impl PReg {
    /// The set of this register's first unit.
    #[inline]
    pub const fn bit(self) -> Units {
        Units::run(self, 1)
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
    /// Past the stack's own alignment this is only a wish, which a frame grants if it can be realigned.
    pub spill_align: Align,
    /// If calls preserve only the low part of these registers: a unit of no register that stands for all their upper
    /// parts. A call clobbers it, and so no value of the class lives through the call in any register.
    pub upper_parts: Units,
}

impl ClassInfo {
    /// A class of single units that are spilled at their natural alignment, and preserved whole or not at all.
    pub const fn new(name: &'static str, allocatable: Units, size: u8) -> ClassInfo {
        let spill_align = Align::covering(size as u64);
        ClassInfo { name, allocatable, width: 1, spill_size: size, spill_align, upper_parts: Units::NONE }
    }

    /// The units that a register of this class covers.
    #[inline]
    pub fn units(&self, register: PReg) -> Units {
        Units::run(register, self.width)
    }

    /// The allocatable registers that touch none of the `taken` units.
    #[inline]
    pub fn avoiding(&self, taken: Units) -> Units {
        let free = self.allocatable & !taken & !taken.lowered(self.width - 1);
        if taken.intersects(self.upper_parts) { Units::NONE } else { free }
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
        let covered = |class: &ClassInfo| match class.width {
            1 => class.allocatable,
            _ => class.allocatable.iter().map(|first| class.units(first)).collect(),
        };
        self.classes.iter().map(covered).collect()
    }

    /// The units of which some part may be lost with these.
    pub fn damaged_with(&self, clobbers: Units) -> Units {
        let halved = self.classes.iter().filter(|class| clobbers.intersects(class.upper_parts));
        halved.fold(clobbers, |all, class| all | class.allocatable)
    }

    /// The class of one unit whose spill saves all that the unit holds.
    pub fn widest_class_of(&self, unit: PReg) -> RegClass {
        let holders =
            self.classes.iter().zip(0..).filter(|(info, _)| info.width == 1 && info.allocatable.contains(unit));
        RegClass(holders.max_by_key(|(info, _)| info.spill_size).expect("each allocatable unit has a class").1)
    }
}
