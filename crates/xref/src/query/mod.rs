//! Queries, and the lines of one file that they match. Every part of a query is true or false of a line.

mod parse;
mod pattern;

use std::ops::Range;

pub use pattern::Pattern;

use crate::source::{Field, Source};
use crate::words;

#[derive(Debug)]
pub struct Query {
    pub(crate) terms: Vec<Term>,
    root: Expression,
}

#[derive(Debug)]
pub(crate) enum Term {
    Name {
        field: Field,
        sigil: Option<u8>,
        pattern: Pattern,
    },
    /// Words in lower case that follow each other on one line.
    Phrase(Vec<Pattern>),
    Path(Pattern),
}

/// Its depth is limited by the parser.
#[derive(Debug)]
enum Expression {
    /// A position in the query's terms.
    Term(usize),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
}

/// A line that matches.
pub(crate) struct Hit {
    pub line: usize,
    /// The parts that made it match, as offsets in the file: in order, apart from each other, and inside the line.
    pub marks: Vec<Range<usize>>,
}

impl Query {
    /// Whether a file with this path can match, given which terms it may hold.
    pub(crate) fn may_match(&self, path: &[u8], may_hold: impl Fn(usize) -> bool) -> bool {
        let verdict = self.root.verdict(&|index| match &self.terms[index] {
            Term::Path(pattern) => Some(pattern.matches(path)),
            _ => (!may_hold(index)).then_some(false),
        });
        verdict != Some(false)
    }

    pub(crate) fn hits(&self, path: &[u8], source: &Source) -> Vec<Hit> {
        if !self.may_match(path, |index| self.terms[index].may_be_in(&source.text)) {
            return Vec::new();
        }
        let mut marks = Vec::new();
        let matching = self.evaluate(&self.root, path, source, &mut marks);
        marks.sort_unstable_by_key(|mark| mark.start);
        let mut marks = marks.into_iter().peekable();
        let hit = |line: usize| {
            let (range, mut kept) = (source.line(line), Vec::<Range<usize>>::new());
            while let Some(mark) = marks.next_if(|mark| mark.start < range.end) {
                match kept.last_mut() {
                    _ if mark.start < range.start => {}
                    Some(last) if mark.start <= last.end => last.end = last.end.max(mark.end.min(range.end)),
                    _ => kept.push(mark.start..mark.end.min(range.end)),
                }
            }
            Hit { line, marks: kept }
        };
        (0..matching.len()).filter(|&line| matching[line]).map(hit).collect()
    }

    /// For each line, whether it matches.
    fn evaluate(
        &self,
        expression: &Expression,
        path: &[u8],
        source: &Source,
        marks: &mut Vec<Range<usize>>,
    ) -> Vec<bool> {
        match expression {
            Expression::Term(index) => self.terms[*index].evaluate(path, source, marks),
            Expression::Not(inner) => {
                self.evaluate(inner, path, source, &mut Vec::new()).into_iter().map(|matches| !matches).collect()
            }
            Expression::All(parts) | Expression::Any(parts) => {
                let is_all = matches!(expression, Expression::All(_));
                let mut lines = vec![is_all; source.line_count()];
                for part in parts {
                    for (line, matches) in lines.iter_mut().zip(self.evaluate(part, path, source, marks)) {
                        *line = if is_all { *line && matches } else { *line || matches };
                    }
                }
                lines
            }
        }
    }
}

impl Expression {
    /// What the expression is on every line of a file, where what is known of its terms settles that.
    fn verdict(&self, known: &dyn Fn(usize) -> Option<bool>) -> Option<bool> {
        let (parts, deciding) = match self {
            Expression::Term(index) => return known(*index),
            Expression::Not(inner) => return inner.verdict(known).map(|verdict| !verdict),
            Expression::All(parts) => (parts, false),
            Expression::Any(parts) => (parts, true),
        };
        let mut verdict = Some(!deciding);
        for part in parts {
            match part.verdict(known) {
                Some(value) if value == deciding => return Some(deciding),
                Some(_) => {}
                None => verdict = None,
            }
        }
        verdict
    }
}

impl Term {
    /// A test that is far cheaper than outlining the text.
    fn may_be_in(&self, text: &[u8]) -> bool {
        match self {
            Term::Name { pattern, .. } => {
                pattern.may_be_in(text) || pattern.may_be_in(&irkit_text::lexer::unescape(text))
            }
            Term::Phrase(patterns) if text.is_ascii() => {
                let lower = text.to_ascii_lowercase();
                patterns.iter().all(|pattern| pattern.may_be_in(&lower))
            }
            Term::Phrase(_) | Term::Path(_) => true,
        }
    }

    fn evaluate(&self, path: &[u8], source: &Source, marks: &mut Vec<Range<usize>>) -> Vec<bool> {
        let mut lines = vec![false; source.line_count()];
        match self {
            Term::Path(pattern) => lines.fill(pattern.matches(path)),
            Term::Name { field, sigil, pattern } => source.visit(*field, |found| {
                if pattern.matches(&found.name) && sigil.is_none_or(|sigil| found.sigil == Some(sigil)) {
                    lines[source.lines_of(&found.range)].fill(true);
                    marks.extend((*field != Field::In).then_some(found.range));
                }
            }),
            Term::Phrase(patterns) => {
                let mut rest = words::words(&source.text);
                let is =
                    |word: &Range<usize>, pattern: &Pattern| pattern.matches(&words::fold(&source.text[word.clone()]));
                while let Some(first) = rest.find(|word| is(word, &patterns[0])) {
                    let mut following = rest.clone();
                    let next_end = |_, pattern| following.next().filter(|word| is(word, pattern)).map(|word| word.end);
                    let Some(end) = patterns[1..].iter().try_fold(first.end, next_end) else { continue };
                    let touched = source.lines_of(&(first.start..end));
                    if touched.len() == 1 {
                        lines[touched.start] = true;
                        marks.push(first.start..end);
                    }
                }
            }
        }
        lines
    }
}
