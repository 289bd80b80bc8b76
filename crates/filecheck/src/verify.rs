//! Walking the input along the directives.
//!
//! Labels cut the input into regions, and a failure ends only its own region. Within one, each step is a directive
//! that does not float, together with the `-NOT` and `-DAG` directives ahead of it.

use std::ops::Range;

use crate::directive::{Directive, Kind, Script};
use crate::pattern::{Found, Input, Miss};
use crate::report::{Attempt, Reporter};
use crate::source::Source;
use crate::variables::Variables;
use crate::{Options, Verbosity};

/// Whether the input satisfies the script.
pub fn verify<'a>(
    script: &'a Script<'a>,
    input: &'a Source,
    options: &Options,
    variables: &Variables<'a>,
    reporter: &mut Reporter<'a, '_>,
) -> bool {
    let lowercase = options.ignore_case.then(|| input.text.to_ascii_lowercase());
    let input = Input { text: &input.text, searched: lowercase.as_deref().unwrap_or(&input.text) };
    let mut walk = Walk { implicit: &script.implicit, input, options, variables: variables.clone(), reporter };
    let (mut position, mut matched) = (0, true);
    for (index, section) in script.directives.split_inclusive(|directive| directive.kind == Kind::Label).enumerate() {
        let mut region = position..walk.input.text.len();
        if let Some(label) = section.last().filter(|last| last.kind == Kind::Label) {
            let Some(found) = walk.expect(label, region.clone()) else { return false };
            region.end = found.end;
        }
        position = region.end;
        if index > 0 && options.scoped_variables {
            walk.variables.forget_locals();
        }
        let mut steps = section.split_inclusive(|directive| !directive.kind.floats());
        matched &= steps.try_fold(region.start, |start, step| walk.step(step, start..region.end)).is_some();
    }
    matched
}

struct Walk<'a, 'w, 'm> {
    implicit: &'a [Directive<'a>],
    input: Input<'a, 'w>,
    options: &'w Options,
    variables: Variables<'a>,
    reporter: &'w mut Reporter<'a, 'm>,
}

impl<'a> Walk<'a, '_, '_> {
    fn find(&mut self, directive: &Directive<'a>, region: Range<usize>) -> Result<Found<'a>, Miss<'a>> {
        if directive.kind == Kind::End {
            return Ok(Found { range: region.end..region.end, captures: Vec::new() });
        }
        let mut found = directive.pattern.find(&self.input, region, &mut self.variables)?;
        // The newline that ends the line before is not part of an empty line.
        found.range.start += usize::from(directive.kind == Kind::Empty);
        Ok(found)
    }

    /// Finds and reports a directive's matches. Returns the range from the first to the last.
    fn expect(&mut self, directive: &'a Directive<'a>, mut region: Range<usize>) -> Option<Range<usize>> {
        let mut start = None;
        for repetition in 1..=directive.kind.count() {
            let result = self.find(directive, region.clone());
            self.reporter.attempt(Attempt { directive, repetition, variables: &self.variables }, &region, &result);
            let found = result.ok()?.range;
            start.get_or_insert(found.start);
            region.start = found.end;
        }
        Some(start?..region.start)
    }

    /// Returns where the step's last match ends.
    fn step(&mut self, step: &'a [Directive<'a>], mut region: Range<usize>) -> Option<usize> {
        let (directive, floating) = step.split_last().expect("a step is not empty");
        let mut excluded = [self.implicit, &[]];
        for group in floating.chunk_by(|one, other| one.kind == other.kind) {
            if group[0].kind == Kind::Not {
                excluded[1] = group;
                continue;
            }
            let covered = self.unordered(group, region.clone())?;
            self.exclude(std::mem::take(&mut excluded), region.start..covered.start)?;
            region.start = covered.end;
        }
        let found = self.expect(directive, region.clone())?;
        let skipped = region.start..found.start;
        let wanted_breaks = match directive.kind {
            Kind::Next | Kind::Empty => Some(1),
            Kind::Same => Some(0),
            _ => None,
        };
        if let Some(wanted) = wanted_breaks {
            let text = &self.input.text[..skipped.end];
            let second_line = after_line_break(text, skipped.start);
            let breaks = second_line.map_or(0, |start| 1 + usize::from(after_line_break(text, start).is_some()));
            if breaks != wanted {
                self.reporter.wrong_line(directive, skipped.start, second_line, found);
                return None;
            }
        }
        self.exclude(excluded, skipped).map(|()| found.end)
    }

    /// Reports every one of the `-NOT` directives that matches.
    fn exclude(&mut self, directives: [&'a [Directive<'a>]; 2], region: Range<usize>) -> Option<()> {
        let mut is_clear = true;
        for directive in directives.into_iter().flatten() {
            let result = self.find(directive, region.clone());
            self.reporter.attempt(Attempt { directive, repetition: 1, variables: &self.variables }, &region, &result);
            is_clear &= matches!(result, Err(Miss::NotFound));
        }
        is_clear.then_some(())
    }

    /// Matches a group of `-DAG` directives. Returns the range from the first match to the last.
    fn unordered(&mut self, group: &'a [Directive<'a>], region: Range<usize>) -> Option<Range<usize>> {
        // Sorted, and without overlaps unless those are allowed.
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let (mut rest, mut passed) = (region.clone(), 0);
            loop {
                let result = self.find(directive, rest.clone());
                let mut overlapped = None;
                if let Ok(Found { range, .. }) = &result {
                    passed += taken[passed..].partition_point(|earlier| earlier.end <= range.start);
                    let next = taken.get(passed).filter(|_| !self.options.allow_dag_overlap);
                    overlapped = next.filter(|earlier| earlier.start < range.end).cloned();
                }
                if overlapped.is_none() || self.options.verbosity == Verbosity::Everything {
                    let attempt = Attempt { directive, repetition: 1, variables: &self.variables };
                    self.reporter.attempt(attempt, &rest, &result);
                }
                let Some(earlier) = overlapped else {
                    taken.insert(passed, result.ok()?.range);
                    break;
                };
                rest.start = earlier.end;
                passed += 1;
                self.reporter.discard(earlier);
            }
        }
        taken.into_iter().reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
    }
}

/// Where the next line starts. A lone `\r` ends a line too, and so does either pair of `\r` and `\n`.
fn after_line_break(text: &[u8], from: usize) -> Option<usize> {
    let index = from + memchr::memchr2(b'\n', b'\r', &text[from..])?;
    Some(index + if matches!(text[index..], [b'\n', b'\r', ..] | [b'\r', b'\n', ..]) { 2 } else { 1 })
}
