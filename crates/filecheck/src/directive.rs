//! Finding the directives in a check file.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::Options;
use crate::pattern::Pattern;
use crate::source::{Error, Parsed, Source, Span};
use crate::variables::Variables;

const IMPLICIT_OPTION: &str = "-implicit-check-not='";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With the number of matches, which `-COUNT` sets.
    Plain(u32),
    Next,
    Same,
    Not,
    Dag,
    Label,
    Empty,
    /// The end of the input, which closes trailing `-NOT` and `-DAG` directives.
    End,
}

const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
    ("EMPTY", Kind::Empty),
];

impl Kind {
    pub fn suffix(self) -> Option<&'static str> {
        match self {
            Kind::Plain(2..) => Some("COUNT"),
            _ => SUFFIXES.iter().find(|(_, kind)| *kind == self).map(|(suffix, _)| *suffix),
        }
    }

    pub fn count(self) -> u32 {
        if let Kind::Plain(count) = self { count } else { 1 }
    }

    /// Whether the directive's place is settled by its neighbours, and not by the match before it alone.
    pub fn floats(self) -> bool {
        matches!(self, Kind::Not | Kind::Dag)
    }
}

/// Where a directive comes from. Both numbers count from 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Line(usize),
    Implicit(usize),
}

pub struct Directive<'a> {
    pub kind: Kind,
    pub prefix: &'a str,
    pub is_literal: bool,
    pub origin: Origin,
    pub text: Span<'a>,
    pub pattern: Pattern<'a>,
}

impl Directive<'_> {
    /// The prefix and suffix, such as `CHECK-NEXT`.
    pub fn name(&self) -> String {
        match self.kind.suffix() {
            _ if self.kind == Kind::End => "implicit EOF".into(),
            Some(suffix) => format!("{}-{suffix}", self.prefix),
            None => self.prefix.into(),
        }
    }
}

pub struct Script<'a> {
    /// The last one does not float.
    pub directives: Vec<Directive<'a>>,
    /// They come before each directive that does not float, and before those that float ahead of it.
    pub implicit: Vec<Directive<'a>>,
}

pub struct Prefixes<'a> {
    checks: Vec<&'a str>,
    comments: Vec<&'a str>,
}

impl<'a> Prefixes<'a> {
    pub fn new(options: &'a Options) -> Result<Self, String> {
        let given = [("check", &options.check_prefixes), ("comment", &options.comment_prefixes)];
        let defaults: [&[&str]; 2] = [&["CHECK"], &["COM", "RUN"]];
        let [checks, comments] = [0, 1].map(|index| match given[index].1.as_slice() {
            [] => defaults[index].to_vec(),
            prefixes => prefixes.iter().map(String::as_str).collect(),
        });
        let mut seen: Vec<&str> =
            (0..2).filter(|&index| given[index].1.is_empty()).flat_map(|index| defaults[index]).copied().collect();
        for (role, prefix) in given.iter().flat_map(|(role, all)| all.iter().map(move |prefix| (role, prefix.as_str())))
        {
            let rule = if prefix.is_empty() {
                "not be the empty string".into()
            } else if !prefix.bytes().all(is_word_byte) {
                format!(
                    "start with a letter and contain only alphanumeric characters, hyphens, and underscores: '{prefix}'"
                )
            } else if seen.contains(&prefix) {
                format!("be unique among check and comment prefixes: '{prefix}'")
            } else {
                seen.push(prefix);
                continue;
            };
            return Err(format!("error: supplied {role} prefix must {rule}"));
        }
        Ok(Self { checks, comments })
    }

