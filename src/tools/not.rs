//! `not`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use clap::Parser;

use crate::cli::options;

/// Run a command, and succeed if it fails. A crash is not the failure that is expected, unless --crash is given.
#[derive(Parser)]
#[command(name = "not")]
pub struct Options {
    /// Succeed only if the command is ended by a signal
    #[arg(long)]
    crash: bool,
    program: OsString,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Options { crash, program, arguments } = options::parse(arguments);
    let status = Command::new(&program).args(arguments).status();
    let status = status.with_context(|| format!("cannot run '{}'", program.display()))?;
    let is_expected = match status.signal() {
        Some(_) if !crash => bail!("'{}' crashed ({status})", program.display()),
        Some(_) => true,
        None => !crash && !status.success(),
    };
    Ok(if is_expected { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
