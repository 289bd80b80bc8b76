//! The instruction table: for each row its text, its bits, its sizes, its fields and its effects. The loads and stores
//! are in [`memory`](crate::memory).

use irkit_codegen::isa::rows::Access::*;
use irkit_codegen::machine::Effects;

use crate::fields::Field::{self, *};
use crate::fields::Shape::{Lane, Paired, Scalar, ScalarOf, Vector, VectorOf, WideScalar};
use crate::fields::{ABOVE_BYTE, LOW_BYTE, Row, SHORT};
use crate::names::{BARRIERS, PREFETCHES, SYSTEM_REGISTERS, WRITABLE_REGISTERS};
use crate::operands::*;
use crate::registers::VECTOR;

const TAKEN: [Field; 2] = [BitsStart { inserts: false }, BitsWidth { inserts: false }];
const PUT: [Field; 2] = [BitsStart { inserts: true }, BitsWidth { inserts: true }];
/// The flags that a conditional compare leaves if it is not made, and the number that it compares with.
const OTHERWISE: Field = Field::Number { at: 0, bits: 4, is_signed: false, origin: LOW_BYTE };
const SMALL: Field = Field::Number { at: 16, bits: 5, is_signed: false, origin: ABOVE_BYTE };
const FAR: Field = Distance { at: 0, bits: 26 };
const NEAR: Field = Distance { at: 5, bits: 19 };

const QUAD: Sizes = &[(16, 0)];
const SIGNED: Sizes = ACCESS.split_at(3).0;
const VECTOR_ACCESS: Sizes = &[(1, 0), (2, 0), (4, 0), (8, 0), (16, 0)];
const IN_MEMORY: Sizes =
    &[(1 | SHORT, 0), (1, 1 << 30), (2, 1 << 30 | 1 << 10), (4, 1 << 30 | 2 << 10), (8, 1 << 30 | 3 << 10)];

macro_rules! rows {
    ($($name:ident $syntax:literal $bits:literal $(& $listed:tt)? $($sizes:ident)? [$($field:expr),*] $(, $effects:expr)?;)*) => {
        irkit_codegen::define_rows! { Row; $($name => Row {
            syntax: $syntax,
            bits: $bits,
            fields: &[$($field),*],
            sizes: $(&$listed)? $($sizes)?,
            effects: Effects::empty()$(.union($effects))?,
        },)* }
    };
}

impl Code {
    /// Of a row whose forms are listed in a row.
    pub fn shifted(self) -> Code {
        CODES[self as usize + 1]
    }

    pub fn with_number(self) -> Code {
        CODES[self as usize + 2]
    }

    pub fn extended(self) -> Code {
        CODES[self as usize + 3]
    }

    /// Of a row that is followed by its twin: the unsigned one, the long one, or the opposite.
    #[inline]
    pub fn next_if(self, is_twin: bool) -> Code {
        CODES[self as usize + usize::from(is_twin)]
    }
}

