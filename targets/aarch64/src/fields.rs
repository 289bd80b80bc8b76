//! The kinds of field in a row: how each is encoded, printed and read.

use irkit_codegen::emit::assembly::put;
use irkit_codegen::encode::fixed::{self, Origin, fit, print_number};
use irkit_codegen::encode::inline_asm::Sum;
use irkit_codegen::isa::rows::{Access, RowRegister};
use irkit_codegen::machine::{PReg, RegClass};

use crate::names::{CONDITIONS, EXTENSIONS, Names, ORDERINGS, SHIFTS};
use crate::numbers::{arithmetic, as_small_float, logical, movable, small_float, truncated};
use crate::registers::{GENERAL, SP, V0, ZERO};

pub type Row = fixed::Row<Field>;
pub type Instruction = fixed::Instruction<Field>;

/// Added to the size of a vector's lanes if it has 64 bits and not 128.
pub const SHORT: u8 = 32;

/// How a register is spelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// `x` if the instruction's size is 8, and else `w`.
    Sized,
    Word,
    Long,
    /// The same two, where 31 is the stack pointer and not zero.
    SizedOrStack,
    Base,
    /// `b`, `h`, `s`, `d` or `q`: of the instruction's size, of twice that, or of so many bytes.
    Scalar,
    WideScalar,
    ScalarOf(u8),
    /// `v0.4s`: by the instruction's size, with lanes of twice that in 128 bits, with half as many of those, or as given.
    Vector,
    Wide,
    Paired,
    VectorOf(u8),
    /// `v0.s`
    Lane,
}

#[derive(Clone, Copy)]
pub enum Field {
    /// `also` is a second place of its number, unless it is 0.
    Register {
        shape: Shape,
        class: RegClass,
        access: Access,
        at: u8,
        also: u8,
    },
    Number {
        at: u8,
        bits: u8,
        is_signed: bool,
        origin: Origin,
    },
    /// An offset in units of the size: twelve bits without a sign, or seven with one.
    Offset {
        is_pair: bool,
    },
    /// In words, from the instruction to a label.
    Distance {
        at: u8,
        bits: u8,
    },
    /// In units of `1 << scale` bytes, as `adr` and `adrp` have it.
    Address {
        scale: u8,
    },
    Arithmetic,
    Logical,
    Movable,
    /// The shift of the halfword that `movk` replaces.
    HalfShift,
    /// The kind in bits 6 and 7, and the amount below.
    Shift {
        may_rotate: bool,
    },
    /// The kind in bits 3 to 5, and a left shift below.
    Extension,
    /// `lsl` by the logarithm of the size, or with `is_word` the extension of an index with or without that shift.
    IndexShift {
        is_word: bool,
    },
    /// The amounts of shifts.
    Left,
    Right,
    Rotation,
    /// The lowest bit and the width of a field that is taken out, or that is put in.
    BitsStart {
        inserts: bool,
    },
    BitsWidth {
        inserts: bool,
    },
    /// The number of the bit that `tbz` tests.
    Bit,
    Condition {
        at: u8,
        is_inverted: bool,
    },
    Named {
        names: Names,
        at: u8,
    },
    /// `b` or `h` after the mnemonic of an access of that size.
    Width,
    /// The same with `w` too.
    SignedWidth,
    /// The same after the letters for acquiring and releasing, which set these two bits.
    Ordering {
        acquires: u8,
        releases: u8,
    },
    SmallFloat,
    /// A byte in all lanes.
    Byte,
    LaneIndex {
        at: u8,
        origin: Origin,
    },
    /// The amounts of shifts in each lane.
    LanesLeft,
    LanesRight,
}

pub const WHOLE: Origin = Origin::Immediate { shift: 0, is_last: true };
pub const LOW_BYTE: Origin = Origin::Immediate { shift: 0, is_last: false };
pub const ABOVE_BYTE: Origin = Origin::Immediate { shift: 8, is_last: true };

fn letter(bytes: u8) -> char {
    ['b', 'h', 's', 'd', 'q'][bytes.trailing_zeros() as usize]
}

impl Shape {
    fn is_general(self) -> bool {
        matches!(self, Shape::Sized | Shape::Word | Shape::Long | Shape::SizedOrStack | Shape::Base)
    }

    /// The register that the number 31 means.
    fn last(self) -> PReg {
        if matches!(self, Shape::SizedOrStack | Shape::Base) { SP } else { ZERO }
    }

