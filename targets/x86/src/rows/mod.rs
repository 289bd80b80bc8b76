//! The instruction table: name, mnemonic, sizing, encoding with its `/digit`, arguments and effects. The rows
//! here are those that selection uses. Those that only assembly text can name have no name and no effects.

mod general;
mod vector;

use irkit_codegen::machine::Effects;
pub use vector::vex_rows;

use crate::registers::X87_BYTES;
use crate::table::{Access, Arg, Field, Immediate, Kind, Row, Sizing};

const R: Arg = Arg::new(Field::Reg, Kind::Sized);
const RM: Arg = Arg::new(Field::Rm, Kind::Sized);
const RR: Arg = Arg::new(Field::RmRegister, Kind::Sized);
const M: Arg = Arg::new(Field::RmMemory, Kind::Sized);
const AT: Arg = Arg { access: Access::Locate, ..M };
const VEX: Arg = Arg::new(Field::Vex, Kind::Sized);
const OP: Arg = Arg::new(Field::Opcode, Kind::Sized);
const TARGET: Arg = Arg::new(Field::Rm, Kind::Target);
const F: Arg = Arg::new(Field::Reg, Kind::Float);
const FM: Arg = Arg::new(Field::Rm, Kind::Float);
const FR: Arg = Arg::new(Field::RmRegister, Kind::Float);
const V: Arg = Arg::new(Field::Reg, Kind::Vector);
const VM: Arg = Arg::new(Field::Rm, Kind::Vector);
const VR: Arg = Arg::new(Field::RmRegister, Kind::Vector);
const IB: Arg = Arg::new(Field::Immediate(Immediate::Byte), Kind::Sized);
const IZ: Arg = Arg::new(Field::Immediate(Immediate::Sized), Kind::Sized);
const IS: Arg = Arg::new(Field::Immediate(Immediate::Shrinking), Kind::Sized);
const IW: Arg = Arg::new(Field::Immediate(Immediate::Whole), Kind::Sized);
const CL: Arg = named("%cl");
const SP: Arg = named("%rsp");
const ST: Arg = named("%st");
const ST1: Arg = named("%st(1)");

const fn exactly(bytes: u8) -> Arg {
    Arg::new(Field::Immediate(Immediate::Exactly(bytes)), Kind::Sized)
}

const fn named(name: &'static str) -> Arg {
    Arg::new(Field::Named(name), Kind::Sized)
}

/// `destination = destination op source`
const COMBINE: &[Arg] = &[V.inout(), VM];

const NONE: Effects = Effects::empty();
const SETS: Effects = Effects::SETS_FLAGS;
const SPOILS: Effects = Effects::CLOBBERS_FLAGS;
const READS: Effects = Effects::READS_FLAGS;
const CARRIES: Effects = READS.union(SETS);
const PINNED: Effects = Effects::PINNED;
const ATOMIC: Effects = PINNED.union(SETS);
const CALL: Effects = Effects::CALL.union(Effects::LOADS).union(Effects::STORES);
const LEAVES: Effects = Effects::RETURNS.union(Effects::ENDS_BLOCK);

macro_rules! rows {
    ($($name:ident $mnemonic:literal $sizing:ident [$($byte:literal)* $(/ $digit:literal)?] $args:expr, $effects:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($name,)* }

        pub const CODES: &[Code] = &[$(Code::$name,)*];
        static ROWS: [Row; CODES.len()] = [$(Row::new($mnemonic, Sizing::$sizing, &[$($byte),*], 0 $(+ $digit)?, $args, $effects),)*];
    };
}

macro_rules! text_rows {
    ($($mnemonic:literal $sizing:ident [$($byte:literal)* $(/ $digit:literal)?] $args:expr;)*) => {
        &[$(Row::new($mnemonic, Sizing::$sizing, &[$($byte),*], 0 $(+ $digit)?, $args, NONE),)*]
    };
}
use text_rows;

