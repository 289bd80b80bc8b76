//! The condition codes that AArch64 and Thumb-2 share. Internal to irkit, with no stable API.

use irkit_codegen::isa::Flags;
use irkit_ir::{FloatPredicate, IntPredicate};

/// Their names with their numbers. The first name of a number is the one that is printed.
#[rustfmt::skip]
pub const CONDITIONS: &[(&str, i64)] = &[
    ("eq", 0), ("ne", 1), ("hs", 2), ("lo", 3), ("mi", 4), ("pl", 5), ("vs", 6), ("vc", 7), ("hi", 8), ("ls", 9),
    ("ge", 10), ("lt", 11), ("gt", 12), ("le", 13), ("cs", 2), ("cc", 3),
];

/// In the order of their encodings, so that the lowest bit negates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const EQUAL: Condition = Condition(0);
    pub const NOT_EQUAL: Condition = Condition(1);
    pub const HIGHER_SAME: Condition = Condition(2);
    pub const LOWER: Condition = Condition(3);
    pub const MINUS: Condition = Condition(4);
    pub const PLUS: Condition = Condition(5);
    pub const OVERFLOW: Condition = Condition(6);
    pub const NO_OVERFLOW: Condition = Condition(7);
    pub const HIGHER: Condition = Condition(8);
    pub const LOWER_SAME: Condition = Condition(9);
    pub const GREATER_EQUAL: Condition = Condition(10);
    pub const LESS: Condition = Condition(11);
    pub const GREATER: Condition = Condition(12);
    pub const LESS_EQUAL: Condition = Condition(13);
    pub const ALWAYS: Condition = Condition(14);

    /// After a compare of the first operand with the second.
    #[inline]
    pub fn of_integers(predicate: IntPredicate) -> Condition {
        use IntPredicate::*;
        match predicate {
            Eq => Condition::EQUAL,
            Ult => Condition::LOWER,
            Ugt => Condition::HIGHER,
            Slt => Condition::LESS,
            Sgt => Condition::GREATER,
            _ => Condition::of_integers(predicate.inverse()).inverse(),
        }
    }

    /// The same for floats, where unordered operands set the carry and the overflow.
    pub fn of_floats(predicate: FloatPredicate) -> Condition {
        use FloatPredicate::*;
        match predicate {
            Oeq => Condition::EQUAL,
            Ogt => Condition::GREATER,
            Oge => Condition::GREATER_EQUAL,
            Olt => Condition::MINUS,
            Ole => Condition::LOWER_SAME,
            Ord => Condition::NO_OVERFLOW,
            False | True | One | Ueq => unreachable!("legalizing leaves only what one condition tells"),
            _ => Condition::of_floats(predicate.inverse()).inverse(),
        }
    }

    #[inline]
    pub fn inverse(self) -> Condition {
        Condition(self.0 ^ 1)
    }

    pub fn name(self) -> &'static str {
        if self == Condition::ALWAYS { "" } else { CONDITIONS[self.0 as usize].0 }
    }

    /// Those that it reads.
    pub fn flags(self) -> Flags {
        let (zero, carry, signed) = (Flags::ZERO, Flags::CARRY, Flags::SIGN | Flags::OVERFLOW);
        [zero, carry, Flags::SIGN, Flags::OVERFLOW, carry | zero, signed, signed | zero, Flags::empty()]
            [self.0 as usize / 2]
    }

    pub fn inverted_if(self, is_inverted: bool) -> Condition {
        Condition(self.0 ^ u8::from(is_inverted))
    }

    /// The flags N, Z, C and V with which it holds.
    pub fn true_flags(self) -> i64 {
        [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4][self.0 as usize]
    }
}
