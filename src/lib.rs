//! LLVM's IR toolchain as one small, fast binary.
//!
//! This crate and its command lines are the only stable interfaces. The `irkit-*` crates are internal.

mod backend;
mod cli;
mod in_memory;
mod input;
mod output;
mod passes;
mod tools;

use std::ffi::OsString;
use std::process::ExitCode;

/// Runs one command line, such as `["irkit", "llc", "a.ll"]` or `["llc", "a.ll"]`, as the binary does.
///
/// Like the binary, it may end the process after printing help or a usage error.
pub fn run_command_line(arguments: Vec<OsString>) -> ExitCode {
    tools::dispatch(arguments)
}