    /// Every place where a word starts with a prefix, in order, with the longest such prefix.
    fn occurrences(&self, text: &[u8]) -> Vec<(usize, &'a str)> {
        let mut all = Vec::new();
        for &prefix in self.checks.iter().chain(&self.comments) {
            let starts_word = |&start: &usize| text[..start].last().is_none_or(|&byte| !is_word_byte(byte));
            all.extend(memmem::find_iter(text, prefix).filter(starts_word).map(|start| (start, prefix)));
        }
        all.sort_by_key(|(start, prefix)| (*start, std::cmp::Reverse(prefix.len())));
        all.dedup_by_key(|(start, _)| *start);
        all
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

/// The patterns of `-implicit-check-not`, as texts that messages can point into.
pub fn implicit_sources(options: &Options) -> Vec<Source> {
    options
        .implicit_check_not
        .iter()
        .map(|text| Source::new("command line", format!("{IMPLICIT_OPTION}{text}'")))
        .collect()
}

pub fn parse<'a>(
    file: &'a Source,
    implicit: &'a [Source],
    prefixes: &Prefixes<'a>,
    options: &Options,
    variables: &mut Variables<'a>,
) -> Parsed<'a, Script<'a>> {
    let mut script = Script { directives: Vec::new(), implicit: Vec::new() };
    for (number, source) in (1..).zip(implicit) {
        let text = source.span(IMPLICIT_OPTION.len()..source.text.len() - 1);
        let head = Head { kind: Kind::Not, prefix: "IMPLICIT-CHECK", is_literal: false };
        script.implicit.push(head.with_pattern(text, Origin::Implicit(number), options, variables)?);
    }

    let mut unused: BTreeSet<&str> = prefixes.checks.iter().copied().collect();
    let (mut line, mut consumed, mut has_anchor) = (1, 0, false);
    for (start, prefix) in prefixes.occurrences(&file.text) {
        if start < consumed {
            continue;
        }
        let mut rest = file.span(start + prefix.len()..file.text.len());
        let head = match prefixes.comments.contains(&prefix) {
            true if rest.eat(":") => None,
            true => continue,
            false => match Head::parse(prefix, file.point(start), &mut rest)? {
                None => continue,
                head => head,
            },
        };
        let mut text = rest.take(memchr::memchr2(b'\n', b'\r', rest.bytes()).unwrap_or(rest.len()));
        line += memchr::memchr_iter(b'\n', &file.text[consumed..start]).count();
        consumed = text.end;
        let Some(head) = head else { continue };
        unused.remove(prefix);
        if !keeps_blanks(options) {
            text.skip_blanks();
        }
        let directive = head.with_pattern(text, Origin::Line(line), options, variables)?;
        let misuse = |message: String| Err(file.point(start).error(message));
        match directive.kind {
            Kind::Label if directive.pattern.has_variables() => {
                return misuse(format!("found '{prefix}-LABEL:' with variable definition or use"));
            }
            Kind::Next | Kind::Same | Kind::Empty if !has_anchor => {
                return misuse(format!("found '{}' without previous '{prefix}: line", directive.name()));
            }
            kind => has_anchor |= !kind.floats(),
        }
        script.directives.push(directive);
    }

    check_use_of_prefixes(&unused, prefixes, options)?;
    if !implicit.is_empty() || script.directives.last().is_some_and(|last| last.kind.floats()) {
        let text = file.point(consumed);
        let (kind, origin, pattern) = (Kind::End, Origin::Line(line), Pattern::default());
        script.directives.push(Directive {
            kind,
            prefix: prefixes.checks[0],
            is_literal: false,
            origin,
            text,
            pattern,
        });
    }
    Ok(script)
}

fn check_use_of_prefixes<'a>(unused: &BTreeSet<&str>, prefixes: &Prefixes, options: &Options) -> Parsed<'a, ()> {
    let needs_directives = options.implicit_check_not.is_empty() || !options.check_prefixes.is_empty();
    let may_be_unused = if options.allow_unused_prefixes { prefixes.checks.len() - 1 } else { 0 };
    if needs_directives && unused.len() > may_be_unused {
        let names: Vec<String> = unused.iter().map(|prefix| format!("'{prefix}:'")).collect();
        let plural = if names.len() > 1 { "es" } else { "" };
        return Err(Error {
            at: None,
            message: format!("no check strings found with prefix{plural} {}", names.join(", ")),
        });
    }
    Ok(())
}

fn keeps_blanks(options: &Options) -> bool {
    options.strict_whitespace && options.match_full_lines
}

/// A directive up to its colon.
struct Head<'a> {
    kind: Kind,
    prefix: &'a str,
    is_literal: bool,
}

