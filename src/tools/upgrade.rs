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
    /// Replace each file by its upgrade, which keeps its comments
    #[arg(long, short = 'i', conflicts_with = "output")]
    in_place: bool,
    /// Keep the comments, and the order and empty lines of the text
    #[arg(long)]
    keep_comments: bool,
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
    let input = Input::open(file, &options.reading)?;
    let mut text = irkit_text::print_module(&input.module()?);
    if let Some(original) = input.text().filter(|_| options.in_place || options.keep_comments) {
        text = irkit_text::with_comments_of(original, &text);
    }
    files::write(if options.in_place { file } else { &options.output }, &text)
}
