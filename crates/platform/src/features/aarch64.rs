//! The features of AArch64 that change its code.

use crate::Machine;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const FLOAT = 1;
        const NEON = 1 << 1;
        /// Atomic operations that are one instruction.
        const LSE = 1 << 2;
        /// Without those, atomic operations call routines that look for them at run time.
        const OUTLINE_ATOMICS = 1 << 3;
        const CRC = 1 << 5;
        const AES = 1 << 6;
        const SHA2 = 1 << 7;
        const SHA3 = 1 << 8;
        const DOT_PRODUCT = 1 << 4;
    }
}

const NAMES: [(&str, Features); 9] = [
    ("fp-armv8", Features::FLOAT),
    ("neon", Features::NEON),
    ("lse", Features::LSE),
    ("outline-atomics", Features::OUTLINE_ATOMICS),
    ("crc", Features::CRC),
    ("aes", Features::AES),
    ("sha2", Features::SHA2),
    ("sha3", Features::SHA3),
    ("dotprod", Features::DOT_PRODUCT),
];

impl Features {
    pub fn of(machine: &Machine) -> Features {
        machine.named(&NAMES)
    }
}
