//! The numbers that the format gives to blocks, records, operations and attributes.

use irkit_ir::{AttrKind, BinaryOp, CastOp, Flags, Linkage, Op, Type};

pub const MAGIC: [u8; 4] = *b"BC\xC0\xDE";

macro_rules! numbers {
    ($($(#[$doc:meta])* $group:ident { $($name:ident = $number:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        pub mod $group {
            $(pub const $name: u32 = $number;)*
        }
    )*};
}

numbers! {
    block {
        MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12, IDENTIFICATION = 13,
        NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17, BUNDLE_TAGS = 21, METADATA_KINDS = 22, STRINGS = 23,
        SYNC_SCOPES = 26,
    }
    identification { PRODUCER = 1, EPOCH = 2 }
    module {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASM = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8, OLD_ALIAS = 9, GC = 11,
        COMDAT = 12, ALIAS = 14, SOURCE_FILENAME = 16, IFUNC = 18,
    }
    attribute { OLD_LIST = 1, LIST = 2, GROUP = 3 }
    /// What follows in an attribute group.
    payload { NONE = 0, INT = 1, KEY = 3, KEY_AND_VALUE = 4, MISSING_TYPE = 5, TYPE = 6, RANGE = 7, RANGES = 8 }
    ty {
        COUNT = 1, OPAQUE = 6, INTEGER = 7, TYPED_POINTER = 8, OLD_FUNCTION = 9, ARRAY = 11, VECTOR = 12, MMX = 17,
        LITERAL_STRUCT = 18, NAME = 19, NAMED_STRUCT = 20, FUNCTION = 21, POINTER = 25, TARGET = 26,
    }
    name { VALUE = 1, BLOCK = 2, FUNCTION = 3 }
    constant {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8,
        C_STRING = 9, BINARY = 10, CAST = 11, OLD_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15,
        SHUFFLE = 16, COMPARE = 17, ASM_1 = 18, RESIZING_SHUFFLE = 19, OLD_INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21,
        DATA = 22, ASM_2 = 23, OLD_IN_RANGE_GEP = 24, NEGATE = 25, POISON = 26, DSO_LOCAL_EQUIVALENT = 27, ASM_3 = 28,
        NO_CFI = 29, ASM = 30, IN_RANGE_GEP = 31, GEP = 32, OLD_PTRAUTH = 33, PTRAUTH = 34,
    }
    /// Without the specialized nodes, which are in [`debug_layout`](crate::debug_layout).
    metadata {
        OLD_STRING = 1, VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, OLD_TUPLE = 8, OLD_LOCAL = 9,
        NAMED = 10, ATTACHMENT = 11, STRINGS = 35, GLOBAL_ATTACHMENT = 36, INDEX_OFFSET = 38, INDEX = 39,
        ARG_LIST = 46,
    }
    inst {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, OLD_GEP = 4, OLD_SELECT = 5, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7,
        SHUFFLE = 8, OLD_COMPARE = 9, RET = 10, BR = 11, SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16,
        ALLOCA = 19, LOAD = 20, VA_ARG = 23, OLD_STORE = 24, EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28,
        SELECT = 29, OLD_INBOUNDS_GEP = 30, INDIRECT_BR = 31, SAME_LOCATION = 33, CALL = 34, LOCATION = 35, FENCE = 36,
        OLD_CMPXCHG = 37, OLD_RMW = 38, RESUME = 39, OLD_LANDING_PAD = 40, ATOMIC_LOAD = 41, OLD_ATOMIC_STORE = 42,
        GEP = 43, STORE = 44, ATOMIC_STORE = 45, CMPXCHG = 46, LANDING_PAD = 47, CLEANUP_RET = 48, CATCH_RET = 49,
        CATCH_PAD = 50, CLEANUP_PAD = 51, CATCH_SWITCH = 52, BUNDLE = 55, NEGATE = 56, CALL_BR = 57, FREEZE = 58,
        RMW = 59, BLOCK_ADDRESS_USERS = 60, RECORD_VALUE = 61, RECORD_DECLARE = 62, RECORD_ASSIGN = 63,
        RECORD_PLAIN_VALUE = 64, RECORD_LABEL = 65, RECORD_DECLARE_VALUE = 66,
    }
    /// The positions of bits in the word of a call that has its calling convention.
    call_bit { TAIL = 0, CONVENTION = 1, INVOKE_HAS_TYPE = 13, MUST_TAIL = 14, HAS_TYPE = 15, NO_TAIL = 16, HAS_FLAGS = 17 }
}

/// The code of the only record of the blocks of strings, bundle tags and sync scopes.
pub const ONLY_RECORD: u32 = 1;
/// The place of an attribute group that is for the function itself; 0 is the result, and the parameters follow.
pub const FUNCTION_PLACE: u64 = u32::MAX as u64;
/// In an operand bundle, says that the next operand is metadata.
pub const METADATA_OPERAND: u64 = 1 << 31;
pub const FIRST_INT_PREDICATE: u64 = 32;
/// The top byte of a `memory` attribute tells which locations it has.
pub const MEMORY_VERSION_SHIFT: u32 = 56;

#[rustfmt::skip]
pub const SIMPLE_TYPES: [(u32, Type); 12] = [
    (2, Type::VOID), (3, Type::FLOAT), (4, Type::DOUBLE), (5, Type::LABEL), (10, Type::HALF), (13, Type::X86_FP80),
    (14, Type::FP128), (15, Type::float(irkit_ir::FloatKind::PpcDoubleDouble)), (16, Type::METADATA), (22, Type::TOKEN),
    (23, Type::BFLOAT), (24, Type::X86_AMX),
];

