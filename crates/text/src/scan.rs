//! Byte-level scanning, on which both the lexer and the parser stand.
//!
//! The parser has no token stream: it asks a [`Cursor`] whether what it expects comes next. A cursor always rests on
//! the first byte of a token, or at the end.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memmem, memrchr2};

use crate::chunk::{leading_digits, name_length, places_of};

const NAME: u8 = 1;
const SPACE: u8 = 2;
const COMMENT: u8 = 4;
const COLON: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'$' | b'.' | b'_' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | 0x0b | 0x0c => SPACE,
            b';' | b'/' => COMMENT,
            b':' => COLON,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
fn has_class(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// Whether a byte can be part of a name without quotes.
#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    has_class(byte, NAME)
}

pub fn is_space(byte: u8) -> bool {
    has_class(byte, SPACE)
}

/// Where the run of name bytes that starts at `at` ends.
#[inline(always)]
pub fn name_end(text: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
        let length = name_length(chunk);
        at += length;
        if length < chunk.len() {
            return at;
        }
    }
    while text.get(at).is_some_and(|&byte| is_name_byte(byte)) {
        at += 1;
    }
    at
}

#[inline]
pub fn line_end(text: &[u8], mut at: usize) -> usize {
    // Most lines end before a call of `memchr2` would pay off.
    while let Some(chunk) = text[at..].first_chunk() {
        match places_of(chunk, b'\n') | places_of(chunk, b'\r') {
            0 => at += chunk.len(),
            breaks => return at + breaks.trailing_zeros() as usize,
        }
    }
    memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// Where the comment that starts at `at` ends, if a whole one starts there.
#[inline]
pub fn comment_end(text: &[u8], at: usize) -> Option<usize> {
    match text.get(at..)? {
        [b';', ..] => Some(line_end(text, at)),
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|length| at + length + 4),
        _ => None,
    }
}

/// Where the string whose opening quote is at `at` ends. A quote inside one is always written `\22`.
#[inline]
pub fn string_end(text: &[u8], at: usize) -> Option<usize> {
    memchr(b'"', &text[at + 1..]).map(|length| at + length + 2)
}

/// Where the group that the bracket at `start` opens ends. The answer is exact however the text is laid out.
///
/// Only brackets of the same kind and quotes are searched for. No quote lies between two finds, so a find is in a
/// comment exactly if a `;` stands between it and both the previous find and the start of its line.
pub fn group_end(text: &[u8], start: usize, close: u8) -> Option<usize> {
    let open = text[start];
    let (mut at, mut depth) = (start + 1, 1usize);
    while depth > 0 {
        let found = at + memchr3(open, close, b'"', &text[at..])?;
        let skipped = &text[at..found];
        if memchr(b'/', skipped).is_some() {
            at = next_outside_comments(text, at, [open, close, b'"'])?;
        } else if memchr(b';', &skipped[memrchr2(b'\n', b'\r', skipped).unwrap_or(0)..]).is_some() {
            at = line_end(text, found);
            continue;
        } else {
            at = found;
        }
        if text[at] == b'"' {
            at = string_end(text, at)?;
        } else {
            depth = if text[at] == open { depth + 1 } else { depth - 1 };
            at += 1;
        }
    }
    Some(at)
}

#[cold]
fn next_outside_comments(text: &[u8], mut at: usize, wanted: [u8; 3]) -> Option<usize> {
    while !wanted.contains(text.get(at)?) {
        at = if text[at..].starts_with(b"/*") {
            comment_end(text, at)?
        } else {
            comment_end(text, at).unwrap_or(at + 1)
        };
    }
    Some(at)
}