    pub fn spell(self, register: PReg, size: u8) -> String {
        let (lane, number) = (size & !SHORT, register.0 % V0.0);
        let vector = |size: u8| {
            format!("v{number}.{}{}", (if size & SHORT == 0 { 16 } else { 8 }) / (size & !SHORT), letter(size & !SHORT))
        };
        let is_long = matches!(self, Shape::Long | Shape::Base) || self != Shape::Word && lane == 8;
        match self {
            _ if register == SP => if is_long { "sp" } else { "wsp" }.into(),
            _ if register == ZERO => if is_long { "xzr" } else { "wzr" }.into(),
            Shape::Scalar => format!("{}{number}", letter(lane)),
            Shape::WideScalar => format!("{}{number}", letter(2 * lane)),
            Shape::ScalarOf(bytes) => format!("{}{number}", letter(bytes)),
            Shape::Vector => vector(size),
            Shape::Wide => vector(2 * lane),
            Shape::Paired => vector((2 * lane) | size & SHORT),
            Shape::VectorOf(size) => vector(size),
            Shape::Lane => format!("v{number}.{}", letter(lane)),
            _ => format!("{}{number}", if is_long { 'x' } else { 'w' }),
        }
    }

    fn parse(self, text: &str, size: u8) -> Option<PReg> {
        let lower = text.to_ascii_lowercase();
        let text =
            [("fp", "x29"), ("lr", "x30")].iter().find(|names| names.0 == lower).map_or(&*lower, |names| names.1);
        let number =
            text.get(1..)?.split('.').next()?.parse().ok().filter(|&number| number < 31 + u8::from(!self.is_general()));
        let register = if self.is_general() { number.map_or(self.last(), PReg) } else { PReg(V0.0 + number?) };
        (self.spell(register, size) == text).then_some(register)
    }
}

fn number(text: &str) -> Option<i64> {
    Sum::parse(text.trim_start().strip_prefix('#').unwrap_or(text))?.number()
}

fn name_of(names: Names, value: i64) -> Option<&'static str> {
    names.iter().find(|named| named.1 == value).map(|named| named.0)
}

/// The position of the word that starts some text, and the number after it.
fn operator(words: &[&str], text: &str) -> Option<(i64, Option<i64>)> {
    let end = text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len());
    let position = words.iter().position(|word| word.eq_ignore_ascii_case(&text[..end]))?;
    Some((position as i64, if end == text.len() { None } else { Some(number(&text[end..])?) }))
}

fn width_suffix(size: u8) -> &'static str {
    ["b", "h", "", ""][size.trailing_zeros() as usize]
}

impl fixed::Field for Field {
    #[inline]
    fn origin(self, _: u8) -> Origin {
        match self {
            Field::Register { class, access, .. } => Origin::Register(RowRegister::new(class, access)),
            Field::Number { origin, .. } | Field::LaneIndex { origin, .. } => origin,
            Field::Offset { .. } | Field::Distance { .. } | Field::Address { .. } | Field::IndexShift { .. } => {
                Origin::Emitter
            }
            Field::Width | Field::SignedWidth => Origin::Emitter,
            Field::Condition { .. } => Origin::Condition,
            Field::BitsStart { .. } => LOW_BYTE,
            Field::BitsWidth { .. } => ABOVE_BYTE,
            _ => WHOLE,
        }
    }

