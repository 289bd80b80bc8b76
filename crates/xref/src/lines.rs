//! Between byte offsets and line numbers, both counted from 0.

use std::ops::Range;

pub struct Lines {
    /// Never empty. After a last line break comes an empty line.
    starts: Vec<u32>,
}

impl Lines {
    /// As grep counts: a carriage return ends a line only in a text that has no line feed.
    pub fn of_file(text: &[u8]) -> Lines {
        let end = if memchr::memchr(b'\n', text).is_some() { b'\n' } else { b'\r' };
        Lines::after(memchr::memchr_iter(end, text))
    }

    /// As the language server protocol counts: a line ends with a line feed, a carriage return, or both.
    pub fn of_document(text: &[u8]) -> Lines {
        let is_end = |&at: &usize| text[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
        Lines::after(memchr::memchr2_iter(b'\n', b'\r', text).filter(is_end))
    }

    fn after(ends: impl Iterator<Item = usize>) -> Lines {
        Lines { starts: std::iter::once(0).chain(ends.map(|at| at as u32 + 1)).collect() }
    }

    /// The empty line after a last line break does not count.
    pub fn count(&self, text: &[u8]) -> usize {
        self.starts.len() - usize::from(self.starts.last() == Some(&(text.len() as u32)))
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= offset) - 1
    }

    /// A line without its line break. One that does not exist is empty and at the end.
    pub fn range(&self, text: &[u8], line: usize) -> Range<usize> {
        let start_of = |line: usize| self.starts.get(line).map_or(text.len(), |&start| start as usize);
        let (start, content) = (start_of(line), &text[start_of(line)..start_of(line.saturating_add(1))]);
        let content = content.strip_suffix(b"\n").unwrap_or(content);
        start..start + content.strip_suffix(b"\r").unwrap_or(content).len()
    }
}
