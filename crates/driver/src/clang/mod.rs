//! `irkit cc` and `irkit c++`.
//!
//! clang's driver alone understands its arguments, so it is asked for the commands that it would run (`-###`), and they
//! are run here. One that would generate code writes bitcode instead, and one that links has its bitcode compiled first.

mod jobs;
mod options;
mod shortcut;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::{Context, Result};
use irkit_process::Folder;
use irkit_process::exit_code;
use jobs::{Job, Line};
use options::Treatment;
use shortcut::Shortcut;

use crate::commands::{self, relay};
use crate::linking::{Link, Style};
use crate::unit::{self, Compiler, Product, Recipe, Workshop};
use crate::{Refusal, archive};

/// With one of these clang generates no code.
const FRONT_END_ONLY: [&str; 7] = ["-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--analyze"];
/// The newest release whose name is looked for on `PATH`, which is the newest whose bitcode irkit reads, and the oldest.
const RELEASES: std::ops::RangeInclusive<u32> = 15..=22;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
}

/// Puts a finished output at a path, which may be `-`.
pub type WriteOutput = fn(&Path, &[u8]) -> Result<()>;

fn find_clang() -> Result<PathBuf> {
    let names = ["clang".into()].into_iter().chain(RELEASES.rev().map(|release| format!("clang-{release}")));
    let named = std::env::var_os("IRKIT_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
    named
        .or_else(|| names.into_iter().find_map(|name| which::which(name).ok()))
        .context("there is no clang on PATH to be the front end; install it, or name it in IRKIT_CLANG")
}

pub fn main(compiler: &Compiler, language: Language, arguments: &[OsString], write: WriteOutput) -> Result<ExitCode> {
    let clang = find_clang()?;
    let stock = || {
        let mut command = Command::new(&clang);
        command.args((language == Language::Cxx).then_some("--driver-mode=g++"));
        command
    };
    let words = commands::expand_response_files(arguments);
    let has = |option: &str| {
        let is_passed_on = |place: usize| place > 0 && commands::after(&words[place - 1], "-X").is_some();
        words.iter().enumerate().any(|(place, word)| word == option && !is_passed_on(place))
    };
    if FRONT_END_ONLY.into_iter().any(has) {
        return commands::exec(stock().args(arguments));
    }
    let folder = Folder::new("irkit-cc-")?;
    let build = Build { compiler, folder: folder.path(), write, is_verbose: has("-v") || has("--verbose") };
    if let Some(shortcuts) = Shortcut::all_of(&words).filter(|_| !commands::is_too_long(&words))
        && let Some(code) = build.take_all(&shortcuts, stock)?
    {
        return Ok(code);
    }
    let mut listing = stock();
    listing.args(wants_color().then_some("-fcolor-diagnostics")).arg("-###").args(arguments);
    listing.env("TMPDIR", folder.path()).stdin(Stdio::null()).stdout(Stdio::null());
    let (status, text) = commands::run_quietly(&mut listing, folder.path())?;
    let lines = jobs::parse(&text);
    let is_idle = !lines.iter().any(|line| matches!(line, Line::Job(_)));
    if !status.success() || is_idle || lines.iter().any(Line::is_error) {
        drop(folder);
        return commands::exec(stock().args(arguments));
    }
    // Its driver writes this file itself, and not while it only lists commands.
    if let Some(option) = words.iter().find(|word| commands::after(word, "-MJ").is_some()) {
        let mut recording = stock();
        recording.args(["-fdriver-only", "-w"]).args(arguments).stdin(Stdio::null());
        commands::run(&mut recording).with_context(|| format!("cannot follow '{}'", option.display()))?;
    }
    build.run(&lines)
}

/// After a failure, the output of an earlier run must not pass for this one's.
fn discard_unless_made(status: &Result<ExitStatus>, output: &Path) {
    if !status.as_ref().is_ok_and(ExitStatus::success) && output.symlink_metadata().is_ok_and(|file| file.is_file()) {
        _ = fs::remove_file(output);
    }
}

/// The driver would decide this by its standard error, which is a file when it lists commands.
fn wants_color() -> bool {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    std::io::stderr().is_terminal() && set("NO_COLOR").is_none() && set("TERM").is_some_and(|name| name != "dumb")
}

struct Build<'a> {
    compiler: &'a Compiler,
    folder: &'a Path,
    write: WriteOutput,
    is_verbose: bool,
}

