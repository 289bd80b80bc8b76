//! The whole pipeline on a Rust and a C++ program, which lean on the optimizer far more than C does.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::optimize_and_compile;
use crate::bench::code::{self, Totals};
use crate::bench::measure::Job;
use crate::bench::programs::own_source;
use crate::bench::{Bench, llvm, table};

/// The linker's arguments for the shared standard library of the installed `rustc`.
fn rust_libraries() -> Result<Vec<OsString>> {
    let listing = Job::new("rustc").with(["--print=target-libdir"]).output()?;
    let folder = Path::new(listing.trim());
    let mut arguments = vec![format!("-Wl,-rpath,{}", folder.display()).into()];
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.starts_with("libstd-") && name.ends_with(".so") {
            arguments.push(folder.join(name).into());
        }
    }
    Ok(arguments)
}

pub fn run(bench: &Bench) -> Result<()> {
    table::start("`opt -O2` and then `llc -O2` on Rust and C++, beside LLVM", &code::COLUMNS);
    let rustc = Job::new("rustc").with(["--edition=2024", "-O", "--emit=llvm-bc", "-Ccodegen-units=1"]);
    let clang = Job::new(llvm("clang")).with(["-std=c++20", "-O2", "-fPIE", "-c", "-emit-llvm"]);
    let programs = [
        ("Rust", "index.rs", rustc.with(["-Cno-prepopulate-passes", "-Cprefer-dynamic"]), rust_libraries()?),
        ("C++", "particles.cpp", clang.with(["-Xclang", "-disable-llvm-passes"]), vec!["-lstdc++".into()]),
    ];
    for (language, source, compiler, libraries) in programs {
        let module = bench.folder.join(format!("{source}.bc"));
        compiler.with([own_source(source), "-o".into(), module.clone()]).output()?;
        let costs = optimize_and_compile(bench, &module)?;
        let label = format!("{language}, {:.1} MB of bitcode", module.metadata()?.len() as f64 / 1e6);
        table::row(&label, costs, &Totals::default().add_linked(bench, language, &libraries)?);
    }
    Ok(())
}
