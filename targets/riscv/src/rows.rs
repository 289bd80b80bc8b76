//! The instructions. Compressed ones have no rows, since each is a shorter spelling of a word: see `compress`.

use irkit_codegen::define_rows;
use irkit_codegen::isa::rows::Access::*;
use irkit_codegen::machine::Effects;

use crate::fields::Field::{self, *};
use crate::fields::Row;

const RD: Field = General(Write, 7);
const RS1: Field = General(Read, 15);
const RS2: Field = General(Read, 20);
const FD: Field = Float(Write, 7);
const FS1: Field = Float(Read, 15);
const FS2: Field = Float(Read, 20);
const FS3: Field = Float(Read, 27);

const PRECISIONS: &[(u8, u32)] = &[(4, 0), (8, 1 << 25)];
const WIDTHS: &[(u8, u32)] = &[(4, 0), (8, 1 << 12)];

const LOADS: Effects = Effects::LOADS;
const STORES: Effects = Effects::STORES;
const PINNED: Effects = Effects::PINNED;
const ORDERS: Effects = LOADS.union(STORES).union(PINNED);
const BRANCH: Effects = Effects::BRANCH;
const LEAVES: Effects = Effects::ENDS_BLOCK;
const RETURNS: Effects = Effects::RETURNS.union(LEAVES);
const CALL: Effects = Effects::CALL.union(LOADS).union(STORES);

const fn row(syntax: &'static str, bits: u32, fields: &'static [Field]) -> Row {
    Row { syntax, bits, fields, sizes: &[(0, 0)], effects: Effects::empty() }
}

/// One that the emitter writes as several instructions.
const fn sequence(name: &'static str, fields: &'static [Field]) -> Row {
    row(name, 0, fields)
}

macro_rules! registers {
    ($name:literal, $bits:literal) => {
        row(concat!($name, " %0, %1, %2"), $bits, &[RD, RS1, RS2])
    };
}

macro_rules! number {
    ($name:literal, $bits:literal) => {
        row(concat!($name, " %0, %1, %2"), $bits, &[RD, RS1, Number])
    };
}

macro_rules! floats {
    ($name:literal, $bits:literal) => {
        row(concat!($name, ".%3 %0, %1, %2"), $bits, &[FD, FS1, FS2, Precision]).sized(PRECISIONS)
    };
}

macro_rules! update {
    ($name:literal, $bits:literal) => {
        row(concat!($name, ".%3 %0, %1, (%2)"), $bits, &[RD, RS2, RS1, Ordering]).sized(WIDTHS).doing(ORDERS)
    };
}

