//! The instruction table, and the rows that stand in for each other.

use irkit_codegen::machine::Effects;

use crate::formats::*;
use crate::registers::{FLOAT, GENERAL, PAIR, VECTOR};
use crate::table::Access::{Modify, Read, Write};
use crate::table::Arg::{Condition, Fixed};
use crate::table::Row;

const PURE: u16 = 0;
const IF: u16 = Effects::READS_FLAGS.bits();
const SETS: u16 = Effects::SETS_FLAGS.bits();
const CLOBBERS: u16 = Effects::CLOBBERS_FLAGS.bits();
const LOADS: u16 = Effects::LOADS.bits();
const STORES: u16 = Effects::STORES.bits();
const UPDATES: u16 = LOADS | STORES | CLOBBERS;
const PINNED: u16 = Effects::PINNED.bits();
const BARRIER: u16 = LOADS | STORES | PINNED;
const CALL: u16 = Effects::CALL.bits() | UPDATES;
const BRANCH: u16 = Effects::BRANCH.bits();
const ENDS: u16 = Effects::ENDS_BLOCK.bits();
const RETURNS: u16 = Effects::RETURNS.bits();

macro_rules! rows {
    ($($name:ident = $bits:literal, $args:expr, $effects:expr;)*) => {
        irkit_codegen::define_rows! {
            /// Named as IBM names the instructions.
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            Row; $($name => Row::new(stringify!($name), $bits, &$args, Effects::from_bits_retain($effects)),)*
        }
    };
}

