//! `irkit xref`: searches IR files for symbols and words, or writes a site for browsing them.

use std::cell::Cell;
use std::ffi::OsString;
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result, ensure};
use clap::{ColorChoice, Parser, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use irkit_xref::{Format, Index, Progress, Query, Style};

use crate::cli::{note, options};

/// As with grep, 1 only means that nothing was found.
const TROUBLE: u8 = 2;

const QUERIES: &str = "Queries:
  refs:NAME      lines that have the symbol; @, %, !, # or $ before NAME narrows its kind
  defs:NAME      lines that define it
  callers:NAME   lines that call it
  callees:NAME   the calls in a function
  in:NAME        all lines of a function
  full:WORD      lines that have the word, in any case; also full:\"several words\"
  path:TEXT      all lines of the files whose path has the text
`*` stands for any characters. AND, OR, NOT and parentheses combine terms, line by line.
The exit status is 0 if a line was found, 1 if none was, and 2 after an error.";

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    /// The path as a heading, then each line after its number
    Lines,
    /// path:line:text
    Grep,
    /// One object a line
    Json,
    /// Only the paths
    Files,
}

/// Search IR for symbols and words, or write a site for browsing it
#[derive(Parser)]
#[command(
    name = "xref",
    override_usage = "irkit xref [OPTIONS] QUERY [PATH]...\n       irkit xref --html FOLDER [PATH]...",
    after_help = QUERIES
)]
pub struct Options {
    /// The query, and then files or folders of *.ll files; - is standard input [default: .]
    #[arg(value_name = "QUERY PATH", required_unless_present = "html")]
    words: Vec<PathBuf>,
    /// How hits are printed
    #[arg(long, default_value = "lines")]
    format: FormatName,
    /// When to print in color
    #[arg(long, default_value = "auto", value_name = "WHEN")]
    color: ColorChoice,
    /// Keep an index in this folder, to make later searches faster
    #[arg(long, value_name = "FOLDER")]
    index: Option<PathBuf>,
    /// Write a static site into this folder instead of searching
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["index", "format"])]
    html: Option<PathBuf>,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse_or_exit_with(arguments, TROUBLE);
    let had_error = Cell::new(false);
    let mut report = |error: Error| {
        had_error.set(true);
        super::report("xref", &error);
    };
    let outcome = match &options.html {
        Some(folder) => write_site(folder, &options.words, &mut report).map(|()| true),
        None => search(&options, &mut report),
    };
    let is_found = outcome.map_err(report).unwrap_or(false);
    Ok(ExitCode::from(if had_error.get() { TROUBLE } else { u8::from(!is_found) }))
}

fn find_files(paths: &[PathBuf], report: &mut dyn FnMut(Error)) -> Vec<irkit_xref::File> {
    let here = [PathBuf::from(".")];
    irkit_xref::find_files(if paths.is_empty() { &here } else { paths }, report)
}

/// The bar shows only on a terminal, and only once the work reports a step.
fn with_progress<T>(activity: &'static str, work: impl FnOnce(Progress) -> T) -> T {
    let style = ProgressStyle::with_template("{msg} {bar:40} {pos}/{len} files").expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style).with_message(activity);
    let result = work(&|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    result
}

fn write_site(folder: &Path, paths: &[PathBuf], report: &mut dyn FnMut(Error)) -> Result<()> {
    let files = find_files(paths, report);
    ensure!(!files.is_empty(), "there is no *.ll file to make a site of");
    with_progress("Writing", |progress| irkit_xref::write_site(folder, &files, progress, report))?;
    note!("Wrote {}", folder.join("index.html").display());
    Ok(())
}

fn search(options: &Options, report: &mut dyn FnMut(Error)) -> Result<bool> {
    let query: Query = options.words[0].to_str().context("the query is not UTF-8")?.parse()?;
    let files = find_files(&options.words[1..], report);
    let mut index = options.index.as_deref().map(Index::open).transpose()?;
    if let Some(index) = &mut index
        && let Err(error) = with_progress("Indexing", |progress| index.refresh(&files, progress))
    {
        note!("xref: warning: {error:#}");
    }
    let format = match options.format {
        FormatName::Lines => Format::Lines,
        FormatName::Grep => Format::Grep,
        FormatName::Json => Format::Json,
        FormatName::Files => Format::Files,
    };
    let color = match options.color {
        ColorChoice::Auto => {
            io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty())
        }
        choice => choice == ColorChoice::Always,
    };
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match irkit_xref::search(&query, &files, index.as_ref(), Style { format, color }, &mut out, report) {
        // Something was written, and the reader has seen enough of it.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(true),
        other => other.context("cannot write '<stdout>'"),
    }
}
