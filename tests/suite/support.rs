//! Running the binary under test.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

pub const IRKIT: &str = env!("CARGO_BIN_EXE_irkit");

/// How a finished process ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    /// The standard output of a process that must have succeeded.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The standard error of a process that must have ended with status 1.
    #[track_caller]
    pub fn error(&self) -> &str {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        &self.stderr
    }
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        // A process may end without reading its input.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    Outcome { status: output.status.code(), stdout: output.stdout, stderr }
}

pub fn irkit<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>, input: impl AsRef<[u8]>) -> Outcome {
    run(Command::new(IRKIT).args(arguments), input)
}

/// Says that a test leaves something out, or fails it under `cargo xtask test --no-skip`.
pub fn skip(why: &str) {
    assert!(std::env::var_os("IRKIT_NO_SKIP").is_none(), "{why}");
    // The harness hides what `eprintln!` writes in a test that passes.
    writeln!(std::io::stderr(), "skipped in {}: {why}", std::thread::current().name().unwrap_or("a test")).ok();
}
