//! The registers, by their numbers in encodings. The `xmm` registers follow the general ones, and then the masks.

use irkit_codegen::machine::{ClassInfo, PReg, RegClass, RegisterFile, Units};

use crate::features::Features;

pub const RAX: PReg = PReg(0);
pub const RCX: PReg = PReg(1);
pub const RDX: PReg = PReg(2);
pub const RBX: PReg = PReg(3);
pub const RSP: PReg = PReg(4);
pub const RBP: PReg = PReg(5);
pub const RSI: PReg = PReg(6);
pub const RDI: PReg = PReg(7);
pub const R8: PReg = PReg(8);
pub const R9: PReg = PReg(9);
pub const R10: PReg = PReg(10);
pub const R11: PReg = PReg(11);
pub const R12: PReg = PReg(12);
pub const R13: PReg = PReg(13);
pub const R14: PReg = PReg(14);
pub const R15: PReg = PReg(15);

pub const fn xmm(number: u8) -> PReg {
    PReg(16 + number)
}

/// `ah`, `ch`, `dh` and `bh`, which only assembly text names. Their low bits are their encodings.
pub const fn high_byte(number: u8) -> PReg {
    PReg(68 + number)
}

pub const fn mask(number: u8) -> PReg {
    PReg(48 + number)
}

/// The number that is encoded.
#[inline]
pub const fn number_of(register: PReg) -> u8 {
    match register.0 {
        16..48 => register.0 - 16,
        other => other & 15,
    }
}

/// The width that stands for a register of the x87 stack.
pub const X87_BYTES: u8 = 10;

pub const GENERAL_UNITS: Units = Units::run(RAX, 16).without(RSP.bit());
pub const XMM_UNITS: Units = Units::run(xmm(0), 16);
/// Only an EVEX prefix can name these.
pub const HIGH_XMM_UNITS: Units = Units::run(xmm(16), 16);
/// `k0` stands for no mask.
pub const MASK_UNITS: Units = Units::run(mask(1), 7);
/// All that is past the first 16 bytes of the vector registers.
pub const UPPER_PARTS: Units = PReg(56).bit();
pub const CALLEE_SAVED: Units = Units::of(&[RBX, RBP, R12, R13, R14, R15]);

pub const GENERAL: RegClass = RegisterFile::GENERAL;
/// A `float` or a `double`.
pub const FLOAT: RegClass = RegClass(1);
/// A vector, or the bytes of an `x86_fp80`.
pub const VECTOR: RegClass = RegClass(2);

pub const VECTOR_32: RegClass = RegClass(3);
pub const VECTOR_64: RegClass = RegClass(4);
pub const MASK: RegClass = RegClass(5);

#[inline]
pub const fn vector_class(length: u8) -> RegClass {
    RegClass(VECTOR.0 + length / 32)
}

/// The bytes that an instruction moves for a class of vector registers.
#[inline]
pub const fn length_of(class: RegClass) -> u8 {
    match class {
        VECTOR_32 => 32,
        VECTOR_64 => 64,
        _ => 16,
    }
}

const fn classes(vectors: Units) -> [ClassInfo; 6] {
    [
        ClassInfo::new("general", GENERAL_UNITS, 8),
        ClassInfo::new("float", vectors, 8),
        ClassInfo::new("vector", vectors, 16),
        ClassInfo { upper_parts: UPPER_PARTS, ..ClassInfo::new("ymm", vectors, 32) },
        ClassInfo { upper_parts: UPPER_PARTS, ..ClassInfo::new("zmm", vectors, 64) },
        ClassInfo::new("mask", MASK_UNITS, 8),
    ]
}

/// The high registers are allocated only where nearly every instruction has an EVEX encoding at every length.
pub fn file(features: Features) -> RegisterFile {
    static CLASSES: [[ClassInfo; 6]; 2] = [classes(XMM_UNITS), classes(XMM_UNITS.union(HIGH_XMM_UNITS))];
    let count =
        if features.contains(Features::AVX512F) { 6 } else { 3 + usize::from(features.contains(Features::AVX)) };
    let classes = &CLASSES[usize::from(features.contains(Features::AVX512))][..count];
    RegisterFile { classes, callee_saved: CALLEE_SAVED, frame_pointer: RBP }
}

/// The names of the general registers for 1, 2, 4 and 8 bytes.
pub const NAMES: [[&str; 16]; 4] = [
    ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b", "r15b"],
    ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w", "r15w"],
    [
        "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d",
        "r15d",
    ],
    ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"],
];

pub const fn dwarf_number(register: PReg) -> u16 {
    match register.0 {
        0..8 => [0, 2, 1, 3, 7, 6, 4, 5][register.0 as usize],
        8..16 => register.0 as u16,
        16..32 => register.0 as u16 + 1,
        32..48 => register.0 as u16 + 35,
        _ => register.0 as u16 + 70,
    }
}
