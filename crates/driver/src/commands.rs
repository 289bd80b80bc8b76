//! Running the programs that irkit stands between, and their response files.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};

/// Arguments of more bytes go into a response file. Every system takes this many.
const MAX_COMMAND_BYTES: usize = 100_000;
/// A response file may name itself.
const MAX_RESPONSE_DEPTH: usize = 16;

fn cannot_run(command: &Command) -> String {
    format!("cannot run '{}'", command.get_program().display())
}

pub fn run(command: &mut Command) -> Result<ExitStatus> {
    irkit_process::run(command).with_context(|| cannot_run(command))
}

/// Returns what the command has written to standard error, which goes through a file in `folder`.
pub fn run_quietly(command: &mut Command, folder: &Path) -> Result<(ExitStatus, Vec<u8>)> {
    let messages = folder.join("messages");
    let status = run(command.stderr(File::create(&messages)?))?;
    Ok((status, fs::read(messages)?))
}

/// Puts the command in the place of this process.
pub fn exec(command: &mut Command) -> Result<ExitCode> {
    Err(command.exec()).with_context(|| cannot_run(command))
}

/// Passes on what another program has said. There is nowhere left to report a failure to print.
pub fn relay(messages: &[u8]) {
    _ = io::stderr().write_all(messages);
}

pub fn after<'a>(word: &'a OsStr, prefix: &str) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// Splits a text as GNU's tools split a response file: at blanks, except in quotes or after a backslash.
pub fn split_words(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote, mut rest) = (Vec::new(), None::<Vec<u8>>, None, text.iter().copied());
    while let Some(byte) = rest.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(rest.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => (quote, _) = (Some(byte), word.get_or_insert_default()),
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

fn join_words(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]));
        }
        text.extend(b"\"\n");
    }
    text
}

/// Puts the words of each `@file` in its place. One that cannot be read stays, for the real tool to complain of.
pub fn expand_response_files(arguments: &[OsString]) -> Vec<OsString> {
    fn expand(arguments: &[OsString], budget: usize, out: &mut Vec<OsString>) {
        for word in arguments {
            match after(word, "@").filter(|_| budget > 0).map(fs::read) {
                Some(Ok(text)) => expand(&split_words(&text), budget - 1, out),
                _ => out.push(word.clone()),
            }
        }
    }
    let mut out = Vec::new();
    expand(arguments, MAX_RESPONSE_DEPTH, &mut out);
    out
}

pub fn is_too_long(arguments: &[OsString]) -> bool {
    arguments.iter().map(|word| word.len() + size_of::<usize>()).sum::<usize>() > MAX_COMMAND_BYTES
}

/// A command for a program that reads GNU's response files, with one in `folder` if the arguments are too long.
pub fn of_any_length(program: &OsStr, arguments: &[OsString], folder: &Path) -> Result<Command> {
    let mut command = Command::new(program);
    if !is_too_long(arguments) {
        command.args(arguments);
        return Ok(command);
    }
    // These choose what the program is, and must come first.
    let leading = match arguments[0].as_bytes() {
        b"-cc1" | b"-cc1as" => 1,
        b"-flavor" => 2,
        _ => 0,
    };
    let (file, mut word) = (folder.join("arguments"), OsString::from("@"));
    fs::write(&file, join_words(&arguments[leading..]))?;
    word.push(file);
    command.args(&arguments[..leading]).arg(word);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_split_as_gnu_tools_split_them() {
        let words = split_words(b" a\\ b \"c 'd'\"e '' #f\r\n'g\\'h'");
        assert_eq!(words, ["a b", "c 'd'e", "", "#f", "g'h"]);
    }

    #[test]
    fn any_word_survives_a_response_file() {
        let mut words = ["", "a b", "\"", "\\", "it's", "x\ny"].map(OsString::from).to_vec();
        words.push(OsString::from_vec(vec![0xff, b'$']));
        assert_eq!(split_words(&join_words(&words)), words);
    }
}
