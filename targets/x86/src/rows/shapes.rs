//! The words in which rows are written: arguments, the lists of them that many rows share, features and effects.

use irkit_codegen::machine::Effects;

use crate::features::Features;
use crate::forms::Evex;
use crate::table::{Access, Arg, Field, Immediate, Kind, Shape};

pub const R: Arg = Arg::new(Field::Reg, Kind::Sized);
pub const RM: Arg = Arg::new(Field::Rm, Kind::Sized);
pub const RR: Arg = Arg::new(Field::RmRegister, Kind::Sized);
pub const M: Arg = Arg::new(Field::RmMemory, Kind::Sized);
pub const AT: Arg = Arg { access: Access::Locate, ..M };
pub const VEX: Arg = Arg::new(Field::Vex, Kind::Sized);
pub const OP: Arg = Arg::new(Field::Opcode, Kind::Sized);
pub const TARGET: Arg = Arg::new(Field::Rm, Kind::Target);
pub const F: Arg = Arg::new(Field::Reg, Kind::Float);
pub const FM: Arg = Arg::new(Field::Rm, Kind::Float);
pub const FR: Arg = Arg::new(Field::RmRegister, Kind::Float);
pub const FV: Arg = Arg::new(Field::Vex, Kind::Float);
pub const V: Arg = Arg::new(Field::Reg, Kind::Vector);
pub const VM: Arg = Arg::new(Field::Rm, Kind::Vector);
pub const VR: Arg = Arg::new(Field::RmRegister, Kind::Vector);
pub const VV: Arg = Arg::new(Field::Vex, Kind::Vector);
/// A vector that must be in memory.
pub const MV: Arg = Arg::new(Field::RmMemory, Kind::Vector);
pub const HALF: Arg = V.part(1);
/// 16 bytes, whatever the instruction's length.
pub const XM: Arg = Arg::new(Field::Rm, Kind::Fixed(16));
pub const YM: Arg = Arg::new(Field::Rm, Kind::Fixed(32));
pub const ALL: Arg = Arg::new(Field::Both, Kind::Vector).out();
pub const SELECTOR: Arg = Arg::new(Field::Selector, Kind::Vector);
pub const LANES: Arg = Arg::new(Field::RmLanes, Kind::Vector);
pub const K: Arg = Arg::new(Field::Reg, Kind::Mask);
pub const KM: Arg = Arg::new(Field::Rm, Kind::Mask);
pub const KR: Arg = Arg::new(Field::RmRegister, Kind::Mask);
pub const KV: Arg = Arg::new(Field::Vex, Kind::Mask);
pub const IB: Arg = Arg::new(Field::Immediate(Immediate::Byte), Kind::Sized);
pub const IZ: Arg = Arg::new(Field::Immediate(Immediate::Sized), Kind::Sized);
pub const IS: Arg = Arg::new(Field::Immediate(Immediate::Shrinking), Kind::Sized);
pub const IW: Arg = Arg::new(Field::Immediate(Immediate::Whole), Kind::Sized);
pub const CL: Arg = named("%cl");
pub const SP: Arg = named("%rsp");
pub const ST: Arg = named("%st");
pub const ST1: Arg = named("%st(1)");

pub const fn exactly(bytes: u8) -> Arg {
    Arg::new(Field::Immediate(Immediate::Exactly(bytes)), Kind::Sized)
}

pub const fn named(name: &'static str) -> Arg {
    Arg::new(Field::Named(name), Kind::Sized)
}

/// The same arguments in every encoding.
macro_rules! same {
    ($($arg:expr),*) => { [&[$($arg),*], &[$($arg),*]] };
}

/// The result and the first source are one register in the legacy encoding, and two in the others.
macro_rules! combine {
    ($first:expr $(, $arg:expr)*) => {
        [&[$first.inout() $(, $arg)*], &[$first.out(), Arg { field: Field::Vex, ..$first } $(, $arg)*]]
    };
}

/// One float, where the rest of the register does not matter.
macro_rules! lone {
    ($($arg:expr),*) => { [&[F.out(), $($arg),*], &[F.out(), Arg { access: Access::Ignore, ..FV }, $($arg),*]] };
}

