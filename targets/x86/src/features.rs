//! The instruction set extensions that a function may use.

use irkit_codegen::Options;
use irkit_ir::{AttrKind, AttrSet};

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const SSE2 = 1;
        const SSSE3 = 1 << 1;
        const SSE4_1 = 1 << 2;
        const SSE4_2 = 1 << 3;
        /// Only the calling convention depends on it.
        const AVX = 1 << 4;
        const POPCNT = 1 << 5;
        const LZCNT = 1 << 6;
        const BMI = 1 << 7;
        const CMPXCHG16B = 1 << 8;
        const X87 = 1 << 9;
        /// Floats travel as integers.
        const SOFT_FLOAT = 1 << 10;
        /// Only code that mentions floats or vectors may touch their registers.
        const NO_IMPLICIT_FLOAT = 1 << 11;
        const BMI2 = 1 << 12;
    }
}

const BASELINE: Features = Features::SSE2.union(Features::X87);
const CORE2: Features = BASELINE.union(Features::SSSE3).union(Features::CMPXCHG16B);
const LEVEL2: Features = CORE2.union(Features::SSE4_1).union(Features::SSE4_2).union(Features::POPCNT);
const LEVEL3: Features = LEVEL2.union(Features::AVX).union(Features::LZCNT).union(Features::BMI).union(Features::BMI2);

/// Each of these needs those before it. Their bits are in this order.
const VECTOR_LEVELS: [&[&str]; 5] =
    [&["sse2"], &["ssse3"], &["sse4.1"], &["sse4.2"], &["avx", "avx2", "avx512f", "fma", "f16c"]];

fn of_processor(name: &str) -> Features {
    match name {
        "" | "generic" | "x86-64" | "k8" | "opteron" | "athlon64" | "athlon-fx" => BASELINE,
        "nocona" | "k8-sse3" | "opteron-sse3" | "athlon64-sse3" | "amdfam10" | "barcelona" => {
            BASELINE | Features::CMPXCHG16B
        }
        "core2" | "atom" | "bonnell" | "btver1" => CORE2,
        "penryn" => CORE2 | Features::SSE4_1,
        "x86-64-v2" | "nehalem" | "corei7" | "westmere" | "silvermont" | "slm" | "goldmont" | "goldmont-plus"
        | "tremont" => LEVEL2,
        "sandybridge" | "corei7-avx" | "ivybridge" | "core-avx-i" | "bdver1" => LEVEL2 | Features::AVX,
        "x86-64-v3" | "x86-64-v4" | "haswell" | "core-avx2" | "broadwell" | "skx" | "knl" | "bdver4" => LEVEL3,
        "btver2" | "bdver2" | "bdver3" => LEVEL3 - Features::BMI2,
        "native" => of_host(),
        _ if ["znver", "skylake", "icelake"].iter().any(|family| name.starts_with(family))
            || name.ends_with("lake")
            || name.ends_with("rapids") =>
        {
            LEVEL3
        }
        // A processor that is not listed is likely to be newer, and then passes wide vectors in its own way.
        _ => BASELINE | Features::AVX,
    }
}

#[cfg(target_arch = "x86_64")]
fn of_host() -> Features {
    use std::is_x86_feature_detected as has;
    let detected = [
        (has!("ssse3"), Features::SSSE3),
        (has!("sse4.1"), Features::SSE4_1),
        (has!("sse4.2"), Features::SSE4_2),
        (has!("avx"), Features::AVX),
        (has!("popcnt"), Features::POPCNT),
        (has!("lzcnt"), Features::LZCNT),
        (has!("bmi1"), Features::BMI),
        (has!("bmi2"), Features::BMI2),
        (has!("cmpxchg16b"), Features::CMPXCHG16B),
    ];
    detected.into_iter().filter(|feature| feature.0).fold(BASELINE, |all, feature| all | feature.1)
}

#[cfg(not(target_arch = "x86_64"))]
fn of_host() -> Features {
    BASELINE
}

impl Features {
    pub fn of(options: &Options, attrs: AttrSet) -> Features {
        let (processor, switches) = options.processor(attrs);
        let mut features = of_processor(processor);
        for (name, is_on) in switches {
            let level = VECTOR_LEVELS.iter().position(|names| names.contains(&name));
            let affected = match (name, level) {
                (_, Some(level)) if is_on => Features::from_bits_retain((2 << level) - 1),
                (_, Some(level)) if name == VECTOR_LEVELS[level][0] => {
                    Features::from_bits_retain(0x1f >> level << level)
                }
                ("sse", _) if !is_on => Features::from_bits_retain(0x1f),
                ("sse3", _) if !is_on => Features::from_bits_retain(0x1e),
                _ if is_on && (name.starts_with("avx") || name == "xop" || name == "fma4") => {
                    Features::from_bits_retain(0x1f)
                }
                ("popcnt", _) => Features::POPCNT,
                ("lzcnt", _) => Features::LZCNT,
                ("bmi", _) => Features::BMI,
                ("bmi2", _) => Features::BMI2,
                ("cx16", _) => Features::CMPXCHG16B,
                ("x87", _) => Features::X87,
                ("soft-float", _) => Features::SOFT_FLOAT,
                _ => continue,
            };
            features.set(affected, is_on);
        }
        if features.contains(Features::SOFT_FLOAT) || attrs.string("use-soft-float") == Some(b"true") {
            features = (features | Features::SOFT_FLOAT) - Features::from_bits_retain(0x1f) - Features::X87;
        }
        features.set(Features::NO_IMPLICIT_FLOAT, attrs.has(AttrKind::NoImplicitFloat));
        features
    }
}
