//! Writes a compiled [`Unit`] as an object file or as assembly text. It knows no IR and no instruction set.
//! Internal to irkit, with no stable API.

pub mod assembly;
mod eh_frame;
pub mod elf;
mod unit;
mod unwind;

pub use gimli::leb128::write as leb128;
pub use object;
pub use unit::*;
pub use unwind::{FrameConventions, Unwind, UnwindEvent};
