//! Optimizing whole programs as clang hands them over, alone and followed by code generation.

mod languages;

use std::path::Path;

use anyhow::Result;

use super::code::{self, Totals};
use super::measure::{self, Cost, Job};
use super::programs::{self, Format};
use super::{Bench, llc, llvm, table};

/// LLVM's back end compiles both results, so that only the optimizers are compared.
pub fn run(bench: &Bench) -> Result<()> {
    table::start("`opt -O2 -S`, beside LLVM", &code::COLUMNS);
    let outputs = ["irkit.ll", "llvm.ll"].map(|name| bench.folder.join(name));
    let (mut rows, mut totals) = (Vec::new(), Totals::default());
    for program in programs::chosen(bench) {
        let module = program.module(bench, programs::UNOPTIMIZED, Format::Text)?;
        let [ours, theirs] = bench.both("opt", &["-O2".into(), "-S".into(), (&module).into(), "-o".into()]);
        let costs = measure::costs(bench, &[ours.with([&outputs[0]]), theirs.with([&outputs[1]])])?;
        for (output, object) in outputs.iter().zip(&code::objects(bench)) {
            llc::to_object(Job::new(llvm("llc")), "-O2").with(["-o"]).with([object, output]).output()?;
        }
        table::row(&programs::label(program, &module, Format::Text)?, costs, &totals.add(bench, program)?);
        rows.push(costs);
    }
    table::total("all", &rows, &totals.cells());
    Ok(())
}

/// Each side's own `opt` and `llc`, with bitcode between them.
fn optimize_and_compile(bench: &Bench, module: &Path) -> Result<[Cost; 2]> {
    let outputs = ["irkit.bc", "llvm.bc"].map(|name| bench.folder.join(name));
    let [ours, theirs] = bench.both("opt", &["-O2".into(), module.into(), "-o".into()]);
    let optimizing = measure::costs(bench, &[ours.with([&outputs[0]]), theirs.with([&outputs[1]])])?;
    let compiling = llc::compile(bench, "-O2", [&outputs[0], &outputs[1]])?;
    Ok([0, 1].map(|side| optimizing[side].then(compiling[side])))
}

pub fn run_pipeline(bench: &Bench) -> Result<()> {
    table::start("`opt -O2` and then `llc -O2`, beside LLVM", &code::COLUMNS);
    let (mut rows, mut totals) = (Vec::new(), Totals::default());
    for program in programs::chosen(bench) {
        let module = program.module(bench, programs::UNOPTIMIZED, Format::Text)?;
        let costs = optimize_and_compile(bench, &module)?;
        table::row(&programs::label(program, &module, Format::Text)?, costs, &totals.add(bench, program)?);
        rows.push(costs);
    }
    table::total("all", &rows, &totals.cells());
    if bench.options.only.is_empty() { languages::run(bench) } else { Ok(()) }
}
