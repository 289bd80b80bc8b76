//! Conditions, and the other operands that have names.

pub use irkit_arm::{CONDITIONS, Condition};

/// The first name of a number is the one that is printed.
pub type Names = &'static [(&'static str, i64)];

pub const INNER_SHAREABLE: i64 = 11;
pub const INNER_LOADS: i64 = 9;

#[rustfmt::skip]
pub const BARRIERS: Names = &[
    ("oshld", 1), ("oshst", 2), ("osh", 3), ("nshld", 5), ("nshst", 6), ("nsh", 7), ("ishld", 9), ("ishst", 10),
    ("ish", 11), ("ld", 13), ("st", 14), ("sy", 15),
];

#[rustfmt::skip]
pub const PREFETCHES: Names = &[
    ("pldl1keep", 0), ("pldl1strm", 1), ("pldl2keep", 2), ("pldl2strm", 3), ("pldl3keep", 4), ("pldl3strm", 5),
    ("plil1keep", 8), ("plil1strm", 9), ("plil2keep", 10), ("plil2strm", 11), ("plil3keep", 12), ("plil3strm", 13),
    ("pstl1keep", 16), ("pstl1strm", 17), ("pstl2keep", 18), ("pstl2strm", 19), ("pstl3keep", 20), ("pstl3strm", 21),
];

pub const fn system_register(op1: i64, n: i64, m: i64, op2: i64) -> i64 {
    1 << 14 | op1 << 11 | n << 7 | m << 3 | op2
}

pub const THREAD_POINTER: i64 = system_register(3, 13, 0, 2);
pub const VIRTUAL_COUNTER: i64 = system_register(3, 14, 0, 2);

/// Those that a program can write, and then those that it can only read.
pub const WRITABLE_REGISTERS: usize = 5;
pub const SYSTEM_REGISTERS: Names = &[
    ("tpidr_el0", THREAD_POINTER),
    ("nzcv", system_register(3, 4, 2, 0)),
    ("fpcr", system_register(3, 4, 4, 0)),
    ("fpsr", system_register(3, 4, 4, 1)),
    ("tpidrro_el0", system_register(3, 13, 0, 3)),
    ("cntvct_el0", VIRTUAL_COUNTER),
    ("cntfrq_el0", system_register(3, 14, 0, 0)),
    ("cntpct_el0", system_register(3, 14, 0, 1)),
    ("ctr_el0", system_register(3, 0, 0, 1)),
    ("dczid_el0", system_register(3, 0, 0, 7)),
    ("midr_el1", system_register(0, 0, 0, 0)),
    ("mpidr_el1", system_register(0, 0, 0, 5)),
    ("id_aa64pfr0_el1", system_register(0, 0, 4, 0)),
    ("id_aa64isar0_el1", system_register(0, 0, 6, 0)),
    ("id_aa64isar1_el1", system_register(0, 0, 6, 1)),
    ("id_aa64mmfr2_el1", system_register(0, 0, 7, 2)),
];

pub const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];
pub const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];
/// By whether an access acquires, and then by whether it releases.
pub const ORDERINGS: [&str; 4] = ["", "l", "a", "al"];
