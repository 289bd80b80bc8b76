//! `cargo xtask test`: every test of the workspace, with the programs that they need.

use anyhow::{Result, ensure};

use crate::{packages, process};

#[derive(clap::Args)]
pub struct Options {
    /// Install nothing, and skip the tests whose programs are missing
    #[arg(long)]
    no_install: bool,
    /// Fail if any test would be skipped
    #[arg(long)]
    no_skip: bool,
    /// Arguments for `cargo test`, such as a filter
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let missing = packages::provide(packages::FOR_TESTS, !options.no_install);
    ensure!(missing.is_empty() || !options.no_skip, "these packages are missing: {}", packages::names(&missing));

    let mut tests = process::cargo();
    tests.args(["test", "--workspace", "--no-fail-fast"]).args(&options.rest);
    match options.no_skip {
        true => tests.env("IRKIT_NO_SKIP", "1"),
        false => tests.env_remove("IRKIT_NO_SKIP"),
    };
    let outcome = process::run(&mut tests);

    if !missing.is_empty() {
        eprintln!("Skipped the tests that need a missing package:");
        for package in &missing {
            eprintln!("  {:<24} {}", package.name, package.purpose);
        }
        eprintln!("To run them: sudo apt-get install {}", packages::names(&missing));
    }
    outcome
}
