//! The processors and features of 32-bit ARM.

use super::catalog::Tables;
use crate::Triple;

pub(super) const TABLES: Tables = Tables {
    followed: "
        aclass dsp fp64 fpregs hwdiv long-calls mclass mve neon rclass read-tp-tpidruro reserve-r9 soft-float
        strict-align thumb2 v7 v8 v8m.main vfp2sp vfp3d16sp vfp4d16sp",
    unused: "
        8msecext acquire-release aes armv4 armv4t armv5t armv5te armv5tej armv6 armv6-m armv6j armv6k armv6kz armv6s-m
        armv6t2 armv7-a armv7-m armv7-r armv7e-m armv7k armv7s armv7ve armv8-a armv8-m.base armv8-m.main armv8-r
        armv8.1-a armv8.1-m.main armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv9-a
        armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a armv9.7-a atomics-32 bf16 cde cdecp0 cdecp1 cdecp2
        cdecp3 cdecp4 cdecp5 cdecp6 cdecp7 clrbhb crc crypto d32 db dfb dotprod fp-armv8 fp-armv8d16 fp-armv8d16sp
        fp-armv8sp fp16 fp16fml fpregs16 fpregs64 fullfp16 hwdiv-arm i8mm iwmmxt iwmmxt2 lob mp mve.fp pacbti perfmon
        ras sb sha2 trustzone v4t v5t v5te v6 v6k v6m v6t2 v7clrex v8.1a v8.1m.main v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a
        v8.8a v8.9a v8m v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a vfp2 vfp3 vfp3d16 vfp3sp vfp4 vfp4d16 vfp4sp
        virtualization xscale",
    tunings: "
        32bit a12 a15 a17 a32 a35 a5 a53 a55 a57 a7 a72 a73 a75 a76 a77 a78c a8 a9 avoid-movs-shop avoid-muls
        avoid-partial-cpsr branch-align-64 cheap-predicable-cpsr cortex-a510 cortex-a710 cortex-a78 cortex-a78ae
        cortex-x1 cortex-x1c disable-postra-scheduler dont-widen-vmovs expand-fp-mlx exynos fix-cmse-cve-2021-35465
        fix-cortex-a57-aes-1742098 fpao fuse-aes fuse-literals harden-sls-nocomdat krait kryo loop-align m3 m55 m7 m85
        muxed-units mve1beat mve2beat mve4beat neon-fpmovs neonfp neoverse-v1 no-branch-predictor no-bti-at-return-twice
        no-movt no-neg-immediates noarm nonpipelined-vfp prefer-ishst prefer-vmovsr prof-unpr r4 r5 r52 r52plus r7
        ret-addr-stack slow-fp-brcc slow-load-D-subreg slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvfmx slowfpvmlx
        splat-vfp-neon swift thumb-mode use-mipipeliner use-misched vldn-align vmlx-forwarding vmlx-hazards
        wide-stride-vfp zcz",
    refused: "
        aapcs-frame-chain big-endian-instructions execute-only harden-sls-blr harden-sls-retbr read-tp-tpidrprw
        read-tp-tpidrurw",
    former: "d16 fp-only-sp read-tp-hard soft-float-abi t2dsp t2xtpk vfp2d16 vfp2d16sp",
    implications: "
        fpregs16 fpregs64 vfp2sp: fpregs
        fp64: fpregs64
        vfp2: vfp2sp fp64
        vfp3d16sp: vfp2sp
        vfp3sp: vfp3d16sp d32
        vfp3d16: vfp3d16sp vfp2
        vfp3: vfp3d16 vfp3sp
        vfp4d16sp: vfp3d16sp fp16
        vfp4sp: vfp4d16sp vfp3sp
        vfp4d16: vfp4d16sp vfp3d16
        vfp4: vfp4d16 vfp4sp vfp3
        fp-armv8d16sp: vfp4d16sp
        fp-armv8sp: fp-armv8d16sp vfp4sp
        fp-armv8d16: fp-armv8d16sp vfp4d16
        fp-armv8: fp-armv8d16 fp-armv8sp vfp4
        fullfp16: fp-armv8d16sp fpregs16
        fp16fml: fullfp16
        neon: vfp3
        aes bf16 dotprod i8mm sha2: neon
        crypto: aes sha2
        mve: dsp fpregs16 fpregs64
        mve.fp: mve fullfp16
        virtualization: hwdiv hwdiv-arm
        v6t2: thumb2
        v7: v6t2
        v8 v8m.main: v7
        v8.1m.main: v8m.main
        v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a: v8
        armv7-a armv7k armv7s: v7 aclass dsp
        armv7ve: v7 aclass dsp virtualization
        armv7-r: v7 rclass dsp hwdiv
        armv7-m: v7 mclass hwdiv
        armv7e-m: v7 mclass hwdiv dsp
        armv8-m.main: v8m.main mclass hwdiv
        armv8.1-m.main: v8.1m.main mclass hwdiv
        armv8-r: v8 rclass dsp virtualization
        armv8-a armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a: v8 aclass dsp virtualization
        armv8.8-a armv8.9-a armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a: v8 aclass dsp virtualization
        armv9.5-a armv9.6-a armv9.7-a: v8 aclass dsp virtualization",
    processors: "
        generic:
        cortex-a8 cortex-a9: armv7-a neon
        cortex-a5: armv7-a neon vfp4
        cortex-a7 cortex-a12 cortex-a15 cortex-a17 krait swift: armv7ve neon vfp4
        cortex-a32 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a73 cortex-a75: armv8-a crypto fp-armv8
        cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-x1 cortex-x1c: <cortex-a53
        cyclone exynos-m3 exynos-m4 exynos-m5 kryo neoverse-n1 neoverse-v1: <cortex-a53
        cortex-a510 cortex-a710 neoverse-n2: armv9-a neon fp-armv8
        cortex-r4: armv7-r
        cortex-r4f cortex-r5 cortex-r7 cortex-r8: armv7-r vfp3d16
        cortex-r52 cortex-r52plus: armv8-r neon fp-armv8
        cortex-m3 sc300: armv7-m
        cortex-m4: armv7e-m vfp4d16sp
        cortex-m7: armv7e-m fp-armv8d16
        cortex-m33 cortex-m35p star-mc1: armv8-m.main dsp fp-armv8d16sp
        cortex-m52 cortex-m55 cortex-m85 star-mc3: armv8.1-m.main fp-armv8d16 mve.fp",
    refused_processors: "
        arm1020e arm1020t arm1022e arm10e arm10tdmi arm1136j-s arm1136jf-s arm1156t2-s arm1156t2f-s arm1176jz-s
        arm1176jzf-s arm710t arm720t arm7tdmi arm7tdmi-s arm8 arm810 arm9 arm920 arm920t arm922t arm926ej-s arm940t
        arm946e-s arm966e-s arm968e-s arm9e arm9tdmi cortex-m0 cortex-m0plus cortex-m1 cortex-m23 ep9312 iwmmxt mpcore
        mpcorenovfp sc000 strongarm strongarm110 strongarm1100 strongarm1110 xscale",
};

/// What every processor of the triple has. Nothing for an architecture without little-endian Thumb-2.
pub(super) fn of_triple(triple: &Triple) -> &'static str {
    let name = triple.architecture_name();
    match (name.trim_start_matches("thumb").trim_start_matches("arm"), triple.is_hard_float()) {
        ("v7" | "v7a" | "v7l" | "v7hl", _) => "armv7-a vfp3",
        ("v7ve" | "v7s", _) => "armv7ve vfp4",
        ("v7r", false) => "armv7-r",
        ("v7r", true) => "armv7-r vfp3d16",
        ("v7m", _) => "armv7-m",
        ("v7em", false) => "armv7e-m",
        ("v7em", true) => "armv7e-m vfp4d16sp",
        ("v8m.main" | "v8.1m.main", false) => "armv8-m.main",
        ("v8m.main" | "v8.1m.main", true) => "armv8-m.main fp-armv8d16sp",
        ("v8" | "v8a" | "v8l", _) => "armv8-a neon fp-armv8",
        _ => "",
    }
}
