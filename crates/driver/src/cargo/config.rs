//! The few settings of cargo's `[build]` table that irkit overrides, and so must pass on.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

/// A file may include itself.
const MAX_INCLUDE_DEPTH: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    build: toml::Table,
    include: Vec<toml::Value>,
}

/// Each `[build]` table with the folder that its paths start from. An earlier one overrides a later one.
#[derive(Default)]
pub struct Config {
    tables: Vec<(toml::Table, PathBuf)>,
    /// How many come from the command line, which also overrides the environment.
    given: usize,
}

pub fn cargo_home() -> Option<PathBuf> {
    let named = std::env::var_os("CARGO_HOME").filter(|name| !name.is_empty());
    std::path::absolute(named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")))?).ok()
}

impl Config {
    /// `given` are the values of `--config`. Cargo explains whatever cannot be read.
    pub fn read<'a>(given: impl Iterator<Item = &'a OsStr>) -> Result<Config> {
        let (mut config, here) = (Config::default(), std::env::current_dir()?);
        for value in given.collect::<Vec<_>>().into_iter().rev() {
            match here.join(value) {
                path if path.is_file() => config.add_file(&path, 0),
                _ => config.tables.push((parse(&value.to_string_lossy()).build, here.clone())),
            }
        }
        config.given = config.tables.len();
        for folder in here.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home()) {
            let path = ["config", "config.toml"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file());
            path.inspect(|path| config.add_file(path, 0));
        }
        Ok(config)
    }

    fn add_file(&mut self, path: &Path, depth: usize) {
        let file = parse(&std::fs::read_to_string(path).unwrap_or_default());
        self.tables.push((file.build, path.ancestors().nth(2).unwrap_or(path).into()));
        for entry in file.include.iter().rev().filter(|_| depth < MAX_INCLUDE_DEPTH) {
            let name = entry.get("path").unwrap_or(entry).as_str();
            name.inspect(|name| self.add_file(&path.with_file_name(name), depth + 1));
        }
    }

    /// A setting and the folder that it is relative to. Its own `variable` comes before all else.
    fn find(&self, variable: &str, key: &str) -> Option<(PathBuf, PathBuf)> {
        let from_environment = |name: &str| Some((std::env::var_os(name)?.into(), std::env::current_dir().ok()?));
        let from_tables = |tables: &[(toml::Table, PathBuf)]| {
            tables.iter().find_map(|(table, base)| Some((table.get(key)?.as_str()?.into(), base.clone())))
        };
        from_environment(variable)
            .or_else(|| from_tables(&self.tables[..self.given]))
            .or_else(|| from_environment(&format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"))))
            .or_else(|| from_tables(&self.tables))
    }

    pub fn folder(&self, variable: &str, key: &str) -> Option<PathBuf> {
        self.find(variable, key).map(|(path, base)| base.join(path))
    }

    /// It may start with a template such as `{workspace-root}`, which stands for an absolute path.
    pub fn build_folder(&self) -> Option<PathBuf> {
        let (path, base) = self.find("CARGO_BUILD_BUILD_DIR", "build-dir")?;
        Some(if path.as_os_str().as_encoded_bytes().starts_with(b"{") { path } else { base.join(path) })
    }

    /// A bare name is looked for on `PATH`.
    pub fn program(&self, variable: &str, key: &str) -> Option<PathBuf> {
        self.find(variable, key).map(|(path, base)| if path.components().count() > 1 { base.join(path) } else { path })
    }
}

fn parse(text: &str) -> File {
    toml::from_str(text).unwrap_or_default()
}
