//! FileCheck on 10 MB of generated IR, with check files of the styles that people write.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use super::{Bench, measure, table};

const INPUT_BYTES: usize = 10_000_000;
const OPCODES: [&str; 6] = ["add", "sub", "mul", "and", "or", "xor"];

/// An input, and check files that it satisfies.
#[derive(Default)]
struct Sample {
    input: String,
    /// Every line, word for word.
    literal: String,
    /// Every line, with a variable for each value, as `update_test_checks.py` writes them.
    variables: String,
    /// A few lines of each function, with regular expressions, `-DAG` and `-NOT`.
    sparse: String,
}

impl Sample {
    fn add_function(&mut self, number: usize, random: &mut fastrand::Rng) -> std::fmt::Result {
        let head = format!("define i32 @function{number}(i32 %v0) {{");
        writeln!(self.input, "{head}")?;
        writeln!(self.literal, "CHECK-LABEL: {head}")?;
        writeln!(self.variables, "CHECK-LABEL: @function{number}(\nCHECK-SAME: i32 [[V0:%.*]]) {{")?;
        writeln!(self.sparse, "CHECK-LABEL: @function{number}(")?;
        let length = random.usize(10..60);
        for value in 1..=length {
            let (opcode, operand, constant) =
                (OPCODES[random.usize(..OPCODES.len())], random.usize(..value), random.u32(..100_000));
            let line = format!("%v{value} = {opcode} i32 %v{operand}, {constant}");
            writeln!(self.input, "  {line}")?;
            writeln!(self.literal, "CHECK-NEXT: {line}")?;
            writeln!(self.variables, "CHECK-NEXT: [[V{value}:%.*]] = {opcode} i32 [[V{operand}]], {constant}")?;
            if value % 10 == 0 {
                writeln!(self.sparse, "CHECK-DAG: %v{value} = {{{{[a-z]+}}}} i32 %v{{{{[0-9]+}}}}, [[#]]")?;
            }
        }
        writeln!(self.input, "  ret i32 %v{length}\n}}\n")?;
        writeln!(self.literal, "CHECK-NEXT: ret i32 %v{length}")?;
        writeln!(self.variables, "CHECK-NEXT: ret i32 [[V{length}]]")?;
        writeln!(self.sparse, "CHECK-NOT: {{{{call|invoke}}}}\nCHECK: ret i32")
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let (mut sample, mut random) = (Sample::default(), fastrand::Rng::with_seed(1));
    let mut functions = 0;
    while sample.input.len() < INPUT_BYTES {
        sample.add_function(functions, &mut random)?;
        functions += 1;
    }
    let (input, checks) = (bench.folder.join("filecheck-input.ll"), bench.folder.join("filecheck-checks.txt"));
    fs::write(&input, &sample.input)?;
    let one_search = format!("CHECK-NOT: {{{{load|store}}}} i{{{{[0-9]+}}}}\nCHECK: @function{}(\n", functions - 1);

    table::start("FileCheck on 10 MB, beside LLVM", &[]);
    for (style, text) in [
        ("every line, literally", &sample.literal),
        ("every line, with variables", &sample.variables),
        ("some lines, with `-DAG` and `-NOT`", &sample.sparse),
        ("one `-NOT` over all of it", &one_search),
    ] {
        fs::write(&checks, text)?;
        let jobs = bench.both("FileCheck", &[(&checks).into(), "-input-file".into(), (&input).into()]);
        table::row(style, measure::costs(bench, &jobs)?, &[]);
    }
    Ok(())
}
