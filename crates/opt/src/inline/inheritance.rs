//! The function attributes of a caller and a callee: whether they go together, and what the caller takes on.

use irkit_ir::AttrKind::{self, *};
use irkit_ir::{AttrSet, AttrValue, Symbol};
use irkit_platform::{Architecture, Machine};

use super::cost::Summary;
use crate::Context;
use crate::analysis::machines::choice;

const PROTECTIONS: [AttrKind; 3] = [Ssp, SspStrong, SspReq];
/// Restrictions that the caller takes on with the callee's code.
const SPREADING: [AttrKind; 2] = [NoImplicitFloat, SpeculativeLoadHardening];
/// Strings that the caller takes on if it has none of its own.
const SPREADING_STRINGS: [&str; 3] = ["probe-stack", PROBE_SIZE, "no-jump-tables"];
/// What code generation may assume of all floating-point code, which the caller keeps only if the callee allows it too.
#[rustfmt::skip]
const FLOAT_LICENCES: [&str; 6] = [
    "approx-func-fp-math", "less-precise-fpmad", "no-infs-fp-math", "no-nans-fp-math", "no-signed-zeros-fp-math",
    "unsafe-fp-math",
];
/// Strings that change what all the code of a function does.
#[rustfmt::skip]
const MATCHING_STRINGS: [&str; 5] = [
    "denormal-fp-math", "denormal-fp-math-f32", "sign-return-address", "use-sample-profile", "use-soft-float",
];
const PROBE_SIZE: &str = "stack-probe-size";
const VECTOR_WIDTH: &str = "min-legal-vector-width";

/// Whether code generation will add calls to a function's entry or exit, which must be made for each call of it.
pub fn is_instrumented(attrs: AttrSet) -> bool {
    ["instrument-function-entry", "instrument-function-exit"].into_iter().any(|key| attrs.string(key).is_some())
}

/// Whether code that was compiled for the callee's attributes means the same under the caller's.
pub fn may_mix(caller: AttrSet, callee: AttrSet) -> bool {
    caller.has(StrictFP) == callee.has(StrictFP) && (caller.has(NullPointerIsValid) || !callee.has(NullPointerIsValid))
}

/// Whether the caller's processor has every feature of the callee's, named or implied.
pub fn has_features(context: &Context, caller: AttrSet, callee: AttrSet, summary: &Summary) -> bool {
    if caller == callee || choice(caller) == choice(callee) {
        return true;
    }
    let machines = &mut context.shared.borrow_mut().machines;
    let needed = machines.of(context.module, callee).clone();
    let own = machines.of(context.module, caller);
    // What the names of an unknown architecture imply is unknown too.
    if own.architecture == Architecture::Other {
        let [given, wanted] = [caller, callee].map(choice);
        return Machine::names_all(given, wanted);
    }
    own.can_run(&needed) && (!summary.passes_wide_vectors || needed.can_run(own))
}

/// Whether the callee's code would also be compiled as its author asked. `alwaysinline` overrides this.
pub fn are_compatible(caller: AttrSet, callee: AttrSet) -> bool {
    #[rustfmt::skip]
let must_match = [
    SanitizeAddress, SanitizeHWAddress, SanitizeMemory, SanitizeMemTag, SanitizeNumericalStability, SanitizeRealtime,
    SanitizeRealtimeBlocking, SanitizeThread, SanitizeType, SafeStack, ShadowCallStack, NoProfile,
];
    let is_kept = |&(key, value): &(Symbol, Symbol)| {
        !key.as_bytes().starts_with(b"no-builtin") || caller.strings().contains(&(key, value))
    };
    caller == callee
        || must_match.into_iter().all(|kind| caller.has(kind) == callee.has(kind))
            && callee.strings().iter().all(is_kept)
            && MATCHING_STRINGS.iter().all(|key| caller.string(key) == callee.string(key))
}

/// The attributes of a caller that now holds the callee's code.
pub fn inherit(mut caller: AttrSet, callee: AttrSet) -> AttrSet {
    if caller == callee {
        return caller;
    }
    let protection = |set: AttrSet| PROTECTIONS.iter().rposition(|&kind| set.has(kind));
    // A caller without any protection has declined it.
    if let Some((_, level)) = protection(caller).zip(protection(callee)).filter(|(own, level)| own < level) {
        caller = caller.retain(|kind| !PROTECTIONS.contains(&kind)).with(PROTECTIONS[level], AttrValue::None);
    }
    for kind in SPREADING.into_iter().filter(|&kind| callee.has(kind)) {
        caller = caller.with(kind, AttrValue::None);
    }
    for name in FLOAT_LICENCES {
        if caller.string(name) == Some(b"true") && callee.string(name) != Some(b"true") {
            caller = caller.with_string(Symbol::new(name), Symbol::new("false"));
        }
    }
    let number = |set: AttrSet, key| std::str::from_utf8(set.string(key)?).ok()?.parse::<u32>().ok();
    let is_less = |one, other, key| number(one, key).zip(number(other, key)).is_some_and(|(one, other)| one < other);
    let (is_wider, probes_sooner) = (is_less(caller, callee, VECTOR_WIDTH), is_less(callee, caller, PROBE_SIZE));
    for &(key, value) in callee.strings() {
        let spreads = SPREADING_STRINGS.iter().any(|&name| key.is(name) && caller.string(name).is_none());
        if spreads || is_wider && key.is(VECTOR_WIDTH) || probes_sooner && key.is(PROBE_SIZE) {
            caller = caller.with_string(key, value);
        }
    }
    caller
}
