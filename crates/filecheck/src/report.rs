//! Messages about matches, and the findings from which the input is annotated.

use std::ops::Range;

use crate::directive::{Directive, Kind};
use crate::pattern::{Found, Miss};
use crate::source::{Messages, Severity, Source};
use crate::variables::Variables;
use crate::{Dump, Options, Verbosity};

/// How far into the searched text a near miss is looked for.
const NEAR_MISS_REACH: usize = 4096;
/// The edit distance at which a text stops being a near miss.
const NEAR_MISS_DISTANCE: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Matched,
    Excluded,
    WrongLine,
    Discarded,
    RightlyAbsent,
    Missing,
    InvalidPattern,
    NearMiss,
}

pub struct Finding<'a> {
    pub directive: &'a Directive<'a>,
    pub outcome: Outcome,
    pub range: Range<usize>,
    /// Stands in for the outcome's own description.
    pub note: Option<String>,
}

/// One search for a directive's pattern.
pub struct Attempt<'a, 'v> {
    pub directive: &'a Directive<'a>,
    /// Which of a `-COUNT` directive's matches is sought, from 1.
    pub repetition: u32,
    pub variables: &'v Variables<'a>,
}

pub struct Reporter<'a, 'm> {
    verbosity: Verbosity,
    /// Whether what is no error is left to the dump.
    is_dumping: bool,
    input: &'a Source,
    messages: &'m mut Messages,
    findings: Vec<Finding<'a>>,
}

impl<'a, 'm> Reporter<'a, 'm> {
    pub fn new(options: &Options, input: &'a Source, messages: &'m mut Messages) -> Self {
        let is_dumping = options.dump != Dump::Never;
        Self { verbosity: options.verbosity, is_dumping, input, messages, findings: Vec::new() }
    }

