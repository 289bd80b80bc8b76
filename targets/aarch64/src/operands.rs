//! The fields and the sizes that rows are written with.

use irkit_codegen::encode::fixed::Origin;
use irkit_codegen::isa::rows::Access::{self, *};
use irkit_codegen::machine::{Effects, RegClass};

use crate::fields::Shape::{self, *};
use crate::fields::{Field, SHORT, WHOLE};
use crate::registers::{FLOAT, GENERAL, VECTOR};

pub const fn register(shape: Shape, class: RegClass, access: Access, at: u8) -> Field {
    Field::Register { shape, class, access, at, also: 0 }
}

pub const fn general(shape: Shape, at: u8) -> Field {
    register(shape, GENERAL, Read, at)
}

pub const fn vector(shape: Shape, at: u8) -> Field {
    register(shape, VECTOR, Read, at)
}

pub const fn float(shape: Shape, at: u8) -> Field {
    register(shape, FLOAT, Read, at)
}

/// The same register as a result.
pub const fn written(field: Field, access: Access) -> Field {
    let Field::Register { shape, class, at, also, .. } = field else { panic!("the field is a register") };
    Field::Register { shape, class, access, at, also }
}

pub const fn number(at: u8, bits: u8) -> Field {
    Field::Number { at, bits, is_signed: false, origin: WHOLE }
}

// As Arm's manual names the places: `D` is the result, and `N`, `M` and `A` are read. `T` is stored.
pub const T: Field = general(Sized, 0);
pub const D: Field = written(T, Write);
pub const N: Field = general(Sized, 5);
pub const M: Field = general(Sized, 16);
pub const A: Field = general(Sized, 10);
pub const NM: Field = Field::Register { shape: Sized, class: GENERAL, access: Read, at: 5, also: 16 };
pub const KEPT: Field = written(T, Modify);
pub const EARLY: Field = written(T, EarlyWrite);
pub const D_OR_SP: Field = written(general(SizedOrStack, 0), Write);
pub const N_OR_SP: Field = general(SizedOrStack, 5);
pub const BASE: Field = general(Base, 5);
pub const WD: Field = written(general(Word, 0), Write);
pub const WN: Field = general(Word, 5);
pub const WM: Field = general(Word, 16);
pub const XT: Field = general(Long, 0);
pub const XD: Field = written(XT, Write);
pub const XN: Field = general(Long, 5);
pub const XM: Field = general(Long, 16);
pub const XA: Field = general(Long, 10);

pub const FT: Field = float(Scalar, 0);
pub const FD: Field = written(FT, Write);
pub const FN: Field = float(Scalar, 5);
pub const FM: Field = float(Scalar, 16);
pub const FA: Field = float(Scalar, 10);

pub const VT: Field = vector(Vector, 0);
pub const VD: Field = written(VT, Write);
pub const VK: Field = written(VT, Modify);
pub const VN: Field = vector(Vector, 5);
pub const VM: Field = vector(Vector, 16);
pub const VA: Field = vector(Vector, 10);
pub const WIDE_D: Field = written(vector(Wide, 0), Write);
pub const WIDE_K: Field = written(vector(Wide, 0), Modify);
pub const WIDE_N: Field = vector(Wide, 5);
pub const LANE_K: Field = written(vector(Lane, 0), Modify);
pub const LANE_N: Field = vector(Lane, 5);
pub const QK: Field = written(vector(ScalarOf(16), 0), Modify);
pub const QN: Field = vector(ScalarOf(16), 5);

pub const SHIFT: Field = Field::Shift { may_rotate: false };
pub const ANY_SHIFT: Field = Field::Shift { may_rotate: true };
pub const IF: Field = Field::Condition { at: 12, is_inverted: false };
pub const UNLESS: Field = Field::Condition { at: 12, is_inverted: true };
pub const INDEX: Field = Field::LaneIndex { at: 17, origin: WHOLE };
pub const UNSCALED: Field = Field::Number { at: 12, bits: 9, is_signed: true, origin: Origin::Emitter };
pub const UPDATE_ORDER: Field = Field::Ordering { acquires: 23, releases: 22 };

