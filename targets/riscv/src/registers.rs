//! The registers and their classes.
//!
//! Allocators take low units first, so the units are not in the order of the registers' numbers. First come those that
//! compressed instructions can name, both among the registers that a call destroys and among those that it keeps.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};

/// By DWARF's numbers, which for the floating-point registers are 32 more than those in instructions.
#[rustfmt::skip]
const NAMES: [&str; 64] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

/// DWARF's number of each unit.
#[rustfmt::skip]
const NUMBERS: [u8; 64] = [
    10, 11, 12, 13, 14, 15, 16, 17, 28, 29, 30, 31, 7, 5, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 1, 6, 2, 0, 3, 4,
    42, 43, 44, 45, 46, 47, 48, 49, 32, 33, 34, 35, 36, 37, 38, 39, 60, 61, 62, 63, 40, 41, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59,
];

pub const A0: PReg = PReg(0);
pub const A1: PReg = PReg(1);
/// It passes the chain of a nested function.
pub const T2: PReg = PReg(12);
pub const T0: PReg = PReg(13);
pub const FRAME_POINTER: PReg = PReg(14);
pub const RETURN_ADDRESS: PReg = PReg(26);
/// `t1`, which is never allocated. It holds nothing from one machine instruction to the next.
pub const SCRATCH: PReg = PReg(27);
pub const STACK_POINTER: PReg = PReg(28);
pub const ZERO: PReg = PReg(29);
pub const THREAD_POINTER: PReg = PReg(31);
pub const FA0: PReg = PReg(32);

const GENERAL_UNITS: Units = Units::run(A0, 27);
pub const FLOAT_UNITS: Units = Units::run(FA0, 32);
/// `s0` to `s11`, and `ra`: a call changes it, but a function needs its own back.
const SAVED_GENERAL: Units = Units::run(FRAME_POINTER, 13);
const SAVED_FLOAT: Units = Units::run(PReg(52), 12);

pub const GENERAL: RegClass = RegisterFile::GENERAL;
pub const FLOAT: RegClass = RegClass(1);

static CLASSES: [ClassInfo; 2] = [ClassInfo::new("general", GENERAL_UNITS, 8), ClassInfo::new("float", FLOAT_UNITS, 8)];

/// An ABI that passes no floats in their registers does not keep any across calls either.
pub fn file(has_floats: bool, passes_floats: bool) -> RegisterFile {
    RegisterFile {
        classes: &CLASSES[..1 + usize::from(has_floats)],
        callee_saved: if passes_floats { SAVED_GENERAL | SAVED_FLOAT } else { SAVED_GENERAL },
        frame_pointer: FRAME_POINTER,
    }
}

#[inline]
pub const fn dwarf_number(register: PReg) -> u16 {
    NUMBERS[register.0 as usize] as u16
}

/// The number that instructions give a register.
#[inline]
pub const fn number(register: PReg) -> u32 {
    dwarf_number(register) as u32 & 31
}

pub fn name(register: PReg) -> &'static str {
    NAMES[usize::from(dwarf_number(register))]
}

/// By its name in the ABI, or by its number after `x` or `f`.
pub fn named(name: &str) -> Option<PReg> {
    let numbered = |letter, first: u8| Some(first + name.strip_prefix(letter)?.parse().ok().filter(|&n: &u8| n < 32)?);
    let listed = NAMES.iter().position(|&known| known == if name == "fp" { "s0" } else { name });
    let number = listed.map(|number| number as u8).or_else(|| numbered('x', 0)).or_else(|| numbered('f', 32))?;
    NUMBERS.iter().position(|&known| known == number).map(|unit| PReg(unit as u8))
}
