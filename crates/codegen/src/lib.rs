//! The parts of the back end that all targets share. Internal to irkit, with no stable API.
//!
//! [`compile`] takes each function through `legalize`, [`select`], `allocate` and `layout`, has its [`Target`] encode
//! it, and joins the results with the module's data. Above -O0, `prepare`, `hoist` and `shrink_wrap` run too. It knows no
//! one target.

pub mod abi;
mod allocate;
pub mod assembler;
pub mod compare_elimination;
mod debug;
mod error;
mod flow;
mod hoist;
pub mod inline_asm;
mod layout;
mod legalize;
pub mod machine;
mod options;
mod prepare;
pub mod select;
pub mod settings;
mod shrink_wrap;
mod support;
mod symbols;
mod target;
#[cfg(feature = "testing")]
pub mod testing;
mod unit;
mod verify;

pub use error::{Error, Fault, Result, Unsupported};
pub use irkit_emit as emit;
pub use irkit_platform::{self as platform, Triple};
pub use options::*;
pub use symbols::{Marks, Reach, Symbols};
pub use target::*;
pub use unit::{Bodies, BodyReader, Compiled, Phase, PhaseTimes, compile, current_activity};