/// The bytes that the inside of a string or of a quoted name stands for. A line break is one byte however it was saved.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr2(b'\\', b'\r', raw).is_none() {
        return Cow::Borrowed(raw);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    loop {
        let (byte, length) = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\r', b'\n', ..] => (b'\n', 2),
            [b'\\', high, low, ..] => {
                digit(high).zip(digit(low)).map_or((b'\\', 1), |(high, low)| (high << 4 | low, 3))
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// What follows a sigil such as `%` or `@`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(out),
            Name::Text(text) => String::from_utf8_lossy(text).fmt(out),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    /// A cursor on the first token at or after `at`.
    pub fn new(text: &'a [u8], at: usize) -> Self {
        let mut cursor = Self { text, at };
        cursor.move_to(at);
        cursor
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The byte at a position, or zero past the end.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// The byte after the next one.
    #[inline(always)]
    pub fn peek_second(&self) -> u8 {
        self.byte(self.at + 1)
    }

    /// Moves to the first token at or after `at`.
    #[inline(always)]
    pub fn move_to(&mut self, mut at: usize) {
        let mut next = self.byte(at);
        if next == b' ' {
            at += 1;
            next = self.byte(at);
        }
        if has_class(next, SPACE | COMMENT) {
            at = match self.text.get(at..at + 4) {
                Some(&[b'\n', b' ', b' ', first]) if !has_class(first, SPACE | COMMENT) => at + 3,
                _ => skip_blanks(self.text, at),
            };
        }
        self.at = at;
    }

    /// Consumes these very bytes, spaces included, if a token follows them at once. It lets the layout that LLVM prints
    /// be read several tokens at a time; the caller must be ready for any other.
    #[inline(always)]
    pub fn eat_exact(&mut self, bytes: &str) -> bool {
        let found = match self.text.get(self.at..self.at + bytes.len() + 1) {
            Some([start @ .., next]) => start == bytes.as_bytes() && !has_class(*next, SPACE | COMMENT),
            _ => false,
        };
        if found {
            self.at += bytes.len();
        }
        found
    }

    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.move_to(self.at + length);
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    /// Whether this keyword is next, and is not the start of a longer word or of a label.
    #[inline(always)]
    pub fn sees(&self, word: &str) -> bool {
        let end = self.at + word.len();
        self.text.get(self.at..end) == Some(word.as_bytes()) && !has_class(self.byte(end), NAME | COLON)
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.sees(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    /// The keyword or number that is next. Empty before anything else, a label included.
    #[inline(always)]
    pub fn word(&self) -> &'a [u8] {
        let end = name_end(self.text, self.at);
        if self.byte(end) == b':' { &[] } else { self.text.get(self.at..end).unwrap_or_default() }
    }

    /// Consumes the next word if `meaning` knows it.
    #[inline(always)]
    pub fn eat_known<T>(&mut self, meaning: impl FnOnce(&'a [u8]) -> Option<T>) -> Option<T> {
        let word = self.word();
        let known = meaning(word).filter(|_| !word.is_empty())?;
        self.advance(word.len());
        Some(known)
    }

    /// Consumes `word:`, as it stands before a field.
    pub fn eat_field_name(&mut self) -> Option<&'a [u8]> {
        let (start, end) = (self.at, name_end(self.text, self.at));
        (end > start && self.byte(end) == b':').then(|| {
            self.move_to(end + 1);
            &self.text[start..end]
        })
    }

    /// The decimal number at a position and its end, unless there is none or it needs more than 64 bits.
    #[inline(always)]
    pub fn digits(&self, start: usize) -> Option<(u64, usize)> {
        match self.few_digits(start) {
            Some((value, end)) => Some((value.into(), end)),
            None if self.byte(start).is_ascii_digit() => self.many_digits(start),
            None => None,
        }
    }

    /// Like [`digits`](Self::digits), for a number of at most seven.
    #[inline(always)]
    pub fn few_digits(&self, start: usize) -> Option<(u32, usize)> {
        let (number, length) = leading_digits(*self.text.get(start..)?.first_chunk()?)?;
        Some((number, start + length))
    }

    #[cold]
    fn many_digits(&self, start: usize) -> Option<(u64, usize)> {
        let end = start + self.text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some((str::from_utf8(self.text.get(start..end)?).ok()?.parse().ok()?, end))
    }

    #[inline(always)]
    pub fn eat_number(&mut self) -> Option<u64> {
        let (value, end) = self.digits(self.at)?;
        self.move_to(end);
        Some(value)
    }

    /// Consumes a string, and gives its bytes.
    pub fn eat_string(&mut self) -> Option<Cow<'a, [u8]>> {
        let start = self.at;
        let end = (self.peek() == b'"').then(|| string_end(self.text, start))??;
        self.move_to(end);
        Some(unescape(&self.text[start + 1..end - 1]))
    }

    /// The name that starts at a position, and its end.
    #[inline]
    pub fn name_at(&self, start: usize) -> Option<(Name<'a>, usize)> {
        match self.byte(start) {
            b'0'..=b'9' => {
                let (number, end) = self.digits(start)?;
                Some((Name::Number(number.try_into().ok()?), end))
            }
            b'"' => {
                let end = string_end(self.text, start)?;
                Some((Name::Text(unescape(&self.text[start + 1..end - 1])), end))
            }
            _ => {
                let end = name_end(self.text, start);
                (end > start).then(|| (Name::Text(Cow::Borrowed(&self.text[start..end])), end))
            }
        }
    }

    /// Consumes the sigil that is next and the name after it.
    #[inline]
    pub fn eat_name(&mut self) -> Option<Name<'a>> {
        let (name, end) = self.name_at(self.at + 1)?;
        self.move_to(end);
        Some(name)
    }

    /// Consumes `!name`, in which bytes are escaped without quotes.
    pub fn eat_metadata_name(&mut self) -> Option<Cow<'a, [u8]>> {
        let start = self.at + 1;
        let end = metadata_name_end(self.text, start);
        (self.peek() == b'!' && end > start && !self.byte(start).is_ascii_digit()).then(|| {
            self.move_to(end);
            unescape(&self.text[start..end])
        })
    }
}

