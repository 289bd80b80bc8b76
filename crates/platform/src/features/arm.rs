//! The architecture and the features of 32-bit ARM that change its code.

use crate::{Machine, System, Triple};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    Application,
    RealTime,
    Microcontroller,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V7,
    V7WithSignals,
    V8,
    V8Mainline,
}

/// The error says why irkit has no code for them.
pub fn architecture(triple: &Triple, machine: &Machine) -> Result<(Profile, Version), &'static str> {
    let name = triple.architecture_name();
    if !machine.has("v7") || name.contains("eb") {
        return Err("for ARM there is only little-endian Thumb-2, as in thumbv7");
    }
    Ok(match (machine.has("mclass"), machine.has("rclass")) {
        (true, _) if triple.is_darwin() && name.ends_with('m') => {
            return Err("for ARM there is only ELF, and Mach-O with the convention of iOS");
        }
        (true, _) if machine.has("v8m.main") => (Profile::Microcontroller, Version::V8Mainline),
        (true, _) => (Profile::Microcontroller, if machine.has("dsp") { Version::V7WithSignals } else { Version::V7 }),
        (_, true) => (Profile::RealTime, Version::V7),
        _ => (Profile::Application, if machine.has("v8") { Version::V8 } else { Version::V7 }),
    })
}

impl Features {
    pub fn of(triple: &Triple, profile: Profile, machine: &Machine) -> Features {
        let mut features: Features = machine.named(&NAMES);
        features.set(Features::OLD_FLOAT, !machine.has("vfp3d16sp"));
        if triple.system == System::Linux && profile == Profile::Application {
            features |= Features::THREAD_REGISTER;
        }
        if machine.has("soft-float") || !features.contains(Features::FLOAT) {
            features -= Features::FLOAT | Features::DOUBLE | Features::FUSED | Features::NEON | Features::OLD_FLOAT;
        }
        features
    }
}
