//! Running tests. A test's commands make one shell script, so that `cd` and `export` hold for those after them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::script::Script;
use crate::substitute::{self, Command, quote};
use crate::{Config, Test, condition, discovery, shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Unsupported,
    Pass,
    FlakyPass,
    ExpectedFailure,
    /// The test itself is malformed.
    Unresolved,
    Timeout,
    Fail,
    UnexpectedPass,
}

impl Verdict {
    /// Each with its code and its heading, in the order of the summary.
    pub const ALL: [(Self, &'static str, &'static str); 8] = [
        (Self::Unsupported, "UNSUPPORTED", "Unsupported"),
        (Self::Pass, "PASS", "Passed"),
        (Self::FlakyPass, "FLAKYPASS", "Passed With Retry"),
        (Self::ExpectedFailure, "XFAIL", "Expectedly Failed"),
        (Self::Unresolved, "UNRESOLVED", "Unresolved"),
        (Self::Timeout, "TIMEOUT", "Timed Out"),
        (Self::Fail, "FAIL", "Failed"),
        (Self::UnexpectedPass, "XPASS", "Unexpectedly Passed"),
    ];

    pub fn code(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Unresolved | Self::Timeout | Self::Fail | Self::UnexpectedPass)
    }
}

pub struct Outcome {
    pub verdict: Verdict,
    /// With a [`separator`] before each command.
    log: String,
    pub time: Duration,
}

/// No test prints this, not even one that runs lit.
fn separator() -> String {
    format!("\x1e{}\x1e", process::id())
}

impl Outcome {
    /// The commands that ran with their output, or why none did.
    pub fn log(&self) -> String {
        self.log.replace(&separator(), "")
    }

    /// The log without the commands before the last.
    pub fn last_command(&self) -> String {
        match self.log.split_once(&separator()).zip(self.log.rsplit_once(&separator())) {
            Some(((heading, _), (_, last))) => [heading, last].concat(),
            None => self.log.clone(),
        }
    }
}

pub struct Runner {
    /// The folder with irkit's tools.
    pub tools: PathBuf,
    /// Holds the scripts and, for suites that name no other place, the tests' files.
    pub scratch: PathBuf,
    /// In seconds. It overrides a suite's own, and 0 means none.
    pub timeout: Option<u64>,
    /// Whether a test that cannot run here fails.
    pub fails_unsupported: bool,
    /// The tests that must fail, and those that must not, whatever they say. Each by its name or its path in the suite.
    pub expected_failures: Vec<String>,
    pub expected_passes: Vec<String>,
    /// It overrides those of suites and tests.
    pub retries: Option<usize>,
}

