//! The Python expressions that configurations commonly use. `None` means that one is not among them.

use std::path::{Path, PathBuf};

use super::Scope;
use super::tokens::{self, Token};

const MAX_DEPTH: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    None,
    Flag(bool),
    Number(u64),
    Text(String),
    /// Also a tuple or a set.
    List(Vec<Value>),
    /// An instance of `ShTest`.
    ShellFormat {
        is_internal: bool,
    },
}

impl Value {
    pub fn path(path: &Path) -> Self {
        Self::Text(path.to_string_lossy().into_owned())
    }

    pub fn list<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        Self::List(texts.into_iter().cloned().map(Self::Text).collect())
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            other => !matches!(other, Self::None | Self::Flag(false) | Self::Number(0)),
        }
    }

    pub fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn items(self) -> Option<Vec<Self>> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn texts(self) -> Option<Vec<String>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => Some(Self::Text(left + &right)),
            (Self::List(left), Self::List(right)) => Some(Self::List([left, right].concat())),
            _ => None,
        }
    }

    fn contains(&self, item: &Self) -> Option<bool> {
        match (self, item) {
            (Self::Text(whole), Self::Text(part)) => Some(whole.contains(part)),
            (Self::List(items), _) => Some(items.contains(item)),
            _ => None,
        }
    }
}

/// The value of the expression that is all of `tokens`.
pub fn evaluate(tokens: &[Token], scope: &Scope) -> Option<Value> {
    let mut parser = Parser { rest: tokens, scope, depth: 0 };
    parser.expression().filter(|_| parser.rest.is_empty())
}

/// The values in `tokens`, which are what follows the `(` of a call.
pub fn arguments(tokens: &[Token], scope: &Scope) -> Option<Vec<Value>> {
    let mut parser = Parser { rest: tokens, scope, depth: 0 };
    parser.items(')').filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a [Token],
    scope: &'a Scope<'a>,
    depth: usize,
}

impl Parser<'_> {
    fn sign(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(&[Token::Sign(sign)]).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(&[Token::Word(word.into())]).map(|rest| self.rest = rest).is_some()
    }

    fn expression(&mut self) -> Option<Value> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let mut value = self.conjunction()?;
        while self.word("or") {
            let other = self.conjunction()?;
            value = if value.is_true() { value } else { other };
        }
        self.depth -= 1;
        Some(value)
    }

    fn conjunction(&mut self) -> Option<Value> {
        let mut value = self.comparison()?;
        while self.word("and") {
            let other = self.comparison()?;
            value = if value.is_true() { other } else { value };
        }
        Some(value)
    }

    fn comparison(&mut self) -> Option<Value> {
        let is_negated = self.word("not");
        let left = self.sum()?;
        let is_inverted = self.word("not") || self.sign('!');
        let value = if self.word("in") {
            Value::Flag(self.sum()?.contains(&left)? != is_inverted)
        } else if self.sign('=') && (is_inverted || self.sign('=')) {
            Value::Flag((left == self.sum()?) != is_inverted)
        } else {
            left
        };
        Some(if is_negated { Value::Flag(!value.is_true()) } else { value })
    }

    fn sum(&mut self) -> Option<Value> {
        let mut value = self.formatted()?;
        while self.sign('+') {
            value = value.plus(self.formatted()?)?;
        }
        Some(value)
    }

    fn formatted(&mut self) -> Option<Value> {
        let value = self.primary()?;
        if self.sign('%') {
            let values = self.primary()?;
            let texts = values.text().map(|text| vec![text]).or_else(|| values.texts())?;
            let filled = fill(&value.text()?.replace("%%", "\0"), "%s", texts)?;
            return Some(Value::Text(filled.replace('\0', "%")));
        }
        if self.word(".format") && self.sign('(') {
            return fill(&value.text()?, "{}", Value::List(self.items(')')?).texts()?).map(Value::Text);
        }
        if self.word(".join") && self.sign('(') {
            return Some(Value::Text(self.items(')')?.pop()?.texts()?.join(&value.text()?)));
        }
        Some(value)
    }

    /// Values up to `close`. The two keyword arguments that are known come in their own places.
    fn items(&mut self, close: char) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        while !self.sign(close) {
            if let [Token::Word(name), Token::Sign('='), rest @ ..] = self.rest
                && matches!((&**name, items.len()), ("execute_external", 0) | ("append_path", 2))
                && rest.first() != Some(&Token::Sign('='))
            {
                self.rest = rest;
            }
            items.push(self.expression()?);
            if !self.sign(',') {
                return self.sign(close).then_some(items);
            }
        }
        Some(items)
    }

    fn primary(&mut self) -> Option<Value> {
        match self.rest.split_off_first()? {
            Token::Text(text) => self.continued(text.clone()),
            Token::Template(template) => self.continued(self.interpolate(template)?),
            Token::Sign('[') => self.items(']').map(Value::List),
            Token::Sign('{') => self.items('}').map(Value::List),
            Token::Sign('(') => {
                let start = self.rest;
                let mut items = self.items(')')?;
                let has_last_comma = start[..start.len() - self.rest.len() - 1].ends_with(&[Token::Sign(',')]);
                if items.len() == 1 && !has_last_comma { items.pop() } else { Some(Value::List(items)) }
            }
            Token::Sign(_) => None,
            Token::Word(name) if self.sign('(') => call(name, self.items(')')?, self.scope),
            Token::Word(name) if self.sign('[') => {
                self.scope.entry(name, &self.items(']')?.pop()?.text()?)?.map(Value::Text)
            }
            Token::Word(name) => name.parse().ok().map(Value::Number).or_else(|| self.scope.get(name)),
        }
    }

    /// Adjacent strings are one.
    fn continued(&mut self, mut text: String) -> Option<Value> {
        while let [Token::Text(more), rest @ ..] = self.rest {
            text += more;
            self.rest = rest;
        }
        Some(Value::Text(text))
    }

    fn interpolate(&self, template: &str) -> Option<String> {
        let (mut result, mut rest) = (String::new(), template);
        while let Some(brace) = rest.find(['{', '}']) {
            result += &rest[..brace];
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                result += &rest[..1];
                rest = &rest[2..];
            } else {
                let (code, after) = rest[1..].split_once('}')?;
                result += &evaluate(&tokens::statements(code).pop()?.tokens, self.scope)?.text()?;
                rest = after;
            }
        }
        Some(result + rest)
    }
}