    #[inline]
    fn encode(self, value: i64, inst: &Instruction) -> Option<u32> {
        let (lane, low) = (inst.size & !SHORT, value as u32);
        let bits = 8 * i64::from(lane);
        let within = |range: std::ops::Range<i64>| range.contains(&value).then_some(low);
        let top = (bits as u32).wrapping_sub(1);
        Some(match self {
            Field::Register { shape, at, also, .. } => {
                let number =
                    if value < ZERO.0.into() { low % 32 } else { (value == shape.last().0.into()).then_some(31)? };
                number << at | if also == 0 { 0 } else { number << also }
            }
            Field::Number { at, bits, is_signed, .. } => fit(value, bits, 0, is_signed)? << at,
            Field::Offset { is_pair: false } => fit(value, 12, lane.trailing_zeros() as u8, false)? << 10,
            Field::Offset { is_pair: true } => fit(value, 7, lane.trailing_zeros() as u8, true)? << 15,
            Field::Distance { at, bits } => fit(value, bits, 2, true)? << at,
            Field::Address { scale } => fit(value, 21, scale, true).map(|bits| (bits & 3) << 29 | (bits >> 2) << 5)?,
            Field::Arithmetic => arithmetic(value)? << 10,
            Field::Logical => logical(value, lane)? << 10,
            Field::Movable => movable(value, lane)?,
            Field::HalfShift => (within(0..bits).filter(|shift| shift % 16 == 0)? / 16) << 21,
            Field::Shift { may_rotate } => within(0..if may_rotate { 256 } else { 192 })
                .filter(|_| value & 63 < bits)
                .map(|low| (low >> 6) << 22 | (low & 63) << 10)?,
            Field::Extension => within(0..64).filter(|low| low & 7 <= 4 && low >> 3 & 3 != 3)? << 10,
            Field::IndexShift { is_word: false } => 0,
            Field::IndexShift { is_word: true } => within(0..4).map(|low| (low >> 1) << 15 | (low & 1) << 12)?,
            Field::Left => within(0..bits).map(|low| (low.wrapping_neg() & top) << 16 | (top - low) << 10)?,
            Field::Right => within(0..bits)? << 16 | top << 10,
            Field::Rotation => within(0..bits)? << 10,
            Field::BitsStart { inserts } => {
                within(0..bits).map(|low| if inserts { low.wrapping_neg() & top } else { low })? << 16
            }
            Field::BitsWidth { inserts } => {
                let start = inst.values[2];
                (within(1..bits - start + 1)? - 1 + if inserts { 0 } else { start as u32 }) << 10
            }
            Field::Bit => within(0..bits).map(|low| (low >> 5) << 31 | (low & 31) << 19)?,
            Field::Condition { at, is_inverted } => (within(0..14)? ^ u32::from(is_inverted)) << at,
            Field::Named { names, at } => name_of(names, value).map(|_| low << at)?,
            Field::Width | Field::SignedWidth => 0,
            Field::Ordering { acquires, releases } => {
                within(0..4).map(|low| (low >> 1) << acquires | (low & 1) << releases)?
            }
            Field::SmallFloat => within(0..256)? << 13,
            Field::Byte => within(0..256).map(|low| (low >> 5) << 16 | (low & 31) << 5)?,
            Field::LaneIndex { at, .. } => within(0..16 / i64::from(lane))? << (u32::from(at) + lane.trailing_zeros()),
            Field::LanesLeft => (bits as u32 + within(0..bits)?) << 16,
            Field::LanesRight => (2 * bits as u32 - within(1..bits + 1)?) << 16,
        })
    }

    fn print(self, value: i64, inst: &Instruction, out: &mut Vec<u8>) {
        let (size, mut text) = (inst.size, |text: &str| out.extend_from_slice(text.as_bytes()));
        match self {
            Field::Register { shape, .. } => text(&shape.spell(PReg(value as u8), size)),
            Field::Logical => put(out, format_args!("#{:#x}", truncated(value, size))),
            Field::Movable if size == 4 => print_number(out, "#", (value as i32).into()),
            Field::Shift { .. } => put(out, format_args!("{} #{}", SHIFTS[value as usize >> 6], value & 63)),
            Field::Extension => put(out, format_args!("{} #{}", EXTENSIONS[value as usize >> 3], value & 7)),
            Field::IndexShift { is_word: true } if value & 1 == 0 => text(EXTENSIONS[2 + 2 * value as usize]),
            Field::IndexShift { is_word } => {
                let name = if is_word { EXTENSIONS[2 + 4 * (value as usize >> 1)] } else { "lsl" };
                put(out, format_args!("{name} #{}", size.trailing_zeros()))
            }
            Field::Condition { .. } => text(CONDITIONS[value as usize].0),
            Field::Named { names, .. } => text(name_of(names, value).expect("the value has a name")),
            Field::SignedWidth if size == 4 => text("w"),
            Field::Width | Field::SignedWidth => text(width_suffix(size)),
            Field::Ordering { .. } => text(&[ORDERINGS[value as usize], width_suffix(size)].concat()),
            Field::SmallFloat => put(out, format_args!("#{:?}", small_float(value as u8))),
            Field::LaneIndex { .. } => print_number(out, "", value),
            _ => print_number(out, "#", value),
        }
    }

