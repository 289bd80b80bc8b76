//! Writes a compiled [`Unit`] as an object file or as assembly text. It knows no IR and no instruction set: a target
//! fills in the facts of a [`Format`]. Internal to irkit, with no stable API.

pub mod assembly;
pub mod dwarf;
mod eh_frame;
pub mod elf;
mod item;
pub mod macho;
mod places;
mod section;
mod symbol;
mod unit;
mod unwind;

pub use gimli::leb128::write as leb128;
pub use item::*;
pub use object;
pub use section::*;
pub use symbol::*;
pub use unit::*;
pub use unwind::{FrameConventions, Unwind, UnwindEvent};
