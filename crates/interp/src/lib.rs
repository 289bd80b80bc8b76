//! The checking interpreter: it runs a verified module as the language reference defines it, for any data layout, and
//! stops at undefined behavior. It is the oracle for the rest of irkit, so it prefers plainness to speed.
//!
//! This crate is internal to irkit and has no stable API.
//!
//! A [`Machine`] holds the memory and the stack of one run. [`Machine::run_main`] runs a program and
//! [`Machine::call`] one function. [`Machine::define`] adds to the external functions, or replaces one.
//!
//! Every bit of a value or of memory is 0, 1, undefined or poison. Where the language leaves a choice, the choice is
//! fixed, so that runs repeat: `freeze` gives zeros and `vscale` is 1.

mod addresses;
mod calls;
mod constants;
mod datum;
mod encoding;
mod error;
mod exceptions;
mod execute;
mod externals;
mod float;
mod intrinsics;
mod machine;
mod memory;
mod operations;
mod varargs;

pub use datum::{Datum, Scalar};
pub use error::{Error, Site, Stop};
pub use externals::{ExternalCall, Streams};
pub use float::Float;
pub use machine::Machine;
pub use memory::{Byte, Memory, Pointer, Region};
