//! Spellings that the parser and the printer share.

use irkit_ir::{Flags, MemoryEffects, ModRef, Sanitizers};

pub fn meaning<T: Copy>(table: &[(&str, T)], word: &[u8]) -> Option<T> {
    table.iter().find(|row| row.0.as_bytes() == word).map(|row| row.1)
}

/// In the order of printing. A word that implies others comes before them.
#[rustfmt::skip]
pub const FLAGS: &[(&str, Flags)] = &[
    ("inbounds", Flags::INBOUNDS.union(Flags::NUSW)), ("nusw", Flags::NUSW), ("nuw", Flags::NUW), ("nsw", Flags::NSW),
    ("exact", Flags::EXACT), ("disjoint", Flags::DISJOINT), ("nneg", Flags::NNEG), ("samesign", Flags::SAMESIGN),
    ("fast", Flags::FAST), ("reassoc", Flags::REASSOC), ("nnan", Flags::NNAN), ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ), ("arcp", Flags::ARCP), ("contract", Flags::CONTRACT), ("afn", Flags::AFN),
];

/// The first name of a number is the one that is printed.
#[rustfmt::skip]
pub const CONVENTIONS: &[(&str, u16)] = &[
    ("ccc", 0), ("fastcc", 8), ("coldcc", 9), ("ghccc", 10), ("anyregcc", 13), ("preserve_mostcc", 14),
    ("preserve_allcc", 15), ("swiftcc", 16), ("cxx_fast_tlscc", 17), ("tailcc", 18), ("cfguard_checkcc", 19),
    ("swifttailcc", 20), ("preserve_nonecc", 21), ("x86_stdcallcc", 64), ("x86_fastcallcc", 65), ("arm_apcscc", 66),
    ("arm_aapcscc", 67), ("arm_aapcs_vfpcc", 68), ("msp430_intrcc", 69), ("x86_thiscallcc", 70), ("ptx_kernel", 71),
    ("ptx_device", 72), ("spir_func", 75), ("spir_kernel", 76), ("intel_ocl_bicc", 77), ("x86_64_sysvcc", 78),
    ("win64cc", 79), ("x86_64_win64cc", 79), ("x86_vectorcallcc", 80), ("hhvmcc", 81), ("hhvm_ccc", 82),
    ("x86_intrcc", 83), ("avr_intrcc", 84), ("avr_signalcc", 85), ("amdgpu_vs", 87), ("amdgpu_gs", 88),
    ("amdgpu_ps", 89), ("amdgpu_cs", 90), ("amdgpu_kernel", 91), ("x86_regcallcc", 92), ("amdgpu_hs", 93),
    ("amdgpu_ls", 95), ("amdgpu_es", 96), ("aarch64_vector_pcs", 97), ("aarch64_sve_vector_pcs", 98),
    ("amdgpu_gfx", 100), ("aarch64_sme_preservemost_from_x0", 102), ("aarch64_sme_preservemost_from_x2", 103),
    ("amdgpu_cs_chain", 104), ("amdgpu_cs_chain_preserve", 105), ("m68k_rtdcc", 106), ("graalcc", 107),
    ("riscv_vector_cc", 110), ("aarch64_sme_preservemost_from_x1", 111), ("amdgpu_gfx_whole_wave", 124),
    ("cheriot_compartmentcallcc", 125), ("cheriot_compartmentcalleecc", 126), ("cheriot_librarycallcc", 127),
];

/// `webkit_jscc`, whose number is all that today's LLVM still reads.
pub const WEBKIT_CONVENTION: u16 = 12;

/// The numbers of `riscv_vls_cc(32)` to `riscv_vls_cc(65536)`.
pub const RISCV_VLS_CONVENTIONS: std::ops::RangeInclusive<u16> = 112..=123;

