//! The same interface on a host for which there is no loader. Every way in gives an error.

use std::ffi::{CString, OsStr};

use crate::{Error, Imports, Result};

pub const IS_SUPPORTED: bool = false;

pub enum Image {}

fn refuse<T>() -> Result<T> {
    Err(Error("code can be compiled in memory only on x86-64 Linux with glibc".into()))
}

/// # Safety
/// It loads nothing.
pub unsafe fn load_library(_name: &OsStr) -> Result<()> {
    refuse()
}

impl Image {
    /// # Safety
    /// It loads nothing.
    pub unsafe fn load(_object: &[u8], _imports: Imports) -> Result<Image> {
        refuse()
    }

    pub fn address(&self, _name: &[u8]) -> Option<usize> {
        match *self {}
    }

    /// # Safety
    /// There is no image to call it on.
    pub unsafe fn construct(&self) {
        match *self {}
    }

    /// # Safety
    /// There is no image to call it on.
    pub unsafe fn run_as_program(self, _entry: usize, _arguments: Vec<CString>) -> u64 {
        match self {}
    }
}
