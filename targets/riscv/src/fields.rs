//! What each kind of field in a row means.

use irkit_codegen::encode::fixed::{self, Origin, fit, print_number};
use irkit_codegen::encode::inline_asm::Sum;
use irkit_codegen::isa::rows::{Access, RowRegister};
use irkit_codegen::machine::PReg;

use crate::registers::{self, FLOAT, FLOAT_UNITS, GENERAL};

pub type Row = fixed::Row<Field>;
pub type Instruction = fixed::Instruction<Field>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// A register, and the lowest of its five bits.
    General(Access, u8),
    Float(Access, u8),
    /// The register of an address.
    Base,
    /// Twelve bits with a sign, as the next two are.
    Number,
    LoadOffset,
    StoreOffset,
    /// The twenty bits of `lui` and `auipc`.
    Upper,
    /// An amount of this many bits.
    Shift(u8),
    /// The distance of a conditional branch, and that of `jal`.
    Near,
    Far,
    /// The instruction's size, as `s` or `d`, and as `w` or `d`.
    Precision,
    Width,
    /// [`ACQUIRE`] and [`RELEASE`]. In text the width comes before them.
    Ordering,
    /// An index into [`ROUNDINGS`].
    Rounding,
    /// The accesses before and after a fence, in the low and the high byte of the immediate.
    Before,
    After,
    Control,
    /// The five bits that some instructions put in a control register.
    ControlBits,
}

pub const RELEASE: u8 = 1;
pub const ACQUIRE: u8 = 2;
const ORDERINGS: [&str; 4] = ["", ".rl", ".aq", ".aqrl"];

/// Two of the numbers mean nothing.
pub const ROUNDINGS: [&str; 8] = ["rne", "rtz", "rdn", "rup", "rmm", "?", "?", "dyn"];
pub const TOWARD_ZERO: u8 = 1;
pub const NEAREST_AWAY: u8 = 4;
pub const CURRENT_ROUNDING: u8 = 7;

/// From the highest of a fence's four bits.
const ACCESSES: [char; 4] = ['i', 'o', 'r', 'w'];

#[rustfmt::skip]
const CONTROL_REGISTERS: [(&str, i64); 33] = [
    ("fflags", 1), ("frm", 2), ("fcsr", 3), ("cycle", 0xc00), ("time", 0xc01), ("instret", 0xc02),
    ("sstatus", 0x100), ("sie", 0x104), ("stvec", 0x105), ("scounteren", 0x106), ("sscratch", 0x140), ("sepc", 0x141),
    ("scause", 0x142), ("stval", 0x143), ("sip", 0x144), ("satp", 0x180), ("mstatus", 0x300), ("misa", 0x301),
    ("medeleg", 0x302), ("mideleg", 0x303), ("mie", 0x304), ("mtvec", 0x305), ("mcounteren", 0x306),
    ("mscratch", 0x340), ("mepc", 0x341), ("mcause", 0x342), ("mtval", 0x343), ("mip", 0x344), ("pmpcfg0", 0x3a0),
    ("pmpaddr0", 0x3b0), ("mcycle", 0xb00), ("minstret", 0xb02), ("mhartid", 0xf14),
];

/// Moves runs of bits. Each is its highest bit, its lowest, and where the lowest goes.
#[inline]
pub fn scatter<const N: usize>(bits: u32, runs: [(u8, u8, u8); N]) -> u32 {
    runs.iter().fold(0, |all, &(high, low, to)| all | (bits >> low & ((2 << (high - low)) - 1)) << to)
}

impl Field {
    fn size_letter(self, size: u8) -> &'static str {
        match (self, size) {
            (_, 8) => "d",
            (Field::Precision, _) => "s",
            _ => "w",
        }
    }
}

impl fixed::Field for Field {
    #[inline]
    fn origin(self, _: u8) -> Origin {
        use Field::*;
        match self {
            General(access, _) => Origin::Register(RowRegister::new(GENERAL, access)),
            Float(access, _) => Origin::Register(RowRegister::new(FLOAT, access)),
            Number | Upper | Shift(_) | Control => Origin::Immediate { shift: 0, is_last: true },
            Before => Origin::Immediate { shift: 0, is_last: false },
            After => Origin::Immediate { shift: 8, is_last: true },
            Ordering | Rounding => Origin::Condition,
            Base | LoadOffset | StoreOffset | Near | Far | Precision | Width | ControlBits => Origin::Emitter,
        }
    }