    fn parse(self, text: &str, inst: &Instruction) -> Option<i64> {
        let is_printed = |&value: &i64| {
            let mut printed = Vec::new();
            self.print(value, inst, &mut printed);
            printed.eq_ignore_ascii_case(text.as_bytes())
        };
        let named = |names: Names| names.iter().find(|named| named.0.eq_ignore_ascii_case(text)).map(|named| named.1);
        let scale = i64::from(inst.size.trailing_zeros());
        match self {
            Field::Register { shape, .. } => shape.parse(text, inst.size).map(|register| register.0.into()),
            Field::Logical | Field::Movable => {
                number(text).filter(|&number| inst.size == 8 || matches!(number >> 32, 0 | -1))
            }
            Field::Shift { .. } => operator(&SHIFTS, text)
                .and_then(|(kind, amount)| Some(kind << 6 | amount.filter(|amount| (0..64).contains(amount))?)),
            Field::Extension => operator(&EXTENSIONS, text).and_then(|(kind, amount)| {
                Some(kind << 3 | amount.or(Some(0)).filter(|amount| (0..5).contains(amount))?)
            }),
            Field::IndexShift { is_word: false } => (operator(&SHIFTS[..1], text)?.1 == Some(scale)).then_some(0),
            Field::IndexShift { is_word: true } => match operator(&["uxtw", "sxtw"], text)? {
                (kind, Some(amount)) if amount == scale => Some(kind << 1 | 1),
                (kind, amount) => (amount.unwrap_or(0) == 0).then_some(kind << 1),
            },
            Field::Condition { .. } => named(CONDITIONS),
            Field::Named { names, .. } => named(names),
            Field::Width | Field::SignedWidth => Some(0).filter(is_printed),
            Field::Ordering { .. } => (0..4).find(is_printed),
            Field::SmallFloat => as_small_float(text.trim_start_matches('#').parse().ok()?).map(i64::from),
            _ => number(text),
        }
    }

    fn may_be_symbolic(self) -> bool {
        use Field::*;
        matches!(
            self,
            Offset { is_pair: false } | Distance { .. } | Address { .. } | Arithmetic | Number { bits: 12, .. }
        )
    }

    fn samples(self, size: u8) -> Vec<i64> {
        let lane = i64::from(size & !SHORT);
        let (bits, signed) =
            (8 * lane, |bits: u8, unit: i64| vec![unit, -unit, ((1 << (bits - 1)) - 1) * unit, -(unit << (bits - 1))]);
        match self {
            Field::Register { shape, class, .. } if class == GENERAL => {
                vec![1, 30, 10, 21, 4, shape.last().0.into(), 7]
            }
            Field::Register { .. } => vec![32, 63, 42, 53, 36],
            Field::Number { bits, is_signed: true, .. } => signed(bits, 1),
            Field::Number { bits, .. } => vec![(1 << bits) - 1, 0x5555 & ((1 << bits) - 1), 2],
            Field::Offset { is_pair: false } => vec![lane, 4095 * lane],
            Field::Offset { is_pair: true } => signed(7, lane),
            Field::Distance { bits, .. } => signed(bits, 4),
            Field::Address { scale } => signed(21, 1 << scale),
            Field::Arithmetic => vec![0, 4095, 0x55_5000],
            Field::Logical => vec![1, 0xff0, -2, 0x0f0f_0f0f_0f0f_0f0f],
            Field::Movable => vec![0, 0xffff, 0x5a5a_0000, -1, -0x1234, 0x3333_3333_3333_3333, -1 << (bits - 16)],
            Field::HalfShift => vec![0, 16, bits - 16],
            Field::Shift { may_rotate } => vec![1, 64 + bits - 1, 128 + 10, if may_rotate { 192 + 21 } else { 21 }],
            Field::Extension => vec![0, 8 + 1, 16 + 4, 32 + 2, 40, 48 + 3],
            Field::IndexShift { is_word: true } | Field::Ordering { .. } => vec![0, 1, 2, 3],
            Field::Left | Field::Right | Field::Rotation | Field::Bit | Field::LanesLeft | Field::LanesRight => {
                vec![1, bits - 1, 5]
            }
            Field::BitsStart { .. } => vec![1, 10, bits - 4],
            Field::BitsWidth { .. } => vec![3, 1, 21],
            Field::Condition { .. } => (0..14).collect(),
            Field::Named { names, .. } => names.iter().map(|named| named.1).collect(),
            Field::SmallFloat | Field::Byte => vec![0, 0x70, 0xbf, 0x45],
            Field::LaneIndex { .. } => vec![0, 16 / lane - 1, 1],
            Field::IndexShift { .. } | Field::Width | Field::SignedWidth => vec![0],
        }
    }
}
