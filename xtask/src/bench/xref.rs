//! `irkit xref` beside ripgrep, as LLVM has no search. The tree has one file for each function of the programs.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::measure::{self, Job};
use super::programs::{self, Format};
use super::{Bench, table};

/// A query, and a regular expression that finds the same lines in clang's output.
const SEARCHES: [(&str, &str); 3] =
    [("refs:@strlen", r"@strlen\b"), ("defs:@*alloc", r"^define [^@]*@\w*alloc\("), ("full:switch", r"(?i)\bswitch\b")];

/// The tree, and the number of its files.
fn write_tree(bench: &Bench) -> Result<(PathBuf, usize)> {
    let (tree, mut count) = (bench.folder.join("xref-tree"), 0);
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    for program in programs::chosen(bench) {
        let (folder, module) = (tree.join(program.name), program.module(bench, "-O0", Format::Text)?);
        fs::create_dir_all(&folder)?;
        for function in fs::read_to_string(module)?.split_inclusive("\n}\n") {
            fs::write(folder.join(format!("{count}.ll")), function)?;
            count += 1;
        }
    }
    Ok((tree, count))
}

pub fn run(bench: &Bench) -> Result<()> {
    let (tree, count) = write_tree(bench)?;
    let plain = Job::new(&bench.irkit).with(["xref", "--format=grep"]);
    let indexed = plain.clone().with(["--index"]).with([bench.folder.join("xref-index")]);
    table::start(&format!("`irkit xref` on {count} files, beside ripgrep"), &[]);
    for (way, search) in [("with an index", indexed), ("without", plain)] {
        for (query, pattern) in SEARCHES {
            let ripgrep = Job::new("rg").with(["--no-ignore", "--line-number", pattern]);
            let jobs = [search.clone().with([query]), ripgrep].map(|job| job.with([&tree]));
            let [ours, theirs] = [jobs[0].output()?, jobs[1].output()?].map(|hits| hits.lines().count());
            ensure!(ours == theirs, "{query} finds {ours} lines, and ripgrep {theirs}");
            table::row(&format!("`{query}`, {way}"), measure::costs(bench, &jobs)?, &[]);
        }
    }
    Ok(())
}