    #[inline]
    fn encode(self, value: i64, _: &Instruction) -> Option<u32> {
        use Field::*;
        let unsigned = |bits| fit(value, bits, 0, false);
        Some(match self {
            General(_, at) | Float(_, at) => registers::number(PReg(value as u8)) << at,
            Base => registers::number(PReg(value as u8)) << 15,
            Number | LoadOffset => fit(value, 12, 0, true)? << 20,
            StoreOffset => scatter(fit(value, 12, 0, true)?, [(11, 5, 25), (4, 0, 7)]),
            Upper => unsigned(20)? << 12,
            Shift(bits) => unsigned(bits)? << 20,
            Near => scatter(fit(value, 12, 1, true)? << 1, [(12, 12, 31), (10, 5, 25), (4, 1, 8), (11, 11, 7)]),
            Far => scatter(fit(value, 20, 1, true)? << 1, [(20, 20, 31), (10, 1, 21), (11, 11, 20), (19, 12, 12)]),
            Precision | Width => 0,
            Ordering => unsigned(2)? << 25,
            Rounding => unsigned(3)? << 12,
            Before => unsigned(4)? << 24,
            After => unsigned(4)? << 20,
            Control => unsigned(12)? << 20,
            ControlBits => unsigned(5)? << 15,
        })
    }

    fn print(self, value: i64, inst: &Instruction, out: &mut Vec<u8>) {
        use Field::*;
        out.extend_from_slice(match self {
            General(..) | Float(..) | Base => registers::name(PReg(value as u8)).as_bytes(),
            Precision | Width => self.size_letter(inst.size).as_bytes(),
            Ordering => {
                return out.extend(self.size_letter(inst.size).bytes().chain(ORDERINGS[value as usize].bytes()));
            }
            Rounding => ROUNDINGS[value as usize].as_bytes(),
            Before | After => {
                let letters = ACCESSES.iter().zip([8, 4, 2, 1]).filter(|letter| value & letter.1 != 0);
                return out.extend(letters.map(|letter| *letter.0 as u8));
            }
            _ => return print_number(out, "", value),
        });
    }

    fn parse(self, text: &str, inst: &Instruction) -> Option<i64> {
        use Field::*;
        let position = |names: &[&str]| names.iter().position(|&name| name == text).map(|index| index as i64);
        match self {
            General(..) | Float(..) | Base => registers::named(text)
                .filter(|&register| FLOAT_UNITS.contains(register) == matches!(self, Float(..)))
                .map(|register| register.0.into()),
            Precision | Width => position(&[self.size_letter(inst.size)]),
            Ordering => {
                let rest = text.strip_prefix(self.size_letter(inst.size))?;
                ORDERINGS.iter().position(|&name| name == rest).map(|index| index as i64)
            }
            Rounding => position(&ROUNDINGS).filter(|_| text != "?"),
            Before | After => text
                .chars()
                .try_fold(0, |all, letter| Some(all | 8 >> ACCESSES.iter().position(|&known| known == letter)?)),
            LoadOffset | StoreOffset if text.is_empty() => Some(0),
            Control if let Some(known) = CONTROL_REGISTERS.iter().find(|known| known.0 == text) => Some(known.1),
            _ => Sum::parse(text)?.number(),
        }
    }

    fn may_be_symbolic(self) -> bool {
        matches!(self, Field::Number | Field::LoadOffset | Field::StoreOffset | Field::Upper | Field::Near | Field::Far)
    }

    /// There are many, and their counts have no common factor, so that each compressed form is met too.
    fn samples(self, _: u8) -> Vec<i64> {
        use Field::*;
        let units = |names: &str| names.split(' ').filter_map(registers::named).map(|unit| unit.0.into()).collect();
        let powers = |count: u8| (0..count).map(|bit| 1 << bit);
        match self {
            General(..) | Base => units("a0 s5 sp zero ra s1 a5"),
            Float(..) => units("fa0 fs5 fs1"),
            Number | LoadOffset | StoreOffset => powers(11).chain([0, -1, -32, -512, -2048]).collect(),
            Upper => powers(20).chain([0, 0xfffe0, 0xfffff]).collect(),
            Shift(bits) => powers(bits).chain([0]).collect(),
            Near => powers(12).skip(1).chain([-256, -4096]).collect(),
            Far => powers(20).skip(1).chain([-2048, -1 << 20]).collect(),
            Precision | Width => vec![0],
            Ordering => vec![0, 1, 2, 3],
            Rounding => vec![0, 1, 2, 3, 4, 7],
            Before | After => vec![1, 2, 12, 15],
            Control => vec![3, 0xc01, 0x3fc],
            ControlBits => vec![10, 21],
        }
    }
}
