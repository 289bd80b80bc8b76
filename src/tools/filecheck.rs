//! `FileCheck`.

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::Parser;
use irkit_filecheck::{Dump, DumpFilter, File, Verbosity, Verdict};

use crate::cli::{files, note, options};

/// Verify a text against the directives in a check file. Options are also read from FILECHECK_OPTS.
#[derive(Parser)]
#[command(name = "FileCheck")]
pub struct Options {
    /// The file with the directives
    check_file: Option<PathBuf>,
    /// The file to verify
    #[arg(long, default_value = "-", value_name = "FILE")]
    input_file: PathBuf,
    /// The prefixes of the directives [default: CHECK]
    #[arg(long, visible_alias = "check-prefix", value_delimiter = ',', value_name = "PREFIX,...")]
    check_prefixes: Vec<String>,
    /// The prefixes that make the rest of a line a comment [default: COM,RUN]
    #[arg(long, value_delimiter = ',', value_name = "PREFIX,...")]
    comment_prefixes: Vec<String>,
    /// Define a variable; written -DNAME=VALUE or -D#FORMAT,NAME=EXPRESSION
    #[arg(long = "define", value_name = "NAME=VALUE")]
    definitions: Vec<String>,
    /// Exclude a pattern between all matches
    #[arg(long, value_name = "PATTERN")]
    implicit_check_not: Vec<String>,
    /// Let the matches of a group of -DAG directives overlap
    #[arg(long)]
    allow_deprecated_dag_overlap: bool,
    /// Accept an empty input
    #[arg(long)]
    allow_empty: bool,
    /// Accept prefixes that no directive has
    #[arg(long)]
    allow_unused_prefixes: bool,
    /// At each label, forget the variables whose names do not start with $
    #[arg(long)]
    enable_var_scope: bool,
    /// Match letters in either case
    #[arg(long)]
    ignore_case: bool,
    /// Make every positive match cover a whole line
    #[arg(long)]
    match_full_lines: bool,
    /// Tell spaces, tabs and runs of them apart
    #[arg(long)]
    strict_whitespace: bool,
    /// When to print the annotated input: help, always, fail or never [default: fail]
    #[arg(long, value_name = "WHEN")]
    dump_input: Vec<String>,
    /// Which of its lines to print: all, annotation-full, annotation or error
    #[arg(long, value_name = "KIND")]
    dump_input_filter: Vec<String>,
    /// How many lines to print around those [default: 5]
    #[arg(long, value_name = "N")]
    dump_input_context: Vec<String>,
    /// Report good matches
    #[arg(short = 'v')]
    verbose: bool,
    /// Also report absent excluded patterns and discarded matches
    #[arg(long = "vv")]
    very_verbose: bool,
    /// Use colors [default: on a terminal]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    color: Option<bool>,
}

/// `None` stands for `help`.
const DUMP_MODES: &[(&str, Option<Dump>)] =
    &[("help", None), ("always", Some(Dump::Always)), ("fail", Some(Dump::OnFailure)), ("never", Some(Dump::Never))];

const DUMP_FILTERS: &[(&str, DumpFilter)] = &[
    ("all", DumpFilter::All),
    ("annotation-full", DumpFilter::AnnotationFull),
    ("annotation", DumpFilter::Annotation),
    ("error", DumpFilter::Error),
];

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    // Tests match these errors as LLVM prints them, without the word "error".
    Ok(check(arguments).unwrap_or_else(|error| {
        note!("FileCheck: {error:#}");
        ExitCode::FAILURE
    }))
}

