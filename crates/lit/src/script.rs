//! The directives in a test.

use anyhow::{Context, Result, bail, ensure};

use crate::Config;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Run,
    Define,
    Redefine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Keyword {
    Step(Action),
    Requires,
    Unsupported,
    ExpectedFailure,
    Retries,
    End,
}

const KEYWORDS: &[(&str, Keyword)] = &[
    ("RUN:", Keyword::Step(Action::Run)),
    ("DEFINE:", Keyword::Step(Action::Define)),
    ("REDEFINE:", Keyword::Step(Action::Redefine)),
    ("REQUIRES:", Keyword::Requires),
    ("UNSUPPORTED:", Keyword::Unsupported),
    ("XFAIL:", Keyword::ExpectedFailure),
    ("ALLOW_RETRIES:", Keyword::Retries),
    ("END.", Keyword::End),
];

#[derive(Debug)]
pub struct Step {
    pub action: Action,
    pub line: usize,
    /// With its continuation lines.
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    pub requires: Vec<String>,
    pub unsupported: Vec<String>,
    pub expected_failures: Vec<String>,
    pub retries: usize,
}

impl Script {
    pub fn parse(text: &str, config: &Config) -> Result<Self> {
        let preamble =
            config.shell.preamble.iter().map(|text| Step { action: Action::Run, line: 0, text: text.clone() });
        let mut script = Self { steps: preamble.collect(), retries: config.retries, ..Self::default() };
        // The directive that a backslash has left open, with its first line and its text so far.
        let mut open: Option<(Keyword, usize, String)> = None;
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let found = KEYWORDS.iter().filter_map(|&(word, keyword)| Some((line.find(word)?, word, keyword)));
            let Some((start, word, keyword)) = found.min_by_key(|found| found.0) else { continue };
            let rest = expand_line_numbers(line[start + word.len()..].trim(), number);
            let (first_line, text) = match open.take() {
                earlier if keyword == Keyword::End => {
                    open = earlier;
                    if rest.is_empty() { break } else { continue }
                }
                Some((earlier, first_line, text)) if earlier == keyword => (first_line, text + " " + &rest),
                Some((_, first_line, _)) => bail!("line {first_line} ends in '\\', but '{word}' cannot continue it"),
                None => (number, rest),
            };
            match text.strip_suffix('\\') {
                Some(text) => open = Some((keyword, first_line, text.trim_end().into())),
                None => script.add(keyword, first_line, text).with_context(|| format!("line {first_line}"))?,
            }
        }
        if let Some((_, line, _)) = open {
            bail!("line {line} ends in '\\', but nothing continues it");
        }
        ensure!(script.steps.iter().any(|step| step.action == Action::Run), "the test has no 'RUN:' line");
        Ok(script)
    }

    fn add(&mut self, keyword: Keyword, line: usize, text: String) -> Result<()> {
        let conditions = text.split(',').map(str::trim).filter(|condition| !condition.is_empty()).map(String::from);
        match keyword {
            Keyword::Step(action) => self.steps.push(Step { action, line, text }),
            Keyword::Requires => self.requires.extend(conditions),
            Keyword::Unsupported => self.unsupported.extend(conditions),
            Keyword::ExpectedFailure => self.expected_failures.extend(conditions),
            Keyword::Retries => self.retries = text.parse().context("'ALLOW_RETRIES:' needs a number")?,
            Keyword::End => {}
        }
        Ok(())
    }
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
fn expand_line_numbers(text: &str, line: usize) -> String {
    let mut pieces = text.split("%(line");
    let mut result = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let offset = piece.split_once(')').and_then(|(offset, rest)| match offset.replace(' ', "").as_str() {
            "" => Some((0, rest)),
            offset => Some((offset.parse::<i64>().ok()?, rest)),
        });
        result += &match offset {
            Some((offset, rest)) => format!("{}{rest}", offset.saturating_add_unsigned(line as u64)),
            None => format!("%(line{piece}"),
        };
    }
    result
}
