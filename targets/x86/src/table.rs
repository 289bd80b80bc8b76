//! What a row of the instruction table says. Selection, the verifier, the encoder and the printer all read it.
//!
//! A machine instruction's operands follow the row's arguments: one for a register that is read or written, two for one
//! that is modified, and none for memory. Those that the row only implies come next, and the address's registers last.
//! An instruction with a mask register has that right after the arguments, and modifies its result if it keeps lanes.

use irkit_codegen::isa::rows::{self, Classes, RowRegister};
use irkit_codegen::machine::{Effects, RegClass};

use crate::digest::Digest;
use crate::features::Features;
use crate::forms::{Encoding, Evex, Forms, Masking, Variant};
use crate::registers::{FLOAT, GENERAL, MASK, VECTOR, VECTOR_32, VECTOR_64, vector_class};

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
    /// The same two, where the bit W tells floats from doubles.
    Float,
    Floats,
    /// Lanes of 1 or 2 bytes, which that bit tells apart.
    Small,
    /// 1, 2, 4 or 8 bytes of a mask register.
    Mask,
}

impl Sizing {
    pub fn sizes(self) -> &'static [u8] {
        match self {
            Sizing::Plain => &[0],
            Sizing::Integer | Sizing::Mask => &[1, 2, 4, 8],
            Sizing::Small => &[1, 2],
            Sizing::Wide => &[2, 4, 8],
            Sizing::Long | Sizing::Lane | Sizing::Scalar | Sizing::Packed | Sizing::Float | Sizing::Floats => &[4, 8],
            Sizing::Short => &[2],
            Sizing::Quad => &[8],
        }
    }

    /// Whether the size is that of general registers, which an assembler can tell from the operands.
    pub fn is_general(self) -> bool {
        matches!(self, Sizing::Integer | Sizing::Wide | Sizing::Long | Sizing::Short | Sizing::Quad)
    }

    pub fn suffix(self, size: u8) -> &'static str {
        let spellings = match self {
            Sizing::Scalar | Sizing::Float => ["", "", "ss", "sd"],
            Sizing::Packed | Sizing::Floats => ["", "", "ps", "pd"],
            Sizing::Lane | Sizing::Small | Sizing::Mask => ["b", "w", "d", "q"],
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
    /// Memory whose index is a vector of the argument's kind.
    RmLanes,
    /// One register in all fields, for the idioms that ignore its old value.
    Both,
    /// In the VEX or EVEX prefix.
    Vex,
    /// In the high bits of a byte that follows like an immediate.
    Selector,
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
    /// A register or memory of the instruction's length.
    Vector,
    /// Of that length halved so many times.
    Part(u8),
    /// Of this many bytes.
    Fixed(u8),
    Mask,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Modify,
    /// Only the address counts.
    Locate,
    /// It gives the lanes that nobody needs, so it has no operand.
    Ignore,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub field: Field,
    pub kind: Kind,
    pub access: Access,
    /// The bytes in memory, if the kind does not tell them. For a `Vector` it holds only at the shortest length.
    pub bytes_in_memory: u8,
}

