//! `llvm-reduce`.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use indicatif::ProgressBar;
use irkit_stress::reduce::{PASSES, Pass, Progress, Reducer};
use irkit_text::Dialect;

use crate::cli::{files, note, options};
use crate::input::{Input, InputOptions, Loaded};

/// Shrink a module for as long as a test finds it interesting.
#[derive(Parser)]
#[command(name = "llvm-reduce")]
pub struct Options {
    /// The module, as text of any release or as bitcode
    #[arg(required_unless_present = "print_delta_passes")]
    input: Option<PathBuf>,
    /// The program that gets a module's path, and exits with 0 if the module is interesting
    #[arg(long, required_unless_present = "print_delta_passes", value_name = "SCRIPT")]
    test: Option<PathBuf>,
    /// An argument for the test, ahead of the path
    #[arg(long, allow_hyphen_values = true, value_name = "ARGUMENT")]
    test_arg: Vec<OsString>,
    /// Where the best module so far is kept [default: reduced.ll, or reduced.bc for bitcode]
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Test and write bitcode even if the input is text
    #[arg(long)]
    output_bitcode: bool,
    /// Keep it in the input file instead
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// How many tests run at once [default: one for each core]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<usize>,
    /// Take a test that runs this long for one that fails
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Run only these steps
    #[arg(long, value_delimiter = ',', value_parser = pass, value_name = "STEP,...")]
    delta_passes: Vec<&'static Pass>,
    /// Leave these steps out
    #[arg(long, value_delimiter = ',', value_parser = pass, value_name = "STEP,...")]
    skip_delta_passes: Vec<&'static Pass>,
    /// List the steps
    #[arg(long)]
    print_delta_passes: bool,
    /// How often all the steps may run
    #[arg(long, default_value_t = 10, value_name = "N")]
    max_pass_iterations: usize,
    /// Show the test's output
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    reading: InputOptions,
}

fn pass(name: &str) -> Result<&'static Pass> {
    PASSES.iter().find(|pass| pass.name == name).context("--print-delta-passes lists the steps")
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let (Some(input), Some(test), false) = (&options.input, &options.test, options.print_delta_passes) else {
        files::print(PASSES.iter().map(|pass| format!("{}\n", pass.name)).collect::<String>())?;
        return Ok(ExitCode::SUCCESS);
    };
    let source = Input::open(input, &options.reading)?;
    let (text, dialect) = starting_text(&source, options.output_bitcode)?;
    let is_bitcode = source.text().is_none() || options.output_bitcode;
    // A script in the working folder is found without `./`.
    let test = if test.is_file() { std::path::absolute(test)? } else { test.clone() };
    let is_interesting = |text: &[u8]| run_test(&test, text, is_bitcode, &options, options.verbose);
    if !is_interesting(&text)? {
        ensure!(
            run_test(&test, &text, is_bitcode, &options, true)?,
            "the input is not interesting: '{}' fails for it",
            test.display()
        );
    }

    let mut passes =
        if options.delta_passes.is_empty() { PASSES.iter().collect() } else { options.delta_passes.clone() };
    passes.retain(|pass| !options.skip_delta_passes.iter().any(|skipped| skipped.name == pass.name));
    let reducer = Reducer { passes, dialect, max_rounds: options.max_pass_iterations, is_interesting: &is_interesting };
    let default = Path::new(if is_bitcode { "reduced.bc" } else { "reduced.ll" });
    let output = if options.in_place { input } else { options.output.as_deref().unwrap_or(default) };
    let saves_bitcode = is_bitcode && (options.in_place || output.extension().is_none_or(|suffix| suffix != "ll"));
    let best = crate::cli::with_threads(options.threads, || {
        keep_best_as(output, saves_bitcode, &text, |report| reducer.reduce(text.clone(), report))
    })?;
    note!("Reduced {} lines to {} in '{}'.", line_count(&text), line_count(&best), output.display());
    Ok(ExitCode::SUCCESS)
}

/// The input as the reducer prints it, and its dialect if that is old and is to be kept.
fn starting_text(input: &Input, upgrades: bool) -> Result<(Vec<u8>, Option<Dialect>)> {
    let Loaded { module, dialect, warning } = input.load()?;
    let dialect = Some(dialect).filter(|dialect| !dialect.is_current() && !upgrades);
    warning.filter(|_| dialect.is_none()).inspect(|warning| input.warn(warning));
    let (mut module, spelling) = if dialect.is_some() { input.preserved()? } else { (module, Default::default()) };
    module.identifier = irkit_ir::Symbol::EMPTY;
    Ok((irkit_text::print_module_as(&module, &spelling), dialect))
}

fn encode(text: &[u8], is_bitcode: bool) -> Result<Cow<'_, [u8]>> {
    let bitcode = || Input::from_bytes("", text.into()).module().map(|module| irkit_bitcode::write(&module).into());
    if is_bitcode { bitcode() } else { Ok(text.into()) }
}

fn line_count(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}

/// Runs a reduction that begins with `start`, showing its progress and keeping its best text in `output`.
pub fn keep_best(
    output: &Path,
    start: &[u8],
    reduce: impl FnOnce(&mut dyn FnMut(Progress) -> Result<()>) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    keep_best_as(output, false, start, reduce)
}

fn keep_best_as(
    output: &Path,
    is_bitcode: bool,
    start: &[u8],
    reduce: impl FnOnce(&mut dyn FnMut(Progress) -> Result<()>) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let write = |text: &[u8]| files::write(output, &encode(text, is_bitcode)?);
    let save = |text: &[u8]| if files::is_standard_stream(output) { Ok(()) } else { write(text) };
    let (spinner, mut announced) = (ProgressBar::new_spinner(), "");
    save(start)?;
    let best = reduce(&mut |Progress { pass, attempts, best, is_improved }| {
        let status = format!("{pass}: {} lines after {attempts} attempts", line_count(best));
        if spinner.is_hidden() && is_improved && std::mem::replace(&mut announced, pass) != pass {
            note!("{status}");
        }
        spinner.set_message(status);
        if is_improved { save(best) } else { Ok(()) }
    });
    spinner.finish_and_clear();
    best.and_then(|best| write(&best).map(|()| best))
}

fn run_test(test: &Path, text: &[u8], is_bitcode: bool, options: &Options, shows_output: bool) -> Result<bool> {
    let folder = irkit_process::Folder::new("irkit-reduce-")?;
    let path = folder.path().join(if is_bitcode { "candidate.bc" } else { "candidate.ll" });
    std::fs::write(&path, encode(text, is_bitcode)?).with_context(|| format!("cannot write '{}'", path.display()))?;
    let output = || if shows_output { Stdio::from(std::io::stderr()) } else { Stdio::null() };
    let mut command = Command::new(test);
    command.args(&options.test_arg).arg(&path).stdin(Stdio::null()).stdout(output()).stderr(output());
    let status = irkit_process::run_within(&mut command, options.timeout.map(Duration::from_secs));
    Ok(status.with_context(|| format!("cannot run '{}'", test.display()))?.is_some_and(|status| status.success()))
}
