//! What a row of the instruction table says. The builder, the encoder, the printer and the verifier all read it.
//!
//! Bits are numbered from the left of an instruction, as in IBM's Principles of Operation.

use std::ops::RangeInclusive;

pub use irkit_codegen::isa::rows::Access;
use irkit_codegen::isa::rows::RowRegister;
use irkit_codegen::machine::{Effects, RegClass, RegisterFile};

/// One operand of the assembly text, or a suffix of the mnemonic.
#[derive(Clone, Copy)]
pub enum Arg {
    Register {
        class: RegClass,
        access: Access,
        at: u8,
    },
    /// The bits of the immediate that start at `from`, counted from the right.
    Number {
        at: u8,
        bits: u8,
        is_signed: bool,
        from: u8,
    },
    /// The instruction's address, with its base at `at`. A long displacement has 20 bits and a sign, a short one 12.
    Memory {
        at: u8,
        is_indexed: bool,
        is_long: bool,
    },
    /// Another address: a register, and a short displacement that is bits 8 to 19 of the immediate.
    OtherMemory {
        at: u8,
    },
    /// The low byte of the immediate is a length less one, which the text has inside the next address.
    Length,
    /// A symbol or a block, as its distance in halfwords.
    Relative {
        bits: u8,
    },
    Condition {
        at: u8,
    },
    /// The size of a vector's lanes, up to `widest` bytes.
    Lanes {
        at: u8,
        widest: u8,
    },
    /// An operand that the row's bits fix.
    Fixed(&'static str),
}

pub struct Row {
    /// The mnemonic, up to an underscore.
    pub name: &'static str,
    /// The instruction with zeros for its arguments. 0 for a row that the emitter expands.
    pub bits: u64,
    pub args: &'static [Arg],
    pub effects: Effects,
    /// What its [`Arg::Memory`] says, if it has one.
    pub is_indexed: bool,
    pub is_long: bool,
}

pub const SHORT_DISPLACEMENT: RangeInclusive<i64> = 0..=4095;
pub const LONG_DISPLACEMENT: RangeInclusive<i64> = -(1 << 19)..=(1 << 19) - 1;

impl Row {
    pub const fn new(name: &'static str, bits: u64, args: &'static [Arg], effects: Effects) -> Row {
        let (mut row, mut rest) = (Row { name, bits, args, effects, is_indexed: false, is_long: false }, args);
        while let [first, others @ ..] = rest {
            if let Arg::Memory { is_indexed, is_long, .. } = *first {
                (row.is_indexed, row.is_long) = (is_indexed, is_long);
            }
            rest = others;
        }
        row
    }

    #[inline]
    pub fn registers(&self) -> impl Iterator<Item = RowRegister> {
        self.args.iter().filter_map(|arg| match *arg {
            Arg::Register { class, access, .. } => Some(RowRegister::new(class, access)),
            Arg::OtherMemory { .. } => Some(RowRegister::new(RegisterFile::GENERAL, Access::Read)),
            _ => None,
        })
    }

    /// In bytes.
    #[inline]
    pub const fn size(&self) -> u8 {
        match self.bits {
            0..0x1_0000 => 2,
            0x1_0000..0x1_0000_0000 => 4,
            _ => 6,
        }
    }

    #[inline]
    pub fn displacements(&self) -> RangeInclusive<i64> {
        if self.is_long { LONG_DISPLACEMENT } else { SHORT_DISPLACEMENT }
    }

    /// Whether the fields for numbers hold all of an immediate.
    pub fn takes(&self, immediate: i64) -> bool {
        let width = |arg: &Arg| match *arg {
            Arg::Number { bits, from, is_signed, .. } => (from + bits, is_signed),
            Arg::OtherMemory { .. } => (20, false),
            _ => (0, false),
        };
        let (bits, is_signed) = self.args.iter().map(width).max().unwrap_or_default();
        field(immediate, bits, is_signed) == immediate
    }
}

/// The low bits of a number, extended again.
#[inline]
pub fn field(number: i64, bits: u8, is_signed: bool) -> i64 {
    match bits {
        64 => number,
        _ if is_signed => number << (64 - bits) >> (64 - bits),
        _ => number & !(-1 << bits),
    }
}

/// A set of condition codes: 8 stands for code 0, and 1 for code 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const EQUAL: Condition = Condition(8);
    pub const LOW: Condition = Condition(4);
    pub const HIGH: Condition = Condition(2);
    pub const OVERFLOW: Condition = Condition(1);
    pub const CARRY: Condition = Condition(3);
    pub const NOT_EQUAL: Condition = Condition(7);
    pub const ALWAYS: Condition = Condition(15);

    pub fn inverse(self) -> Condition {
        Condition(self.0 ^ 15)
    }

    /// No compare of integers gives code 3, and those that also branch have no bit for it.
    pub fn without_unordered(self) -> Condition {
        Condition(self.0 & 14)
    }

    /// What a mnemonic ends with.
    pub fn suffix(self) -> &'static str {
        ["nop", "o", "h", "nle", "l", "nhe", "lh", "ne", "e", "nlh", "he", "nl", "le", "nh", "no", ""][self.0 as usize]
    }
}
