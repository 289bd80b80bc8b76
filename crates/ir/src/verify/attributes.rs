//! The attributes of functions and calls.

use super::Check;
use super::constants::holds_unstorable;
use crate::AttrKind::{self, *};
use crate::{AttrList, AttrPlaces, AttrSet, AttrValue, CastOp, FunctionType, MemoryEffects, ModRef, Module, Type};

/// What has the attributes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Ordinary,
    Intrinsic,
    InlineAsm,
}

#[rustfmt::skip]
const EXCLUSIVE: &[(AttrKind, AttrKind)] = &[
    (InAlloca, ReadOnly), (SRet, Returned), (ZeroExt, SignExt), (ReadNone, ReadOnly), (ReadNone, WriteOnly),
    (ReadOnly, WriteOnly), (Writable, ReadNone), (Writable, ReadOnly), (NoInline, AlwaysInline), (OptNone, OptSize),
    (OptNone, MinSize), (OptNone, OptDebug), (OptDebug, OptSize), (OptDebug, MinSize),
    (SanitizeRealtime, SanitizeRealtimeBlocking),
];

/// Checks a list for these argument types, which for a variadic call are more than the signature's.
pub(super) fn check_list(
    module: &Module,
    attrs: AttrList,
    signature: &FunctionType,
    arguments: &[Type],
    owner: Owner,
) -> Check {
    ensure!(attrs.params().len() <= arguments.len(), "there are attributes after the last parameter");
    check_places(attrs.result(), AttrPlaces::RESULT, "a result")?;
    check_value(module, attrs.result(), signature.result)?;
    for (index, (&set, &ty)) in attrs.params().iter().zip(arguments).enumerate().filter(|entry| !entry.1.0.is_empty()) {
        check_places(set, AttrPlaces::PARAM, "a parameter")?;
        check_value(module, set, ty)?;
        ensure!(!set.has(ImmArg) || owner == Owner::Intrinsic, "only intrinsics have 'immarg' parameters");
        ensure!(
            !set.has(ElementType) || owner != Owner::Ordinary,
            "'elementtype' is for intrinsics and inline assembly"
        );
        // A statepoint passes its variadic arguments on to another function.
        let is_passed_on = owner == Owner::Intrinsic && index >= signature.params.len();
        ensure!(
            !set.has(SRet) || is_passed_on || index < 2.min(signature.params.len()),
            "'sret' must be on one of the first two parameters"
        );
        ensure!(!set.has(InAlloca) || is_last(index, signature, arguments), "'inalloca' must be on the last parameter");
        let result = signature.result;
        let can_return = || ty == result || !ty.is_pointer() && is_lossless_bitcast(ty, result);
        ensure!(!set.has(Returned) || can_return(), "a 'returned' parameter of type {ty} is no {result}");
        let may_write = attrs.function().memory().at(MemoryEffects::ARGUMENT).contains(ModRef::WRITE);
        ensure!(!set.has(Writable) || may_write, "'writable' needs a function that may write to its arguments");
    }
    for kind in [Nest, Returned, SRet, SwiftSelf, SwiftAsync, SwiftError] {
        let count = attrs.params().iter().filter(|set| set.has(kind)).count();
        ensure!(count <= 1, "only one parameter can be '{}'", kind.name());
    }
    Ok(())
}

fn is_last(index: usize, signature: &FunctionType, arguments: &[Type]) -> bool {
    index + 1 == if index < signature.params.len() { signature.params.len() } else { arguments.len() }
}

fn is_lossless_bitcast(from: Type, to: Type) -> bool {
    let is_whole = |ty: Type| ty.is_vector() || ty == Type::X86_AMX;
    is_whole(from) && is_whole(to) && CastOp::BitCast.is_valid(from, to)
}

fn check_places(set: AttrSet, place: AttrPlaces, what: &str) -> Check {
    for (kind, _) in set.known() {
        ensure!(kind.places().contains(place), "'{}' does not apply to {what}", kind.name());
    }
    if set.known().len() > 1 {
        for (first, second) in EXCLUSIVE {
            ensure!(
                !(set.has(*first) && set.has(*second)),
                "'{}' and '{}' exclude each other",
                first.name(),
                second.name()
            );
        }
    }
    for (key, value) in set.strings() {
        ensure!(is_valid_string(key.as_bytes(), value.as_bytes()), "\"{key}\" cannot have the value \"{value}\"");
    }
    Ok(())
}

fn check_value(module: &Module, set: AttrSet, ty: Type) -> Check {
    for (kind, value) in set.known() {
        let name = kind.name();
        ensure!(kind.suits(value, ty), "'{name}' does not apply to {ty}");
        match (kind, value) {
            (ImmArg, _) => {
                let is_alone = set.known().len() == 1 + usize::from(set.has(Range)) && set.strings().is_empty();
                ensure!(is_alone, "'immarg' goes with no attribute but 'range'");
            }
            (ByVal | ByRef | InAlloca | Preallocated, &AttrValue::Type(pointee)) => {
                ensure!(pointee.is_sized(), "'{name}' cannot pass {pointee}, which has no size");
                ensure!(*kind != ByVal || !holds_unstorable(pointee, false), "'byval' cannot pass {pointee}");
                ensure!(module.data_layout.alloc_size(pointee) >> 32 == 0, "'{name}' cannot pass 4 GiB or more");
            }
            (Align | AlignStack, &AttrValue::Int(bytes)) => {
                ensure!(crate::Align::new(bytes).is_some(), "{bytes} is no valid alignment")
            }
            (NoFPClass, &AttrValue::Int(classes)) => {
                ensure!((1..1024).contains(&classes), "'nofpclass' cannot have the mask {classes}")
            }
            (Initializes, AttrValue::Ranges(ranges)) => {
                let ascend = ranges.iter().flat_map(|range| [range.0, range.1]).is_sorted_by(|low, high| low < high);
                ensure!(!ranges.is_empty() && ascend, "'initializes' needs separate ranges in ascending order");
            }
            _ => {}
        }
    }
    let ways = [ByVal, InAlloca, Preallocated, Nest, ByRef].iter().filter(|&&kind| set.has(kind)).count();
    let ways = ways + usize::from(set.has(SRet) || set.has(InReg));
    ensure!(ways <= 1, "'byval', 'inalloca', 'preallocated', 'inreg', 'nest', 'byref' and 'sret' exclude each other");
    Ok(())
}

