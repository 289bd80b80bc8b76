//! LLVM's IR toolchain as one small, fast binary.
//!
//! This crate, its command lines and the C API are the only stable interfaces. The `irkit-*` crates are internal.
//!
//! As a library it parses or builds a [`Module`], optimizes it, and emits or runs it:
//!
//! ```
//! use irkit::{Binary, Level, Module, Type};
//!
//! let mut module = Module::for_target("example", "x86_64-linux-gnu");
//! let mut square = module.define("square", Type::I64, &[Type::I64])?;
//! let number = square.parameter(0);
//! let product = square.binary(Binary::Mul, number, number);
//! square.ret(Some(product));
//! square.finish()?;
//! assert!(module.to_assembly(Level::O2)?.contains("imul"));
//! # Ok::<(), irkit::Error>(())
//! ```

#![warn(missing_docs)]

mod backend;
mod cli;
mod heap;
mod in_memory;
mod input;
mod library;
mod output;
mod passes;
mod tools;

use std::ffi::OsString;
use std::process::ExitCode;

pub use library::*;

/// Runs one command line, such as `["irkit", "llc", "a.ll"]` or `["llc", "a.ll"]`, as the binary does.
///
/// Like the binary, it may end the process after printing help or a usage error.
pub fn run_command_line(arguments: Vec<OsString>) -> ExitCode {
    // A tool may leave threads and memory behind, so its lease never ends.
    std::mem::forget(library::lease());
    tools::dispatch(arguments)
}
