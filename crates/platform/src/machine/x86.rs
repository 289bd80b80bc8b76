//! The processors and features of x86-64.

use super::catalog::Tables;
use crate::Triple;

pub(super) const TABLES: Tables = Tables {
    followed: "
        aes avx avx2 avx512bitalg avx512bw avx512cd avx512dq avx512f avx512ifma avx512vbmi avx512vbmi2 avx512vl
        avx512vnni avx512vpopcntdq avxifma avxvnni bmi bmi2 cx16 f16c fma gfni lzcnt pclmul popcnt sha soft-float sse
        sse2 sse3 sse4.1 sse4.2 ssse3 vaes vpclmulqdq x87",
    unused: "
        adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile avx10.1 avx10.1-512
        avx10.2 avx10.2-512 avx512bf16 avx512fp16 avx512vp2intersect avxneconvert avxvnniint16 avxvnniint8 ccmp cf
        cldemote clflushopt clwb clzero cmov cmpccxadd crc32 cx8 egpr enqcmd fma4 fsgsbase fxsr hreset invpcid kl lwp
        mmx movbe movdir64b movdiri movrs mwaitx ndd nf pconfig pku ppx prefetchi prfchw ptwrite push2pop2 raoint
        rdpid rdpru rdrnd rdseed rtm sahf serialize sgx sha512 shstk sm3 sm4 sse4a tbm tsxldtrk uintr usermsr waitpkg
        wbnoinvd widekl xop xsave xsavec xsaveopt xsaves zu",
    tunings: "
        64bit 64bit-mode allow-light-256-bit branch-hint branchfusion ermsb evex512 false-deps-getmant
        false-deps-lzcnt-tzcnt false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range
        fast-11bytenop fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt
        fast-movbe fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle
        fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fsrm
        idivl-to-divb idivq-to-divl inline-asm-use-gpr32 lea-sp lea-uses-ag macrofusion no-bypass-delay
        no-bypass-delay-blend no-bypass-delay-mov no-bypass-delay-shuffle nopl pad-short-functions prefer-128-bit
        prefer-256-bit prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest prefer-no-gather
        prefer-no-scatter sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq
        slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sse-unaligned-mem
        tuning-fast-imm-vector-shift use-glm-div-sqrt-costs use-slm-arith-costs vzeroupper",
    refused: "
        16bit-mode 32bit-mode harden-sls-ijmp harden-sls-ret lvi-cfi lvi-load-hardening retpoline
        retpoline-external-thunk retpoline-indirect-branches retpoline-indirect-calls seses tagged-globals x32",
    former: "
        3dnow 3dnowa amx-transpose avx10.1-256 avx10.2-256 avx512er avx512pf hle mpx pcommit prefetchwt1 smap sse41
        sse42",
    implications: "
        sse2: sse
        sse3 aes gfni kl pclmul sha: sse2
        ssse3 sse4a: sse3
        sse4.1: ssse3
        sse4.2: sse4.1
        avx: sse4.2
        avx2 f16c fma sm3: avx
        fma4: avx sse4a
        xop: fma4
        vaes: aes avx2
        vpclmulqdq: pclmul avx
        avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4: avx2
        avx512f: avx2 f16c fma
        avx512bw avx512cd avx512dq avx512ifma avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq: avx512f
        avx512bf16 avx512bitalg avx512fp16 avx512vbmi avx512vbmi2: avx512bw
        avx10.1: avx512bf16 avx512bitalg avx512cd avx512dq avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl
        avx10.1: avx512vnni avx512vpopcntdq
        avx10.2 avx10.1-512: avx10.1
        avx10.2-512: avx10.2
        amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32: amx-tile
        widekl: kl
        xsavec xsaveopt xsaves: xsave
        cx16: cx8
        retpoline: retpoline-indirect-branches retpoline-indirect-calls
        retpoline-external-thunk: retpoline-indirect-calls",
    processors: "
        generic:
        x86-64: cmov cx8 fxsr mmx
        nocona: <x86-64 cx16 sse3
        core2 core_2_duo_ssse3: <nocona sahf ssse3
        penryn core_2_duo_sse4_1: <core2 sse4.1
        x86-64-v2 nehalem corei7 core_i7_sse4_2: <penryn crc32 popcnt sse4.2
        x86-64-v3: <x86-64-v2 avx2 bmi bmi2 f16c fma lzcnt movbe xsave
        x86-64-v4: <x86-64-v3 avx512bw avx512cd avx512dq avx512vl prefer-256-bit
        westmere core_aes_pclmulqdq: <nehalem pclmul
        sandybridge corei7-avx core_2nd_gen_avx: <westmere avx xsaveopt
        ivybridge core-avx-i core_3rd_gen_avx: <sandybridge f16c fsgsbase rdrnd
        haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx: <ivybridge <x86-64-v3 invpcid
        broadwell core_5th_gen_avx core_5th_gen_avx_tsx: <haswell adx prfchw rdseed
        knl mic_avx512: <broadwell aes avx512cd
        knm: <knl avx512vpopcntdq
        skylake: <broadwell aes clflushopt xsavec xsaves
        skylake-avx512 skylake_avx512 skx: <skylake <x86-64-v4 clwb pku
        cascadelake: <skx avx512vnni
        cooperlake: <cascadelake avx512bf16
        cannonlake: <skylake <x86-64-v4 avx512ifma avx512vbmi pku sha
        icelake-client icelake_client rocketlake: <cannonlake avx512bitalg avx512vbmi2 avx512vnni avx512vpopcntdq gfni rdpid vaes vpclmulqdq
        icelake-server icelake_server: <rocketlake clwb pconfig wbnoinvd
        tigerlake: <rocketlake avx512vp2intersect clwb movdir64b movdiri shstk
        sapphirerapids emeraldrapids: <icelake-server amx-bf16 amx-int8 avx512bf16 avx512fp16 avxvnni cldemote enqcmd movdir64b movdiri ptwrite serialize shstk tsxldtrk uintr waitpkg
        graniterapids: <sapphirerapids amx-fp16 prefetchi
        graniterapids-d graniterapids_d: <graniterapids amx-complex
        diamondrapids: <graniterapids-d amx-avx512 amx-fp8 amx-movrs amx-tf32 avx10.2 avxifma avxneconvert avxvnniint16 avxvnniint8 ccmp cmpccxadd egpr movrs ndd nf ppx push2pop2 sha512 sm3 sm4 zu
        alderlake gracemont meteorlake raptorlake: <skylake avxvnni clwb gfni hreset movdir64b movdiri pconfig pku ptwrite rdpid serialize sha shstk vaes vpclmulqdq waitpkg
        arrowlake grandridge sierraforest: <alderlake avxifma avxneconvert avxvnniint8 cmpccxadd enqcmd uintr
        arrowlake-s arrowlake_s lunarlake pantherlake wildcatlake: <arrowlake avxvnniint16 sha512 sm3 sm4
        clearwaterforest: <pantherlake cldemote prefetchi usermsr
        novalake: <pantherlake avx10.2 ccmp egpr movrs ndd nf ppx prefetchi push2pop2 zu
        atom bonnell: <core2 movbe
        silvermont slm atom_sse4_2: <westmere movbe prfchw rdrnd
        goldmont atom_sse4_2_movbe: <silvermont aes clflushopt fsgsbase rdseed sha xsavec xsaveopt xsaves
        goldmont-plus goldmont_plus: <goldmont ptwrite rdpid
        tremont: <goldmont-plus clwb gfni
        k8 athlon-fx athlon64 opteron: <x86-64 prfchw
        k8-sse3 athlon64-sse3 opteron-sse3: <k8 sse3
        amdfam10 barcelona: <k8 cx16 lzcnt popcnt sahf sse4a
        btver1: <amdfam10 ssse3
        btver2: <btver1 aes bmi crc32 f16c movbe pclmul xsaveopt
        bdver1: <btver1 aes crc32 lwp pclmul xop xsave
        bdver2: <bdver1 bmi f16c fma tbm
        bdver3: <bdver2 fsgsbase xsaveopt
        bdver4: <bdver3 avx2 bmi2 movbe mwaitx rdrnd
        znver1: <btver2 adx avx2 bmi2 clflushopt clzero fma fsgsbase mwaitx rdrnd rdseed sha xsavec xsaves
        znver2: <znver1 clwb rdpid rdpru wbnoinvd
        znver3: <znver2 invpcid pku vaes vpclmulqdq
        znver4: <znver3 avx512cd avx512dq avx512vl avx512bf16 avx512bitalg avx512ifma avx512vbmi avx512vbmi2 avx512vnni avx512vpopcntdq gfni shstk
        znver5: <znver4 avx512vp2intersect avxvnni movdir64b movdiri prefetchi
        athlon athlon-4 athlon-mp athlon-tbird athlon-xp c3 c3-2 geode i386 i486 i586 i686 k6 k6-2 k6-3 lakemont:
        pentium pentium-m pentium-mmx pentium2 pentium3 pentium3m pentium4 pentium4m pentium_4 pentium_ii pentium_iii:
        pentium_iii_no_xmm_regs pentium_m pentium_mmx pentium_pro pentiumpro winchip-c6 winchip2:
        pentium_4_sse3 prescott yonah: sse3",
    refused_processors: "",
};