/// The arguments in the legacy encoding, and in the others.
pub type Shape = [&'static [Arg]; 2];

/// The classes that have all the bytes of this one, in a register or in a slot.
const fn at_least(class: RegClass) -> Classes {
    match class {
        FLOAT => at_least(VECTOR).and(FLOAT),
        VECTOR => at_least(VECTOR_32).and(VECTOR),
        VECTOR_32 => at_least(VECTOR_64).and(VECTOR_32),
        _ => Classes::of(class),
    }
}

impl Arg {
    pub const fn new(field: Field, kind: Kind) -> Arg {
        Arg { field, kind, access: Access::Read, bytes_in_memory: 0 }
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

    pub const fn bytes(self, bytes_in_memory: u8) -> Arg {
        Arg { bytes_in_memory, ..self }
    }

    pub const fn part(self, halvings: u8) -> Arg {
        Arg { kind: Kind::Part(halvings), ..self }
    }

    pub const fn in_memory(self) -> Arg {
        Arg { field: Field::RmMemory, ..self }
    }

    #[inline]
    pub const fn may_be_memory(self) -> bool {
        matches!(self.field, Field::Rm | Field::RmMemory | Field::RmLanes)
    }

    #[inline]
    pub const fn is_xmm(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Vector | Kind::Part(_) | Kind::Fixed(_))
    }

    /// The bytes of its register in an instruction of this size and length.
    #[inline]
    pub const fn width(self, size: u8, length: u8) -> u8 {
        match self.kind {
            Kind::Sized => size,
            Kind::General(bytes) | Kind::Fixed(bytes) => bytes,
            Kind::Target | Kind::Mask => 8,
            Kind::Float => 16,
            Kind::Vector => length,
            Kind::Part(halvings) if length >> halvings > 16 => length >> halvings,
            Kind::Part(_) => 16,
        }
    }

    #[inline]
    pub const fn class(self, length: u8) -> RegClass {
        match self.kind {
            Kind::Sized | Kind::General(_) | Kind::Target => GENERAL,
            Kind::Float => FLOAT,
            Kind::Mask => MASK,
            _ => vector_class(self.width(0, length)),
        }
    }

    /// How an instruction uses it, given that a mask may keep lanes of its result.
    #[inline]
    pub const fn access_under(self, masking: Masking) -> Access {
        match (masking, self.access, self.kind) {
            (_, access, Kind::Mask) => access,
            (Masking::Keep, Access::Write, _) => Access::Modify,
            (_, access, _) => access,
        }
    }

    /// What it is among the operands of an instruction, unless it has none.
    pub const fn register(self, variant: Variant, has_address: bool) -> Option<RowRegister> {
        let access = match (self.field, self.access_under(variant.masking())) {
            (Field::Immediate(_) | Field::Named(_), _) | (_, Access::Ignore) => return None,
            _ if has_address && self.may_be_memory() => return None,
            (_, Access::Read | Access::Locate) => rows::Access::Read,
            (_, Access::Write) => rows::Access::Write,
            (_, Access::Modify) => rows::Access::Modify,
        };
        let class = self.class(variant.length());
        // A rounding takes the bits of the prefix that an address needs.
        let reads_slot = matches!((self.field, self.access), (Field::Rm, Access::Read)) && !variant.has_extra();
        Some(RowRegister {
            class,
            access,
            accepted: if self.is_xmm() { at_least(FLOAT) } else { Classes::of(class) },
            from_slots: if reads_slot { at_least(class) } else { Classes::NONE },
        })
    }

    /// The bytes of its memory in an instruction of this size and length.
    pub fn memory_width(self, size: u8, length: u8) -> u8 {
        match self.kind {
            Kind::Vector if length > 16 => length,
            _ if self.bytes_in_memory > 0 => self.bytes_in_memory,
            Kind::Float | Kind::Mask => size,
            Kind::Part(halvings) => length >> halvings,
            _ => self.width(size, length),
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
    pub shape: Shape,
    /// Of the first list of arguments.
    pub digest: Digest,
    pub forms: Forms,
    /// The oldest encoding that it has.
    pub encoding: Encoding,
    /// Its length in bytes, unless an instruction chooses one.
    pub length: Option<u8>,
    /// An instruction's `condition` is a [`Variant`](crate::forms::Variant).
    pub has_variants: bool,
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
        let (mut index, mut has_vex) = (0, false);
        while index < args.len() {
            (index, has_vex) = (index + 1, has_vex || matches!(args[index].field, Field::Vex));
        }
        let (always, never) = (Features::empty(), Features::NEVER);
        let (legacy, short, encoding) =
            if has_vex { (never, always, Encoding::Vex) } else { (always, never, Encoding::Legacy) };
        let forms = Forms { legacy, vex: [short, never], evex: Evex::new(never, 0) };
        Row {
            mnemonic,
            sizing,
            prefix,
            opcode,
            digit,
            shape: [args; 2],
            digest: Digest::of(args),
            forms,
            encoding,
            length: Some(16),
            has_variants: false,
            effects,
        }
    }

    pub const fn in_forms(self, shape: Shape, forms: Forms) -> Row {
        let encoding = match forms.legacy.contains(Features::NEVER) {
            false => Encoding::Legacy,
            true if forms.vex[0].intersection(forms.vex[1]).contains(Features::NEVER) => Encoding::Evex,
            true => Encoding::Vex,
        };
        Row {
            shape,
            digest: Digest::of(shape[0]),
            forms,
            encoding,
            length: forms.only_length(),
            has_variants: true,
            ..self
        }
    }

    /// The arguments in a function that has AVX, or that has not.
    #[inline]
    pub fn args(&self, has_avx: bool) -> &'static [Arg] {
        self.shape[usize::from(has_avx)]
    }

    /// The registers of an instruction, in the order of its operands.
    pub fn registers(&self, has_avx: bool, variant: Variant, has_address: bool) -> impl Iterator<Item = RowRegister> {
        // A gather or a scatter clears its mask.
        let mask = (variant.masking() != Masking::None)
            .then(|| RowRegister::new(MASK, if self.has_lanes() { rows::Access::Modify } else { rows::Access::Read }));
        self.args(has_avx).iter().filter_map(move |arg| arg.register(variant, has_address)).chain(mask)
    }

    /// Whether it has only the legacy encoding, so that its digest says all.
    #[inline]
    pub fn is_general(&self) -> bool {
        !self.has_variants && self.encoding == Encoding::Legacy
    }

    /// Whether the index of its address is a vector.
    pub fn has_lanes(&self) -> bool {
        self.args(true).iter().any(|arg| arg.field == Field::RmLanes)
    }

    /// The bytes of the lane that a broadcast reads, if an argument can be one.
    pub fn broadcast_lane(&self, size: u8) -> Option<u8> {
        let is_source = |arg: &Arg| {
            arg.field == Field::Rm && arg.access == Access::Read && matches!(arg.kind, Kind::Vector | Kind::Part(_))
        };
        Some(self.lane(size))
            .filter(|&lane| lane >= 4 && self.forms.evex.may_broadcast && self.args(true).iter().any(is_source))
    }

    /// The bytes of a lane, as the EVEX encoding counts them.
    pub fn lane(&self, size: u8) -> u8 {
        if self.forms.evex.lane == 0 { size } else { self.forms.evex.lane }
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
    pub const SIGN: Condition = Condition(8);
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