pub const UNARY: Shape = same![V.out(), VM];
pub const UNARY_BY: Shape = same![V.out(), VM, IB];
pub const COMBINE: Shape = combine![V, VM];
pub const COMBINE_BY: Shape = combine![V, VM, IB];
/// For the rows that have no legacy encoding.
pub const BINARY: Shape = same![V.out(), VV, VM];
pub const BINARY_BY: Shape = same![V.out(), VV, VM, IB];
pub const TERNARY: Shape = same![V.inout(), VV, VM];
pub const SCALAR: Shape = combine![F, FM];
pub const SHIFT: Shape = [&[VR.inout(), IB], &[VV.out(), VR, IB]];
pub const SHIFT_ANY: Shape = combine![V, XM];
pub const LOAD: Shape = same![V.out(), MV];
pub const STORE: Shape = same![MV.out(), V];
pub const WIDEN: Shape = same![V.out(), VM.part(1)];
pub const NARROW: Shape = same![HALF.out(), VM];

pub const NO: Features = Features::NEVER;
pub const SSE2: Features = Features::SSE2;
pub const SSE3: Features = Features::SSE3;
pub const SSSE3: Features = Features::SSSE3;
pub const SSE41: Features = Features::SSE4_1;
pub const SSE42: Features = Features::SSE4_2;
pub const AES: Features = Features::AES;
pub const CLMUL: Features = Features::PCLMUL;
pub const SHA: Features = Features::SHA;
pub const GFNI: Features = Features::GFNI;

// What the VEX encodings of 16 and of 32 bytes need.
pub const NO_VEX: [Features; 2] = [NO, NO];
pub const SHORT: [Features; 2] = [Features::AVX, NO];
pub const AVX: [Features; 2] = [Features::AVX; 2];
/// For lanes of integers.
pub const INT: [Features; 2] = [Features::AVX, Features::AVX2];
pub const AVX2: [Features; 2] = [Features::AVX2; 2];
pub const LONG: [Features; 2] = [NO, Features::AVX];
pub const LONG2: [Features; 2] = [NO, Features::AVX2];
pub const FMA: [Features; 2] = [Features::FMA; 2];
pub const FMA1: [Features; 2] = [Features::FMA, NO];
pub const F16C: [Features; 2] = [Features::F16C; 2];
pub const VAES: [Features; 2] = [Features::AVX, Features::VAES];
pub const VCLMUL: [Features; 2] = [Features::AVX, Features::VPCLMUL];
pub const VNNI: [Features; 2] = [Features::AVX_VNNI; 2];
pub const IFMA: [Features; 2] = [Features::AVX_IFMA; 2];
pub const MASK1: [Features; 2] = [Features::AVX512F, NO];
pub const MASK2: [Features; 2] = [NO, Features::AVX512F];

pub const NO_EVEX: Evex = Evex::new(NO, 0);

macro_rules! evex_features {
    ($($name:ident $feature:ident),*) => {$(
        /// With lanes of so many bytes, or of the instruction's size for 0.
        pub const fn $name(lane: u8) -> Evex {
            Evex::new(Features::$feature, lane)
        }
    )*};
}

evex_features!(f AVX512F, bw AVX512BW, dq AVX512DQ, cd AVX512CD, vbmi VBMI, vbmi2 VBMI2, vnni VNNI, ifma IFMA);
evex_features!(bitalg BITALG, popcnt VPOPCNT, vaes VAES, vclmul VPCLMUL);

pub const NONE: Effects = Effects::empty();
pub const SETS: Effects = Effects::SETS_FLAGS;
pub const SPOILS: Effects = Effects::CLOBBERS_FLAGS;
pub const READS: Effects = Effects::READS_FLAGS;
pub const CARRIES: Effects = READS.union(SETS);
pub const PINNED: Effects = Effects::PINNED;
pub const ATOMIC: Effects = PINNED.union(SETS);
/// For what may read or change anything.
pub const BARRIER: Effects = PINNED.union(Effects::LOADS).union(Effects::STORES);
pub const CALL: Effects = Effects::CALL.union(Effects::LOADS).union(Effects::STORES);
pub const LEAVES: Effects = Effects::RETURNS.union(Effects::ENDS_BLOCK);
