//! From a test's steps to shell commands.
//!
//! Each command goes through `%if`, then the substitutions of `DEFINE` and the configuration, and last the paths,
//! which are quoted to suit the place where they stand.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::pattern::{PERCENT, Substitution};
use crate::script::{Action, Step};
use crate::{Config, condition};

/// A path's byte that is not UTF-8 is added to this, and travels as a character for private use.
const RAW_BYTES: u32 = 0x10_fe00;

pub struct Command {
    /// 0 for the preamble.
    pub line: usize,
    pub text: String,
}

/// The commands of the test at `source`, whose `%t` is `temporary`.
pub fn commands(steps: &[Step], config: &Config, source: &Path, temporary: &Path) -> Result<Vec<Command>> {
    let paths = path_substitutions(source, temporary);
    let (mut substitutions, mut commands) = (Cow::Borrowed(&config.substitutions), Vec::new());
    if !config.shell.substitutions.is_empty() {
        substitutions.to_mut().splice(..0, config.shell.substitutions.iter().cloned());
    }
    for step in steps {
        let done = match step.action {
            Action::Run => expand(&step.text, &substitutions, config)
                .map(|text| commands.push(Command { line: step.line, text: insert_paths(&text, &paths) })),
            Action::Define | Action::Redefine => define(step, substitutions.to_mut()),
        };
        done.with_context(|| format!("line {}", step.line))?;
    }
    Ok(commands)
}

fn define(step: &Step, substitutions: &mut Vec<Substitution>) -> Result<()> {
    let (name, value) = step.text.split_once('=').context("a definition needs an '='")?;
    let (name, value) = (name.trim(), value.trim());
    let is_valid = name.strip_prefix("%{").and_then(|name| name.strip_suffix('}')).is_some_and(|name| {
        name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_:".contains(letter))
    });
    ensure!(is_valid, "'{name}' is not a name of the form %{{name}}");
    match (step.action, substitutions.iter_mut().find(|known| known.name == name)) {
        (Action::Define, Some(_)) => bail!("'{name}' is defined already; use REDEFINE"),
        // In front, so that its value may use all that was defined before.
        (Action::Define, None) => substitutions.insert(0, Substitution::literal(name, value)),
        (_, Some(known)) => known.value = value.into(),
        (_, None) => bail!("'{name}' is not defined yet; use DEFINE"),
    }
    Ok(())
}

fn expand(text: &str, substitutions: &[Substitution], config: &Config) -> Result<String> {
    let once = |text: &str| -> Result<String> {
        let chosen = choose_branches(text, &config.features)?;
        Ok(substitutions.iter().fold(chosen, |text, substitution| substitution.apply(text)))
    };
    let mut text = once(&text.replace("%%", PERCENT))?;
    let Some(limit) = config.expansion_limit else { return choose_branches(&text, &config.features) };
    for _ in 0..=limit {
        let next = once(&text)?;
        if next == text {
            return Ok(text);
        }
        text = next;
    }
    bail!("the substitutions did not come to an end in {limit} rounds")
}

/// Resolves each `%if CONDITION %{ ... %} %else %{ ... %}`, from the outermost inwards.
fn choose_branches(text: &str, features: &BTreeSet<String>) -> Result<String> {
    let mut text = text.to_string();
    while let Some((before, after)) = text.split_once("%if ") {
        let (condition, after) = after.split_once("%{").context("'%if' needs a '%{'")?;
        let (if_true, mut rest) = split_branch(after)?;
        let mut if_false = "";
        if let Some(after) = rest.trim_start().strip_prefix("%else") {
            (if_false, rest) = split_branch(after.trim_start().strip_prefix("%{").context("'%else' needs a '%{'")?)?;
        }
        text = [before, if condition::holds(condition, features)? { if_true } else { if_false }, rest].concat();
    }
    Ok(text)
}

/// Splits at the `%}` that is not taken by a nested `%if` or `%else`.
fn split_branch(text: &str) -> Result<(&str, &str)> {
    let mut depth = 0;
    for (index, _) in text.match_indices('%') {
        let rest = &text[index..];
        match rest.strip_prefix("%}") {
            Some(after) if depth == 0 => return Ok((&text[..index], after)),
            Some(_) => depth -= 1,
            None => depth += usize::from(rest.starts_with("%if ") || rest.starts_with("%else")),
        }
    }
    bail!("a '%}}' is missing")
}

fn path_text(path: &OsStr) -> String {
    let stand_in = |&byte: &u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let chunks = path.as_encoded_bytes().utf8_chunks();
    chunks.flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(stand_in))).collect()
}

/// Commands as the shell must get them, with the paths' own bytes.
pub fn to_bytes(commands: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(commands.len());
    for letter in commands.chars() {
        match u8::try_from(u32::from(letter).wrapping_sub(RAW_BYTES)) {
            Ok(byte) => bytes.push(byte),
            Err(_) => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

fn path_substitutions(source: &Path, temporary: &Path) -> Vec<(String, String)> {
    let folder = |path: &'_ Path| path.parent().unwrap_or(path).to_path_buf();
    let base_name = |path: &Path| path_text(path.file_name().unwrap_or_default());
    let stem = base_name(&temporary.with_extension(""));
    let fixed = [
        ("%{pathsep}", ":"),
        ("%{fs-sep}", "/"),
        ("%{fs-src-root}", "/"),
        ("%{fs-tmp-root}", "/"),
        ("%{s:basename}", &base_name(source)),
        ("%{t:stem}", &stem),
        ("%basename_t", &stem),
    ];
    let mut all: Vec<(String, String)> = fixed.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let paths =
        [('s', source), ('S', &folder(source)), ('p', &folder(source)), ('t', temporary), ('T', &folder(temporary))];
    for (letter, path) in paths {
        let text = path_text(path.as_os_str());
        for name in
            [format!("%{letter}"), format!("%/{letter}"), format!("%{{{letter}:real}}"), format!("%{{/{letter}:real}}")]
        {
            all.push((name, text.clone()));
        }
        all.push((format!("%:{letter}"), text.trim_start_matches('/').into()));
        all.push((format!("%{{/{letter}:regex_replacement}}"), text.replace('&', "\\&").replace('@', "\\@")));
    }
    all
}

/// `text` as one word of a shell command.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-+,:=@".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", in_single_quotes(text)).into()
    }
}

pub fn in_single_quotes(text: &str) -> String {
    text.replace('\'', r"'\''")
}

fn insert_paths(command: &str, paths: &[(String, String)]) -> String {
    let (mut result, mut rest, mut open_quote, mut is_escaped) = (String::new(), command, None, false);
    while let Some(letter) = rest.chars().next() {
        let path = (letter == '%').then(|| paths.iter().find(|(name, _)| rest.starts_with(name))).flatten();
        let was_escaped = std::mem::take(&mut is_escaped);
        if let Some((name, value)) = path {
            match open_quote {
                None => result += &quote(value),
                Some('\'') => result += &in_single_quotes(value),
                Some(_) => result.extend(
                    value
                        .chars()
                        .flat_map(|letter| "\"\\$`".contains(letter).then_some('\\').into_iter().chain([letter])),
                ),
            }
            rest = &rest[name.len()..];
            continue;
        }
        match letter {
            _ if was_escaped => {}
            '\\' => is_escaped = open_quote != Some('\''),
            '\'' | '"' if open_quote.is_none() => open_quote = Some(letter),
            _ if open_quote == Some(letter) => open_quote = None,
            _ => {}
        }
        result.push(letter);
        rest = &rest[letter.len_utf8()..];
    }
    result.replace(PERCENT, "%")
}
