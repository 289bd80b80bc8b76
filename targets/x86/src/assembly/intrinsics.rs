//! The `llvm.x86.*` intrinsics that are one instruction. Those of AVX2 that treat each half of a vector alone are done
//! as two of their shorter forms, as are the wide ones of AES and `pclmulqdq`, and the others of 256 bits get their operands [through memory](super::staging).

use irkit_codegen::isa::TargetIntrinsic;
use irkit_ir::InlineAsm;

/// The text after the mnemonic, and the constraints.
type Shape = (&'static str, &'static str);

const BARE: Shape = ("", "");
const UNARY: Shape = ("$1, $0", "=x,x");
const BINARY: Shape = ("$2, $0", "=x,0,x");
const BINARY_WITH_NUMBER: Shape = ("$3, $2, $0", "=x,0,x,n");
const UNARY_WITH_NUMBER: Shape = ("$2, $1, $0", "=x,x,n");
const MASKED: Shape = ("$3, $2, $0", "=x,0,x,{xmm0}");
const THREE: Shape = ("$2, $1, $0", "=x,x,x");
const THREE_WITH_NUMBER: Shape = ("$3, $2, $1, $0", "=x,x,x,n");
const FOUR: Shape = ("$3, $2, $1, $0", "=x,x,x,x");
const INTEGERS: Shape = ("$2, $1, $0", "=r,r,r");
const PERMUTE: Shape = ("$1, $2, $0", "=x,x,x");
const RANDOM: Shape = ("$0", "=r,={@ccc}");
const IS_ZERO: Shape = ("$2, $1", "={@ccz},x,x");
const IS_CARRY: Shape = ("$2, $1", "={@ccc},x,x");
const IS_NEITHER: Shape = ("$2, $1", "={@cca},x,x");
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
    ("sse41.ptestz", "ptest", IS_ZERO), ("sse41.ptestc", "ptest", IS_CARRY), ("sse41.ptestnzc", "ptest", IS_NEITHER),
    ("sse42.crc32.32.8", "crc32b", ("$2, $0", "=r,0,r")), ("sse42.crc32.32.32", "crc32l", ("$2, $0", "=r,0,r")),
    ("sse42.crc32.64.64", "crc32q", ("$2, $0", "=r,0,r")),
    ("pclmulqdq", "pclmulqdq", BINARY_WITH_NUMBER),
    ("aesni.aesenc", "aesenc", BINARY), ("aesni.aesenclast", "aesenclast", BINARY),
    ("aesni.aesdec", "aesdec", BINARY), ("aesni.aesdeclast", "aesdeclast", BINARY),
    ("sse.rcp.ss", "rcpss", ("$0, $0", "=x,0")), ("sse.rsqrt.ss", "rsqrtss", ("$0, $0", "=x,0")),
    ("sse3.hadd.ps", "haddps", BINARY), ("sse3.hadd.pd", "haddpd", BINARY), ("sse3.hsub.ps", "hsubps", BINARY),
    ("sse3.hsub.pd", "hsubpd", BINARY), ("sse3.addsub.ps", "addsubps", BINARY), ("sse3.addsub.pd", "addsubpd", BINARY),
    ("sse3.ldu.dq", "lddqu", ("($1), $0", "=x,r")), ("ssse3.phadd.w.128", "phaddw", BINARY),
    ("ssse3.phadd.d.128", "phaddd", BINARY), ("ssse3.phadd.sw.128", "phaddsw", BINARY),
    ("ssse3.phsub.w.128", "phsubw", BINARY), ("ssse3.phsub.d.128", "phsubd", BINARY),
    ("ssse3.phsub.sw.128", "phsubsw", BINARY), ("ssse3.psign.b.128", "psignb", BINARY),
    ("ssse3.psign.w.128", "psignw", BINARY), ("ssse3.psign.d.128", "psignd", BINARY),
    ("sse41.pblendvb", "pblendvb", MASKED), ("sse41.blendvps", "blendvps", MASKED),
    ("sse41.blendvpd", "blendvpd", MASKED), ("sse41.insertps", "insertps", BINARY_WITH_NUMBER),
    ("sse41.dpps", "dpps", BINARY_WITH_NUMBER), ("sse41.dppd", "dppd", BINARY_WITH_NUMBER),
    ("sse41.mpsadbw", "mpsadbw", BINARY_WITH_NUMBER), ("sse41.round.ps", "roundps", UNARY_WITH_NUMBER),
    ("sse41.round.pd", "roundpd", UNARY_WITH_NUMBER), ("sse41.round.ss", "roundss", BINARY_WITH_NUMBER),
    ("sse41.round.sd", "roundsd", BINARY_WITH_NUMBER), ("sse41.phminposuw", "phminposuw", UNARY),
    ("sse42.crc32.32.16", "crc32w", ("$2, $0", "=r,0,r")), ("aesni.aesimc", "aesimc", UNARY),
    ("aesni.aeskeygenassist", "aeskeygenassist", UNARY_WITH_NUMBER), ("sha1nexte", "sha1nexte", BINARY),
    ("sha1msg1", "sha1msg1", BINARY), ("sha1msg2", "sha1msg2", BINARY), ("sha256msg1", "sha256msg1", BINARY),
    ("sha256msg2", "sha256msg2", BINARY), ("sha1rnds4", "sha1rnds4", BINARY_WITH_NUMBER),
    ("sha256rnds2", "sha256rnds2", MASKED), ("bmi.pdep.32", "pdep", INTEGERS), ("bmi.pdep.64", "pdep", INTEGERS),
    ("bmi.pext.32", "pext", INTEGERS), ("bmi.pext.64", "pext", INTEGERS), ("bmi.bextr.32", "bextr", INTEGERS),
    ("bmi.bextr.64", "bextr", INTEGERS), ("bmi.bzhi.32", "bzhi", INTEGERS), ("bmi.bzhi.64", "bzhi", INTEGERS),
    ("rdrand.16", "rdrand", RANDOM), ("rdrand.32", "rdrand", RANDOM), ("rdrand.64", "rdrand", RANDOM),
    ("rdseed.16", "rdseed", RANDOM), ("rdseed.32", "rdseed", RANDOM), ("rdseed.64", "rdseed", RANDOM),
    ("rdtscp", "rdtscp", ("; shlq $$32, %rdx; orq %rdx, $0", "={ax},={cx},~{dx}")),
    ("clflushopt", "clflushopt", ("($0)", "r")), ("clwb", "clwb", ("($0)", "r")),
    ("avx.vzeroupper", "vzeroupper", BARE), ("avx.min.ps.256", "vminps", THREE), ("avx.min.pd.256", "vminpd", THREE),
    ("avx.max.ps.256", "vmaxps", THREE), ("avx.max.pd.256", "vmaxpd", THREE), ("avx.hadd.ps.256", "vhaddps", THREE),
    ("avx.hadd.pd.256", "vhaddpd", THREE), ("avx.hsub.ps.256", "vhsubps", THREE), ("avx.hsub.pd.256", "vhsubpd", THREE),
    ("avx.addsub.ps.256", "vaddsubps", THREE), ("avx.addsub.pd.256", "vaddsubpd", THREE),
    ("avx.cmp.ps.256", "vcmpps", THREE_WITH_NUMBER), ("avx.round.ps.256", "vroundps", UNARY_WITH_NUMBER),
    ("avx.blendv.ps.256", "vblendvps", FOUR), ("avx.movmsk.ps.256", "vmovmskps", TO_INTEGER),
    ("avx.vpermilvar.ps", "vpermilps", THREE), ("avx.vpermilvar.ps.256", "vpermilps", THREE),
    ("avx.cmp.pd.256", "vcmppd", THREE_WITH_NUMBER), ("avx.round.pd.256", "vroundpd", UNARY_WITH_NUMBER),
    ("avx.blendv.pd.256", "vblendvpd", FOUR), ("avx.movmsk.pd.256", "vmovmskpd", TO_INTEGER),
    ("avx.vpermilvar.pd", "vpermilpd", THREE), ("avx.vpermilvar.pd.256", "vpermilpd", THREE),
    ("avx.rcp.ps.256", "vrcpps", UNARY), ("avx.rsqrt.ps.256", "vrsqrtps", UNARY),
    ("avx.cvt.ps2dq.256", "vcvtps2dq", UNARY), ("avx.cvtt.ps2dq.256", "vcvttps2dq", UNARY),
    ("avx.cvt.pd2dq.256", "vcvtpd2dq", UNARY), ("avx.cvtt.pd2dq.256", "vcvttpd2dq", UNARY),
    ("avx.cvt.pd2.ps.256", "vcvtpd2ps", UNARY), ("avx.dp.ps.256", "vdpps", THREE_WITH_NUMBER),
    ("avx.ldu.dq.256", "vlddqu", ("($1), $0", "=x,r")), ("avx.ptestz.256", "vptest", IS_ZERO),
    ("avx.ptestc.256", "vptest", IS_CARRY), ("avx.ptestnzc.256", "vptest", IS_NEITHER),
    ("avx2.pmovmskb", "vpmovmskb", TO_INTEGER), ("avx2.permd", "vpermd", PERMUTE), ("avx2.permps", "vpermps", PERMUTE),
    ("avx2.mpsadbw", "vmpsadbw", THREE_WITH_NUMBER), ("avx2.psllv.d", "vpsllvd", THREE),
    ("avx2.psllv.d.256", "vpsllvd", THREE), ("avx2.psllv.q", "vpsllvq", THREE), ("avx2.psllv.q.256", "vpsllvq", THREE),
    ("avx2.psrlv.d", "vpsrlvd", THREE), ("avx2.psrlv.d.256", "vpsrlvd", THREE), ("avx2.psrlv.q", "vpsrlvq", THREE),
    ("avx2.psrlv.q.256", "vpsrlvq", THREE), ("avx2.psrav.d", "vpsravd", THREE), ("avx2.psrav.d.256", "vpsravd", THREE),
    ("vcvtps2ph.128", "vcvtps2ph", UNARY_WITH_NUMBER), ("vcvtps2ph.256", "vcvtps2ph", UNARY_WITH_NUMBER),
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