/// Each linkage by its number. Those that appear twice were once two.
#[rustfmt::skip]
const LINKAGES: [Linkage; 20] = {
    use Linkage::*;
    [
        External, WeakAny, Appending, Internal, LinkOnceAny, External, External, ExternWeak, Common, Private, WeakOdr,
        LinkOnceOdr, AvailableExternally, Private, Private, External, WeakAny, WeakOdr, LinkOnceAny, LinkOnceOdr,
    ]
};
/// Before comdats were written, these linkages implied one of the global's own name.
pub const LINKAGES_WITH_COMDAT: [u64; 4] = [1, 4, 10, 11];

pub fn decode_linkage(number: u64) -> Linkage {
    LINKAGES.get(number as usize).copied().unwrap_or_default()
}

pub fn encode_linkage(linkage: Linkage) -> u64 {
    let is_current = |number: &u64| decode_linkage(*number) == linkage && !LINKAGES_WITH_COMDAT.contains(number);
    (0..).find(is_current).expect("every linkage has a number")
}

/// The floating-point operations share the numbers of the signed integer ones.
#[rustfmt::skip]
const FLOAT_OPERATIONS: [(BinaryOp, BinaryOp); 5] = {
    use BinaryOp::*;
    [(Add, FAdd), (Sub, FSub), (Mul, FMul), (SDiv, FDiv), (SRem, FRem)]
};

#[inline]
pub fn decode_binary(number: u64, ty: Type) -> Option<BinaryOp> {
    let op = BinaryOp::ALL.get(number as usize).copied().filter(|op| !op.is_float())?;
    if ty.scalar().is_float() { FLOAT_OPERATIONS.iter().find(|pair| pair.0 == op).map(|pair| pair.1) } else { Some(op) }
}

pub fn encode_binary(op: BinaryOp) -> u64 {
    FLOAT_OPERATIONS.iter().find(|pair| pair.1 == op).map_or(op, |pair| pair.0) as u64
}

#[inline]
pub fn decode_cast(number: u64) -> Option<CastOp> {
    CastOp::ALL.get(number as usize).copied()
}

/// What each bit of an operation's flags field means, from the lowest.
fn flag_bits(op: Op, ty: Type) -> &'static [Flags] {
    use Flags as F;
    const WRAPPING: F = F::NUW.union(F::NSW);
    match op.allowed_flags(ty) {
        // The lowest bit stood for all of them until release 5.
        F::FAST => &[F::FAST, F::NNAN, F::NINF, F::NSZ, F::ARCP, F::CONTRACT, F::AFN, F::REASSOC],
        WRAPPING => &[F::NUW, F::NSW],
        F::EXACT => &[F::EXACT],
        F::DISJOINT => &[F::DISJOINT],
        F::NNEG => &[F::NNEG],
        F::SAMESIGN => &[F::SAMESIGN],
        flags if flags.is_empty() => &[],
        _ => const { &[F::INBOUNDS.union(F::NUSW), F::NUSW, F::NUW] },
    }
}

#[inline]
pub fn decode_flags(op: Op, ty: Type, field: u64) -> Flags {
    if field == 0 {
        return Flags::empty();
    }
    flag_bits(op, ty).iter().enumerate().filter(|(bit, _)| field >> bit & 1 == 1).map(|(_, &flags)| flags).collect()
}

#[inline]
pub fn encode_flags(op: Op, ty: Type, flags: Flags) -> u64 {
    if flags.is_empty() {
        return 0;
    }
    let is_set = |&(_, &meaning): &(usize, &Flags)| meaning != Flags::FAST && flags.contains(meaning);
    flag_bits(op, ty).iter().enumerate().filter(is_set).map(|(bit, _)| 1 << bit).sum()
}

/// Attributes by their number, from 1, under the names that they have or had in text.
#[rustfmt::skip]
const ATTRIBUTES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory uwtable \
    zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null convergent \
    safestack argmemonly swiftself swifterror norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize \
    writeonly speculatable strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack \
    speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag preallocated nomerge \
    null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range swiftasync \
    nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind \
    presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison";

/// The attributes' names; the first has the number 1.
pub fn attribute_names() -> impl Iterator<Item = &'static str> {
    ATTRIBUTES.split(' ')
}

pub fn encode_attribute(kind: AttrKind) -> u64 {
    1 + attribute_names().position(|name| name == kind.name()).expect("every attribute has a number") as u64
}

/// The halves of an `x86_fp80` are split after its top 64 bits.
pub fn decode_float(ty: Type, first: u64, second: u64) -> u128 {
    match ty {
        Type::X86_FP80 => u128::from(first) << 16 | u128::from(second & 0xffff),
        _ => (u128::from(second) << 64 | u128::from(first)) & u128::MAX >> (128 - ty.primitive_bits().unwrap_or(128)),
    }
}

pub fn encode_float(ty: Type, bits: u128, fields: &mut Vec<u64>) {
    match ty.primitive_bits() {
        Some(80) => fields.extend([(bits >> 16) as u64, bits as u64 & 0xffff]),
        Some(128) => fields.extend([bits as u64, (bits >> 64) as u64]),
        _ => fields.push(bits as u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_attribute_and_linkage_has_a_number() {
        assert_eq!(AttrKind::ALL.iter().map(|&kind| encode_attribute(kind)).max(), Some(105));
        assert_eq!([AttrKind::NoUndef, AttrKind::Memory].map(encode_attribute), [68, 86]);
        assert!(Linkage::ALL.iter().all(|&linkage| decode_linkage(encode_linkage(linkage)) == linkage));
    }
}
