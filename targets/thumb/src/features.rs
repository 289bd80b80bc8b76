//! What a function may use, by its processor and its feature switches.

use irkit_codegen::platform::Machine;

use crate::system::{Profile, System};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        /// VFP for `float`.
        const FLOAT = 1;
        const DOUBLE = 1 << 1;
        /// `vfma`.
        const FUSED = 1 << 2;
        /// Changes only how vectors are passed.
        const NEON = 1 << 3;
        const DIVIDE = 1 << 4;
        const STRICT_ALIGN = 1 << 5;
        const RESERVE_R9 = 1 << 6;
        const LONG_CALLS = 1 << 7;
        /// The thread pointer is in a coprocessor's register.
        const THREAD_REGISTER = 1 << 8;
        /// The VFP is of version 2, which has no `vmov` of a constant.
        const OLD_FLOAT = 1 << 9;
/// Changes only how vectors are passed, in a way that is refused.
const MVE = 1 << 10;
    }
}

const SINGLE: Features = Features::FLOAT.union(Features::FUSED);
const VFP3: Features = Features::FLOAT.union(Features::DOUBLE);
const VFP4: Features = VFP3.union(Features::FUSED);
const ANY_FLOAT: Features = VFP4.union(Features::NEON);

const NAMES: [(&str, Features); 10] = [
    ("vfp2sp", Features::FLOAT),
    ("fp64", Features::DOUBLE),
    ("vfp4d16sp", Features::FUSED),
    ("neon", Features::NEON),
    ("mve", Features::MVE),
    ("hwdiv", Features::DIVIDE),
    ("strict-align", Features::STRICT_ALIGN),
    ("reserve-r9", Features::RESERVE_R9),
    ("long-calls", Features::LONG_CALLS),
    ("read-tp-tpidruro", Features::THREAD_REGISTER),
];

impl Features {
    pub fn of(system: System, machine: &Machine) -> Features {
        let mut features: Features = NAMES.iter().filter(|named| machine.has(named.0)).map(|named| named.1).collect();
        features.set(Features::OLD_FLOAT, !machine.has("vfp3d16sp"));
        if system.is_linux && system.profile == Profile::Application {
            features |= Features::THREAD_REGISTER;
        }
        if machine.has("soft-float") || !features.contains(Features::FLOAT) {
            features - ANY_FLOAT - Features::OLD_FLOAT
        } else {
            features
        }
    }

    /// What makes an assembler for ELF accept the instructions.
    pub fn directives(self, system: System) -> String {
        let unit = match self & VFP4 {
            VFP4 => "\t.fpu\tvfpv4-d16\n",
            VFP3 => "\t.fpu\tvfpv3-d16\n",
            SINGLE => "\t.fpu\tfpv4-sp-d16\n",
            Features::FLOAT => "\t.fpu\tvfpv3xd\n",
            _ => "",
        };
        let divides = self.contains(Features::DIVIDE) && system.is_division_an_extension();
        [unit, if divides { "\t.arch_extension\tidiv\n" } else { "" }].concat()
    }
}
