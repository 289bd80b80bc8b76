//! libLLVM beside LLVM's, with one client that is built for each and times itself.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{Bench, llvm};
use crate::process;

fn client(bench: &Bench, llvm_config: &Path, name: &str) -> Result<PathBuf> {
    let flags = process::output(Command::new(llvm_config).args(["--cflags", "--ldflags", "--libs"]))?;
    let (source, program) = (process::workspace().join("xtask/programs/c_api.c"), bench.folder.join(name));
    process::run(Command::new("cc").arg("-O2").arg(source).args(flags.split_whitespace()).arg("-o").arg(&program))?;
    Ok(program)
}

pub fn run(bench: &Bench) -> Result<()> {
    let prefix = bench.folder.join("dist");
    process::run(process::cargo().args(["xtask", "dist", "--no-tools", "--prefix"]).arg(&prefix))?;
    let ours = client(bench, &prefix.join("bin/llvm-config"), "c-api-irkit")?;
    let clients = [ours, client(bench, Path::new(&llvm("llvm-config")), "c-api-llvm")?];
    println!("\n## The C API, beside LLVM's\n\n| Job | CPU time, irkit / LLVM | Less CPU time |\n|---|---|---|");
    for (job, title) in
        [("jit", "A small function, from builder to result"), ("build", "Building 200,000 instructions")]
    {
        let mut least = [f64::INFINITY; 2];
        for (side, client) in (0..bench.options.rounds).flat_map(|_| clients.iter().enumerate()) {
            let seconds: f64 = process::output(Command::new(client).arg(job))?.trim().parse()?;
            least[side] = seconds.min(least[side]);
        }
        let [ours, theirs] = least.map(|seconds| 1e3 * seconds);
        println!("| {title} | {ours:.2} / {theirs:.2} ms | {:.1}x |", theirs / ours);
    }
    Ok(())
}
