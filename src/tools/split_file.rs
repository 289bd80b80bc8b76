//! `split-file`.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::cli::{files, note, options};

/// Split a file at lines such as ";--- NAME" or "//--- NAME", and write each part under its name.
#[derive(Parser)]
#[command(name = "split-file")]
pub struct Options {
    input: PathBuf,
    /// The folder for the parts, which is made if it is missing
    folder: PathBuf,
    /// Start each part with as many empty lines as keep its line numbers
    #[arg(long, overrides_with = "no_leading_lines")]
    leading_lines: bool,
    /// Start each part with its first line (the default)
    #[arg(long)]
    no_leading_lines: bool,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Options { input, folder, leading_lines, .. } = options::parse(arguments);
    let text = files::read(&input)?;
    let parts = match irkit_lit::parts::split(&text) {
        Ok(parts) => parts,
        Err(mistakes) => {
            for (line, message) in mistakes {
                note!("{}:{line}: error: {message}", files::display_name(&input));
            }
            return Ok(ExitCode::FAILURE);
        }
    };
    // `%t` may be left from a run in which it was a file.
    if folder.is_file() {
        fs::remove_file(&folder).with_context(|| format!("cannot replace '{}'", folder.display()))?;
    }
    for part in parts {
        let path = folder.join(part.name);
        files::make_folder(path.parent().unwrap_or(&folder))?;
        let padding = part.line_end.repeat(if leading_lines { part.lines_before } else { 0 });
        files::write(&path, &[&padding, part.text].concat())?;
    }
    Ok(ExitCode::SUCCESS)
}
