//! The features of x86-64 that its code generator looks at.

use super::Machine;

macro_rules! features {
    ($($flag:ident $name:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($flag,)* }

        bitflags::bitflags! {
            #[derive(Clone, Copy, PartialEq, Eq)]
            pub struct X86Features: u64 {
                $(const $flag = 1 << Position::$flag as u32;)*
                /// The parts that all processors with AVX-512 have, apart from the first few.
                const AVX512 = Self::AVX512F.bits() | Self::AVX512VL.bits() | Self::AVX512BW.bits() | Self::AVX512DQ.bits();
                /// Only code that mentions floats or vectors may touch their registers. A function's attribute says so.
                const NO_IMPLICIT_FLOAT = 1 << 62;
                /// No machine has it.
                const NEVER = 1 << 63;
            }
        }

        const NAMES: &[(X86Features, &str)] = &[$((X86Features::$flag, $name),)*];
    };
}

// Those before `POPCNT` use the registers for floats.
features! {
    SSE2 "sse2" SSE3 "sse3" SSSE3 "ssse3" SSE4_1 "sse4.1" SSE4_2 "sse4.2"
    AES "aes" PCLMUL "pclmul" SHA "sha" GFNI "gfni" AVX "avx"
    AVX2 "avx2" FMA "fma" F16C "f16c" VAES "vaes" VPCLMUL "vpclmulqdq"
    AVX_VNNI "avxvnni" AVX_IFMA "avxifma" AVX512F "avx512f" AVX512VL "avx512vl" AVX512BW "avx512bw"
    AVX512DQ "avx512dq" AVX512CD "avx512cd" VBMI "avx512vbmi" VBMI2 "avx512vbmi2" VNNI "avx512vnni"
    IFMA "avx512ifma" BITALG "avx512bitalg" VPOPCNT "avx512vpopcntdq" X87 "x87" POPCNT "popcnt"
    LZCNT "lzcnt" BMI "bmi" BMI2 "bmi2" CMPXCHG16B "cx16" SOFT_FLOAT "soft-float"
    CLEARS_UPPERS "vzeroupper"
}

impl X86Features {
    pub fn of(machine: &Machine) -> X86Features {
        let all: X86Features = NAMES.iter().filter(|named| machine.has(named.1)).map(|named| named.0).collect();
        let of_floats = X86Features::from_bits_retain(X86Features::POPCNT.bits() - 1);
        if all.contains(X86Features::SOFT_FLOAT) { all - of_floats } else { all }
    }
}
