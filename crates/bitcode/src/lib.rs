//! LLVM's bitcode: a reader for releases 3.0 to 22, and a writer of what release 22 reads. Internal to irkit, with no
//! stable API.
//!
//! [`modules`] finds the modules of a file. [`ModuleSource::read`] reads and upgrades one whole;
//! [`ModuleSource::open`] reads all but the bodies, which any thread can then ask the [`Reader`] for.

mod codes;
mod debug_layout;
mod error;
mod read;
mod stream;
mod write;

pub use error::{Error, Result};
pub use read::{ModuleSource, Options, Reader, Scratch, is_bitcode, modules};
pub use write::write;

/// Below this many bytes or instructions, starting threads costs more than it saves.
const PARALLEL_THRESHOLD: usize = 100_000;