/// Puts one of `texts` into each `hole`.
fn fill(template: &str, hole: &str, texts: Vec<String>) -> Option<String> {
    let pieces: Vec<&str> = template.split(hole).collect();
    let fillings = texts.iter().map(String::as_str).chain([""]);
    (pieces.len() == texts.len() + 1)
        .then(|| pieces.iter().zip(fillings).flat_map(|(piece, text)| [*piece, text]).collect())
}

fn call(name: &str, arguments: Vec<Value>, scope: &Scope) -> Option<Value> {
    Some(match (name, arguments.as_slice()) {
        ("lit.formats.ShTest" | "ShTest", [] | [_]) => {
            Value::ShellFormat { is_internal: !arguments.iter().any(Value::is_true) }
        }
        ("set" | "list" | "tuple" | "frozenset", []) => Value::List(Vec::new()),
        ("set" | "list" | "tuple" | "frozenset", [list @ Value::List(_)]) => list.clone(),
        ("str", [value]) => Value::Text(value.text()?),
        ("os.path.join", _) => Value::path(&Value::List(arguments).texts()?.iter().collect::<PathBuf>()),
        ("os.path.dirname", [Value::Text(path)]) => Value::path(Path::new(path).parent()?),
        ("os.path.basename", [Value::Text(path)]) => Value::path(Path::new(path).file_name()?.as_ref()),
        ("os.path.abspath", [Value::Text(path)]) if !path.contains("..") => {
            Value::path(&std::path::absolute(path).ok()?)
        }
        ("os.path.realpath", [Value::Text(path)]) => Value::path(&std::fs::canonicalize(path).ok()?),
        ("os.path.exists", [Value::Text(path)]) => Value::Flag(Path::new(path).exists()),
        ("os.pathsep.join" | "os.path.pathsep.join", [list]) => Value::Text(list.clone().texts()?.join(":")),
        ("shutil.which" | "lit.util.which", [Value::Text(program)]) => {
            which::which(program).map_or(Value::None, |path| Value::path(&path))
        }
        (_, [Value::Text(key), default @ ..]) => {
            let table = if name == "os.getenv" { "os.environ" } else { name.strip_suffix(".get")? };
            scope.entry(table, key)?.map_or(default.first().cloned().unwrap_or(Value::None), Value::Text)
        }
        _ => return None,
    })
}
