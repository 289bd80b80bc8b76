//! Compiling whole programs to objects. The input at each level is what clang emits at that level.

use std::path::Path;

use anyhow::Result;

use super::code::{self, Totals};
use super::measure::{self, Cost, Job};
use super::programs::{self, Format};
use super::{Bench, table};

/// A name, and clang's flags.
const OTHER_TARGETS: [(&str, &[&str]); 4] = [
    ("AArch64", &["--target=aarch64-linux-gnu"]),
    ("RISC-V", &["--target=riscv64-linux-gnu", "-march=rv64gc"]),
    ("SystemZ", &["--target=s390x-linux-gnu", "-march=z13"]),
    ("Thumb-2", &["--target=thumbv7-linux-gnueabihf", "-mthumb"]),
];

/// The job of an `llc`, without its input and output.
pub fn to_object(llc: Job, level: &str) -> Job {
    llc.with([level, "-relocation-model=pic", "-filetype=obj"])
}

/// Has each side compile its module to its one of the [`code::objects`].
pub fn compile(bench: &Bench, level: &str, modules: [&Path; 2]) -> Result<[Cost; 2]> {
    let (tools, objects) = (bench.both("llc", &[]), code::objects(bench));
    let job = |side: usize| to_object(tools[side].clone(), level).with([modules[side], "-o".as_ref(), &objects[side]]);
    measure::costs(bench, &[job(0), job(1)])
}

pub fn run(bench: &Bench, level: &str) -> Result<()> {
    table::start(&format!("`llc {level} -filetype=obj` for x86-64, beside LLVM"), &code::COLUMNS);
    let (mut rows, mut totals) = (Vec::new(), Totals::default());
    for program in programs::chosen(bench) {
        let module = program.module(bench, level, Format::Text)?;
        let costs = compile(bench, level, [&module; 2])?;
        table::row(&programs::label(program, &module, Format::Text)?, costs, &totals.add(bench, program)?);
        rows.push(costs);
    }
    table::total("all", &rows, &totals.cells());
    let from_bitcode =
        |program: &programs::Program| compile(bench, level, [&program.module(bench, level, Format::Bitcode)?; 2]);
    let rows: Vec<_> = programs::chosen(bench).map(from_bitcode).collect::<Result<_>>()?;
    table::total("all, from bitcode", &rows, &totals.cells());
    Ok(())
}

pub fn run_other_targets(bench: &Bench) -> Result<()> {
    table::start("`llc -filetype=obj` for the other targets, beside LLVM", &code::COLUMNS[..1]);
    for (name, target) in OTHER_TARGETS {
        for level in ["-O0", "-O2"] {
            let (mut rows, mut totals) = (Vec::new(), Totals::default());
            for program in programs::chosen(bench) {
                rows.push(compile(bench, level, [&program.module_for(bench, target, level, Format::Text)?; 2])?);
                totals.add_size(bench)?;
            }
            table::total(&format!("all, {name} `{level}`"), &rows, &totals.cells()[..1]);
        }
    }
    Ok(())
}
