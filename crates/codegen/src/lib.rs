//! The parts of the back end that all targets share. Internal to irkit, with no stable API.
//!
//! The folders are in the order of the pipeline, and each imports only those before it. None knows any one target.
//!
//! | Folder | Its job |
//! |---|---|
//! | [`machine`] | Machine IR |
//! | `verify` | Its verifier |
//! | `context` | What holds for a whole module |
//! | [`isa`] | What may be known about an instruction set |
//! | `prepare` | IR to IR that suits a machine better |
//! | `legalize` | IR to legal IR |
//! | [`select`] | Legal IR to machine IR |
//! | `improve` | Machine IR to better machine IR |
//! | `allocate` | Registers and slots |
//! | `layout` | The order of the blocks |
//! | [`encode`] | Bytes or text |
//! | `debug` | DWARF |
//! | `unit` | Takes each function through those steps, and joins the results with the module's data |

mod allocate;
mod context;
mod debug;
pub mod encode;
mod error;
mod improve;
pub mod isa;
mod layout;
mod legalize;
pub mod machine;
mod prepare;
pub mod select;
#[cfg(feature = "testing")]
pub mod testing;
mod unit;
mod verify;

pub use context::{
    FileType, FramePointers, Inspection, Marks, Options, Reach, RelocationModel, Step, Symbols, settings,
};
pub use error::{Error, Fault, Result, Unsupported};
pub use irkit_emit as emit;
pub use irkit_platform::{self as platform, Triple};
pub use unit::{
    Backend, Bodies, BodyReader, Compiled, Phase, PhaseTimes, Target, Unwinding, compile, current_activity,
};
