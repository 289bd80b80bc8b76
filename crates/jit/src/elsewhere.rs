//! The same interface on a host for which there is no loader. Every way in gives an error.

use std::ffi::{CString, OsStr};

use crate::{Allocator, Error, Imports, Interface, Result};

pub const IS_SUPPORTED: bool = false;

pub enum Image {}

fn refuse<T>() -> Result<T> {
    Err(Error("code can be compiled in memory only on Linux with glibc, for x86-64 or AArch64".into()))
}

/// # Safety
/// It loads nothing.
pub unsafe fn load_library(_name: &OsStr) -> Result<()> {
    refuse()
}

pub fn find_in_process(_name: &[u8]) -> Option<usize> {
    None
}

pub fn interface(_object: &[u8]) -> Result<Interface<'_>> {
    refuse()
}

/// # Safety
/// It loads nothing.
pub unsafe fn load_together(
    _objects: &mut [Vec<u8>],
    _allocator: Option<Allocator>,
    _imports: Imports,
) -> Result<Vec<Image>> {
    refuse()
}

impl Image {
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
    pub unsafe fn run_constructors(&self) {
        match *self {}
    }

    /// # Safety
    /// There is no image to call it on.
    pub unsafe fn run_destructors(&self) {
        match *self {}
    }

    /// # Safety
    /// There is no image to call it on.
    pub unsafe fn run_as_program(self, _entry: usize, _arguments: Vec<CString>) -> u64 {
        match self {}
    }
}
