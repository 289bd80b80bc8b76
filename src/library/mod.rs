//! The public API. It wraps the inner crates, whose types never appear in it.

mod builder;
#[doc(hidden)]
pub mod internal;
mod module;
mod program;
mod types;

use std::fmt;

pub use builder::{Block, Builder, Value};
pub use module::{CodeOptions, Level, Module};
pub use program::Program;
pub use types::{Binary, Cast, Comparison, Type};

/// Why something could not be done, in the words that the command-line tools use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

/// The result of all that can fail in this crate.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn of(cause: impl fmt::Display) -> Error {
        Error(format!("{cause:#}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Every way into this crate takes one first, apart from that of the C API, which has a library of its own.
pub(crate) fn lease() -> irkit_ir::recycling::Lease {
    // SAFETY: a module holds one, and the only ids that users get beside a module are those of types that were kept.
    unsafe { irkit_ir::recycling::Lease::new() }
}
