//! Loads an object file into the running process: ELF for x86-64 or AArch64, on Linux with glibc. It knows no IR. Internal to irkit,
//! with no stable API.
//!
//! The object must be position-independent, reach everything that it does not define through the GOT or the PLT, and
//! use the general dynamic model for thread-local variables. No page is ever writable and executable at once.

use std::fmt;

#[cfg(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_endian = "little",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64"
))]
#[path = "linux/mod.rs"]
mod host;
#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_endian = "little",
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64"
)))]
#[path = "elsewhere.rs"]
mod host;

pub use host::{IS_SUPPORTED, Image, find_in_process, interface, load_library, load_together};

#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// Where a name is that an object does not define.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Address(usize),
    /// In the object with this index, among those that are loaded together.
    Object(usize),
}

/// Finds a name for the object with an index, before the process is asked.
pub type Imports<'a> = &'a dyn Fn(usize, &[u8]) -> Option<Home>;

/// What code may do with a region, in the order of the addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Execute,
    Read,
    Write,
}

/// A piece of memory that an image needs.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// That of its main section.
    pub name: &'static str,
    pub access: Access,
    pub size: usize,
    pub align: usize,
}

/// Gives writable memory for a region, within 2 GiB of the image's others, or null.
pub type Allocator<'a> = &'a mut dyn FnMut(&Region) -> *mut u8;

/// A name that an object shares with others.
#[derive(Clone, Copy, Debug)]
pub struct Mention<'a> {
    pub name: &'a [u8],
    pub is_weak: bool,
    pub is_hidden: bool,
}

/// Thread-local variables are not listed, since objects cannot share them.
#[derive(Debug, Default)]
pub struct Interface<'a> {
    pub offers: Vec<Mention<'a>>,
    pub needs: Vec<Mention<'a>>,
}
