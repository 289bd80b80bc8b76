//! `llvm-as`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::{files, options};
use crate::input::{Input, InputOptions};
use crate::output;

/// Turn the text of any LLVM since 2.8 into bitcode that LLVM 22 reads.
#[derive(Parser)]
#[command(name = "llvm-as")]
pub struct Options {
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write the bitcode [default: the input's name with .bc]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write even to a terminal
    #[arg(short = 'f')]
    force: bool,
    /// Only read and verify
    #[arg(long)]
    disable_output: bool,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let mut input = Input::open(&options.input, &options.reading)?;
    input.options.keep_missing_layout = true;
    let module = input.module()?;
    if !options.disable_output {
        let path = options.output.unwrap_or_else(|| output::default_name(&options.input, &["ll"], "bc"));
        files::write(&path, &output::bitcode(&module, &path, options.force)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
