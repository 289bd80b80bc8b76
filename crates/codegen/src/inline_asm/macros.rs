//! What an assembler does to its statements before it assembles them: macros, repetitions, conditions and named numbers.

use rustc_hash::FxHashMap;

use super::expression::{Sum, is_name_letter};
use super::source::{refuse, split_operands, split_word, statements};
use crate::Result;

const MAX_DEPTH: u32 = 100;
const MAX_STATEMENTS: usize = 1 << 22;
const MAX_STATEMENT_BYTES: usize = 1 << 20;

/// Replaces the names and numbers of a statement, apart from those in strings and those of registers.
pub(super) fn replace_words(statement: &str, mut replace: impl FnMut(&str) -> Option<String>) -> String {
    let (mut out, mut rest) = (String::new(), statement);
    while let Some(first) = rest.chars().next() {
        let is_word = is_name_letter(first) && first != '$';
        let length = match first {
            '"' => rest.rfind('"').map_or(1, |last| last + 1),
            _ if is_word => rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let word;
        (word, rest) = rest.split_at(length);
        let replaced = (is_word && !out.ends_with(['%', '@'])).then(|| replace(word)).flatten();
        out.push_str(replaced.as_deref().unwrap_or(word));
    }
    out
}

/// Each with its default.
type Parameters = Vec<(String, String)>;

struct Expander {
    comment: char,
    out: Vec<String>,
    macros: FxHashMap<String, (Parameters, Vec<String>)>,
    numbers: FxHashMap<String, i64>,
    steps: usize,
}

/// The statements of a text, with nothing left to expand.
pub(crate) fn expand(text: &str, comment: char) -> Result<Vec<String>> {
    let (macros, numbers) = Default::default();
    let mut expander = Expander { comment, out: Vec::new(), macros, numbers, steps: 0 };
    expander.run(&statements(text, comment), 0)?;
    Ok(expander.out)
}

/// The statements before the next `end` that belongs to no inner block, and those after it.
fn split_block<'a>(all: &'a [String], start: &str, end: &str) -> Option<(&'a [String], &'a [String])> {
    let (opens, closes): (&[&str], _) = match start {
        ".macro" => (&[".macro"], ".endm"),
        ".rept" | ".irp" => (&[".rept", ".irp"], ".endr"),
        _ => (&[".if"], ".endif"),
    };
    let mut depth = 0;
    let at = all.iter().map(|statement| split_word(statement).0).position(|word| {
        let is_end = depth == 0 && word == end;
        depth += i32::from(opens.iter().any(|open| word.starts_with(open))) - i32::from(word == closes);
        is_end
    })?;
    Some((&all[..at], &all[at + 1..]))
}

impl Expander {
    fn with_numbers(&self, text: &str) -> String {
        replace_words(text, |word| self.numbers.get(word).map(|number| format!("({number})")))
    }

    fn number(&self, text: &str) -> Option<i64> {
        Sum::parse(&self.with_numbers(text))?.number()
    }

    fn holds(&self, directive: &str, text: &str) -> Option<bool> {
        let is_same = || text.split_once(',').map(|(left, right)| left.trim() == right.trim());
        match directive {
            ".if" | ".ifne" => Some(self.number(text)? != 0),
            ".ifeq" => Some(self.number(text)? == 0),
            ".ifb" | ".ifnb" => Some(text.is_empty() == (directive == ".ifb")),
            ".ifc" | ".ifnc" => Some(is_same()? == (directive == ".ifc")),
            _ => None,
        }
    }

    /// Runs a body in which `\name` stands for an argument.
    fn apply(&mut self, body: &[String], arguments: &[(&str, &str)], depth: u32) -> Result<()> {
        let (mut text, unique) = (String::new(), self.steps.to_string());
        for statement in body {
            let mut parts = statement.split('\\');
            text.extend(parts.next());
            for part in parts {
                let end = part.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(part.len());
                text.extend(match arguments.iter().find(|argument| argument.0 == &part[..end]) {
                    Some(argument) => [argument.1, &part[end..]],
                    None if part.starts_with("()") => ["", &part[2..]],
                    None if part.starts_with('@') => [&unique, &part[1..]],
                    None => ["\\", part],
                });
            }
            text.push('\n');
        }
        self.run(&statements(&text, self.comment), depth + 1)
    }

