//! The arguments of each format of instruction, in the order of the assembly text.

use irkit_codegen::machine::RegClass;

use crate::registers::{FLOAT, GENERAL, VECTOR};
use crate::table::Access::{self, Modify, Read, Write};
use crate::table::Arg;

// Registers that only assembly text names. They are numbered as the general ones are.
/// The first of a pair of general registers.
pub const EVEN: RegClass = RegClass(4);
pub const ACCESS: RegClass = RegClass(5);
pub const CONTROL: RegClass = RegClass(6);
pub const ANY: RegClass = RegClass(7);

pub const fn register(class: RegClass, access: Access, at: u8) -> Arg {
    Arg::Register { class, access, at }
}

pub const fn general(access: Access, at: u8) -> Arg {
    register(GENERAL, access, at)
}

pub const fn float(access: Access, at: u8) -> Arg {
    register(FLOAT, access, at)
}

pub const fn vector(access: Access, at: u8) -> Arg {
    register(VECTOR, access, at)
}

pub const fn signed(at: u8, bits: u8) -> Arg {
    Arg::Number { at, bits, is_signed: true, from: 0 }
}

pub const fn unsigned(at: u8, bits: u8) -> Arg {
    Arg::Number { at, bits, is_signed: false, from: 0 }
}

pub const fn lanes(widest: u8) -> Arg {
    Arg::Lanes { at: 32, widest }
}

pub const SHORT: Arg = Arg::Memory { at: 16, is_indexed: false, is_long: false };
pub const LONG: Arg = Arg::Memory { at: 16, is_indexed: false, is_long: true };
pub const SHORT_INDEXED: Arg = Arg::Memory { at: 16, is_indexed: true, is_long: false };
pub const LONG_INDEXED: Arg = Arg::Memory { at: 16, is_indexed: true, is_long: true };
pub const NEAR: Arg = Arg::Relative { bits: 16 };
pub const FAR: Arg = Arg::Relative { bits: 32 };

pub const fn rr(access: Access) -> [Arg; 2] {
    [general(access, 8), general(Read, 12)]
}

pub const fn rre(access: Access) -> [Arg; 2] {
    [general(access, 24), general(Read, 28)]
}

/// Both registers are of one class.
pub const fn rre_in(class: RegClass, access: Access) -> [Arg; 2] {
    [register(class, access, 24), register(class, Read, 28)]
}

pub const fn convert(to: RegClass, from: RegClass) -> [Arg; 2] {
    [register(to, Write, 24), register(from, Read, 28)]
}

/// The immediate is the direction of rounding.
pub const fn round(to: RegClass, from: RegClass) -> [Arg; 3] {
    [register(to, Write, 24), unsigned(16, 4), register(from, Read, 28)]
}

/// `exceptions` is the row's own mask of those that are suppressed.
pub const fn round_with(to: RegClass, from: RegClass, exceptions: &'static str) -> [Arg; 4] {
    [register(to, Write, 24), unsigned(16, 4), register(from, Read, 28), Arg::Fixed(exceptions)]
}

pub const fn rx(class: RegClass, access: Access) -> [Arg; 2] {
    [register(class, access, 8), SHORT_INDEXED]
}

pub const fn rxy(class: RegClass, access: Access) -> [Arg; 2] {
    [register(class, access, 8), LONG_INDEXED]
}

pub const fn ri_signed(access: Access, bits: u8) -> [Arg; 2] {
    [general(access, 8), signed(16, bits)]
}

pub const fn ri_unsigned(access: Access, bits: u8) -> [Arg; 2] {
    [general(access, 8), unsigned(16, bits)]
}

pub const fn relative(access: Access) -> [Arg; 2] {
    [general(access, 8), FAR]
}

pub const fn rsy(access: Access) -> [Arg; 3] {
    [general(access, 8), general(Read, 12), LONG]
}

/// The immediate has the first selected bit, the last, and the rotation, from its low byte up.
pub const fn rotate_and_select(access: Access) -> [Arg; 5] {
    let (last, rotation) = (
        Arg::Number { at: 24, bits: 8, is_signed: false, from: 8 },
        Arg::Number { at: 34, bits: 6, is_signed: false, from: 16 },
    );
    [general(access, 8), general(Read, 12), unsigned(16, 8), last, rotation]
}

pub const fn number_and_branch(number: Arg) -> [Arg; 4] {
    [Arg::Condition { at: 12 }, general(Read, 8), number, NEAR]
}

pub const fn vrr_lanes(widest: u8) -> [Arg; 4] {
    [lanes(widest), vector(Write, 8), vector(Read, 12), vector(Read, 16)]
}

pub const DISTINCT: [Arg; 3] = [general(Write, 24), general(Read, 28), general(Read, 16)];
pub const DISTINCT_NUMBER: [Arg; 3] = [general(Write, 8), general(Read, 12), signed(16, 16)];
/// On the pair `r0` and `r1`, whose values are fixed operands.
pub const ON_PAIR: [Arg; 2] = [Arg::Fixed("%r0"), general(Read, 28)];
pub const SHIFT: [Arg; 2] = [general(Modify, 8), SHORT];
pub const SI: [Arg; 2] = [SHORT, unsigned(8, 8)];
pub const SIY: [Arg; 2] = [LONG, unsigned(8, 8)];
pub const SIL_SIGNED: [Arg; 2] = [SHORT, signed(32, 16)];
pub const SIL_UNSIGNED: [Arg; 2] = [SHORT, unsigned(32, 16)];
pub const SS: [Arg; 3] = [Arg::Length, SHORT, Arg::OtherMemory { at: 32 }];
pub const SS_FROM: [Arg; 3] =
    [Arg::Length, Arg::OtherMemory { at: 16 }, Arg::Memory { at: 32, is_indexed: false, is_long: false }];
pub const COMPARE_AND_BRANCH: [Arg; 4] = [Arg::Condition { at: 32 }, general(Read, 8), general(Read, 12), NEAR];
pub const MULTIPLY_AND_ADD: [Arg; 3] = [float(Modify, 16), float(Read, 24), float(Read, 28)];
pub const VRR_ONE: [Arg; 2] = [vector(Write, 8), vector(Read, 12)];
pub const VRR_ONE_LANES: [Arg; 3] = [lanes(8), vector(Write, 8), vector(Read, 12)];
pub const VRR_TWO: [Arg; 3] = [vector(Write, 8), vector(Read, 12), vector(Read, 16)];
pub const VRR_THREE: [Arg; 4] = [vector(Write, 8), vector(Read, 12), vector(Read, 16), vector(Read, 32)];
/// The immediate is the direction of rounding.
pub const VRR_CONVERT: [Arg; 4] = [vector(Write, 8), vector(Read, 12), Arg::Fixed("0"), unsigned(24, 4)];
pub const VECTOR_SHIFT: [Arg; 4] = [lanes(8), vector(Write, 8), vector(Read, 12), SHORT];