/// Every row that is one instruction, apart from the [`vex_rows`].
pub fn all_rows() -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(|row| !row.opcode.is_empty()).chain(general::ROWS).chain(general::X87).chain(vector::ROWS)
}

impl Code {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

rows! {
    Call "callq" Plain [] &[], CALL;
    TailJump "jmp" Plain [] &[], LEAVES;
    JumpIf "j?" Plain [] &[], READS.union(Effects::BRANCH);
    ThreadLocalAddress "tls-address" Plain [] &[], CALL;
    ProbeDownTo "probe-stack" Plain [] &[R.of(8)], PINNED.union(SPOILS);
    CallIndirect "callq" Plain [0xff / 2] &[TARGET], CALL;
    JumpIndirect "jmpq" Plain [0xff / 4] &[TARGET], Effects::ENDS_BLOCK;
    Return "retq" Plain [0xc3] &[], LEAVES;
    ReturnPopping "retq" Plain [0xc2] &[exactly(2)], LEAVES;
    PushFrom "pushq" Plain [0xff / 6] &[M.of(8)], PINNED;
    PopTo "popq" Plain [0x8f / 0] &[M.of(8).out()], PINNED;
    FramePointer "mov*" Quad [0x89 / 5] &[RR.out(), named("%rbp")], PINNED;
    Push "pushq" Plain [0x50] &[OP.of(8)], PINNED;
    Pop "popq" Plain [0x58] &[OP.of(8).out()], PINNED;
    Leave "leave" Plain [0xc9] &[], PINNED;
    SetStack "mov*" Quad [0x8b / 4] &[SP, RM], PINNED;
    GrowStack "sub*" Quad [0x2b / 4] &[SP, RM], PINNED.union(SPOILS);
    Trap "ud2" Plain [0x0f 0x0b] &[], PINNED;
    Breakpoint "int3" Plain [0xcc] &[], PINNED;
    ReadTimeStamp "rdtsc" Plain [0x0f 0x31] &[], PINNED;
    Prefetch0 "prefetcht0" Plain [0x0f 0x18 / 1] &[AT], PINNED;
    Prefetch1 "prefetcht1" Plain [0x0f 0x18 / 2] &[AT], PINNED;
    Prefetch2 "prefetcht2" Plain [0x0f 0x18 / 3] &[AT], PINNED;
    PrefetchOnce "prefetchnta" Plain [0x0f 0x18 / 0] &[AT], PINNED;

    Load "mov*" Integer [0x8b] &[R.out(), RM], NONE;
    Store "mov*" Integer [0x89] &[RM.out(), R], NONE;
    StoreNumber "mov*" Integer [0xc7 / 0] &[RM.out(), IZ], NONE;
    Number "mov*" Long [0xb8] &[OP.out(), IW], NONE;
    Clear "xorl" Plain [0x31] &[Arg::new(Field::Both, Kind::General(4)).out()], SPOILS;
    Lea "lea*" Wide [0x8d] &[R.out(), AT], NONE;
    ZeroExtendByte "movzb*" Wide [0x0f 0xb6] &[R.out(), RM.of(1)], NONE;
    ZeroExtendWord "movzw*" Long [0x0f 0xb7] &[R.out(), RM.of(2)], NONE;
    SignExtendByte "movsb*" Wide [0x0f 0xbe] &[R.out(), RM.of(1)], NONE;
    SignExtendWord "movsw*" Long [0x0f 0xbf] &[R.out(), RM.of(2)], NONE;
    SignExtendLong "movsl*" Quad [0x63] &[R.out(), RM.of(4)], NONE;
    SpreadSign32 "cltd" Plain [0x99] &[], NONE;
    SpreadSign64 "cqto" Quad [0x99] &[], NONE;
    Set "set?" Plain [0x0f 0x90 / 0] &[RM.of(1).out()], READS;
    MoveIf "cmov?*" Wide [0x0f 0x40] &[R.inout(), RM], READS;

    Add "add*" Integer [0x03] &[R.inout(), RM], SETS;
    Or "or*" Integer [0x0b] &[R.inout(), RM], SETS;
    And "and*" Integer [0x23] &[R.inout(), RM], SETS;
    Sub "sub*" Integer [0x2b] &[R.inout(), RM], SETS;
    Xor "xor*" Integer [0x33] &[R.inout(), RM], SETS;
    Compare "cmp*" Integer [0x3b] &[R, RM], SETS;
    AddTo "add*" Integer [0x01] &[RM.inout(), R], SETS;
    OrTo "or*" Integer [0x09] &[RM.inout(), R], SETS;
    AndTo "and*" Integer [0x21] &[RM.inout(), R], SETS;
    SubFrom "sub*" Integer [0x29] &[RM.inout(), R], SETS;
    XorTo "xor*" Integer [0x31] &[RM.inout(), R], SETS;
    CompareTo "cmp*" Integer [0x39] &[RM, R], SETS;
    AddNumber "add*" Integer [0x81 / 0] &[RM.inout(), IS], SETS;
    OrNumber "or*" Integer [0x81 / 1] &[RM.inout(), IS], SETS;
    AndNumber "and*" Integer [0x81 / 4] &[RM.inout(), IS], SETS;
    SubNumber "sub*" Integer [0x81 / 5] &[RM.inout(), IS], SETS;
    XorNumber "xor*" Integer [0x81 / 6] &[RM.inout(), IS], SETS;
    CompareNumber "cmp*" Integer [0x81 / 7] &[RM, IS], SETS;
    AddCarry "adc*" Integer [0x13] &[R.inout(), RM], CARRIES;
    SubCarry "sbb*" Integer [0x1b] &[R.inout(), RM], CARRIES;
    AddCarryNumber "adc*" Integer [0x81 / 2] &[RM.inout(), IS], CARRIES;
    SubCarryNumber "sbb*" Integer [0x81 / 3] &[RM.inout(), IS], CARRIES;
    Increment "inc*" Integer [0xff / 0] &[RM.inout()], SPOILS;
    Decrement "dec*" Integer [0xff / 1] &[RM.inout()], SPOILS;
    Test "test*" Integer [0x85] &[RM, R], SETS;
    TestNumber "test*" Integer [0xf7 / 0] &[RM, IZ], SETS;
    TestBit "bt*" Wide [0x0f 0xa3] &[RR, R], SETS;
    Not "not*" Integer [0xf7 / 2] &[RM.inout()], NONE;
    Negate "neg*" Integer [0xf7 / 3] &[RM.inout()], SETS;
    Multiply "imul*" Wide [0x0f 0xaf] &[R.inout(), RM], SETS;
    MultiplyNumber "imul*" Wide [0x69] &[R.out(), RM, IS], SETS;
    MultiplyUnsignedWide "mul*" Integer [0xf7 / 4] &[RM], SETS;
    MultiplySignedWide "imul*" Integer [0xf7 / 5] &[RM], SETS;
    DivideUnsigned "div*" Integer [0xf7 / 6] &[RM], SPOILS.union(PINNED);
    DivideSigned "idiv*" Integer [0xf7 / 7] &[RM], SPOILS.union(PINNED);
    RotateLeft "rol*" Integer [0xd3 / 0] &[RM.inout(), CL], SPOILS;
    RotateRight "ror*" Integer [0xd3 / 1] &[RM.inout(), CL], SPOILS;
    ShiftLeft "shl*" Integer [0xd3 / 4] &[RM.inout(), CL], SPOILS;
    ShiftRight "shr*" Integer [0xd3 / 5] &[RM.inout(), CL], SPOILS;
    ShiftSigned "sar*" Integer [0xd3 / 7] &[RM.inout(), CL], SPOILS;
    RotateLeftBy "rol*" Integer [0xc1 / 0] &[RM.inout(), IB], SPOILS;
    RotateRightBy "ror*" Integer [0xc1 / 1] &[RM.inout(), IB], SPOILS;
    ShiftLeftBy "shl*" Integer [0xc1 / 4] &[RM.inout(), IB], SPOILS;
    ShiftRightBy "shr*" Integer [0xc1 / 5] &[RM.inout(), IB], SPOILS;
    ShiftSignedBy "sar*" Integer [0xc1 / 7] &[RM.inout(), IB], SPOILS;
    FunnelLeft "shld*" Wide [0x0f 0xa5] &[RM.inout(), R, CL], SPOILS;
    FunnelRight "shrd*" Wide [0x0f 0xad] &[RM.inout(), R, CL], SPOILS;
    FunnelLeftBy "shld*" Wide [0x0f 0xa4] &[RM.inout(), R, IB], SPOILS;
    FunnelRightBy "shrd*" Wide [0x0f 0xac] &[RM.inout(), R, IB], SPOILS;
    SwapBytes "bswap*" Long [0x0f 0xc8] &[OP.inout()], NONE;
    ScanForward "bsf*" Wide [0x0f 0xbc] &[R.out(), RM], SETS;
    ScanReverse "bsr*" Wide [0x0f 0xbd] &[R.out(), RM], SETS;
    CountOnes "popcnt*" Wide [0xf3 0x0f 0xb8] &[R.out(), RM], SPOILS;
    CountTrailing "tzcnt*" Wide [0xf3 0x0f 0xbc] &[R.out(), RM], SPOILS;
    CountLeading "lzcnt*" Wide [0xf3 0x0f 0xbd] &[R.out(), RM], SPOILS;
    AndNot "andn*" Long [0x0f 0x38 0xf2] &[R.out(), VEX, RM], SPOILS;
    ClearLowest "blsr*" Long [0x0f 0x38 0xf3 / 1] &[VEX.out(), RM], SPOILS;
    ShiftLeftAny "shlx*" Long [0x66 0x0f 0x38 0xf7] &[R.out(), RM, VEX], NONE;
    ShiftRightAny "shrx*" Long [0xf2 0x0f 0x38 0xf7] &[R.out(), RM, VEX], NONE;
    ShiftSignedAny "sarx*" Long [0xf3 0x0f 0x38 0xf7] &[R.out(), RM, VEX], NONE;

    Exchange "xchg*" Integer [0x87] &[M.inout(), R.inout()], PINNED;
    LockedAdd "lock xadd*" Integer [0xf0 0x0f 0xc1] &[M.inout(), R.inout()], ATOMIC;
    LockedExchangeIf "lock cmpxchg*" Integer [0xf0 0x0f 0xb1] &[M.inout(), R], ATOMIC;
    LockedExchangePairIf "lock cmpxchg16b" Quad [0xf0 0x0f 0xc7 / 1] &[M.inout()], ATOMIC;
    Fence "mfence" Plain [0x0f 0xae 0xf0] &[], PINNED.union(Effects::STORES);

    FloatLoad "mov*" Scalar [0x0f 0x10] &[F.out(), M], NONE;
    FloatStore "mov*" Scalar [0x0f 0x11] &[M.out(), F], NONE;
    FloatMerge "mov*" Scalar [0x0f 0x10] &[V.inout(), FR], NONE;
    FloatFromBits "mov*" Lane [0x66 0x0f 0x6e] &[F.out(), RR], NONE;
    FloatToBits "mov*" Lane [0x66 0x0f 0x7e] &[RR.out(), F], NONE;
    FloatRoot "sqrt*" Scalar [0x0f 0x51] &[F.out(), FM], NONE;
    FloatAdd "add*" Scalar [0x0f 0x58] &[F.inout(), FM], NONE;
    FloatMultiply "mul*" Scalar [0x0f 0x59] &[F.inout(), FM], NONE;
    FloatSub "sub*" Scalar [0x0f 0x5c] &[F.inout(), FM], NONE;
    FloatMin "min*" Scalar [0x0f 0x5d] &[F.inout(), FM], NONE;
    FloatDivide "div*" Scalar [0x0f 0x5e] &[F.inout(), FM], NONE;
    FloatMax "max*" Scalar [0x0f 0x5f] &[F.inout(), FM], NONE;
    FloatMask "cmp*" Scalar [0x0f 0xc2] &[F.inout(), FM, IB], NONE;
    CompareFloat "ucomiss" Plain [0x0f 0x2e] &[F, FM], SETS;
    CompareDouble "ucomisd" Plain [0x66 0x0f 0x2e] &[F, FM], SETS;
    FloatToDouble "cvtss2sd" Plain [0xf3 0x0f 0x5a] &[F.out(), FM], NONE;
    DoubleToFloat "cvtsd2ss" Plain [0xf2 0x0f 0x5a] &[F.out(), FM], NONE;
    IntegerToFloat "cvtsi2ss*" Long [0xf3 0x0f 0x2a] &[F.out(), RM], NONE;
    IntegerToDouble "cvtsi2sd*" Long [0xf2 0x0f 0x2a] &[F.out(), RM], NONE;
    FloatToInteger "cvttss2si" Long [0xf3 0x0f 0x2c] &[R.out(), FM], NONE;
    DoubleToInteger "cvttsd2si" Long [0xf2 0x0f 0x2c] &[R.out(), FM], NONE;
    RoundFloat "roundss" Plain [0x66 0x0f 0x3a 0x0a] &[F.out(), FM, IB], NONE;
    RoundDouble "roundsd" Plain [0x66 0x0f 0x3a 0x0b] &[F.out(), FM, IB], NONE;

    VectorMove "movaps" Plain [0x0f 0x28] &[V.out(), VM], NONE;
    VectorLoad "movups" Plain [0x0f 0x10] &[V.out(), M], NONE;
    VectorStore "movups" Plain [0x0f 0x11] &[M.out(), V], NONE;
    VectorZeros "xorps" Plain [0x0f 0x57] &[Arg::new(Field::Both, Kind::Vector).out()], NONE;
    VectorOnes "pcmpeqd" Plain [0x66 0x0f 0x76] &[Arg::new(Field::Both, Kind::Vector).out()], NONE;
    VectorAnd "andps" Plain [0x0f 0x54] COMBINE, NONE;
    VectorAndNot "andnps" Plain [0x0f 0x55] COMBINE, NONE;
    VectorOr "orps" Plain [0x0f 0x56] COMBINE, NONE;
    VectorXor "xorps" Plain [0x0f 0x57] COMBINE, NONE;
    PackedRoot "sqrt*" Packed [0x0f 0x51] &[V.out(), VM], NONE;
    PackedAdd "add*" Packed [0x0f 0x58] COMBINE, NONE;
    PackedMultiply "mul*" Packed [0x0f 0x59] COMBINE, NONE;
    PackedSub "sub*" Packed [0x0f 0x5c] COMBINE, NONE;
    PackedMin "min*" Packed [0x0f 0x5d] COMBINE, NONE;
    PackedDivide "div*" Packed [0x0f 0x5e] COMBINE, NONE;
    PackedMax "max*" Packed [0x0f 0x5f] COMBINE, NONE;
    PackedMask "cmp*" Packed [0x0f 0xc2] &[V.inout(), VM, IB], NONE;
    PackedShuffle "shuf*" Packed [0x0f 0xc6] &[V.inout(), VM, IB], NONE;
    PackedFromIntegers "cvtdq2ps" Plain [0x0f 0x5b] &[V.out(), VM], NONE;
    PackedToIntegers "cvttps2dq" Plain [0xf3 0x0f 0x5b] &[V.out(), VM], NONE;
    Add8 "paddb" Plain [0x66 0x0f 0xfc] COMBINE, NONE;
    Add16 "paddw" Plain [0x66 0x0f 0xfd] COMBINE, NONE;
    Add32 "paddd" Plain [0x66 0x0f 0xfe] COMBINE, NONE;
    Add64 "paddq" Plain [0x66 0x0f 0xd4] COMBINE, NONE;
    Sub8 "psubb" Plain [0x66 0x0f 0xf8] COMBINE, NONE;
    Sub16 "psubw" Plain [0x66 0x0f 0xf9] COMBINE, NONE;
    Sub32 "psubd" Plain [0x66 0x0f 0xfa] COMBINE, NONE;
    Sub64 "psubq" Plain [0x66 0x0f 0xfb] COMBINE, NONE;
    AddSigned8 "paddsb" Plain [0x66 0x0f 0xec] COMBINE, NONE;
    AddSigned16 "paddsw" Plain [0x66 0x0f 0xed] COMBINE, NONE;
    AddUnsigned8 "paddusb" Plain [0x66 0x0f 0xdc] COMBINE, NONE;
    AddUnsigned16 "paddusw" Plain [0x66 0x0f 0xdd] COMBINE, NONE;
    SubSigned8 "psubsb" Plain [0x66 0x0f 0xe8] COMBINE, NONE;
    SubSigned16 "psubsw" Plain [0x66 0x0f 0xe9] COMBINE, NONE;
    SubUnsigned8 "psubusb" Plain [0x66 0x0f 0xd8] COMBINE, NONE;
    SubUnsigned16 "psubusw" Plain [0x66 0x0f 0xd9] COMBINE, NONE;
    Multiply16 "pmullw" Plain [0x66 0x0f 0xd5] COMBINE, NONE;
    Multiply32 "pmulld" Plain [0x66 0x0f 0x38 0x40] COMBINE, NONE;
    MultiplyEven32 "pmuludq" Plain [0x66 0x0f 0xf4] COMBINE, NONE;
    MinUnsigned8 "pminub" Plain [0x66 0x0f 0xda] COMBINE, NONE;
    MinUnsigned16 "pminuw" Plain [0x66 0x0f 0x38 0x3a] COMBINE, NONE;
    MinUnsigned32 "pminud" Plain [0x66 0x0f 0x38 0x3b] COMBINE, NONE;
    MaxUnsigned8 "pmaxub" Plain [0x66 0x0f 0xde] COMBINE, NONE;
    MaxUnsigned16 "pmaxuw" Plain [0x66 0x0f 0x38 0x3e] COMBINE, NONE;
    MaxUnsigned32 "pmaxud" Plain [0x66 0x0f 0x38 0x3f] COMBINE, NONE;
    MinSigned8 "pminsb" Plain [0x66 0x0f 0x38 0x38] COMBINE, NONE;
    MinSigned16 "pminsw" Plain [0x66 0x0f 0xea] COMBINE, NONE;
    MinSigned32 "pminsd" Plain [0x66 0x0f 0x38 0x39] COMBINE, NONE;
    MaxSigned8 "pmaxsb" Plain [0x66 0x0f 0x38 0x3c] COMBINE, NONE;
    MaxSigned16 "pmaxsw" Plain [0x66 0x0f 0xee] COMBINE, NONE;
    MaxSigned32 "pmaxsd" Plain [0x66 0x0f 0x38 0x3d] COMBINE, NONE;
    Equal8 "pcmpeqb" Plain [0x66 0x0f 0x74] COMBINE, NONE;
    Equal16 "pcmpeqw" Plain [0x66 0x0f 0x75] COMBINE, NONE;
    Equal32 "pcmpeqd" Plain [0x66 0x0f 0x76] COMBINE, NONE;
    Equal64 "pcmpeqq" Plain [0x66 0x0f 0x38 0x29] COMBINE, NONE;
    Greater8 "pcmpgtb" Plain [0x66 0x0f 0x64] COMBINE, NONE;
    Greater16 "pcmpgtw" Plain [0x66 0x0f 0x65] COMBINE, NONE;
    Greater32 "pcmpgtd" Plain [0x66 0x0f 0x66] COMBINE, NONE;
    Greater64 "pcmpgtq" Plain [0x66 0x0f 0x38 0x37] COMBINE, NONE;
    Left16 "psllw" Plain [0x66 0x0f 0x71 / 6] &[VR.inout(), IB], NONE;
    Left32 "pslld" Plain [0x66 0x0f 0x72 / 6] &[VR.inout(), IB], NONE;
    Left64 "psllq" Plain [0x66 0x0f 0x73 / 6] &[VR.inout(), IB], NONE;
    Right16 "psrlw" Plain [0x66 0x0f 0x71 / 2] &[VR.inout(), IB], NONE;
    Right32 "psrld" Plain [0x66 0x0f 0x72 / 2] &[VR.inout(), IB], NONE;
    Right64 "psrlq" Plain [0x66 0x0f 0x73 / 2] &[VR.inout(), IB], NONE;
    RightSigned16 "psraw" Plain [0x66 0x0f 0x71 / 4] &[VR.inout(), IB], NONE;
    RightSigned32 "psrad" Plain [0x66 0x0f 0x72 / 4] &[VR.inout(), IB], NONE;
    RightBytes "psrldq" Plain [0x66 0x0f 0x73 / 3] &[VR.inout(), IB], NONE;
    LeftBytes "pslldq" Plain [0x66 0x0f 0x73 / 7] &[VR.inout(), IB], NONE;
    WeaveLow8 "punpcklbw" Plain [0x66 0x0f 0x60] COMBINE, NONE;
    WeaveLow16 "punpcklwd" Plain [0x66 0x0f 0x61] COMBINE, NONE;
    WeaveLow32 "punpckldq" Plain [0x66 0x0f 0x62] COMBINE, NONE;
    WeaveLow64 "punpcklqdq" Plain [0x66 0x0f 0x6c] COMBINE, NONE;
    WeaveHigh8 "punpckhbw" Plain [0x66 0x0f 0x68] COMBINE, NONE;
    WeaveHigh16 "punpckhwd" Plain [0x66 0x0f 0x69] COMBINE, NONE;
    WeaveHigh32 "punpckhdq" Plain [0x66 0x0f 0x6a] COMBINE, NONE;
    WeaveHigh64 "punpckhqdq" Plain [0x66 0x0f 0x6d] COMBINE, NONE;
    PackSigned16 "packsswb" Plain [0x66 0x0f 0x63] COMBINE, NONE;
    PackSigned32 "packssdw" Plain [0x66 0x0f 0x6b] COMBINE, NONE;
    PackUnsigned16 "packuswb" Plain [0x66 0x0f 0x67] COMBINE, NONE;
    Shuffle8 "pshufb" Plain [0x66 0x0f 0x38 0x00] COMBINE, NONE;
    ShuffleLow16 "pshuflw" Plain [0xf2 0x0f 0x70] &[V.out(), VM, IB], NONE;
    ShuffleHigh16 "pshufhw" Plain [0xf3 0x0f 0x70] &[V.out(), VM, IB], NONE;
    Shuffle32 "pshufd" Plain [0x66 0x0f 0x70] &[V.out(), VM, IB], NONE;
    Insert8 "pinsrb" Plain [0x66 0x0f 0x3a 0x20] &[V.inout(), RM.of(4), IB], NONE;
    Insert16 "pinsrw" Plain [0x66 0x0f 0xc4] &[V.inout(), RM.of(4), IB], NONE;
    InsertLane "pinsr*" Lane [0x66 0x0f 0x3a 0x22] &[V.inout(), RM, IB], NONE;
    Extract16 "pextrw" Plain [0x66 0x0f 0xc5] &[R.of(4).out(), VR, IB], NONE;
    MultiplyPairs16 "pmaddwd" Plain [0x66 0x0f 0xf5] COMBINE, NONE;
    Left16Any "psllw" Plain [0x66 0x0f 0xf1] COMBINE, NONE;
    Left32Any "pslld" Plain [0x66 0x0f 0xf2] COMBINE, NONE;
    Left64Any "psllq" Plain [0x66 0x0f 0xf3] COMBINE, NONE;
    Right16Any "psrlw" Plain [0x66 0x0f 0xd1] COMBINE, NONE;
    Right32Any "psrld" Plain [0x66 0x0f 0xd2] COMBINE, NONE;
    Right64Any "psrlq" Plain [0x66 0x0f 0xd3] COMBINE, NONE;
    RightSigned16Any "psraw" Plain [0x66 0x0f 0xe1] COMBINE, NONE;
    RightSigned32Any "psrad" Plain [0x66 0x0f 0xe2] COMBINE, NONE;
    SignBits "movmsk*" Packed [0x0f 0x50] &[R.of(4).out(), VR], NONE;
    Average8 "pavgb" Plain [0x66 0x0f 0xe0] COMBINE, NONE;
    Average16 "pavgw" Plain [0x66 0x0f 0xe3] COMBINE, NONE;
    DoublesToIntegers "cvttpd2dq" Plain [0x66 0x0f 0xe6] &[V.out(), VM], NONE;
    IntegersToDoubles "cvtdq2pd" Plain [0xf3 0x0f 0xe6] &[V.out(), VM], NONE;
    DoublesToFloats "cvtpd2ps" Plain [0x66 0x0f 0x5a] &[V.out(), VM], NONE;
    FloatsToDoubles "cvtps2pd" Plain [0x0f 0x5a] &[V.out(), VM], NONE;
    SignBits8 "pmovmskb" Plain [0x66 0x0f 0xd7] &[R.of(4).out(), VR], NONE;

    X87LoadFloat "flds" Plain [0xd9 / 0] &[M], PINNED;
    X87LoadDouble "fldl" Plain [0xdd / 0] &[M], PINNED;
    X87Load "fldt" Plain [0xdb / 5] &[M], PINNED;
    X87LoadInteger "fildll" Plain [0xdf / 5] &[M], PINNED;
    X87StoreFloat "fstps" Plain [0xd9 / 3] &[M.out()], PINNED;
    X87StoreDouble "fstpl" Plain [0xdd / 3] &[M.out()], PINNED;
    X87Store "fstpt" Plain [0xdb / 7] &[M.out()], PINNED;
    X87StoreInteger "fistpll" Plain [0xdf / 7] &[M.out()], PINNED;
    X87LoadControl "fldcw" Plain [0xd9 / 5] &[M], PINNED;
    X87StoreControl "fnstcw" Plain [0xd9 / 7] &[M.out()], PINNED;
    X87Add "faddp" Plain [0xde 0xc1] &[ST1, ST], PINNED;
    X87Multiply "fmulp" Plain [0xde 0xc9] &[ST1, ST], PINNED;
    X87Sub "fsubrp" Plain [0xde 0xe9] &[ST1, ST], PINNED;
    X87Divide "fdivrp" Plain [0xde 0xf9] &[ST1, ST], PINNED;
    X87Negate "fchs" Plain [0xd9 0xe0] &[], PINNED;
    X87Absolute "fabs" Plain [0xd9 0xe1] &[], PINNED;
    X87Root "fsqrt" Plain [0xd9 0xfa] &[], PINNED;
    X87Compare "fucomip" Plain [0xdf 0xe9] &[ST, ST1], PINNED.union(SETS);
    X87Drop "fstp" Plain [0xdd 0xd8] &[named("%st(0)")], PINNED;
}
