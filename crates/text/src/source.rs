//! Files as people save and paste them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::error::line_around;

/// The text in a file, without its byte-order mark. Bytes that are not UTF-8 stay, as strings may hold any.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        None => Cow::Borrowed(bytes),
        Some((encoding, length)) if encoding == UTF_8 => Cow::Borrowed(&bytes[length..]),
        Some((encoding, _)) => Cow::Owned(encoding.decode_with_bom_removal(bytes).0.into_owned().into_bytes()),
    }
}

/// If a syntax error at `offset` comes from how the text was copied or saved rather than from the IR, says how.
pub fn foreign_cause(text: &[u8], offset: usize) -> Option<&'static str> {
    let line = &text[line_around(text, offset)];
    let lines = || text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let most_lines = |test: fn(&[u8]) -> bool| {
        let (marked, all) =
            lines().take(100).fold((0, 0), |(marked, all), line| (marked + usize::from(test(line)), all + 1));
        all > 1 && marked * 4 >= all * 3
    };
    let is_in_first_lines =
        || !text[..offset.min(text.len())].split(|&byte| byte == b'\n').rev().skip(1).any(looks_like_ir);
    let contains = |part: &str| memchr::memmem::find(line, part.as_bytes()).is_some();
    Some(if text.iter().take(64).filter(|&&byte| byte == 0).count() > text.len().min(64) / 4 {
        "the file holds NUL bytes: it is binary, or UTF-16 without a byte-order mark; save it as UTF-8"
    } else if contains("\x1b[") {
        "the line holds a terminal's color codes; save the text without colors"
    } else if most_lines(starts_with_line_number) {
        "the lines start with line numbers, as text copied from a web page or a listing does; remove them"
    } else if [&b"<<<<<<<"[..], b"=======", b">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
        "this is a merge conflict marker; resolve the conflict"
    } else if starts_with_diff_marker(line) {
        "the line starts with a diff marker; apply the diff, or remove the markers"
    } else if line.starts_with(b">") && most_lines(|line| line.starts_with(b">")) {
        "the lines start with the '>' of a quoted message; remove it"
    } else if line.trim_ascii().starts_with(b"```") {
        "this is a Markdown code fence; remove it"
    } else if ["&quot;", "&lt;", "&gt;", "<!DOCTYPE", "<!doctype", "<html", "<pre"].into_iter().any(contains) {
        "this is HTML; save the raw file instead of the web page"
    } else if ["\u{a0}", "\u{200b}", "\u{feff}"].into_iter().any(contains) {
        "the line holds a no-break or zero-width space, as text copied from a web page does; use plain spaces"
    } else if ["\u{201c}", "\u{201d}"].into_iter().any(contains) {
        "the line holds typographic quotes; use plain ones"
    } else if !looks_like_ir(line) && is_in_first_lines() && lines().any(looks_like_ir) {
        "this looks like a title line above the IR; remove it, or make it a comment with ';'"
    } else {
        return None;
    })
}

fn starts_with_line_number(line: &[u8]) -> bool {
    line.first().is_some_and(u8::is_ascii_digit)
}

fn starts_with_diff_marker(line: &[u8]) -> bool {
    let headers = [&b"diff "[..], b"@@ ", b"Index: "];
    matches!(line, [b'+' | b'-'] | [b'+' | b'-', ..=b'/' | b':'.., ..])
        || headers.iter().any(|header| line.starts_with(header))
}

/// Whether a line starts as a top-level entity does.
fn looks_like_ir(line: &[u8]) -> bool {
    let starts =
        ["@", "%", "!", "$", "^", "define ", "declare ", "target ", "source_filename", "attributes ", "module "];
    starts.iter().any(|start| line.trim_ascii_start().starts_with(start.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        assert_eq!(*decode(b"\xef\xbb\xbf@a\xe9"), *b"@a\xe9");
        assert_eq!(*decode(b"\xff\xfe@\0a\0"), *b"@a");
        assert_eq!(*decode(b"\xfe\xff\0@\0a"), *b"@a");
    }

    #[test]
    fn pasted_text_is_recognized() {
        let cause = |text: &str| foreign_cause(text.as_bytes(), 0).unwrap_or("none");
        assert!(cause("1 define void @f() {\n2 ret void\n3 }").contains("line numbers"));
        assert!(cause("+define void @f() {\n+ ret void\n+}").contains("diff marker"));
        assert!(cause("View of test.ll\n\ndeclare void @f()").contains("title line"));
        assert_eq!(cause("declare void f()"), "none");
    }
}