rows! {
    // Copies, extensions and numbers
    LGR = 0xb904_0000, rre(Write), PURE;
    LGFR = 0xb914_0000, rre(Write), PURE;
    LLGFR = 0xb916_0000, rre(Write), PURE;
    LGHR = 0xb907_0000, rre(Write), PURE;
    LLGHR = 0xb985_0000, rre(Write), PURE;
    LGBR = 0xb906_0000, rre(Write), PURE;
    LLGCR = 0xb984_0000, rre(Write), PURE;
    LRVR = 0xb91f_0000, rre(Write), PURE;
    LRVGR = 0xb90f_0000, rre(Write), PURE;
    LGHI = 0xa709_0000, ri_signed(Write, 16), PURE;
    LGFI = 0xc001_0000_0000, ri_signed(Write, 32), PURE;
    LLILL = 0xa50f_0000, ri_unsigned(Write, 16), PURE;
    LLILH = 0xa50e_0000, ri_unsigned(Write, 16), PURE;
    LLIHL = 0xa50d_0000, ri_unsigned(Write, 16), PURE;
    LLIHH = 0xa50c_0000, ri_unsigned(Write, 16), PURE;
    LLILF = 0xc00f_0000_0000, ri_unsigned(Write, 32), PURE;
    LLIHF = 0xc00e_0000_0000, ri_unsigned(Write, 32), PURE;
    IILF = 0xc009_0000_0000, ri_unsigned(Modify, 32), PURE;
    LA = 0x4100_0000, rx(GENERAL, Write), PURE;
    LAY = 0xe300_0000_0071, rxy(GENERAL, Write), PURE;
    LARL = 0xc000_0000_0000, relative(Write), PURE;
    EAR_HIGH = 0xb24f_0000, [general(Write, 24), Fixed("%a0")], PURE;
    EAR_LOW = 0xb24f_0001, [general(Modify, 24), Fixed("%a1")], PURE;
    LOCGR = 0xb9e2_0000, [Condition { at: 16 }, general(Modify, 24), general(Read, 28)], IF;
    LOCGHI = 0xec00_0000_0046, [Condition { at: 12 }, general(Modify, 8), signed(16, 16)], IF;
    // Loads and stores
    L = 0x5800_0000, rx(GENERAL, Write), LOADS;
    LY = 0xe300_0000_0058, rxy(GENERAL, Write), LOADS;
    LG = 0xe300_0000_0004, rxy(GENERAL, Write), LOADS;
    LGF = 0xe300_0000_0014, rxy(GENERAL, Write), LOADS;
    LLGF = 0xe300_0000_0016, rxy(GENERAL, Write), LOADS;
    LGH = 0xe300_0000_0015, rxy(GENERAL, Write), LOADS;
    LLGH = 0xe300_0000_0091, rxy(GENERAL, Write), LOADS;
    LGB = 0xe300_0000_0077, rxy(GENERAL, Write), LOADS;
    LLGC = 0xe300_0000_0090, rxy(GENERAL, Write), LOADS;
    LRV = 0xe300_0000_001e, rxy(GENERAL, Write), LOADS;
    LRVG = 0xe300_0000_000f, rxy(GENERAL, Write), LOADS;
    LRL = 0xc40d_0000_0000, relative(Write), LOADS;
    LGRL = 0xc408_0000_0000, relative(Write), LOADS;
    LGFRL = 0xc40c_0000_0000, relative(Write), LOADS;
    LLGFRL = 0xc40e_0000_0000, relative(Write), LOADS;
    STRL = 0xc40f_0000_0000, relative(Read), STORES;
    STGRL = 0xc40b_0000_0000, relative(Read), STORES;
    STC = 0x4200_0000, rx(GENERAL, Read), STORES;
    STH = 0x4000_0000, rx(GENERAL, Read), STORES;
    ST = 0x5000_0000, rx(GENERAL, Read), STORES;
    STCY = 0xe300_0000_0072, rxy(GENERAL, Read), STORES;
    STHY = 0xe300_0000_0070, rxy(GENERAL, Read), STORES;
    STY = 0xe300_0000_0050, rxy(GENERAL, Read), STORES;
    STG = 0xe300_0000_0024, rxy(GENERAL, Read), STORES;
    MVI = 0x9200_0000, SI, STORES;
    MVIY = 0xeb00_0000_0052, SIY, STORES;
    MVHHI = 0xe544_0000_0000, SIL_SIGNED, STORES;
    MVHI = 0xe54c_0000_0000, SIL_SIGNED, STORES;
    MVGHI = 0xe548_0000_0000, SIL_SIGNED, STORES;
    STMG = 0xeb00_0000_0024, rsy(Read), STORES;
    LMG = 0xeb00_0000_0004, [general(Write, 8), general(Write, 12), LONG], LOADS;
    MVC = 0xd200_0000_0000, SS, LOADS | STORES;
    MVC_FROM = 0xd200_0000_0000, SS_FROM, LOADS | STORES;
    XC = 0xd700_0000_0000, SS, UPDATES;
    PFD = 0xe300_0000_0036, [unsigned(8, 4), LONG_INDEXED], PINNED;
    // Arithmetic
    AR = 0x1a00, rr(Modify), SETS;
    SR = 0x1b00, rr(Modify), SETS;
    ALR = 0x1e00, rr(Modify), SETS;
    SLR = 0x1f00, rr(Modify), SETS;
    AGR = 0xb908_0000, rre(Modify), SETS;
    SGR = 0xb909_0000, rre(Modify), SETS;
    ALGR = 0xb90a_0000, rre(Modify), SETS;
    SLGR = 0xb90b_0000, rre(Modify), SETS;
    AGFR = 0xb918_0000, rre(Modify), SETS;
    SGFR = 0xb919_0000, rre(Modify), SETS;
    ALCGR = 0xb988_0000, rre(Modify), IF | SETS;
    SLBGR = 0xb989_0000, rre(Modify), IF | SETS;
    ARK = 0xb9f8_0000, DISTINCT, SETS;
    AGRK = 0xb9e8_0000, DISTINCT, SETS;
    SRK = 0xb9f9_0000, DISTINCT, SETS;
    SGRK = 0xb9e9_0000, DISTINCT, SETS;
    A = 0x5a00_0000, rx(GENERAL, Modify), SETS | LOADS;
    S = 0x5b00_0000, rx(GENERAL, Modify), SETS | LOADS;
    AY = 0xe300_0000_005a, rxy(GENERAL, Modify), SETS | LOADS;
    SY = 0xe300_0000_005b, rxy(GENERAL, Modify), SETS | LOADS;
    AG = 0xe300_0000_0008, rxy(GENERAL, Modify), SETS | LOADS;
    SG = 0xe300_0000_0009, rxy(GENERAL, Modify), SETS | LOADS;
    AGF = 0xe300_0000_0018, rxy(GENERAL, Modify), SETS | LOADS;
    AHI = 0xa70a_0000, ri_signed(Modify, 16), SETS;
    AGHI = 0xa70b_0000, ri_signed(Modify, 16), SETS;
    AFI = 0xc209_0000_0000, ri_signed(Modify, 32), SETS;
    AGFI = 0xc208_0000_0000, ri_signed(Modify, 32), SETS;
    AHIK = 0xec00_0000_00d8, DISTINCT_NUMBER, SETS;
    AGHIK = 0xec00_0000_00d9, DISTINCT_NUMBER, SETS;
    ASI = 0xeb00_0000_006a, [LONG, signed(8, 8)], UPDATES;
    AGSI = 0xeb00_0000_007a, [LONG, signed(8, 8)], UPDATES;
    LCR = 0x1300, rr(Write), SETS;
    LPR = 0x1000, rr(Write), SETS;
    LCGR = 0xb903_0000, rre(Write), SETS;
    LPGR = 0xb900_0000, rre(Write), SETS;
    POPCNT = 0xb9e1_0000, rre(Write), SETS;
    MSR = 0xb252_0000, rre(Modify), PURE;
    MSGR = 0xb90c_0000, rre(Modify), PURE;
    MS = 0x7100_0000, rx(GENERAL, Modify), LOADS;
    MSY = 0xe300_0000_0051, rxy(GENERAL, Modify), LOADS;
    MSG = 0xe300_0000_000c, rxy(GENERAL, Modify), LOADS;
    MHI = 0xa70c_0000, ri_signed(Modify, 16), PURE;
    MGHI = 0xa70d_0000, ri_signed(Modify, 16), PURE;
    MSFI = 0xc201_0000_0000, ri_signed(Modify, 32), PURE;
    MSGFI = 0xc200_0000_0000, ri_signed(Modify, 32), PURE;
    MLGR = 0xb986_0000, ON_PAIR, PURE;
    DSGR = 0xb90d_0000, ON_PAIR, PINNED;
    DSGFR = 0xb91d_0000, ON_PAIR, PINNED;
    DLR = 0xb997_0000, ON_PAIR, PINNED;
    DLGR = 0xb987_0000, ON_PAIR, PINNED;
    FLOGR = 0xb983_0000, ON_PAIR, SETS;
    // Logic and shifts
    NR = 0x1400, rr(Modify), SETS;
    OR = 0x1600, rr(Modify), SETS;
    XR = 0x1700, rr(Modify), SETS;
    NGR = 0xb980_0000, rre(Modify), SETS;
    OGR = 0xb981_0000, rre(Modify), SETS;
    XGR = 0xb982_0000, rre(Modify), SETS;
    NRK = 0xb9f4_0000, DISTINCT, SETS;
    ORK = 0xb9f6_0000, DISTINCT, SETS;
    XRK = 0xb9f7_0000, DISTINCT, SETS;
    NGRK = 0xb9e4_0000, DISTINCT, SETS;
    OGRK = 0xb9e6_0000, DISTINCT, SETS;
    XGRK = 0xb9e7_0000, DISTINCT, SETS;
    N = 0x5400_0000, rx(GENERAL, Modify), SETS | LOADS;
    O = 0x5600_0000, rx(GENERAL, Modify), SETS | LOADS;
    X = 0x5700_0000, rx(GENERAL, Modify), SETS | LOADS;
    NY = 0xe300_0000_0054, rxy(GENERAL, Modify), SETS | LOADS;
    OY = 0xe300_0000_0056, rxy(GENERAL, Modify), SETS | LOADS;
    XY = 0xe300_0000_0057, rxy(GENERAL, Modify), SETS | LOADS;
    NG = 0xe300_0000_0080, rxy(GENERAL, Modify), SETS | LOADS;
    OG = 0xe300_0000_0081, rxy(GENERAL, Modify), SETS | LOADS;
    XG = 0xe300_0000_0082, rxy(GENERAL, Modify), SETS | LOADS;
    NILL = 0xa507_0000, ri_unsigned(Modify, 16), SETS;
    NILH = 0xa506_0000, ri_unsigned(Modify, 16), SETS;
    NIHL = 0xa505_0000, ri_unsigned(Modify, 16), SETS;
    NIHH = 0xa504_0000, ri_unsigned(Modify, 16), SETS;
    OILL = 0xa50b_0000, ri_unsigned(Modify, 16), SETS;
    OILH = 0xa50a_0000, ri_unsigned(Modify, 16), SETS;
    OIHL = 0xa509_0000, ri_unsigned(Modify, 16), SETS;
    OIHH = 0xa508_0000, ri_unsigned(Modify, 16), SETS;
    NILF = 0xc00b_0000_0000, ri_unsigned(Modify, 32), SETS;
    NIHF = 0xc00a_0000_0000, ri_unsigned(Modify, 32), SETS;
    OILF = 0xc00d_0000_0000, ri_unsigned(Modify, 32), SETS;
    OIHF = 0xc00c_0000_0000, ri_unsigned(Modify, 32), SETS;
    XILF = 0xc007_0000_0000, ri_unsigned(Modify, 32), SETS;
    XIHF = 0xc006_0000_0000, ri_unsigned(Modify, 32), SETS;
    NI = 0x9400_0000, SI, UPDATES;
    OI = 0x9600_0000, SI, UPDATES;
    XI = 0x9700_0000, SI, UPDATES;
    NIY = 0xeb00_0000_0054, SIY, UPDATES;
    OIY = 0xeb00_0000_0056, SIY, UPDATES;
    XIY = 0xeb00_0000_0057, SIY, UPDATES;
    SLL = 0x8900_0000, SHIFT, PURE;
    SRL = 0x8800_0000, SHIFT, PURE;
    SRA = 0x8a00_0000, SHIFT, SETS;
    SLLK = 0xeb00_0000_00df, rsy(Write), PURE;
    SRLK = 0xeb00_0000_00de, rsy(Write), PURE;
    SLLG = 0xeb00_0000_000d, rsy(Write), PURE;
    SRLG = 0xeb00_0000_000c, rsy(Write), PURE;
    RLL = 0xeb00_0000_001d, rsy(Write), PURE;
    RLLG = 0xeb00_0000_001c, rsy(Write), PURE;
    SRAK = 0xeb00_0000_00dc, rsy(Write), SETS;
    SRAG = 0xeb00_0000_000a, rsy(Write), SETS;
    // Only with the flag that clears the other bits, so it does not read its result.
    RISBG = 0xec00_0000_0055, rotate_and_select(Write), SETS;
    ROSBG = 0xec00_0000_0056, rotate_and_select(Modify), SETS;
    RXSBG = 0xec00_0000_0057, rotate_and_select(Modify), SETS;
    // Compares
    LT = 0xe300_0000_0012, rxy(GENERAL, Write), SETS | LOADS;
    LTG = 0xe300_0000_0002, rxy(GENERAL, Write), SETS | LOADS;
    LTGF = 0xe300_0000_0032, rxy(GENERAL, Write), SETS | LOADS;
    LTGFR = 0xb912_0000, rre(Write), SETS;
    CR = 0x1900, rr(Read), SETS;
    CLR = 0x1500, rr(Read), SETS;
    CGR = 0xb920_0000, rre(Read), SETS;
    CLGR = 0xb921_0000, rre(Read), SETS;
    C = 0x5900_0000, rx(GENERAL, Read), SETS | LOADS;
    CL = 0x5500_0000, rx(GENERAL, Read), SETS | LOADS;
    CY = 0xe300_0000_0059, rxy(GENERAL, Read), SETS | LOADS;
    CLY = 0xe300_0000_0055, rxy(GENERAL, Read), SETS | LOADS;
    CG = 0xe300_0000_0020, rxy(GENERAL, Read), SETS | LOADS;
    CLG = 0xe300_0000_0021, rxy(GENERAL, Read), SETS | LOADS;
    CHI = 0xa70e_0000, ri_signed(Read, 16), SETS;
    CGHI = 0xa70f_0000, ri_signed(Read, 16), SETS;
    CFI = 0xc20d_0000_0000, ri_signed(Read, 32), SETS;
    CGFI = 0xc20c_0000_0000, ri_signed(Read, 32), SETS;
    CLFI = 0xc20f_0000_0000, ri_unsigned(Read, 32), SETS;
    CLGFI = 0xc20e_0000_0000, ri_unsigned(Read, 32), SETS;
    CLI = 0x9500_0000, SI, SETS | LOADS;
    TM = 0x9100_0000, SI, SETS | LOADS;
    CLIY = 0xeb00_0000_0055, SIY, SETS | LOADS;
    TMY = 0xeb00_0000_0051, SIY, SETS | LOADS;
    CHHSI = 0xe554_0000_0000, SIL_SIGNED, SETS | LOADS;
    CHSI = 0xe55c_0000_0000, SIL_SIGNED, SETS | LOADS;
    CGHSI = 0xe558_0000_0000, SIL_SIGNED, SETS | LOADS;
    CLHHSI = 0xe555_0000_0000, SIL_UNSIGNED, SETS | LOADS;
    CLFHSI = 0xe55d_0000_0000, SIL_UNSIGNED, SETS | LOADS;
    CLGHSI = 0xe559_0000_0000, SIL_UNSIGNED, SETS | LOADS;
    TMLL = 0xa701_0000, ri_unsigned(Read, 16), SETS;
    TMLH = 0xa700_0000, ri_unsigned(Read, 16), SETS;
    TMHL = 0xa703_0000, ri_unsigned(Read, 16), SETS;
    TMHH = 0xa702_0000, ri_unsigned(Read, 16), SETS;
    // Branches and calls. Far from its target, one that compares becomes two instructions and changes the flags.
    J = 0xa704_0000, [Condition { at: 8 }, NEAR], IF | BRANCH;
    JG = 0xc004_0000_0000, [Condition { at: 8 }, FAR], IF | BRANCH;
    CRJ = 0xec00_0000_0076, COMPARE_AND_BRANCH, CLOBBERS | BRANCH;
    CGRJ = 0xec00_0000_0064, COMPARE_AND_BRANCH, CLOBBERS | BRANCH;
    CLRJ = 0xec00_0000_0077, COMPARE_AND_BRANCH, CLOBBERS | BRANCH;
    CLGRJ = 0xec00_0000_0065, COMPARE_AND_BRANCH, CLOBBERS | BRANCH;
    CIJ = 0xec00_0000_007e, number_and_branch(signed(32, 8)), CLOBBERS | BRANCH;
    CGIJ = 0xec00_0000_007c, number_and_branch(signed(32, 8)), CLOBBERS | BRANCH;
    CLIJ = 0xec00_0000_007f, number_and_branch(unsigned(32, 8)), CLOBBERS | BRANCH;
    CLGIJ = 0xec00_0000_007d, number_and_branch(unsigned(32, 8)), CLOBBERS | BRANCH;
    BR = 0x07f0, [general(Read, 12)], ENDS;
    BR_RETURN = 0x07fe, [Fixed("%r14")], ENDS | RETURNS;
    JG_TAIL = 0xc0f4_0000_0000, [FAR], ENDS | RETURNS;
    BRASL = 0xc0e5_0000_0000, [Fixed("%r14"), FAR], CALL;
    BASR = 0x0de0, [Fixed("%r14"), general(Read, 12)], CALL;
    // A jump into its own middle, which is no instruction.
    J_TRAP = 0xa7f4_0001, [Fixed(".+2")], PINNED;
    // Atomics
    BCR_SERIALIZE = 0x07f0, [Fixed("15"), Fixed("%r0")], BARRIER;
    BCR_FAST = 0x07e0, [Fixed("14"), Fixed("%r0")], BARRIER;
    CS = 0xba00_0000, [general(Modify, 8), general(Read, 12), SHORT], BARRIER | SETS;
    CSY = 0xeb00_0000_0014, rsy(Modify), BARRIER | SETS;
    CSG = 0xeb00_0000_0030, rsy(Modify), BARRIER | SETS;
    CDSG = 0xeb24_0000_003e, [Fixed("%r2"), Fixed("%r4"), LONG], BARRIER | SETS;
    LPQ = 0xe300_0000_008f, [Fixed("%r0"), LONG], BARRIER;
    LAA = 0xeb00_0000_00f8, rsy(Write), BARRIER | SETS;
    LAAG = 0xeb00_0000_00e8, rsy(Write), BARRIER | SETS;
    LAN = 0xeb00_0000_00f4, rsy(Write), BARRIER | SETS;
    LANG = 0xeb00_0000_00e4, rsy(Write), BARRIER | SETS;
    LAO = 0xeb00_0000_00f6, rsy(Write), BARRIER | SETS;
    LAOG = 0xeb00_0000_00e6, rsy(Write), BARRIER | SETS;
    LAX = 0xeb00_0000_00f7, rsy(Write), BARRIER | SETS;
    LAXG = 0xeb00_0000_00e7, rsy(Write), BARRIER | SETS;
    // Floats
    LDR = 0x2800, [float(Write, 8), float(Read, 12)], PURE;
    LDR_HIGH = 0x2800, [float(Write, 8), register(PAIR, Read, 12)], PURE;
    LXR = 0xb365_0000, rre_in(PAIR, Write), PURE;
    SQXBR = 0xb316_0000, rre_in(PAIR, Write), PURE;
    LZDR = 0xb375_0000, [float(Write, 24)], PURE;
    LZXR = 0xb376_0000, [register(PAIR, Write, 24)], PURE;
    LE = 0x7800_0000, rx(FLOAT, Write), LOADS;
    LD = 0x6800_0000, rx(FLOAT, Write), LOADS;
    LEY = 0xed00_0000_0064, rxy(FLOAT, Write), LOADS;
    LDY = 0xed00_0000_0065, rxy(FLOAT, Write), LOADS;
    STE = 0x7000_0000, rx(FLOAT, Read), STORES;
    STD = 0x6000_0000, rx(FLOAT, Read), STORES;
    STEY = 0xed00_0000_0066, rxy(FLOAT, Read), STORES;
    STDY = 0xed00_0000_0067, rxy(FLOAT, Read), STORES;
    AEBR = 0xb30a_0000, rre_in(FLOAT, Modify), SETS;
    ADBR = 0xb31a_0000, rre_in(FLOAT, Modify), SETS;
    SEBR = 0xb30b_0000, rre_in(FLOAT, Modify), SETS;
    SDBR = 0xb31b_0000, rre_in(FLOAT, Modify), SETS;
    MEEBR = 0xb317_0000, rre_in(FLOAT, Modify), PURE;
    MDBR = 0xb31c_0000, rre_in(FLOAT, Modify), PURE;
    DEBR = 0xb30d_0000, rre_in(FLOAT, Modify), PURE;
    DDBR = 0xb31d_0000, rre_in(FLOAT, Modify), PURE;
    AXBR = 0xb34a_0000, rre_in(PAIR, Modify), SETS;
    SXBR = 0xb34b_0000, rre_in(PAIR, Modify), SETS;
    MXBR = 0xb34c_0000, rre_in(PAIR, Modify), PURE;
    DXBR = 0xb34d_0000, rre_in(PAIR, Modify), PURE;
    AEB = 0xed00_0000_000a, rx(FLOAT, Modify), SETS | LOADS;
    ADB = 0xed00_0000_001a, rx(FLOAT, Modify), SETS | LOADS;
    SEB = 0xed00_0000_000b, rx(FLOAT, Modify), SETS | LOADS;
    SDB = 0xed00_0000_001b, rx(FLOAT, Modify), SETS | LOADS;
    MEEB = 0xed00_0000_0017, rx(FLOAT, Modify), LOADS;
    MDB = 0xed00_0000_001c, rx(FLOAT, Modify), LOADS;
    DEB = 0xed00_0000_000d, rx(FLOAT, Modify), LOADS;
    DDB = 0xed00_0000_001d, rx(FLOAT, Modify), LOADS;
    MAEBR = 0xb30e_0000, MULTIPLY_AND_ADD, PURE;
    MADBR = 0xb31e_0000, MULTIPLY_AND_ADD, PURE;
    CEBR = 0xb309_0000, rre_in(FLOAT, Read), SETS;
    CDBR = 0xb319_0000, rre_in(FLOAT, Read), SETS;
    CXBR = 0xb349_0000, rre_in(PAIR, Read), SETS;
    CEB = 0xed00_0000_0009, rx(FLOAT, Read), SETS | LOADS;
    CDB = 0xed00_0000_0019, rx(FLOAT, Read), SETS | LOADS;
    SQEBR = 0xb314_0000, rre_in(FLOAT, Write), PURE;
    SQDBR = 0xb315_0000, rre_in(FLOAT, Write), PURE;
    LCDFR = 0xb373_0000, rre_in(FLOAT, Write), PURE;
    LPDFR = 0xb370_0000, rre_in(FLOAT, Write), PURE;
    LDEBR = 0xb304_0000, rre_in(FLOAT, Write), PURE;
    LEDBR = 0xb344_0000, rre_in(FLOAT, Write), PURE;
    LCXBR = 0xb343_0000, rre_in(PAIR, Write), SETS;
    LPXBR = 0xb340_0000, rre_in(PAIR, Write), SETS;
    CPSDR = 0xb372_0000, [float(Write, 24), float(Read, 16), float(Read, 28)], PURE;
    LXEBR = 0xb306_0000, convert(PAIR, FLOAT), PURE;
    LXDBR = 0xb305_0000, convert(PAIR, FLOAT), PURE;
    LEXBR = 0xb346_0000, rre_in(PAIR, Write), PURE;
    LDXBR = 0xb345_0000, rre_in(PAIR, Write), PURE;
    LDGR = 0xb3c1_0000, convert(FLOAT, GENERAL), PURE;
    CEFBR = 0xb394_0000, convert(FLOAT, GENERAL), PURE;
    CDFBR = 0xb395_0000, convert(FLOAT, GENERAL), PURE;
    CEGBR = 0xb3a4_0000, convert(FLOAT, GENERAL), PURE;
    CDGBR = 0xb3a5_0000, convert(FLOAT, GENERAL), PURE;
    CXFBR = 0xb396_0000, convert(PAIR, GENERAL), PURE;
    CXGBR = 0xb3a6_0000, convert(PAIR, GENERAL), PURE;
    LGDR = 0xb3cd_0000, convert(GENERAL, FLOAT), PURE;
    CELFBR = 0xb390_0000, round_with(FLOAT, GENERAL, "0"), PURE;
    CDLFBR = 0xb391_0000, round_with(FLOAT, GENERAL, "0"), PURE;
    CELGBR = 0xb3a0_0000, round_with(FLOAT, GENERAL, "0"), PURE;
    CDLGBR = 0xb3a1_0000, round_with(FLOAT, GENERAL, "0"), PURE;
    CXLFBR = 0xb392_0000, round_with(PAIR, GENERAL, "0"), PURE;
    CXLGBR = 0xb3a2_0000, round_with(PAIR, GENERAL, "0"), PURE;
    CFEBR = 0xb398_0000, round(GENERAL, FLOAT), SETS;
    CFDBR = 0xb399_0000, round(GENERAL, FLOAT), SETS;
    CGEBR = 0xb3a8_0000, round(GENERAL, FLOAT), SETS;
    CGDBR = 0xb3a9_0000, round(GENERAL, FLOAT), SETS;
    CFXBR = 0xb39a_0000, round(GENERAL, PAIR), SETS;
    CGXBR = 0xb3aa_0000, round(GENERAL, PAIR), SETS;
    CLFEBR = 0xb39c_0000, round_with(GENERAL, FLOAT, "0"), SETS;
    CLFDBR = 0xb39d_0000, round_with(GENERAL, FLOAT, "0"), SETS;
    CLGEBR = 0xb3ac_0000, round_with(GENERAL, FLOAT, "0"), SETS;
    CLGDBR = 0xb3ad_0000, round_with(GENERAL, FLOAT, "0"), SETS;
    CLFXBR = 0xb39e_0000, round_with(GENERAL, PAIR, "0"), SETS;
    CLGXBR = 0xb3ae_0000, round_with(GENERAL, PAIR, "0"), SETS;
    FIEBR = 0xb357_0000, round(FLOAT, FLOAT), PURE;
    FIDBR = 0xb35f_0000, round(FLOAT, FLOAT), PURE;
    FIXBR = 0xb347_0000, round(PAIR, PAIR), PURE;
    FIEBRA = 0xb357_0400, round_with(FLOAT, FLOAT, "4"), PURE;
    FIDBRA = 0xb35f_0400, round_with(FLOAT, FLOAT, "4"), PURE;
    FIXBRA = 0xb347_0400, round_with(PAIR, PAIR, "4"), PURE;
    // Vectors
    VL = 0xe700_0000_0006, rx(VECTOR, Write), LOADS;
    VLREP = 0xe700_0000_0005, [lanes(8), vector(Write, 8), SHORT_INDEXED], LOADS;
    VST = 0xe700_0000_000e, rx(VECTOR, Read), STORES;
    VSTEG = 0xe700_0000_000a, [vector(Read, 8), SHORT_INDEXED, unsigned(35, 1)], STORES;
    VLR = 0xe700_0000_0056, VRR_ONE, PURE;
    VFSQDB = 0xe700_0000_30ce, VRR_ONE, PURE;
    VFLCDB = 0xe700_0000_30cc, VRR_ONE, PURE;
    VFLPDB = 0xe700_0020_30cc, VRR_ONE, PURE;
    VGBM = 0xe700_0000_0044, [vector(Write, 8), unsigned(16, 16)], PURE;
    VREPI = 0xe700_0000_0045, [lanes(8), vector(Write, 8), signed(16, 16)], PURE;
    VREP = 0xe700_0000_004d, [lanes(8), vector(Write, 8), vector(Read, 12), unsigned(28, 4)], PURE;
    VREP_TO_FLOAT = 0xe700_0000_004d, [lanes(8), float(Write, 8), vector(Read, 12), unsigned(28, 4)], PURE;
    VREP_FROM_FLOAT = 0xe700_0000_004d, [lanes(8), vector(Write, 8), float(Read, 12), unsigned(28, 4)], PURE;
    VLGV = 0xe700_0000_0021, [lanes(8), general(Write, 8), vector(Read, 12), SHORT], PURE;
    VLGV_FROM_FLOAT = 0xe700_0000_0021, [lanes(8), general(Write, 8), float(Read, 12), SHORT], PURE;
    VLVG = 0xe700_0000_0022, [lanes(8), vector(Modify, 8), general(Read, 12), SHORT], PURE;
    VA = 0xe700_0000_00f3, vrr_lanes(8), PURE;
    VS = 0xe700_0000_00f7, vrr_lanes(8), PURE;
    VCEQ = 0xe700_0000_00f8, vrr_lanes(8), PURE;
    VCH = 0xe700_0000_00fb, vrr_lanes(8), PURE;
    VCHL = 0xe700_0000_00f9, vrr_lanes(8), PURE;
    VESLV = 0xe700_0000_0070, vrr_lanes(8), PURE;
    VESRLV = 0xe700_0000_0078, vrr_lanes(8), PURE;
    VESRAV = 0xe700_0000_007a, vrr_lanes(8), PURE;
    VMN = 0xe700_0000_00fe, vrr_lanes(8), PURE;
    VMNL = 0xe700_0000_00fc, vrr_lanes(8), PURE;
    VMX = 0xe700_0000_00ff, vrr_lanes(8), PURE;
    VMXL = 0xe700_0000_00fd, vrr_lanes(8), PURE;
    VMRH = 0xe700_0000_0061, vrr_lanes(8), PURE;
    VMRL = 0xe700_0000_0060, vrr_lanes(8), PURE;
    VML = 0xe700_0000_00a2, vrr_lanes(4), PURE;
    VLC = 0xe700_0000_00de, VRR_ONE_LANES, PURE;
    VLP = 0xe700_0000_00df, VRR_ONE_LANES, PURE;
    VCLZ = 0xe700_0000_0053, VRR_ONE_LANES, PURE;
    VCTZ = 0xe700_0000_0052, VRR_ONE_LANES, PURE;
    VESL = 0xe700_0000_0030, VECTOR_SHIFT, PURE;
    VESRL = 0xe700_0000_0038, VECTOR_SHIFT, PURE;
    VESRA = 0xe700_0000_003a, VECTOR_SHIFT, PURE;
    VN = 0xe700_0000_0068, VRR_TWO, PURE;
    VO = 0xe700_0000_006a, VRR_TWO, PURE;
    VX = 0xe700_0000_006d, VRR_TWO, PURE;
    VNO = 0xe700_0000_006b, VRR_TWO, PURE;
    VFADB = 0xe700_0000_30e3, VRR_TWO, PURE;
    VFSDB = 0xe700_0000_30e2, VRR_TWO, PURE;
    VFMDB = 0xe700_0000_30e7, VRR_TWO, PURE;
    VFDDB = 0xe700_0000_30e5, VRR_TWO, PURE;
    VFCEDB = 0xe700_0000_30e8, VRR_TWO, PURE;
    VFCHDB = 0xe700_0000_30eb, VRR_TWO, PURE;
    VFCHEDB = 0xe700_0000_30ea, VRR_TWO, PURE;
    VSEL = 0xe700_0000_008d, VRR_THREE, PURE;
    VPERM = 0xe700_0000_008c, VRR_THREE, PURE;
    VFMADB = 0xe700_0300_008f, VRR_THREE, PURE;
    VCDGB = 0xe700_0000_30c3, VRR_CONVERT, PURE;
    VCDLGB = 0xe700_0000_30c1, VRR_CONVERT, PURE;
    VCGDB = 0xe700_0000_30c2, VRR_CONVERT, PURE;
    VCLGDB = 0xe700_0000_30c0, VRR_CONVERT, PURE;
    // What the emitter expands
    LOAD_PAIR = 0, rxy(PAIR, Write), LOADS;
    STORE_PAIR = 0, rxy(PAIR, Read), STORES;
    MOVE_GENERAL_IF = 0, [Condition { at: 0 }, register(GENERAL, Modify, 0), register(GENERAL, Read, 0)], IF;
    MOVE_FLOAT_IF = 0, [Condition { at: 0 }, register(FLOAT, Modify, 0), register(FLOAT, Read, 0)], IF;
    MOVE_PAIR_IF = 0, [Condition { at: 0 }, register(PAIR, Modify, 0), register(PAIR, Read, 0)], IF;
    MOVE_VECTOR_IF = 0, [Condition { at: 0 }, register(VECTOR, Modify, 0), register(VECTOR, Read, 0)], IF;
    SET_STACK = 0, [general(Read, 0)], BARRIER;
    PROBE_DOWN_TO = 0, [general(Read, 0)], BARRIER | CLOBBERS;
    THREAD_OFFSET = 0, [FAR], CALL;
}

