//! The workspace's chores, run as `cargo xtask NAME`.

mod bench;
mod dist;
mod packages;
mod process;
mod test;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Install the Debian packages that the tests lack, and run all tests
    Test(test::Options),
    /// Measure irkit beside the installed LLVM
    Bench(bench::Options),
    /// Make a prefix with the tools, libLLVM, its headers and llvm-config
    Dist(dist::Options),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test(options) => test::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Dist(options) => dist::run(&options),
    }
}
