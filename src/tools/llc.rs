//! `llc`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use irkit_codegen::{FileType, RelocationModel};

use super::llc_flags::{self, ModuleOptions};
use crate::backend::{self, CodeOptions, Job};
use crate::cli::{files, note, options};
use crate::input::{Input, InputOptions};
use crate::output::default_name;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    /// Text for the GNU assembler
    Asm,
    /// An object file
    Obj,
    /// Nothing
    Null,
}

/// Compile a module to assembly or an object file.
#[derive(Parser)]
#[command(name = "llc")]
pub struct Options {
    /// The module, as text of any release or as bitcode
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write [default: the input's name with .s or .o, or standard output]
    #[arg(short = 'o', value_name = "FILE")]
    output: Option<PathBuf>,
    /// The optimization level, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// What to write
    #[arg(long, value_name = "TYPE", default_value = "asm")]
    filetype: Output,
    /// Accepted for older drivers; code generation uses no alias analysis
    #[arg(long, alias = "tbaa", hide = true)]
    enable_tbaa: bool,
    /// Accepted for LLVM's sake; the text has no comments either way
    #[arg(long, hide = true)]
    asm_verbose: bool,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    module: ModuleOptions,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let file_type = if options.filetype == Output::Asm { FileType::Assembly } else { FileType::Object };
    let job = Job { level: options.level, optimizes: false, file_type, default_relocation: RelocationModel::Static };
    if let Some(listing) = list_machines(&options.code, job) {
        note!("{}", listing.trim_end());
        return Ok(ExitCode::SUCCESS);
    }
    let input = Input::open(&options.input, &options.reading)?.with_heap_prepared();
    let output = match options.module.changes_module() {
        true => compile_changed(&options, input, job)?,
        false => options.code.compile(input, job)?,
    };
    if options.filetype != Output::Null {
        let suffix = if options.filetype == Output::Obj { "o" } else { "s" };
        files::write(&options.output.unwrap_or_else(|| default_name(&options.input, &["ll", "bc"], suffix)), &output)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The answer to `-mcpu=help` or `-mattr=help`, for which no module is read.
fn list_machines(code: &CodeOptions, job: Job) -> Option<String> {
    let (mut nothing, mut module) = (Input::from_bytes("", Vec::new()), irkit_ir::Module::default());
    code.configure(&mut nothing);
    module.triple = nothing.options.triple.unwrap_or_default();
    let options = code.options(&module, job);
    let is_asked = options.cpu == "help" || options.features.trim_start_matches('+') == "help";
    is_asked.then(|| llc_flags::machines(options.triple.architecture))
}

fn compile_changed(options: &Options, mut input: Input, job: Job) -> Result<Vec<u8>> {
    options.code.configure(&mut input);
    let mut module = input.module()?;
    let mut code = options.code.options(&module, job);
    options.module.apply(&mut module, &mut code.triple)?;
    code.debug_info = backend::can_describe(&module, &code.triple, false).unwrap_or_else(|reason| {
        input.warn(&format!("ignoring debug information, since {reason}"));
        false
    });
    backend::generate(&mut module, None, &code)
}
