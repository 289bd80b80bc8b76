//! Splitting text that has no grammar: into words for `full:`, and into the names that comments and strings mention.

use std::borrow::Cow;
use std::ops::Range;

use irkit_text::lexer::{is_name_byte, unescape};

/// Whether the character at `at` is a letter, a digit or `_`, and its length.
#[inline]
fn classify(text: &[u8], at: usize) -> (bool, usize) {
    if text[at].is_ascii() {
        return (text[at].is_ascii_alphanumeric() || text[at] == b'_', 1);
    }
    let letter = text[at..text.len().min(at + 4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    letter.map_or((false, 1), |letter| (letter.is_alphanumeric(), letter.len_utf8()))
}

/// The runs of letters, digits and `_`.
pub fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        let mut skip = |in_word: bool| {
            while at < text.len()
                && let (is_letter, length) = classify(text, at)
                && is_letter == in_word
            {
                at += length;
            }
            at
        };
        Some(skip(false)..skip(true)).filter(|word| !word.is_empty())
    })
}

/// A word in lower case.
pub fn fold(word: &[u8]) -> Cow<'_, [u8]> {
    if word.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Cow::Borrowed(word);
    }
    let lower: String = String::from_utf8_lossy(word).chars().flat_map(char::to_lowercase).collect();
    Cow::Owned(lower.into_bytes())
}

/// A name at a place in a text.
pub struct Occurrence<'a> {
    pub range: Range<usize>,
    /// `None` for a bare name in a comment or a string.
    pub sigil: Option<u8>,
    pub name: Cow<'a, [u8]>,
}

/// Every run of the characters of names in a comment or a string, with the sigil that stands before it.
pub fn mentions(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Occurrence<'_>> {
    let (text, mut at) = (&text[..within.end], within.start);
    std::iter::from_fn(move || {
        let quoted_end = |sigil: usize| match text[sigil..] {
            [b'@' | b'%', b'"', ref rest @ ..] => Some(sigil + memchr::memchr(b'"', rest)? + 3),
            _ => None,
        };
        let start = (at..text.len()).find(|&at| is_name_byte(text[at]) || quoted_end(at).is_some())?;
        if let Some(end) = quoted_end(start) {
            // The quote may instead be the end of a quotation, so what follows it is searched too.
            at = start + 2;
            let name = unescape(&text[at..end - 1]);
            return Some(Occurrence { range: start..end, sigil: Some(text[start]), name });
        }
        at = start + text[start..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        let (first, sigil, name) = match (text[..start].last(), &text[start..at]) {
            (Some(&sigil @ (b'@' | b'%' | b'!' | b'#')), name) if start > within.start => {
                (start - 1, Some(sigil), name)
            }
            (_, [b'$', name @ ..]) if !name.is_empty() => (start, Some(b'$'), name),
            (_, name) => (start, None, name),
        };
        Some(Occurrence { range: first..at, sigil, name: Cow::Borrowed(name) })
    })
}
