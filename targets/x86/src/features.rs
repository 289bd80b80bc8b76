//! The instruction set extensions that a function may use.

use irkit_codegen::platform::Machine;
use irkit_ir::{AttrKind, AttrSet};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const SSE2 = 1;
        const SSSE3 = 1 << 1;
        const SSE4_1 = 1 << 2;
        const SSE4_2 = 1 << 3;
        /// Only the calling convention depends on it.
        const AVX = 1 << 4;
        const POPCNT = 1 << 5;
        const LZCNT = 1 << 6;
        const BMI = 1 << 7;
        const CMPXCHG16B = 1 << 8;
        const X87 = 1 << 9;
        /// Floats travel as integers.
        const SOFT_FLOAT = 1 << 10;
        /// Only code that mentions floats or vectors may touch their registers.
        const NO_IMPLICIT_FLOAT = 1 << 11;
        const BMI2 = 1 << 12;
    }
}

const NAMES: [(&str, Features); 12] = [
    ("sse2", Features::SSE2),
    ("ssse3", Features::SSSE3),
    ("sse4.1", Features::SSE4_1),
    ("sse4.2", Features::SSE4_2),
    ("avx", Features::AVX),
    ("popcnt", Features::POPCNT),
    ("lzcnt", Features::LZCNT),
    ("bmi", Features::BMI),
    ("bmi2", Features::BMI2),
    ("cx16", Features::CMPXCHG16B),
    ("x87", Features::X87),
    ("soft-float", Features::SOFT_FLOAT),
];

impl Features {
    pub fn of(machine: &Machine, attrs: AttrSet) -> Features {
        let mut features: Features = NAMES.iter().filter(|named| machine.has(named.0)).map(|named| named.1).collect();
        if features.contains(Features::SOFT_FLOAT) {
            features -=
                Features::SSE2 | Features::SSSE3 | Features::SSE4_1 | Features::SSE4_2 | Features::AVX | Features::X87;
        }
        features.set(Features::NO_IMPLICIT_FLOAT, attrs.has(AttrKind::NoImplicitFloat));
        features
    }
}
