//! Finding tests and their configuration.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::Config;
use crate::python::{self, Interpreter};

const SUITE_FILES: &[&str] = &["lit.toml", "lit.site.cfg.py", "lit.site.cfg", "lit.cfg.py", "lit.cfg"];
const FOLDER_FILES: &[&str] = &["lit.local.toml", "lit.local.cfg.py", "lit.local.cfg"];
const USUAL_SUFFIXES: &[&str] = &[".ll", ".mir", ".test", ".txt", ".s", ".c", ".cpp", ".m", ".mlir", ".td", ".yaml"];

pub struct Test {
    pub path: PathBuf,
    /// From the root of its suite.
    pub relative_path: PathBuf,
    pub config: Arc<Config>,
}

impl Test {
    pub fn name(&self) -> String {
        format!("{} :: {}", self.config.name, self.relative_path.display())
    }
}

pub struct Discovery {
    defaults: Config,
    /// By path, so in order and each once.
    tests: BTreeMap<PathBuf, Test>,
    /// By the folder that the configuration is in or applies to.
    suites: BTreeMap<PathBuf, Arc<Config>>,
    folders: BTreeMap<PathBuf, Arc<Config>>,
    /// Started when a file first needs it.
    python: Option<Interpreter>,
}

fn first_existing(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

impl Discovery {
    pub fn new(defaults: Config) -> Self {
        Self { defaults, tests: BTreeMap::new(), suites: BTreeMap::new(), folders: BTreeMap::new(), python: None }
    }

    pub fn into_tests(self) -> Vec<Test> {
        self.tests.into_values().collect()
    }

    /// Adds a test, or those in a folder.
    pub fn add(&mut self, given: &Path) -> Result<()> {
        let path = resolve(given)?;
        let own_folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let home = path.ancestors().find(|folder| first_existing(folder, SUITE_FILES).is_some()).unwrap_or(own_folder);
        let suite = self.suite(home)?;
        // A configuration in a build tree stands for the tests in its source tree.
        let path = match path.starts_with(&suite.source_root) {
            true => path.clone(),
            false => suite.source_root.join(path.strip_prefix(home)?),
        };
        if fs::metadata(&path).with_context(|| format!("cannot read '{}'", given.display()))?.is_dir() {
            return self.search(&suite, &path);
        }
        let config = self.folder(&suite, path.parent().unwrap_or(&path))?;
        self.insert(path, config)
    }

    fn insert(&mut self, path: PathBuf, config: Arc<Config>) -> Result<()> {
        let relative_path = path.strip_prefix(&config.source_root)?.to_path_buf();
        self.tests.insert(path.clone(), Test { path, relative_path, config });
        Ok(())
    }

    fn search(&mut self, suite: &Arc<Config>, folder: &Path) -> Result<()> {
        let config = self.folder(suite, folder)?;
        if config.is_standalone {
            return Ok(());
        }
        // Only that format could find its tests, so the folder stands for them, as one that cannot be judged.
        if config.foreign_format.is_some() {
            return self.insert(folder.into(), config);
        }
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read '{}'", folder.display()))? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let has_suffix = |suffix: &str| name.ends_with(suffix);
            if name.starts_with('.') || name == "Output" || config.excludes.iter().any(|excluded| *excluded == name) {
                continue;
            }
            if path.is_dir() {
                let is_loop = path.is_symlink() && fs::canonicalize(folder)?.starts_with(fs::canonicalize(&path)?);
                if is_loop || (config.suffixes.is_empty() && name == "Inputs") {
                    continue;
                }
                // A suite within a suite has its build's settings in the build tree.
                let built = suite.exec_root.as_ref().zip(path.strip_prefix(&suite.source_root).ok());
                let homes = built.map(|(root, within)| root.join(within)).into_iter().chain([path.clone()]);
                match homes.into_iter().find(|home| first_existing(home, SUITE_FILES).is_some()) {
                    Some(home) => self.add(&home)?,
                    None => self.search(suite, &path)?,
                }
            } else if match config.suffixes.is_empty() {
                true => USUAL_SUFFIXES.iter().copied().any(has_suffix) && read_text(&path)?.contains("RUN:"),
                false => config.suffixes.iter().map(String::as_str).any(has_suffix),
            } {
                self.insert(path, config.clone())?;
            }
        }
        Ok(())
    }

    fn suite(&mut self, home: &Path) -> Result<Arc<Config>> {
        if let Some(known) = self.suites.get(home) {
            return Ok(known.clone());
        }
        let name = home.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut config = Config { name, source_root: home.into(), ..self.defaults.clone() };
        if let Some(file) = first_existing(home, SUITE_FILES) {
            self.load(&file, &mut config)?;
        }
        config.source_root = resolve(&config.source_root)?;
        Ok(self.suites.entry(home.into()).or_insert(Arc::new(config)).clone())
    }

    /// The suite's configuration, as changed by each folder down to `folder`.
    fn folder(&mut self, suite: &Arc<Config>, folder: &Path) -> Result<Arc<Config>> {
        if let Some(known) = self.folders.get(folder).filter(|known| known.source_root == suite.source_root) {
            return Ok(known.clone());
        }
        let mut config = match folder.parent().filter(|parent| parent.starts_with(&suite.source_root)) {
            Some(parent) => self.folder(suite, parent)?,
            None => suite.clone(),
        };
        if let Some(file) = first_existing(folder, FOLDER_FILES) {
            self.load(&file, Arc::make_mut(&mut config))?;
        }
        self.folders.insert(folder.into(), config.clone());
        Ok(config)
    }

    fn load(&mut self, file: &Path, config: &mut Config) -> Result<()> {
        if file.extension().is_some_and(|extension| extension == "toml") {
            let applied = config.apply_toml(&read_text(file)?, file.parent().unwrap_or(file));
            return applied.with_context(|| file.display().to_string());
        }
        config.python_files.push(file.into());
        let obstacle = match python::follow(file, config)? {
            Ok(followed) => {
                *config = followed;
                return Ok(());
            }
            Err(obstacle) => obstacle,
        };
        let python = match &mut self.python {
            Some(running) => running,
            none => none.insert(Interpreter::start().context(obstacle)?),
        };
        *config = python.apply(std::mem::take(config), &self.defaults)?;
        Ok(())
    }
}

/// An absolute path without `.` and `..`. A test that is a link keeps its own name and place.
fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let resolved = match (absolute.is_dir(), absolute.parent(), absolute.file_name()) {
        (false, Some(parent), Some(name)) => resolve(parent).map(|parent| parent.join(name)),
        _ => fs::canonicalize(&absolute).map_err(Into::into),
    };
    resolved.with_context(|| format!("cannot read '{}'", path.display()))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
