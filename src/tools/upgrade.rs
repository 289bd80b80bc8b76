//! `irkit upgrade`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::cli::{files, options};
use crate::input::{Input, InputOptions};

/// Rewrite the IR of any LLVM since 2.8 as text that LLVM 22 reads.
#[derive(Parser)]
#[command(name = "upgrade")]
pub struct Options {
    /// Text or bitcode; `-` is standard input
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Where to write the text
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Replace each file by its upgrade, which has none of its comments
    #[arg(long, short = 'i', conflicts_with = "output")]
    in_place: bool,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    ensure!(options.in_place || options.files.len() == 1, "several files can only be upgraded with --in-place");
    let mut status = ExitCode::SUCCESS;
    // A file that fails stays as it is, and does not keep the others from their upgrade.
    for file in &options.files {
        if let Err(error) = upgrade(file, &options) {
            super::report("upgrade", &error);
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn upgrade(file: &Path, options: &Options) -> Result<()> {
    let module = Input::open(file, &options.reading)?.module()?;
    files::write(if options.in_place { file } else { &options.output }, &irkit_text::print_module(&module))
}
