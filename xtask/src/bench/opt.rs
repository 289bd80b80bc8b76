//! Optimizing whole programs as clang hands them over. LLVM's back end compiles both results, to compare their sizes.

use anyhow::Result;

use super::llc::code_bytes;
use super::measure::{self, Job};
use super::programs::{self, Format};
use super::{Bench, llvm, table};

pub fn run(bench: &Bench) -> Result<()> {
    table::start("`opt -O2 -S`, beside LLVM", &["Code size"]);
    let outputs = ["irkit.ll", "llvm.ll"].map(|name| bench.folder.join(name));
    let size_cell = |[ours, theirs]: [f64; 2]| [table::pair(ours / 1e3, theirs / 1e3, "kB")];
    let (mut rows, mut all_code) = (Vec::new(), [0.0; 2]);
    for program in programs::chosen(bench) {
        let module = program.module(bench, programs::UNOPTIMIZED, Format::Text)?;
        let [ours, theirs] = bench.both("opt", &["-O2".into(), "-S".into(), (&module).into(), "-o".into()]);
        let costs = measure::costs(bench, &[ours.with([&outputs[0]]), theirs.with([&outputs[1]])])?;
        let mut code = [0.0; 2];
        for (side, output) in outputs.iter().enumerate() {
            let object = output.with_extension("o");
            let llc = Job::new(llvm("llc")).with(["-O2", "-relocation-model=pic", "-filetype=obj", "-o"]);
            llc.with([&object, output]).output()?;
            code[side] = code_bytes(&object)?;
            all_code[side] += code[side];
        }
        table::row(&programs::label(program, &module, Format::Text)?, costs, &size_cell(code));
        rows.push(costs);
    }
    table::total("all", &rows, &size_cell(all_code));
    Ok(())
}
