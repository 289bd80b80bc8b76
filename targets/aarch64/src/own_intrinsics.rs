//! The intrinsics `llvm.aarch64.*` that are selected: the row of each, and the type that gives its size.

use irkit_codegen::platform::features::aarch64::Features;
use irkit_ir::Type;

use crate::fields::SHORT;
use crate::rows::Code::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The row reads the arguments in their order. A constant integer is its immediate.
    Plain,
    /// Its result is the first lane of the row's, with its sign or not.
    Across {
        is_signed: bool,
    },
    /// A look-up in the tables that come before the indices, after the vector of defaults if there is one.
    Lookup {
        has_defaults: bool,
    },
    /// Vectors that follow each other in memory, or whose lanes take turns there.
    Load {
        is_woven: bool,
    },
    Store {
        is_woven: bool,
    },
}

pub struct Found {
    pub code: Code,
    pub size: u8,
    pub kind: Kind,
    pub needs: Features,
    pub immediate: i64,
}

#[rustfmt::skip]
const NEON: &[(&str, Code)] = &[
    ("abs", Vabs), ("addp", Vaddp), ("cls", Vcls), ("fabd", Vfabd), ("faddp", Vfaddp), ("fcvtns", Vfcvtns),
    ("fcvtzs", Vfcvtzs), ("fcvtzu", Vfcvtzu), ("fmax", Vfmax), ("fmaxnm", Vfmaxnm), ("fmaxp", Vfmaxp), ("fmin", Vfmin),
    ("fminnm", Vfminnm), ("fminp", Vfminp), ("frecpe", Vfrecpe), ("frecps", Vfrecps), ("frsqrte", Vfrsqrte),
    ("frsqrts", Vfrsqrts), ("pmul", Vpmul), ("pmull", Vpmull), ("sabd", Vsabd), ("saddlp", Vsaddlp), ("shadd", Vshadd),
    ("shsub", Vshsub), ("smax", Vsmax), ("smaxp", Vsmaxp), ("smin", Vsmin), ("sminp", Vsminp), ("smull", Vsmull),
    ("sqabs", Vsqabs), ("sqadd", Vsqadd), ("sqdmulh", Vsqdmulh), ("sqneg", Vsqneg), ("sqrdmulh", Vsqrdmulh),
    ("sqshl", Vsqshl), ("sqsub", Vsqsub), ("sqxtn", Vsqxtn), ("sqxtun", Vsqxtun), ("srhadd", Vsrhadd), ("srshl", Vsrshl),
    ("sshl", Vsshl), ("uabd", Vuabd), ("uaddlp", Vuaddlp), ("uhadd", Vuhadd), ("uhsub", Vuhsub), ("umax", Vumax),
    ("umaxp", Vumaxp), ("umin", Vumin), ("uminp", Vuminp), ("umull", Vumull), ("uqadd", Vuqadd), ("uqshl", Vuqshl),
    ("uqsub", Vuqsub), ("uqxtn", Vuqxtn), ("urhadd", Vurhadd), ("urshl", Vurshl), ("ushl", Vushl), ("vsli", Vsli),
    ("vsri", Vsri), ("sdot", Vsdot), ("udot", Vudot),
];

#[rustfmt::skip]
const ACROSS: &[(&str, Code)] = &[
    ("saddv", Vaddv), ("uaddv", Vaddv), ("saddlv", Vsaddlv), ("uaddlv", Vuaddlv), ("smaxv", Vsmaxv), ("sminv", Vsminv),
    ("umaxv", Vumaxv), ("uminv", Vuminv),
];

#[rustfmt::skip]
const CRYPTO: &[(&str, Code)] = &[
    ("aese", Vaese), ("aesd", Vaesd), ("aesmc", Vaesmc), ("aesimc", Vaesimc), ("sha1c", Vsha1c), ("sha1p", Vsha1p),
    ("sha1m", Vsha1m), ("sha1h", Vsha1h), ("sha1su0", Vsha1su0), ("sha1su1", Vsha1su1), ("sha256h", Vsha256h),
    ("sha256h2", Vsha256h2), ("sha256su0", Vsha256su0), ("sha256su1", Vsha256su1), ("sha512h", Vsha512h),
    ("sha512h2", Vsha512h2), ("sha512su0", Vsha512su0), ("sha512su1", Vsha512su1), ("eor3s", Veor3), ("eor3u", Veor3),
    ("bcaxs", Vbcax), ("bcaxu", Vbcax), ("rax1", Vrax1), ("xar", Vxar),
];