/// Checks the attributes of a function as a whole, which many functions share.
pub(super) fn check_function_set(set: AttrSet) -> Check {
    check_places(set, AttrPlaces::FUNCTION, "a function")?;
    ensure!(!set.has(OptNone) || set.has(NoInline), "'optnone' needs 'noinline'");
    if let Some(kind) = set.int(AllocKind) {
        let [free, uninitialized, zeroed, aligned] = [4, 8, 16, 32].map(|bit| kind & bit != 0);
        ensure!((kind & 7).count_ones() == 1, "'allockind' needs exactly one of alloc, realloc and free");
        ensure!(!(free && (uninitialized || zeroed || aligned)), "'allockind' of free describes no new memory");
        ensure!(!(uninitialized && zeroed), "'allockind' cannot be both uninitialized and zeroed");
    }
    if let Some((least, most)) = set.int(VScaleRange).map(halves) {
        let most_fits = most == 0 || most >= least && most.is_power_of_two();
        ensure!(least.is_power_of_two() && most_fits, "'vscale_range' needs powers of two in ascending order");
    }
    let has = |key: &str| set.string(key).is_some();
    ensure!(
        !has("sign-return-address-key") || has("sign-return-address"),
        "a signing key needs \"sign-return-address\""
    );
    if set.strings().iter().any(|attr| attr.0.as_bytes().starts_with(b"aarch64_")) {
        ensure!(
            !(has("aarch64_pstate_sm_enabled") && has("aarch64_pstate_sm_compatible")),
            "two streaming modes are set"
        );
        for state in ["za", "zt0"] {
            let uses = ["new", "in", "out", "inout", "preserves"].map(|how| has(&format!("aarch64_{how}_{state}")));
            let count = uses.iter().filter(|&&used| used).count() + usize::from(has("aarch64_za_state_agnostic"));
            ensure!(count <= 1, "the attributes for the {state} state exclude each other");
        }
    }
    Ok(())
}

/// Checks the function attributes that name parameters.
pub(super) fn check_parameter_numbers(set: AttrSet, signature: &FunctionType) -> Check {
    if let Some((size, count)) = set.int(AllocSize).map(halves) {
        ensure!(size != count, "'allocsize' names one parameter twice");
        for index in [size, count].into_iter().filter(|&index| index != u32::MAX) {
            let is_integer = signature.params.get(index as usize).is_some_and(|param| param.is_int());
            ensure!(is_integer, "'allocsize' names parameter {index}, which is no integer parameter");
        }
    }
    Ok(())
}

pub(super) fn halves(packed: u64) -> (u32, u32) {
    ((packed >> 32) as u32, packed as u32)
}

fn is_valid_string(key: &[u8], value: &[u8]) -> bool {
    let is_one_of = |words: &[&str]| words.iter().any(|word| word.as_bytes() == value);
    let items = || value.split(|&byte| byte == b',');
    match key {
        b"frame-pointer" => is_one_of(&["all", "non-leaf", "none", "reserved", "non-leaf-no-reserve"]),
        b"sign-return-address" => is_one_of(&["none", "all", "non-leaf"]),
        b"sign-return-address-key" => is_one_of(&["a_key", "b_key"]),
        b"allow_direct_access_in_hot_patch_function"
        | b"branch-protection-pauth-lr"
        | b"branch-target-enforcement"
        | b"guarded-control-stack"
        | b"less-precise-fpmad"
        | b"loader-replaceable"
        | b"marked_for_windows_hot_patching"
        | b"no-infs-fp-math"
        | b"no-inline-line-tables"
        | b"no-jump-tables"
        | b"no-nans-fp-math"
        | b"no-signed-zeros-fp-math"
        | b"profile-sample-accurate"
        | b"use-sample-profile" => is_one_of(&["", "true", "false"]),
        b"patchable-function-prefix" | b"patchable-function-entry" | b"warn-stack-size" => {
            value.iter().all(u8::is_ascii_digit) && str::from_utf8(value).is_ok_and(|text| text.parse::<u32>().is_ok())
        }
        b"patchable-function-entry-section" | b"alloc-variant-zeroed" => !value.is_empty(),
        b"denormal-fp-math" | b"denormal-fp-math-f32" => {
            let is_mode =
                |mode: &[u8]| matches!(mode, b"" | b"ieee" | b"preserve-sign" | b"positive-zero" | b"dynamic");
            items().count() <= 2 && items().all(is_mode)
        }
        b"target-features" => value.is_empty() || items().all(|feature| matches!(feature, [b'+' | b'-', ..])),
        b"modular-format" => items().count() >= 5,
        b"vector-function-abi-variant" => items().all(|variant| variant.starts_with(b"_ZGV")),
        _ => true,
    }
}
