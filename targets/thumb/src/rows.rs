//! The instruction table: name, mnemonic, syntax, bits, registers, immediate, flags, effects and narrow forms.
//!
//! Registers are named as in ARM's manual, by their fields `Rd`, `Rn`, `Rm` and `Rt`. A final `D` means a destination.

use irkit_codegen::machine::Effects;

use crate::assembly::names::Names;
use crate::immediate::Immediate::{self, *};
use crate::table::{Arg, Field, Row, SEQUENCE, Setting, Width};

const fn read(field: Field) -> Arg {
    Arg { field, is_written: false }
}

const fn written(arg: Arg) -> Arg {
    Arg { is_written: true, ..arg }
}

const N: Arg = read(Field::Core(16));
const M: Arg = read(Field::Core(0));
const T: Arg = read(Field::Core(12));
const T2: Arg = read(Field::Core(8));
const MM: Arg = read(Field::Twice);
const D: Arg = written(T2);
const ND: Arg = written(N);
const MD: Arg = written(M);
const TD: Arg = written(T);

// In 16 bits: low registers and any registers, by their first bit.
const L0: Arg = read(Field::Low(0));
const L3: Arg = read(Field::Low(3));
const L6: Arg = read(Field::Low(6));
const L8: Arg = read(Field::Low(8));
const H0: Arg = read(Field::Split);
const H3: Arg = read(Field::Core(3));
const LD: Arg = written(L0);
const LD8: Arg = written(L8);
const HD: Arg = written(H0);
const SAME: Arg = read(Field::First);
const STACK: Arg = read(Field::Stack);

// VFP registers: of the instruction's size, single and double.
const VT: Arg = read(Field::Float { at: 12, fifth: 22, width: Width::Sized });
const VN: Arg = read(Field::Float { at: 16, fifth: 7, width: Width::Sized });
const VM: Arg = read(Field::Float { at: 0, fifth: 5, width: Width::Sized });
const SN: Arg = read(Field::Float { at: 16, fifth: 7, width: Width::Single });
const SM: Arg = read(Field::Float { at: 0, fifth: 5, width: Width::Single });
const DM: Arg = read(Field::Float { at: 0, fifth: 5, width: Width::Double });
const VD: Arg = written(VT);
const SD: Arg = written(read(Field::Float { at: 12, fifth: 22, width: Width::Single }));
const DD: Arg = written(read(Field::Float { at: 12, fifth: 22, width: Width::Double }));
const SND: Arg = written(SN);
const DMD: Arg = written(DM);

const BYTES_3: Immediate = Unsigned { at: 6, bits: 3, scale: 0 };
const BYTES_5: Immediate = Unsigned { at: 6, bits: 5, scale: 0 };
const HALVES_5: Immediate = Unsigned { at: 6, bits: 5, scale: 1 };
const WORDS_5: Immediate = Unsigned { at: 6, bits: 5, scale: 2 };
const WORDS_7: Immediate = Unsigned { at: 0, bits: 7, scale: 2 };
const BYTES_8: Immediate = Unsigned { at: 0, bits: 8, scale: 0 };
const WORDS_8: Immediate = Unsigned { at: 0, bits: 8, scale: 2 };
const BYTES_12: Immediate = Unsigned { at: 0, bits: 12, scale: 0 };
/// The shift of an index.
const SCALE: Immediate = Unsigned { at: 4, bits: 2, scale: 0 };
const BARRIERS: Immediate = Named(Names::Barriers);
const WHOLE_SYSTEM: Immediate = Named(Names::WholeSystem);
const INTERRUPTS: Immediate = Named(Names::Interrupts);
const FLOAT_STATUS: Immediate = Named(Names::FloatStatus);
const STATUS: Immediate = Named(Names::Status);
const STATUS_FIELDS: Immediate = Named(Names::StatusFields);
const SPECIAL: Immediate = Named(Names::Special);
const SPECIAL_FIELDS: Immediate = Named(Names::SpecialFields);

const READS: Effects = Effects::READS_FLAGS;
const LOADS: Effects = Effects::LOADS;
const STORES: Effects = Effects::STORES;
const PINNED: Effects = Effects::PINNED;
const ATOMIC: Effects = PINNED.union(LOADS).union(STORES).union(Effects::CLOBBERS_FLAGS);
const CALL: Effects = Effects::CALL.union(LOADS).union(STORES);
const JUMPS: Effects = Effects::BRANCH.union(Effects::ENDS_BLOCK);
const LEAVES: Effects = Effects::RETURNS.union(Effects::ENDS_BLOCK);

macro_rules! rows {
    ($(
        $name:ident $mnemonic:literal $syntax:literal $bits:tt [$($arg:ident)*] $immediate:ident, $setting:ident
        $(, $effects:expr)? $(=> $($narrow:ident)+)?;
    )*) => {
        irkit_codegen::define_rows! { Row; $($name => Row {
            mnemonic: $mnemonic,
            syntax: $syntax,
            bits: $bits,
            args: &[$($arg),*],
            immediate: $immediate,
            setting: Setting::$setting,
            effects: Effects::empty()$(.union($effects))?,
            narrow: &[$($(Code::$narrow),+)?],
        },)* }
    };
}

impl Code {
    /// The form of a load or store of a core register for a negative offset.
    pub fn below(self) -> Code {
        CODES[self as usize + 1]
    }

    /// Its form for an index.
    pub fn indexed(self) -> Code {
        CODES[self as usize + 2]
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Code::And | Code::Or | Code::Xor | Code::Add | Code::AddCarry | Code::Multiply)
    }
}

