//! `llvm-dis`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::cli::{files, options};
use crate::input::{Input, InputOptions};
use crate::output;

/// Turn the bitcode of LLVM 3.0 to 22 into text that LLVM 22 reads.
#[derive(Parser)]
#[command(name = "llvm-dis")]
pub struct Options {
    #[arg(default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Where to write the text; the modules of a file that has several get .0, .1 and so on [default: the input's
    /// name with .ll]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// Has no effect: text can go to a terminal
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
    ensure!(options.output.is_none() || options.inputs.len() == 1, "-o cannot name the outputs of several inputs");
    for file in &options.inputs {
        let mut input = Input::open(file, &options.reading)?;
        input.options.keep_missing_layout = true;
        let (all, path) =
            (input.load_each()?, options.output.clone().unwrap_or_else(|| output::default_name(file, &["bc"], "ll")));
        for (index, loaded) in all.iter().enumerate() {
            loaded.warning.iter().for_each(|warning| input.warn(warning));
            let path = match options.output {
                _ if all.len() == 1 || files::is_standard_stream(&path) => path.clone(),
                Some(_) => path.with_added_extension(index.to_string()),
                None => path.with_extension(format!("{index}.ll")),
            };
            if !options.disable_output {
                output::write_text(&path, &loaded.module, &Default::default())?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
