//! Writes a compiled [`Unit`] as an object file or as assembly text. It knows no IR and no instruction set.
//! Internal to irkit, with no stable API.

pub mod assembly;
pub mod dwarf;
mod eh_frame;
mod ehabi;
pub mod elf;

pub mod macho;
mod macho_assembly;
mod places;
mod section;
mod unit;
mod unwind;

pub use gimli::leb128::write as leb128;
pub use object;
pub use section::*;
pub use unit::*;
pub use unwind::{FrameConventions, Unwind, UnwindEvent};

/// The bits of Thumb's `bl` or `b.w` for a distance from four bytes past its start, with the first halfword at the top.
/// Mach-O wants them filled in.
pub fn thumb_branch_bits(distance: i32) -> Option<u32> {
    let (bits, sign) = (distance as u32, u32::from(distance < 0));
    let [first, second] = [23, 22].map(|bit| !(bits >> bit ^ sign) & 1);
    matches!(distance >> 24, 0 | -1)
        .then_some(sign << 26 | (bits >> 12 & 0x3ff) << 16 | first << 13 | second << 11 | bits >> 1 & 0x7ff)
}
