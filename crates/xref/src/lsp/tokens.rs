//! Semantic tokens: five numbers each, with places relative to the token before.

use std::ops::Range;

use serde::Serialize;

use super::document::Document;
use crate::highlight::{Class, highlights};

pub const TYPES: [&str; 10] =
    ["comment", "string", "number", "keyword", "type", "function", "variable", "label", "decorator", "property"];
pub const MODIFIERS: [&str; 1] = ["declaration"];

/// The position in [`TYPES`].
fn type_of(class: Class) -> usize {
    match class {
        Class::Comment => 0,
        Class::String => 1,
        Class::Number => 2,
        Class::Keyword => 3,
        Class::Type => 4,
        Class::Function => 5,
        Class::Variable | Class::Value => 6,
        Class::Label => 7,
        Class::Annotation => 8,
        Class::Field => 9,
    }
}

#[derive(Serialize)]
pub struct Tokens {
    data: Vec<u32>,
}

pub fn of_range(document: &Document, range: Range<usize>) -> Tokens {
    let Document { text, outline, .. } = document;
    // Where the previous token starts.
    let (mut data, mut previous_line, mut previous) = (Vec::new(), 0, 0);
    for token in highlights(&text.bytes, outline, range) {
        let introduces = token.symbol.is_some_and(|index| outline.symbols[index].introduces());
        // A token may not span lines, and a block comment can.
        for line in text.lines.line_of(token.range.start)..=text.lines.line_of(token.range.end - 1) {
            let whole = text.lines.range(&text.bytes, line);
            let part = token.range.start.max(whole.start)..token.range.end.min(whole.end);
            if part.is_empty() {
                continue;
            }
            let gap = text.encoding.width(&text.bytes[previous.max(whole.start)..part.start]);
            let length = text.encoding.width(&text.bytes[part.clone()]);
            data.extend([line - previous_line, gap, length, type_of(token.class), introduces.into()].map(|n| n as u32));
            (previous_line, previous) = (line, part.start);
        }
    }
    Tokens { data }
}
