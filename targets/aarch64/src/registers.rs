//! The registers. Units 0 to 30 are `x0` to `x30`, and 32 to 63 are `v0` to `v31`.
//!
//! `x16` and `x17` are never allocated: rows that stand for sequences use them, as do offsets that are too large. Nor is
//! `x18`, which some systems keep for themselves.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};

pub const X0: PReg = PReg(0);
pub const X1: PReg = PReg(1);
pub const X8: PReg = PReg(8);
pub const X15: PReg = PReg(15);
pub const X16: PReg = PReg(16);
pub const X17: PReg = PReg(17);
pub const X20: PReg = PReg(20);
pub const FRAME_POINTER: PReg = PReg(29);
pub const LINK: PReg = PReg(30);
/// Stands for the upper halves of all vector registers, which no call preserves.
pub const UPPER_HALVES: PReg = PReg(31);
pub const V0: PReg = PReg(32);
/// These two are no units. Both have the number 31 in instructions.
pub const ZERO: PReg = PReg(64);
pub const SP: PReg = PReg(65);

pub const GENERAL: RegClass = RegisterFile::GENERAL;
/// The low eight bytes of a vector register.
pub const FLOAT: RegClass = RegClass(1);
pub const VECTOR: RegClass = RegClass(2);

pub const GENERAL_ARGUMENTS: Units = Units::run(X0, 8);
pub const VECTOR_ARGUMENTS: Units = Units::run(V0, 8);
pub const VECTOR_UNITS: Units = Units::run(V0, 32);
/// `x19` to `x29`, and `d8` to `d15`.
pub const SAVED: Units = Units::run(PReg(19), 11).union(Units::run(vector(8), 8));
pub const CLOBBERS: Units = Units::ALL.without(SAVED).without(PReg(18).bit());

pub const fn vector(number: u8) -> PReg {
    PReg(V0.0 + number)
}

pub const fn dwarf_number(register: PReg) -> u16 {
    match register.0 {
        unit @ 0..32 => unit as u16,
        unit @ 32..64 => 32 + unit as u16,
        _ => 31,
    }
}

static CLASSES: [ClassInfo; 3] = [
    ClassInfo::new("general", Units::run(X0, 16).union(Units::run(PReg(19), 12)), 8),
    ClassInfo::new("float", VECTOR_UNITS, 8),
    ClassInfo { upper_parts: UPPER_HALVES.bit(), ..ClassInfo::new("vector", VECTOR_UNITS, 16) },
];

pub fn file(has_floats: bool) -> RegisterFile {
    // Using `x30` costs a save too.
    let callee_saved = SAVED.union(LINK.bit());
    RegisterFile { classes: &CLASSES[..if has_floats { 3 } else { 1 }], callee_saved, frame_pointer: FRAME_POINTER }
}
