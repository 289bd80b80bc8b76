//! `lli`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use irkit_interp::{Error, Machine, Site, Stop, Streams};
use irkit_ir::{Module, Symbol};

use crate::cli::options;
use crate::input::{Input, InputOptions};

/// The status that a shell reports for a process that `abort` has ended.
const ABORTED: u8 = 134;
const SHOWN_CALLS: usize = 40;

/// Run a module, and stop at undefined behavior.
#[derive(Parser)]
#[command(name = "lli")]
struct Options {
    /// Interpret the module, which is the default
    #[arg(long)]
    force_interpreter: bool,
    /// The function to start with
    #[arg(long, default_value = "main", value_name = "NAME")]
    entry_function: String,
    /// What the program gets as its own name
    #[arg(long, value_name = "NAME")]
    fake_argv0: Option<OsString>,
    /// Stop after this many instructions
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Replace the module's target triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Accepted for LLVM's command lines; the interpreter optimizes nothing
    #[arg(short = 'O', value_name = "LEVEL")]
    level: Option<u8>,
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
    input.options.triple = options.mtriple.as_ref().map(Symbol::new);
    input.options.default_triple = Symbol::new(crate::cli::host_triple());
    let module = input.module()?;
    let entry = module.find(options.entry_function.as_bytes()).filter(|&id| module.body(id).is_some());
    let entry = entry.with_context(|| format!("the module does not define @{}", options.entry_function))?;

    let name = options.fake_argv0.unwrap_or(options.input.into());
    let command_line: Vec<&[u8]> =
        [&name].into_iter().chain(&options.arguments).map(|word| word.as_encoded_bytes()).collect();
    let ended = Machine::new(&module, Streams::inherited()).and_then(|mut machine| {
        machine.step_limit = options.max_steps.unwrap_or(u64::MAX);
        machine.run_main(entry, &command_line)
    });
    match ended {
        Ok(status) => Ok(ExitCode::from(status as u8)),
        Err(error @ Error { stop: Stop::Abort(_), .. }) => {
            eprintln!("lli: {}", describe(&module, &error));
            Ok(ExitCode::from(ABORTED))
        }
        Err(error) => Err(anyhow!(describe(&module, &error))),
    }
}

fn describe(module: &Module, error: &Error) -> String {
    let mut text = error.to_string();
    for (depth, &Site { function, inst }) in error.backtrace.iter().enumerate().take(SHOWN_CALLS) {
        let body = module.body(function).expect("the function was running");
        let instruction = irkit_text::print_instruction(module, function, body, inst);
        let words: Vec<&[u8]> = instruction.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).collect();
        text +=
            &format!("\n  #{depth} in @{}: {}", module[function].name(), String::from_utf8_lossy(&words.join(&b' ')));
    }
    if error.backtrace.len() > SHOWN_CALLS {
        text += &format!("\n  and {} more calls", error.backtrace.len() - SHOWN_CALLS);
    }
    text
}
