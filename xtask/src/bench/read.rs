//! Reading and verifying whole programs, and nothing else.

use anyhow::Result;

use super::programs::{self, Format};
use super::{Bench, measure, table};

pub fn run(bench: &Bench) -> Result<()> {
    table::start("`opt -disable-output` on clang's -O0 output, beside LLVM", &[]);
    for format in Format::ALL {
        let mut rows = Vec::new();
        for program in programs::chosen(bench) {
            let module = program.module(bench, "-O0", format)?;
            let costs = measure::costs(bench, &bench.both("opt", &["-disable-output".into(), (&module).into()]))?;
            table::row(&programs::label(program, &module, format)?, costs, &[]);
            rows.push(costs);
        }
        table::total(&format!("all, as {}", format.name()), &rows, &[]);
    }
    Ok(())
}
