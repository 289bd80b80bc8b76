//! `irkit link-tools`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::cli::{files, options};

/// Make links to this binary under the names of LLVM's tools, and as irkit-cc, irkit-c++ and cargo-irkit.
#[derive(Parser)]
#[command(name = "link-tools")]
pub struct Options {
    /// The folder for the links, which is made if it is missing
    folder: PathBuf,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Options { folder } = options::parse(arguments);
    make_links(&folder)?;
    Ok(ExitCode::SUCCESS)
}

/// Links every tool's name in `folder` to the running binary. Earlier links are replaced, other files never.
pub fn make_links(folder: &Path) -> Result<()> {
    let binary = std::env::current_exe().context("cannot find the irkit binary")?;
    files::make_folder(folder)?;
    for name in super::linked_names() {
        let link = folder.join(name);
        if let Ok(existing) = fs::symlink_metadata(&link) {
            ensure!(existing.is_symlink(), "'{}' exists and is not a link", link.display());
            fs::remove_file(&link).with_context(|| format!("cannot replace '{}'", link.display()))?;
        }
        std::os::unix::fs::symlink(&binary, &link).with_context(|| format!("cannot make '{}'", link.display()))?;
    }
    Ok(())
}
