//! `llvm-link`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use irkit_ir::Symbol;
use irkit_link::{Keep, Source};

use crate::cli::{note, options};
use crate::input::{Input, InputOptions};
use crate::output::OutputOptions;

/// Link modules into one.
#[derive(Parser)]
#[command(name = "llvm-link")]
pub struct Options {
    /// The modules, as text of any release, as bitcode, or in archives of bitcode
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// A module whose definitions replace those of the others
    #[arg(long = "override", value_name = "FILE")]
    overrides: Vec<PathBuf>,
    /// Take from the inputs after the first only what is used
    #[arg(long)]
    only_needed: bool,
    /// Make the definitions of the inputs after the first internal
    #[arg(long)]
    internalize: bool,
    /// Print no warnings about the link
    #[arg(long)]
    suppress_warnings: bool,
    #[command(flatten)]
    writing: OutputOptions,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let link = |sources: &[Source]| {
        irkit_link::link(sources, &mut |warning| {
            if !options.suppress_warnings {
                note!("llvm-link: warning: {warning}");
            }
        })
    };
    let mut sources = Vec::new();
    for (index, file) in options.inputs.iter().chain(&options.overrides).enumerate() {
        // What a file has brought is internal before the next one comes, which may then use its names again.
        if options.internalize && index > 1 {
            sources = vec![Source::whole(link(&sources)?)];
        }
        for mut input in Input::open_all(file, &options.reading)? {
            input.options.keep_missing_layout = true;
            sources.push(Source {
                module: input.module()?,
                keep: if options.only_needed && index > 0 { Keep::None } else { Keep::Exported },
                overrides: index >= options.inputs.len(),
                internalize: options.internalize && index > 0,
            });
        }
    }
    let mut module = link(&sources)?;
    module.identifier = Symbol::new("llvm-link");
    module.source_filename = module.identifier;
    options.writing.write(&module).map(|()| ExitCode::SUCCESS)
}
