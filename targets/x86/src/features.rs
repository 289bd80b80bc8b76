//! The instruction set extensions that a function may use.

use irkit_codegen::platform::Machine;
pub use irkit_codegen::platform::X86Features as Features;
use irkit_ir::{AttrKind, AttrSet};

pub fn of_function(machine: &Machine, attrs: AttrSet) -> Features {
    let mut features = Features::of(machine);
    features.set(Features::NO_IMPLICIT_FLOAT, attrs.has(AttrKind::NoImplicitFloat));
    features
}

/// The bytes of the longest vector register.
pub fn longest_vector(features: Features) -> u8 {
    match () {
        _ if features.contains(Features::AVX512F) => 64,
        _ if features.contains(Features::AVX) => 32,
        _ => 16,
    }
}
