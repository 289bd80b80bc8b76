//! The rows of loads and stores, in each way to give an address.

use irkit_codegen::isa::rows::Access::Write;
use irkit_codegen::machine::Effects;

use crate::fields::Field::{self, IndexShift, Offset, SignedWidth, Width};
use crate::fields::Row;
use crate::operands::*;

/// The fields are the register, the base, the offset or the index, the index's shift, and the suffix for the width.
pub struct Modes {
    pub plain: Row,
    pub scaled: Row,
    pub unscaled: Row,
    pub indexed: Row,
    pub shifted: Row,
    pub extended: Row,
    /// These two also add the offset to the base.
    pub before: Row,
    pub after: Row,
    /// What assemblers take for `unscaled`.
    pub unaligned: Row,
}

impl Modes {
    pub fn all(&self) -> [&Row; 9] {
        [
            &self.plain,
            &self.scaled,
            &self.unscaled,
            &self.indexed,
            &self.shifted,
            &self.extended,
            &self.before,
            &self.after,
            &self.unaligned,
        ]
    }
}

macro_rules! modes {
    ($stem:literal $rest:literal $bits:literal, $sizes:expr, $register:expr $(, $width:expr)?) => {{
        const fn row(syntax: &'static str, bits: u32, fields: &'static [Field]) -> Row {
            Row { syntax, bits: $bits | bits, fields, sizes: $sizes, effects: Effects::empty() }
        }
        Modes {
            plain: row(concat!($stem, $rest, suffix!("%2" $($width)?), " %0, [%1]"), 1 << 24, &[$register, BASE $(, $width)?]),
            scaled: row(concat!($stem, $rest, suffix!("%3" $($width)?), " %0, [%1, %2]"), 1 << 24, &[$register, BASE, Offset { is_pair: false } $(, $width)?]),
            unscaled: row(concat!($stem, "u", $rest, suffix!("%3" $($width)?), " %0, [%1, %2]"), 0, &[$register, BASE, UNSCALED $(, $width)?]),
            indexed: row(concat!($stem, $rest, suffix!("%3" $($width)?), " %0, [%1, %2]"), 0x20_6800, &[$register, BASE, XM $(, $width)?]),
            shifted: row(concat!($stem, $rest, suffix!("%4" $($width)?), " %0, [%1, %2, %3]"), 0x20_7800, &[$register, BASE, XM, IndexShift { is_word: false } $(, $width)?]),
            extended: row(concat!($stem, $rest, suffix!("%4" $($width)?), " %0, [%1, %2, %3]"), 0x20_4800, &[$register, BASE, WM, IndexShift { is_word: true } $(, $width)?]),
            before: row(concat!($stem, $rest, suffix!("%3" $($width)?), " %0, [%1, %2]!"), 0xc00, &[$register, BASE, UNSCALED $(, $width)?]),
            after: row(concat!($stem, $rest, suffix!("%3" $($width)?), " %0, [%1], %2"), 0x400, &[$register, BASE, UNSCALED $(, $width)?]),
            unaligned: row(concat!($stem, $rest, suffix!("%3" $($width)?), " %0, [%1, %2]"), 0, &[$register, BASE, UNSCALED $(, $width)?]),
        }
    }};
}

macro_rules! suffix {
    ($field:literal) => {
        ""
    };
    ($field:literal $width:expr) => {
        $field
    };
}

const FLOAT_SIZES: Sizes = &[ACCESS[0], ACCESS[1], ACCESS[2], ACCESS[3], (16, 1 << 23)];

pub static LOAD: Modes = modes!("ld" "r" 0x3840_0000, ACCESS, D, Width);
pub static STORE: Modes = modes!("st" "r" 0x3800_0000, ACCESS, T, Width);
pub static LOAD_SIGNED: Modes = modes!("ld" "rs" 0x3880_0000, ACCESS.split_at(3).0, XD, SignedWidth);
static LOAD_SIGNED_WORD: Modes = modes!("ld" "rs" 0x38c0_0000, ACCESS.split_at(2).0, WD, SignedWidth);
pub static LOAD_FLOAT: Modes = modes!("ld" "r" 0x3c40_0000, FLOAT_SIZES, FD);
pub static STORE_FLOAT: Modes = modes!("st" "r" 0x3c00_0000, FLOAT_SIZES, FT);

/// The fields are the two registers, the base and the offset.
pub struct Pairs {
    pub plain: Row,
    pub offset: Row,
    pub before: Row,
    pub after: Row,
}

macro_rules! pairs {
    ($mnemonic:literal $bits:literal, $sizes:expr, $first:expr, $second:expr) => {{
        const fn row(syntax: &'static str, mode: u32, count: usize) -> Row {
            const FIELDS: &[Field] = &[$first, $second, BASE, Offset { is_pair: true }];
            Row {
                syntax,
                bits: $bits | mode << 23,
                fields: FIELDS.split_at(count).0,
                sizes: $sizes,
                effects: Effects::empty(),
            }
        }
        Pairs {
            plain: row(concat!($mnemonic, " %0, %1, [%2]"), 2, 3),
            offset: row(concat!($mnemonic, " %0, %1, [%2, %3]"), 2, 4),
            before: row(concat!($mnemonic, " %0, %1, [%2, %3]!"), 3, 4),
            after: row(concat!($mnemonic, " %0, %1, [%2], %3"), 1, 4),
        }
    }};
}

const FLOAT_PAIRS: Sizes = &[(4, 0), (8, 1 << 30), (16, 2 << 30)];

pub static LOAD_PAIR: Pairs = pairs!("ldp" 0x2840_0000, WX, D, written(A, Write));
pub static STORE_PAIR: Pairs = pairs!("stp" 0x2800_0000, WX, T, A);
pub static LOAD_FLOATS: Pairs = pairs!("ldp" 0x2c40_0000, FLOAT_PAIRS, FD, written(FA, Write));
pub static STORE_FLOATS: Pairs = pairs!("stp" 0x2c00_0000, FLOAT_PAIRS, FT, FA);

pub fn rows() -> impl Iterator<Item = &'static Row> {
    let single =
        [&LOAD, &STORE, &LOAD_SIGNED, &LOAD_SIGNED_WORD, &LOAD_FLOAT, &STORE_FLOAT].into_iter().flat_map(Modes::all);
    let pairs = [&LOAD_PAIR, &STORE_PAIR, &LOAD_FLOATS, &STORE_FLOATS].into_iter();
    single.chain(pairs.flat_map(|pairs| [&pairs.plain, &pairs.offset, &pairs.before, &pairs.after]))
}
