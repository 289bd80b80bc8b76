//! The annotated input of `-dump-input`.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use rustc_hash::FxHashMap;

use crate::directive::{Kind, Origin};
use crate::report::{Finding, Outcome};
use crate::source::{Messages, Source};
use crate::{Dump, Options, Verbosity};

const DEFAULT_CONTEXT: usize = 5;
/// A gap is shown as this many lines with a dot, so one that is no longer is shown in full.
const ELLIPSIS_LINES: usize = 3;
const MARGIN: Style = AnsiColor::BrightBlack.on_default().bold();

/// Which lines are dumped. Of several requests, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DumpFilter {
    /// Those where an error's annotation starts.
    Error,
    /// Those where any annotation starts.
    Annotation,
    /// Those that any annotation covers.
    AnnotationFull,
    All,
}

/// The answer to `-dump-input=help`.
pub fn dump_help() -> &'static str {
    "\
The following description was requested by -dump-input=help to
explain the input dump printed by FileCheck.

The dump shows the input with numbered lines. A space at the end of a line stands for its newline.
Under a line is what the directives found there, each under a label:

  check:7      the result of the directive on line 7 of the check file
  check:7'1    the second of its several results
  not:imp2     the result of the second -implicit-check-not

and with a mark:

  ^~~   a good match (with -v)
  !~~   a bad match: excluded, on the wrong line, or (with -vv) discarded for its overlap
  X~~   the range that was searched without a match; for a -NOT that is success (with -vv)
  ?     a near miss, which may be what was meant

Options, which can also be given in the variable FILECHECK_OPTS, choose what else is shown:

  - dots in the margin stand for lines left out by -dump-input-filter and -dump-input-context
  - colors (with -color) are green for success, red for errors, magenta for near misses and cyan for the rest
"
}

/// The part of a finding that lies on one line.
struct Annotation<'f> {
    line: usize,
    /// From 0, and possibly past the end of the line.
    columns: Range<usize>,
    is_first_line: bool,
    finding: &'f Finding<'f>,
    label: &'f str,
}

fn is_error(outcome: Outcome) -> bool {
    !matches!(outcome, Outcome::Matched | Outcome::Discarded | Outcome::RightlyAbsent)
}

fn appearance(outcome: Outcome) -> (char, AnsiColor, &'static str) {
    match outcome {
        Outcome::Matched => ('^', AnsiColor::Green, ""),
        Outcome::Excluded => ('!', AnsiColor::Red, "error: no match expected"),
        Outcome::WrongLine => ('!', AnsiColor::Red, "error: match on wrong line"),
        Outcome::Discarded => ('!', AnsiColor::Cyan, "discard: overlaps earlier match"),
        Outcome::RightlyAbsent => ('X', AnsiColor::Green, ""),
        Outcome::Missing => ('X', AnsiColor::Red, "error: no match found"),
        Outcome::InvalidPattern => ('X', AnsiColor::Red, "error: match failed for invalid pattern"),
        Outcome::NearMiss => ('?', AnsiColor::Magenta, "possible intended match"),
    }
}

/// Such as `next:12`, or `next:12'0` if the directive has several findings.
fn labels(findings: &[Finding]) -> Vec<String> {
    let key = |finding: &Finding| (finding.directive.origin, finding.directive.kind == Kind::End);
    let mut counts: FxHashMap<_, (usize, usize)> = FxHashMap::default();
    findings.iter().for_each(|finding| counts.entry(key(finding)).or_default().0 += 1);
    let label = |finding: &Finding| {
        let kind = finding.directive.kind;
        let name = kind.suffix().unwrap_or(if kind == Kind::End { "eof" } else { "check" }).to_ascii_lowercase();
        let label = match finding.directive.origin {
            Origin::Line(line) => format!("{name}:{line}"),
            Origin::Implicit(number) => format!("{name}:imp{number}"),
        };
        let (total, seen) = counts.entry(key(finding)).or_default();
        *seen += 1;
        if *total > 1 { format!("{label}'{}", *seen - 1) } else { label }
    };
    findings.iter().map(label).collect()
}

fn annotations<'f>(input: &Source, findings: &'f [Finding], labels: &'f [String]) -> Vec<Annotation<'f>> {
    let mut all = Vec::new();
    for (finding, label) in findings.iter().zip(labels) {
        let (first_line, start) = input.line_and_column(finding.range.start);
        let (last_line, end) = input.line_and_column(finding.range.end);
        for line in first_line..=last_line {
            let is_first_line = line == first_line;
            let start = if is_first_line { start - 1 } else { 0 };
            let end = if line == last_line { end - 1 } else { usize::MAX };
            if is_first_line || end > 0 {
                all.push(Annotation { line, columns: start..end.max(start + 1), is_first_line, finding, label });
            }
        }
    }
    all.sort_by_key(|annotation| annotation.line);
    all
}