    fn call(&mut self, name: &str, text: &str, depth: u32) -> Result<()> {
        let (parameters, body) = self.macros[name].clone();
        let mut given = split_operands(text);
        if given.len() == 1 && parameters.len() > 1 {
            given = text.split_whitespace().collect();
        }
        if given.len() > parameters.len() || given.iter().any(|field| field.contains(['=', '"'])) {
            return Err(refuse(&format!("{name} {text}")));
        }
        let given = given.into_iter().chain(std::iter::repeat(""));
        let arguments: Vec<_> = (parameters.iter().zip(given))
            .map(|((name, default), value)| (&**name, if value.is_empty() { &**default } else { value }))
            .collect();
        self.apply(&body, &arguments, depth)
    }

    fn define(&mut self, head: &str, body: &[String]) {
        let mut words = head.split([',', ' ', '\t']).filter(|word| !word.is_empty());
        let name = words.next().unwrap_or_default().to_owned();
        let parameters = words.map(|word| word.split_once('=').unwrap_or((word.trim_end_matches(":req"), "")));
        let parameters = parameters.map(|(name, default)| (name.to_owned(), default.to_owned())).collect();
        self.macros.insert(name, (parameters, body.to_vec()));
    }

    fn run(&mut self, mut rest: &[String], depth: u32) -> Result<()> {
        while let Some(statement) = rest.split_off_first() {
            let (refused, (word, text)) = (|| refuse(statement), split_word(statement));
            self.steps += 1;
            if depth > MAX_DEPTH || self.steps > MAX_STATEMENTS || depth > 0 && statement.len() > MAX_STATEMENT_BYTES {
                return Err(refuse(word));
            }
            let mut body = |end| {
                let body;
                (body, rest) = split_block(rest, word, end).ok_or_else(refused)?;
                Result::Ok(body)
            };
            let assigned = match word {
                ".set" | ".equ" => text.split_once(','),
                _ => statement.split_once('=').filter(|sides| sides.0.trim().chars().all(is_name_letter)),
            };
            match word {
                ".macro" => self.define(text, body(".endm")?),
                ".purgem" => _ = self.macros.remove(text),
                ".rept" => {
                    let count = self.number(text).filter(|&count| count <= MAX_STATEMENTS as i64);
                    let (count, body) = (count.ok_or_else(refused)?, body(".endr")?);
                    (0..if body.is_empty() { 0 } else { count }).try_for_each(|_| self.run(body, depth + 1))?;
                }
                ".irp" => {
                    let (body, mut values) = (body(".endr")?, split_operands(text).into_iter());
                    let name = values.next().filter(|name| !name.contains(' ')).ok_or_else(refused)?;
                    values.try_for_each(|value| self.apply(body, &[(name, value)], depth))?;
                }
                _ if word.starts_with(".if") => {
                    let (holds, body) = (self.holds(word, text).ok_or_else(refused)?, body(".endif")?);
                    if split_block(body, word, ".elseif").is_some() {
                        return Err(refuse(".elseif"));
                    }
                    let (then, otherwise) = split_block(body, word, ".else").unwrap_or((body, &[]));
                    self.run(if holds { then } else { otherwise }, depth + 1)?;
                }
                _ if let Some((name, value)) = assigned => {
                    self.numbers.insert(name.trim().into(), self.number(value).ok_or_else(refused)?);
                }
                _ if self.macros.contains_key(word) => self.call(word, text, depth)?,
                _ if self.numbers.is_empty() || text.is_empty() => self.out.push(statement.clone()),
                _ => self.out.push(format!("{word} {}", self.with_numbers(text))),
            }
        }
        Ok(())
    }
}