rows! {
    // Sequences, which `emit` writes out. The accesses take an address, and are those of `memory`.
    Number "mov" 0 WX [D];
    FloatNumber "fmov" 0 HSD [FD];
    Locate "add" 0 LONG [D];
    SymbolAddress "adrp" 0 LONG [D];
    FloatLiteral "ldr" 0 HSD [FD], LOADS;
    VectorLiteral "ldr" 0 QUAD [VD], LOADS;
    Load "ldr" 0 ACCESS [D], LOADS;
    LoadSigned "ldrs" 0 SIGNED [D], LOADS;
    LoadFloat "ldr" 0 HSD [FD], LOADS;
    LoadVector "ldr" 0 VECTOR_ACCESS [VD], LOADS;
    Store "str" 0 ACCESS [T], STORES;
    StoreZero "str" 0 ACCESS [], STORES;
    StoreFloat "str" 0 HSD [FT], STORES;
    StoreVector "str" 0 VECTOR_ACCESS [VT], STORES;
    AsVector "mov" 0 PLAIN [VD, FN];
    AsFloat "mov" 0 PLAIN [FD, VN];
    SetStack "mov" 0 LONG [T], PINNED;
    ProbeDownTo "probe" 0 LONG [T], PINNED.union(Effects::CLOBBERS_FLAGS);
    ThreadOffset "tlsdesc" 0 PLAIN [], CALLS;
    ThreadAddress "add" 0 LONG [D];
    UpdateLoop "ldxr" 0 ACCESS [EARLY, BASE, M], ORDERED.union(Effects::CLOBBERS_FLAGS);
    ExchangeLoop "ldxr" 0 ACCESS [EARLY, BASE, M, M], ORDERED.union(SETS);
    ExchangePairLoop "ldxp" 0 LONG [EARLY, EARLY, BASE, M, M, M, M], ORDERED.union(SETS);
    TailCall "b" 0 PLAIN [], LEAVES;
    TailCallIndirect "br" 0 PLAIN [XT], LEAVES;

    // Moves
    Move "mov %0, %1" 0x2a00_03e0 WX [D, M];
    MoveStack "mov %0, %1" 0x1100_0000 WX [D_OR_SP, N_OR_SP];
    MoveNumber "mov %0, %1" 0x1200_0000 WX [D, Movable];
    Keep "movk %0, %1, lsl %2" 0x7280_0000 WX [KEPT, number(5, 16), HalfShift];
    KeepLow "movk %0, %1" 0x7280_0000 WX [KEPT, number(5, 16)];
    MoveZeroing "movz %0, %1, lsl %2" 0x5280_0000 WX [D, number(5, 16), HalfShift];
    MoveZeroingLow "movz %0, %1" 0x5280_0000 WX [D, number(5, 16)];
    MoveInverse "movn %0, %1, lsl %2" 0x1280_0000 WX [D, number(5, 16), HalfShift];
    MoveInverseLow "movn %0, %1" 0x1280_0000 WX [D, number(5, 16)];
    Page "adrp %0, %1" 0x9000_0000 LONG [D, Address { scale: 12 }];
    Near "adr %0, %1" 0x1000_0000 LONG [D, Address { scale: 0 }];

    // Sums. Each has four forms in a row: of registers, with a shift, with a number, and with an extension.
    Add "add %0, %1, %2" 0x0b00_0000 WX [D, N, M];
    AddShifted "add %0, %1, %2, %3" 0x0b00_0000 WX [D, N, M, SHIFT];
    AddNumber "add %0, %1, %2" 0x1100_0000 WX [D_OR_SP, N_OR_SP, Arithmetic];
    AddExtended "add %0, %1, %2, %3" 0x0b20_0000 WX [D_OR_SP, N_OR_SP, WM, Extension];
    Adds "adds %0, %1, %2" 0x2b00_0000 WX [D, N, M], SETS;
    AddsShifted "adds %0, %1, %2, %3" 0x2b00_0000 WX [D, N, M, SHIFT], SETS;
    AddsNumber "adds %0, %1, %2" 0x3100_0000 WX [D, N_OR_SP, Arithmetic], SETS;
    AddsExtended "adds %0, %1, %2, %3" 0x2b20_0000 WX [D, N_OR_SP, WM, Extension], SETS;
    Sub "sub %0, %1, %2" 0x4b00_0000 WX [D, N, M];
    SubShifted "sub %0, %1, %2, %3" 0x4b00_0000 WX [D, N, M, SHIFT];
    SubNumber "sub %0, %1, %2" 0x5100_0000 WX [D_OR_SP, N_OR_SP, Arithmetic];
    SubExtended "sub %0, %1, %2, %3" 0x4b20_0000 WX [D_OR_SP, N_OR_SP, WM, Extension];
    Subs "subs %0, %1, %2" 0x6b00_0000 WX [D, N, M], SETS;
    SubsShifted "subs %0, %1, %2, %3" 0x6b00_0000 WX [D, N, M, SHIFT], SETS;
    SubsNumber "subs %0, %1, %2" 0x7100_0000 WX [D, N_OR_SP, Arithmetic], SETS;
    SubsExtended "subs %0, %1, %2, %3" 0x6b20_0000 WX [D, N_OR_SP, WM, Extension], SETS;
    Compare "cmp %0, %1" 0x6b00_001f WX [N, M], SETS;
    CompareShifted "cmp %0, %1, %2" 0x6b00_001f WX [N, M, SHIFT], SETS;
    CompareNumber "cmp %0, %1" 0x7100_001f WX [N_OR_SP, Arithmetic], SETS;
    CompareExtended "cmp %0, %1, %2" 0x6b20_001f WX [N_OR_SP, WM, Extension], SETS;
    CompareNegated "cmn %0, %1" 0x2b00_001f WX [N, M], SETS;
    CompareNegatedShifted "cmn %0, %1, %2" 0x2b00_001f WX [N, M, SHIFT], SETS;
    CompareNegatedNumber "cmn %0, %1" 0x3100_001f WX [N_OR_SP, Arithmetic], SETS;
    CompareNegatedExtended "cmn %0, %1, %2" 0x2b20_001f WX [N_OR_SP, WM, Extension], SETS;

    // Logic, with the first three of those forms
    And "and %0, %1, %2" 0x0a00_0000 WX [D, N, M];
    AndShifted "and %0, %1, %2, %3" 0x0a00_0000 WX [D, N, M, ANY_SHIFT];
    AndNumber "and %0, %1, %2" 0x1200_0000 WX [D_OR_SP, N, Logical];
    Or "orr %0, %1, %2" 0x2a00_0000 WX [D, N, M];
    OrShifted "orr %0, %1, %2, %3" 0x2a00_0000 WX [D, N, M, ANY_SHIFT];
    OrNumber "orr %0, %1, %2" 0x3200_0000 WX [D_OR_SP, N, Logical];
    Xor "eor %0, %1, %2" 0x4a00_0000 WX [D, N, M];
    XorShifted "eor %0, %1, %2, %3" 0x4a00_0000 WX [D, N, M, ANY_SHIFT];
    XorNumber "eor %0, %1, %2" 0x5200_0000 WX [D_OR_SP, N, Logical];
    Ands "ands %0, %1, %2" 0x6a00_0000 WX [D, N, M], SETS;
    AndsShifted "ands %0, %1, %2, %3" 0x6a00_0000 WX [D, N, M, ANY_SHIFT], SETS;
    AndsNumber "ands %0, %1, %2" 0x7200_0000 WX [D, N, Logical], SETS;
    Test "tst %0, %1" 0x6a00_001f WX [N, M], SETS;
    TestShifted "tst %0, %1, %2" 0x6a00_001f WX [N, M, ANY_SHIFT], SETS;
    TestNumber "tst %0, %1" 0x7200_001f WX [N, Logical], SETS;

    // With the first two
    AndNot "bic %0, %1, %2" 0x0a20_0000 WX [D, N, M];
    AndNotShifted "bic %0, %1, %2, %3" 0x0a20_0000 WX [D, N, M, ANY_SHIFT];
    OrNot "orn %0, %1, %2" 0x2a20_0000 WX [D, N, M];
    OrNotShifted "orn %0, %1, %2, %3" 0x2a20_0000 WX [D, N, M, ANY_SHIFT];
    XorNot "eon %0, %1, %2" 0x4a20_0000 WX [D, N, M];
    XorNotShifted "eon %0, %1, %2, %3" 0x4a20_0000 WX [D, N, M, ANY_SHIFT];
    Negate "neg %0, %1" 0x4b00_03e0 WX [D, M];
    NegateShifted "neg %0, %1, %2" 0x4b00_03e0 WX [D, M, SHIFT];
    Not "mvn %0, %1" 0x2a20_03e0 WX [D, M];
    NotShifted "mvn %0, %1, %2" 0x2a20_03e0 WX [D, M, ANY_SHIFT];

    // Other arithmetic
    AddHigh "add %0, %1, %2, lsl #12" 0x1140_0000 WX [D_OR_SP, N_OR_SP, number(10, 12)];
    SubHigh "sub %0, %1, %2, lsl #12" 0x5140_0000 WX [D_OR_SP, N_OR_SP, number(10, 12)];
    AddToStack "add %0, %1, %2" 0x8b20_6000 LONG [D_OR_SP, N_OR_SP, M];
    SubFromStack "sub %0, %1, %2" 0xcb20_6000 LONG [D_OR_SP, N_OR_SP, M];
    CompareStack "cmp %0, %1" 0xeb20_601f LONG [N_OR_SP, M], SETS;
    AddCarry "adc %0, %1, %2" 0x1a00_0000 WX [D, N, M], READS;
    AddsCarry "adcs %0, %1, %2" 0x3a00_0000 WX [D, N, M], BOTH;
    SubCarry "sbc %0, %1, %2" 0x5a00_0000 WX [D, N, M], READS;
    SubsCarry "sbcs %0, %1, %2" 0x7a00_0000 WX [D, N, M], BOTH;
    Multiply "mul %0, %1, %2" 0x1b00_7c00 WX [D, N, M];
    MultiplyAdd "madd %0, %1, %2, %3" 0x1b00_0000 WX [D, N, M, A];
    MultiplySub "msub %0, %1, %2, %3" 0x1b00_8000 WX [D, N, M, A];
    SignedProduct "smull %0, %1, %2" 0x9b20_7c00 LONG [XD, WN, WM];
    SignedProductAdd "smaddl %0, %1, %2, %3" 0x9b20_0000 LONG [XD, WN, WM, XA];
    UnsignedProduct "umull %0, %1, %2" 0x9ba0_7c00 LONG [XD, WN, WM];
    UnsignedProductAdd "umaddl %0, %1, %2, %3" 0x9ba0_0000 LONG [XD, WN, WM, XA];
    SignedHigh "smulh %0, %1, %2" 0x9b40_7c00 LONG [D, N, M];
    UnsignedHigh "umulh %0, %1, %2" 0x9bc0_7c00 LONG [D, N, M];
    SignedDivide "sdiv %0, %1, %2" 0x1ac0_0c00 WX [D, N, M];
    UnsignedDivide "udiv %0, %1, %2" 0x1ac0_0800 WX [D, N, M];

    // Shifts and bit fields
    ShiftLeft "lsl %0, %1, %2" 0x1ac0_2000 WX [D, N, M];
    ShiftRight "lsr %0, %1, %2" 0x1ac0_2400 WX [D, N, M];
    ShiftSigned "asr %0, %1, %2" 0x1ac0_2800 WX [D, N, M];
    Rotate "ror %0, %1, %2" 0x1ac0_2c00 WX [D, N, M];
    ShiftLeftBy "lsl %0, %1, %2" 0x5300_0000 WXN [D, N, Left];
    ShiftRightBy "lsr %0, %1, %2" 0x5300_0000 WXN [D, N, Right];
    ShiftSignedBy "asr %0, %1, %2" 0x1300_0000 WXN [D, N, Right];
    RotateBy "ror %0, %1, %2" 0x1380_0000 WXN [D, NM, Rotation];
    Extract "extr %0, %1, %2, %3" 0x1380_0000 WXN [D, N, M, Rotation];
    Field "ubfx %0, %1, %2, %3" 0x5300_0000 WXN [D, N, TAKEN[0], TAKEN[1]];
    SignedField "sbfx %0, %1, %2, %3" 0x1300_0000 WXN [D, N, TAKEN[0], TAKEN[1]];
    Place "ubfiz %0, %1, %2, %3" 0x5300_0000 WXN [D, N, PUT[0], PUT[1]];
    SignedPlace "sbfiz %0, %1, %2, %3" 0x1300_0000 WXN [D, N, PUT[0], PUT[1]];
    Insert "bfi %0, %1, %2, %3" 0x3300_0000 WXN [KEPT, N, PUT[0], PUT[1]];
    InsertLow "bfxil %0, %1, %2, %3" 0x3300_0000 WXN [KEPT, N, TAKEN[0], TAKEN[1]];
    SignByte "sxtb %0, %1" 0x1300_1c00 WXN [D, WN];
    SignHalf "sxth %0, %1" 0x1300_3c00 WXN [D, WN];
    SignWord "sxtw %0, %1" 0x9340_7c00 LONG [D, WN];
    ZeroByte "uxtb %0, %1" 0x5300_1c00 WORD [D, WN];
    ZeroHalf "uxth %0, %1" 0x5300_3c00 WORD [D, WN];
    ReverseBits "rbit %0, %1" 0x5ac0_0000 WX [D, N];
    SwapInHalves "rev16 %0, %1" 0x5ac0_0400 WX [D, N];
    SwapBytes "rev %0, %1" 0x5ac0_0800 &[(4, 0), (8, 0x8000_0400)] [D, N];
    LeadingZeros "clz %0, %1" 0x5ac0_1000 WX [D, N];
    LeadingSigns "cls %0, %1" 0x5ac0_1400 WX [D, N];
    CrcByte "crc32b %0, %1, %2" 0x1ac0_4000 WORD [WD, WN, WM];
    CrcHalf "crc32h %0, %1, %2" 0x1ac0_4400 WORD [WD, WN, WM];
    CrcWord "crc32w %0, %1, %2" 0x1ac0_4800 WORD [WD, WN, WM];
    CrcLong "crc32x %0, %1, %2" 0x9ac0_4c00 WORD [WD, WN, XM];
    CrcCByte "crc32cb %0, %1, %2" 0x1ac0_5000 WORD [WD, WN, WM];
    CrcCHalf "crc32ch %0, %1, %2" 0x1ac0_5400 WORD [WD, WN, WM];
    CrcCWord "crc32cw %0, %1, %2" 0x1ac0_5800 WORD [WD, WN, WM];
    CrcCLong "crc32cx %0, %1, %2" 0x9ac0_5c00 WORD [WD, WN, XM];

    // Conditions
    Select "csel %0, %1, %2, %3" 0x1a80_0000 WX [D, N, M, IF], READS;
    SelectPlusOne "csinc %0, %1, %2, %3" 0x1a80_0400 WX [D, N, M, IF], READS;
    SelectInverse "csinv %0, %1, %2, %3" 0x5a80_0000 WX [D, N, M, IF], READS;
    SelectNegated "csneg %0, %1, %2, %3" 0x5a80_0400 WX [D, N, M, IF], READS;
    SelectOrZero "csel %0, %1, wzr, %2" 0x1a9f_0000 WORD [D, N, IF], READS;
    SelectOrZeroLong "csel %0, %1, xzr, %2" 0x9a9f_0000 LONG [D, N, IF], READS;
    SelectOrOne "csinc %0, %1, wzr, %2" 0x1a9f_0400 WORD [D, N, IF], READS;
    SelectOrOneLong "csinc %0, %1, xzr, %2" 0x9a9f_0400 LONG [D, N, IF], READS;
    SelectOrOnes "csinv %0, %1, wzr, %2" 0x5a9f_0000 WORD [D, N, IF], READS;
    SelectOrOnesLong "csinv %0, %1, xzr, %2" 0xda9f_0000 LONG [D, N, IF], READS;
    Set "cset %0, %1" 0x1a9f_07e0 WX [D, UNLESS], READS;
    SetAll "csetm %0, %1" 0x5a9f_03e0 WX [D, UNLESS], READS;
    IncrementIf "cinc %0, %1, %2" 0x1a80_0400 WX [D, NM, UNLESS], READS;
    NegateIf "cneg %0, %1, %2" 0x5a80_0400 WX [D, NM, UNLESS], READS;
    CompareIf "ccmp %0, %1, %2, %3" 0x7a40_0000 WX [N, M, OTHERWISE, IF], BOTH;
    CompareNumberIf "ccmp %0, %1, %2, %3" 0x7a40_0800 WX [N, SMALL, OTHERWISE, IF], BOTH;
    CompareNegatedIf "ccmn %0, %1, %2, %3" 0x3a40_0800 WX [N, SMALL, OTHERWISE, IF], BOTH;

    // Branches. Each distance is its last field.
    Branch "b %0" 0x1400_0000 PLAIN [FAR], JUMPS;
    Call "bl %0" 0x9400_0000 PLAIN [FAR], CALLS;
    BranchIf "b.%0 %1" 0x5400_0000 PLAIN [Condition { at: 0, is_inverted: false }, NEAR], BRANCHES.union(READS);
    BranchIfZero "cbz %0, %1" 0x3400_0000 WX [T, NEAR], BRANCHES;
    BranchUnlessZero "cbnz %0, %1" 0x3500_0000 WX [T, NEAR], BRANCHES;
    BranchIfClear "tbz %0, %1, %2" 0x3600_0000 &[(4, 0), (8, 0)] [T, Bit, Distance { at: 5, bits: 14 }], BRANCHES;
    BranchIfSet "tbnz %0, %1, %2" 0x3700_0000 &[(4, 0), (8, 0)] [T, Bit, Distance { at: 5, bits: 14 }], BRANCHES;
    Jump "br %0" 0xd61f_0000 PLAIN [XN], JUMPS;
    CallIndirect "blr %0" 0xd63f_0000 PLAIN [XN], CALLS;
    Return "ret" 0xd65f_03c0 PLAIN [], LEAVES;
    ReturnTo "ret %0" 0xd65f_0000 PLAIN [XN], LEAVES;

    // The system
    Break "brk %0" 0xd420_0000 PLAIN [number(5, 16)], ORDERED;
    SystemCall "svc %0" 0xd400_0001 PLAIN [number(5, 16)], ORDERED;
    Halt "hlt %0" 0xd440_0000 PLAIN [number(5, 16)], ORDERED;
    Hint "hint %0" 0xd503_201f PLAIN [number(5, 7)], ORDERED;
    Nop "nop" 0xd503_201f PLAIN [], ORDERED;
    Yield "yield" 0xd503_203f PLAIN [], ORDERED;
    WaitForEvent "wfe" 0xd503_205f PLAIN [], ORDERED;
    WaitForInterrupt "wfi" 0xd503_207f PLAIN [], ORDERED;
    SendEvent "sev" 0xd503_209f PLAIN [], ORDERED;
    SendOwnEvent "sevl" 0xd503_20bf PLAIN [], ORDERED;
    StripLink "xpaclri" 0xd503_20ff PLAIN [], ORDERED;
    SpeculationBarrier "csdb" 0xd503_229f PLAIN [], ORDERED;
    SignLink "paciasp" 0xd503_233f PLAIN [], ORDERED;
    CheckLink "autiasp" 0xd503_23bf PLAIN [], ORDERED;
    CallTarget "bti c" 0xd503_245f PLAIN [], ORDERED;
    JumpTarget "bti j" 0xd503_249f PLAIN [], ORDERED;
    AnyTarget "bti jc" 0xd503_24df PLAIN [], ORDERED;
    Barrier "dmb %0" 0xd503_30bf PLAIN [Named { names: BARRIERS, at: 8 }], ORDERED;
    FullBarrier "dsb %0" 0xd503_309f PLAIN [Named { names: BARRIERS, at: 8 }], ORDERED;
    Synchronize "isb" 0xd503_3fdf PLAIN [], ORDERED;
    SynchronizeAll "isb sy" 0xd503_3fdf PLAIN [], ORDERED;
    ClearExclusive "clrex" 0xd503_3f5f PLAIN [], ORDERED;
    ReadSystem "mrs %0, %1" 0xd530_0000 LONG [D, Named { names: SYSTEM_REGISTERS, at: 5 }];
    WriteSystem "msr %0, %1" 0xd510_0000 LONG [Named { names: SYSTEM_REGISTERS.split_at(WRITABLE_REGISTERS).0, at: 5 }, T], ORDERED;
    Prefetch "prfm %0, [%1]" 0xf980_0000 LONG [Named { names: PREFETCHES, at: 0 }, BASE], PINNED;
    PrefetchAt "prfm %0, [%1, %2]" 0xf980_0000 LONG [Named { names: PREFETCHES, at: 0 }, BASE, Offset { is_pair: false }], PINNED;

    // Atomic accesses
    LoadAcquire "ldar%2 %0, [%1]" 0x08df_fc00 ACCESS [D, BASE, Width], ORDERED;
    StoreRelease "stlr%2 %0, [%1]" 0x089f_fc00 ACCESS [T, BASE, Width], ORDERED;
    Reserve "ldxr%2 %0, [%1]" 0x085f_7c00 ACCESS [D, BASE, Width], ORDERED;
    ReserveAcquire "ldaxr%2 %0, [%1]" 0x085f_fc00 ACCESS [D, BASE, Width], ORDERED;
    Commit "stxr%3 %0, %1, [%2]" 0x0800_7c00 ACCESS [written(WM, EarlyWrite), T, BASE, Width], ORDERED;
    CommitRelease "stlxr%3 %0, %1, [%2]" 0x0800_fc00 ACCESS [written(WM, EarlyWrite), T, BASE, Width], ORDERED;
    ReservePair "ldxp %0, %1, [%2]" 0xc87f_0000 LONG [D, written(A, Write), BASE], ORDERED;
    ReservePairAcquire "ldaxp %0, %1, [%2]" 0xc87f_8000 LONG [D, written(A, Write), BASE], ORDERED;
    CommitPair "stxp %0, %1, %2, [%3]" 0xc820_0000 LONG [written(WM, EarlyWrite), T, A, BASE], ORDERED;
    CommitPairRelease "stlxp %0, %1, %2, [%3]" 0xc820_8000 LONG [written(WM, EarlyWrite), T, A, BASE], ORDERED;
    ExchangeIf "cas%3 %0, %1, [%2]" 0x08a0_7c00 ACCESS [written(M, Modify), T, BASE, Ordering { acquires: 22, releases: 15 }], ORDERED;
    AtomicAdd "ldadd%3 %1, %0, [%2]" 0x3820_0000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicClear "ldclr%3 %1, %0, [%2]" 0x3820_1000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicXor "ldeor%3 %1, %0, [%2]" 0x3820_2000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicOr "ldset%3 %1, %0, [%2]" 0x3820_3000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicSignedMax "ldsmax%3 %1, %0, [%2]" 0x3820_4000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicSignedMin "ldsmin%3 %1, %0, [%2]" 0x3820_5000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicUnsignedMax "ldumax%3 %1, %0, [%2]" 0x3820_6000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicUnsignedMin "ldumin%3 %1, %0, [%2]" 0x3820_7000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;
    AtomicExchange "swp%3 %1, %0, [%2]" 0x3820_8000 ACCESS [D, M, BASE, UPDATE_ORDER], ORDERED;

    // Floats
    FloatMove "fmov %0, %1" 0x1e20_4000 SD [FD, FN];
    FloatAbsolute "fabs %0, %1" 0x1e20_c000 SD [FD, FN];
    FloatNegate "fneg %0, %1" 0x1e21_4000 SD [FD, FN];
    FloatRoot "fsqrt %0, %1" 0x1e21_c000 SD [FD, FN];
    FloatEven "frintn %0, %1" 0x1e24_4000 SD [FD, FN];
    FloatCeiling "frintp %0, %1" 0x1e24_c000 SD [FD, FN];
    FloatFloor "frintm %0, %1" 0x1e25_4000 SD [FD, FN];
    FloatTruncate "frintz %0, %1" 0x1e25_c000 SD [FD, FN];
    FloatRound "frinta %0, %1" 0x1e26_4000 SD [FD, FN];
    FloatExact "frintx %0, %1" 0x1e27_4000 SD [FD, FN];
    FloatNearby "frinti %0, %1" 0x1e27_c000 SD [FD, FN];
    FloatMultiply "fmul %0, %1, %2" 0x1e20_0800 SD [FD, FN, FM];
    FloatDivide "fdiv %0, %1, %2" 0x1e20_1800 SD [FD, FN, FM];
    FloatAdd "fadd %0, %1, %2" 0x1e20_2800 SD [FD, FN, FM];
    FloatSub "fsub %0, %1, %2" 0x1e20_3800 SD [FD, FN, FM];
    FloatMaximum "fmax %0, %1, %2" 0x1e20_4800 SD [FD, FN, FM];
    FloatMinimum "fmin %0, %1, %2" 0x1e20_5800 SD [FD, FN, FM];
    FloatMaxNumber "fmaxnm %0, %1, %2" 0x1e20_6800 SD [FD, FN, FM];
    FloatMinNumber "fminnm %0, %1, %2" 0x1e20_7800 SD [FD, FN, FM];
    FloatNegatedProduct "fnmul %0, %1, %2" 0x1e20_8800 SD [FD, FN, FM];
    FusedAdd "fmadd %0, %1, %2, %3" 0x1f00_0000 SD [FD, FN, FM, FA];
    FusedSub "fmsub %0, %1, %2, %3" 0x1f00_8000 SD [FD, FN, FM, FA];
    FusedNegatedAdd "fnmadd %0, %1, %2, %3" 0x1f20_0000 SD [FD, FN, FM, FA];
    FusedNegatedSub "fnmsub %0, %1, %2, %3" 0x1f20_8000 SD [FD, FN, FM, FA];
    FloatCompare "fcmp %0, %1" 0x1e20_2000 SD [FN, FM], SETS;
    FloatCompareZero "fcmp %0, #0.0" 0x1e20_2008 SD [FN], SETS;
    FloatSelect "fcsel %0, %1, %2, %3" 0x1e20_0c00 SD [FD, FN, FM, IF], READS;
    SmallFloatNumber "fmov %0, %1" 0x1e20_1000 SD [FD, SmallFloat];
    ToBits "fmov %0, %1" 0x1e26_0000 BITS [D, FN];
    FromBits "fmov %0, %1" 0x1e27_0000 BITS [FD, N];
    ToHalf "fcvt %0, %1" 0x1e23_c000 SD [written(float(ScalarOf(2), 0), Write), FN];
    ToSingle "fcvt %0, %1" 0x1e22_4000 &[(2, 3 << 22), (8, 1 << 22)] [written(float(ScalarOf(4), 0), Write), FN];
    ToDouble "fcvt %0, %1" 0x1e22_c000 &[(2, 3 << 22), (4, 0)] [written(float(ScalarOf(8), 0), Write), FN];
    FromSigned "scvtf %0, %1" 0x1e22_0000 SD [FD, WN];
    FromSignedLong "scvtf %0, %1" 0x9e22_0000 SD [FD, XN];
    FromUnsigned "ucvtf %0, %1" 0x1e23_0000 SD [FD, WN];
    FromUnsignedLong "ucvtf %0, %1" 0x9e23_0000 SD [FD, XN];
    ToSigned "fcvtzs %0, %1" 0x1e38_0000 SD [WD, FN];
    ToSignedLong "fcvtzs %0, %1" 0x9e38_0000 SD [XD, FN];
    ToUnsigned "fcvtzu %0, %1" 0x1e39_0000 SD [WD, FN];
    ToUnsignedLong "fcvtzu %0, %1" 0x9e39_0000 SD [XD, FN];
    ToNearest "fcvtas %0, %1" 0x1e24_0000 SD [WD, FN];
    ToNearestLong "fcvtas %0, %1" 0x9e24_0000 SD [XD, FN];

    // Vectors, by the mnemonics of Arm
    Vadd "add %0, %1, %2" 0x0e20_8400 LANES [VD, VN, VM];
    Vsub "sub %0, %1, %2" 0x2e20_8400 LANES [VD, VN, VM];
    Vmul "mul %0, %1, %2" 0x0e20_9c00 NARROW [VD, VN, VM];
    Vpmul "pmul %0, %1, %2" 0x2e20_9c00 BYTES [VD, VN, VM];
    Vcmtst "cmtst %0, %1, %2" 0x0e20_8c00 LANES [VD, VN, VM];
    Vcmeq "cmeq %0, %1, %2" 0x2e20_8c00 LANES [VD, VN, VM];
    Vcmgt "cmgt %0, %1, %2" 0x0e20_3400 LANES [VD, VN, VM];
    Vcmhi "cmhi %0, %1, %2" 0x2e20_3400 LANES [VD, VN, VM];
    Vcmge "cmge %0, %1, %2" 0x0e20_3c00 LANES [VD, VN, VM];
    Vcmhs "cmhs %0, %1, %2" 0x2e20_3c00 LANES [VD, VN, VM];
    Vaddp "addp %0, %1, %2" 0x0e20_bc00 LANES [VD, VN, VM];
    Vsqdmulh "sqdmulh %0, %1, %2" 0x0e20_b400 HALVES_OR_WORDS [VD, VN, VM];
    Vsqrdmulh "sqrdmulh %0, %1, %2" 0x2e20_b400 HALVES_OR_WORDS [VD, VN, VM];
    Vshadd "shadd %0, %1, %2" 0x0e20_0400 NARROW [VD, VN, VM];
    Vuhadd "uhadd %0, %1, %2" 0x2e20_0400 NARROW [VD, VN, VM];
    Vsqadd "sqadd %0, %1, %2" 0x0e20_0c00 LANES [VD, VN, VM];
    Vuqadd "uqadd %0, %1, %2" 0x2e20_0c00 LANES [VD, VN, VM];
    Vsrhadd "srhadd %0, %1, %2" 0x0e20_1400 NARROW [VD, VN, VM];
    Vurhadd "urhadd %0, %1, %2" 0x2e20_1400 NARROW [VD, VN, VM];
    Vshsub "shsub %0, %1, %2" 0x0e20_2400 NARROW [VD, VN, VM];
    Vuhsub "uhsub %0, %1, %2" 0x2e20_2400 NARROW [VD, VN, VM];
    Vsqsub "sqsub %0, %1, %2" 0x0e20_2c00 LANES [VD, VN, VM];
    Vuqsub "uqsub %0, %1, %2" 0x2e20_2c00 LANES [VD, VN, VM];
    Vsshl "sshl %0, %1, %2" 0x0e20_4400 LANES [VD, VN, VM];
    Vushl "ushl %0, %1, %2" 0x2e20_4400 LANES [VD, VN, VM];
    Vsqshl "sqshl %0, %1, %2" 0x0e20_4c00 LANES [VD, VN, VM];
    Vuqshl "uqshl %0, %1, %2" 0x2e20_4c00 LANES [VD, VN, VM];
    Vsrshl "srshl %0, %1, %2" 0x0e20_5400 LANES [VD, VN, VM];
    Vurshl "urshl %0, %1, %2" 0x2e20_5400 LANES [VD, VN, VM];
    Vsmax "smax %0, %1, %2" 0x0e20_6400 NARROW [VD, VN, VM];
    Vumax "umax %0, %1, %2" 0x2e20_6400 NARROW [VD, VN, VM];
    Vsmin "smin %0, %1, %2" 0x0e20_6c00 NARROW [VD, VN, VM];
    Vumin "umin %0, %1, %2" 0x2e20_6c00 NARROW [VD, VN, VM];
    Vsabd "sabd %0, %1, %2" 0x0e20_7400 NARROW [VD, VN, VM];
    Vuabd "uabd %0, %1, %2" 0x2e20_7400 NARROW [VD, VN, VM];
    Vsmaxp "smaxp %0, %1, %2" 0x0e20_a400 NARROW [VD, VN, VM];
    Vumaxp "umaxp %0, %1, %2" 0x2e20_a400 NARROW [VD, VN, VM];
    Vsminp "sminp %0, %1, %2" 0x0e20_ac00 NARROW [VD, VN, VM];
    Vuminp "uminp %0, %1, %2" 0x2e20_ac00 NARROW [VD, VN, VM];
    Vmla "mla %0, %1, %2" 0x0e20_9400 NARROW [VK, VN, VM];
    Vmls "mls %0, %1, %2" 0x2e20_9400 NARROW [VK, VN, VM];
    Vand "and %0, %1, %2" 0x0e20_1c00 BYTES [VD, VN, VM];
    Vbic "bic %0, %1, %2" 0x0e60_1c00 BYTES [VD, VN, VM];
    Vorr "orr %0, %1, %2" 0x0ea0_1c00 BYTES [VD, VN, VM];
    Vorn "orn %0, %1, %2" 0x0ee0_1c00 BYTES [VD, VN, VM];
    Veor "eor %0, %1, %2" 0x2e20_1c00 BYTES [VD, VN, VM];
    Vbsl "bsl %0, %1, %2" 0x2e60_1c00 BYTES [VK, VN, VM];
    Vbit "bit %0, %1, %2" 0x2ea0_1c00 BYTES [VK, VN, VM];
    Vbif "bif %0, %1, %2" 0x2ee0_1c00 BYTES [VK, VN, VM];
    Vmov "mov %0, %1" 0x0ea0_1c00 BYTES [VD, Register { shape: Vector, class: VECTOR, access: Read, at: 5, also: 16 }];
    Vfadd "fadd %0, %1, %2" 0x0e20_d400 FLOATS [VD, VN, VM];
    Vfsub "fsub %0, %1, %2" 0x0ea0_d400 FLOATS [VD, VN, VM];
    Vfmul "fmul %0, %1, %2" 0x2e20_dc00 FLOATS [VD, VN, VM];
    Vfdiv "fdiv %0, %1, %2" 0x2e20_fc00 FLOATS [VD, VN, VM];
    Vfmaxnm "fmaxnm %0, %1, %2" 0x0e20_c400 FLOATS [VD, VN, VM];
    Vfminnm "fminnm %0, %1, %2" 0x0ea0_c400 FLOATS [VD, VN, VM];
    Vfmax "fmax %0, %1, %2" 0x0e20_f400 FLOATS [VD, VN, VM];
    Vfmin "fmin %0, %1, %2" 0x0ea0_f400 FLOATS [VD, VN, VM];
    Vfcmeq "fcmeq %0, %1, %2" 0x0e20_e400 FLOATS [VD, VN, VM];
    Vfcmge "fcmge %0, %1, %2" 0x2e20_e400 FLOATS [VD, VN, VM];
    Vfcmgt "fcmgt %0, %1, %2" 0x2ea0_e400 FLOATS [VD, VN, VM];
    Vfaddp "faddp %0, %1, %2" 0x2e20_d400 FLOATS [VD, VN, VM];
    Vfabd "fabd %0, %1, %2" 0x2ea0_d400 FLOATS [VD, VN, VM];
    Vfmaxp "fmaxp %0, %1, %2" 0x2e20_f400 FLOATS [VD, VN, VM];
    Vfminp "fminp %0, %1, %2" 0x2ea0_f400 FLOATS [VD, VN, VM];
    Vfrecps "frecps %0, %1, %2" 0x0e20_fc00 FLOATS [VD, VN, VM];
    Vfrsqrts "frsqrts %0, %1, %2" 0x0ea0_fc00 FLOATS [VD, VN, VM];
    Vfmla "fmla %0, %1, %2" 0x0e20_cc00 FLOATS [VK, VN, VM];
    Vfmls "fmls %0, %1, %2" 0x0ea0_cc00 FLOATS [VK, VN, VM];
    Vrev64 "rev64 %0, %1" 0x0e20_0800 NARROW [VD, VN];
    Vrev32 "rev32 %0, %1" 0x2e20_0800 BYTES_OR_HALVES [VD, VN];
    Vrev16 "rev16 %0, %1" 0x0e20_1800 BYTES [VD, VN];
    Vcls "cls %0, %1" 0x0e20_4800 NARROW [VD, VN];
    Vclz "clz %0, %1" 0x2e20_4800 NARROW [VD, VN];
    Vcnt "cnt %0, %1" 0x0e20_5800 BYTES [VD, VN];
    Vmvn "mvn %0, %1" 0x2e20_5800 BYTES [VD, VN];
    Vrbit "rbit %0, %1" 0x2e60_5800 BYTES [VD, VN];
    Vabs "abs %0, %1" 0x0e20_b800 LANES [VD, VN];
    Vneg "neg %0, %1" 0x2e20_b800 LANES [VD, VN];
    Vsqabs "sqabs %0, %1" 0x0e20_7800 LANES [VD, VN];
    Vsqneg "sqneg %0, %1" 0x2e20_7800 LANES [VD, VN];
    Vfrintn "frintn %0, %1" 0x0e21_8800 FLOATS [VD, VN];
    Vfrinta "frinta %0, %1" 0x2e21_8800 FLOATS [VD, VN];
    Vfrintm "frintm %0, %1" 0x0e21_9800 FLOATS [VD, VN];
    Vfrintx "frintx %0, %1" 0x2e21_9800 FLOATS [VD, VN];
    Vfrintp "frintp %0, %1" 0x0ea1_8800 FLOATS [VD, VN];
    Vfrintz "frintz %0, %1" 0x0ea1_9800 FLOATS [VD, VN];
    Vfrinti "frinti %0, %1" 0x2ea1_9800 FLOATS [VD, VN];
    Vfcvtns "fcvtns %0, %1" 0x0e21_a800 FLOATS [VD, VN];
    Vfcvtzs "fcvtzs %0, %1" 0x0ea1_b800 FLOATS [VD, VN];
    Vfcvtzu "fcvtzu %0, %1" 0x2ea1_b800 FLOATS [VD, VN];
    Vscvtf "scvtf %0, %1" 0x0e21_d800 FLOATS [VD, VN];
    Vucvtf "ucvtf %0, %1" 0x2e21_d800 FLOATS [VD, VN];
    Vfrecpe "frecpe %0, %1" 0x0ea1_d800 FLOATS [VD, VN];
    Vfrsqrte "frsqrte %0, %1" 0x2ea1_d800 FLOATS [VD, VN];
    Vfabs "fabs %0, %1" 0x0ea0_f800 FLOATS [VD, VN];
    Vfneg "fneg %0, %1" 0x2ea0_f800 FLOATS [VD, VN];
    Vfsqrt "fsqrt %0, %1" 0x2ea1_f800 FLOATS [VD, VN];
    VcmeqZero "cmeq %0, %1, #0" 0x0e20_9800 LANES [VD, VN];
    VcmltZero "cmlt %0, %1, #0" 0x0e20_a800 LANES [VD, VN];
    VcmgtZero "cmgt %0, %1, #0" 0x0e20_8800 LANES [VD, VN];
    VcmgeZero "cmge %0, %1, #0" 0x2e20_8800 LANES [VD, VN];
    Vsaddlp "saddlp %0, %1" 0x0e20_2800 NARROW [written(vector(Paired, 0), Write), VN];
    Vsqxtn "sqxtn %0, %1" 0x0e21_4800 LOWER [VD, WIDE_N];
    Vsaddlv "saddlv %0, %1" 0x0e30_3800 ACROSS [written(vector(WideScalar, 0), Write), VN];
    Vsmaxv "smaxv %0, %1" 0x0e30_a800 ACROSS [written(vector(Scalar, 0), Write), VN];
    Vsminv "sminv %0, %1" 0x0e31_a800 ACROSS [written(vector(Scalar, 0), Write), VN];
    Vsaddl "saddl %0, %1, %2" 0x0e20_0000 LOWER [WIDE_D, VN, VM];
    Vsaddl2 "saddl2 %0, %1, %2" 0x0e20_0000 UPPER [WIDE_D, VN, VM];
    Vssubl "ssubl %0, %1, %2" 0x0e20_2000 LOWER [WIDE_D, VN, VM];
    Vssubl2 "ssubl2 %0, %1, %2" 0x0e20_2000 UPPER [WIDE_D, VN, VM];
    Vsmull "smull %0, %1, %2" 0x0e20_c000 LOWER [WIDE_D, VN, VM];
    Vsmull2 "smull2 %0, %1, %2" 0x0e20_c000 UPPER [WIDE_D, VN, VM];
    Vsmlal "smlal %0, %1, %2" 0x0e20_8000 LOWER [WIDE_K, VN, VM];
    Vsmlal2 "smlal2 %0, %1, %2" 0x0e20_8000 UPPER [WIDE_K, VN, VM];
    Vsshr "sshr %0, %1, %2" 0x0f00_0400 SHIFTED [VD, VN, LanesRight];
    Vssra "ssra %0, %1, %2" 0x0f00_1400 SHIFTED [VK, VN, LanesRight];
    Vsshll "sshll %0, %1, %2" 0x0f00_a400 SHIFTED_LOWER [WIDE_D, VN, LanesLeft];
    Vsdot "sdot %0, %1, %2" 0x0e80_9400 &[(4, 1 << 30)] [VK, vector(VectorOf(1), 5), vector(VectorOf(1), 16)];
    Vuaddlp "uaddlp %0, %1" 0x2e20_2800 NARROW [written(vector(Paired, 0), Write), VN];
    Vuqxtn "uqxtn %0, %1" 0x2e21_4800 LOWER [VD, WIDE_N];
    Vuaddlv "uaddlv %0, %1" 0x2e30_3800 ACROSS [written(vector(WideScalar, 0), Write), VN];
    Vumaxv "umaxv %0, %1" 0x2e30_a800 ACROSS [written(vector(Scalar, 0), Write), VN];
    Vuminv "uminv %0, %1" 0x2e31_a800 ACROSS [written(vector(Scalar, 0), Write), VN];
    Vuaddl "uaddl %0, %1, %2" 0x2e20_0000 LOWER [WIDE_D, VN, VM];
    Vuaddl2 "uaddl2 %0, %1, %2" 0x2e20_0000 UPPER [WIDE_D, VN, VM];
    Vusubl "usubl %0, %1, %2" 0x2e20_2000 LOWER [WIDE_D, VN, VM];
    Vusubl2 "usubl2 %0, %1, %2" 0x2e20_2000 UPPER [WIDE_D, VN, VM];
    Vumull "umull %0, %1, %2" 0x2e20_c000 LOWER [WIDE_D, VN, VM];
    Vumull2 "umull2 %0, %1, %2" 0x2e20_c000 UPPER [WIDE_D, VN, VM];
    Vumlal "umlal %0, %1, %2" 0x2e20_8000 LOWER [WIDE_K, VN, VM];
    Vumlal2 "umlal2 %0, %1, %2" 0x2e20_8000 UPPER [WIDE_K, VN, VM];
    Vushr "ushr %0, %1, %2" 0x2f00_0400 SHIFTED [VD, VN, LanesRight];
    Vusra "usra %0, %1, %2" 0x2f00_1400 SHIFTED [VK, VN, LanesRight];
    Vushll "ushll %0, %1, %2" 0x2f00_a400 SHIFTED_LOWER [WIDE_D, VN, LanesLeft];
    Vudot "udot %0, %1, %2" 0x2e80_9400 &[(4, 1 << 30)] [VK, vector(VectorOf(1), 5), vector(VectorOf(1), 16)];
    Vsshll2 "sshll2 %0, %1, %2" 0x0f00_a400 SHIFTED_UPPER [WIDE_D, VN, LanesLeft];
    Vushll2 "ushll2 %0, %1, %2" 0x2f00_a400 SHIFTED_UPPER [WIDE_D, VN, LanesLeft];
    Vxtn "xtn %0, %1" 0x0e21_2800 LOWER [VD, WIDE_N];
    Vsqxtun "sqxtun %0, %1" 0x2e21_2800 LOWER [VD, WIDE_N];
    Vfcvtn "fcvtn %0, %1" 0x0e61_6800 &[(4 | SHORT, 0)] [VD, WIDE_N];
    Vfcvtl "fcvtl %0, %1" 0x0e61_7800 &[(4 | SHORT, 0)] [WIDE_D, VN];
    Vaddv "addv %0, %1" 0x0e31_b800 ACROSS [written(vector(Scalar, 0), Write), VN];
    VaddPair "addp %0, %1" 0x5ef1_b800 LONG [written(vector(Scalar, 0), Write), VN];
    Vshl "shl %0, %1, %2" 0x0f00_5400 SHIFTED [VD, VN, LanesLeft];
    Vsli "sli %0, %1, %2" 0x2f00_5400 SHIFTED [VK, VN, LanesLeft];
    Vsri "sri %0, %1, %2" 0x2f00_4400 SHIFTED [VK, VN, LanesRight];
    Vshrn "shrn %0, %1, %2" 0x0f00_8400 SHIFTED_LOWER [VD, WIDE_N, LanesRight];
    Vuzp1 "uzp1 %0, %1, %2" 0x0e00_1800 LANES [VD, VN, VM];
    Vtrn1 "trn1 %0, %1, %2" 0x0e00_2800 LANES [VD, VN, VM];
    Vzip1 "zip1 %0, %1, %2" 0x0e00_3800 LANES [VD, VN, VM];
    Vuzp2 "uzp2 %0, %1, %2" 0x0e00_5800 LANES [VD, VN, VM];
    Vtrn2 "trn2 %0, %1, %2" 0x0e00_6800 LANES [VD, VN, VM];
    Vzip2 "zip2 %0, %1, %2" 0x0e00_7800 LANES [VD, VN, VM];
    Vext "ext %0, %1, %2, %3" 0x6e00_0000 ONLY_BYTES [VD, VN, VM, number(11, 4)];
    Vtbl "tbl %0, { %1 }, %2" 0x0e00_0000 BYTES [VD, vector(VectorOf(1), 5), VM];
    Vtbx "tbx %0, { %1 }, %2" 0x0e00_1000 BYTES [VK, vector(VectorOf(1), 5), VM];
    Vld1 "ld1 { %0 }, [%1]" 0x0c40_7000 IN_MEMORY [VD, BASE], LOADS;
    Vst1 "st1 { %0 }, [%1]" 0x0c00_7000 IN_MEMORY [VT, BASE], STORES;

    // Lanes
    FillBytes "movi %0, %1" 0x0f00_e400 BYTES [VD, Byte];
    FillSmall "movi %0, %1" 0x4f00_0400 &[(2, 1 << 15), (4, 0)] [VD, Byte];
    Clear "movi %0, #0" 0x6f00_e400 LONG [VD];
    ClearFloat "movi %0, #0" 0x2f00_e400 LONG [FD];
    Fill "dup %0, %1" 0x0e00_0c00 FILLED [VD, N];
    FillWithLane "dup %0, %1[%2]" 0x0e00_0400 FILLED [VD, LANE_N, INDEX];
    FillWithFloat "dup %0, %1[0]" 0x0e00_0400 FILLED [VD, float(Lane, 5)];
    PutNumber "mov %0[%2], %1" 0x4e00_1c00 PICKED [LANE_K, N, INDEX];
    PutFloat "mov %0[%2], %1[0]" 0x6e00_0400 PICKED [LANE_K, float(Lane, 5), INDEX];
    PutLane "mov %0[%2], %1[%3]" 0x6e00_0400 PICKED [LANE_K, LANE_N, LaneIndex { at: 17, origin: LOW_BYTE }, LaneIndex { at: 11, origin: ABOVE_BYTE }];
    TakeNumber "umov %0, %1[%2]" 0x0e00_3c00 MOVED [D, LANE_N, INDEX];
    TakeFloat "mov %0, %1[%2]" 0x5e00_0400 PICKED [FD, LANE_N, INDEX];
    VectorFromBits "fmov %0, %1" 0x1e27_0000 BITS [written(vector(Scalar, 0), Write), N];

    // Cryptography
    Vaese "aese %0, %1" 0x4e28_4800 ONLY_BYTES [VK, VN];
    Vaesd "aesd %0, %1" 0x4e28_5800 ONLY_BYTES [VK, VN];
    Vaesmc "aesmc %0, %1" 0x4e28_6800 ONLY_BYTES [VD, VN];
    Vaesimc "aesimc %0, %1" 0x4e28_7800 ONLY_BYTES [VD, VN];
    Vsha1c "sha1c %0, %1, %2" 0x5e00_0000 WORD [QK, vector(Scalar, 5), VM];
    Vsha1p "sha1p %0, %1, %2" 0x5e00_1000 WORD [QK, vector(Scalar, 5), VM];
    Vsha1m "sha1m %0, %1, %2" 0x5e00_2000 WORD [QK, vector(Scalar, 5), VM];
    Vsha1h "sha1h %0, %1" 0x5e28_0800 WORD [written(vector(Scalar, 0), Write), vector(Scalar, 5)];
    Vsha1su0 "sha1su0 %0, %1, %2" 0x5e00_3000 WORD [VK, VN, VM];
    Vsha1su1 "sha1su1 %0, %1" 0x5e28_1800 WORD [VK, VN];
    Vsha256h "sha256h %0, %1, %2" 0x5e00_4000 WORD [QK, QN, VM];
    Vsha256h2 "sha256h2 %0, %1, %2" 0x5e00_5000 WORD [QK, QN, VM];
    Vsha256su0 "sha256su0 %0, %1" 0x5e28_2800 WORD [VK, VN];
    Vsha256su1 "sha256su1 %0, %1, %2" 0x5e00_6000 WORD [VK, VN, VM];
    Vsha512h "sha512h %0, %1, %2" 0xce60_8000 LONG [QK, QN, VM];
    Vsha512h2 "sha512h2 %0, %1, %2" 0xce60_8400 LONG [QK, QN, VM];
    Vsha512su0 "sha512su0 %0, %1" 0xcec0_8000 LONG [VK, VN];
    Vsha512su1 "sha512su1 %0, %1, %2" 0xce60_8800 LONG [VK, VN, VM];
    Veor3 "eor3 %0, %1, %2, %3" 0xce00_0000 ONLY_BYTES [VD, VN, VM, VA];
    Vbcax "bcax %0, %1, %2, %3" 0xce20_0000 ONLY_BYTES [VD, VN, VM, VA];
    Vrax1 "rax1 %0, %1, %2" 0xce60_8c00 LONG [VD, VN, VM];
    Vxar "xar %0, %1, %2, %3" 0xce80_0000 LONG [VD, VN, VM, number(10, 6)];
    Vpmull "pmull %0, %1, %2" 0x0e20_e000 &[(1 | SHORT, 0), (8 | SHORT, 3 << 22)] [WIDE_D, VN, VM];
    Vpmull2 "pmull2 %0, %1, %2" 0x4e20_e000 &[(1, 0), (8, 3 << 22)] [WIDE_D, VN, VM];
}
