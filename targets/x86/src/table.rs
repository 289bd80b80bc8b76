//! What a row of the instruction table says. Selection, the verifier, the encoder and the printer all read it.
//!
//! A machine instruction's operands follow the row's arguments: one for a register that is read or written, two for one
//! that is modified, and none for memory. Those that the row only implies come next, and the address's registers last.

use irkit_codegen::machine::Effects;

/// How an instruction's size shows in its encoding, and in the place of the `*` in its mnemonic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizing {
    Plain,
    /// 1, 2, 4 or 8 bytes. The opcode for one byte is one less.
    Integer,
    /// 2, 4 or 8 bytes.
    Wide,
    /// 4 or 8 bytes.
    Long,
    /// The same, spelled `d` and `q`.
    Lane,
    /// 2 bytes.
    Short,
    /// 8 bytes.
    Quad,
    /// One float or double.
    Scalar,
    /// A vector of floats or doubles.
    Packed,
}

impl Sizing {
    pub fn sizes(self) -> &'static [u8] {
        match self {
            Sizing::Plain => &[0],
            Sizing::Integer => &[1, 2, 4, 8],
            Sizing::Wide => &[2, 4, 8],
            Sizing::Long | Sizing::Lane | Sizing::Scalar | Sizing::Packed => &[4, 8],
            Sizing::Short => &[2],
            Sizing::Quad => &[8],
        }
    }

    pub fn suffix(self, size: u8) -> &'static str {
        let spellings = match self {
            Sizing::Scalar => ["", "", "ss", "sd"],
            Sizing::Packed => ["", "", "ps", "pd"],
            Sizing::Lane => ["", "", "d", "q"],
            _ => ["b", "w", "l", "q"],
        };
        spellings[size.trailing_zeros() as usize]
    }
}

/// Where an argument is encoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Reg,
    /// A register or memory.
    Rm,
    RmMemory,
    RmRegister,
    /// One register in both fields, for the idioms that ignore its old value.
    Both,
    /// In the VEX prefix, which a row with such an argument has.
    Vex,
    /// The low bits of the opcode.
    Opcode,
    Immediate(Immediate),
    /// Nowhere: it is only written in assembly text.
    Named(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Immediate {
    Byte,
    /// The instruction's size, but at most four bytes.
    Sized,
    /// The same, or one byte under an opcode that is two more.
    Shrinking,
    /// The instruction's size.
    Whole,
    /// This many bytes, with a sign.
    Exactly(u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A general register of the instruction's size.
    Sized,
    /// A general register of this many bytes.
    General(u8),
    /// The address that a jump or a call goes to.
    Target,
    /// An `xmm` register, or memory of at most 8 bytes.
    Float,
    /// An `xmm` register, or 16 bytes of memory.
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Modify,
    /// Only the address counts.
    Locate,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub field: Field,
    pub kind: Kind,
    pub access: Access,
}

impl Arg {
    pub const fn new(field: Field, kind: Kind) -> Arg {
        Arg { field, kind, access: Access::Read }
    }

    pub const fn out(self) -> Arg {
        Arg { access: Access::Write, ..self }
    }

    pub const fn inout(self) -> Arg {
        Arg { access: Access::Modify, ..self }
    }

    pub const fn of(self, bytes: u8) -> Arg {
        Arg { kind: Kind::General(bytes), ..self }
    }

    #[inline]
    pub fn may_be_memory(self) -> bool {
        matches!(self.field, Field::Rm | Field::RmMemory)
    }

    #[inline]
    pub fn is_xmm(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Vector)
    }

    /// The bytes of a general register in an instruction of this size.
    #[inline]
    pub fn width(self, size: u8) -> u8 {
        match self.kind {
            Kind::Sized => size,
            Kind::General(bytes) => bytes,
            _ => 8,
        }
    }
}

pub struct Row {
    /// `*` stands for the size and `?` for the condition.
    pub mnemonic: &'static str,
    pub sizing: Sizing,
    /// 0 for none.
    pub prefix: u8,
    /// Empty for an instruction that stands for a sequence, or whose encoding depends on where it goes.
    pub opcode: &'static [u8],
    /// The `reg` field, if no argument takes it.
    pub digit: u8,
    /// The destination first.
    pub args: &'static [Arg],
    /// Apart from those of a memory argument.
    pub effects: Effects,
}

impl Row {
    pub const fn new(
        mnemonic: &'static str,
        sizing: Sizing,
        bytes: &'static [u8],
        digit: u8,
        args: &'static [Arg],
        effects: Effects,
    ) -> Row {
        let (prefix, opcode) = match bytes {
            [prefix @ (0x66 | 0xf0 | 0xf2 | 0xf3), rest @ ..] => (*prefix, rest),
            _ => (0, bytes),
        };
        Row { mnemonic, sizing, prefix, opcode, digit, args, effects }
    }
}

/// In the order of their encodings, so that the lowest bit negates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const OVERFLOW: Condition = Condition(0);
    pub const BELOW: Condition = Condition(2);
    pub const ABOVE_EQUAL: Condition = Condition(3);
    pub const EQUAL: Condition = Condition(4);
    pub const NOT_EQUAL: Condition = Condition(5);
    pub const BELOW_EQUAL: Condition = Condition(6);
    pub const ABOVE: Condition = Condition(7);
    pub const PARITY: Condition = Condition(10);
    pub const NO_PARITY: Condition = Condition(11);
    pub const LESS: Condition = Condition(12);
    pub const GREATER_EQUAL: Condition = Condition(13);
    pub const LESS_EQUAL: Condition = Condition(14);
    pub const GREATER: Condition = Condition(15);
    pub const NAMES: [&str; 16] =
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

    pub fn inverse(self) -> Condition {
        Condition(self.0 ^ 1)
    }
}
