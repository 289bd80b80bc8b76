//! `lli`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use irkit_interp::{Error, Machine, Site, Stop, Streams};
use irkit_ir::Module;

use crate::backend::CodeOptions;
use crate::cli::{files, note, options};
use crate::in_memory::{Program, find_entry};
use crate::input::{Input, InputOptions};

/// The status that a shell reports for a process that `abort` has ended.
const ABORTED: u8 = 134;
const SHOWN_CALLS: usize = 40;

/// Run a module. One for this host is compiled in memory, and any other is interpreted.
#[derive(Parser)]
#[command(name = "lli")]
pub struct Options {
    /// Interpret the module, and stop at undefined behavior
    #[arg(long)]
    force_interpreter: bool,
    /// The function to start with
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry_function: String,
    /// What the program gets as its own name
    #[arg(long, value_name = "NAME")]
    fake_argv0: Option<OsString>,
    /// Interpret the module, and stop after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// A shared library whose symbols the compiled module may use
    #[arg(long, visible_alias = "dlopen", value_name = "LIBRARY")]
    load: Vec<OsString>,
    /// Another module, which is linked with the first
    #[arg(long, value_name = "FILE")]
    extra_module: Vec<PathBuf>,
    /// An object file of position-independent code, which is loaded beside the compiled module
    #[arg(long, value_name = "FILE")]
    extra_object: Vec<PathBuf>,
    /// The optimization level of the code generator, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// Accepted for LLVM's command lines; the whole module is always compiled at once
    #[arg(long, value_name = "KIND", value_parser = ["mcjit", "orc", "orc-lazy"])]
    jit_kind: Option<String>,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    reading: InputOptions,
    /// The module, as text of any release or as bitcode
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The program's own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    // The interpreter relies on all that the verifier checks.
    let mut reading = options.reading.clone();
    reading.disable_verify = false;
    let mut input = Input::open(&options.input, &reading)?;
    if !options.extra_module.is_empty() {
        input = with_extra_modules(input, &options, &reading)?;
    }
    let name = options.fake_argv0.clone().unwrap_or_else(|| options.input.clone().into());
    let command_line: Vec<OsString> = [name].into_iter().chain(options.arguments.iter().cloned()).collect();
    if !options.force_interpreter
        && options.max_steps.is_none()
        && let Some(mut program) =
            Program::compile(&mut input, &options.code, options.level, false, &options.entry_function)?
    {
        for path in &options.extra_object {
            program.add_object(files::read(path)?);
        }
        return program.run(&options.load, command_line);
    }
    interpret(&options, input, &command_line)
}

fn with_extra_modules(first: Input, options: &Options, reading: &InputOptions) -> Result<Input> {
    let extras = options.extra_module.iter().map(|path| Input::open(path, reading));
    let mut sources = Vec::new();
    for input in [Ok(first)].into_iter().chain(extras) {
        let mut input = input?;
        options.code.configure(&mut input);
        input.options.drop_names = false;
        sources.push(irkit_link::Source::whole(input.module()?));
    }
    let linked = irkit_link::link(&sources, &mut |warning| note!("lli: warning: {warning}"))?;
    Ok(Input::from_bytes(&files::display_name(&options.input), irkit_bitcode::write(&linked)))
}

fn interpret(options: &Options, mut input: Input, command_line: &[OsString]) -> Result<ExitCode> {
    ensure!(options.load.is_empty(), "the interpreter cannot call into a library that -load names");
    ensure!(options.extra_object.is_empty(), "the interpreter cannot call into an object that -extra-object names");
    options.code.configure(&mut input);
    // Messages show instructions as they were written.
    input.options.drop_names = false;
    let module = input.module()?;
    let entry = find_entry(&module, &options.entry_function)?;
    let command_line: Vec<&[u8]> = command_line.iter().map(|word| word.as_encoded_bytes()).collect();
    irkit_process::end_at_closed_pipe();
    let ended = Machine::new(&module, Streams::inherited()).and_then(|mut machine| {
        machine.step_limit = options.max_steps.unwrap_or(u64::MAX);
        machine.run_main(entry, &command_line)
    });
    match ended {
        Ok(status) => Ok(ExitCode::from(status as u8)),
        Err(error @ Error { stop: Stop::Abort(_), .. }) => {
            note!("lli: {}", describe(&module, &error));
            Ok(ExitCode::from(ABORTED))
        }
        Err(error) => Err(anyhow!(describe(&module, &error))),
    }
}

fn describe(module: &Module, error: &Error) -> String {
    let mut text = error.to_string();
    for (depth, &site @ Site { function, inst }) in error.backtrace.iter().enumerate().take(SHOWN_CALLS) {
        let body = module.body(function).expect("the function was running");
        let instruction = irkit_text::print_instruction(module, function, body, inst);
        let words: Vec<&[u8]> = instruction.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
        let line = String::from_utf8_lossy(&words.join(&b' ')).into_owned();
        // The numbers of nodes mean nothing outside a whole module.
        let line = line.rsplit_once(", !dbg !").map_or(&*line, |parts| parts.0);
        text += &format!("\n  #{depth} in @{}: {line}", module[function].name());
        for (index, position) in site.source_positions(module).iter().enumerate() {
            text += &format!("\n       {}at {position}", if index > 0 { "inlined " } else { "" });
        }
    }
    if error.backtrace.len() > SHOWN_CALLS {
        text += &format!("\n  and {} more calls", error.backtrace.len() - SHOWN_CALLS);
    }
    text
}