impl Runner {
    /// Runs the tests on `workers` threads, and hands each result to `report` on this one. Once that returns false,
    /// no more tests are started.
    pub fn run_all<'t>(&self, tests: &'t [Test], workers: usize, mut report: impl FnMut(&'t Test, Outcome) -> bool) {
        let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::sync_channel(0));
        std::thread::scope(|scope| {
            for sender in vec![sender; workers.clamp(1, tests.len().max(1))] {
                let next = &next;
                scope.spawn(move || {
                    let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                    let mut claims = claims.take_while(|&index| index < tests.len());
                    claims.try_for_each(|index| sender.send((index, self.run(&tests[index], index)))).ok();
                });
            }
            results.into_iter().all(|(index, outcome)| report(&tests[index], outcome));
        });
    }

    fn run(&self, test: &Test, index: usize) -> Outcome {
        let start = Instant::now();
        let (verdict, log) = match self.judge(test, &self.scratch.join(index.to_string())) {
            Ok((Verdict::Unsupported, why)) if self.fails_unsupported => (Verdict::Fail, why),
            Ok(judged) => judged,
            Err(error) => (Verdict::Unresolved, format!("{error:#}\n")),
        };
        Outcome { verdict, log, time: start.elapsed() }
    }

    fn judge(&self, test: &Test, scratch: &Path) -> Result<(Verdict, String)> {
        let config = &*test.config;
        if config.unsupported {
            return Ok((Verdict::Unsupported, "The configuration marks the test as unsupported.\n".into()));
        }
        if let Some(format) = &config.foreign_format {
            bail!("the test format {format} is not supported; only ShTest is");
        }
        let script = Script::parse(&discovery::read_text(&test.path)?, config)?;
        let home = config.exec_root.as_ref().map_or(test.path.clone(), |root| root.join(&test.relative_path));
        let folder = home.parent().context("a test has no folder")?;
        let output = config.exec_root.as_ref().map_or(scratch, |_| folder).join("Output");
        let temporary = output.join(home.file_name().unwrap_or_default()).with_added_extension("tmp");
        let commands = substitute::commands(&script.steps, config, &test.path, &temporary)?;
        if let Some(obstacle) = obstacle(&script, &commands, config)? {
            return Ok((Verdict::Unsupported, obstacle));
        }
        let is_among =
            |names: &[String]| names.iter().any(|name| *name == test.name() || test.relative_path == Path::new(name));
        let mut should_fail = is_among(&self.expected_failures);
        for condition in &script.expected_failures {
            should_fail |= condition == "*" || condition::holds(condition, &config.features)?;
        }
        should_fail &= !is_among(&self.expected_passes);

        for folder in [&output, scratch] {
            fs::create_dir_all(folder).with_context(|| format!("cannot make '{}'", folder.display()))?;
        }
        let cannot_write = || format!("cannot write in '{}'", scratch.display());
        fs::write(scratch.join("script"), shell_script(&commands, config)).with_context(cannot_write)?;
        let mut retries = 0;
        loop {
            let (status, log) = self.execute(test, folder, scratch)?;
            let (verdict, heading) = match status {
                None => (Verdict::Timeout, "The time limit was reached.".into()),
                Some(0) if should_fail => (Verdict::UnexpectedPass, "The test passed in spite of XFAIL.".into()),
                Some(0) => (if retries > 0 { Verdict::FlakyPass } else { Verdict::Pass }, "Exit Code: 0".into()),
                Some(code) => {
                    (if should_fail { Verdict::ExpectedFailure } else { Verdict::Fail }, format!("Exit Code: {code}"))
                }
            };
            if verdict != Verdict::Fail || retries == self.retries.unwrap_or(script.retries) {
                return Ok((verdict, format!("{heading}\n\n{log}")));
            }
            retries += 1;
        }
    }

    /// Returns the exit status, unless time ran out, and the output.
    fn execute(&self, test: &Test, folder: &Path, scratch: &Path) -> Result<(Option<i32>, String)> {
        let config = &*test.config;
        // A file and not a pipe, so that a process left in the background cannot hold the test up.
        let log = File::create(scratch.join("log"))?;
        let mut shell = process::Command::new(which::which("bash").context("cannot find bash, which runs the tests")?);
        shell.arg(scratch.join("script")).current_dir(folder);
        // What selects this run's tests must not reach a lit that a test starts.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"LIT_")) {
            shell.env_remove(name);
        }
        for (name, value) in &config.environment {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        shell.env("PATH", config.search_path(Some(&self.tools))).env("LIT_CURRENT_TESTCASE", test.name());
        shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let limit = self.timeout.or(config.timeout).filter(|&seconds| seconds > 0).map(Duration::from_secs);
        let status = irkit_process::run_within(&mut shell, limit).context("cannot run bash")?;
        Ok((status.map(|status| status.code().unwrap_or(-1)), discovery::read_text(&scratch.join("log"))?))
    }
}

/// Why the test cannot run here, if it cannot.
fn obstacle(script: &Script, commands: &[Command], config: &Config) -> Result<Option<String>> {
    let rules =
        [(&script.requires, false, "The test requires"), (&script.unsupported, true, "The test does not support")];
    for (conditions, obstructing, verb) in rules {
        for condition in conditions {
            if condition::holds(condition, &config.features)? == obstructing {
                return Ok(Some(format!("{verb} '{condition}'.\n")));
            }
        }
    }
    let is_used = |tool: &&String| commands.iter().any(|command| command.text.contains(&format!("%{{{tool}}}")));
    Ok(config.missing_tools.iter().find(is_used).map(|tool| format!("The test needs the missing tool '{tool}'.\n")))
}

fn shell_script(commands: &[Command], config: &Config) -> Vec<u8> {
    let mut script = String::from(if config.ignores_pipe_failures { "" } else { "set -o pipefail\n" });
    for Command { line, text } in commands.iter().filter(|command| !command.text.trim().is_empty()) {
        let heading = if *line == 0 { "# preamble".into() } else { format!("# RUN: at line {line}") };
        script += &format!("printf '%s\\n' '{}{heading}' {}\n", separator(), quote(text));
        let command = if config.shell.is_internal { shell::internal(text) } else { Ok(shell::external(text)) };
        let command = command.unwrap_or_else(|error| format!("echo {}; false", quote(&error.to_string())));
        script += &format!("{{ :; {command}\n}} || exit\n");
    }
    substitute::to_bytes(&script)
}
