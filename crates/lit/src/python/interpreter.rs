//! Has the system's `python3` evaluate configurations, against the `lit` package in this crate's `python` folder. One
//! process serves a whole run, since a folder's configuration sees the objects of those above it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::config::Shell;
use crate::pattern::Substitution;

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../python/", $name)))),*] };
}

#[rustfmt::skip]
const SOURCES: &[(&str, &str)] = sources![
    "evaluate.py", "lit/__init__.py", "lit/formats.py", "lit/util.py", "lit/LitConfig.py", "lit/TestingConfig.py",
    "lit/llvm/__init__.py", "lit/llvm/config.py", "lit/llvm/subst.py"
];

/// Each pattern with its value, and whether that refers to the pattern's groups.
type Pairs = Vec<(String, String, bool)>;

/// A [`Config`] on its way to Python or back.
#[derive(Serialize, Deserialize)]
struct Settings {
    name: String,
    target_triple: String,
    unsupported: bool,
    pipefail: bool,
    is_standalone: bool,
    suffixes: Vec<String>,
    excludes: Vec<String>,
    features: BTreeSet<String>,
    source_root: Option<PathBuf>,
    exec_root: Option<PathBuf>,
    expansion_limit: Option<usize>,
    retries: usize,
    timeout: Option<u64>,
    environment: BTreeMap<String, Option<String>>,
    substitutions: Pairs,
    #[serde(skip_serializing)]
    format: Option<Format>,
}

#[derive(Deserialize)]
enum Format {
    Shell { is_internal: bool, preamble: Vec<String>, substitutions: Pairs },
    Other(String),
}

#[derive(Serialize)]
struct Request<'a> {
    files: &'a [PathBuf],
    parameters: &'a BTreeMap<String, String>,
    settings: Settings,
    defaults: Settings,
}

impl Settings {
    fn of(config: &Config) -> Self {
        let config = config.clone();
        let pair = |own: Substitution| (own.pattern_text(), own.value, own.has_groups);
        Self {
            name: config.name,
            target_triple: config.target_triple,
            unsupported: config.unsupported,
            pipefail: !config.ignores_pipe_failures,
            is_standalone: config.is_standalone,
            suffixes: config.suffixes,
            excludes: config.excludes,
            features: config.features,
            source_root: Some(config.source_root),
            exec_root: config.exec_root,
            expansion_limit: config.expansion_limit,
            retries: config.retries,
            timeout: config.timeout,
            environment: config.environment,
            substitutions: config.substitutions.into_iter().map(pair).collect(),
            format: None,
        }
    }

    fn apply(self, old: Config) -> Result<Config> {
        let compile = |pairs: Pairs| -> Result<Vec<Substitution>> {
            let one = |(name, value, has_groups): (String, String, bool)| {
                Substitution::pattern(&name, &value).map(|made| made.with_groups(has_groups))
            };
            pairs.into_iter().map(one).collect()
        };
        let mut config = Config {
            name: self.name,
            target_triple: self.target_triple,
            unsupported: self.unsupported,
            ignores_pipe_failures: !self.pipefail,
            is_standalone: self.is_standalone,
            suffixes: self.suffixes,
            excludes: self.excludes,
            features: self.features,
            source_root: self.source_root.unwrap_or(old.source_root),
            exec_root: self.exec_root,
            expansion_limit: self.expansion_limit,
            retries: self.retries,
            timeout: self.timeout,
            environment: self.environment,
            substitutions: compile(self.substitutions)?,
            has_python_state: true,
            ..old
        };
        match self.format {
            Some(Format::Shell { is_internal, preamble, substitutions }) => {
                config.shell = Shell { is_internal, preamble, substitutions: compile(substitutions)? };
                config.foreign_format = None;
            }
            Some(Format::Other(name)) => config.foreign_format = Some(name),
            None => {}
        }
        Ok(config)
    }
}

pub struct Interpreter {
    child: Child,
    answers: BufReader<ChildStdout>,
    _package: irkit_process::Folder,
}

impl Interpreter {
    pub fn start() -> Result<Self> {
        let package = irkit_process::Folder::new("irkit-lit-python-")?;
        fs::create_dir_all(package.path().join("lit/llvm"))?;
        SOURCES.iter().try_for_each(|(name, source)| fs::write(package.path().join(name), source))?;
        let mut python = Command::new("python3");
        python.arg("-B").arg(package.path().join("evaluate.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().context("cannot run python3")?;
        let answers = BufReader::new(child.stdout.take().expect("the output is a pipe"));
        Ok(Self { child, answers, _package: package })
    }

    /// Applies the last of the configuration's Python files. Those before it start from `defaults`, if they have not
    /// been evaluated yet.
    pub fn apply(&mut self, config: Config, defaults: &Config) -> Result<Config> {
        let defaults = Settings { source_root: Some(config.source_root.clone()), ..Settings::of(defaults) };
        let (files, parameters) = (&config.python_files, &config.parameters);
        let request = serde_json::to_string(&Request { files, parameters, settings: Settings::of(&config), defaults })?;
        let (file, mut answer) = (files[files.len() - 1].display().to_string(), String::new());
        writeln!(self.child.stdin.as_ref().expect("the input is a pipe"), "{request}")
            .and_then(|()| self.answers.read_line(&mut answer))
            .ok()
            .filter(|&length| length > 0)
            .with_context(|| format!("{file}: python3 ended before it had evaluated this"))?;
        let answer: Result<Settings, String> = serde_json::from_str(&answer).context(file.clone())?;
        answer.map_err(|why| anyhow!(why))?.apply(config).context(file)
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.child.wait().ok();
    }
}
