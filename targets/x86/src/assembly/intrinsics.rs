//! The `llvm.x86.*` intrinsics that are one instruction. Those of AVX2 that treat each half of a vector alone are done
//! as two of their shorter forms.

use irkit_codegen::inline_asm::TargetIntrinsic;
use irkit_ir::InlineAsm;

/// The text after the mnemonic, and the constraints.
type Shape = (&'static str, &'static str);

const BARE: Shape = ("", "");
const UNARY: Shape = ("$1, $0", "=x,x");
const BINARY: Shape = ("$2, $0", "=x,0,x");
const BINARY_WITH_NUMBER: Shape = ("$3, $2, $0", "=x,0,x,n");
const TO_INTEGER: Shape = ("$1, $0", "=r,x");

/// The name after `llvm.x86.`, the mnemonic and the shape.
#[rustfmt::skip]
const INTRINSICS: &[(&str, &str, Shape)] = &[
    ("sse2.pause", "pause", BARE), ("sse2.lfence", "lfence", BARE), ("sse2.mfence", "mfence", BARE),
    ("sse.sfence", "sfence", BARE), ("sse2.clflush", "clflush", ("($0)", "r")),
    ("sse.ldmxcsr", "ldmxcsr", ("($0)", "r")), ("sse.stmxcsr", "stmxcsr", ("($0)", "r")),
    ("rdtsc", "rdtsc", ("; shlq $$32, %rdx; orq %rdx, $0", "={ax},~{dx}")),
    ("xgetbv", "xgetbv", ("; shlq $$32, %rdx; orq %rdx, $0", "={ax},{cx},~{dx}")),
    ("sse.rcp.ps", "rcpps", UNARY), ("sse.rsqrt.ps", "rsqrtps", UNARY),
    ("sse.min.ps", "minps", BINARY), ("sse.max.ps", "maxps", BINARY),
    ("sse.min.ss", "minss", BINARY), ("sse.max.ss", "maxss", BINARY),
    ("sse2.min.pd", "minpd", BINARY), ("sse2.max.pd", "maxpd", BINARY),
    ("sse2.min.sd", "minsd", BINARY), ("sse2.max.sd", "maxsd", BINARY),
    ("sse.cmp.ps", "cmpps", BINARY_WITH_NUMBER), ("sse2.cmp.pd", "cmppd", BINARY_WITH_NUMBER),
    ("sse.cmp.ss", "cmpss", BINARY_WITH_NUMBER), ("sse2.cmp.sd", "cmpsd", BINARY_WITH_NUMBER),
    ("sse.movmsk.ps", "movmskps", TO_INTEGER), ("sse2.movmsk.pd", "movmskpd", TO_INTEGER),
    ("sse2.pmovmskb.128", "pmovmskb", TO_INTEGER),
    ("sse.cvtss2si", "cvtss2si", TO_INTEGER), ("sse.cvtss2si64", "cvtss2si", TO_INTEGER),
    ("sse.cvttss2si", "cvttss2si", TO_INTEGER), ("sse.cvttss2si64", "cvttss2si", TO_INTEGER),
    ("sse2.cvtsd2si", "cvtsd2si", TO_INTEGER), ("sse2.cvtsd2si64", "cvtsd2si", TO_INTEGER),
    ("sse2.cvttsd2si", "cvttsd2si", TO_INTEGER), ("sse2.cvttsd2si64", "cvttsd2si", TO_INTEGER),
    ("sse2.cvtps2dq", "cvtps2dq", UNARY), ("sse2.cvttps2dq", "cvttps2dq", UNARY),
    ("sse2.cvtpd2dq", "cvtpd2dq", UNARY), ("sse2.cvttpd2dq", "cvttpd2dq", UNARY),
    ("sse2.cvtpd2ps", "cvtpd2ps", UNARY), ("sse2.cvtsd2ss", "cvtsd2ss", BINARY),
    ("sse2.pmadd.wd", "pmaddwd", BINARY), ("sse2.psad.bw", "psadbw", BINARY),
    ("sse2.pmulh.w", "pmulhw", BINARY), ("sse2.pmulhu.w", "pmulhuw", BINARY),
    ("sse2.pavg.b", "pavgb", BINARY), ("sse2.pavg.w", "pavgw", BINARY),
    ("sse2.packsswb.128", "packsswb", BINARY), ("sse2.packssdw.128", "packssdw", BINARY),
    ("sse2.packuswb.128", "packuswb", BINARY), ("sse41.packusdw", "packusdw", BINARY),
    ("ssse3.pshuf.b.128", "pshufb", BINARY), ("ssse3.pmadd.ub.sw.128", "pmaddubsw", BINARY),
    ("ssse3.pmul.hr.sw.128", "pmulhrsw", BINARY),
    ("sse41.ptestz", "ptest", ("$2, $1", "={@ccz},x,x")), ("sse41.ptestc", "ptest", ("$2, $1", "={@ccc},x,x")),
    ("sse42.crc32.32.8", "crc32b", ("$2, $0", "=r,0,r")), ("sse42.crc32.32.32", "crc32l", ("$2, $0", "=r,0,r")),
    ("sse42.crc32.64.64", "crc32q", ("$2, $0", "=r,0,r")),
    ("pclmulqdq", "pclmulqdq", BINARY_WITH_NUMBER),
    ("aesni.aesenc", "aesenc", BINARY), ("aesni.aesenclast", "aesenclast", BINARY),
    ("aesni.aesdec", "aesdec", BINARY), ("aesni.aesdeclast", "aesdeclast", BINARY),
];

/// Shifts of all lanes by one amount, which is in a vector or, with an `i` in the name, in an integer.
fn shift(name: &str) -> Option<(String, &'static str)> {
    let (stem, lane) =
        name.strip_prefix("sse2.")?.split_once('.').filter(|parts| matches!(parts.1, "w" | "d" | "q"))?;
    let bare = Some(stem.trim_end_matches('i'))
        .filter(|&bare| matches!(bare, "psll" | "psrl") || bare == "psra" && lane != "q")?;
    Some(if bare == stem {
        (format!("{bare}{lane} $2, $0"), BINARY.1)
    } else {
        (format!("movd $2, %xmm15; {bare}{lane} %xmm15, $0"), "=x,0,r,~{xmm15}")
    })
}

fn plain(name: &str) -> Option<(String, &'static str)> {
    INTRINSICS
        .iter()
        .find(|row| row.0 == name)
        .map(|&(_, mnemonic, (operands, constraints))| (format!("{mnemonic} {operands}"), constraints))
        .or_else(|| shift(name))
}

pub fn lookup(name: &str) -> Option<TargetIntrinsic> {
    let name = name.strip_prefix("llvm.x86.")?;
    let doubled = name.strip_prefix("avx2.");
    let (text, constraints) = match doubled {
        Some(stem) => ["sse2.{}", "sse2.{}.128", "ssse3.{}.128", "sse41.{}"]
            .iter()
            .find_map(|form| plain(&form.replace("{}", stem)))
            .filter(|found| found.1.starts_with("=x,0"))?,
        None => plain(name)?,
    };
    let (text, constraints) = (text.into_bytes().into(), constraints.as_bytes().into());
    let assembly = InlineAsm {
        text,
        constraints,
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    };
    Some(TargetIntrinsic { assembly, is_doubled: doubled.is_some() })
}
