//! The instructions that only inline assembly uses. Nothing reads their effects, or how they access a register.

use irkit_codegen::machine::{Effects, RegClass};

use crate::formats::*;
use crate::registers::{FLOAT, GENERAL, PAIR};
use crate::table::Access::{Modify, Read, Write};
use crate::table::Arg::{self, Condition};
use crate::table::Row;

const fn range(class: RegClass, address: Arg) -> [Arg; 3] {
    [register(class, Modify, 8), register(class, Modify, 12), address]
}

const fn any(at: u8) -> Arg {
    register(ANY, Modify, at)
}

const MASK: Arg = unsigned(8, 4);
const ONE: [Arg; 1] = [general(Modify, 24)];
const RR: [Arg; 2] = rr(Modify);
const RRE: [Arg; 2] = rre(Modify);
const RX: [Arg; 2] = rx(GENERAL, Modify);
const RXY: [Arg; 2] = rxy(GENERAL, Modify);
const RS: [Arg; 3] = range(GENERAL, SHORT);
const RSY: [Arg; 3] = range(GENERAL, LONG);
const PAIR_RRE: [Arg; 2] = [register(EVEN, Modify, 24), general(Read, 28)];
const UNDER_MASK: [Arg; 3] = [general(Modify, 8), unsigned(12, 4), SHORT];
const ON_CONDITION: [Arg; 3] = [Condition { at: 12 }, general(Modify, 8), LONG];

macro_rules! rows {
    ($($name:ident = $bits:literal, $args:expr;)*) => {
        &[$(Row::new(stringify!($name), $bits, &$args, Effects::empty())),*]
    };
}

/// What `.insn` takes. The bits only give the size.
pub const FORMATS: &[Row] = rows! {
    E = 0xff00, [];
    RR = 0xff00, [any(8), any(12)];
    RI = 0xff00_0000, [any(8), signed(16, 16)];
    RRE = 0xff00_0000, [any(24), any(28)];
    RRF = 0xff00_0000, [any(24), any(28), any(16), unsigned(20, 4)];
    RS = 0xff00_0000, range(ANY, SHORT);
    RX = 0xff00_0000, rx(ANY, Modify);
    S = 0xff00_0000, [SHORT];
    SI = 0xff00_0000, SI;
    RIL = 0xff00_0000_0000, [any(8), FAR];
    RSY = 0xff00_0000_0000, range(ANY, LONG);
    RXY = 0xff00_0000_0000, rxy(ANY, Modify);
    SIL = 0xff00_0000_0000, SIL_UNSIGNED;
    SIY = 0xff00_0000_0000, SIY;
};

