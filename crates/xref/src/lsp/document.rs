//! An open file: its text, its outline, and the protocol's positions in it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::lines::Lines;
use crate::outline::{Outline, Symbol};

/// What a position's `character` counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

impl Encoding {
    /// The number of units in a text.
    pub fn width(self, text: &[u8]) -> usize {
        text.iter().map(|&byte| self.units_from(byte)).sum()
    }

    /// In UTF-16, the first byte of a character stands for all its units.
    fn units_from(self, byte: u8) -> usize {
        match (self, byte) {
            (Encoding::Utf16, 0x80..0xc0) => 0,
            (Encoding::Utf16, 0xf0..) => 2,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extent {
    pub start: Position,
    pub end: Position,
}

#[derive(Deserialize)]
pub struct Change {
    /// `None` for the whole text.
    pub range: Option<Extent>,
    pub text: String,
}

/// A text in which positions can be found.
pub struct Text {
    pub bytes: Vec<u8>,
    pub lines: Lines,
    pub encoding: Encoding,
}

fn continues_character(byte: u8) -> bool {
    (0x80..0xc0).contains(&byte)
}

impl Text {
    pub fn new(bytes: Vec<u8>, encoding: Encoding) -> Text {
        Text { lines: Lines::of_document(&bytes), bytes, encoding }
    }

    pub fn line_around(&self, offset: usize) -> Range<usize> {
        self.lines.range(&self.bytes, self.lines.line_of(offset))
    }

    /// A position past the end of its line means that end, as the protocol says.
    pub fn offset(&self, position: Position) -> usize {
        let (mut line, mut units) = (self.lines.range(&self.bytes, position.line), 0);
        let is_reached = |&at: &usize| {
            let is_reached = units >= position.character && !continues_character(self.bytes[at]);
            units += self.encoding.units_from(self.bytes[at]);
            is_reached
        };
        line.find(is_reached).unwrap_or(line.end)
    }

    pub fn position(&self, offset: usize) -> Position {
        let character = self.encoding.width(&self.bytes[self.line_around(offset).start..offset]);
        Position { line: self.lines.line_of(offset), character }
    }

    pub fn extent(&self, range: Range<usize>) -> Extent {
        Extent { start: self.position(range.start), end: self.position(range.end) }
    }

    pub fn slice(&self, range: Range<usize>) -> String {
        String::from_utf8_lossy(&self.bytes[range]).into_owned()
    }
}

pub struct Document {
    pub text: Text,
    pub outline: Outline,
    pub version: i64,
}

impl Document {
    pub fn new(bytes: Vec<u8>, version: i64, encoding: Encoding) -> Document {
        Document { outline: Outline::new(&bytes), text: Text::new(bytes, encoding), version }
    }

    pub fn apply(&mut self, change: &Change) {
        let (old, mut new) = (&self.text.bytes, change.text.as_bytes());
        let replaced = match change.range {
            Some(Extent { start, end }) => self.text.offset(start)..self.text.offset(end).max(self.text.offset(start)),
            // Most of a text that is sent whole is as it was.
            None => {
                let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
                let pairs = old[head..].iter().rev().zip(new[head..].iter().rev());
                let tail = pairs.take_while(|(old, new)| old == new).count();
                new = &new[head..new.len() - tail];
                head..old.len() - tail
            }
        };
        self.text.bytes.splice(replaced.clone(), new.iter().copied());
        self.text.lines = Lines::of_document(&self.text.bytes);
        self.outline.update(&self.text.bytes, replaced, new.len());
    }

    pub fn extent_of(&self, symbol: Symbol) -> Extent {
        self.text.extent(symbol.span.range())
    }
}