    pub fn into_findings(self) -> Vec<Finding<'a>> {
        self.findings
    }

    pub fn attempt(&mut self, attempt: Attempt<'a, '_>, region: &Range<usize>, result: &Result<Found<'a>, Miss<'a>>) {
        let directive = attempt.directive;
        let (outcome, shown_from) = match (result, directive.kind) {
            (Ok(_), Kind::Not) => (Outcome::Excluded, Verbosity::Errors),
            (Ok(_), Kind::End) => (Outcome::Matched, Verbosity::Everything),
            (Ok(_), _) => (Outcome::Matched, Verbosity::Matches),
            (Err(Miss::Invalid(_)), _) => (Outcome::InvalidPattern, Verbosity::Errors),
            (Err(Miss::NotFound), Kind::Not) => (Outcome::RightlyAbsent, Verbosity::Everything),
            (Err(Miss::NotFound), _) => (Outcome::Missing, Verbosity::Errors),
        };
        if self.verbosity < shown_from {
            return;
        }
        let is_error = shown_from == Verbosity::Errors;
        let is_printed = is_error || !self.is_dumping;
        let range = result.as_ref().map_or(region, |found| &found.range).clone();
        let start = range.start..range.start;
        self.findings.push(Finding { directive, outcome, range: range.clone(), note: None });

        if let Err(Miss::Invalid(errors)) = result {
            for error in errors {
                self.messages.error(error);
                self.findings.push(Finding {
                    directive,
                    outcome,
                    range: start.clone(),
                    note: Some(error.message.clone()),
                });
            }
        } else if is_printed {
            let severity = if is_error { Severity::Error } else { Severity::Remark };
            self.messages.show(severity, directive.text.point(), &headline(&attempt, result.is_ok()));
            match result {
                Ok(_) => self.note(range, "found here"),
                Err(_) => self.note(start.clone(), "scanning from here"),
            }
        }
        let substitutions = directive.pattern.describe_substitutions(attempt.variables);
        let captures = result.iter().flat_map(|found| &found.captures);
        let captures = captures.map(|(name, range)| (range.clone(), format!("captured var \"{name}\"")));
        for (range, note) in substitutions.into_iter().map(|note| (start.clone(), note)).chain(captures) {
            if is_printed {
                self.note(range.clone(), &note);
            }
            self.findings.push(Finding { directive, outcome, range, note: Some(note) });
        }
        if result.is_err() && directive.kind != Kind::Not {
            self.suggest(directive, region);
        }
    }

    fn note(&mut self, range: Range<usize>, message: &str) {
        self.messages.show(Severity::Note, self.input.span(range), message);
    }

    /// Points at the text that is nearest to the pattern; of equally near ones, at the first.
    fn suggest(&mut self, directive: &'a Directive<'a>, region: &Range<usize>) {
        let wanted = directive.pattern.spelling().unwrap_or(directive.text.bytes()).to_vec();
        let text = &self.input.text[region.clone()];
        // A hundred lines of distance weigh as much as one edit.
        let (mut best, mut lowest_cost, mut lines) = (0, NEAR_MISS_DISTANCE * 100, 0);
        for (offset, &byte) in text.iter().enumerate().take(NEAR_MISS_REACH) {
            lines += usize::from(byte == b'\n');
            let candidate: Vec<u8> =
                text[offset..].iter().take(wanted.len()).take_while(|&&byte| byte != b'\n').copied().collect();
            if crate::source::is_blank(byte) || (wanted.len() - candidate.len()) * 100 + lines >= lowest_cost {
                continue;
            }
            let cost = strsim::generic_levenshtein(&candidate, &wanted) * 100 + lines;
            if cost < lowest_cost {
                (best, lowest_cost) = (offset, cost);
            }
        }
        if best > 0 {
            let range = region.start + best..region.start + best;
            self.note(range.clone(), "possible intended match here");
            self.findings.push(Finding { directive, outcome: Outcome::NearMiss, range, note: None });
        }
    }

    /// The match at `found` is not on the line where it belongs. `next_line` is the start of the line after the
    /// previous match, unless `found` lies before it.
    pub fn wrong_line(
        &mut self,
        directive: &'a Directive<'a>,
        previous_end: usize,
        next_line: Option<usize>,
        found: Range<usize>,
    ) {
        let problem = match (directive.kind, next_line) {
            (Kind::Same, _) => "is not on the same line as the previous match",
            (_, None) => "is on the same line as previous match",
            (_, Some(_)) => "is not on the line after the previous match",
        };
        self.messages.show(Severity::Error, directive.text.point(), &format!("{}: {problem}", directive.name()));
        self.note(found.start..found.start, "'next' match was here");
        self.note(previous_end..previous_end, "previous match ended here");
        if let Some(start) = next_line.filter(|_| directive.kind != Kind::Same) {
            self.note(start..start, "non-matching line after previous match is here");
        }
        match self.verbosity {
            Verbosity::Errors => {
                self.findings.push(Finding { directive, outcome: Outcome::WrongLine, range: found, note: None })
            }
            _ => self.revise(Outcome::WrongLine),
        }
    }

    /// The match that was reported last overlaps the one at `earlier`.
    pub fn discard(&mut self, earlier: Range<usize>) {
        match self.verbosity {
            Verbosity::Everything if self.is_dumping => self.revise(Outcome::Discarded),
            Verbosity::Everything => self.note(earlier, "match discarded, overlaps earlier DAG match here"),
            _ => {}
        }
    }

    /// Changes the outcome of the last directive's findings.
    fn revise(&mut self, outcome: Outcome) {
        let Some(last) = self.findings.last().map(|finding| finding.directive) else { return };
        let own = self.findings.iter_mut().rev().take_while(|finding| std::ptr::eq(finding.directive, last));
        own.for_each(|finding| finding.outcome = outcome);
    }
}

fn headline(attempt: &Attempt, is_found: bool) -> String {
    let directive = attempt.directive;
    let modifier = if directive.is_literal { "{LITERAL}" } else { "" };
    let role = if directive.kind == Kind::Not { "excluded" } else { "expected" };
    let verb = if is_found { "found" } else { "not found" };
    let progress = match directive.kind.count() {
        1 => String::new(),
        count => format!(" ({} out of {count})", attempt.repetition),
    };
    format!("{}{modifier}: {role} string {verb} in input{progress}", directive.name())
}
