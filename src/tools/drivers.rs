//! `irkit cargo`, `irkit cc` and `irkit c++`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::Parser;
use irkit_codegen::{FileType, RelocationModel};
use irkit_driver::clang::Language;
use irkit_driver::{Compiler, cargo, clang};
use irkit_ir::Module;

use crate::backend::{self, CodeOptions, Job};
use crate::cli::{files, options};

const STRICT_HELP: &str =
    "What irkit cannot compile goes to the stock compiler with a warning. IRKIT_STRICT=1 makes that an error.";

/// Run cargo, with rustc as the front end and irkit as the optimizer and the back end. It builds in target/irkit.
#[derive(Parser)]
#[command(name = "cargo", after_help = STRICT_HELP)]
pub struct CargoOptions {
    /// Cargo's own arguments, such as: build --release
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// Compile and link as clang does, with clang as the front end only. IRKIT_CLANG names it, or else it is on PATH.
#[derive(Parser)]
#[command(name = "cc", after_help = STRICT_HELP)]
pub struct ClangOptions {
    /// Clang's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// What a driver asks of the back end, in the words of `llc`.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Request {
    #[arg(short = 'O', default_value_t = 0)]
    level: u8,
    #[arg(long, default_value = "obj")]
    filetype: String,
    #[command(flatten)]
    code: CodeOptions,
}

fn generate(module: &mut Module, words: &[String]) -> Result<Vec<u8>> {
    let Request { level, filetype, code } = Request::try_parse_from(words).map_err(|error| {
        let text = error.to_string();
        anyhow!("not supported: {}", text.trim_start_matches("error: ").lines().next().unwrap_or_default())
    })?;
    let file_type = if filetype == "asm" { FileType::Assembly } else { FileType::Object };
    let job = Job { level, optimizes: false, file_type, default_relocation: RelocationModel::Pic };
    let mut options = code.options(module, job);
    options.debug_info = !module.metadata.named("llvm.dbg.cu").is_empty();
    backend::generate(module, None, &options)
}

fn compiler() -> Compiler {
    Compiler::new(generate, crate::heap::expect)
}

/// Runs one of the roles in which cargo and rustc start irkit, if that is what the program's name stands for.
pub fn play_role(arguments: &[OsString]) -> Option<Result<ExitCode>> {
    let (program, arguments) = arguments.split_first()?;
    Some(cargo::role(program)?(&compiler(), arguments))
}

/// Only a lone `--help` is for irkit.
fn offer_help<Options: Parser>(arguments: &[OsString]) {
    if matches!(arguments, [_, word] if word == "--help" || word == "-help" || word == "-h") {
        options::parse::<Options>(vec![arguments[0].clone(), "--help".into()]);
    }
}

pub fn cargo(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // Cargo runs `cargo irkit build` as `cargo-irkit irkit build`.
    if arguments.get(1).is_some_and(|word| word == "irkit") {
        arguments.remove(1);
    }
    offer_help::<CargoOptions>(&arguments);
    cargo::main(&arguments[1..])
}

fn drive_clang(language: Language, arguments: &[OsString]) -> Result<ExitCode> {
    offer_help::<ClangOptions>(arguments);
    clang::main(&compiler(), language, &arguments[1..], files::write)
}

pub fn cc(arguments: Vec<OsString>) -> Result<ExitCode> {
    drive_clang(Language::C, &arguments)
}

pub fn cxx(arguments: Vec<OsString>) -> Result<ExitCode> {
    drive_clang(Language::Cxx, &arguments)
}
