//! Errors with a position, and how they are shown.

use std::fmt;
use std::ops::Range;

/// What is wrong with a text, and where. One word wide, so that results stay in registers.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    offset: usize,
    message: String,
    is_type_mismatch: bool,
}

pub type Result<T> = std::result::Result<T, Error>;

/// How much of a long line is shown on each side of the caret.
const SHOWN_WIDTH: usize = 160;

impl Error {
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self(Box::new(Details { offset, message: message.into(), is_type_mismatch: false }))
    }

    /// Marks an error that comes from two types being different, in a text that may be from release 2.
    pub(crate) fn marked_type_mismatch(mut self, is_so: bool) -> Self {
        self.0.is_type_mismatch = is_so;
        self
    }

    pub(crate) fn is_type_mismatch(&self) -> bool {
        self.0.is_type_mismatch
    }

    /// The position in the decoded text, in bytes.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The line and the column, both counted from 1; the column counts characters.
    pub fn line_and_column(&self, text: &[u8]) -> (usize, usize) {
        let offset = self.offset().min(text.len());
        let start = line_around(text, offset).start;
        let is_break = |&at: &usize| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
        let breaks = memchr::memchr2_iter(b'\n', b'\r', &text[..start]).filter(is_break).count();
        (breaks + 1, String::from_utf8_lossy(&text[start..offset]).chars().count() + 1)
    }

    /// `file:line:column: error: message`, then the source line and a caret, without a last line break.
    pub fn render(&self, file_name: &str, text: &[u8]) -> String {
        let offset = self.offset().min(text.len());
        let (number, column) = self.line_and_column(text);
        let line = line_around(text, offset);
        let shown = line.start.max(offset.saturating_sub(SHOWN_WIDTH))..line.end.min(offset + SHOWN_WIDTH);
        let cut = |is_cut: bool| if is_cut { "..." } else { "" };
        let before = format!("{}{}", cut(shown.start > line.start), printable(&text[shown.start..offset]));
        let after = format!("{}{}", printable(&text[offset..shown.end]), cut(shown.end < line.end));
        let indent: String = before.chars().map(|letter| if letter == '\t' { '\t' } else { ' ' }).collect();
        format!("{file_name}:{number}:{column}: error: {}\n{before}{after}\n{indent}^", self.message())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// The line that holds a position, without its line break.
pub(crate) fn line_around(text: &[u8], offset: usize) -> Range<usize> {
    let offset = offset.min(text.len());
    memchr::memrchr2(b'\n', b'\r', &text[..offset]).map_or(0, |at| at + 1)..crate::scan::line_end(text, offset)
}

/// Source bytes in a form that is safe to send to a terminal.
pub(crate) fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_stands_under_the_position() {
        let text = "a\r\n\té b\r\nc".as_bytes();
        assert_eq!(Error::new(7, "no").render("f.ll", text), "f.ll:2:4: error: no\n\té b\n\t  ^");
    }

    #[test]
    fn a_long_line_is_cut() {
        let rendered = Error::new(5000, "no").render("f.ll", &[b'x'; 10_000]);
        assert!(rendered.starts_with("f.ll:1:5001: error: no\n...x") && rendered.len() < 600);
    }
}
