//! How good the code in two objects is, irkit's and LLVM's: its size, and how long it runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::measure::{self, Job};
use super::programs::{self, Program};
use super::{Bench, llvm, table};

pub const COLUMNS: [&str; 2] = ["Code size", "Run time"];

/// The sums over the programs so far.
#[derive(Default)]
pub struct Totals {
    bytes: [f64; 2],
    seconds: [f64; 2],
}

pub fn objects(bench: &Bench) -> [PathBuf; 2] {
    ["irkit.o", "llvm.o"].map(|name| bench.folder.join(name))
}

impl Totals {
    /// Measures the size of the [`objects`], and gives its cell.
    pub fn add_size(&mut self, bench: &Bench) -> Result<String> {
        let [ours, theirs] = objects(bench).map(|object| code_bytes(&object));
        let bytes = [ours?, theirs?];
        self.bytes = [0, 1].map(|side| self.bytes[side] + bytes[side]);
        Ok(size_cell(bytes))
    }

    /// Also links them with the driver and runs them.
    pub fn add(&mut self, bench: &Bench, program: &Program) -> Result<[String; 2]> {
        let driver = ["-O2".into(), format!("-D{}", program.name).into(), programs::own_source("driver.c").into()];
        self.add_linked(bench, program.name, &driver)
    }

    /// The same with any other arguments of `cc`. Both programs must print the same.
    pub fn add_linked(&mut self, bench: &Bench, name: &str, arguments: &[OsString]) -> Result<[String; 2]> {
        let jobs = objects(bench).map(|object| {
            let (executable, link) = (object.with_extension("exe"), Job::new("cc").with([&object]).with(arguments));
            link.with(["-lm", "-o"]).with([&executable]).output().map(|_| Job::new(executable))
        });
        let [ours, theirs] = jobs;
        let jobs = [ours?, theirs?];
        ensure!(jobs[0].output()? == jobs[1].output()?, "the two builds of {name} print different results");
        let seconds = measure::costs(bench, &jobs)?.map(|cost| cost.cpu);
        self.seconds = [0, 1].map(|side| self.seconds[side] + seconds[side]);
        Ok([self.add_size(bench)?, time_cell(seconds)])
    }

    pub fn cells(&self) -> [String; 2] {
        [size_cell(self.bytes), time_cell(self.seconds)]
    }
}

fn size_cell([ours, theirs]: [f64; 2]) -> String {
    table::pair(ours / 1e3, theirs / 1e3, "kB")
}

fn time_cell([ours, theirs]: [f64; 2]) -> String {
    table::pair(ours * 1e3, theirs * 1e3, "ms")
}

fn code_bytes(object: &Path) -> Result<f64> {
    let sections = Job::new(llvm("llvm-size")).with(["-A"]).with([object]).output()?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    Ok(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum())
}
