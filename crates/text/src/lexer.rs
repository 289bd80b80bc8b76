//! Tokens, for tools that look at text without parsing it.
//!
//! The lexer is the same for every dialect and never fails: each byte that is not white space belongs to exactly one
//! token, and a string that is never closed ends with its line.

use std::borrow::Cow;
use std::ops::Range;

use crate::scan::{comment_end, is_space, line_end, metadata_name_end, name_end, string_end};
pub use crate::scan::{is_name_byte, unescape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// `; ...` or `/* ... */`
    Comment,
    /// A keyword or the name of a primitive type.
    Word,
    /// `name:`, which starts a block or names a field.
    Label,
    Number,
    /// `"..."`; the `c` or `!` before one is a token of its own.
    String,
    /// `@name`
    Global,
    /// `%name`
    Local,
    /// `!name` or `!7`
    Metadata,
    /// `#7` or `#dbg_value`
    Hash,
    /// `$name`
    Comdat,
    /// `^7`
    Summary,
    Punctuation,
    /// Bytes that start no token, or a string that is never closed.
    Invalid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

impl Token {
    /// What the token spells, without its sigil, colon, quotes and escapes.
    pub fn name<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        use TokenKind::*;
        let bytes = &text[self.range.clone()];
        let bytes = match self.kind {
            Global | Local | Metadata | Hash | Comdat | Summary => &bytes[1..],
            Label => &bytes[..bytes.len() - 1],
            String => bytes,
            Comment | Word | Number | Punctuation | Invalid => return Cow::Borrowed(bytes),
        };
        unescape(if let [b'"', inside @ .., b'"'] = bytes { inside } else { bytes })
    }
}

/// An iterator over the tokens of a text.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    strings_span_lines: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self::starting_at(text, 0)
    }

    pub fn starting_at(text: &'a [u8], at: usize) -> Self {
        Self { text, at, strings_span_lines: true }
    }

    /// Ends every string with its line, so that a missing quote in a half-typed file spoils only that line.
    pub fn with_one_line_strings(self) -> Self {
        Self { strings_span_lines: false, ..self }
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    fn quoted(&self, kind: TokenKind, quote: usize) -> (TokenKind, usize) {
        let crosses_lines = |end: usize| line_end(&self.text[..end], quote) < end;
        match string_end(self.text, quote).filter(|&end| self.strings_span_lines || !crosses_lines(end)) {
            Some(end) if kind == TokenKind::String && self.byte(end) == b':' => (TokenKind::Label, end + 1),
            Some(end) => (kind, end),
            None => (TokenKind::Invalid, line_end(self.text, quote)),
        }
    }

    fn after_sigil(&self, kind: TokenKind, start: usize) -> (TokenKind, usize) {
        match self.byte(start) {
            b'"' => self.quoted(kind, start),
            byte if is_name_byte(byte) => (kind, name_end(self.text, start)),
            _ => (TokenKind::Invalid, start),
        }
    }

    fn unquoted(&self, start: usize) -> (TokenKind, usize) {
        let end = name_end(self.text, start + 1);
        match self.text[start..end] {
            _ if self.byte(end) == b':' => (TokenKind::Label, end + 1),
            [b'$', ..] => self.after_sigil(TokenKind::Comdat, start + 1),
            [b'.', b'.', b'.'] => (TokenKind::Punctuation, end),
            [b'0'..=b'9' | b'-' | b'+', .., b'e' | b'E'] if self.byte(end) == b'+' => {
                (TokenKind::Number, name_end(self.text, end + 1))
            }
            [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..] | [b'u' | b's', b'0', b'x', ..] => {
                (TokenKind::Number, end)
            }
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (TokenKind::Word, end),
            _ => (TokenKind::Invalid, end),
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let start = self.at + self.text.get(self.at..)?.iter().position(|&byte| !is_space(byte))?;
        let next = start + 1;
        let (kind, end) = match self.text[start] {
            b';' | b'/' => match comment_end(self.text, start) {
                Some(end) => (TokenKind::Comment, end),
                None if self.byte(next) == b'*' => (TokenKind::Invalid, self.text.len()),
                None => (TokenKind::Invalid, next),
            },
            b'"' => self.quoted(TokenKind::String, start),
            b'@' => self.after_sigil(TokenKind::Global, next),
            b'%' => self.after_sigil(TokenKind::Local, next),
            b'#' => self.after_sigil(TokenKind::Hash, next),
            b'^' => self.after_sigil(TokenKind::Summary, next),
            b'!' => match metadata_name_end(self.text, next) {
                end if end > next => (TokenKind::Metadata, end),
                _ => (TokenKind::Punctuation, next),
            },
            b'=' | b',' | b'*' | b'|' | b':' | b'\\' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' => {
                (TokenKind::Punctuation, next)
            }
            byte if is_name_byte(byte) || byte == b'+' => self.unquoted(start),
            _ => (TokenKind::Invalid, next + self.text[next..].iter().take_while(|byte| !byte.is_ascii()).count()),
        };
        self.at = end;
        Some(Token { kind, range: start..end })
    }
}

#[cfg(test)]
mod tests {
    use super::TokenKind::*;
    use super::*;

    fn tokens(text: &str) -> Vec<(TokenKind, &str)> {
        Lexer::new(text.as_bytes()).with_one_line_strings().map(|token| (token.kind, &text[token.range])).collect()
    }

    #[test]
    fn a_line_splits_into_its_tokens() {
        let expected = [
            (Label, "a.b:"),
            (Local, "%\"x y\""),
            (Punctuation, "="),
            (Word, "fneg"),
            (Number, "-1.0e+5"),
            (Metadata, "!dbg"),
            (Hash, "#0"),
            (Comdat, "$c"),
            (Comment, "; @no"),
        ];
        assert_eq!(tokens("a.b: %\"x y\" = fneg -1.0e+5 !dbg #0 $c ; @no"), expected);
    }

    #[test]
    fn broken_text_spoils_only_itself() {
        let expected = [(Invalid, "\"open"), (Invalid, "é"), (Invalid, "%"), (Global, "@f"), (String, "\"s\"")];
        assert_eq!(tokens("\"open\né % @f \"s\""), expected);
    }

    #[test]
    fn a_name_loses_its_quotes_and_escapes() {
        let text = br#"@"a\41""#;
        assert_eq!(*Lexer::new(text).next().unwrap().name(text), *b"aA");
    }
}