define_rows! {
    #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
    Row;

    // Each branch is beside its inverse.
    BEQ => row("beq %0, %1, %2", 0x0000_0063, &[RS1, RS2, Near]).doing(BRANCH),
    BNE => row("bne %0, %1, %2", 0x0000_1063, &[RS1, RS2, Near]).doing(BRANCH),
    BLT => row("blt %0, %1, %2", 0x0000_4063, &[RS1, RS2, Near]).doing(BRANCH),
    BGE => row("bge %0, %1, %2", 0x0000_5063, &[RS1, RS2, Near]).doing(BRANCH),
    BLTU => row("bltu %0, %1, %2", 0x0000_6063, &[RS1, RS2, Near]).doing(BRANCH),
    BGEU => row("bgeu %0, %1, %2", 0x0000_7063, &[RS1, RS2, Near]).doing(BRANCH),
    BEQZ => row("beqz %0, %1", 0x0000_0063, &[RS1, Near]).doing(BRANCH),
    BNEZ => row("bnez %0, %1", 0x0000_1063, &[RS1, Near]).doing(BRANCH),
    BLTZ => row("bltz %0, %1", 0x0000_4063, &[RS1, Near]).doing(BRANCH),
    BGEZ => row("bgez %0, %1", 0x0000_5063, &[RS1, Near]).doing(BRANCH),
    BGTZ => row("bgtz %0, %1", 0x0000_4063, &[RS2, Near]).doing(BRANCH),
    BLEZ => row("blez %0, %1", 0x0000_5063, &[RS2, Near]).doing(BRANCH),
    JAL => row("jal %0, %1", 0x0000_006f, &[RD, Far]),
    JALR => row("jalr %0, %1(%2)", 0x0000_0067, &[RD, LoadOffset, Base]),
    JR => row("jr %0", 0x0000_0067, &[RS1]).doing(LEAVES),
    CALL_REGISTER => row("jalr %0", 0x0000_00e7, &[RS1]).doing(CALL),
    RET => row("ret", 0x0000_8067, &[]).doing(RETURNS),

    // Integers
    ADD => registers!("add", 0x0000_0033),
    SUB => registers!("sub", 0x4000_0033),
    SLL => registers!("sll", 0x0000_1033),
    SLT => registers!("slt", 0x0000_2033),
    SLTU => registers!("sltu", 0x0000_3033),
    XOR => registers!("xor", 0x0000_4033),
    SRL => registers!("srl", 0x0000_5033),
    SRA => registers!("sra", 0x4000_5033),
    OR => registers!("or", 0x0000_6033),
    AND => registers!("and", 0x0000_7033),
    ADDW => registers!("addw", 0x0000_003b),
    SUBW => registers!("subw", 0x4000_003b),
    SLLW => registers!("sllw", 0x0000_103b),
    SRLW => registers!("srlw", 0x0000_503b),
    SRAW => registers!("sraw", 0x4000_503b),
    ADDI => number!("addi", 0x0000_0013),
    SLTI => number!("slti", 0x0000_2013),
    SLTIU => number!("sltiu", 0x0000_3013),
    XORI => number!("xori", 0x0000_4013),
    ORI => number!("ori", 0x0000_6013),
    ANDI => number!("andi", 0x0000_7013),
    ADDIW => number!("addiw", 0x0000_001b),
    SLLI => row("slli %0, %1, %2", 0x0000_1013, &[RD, RS1, Shift(6)]),
    SRLI => row("srli %0, %1, %2", 0x0000_5013, &[RD, RS1, Shift(6)]),
    SRAI => row("srai %0, %1, %2", 0x4000_5013, &[RD, RS1, Shift(6)]),
    SLLIW => row("slliw %0, %1, %2", 0x0000_101b, &[RD, RS1, Shift(5)]),
    SRLIW => row("srliw %0, %1, %2", 0x0000_501b, &[RD, RS1, Shift(5)]),
    SRAIW => row("sraiw %0, %1, %2", 0x4000_501b, &[RD, RS1, Shift(5)]),
    LUI => row("lui %0, %1", 0x0000_0037, &[RD, Upper]),
    AUIPC => row("auipc %0, %1", 0x0000_0017, &[RD, Upper]),
    MV => row("mv %0, %1", 0x0000_0013, &[RD, RS1]),
    NEG => row("neg %0, %1", 0x4000_0033, &[RD, RS2]),
    NEGW => row("negw %0, %1", 0x4000_003b, &[RD, RS2]),
    SNEZ => row("snez %0, %1", 0x0000_3033, &[RD, RS2]),
    SGTZ => row("sgtz %0, %1", 0x0000_2033, &[RD, RS2]),

    // Memory
    LB => row("lb %0, %1(%2)", 0x0000_0003, &[RD, LoadOffset, Base]).doing(LOADS),
    LH => row("lh %0, %1(%2)", 0x0000_1003, &[RD, LoadOffset, Base]).doing(LOADS),
    LW => row("lw %0, %1(%2)", 0x0000_2003, &[RD, LoadOffset, Base]).doing(LOADS),
    LD => row("ld %0, %1(%2)", 0x0000_3003, &[RD, LoadOffset, Base]).doing(LOADS),
    LBU => row("lbu %0, %1(%2)", 0x0000_4003, &[RD, LoadOffset, Base]).doing(LOADS),
    LHU => row("lhu %0, %1(%2)", 0x0000_5003, &[RD, LoadOffset, Base]).doing(LOADS),
    LWU => row("lwu %0, %1(%2)", 0x0000_6003, &[RD, LoadOffset, Base]).doing(LOADS),
    SB => row("sb %0, %1(%2)", 0x0000_0023, &[RS2, StoreOffset, Base]).doing(STORES),
    SH => row("sh %0, %1(%2)", 0x0000_1023, &[RS2, StoreOffset, Base]).doing(STORES),
    SW => row("sw %0, %1(%2)", 0x0000_2023, &[RS2, StoreOffset, Base]).doing(STORES),
    SD => row("sd %0, %1(%2)", 0x0000_3023, &[RS2, StoreOffset, Base]).doing(STORES),
    SB_ZERO => row("sb zero, %0(%1)", 0x0000_0023, &[StoreOffset, Base]).doing(STORES),
    SH_ZERO => row("sh zero, %0(%1)", 0x0000_1023, &[StoreOffset, Base]).doing(STORES),
    SW_ZERO => row("sw zero, %0(%1)", 0x0000_2023, &[StoreOffset, Base]).doing(STORES),
    SD_ZERO => row("sd zero, %0(%1)", 0x0000_3023, &[StoreOffset, Base]).doing(STORES),
    FLW => row("flw %0, %1(%2)", 0x0000_2007, &[FD, LoadOffset, Base]).doing(LOADS),
    FLD => row("fld %0, %1(%2)", 0x0000_3007, &[FD, LoadOffset, Base]).doing(LOADS),
    FSW => row("fsw %0, %1(%2)", 0x0000_2027, &[FS2, StoreOffset, Base]).doing(STORES),
    FSD => row("fsd %0, %1(%2)", 0x0000_3027, &[FS2, StoreOffset, Base]).doing(STORES),
    FENCE => row("fence %0, %1", 0x0000_000f, &[Before, After]).doing(ORDERS),
    FENCE_TSO => row("fence.tso", 0x8330_000f, &[]).doing(ORDERS),

    // The system
    ECALL => row("ecall", 0x0000_0073, &[]).doing(PINNED),
    EBREAK => row("ebreak", 0x0010_0073, &[]).doing(PINNED),
    UNIMP => row("unimp", 0xc000_1073, &[]).doing(PINNED),
    FENCE_I => row("fence.i", 0x0000_100f, &[]).doing(PINNED),
    WFI => row("wfi", 0x1050_0073, &[]).doing(PINNED),
    SRET => row("sret", 0x1020_0073, &[]).doing(PINNED),
    MRET => row("mret", 0x3020_0073, &[]).doing(PINNED),
    SFENCE_VMA => row("sfence.vma %0, %1", 0x1200_0073, &[RS1, RS2]),
    CSRRW => row("csrrw %0, %1, %2", 0x0000_1073, &[RD, Control, RS1]),
    CSRRWI => row("csrrwi %0, %1, %2", 0x0000_5073, &[RD, Control, ControlBits]),
    CSRRS => row("csrrs %0, %1, %2", 0x0000_2073, &[RD, Control, RS1]),
    CSRRSI => row("csrrsi %0, %1, %2", 0x0000_6073, &[RD, Control, ControlBits]),
    CSRRC => row("csrrc %0, %1, %2", 0x0000_3073, &[RD, Control, RS1]),
    CSRRCI => row("csrrci %0, %1, %2", 0x0000_7073, &[RD, Control, ControlBits]),
    CSRR => row("csrr %0, %1", 0x0000_2073, &[RD, Control]).doing(PINNED),

    // M
    MUL => registers!("mul", 0x0200_0033),
    MULH => registers!("mulh", 0x0200_1033),
    MULHSU => registers!("mulhsu", 0x0200_2033),
    MULHU => registers!("mulhu", 0x0200_3033),
    DIV => registers!("div", 0x0200_4033),
    DIVU => registers!("divu", 0x0200_5033),
    REM => registers!("rem", 0x0200_6033),
    REMU => registers!("remu", 0x0200_7033),
    MULW => registers!("mulw", 0x0200_003b),
    DIVW => registers!("divw", 0x0200_403b),
    DIVUW => registers!("divuw", 0x0200_503b),
    REMW => registers!("remw", 0x0200_603b),
    REMUW => registers!("remuw", 0x0200_703b),

    // A
    AMOADD => update!("amoadd", 0x0000_202f),
    AMOSWAP => update!("amoswap", 0x0800_202f),
    SC => update!("sc", 0x1800_202f),
    AMOXOR => update!("amoxor", 0x2000_202f),
    AMOOR => update!("amoor", 0x4000_202f),
    AMOAND => update!("amoand", 0x6000_202f),
    AMOMIN => update!("amomin", 0x8000_202f),
    AMOMAX => update!("amomax", 0xa000_202f),
    AMOMINU => update!("amominu", 0xc000_202f),
    AMOMAXU => update!("amomaxu", 0xe000_202f),
    LR => row("lr.%2 %0, (%1)", 0x1000_202f, &[RD, RS1, Ordering]).sized(WIDTHS),

    // F and D. Those that round do so in the current mode, unless they name one.
    FADD => floats!("fadd", 0x0000_7053),
    FSUB => floats!("fsub", 0x0800_7053),
    FMUL => floats!("fmul", 0x1000_7053),
    FDIV => floats!("fdiv", 0x1800_7053),
    FSGNJ => floats!("fsgnj", 0x2000_0053),
    FSGNJN => floats!("fsgnjn", 0x2000_1053),
    FSGNJX => floats!("fsgnjx", 0x2000_2053),
    FMIN => floats!("fmin", 0x2800_0053),
    FMAX => floats!("fmax", 0x2800_1053),
    FMADD => row("fmadd.%4 %0, %1, %2, %3", 0x0000_7043, &[FD, FS1, FS2, FS3, Precision]).sized(PRECISIONS),
    FMSUB => row("fmsub.%4 %0, %1, %2, %3", 0x0000_7047, &[FD, FS1, FS2, FS3, Precision]).sized(PRECISIONS),
    FNMSUB => row("fnmsub.%4 %0, %1, %2, %3", 0x0000_704b, &[FD, FS1, FS2, FS3, Precision]).sized(PRECISIONS),
    FNMADD => row("fnmadd.%4 %0, %1, %2, %3", 0x0000_704f, &[FD, FS1, FS2, FS3, Precision]).sized(PRECISIONS),
    FLE => row("fle.%3 %0, %1, %2", 0xa000_0053, &[RD, FS1, FS2, Precision]).sized(PRECISIONS),
    FLT => row("flt.%3 %0, %1, %2", 0xa000_1053, &[RD, FS1, FS2, Precision]).sized(PRECISIONS),
    FEQ => row("feq.%3 %0, %1, %2", 0xa000_2053, &[RD, FS1, FS2, Precision]).sized(PRECISIONS),
    FSQRT => row("fsqrt.%2 %0, %1", 0x5800_7053, &[FD, FS1, Precision]).sized(PRECISIONS),
    FCLASS => row("fclass.%2 %0, %1", 0xe000_1053, &[RD, FS1, Precision]).sized(PRECISIONS),
    FCVT_W => row("fcvt.w.%3 %0, %1, %2", 0xc000_0053, &[RD, FS1, Rounding, Precision]).sized(PRECISIONS),
    FCVT_WU => row("fcvt.wu.%3 %0, %1, %2", 0xc010_0053, &[RD, FS1, Rounding, Precision]).sized(PRECISIONS),
    FCVT_L => row("fcvt.l.%3 %0, %1, %2", 0xc020_0053, &[RD, FS1, Rounding, Precision]).sized(PRECISIONS),
    FCVT_LU => row("fcvt.lu.%3 %0, %1, %2", 0xc030_0053, &[RD, FS1, Rounding, Precision]).sized(PRECISIONS),
    FCVT_S_W => row("fcvt.s.w %0, %1", 0xd000_7053, &[FD, RS1]),
    FCVT_S_WU => row("fcvt.s.wu %0, %1", 0xd010_7053, &[FD, RS1]),
    FCVT_S_L => row("fcvt.s.l %0, %1", 0xd020_7053, &[FD, RS1]),
    FCVT_S_LU => row("fcvt.s.lu %0, %1", 0xd030_7053, &[FD, RS1]),
    FCVT_D_W => row("fcvt.d.w %0, %1", 0xd200_0053, &[FD, RS1]),
    FCVT_D_WU => row("fcvt.d.wu %0, %1", 0xd210_0053, &[FD, RS1]),
    FCVT_D_L => row("fcvt.d.l %0, %1", 0xd220_7053, &[FD, RS1]),
    FCVT_D_LU => row("fcvt.d.lu %0, %1", 0xd230_7053, &[FD, RS1]),
    FCVT_S_D => row("fcvt.s.d %0, %1", 0x4010_7053, &[FD, FS1]),
    FCVT_D_S => row("fcvt.d.s %0, %1", 0x4200_0053, &[FD, FS1]),
    FMV_TO_GENERAL => row("fmv.x.%2 %0, %1", 0xe000_0053, &[RD, FS1, Width]).sized(PRECISIONS),
    FMV_TO_FLOAT => row("fmv.%2.x %0, %1", 0xf000_0053, &[FD, RS1, Width]).sized(PRECISIONS),

    // Zba
    SH1ADD => registers!("sh1add", 0x2000_2033),
    SH2ADD => registers!("sh2add", 0x2000_4033),
    SH3ADD => registers!("sh3add", 0x2000_6033),
    ADD_UW => registers!("add.uw", 0x0800_003b),
    SH1ADD_UW => registers!("sh1add.uw", 0x2000_203b),
    SH2ADD_UW => registers!("sh2add.uw", 0x2000_403b),
    SH3ADD_UW => registers!("sh3add.uw", 0x2000_603b),
    SLLI_UW => row("slli.uw %0, %1, %2", 0x0800_101b, &[RD, RS1, Shift(6)]),
    ZEXT_W => row("zext.w %0, %1", 0x0800_003b, &[RD, RS1]),

    // Zbb
    ANDN => registers!("andn", 0x4000_7033),
    ORN => registers!("orn", 0x4000_6033),
    XNOR => registers!("xnor", 0x4000_4033),
    MIN => registers!("min", 0x0a00_4033),
    MINU => registers!("minu", 0x0a00_5033),
    MAX => registers!("max", 0x0a00_6033),
    MAXU => registers!("maxu", 0x0a00_7033),
    ROL => registers!("rol", 0x6000_1033),
    ROR => registers!("ror", 0x6000_5033),
    ROLW => registers!("rolw", 0x6000_103b),
    RORW => registers!("rorw", 0x6000_503b),
    RORI => row("rori %0, %1, %2", 0x6000_5013, &[RD, RS1, Shift(6)]),
    RORIW => row("roriw %0, %1, %2", 0x6000_501b, &[RD, RS1, Shift(5)]),
    CLZ => row("clz %0, %1", 0x6000_1013, &[RD, RS1]),
    CTZ => row("ctz %0, %1", 0x6010_1013, &[RD, RS1]),
    CPOP => row("cpop %0, %1", 0x6020_1013, &[RD, RS1]),
    CLZW => row("clzw %0, %1", 0x6000_101b, &[RD, RS1]),
    CTZW => row("ctzw %0, %1", 0x6010_101b, &[RD, RS1]),
    CPOPW => row("cpopw %0, %1", 0x6020_101b, &[RD, RS1]),
    SEXT_B => row("sext.b %0, %1", 0x6040_1013, &[RD, RS1]),
    SEXT_H => row("sext.h %0, %1", 0x6050_1013, &[RD, RS1]),
    ZEXT_H => row("zext.h %0, %1", 0x0800_403b, &[RD, RS1]),
    ORC_B => row("orc.b %0, %1", 0x2870_5013, &[RD, RS1]),
    REV8 => row("rev8 %0, %1", 0x6b80_5013, &[RD, RS1]),

    // Any number, as an integer and as the bits of a float.
    NUMBER => sequence("li", &[RD]),
    FLOAT_NUMBER => sequence("fli", &[FD]).sized(PRECISIONS),
    // The value of an address, whose modifier is a `symbols::Way`.
    ADDRESS => sequence("la", &[RD]),
    // The register whose unit is the immediate.
    READ_REGISTER => sequence("read", &[RD]),
    CALL_SYMBOL => sequence("call", &[]).doing(CALL),
    TAIL_SYMBOL => sequence("tail", &[]).doing(RETURNS),
    SET_STACK => sequence("set stack", &[RS1]).doing(ORDERS),
    PROBE_DOWN_TO => sequence("probe", &[RS1]).doing(ORDERS),
    // The old value, the address, what is expected there and what replaces it.
    COMPARE_AND_SWAP => sequence("cas", &[General(EarlyWrite, 7), RS1, RS1, RS2, Ordering]).sized(WIDTHS).doing(ORDERS),
    // The first register keeps its value if the branch in the condition would be taken on the last one or two.
    // Otherwise it gets the second, or the immediate.
    SELECT_BY_ONE => sequence("select", &[General(Modify, 7), RS1, RS1]),
    SELECT_BY_TWO => sequence("select", &[General(Modify, 7), RS1, RS1, RS2]),
    SELECT_FLOAT_BY_ONE => sequence("select", &[Float(Modify, 7), FS1, RS1]),
    SELECT_FLOAT_BY_TWO => sequence("select", &[Float(Modify, 7), FS1, RS1, RS2]),
    SELECT_NUMBER_BY_ONE => sequence("select", &[General(Modify, 7), RS1]),
    SELECT_NUMBER_BY_TWO => sequence("select", &[General(Modify, 7), RS1, RS2]),
}

impl Code {
    pub fn is_branch(self) -> bool {
        self as u16 <= Code::BLEZ as u16
    }

    /// For a branch.
    pub fn inverse(self) -> Code {
        CODES[self as usize ^ 1]
    }
}