fn check(arguments: Vec<OsString>) -> Result<ExitCode> {
    let command_line = arguments.join(" ".as_ref()).to_string_lossy().into_owned();
    let given: Options = options::parse(complete(arguments)?);
    let dump_modes = choose("dump-input", &given.dump_input, DUMP_MODES)?;
    let dump_filter = choose("dump-input-filter", &given.dump_input_filter, DUMP_FILTERS)?.into_iter().max();
    let parse_context = |text: &String| {
        text.parse()
            .map_err(|_| anyhow!("for the --dump-input-context option: '{text}' value invalid for uint argument!"))
    };
    let contexts: Vec<usize> = given.dump_input_context.iter().map(parse_context).collect::<Result<_>>()?;
    if dump_modes.contains(&None) {
        files::print(irkit_filecheck::dump_help())?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut mistakes: Vec<String> = given.definitions.iter().filter_map(|text| definition_mistake(text)).collect();
    mistakes.extend(given.check_file.is_none().then(|| "<check-file> not specified".into()));
    let Some(check_file) = given.check_file.filter(|_| mistakes.is_empty()) else {
        note!("{}", mistakes.join("\n"));
        return Ok(ExitCode::from(Verdict::Invalid as u8));
    };

    let options = irkit_filecheck::Options {
        check_prefixes: given.check_prefixes,
        comment_prefixes: given.comment_prefixes,
        implicit_check_not: given.implicit_check_not,
        definitions: given.definitions,
        allow_dag_overlap: given.allow_deprecated_dag_overlap,
        allow_empty_input: given.allow_empty,
        allow_unused_prefixes: given.allow_unused_prefixes,
        ignore_case: given.ignore_case,
        match_full_lines: given.match_full_lines,
        strict_whitespace: given.strict_whitespace,
        scoped_variables: given.enable_var_scope,
        verbosity: match (given.very_verbose, given.verbose) {
            (true, _) => Verbosity::Everything,
            (false, true) => Verbosity::Matches,
            (false, false) => Verbosity::Errors,
        },
        dump: dump_modes.into_iter().flatten().max().unwrap_or_default(),
        dump_filter,
        dump_context: contexts.into_iter().max(),
        color: given.color.unwrap_or_else(|| std::io::stderr().is_terminal()),
        command_line,
    };
    let (verdict, messages) = irkit_filecheck::run(&options, file(&check_file), file(&given.input_file));
    // The verdict stands even if nobody reads the messages.
    let _ = std::io::stderr().write_all(&messages);
    Ok(ExitCode::from(verdict as u8))
}

/// Adds the options from the environment, and spells `-DNAME=VALUE` as an ordinary option.
fn complete(mut arguments: Vec<OsString>) -> Result<Vec<OsString>> {
    options::insert_from_environment(&mut arguments, "FILECHECK_OPTS")?;
    let mut is_pattern = false;
    for argument in &mut arguments {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')).map(|text| text.trim_start_matches('-'));
        let is_value = std::mem::replace(&mut is_pattern, name == Some("implicit-check-not"));
        match name.and_then(|name| name.strip_prefix('D')).filter(|_| !is_value) {
            Some("") => bail!("for the -D option: requires a value!"),
            Some(definition) => *argument = format!("--define={definition}").into(),
            None => {}
        }
    }
    Ok(arguments)
}

fn choose<T: Copy>(option: &str, names: &[String], choices: &[(&str, T)]) -> Result<Vec<T>> {
    let look_up = |name: &String| {
        let choice = choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1);
        choice.with_context(|| format!("for the --{option} option: Cannot find option named '{name}'!"))
    };
    names.iter().map(look_up).collect()
}

fn definition_mistake(definition: &str) -> Option<String> {
    let missing = match definition.find('=') {
        None => "equal sign",
        Some(0) => "variable name",
        Some(_) => return None,
    };
    Some(format!("Missing {missing} in command-line definition '-D{definition}'"))
}

fn file(path: &Path) -> File<'_> {
    let read = || {
        let bytes = files::read(path).map_err(|error| std::io::Error::other(error.root_cause().to_string()))?;
        let text = irkit_text::decode(&bytes);
        Ok(if std::ptr::eq(&*text, &*bytes) { bytes } else { text.into_owned() })
    };
    File { name: files::display_name(path), read: Box::new(read) }
}
