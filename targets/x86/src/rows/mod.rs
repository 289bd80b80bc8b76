//! The instruction table. A row has a name, a mnemonic, a sizing, its bytes with any `/digit`, its arguments, and its
//! effects. A row for vector registers also says what each of its encodings needs: the legacy one, VEX, and EVEX.
//!
//! Each file of rows is a macro that hands them on to the next, so that all end up in one [`Code`].

#[macro_use]
mod shapes;
#[macro_use]
mod avx512;
#[macro_use]
mod float;
mod general;
#[macro_use]
mod integer;

use irkit_codegen::machine::Effects;
use shapes::*;

use crate::forms::Forms;
use crate::table::{Access, Arg, Field, Kind, Row, Sizing};

macro_rules! rows {
    (
        [$($name:ident $mnemonic:literal $sizing:ident [$($byte:literal)* $(/ $digit:literal)?] $args:expr, $effects:expr;)*]
        $({$(
            $vector:ident $text:literal $lanes:ident [$($code:literal)* $(/ $extension:literal)?] $shape:expr,
            $legacy:ident $vex:ident $evex:expr $(, $more:expr)?;
        )*})*
    ) => {
        irkit_codegen::define_rows! {
            Row;
            $($name => Row::new($mnemonic, Sizing::$sizing, &[$($byte),*], 0 $(+ $digit)?, $args, $effects),)*
            $($(
                $vector => Row::new($text, Sizing::$lanes, &[$($code),*], 0 $(+ $extension)?, &[], NONE$(.union($more))?)
                    .in_forms($shape, Forms { legacy: $legacy, vex: $vex, evex: $evex }),
            )*)*
        }
    };
}

/// Rows that only assembly text can name.
macro_rules! text_rows {
    ($($mnemonic:literal $sizing:ident [$($byte:literal)* $(/ $digit:literal)?] $args:expr;)*) => {
        &[$(Row::new($mnemonic, Sizing::$sizing, &[$($byte),*], 0 $(+ $digit)?, $args, NONE),)*]
    };
}
use text_rows;

/// Every row that is one instruction.
pub fn all_rows() -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(|row| !row.opcode.is_empty()).chain(general::ROWS).chain(general::X87)
}

float_rows! { integer_rows avx512_rows rows [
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

    Pause "pause" Plain [0xf3 0x90] &[], BARRIER;
    ReadTimeStampAndCore "rdtscp" Plain [0x0f 0x01 0xf9] &[], BARRIER;
    ReadExtendedControl "xgetbv" Plain [0x0f 0x01 0xd0] &[], PINNED;
    LoadFence "lfence" Plain [0x0f 0xae 0xe8] &[], BARRIER;
    StoreFence "sfence" Plain [0x0f 0xae 0xf8] &[], BARRIER;
    EndMmx "emms" Plain [0x0f 0x77] &[], PINNED;
    Random "rdrand*" Wide [0x0f 0xc7 / 6] &[RR.out()], ATOMIC;
    RandomSeed "rdseed*" Wide [0x0f 0xc7 / 7] &[RR.out()], ATOMIC;
    Checksum8 "crc32b" Plain [0xf2 0x0f 0x38 0xf0] &[R.of(4).inout(), RM.of(1)], NONE;
    Checksum16 "crc32w" Short [0xf2 0x0f 0x38 0xf1] &[R.of(4).inout(), RM], NONE;
    Checksum "crc32*" Long [0xf2 0x0f 0x38 0xf1] &[R.inout(), RM], NONE;
    Flush "clflush" Plain [0x0f 0xae / 7] &[M], BARRIER;
    FlushUnordered "clflushopt" Plain [0x66 0x0f 0xae / 7] &[M], BARRIER;
    WriteBack "clwb" Plain [0x66 0x0f 0xae / 6] &[M], BARRIER;
    Deposit "pdep*" Long [0xf2 0x0f 0x38 0xf5] &[R.out(), VEX, RM], NONE;
    ExtractBits "pext*" Long [0xf3 0x0f 0x38 0xf5] &[R.out(), VEX, RM], NONE;
    ExtractField "bextr*" Long [0x0f 0x38 0xf7] &[R.out(), RM, VEX], SPOILS;
    ClearHighBits "bzhi*" Long [0x0f 0x38 0xf5] &[R.out(), RM, VEX], SPOILS;
    SaveFloatState "fxsave" Plain [0x0f 0xae / 0] &[M], BARRIER;
    SaveFloatState64 "fxsave64" Quad [0x0f 0xae / 0] &[M], BARRIER;
] }
