//! Differential testing: a program must do after each route through the compiler what the interpreter says it does.

use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use irkit_interp::{Machine, Streams};

use crate::reduce::{PASSES, Progress, Reducer};

const STEP_LIMIT: u64 = 20_000_000;
const REDUCTION_ROUNDS: usize = 10;
const SHOWN_LINES: usize = 5;
/// A program that names this needs C++'s runtime.
const THROW: &[u8] = b"@__cxa_";

/// A program and its first arguments.
pub type CommandLine = Vec<OsString>;

pub struct Toolchain {
    pub opt: CommandLine,
    pub llc: CommandLine,
    pub linker: CommandLine,
    /// Empty if programs run on the host.
    pub emulator: CommandLine,
    /// For each process.
    pub time_limit: Duration,
}

/// A way from a module to its behavior. It gives the option of each tool that is on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub opt: Option<String>,
    /// Without it, the result of `opt` is interpreted.
    pub llc: Option<String>,
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tools = [("opt", &self.opt), ("llc", &self.llc)].into_iter();
        let steps: Vec<String> =
            tools.filter_map(|(tool, option)| Some(format!("{tool} {}", option.as_ref()?))).collect();
        out.write_str(&steps.join(" | "))
    }
}

#[derive(Debug, PartialEq)]
struct Behavior {
    status: i32,
    output: Vec<u8>,
}

impl fmt::Display for Behavior {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\"{}\" and status {}", self.output.escape_ascii(), self.status)
    }
}

/// How a route went wrong.
#[derive(Debug)]
pub struct Fault {
    /// What a reduced module must keep, such as "llc fails".
    pub kind: String,
    pub detail: String,
}

fn fault<T>(kind: impl Into<String>, detail: impl ToString) -> Result<T> {
    Err(Fault { kind: kind.into(), detail: detail.to_string() }.into())
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.kind, self.detail)
    }
}

impl std::error::Error for Fault {}

/// A module with the behavior that the interpreter finds.
pub struct Program {
    text: Vec<u8>,
    expected: Behavior,
    steps: u64,
    has_chosen: bool,
}

impl Program {
    /// Fails unless the module is a program without undefined behavior.
    pub fn new(text: Vec<u8>) -> Result<Self> {
        Self::within(STEP_LIMIT, text)
    }

    fn within(step_limit: u64, text: Vec<u8>) -> Result<Self> {
        let (module, mut output) = (crate::text::read(&text)?, Vec::new());
        let main =
            module.find(b"main").filter(|&main| module.body(main).is_some()).context("there is no function @main")?;
        let mut machine = Machine::new(&module, Streams::captured(&mut output))?;
        machine.step_limit = step_limit;
        // A process's status is one byte.
        let (status, steps, has_chosen) =
            (machine.run_main(main, &[b"program"])? & 0xff, machine.steps(), machine.has_chosen());
        drop(machine);
        Ok(Self { text, expected: Behavior { status, output }, steps, has_chosen })
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn check(&self, toolchain: &Toolchain, route: &Route) -> Result<Option<Fault>> {
        match toolchain.follow(route, &self.text) {
            Ok(actual) if actual == self.expected => Ok(None),
            Ok(actual) => Ok(Some(Fault {
                kind: "wrong result".into(),
                detail: format!("{actual} instead of {}", self.expected),
            })),
            Err(error) => error.downcast().map(Some),
        }
    }

    /// The smallest program found that has the same kind of fault on `route`.
    pub fn reduce(
        &self,
        toolchain: &Toolchain,
        route: &Route,
        fault: &Fault,
        report: impl FnMut(Progress) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let is_interesting = |text: &[u8]| {
            // A reduction may make a loop endless, or let the program have more than one right result.
            match Self::within(4 * self.steps, text.into()) {
                Ok(smaller) if self.has_chosen || !smaller.has_chosen => {
                    Ok(smaller.check(toolchain, route)?.is_some_and(|other| other.kind == fault.kind))
                }
                _ => Ok(false),
            }
        };
        // The interpreter needs no attributes, but a target's calling convention may.
        let passes = PASSES.iter().filter(|pass| pass.name != "attributes").collect();
        Reducer { passes, dialect: None, max_rounds: REDUCTION_ROUNDS, is_interesting: &is_interesting }
            .reduce(self.text.clone(), report)
    }
}

/// The start of a tool's messages. A backtrace would bury the other findings.
fn first_lines(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).trim().lines().take(SHOWN_LINES).collect::<Vec<_>>().join("\n"))
}

impl Toolchain {
    /// An error that is a [`Fault`] is the compiler's. Any other is not.
    fn follow(&self, route: &Route, text: &[u8]) -> Result<Behavior> {
        let scratch = irkit_process::Folder::new("irkit-fuzz-")?;
        let path = |name: &str| scratch.path().join(name);
        let step = |name: &str, tool: &CommandLine, options: &[&str], input: &str, output: &str| -> Result<()> {
            let mut command = Command::new(tool.first().with_context(|| format!("there is no command for {name}"))?);
            command.args(&tool[1..]).arg(path(input)).args(options).arg("-o").arg(path(output));
            match self.run(name, &mut command, scratch.path())? {
                Behavior { status: 0, .. } => Ok(()),
                _ => fault(format!("{name} fails"), first_lines(&path("errors"))?),
            }
        };
        fs::write(path("input.ll"), text).with_context(|| format!("cannot write in '{}'", scratch.path().display()))?;
        let mut module = "input.ll";
        if let Some(option) = &route.opt {
            step("opt", &self.opt, &[option, "-S"], module, "optimized.ll")?;
            module = "optimized.ll";
        }
        let Some(option) = &route.llc else {
            let interpreted = Program::new(fs::read(path(module))?);
            return interpreted
                .map(|program| program.expected)
                .or_else(|error| fault("the interpreter stops", format!("{error:#}")));
        };
        step("llc", &self.llc, &[option, "-filetype=obj", "-relocation-model=pic"], module, "program.o")?;
        let throws = text.windows(THROW.len()).any(|window| window == THROW);
        step("the linker", &self.linker, &["-lstdc++", "-lm"][usize::from(!throws)..], "program.o", "program")?;
        let words: CommandLine = self.emulator.iter().cloned().chain([path("program").into()]).collect();
        self.run("the program", Command::new(&words[0]).args(&words[1..]), scratch.path())
    }

    fn run(&self, name: &str, command: &mut Command, scratch: &Path) -> Result<Behavior> {
        let (output, errors) = (scratch.join("output"), scratch.join("errors"));
        command.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&errors)?);
        let status = match irkit_process::run_within(command, Some(self.time_limit)) {
            Ok(Some(status)) => status,
            Ok(None) => return fault(format!("{name} hangs"), format!("no end after {:?}", self.time_limit)),
            Err(error) => bail!("cannot run '{}': {error}", command.get_program().display()),
        };
        match status.code() {
            Some(status) => Ok(Behavior { status, output: fs::read(output)? }),
            None => fault(format!("{name} crashes"), format!("{status}\n{}", first_lines(&errors)?).trim()),
        }
    }
}
