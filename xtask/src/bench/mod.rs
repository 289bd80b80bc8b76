//! `cargo xtask bench`: irkit and the installed LLVM do the same jobs in one run, and the figures are printed as
//! Markdown tables. Each benchmark is one file and one row of [`BENCHMARKS`].

mod builds;
mod c_api;
mod code;
mod filecheck;
mod front_ends;
mod llc;
mod lsp;
mod measure;
mod objc_arc;
mod opt;
mod programs;
mod read;
mod table;
mod xref;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::{packages, process};
use measure::Job;

type Benchmark = fn(&Bench) -> Result<()>;

#[rustfmt::skip]
const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("read", read::run),
    ("llc-O0", |bench| llc::run(bench, "-O0")),
    ("llc-O2", |bench| llc::run(bench, "-O2")),
    ("targets", llc::run_other_targets),
    ("opt-O2", opt::run),
    ("pipeline", opt::run_pipeline),
    ("front-ends", front_ends::run),
    ("builds", builds::run),
    ("c-api", c_api::run),
    ("filecheck", filecheck::run),
    ("xref", xref::run),
    ("lsp", lsp::run),
    ("objc-arc", objc_arc::run),
];

#[derive(clap::Args)]
pub struct Options {
    /// The benchmarks to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|row| row.0)))]
    names: Vec<String>,
    /// The irkit to measure [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    bin: Option<PathBuf>,
    /// The programs to compile, with commas between them [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(programs::names()))]
    only: Vec<String>,
    /// The most times that each job runs; its least time counts
    #[arg(long, default_value_t = 11, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

/// What every benchmark works with.
pub struct Bench<'a> {
    options: &'a Options,
    irkit: PathBuf,
    /// Holds the inputs from run to run, and the outputs.
    folder: PathBuf,
}

impl Bench<'_> {
    /// One of LLVM's command lines as irkit's job and as LLVM's.
    fn both(&self, tool: &str, arguments: &[OsString]) -> [Job; 2] {
        [Job::new(&self.irkit).with([tool]).with(arguments), Job::new(llvm(tool)).with(arguments)]
    }
}

fn llvm(tool: &str) -> String {
    format!("{tool}-22")
}

pub fn run(options: &Options) -> Result<()> {
    let missing = packages::provide(packages::FOR_BENCHMARKS, true);
    ensure!(missing.is_empty(), "the benchmarks need these packages: {}", packages::names(&missing));
    let target = process::workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()));
    let irkit = match &options.bin {
        Some(path) => fs::canonicalize(path).with_context(|| format!("cannot find '{}'", path.display()))?,
        None => {
            process::run(process::cargo().args(["build", "--release"]))?;
            target.join("release/irkit")
        }
    };
    let bench = Bench { options, irkit, folder: target.join("bench") };
    fs::create_dir_all(&bench.folder)?;
    println!("{}", describe_machine()?);

    let mut failed = Vec::new();
    for (name, benchmark) in BENCHMARKS {
        if (options.names.is_empty() || options.names.iter().any(|chosen| chosen == name))
            && let Err(error) = benchmark(&bench)
        {
            eprintln!("error: {name}: {error:#}");
            failed.push(*name);
        }
    }
    ensure!(failed.is_empty(), "these benchmarks failed: {}", failed.join(", "));
    Ok(())
}

fn describe_machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let version = Job::new(llvm("llc")).with(["-version"]).output()?;
    Ok(format!(
        "{}, {} cores, {}. Each cell is irkit's figure, the other's, and how many times smaller irkit's is.",
        model.map_or(std::env::consts::ARCH, |model| model.1.trim()),
        thread::available_parallelism()?,
        version.lines().find(|line| line.contains("LLVM version")).unwrap_or_default().trim(),
    ))
}
