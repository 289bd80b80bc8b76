//! One substitution: a name or a Python regular expression, and its value.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};

/// Stands for `%%` while substitutions are made. No shell command can hold it.
pub const PERCENT: &str = "\0";

/// A pattern in three parts: a look behind, the rest, and a look ahead. The library knows only the rest.
static PARTS: LazyLock<Regex> = LazyLock::new(|| {
    let inner = r"((?:\\.|\[(?:\\.|[^\]\\])*\]|[^()\\]|\((?:\\.|[^()\\])*\))*)";
    Regex::new(&format!(r"(?s)^(?:\(\?<([!=]){inner}\))?(.*?)(?:\(\?([!=]){inner}\))?$")).expect("it is valid")
});

#[derive(Clone, Debug)]
struct Pattern {
    regex: Regex,
    /// For the text before a match and after it: what it must fit, or must not.
    context: [Option<(Regex, bool)>; 2],
}

#[derive(Clone, Debug)]
pub struct Substitution {
    pub name: String,
    /// If the name is a regular expression.
    pattern: Option<Pattern>,
    pub value: String,
    /// `\1` in the value stands for a group of the pattern.
    pub has_groups: bool,
}

fn is_plain(name: &str) -> bool {
    !name.contains(['\\', '[', '(', '*', '+', '?', '|', '^', '$'])
}

/// In Python, a brace that starts no count needs no backslash, and `\<` is that sign.
fn compile(pattern: &str) -> Result<Regex> {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\.|\{\d*,?\d*\}|[{}]").expect("it is valid"));
    let respelled = SIGNS.replace_all(pattern, |sign: &Captures| match &sign[0] {
        brace @ ("{" | "}") => format!("\\{brace}"),
        angle @ (r"\<" | r"\>") => angle[1..].into(),
        other => other.into(),
    });
    Ok(Regex::new(&respelled)?)
}

impl Substitution {
    pub fn literal(name: &str, value: &str) -> Self {
        Self { name: name.into(), pattern: None, value: value.into(), has_groups: false }
    }

    /// As Python configurations give them.
    pub fn pattern(name: &str, value: &str) -> Result<Self> {
        let compiled = || -> Result<Pattern> {
            let parts = PARTS.captures(name).expect("any text matches");
            let look = |group: usize, start: &str, end: &str| {
                let regex = || compile(&format!("{start}(?:{}){end}", &parts[group + 1]));
                parts.get(group).map(|sign| anyhow::Ok((regex()?, sign.as_str() == "="))).transpose()
            };
            Ok(Pattern { regex: compile(&parts[3])?, context: [look(1, "", "$")?, look(4, "^", "")?] })
        };
        let pattern = (!is_plain(name)).then(compiled).transpose();
        Ok(Self {
            pattern: pattern.with_context(|| format!("the substitution '{name}'"))?,
            ..Self::literal(name, value)
        })
    }

    pub fn with_groups(self, has_groups: bool) -> Self {
        Self { has_groups, ..self }
    }

    /// The name as [`pattern`](Self::pattern) takes it.
    pub fn pattern_text(&self) -> String {
        if self.pattern.is_some() || is_plain(&self.name) { self.name.clone() } else { regex_lite::escape(&self.name) }
    }

    pub fn apply(&self, text: String) -> String {
        static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\(\d)|\\g<(\d+)>").expect("it is valid"));
        let value = || self.value.replace("%%", PERCENT);
        let Some(Pattern { regex, context }) = &self.pattern else {
            return if text.contains(&self.name) { text.replace(&self.name, &value()) } else { text };
        };
        let replace = |found: &Captures| {
            let whole = found.get(0).expect("there is a match");
            let sides = context.iter().zip([&text[..whole.start()], &text[whole.end()..]]);
            let group = |reference: &Captures| {
                let number = reference.get(1).or(reference.get(2)).and_then(|number| number.as_str().parse().ok());
                number.and_then(|number| found.get(number)).map_or("", |group| group.as_str())
            };
            match sides.into_iter().all(|(look, side)| look.as_ref().is_none_or(|look| look.0.is_match(side) == look.1))
            {
                false => whole.as_str().into(),
                true if self.has_groups => GROUP.replace_all(&value(), group).into_owned(),
                true => value(),
            }
        };
        regex.replace_all(&text, replace).into_owned()
    }
}
