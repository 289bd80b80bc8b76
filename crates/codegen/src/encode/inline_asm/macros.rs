//! What an assembler does to its statements before it assembles them: macros, repetitions, conditions and named numbers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::data::{read_file, split_string};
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

/// How much of a module's assembly a text is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// The module's own, which comes first.
    Module,
    /// One in a function. What the others have defined is not known.
    Statement,
}

struct Expander {
    comment: char,
    extent: Extent,
    /// The labels and aliases so far.
    defined: FxHashSet<String>,
    /// The names that `.local` has listed.
    locals: FxHashSet<String>,
    out: Vec<String>,
    macros: FxHashMap<String, (Parameters, Vec<String>)>,
    numbers: FxHashMap<String, i64>,
    steps: usize,
}

/// The statements of a text, with nothing left to expand but an `.ifndef` around the definition of its own name, which
/// asks for just one copy in the module.
pub(crate) fn expand(text: &str, comment: char, extent: Extent) -> Result<Vec<String>> {
    let (macros, numbers, defined, locals) = Default::default();
    let mut expander = Expander { comment, extent, defined, locals, out: Vec::new(), macros, numbers, steps: 0 };
    expander.run(&statements(text, comment), 0)?;
    Ok(expander.out)
}

/// The statements before the next `end` that belongs to no inner block, and those after it.
fn split_block<'a>(all: &'a [String], start: &str, end: &str) -> Option<(&'a [String], &'a [String])> {
    let (opens, closes): (&[&str], _) = match start {
        ".macro" => (&[".macro"], ".endm"),
        ".rept" | ".irp" | ".irpc" => (&[".rept", ".irp"], ".endr"),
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
            ".iflt" => Some(self.number(text)? < 0),
            ".ifle" => Some(self.number(text)? <= 0),
            ".ifgt" => Some(self.number(text)? > 0),
            ".ifge" => Some(self.number(text)? >= 0),
            ".ifdef" | ".ifndef" | ".ifnotdef" => {
                let is_defined = self.numbers.contains_key(text) || self.defined.contains(text);
                (is_defined || self.extent == Extent::Module).then_some(is_defined == (directive == ".ifdef"))
            }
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

    /// Runs the first arm of a condition that holds. `body` has them all.
    fn choose(&mut self, directive: &str, text: &str, body: &[String], depth: u32) -> Option<Result<()>> {
        let (mut holds, mut rest) = (self.holds(directive, text), body);
        if holds.is_none() && directive == ".ifndef" && body.contains(&format!("{text}:")) {
            self.out.push(format!(".ifndef {text}"));
            return Some(self.run(body, depth).map(|()| self.out.push(".endif".into())));
        }
        while let Some((arm, after)) = split_block(rest, directive, ".elseif") {
            if holds? {
                return Some(self.run(arm, depth));
            }
            (holds, rest) = (self.holds(".if", split_word(&rest[arm.len()]).1), after);
        }
        let (then, otherwise) = split_block(rest, directive, ".else").unwrap_or((rest, &[]));
        Some(self.run(if holds? { then } else { otherwise }, depth))
    }

    fn assign(&mut self, name: &str, value: &str) {
        match self.number(value) {
            Some(number) => _ = self.numbers.insert(name.into(), number),
            None => {
                self.defined.insert(name.into());
                self.out.push(if value == "." {
                    format!("{name}:")
                } else {
                    format!(".set {name}, {}", self.with_numbers(value))
                });
            }
        }
    }

    /// A local common symbol is room in `.bss`.
    fn reserve(&mut self, operands: &[&str], depth: u32) -> Option<Result<()>> {
        let (name, size, align) = (operands.first()?, operands.get(1)?, operands.get(2).unwrap_or(&"1"));
        let text = format!(
            ".pushsection .bss; .balign {align}; .type {name}, %object; .size {name}, {size}; {name}: .zero {size}; .popsection"
        );
        Some(self.run(&statements(&text, self.comment), depth))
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
                ".set" | ".equ" | ".equiv" => text.split_once(','),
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
                ".irpc" => {
                    let (body, (name, letters)) = (body(".endr")?, text.split_once(',').ok_or_else(refused)?);
                    let mut letters = letters.trim().split_inclusive(|_| true);
                    letters.try_for_each(|letter| self.apply(body, &[(name.trim(), letter)], depth))?;
                }
                ".include" => {
                    let included = split_string(text).and_then(|(name, _)| read_file(name)).ok_or_else(refused)?;
                    self.run(&statements(&String::from_utf8_lossy(&included), self.comment), depth + 1)?;
                }
                ".local" => self.locals.extend(split_operands(text).into_iter().map(str::to_owned)),
                ".lcomm" | ".comm"
                    if word == ".lcomm"
                        || text.split(',').next().is_some_and(|name| self.locals.contains(name.trim())) =>
                {
                    self.reserve(&split_operands(text), depth + 1).ok_or_else(refused)??
                }
                _ if word.starts_with(".if") => {
                    self.choose(word, text, body(".endif")?, depth + 1).ok_or_else(refused)??
                }
                _ if let Some((name, value)) = assigned => self.assign(name.trim(), value.trim()),
                _ if let Some(label) = statement.strip_suffix(':') => {
                    self.defined.insert(label.into());
                    self.out.push(statement.clone());
                }
                _ if self.macros.contains_key(word) => self.call(word, text, depth)?,
                _ if self.numbers.is_empty() || text.is_empty() => self.out.push(statement.clone()),
                _ => self.out.push(format!("{word} {}", self.with_numbers(text))),
            }
        }
        Ok(())
    }
}
