//! Reading what `clang -###` prints.

use std::ffi::{OsStr, OsString};

use crate::commands::split_words;

const BANNER: [&str; 6] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Configuration file: ",
    "Build config: ",
    "System configuration file",
];

pub struct Job<'a> {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub text: &'a [u8],
}

impl Job<'_> {
    /// The input of a command of clang's own.
    pub fn source(&self) -> &OsStr {
        self.arguments.last().map(OsString::as_os_str).unwrap_or_default()
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| pair[1].as_os_str())
    }
}

pub enum Line<'a> {
    /// What only `-v` would have shown.
    Banner(&'a [u8]),
    Message(&'a [u8]),
    Job(Job<'a>),
}

impl Line<'_> {
    pub fn is_error(&self) -> bool {
        matches!(self, Line::Message(text) if String::from_utf8_lossy(text).contains("error: "))
    }
}

/// The length of a command, in whose quotes a line may end.
fn command_length(text: &[u8]) -> usize {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = text.iter().position(|&byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b'\n' && !is_quoted
    });
    end.map_or(text.len(), |end| end + 1)
}

pub fn parse(mut rest: &[u8]) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    while let Some(text) = rest.split_inclusive(|&byte| byte == b'\n').next() {
        let text = if text.starts_with(b" \"") { &rest[..command_length(rest)] } else { text };
        rest = &rest[text.len()..];
        // The version, whose words are the vendor's, stands before the target.
        let is_banner = BANNER.iter().any(|start| text.starts_with(start.as_bytes())) || rest.starts_with(b"Target: ");
        lines.push(match text {
            b" (in-process)\n" => continue,
            [b' ', b'"', ..] => {
                let mut arguments = split_words(text);
                Line::Job(Job { program: arguments.remove(0), arguments, text })
            }
            _ if is_banner => Line::Banner(text),
            _ => Line::Message(text),
        });
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_messages() {
        let text = b"Some clang version 22\nTarget: x\nclang: warning: unused\n (in-process)\n \"cc\" \"-D\" \"A=\\\"\n\\$\" \"-o\" \"a b\"\n";
        let [Line::Banner(_), Line::Banner(_), Line::Message(_), Line::Job(job)] = &parse(text)[..] else { panic!() };
        assert_eq!(job.arguments, ["-D", "A=\"\n$", "-o", "a b"]);
        assert_eq!(job.output().unwrap(), "a b");
    }
}