pub const SANITIZERS: &[(&str, Sanitizers)] = &[
    ("no_sanitize_address", Sanitizers::NO_ADDRESS),
    ("no_sanitize_hwaddress", Sanitizers::NO_HWADDRESS),
    ("sanitize_memtag", Sanitizers::MEMTAG),
    ("sanitize_address_dyninit", Sanitizers::ADDRESS_DYNINIT),
];

pub const ALLOC_KINDS: &[(&str, u64)] =
    &[("alloc", 1), ("realloc", 2), ("free", 4), ("uninitialized", 8), ("zeroed", 16), ("aligned", 32)];

#[rustfmt::skip]
pub const FLOAT_CLASSES: &[(&str, u64)] = &[
    ("all", 0x3ff), ("nan", 3), ("snan", 1), ("qnan", 2), ("inf", 0x204), ("ninf", 4), ("pinf", 0x200), ("zero", 0x60),
    ("nzero", 0x20), ("pzero", 0x40), ("sub", 0x90), ("nsub", 0x10), ("psub", 0x80), ("norm", 0x108), ("nnorm", 8),
    ("pnorm", 0x100),
];

/// `captures` holds these for the returned value in its low four bits, and for all other ways in the next four.
pub const CAPTURES: &[(&str, u64)] =
    &[("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

/// What `allocsize` holds in its low half when it has one argument.
pub const NO_ELEMENT_COUNT: u64 = u32::MAX as u64;

pub const ACCESSES: &[(&str, ModRef)] =
    &[("none", ModRef::empty()), ("read", ModRef::READ), ("write", ModRef::WRITE), ("readwrite", ModRef::all())];

pub const LOCATIONS: &[(&str, u32)] = &[
    ("argmem", MemoryEffects::ARGUMENT),
    ("inaccessiblemem", MemoryEffects::INACCESSIBLE),
    ("errnomem", MemoryEffects::ERRNO),
    ("target_mem0", MemoryEffects::TARGET_0),
    ("target_mem1", MemoryEffects::TARGET_1),
];

const ARGUMENT_MEMORY: MemoryEffects = MemoryEffects::NONE.with(MemoryEffects::ARGUMENT, ModRef::all());
const INACCESSIBLE_MEMORY: MemoryEffects = MemoryEffects::NONE.with(MemoryEffects::INACCESSIBLE, ModRef::all());

/// The function attributes that `memory(...)` replaced. Several of them mean their intersection.
pub const MEMORY_WORDS: &[(&str, MemoryEffects)] = &[
    ("readnone", MemoryEffects::NONE),
    ("readonly", MemoryEffects::everywhere(ModRef::READ)),
    ("writeonly", MemoryEffects::everywhere(ModRef::WRITE)),
    ("argmemonly", ARGUMENT_MEMORY),
    ("inaccessiblememonly", INACCESSIBLE_MEMORY),
    ("inaccessiblemem_or_argmemonly", ARGUMENT_MEMORY.union(INACCESSIBLE_MEMORY)),
];

/// The kinds of attachment that LLVM numbers in advance, and so prints first and in this order.
#[rustfmt::skip]
pub const ATTACHMENT_KINDS: &[&str] = &[
    "dbg", "tbaa", "prof", "fpmath", "range", "tbaa.struct", "invariant.load", "alias.scope", "noalias", "nontemporal",
    "llvm.mem.parallel_loop_access", "nonnull", "dereferenceable", "dereferenceable_or_null", "make.implicit",
    "unpredictable", "invariant.group", "align", "llvm.loop", "type", "section_prefix", "absolute_symbol", "associated",
    "callees", "irr_loop", "llvm.access.group", "callback", "llvm.preserve.access.index", "vcall_visibility", "noundef",
    "annotation", "nosanitize", "func_sanitize", "exclude", "memprof", "callsite", "kcfi_type", "pcsections",
    "DIAssignID", "coro.outside.frame", "mmra", "noalias.addrspace", "callee_type", "nofree", "captures", "alloc_token",
    "implicit.ref",
];
