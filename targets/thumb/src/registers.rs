//! The registers. Units 0 to 15 are the core registers and 16 to 47 are `s0` to `s31`, two of which make a `d` register.
//!
//! `ip` is never allocated: instructions that stand for sequences use it, as do offsets that are too large.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};
use irkit_ir::Align;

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
pub const ARGUMENTS: Units = 0xf;
/// `s0` to `s15`.
pub const FLOAT_ARGUMENTS: Units = 0xffff << S0.0;
/// `r4` to `r11`.
pub const SAVED_CORE: Units = 0xff0;
/// `d8` to `d15`.
pub const SAVED_FLOATS: Units = FLOAT_ARGUMENTS << 16;

const fn classes(reserved: Units) -> [ClassInfo; 3] {
    const fn class(name: &'static str, allocatable: Units, width: u8) -> ClassInfo {
        ClassInfo { name, allocatable, width, spill_size: 4 * width, spill_align: Align::covering(4 * width as u64) }
    }
    [
        class("general", (ARGUMENTS | SAVED_CORE | LR.bit()) & !reserved, 1),
        class("single", FLOAT_ARGUMENTS | SAVED_FLOATS, 1),
        class("double", 0x5555_5555 << S0.0, 2),
    ]
}

/// On Darwin `r7` always points at a frame, and a call may change `r9`.
pub fn file(is_darwin: bool, reserves_r9: bool) -> RegisterFile {
    static CLASSES: [[ClassInfo; 3]; 4] =
        [classes(0), classes(R7.bit()), classes(R9.bit()), classes(R7.bit() | R9.bit())];
    RegisterFile {
        classes: &CLASSES[usize::from(is_darwin) + 2 * usize::from(reserves_r9)],
        // Using `lr` costs a save too.
        callee_saved: (SAVED_CORE | SAVED_FLOATS | LR.bit()) & !if is_darwin { R9.bit() } else { 0 },
        frame_pointer: R7,
    }
}

#[inline]
pub fn is_low(register: PReg) -> bool {
    register.0 < 8
}
