//! The registers and their classes.
//!
//! Allocators take low units first, so the general registers are in the order `r0` to `r5`, then `r14` down to `r6`: a
//! prologue saves all from its lowest to `r15`.
//!
//! Units 16 to 31 are DWARF's numbers. That order, `f0 f2 f4 f6 f1 f3 ...`, puts the halves of each floating-point pair
//! side by side. `f0` to `f15` are the left halves of `v0` to `v15`, and units 32 to 47 are `v16` to `v31`.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};

use crate::abi::STACK_ALIGN;

/// As a base or an index it means zero, so only fixed operands use it.
pub const R0: PReg = general(0);
pub const R1: PReg = general(1);
pub const R2: PReg = general(2);
pub const R3: PReg = general(3);
pub const R4: PReg = general(4);
pub const R5: PReg = general(5);
pub const R6: PReg = general(6);
pub const R7: PReg = general(7);
pub const R10: PReg = general(10);
pub const FRAME_POINTER: PReg = general(11);
pub const R12: PReg = general(12);
pub const RETURN_ADDRESS: PReg = general(14);
pub const STACK_POINTER: PReg = general(15);

pub const fn general(number: u8) -> PReg {
    PReg(if matches!(number, 6..15) { 20 - number } else { number })
}

/// The floating-point or vector register with this number.
pub const fn vector(number: u8) -> PReg {
    PReg(16 + if number < 16 { number & 8 | (number & 1) << 2 | number >> 1 & 3 } else { number })
}

/// The number that instructions give a register.
#[inline]
pub const fn number(register: PReg) -> u8 {
    match register.0 {
        unit @ 0..16 => general(unit).0,
        unit @ 16..32 => unit & 8 | (unit & 3) << 1 | unit >> 2 & 1,
        unit => unit - 16,
    }
}

pub const fn dwarf_number(register: PReg) -> u16 {
    (if register.0 < 16 { number(register) } else { register.0 }) as u16
}

/// `r6` to `r14`. A call changes `r14`, but a function needs its own back.
pub const SAVED_GENERAL: Units = Units::from_list(0x7fc0);
/// `f8` to `f15`. The right halves of their vector registers are not saved, so no vector lives in them.
pub const SAVED_FLOAT: Units = Units::from_list(0xff << 24);
const FLOAT_UNITS: Units = Units::from_list(0xffff << 16);
const VECTOR_UNITS: Units = Units::run(PReg(16), 32).without(SAVED_FLOAT);
pub const CLOBBERS: Units = Units::from_list(0x3f).union(RETURN_ADDRESS.bit()).union(VECTOR_UNITS);

pub const GENERAL: RegClass = RegisterFile::GENERAL;
pub const FLOAT: RegClass = RegClass(1);
/// Two floating-point registers that hold an `fp128`.
pub const PAIR: RegClass = RegClass(2);
pub const VECTOR: RegClass = RegClass(3);

const fn class(name: &'static str, allocatable: Units, width: u8, spill_size: u8) -> ClassInfo {
    ClassInfo { width, spill_align: STACK_ALIGN, ..ClassInfo::new(name, allocatable, spill_size) }
}

const CLASSES: [ClassInfo; 4] = [
    class("general", Units::from_list(0x7ffe), 1, 8),
    class("float", FLOAT_UNITS, 1, 8),
    class("float pair", Units::from_list(0x5555 << 16), 2, 16),
    class("vector", VECTOR_UNITS, 1, 16),
];

/// The last class exists only with the vector facility.
pub fn file(has_vectors: bool) -> RegisterFile {
    let classes: &[ClassInfo] = &CLASSES;
    RegisterFile {
        classes: &classes[..3 + usize::from(has_vectors)],
        callee_saved: SAVED_GENERAL | SAVED_FLOAT,
        frame_pointer: FRAME_POINTER,
    }
}
