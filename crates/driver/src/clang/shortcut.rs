//! The commonest command, which compiles sources to objects, without the start of clang that lists its commands.
//!
//! The driver runs its front end itself, told to write bitcode elsewhere, and logs the command that it ran. That log
//! says afterwards what the back end was asked for, and whether the command was as simple as it looked: whatever clang
//! derives from the output's name, such as a `.dwo` file or a recorded command line, has the temporary name in it. Then
//! the work is done again the long way.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::jobs::{self, Job, Line};
use crate::commands::after;

const SOURCE_EXTENSIONS: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];
/// What is given to the front end after its action.
const ADDED: [&str; 2] = ["-emit-llvm-bc", "-disable-llvm-passes"];
/// The starts of the options that the log cannot judge, mostly because the driver acts on them itself.
#[rustfmt::skip]
const UNSEEN: &[&str] = &[
    "-v", "--verbose", "--output", "-MJ", "-gen-cdb-", "-ccc-", "-fdriver-only", "-working-directory", "--config",
    "-ffat-lto-objects",
];
/// The starts of common options that the log would turn down. To know them only saves running the front end twice.
const FUTILE: [&str; 7] =
    ["-S", "-emit-", "-save-temps", "-Wp,-M", "-gsplit-dwarf", "-fsanitize=", "-fno-integrated-as"];

fn is_source(word: &&OsString) -> bool {
    let extension = Path::new(word).extension().unwrap_or_default();
    after(word, "-").is_none() && SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
}

pub struct Shortcut {
    /// The user's command, for one of its sources.
    pub words: Vec<OsString>,
    pub output: PathBuf,
    /// What keeps the dependency file as it is for that output.
    dependency_options: Vec<OsString>,
}

impl Shortcut {
    /// One for each source. Several must stand right after `-c`, where none can be the value of an option.
    pub fn all_of(words: &[OsString]) -> Option<Vec<Shortcut>> {
        let start = words.iter().position(|word| word == "-c")? + 1;
        let end = start + words[start..].iter().take_while(is_source).count();
        if end - start < 2 || words.iter().any(|word| word == "-o") {
            return Some(vec![Shortcut::of(words)?]);
        }
        words[start..end]
            .chunks(1)
            .map(|source| Shortcut::of(&[&words[..start], source, &words[end..]].concat()))
            .collect()
    }

    fn of(words: &[OsString]) -> Option<Shortcut> {
        let starts = |word: &OsStr, starts: &[&str]| starts.iter().any(|start| after(word, start).is_some());
        let is_odd = |word: &OsString| {
            word == "-" || starts(word, UNSEEN) || starts(word, &FUTILE) || starts(word, &["-o"]) && word != "-o"
        };
        let [source] = words.iter().filter(is_source).collect::<Vec<_>>()[..] else { return None };
        if words.iter().any(is_odd) {
            return None;
        }
        let output = match words.iter().rposition(|word| word == "-o") {
            Some(place) => PathBuf::from(words.get(place + 1)?),
            None => Path::new(Path::new(source).file_name()?).with_extension("o"),
        };
        let has = |options: &[&str]| words.iter().any(|word| starts(word, options));
        let mut dependency_options: Vec<OsString> = Vec::new();
        if has(&["-MD", "-MMD"]) && !has(&["-MF"]) {
            dependency_options.extend(["-MF".into(), output.with_extension("d").into()]);
        }
        if has(&["-MD", "-MMD"]) && !has(&["-MT", "-MQ"]) {
            dependency_options.extend(["-MQ".into(), output.clone().into()]);
        }
        Some(Shortcut { words: words.into(), output, dependency_options })
    }

    /// Where the bitcode goes. The stem of its name is that of the temporary folder, which nothing else has.
    pub fn bitcode_in(folder: &Path) -> PathBuf {
        folder.join(folder.file_name().unwrap_or_default()).with_extension("bc")
    }

    /// Completes the user's command.
    pub fn redirect(&self, clang: &mut Command, bitcode: &Path, log: &Path) {
        clang.args(&self.dependency_options).args(ADDED.into_iter().flat_map(|word| ["-Xclang", word]));
        clang.arg("-o").arg(bitcode).env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", log);
    }

    /// The one command in a log, as it would have been with the user's own action and output.
    pub fn job<'a>(log: &'a [u8], bitcode: &Path) -> Option<Job<'a>> {
        let mut all =
            jobs::parse(log).into_iter().filter_map(|line| if let Line::Job(job) = line { Some(job) } else { None });
        let mut job = all.next().filter(|_| all.next().is_none())?;
        let added = job.arguments.windows(ADDED.len()).rposition(|words| words == ADDED)?;
        job.arguments.drain(added..added + ADDED.len());
        let stem = bitcode.file_stem()?.to_string_lossy();
        let mentions = job.arguments.iter().filter(|word| word.to_string_lossy().contains(&*stem)).count();
        (mentions == 1 && job.output()? == bitcode).then_some(job)
    }
}
