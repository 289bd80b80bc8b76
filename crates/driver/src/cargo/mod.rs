//! `irkit cargo`.
//!
//! It runs cargo with irkit in the places of three programs:
//!
//! | As | irkit |
//! |---|---|
//! | rustc's wrapper | has rustc write bitcode where objects belong, and compiles the bitcode in the archives that result |
//! | rustdoc | passes the same options on to the doc tests |
//! | rustc's linker | compiles the bitcode among the inputs, and runs the real linker |

mod arguments;
mod cache;
mod config;
mod linker;
mod rustc;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use config::Config;

use crate::Compiler;
use crate::commands::{self, after};

const WRAPPER_NAME: &str = "irkit-rustc-wrapper";
const RUSTDOC_NAME: &str = "irkit-rustdoc";
/// The variables that hold the programs whose places irkit has taken.
const OWN_WRAPPER: &str = "IRKIT_RUSTC_WRAPPER";
const OWN_RUSTDOC: &str = "IRKIT_RUSTDOC";

/// Gets all the arguments but the program's name.
pub type Role = fn(&Compiler, &[OsString]) -> Result<ExitCode>;

/// What to do if cargo or rustc has started irkit under this name.
pub fn role(program: &OsStr) -> Option<Role> {
    match Path::new(program).file_name()?.to_str() {
        Some(WRAPPER_NAME) => Some(rustc::wrap),
        Some(RUSTDOC_NAME) => Some(rustc::document),
        _ => linker::is_named(program).then_some(linker::main),
    }
}

/// Each value of an option of cargo's, with its place.
fn values<'a>(arguments: &'a [OsString], option: &'a str) -> impl Iterator<Item = (usize, &'a OsStr)> {
    let own = arguments.iter().take_while(|word| *word != "--").enumerate();
    own.filter_map(move |(place, word)| match after(word, option)? {
        rest if rest.is_empty() => Some((place + 1, arguments.get(place + 1)?.as_os_str())),
        rest => Some((place, after(rest, "=")?)),
    })
}

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    let mut cargo = Command::new("cargo");
    let is_ours = |path: OsString| Path::new(&path).file_name() == Some(WRAPPER_NAME.as_ref());
    if std::env::var_os("RUSTC_WRAPPER").is_some_and(is_ours) {
        return commands::exec(cargo.args(arguments));
    }
    let config = Config::read(values(arguments, "--config").map(|found| found.1))?;
    let mut passed = arguments.to_vec();
    let mut stock_target = config.folder("CARGO_TARGET_DIR", "target-dir");
    for (place, value) in values(arguments, "--target-dir") {
        passed[place].push("/irkit");
        stock_target = Some(std::path::absolute(value)?);
    }
    let stock_target = stock_target.or_else(|| Some(find_workspace(arguments)?.with_file_name("target")));
    // Without a workspace, as under `cargo install`, cargo builds in a temporary folder.
    let home = stock_target.clone().or_else(config::cargo_home).context("cannot find cargo's home folder")?;
    let tools = make_tools(&home, stock_target.is_some())?;
    cargo.envs(stock_target.map(|folder| ("CARGO_TARGET_DIR", folder.join("irkit"))));
    cargo.envs(config.build_folder().map(|folder| ("CARGO_BUILD_BUILD_DIR", folder.join("irkit"))));
    cargo.env(OWN_WRAPPER, config.program("RUSTC_WRAPPER", "rustc-wrapper").unwrap_or_default());
    cargo.env(OWN_RUSTDOC, config.program("RUSTDOC", "rustdoc").unwrap_or_default());
    cargo.env("RUSTC_WRAPPER", tools.join(WRAPPER_NAME)).env("RUSTDOC", tools.join(RUSTDOC_NAME));
    commands::exec(cargo.args(passed))
}

/// The manifest of the workspace that the command is about.
fn find_workspace(arguments: &[OsString]) -> Option<PathBuf> {
    let mut query = Command::new("cargo");
    query.args(arguments.first().filter(|word| after(word, "+").is_some()));
    query.args(["locate-project", "--workspace", "--message-format=plain"]);
    let installs = arguments.iter().take_while(|word| *word != "--").any(|word| word == "install");
    let installed =
        values(arguments, "--path").last().filter(|_| installs).map(|it| Path::new(it.1).join("Cargo.toml"));
    if let Some(manifest) = values(arguments, "--manifest-path").last().map(|found| found.1.into()).or(installed) {
        query.arg("--manifest-path").arg(manifest);
    }
    let answer = query.stdin(Stdio::null()).output().ok().filter(|answer| answer.status.success())?;
    Some(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(answer.stdout.trim_ascii_end()).into())
}

/// Links the names of irkit's roles to this binary, and returns their folder.
fn make_tools(home: &Path, is_target: bool) -> Result<PathBuf> {
    const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";
    let (binary, tools) = (std::env::current_exe().context("cannot find the irkit binary")?, home.join("irkit/.tools"));
    let make = || -> std::io::Result<()> {
        // Cargo keeps its folders out of backups only if it has made them itself.
        let new: Vec<_> = tools.ancestors().skip(1).take(2).filter(|folder| is_target && !folder.exists()).collect();
        fs::create_dir_all(&tools)?;
        new.into_iter().try_for_each(|folder| fs::write(folder.join("CACHEDIR.TAG"), CACHE_TAG))?;
        for link in [WRAPPER_NAME, RUSTDOC_NAME].map(|name| tools.join(name)) {
            if !fs::read_link(&link).is_ok_and(|present| present == binary) {
                // Another build may be using the old link.
                let fresh = link.with_extension(std::process::id().to_string());
                std::os::unix::fs::symlink(&binary, &fresh)?;
                fs::rename(fresh, link)?;
            }
        }
        Ok(())
    };
    make().with_context(|| format!("cannot make '{}'", tools.display()))?;
    Ok(tools)
}
