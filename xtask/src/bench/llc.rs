//! Compiling whole programs to x86-64 objects. The input at each level is what clang emits at that level.

use std::path::Path;

use anyhow::Result;

use super::measure::{self, Job};
use super::programs::{self, Format};
use super::{Bench, llvm, table};

pub fn run(bench: &Bench, level: &str) -> Result<()> {
    table::start(&format!("`llc {level} -filetype=obj`, beside LLVM"), &["Code size"]);
    let objects = ["irkit.o", "llvm.o"].map(|name| bench.folder.join(name));
    let size_cell = |[ours, theirs]: [f64; 2]| [table::pair(ours / 1e3, theirs / 1e3, "kB")];
    for format in Format::ALL {
        let (mut rows, mut all_code) = (Vec::new(), [0.0; 2]);
        for program in programs::chosen(bench) {
            let module = program.module(bench, level, format)?;
            let arguments =
                [level.into(), "-relocation-model=pic".into(), "-filetype=obj".into(), (&module).into(), "-o".into()];
            let [ours, theirs] = bench.both("llc", &arguments);
            let costs = measure::costs(bench, &[ours.with([&objects[0]]), theirs.with([&objects[1]])])?;
            let code = [code_bytes(&objects[0])?, code_bytes(&objects[1])?];
            table::row(&programs::label(program, &module, format)?, costs, &size_cell(code));
            rows.push(costs);
            all_code = [all_code[0] + code[0], all_code[1] + code[1]];
        }
        table::total(&format!("all, as {}", format.name()), &rows, &size_cell(all_code));
    }
    Ok(())
}

pub fn code_bytes(object: &Path) -> Result<f64> {
    let sections = Job::new(llvm("llvm-size")).with(["-A"]).with([object]).output()?;
    let code = sections.lines().filter(|line| line.starts_with(".text"));
    Ok(code.filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum())
}
