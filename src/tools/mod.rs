//! The table of tools, and the choice of one by the program's name or its first argument.

mod build;
mod count;
mod filecheck;
mod fuzz;
mod link_tools;
mod lit;
mod llc;
mod lli;
mod llvm_as;
mod llvm_dis;
mod llvm_extract;
mod llvm_link;
mod llvm_reduce;
mod llvm_stress;
mod lsp;
mod not;
mod opt;
mod split_file;
mod upgrade;
mod xref;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

/// How a tool can be called.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// As `irkit NAME`, and through a link of that name.
    Linked,
    /// Only as `irkit NAME`.
    Subcommand,
}

struct Tool {
    name: &'static str,
    reach: Reach,
    summary: &'static str,
    /// Gets the tool's name and then its arguments. An error is printed and gives exit status 1.
    main: fn(Vec<OsString>) -> Result<ExitCode>,
}

const fn tool(
    name: &'static str,
    reach: Reach,
    main: fn(Vec<OsString>) -> Result<ExitCode>,
    summary: &'static str,
) -> Tool {
    Tool { name, reach, summary, main }
}

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool("opt", Reach::Linked, opt::main, "Verify, transform and print a module"),
    tool("llc", Reach::Linked, llc::main, "Compile a module to assembly or an object file"),
    tool("build", Reach::Subcommand, build::build, "Compile modules and link them into a program"),
    tool("run", Reach::Subcommand, build::run, "Compile a module and run it"),
    tool("upgrade", Reach::Subcommand, upgrade::main, "Rewrite the IR of an older LLVM for LLVM 22"),
    tool("llvm-as", Reach::Linked, llvm_as::main, "Turn text into bitcode"),
    tool("llvm-dis", Reach::Linked, llvm_dis::main, "Turn bitcode into text"),
    tool("llvm-link", Reach::Linked, llvm_link::main, "Link modules into one"),
    tool("llvm-extract", Reach::Linked, llvm_extract::main, "Keep or delete some globals of a module"),
    tool("lli", Reach::Linked, lli::main, "Run a module: compiled in memory, or checked by the interpreter"),
    tool("FileCheck", Reach::Linked, filecheck::main, "Verify a text against CHECK lines"),
    tool("lit", Reach::Linked, lit::main, "Run tests by their RUN lines"),
    tool("not", Reach::Linked, not::main, "Succeed if a command fails"),
    tool("count", Reach::Linked, count::main, "Check the number of lines"),
    tool("split-file", Reach::Linked, split_file::main, "Split a file into its named parts"),
    tool("llvm-stress", Reach::Linked, llvm_stress::main, "Print a random module"),
    tool("llvm-reduce", Reach::Linked, llvm_reduce::main, "Shrink a module while a test finds it interesting"),
    tool("fuzz", Reach::Subcommand, fuzz::main, "Compare opt and llc with the interpreter on random programs"),
    tool("xref", Reach::Subcommand, xref::main, "Search IR for symbols and words, or write a site for browsing it"),
    tool("lsp", Reach::Subcommand, lsp::main, "Serve an editor as a language server"),
    tool("link-tools", Reach::Subcommand, link_tools::main, "Make links under which the tools run by their own names"),
];

/// The names under which a link to the binary runs a tool.
fn linked_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().filter(|tool| tool.reach == Reach::Linked).map(|tool| tool.name)
}

/// The tool that a program name such as `/usr/bin/llc` or `llc-22` stands for.
fn linked_tool(program: &OsString) -> Option<&'static Tool> {
    let name = Path::new(program).file_stem()?.to_str()?;
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('-');
    TOOLS.iter().find(|tool| tool.reach == Reach::Linked && tool.name == name)
}

fn usage() -> String {
    let rows: String = TOOLS.iter().map(|tool| format!("  {:<13} {}\n", tool.name, tool.summary)).collect();
    format!("Usage: irkit TOOL [ARGUMENTS]\n\nTools:\n{rows}\n`irkit TOOL --help` lists a tool's options.\n")
}

pub fn dispatch(mut arguments: Vec<OsString>) -> ExitCode {
    if let Some(tool) = arguments.first().and_then(linked_tool) {
        return run(tool, arguments);
    }
    let first = arguments.get(1).map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
    if let Some(tool) = TOOLS.iter().find(|tool| tool.name == first) {
        arguments.remove(0);
        return run(tool, arguments);
    }
    match first.as_str() {
        "-h" | "-help" | "--help" | "help" => print!("{}", usage()),
        "-version" | "--version" => print!("{}", crate::cli::version::text(&arguments)),
        _ => {
            if !first.is_empty() {
                eprintln!("irkit: error: there is no tool '{first}'\n");
            }
            eprint!("{}", usage());
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run(tool: &Tool, mut arguments: Vec<OsString>) -> ExitCode {
    arguments[0] = tool.name.into();
    crate::cli::bugs::explain_panics(tool.name);
    (tool.main)(arguments).unwrap_or_else(|error| {
        report(tool.name, &error);
        ExitCode::FAILURE
    })
}

fn report(tool: &str, error: &anyhow::Error) {
    let label = if error.is::<crate::input::Located>() { "" } else { "error: " };
    eprintln!("{tool}: {label}{error:#}");
}
