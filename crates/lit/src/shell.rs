//! Commands as bash must get them.
//!
//! The shell that is built into LLVM's lit knows quotes, backslashes, `*`, `?`, pipes, lists and redirections, and takes
//! all else as it stands. Quoting each of its words makes bash do the same:
//!
//! ```text
//! opt -passes=function(dce) "$4" *.ll 2>&1    'opt' '-passes=function(dce)' '$4' ''*'.ll' 2>& '1'
//! ```

use anyhow::{Context, Result, ensure};

use crate::substitute::in_single_quotes;

const READ_FILE: &str = "%{readfile:";

/// Replaces each `%{readfile:FILE}` by what reads the file when the command runs. A missing file ends the test.
fn with_files(mut text: &str, literal: fn(&str) -> String, quote: &str) -> String {
    let mut result = String::new();
    while let Some((before, (file, after))) =
        text.split_once(READ_FILE).and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        result += &format!("{}{quote}$(cat {} || kill $$){quote}", literal(before), literal(file));
        text = after;
    }
    result + &literal(text)
}

/// A command that was written for bash.
pub fn external(command: &str) -> String {
    with_files(command, str::to_owned, "")
}

/// A command that was written for lit's own shell.
pub fn internal(command: &str) -> Result<String> {
    const OPERATORS: [&str; 11] = ["||", "&&", "&>", ">&", "<&", ">>", "|", ";", ">", "<", "&"];
    let (mut result, mut rest) = (String::new(), command.trim_start());
    while !rest.is_empty() {
        let after_number = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let start = if after_number.starts_with(['<', '>']) { after_number } else { rest };
        if let Some(operator) = OPERATORS.into_iter().find(|operator| start.starts_with(operator)) {
            ensure!(operator != "&", "lit's own shell runs nothing in the background");
            let length = rest.len() - start.len() + operator.len();
            result += &rest[..length];
            rest = &rest[length..];
        } else {
            result += &word(&mut rest)?;
        }
        result.push(' ');
        rest = rest.trim_start();
    }
    Ok(result)
}

fn word(rest: &mut &str) -> Result<String> {
    let quoted = |text: &str| with_files(text, |text| format!("'{}'", in_single_quotes(text)), "\"");
    let (mut result, mut literal, mut letters) = (String::new(), String::new(), rest.chars());
    while !letters.as_str().starts_with(|next: char| next.is_whitespace() || "|&;<>".contains(next))
        && let Some(letter) = letters.next()
    {
        match letter {
            '*' | '?' => result += &format!("{}{letter}", quoted(&std::mem::take(&mut literal))),
            '\\' => literal.extend(letters.next()),
            '\'' | '"' => loop {
                match letters.next().context("a quote is not closed")? {
                    end if end == letter => break,
                    '\\' if letter == '"' && letters.as_str().starts_with(['"', '\\', '$']) => {
                        literal.extend(letters.next())
                    }
                    other => literal.push(other),
                }
            },
            _ => literal.push(letter),
        }
    }
    *rest = letters.as_str();
    Ok(result + &quoted(&literal))
}