impl Code {
    /// The row that does the same with a long displacement, or else this one.
    #[inline]
    pub fn long_form(self) -> Code {
        use Code::*;
        match self {
            LA => LAY,
            L => LY,
            STC => STCY,
            STH => STHY,
            ST => STY,
            MVI => MVIY,
            A => AY,
            S => SY,
            MS => MSY,
            N => NY,
            O => OY,
            X => XY,
            NI => NIY,
            OI => OIY,
            XI => XIY,
            C => CY,
            CL => CLY,
            CLI => CLIY,
            TM => TMY,
            CS => CSY,
            LE => LEY,
            LD => LDY,
            STE => STEY,
            STD => STDY,
            other => other,
        }
    }

    /// For a row with distinct operands: the one, never longer, that overwrites its first.
    #[inline]
    pub fn overwriting_form(self) -> Option<Code> {
        use Code::*;
        Some(match self {
            ARK => AR,
            AGRK => AGR,
            SRK => SR,
            SGRK => SGR,
            NRK => NR,
            NGRK => NGR,
            ORK => OR,
            OGRK => OGR,
            XRK => XR,
            XGRK => XGR,
            AHIK => AHI,
            AGHIK => AGHI,
            SLLK => SLL,
            SRLK => SRL,
            SRAK => SRA,
            _ => return None,
        })
    }

    /// For a row that compares and branches: the one that only compares.
    #[inline]
    pub const fn compare_alone(self) -> Option<Code> {
        use Code::*;
        Some(match self {
            CRJ => CR,
            CGRJ => CGR,
            CLRJ => CLR,
            CLGRJ => CLGR,
            CIJ => CHI,
            CGIJ => CGHI,
            CLIJ => CLFI,
            CLGIJ => CLGFI,
            _ => return None,
        })
    }
}