pub fn metadata_name_end(text: &[u8], start: usize) -> usize {
    let mut end = name_end(text, start);
    while text.get(end) == Some(&b'\\') {
        end = name_end(text, end + 1);
    }
    end
}

#[inline(never)]
fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = text.get(at) {
        if byte == b' ' {
            // Labels are padded to their comment with some forty spaces.
            at += text[at..].first_chunk().map_or(1, |chunk| places_of(chunk, b' ').trailing_ones() as usize);
        } else if is_space(byte) {
            at += 1;
        } else if byte == b';' {
            at = line_end(text, at);
        } else if let Some(end) = has_class(byte, COMMENT).then(|| comment_end(text, at)).flatten() {
            at = end;
        } else {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_ends_at_its_own_bracket() {
        for group in ["{}", "{ {a} }", "{ ; }\n}", "{ \"}\" }", "{ \";\" }", "{ ; \"\n }", "{ /* } ; */ }", "{ ; /*\n}"]
        {
            let text = format!("{group} }} \" */");
            assert_eq!(group_end(text.as_bytes(), 0, b'}'), Some(group.len()), "{group}");
        }
        assert_eq!(group_end(b"{ {} ; }", 0, b'}'), None);
    }

    #[test]
    fn escapes_stand_for_bytes() {
        assert_eq!(*unescape(br"a\00\5C\\\zz"), *b"a\0\\\\\\zz");
    }

    #[test]
    fn a_keyword_is_neither_a_label_nor_a_prefix() {
        let sees = |text: &str| Cursor::new(text.as_bytes(), 0).sees("cold");
        assert_eq!([" cold", "cold:", "coldcc", "cold.1:"].map(sees), [true, false, false, false]);
    }

    #[test]
    fn names_and_numbers_end_at_the_first_other_byte() {
        for (length, byte) in (1..20).flat_map(|length| (0..=255).map(move |byte| (length, byte))) {
            let digits = &"1234567890123456789"[..length];
            let text = [digits.as_bytes(), &[byte], &[b' '; 20]].concat();
            assert_eq!(name_end(&text, 0), length + usize::from(is_name_byte(byte)));
            if !byte.is_ascii_digit() {
                assert_eq!(Cursor::new(&text, 0).digits(0), Some((digits.parse().unwrap(), length)));
            }
        }
    }

    #[test]
    fn a_number_has_at_most_64_bits() {
        assert_eq!(Cursor::new(b"18446744073709551615", 0).eat_number(), Some(u64::MAX));
        assert_eq!(Cursor::new(b"18446744073709551616", 0).eat_number(), None);
    }
}
