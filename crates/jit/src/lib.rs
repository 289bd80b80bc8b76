//! Loads an object file into the running process: x86-64 ELF, on Linux with glibc. It knows no IR. Internal to irkit,
//! with no stable API.
//!
//! The object must be position-independent, reach everything that it does not define through the GOT or the PLT, and
//! use the general dynamic model for thread-local variables. No page is ever writable and executable at once.

use std::fmt;

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
#[path = "linux/mod.rs"]
mod host;
#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu", target_pointer_width = "64")))]
#[path = "elsewhere.rs"]
mod host;

pub use host::{IS_SUPPORTED, Image, load_library};

#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// Gives the address of a name that the object does not define, before the process is asked.
pub type Imports<'a> = &'a dyn Fn(&[u8]) -> Option<usize>;
