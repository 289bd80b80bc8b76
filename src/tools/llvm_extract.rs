//! `llvm-extract`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use irkit_ir::{GlobalId, GlobalKind, Module};
use regex_lite::Regex;

use crate::cli::options;
use crate::input::{Input, InputOptions};
use crate::output::OutputOptions;

/// Keep some definitions of a module, or all but those.
#[derive(Parser)]
#[command(name = "llvm-extract")]
pub struct Options {
    /// The module, as text of any release or as bitcode
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Choose a function
    #[arg(long, value_name = "NAME")]
    func: Vec<String>,
    /// Choose the functions whose names match
    #[arg(long, value_name = "REGEX")]
    rfunc: Vec<Regex>,
    /// Choose a variable
    #[arg(long, value_name = "NAME")]
    glob: Vec<String>,
    /// Choose the variables whose names match
    #[arg(long, value_name = "REGEX")]
    rglob: Vec<Regex>,
    /// Choose an alias
    #[arg(long, value_name = "NAME")]
    alias: Vec<String>,
    /// Choose the aliases whose names match
    #[arg(long, value_name = "REGEX")]
    ralias: Vec<Regex>,
    /// Choose a new function that is made of these blocks, of which only the first is entered from elsewhere
    #[arg(long, conflicts_with = "delete", value_name = "FUNCTION:BLOCK[;BLOCK...]")]
    bb: Vec<String>,
    /// Also choose the functions that the chosen ones call
    #[arg(long)]
    recursive: bool,
    /// Delete what is chosen, and keep the rest
    #[arg(long)]
    delete: bool,
    /// Keep the initializers of constants
    #[arg(long)]
    keep_const_init: bool,
    #[command(flatten)]
    writing: OutputOptions,
    #[command(flatten)]
    reading: InputOptions,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let mut input = Input::open(&options.input, &options.reading)?;
    input.options.keep_missing_layout = true;
    let mut module = input.module()?;
    let mut functions = choose(&module, "function", &options.func, &options.rfunc)?;
    for group in &options.bb {
        let (name, blocks) = group.split_once(':').with_context(|| format!("'{group}' is not FUNCTION:BLOCK"))?;
        let function = choose(&module, "function", &[name.into()], &[])?[0];
        functions.push(irkit_link::outline_blocks(&mut module, function, &blocks.split(';').collect::<Vec<_>>())?);
    }
    let variables = choose(&module, "variable", &options.glob, &options.rglob)?;
    let aliases = choose(&module, "alias", &options.alias, &options.ralias)?;
    let mut chosen = [functions, variables, aliases].into_iter().flatten().collect();
    if options.recursive {
        irkit_link::with_callees(&module, &mut chosen);
    }
    for (id, global) in module.globals().filter(|_| options.keep_const_init) {
        if global.as_variable().is_some_and(|variable| variable.constant) {
            _ = if options.delete { chosen.remove(&id) } else { chosen.insert(id) };
        }
    }
    if options.delete {
        irkit_link::delete(&mut module, &chosen)
    } else {
        irkit_link::extract(&mut module, &chosen)
    }
    options.writing.write(&module).map(|()| ExitCode::SUCCESS)
}

/// The globals of one kind that are named or matched. Each name and pattern must find some.
fn choose(module: &Module, kind: &str, names: &[String], patterns: &[Regex]) -> Result<Vec<GlobalId>> {
    let is_of_kind = |&id: &GlobalId| match module[id].kind {
        GlobalKind::Function(_) | GlobalKind::IFunc { .. } => kind == "function",
        GlobalKind::Variable(_) => kind == "variable",
        GlobalKind::Alias { .. } => kind == "alias",
    };
    let find = |name: &String| {
        module.find(name.as_bytes()).filter(is_of_kind).with_context(|| format!("there is no {kind} '{name}'"))
    };
    let mut chosen = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    for pattern in patterns {
        let (before, all) = (chosen.len(), module.globals().map(|(id, _)| id).filter(is_of_kind));
        chosen.extend(all.filter(|&id| pattern.is_match(&module[id].name().to_string())));
        ensure!(chosen.len() > before, "no {kind} matches '{pattern}'");
    }
    Ok(chosen)
}
