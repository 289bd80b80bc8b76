//! LLVM's option syntax on top of clap: a long option takes one dash or two, a switch takes `=true` or `=false`,
//! a repeated option overrides its earlier use, and `@FILE` stands for the words in that file.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::{Arg, ArgAction, Command, Parser};

use super::{files, note};

/// Parses a tool's arguments, the first of which is its name. Ends the process after `-help`, `-version` or a
/// usage error.
pub fn parse<T: Parser>(arguments: Vec<OsString>) -> T {
    parse_or_exit_with(arguments, 1)
}

/// Like [`parse`], for a tool whose exit status after a usage error is not 1.
pub fn parse_or_exit_with<T: Parser>(arguments: Vec<OsString>, status: u8) -> T {
    let version = Arg::new("version").long("version").action(ArgAction::Version).help("Print the version");
    let mut command = T::command().args_override_self(true).version("").disable_version_flag(true).arg(version);
    command.build();
    let arguments = normalize(&command, arguments);
    let name = command.get_name().to_owned();
    let parsed = command.try_get_matches_from(&arguments).and_then(|matches| T::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        if error.use_stderr() {
            // There is nowhere left to report a failure to print.
            _ = error.print();
            std::process::exit(status.into());
        }
        let printed = match error.kind() {
            clap::error::ErrorKind::DisplayVersion => files::print(super::version::text(&arguments)),
            _ if std::io::stdout().is_terminal() => error.print().map_err(Into::into),
            _ => files::print(error.to_string()),
        };
        let failure = printed.inspect_err(|error| note!("{name}: error: {error:#}"));
        std::process::exit(if failure.is_ok() { 0 } else { status.into() })
    })
}

/// Puts the words of an environment variable ahead of a tool's own arguments.
pub fn insert_from_environment(arguments: &mut Vec<OsString>, variable: &str) -> anyhow::Result<()> {
    let words = shlex::split(&std::env::var(variable).unwrap_or_default());
    let words = words.ok_or_else(|| anyhow::anyhow!("{variable} has an unclosed quote"))?;
    arguments.splice(1..1, words.into_iter().map(OsString::from));
    Ok(())
}

fn find_long<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| {
        option.get_long() == Some(name) || option.get_all_aliases().is_some_and(|all| all.contains(&name))
    })
}

fn find_short<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|option| option.get_short().is_some_and(|short| name.chars().eq([short])))
}

/// Ends the expansion of a file that names itself.
const MAX_RESPONSE_FILES: usize = 1000;

/// The words that `@FILE` stands for. If there is no such file, it stands for itself.
fn response_file(argument: &OsStr) -> Option<Vec<OsString>> {
    let bytes = std::fs::read(OsStr::from_bytes(argument.as_bytes().strip_prefix(b"@")?)).ok()?;
    let decoded = irkit_text::decode(&bytes);
    let lines = decoded.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let text = lines.flat_map(|line| line.split(|&byte| byte == b'\r')).collect::<Vec<_>>().join(&b'\n');
    Some(shlex::bytes::split(&text)?.into_iter().map(OsString::from_vec).collect())
}

/// Rewrites the arguments into the syntax that clap expects.
fn normalize(command: &Command, arguments: Vec<OsString>) -> Vec<OsString> {
    // The positional arguments before the one that swallows the rest, as a program's own arguments do.
    let mut leading_positionals = command.get_positionals().position(Arg::is_trailing_var_arg_set);
    let mut rest = arguments.into_iter();
    let mut result: Vec<OsString> = rest.next().into_iter().collect();
    // In a query, `@main` is a global.
    let mut files_left = if command.get_name().ends_with("xref") { 0 } else { MAX_RESPONSE_FILES };
    while let Some(argument) = rest.next() {
        if let Some(words) = (files_left > 0).then(|| response_file(&argument)).flatten() {
            files_left -= 1;
            rest = words.into_iter().chain(rest).collect::<Vec<_>>().into_iter();
            continue;
        }
        let Some(option) = argument.to_str().filter(|text| text.len() > 1).and_then(|text| text.strip_prefix('-'))
        else {
            let is_last = leading_positionals.is_some_and(|count| count <= 1);
            leading_positionals = leading_positionals.map(|count| count.saturating_sub(1));
            if is_last {
                result.push("--".into());
            }
            result.push(argument);
            if is_last {
                break;
            }
            continue;
        };
        if option == "-" {
            result.push(argument);
            break;
        }
        let option = option.strip_prefix('-').unwrap_or(option);
        let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let (dashes, known) = match (find_long(command, name), find_short(command, name)) {
            (Some(long), _) => ("--", long),
            (None, Some(short)) => ("-", short),
            (None, None) => {
                result.push(spell_unknown(command, option).into());
                continue;
            }
        };
        let needs_value = known.get_num_args().is_some_and(|range| range.min_values() > 0);
        match (known.get_action(), value) {
            (ArgAction::SetTrue, Some("false" | "False" | "FALSE" | "0")) => {
                result.retain(|earlier| *earlier != *format!("{dashes}{name}"));
            }
            (ArgAction::SetTrue, Some("true" | "True" | "TRUE" | "1")) => result.push(format!("{dashes}{name}").into()),
            (_, None) if needs_value => {
                let mut joined = OsString::from(format!("{dashes}{name}"));
                if let Some(value) = rest.next() {
                    joined.push("=");
                    joined.push(value);
                }
                result.push(joined);
            }
            _ => result.push(format!("{dashes}{option}").into()),
        }
    }
    result.extend(rest);
    result
}

/// `-O2`, `-j4` and `-sv` are short options. Anything else gets two dashes, so that the error names it whole.
fn spell_unknown(command: &Command, option: &str) -> String {
    let short = |letter: char| command.get_arguments().find(|known| known.get_short() == Some(letter));
    let mut letters = option.chars();
    let first = letters.next();
    let joined_value = first.and_then(short).is_some_and(|known| known.get_action().takes_values())
        && (first.is_some_and(char::is_uppercase) || letters.all(|letter| letter.is_ascii_digit()));
    let switches = option.chars().all(|letter| short(letter).is_some_and(|known| !known.get_action().takes_values()));
    format!("{}{option}", if joined_value || switches { "-" } else { "--" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Parser, Debug, PartialEq, Default)]
    struct Sample {
        #[arg(short = 'o')]
        output: Option<String>,
        #[arg(short = 'O')]
        level: Option<String>,
        #[arg(long)]
        mattr: Option<String>,
        #[arg(long)]
        verify: bool,
        input: Option<String>,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        rest: Vec<String>,
    }

    fn parsed(line: &str) -> Sample {
        parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn every_spelling_of_an_option_means_the_same() {
        let expected = parsed("tool -o x --mattr=-sse -O2 --verify");
        assert_eq!(expected.mattr.as_deref(), Some("-sse"));
        assert_eq!(parsed("tool -o=x -mattr -sse -O=2 -verify=true"), expected);
        assert_eq!(parsed("tool -o y --o x -mattr=-sse --O2 -verify"), expected);
    }

    #[test]
    fn a_switch_can_be_turned_off() {
        assert_eq!(parsed("tool -verify -verify=false"), Sample::default());
    }

    #[test]
    fn a_programs_own_arguments_stay_as_they_are() {
        let sample = parsed("tool -verify a.ll -verify -o");
        assert_eq!(sample.rest, ["-verify", "-o"]);
    }
}
