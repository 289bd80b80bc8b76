//! Builds from source with `irkit cargo`, `irkit cc` and `irkit c++`, beside the stock compilers.
//!
//! A third job runs the front end alone. No back end can gain more than the stock build's ratio to that.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::measure::{self, Job};
use super::programs::{self, own_source};
use super::{Bench, llvm, table};
use crate::process;

const CLANG_ALONE: [&str; 3] = ["-emit-llvm", "-Xclang", "-disable-llvm-passes"];
const RUSTC_ALONE: &str = "RUSTFLAGS=-Clinker-plugin-lto -Cno-prepopulate-passes -Ccodegen-units=1";
const MANIFEST: &str = "[workspace]\n[package]\nname = 'sample'\nedition = '2024'\n[lib]\npath = 'empty.rs'\n\
                        [dependencies]\nregex = '=1.13.2'\n";

pub fn run(bench: &Bench) -> Result<()> {
    table::start("Whole builds, beside cargo and clang", &["Ceiling in CPU time"]);
    let folder = bench.folder.join("builds");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("Cargo.toml"), MANIFEST)?;
    fs::write(folder.join("empty.rs"), "")?;
    process::output(process::cargo().arg("fetch").current_dir(&folder))?;
    for (name, profile) in [("release", "--release"), ("debug", "--profile=dev")] {
        let clean = || Job::new("sh").with(["-c", "rm -rf target && exec \"$@\"", "sh"]);
        let tools = [clean().with([&bench.irkit]), clean(), clean().with(["env", RUSTC_ALONE])];
        let jobs = tools.map(|tool| within(&folder, &tool.with(["cargo", "build", profile, "--target-dir=target"])));
        report(bench, &format!("Rust: regex and its dependencies, {name}"), &jobs)?;
    }
    let source = own_source("routes.cpp").into();
    compile(bench, "C++: routes.cpp", "c++", &folder, &["-std=c++20".into(), source])?;
    for program in programs::chosen(bench) {
        let (sources, files) = program.sources(&folder)?;
        let files = files.iter().map(|file| sources.join(file).into());
        let arguments: Vec<OsString> = program.flags.iter().map(OsString::from).chain(files).collect();
        compile(bench, &format!("C: {}", program.name), "cc", &folder, &arguments)?;
    }
    Ok(())
}

fn within(folder: &Path, job: &Job) -> Job {
    let command = job.command();
    let words = [command.get_program()].into_iter().chain(command.get_args());
    Job::new("env")
        .with(["-C".as_ref(), folder])
        .with(["IRKIT_STRICT=1", &format!("IRKIT_CLANG={}", llvm("clang"))])
        .with(words)
}

fn compile(bench: &Bench, name: &str, driver: &str, folder: &Path, arguments: &[OsString]) -> Result<()> {
    let clang = || Job::new(llvm("clang"));
    let tools = [Job::new(&bench.irkit).with([driver]), clang(), clang().with(CLANG_ALONE)];
    let jobs = tools.map(|tool| within(folder, &tool.with(["-O2", "-w", "-c"]).with(arguments)));
    report(bench, &format!("{name}, `-O2`"), &jobs)
}

fn report(bench: &Bench, name: &str, jobs: &[Job; 3]) -> Result<()> {
    let [ours, stock, front_end] = measure::costs(bench, jobs)?;
    table::row(name, [ours, stock], &[format!("{:.2}x", stock.cpu / front_end.cpu)]);
    Ok(())
}
