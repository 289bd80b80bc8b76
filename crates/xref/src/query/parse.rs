//! The syntax of queries. `site/search.js` reads the same one.
//!
//! ```text
//! any  = all ("OR" all)*
//! all  = not ("AND"? not)*
//! not  = "NOT" not | "(" any ")" | term
//! term = (field ":")? sigil? (run | '"' text '"')
//! ```

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};

use super::{Expression, Pattern, Query, Term};
use crate::source::Field;
use crate::words;

const MAX_DEPTH: usize = 64;

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Query> {
        let mut parser = Parser { tokens: split(text)?, terms: Vec::new() };
        parser.tokens.reverse();
        let root = parser.any(0)?;
        ensure!(parser.tokens.is_empty(), "the query has a ')' without a '('");
        Ok(Query { terms: parser.terms, root })
    }
}

/// Parentheses, and what stands between them and spaces. Neither counts inside quotes.
fn split(text: &str) -> Result<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let mut is_quoted = false;
        let end = rest.find(|letter: char| {
            is_quoted ^= letter == '"';
            !is_quoted && (letter.is_whitespace() || "()".contains(letter))
        });
        ensure!(!is_quoted, "the query has an unclosed quote");
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()).max(1));
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

struct Parser<'a> {
    /// The next is the last.
    tokens: Vec<&'a str>,
    terms: Vec<Term>,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Expression> {
        let mut parts = vec![self.all(depth)?];
        while self.eat("OR") {
            parts.push(self.all(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::Any(parts) })
    }

    fn all(&mut self, depth: usize) -> Result<Expression> {
        let mut parts = vec![self.not(depth)?];
        while self.eat("AND") || !matches!(self.tokens.last(), None | Some(&"OR" | &")")) {
            parts.push(self.not(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::All(parts) })
    }

    fn not(&mut self, depth: usize) -> Result<Expression> {
        ensure!(depth < MAX_DEPTH, "the query nests deeper than {MAX_DEPTH} levels");
        match self.tokens.pop().context("the query ends where a term such as refs:NAME should be")? {
            "NOT" => Ok(Expression::Not(Box::new(self.not(depth + 1)?))),
            "(" => {
                let inner = self.any(depth + 1)?;
                ensure!(self.eat(")"), "the query has a '(' without a ')'");
                Ok(inner)
            }
            token @ ("AND" | "OR" | ")") => bail!("the query has '{token}' where a term such as refs:NAME should be"),
            token => {
                self.terms.push(term(token)?);
                Ok(Expression::Term(self.terms.len() - 1))
            }
        }
    }
}

fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

fn term(token: &str) -> Result<Term> {
    let is_field = |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let (name, value) = match token.split_once(':').filter(|(name, _)| is_field(name)) {
        Some(parts) => parts,
        None if token.starts_with(['@', '%', '!', '#', '$']) => ("refs", token),
        None => ("full", token),
    };
    let field = Field::ALL.into_iter().find(|field| field.name() == name);
    if field.is_none() && name != "path" {
        bail!("'{name}:' is no field; there are {}: and path:", Field::ALL.map(Field::name).join(":, "));
    }
    ensure!(!value.is_empty(), "'{token}' needs a name right after the colon");
    match field {
        None => Ok(Term::Path(Pattern::with_stars(unquoted(value).unwrap_or(value).as_bytes()).anywhere())),
        Some(Field::Full) => phrase(value),
        Some(field) => {
            let sigil = value.bytes().next().filter(|first| b"@%!#$".contains(first));
            let name = &value[usize::from(sigil.is_some())..];
            ensure!(!name.is_empty(), "'{token}' needs a name after the sigil; '*' stands for any");
            let literal = unquoted(name).map(|name| Pattern::literal(&irkit_text::lexer::unescape(name.as_bytes())));
            Ok(Term::Name { field, sigil, pattern: literal.unwrap_or_else(|| Pattern::with_stars(name.as_bytes())) })
        }
    }
}

/// Between quotes a star is punctuation, as in `"i8* null"`; elsewhere it is part of a word.
fn phrase(value: &str) -> Result<Term> {
    let letters = unquoted(value).map_or_else(|| value.replace('*', "_"), |_| value.to_owned());
    let pattern = |word| Pattern::with_stars(&words::fold(&value.as_bytes()[word]));
    let patterns: Vec<Pattern> = words::words(letters.as_bytes()).map(pattern).collect();
    ensure!(!patterns.is_empty(), "'{value}' holds no word; a word is letters, digits and '_'");
    Ok(Term::Phrase(patterns))
}
