//! The Boolean expressions of `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

const MAX_DEPTH: usize = 100;

/// Whether `text` holds. An operand is `true` or a feature, in whose name `{{...}}` is a regular expression.
pub fn holds(text: &str, features: &BTreeSet<String>) -> Result<bool> {
    let mut parser = Parser { rest: text, features, depth: 0 };
    let value = parser.any().and_then(|value| {
        ensure!(parser.rest.trim().is_empty(), "unexpected '{}'", parser.rest.trim());
        Ok(value)
    });
    value.with_context(|| format!("in the condition '{}'", text.trim()))
}

struct Parser<'a> {
    rest: &'a str,
    features: &'a BTreeSet<String>,
    depth: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn any(&mut self) -> Result<bool> {
        let mut value = self.all()?;
        while self.eat("||") {
            value |= self.all()?;
        }
        Ok(value)
    }

    fn all(&mut self) -> Result<bool> {
        let mut value = self.operand()?;
        while self.eat("&&") {
            value &= self.operand()?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<bool> {
        let mut negated = false;
        while self.eat("!") {
            negated = !negated;
        }
        if !self.eat("(") {
            return Ok(self.feature()? != negated);
        }
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "parentheses are nested too deeply");
        let value = self.any()?;
        self.depth -= 1;
        ensure!(self.eat(")"), "a ')' is missing");
        Ok(value != negated)
    }

    fn feature(&mut self) -> Result<bool> {
        self.rest = self.rest.trim_start();
        let mut pattern = String::new();
        loop {
            let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-+=._".contains(letter);
            let after_name = self.rest.trim_start_matches(is_in_name);
            pattern += &regex_lite::escape(&self.rest[..self.rest.len() - after_name.len()]);
            self.rest = after_name;
            let Some(opened) = self.rest.strip_prefix("{{") else { break };
            let (expression, rest) = opened.split_once("}}").context("a '}}' is missing")?;
            pattern += &format!("(?:{expression})");
            self.rest = rest;
        }
        if pattern.is_empty() {
            bail!("a feature is missing before '{}'", self.rest);
        }
        let regex = regex_lite::Regex::new(&format!("^{pattern}$"))?;
        Ok(pattern == "true" || self.features.iter().any(|feature| regex.is_match(feature)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_have_their_usual_precedence() {
        let features = ["a", "target=x86_64-linux"].map(String::from).into();
        for (text, expected) in [
            ("a || b && c", true),
            ("(a || b) && c", false),
            ("!b && !!a && true", true),
            ("target={{x86_64|arm}}-{{.*}}", true),
            ("target=x86_64", false),
        ] {
            assert_eq!(holds(text, &features).unwrap(), expected, "{text}");
        }
        for text in ["a b", "a &&", "(a", "a & b", "{{a"] {
            assert!(holds(text, &features).is_err(), "{text}");
        }
    }
}
