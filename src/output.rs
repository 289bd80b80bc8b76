//! Writing a module, for the tools whose result is one.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use irkit_ir::Module;
use irkit_text::Spelling;

use crate::cli::files;

/// The options of a tool that writes a module as bitcode or as text.
#[derive(clap::Args)]
pub struct OutputOptions {
    /// Where to write the module
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write text instead of bitcode
    #[arg(short = 'S')]
    pub text: bool,
    /// Write bitcode even to a terminal
    #[arg(short = 'f')]
    force: bool,
}

impl OutputOptions {
    /// Verifies and writes a module that the tool has made.
    pub fn write(&self, module: &Module) -> Result<()> {
        irkit_ir::verify::verify_module(module)
            .map_err(|error| anyhow!("the result would be invalid: {}", error.describe(module)))?;
        self.write_as(module, &Spelling::default())
    }

    pub fn write_as(&self, module: &Module, spelling: &Spelling) -> Result<()> {
        match self.text {
            true => write_text(&self.output, module, spelling),
            false => files::write(&self.output, &bitcode(module, &self.output, self.force)?),
        }
    }
}

pub fn write_text(path: &Path, module: &Module, spelling: &Spelling) -> Result<()> {
    files::stream(path, |out| irkit_text::write_module(module, spelling, out))
}

/// The bitcode that is to be written to `path`, which is a terminal only by `force`.
pub fn bitcode(module: &Module, path: &Path, force: bool) -> Result<Vec<u8>> {
    let is_terminal = files::is_standard_stream(path) && std::io::stdout().is_terminal();
    ensure!(
        force || !is_terminal,
        "bitcode would garble the terminal; redirect it, name a file with -o, or insist with -f"
    );
    Ok(irkit_bitcode::write(module))
}

/// The name of an output that is not given: that of the input with the suffix `to` in place of one of `from`, or
/// else after it.
pub fn default_name(input: &Path, from: &[&str], to: &str) -> PathBuf {
    match input.extension() {
        _ if files::is_standard_stream(input) => input.into(),
        Some(suffix) if from.iter().any(|known| suffix == *known) => input.with_extension(to),
        _ => input.with_added_extension(to),
    }
}
