//! `irkit build`, which links through the system's C compiler, and `irkit run`, which needs that only for a module that
//! it cannot load itself.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use irkit_codegen::{FileType, RelocationModel};
use irkit_process::Folder;

use crate::backend::{CodeOptions, Job};
use crate::cli::{files, note, options};
use crate::in_memory::Program;
use crate::input::{Input, InputOptions};

/// The files that go to the C compiler as they are.
const LINKER_EXTENSIONS: [&str; 5] = ["o", "a", "so", "c", "s"];

/// The names for `-l` that a process has without loading anything, or that the loader finds by itself.
const RUNTIME_LIBRARIES: [&str; 9] = ["c", "m", "pthread", "dl", "rt", "util", "gcc_s", "stdc++", "atomic"];

/// The signal of a closed pipe, which is no news.
const SIGPIPE: i32 = 13;

#[derive(clap::Args)]
struct Recipe {
    /// The level of the optimizer and the back end, from 0 to 3
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=3))]
    level: u8,
    /// A library to link with
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// A folder with libraries
    #[arg(short = 'L', value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// The C compiler that links, with any options of its own
    #[arg(long, env = "CC", default_value = "cc", value_name = "COMMAND")]
    linker: String,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    reading: InputOptions,
}

/// Compile modules and link them into a program.
#[derive(Parser)]
#[command(name = "build")]
pub struct BuildOptions {
    /// Modules, and any object files and libraries
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the program
    #[arg(short = 'o', value_name = "PROGRAM", default_value = "a.out")]
    output: PathBuf,
    #[command(flatten)]
    recipe: Recipe,
}

/// Compile a module and run it.
#[derive(Parser)]
#[command(name = "run")]
pub struct RunOptions {
    /// The module
    input: PathBuf,
    /// The program's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    recipe: Recipe,
}

fn is_for_linker(path: &Path) -> bool {
    path.extension().is_some_and(|extension| LINKER_EXTENSIONS.iter().any(|known| extension == *known))
}

impl Recipe {
    /// What to load for the `-l` options, or `None` if one of them is an archive, which only a linker can use.
    fn shared_libraries(&self) -> Option<Vec<OsString>> {
        let locate = |name: &String| {
            let in_folders = |extension| {
                let paths = self.folders.iter().map(|folder| folder.join(format!("lib{name}.{extension}")));
                paths.into_iter().find(|path| path.is_file())
            };
            match in_folders("so") {
                Some(path) => Some(path.into()),
                None => in_folders("a").is_none().then(|| format!("lib{name}.so").into()),
            }
        };
        self.libraries.iter().filter(|name| !RUNTIME_LIBRARIES.contains(&name.as_str())).map(locate).collect()
    }

    /// Makes the program in `folder`. `opened` is the first input, if that has been opened already.
    fn build(&self, inputs: &[PathBuf], mut opened: Option<Input>, folder: &Path) -> Result<PathBuf> {
        let program = folder.join("program");
        let words = shlex::split(&self.linker)
            .filter(|words| !words.is_empty())
            .context("the linker's command is malformed")?;
        let mut linker = Command::new(&words[0]);
        linker.args(&words[1..]).arg("-o").arg(&program);
        for (number, path) in inputs.iter().enumerate() {
            if is_for_linker(path) {
                linker.arg(path);
                continue;
            }
            let job = Job {
                level: self.level,
                optimizes: self.level > 0,
                file_type: FileType::Object,
                default_relocation: RelocationModel::Pic,
            };
            let object = folder.join(format!("{number}.o"));
            let input = opened.take().map_or_else(|| Input::open(path, &self.reading), Ok)?;
            files::write(&object, &self.code.compile(input, job)?)?;
            linker.arg(object);
        }
        self.folders.iter().for_each(|folder| _ = linker.arg("-L").arg(folder));
        linker.args(self.libraries.iter().map(|name| format!("-l{name}"))).args(["-pthread", "-lm"]);
        let status =
            irkit_process::run(&mut linker).with_context(|| format!("cannot run the C compiler '{}'", words[0]))?;
        ensure!(status.success(), "linking failed");
        Ok(program)
    }
}

pub fn build(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: BuildOptions = options::parse(arguments);
    // A linker that fails would remove the previous program.
    let folder = Folder::new("irkit-build-")?;
    files::copy(&options.recipe.build(&options.inputs, None, folder.path())?, &options.output)?;
    Ok(ExitCode::SUCCESS)
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: RunOptions = options::parse(arguments);
    let recipe = &options.recipe;
    let mut input =
        (!is_for_linker(&options.input)).then(|| Input::open(&options.input, &recipe.reading)).transpose()?;
    if let (Some(input), Some(libraries)) = (&mut input, recipe.shared_libraries())
        && let Some(program) = Program::compile(input, &recipe.code, recipe.level, recipe.level > 0, "main")?
    {
        return program.run(&libraries, [options.input.into()].into_iter().chain(options.arguments).collect());
    }
    let folder = Folder::new("irkit-run-")?;
    let program = recipe.build(std::slice::from_ref(&options.input), input, folder.path())?;
    let status =
        irkit_process::run(Command::new(program).args(&options.arguments)).context("cannot run the program")?;
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status).filter(|&signal| signal != SIGPIPE) {
        note!("run: the program was ended by signal {signal}");
    }
    Ok(irkit_process::exit_code(status))
}
