//! FileCheck: verifies a text against the directives in a check file.
//!
//! This crate is internal to irkit and has no stable API.
//!
//! `directive` finds the directives, `pattern` and `numeric` parse what follows them, `verify` walks the input with
//! the help of `regex`, and `report` and `dump` say what happened. Tests match FileCheck's own messages, so those
//! have the wording and the positions of LLVM's.

mod directive;
mod dump;
mod numeric;
mod pattern;
mod regex;
mod report;
mod source;
mod variables;
mod verify;

pub use dump::{DumpFilter, dump_help};

use report::Reporter;
use source::{Messages, Source};
use variables::{Definitions, Variables};

/// When the annotated input is printed. Of several requests, the greatest holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dump {
    Never,
    #[default]
    OnFailure,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    #[default]
    Errors,
    /// Also what matched.
    Matches,
    /// Also what rightly did not match, and discarded matches.
    Everything,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `CHECK` if empty.
    pub check_prefixes: Vec<String>,
    /// `COM` and `RUN` if empty.
    pub comment_prefixes: Vec<String>,
    pub implicit_check_not: Vec<String>,
    /// Each is `NAME=VALUE` or `#FORMAT,NAME=EXPRESSION`.
    pub definitions: Vec<String>,
    pub allow_dag_overlap: bool,
    pub allow_empty_input: bool,
    pub allow_unused_prefixes: bool,
    pub ignore_case: bool,
    pub match_full_lines: bool,
    pub strict_whitespace: bool,
    /// Whether a label forgets the variables whose names lack a `$`.
    pub scoped_variables: bool,
    pub verbosity: Verbosity,
    pub dump: Dump,
    pub dump_filter: Option<DumpFilter>,
    pub dump_context: Option<usize>,
    pub color: bool,
    /// Shown when the input is empty, to tell which FileCheck of a test it was.
    pub command_line: String,
}

/// The result of a run. The discriminant is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Match = 0,
    Mismatch = 1,
    /// The check file, the options or the input cannot be used.
    Invalid = 2,
}

/// A file, which is read only when all that comes before it is valid.
pub struct File<'a> {
    pub name: String,
    pub read: Box<dyn FnOnce() -> std::io::Result<Vec<u8>> + 'a>,
}

/// Verifies `input` against `check_file`. Returns the verdict and the text for standard error.
pub fn run(options: &Options, check_file: File, input: File) -> (Verdict, Vec<u8>) {
    let mut messages = Messages::new(options.color);
    let verdict = check(options, check_file, input, &mut messages).unwrap_or(Verdict::Invalid);
    (verdict, messages.into_bytes())
}

fn check(options: &Options, check_file: File, input: File, messages: &mut Messages) -> Option<Verdict> {
    let prefixes = directive::Prefixes::new(options).map_err(|error| messages.line(&error)).ok()?;
    let check_file = load(check_file, "check", options, messages)?;
    let definitions = Definitions::new(&options.definitions);
    let implicit = directive::implicit_sources(options);
    let mut variables = Variables::default();
    definitions.apply(&mut variables).map_err(|errors| errors.iter().for_each(|error| messages.error(error))).ok()?;
    let script = directive::parse(&check_file, &implicit, &prefixes, options, &mut variables);
    let script = script.map_err(|error| messages.error(&error)).ok()?;

    let input = load(input, "input", options, messages)?;
    if input.text.is_empty() && !options.allow_empty_input {
        messages.line(&format!("FileCheck error: '{}' is empty.", input.name));
        messages.line(&format!("FileCheck command line:  {}", options.command_line));
        return None;
    }
    let mut reporter = Reporter::new(options, &input, messages);
    let matched = verify::verify(&script, &input, options, &variables, &mut reporter);
    let findings = reporter.into_findings();
    if options.dump == Dump::Always || (options.dump == Dump::OnFailure && !matched) {
        dump::write(messages, &input, &check_file, &findings, options);
    }
    Some(if matched { Verdict::Match } else { Verdict::Mismatch })
}

fn load(file: File, role: &str, options: &Options, messages: &mut Messages) -> Option<Source> {
    match (file.read)() {
        Ok(mut text) => {
            source::canonicalize(&mut text, options.strict_whitespace);
            Some(Source::new(file.name, text))
        }
        Err(error) => {
            messages.line(&format!("Could not open {role} file '{}': {error}", file.name));
            None
        }
    }
}