impl<'a> Head<'a> {
    /// Parses what follows `prefix`, which stands at `start`. `None` if it is no directive after all.
    fn parse(prefix: &'a str, start: Span<'a>, rest: &mut Span<'a>) -> Parsed<'a, Option<Self>> {
        let is_misspelled = rest.eat("_");
        let kind = if is_misspelled || rest.eat("-") { suffix(prefix, rest) } else { Ok(Some(Kind::Plain(1))) };
        let head = kind.map(|kind| Some(Self { kind: kind?, prefix, is_literal: modifiers(rest)? }));
        if is_misspelled && !matches!(head, Ok(None)) {
            return Err(start.error(format!("misspelled directive '{}'", start.until(*rest))));
        }
        head
    }

    fn with_pattern(
        self,
        text: Span<'a>,
        origin: Origin,
        options: &Options,
        variables: &mut Variables<'a>,
    ) -> Parsed<'a, Directive<'a>> {
        let Self { kind, prefix, is_literal } = self;
        let text = if keeps_blanks(options) { text } else { text.trim_end() };
        let line = if let Origin::Line(line) = origin { Some(line) } else { None };
        let misuse = |what: &str| Err(text.error(format!("found {what} with prefix '{prefix}:'")));
        let pattern = match (kind, text.is_empty()) {
            (Kind::Empty, true) => Pattern::empty_line(),
            (Kind::Empty, false) => return misuse("non-empty check string for empty check"),
            (_, true) => return misuse("empty check string"),
            _ if is_literal => Pattern::literal(text.bytes(), options),
            _ => Pattern::parse(text, kind, line, options, variables)?,
        };
        Ok(Directive { kind, prefix, is_literal, origin, text, pattern })
    }
}

fn suffix<'a>(prefix: &str, rest: &mut Span<'a>) -> Parsed<'a, Option<Kind>> {
    if rest.eat("COUNT-") {
        let mut after = *rest;
        after.eat("-");
        after.take_while(|byte| byte.is_ascii_digit());
        let count = rest.until(after).to_string().parse::<i64>().inspect(|_| *rest = after);
        return match count.ok().filter(|count| (1..=i32::MAX.into()).contains(count)) {
            Some(count) if matches!(rest.first(), Some(b':' | b'{')) => Ok(Some(Kind::Plain(count as u32))),
            _ => Err(rest.error(format!("invalid count in -COUNT specification on prefix '{prefix}'"))),
        };
    }
    let start = *rest;
    let Some(&(_, kind)) = SUFFIXES.iter().find(|(suffix, _)| rest.eat(suffix)) else { return Ok(None) };
    let mut after = *rest;
    let second = after.eat("-").then(|| SUFFIXES.iter().find(|(suffix, _)| after.eat(suffix))).flatten();
    if let Some(&(_, second)) = second
        && (kind == Kind::Not) != (second == Kind::Not)
        && ![kind, second].contains(&Kind::Label)
        && after.eat(":")
    {
        *rest = start;
        return Err(start.error(format!("unsupported -NOT combo on prefix '{prefix}'")));
    }
    Ok(Some(kind))
}

/// Parses `:` or `{LITERAL}:`, and tells whether it was the latter.
fn modifiers(rest: &mut Span) -> Option<bool> {
    if !rest.eat("{") {
        return rest.eat(":").then_some(false);
    }
    loop {
        rest.skip_blanks();
        rest.eat("LITERAL").then_some(())?;
        rest.skip_blanks();
        if !rest.eat(",") {
            return rest.eat("}:").then_some(true);
        }
    }
}
