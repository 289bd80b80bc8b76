//! The table of tools, and the choice of one by the program's name or its first argument.

mod build;
mod count;
mod drivers;
mod filecheck;
mod fuzz;
mod link_tools;
mod lit;
mod llc;
mod llc_flags;
mod lli;
mod llvm_as;
mod llvm_dis;
mod llvm_extract;
mod llvm_link;
mod llvm_reduce;
mod llvm_stress;
mod lsp;
mod manuals;
mod not;
mod opt;
mod split_file;
mod upgrade;
mod xref;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{files, note};

/// How a tool can be called.
#[derive(Clone, Copy)]
enum Reach {
    /// As `irkit NAME`, and through a link of that name.
    Linked,
    /// As `irkit NAME`, and through a link of this other name, since its own is another program's.
    LinkedAs(&'static str),
    /// Only as `irkit NAME`.
    Subcommand,
}

struct Tool {
    name: &'static str,
    reach: Reach,
    summary: &'static str,
    /// Gets the tool's name and then its arguments. An error is printed and gives exit status 1.
    main: fn(Vec<OsString>) -> Result<ExitCode>,
    command: fn() -> clap::Command,
}

impl Tool {
    fn linked_name(&self) -> Option<&'static str> {
        match self.reach {
            Reach::Linked => Some(self.name),
            Reach::LinkedAs(name) => Some(name),
            Reach::Subcommand => None,
        }
    }
}

const fn tool<Options: clap::CommandFactory>(
    name: &'static str,
    reach: Reach,
    main: fn(Vec<OsString>) -> Result<ExitCode>,
    summary: &'static str,
) -> Tool {
    Tool { name, reach, summary, main, command: Options::command }
}

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool::<drivers::CargoOptions>("cargo", Reach::LinkedAs("cargo-irkit"), drivers::cargo, "Run cargo, with irkit optimizing and generating the code"),
    tool::<drivers::ClangOptions>("cc", Reach::LinkedAs("irkit-cc"), drivers::cc, "Compile and link C, with clang as the front end"),
    tool::<drivers::ClangOptions>("c++", Reach::LinkedAs("irkit-c++"), drivers::cxx, "Compile and link C++, with clang as the front end"),
    tool::<opt::Options>("opt", Reach::Linked, opt::main, "Verify, transform and print a module"),
    tool::<llc::Options>("llc", Reach::Linked, llc::main, "Compile a module to assembly or an object file"),
    tool::<build::BuildOptions>("build", Reach::Subcommand, build::build, "Compile modules and link them into a program"),
    tool::<build::RunOptions>("run", Reach::Subcommand, build::run, "Compile a module and run it"),
    tool::<upgrade::Options>("upgrade", Reach::Subcommand, upgrade::main, "Rewrite the IR of an older LLVM for LLVM 22"),
    tool::<llvm_as::Options>("llvm-as", Reach::Linked, llvm_as::main, "Turn text into bitcode"),
    tool::<llvm_dis::Options>("llvm-dis", Reach::Linked, llvm_dis::main, "Turn bitcode into text"),
    tool::<llvm_link::Options>("llvm-link", Reach::Linked, llvm_link::main, "Link modules into one"),
    tool::<llvm_extract::Options>("llvm-extract", Reach::Linked, llvm_extract::main, "Keep or delete some globals of a module"),
    tool::<lli::Options>("lli", Reach::Linked, lli::main, "Run a module: compiled in memory, or checked by the interpreter"),
    tool::<filecheck::Options>("FileCheck", Reach::Linked, filecheck::main, "Verify a text against CHECK lines"),
    tool::<lit::Options>("lit", Reach::Linked, lit::main, "Run tests by their RUN lines"),
    tool::<not::Options>("not", Reach::Linked, not::main, "Succeed if a command fails"),
    tool::<count::Options>("count", Reach::Linked, count::main, "Check the number of lines"),
    tool::<split_file::Options>("split-file", Reach::Linked, split_file::main, "Split a file into its named parts"),
    tool::<llvm_stress::Options>("llvm-stress", Reach::Linked, llvm_stress::main, "Print a random module"),
    tool::<llvm_reduce::Options>("llvm-reduce", Reach::Linked, llvm_reduce::main, "Shrink a module while a test finds it interesting"),
    tool::<fuzz::Options>("fuzz", Reach::Subcommand, fuzz::main, "Compare opt and llc with the interpreter on random programs"),
    tool::<xref::Options>("xref", Reach::Subcommand, xref::main, "Search IR for symbols and words, or write a site for browsing it"),
    tool::<lsp::Options>("lsp", Reach::Subcommand, lsp::main, "Serve an editor as a language server"),
    tool::<link_tools::Options>("link-tools", Reach::Subcommand, link_tools::main, "Make links under which the tools run by their own names"),
    tool::<manuals::CompletionOptions>("completions", Reach::Subcommand, manuals::completions, "Print a shell's completions for irkit or one tool"),
    tool::<manuals::PageOptions>("man-pages", Reach::Subcommand, manuals::pages, "Write a manual page for each tool"),
];

/// The names under which a link to the binary runs a tool.
fn linked_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().filter_map(Tool::linked_name)
}

/// The tool that a program name such as `/usr/bin/llc` or `llc-22` stands for.
fn linked_tool(program: &OsString) -> Option<&'static Tool> {
    let name = Path::new(program).file_stem()?.to_str()?;
    let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('-');
    TOOLS.iter().find(|tool| tool.linked_name() == Some(name))
}

fn usage() -> String {
    let rows: String = TOOLS.iter().map(|tool| format!("  {:<13} {}\n", tool.name, tool.summary)).collect();
    format!("Usage: irkit TOOL [ARGUMENTS]\n\nTools:\n{rows}\n`irkit TOOL --help` lists a tool's options.\n")
}

pub fn dispatch(mut arguments: Vec<OsString>) -> ExitCode {
    if let Some(played) = drivers::play_role(&arguments) {
        return played.inspect_err(|error| report("irkit", error)).unwrap_or(ExitCode::FAILURE);
    }
    if let Some(tool) = arguments.first().and_then(linked_tool) {
        return run(tool, arguments);
    }
    let first = arguments.get(1).map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
    if let Some(tool) = TOOLS.iter().find(|tool| tool.name == first) {
        arguments.remove(0);
        return run(tool, arguments);
    }
    let answer = match first.as_str() {
        "-h" | "-help" | "--help" | "help" => usage(),
        "-version" | "--version" => crate::cli::version::text(&arguments),
        _ => {
            if !first.is_empty() {
                note!("irkit: error: there is no tool '{first}'\n");
            }
            note!("{}", usage().trim_end());
            return ExitCode::FAILURE;
        }
    };
    files::print(answer).inspect_err(|error| report("irkit", error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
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
    note!("{tool}: {label}{error:#}");
}
