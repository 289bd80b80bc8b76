//! The registers. Units 0 to 15 are the core registers and 16 to 47 are `s0` to `s31`, two of which make a `d` register.
//!
//! `ip` is never allocated: instructions that stand for sequences use it, as do offsets that are too large.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};

pub const R0: PReg = PReg(0);
pub const R1: PReg = PReg(1);
pub const R4: PReg = PReg(4);
pub const R5: PReg = PReg(5);
pub const R7: PReg = PReg(7);
pub const R9: PReg = PReg(9);
pub const IP: PReg = PReg(12);
pub const SP: PReg = PReg(13);
pub const LR: PReg = PReg(14);
pub const PC: PReg = PReg(15);
pub const S0: PReg = PReg(16);

pub const GENERAL: RegClass = RegisterFile::GENERAL;
pub const SINGLE: RegClass = RegClass(1);
pub const DOUBLE: RegClass = RegClass(2);

/// `r0` to `r3`.
pub const ARGUMENTS: Units = Units::run(PReg(0), 4);
/// `s0` to `s15`.
pub const FLOAT_ARGUMENTS: Units = Units::run(S0, 16);
/// `r4` to `r11`.
pub const SAVED_CORE: Units = Units::run(PReg(4), 8);
/// `d8` to `d15`.
pub const SAVED_FLOATS: Units = Units::run(PReg(S0.0 + 16), 16);

const fn classes(reserved: Units) -> [ClassInfo; 3] {
    const fn class(name: &'static str, allocatable: Units, width: u8) -> ClassInfo {
        ClassInfo { width, ..ClassInfo::new(name, allocatable, 4 * width) }
    }
    [
        class("general", ARGUMENTS.union(SAVED_CORE).union(LR.bit()).without(reserved), 1),
        class("single", FLOAT_ARGUMENTS.union(SAVED_FLOATS), 1),
        class("double", Units::from_list(0x5555_5555 << S0.0), 2),
    ]
}

/// On Darwin `r7` always points at a frame, and a call may change `r9`.
pub fn file(is_darwin: bool, reserves_r9: bool) -> RegisterFile {
    static CLASSES: [[ClassInfo; 3]; 4] =
        [classes(Units::NONE), classes(R7.bit()), classes(R9.bit()), classes(Units::of(&[R7, R9]))];
    RegisterFile {
        classes: &CLASSES[usize::from(is_darwin) + 2 * usize::from(reserves_r9)],
        // Using `lr` costs a save too.
        callee_saved: (SAVED_CORE | SAVED_FLOATS | LR.bit()) & !if is_darwin { R9.bit() } else { Units::NONE },
        frame_pointer: R7,
    }
}

#[inline]
pub fn is_low(register: PReg) -> bool {
    register.0 < 8
}