impl Build<'_> {
    /// Like clang, it goes on after a failure with the commands that do not need what failed.
    fn run(&self, lines: &[Line]) -> Result<ExitCode> {
        let (mut missing, mut first_failure) = (Vec::<&OsStr>::new(), None);
        for line in lines {
            let job = match line {
                Line::Job(job) => job,
                Line::Banner(_) if !self.is_verbose => continue,
                Line::Banner(text) | Line::Message(text) => {
                    relay(text);
                    continue;
                }
            };
            if job.arguments.iter().any(|word| missing.contains(&word.as_os_str())) {
                missing.extend(job.output());
                continue;
            }
            if self.is_verbose {
                relay(job.text);
            }
            let status = self.run_job(job);
            if !status.as_ref().is_ok_and(ExitStatus::success) {
                job.output().inspect(|path| discard_unless_made(&status, path.as_ref()));
                missing.extend(job.output());
                first_failure = first_failure.or(Some(exit_code(status?)));
            }
        }
        Ok(first_failure.unwrap_or(ExitCode::SUCCESS))
    }

    fn command(&self, job: &Job, arguments: &[OsString]) -> Result<Command> {
        commands::of_any_length(&job.program, arguments, self.folder)
    }

    fn run_job(&self, job: &Job) -> Result<ExitStatus> {
        match job.arguments.first().and_then(|first| first.to_str()) {
            Some("-cc1") => self.compile(job),
            Some("-cc1as") => commands::run(&mut self.command(job, &job.arguments)?),
            _ => self.link(job),
        }
    }

    fn compile(&self, job: &Job) -> Result<ExitStatus> {
        let source = job.source().display().to_string();
        // Standard input may have to be read twice.
        let input = self.folder.join("input");
        if source == "-" {
            let mut text = Vec::new();
            std::io::stdin().read_to_end(&mut text)?;
            fs::write(&input, text)?;
        }
        let command = |arguments: &[OsString]| -> Result<Command> {
            let mut command = self.command(job, arguments)?;
            if source == "-" {
                command.stdin(File::open(&input)?);
            }
            Ok(command)
        };
        let refusal = match options::treatment(&job.arguments) {
            Ok(Treatment::AsItIs) => return commands::run(&mut command(&job.arguments)?),
            Ok(Treatment::ForLinkTime) => {
                return commands::run(&mut command(&options::without_passes(&job.arguments))?);
            }
            Ok(Treatment::Compile { recipe, triple }) => {
                let bitcode = self.folder.join("unit.bc");
                let mut front_end = command(&options::as_front_end(&job.arguments, &bitcode))?;
                match self.compile_with(&mut front_end, &bitcode, job, &recipe, &triple)? {
                    Ok(status) => return Ok(status),
                    Err(refusal) => refusal,
                }
            }
            Err(refusal) => refusal,
        };
        hand_over(&refusal, &format!("'{source}'"), || commands::run(&mut command(&job.arguments)?))
    }

    /// The front end's messages wait, since after a refusal the stock compiler gives them all again.
    fn compile_with(
        &self,
        front_end: &mut Command,
        bitcode: &Path,
        job: &Job,
        recipe: &Recipe,
        triple: &str,
    ) -> Result<Result<ExitStatus, Refusal>> {
        let is_code = matches!(recipe.product, Product::Object | Product::Assembly);
        if is_code && let Err(refusal) = self.compiler.accept(triple, recipe) {
            return Ok(Err(refusal));
        }
        let (status, messages) = commands::run_quietly(front_end, self.folder)?;
        let output = job.output().unwrap_or("-".as_ref());
        if status.success()
            && let Err(refusal) = self.finish(bitcode, job, recipe, output.as_ref())?
        {
            return Ok(Err(refusal));
        }
        relay(&messages);
        Ok(Ok(status))
    }

    /// Turns the bitcode of a job into its output.
    fn finish(&self, bitcode: &Path, job: &Job, recipe: &Recipe, output: &Path) -> Result<Result<(), Refusal>> {
        let (bitcode, name) = (archive::map(bitcode)?, job.source().as_encoded_bytes());
        let keeps_names = matches!(recipe.product, Product::Bitcode | Product::Text);
        let compile = |workshop: &Workshop| workshop.compile(unit::read(name, &bitcode, keeps_names)?, recipe);
        match self.compiler.attempt(bitcode.len(), compile) {
            Ok(bytes) => (self.write)(output, &bytes).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// `None` if the command was not as simple as it looked. Like clang, it goes on after a source that fails.
    fn take_all(&self, shortcuts: &[Shortcut], stock: impl Fn() -> Command) -> Result<Option<ExitCode>> {
        let mut first_failure = None;
        for (number, shortcut) in shortcuts.iter().enumerate() {
            let (mut front_end, mut own) = (stock(), stock());
            // What the driver has to say about the options, it has said for the first source.
            front_end.args((number > 0).then_some("-Qunused-arguments"));
            front_end.args(wants_color().then_some("-fcolor-diagnostics")).args(&shortcut.words);
            own.args(&shortcut.words);
            let Some(status) = self.take(shortcut, front_end, own).transpose() else { return Ok(None) };
            discard_unless_made(&status, &shortcut.output);
            first_failure = first_failure.or(Some(status?).filter(|status| !status.success()));
        }
        Ok(Some(first_failure.map_or(ExitCode::SUCCESS, exit_code)))
    }

    /// `stock` is the user's own command.
    fn take(&self, shortcut: &Shortcut, mut front_end: Command, mut stock: Command) -> Result<Option<ExitStatus>> {
        let (bitcode, log) = (Shortcut::bitcode_in(self.folder), self.folder.join("log"));
        // clang appends to its log.
        _ = fs::remove_file(&log);
        shortcut.redirect(&mut front_end, &bitcode, &log);
        let (status, messages) = commands::run_quietly(&mut front_end, self.folder)?;
        let log = fs::read(log).unwrap_or_default();
        let Some(job) = Shortcut::job(&log, &bitcode) else { return Ok(None) };
        let finished = match options::treatment(&job.arguments) {
            _ if !status.success() => Ok(()),
            Ok(Treatment::ForLinkTime) => Ok((self.write)(&shortcut.output, &fs::read(&bitcode)?)?),
            Ok(Treatment::Compile { recipe, triple }) if recipe.product == Product::Object => {
                match self.compiler.accept(&triple, &recipe) {
                    Ok(()) => self.finish(&bitcode, &job, &recipe, &shortcut.output)?,
                    refused => refused,
                }
            }
            Ok(_) => return Ok(None),
            Err(refusal) => Err(refusal),
        };
        match finished {
            Ok(()) => relay(&messages),
            Err(refusal) => {
                let unit = format!("'{}'", job.source().display());
                return hand_over(&refusal, &unit, || commands::run(&mut stock)).map(Some);
            }
        }
        Ok(Some(status))
    }

    /// The linker, or another tool that is no part of clang.
    fn link(&self, job: &Job) -> Result<ExitStatus> {
        let name = Path::new(&job.program).file_name().unwrap_or_default().to_string_lossy();
        let kind = match () {
            _ if name == "as" || name.ends_with("-as") => "assembler",
            _ if name.ends_with("objcopy") => "objcopy",
            _ => "linker",
        };
        let run = |arguments: &[OsString]| commands::run(&mut self.command(job, arguments)?);
        let link = Link::new(&job.arguments, Style::Clang);
        let status = if kind != "linker" || link.bitcode_bytes() == 0 {
            run(&job.arguments)?
        } else {
            let optimize =
                |recipe| link.rewrite(self.compiler, |workshop| link.optimize(workshop, &recipe, self.folder));
            match link.recipe().and_then(optimize) {
                Ok(arguments) => run(&arguments)?,
                Err(refusal) => {
                    let unit = format!("the bitcode of '{}'", job.output().unwrap_or_default().display());
                    hand_over(&refusal, &unit, || run(&job.arguments))?
                }
            }
        };
        if !status.success() {
            let how = status.code().map_or("due to signal".into(), |code| format!("with exit code {code}"));
            relay(format!("clang: error: {kind} command failed {how} (use -v to see invocation)\n").as_bytes());
        }
        Ok(status)
    }
}

/// Has the stock compiler do a unit. If it fails too, the fault is in the source, and its message is the only one.
fn hand_over(refusal: &Refusal, unit: &str, stock: impl FnOnce() -> Result<ExitStatus>) -> Result<ExitStatus> {
    refusal.allow(unit)?;
    let status = stock()?;
    if status.success() {
        refusal.warn(unit, "clang");
    }
    Ok(status)
}
