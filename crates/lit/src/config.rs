//! The settings of a suite or of a folder in it, and their TOML form.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::pattern::Substitution;
use crate::substitute::quote;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub name: String,
    /// Without any, a test is a file of a usual kind that has a `RUN:` line.
    pub(crate) suffixes: Vec<String>,
    /// Names of files and folders that are not searched.
    pub(crate) excludes: Vec<String>,
    pub features: BTreeSet<String>,
    pub target_triple: String,
    pub parameters: BTreeMap<String, String>,
    /// What differs from lit's own environment. `None` unsets a variable.
    pub(crate) environment: BTreeMap<String, Option<String>>,
    /// Folders that come ahead of `PATH`.
    pub path: Vec<PathBuf>,
    pub(crate) substitutions: Vec<Substitution>,
    /// A test that uses `%{NAME}` for one of these cannot run.
    pub(crate) missing_tools: BTreeSet<String>,
    /// How often substitutions are applied to their own results, if at all.
    pub(crate) expansion_limit: Option<usize>,
    pub(crate) ignores_pipe_failures: bool,
    pub(crate) unsupported: bool,
    /// Its tests run only when they are named, and no folder is searched.
    pub(crate) is_standalone: bool,
    /// In seconds.
    pub(crate) timeout: Option<u64>,
    pub(crate) source_root: PathBuf,
    /// Where tests run and keep their files. Without it they run beside their source, with temporary files.
    pub(crate) exec_root: Option<PathBuf>,
    pub(crate) retries: usize,
    pub(crate) shell: Shell,
    /// The name of a test format other than `ShTest`.
    pub(crate) foreign_format: Option<String>,
    /// The Python files that made this, from the suite's down.
    pub(crate) python_files: Vec<PathBuf>,
    /// Python has evaluated one of them, and may know attributes that are not here.
    pub(crate) has_python_state: bool,
}

/// The arguments of `ShTest`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shell {
    /// Commands are written for the shell that is built into LLVM's lit, and not for bash.
    pub is_internal: bool,
    pub preamble: Vec<String>,
    /// These come before the configuration's.
    pub substitutions: Vec<Substitution>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Toml {
    name: Option<String>,
    suffixes: Option<Vec<String>>,
    excludes: Vec<String>,
    features: Vec<String>,
    path: Vec<PathBuf>,
    pipefail: Option<bool>,
    unsupported: Option<bool>,
    timeout: Option<u64>,
    exec_root: Option<PathBuf>,
    environment: BTreeMap<String, String>,
    substitutions: BTreeMap<String, String>,
    /// For each name, the commands to choose from.
    tools: BTreeMap<String, Vec<String>>,
}

impl Config {
    /// Applies a `lit.toml` that lies in `folder`.
    pub(crate) fn apply_toml(&mut self, text: &str, folder: &Path) -> Result<()> {
        let toml: Toml = toml::from_str(text)?;
        self.name = toml.name.unwrap_or_else(|| self.name.clone());
        self.suffixes = toml.suffixes.unwrap_or_else(|| self.suffixes.clone());
        self.excludes.extend(toml.excludes);
        self.features.extend(toml.features);
        self.path.extend(toml.path.iter().map(|path| folder.join(path)));
        self.ignores_pipe_failures = toml.pipefail.map_or(self.ignores_pipe_failures, |pipefail| !pipefail);
        self.unsupported = toml.unsupported.unwrap_or(self.unsupported);
        self.timeout = toml.timeout.or(self.timeout);
        self.exec_root = toml.exec_root.map(|path| folder.join(path)).or(self.exec_root.take());
        self.environment.extend(toml.environment.into_iter().map(|(name, value)| (name, Some(value))));
        for (name, commands) in toml.tools {
            let Some(command) = commands.iter().find_map(|command| self.locate(command, folder)) else {
                self.missing_tools.insert(name);
                continue;
            };
            self.substitutions.insert(0, Substitution::literal(&format!("%{{{name}}}"), &command));
            self.missing_tools.remove(&name);
            self.features.insert(name);
        }
        // Each goes to the front: a name then comes before those that it starts with, and all may use the tools.
        for (name, value) in toml.substitutions {
            self.substitutions.insert(0, Substitution::literal(&name, &value));
        }
        Ok(())
    }

    /// `command` with the full path of its program, if that is installed.
    fn locate(&self, command: &str, folder: &Path) -> Option<String> {
        let words = shlex::split(command)?;
        let (program, arguments) = words.split_first()?;
        let program = which::which_in(program, Some(self.search_path(None)), folder).ok()?;
        let words = [program.to_str()?].into_iter().chain(arguments.iter().map(String::as_str));
        Some(words.map(quote).collect::<Vec<_>>().join(" "))
    }

    /// The value of `PATH`. The folder with irkit's `tools` goes ahead of the `PATH` that lit got, but behind any
    /// folder that the suite has chosen and that has one of their names.
    pub(crate) fn search_path(&self, tools: Option<&Path>) -> OsString {
        let inherited: Vec<PathBuf> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let mut folders = self.path.clone();
        match self.environment.get("PATH") {
            Some(chosen) => folders.extend(chosen.iter().flat_map(std::env::split_paths)),
            None => folders.extend_from_slice(&inherited),
        }
        if let Some(tools) = tools {
            let has_rival = |folder: &PathBuf| {
                let own = tools.read_dir().into_iter().flatten().flatten();
                own.into_iter().any(|tool| folder.join(tool.file_name()).exists())
            };
            let start = folders.windows(inherited.len()).rposition(|run| run == inherited);
            let start = start.filter(|start| !folders[start + inherited.len()..].iter().any(has_rival));
            folders.insert(start.unwrap_or(folders.len()), tools.into());
        }
        folders.iter().map(|folder| folder.as_os_str()).collect::<Vec<_>>().join(":".as_ref())
    }
}
