//! `count`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::{files, note, options};

/// Succeed if standard input has the given number of lines.
#[derive(Parser)]
#[command(name = "count")]
pub struct Options {
    lines: String,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Options { lines } = options::parse(arguments);
    let Ok(expected) = lines.parse::<usize>() else {
        note!("count: invalid count argument '{lines}'");
        return Ok(ExitCode::from(2));
    };
    let found = files::read(Path::new("-"))?.iter().filter(|&&byte| byte == b'\n').count();
    if found == expected {
        return Ok(ExitCode::SUCCESS);
    }
    note!("Expected {expected} lines, got {found}.");
    Ok(ExitCode::FAILURE)
}