#[rustfmt::skip]
const GENERAL: &[(&str, Code)] = &[
    ("crc32b", CrcByte), ("crc32h", CrcHalf), ("crc32w", CrcWord), ("crc32x", CrcLong), ("crc32cb", CrcCByte),
    ("crc32ch", CrcCHalf), ("crc32cw", CrcCWord), ("crc32cx", CrcCLong), ("hint", Hint), ("dmb", Barrier),
    ("dsb", FullBarrier), ("isb", Synchronize), ("clrex", ClearExclusive), ("break", Break),
];

/// The size by which rows know a vector of 64 or 128 bits with more than one lane.
pub fn size_of(ty: Type) -> Option<u8> {
    let lane = (ty.scalar().primitive_bits()? / 8) as u8;
    match ty
        .primitive_bits()
        .filter(|_| ty.lanes() > Some(1) && !ty.is_scalable() && !(ty.scalar().is_float() && lane == 2))?
    {
        64 => Some(lane | SHORT),
        128 => Some(lane),
        _ => None,
    }
}

fn find_neon(name: &str, result: Type, params: &[Type]) -> Option<(Code, u8, Kind)> {
    let named = |table: &[(&str, Code)]| table.iter().find(|row| row.0 == name).map(|row| row.1);
    let first = params.first().and_then(|&first| size_of(first));
    Some(match name {
        "pmull64" => (Vpmull, 8 | SHORT, Kind::Plain),
        "tbl1" | "tbl2" | "tbl3" | "tbl4" => (Vtbl, size_of(result)?, Kind::Lookup { has_defaults: false }),
        "tbx1" | "tbx2" | "tbx3" | "tbx4" => (Vtbx, size_of(result)?, Kind::Lookup { has_defaults: true }),
        "ld1x2" | "ld1x3" | "ld1x4" | "ld2" | "ld3" | "ld4" => {
            (Vuzp1, size_of(result.member(0)?)?, Kind::Load { is_woven: !name.contains('x') })
        }
        "st1x2" | "st1x3" | "st1x4" | "st2" | "st3" | "st4" => {
            (Vzip1, first?, Kind::Store { is_woven: !name.contains('x') })
        }
        "saddv" | "uaddv" if first == Some(8) => (VaddPair, 8, Kind::Across { is_signed: false }),
        _ if let Some(code) = named(ACROSS) => (code, first?, Kind::Across { is_signed: name.starts_with('s') }),
        "sqxtn" | "sqxtun" | "uqxtn" => (named(NEON)?, size_of(result)?, Kind::Plain),
        _ => (named(NEON)?, size_of(result).and(first)?, Kind::Plain),
    })
}

pub fn find(name: &[u8], ty: Type, constant: &dyn Fn(usize) -> Option<i64>) -> Option<Found> {
    let (mut words, signature) =
        (str::from_utf8(name.strip_prefix(b"llvm.aarch64.")?).ok()?.split('.'), ty.as_function()?);
    let named = |table: &[(&str, Code)], name| {
        table.iter().find(|row| row.0 == name).map(|row| (row.1, row.1.row().sizes[0].0, Kind::Plain))
    };
    let (family, name) = (words.next()?, words.next().unwrap_or(""));
    let ((code, size, kind), needs) = match family {
        "neon" if name.ends_with("dot") => {
            (find_neon(name, signature.result, &signature.params)?, Features::DOT_PRODUCT)
        }
        "neon" => (
            find_neon(name, signature.result, &signature.params)?,
            if name == "pmull64" { Features::AES } else { Features::NEON },
        ),
        "crypto" if name.starts_with("aes") => (named(CRYPTO, name)?, Features::AES),
        "crypto" => (
            named(CRYPTO, name)?,
            if name.starts_with("sha1") || name.starts_with("sha2") { Features::SHA2 } else { Features::SHA3 },
        ),
        _ => (named(GENERAL, family)?, if family.starts_with("crc") { Features::CRC } else { Features::empty() }),
    };
    let (row, last) = (code.row(), signature.params.len().checked_sub(1));
    let takes_number = matches!(code, Vsli | Vsri | Vxar | Hint | Barrier | FullBarrier | Break);
    let immediate = if takes_number { constant(last?)? } else { 0 };
    let is_encoded = || {
        crate::emit::instruction(code, size, &[]).with(row.fields.len().saturating_sub(1), immediate).bits().is_some()
    };
    (kind != Kind::Plain && !matches!(kind, Kind::Across { .. }) || is_encoded()).then_some(Found {
        code,
        size,
        kind,
        needs,
        immediate,
    })
}
