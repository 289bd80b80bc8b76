//! Printing the hits of one file.

use std::io::Write;

use anstyle::AnsiColor;
use serde::Serialize;

use crate::query::Hit;
use crate::source::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// The path as a heading, then `NUMBER LINE`.
    Lines,
    /// `PATH:NUMBER:LINE`
    Grep,
    /// One object a line.
    Json,
    /// Only the path.
    Files,
}

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    /// For a terminal: with colors, and without the file's own control characters.
    pub color: bool,
}

const PATH: anstyle::Style = AnsiColor::Magenta.on_default();
const NUMBER: anstyle::Style = AnsiColor::Green.on_default();
const MARK: anstyle::Style = AnsiColor::Red.on_default().bold();

#[derive(Serialize)]
struct JsonHit<'a> {
    path: &'a str,
    line: usize,
    text: &'a str,
    function: Option<&'a str>,
    matches: Vec<[usize; 2]>,
}

impl Style {
    fn put(self, out: &mut Vec<u8>, bytes: &[u8], style: anstyle::Style) {
        if !self.color {
            return out.extend(bytes);
        }
        let safe =
            String::from_utf8_lossy(bytes).replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}");
        write!(out, "{style}{safe}{style:#}").expect("a vector takes every write");
    }

    pub(crate) fn render(self, path: &[u8], source: &Source, hits: &[Hit]) -> Vec<u8> {
        let mut out = Vec::new();
        if let (Format::Lines | Format::Files, false) = (self.format, hits.is_empty()) {
            self.put(&mut out, path, PATH);
            out.push(b'\n');
        }
        for hit in hits {
            match self.format {
                Format::Files => break,
                Format::Json => json(&mut out, path, source, hit),
                Format::Lines => self.numbered(&mut out, b' ', source, hit),
                Format::Grep => {
                    self.put(&mut out, path, PATH);
                    out.push(b':');
                    self.numbered(&mut out, b':', source, hit);
                }
            }
            out.push(b'\n');
        }
        out
    }

    fn numbered(self, out: &mut Vec<u8>, separator: u8, source: &Source, hit: &Hit) {
        self.put(out, (hit.line + 1).to_string().as_bytes(), NUMBER);
        out.push(separator);
        let mut rest = source.line(hit.line);
        for mark in &hit.marks {
            self.put(out, &source.text[rest.start..mark.start], anstyle::Style::new());
            self.put(out, &source.text[mark.clone()], MARK);
            rest.start = mark.end;
        }
        self.put(out, &source.text[rest], anstyle::Style::new());
    }
}

fn json(out: &mut Vec<u8>, path: &[u8], source: &Source, hit: &Hit) {
    let line = source.line(hit.line);
    let function = source.function_at(line.start).or_else(|| source.function_at(line.end));
    let function = function.as_deref().map(String::from_utf8_lossy);
    let object = JsonHit {
        path: &String::from_utf8_lossy(path),
        line: hit.line + 1,
        text: &String::from_utf8_lossy(&source.text[line.clone()]),
        function: function.as_deref(),
        matches: hit.marks.iter().map(|mark| [mark.start - line.start, mark.end - line.start]).collect(),
    };
    serde_json::to_writer(out, &object).expect("a vector takes every write");
}
