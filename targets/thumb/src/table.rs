//! What a row of the instruction table says. Selection, the verifier, the encoder and the printer all read it.
//!
//! A machine instruction has one operand for each of its row's registers, apart from the base of an address in the
//! frame. If its result is tied, the old value is one more operand.

pub use irkit_arm::Condition;
use irkit_codegen::machine::Effects;

use crate::immediate::Immediate;
use crate::rows::Code;

/// Where a register is encoded. Bits count from the lowest of the last halfword.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    /// Four bits from this one.
    Core(u8),
    /// Three bits from this one.
    Low(u8),
    /// Bits 0 to 2 and bit 7.
    Split,
    /// Bits 0 to 3, and again bits 16 to 19.
    Twice,
    /// Nowhere: it must be the first register.
    First,
    /// Nowhere: it must be `sp`.
    Stack,
    /// A VFP register, as four bits from `at` and a fifth.
    Float { at: u8, fifth: u8, width: Width },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Single,
    Double,
    /// That of the instruction, which shows in bit 8.
    Sized,
}

#[derive(Clone, Copy)]
pub struct Arg {
    pub field: Field,
    pub is_written: bool,
}

/// When an instruction sets the flags from its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Never,
    Always,
    /// If bit 20 says so.
    Optional,
    /// Unless it is in an IT block.
    OutsideIt,
}

pub struct Row {
    /// `*` stands for the `s` of one that sets the flags, `?` for the condition and `$` for 32 or 64.
    pub mnemonic: &'static str,
    /// A `%` comes before a register's position, `i` for the immediate, `s` for it as a shift, `l` for it as a list,
    /// `t` for it as a branch's target, and `c` for it as the place of a constant. `%(8,4)` is four of its bits, from
    /// bit 8.
    pub syntax: &'static str,
    /// With the first halfword at the top if there are two. All ones for an instruction that stands for a sequence.
    pub bits: u32,
    pub args: &'static [Arg],
    pub immediate: Immediate,
    pub setting: Setting,
    pub effects: Effects,
    /// The rows of 16 bits that do the same, with the same operands.
    pub narrow: &'static [Code],
}

pub const SEQUENCE: u32 = u32::MAX;

/// Reads what follows `%(` in a syntax: the field's first bit and its width. Also returns the rest.
pub fn raw_field(syntax: &str) -> (u32, u32, &str) {
    let parts = syntax.split_once(',').and_then(|(at, rest)| {
        let (bits, rest) = rest.split_once(')')?;
        Some((at.parse().ok()?, bits.parse().ok()?, rest))
    });
    parts.expect("a field has a position and a width")
}

impl Row {
    #[inline]
    pub fn size(&self) -> u32 {
        if self.bits > 0xffff { 4 } else { 2 }
    }
}
