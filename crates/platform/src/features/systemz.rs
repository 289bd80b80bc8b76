//! The facilities of SystemZ that change its code.

use crate::Machine;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const DISTINCT_OPERANDS = 1;
        const LOAD_ON_CONDITION = 1 << 1;
        const FLOAT_EXTENSION = 1 << 2;
        const INTERLOCKED_ACCESS = 1 << 3;
        const POPULATION_COUNT = 1 << 4;
        const FAST_SERIALIZATION = 1 << 5;

        const NUMBER_ON_CONDITION = 1 << 6;
        const VECTOR = 1 << 7;

        const SOFT_FLOAT = 1 << 8;
        /// Each frame starts with the address of its caller's.
        const BACK_CHAIN = 1 << 9;
        /// Only an attribute asks for this.
const PROBES_STACK = 1 << 10;
/// What other modules define may have an odd address.
const UNALIGNED_SYMBOLS = 1 << 11;
/// LLVM has vectors of `float` with these.
const VECTOR_ENHANCEMENTS = 1 << 12;
    }
}

const NAMES: [(&str, Features); 12] = [
    ("distinct-ops", Features::DISTINCT_OPERANDS),
    ("load-store-on-cond", Features::LOAD_ON_CONDITION),
    ("fp-extension", Features::FLOAT_EXTENSION),
    ("interlocked-access1", Features::INTERLOCKED_ACCESS),
    ("population-count", Features::POPULATION_COUNT),
    ("fast-serialization", Features::FAST_SERIALIZATION),
    ("load-store-on-cond-2", Features::NUMBER_ON_CONDITION),
    ("vector", Features::VECTOR),
    ("soft-float", Features::SOFT_FLOAT),
    ("backchain", Features::BACK_CHAIN),
    ("unaligned-symbols", Features::UNALIGNED_SYMBOLS),
    ("vector-enhancements-1", Features::VECTOR_ENHANCEMENTS),
];

impl Features {
    pub fn of(machine: &Machine) -> Features {
        let features: Features = machine.named(&NAMES);
        if features.contains(Features::SOFT_FLOAT) { features - Features::VECTOR } else { features }
    }
}
