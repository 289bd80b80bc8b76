//! The extensions of RISC-V that change its code, and the name of a set of them.

use crate::Machine;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const MULTIPLY = 1;
        const DIVIDE = 1 << 1;
        const ATOMICS = 1 << 2;
        const SINGLES = 1 << 3;
        const DOUBLES = 1 << 4;
        const COMPRESSED = 1 << 5;
        /// The compressed loads and stores of `double`.
        const COMPRESSED_DOUBLES = 1 << 6;
        /// Zba and Zbb.
        const ADDRESS_GENERATION = 1 << 7;
        const BIT_MANIPULATION = 1 << 8;
        /// The processor itself accesses memory at any alignment.
        const UNALIGNED_ACCESS = 1 << 9;
    }
}

const NAMES: [(&str, Features); 11] = [
    ("zmmul", Features::MULTIPLY),
    ("m", Features::DIVIDE),
    ("a", Features::ATOMICS),
    ("f", Features::SINGLES),
    ("d", Features::DOUBLES),
    ("zca", Features::COMPRESSED),
    ("c", Features::COMPRESSED_DOUBLES),
    ("zcd", Features::COMPRESSED_DOUBLES),
    ("zba", Features::ADDRESS_GENERATION),
    ("zbb", Features::BIT_MANIPULATION),
    ("unaligned-scalar-mem", Features::UNALIGNED_ACCESS),
];

impl Features {
    pub fn of(machine: &Machine) -> Features {
        machine.named(&NAMES)
    }
}

/// With their versions, in the order of the specification: those that irkit uses, and those of inline assembly that
/// GNU's tools have known for long.
#[rustfmt::skip]
const VERSIONS: [(&str, &str); 19] = [
    ("m", "2p0"), ("a", "2p1"), ("f", "2p2"), ("d", "2p2"), ("c", "2p0"), ("zicbom", "1p0"), ("zicbop", "1p0"),
    ("zicboz", "1p0"), ("zicsr", "2p0"), ("zifencei", "2p0"), ("zihintpause", "2p0"), ("zmmul", "1p0"), ("zfh", "1p0"),
    ("zca", "1p0"), ("zcd", "1p0"), ("zba", "1p0"), ("zbb", "1p0"), ("zbc", "1p0"), ("zbs", "1p0"),
];

/// Names all that any of some machines has, as in `rv64i2p1_m2p0`.
pub fn isa_string(machines: &[Machine]) -> String {
    let has = |name| machines.iter().any(|machine| machine.has(name));
    // Older tools do not know the parts of C by name.
    let named = VERSIONS.iter().filter(|row| has(row.0) && !(row.0.starts_with("zc") && has("c")));
    named.fold("rv64i2p1".into(), |all, (name, version)| format!("{all}_{name}{version}"))
}
