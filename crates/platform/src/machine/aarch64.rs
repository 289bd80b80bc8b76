//! The processors and features of AArch64. A processor lists only the features that change its code.

use super::catalog::Tables;
use crate::Triple;

pub(super) const TABLES: Tables = Tables {
    followed: "
        aes crc dotprod fp-armv8 lse neon outline-atomics reserve-x18 sha2 sha3",
    unused: "
        CONTEXTIDREL2 all altnzcv am amvs bf16 brbe bti btie ccdp ccidx ccpp chk clrbhb cmh cmpbr complxnum cpa crypto
        cssc d128 dit ecv el2vmsa el3 ete f16f32dot f16f32mm f16mm f32mm f64mm f8f16mm f8f32mm faminmax fgt flagm
        fp16fml fp8 fp8dot2 fp8dot4 fp8fma fpac fprcvt fptoint fullfp16 gcie gcs hbc hcx i8mm ite jsconv lor ls64 lscp
        lse128 lse2 lsfe lsui lut mec mops mops-go mpam mpamv2 mte mtetc nmi nv occmo pan pan-rwv pauth pauth-lr
        pcdphint perfmon poe2 pops predres prfm-slc-target rand ras rasv2 rcpc rcpc-immo rcpc3 rdm rme sb sel2 sm4 sme
        sme-b16b16 sme-f16f16 sme-f64f64 sme-f8f16 sme-f8f32 sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1
        sme2p2 sme2p3 spe spe-eef specres2 specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4
        ssve-fp8fma sve sve-aes sve-aes2 sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 sve-sm4 sve2
        sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 tev the tlb-rmi tlbid tlbiw tracev8.4 trbe uaops
        v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8a v8r v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a vh
        wfxt xs",
    tunings: "
        a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 a78 a78ae a78c
        addr-lsl-slow-14 aggressive-fma aggressive-interleaving alternate-sextload-cvt-f32-pattern alu-lsl-fast ampere1
        ampere1a ampere1b ampere1c apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 apple-a17
        apple-a7 apple-m4 apple-m5 arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur balance-fp-ops
        c1-nano c1-premium c1-pro c1-ultra carmel cmp-bcc-fusion cortex-a725 cortex-r82 cortex-r82ae cortex-x1 cortex-x2
        cortex-x3 cortex-x4 cortex-x925 disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp
        disable-maximize-scalable-bandwidth disable-stp disable-unpredicated-ld-st-lower enable-select-opt
        exynos-cheap-as-move exynosm3 exynosm4 falkor fix-cortex-a53-835769 fmv force-32bit-jump-tables fujitsu-monaka
        fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset
        fuse-literals harden-sls-nocomdat kryo ldp-aligned-only max-interleave-factor-4 neoverse512tvb neoversee1
        neoversen1 neoversen2 neoversen3 neoversev1 neoversev2 neoversev3 neoversev3AE no-bti-at-return-twice
        no-neg-immediates no-sve-fp-ld1r no-zcz-fpr64 olympus oryon-1 predictable-select-expensive saphira
        slow-misaligned-128store slow-paired-128 slow-strqro-store store-pair-suppress stp-aligned-only thunderx
        thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 thunderxt88 tsv110 use-experimental-zeroing-pseudos
        use-fixed-over-scalable-if-equal-cost use-postra-scheduler use-reciprocal-square-root use-wzr-to-vec-move
        zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz-fp-workaround zcz-fpr128 zcz-gpr32 zcz-gpr64",
    refused: "
        strict-align
        call-saved-x10 call-saved-x11 call-saved-x12 call-saved-x13 call-saved-x14 call-saved-x15 call-saved-x18
        call-saved-x8 call-saved-x9 execute-only harden-sls-blr harden-sls-retbr reserve-lr-for-ra reserve-x1
        reserve-x10 reserve-x11 reserve-x12 reserve-x13 reserve-x14 reserve-x15 reserve-x2 reserve-x20 reserve-x21
        reserve-x22 reserve-x23 reserve-x24 reserve-x25 reserve-x26 reserve-x27 reserve-x28 reserve-x3 reserve-x4
        reserve-x5 reserve-x6 reserve-x7 reserve-x9 tagged-globals tpidr-el1 tpidr-el2 tpidr-el3 tpidrro-el0",
    former: "cyclone lsl-fast sign-return-address spec-ctrl specctrl tme zcm zcz zcz-gp zcz-fp no-zcz-fp",
    implications: "
        neon fullfp16: fp-armv8
        aes dotprod rdm sha2 sm4: neon
        sha3: sha2
        crypto: aes sha2
        v8a: neon
        v8.1a: v8a crc lse rdm
        v8.2a: v8.1a
        v8.3a: v8.2a
        v8.4a: v8.3a dotprod
        v8.5a: v8.4a
        v8.6a v9a: v8.5a
        v8.7a v9.1a: v8.6a
        v8.8a v9.2a: v8.7a
        v8.9a v9.3a: v8.8a
        v9.4a v9.5a v9.6a v9.7a: v8.9a",
    processors: "
        a64fx apple-a11 apple-a12 apple-s4 apple-s5: aes crc lse neon sha2
        carmel saphira thunderx2t99 thunderx3t110: aes crc lse neon sha2
        ampere1 ampere1a ampere1b apple-a13 apple-a14: aes crc dotprod lse neon sha2 sha3
        apple-a15 apple-a16 apple-a17 apple-a18 apple-a19: aes crc dotprod lse neon sha2 sha3
        apple-m1 apple-m2 apple-m3 apple-m4 apple-m5: aes crc dotprod lse neon sha2 sha3
        apple-s10 apple-s6 apple-s7 apple-s8 apple-s9: aes crc dotprod lse neon sha2 sha3
        gb10 grace neoverse-512tvb neoverse-v1 oryon-1: aes crc dotprod lse neon sha2 sha3
        ampere1c fujitsu-monaka olympus: aes neon sha2 sha3
        apple-a10 cortex-a34 cortex-a35 cortex-a53 cortex-a57: aes crc neon sha2
        cortex-a72 cortex-a73 exynos-m3 falkor kryo: aes crc neon sha2
        thunderx thunderxt81 thunderxt83 thunderxt88: aes crc neon sha2
        apple-a7 apple-a8 apple-a9 cyclone: aes neon sha2
        c1-nano c1-premium c1-pro c1-ultra: dotprod neon
        cobalt-100 cortex-a320 cortex-a510 cortex-a520 cortex-a520ae: crc dotprod lse neon
        cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725: crc dotprod lse neon
        cortex-r82 cortex-r82ae cortex-x2 cortex-x3 cortex-x4: crc dotprod lse neon
        cortex-x925 neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3: crc dotprod lse neon
        neoverse-v3ae: crc dotprod lse neon
        cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76: aes crc dotprod lse neon sha2
        cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c: aes crc dotprod lse neon sha2
        cortex-x1 cortex-x1c exynos-m4 exynos-m5 neoverse-e1: aes crc dotprod lse neon sha2
        neoverse-n1 tsv110: aes crc dotprod lse neon sha2
        generic: neon",
    refused_processors: "",
};

/// What every processor has that runs the system.
pub(super) fn of_triple(triple: &Triple) -> &'static str {
    if triple.has("macos") { "aes crc dotprod lse sha2" } else { "neon" }
}