/// The predicates from 8 on exist only with a VEX prefix.
fn compare(name: &str) -> Option<(String, &'static str)> {
    let kind = name.strip_prefix("sse.cmp.").or(name.strip_prefix("sse2.cmp."))?;
    let text = format!(".if ${{3:c}} > 7\nvcmp{kind} $3, $2, $0, $0\n.else\ncmp{kind} $3, $2, $0\n.endif");
    matches!(kind, "ps" | "pd" | "ss" | "sd").then_some((text, BINARY_WITH_NUMBER.1))
}

/// The string compares, whose lengths are explicit or implicit, and which give an index, a mask or a flag.
fn string_compare(name: &str) -> Option<(String, &'static str)> {
    let mnemonic = name.strip_prefix("sse42.")?.strip_suffix("128")?;
    let (mnemonic, flag) = mnemonic.split_at_checked("pcmpistri".len())?;
    let (operands, constraints) = match (mnemonic, flag) {
        ("pcmpistri", "" | "a" | "c" | "o" | "s" | "z") => ("$3, $2, $1", "={cx},x,x,n"),
        ("pcmpestri", "" | "a" | "c" | "o" | "s" | "z") => ("$5, $3, $1", "={cx},x,{ax},x,{dx},n"),
        ("pcmpistrm", "") => ("$3, $2, $1", "={xmm0},x,x,n"),
        ("pcmpestrm", "") => ("$5, $3, $1", "={xmm0},x,{ax},x,{dx},n"),
        _ => return None,
    };
    let read_flag = if flag.is_empty() { String::new() } else { format!("; set{flag} %cl; movzbl %cl, %ecx") };
    Some((format!("{mnemonic} {operands}{read_flag}"), constraints))
}

fn plain(name: &str) -> Option<(String, &'static str)> {
    INTRINSICS
        .iter()
        .find(|row| row.0 == name)
        .map(|&(_, mnemonic, (operands, constraints))| (format!("{mnemonic} {operands}"), constraints))
        .or_else(|| shift(name))
        .or_else(|| compare(name))
        .or_else(|| string_compare(name))
}

pub fn lookup(name: &str) -> Option<TargetIntrinsic> {
    let name = name.strip_prefix("llvm.x86.")?;
    let doubled = name.strip_prefix("avx2.").filter(|_| plain(name).is_none());
    let short = name.strip_suffix(".256").or(name.strip_suffix(".512"));
    let short = short.filter(|&short| {
        short == "pclmulqdq" || short.starts_with("aesni.aesenc") || short.starts_with("aesni.aesdec")
    });
    let (text, constraints) = match doubled {
        _ if let Some(short) = short => plain(short)?,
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
    Some(TargetIntrinsic { assembly, is_doubled: doubled.or(short).is_some() })
}
