//! Compiling the bitcode of a C++ and a Rust program, with and without debug information.

use std::path::PathBuf;

use anyhow::Result;

use super::code::{self, Totals};
use super::measure::Job;
use super::programs::own_source;
use super::{Bench, llc, llvm, table};

#[derive(Clone, Copy)]
enum Language {
    Cxx,
    Rust,
}

/// What the front end emits at a level, which is kept for later runs.
fn module(bench: &Bench, language: Language, level: &str, debug: &str) -> Result<PathBuf> {
    let (source, compiler) = match language {
        Language::Cxx => {
            ("routes.cpp", Job::new(llvm("clang")).with(["-std=c++20", "-fPIE", "-c", "-emit-llvm", level]))
        }
        Language::Rust => {
            let flags = ["--edition=2024", "-Clto=fat", "-Ccodegen-units=1", "--emit=llvm-bc"];
            ("ledger.rs", Job::new("rustc").with(flags).with([format!("-Copt-level={}", &level[2..])]))
        }
    };
    let path = bench.folder.join(format!("{source}{level}{debug}.bc"));
    if !path.exists() {
        let unfinished = bench.folder.join("unfinished.bc");
        let compiler = compiler.with(debug.split_whitespace());
        compiler.with([own_source(source), "-o".into(), unfinished.clone()]).output()?;
        // Rust's `std` brings its own debug information along.
        let strip = debug.is_empty().then_some("-strip-debug");
        Job::new(llvm("opt")).with(strip).with([&unfinished, &"-o".into(), &path]).output()?;
    }
    Ok(path)
}

pub fn run(bench: &Bench) -> Result<()> {
    table::start("`llc -filetype=obj` on C++ and Rust, beside LLVM", &code::COLUMNS[..1]);
    for (language, name) in [(Language::Cxx, "C++"), (Language::Rust, "Rust")] {
        for (level, debug) in [("-O0", ""), ("-O0", "-g"), ("-O2", ""), ("-O2", "-g")] {
            let module = module(bench, language, level, debug)?;
            let costs = llc::compile(bench, level, [&module; 2])?;
            let (flags, megabytes) = (format!("{level} {debug}"), module.metadata()?.len() as f64 / 1e6);
            let label = format!("{name} `{}`, {megabytes:.1} MB of bitcode", flags.trim());
            table::row(&label, costs, &[Totals::default().add_size(bench)?]);
        }
    }
    Ok(())
}