pub fn write(messages: &mut Messages, input: &Source, check_file: &Source, findings: &[Finding], options: &Options) {
    messages.line(&format!("\nInput file: {}\nCheck file: {}\n", input.name, check_file.name));
    messages.line("-dump-input=help explains the following input dump.\n\nInput was:\n<<<<<<");

    let labels = labels(findings);
    let annotations = annotations(input, findings, &labels);
    let mut texts: Vec<&[u8]> = input.text.split_inclusive(|&byte| byte == b'\n').collect();
    let number_width = texts.len().to_string().len();
    texts.resize(texts.len().max(annotations.last().map_or(0, |last| last.line)), b"");
    let mut rest = annotations.as_slice();
    let with_annotations = |(number, text)| {
        let (annotations, later) = rest.split_at(rest.iter().take_while(|next| next.line == number).count());
        rest = later;
        Line { number, text, annotations }
    };
    let lines: Vec<Line> = (1..).zip(texts).map(with_annotations).collect();

    let width = labels.iter().map(String::len).fold(number_width, usize::max) + 3;
    let filter =
        options.dump_filter.unwrap_or(if options.dump == Dump::Always { DumpFilter::All } else { DumpFilter::Error });
    let selected: Vec<usize> = lines.iter().filter(|line| line.passes(filter)).map(|line| line.number).collect();
    let context = options.dump_context.unwrap_or(DEFAULT_CONTEXT);
    let is_shown = |line: &Line| {
        let nearest = selected.partition_point(|number| number.saturating_add(context) < line.number);
        selected.get(nearest).is_some_and(|number| number.saturating_sub(context) <= line.number)
    };
    for run in lines.chunk_by(|one, other| is_shown(one) == is_shown(other)) {
        if is_shown(&run[0]) || run.iter().map(|line| 1 + line.annotations.len()).sum::<usize>() <= ELLIPSIS_LINES {
            run.iter().for_each(|line| line.write(messages, width, options));
            continue;
        }
        for _ in 0..ELLIPSIS_LINES {
            messages.styled(MARGIN, format!("{:>width$}", "."));
            messages.push("\n");
        }
    }
    messages.line(">>>>>>");
}

struct Line<'f> {
    number: usize,
    /// With its newline.
    text: &'f [u8],
    annotations: &'f [Annotation<'f>],
}

impl Line<'_> {
    fn passes(&self, filter: DumpFilter) -> bool {
        let mut starts = self.annotations.iter().filter(|annotation| annotation.is_first_line);
        match filter {
            DumpFilter::All => true,
            DumpFilter::AnnotationFull => !self.annotations.is_empty(),
            DumpFilter::Annotation => starts.next().is_some(),
            DumpFilter::Error => starts.any(|annotation| is_error(annotation.finding.outcome)),
        }
    }

    fn write(&self, messages: &mut Messages, width: usize, options: &Options) {
        messages.styled(MARGIN, format!("{:>width$}: ", self.number));
        // Where matches are annotated, the text that none of them covers is tinted.
        let is_tinted = |column: usize| {
            let covers =
                |other: &Annotation| other.finding.outcome == Outcome::Matched && other.columns.contains(&column);
            options.color && options.verbosity > Verbosity::Errors && !self.annotations.iter().any(covers)
        };
        let cells: Vec<(bool, u8)> = self
            .text
            .iter()
            .enumerate()
            .map(|(column, &byte)| (is_tinted(column), if byte == b'\n' { b' ' } else { byte }))
            .collect();
        for run in cells.chunk_by(|one, other| one.0 == other.0) {
            let style = if run[0].0 { AnsiColor::Cyan.on_default().bold() } else { Style::new() };
            messages.styled(style, run.iter().map(|cell| cell.1).collect::<Vec<u8>>());
        }
        messages.push("\n");

        for Annotation { columns, is_first_line, finding, label, .. } in self.annotations {
            let (mut lead, color, description) = appearance(finding.outcome);
            let mut note = finding.note.as_deref().unwrap_or(description);
            if !is_first_line {
                (lead, note) = ('~', "");
            } else if finding.note.is_some() && finding.range.is_empty() {
                lead = ' ';
            }
            let tail = "~".repeat(columns.end.min(self.text.len()).saturating_sub(columns.start + 1));
            let mut row = format!("{label:<width$}  {}{lead}{tail}", " ".repeat(columns.start));
            if !note.is_empty() {
                // Notes line up after the end of the input line.
                row += &" ".repeat((width + 2 + self.text.len()).saturating_sub(row.len()) + 1);
                row += note;
            }
            messages.styled(color.on_default().bold(), row);
            messages.push("\n");
        }
    }
}
