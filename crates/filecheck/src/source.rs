//! Named texts, spans of them, and messages that point into them.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::Write;
use std::ops::Range;

use anstyle::{AnsiColor, Style};

pub struct Source {
    pub name: String,
    pub text: Vec<u8>,
    newlines: OnceCell<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), text: text.into(), newlines: OnceCell::new() }
    }

    pub fn span(&self, range: Range<usize>) -> Span<'_> {
        Span { source: self, start: range.start, end: range.end }
    }

    pub fn point(&self, offset: usize) -> Span<'_> {
        self.span(offset..offset)
    }

    /// Both count from 1.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let newlines = self.newlines.get_or_init(|| memchr::memchr_iter(b'\n', &self.text).collect());
        let line = newlines.partition_point(|&newline| newline < offset);
        let line_start = line.checked_sub(1).map_or(0, |previous| newlines[previous] + 1);
        (line + 1, offset - line_start + 1)
    }
}

/// Turns `\r\n` into `\n` and, unless `strict`, each run of spaces and tabs into one space.
pub fn canonicalize(text: &mut Vec<u8>, strict: bool) {
    if memchr::memchr(b'\r', text).is_some() {
        let mut kept = 0;
        for index in 0..text.len() {
            let is_dropped = text[index] == b'\r' && text.get(index + 1) == Some(&b'\n');
            text[kept] = text[index];
            kept += usize::from(!is_dropped);
        }
        text.truncate(kept);
    }
    if strict {
        return;
    }
    // Without branches, as blanks come too irregularly to predict.
    let (bytes, mut kept, mut after_blank) = (text.as_mut_slice(), 0, false);
    for index in 0..bytes.len() {
        let byte = if bytes[index] == b'\t' { b' ' } else { bytes[index] };
        let is_blank = byte == b' ';
        bytes[kept] = byte;
        kept += usize::from(!(is_blank & after_blank));
        after_blank = is_blank;
    }
    text.truncate(kept);
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// A part of a source. The parsers use it as a cursor, by taking from its front.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub source: &'a Source,
    pub start: usize,
    pub end: usize,
}

impl<'a> Span<'a> {
    pub fn bytes(self) -> &'a [u8] {
        &self.source.text[self.start..self.end]
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn first(self) -> Option<u8> {
        self.bytes().first().copied()
    }

    pub fn starts_with(self, text: &str) -> bool {
        self.bytes().starts_with(text.as_bytes())
    }

    pub fn find(self, byte: u8) -> Option<usize> {
        memchr::memchr(byte, self.bytes())
    }

    /// The empty span at the start.
    pub fn point(self) -> Self {
        Self { end: self.start, ..self }
    }

    /// What lies between the start of this span and the start of `rest`.
    pub fn until(self, rest: Self) -> Self {
        Self { end: rest.start, ..self }
    }

    pub fn take(&mut self, length: usize) -> Self {
        let front = Self { end: self.start + length, ..*self };
        self.start += length;
        front
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Self {
        self.take(self.bytes().iter().take_while(|&&byte| wanted(byte)).count())
    }

    /// Takes what comes before the first `separator`, and drops the separator.
    pub fn take_before(&mut self, separator: u8) -> Option<Self> {
        let front = self.take(self.find(separator)?);
        self.take(1);
        Some(front)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.starts_with(text);
        if found {
            self.start += text.len();
        }
        found
    }

    pub fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    pub fn trim_end(self) -> Self {
        Self { end: self.end - self.bytes().iter().rev().take_while(|&&byte| is_blank(byte)).count(), ..self }
    }

    pub fn error(self, message: impl Into<String>) -> Error<'a> {
        Error { at: Some(self), message: message.into() }
    }
}

impl Display for Span<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        String::from_utf8_lossy(self.bytes()).fmt(formatter)
    }
}

pub struct Error<'a> {
    pub at: Option<Span<'a>>,
    pub message: String,
}

pub type Parsed<'a, T> = Result<T, Error<'a>>;

#[derive(Clone, Copy)]
pub enum Severity {
    Error,
    Remark,
    Note,
}

/// The text for standard error.
pub struct Messages {
    text: Vec<u8>,
    color: bool,
}

impl Messages {
    pub fn new(color: bool) -> Self {
        Self { text: Vec::new(), color }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.text
    }

    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        self.text.extend_from_slice(bytes.as_ref());
    }

    pub fn line(&mut self, text: &str) {
        self.push(text);
        self.push("\n");
    }

    pub fn styled(&mut self, style: Style, bytes: impl AsRef<[u8]>) {
        let style = if self.color { style } else { Style::new() };
        // Writing to memory cannot fail.
        let _ = write!(self.text, "{style}");
        self.push(bytes);
        let _ = write!(self.text, "{style:#}");
    }

    pub fn error(&mut self, error: &Error) {
        match error.at {
            Some(at) => self.show(Severity::Error, at.point(), &error.message),
            None => self.line(&format!("error: {}", error.message)),
        }
    }

    /// Prints the message, then the line on which `at` starts, with `at` underlined.
    pub fn show(&mut self, severity: Severity, at: Span, message: &str) {
        let text = &at.source.text;
        let start = memchr::memrchr2(b'\n', b'\r', &text[..at.start]).map_or(0, |index| index + 1);
        let end = memchr::memchr2(b'\n', b'\r', &text[at.start..]).map_or(text.len(), |index| at.start + index);
        let (line, _) = at.source.line_and_column(at.start);
        let (label, color) = match severity {
            Severity::Error => ("error: ", AnsiColor::Red),
            Severity::Remark => ("remark: ", AnsiColor::Blue),
            Severity::Note => ("note: ", AnsiColor::BrightBlack),
        };
        self.styled(Style::new().bold(), format!("{}:{line}:{}: ", at.source.name, at.start - start + 1));
        self.styled(color.on_default().bold(), label);
        self.styled(Style::new().bold(), message);
        self.push("\n");

        let (mut shown, mut marks) = (Vec::new(), Vec::new());
        for (offset, &byte) in (start..).zip(&text[start..end]) {
            let width = if byte == b'\t' { 8 - shown.len() % 8 } else { 1 };
            shown.extend(std::iter::repeat_n(if byte == b'\t' { b' ' } else { byte }, width));
            let mark = if offset == at.start {
                b'^'
            } else if (at.start..at.end).contains(&offset) {
                b'~'
            } else {
                b' '
            };
            marks.extend(std::iter::repeat_n(mark, width));
        }
        if at.start == end {
            marks.push(b'^');
        }
        self.push(&shown);
        self.push("\n");
        // Outside ASCII a byte is not a column, and marks would mislead.
        if shown.is_ascii() {
            self.styled(AnsiColor::Green.on_default().bold(), marks.trim_ascii_end());
            self.push("\n");
        }
    }
}
