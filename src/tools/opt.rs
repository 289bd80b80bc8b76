//! `opt`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use irkit_codegen::BodyReader;
use irkit_ir::{Body, DataLayout, Symbol};

use crate::cli::{files, options};
use crate::input::{Input, InputOptions, Loaded};
use crate::output::OutputOptions;
use crate::passes::PassOptions;

/// A file of this size has work for several threads.
const PARALLEL_BYTES: u64 = 128 << 10;

/// Read and verify a module, run passes on it, and write it again. Text is in the dialect of the input.
#[derive(Parser)]
#[command(name = "opt")]
pub struct Options {
    /// The module, as text of any release or as bitcode
    #[arg(default_value = "-")]
    input: PathBuf,
    #[command(flatten)]
    writing: OutputOptions,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Replace the module's target triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Replace the module's data layout
    #[arg(long, value_name = "LAYOUT", value_parser = |text: &str| DataLayout::parse(text.as_bytes()))]
    data_layout: Option<DataLayout>,
    /// Accepted for the scripts that pass it to opt and llc alike; no pass depends on it
    #[arg(long, value_name = "MODEL", hide = true)]
    relocation_model: Option<String>,
    /// Accepted likewise; passes go by the attributes of each function
    #[arg(long, value_name = "NAME", hide = true)]
    mcpu: Option<String>,
    /// Accepted likewise
    #[arg(long, value_name = "FEATURES", hide = true, allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Leave the values and blocks of functions without names
    #[arg(long)]
    discard_value_names: bool,
    /// Drop debug information
    #[arg(long)]
    strip_debug: bool,
    #[command(flatten)]
    reading: InputOptions,
    #[command(flatten)]
    passes: PassOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let pipeline = options.passes.pipeline()?;
    if let Some(listing) = options.passes.listing(&pipeline) {
        return files::print(listing).map(|()| ExitCode::SUCCESS);
    }
    let mut input = Input::open(&options.input, &options.reading)?.with_heap_prepared();
    if options.input.metadata().is_ok_and(|file| file.len() >= PARALLEL_BYTES) {
        crate::cli::join_pool();
    }
    input.options.triple = options.mtriple.as_ref().map(Symbol::new);
    input.options.drop_names = options.discard_value_names;
    input.options.drop_debug_info = options.strip_debug;
    if options.disable_output && options.strip_debug && !pipeline.transforms() {
        // Nothing needs more than one body at a time.
        let (module, stream) = input.stream()?;
        let (mut reader, mut body) = (stream.body_reader(&module), Body::new(module.constants.clone()));
        let check = |id| reader.read(id, &mut body).and_then(|()| reader.verify(id, &body));
        return module.defined_functions().try_for_each(check).map(|()| ExitCode::SUCCESS);
    }
    let Loaded { mut module, dialect, warning } = input.load()?;
    let wants_dialect = options.writing.text && !dialect.is_current();
    // Who names a release wants that release's answer, and not the best one.
    let is_release_named = wants_dialect && options.reading.llvm_version.is_some();
    let pipeline = is_release_named.then(|| pipeline.for_old_dialect()).flatten().unwrap_or(pipeline);
    let answers_in_dialect = wants_dialect && pipeline.keeps_dialect();
    if let Some(warning) = warning.filter(|_| !answers_in_dialect) {
        input.warn(&warning);
    }
    let settings = options.passes.settings(&options.reading, dialect);
    let mut spelling = None;
    if answers_in_dialect {
        options.passes.verify_on_upgraded(&pipeline, module, &settings)?;
        (module, spelling) = input.preserved().map(|(module, spelling)| (module, Some(spelling)))?;
        let release = dialect.release();
        match dialect.uses(irkit_text::Feature::TypedPointers) {
            _ if !pipeline.transforms() => {}
            true => irkit_upgrade::complete_old_intrinsics(&mut module, (release.major, release.minor)),
            false => irkit_upgrade::complete_intrinsics(&mut module, release.major),
        }
    }
    // The text is about as large as the module, and passes can use its memory.
    drop(input);
    options.data_layout.into_iter().for_each(|layout| module.data_layout = layout);
    options.passes.run(&pipeline, &mut module, &settings, spelling.as_ref())?;
    if options.disable_output {
        return Ok(ExitCode::SUCCESS);
    }
    options.writing.write_as(&module, &spelling.unwrap_or_default()).map(|()| ExitCode::SUCCESS)
}
