//! What a function may use, and how an assembler is told.

pub use irkit_codegen::platform::features::arm::Features;

use crate::system::System;

const SINGLE: Features = Features::FLOAT.union(Features::FUSED);
const VFP3: Features = Features::FLOAT.union(Features::DOUBLE);
const VFP4: Features = VFP3.union(Features::FUSED);
/// What makes an assembler for ELF accept the instructions.
pub fn directives(features: Features, system: System) -> String {
    let unit = match features & VFP4 {
        VFP4 => "\t.fpu\tvfpv4-d16\n",
        VFP3 => "\t.fpu\tvfpv3-d16\n",
        SINGLE => "\t.fpu\tfpv4-sp-d16\n",
        Features::FLOAT => "\t.fpu\tvfpv3xd\n",
        _ => "",
    };
    let divides = features.contains(Features::DIVIDE) && system.is_division_an_extension();
    [unit, if divides { "\t.arch_extension\tidiv\n" } else { "" }].concat()
}
