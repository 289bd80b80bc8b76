//! The facilities that a function may use, and what else its attributes ask of the target.

use irkit_codegen::platform::Machine;
pub use irkit_codegen::platform::features::systemz::Features;
use irkit_ir::AttrSet;

pub fn of(machine: &Machine, attrs: AttrSet) -> Features {
    let wishes = [("backchain", Features::BACK_CHAIN), ("probe-stack", Features::PROBES_STACK)];
    wishes
        .into_iter()
        .filter(|wish| attrs.string(wish.0).is_some())
        .fold(Features::of(machine), |all, wish| all | wish.1)
}