/// What every processor has in 64-bit mode, and the tuning that holds until it is switched off.
pub(super) fn of_triple(triple: &Triple) -> &'static str {
    match triple.architecture_name() {
        "x86_64h" => "cmov cx16 fxsr mmx x87 avx2 bmi bmi2 f16c fma lzcnt movbe popcnt vzeroupper",
        _ => "cmov cx8 fxsr mmx x87 sse2 vzeroupper",
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) fn of_host() -> Vec<&'static str> {
    macro_rules! detected {
        ([$($same:tt)*] $($ours:tt = $theirs:tt)*) => {
            [$(($same, std::is_x86_feature_detected!($same)),)* $(($ours, std::is_x86_feature_detected!($theirs)),)*]
        };
    }
    let detected = detected!(
        ["adx" "aes" "avx" "avx2" "avx512bitalg" "avx512bw" "avx512cd" "avx512dq" "avx512f" "avx512ifma" "avx512vbmi"
        "avx512vbmi2" "avx512vl" "avx512vnni" "avx512vpopcntdq" "bmi2" "f16c" "fma" "gfni" "lzcnt" "movbe" "popcnt"
        "rdseed" "sha" "sse3" "sse4.1" "sse4.2" "sse4a" "ssse3" "vaes" "vpclmulqdq" "xsave" "xsavec" "xsaveopt"]
        "bmi" = "bmi1" "crc32" = "sse4.2" "cx16" = "cmpxchg16b" "pclmul" = "pclmulqdq" "rdrnd" = "rdrand"
    );
    detected.into_iter().filter(|feature| feature.1).map(|feature| feature.0).collect()
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn of_host() -> Vec<&'static str> {
    Vec::new()
}
