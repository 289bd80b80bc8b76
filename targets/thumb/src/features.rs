//! What a function may use, by its processor and its feature switches.

use irkit_codegen::{Options, Result, unsupported};
use irkit_ir::AttrSet;

use crate::system::System;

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
    }
}

const SINGLE: Features = Features::FLOAT.union(Features::FUSED);
const VFP3: Features = Features::FLOAT.union(Features::DOUBLE);
const VFP4: Features = VFP3.union(Features::FUSED);
const ANY_FLOAT: Features = VFP4.union(Features::NEON);

fn of_processor(name: &str) -> Option<Features> {
    let extras = match name {
        "cortex-a8" | "cortex-a9" => return Some(VFP3 | Features::NEON),
        "cortex-a5" => return Some(ANY_FLOAT),
        "cortex-m3" | "sc300" | "cortex-r4" => Features::empty(),
        "cortex-m4" | "cortex-m33" | "cortex-m35p" => SINGLE,
        "cortex-m7" | "cortex-m55" | "cortex-m85" => VFP4,
        "cortex-r4f" | "cortex-r5" | "cortex-r7" | "cortex-r8" => VFP3,
        "swift" | "krait" | "cyclone" => ANY_FLOAT,
        _ if name.starts_with("cortex-a") => ANY_FLOAT,
        _ => return None,
    };
    Some(extras | Features::DIVIDE)
}

/// What switching a feature on adds, and what switching it off takes away.
fn of_switch(name: &str) -> (Features, Features) {
    let both = |features| (features, features);
    match name {
        "vfp2sp" => (Features::FLOAT, ANY_FLOAT),
        "fpregs" => (Features::empty(), ANY_FLOAT),
        "vfp2" | "vfp3" | "vfp3d16" => (VFP3, Features::empty()),
        "vfp3sp" | "vfp3d16sp" => (Features::FLOAT, Features::empty()),
        "vfp4" | "vfp4d16" | "fp-armv8" | "fp-armv8d16" => (VFP4, Features::empty()),
        "vfp4sp" | "fp-armv8sp" | "fp-armv8d16sp" => (SINGLE, Features::empty()),
        "vfp4d16sp" => (SINGLE, Features::FUSED),
        "fp64" => (Features::DOUBLE, Features::DOUBLE | Features::NEON),
        "neon" => (VFP3 | Features::NEON, Features::NEON),
        "hwdiv" => both(Features::DIVIDE),
        "strict-align" => both(Features::STRICT_ALIGN),
        "reserve-r9" => both(Features::RESERVE_R9),
        "long-calls" => both(Features::LONG_CALLS),
        "read-tp-tpidruro" => both(Features::THREAD_REGISTER),
        _ => both(Features::empty()),
    }
}

impl Features {
    pub fn of(system: System, options: &Options, attrs: AttrSet) -> Result<Features> {
        let (processor, switches) = options.processor(attrs);
        if matches!(processor, "cortex-m0" | "cortex-m0plus" | "cortex-m1" | "cortex-m23" | "sc000") {
            unsupported!("the processor '{processor}', which lacks Thumb-2");
        }
        let mut features = of_processor(processor).map_or(system.features, |own| (system.features - ANY_FLOAT) | own);
        let mut is_soft = attrs.string("use-soft-float") == Some(b"true");
        for (name, is_on) in switches {
            match name {
                "execute-only" if is_on => unsupported!("execute-only code"),
                "soft-float" => is_soft = is_on,
                "vfp3d16sp" => features.set(Features::OLD_FLOAT, !is_on),
                _ => {}
            }
            let (added, removed) = of_switch(name);
            features = if is_on { features | added } else { features - removed };
        }
        Ok(if is_soft || !features.contains(Features::FLOAT) { features - ANY_FLOAT } else { features })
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
