//! The rows. Processors and features are in the tables of each architecture, and systems are beside the triple.

use super::Row;
use super::Support::*;
use crate::Architecture::*;

const fn done(names: &'static str) -> Row {
    Row::new(Done, names)
}

const fn hint(names: &'static str) -> Row {
    Row::new(Hint, names)
}

const fn refused(names: &'static str) -> Row {
    Row::new(Refused, names)
}

pub(super) const ATTRIBUTES: &[Row] = &[
    done(
        "align, byval, elementtype, minsize, naked, noimplicitfloat, nomerge, noredzone, nounwind, optnone, optsize,
        returns_twice, signext, sret, ssp, sspreq, sspstrong, strictfp, uwtable, zeroext",
    ),
    hint(
        "allocalign, allockind, allocptr, allocsize, alwaysinline, builtin, byref, captures, cold, convergent,
        coro_elide_safe, coro_only_destroy_when_complete, dead_on_return, dead_on_unwind, dereferenceable,
        dereferenceable_or_null, disable_sanitizer_instrumentation, hot, hybrid_patchable, immarg, initializes,
        inlinehint, inreg, jumptable, memory, mustprogress, noalias, nobuiltin, nocallback, nocreateundeforpoison,
        nodivergencesource, noduplicate, noext, nofpclass, nofree, noinline, nonnull, noprofile, norecurse, noreturn,
        nosanitize_bounds, nosanitize_coverage, nosync, noundef, null_pointer_is_valid, optdebug, optforfuzzing,
        presplitcoroutine, range, readnone, readonly, returned, sanitize_address, sanitize_alloc_token,
        sanitize_hwaddress, sanitize_memory, sanitize_numerical_stability, sanitize_realtime,
        sanitize_realtime_blocking, sanitize_thread, sanitize_type, skipprofile, speculatable, vscale_range, willreturn,
        writable, writeonly",
    ),
    refused(
        "inalloca, preallocated, safestack, sanitize_memtag, shadowcallstack, speculative_load_hardening, swifterror",
    ),
    hint("nocf_check, nonlazybind").but(Done, X86_64),
    refused("fn_ret_thunk_extern").but(Done, X86_64),
    refused("alignstack").but(Done, X86_64).unless(&["1", "2", "4", "8"]),
    done("nest").but(Refused, Arm),
    done("swiftself").but(Refused, Arm).but(Hint, RiscV),
    hint("swiftasync").but(Done, X86_64).but(Refused, AArch64),
];

pub(super) const STRING_ATTRIBUTES: &[Row] = &[
    done(
        "bss-section, data-section, disable-tail-calls, dontcall-error, dontcall-warn, frame-pointer,
        implicit-section-name, instrument-function-entry, instrument-function-entry-inlined, instrument-function-exit,
        instrument-function-exit-inlined, no-jump-tables, patchable-function-entry-section,
        probe-stack, relro-section, rodata-section, stack-probe-size,
        stack-protector-buffer-size, target-cpu, target-features, thunk, trap-func-name, use-soft-float,
        warn-stack-size",
    ),
    hint(
        "alloc-family, alloc-variant-zeroed, allow_direct_access_in_hot_patch_function, approx-func-fp-math,
        cfi-canonical-jump-table, correctly-rounded-divide-sqrt-fp-math, denormal-fp-math, denormal-fp-math-f32,
        guard_nocf, indirect-tls-seg-refs, less-precise-fpmad, marked_for_windows_hot_patching, min-legal-vector-width,
        modular-format, no-builtins, no-infs-fp-math, no-inline-line-tables, no-nans-fp-math, no-realign-stack,
        no-signed-zeros-fp-math, no-stack-arg-probe, no-trapping-math, nooutline, prefer-vector-width,
        profile-sample-accurate, reciprocal-estimates, sample-profile-suffix-elision-policy,
        tune-cpu, unsafe-fp-math, use-sample-profile, vector-function-abi-variant, xray-ignore-loops, xray-log-args,
        xray-skip-entry, xray-skip-exit",
    ),
    refused("loader-replaceable, split-stack, xray-instruction-threshold"),
    refused("function-instrument").unless(&["xray-never"]),
    refused("stackrealign").but(Done, X86_64).but(Hint, SystemZ),
    refused("no_callee_saved_registers, no_caller_saved_registers, patchable-function").but(Done, X86_64),
    refused("zero-call-used-regs").but(Done, X86_64).unless(&["skip"]),
    done("patchable-function-entry").but(Refused, Arm).unless(&["0"]),
    done("patchable-function-prefix").but(Refused, Arm).but(Refused, RiscV).unless(&["0"]),
    done("fentry-call").but(Refused, Arm).but(Refused, AArch64).but(Refused, RiscV).unless(&["false"]),
    hint("backchain, packed-stack").but(Done, SystemZ),
    hint("mnop-mcount, mrecord-mcount").but(Refused, SystemZ),
    hint("interrupt").but(Done, Arm).but(Refused, RiscV),
    hint("hw-shadow-stack").but(Refused, RiscV),
    hint("cmse_nonsecure_call, cmse_nonsecure_entry, save-fp").but(Refused, Arm),
    hint("branch-target-enforcement, guarded-control-stack, sign-return-address")
        .but(Refused, Arm)
        .but(Done, AArch64)
        .unless(&["false", "none"]),
    hint("branch-protection-pauth-lr").but(Refused, Arm).but(Refused, AArch64).unless(&["false"]),
    hint("sign-return-address-key").but(Refused, AArch64).unless(&["a_key"]),
    hint(
        "aarch64_in_za, aarch64_inout_za, aarch64_new_za, aarch64_new_zt0, aarch64_out_za, aarch64_preserves_za,
        aarch64_pstate_sm_body, aarch64_pstate_sm_enabled, ptrauth-calls, ptrauth-indirect-gotos, ptrauth-returns",
    )
    .but(Refused, AArch64),
];

