//! `opt`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use irkit_ir::{Body, Symbol};

use crate::cli::{files, options};
use crate::input::{Input, InputOptions, Loaded};

/// Read and verify a module, and write it again.
#[derive(Parser)]
#[command(name = "opt")]
struct Options {
    /// The module, as text of any release or as bitcode
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write the module
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write text, in the dialect of the input, instead of bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Write bitcode even to a terminal
    #[arg(short = 'f')]
    force: bool,
    /// Only read and verify
    #[arg(long)]
    disable_output: bool,
    /// The passes to run, between commas
    #[arg(long, short = 'p', value_delimiter = ',', value_name = "LIST")]
    passes: Vec<String>,
    /// Verify the module, which is the default
    #[arg(long)]
    verify: bool,
    /// Replace the module's target triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Leave the values and blocks of functions without names
    #[arg(long)]
    discard_value_names: bool,
    /// Drop debug information
    #[arg(long)]
    strip_debug: bool,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    if let Some(pass) = options.passes.iter().find(|pass| !matches!(pass.as_str(), "" | "verify")) {
        bail!("there is no pass '{pass}'");
    }
    let mut input = Input::open(&options.input, &options.reading)?;
    input.options.triple = options.mtriple.as_ref().map(Symbol::new);
    input.options.drop_names = options.discard_value_names;
    input.options.drop_debug_info = options.strip_debug;
    if options.disable_output && options.strip_debug {
        // Nothing needs more than one body at a time.
        let (module, stream) = input.stream()?;
        let (mut reader, mut body) = (stream.body_reader(&module), Body::new(module.constants.clone()));
        return module.defined_functions().try_for_each(|id| reader.read(id, &mut body)).map(|()| ExitCode::SUCCESS);
    }
    let Loaded { module, dialect, warning } = input.load()?;
    let answers_in_dialect = options.text && !dialect.is_current();
    if let Some(warning) = warning.filter(|_| !answers_in_dialect) {
        input.warn(&warning);
    }
    if options.disable_output {
        return Ok(ExitCode::SUCCESS);
    }
    let output = if answers_in_dialect {
        let (module, spelling) = input.preserved()?;
        irkit_text::print_module_as(&module, &spelling)
    } else if options.text {
        irkit_text::print_module(&module)
    } else {
        bail!("bitcode cannot be written yet; use -S")
    };
    files::write(&options.output, &output)?;
    Ok(ExitCode::SUCCESS)
}
