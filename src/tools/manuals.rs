//! `irkit completions` and `irkit man-pages`, both made from the tools' own options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Command, Parser};

use super::TOOLS;
use crate::cli::{files, options};

/// Print a shell's completions for irkit, or for one tool under its own name.
#[derive(Parser)]
#[command(name = "completions")]
pub struct CompletionOptions {
    /// The shell
    shell: clap_complete::Shell,
    /// The tool [default: irkit with all of them]
    tool: Option<String>,
}

/// Write a manual page for irkit, and one for each tool, such as irkit-llc.1.
#[derive(Parser)]
#[command(name = "man-pages")]
pub struct PageOptions {
    /// The folder for the pages, which is made if it is missing
    folder: PathBuf,
}

fn whole() -> Command {
    let tools = TOOLS.iter().map(|tool| (tool.command)().name(tool.name));
    Command::new("irkit").about(env!("CARGO_PKG_DESCRIPTION")).disable_help_subcommand(true).subcommands(tools)
}

pub fn completions(arguments: Vec<OsString>) -> Result<ExitCode> {
    let CompletionOptions { shell, tool } = options::parse(arguments);
    let mut command = match &tool {
        Some(name) => whole().find_subcommand(name).cloned().with_context(|| format!("there is no tool '{name}'"))?,
        None => whole(),
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, tool.as_deref().unwrap_or("irkit"), &mut script);
    files::print(script).map(|()| ExitCode::SUCCESS)
}

pub fn pages(arguments: Vec<OsString>) -> Result<ExitCode> {
    let PageOptions { folder } = options::parse(arguments);
    files::make_folder(&folder)?;
    let mut whole = whole();
    whole.build();
    for command in whole.get_subcommands().chain([&whole]) {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        files::write(&folder.join(page.get_filename()), &text)?;
    }
    Ok(ExitCode::SUCCESS)
}