pub(super) const MODULE_FLAGS: &[Row] = &[
    done(
        "Debug Info Version, Dwarf Version, Objective-C Class Properties, Objective-C GC Only,
        Objective-C Garbage Collection, Objective-C Image Info Section, Objective-C Image Info Version,
        Objective-C Is Simulated, PIE Level, Swift ABI Version, Swift Major Version, Swift Minor Version,
        stack-protector-guard-symbol",
    ),
    hint(
        "CFI Canonical Jump Tables, CG Profile, CodeView, Cross-DSO CFI, DWARF64, EnableSplitLTOUnit, MaxTLSAlign,
        NumRegisterParameters, Objective-C Version, PIC Level, ProfileSummary, SDK Version, SemanticInterposition,
        SkipRaxSetup, ThinLTO, UnifiedLTO, Virtual Function Elim, cf-branch-label-scheme, cfguard,
        cfi-normalize-integers, debug-info-assignment-tracking, direct-access-external-data, eh-asynch, ehcontguard,
        frame-pointer, function_return_thunk_extern, indirect_branch_cs_prefix, kcfi, kcfi-arity, kcfi-offset,
        riscv-isa, SmallDataLimit, uwtable",
    ),
    refused("stack-protector-guard-record").unless(&["0"]),
    done("Code Model, stack-protector-guard"),
    hint("Large Data Threshold, RtLibUseGOT").but(Done, X86_64),
    refused("cf-protection-branch, cf-protection-return, override-stack-alignment").but(Done, X86_64).unless(&["0"]),
    refused("stack-protector-guard-offset, stack-protector-guard-reg").but(Done, X86_64),
    hint("min_enum_size, wchar_size").but(Done, Arm),
    hint("target-abi").but(Done, RiscV),
    hint("branch-target-enforcement, guarded-control-stack, sign-return-address, sign-return-address-all")
        .but(Refused, Arm)
        .but(Done, AArch64)
        .unless(&["0"]),
];

pub(super) const METADATA: &[Row] = &[
    done("absolute_symbol, associated, dbg, exclude, func_sanitize"),
    hint(
        "DIAssignID, alias.scope, align, alloc_token, annotation, callback, callee_type, callees, callsite, captures,
        coro.outside.frame, dereferenceable, dereferenceable_or_null, fpmath, implicit.ref, invariant.group,
        invariant.load, irr_loop, llvm.access.group, llvm.loop, llvm.mem.parallel_loop_access,
        llvm.preserve.access.index, make.implicit, memprof, mmra, noalias, noalias.addrspace, nofree, nonnull,
        nontemporal, nosanitize, noundef, prof, range, section_prefix, srcloc, tbaa, tbaa.struct, type, unpredictable,
        vcall_visibility",
    ),
    refused("kcfi_type, pcsections"),
];

pub(super) const NAMED_METADATA: &[Row] = &[
    done("llvm.commandline, llvm.dbg.cu, llvm.dependent-libraries, llvm.ident, llvm.linker.options, llvm.module.flags"),
    hint("llvm.embedded.objects, llvm.errno.tbaa, llvm.gcov, llvm.stats"),
    refused("llvm.pseudo_probe_desc"),
];