rows! {
    // Sequences, which `emit` writes out.
    Number "number" "" SEQUENCE [D] Any, Never;
    Locate "locate" "" SEQUENCE [D] Any, Never;
    SymbolAddress "address" "" SEQUENCE [D] None, Never;
    FloatConstant "constant" "" SEQUENCE [VD] Any, Never;
    SetIf "set-if" "" SEQUENCE [D] None, Never, READS;
    FramePointer "frame-pointer" "" SEQUENCE [D] None, Never;
    SetStack "set-stack" "" SEQUENCE [M] None, Never, PINNED;
    GrowStack "grow-stack" "" SEQUENCE [M] None, Never, PINNED;
    JumpThroughTable "jump-through-table" "" SEQUENCE [M] None, Never, JUMPS;
    AtomicUpdate "atomic-update" "" SEQUENCE [D D N M] Any, Never, ATOMIC;
    ExchangeIf "exchange-if" "" SEQUENCE [D N M M] None, Always, ATOMIC;
    ExchangePairIf "exchange-pair-if" "" SEQUENCE [D D N M M M M] None, Always, ATOMIC;
    Return "return" "" SEQUENCE [] None, Never, LEAVES;
    TailCall "tail-call" "" SEQUENCE [] None, Never, LEAVES;
    TailCallIndirect "tail-call" "" SEQUENCE [M] None, Never, LEAVES;

    Call "bl?" "%t" 0xf000_d000 [] Branch25, Never, CALL;
    CallIndirect "blx?" "%0" 0x4780 [H3] None, Never, CALL;
    JumpExchanging "bx?" "%0" 0x4700 [H3] None, Never;
    JumpIndirect "mov" "pc, %0" 0x4687 [H3] None, Never, JUMPS;
    Branch "b.w" "%t" 0xf000_9000 [] Branch25, Never;
    BranchIf "b?.w" "%t" 0xf000_8000 [] Branch21, Never, READS.union(Effects::BRANCH);
    Branch16 "b.n" "%t" 0xe000 [] Branch12, Never;
    BranchIf16 "b?.n" "%t" 0xd000 [] Branch9, Never;
    SkipIfZero "cbz" "%0, %t" 0xb100 [L0] Skip, Never;
    SkipUnlessZero "cbnz" "%0, %t" 0xb900 [L0] Skip, Never;
    ByteTable "tbb" "[pc, %0]" 0xe8df_f000 [M] None, Never;
    HalfTable "tbh" "[pc, %0, lsl #1]" 0xe8df_f010 [M] None, Never;
    AddToPc "add" "pc, %0" 0x4487 [H3] None, Never;
    AddPc "add" "%0, pc" 0x4478 [HD] None, Never;
    IfThen "it" "" 0xbf00 [] Conditions, Never;
    Nop "nop?" "" 0xbf00 [] None, Never;
    Trap "udf" "#254" 0xdefe [] None, Never, PINNED;
    Breakpoint "bkpt" "#0" 0xbe00 [] None, Never, PINNED;
    Barrier "dmb" "ish" 0xf3bf_8f5b [] None, Never, PINNED;
    SystemBarrier "dmb" "sy" 0xf3bf_8f5f [] None, Never, PINNED;
    ThreadPointer "mrc?" "p15, #0, %0, c13, c0, #3" 0xee1d_0f70 [TD] None, Never;
    Prefetch "pld?" "[%0]" 0xf890_f000 [N] None, Never, PINNED;

    And "and*?.w" "%0, %1, %2%s" 0xea00_0000 [D N M] Shifted, Optional => And16;
    AndNumber "and*?" "%0, %1, %i" 0xf000_0000 [D N] Modified, Optional;
    Clear "bic*?.w" "%0, %1, %2%s" 0xea20_0000 [D N M] Shifted, Optional => Clear16;
    ClearNumber "bic*?" "%0, %1, %i" 0xf020_0000 [D N] Modified, Optional;
    Or "orr*?.w" "%0, %1, %2%s" 0xea40_0000 [D N M] Shifted, Optional => Or16;
    OrNumber "orr*?" "%0, %1, %i" 0xf040_0000 [D N] Modified, Optional;
    OrNot "orn*?" "%0, %1, %2%s" 0xea60_0000 [D N M] Shifted, Optional;
    OrNotNumber "orn*?" "%0, %1, %i" 0xf060_0000 [D N] Modified, Optional;
    Xor "eor*?.w" "%0, %1, %2%s" 0xea80_0000 [D N M] Shifted, Optional => Xor16;
    XorNumber "eor*?" "%0, %1, %i" 0xf080_0000 [D N] Modified, Optional;
    Add "add*?.w" "%0, %1, %2%s" 0xeb00_0000 [D N M] Shifted, Optional => Add16 AddHigh16;
    AddNumber "add*?.w" "%0, %1, %i" 0xf100_0000 [D N] Modified, Optional => AddNumber3 AddNumber8 AddStack16 RaiseStack16;
    AddCarry "adc*?.w" "%0, %1, %2%s" 0xeb40_0000 [D N M] Shifted, Optional, READS => AddCarry16;
    AddCarryNumber "adc*?" "%0, %1, %i" 0xf140_0000 [D N] Modified, Optional, READS;
    SubCarry "sbc*?.w" "%0, %1, %2%s" 0xeb60_0000 [D N M] Shifted, Optional, READS => SubCarry16;
    SubCarryNumber "sbc*?" "%0, %1, %i" 0xf160_0000 [D N] Modified, Optional, READS;
    Sub "sub*?.w" "%0, %1, %2%s" 0xeba0_0000 [D N M] Shifted, Optional => Sub16;
    SubNumber "sub*?.w" "%0, %1, %i" 0xf1a0_0000 [D N] Modified, Optional => SubNumber3 SubNumber8 LowerStack16;
    SubFrom "rsb*?" "%0, %1, %2%s" 0xebc0_0000 [D N M] Shifted, Optional;
    SubFromNumber "rsb*?.w" "%0, %1, %i" 0xf1c0_0000 [D N] Modified, Optional => Negate16;
    AddWide "addw?" "%0, %1, %i" 0xf200_0000 [D N] Plain12, Never;
    SubWide "subw?" "%0, %1, %i" 0xf2a0_0000 [D N] Plain12, Never;
    Move "mov?" "%0, %1" 0x4600 [HD H3] None, Never;
    MoveNumber "mov*?.w" "%0, %i" 0xf04f_0000 [D] Modified, Optional => MoveNumber16;
    Not "mvn*?.w" "%0, %1%s" 0xea6f_0000 [D M] Shifted, Optional => Not16;
    NotNumber "mvn*?" "%0, %i" 0xf06f_0000 [D] Modified, Optional;
    MoveLow "movw?" "%0, %i" 0xf240_0000 [D] Plain16, Never;
    MoveHigh "movt?" "%0, %i" 0xf2c0_0000 [D] Plain16, Never;
    Compare "cmp?.w" "%0, %1%s" 0xebb0_0f00 [N M] Shifted, Always => Compare16 CompareHigh16;
    CompareNumber "cmp?.w" "%0, %i" 0xf1b0_0f00 [N] Modified, Always => CompareNumber16;
    CompareNegated "cmn?.w" "%0, %i" 0xf110_0f00 [N] Modified, Always;
    Test "tst?.w" "%0, %1%s" 0xea10_0f00 [N M] Shifted, Always => Test16;
    TestNumber "tst?.w" "%0, %i" 0xf010_0f00 [N] Modified, Always;
    ShiftLeft "lsl*?.w" "%0, %1, %2" 0xfa00_f000 [D N M] None, Optional => ShiftLeft16;
    ShiftLeftBy "lsl*?.w" "%0, %1, %i" 0xea4f_0000 [D M] Amount, Optional => ShiftLeftBy16;
    ShiftRight "lsr*?.w" "%0, %1, %2" 0xfa20_f000 [D N M] None, Optional => ShiftRight16;
    ShiftRightBy "lsr*?.w" "%0, %1, %i" 0xea4f_0010 [D M] Amount, Optional => ShiftRightBy16;
    ShiftSigned "asr*?.w" "%0, %1, %2" 0xfa40_f000 [D N M] None, Optional => ShiftSigned16;
    ShiftSignedBy "asr*?.w" "%0, %1, %i" 0xea4f_0020 [D M] Amount, Optional => ShiftSignedBy16;
    Rotate "ror*?.w" "%0, %1, %2" 0xfa60_f000 [D N M] None, Optional => Rotate16;
    RotateBy "ror*?.w" "%0, %1, %i" 0xea4f_0030 [D M] Amount, Optional;
    SignExtendHalf "sxth?.w" "%0, %1" 0xfa0f_f080 [D M] None, Never => SignExtendHalf16;
    SignExtendByte "sxtb?.w" "%0, %1" 0xfa4f_f080 [D M] None, Never => SignExtendByte16;
    ZeroExtendHalf "uxth?.w" "%0, %1" 0xfa1f_f080 [D M] None, Never => ZeroExtendHalf16;
    ZeroExtendByte "uxtb?.w" "%0, %1" 0xfa5f_f080 [D M] None, Never => ZeroExtendByte16;
    ZeroExtendField "ubfx?" "%0, %1, %i" 0xf3c0_0000 [D N] BitField, Never;
    SignExtendField "sbfx?" "%0, %1, %i" 0xf340_0000 [D N] BitField, Never;
    SwapBytes "rev?.w" "%0, %1" 0xfa90_f080 [D MM] None, Never => SwapBytes16;
    SwapInHalves "rev16?.w" "%0, %1" 0xfa90_f090 [D MM] None, Never => SwapInHalves16;
    ReverseBits "rbit?" "%0, %1" 0xfa90_f0a0 [D MM] None, Never;
    CountLeading "clz?" "%0, %1" 0xfab0_f080 [D MM] None, Never;
    Multiply "mul?" "%0, %1, %2" 0xfb00_f000 [D N M] None, Never => Multiply16;
    MultiplyAdd "mla?" "%0, %1, %2, %3" 0xfb00_0000 [D N M T] None, Never;
    MultiplySub "mls?" "%0, %1, %2, %3" 0xfb00_0010 [D N M T] None, Never;
    MultiplySigned "smull?" "%0, %1, %2, %3" 0xfb80_0000 [TD D N M] None, Never;
    MultiplyUnsigned "umull?" "%0, %1, %2, %3" 0xfba0_0000 [TD D N M] None, Never;
    DivideSigned "sdiv?" "%0, %1, %2" 0xfb90_f0f0 [D N M] None, Never, PINNED;
    DivideUnsigned "udiv?" "%0, %1, %2" 0xfbb0_f0f0 [D N M] None, Never, PINNED;

    // Each access is followed by its forms for a negative offset and for an index.
    Load "ldr?.w" "%0, [%1, %i]" 0xf8d0_0000 [TD N] BYTES_12, Never, LOADS => Load16 LoadStack16;
    LoadBelow "ldr?" "%0, [%1, %i]" 0xf850_0c00 [TD N] Negative, Never, LOADS;
    LoadIndexed "ldr?.w" "%0, [%1, %2%s]" 0xf850_0000 [TD N M] SCALE, Never, LOADS => LoadIndexed16;
    LoadByte "ldrb?.w" "%0, [%1, %i]" 0xf890_0000 [TD N] BYTES_12, Never, LOADS => LoadByte16;
    LoadByteBelow "ldrb?" "%0, [%1, %i]" 0xf810_0c00 [TD N] Negative, Never, LOADS;
    LoadByteIndexed "ldrb?.w" "%0, [%1, %2%s]" 0xf810_0000 [TD N M] SCALE, Never, LOADS => LoadByteIndexed16;
    LoadHalf "ldrh?.w" "%0, [%1, %i]" 0xf8b0_0000 [TD N] BYTES_12, Never, LOADS => LoadHalf16;
    LoadHalfBelow "ldrh?" "%0, [%1, %i]" 0xf830_0c00 [TD N] Negative, Never, LOADS;
    LoadHalfIndexed "ldrh?.w" "%0, [%1, %2%s]" 0xf830_0000 [TD N M] SCALE, Never, LOADS => LoadHalfIndexed16;
    LoadSignedByte "ldrsb?.w" "%0, [%1, %i]" 0xf990_0000 [TD N] BYTES_12, Never, LOADS;
    LoadSignedByteBelow "ldrsb?" "%0, [%1, %i]" 0xf910_0c00 [TD N] Negative, Never, LOADS;
    LoadSignedByteIndexed "ldrsb?.w" "%0, [%1, %2%s]" 0xf910_0000 [TD N M] SCALE, Never, LOADS => LoadSignedByteIndexed16;
    LoadSignedHalf "ldrsh?.w" "%0, [%1, %i]" 0xf9b0_0000 [TD N] BYTES_12, Never, LOADS;
    LoadSignedHalfBelow "ldrsh?" "%0, [%1, %i]" 0xf930_0c00 [TD N] Negative, Never, LOADS;
    LoadSignedHalfIndexed "ldrsh?.w" "%0, [%1, %2%s]" 0xf930_0000 [TD N M] SCALE, Never, LOADS => LoadSignedHalfIndexed16;
    Store "str?.w" "%0, [%1, %i]" 0xf8c0_0000 [T N] BYTES_12, Never, STORES => Store16 StoreStack16;
    StoreBelow "str?" "%0, [%1, %i]" 0xf840_0c00 [T N] Negative, Never, STORES;
    StoreIndexed "str?.w" "%0, [%1, %2%s]" 0xf840_0000 [T N M] SCALE, Never, STORES => StoreIndexed16;
    StoreByte "strb?.w" "%0, [%1, %i]" 0xf880_0000 [T N] BYTES_12, Never, STORES => StoreByte16;
    StoreByteBelow "strb?" "%0, [%1, %i]" 0xf800_0c00 [T N] Negative, Never, STORES;
    StoreByteIndexed "strb?.w" "%0, [%1, %2%s]" 0xf800_0000 [T N M] SCALE, Never, STORES => StoreByteIndexed16;
    StoreHalf "strh?.w" "%0, [%1, %i]" 0xf8a0_0000 [T N] BYTES_12, Never, STORES => StoreHalf16;
    StoreHalfBelow "strh?" "%0, [%1, %i]" 0xf820_0c00 [T N] Negative, Never, STORES;
    StoreHalfIndexed "strh?.w" "%0, [%1, %2%s]" 0xf820_0000 [T N M] SCALE, Never, STORES => StoreHalfIndexed16;
    LoadPair "ldrd?" "%0, %1, [%2, %i]" 0xe950_0000 [TD D N] Words, Never, LOADS;
    StorePair "strd?" "%0, %1, [%2, %i]" 0xe940_0000 [T T2 N] Words, Never, STORES;
    LoadConstant "ldr?.w" "%0, %c" 0xf8df_0000 [TD] BYTES_12, Never;
    Reserve "ldrex?" "%0, [%1]" 0xe850_0f00 [TD N] None, Never, PINNED;
    Commit "strex?" "%0, %1, [%2]" 0xe840_0000 [D T N] None, Never, PINNED;
    ReserveByte "ldrexb?" "%0, [%1]" 0xe8d0_0f4f [TD N] None, Never, PINNED;
    CommitByte "strexb?" "%0, %1, [%2]" 0xe8c0_0f40 [MD T N] None, Never, PINNED;
    ReserveHalf "ldrexh?" "%0, [%1]" 0xe8d0_0f5f [TD N] None, Never, PINNED;
    CommitHalf "strexh?" "%0, %1, [%2]" 0xe8c0_0f50 [MD T N] None, Never, PINNED;
    ReservePair "ldrexd?" "%0, %1, [%2]" 0xe8d0_007f [TD D N] None, Never, PINNED;
    CommitPair "strexd?" "%0, %1, %2, [%3]" 0xe8c0_0070 [MD T T2 N] None, Never, PINNED;
    Push "push?.w" "%l" 0xe92d_0000 [] List, Never => Push16;
    Pop "pop?.w" "%l" 0xe8bd_0000 [] List, Never => Pop16;
    PushOne "str?" "%0, [sp, #-4]!" 0xf84d_0d04 [T] None, Never;
    PopOne "ldr?" "%0, [sp], #4" 0xf85d_0b04 [TD] None, Never;

    FloatAdd "vadd?.f$" "%0, %1, %2" 0xee30_0a00 [VD VN VM] None, Never;
    FloatSub "vsub?.f$" "%0, %1, %2" 0xee30_0a40 [VD VN VM] None, Never;
    FloatMultiply "vmul?.f$" "%0, %1, %2" 0xee20_0a00 [VD VN VM] None, Never;
    FloatDivide "vdiv?.f$" "%0, %1, %2" 0xee80_0a00 [VD VN VM] None, Never;
    FloatFused "vfma?.f$" "%0, %1, %2" 0xeea0_0a00 [VD VN VM] None, Never;
    FloatMove "vmov?.f$" "%0, %1" 0xeeb0_0a40 [VD VM] None, Never;
    FloatAbsolute "vabs?.f$" "%0, %1" 0xeeb0_0ac0 [VD VM] None, Never;
    FloatNegate "vneg?.f$" "%0, %1" 0xeeb1_0a40 [VD VM] None, Never;
    FloatRoot "vsqrt?.f$" "%0, %1" 0xeeb1_0ac0 [VD VM] None, Never;
    FloatNumber "vmov?.f$" "%0, %i" 0xeeb0_0a00 [VD] Float, Never;
    FloatCompare "vcmp?.f$" "%0, %1" 0xeeb4_0a40 [VT VM] None, Always;
    FloatCompareZero "vcmp?.f$" "%0, #0" 0xeeb5_0a40 [VT] None, Always;
    FloatFlags "vmrs?" "APSR_nzcv, fpscr" 0xeef1_fa10 [] None, Never;
    Widen "vcvt?.f64.f32" "%0, %1" 0xeeb7_0ac0 [DD SM] None, Never;
    Shorten "vcvt?.f32.f64" "%0, %1" 0xeeb7_0bc0 [SD DM] None, Never;
    FromSigned "vcvt?.f$.s32" "%0, %1" 0xeeb8_0ac0 [VD SM] None, Never;
    FromUnsigned "vcvt?.f$.u32" "%0, %1" 0xeeb8_0a40 [VD SM] None, Never;
    ToSigned "vcvt?.s32.f$" "%0, %1" 0xeebd_0ac0 [SD VM] None, Never;
    ToUnsigned "vcvt?.u32.f$" "%0, %1" 0xeebc_0ac0 [SD VM] None, Never;
    CoreToSingle "vmov?" "%0, %1" 0xee00_0a10 [SND T] None, Never;
    SingleToCore "vmov?" "%0, %1" 0xee10_0a10 [TD SN] None, Never;
    CoreToDouble "vmov?" "%0, %1, %2" 0xec40_0b10 [DMD T N] None, Never;
    DoubleToCore "vmov?" "%0, %1, %2" 0xec50_0b10 [TD ND DM] None, Never;
    FloatLoad "vldr?" "%0, [%1, %i]" 0xed10_0a00 [VD N] Words, Never, LOADS;
    FloatStore "vstr?" "%0, [%1, %i]" 0xed00_0a00 [VT N] Words, Never, STORES;
    FloatLoadConstant "vldr?" "%0, %c" 0xed1f_0a00 [VD] Words, Never;
    FloatPush "vpush?" "%l" 0xed2d_0b00 [] DoubleList, Never;
    FloatPop "vpop?" "%l" 0xecbd_0b00 [] DoubleList, Never;

    // Only inline assembly has these, so they need no effects.
    CallSystem "svc?" "%i" 0xdf00 [] BYTES_8, Never;
    CallMonitor "smc?" "#%(16,4)" 0xf7f0_8000 [] Fields, Never;
    CallHypervisor "hvc" "#%(0,12)" 0xf7e0_8000 [] Fields, Never;
    ReturnFromException "subs" "pc, lr, %i" 0xf3de_8f00 [] BYTES_8, Never;
    AnyBreakpoint "bkpt" "%i" 0xbe00 [] BYTES_8, Never;
    AnyTrap "udf" "%i" 0xde00 [] BYTES_8, Never;
    WideNop "nop?.w" "" 0xf3af_8000 [] None, Never;
    Yield "yield?" "" 0xbf10 [] None, Never;
    WaitForEvent "wfe?" "" 0xbf20 [] None, Never;
    WaitForInterrupt "wfi?" "" 0xbf30 [] None, Never;
    SendEvent "sev?" "" 0xbf40 [] None, Never;
    ClearReservation "clrex?" "" 0xf3bf_8f2f [] None, Never;
    DataBarrier "dsb?" "%i" 0xf3bf_8f40 [] BARRIERS, Never;
    MemoryBarrier "dmb?" "%i" 0xf3bf_8f50 [] BARRIERS, Never;
    InstructionBarrier "isb?" "%i" 0xf3bf_8f60 [] WHOLE_SYSTEM, Never;
    EnableInterrupts "cpsie" "%i" 0xb660 [] INTERRUPTS, Never;
    DisableInterrupts "cpsid" "%i" 0xb670 [] INTERRUPTS, Never;
    ReadStatus "mrs?" "%0, %i" 0xf3ef_8000 [D] STATUS, Never;
    WriteStatus "msr?" "%i, %0" 0xf380_8000 [N] STATUS_FIELDS, Never;
    ReadSpecial "mrs?" "%0, %i" 0xf3ef_8000 [D] SPECIAL, Never;
    WriteSpecial "msr?" "%i, %0" 0xf380_8800 [N] SPECIAL_FIELDS, Never;
    ReadFloatStatus "vmrs?" "%0, %i" 0xeef0_0a10 [TD] FLOAT_STATUS, Never;
    WriteFloatStatus "vmsr?" "%i, %0" 0xeee0_0a10 [T] FLOAT_STATUS, Never;
    ReadCoprocessor "mrc?" "p%(8,4), #%(21,3), %0, c%(16,4), c%(0,4), #%(5,3)" 0xee10_0010 [TD] Fields, Never;
    WriteCoprocessor "mcr?" "p%(8,4), #%(21,3), %0, c%(16,4), c%(0,4), #%(5,3)" 0xee00_0010 [T] Fields, Never;
    ReadCoprocessorPair "mrrc?" "p%(8,4), #%(4,4), %0, %1, c%(0,4)" 0xec50_0000 [TD ND] Fields, Never;
    WriteCoprocessorPair "mcrr?" "p%(8,4), #%(4,4), %0, %1, c%(0,4)" 0xec40_0000 [T N] Fields, Never;
    ReserveAt "ldrex?" "%0, [%1, %i]" 0xe850_0f00 [TD N] WORDS_8, Never;
    CommitAt "strex?" "%0, %1, [%2, %i]" 0xe840_0000 [D T N] WORDS_8, Never;
    PrefetchAt "pld?" "[%0, %i]" 0xf890_f000 [N] BYTES_12, Never;
    PrefetchForWriting "pldw?" "[%0, %i]" 0xf8b0_f000 [N] BYTES_12, Never;
    PrefetchInstructions "pli?" "[%0, %i]" 0xf990_f000 [N] BYTES_12, Never;
    LoadBefore "ldr?" "%0, [%1, %i]!" 0xf850_0d00 [TD N] Step, Never;
    LoadAfter "ldr?" "%0, [%1], %i" 0xf850_0900 [TD N] Step, Never;
    LoadByteBefore "ldrb?" "%0, [%1, %i]!" 0xf810_0d00 [TD N] Step, Never;
    LoadByteAfter "ldrb?" "%0, [%1], %i" 0xf810_0900 [TD N] Step, Never;
    LoadHalfBefore "ldrh?" "%0, [%1, %i]!" 0xf830_0d00 [TD N] Step, Never;
    LoadHalfAfter "ldrh?" "%0, [%1], %i" 0xf830_0900 [TD N] Step, Never;
    LoadSignedByteBefore "ldrsb?" "%0, [%1, %i]!" 0xf910_0d00 [TD N] Step, Never;
    LoadSignedByteAfter "ldrsb?" "%0, [%1], %i" 0xf910_0900 [TD N] Step, Never;
    LoadSignedHalfBefore "ldrsh?" "%0, [%1, %i]!" 0xf930_0d00 [TD N] Step, Never;
    LoadSignedHalfAfter "ldrsh?" "%0, [%1], %i" 0xf930_0900 [TD N] Step, Never;
    StoreBefore "str?" "%0, [%1, %i]!" 0xf840_0d00 [T N] Step, Never;
    StoreAfter "str?" "%0, [%1], %i" 0xf840_0900 [T N] Step, Never;
    StoreByteBefore "strb?" "%0, [%1, %i]!" 0xf800_0d00 [T N] Step, Never;
    StoreByteAfter "strb?" "%0, [%1], %i" 0xf800_0900 [T N] Step, Never;
    StoreHalfBefore "strh?" "%0, [%1, %i]!" 0xf820_0d00 [T N] Step, Never;
    StoreHalfAfter "strh?" "%0, [%1], %i" 0xf820_0900 [T N] Step, Never;
    LoadPairBefore "ldrd?" "%0, %1, [%2, %i]!" 0xe970_0000 [TD D N] Words, Never;
    LoadPairAfter "ldrd?" "%0, %1, [%2], %i" 0xe870_0000 [TD D N] Words, Never;
    StorePairBefore "strd?" "%0, %1, [%2, %i]!" 0xe960_0000 [T T2 N] Words, Never;
    StorePairAfter "strd?" "%0, %1, [%2], %i" 0xe860_0000 [T T2 N] Words, Never;
    LoadMany "ldm?.w" "%0, %l" 0xe890_0000 [N] List, Never;
    LoadManyUp "ldm?.w" "%0!, %l" 0xe8b0_0000 [N] List, Never => LoadManyUp16;
    LoadManyUp16 "ldm?" "%0!, %l" 0xc800 [L8] LowList, Never;
    LoadManyBelow "ldmdb?" "%0, %l" 0xe910_0000 [N] List, Never;
    LoadManyDown "ldmdb?" "%0!, %l" 0xe930_0000 [N] List, Never;
    StoreMany "stm?.w" "%0, %l" 0xe880_0000 [N] List, Never;
    StoreManyUp "stm?.w" "%0!, %l" 0xe8a0_0000 [N] List, Never => StoreManyUp16;
    StoreManyUp16 "stm?" "%0!, %l" 0xc000 [L8] LowList, Never;
    StoreManyBelow "stmdb?" "%0, %l" 0xe900_0000 [N] List, Never;
    StoreManyDown "stmdb?" "%0!, %l" 0xe920_0000 [N] List, Never;
    LoadDoubles "vldm?" "%0, %l" 0xec90_0b00 [N] DoubleList, Never;
    LoadDoublesUp "vldm?" "%0!, %l" 0xecb0_0b00 [N] DoubleList, Never;
    LoadSinglesUp "vldm?" "%0!, %l" 0xecb0_0a00 [N] SingleList, Never;
    StoreDoubles "vstm?" "%0, %l" 0xec80_0b00 [N] DoubleList, Never;
    StoreDoublesUp "vstm?" "%0!, %l" 0xeca0_0b00 [N] DoubleList, Never;
    StoreDoublesDown "vstmdb?" "%0!, %l" 0xed20_0b00 [N] DoubleList, Never;
    StoreSinglesDown "vstmdb?" "%0!, %l" 0xed20_0a00 [N] SingleList, Never;
    PushSingles "vpush?" "%l" 0xed2d_0a00 [] SingleList, Never;
    PopSingles "vpop?" "%l" 0xecbd_0a00 [] SingleList, Never;
    WideMove "mov*?.w" "%0, %1" 0xea4f_0000 [D M] None, Optional;
    MoveAndTest16 "movs" "%0, %1" 0x0000 [LD L3] None, Always;
    RotateWithCarry "rrx*?" "%0, %1" 0xea4f_0030 [D M] None, Optional;
    CompareSum "cmn?.w" "%0, %1%s" 0xeb10_0f00 [N M] Shifted, Always => CompareSum16;
    CompareSum16 "cmn?" "%0, %1" 0x42c0 [L0 L3] None, Always;
    TestEqual "teq?.w" "%0, %1%s" 0xea90_0f00 [N M] Shifted, Always;
    TestEqualNumber "teq?.w" "%0, %i" 0xf090_0f00 [N] Modified, Always;
    InsertField "bfi?" "%0, %1, %i" 0xf360_0000 [D N] Insertion, Never;
    ClearField "bfc?" "%0, %i" 0xf36f_0000 [D] Insertion, Never;
    SwapSignedHalf "revsh?.w" "%0, %1" 0xfa90_f0b0 [D MM] None, Never => SwapSignedHalf16;
    SwapSignedHalf16 "revsh?" "%0, %1" 0xbac0 [LD L3] None, Never;
    SaturateSigned "ssat?" "%0, %i, %1" 0xf300_0000 [D N] Count, Never;
    SaturateUnsigned "usat?" "%0, #%(0,5), %1" 0xf380_0000 [D N] Fields, Never;
    AccumulateSigned "smlal?" "%0, %1, %2, %3" 0xfbc0_0000 [TD D N M] None, Never;
    AccumulateUnsigned "umlal?" "%0, %1, %2, %3" 0xfbe0_0000 [TD D N M] None, Never;
    AccumulateTwice "umaal?" "%0, %1, %2, %3" 0xfbe0_0060 [TD D N M] None, Never;
    AddSaturating "qadd?" "%0, %1, %2" 0xfa80_f080 [D M N] None, Never;
    SubSaturating "qsub?" "%0, %1, %2" 0xfa80_f0a0 [D M N] None, Never;
    AddByte "uxtab?" "%0, %1, %2" 0xfa50_f080 [D N M] None, Never;
    AddHalf "uxtah?" "%0, %1, %2" 0xfa10_f080 [D N M] None, Never;
    AddBytes "uadd8?" "%0, %1, %2" 0xfa80_f040 [D N M] None, Never;
    SubBytes "usub8?" "%0, %1, %2" 0xfac0_f040 [D N M] None, Never;
    SubBytesSaturating "uqsub8?" "%0, %1, %2" 0xfac0_f050 [D N M] None, Never;
    AddHalves "sadd16?" "%0, %1, %2" 0xfa90_f000 [D N M] None, Never;
    AddHalvesSaturating "qadd16?" "%0, %1, %2" 0xfa90_f010 [D N M] None, Never;
    SelectBytes "sel?" "%0, %1, %2" 0xfaa0_f080 [D N M] None, Never;
    MultiplyHalves "smulbb?" "%0, %1, %2" 0xfb10_f000 [D N M] None, Never;
    MultiplyHalvesAdd "smlabb?" "%0, %1, %2, %3" 0xfb10_0000 [D N M T] None, Never;
    MultiplyByHalf "smulwb?" "%0, %1, %2" 0xfb30_f000 [D N M] None, Never;
    MultiplyByHalfAdd "smlawb?" "%0, %1, %2, %3" 0xfb30_0000 [D N M T] None, Never;
    MultiplyBothHalves "smuad?" "%0, %1, %2" 0xfb20_f000 [D N M] None, Never;
    MultiplyBothHalvesAdd "smlad?" "%0, %1, %2, %3" 0xfb20_0000 [D N M T] None, Never;
    MultiplyHigh "smmul?" "%0, %1, %2" 0xfb50_f000 [D N M] None, Never;
    MultiplyHighAdd "smmla?" "%0, %1, %2, %3" 0xfb50_0000 [D N M T] None, Never;
    FloatMultiplyAdd "vmla?.f$" "%0, %1, %2" 0xee00_0a00 [VD VN VM] None, Never;
    FloatCompareSignaling "vcmpe?.f$" "%0, %1" 0xeeb4_0ac0 [VT VM] None, Always;
    RoundToSigned "vcvtr?.s32.f$" "%0, %1" 0xeebd_0a40 [SD VM] None, Never;

    // The narrow forms.
    And16 "and*?" "%0, %2" 0x4000 [LD SAME L3] None, OutsideIt;
    Xor16 "eor*?" "%0, %2" 0x4040 [LD SAME L3] None, OutsideIt;
    ShiftLeft16 "lsl*?" "%0, %2" 0x4080 [LD SAME L3] None, OutsideIt;
    ShiftRight16 "lsr*?" "%0, %2" 0x40c0 [LD SAME L3] None, OutsideIt;
    ShiftSigned16 "asr*?" "%0, %2" 0x4100 [LD SAME L3] None, OutsideIt;
    AddCarry16 "adc*?" "%0, %2" 0x4140 [LD SAME L3] None, OutsideIt;
    SubCarry16 "sbc*?" "%0, %2" 0x4180 [LD SAME L3] None, OutsideIt;
    Rotate16 "ror*?" "%0, %2" 0x41c0 [LD SAME L3] None, OutsideIt;
    Or16 "orr*?" "%0, %2" 0x4300 [LD SAME L3] None, OutsideIt;
    Clear16 "bic*?" "%0, %2" 0x4380 [LD SAME L3] None, OutsideIt;
    Multiply16 "mul*?" "%0, %1, %2" 0x4340 [LD L3 SAME] None, OutsideIt;
    Not16 "mvn*?" "%0, %1" 0x43c0 [LD L3] None, OutsideIt;
    Negate16 "rsb*?" "%0, %1, #0" 0x4240 [LD L3] None, OutsideIt;
    Add16 "add*?" "%0, %1, %2" 0x1800 [LD L3 L6] None, OutsideIt;
    AddNumber3 "add*?" "%0, %1, %i" 0x1c00 [LD L3] BYTES_3, OutsideIt;
    AddNumber8 "add*?" "%0, %i" 0x3000 [LD8 SAME] BYTES_8, OutsideIt;
    Sub16 "sub*?" "%0, %1, %2" 0x1a00 [LD L3 L6] None, OutsideIt;
    SubNumber3 "sub*?" "%0, %1, %i" 0x1e00 [LD L3] BYTES_3, OutsideIt;
    SubNumber8 "sub*?" "%0, %i" 0x3800 [LD8 SAME] BYTES_8, OutsideIt;
    AddHigh16 "add?" "%0, %2" 0x4400 [HD SAME H3] None, Never;
    AddStack16 "add?" "%0, sp, %i" 0xa800 [LD8 STACK] WORDS_8, Never;
    RaiseStack16 "add?" "sp, %i" 0xb000 [STACK STACK] WORDS_7, Never;
    LowerStack16 "sub?" "sp, %i" 0xb080 [STACK STACK] WORDS_7, Never;
    MoveNumber16 "mov*?" "%0, %i" 0x2000 [LD8] BYTES_8, OutsideIt;
    ShiftLeftBy16 "lsl*?" "%0, %1, %i" 0x0000 [LD L3] NarrowAmount, OutsideIt;
    ShiftRightBy16 "lsr*?" "%0, %1, %i" 0x0800 [LD L3] NarrowAmount, OutsideIt;
    ShiftSignedBy16 "asr*?" "%0, %1, %i" 0x1000 [LD L3] NarrowAmount, OutsideIt;
    Compare16 "cmp?" "%0, %1" 0x4280 [L0 L3] None, Always;
    CompareHigh16 "cmp?" "%0, %1" 0x4500 [H0 H3] None, Always;
    CompareNumber16 "cmp?" "%0, %i" 0x2800 [L8] BYTES_8, Always;
    Test16 "tst?" "%0, %1" 0x4200 [L0 L3] None, Always;
    SignExtendHalf16 "sxth?" "%0, %1" 0xb200 [LD L3] None, Never;
    SignExtendByte16 "sxtb?" "%0, %1" 0xb240 [LD L3] None, Never;
    ZeroExtendHalf16 "uxth?" "%0, %1" 0xb280 [LD L3] None, Never;
    ZeroExtendByte16 "uxtb?" "%0, %1" 0xb2c0 [LD L3] None, Never;
    SwapBytes16 "rev?" "%0, %1" 0xba00 [LD L3] None, Never;
    SwapInHalves16 "rev16?" "%0, %1" 0xba40 [LD L3] None, Never;
    Load16 "ldr?" "%0, [%1, %i]" 0x6800 [LD L3] WORDS_5, Never;
    LoadIndexed16 "ldr?" "%0, [%1, %2]" 0x5800 [LD L3 L6] None, Never;
    LoadByte16 "ldrb?" "%0, [%1, %i]" 0x7800 [LD L3] BYTES_5, Never;
    LoadByteIndexed16 "ldrb?" "%0, [%1, %2]" 0x5c00 [LD L3 L6] None, Never;
    LoadHalf16 "ldrh?" "%0, [%1, %i]" 0x8800 [LD L3] HALVES_5, Never;
    LoadHalfIndexed16 "ldrh?" "%0, [%1, %2]" 0x5a00 [LD L3 L6] None, Never;
    LoadSignedByteIndexed16 "ldrsb?" "%0, [%1, %2]" 0x5600 [LD L3 L6] None, Never;
    LoadSignedHalfIndexed16 "ldrsh?" "%0, [%1, %2]" 0x5e00 [LD L3 L6] None, Never;
    Store16 "str?" "%0, [%1, %i]" 0x6000 [L0 L3] WORDS_5, Never;
    StoreIndexed16 "str?" "%0, [%1, %2]" 0x5000 [L0 L3 L6] None, Never;
    StoreByte16 "strb?" "%0, [%1, %i]" 0x7000 [L0 L3] BYTES_5, Never;
    StoreByteIndexed16 "strb?" "%0, [%1, %2]" 0x5400 [L0 L3 L6] None, Never;
    StoreHalf16 "strh?" "%0, [%1, %i]" 0x8000 [L0 L3] HALVES_5, Never;
    StoreHalfIndexed16 "strh?" "%0, [%1, %2]" 0x5200 [L0 L3 L6] None, Never;
    LoadStack16 "ldr?" "%0, [sp, %i]" 0x9800 [LD8 STACK] WORDS_8, Never;
    StoreStack16 "str?" "%0, [sp, %i]" 0x9000 [L8 STACK] WORDS_8, Never;
    LoadConstant16 "ldr?.n" "%0, %c" 0x4800 [LD8] WORDS_8, Never;
    Push16 "push?" "%l" 0xb400 [] PushList, Never;
    Pop16 "pop?" "%l" 0xbc00 [] PopList, Never;
}
