//! Calls that allocate or free memory on the heap. Attributes say so for Rust's functions and for C's, which get them
//! from `inferattrs`. C++'s `new` and `delete` may be replaced by the program, so they go by their names, and only
//! where the call is marked `builtin`.

use irkit_ir::{AttrKind, AttrSet, Body, Call, Inst, Module, Value};

use super::effects::argument_has;

/// The bits of `allockind`.
pub const ALLOCATES: u64 = 1;
pub const REALLOCATES: u64 = 2;
pub const FREES: u64 = 4;
pub const UNINITIALIZED: u64 = 8;
pub const ZEROED: u64 = 16;
/// The second number of an `allocsize` that has only one.
pub const NO_COUNT: u64 = 0xffff_ffff;

fn attribute(module: &Module, call: &Call, kind: AttrKind) -> Option<u64> {
    let declared = || module.callee(call.callee).map_or(AttrSet::EMPTY, |callee| callee.attrs.function());
    call.site.attrs.function().int(kind).or_else(|| declared().int(kind))
}

/// The call's `allockind`, or 0.
pub fn kind(module: &Module, call: &Call) -> u64 {
    if !call.site.attrs.function().has(AttrKind::Builtin) {
        let is_declined = || module.call_has(call, AttrKind::NoBuiltin);
        return attribute(module, call, AttrKind::AllocKind).filter(|_| !is_declined()).unwrap_or(0);
    }
    match module.callee(call.callee).and_then(|callee| callee.name.as_bytes().get(..5)) {
        Some(b"_Znwm" | b"_Znam" | b"_Znwj" | b"_Znaj") => ALLOCATES | UNINITIALIZED,
        Some(b"_ZdlP" | b"_ZdaP") => FREES,
        _ => 0,
    }
}

/// The number of bytes that a call allocates, or the two factors of that.
pub fn size(module: &Module, body: &Body, inst: Inst) -> Option<(Value, Option<Value>)> {
    let call = body.call(inst)?;
    let packed = attribute(module, &call, AttrKind::AllocSize)?;
    let argument = |index: u64| call.arguments.get(index as usize).map(|&value| body.resolve(value));
    Some((argument(packed >> 32)?, argument(packed & NO_COUNT)))
}

pub fn constant_size(module: &Module, body: &Body, inst: Inst) -> Option<u64> {
    let ((size, count), number) = (size(module, body, inst)?, |value| module.constants.as_u64(value));
    number(size)?.checked_mul(count.map_or(Some(1), number)?)
}

/// The number of the argument that a call frees.
pub fn freed_argument(module: &Module, call: &Call) -> Option<usize> {
    let marked = || (0..call.arguments.len()).find(|&index| argument_has(module, call, index, AttrKind::AllocPtr));
    (kind(module, call) & FREES != 0 && !call.arguments.is_empty()).then(|| marked().unwrap_or(0))
}
