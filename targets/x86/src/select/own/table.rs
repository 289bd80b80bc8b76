//! The `llvm.x86.*` intrinsics, each with its row and what its arguments are for.
//!
//! A name is looked up without its instruction set and its length, and mostly without its kind of lanes: the types of
//! the call tell those.

use irkit_codegen::machine::PReg;
use irkit_ir::{BinaryOp, CastOp};

use crate::registers::{RAX, RCX, RDI, RDX, xmm};
use crate::rows::Code::{self, *};
use crate::table::Condition;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The row's input with this number.
    Input(u8),
    /// Its first two inputs.
    Twice,
    /// The lanes that the mask switches off.
    Rest,
    Mask,
    /// A mask whose other lanes become zeros.
    ZeroingMask,
    /// The rounding, or whether exceptions are raised. Only the longest form has it, as its last argument.
    Control,
    /// In a register that the row only implies.
    Fixed(PReg),
}

/// Where the result of a row is found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It is the one that the row writes, if any.
    Written,
    Fixed(PReg),
    Flag(Condition),
    /// Of a compare of floats.
    IsEqual(bool),
    /// The written one, and whether it is valid.
    WithCarry,
}

#[derive(Clone, Copy)]
pub enum OwnIntrinsic {
    /// Without roles, the arguments are the row's inputs in order.
    Row(Code, &'static [Role], Outcome),
    /// By an integer: the row for a constant, and the one for a register.
    Shift([Code; 2]),
    /// By the row that the types choose.
    Convert(CastOp),
    Carry(BinaryOp),
    /// Its result is in two halves. It may take or give one more integer.
    Counter(Code),
    Gather,
    Scatter,
}

const A: Role = Role::Input(0);
const B: Role = Role::Input(1);
const C: Role = Role::Input(2);
const D: Role = Role::Input(3);
const REST: Role = Role::Rest;
const K: Role = Role::Mask;
const R: Role = Role::Control;

const fn plain(code: Code) -> OwnIntrinsic {
    with(code, &[])
}

const fn with(code: Code, roles: &'static [Role]) -> OwnIntrinsic {
    OwnIntrinsic::Row(code, roles, Outcome::Written)
}

const SETS: [&str; 11] =
    ["sse.", "sse2.", "sse3.", "ssse3.", "sse41.", "sse42.", "avx.", "avx2.", "avx512.", "aesni.", "fma."];

impl OwnIntrinsic {
    pub fn named(name: &str, has_avx: bool) -> Option<OwnIntrinsic> {
        let name = name.strip_prefix("llvm.x86.")?;
        let name = SETS.iter().find_map(|set| name.strip_prefix(set)).unwrap_or(name);
        let name = [".128", ".256", ".512"].iter().find_map(|length| name.strip_suffix(length)).unwrap_or(name);
        general(name)
            .or_else(|| integers(name, has_avx))
            .or_else(|| floats(name, has_avx))
            .or_else(|| conversion(name))
            .or_else(|| flags(name))
            .or_else(|| masked(name.strip_prefix("mask.")?))
    }
}

fn general(name: &str) -> Option<OwnIntrinsic> {
    Some(plain(match name {
        "addcarry.32" | "addcarry.64" => return Some(OwnIntrinsic::Carry(BinaryOp::Add)),
        "subborrow.32" | "subborrow.64" => return Some(OwnIntrinsic::Carry(BinaryOp::Sub)),
        "rdtsc" => return Some(OwnIntrinsic::Counter(ReadTimeStamp)),
        "rdtscp" => return Some(OwnIntrinsic::Counter(ReadTimeStampAndCore)),
        "xgetbv" => return Some(OwnIntrinsic::Counter(ReadExtendedControl)),
        "rdrand.16" | "rdrand.32" | "rdrand.64" => return Some(OwnIntrinsic::Row(Random, &[], Outcome::WithCarry)),
        "rdseed.16" | "rdseed.32" | "rdseed.64" => return Some(OwnIntrinsic::Row(RandomSeed, &[], Outcome::WithCarry)),
        "pause" => Pause,
        "lfence" => LoadFence,
        "sfence" => StoreFence,
        "mfence" => Fence,
        "clflush" => Flush,
        "clflushopt" => FlushUnordered,
        "clwb" => WriteBack,
        "fxsave" => SaveFloatState,
        "fxsave64" => SaveFloatState64,
        "ldmxcsr" => LoadControl,
        "stmxcsr" => StoreControl,
        "mmx.emms" => EndMmx,
        "vzeroupper" => ClearUppers,
        "vzeroall" => ClearVectors,
        "crc32.32.8" => Checksum8,
        "crc32.32.16" => Checksum16,
        "crc32.32.32" | "crc32.64.64" => Checksum,
        "bmi.pdep.32" | "bmi.pdep.64" => Deposit,
        "bmi.pext.32" | "bmi.pext.64" => ExtractBits,
        "bmi.bextr.32" | "bmi.bextr.64" => ExtractField,
        "bmi.bzhi.32" | "bmi.bzhi.64" => ClearHighBits,
        _ if name.trim_start_matches("mask.").starts_with("gather") => return Some(OwnIntrinsic::Gather),
        _ if name.trim_start_matches("mask.").starts_with("scatter") => return Some(OwnIntrinsic::Scatter),
        _ => return None,
    }))
}

fn shift(name: &str) -> Option<OwnIntrinsic> {
    let (stem, lane) = name.split_once('.')?;
    let (direction, amount) = stem.split_at_checked(4)?;
    let [constant, any, each] = match (direction, lane) {
        ("psll", "w") => [Left16, Left16Any, Left16Each],
        ("psll", "d") => [Left32, Left32Any, LeftEach],
        ("psll", "q") => [Left64, Left64Any, LeftEach],
        ("psrl", "w") => [Right16, Right16Any, Right16Each],
        ("psrl", "d") => [Right32, Right32Any, RightEach],
        ("psrl", "q") => [Right64, Right64Any, RightEach],
        ("psra", "w") => [RightSigned16, RightSigned16Any, RightSigned16Each],
        ("psra", "d") => [RightSigned32, RightSigned32Any, RightSigned32Each],
        ("psra", "q") => [RightSigned64, RightSigned64Any, RightSigned64Each],
        _ => return None,
    };
    match amount {
        "" => Some(plain(any)),
        "i" => Some(OwnIntrinsic::Shift([constant, any])),
        "v" => Some(plain(each)),
        _ => None,
    }
}

/// Without AVX, the last operand is always in `xmm0`.
fn choice(codes: [Code; 2], has_avx: bool) -> OwnIntrinsic {
    const OLD: &[Role] = &[A, B, Role::Fixed(xmm(0))];
    if has_avx { plain(codes[1]) } else { with(codes[0], OLD) }
}

fn integers(name: &str, has_avx: bool) -> Option<OwnIntrinsic> {
    Some(plain(match name {
        "pblendvb" => return Some(choice([OldChoose8, Choose8], has_avx)),
        "sha256rnds2" => return Some(choice([Sha256Rounds; 2], false)),
        "maskmov.dqu" => return Some(with(StoreSome8, &[A, B, Role::Fixed(RDI)])),
        "permd" | "permvar.si" => return Some(with(Permute32, &[B, A])),
        "permvar.di" => return Some(with(Permute64, &[B, A])),
        "permvar.hi" => return Some(with(Permute16, &[B, A])),
        "permvar.qi" => return Some(with(Permute8, &[B, A])),
        "maskload.d" | "maskload.q" => return Some(with(IntegersLoadSome, &[B, A])),
        "maskstore.d" | "maskstore.q" => IntegersStoreSome,
        "pmovmskb" => SignBits8,
        "pmadd.wd" | "pmaddw.d" => MultiplyPairs16,
        "pmadd.ub.sw" | "pmaddubs.w" => MultiplyPairs8,
        "pmulh.w" => MultiplyHighSigned,
        "pmulhu.w" => MultiplyHighUnsigned,
        "pmul.hr.sw" => MultiplyRounding,
        "psad.bw" => SumDistances,
        "mpsadbw" => SumWindowDistances,
        "dbpsadbw" => SumBlockDistances,
        "pavg.b" => Average8,
        "pavg.w" => Average16,
        "packsswb" => PackSigned16,
        "packssdw" => PackSigned32,
        "packuswb" => PackUnsigned16,
        "packusdw" => PackUnsigned32,
        "pshuf.b" => Shuffle8,
        "phadd.w" => AddPairs16,
        "phadd.d" => AddPairs32,
        "phadd.sw" => AddPairsSigned,
        "phsub.w" => SubPairs16,
        "phsub.d" => SubPairs32,
        "phsub.sw" => SubPairsSigned,
        "psign.b" => ApplySign8,
        "psign.w" => ApplySign16,
        "psign.d" => ApplySign32,
        "phminposuw" => FindLeast,
        "ldu.dq" => LoadAcrossLines,
        "pclmulqdq" => MultiplyCarryless,
        "aesenc" => Encrypt,
        "aesenclast" => EncryptLast,
        "aesdec" => Decrypt,
        "aesdeclast" => DecryptLast,
        "aesimc" => InvertColumns,
        "aeskeygenassist" => ExpandKey,
        "sha1nexte" => Sha1Next,
        "sha1msg1" => Sha1Message1,
        "sha1msg2" => Sha1Message2,
        "sha1rnds4" => Sha1Rounds,
        "sha256msg1" => Sha256Message1,
        "sha256msg2" => Sha256Message2,
        "vgf2p8mulb" => FieldMultiply,
        "vgf2p8affineqb" => FieldAffine,
        "vgf2p8affineinvqb" => FieldAffineInverse,
        "vpdpbusd" => DotBytes,
        "vpdpbusds" => DotBytesSigned,
        "vpdpwssd" => DotWords,
        "vpdpwssds" => DotWordsSigned,
        "vpmadd52l.uq" => MultiplyLow52,
        "vpmadd52h.uq" => MultiplyHigh52,
        "pternlog.d" | "pternlog.q" => Logic,
        "conflict.d" | "conflict.q" => FindConflicts,
        "pmultishift.qb" => PickBytes,
        "vpshufbitqmb" => PickBits,
        "vpermi2var.qi" => PermuteOver8,
        "vpermi2var.hi" => PermuteOver16,
        "vpermi2var.d" | "vpermi2var.q" => PermuteOver,
        "broadcastmb" => SpreadMask8,
        "broadcastmw" => SpreadMask16,
        "kadd.b" | "kadd.w" | "kadd.d" | "kadd.q" => MaskAdd,
        _ => return shift(name),
    }))
}

/// A name without its last part, whether that stands for one float and not for a vector, and whether for doubles.
fn float_name(name: &str) -> Option<(&str, bool, bool)> {
    let (stem, kind) = name.rsplit_once('.').or_else(|| name.split_at_checked(name.len().checked_sub(2)?))?;
    let (is_one, is_double) = (matches!(kind, "ss" | "sd" | "f32" | "f64"), matches!(kind, "pd" | "sd" | "f64" | "df"));
    (is_one || is_double || matches!(kind, "ps" | "sf")).then_some((stem, is_one, is_double))
}

/// The row for vectors, and the one for a first lane.
fn arithmetic(stem: &str) -> Option<[Code; 2]> {
    Some(match stem {
        "add" => [PackedAdd, FloatAdd],
        "sub" => [PackedSub, FloatSub],
        "mul" => [PackedMultiply, FloatMultiply],
        "div" => [PackedDivide, FloatDivide],
        "min" => [PackedMin, FloatMin],
        "max" => [PackedMax, FloatMax],
        "scalef" => [PackedScale, FirstScale],
        _ => return None,
    })
}

fn floats(name: &str, has_avx: bool) -> Option<OwnIntrinsic> {
    let (stem, is_one, is_double) = float_name(name)?;
    let (by_count, by_size) =
        (|codes: [Code; 2]| codes[usize::from(is_one)], |codes: [Code; 2]| codes[usize::from(is_double)]);
    Some(match stem {
        _ if let Some(codes) = arithmetic(stem) => with(by_count(codes), &[A, B, R]),
        "sqrt" if !is_one => with(PackedRoot, &[A, R]),
        "rcp" if is_one => with(FirstReciprocal, &[Role::Twice]),
        "rsqrt" if is_one => with(FirstReciprocalRoot, &[Role::Twice]),
        "rcp" => plain(Reciprocals),
        "rsqrt" => plain(ReciprocalRoots),
        "rcp14" if is_one => with(FirstReciprocal14, &[A, B, REST, K]),
        "rsqrt14" if is_one => with(FirstReciprocalRoot14, &[A, B, REST, K]),
        "rcp14" => with(PackedReciprocal14, &[A, REST, K]),
        "rsqrt14" => with(PackedReciprocalRoot14, &[A, REST, K]),
        "cmp" => plain(by_count([PackedMask, FloatMask])),
        "vcomi" => with(CompareFirst, &[A, B, C, R]),
        "fpclass" => plain(Classify),
        "round" if is_one => plain(by_size([FirstRoundFloat, FirstRoundDouble])),
        "round" => plain(by_size([RoundFloats, RoundDoubles])),
        "movmsk" => plain(SignBits),
        "hadd" => plain(by_size([AddFloatPairs, AddDoublePairs])),
        "hsub" => plain(by_size([SubFloatPairs, SubDoublePairs])),
        "addsub" => plain(by_size([AddSubFloats, AddSubDoubles])),
        "dp" => plain(by_size([DotFloats, DotDoubles])),
        "insert" => plain(InsertFloat),
        "blendv" => choice([by_size([OldChoose32, OldChoose64]), by_size([Choose32, Choose64])], has_avx),
        "vpermilvar" => plain(by_size([ShuffleFloatsAny, ShuffleDoublesAny])),
        "perm" | "permvar" => with(by_size([PermuteFloats, PermuteDoubles]), &[B, A]),
        "vpermi2var" => plain(PermuteOverFloats),
        "maskload" => with(by_size([LoadSome32, LoadSome64]), &[B, A]),
        "maskstore" => plain(by_size([StoreSome32, StoreSome64])),
        "vfmadd" => with(by_count([FusedAdd213, FusedOneAdd213]), &[A, B, C, R]),
        "vfmaddsub" => with(FusedAddSub213, &[A, B, C, R]),
        "maskz.fixupimm" => with(by_count([PackedFixUp, FirstFixUp]), &[A, B, C, D, Role::ZeroingMask, R]),
        _ => return None,
    })
}

fn vector_conversion(name: &str) -> Option<Code> {
    Some(match name {
        "cvtps2dq" | "cvt.ps2dq" => FloatsToNearest,
        "cvttps2dq" | "cvtt.ps2dq" => PackedToIntegers,
        "cvtpd2dq" | "cvt.pd2dq" => DoublesToNearest,
        "cvttpd2dq" | "cvtt.pd2dq" => DoublesToIntegers,
        "cvtpd2ps" | "cvt.pd2.ps" => DoublesToFloats,
        "cvtps2pd" => FloatsToDoubles,
        "cvtps2udq" => FloatsToNearestUnsigned,
        "cvttps2udq" => FloatsToUnsigned,
        "cvtpd2udq" => DoublesToNearestUnsigned,
        "cvttpd2udq" => DoublesToUnsigned,
        "cvtps2qq" => FloatsToNearestQuads,
        "cvttps2qq" => FloatsToQuads,
        "cvtpd2qq" => DoublesToNearestQuads,
        "cvttpd2qq" => DoublesToQuads,
        "cvtps2uqq" => FloatsToNearestUnsignedQuads,
        "cvttps2uqq" => FloatsToUnsignedQuads,
        "cvtpd2uqq" => DoublesToNearestUnsignedQuads,
        "cvttpd2uqq" => DoublesToUnsignedQuads,
        "cvtqq2ps" => QuadsToFloats,
        "cvtuqq2ps" => UnsignedQuadsToFloats,
        "vcvtph2ps" => HalvesToFloats,
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<OwnIntrinsic> {
    Some(match name.trim_start_matches('v').trim_end_matches("32").trim_end_matches("64") {
        "cvtss2si" => with(FloatToNearest, &[A, R]),
        "cvtsd2si" => with(DoubleToNearest, &[A, R]),
        "cvttss2si" => with(FloatToInteger, &[A, R]),
        "cvttsd2si" => with(DoubleToInteger, &[A, R]),
        "cvtss2usi" => with(FloatToNearestUnsigned, &[A, R]),
        "cvtsd2usi" => with(DoubleToNearestUnsigned, &[A, R]),
        "cvttss2usi" => with(FloatToUnsigned, &[A, R]),
        "cvttsd2usi" => with(DoubleToUnsigned, &[A, R]),
        "cvtsi2ss" => with(FirstFloatFromInteger, &[A, B, R]),
        "cvtsi2sd" => with(FirstDoubleFromQuad, &[A, B, R]),
        "cvtusi2ss" | "cvtusi642ss" => with(FloatFromUnsigned, &[A, B, R]),
        "cvtusi642sd" => with(DoubleFromUnsignedQuad, &[A, B, R]),
        "cvtsd2ss" => plain(FirstToFloat),
        "cvtps2ph" => plain(FloatsToHalves),
        _ if name.starts_with("sitofp.round") => OwnIntrinsic::Convert(CastOp::SIToFP),
        _ if name.starts_with("uitofp.round") => OwnIntrinsic::Convert(CastOp::UIToFP),
        _ => plain(vector_conversion(name)?),
    })
}

/// The compares of strings, whose lengths are counted or end at a zero.
fn strings(name: &str) -> Option<OwnIntrinsic> {
    const COUNTED: &[Role] = &[A, Role::Fixed(RAX), B, Role::Fixed(RDX), C];
    let (stem, flag) = name.strip_suffix("128")?.split_at_checked("pcmpistri".len())?;
    let (code, roles, result) = match stem {
        "pcmpistri" => (StringIndex, &[][..], RCX),
        "pcmpestri" => (CountedStringIndex, COUNTED, RCX),
        "pcmpistrm" => (StringMask, &[][..], xmm(0)),
        "pcmpestrm" => (CountedStringMask, COUNTED, xmm(0)),
        _ => return None,
    };
    let conditions = [
        ("a", Condition::ABOVE),
        ("c", Condition::BELOW),
        ("o", Condition::OVERFLOW),
        ("s", Condition::SIGN),
        ("z", Condition::EQUAL),
    ];
    let outcome = match conditions.into_iter().find(|known| known.0 == flag) {
        Some((_, condition)) if result == RCX => Outcome::Flag(condition),
        _ => flag.is_empty().then_some(Outcome::Fixed(result))?,
    };
    Some(OwnIntrinsic::Row(code, roles, outcome))
}

fn flags(name: &str) -> Option<OwnIntrinsic> {
    let (stem, kind) = name.split_once('.').unwrap_or((name, ""));
    let is_double = usize::from(kind.ends_with('d'));
    if let Some((start, order)) = stem.split_once("comi").filter(|_| matches!(kind, "ss" | "sd")) {
        let codes = if start == "u" { [CompareFloat, CompareDouble] } else { [SignalFloat, SignalDouble] };
        let (roles, outcome): (&[Role], _) = match order {
            "eq" | "neq" => (&[A, B], Outcome::IsEqual(order == "eq")),
            "gt" => (&[A, B], Outcome::Flag(Condition::ABOVE)),
            "ge" => (&[A, B], Outcome::Flag(Condition::ABOVE_EQUAL)),
            "lt" => (&[B, A], Outcome::Flag(Condition::ABOVE)),
            "le" => (&[B, A], Outcome::Flag(Condition::ABOVE_EQUAL)),
            _ => return None,
        };
        return Some(OwnIntrinsic::Row(codes[is_double], roles, outcome));
    }
    let (code, condition) = match stem.split_once("test") {
        Some(("p", condition)) => (TestBits, condition),
        Some(("v", condition)) => ([TestFloatSigns, TestDoubleSigns][is_double], condition),
        Some(("k", condition)) => (MaskTest, condition),
        _ => return strings(name),
    };
    let conditions = [("z", Condition::EQUAL), ("c", Condition::BELOW), ("nzc", Condition::ABOVE)];
    Some(OwnIntrinsic::Row(code, &[], Outcome::Flag(conditions.into_iter().find(|known| known.0 == condition)?.1)))
}

/// `vpmov` of each kind, to a register or to memory.
fn narrowing(name: &str) -> Option<OwnIntrinsic> {
    let (kind, sizes) = name.strip_prefix("pmov")?.split_once('.')?;
    let codes = match sizes.trim_end_matches(".mem") {
        "wb" => [Truncate16To8, ClampSigned16To8, ClampUnsigned16To8],
        "db" => [Truncate32To8, ClampSigned32To8, ClampUnsigned32To8],
        "dw" => [Truncate32To16, ClampSigned32To16, ClampUnsigned32To16],
        "qb" => [Truncate64To8, ClampSigned64To8, ClampUnsigned64To8],
        "qw" => [Truncate64To16, ClampSigned64To16, ClampUnsigned64To16],
        "qd" => [Truncate64To32, ClampSigned64To32, ClampUnsigned64To32],
        _ => return None,
    };
    let code = codes[["", "s", "us"].iter().position(|&known| known == kind)?];
    Some(with(code, if sizes.ends_with(".mem") { &[A, B, K] } else { &[A, REST, K] }))
}

/// Those that have a mask of their own. For the others, a `select` follows.
fn masked(name: &str) -> Option<OwnIntrinsic> {
    let (name, is_small) = (name.trim_end_matches(".round"), name.ends_with("i8") || name.ends_with("i16"));
    match name {
        "cvtsd2ss" => return Some(with(FirstToFloat, &[A, B, REST, K, R])),
        "cvtss2sd" => return Some(with(FirstToDouble, &[A, B, REST, K, R])),
        "vcvtps2ph" => return Some(with(FloatsToHalves, &[A, B, REST, K])),
        _ if name.starts_with("compress.v") => {
            return Some(with(if is_small { CompressSmall } else { Compress }, &[A, REST, K]));
        }
        _ if name.starts_with("expand.v") => {
            return Some(with(if is_small { ExpandSmall } else { Expand }, &[A, REST, K]));
        }
        _ if let Some(code) = vector_conversion(name) => return Some(with(code, &[A, REST, K, R])),
        _ if let Some(found) = narrowing(name) => return Some(found),
        _ => {}
    }
    let (stem, is_one, is_double) = float_name(name)?;
    let (by_count, by_size) =
        (|codes: [Code; 2]| codes[usize::from(is_one)], |codes: [Code; 2]| codes[usize::from(is_double)]);
    Some(match (stem, is_one) {
        _ if let Some(codes) = arithmetic(stem) => with(by_count(codes), &[A, B, REST, K, R]),
        ("cmp", _) => with(by_count([CompareFloats, CompareFirst]), &[A, B, C, K, R]),
        ("fixupimm", _) => with(by_count([PackedFixUp, FirstFixUp]), &[A, B, C, D, K, R]),
        ("fpclass", true) => with(ClassifyFirst, &[A, B, K]),
        ("sqrt", true) => with(FirstRoot, &[A, B, REST, K, R]),
        ("getexp", true) => with(FirstExponent, &[A, B, REST, K, R]),
        ("getexp", false) => with(PackedExponent, &[A, REST, K, R]),
        ("getmant", true) => with(FirstMantissa, &[A, B, C, REST, K, R]),
        ("getmant", false) => with(PackedMantissa, &[A, B, REST, K, R]),
        ("range", true) => with(FirstBound, &[A, B, REST, K, C, R]),
        ("range", false) => with(PackedBound, &[A, B, C, REST, K, R]),
        ("reduce", true) => with(FirstRemainder, &[A, B, REST, K, C, R]),
        ("reduce", false) => with(PackedRemainder, &[A, B, REST, K, R]),
        ("rndscale", true) => with(by_size([RoundScaledFloat, RoundScaledDouble]), &[A, B, REST, K, C, R]),
        ("rndscale", false) => with(by_size([RoundScaledFloats, RoundScaledDoubles]), &[A, B, REST, K, R]),
        _ => return None,
    })
}