pub type Sizes = &'static [(u8, u32)];

const FULL: u32 = 1 << 30;

pub const PLAIN: Sizes = &[(0, 0)];
pub const LONG: Sizes = &[(8, 0)];
pub const WORD: Sizes = &[(4, 0)];
pub const WX: Sizes = &[(4, 0), (8, 1 << 31)];
/// Of the instructions on bit fields.
pub const WXN: Sizes = &[(4, 0), (8, 1 << 31 | 1 << 22)];
pub const ACCESS: Sizes = &[(1, 0), (2, 1 << 30), (4, 2 << 30), (8, 3 << 30)];
pub const SD: Sizes = &[(4, 0), (8, 1 << 22)];
pub const HSD: Sizes = &[(2, 0), (4, 0), (8, 0)];
/// Of a move between a general register and a float of its size.
pub const BITS: Sizes = &[(4, 0), (8, 1 << 31 | 1 << 22)];

pub const LANES: Sizes = &[
    (1 | SHORT, 0),
    (2 | SHORT, 1 << 22),
    (4 | SHORT, 2 << 22),
    (1, FULL),
    (2, FULL | 1 << 22),
    (4, FULL | 2 << 22),
    (8, FULL | 3 << 22),
];
/// Lanes of at most 32 bits: in any vector, in a short one, and in a full one.
pub const NARROW: Sizes = LANES.split_at(6).0;
pub const LOWER: Sizes = LANES.split_at(3).0;
pub const UPPER: Sizes = NARROW.split_at(3).1;
pub const BYTES: Sizes = &[(1 | SHORT, 0), (1, FULL)];
pub const BYTES_OR_HALVES: Sizes = &[LANES[0], LANES[1], LANES[3], LANES[4]];
pub const HALVES_OR_WORDS: Sizes = &[LANES[1], LANES[2], LANES[4], LANES[5]];
/// Those that are reduced to one.
pub const ACROSS: Sizes = &[LANES[0], LANES[1], LANES[3], LANES[4], LANES[5]];
pub const FLOATS: Sizes = &[(4 | SHORT, 0), (4, FULL), (8, FULL | 1 << 22)];
/// For rows in which the amount of a shift says the size.
pub const SHIFTED: Sizes =
    &[(1 | SHORT, 0), (2 | SHORT, 0), (4 | SHORT, 0), (1, FULL), (2, FULL), (4, FULL), (8, FULL)];
pub const SHIFTED_LOWER: Sizes = SHIFTED.split_at(3).0;
pub const SHIFTED_UPPER: Sizes = &[SHIFTED[3], SHIFTED[4], SHIFTED[5]];
/// For rows that name a lane, with or without the bit for a full vector.
pub const PICKED: Sizes = &[(1, 1 << 16), (2, 2 << 16), (4, 4 << 16), (8, 8 << 16)];
pub const MOVED: Sizes = &[PICKED[0], PICKED[1], PICKED[2], (8, FULL | 8 << 16)];
pub const FILLED: Sizes = &[
    (1 | SHORT, 1 << 16),
    (2 | SHORT, 2 << 16),
    (4 | SHORT, 4 << 16),
    (1, FULL | 1 << 16),
    (2, FULL | 2 << 16),
    (4, FULL | 4 << 16),
    MOVED[3],
];
pub const ONLY_BYTES: Sizes = &[(1, 0)];

pub const SETS: Effects = Effects::SETS_FLAGS;
pub const READS: Effects = Effects::READS_FLAGS;
pub const BOTH: Effects = SETS.union(READS);
pub const LOADS: Effects = Effects::LOADS;
pub const STORES: Effects = Effects::STORES;
pub const PINNED: Effects = Effects::PINNED;
pub const ORDERED: Effects = PINNED.union(LOADS).union(STORES);
pub const CALLS: Effects = Effects::CALL.union(ORDERED);
pub const BRANCHES: Effects = Effects::BRANCH;
pub const JUMPS: Effects = BRANCHES.union(Effects::ENDS_BLOCK);
pub const LEAVES: Effects = Effects::RETURNS.union(Effects::ENDS_BLOCK);