pub const ROWS: &[Row] = rows! {
    // The system, the clock and the state of the processor
    SVC = 0x0a00, [unsigned(8, 8)];
    IPM = 0xb222_0000, ONE;
    SPM = 0x0400, [general(Read, 8)];
    EPSW = 0xb98d_0000, RRE;
    STCK = 0xb205_0000, [SHORT];
    STCKE = 0xb278_0000, [SHORT];
    STCKF = 0xb27c_0000, [SHORT];
    STPT = 0xb209_0000, [SHORT];
    STFLE = 0xb2b0_0000, [SHORT];
    STIDP = 0xb202_0000, [SHORT];
    STAP = 0xb212_0000, [SHORT];
    LPSWE = 0xb2b2_0000, [SHORT];
    SSM = 0x8000_0000, [SHORT];
    STOSM = 0xad00_0000, SI;
    STNSM = 0xac00_0000, SI;
    PTLB = 0xb20d_0000, [];
    DIAG = 0x8300_0000, RS;
    ECAG = 0xeb00_0000_004c, RSY;
    EAR = 0xb24f_0000, [general(Write, 24), register(ACCESS, Read, 28)];
    SAR = 0xb24e_0000, [register(ACCESS, Write, 24), general(Read, 28)];
    LAM = 0x9a00_0000, range(ACCESS, SHORT);
    STAM = 0x9b00_0000, range(ACCESS, SHORT);
    LCTLG = 0xeb00_0000_002f, range(CONTROL, LONG);
    STCTG = 0xeb00_0000_0025, range(CONTROL, LONG);
    EFPC = 0xb38c_0000, ONE;
    SFPC = 0xb384_0000, ONE;
    STFPC = 0xb29c_0000, [SHORT];
    LFPC = 0xb29d_0000, [SHORT];
    SRNM = 0xb299_0000, [SHORT];
    // Atomics and transactions
    TS = 0x9300_0000, [SHORT];
    CDS = 0xbb00_0000, range(EVEN, SHORT);
    CDSG = 0xeb00_0000_003e, range(EVEN, LONG);
    LPQ = 0xe300_0000_008f, rxy(EVEN, Write);
    STPQ = 0xe300_0000_008e, rxy(EVEN, Read);
    LAAL = 0xeb00_0000_00fa, RSY;
    LAALG = 0xeb00_0000_00ea, RSY;
    TBEGIN = 0xe560_0000_0000, SIL_UNSIGNED;
    TEND = 0xb2f8_0000, [];
    TABORT = 0xb2fc_0000, [SHORT];
    PPA = 0xb2e8_0000, [general(Read, 24), general(Read, 28), unsigned(16, 4)];
    ETND = 0xb2ec_0000, ONE;
    // Branches
    BC = 0x4700_0000, [MASK, SHORT_INDEXED];
    BCR = 0x0700, [MASK, general(Read, 12)];
    BRC = 0xa704_0000, [MASK, NEAR];
    BRCL = 0xc004_0000_0000, [MASK, FAR];
    BAS = 0x4d00_0000, RX;
    BASR = 0x0d00, RR;
    BCTR = 0x0600, RR;
    BRAS = 0xa705_0000, [general(Write, 8), NEAR];
    BRASL = 0xc005_0000_0000, relative(Write);
    BRCT = 0xa706_0000, [general(Modify, 8), NEAR];
    BRCTG = 0xa707_0000, [general(Modify, 8), NEAR];
    BRXH = 0x8400_0000, range(GENERAL, NEAR);
    BRXLE = 0x8500_0000, range(GENERAL, NEAR);
    EX = 0x4400_0000, RX;
    EXRL = 0xc600_0000_0000, relative(Read);
    // Loads and stores
    LR = 0x1800, RR;
    LTR = 0x1200, RR;
    LNR = 0x1100, RR;
    LTGR = 0xb902_0000, RRE;
    LNGR = 0xb901_0000, RRE;
    LHR = 0xb927_0000, RRE;
    LBR = 0xb926_0000, RRE;
    LLHR = 0xb995_0000, RRE;
    LLCR = 0xb994_0000, RRE;
    LLGTR = 0xb917_0000, RRE;
    LHI = 0xa708_0000, ri_signed(Write, 16);
    IIHF = 0xc008_0000_0000, ri_unsigned(Modify, 32);
    IILH = 0xa502_0000, ri_unsigned(Modify, 16);
    IILL = 0xa503_0000, ri_unsigned(Modify, 16);
    LH = 0x4800_0000, RX;
    LHY = 0xe300_0000_0078, RXY;
    LB = 0xe300_0000_0076, RXY;
    LLH = 0xe300_0000_0095, RXY;
    LLC = 0xe300_0000_0094, RXY;
    IC = 0x4300_0000, RX;
    ICY = 0xe300_0000_0073, RXY;
    LLGT = 0xe300_0000_0017, RXY;
    CLM = 0xbd00_0000, UNDER_MASK;
    ICM = 0xbf00_0000, UNDER_MASK;
    STCM = 0xbe00_0000, UNDER_MASK;
    LM = 0x9800_0000, RS;
    STM = 0x9000_0000, RS;
    LRVH = 0xe300_0000_001f, RXY;
    STRVH = 0xe300_0000_003f, RXY;
    STRV = 0xe300_0000_003e, RXY;
    STRVG = 0xe300_0000_002f, RXY;
    LOCR = 0xb9f2_0000, [Condition { at: 16 }, general(Modify, 24), general(Read, 28)];
    LOCHI = 0xec00_0000_0042, [Condition { at: 12 }, general(Modify, 8), signed(16, 16)];
    LOC = 0xeb00_0000_00f2, ON_CONDITION;
    LOCG = 0xeb00_0000_00e2, ON_CONDITION;
    STOC = 0xeb00_0000_00f3, ON_CONDITION;
    STOCG = 0xeb00_0000_00e3, ON_CONDITION;
    // Arithmetic
    AH = 0x4a00_0000, RX;
    SH = 0x4b00_0000, RX;
    CH = 0x4900_0000, RX;
    AL = 0x5e00_0000, RX;
    SL = 0x5f00_0000, RX;
    ALG = 0xe300_0000_000a, RXY;
    SLG = 0xe300_0000_000b, RXY;
    ALCG = 0xe300_0000_0088, RXY;
    SLBG = 0xe300_0000_0089, RXY;
    ALCR = 0xb998_0000, RRE;
    SLBR = 0xb999_0000, RRE;
    ALGFR = 0xb91a_0000, RRE;
    SLGFR = 0xb91b_0000, RRE;
    MSGFR = 0xb91c_0000, RRE;
    LCGFR = 0xb913_0000, RRE;
    ALGF = 0xe300_0000_001a, RXY;
    SGF = 0xe300_0000_0019, RXY;
    CGF = 0xe300_0000_0030, RXY;
    CLGF = 0xe300_0000_0031, RXY;
    CLGFR = 0xb931_0000, RRE;
    CGFR = 0xb930_0000, RRE;
    ALRK = 0xb9fa_0000, DISTINCT;
    SLRK = 0xb9fb_0000, DISTINCT;
    ALGRK = 0xb9ea_0000, DISTINCT;
    SLGRK = 0xb9eb_0000, DISTINCT;
    ALFI = 0xc20b_0000_0000, ri_unsigned(Modify, 32);
    ALGFI = 0xc20a_0000_0000, ri_unsigned(Modify, 32);
    SLFI = 0xc205_0000_0000, ri_unsigned(Modify, 32);
    SLGFI = 0xc204_0000_0000, ri_unsigned(Modify, 32);
    SLA = 0x8b00_0000, SHIFT;
    RNSBG = 0xec00_0000_0054, rotate_and_select(Modify);
    RISBGZ = 0xec00_0080_0055, rotate_and_select(Write);
    RISBGNZ = 0xec00_0080_0059, rotate_and_select(Write);
    RISBGN = 0xec00_0000_0059, rotate_and_select(Modify);
    // On any pair of registers
    MR = 0x1c00, [register(EVEN, Modify, 8), general(Read, 12)];
    DR = 0x1d00, [register(EVEN, Modify, 8), general(Read, 12)];
    MLR = 0xb996_0000, PAIR_RRE;
    MLGR = 0xb986_0000, PAIR_RRE;
    MLG = 0xe300_0000_0086, rxy(EVEN, Modify);
    DLR = 0xb997_0000, PAIR_RRE;
    DLGR = 0xb987_0000, PAIR_RRE;
    DLG = 0xe300_0000_0087, rxy(EVEN, Modify);
    DSGR = 0xb90d_0000, PAIR_RRE;
    DSGFR = 0xb91d_0000, PAIR_RRE;
    FLOGR = 0xb983_0000, PAIR_RRE;
    SRDL = 0x8c00_0000, [register(EVEN, Modify, 8), SHORT];
    SLDL = 0x8d00_0000, [register(EVEN, Modify, 8), SHORT];
    SRDA = 0x8e00_0000, [register(EVEN, Modify, 8), SHORT];
    // Strings and blocks
    CLC = 0xd500_0000_0000, SS;
    NC = 0xd400_0000_0000, SS;
    OC = 0xd600_0000_0000, SS;
    TR = 0xdc00_0000_0000, SS;
    MVST = 0xb255_0000, RRE;
    CLST = 0xb25d_0000, RRE;
    SRST = 0xb25e_0000, RRE;
    MVCL = 0x0e00, [register(EVEN, Modify, 8), register(EVEN, Modify, 12)];
    MVCLE = 0xa800_0000, range(EVEN, SHORT);
    CLCLE = 0xa900_0000, range(EVEN, SHORT);
    CKSM = 0xb241_0000, [general(Modify, 24), register(EVEN, Modify, 28)];
    KM = 0xb92e_0000, rre_in(EVEN, Modify);
    KIMD = 0xb93e_0000, [general(Modify, 24), register(EVEN, Modify, 28)];
    // Floats
    LER = 0x3800, [float(Write, 8), float(Read, 12)];
    LZER = 0xb374_0000, [float(Write, 24)];
    TCEB = 0xed00_0000_0010, rx(FLOAT, Read);
    TCDB = 0xed00_0000_0011, rx(FLOAT, Read);
    TCXB = 0xed00_0000_0012, rx(PAIR, Read);
    KDBR = 0xb318_0000, rre_in(FLOAT, Read);
    LTEBR = 0xb302_0000, rre_in(FLOAT, Write);
    LTDBR = 0xb312_0000, rre_in(FLOAT, Write);
    LPEBR = 0xb300_0000, rre_in(FLOAT, Write);
    LPDBR = 0xb310_0000, rre_in(FLOAT, Write);
    LCEBR = 0xb303_0000, rre_in(FLOAT, Write);
    LCDBR = 0xb313_0000, rre_in(FLOAT, Write);
};
