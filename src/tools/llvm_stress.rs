//! `llvm-stress`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use irkit_ir::{FloatKind, Type};
use irkit_stress::generate;

use crate::cli::{files, options};

/// The widest integer that `-types` may name.
const MAX_WIDTH: u32 = 1 << 12;

/// Print a random module.
#[derive(Parser)]
#[command(name = "llvm-stress")]
pub struct Options {
    /// One seed always gives the same module
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The least number of instructions
    #[arg(long, default_value_t = 100)]
    size: usize,
    /// Make a program that has no undefined behavior and prints a checksum
    #[arg(long)]
    executable: bool,
    /// Make a program that counts references as Objective-C's ARC does
    #[arg(long, conflicts_with_all = ["mtriple", "types", "enable_scalable_vectors"])]
    objc_arc: bool,
    /// The module's target
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// Integer and floating-point types to use beside the usual ones
    #[arg(long, value_delimiter = ',', value_parser = scalar_type, value_name = "TYPE,...")]
    types: Vec<Type>,
    /// Use scalable vectors too
    #[arg(long, conflicts_with = "executable")]
    enable_scalable_vectors: bool,
    /// Where to write the module
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

pub fn scalar_type(name: &str) -> Result<Type> {
    let width =
        name.strip_prefix('i').and_then(|digits| digits.parse().ok()).filter(|width| (1..=MAX_WIDTH).contains(width));
    let kind = FloatKind::from_name(name.as_bytes()).filter(|&kind| irkit_interp::Float::supports(kind));
    width
        .map(Type::int)
        .or(kind.map(Type::float))
        .with_context(|| format!("the types are i1 to i{MAX_WIDTH}, and the floats but ppc_fp128"))
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let Options { seed, size, executable, objc_arc, mtriple, types, enable_scalable_vectors, output } =
        options::parse(arguments);
    let options = generate::Options {
        seed,
        size,
        executable,
        triple: mtriple,
        extra_types: types,
        scalable_vectors: enable_scalable_vectors,
        wide_vectors: false,
    };
    let module = if objc_arc { irkit_stress::objc_arc::generate(seed, size) } else { generate::generate(&options) };
    files::write(&output, &irkit_text::print_module(&module?))?;
    Ok(ExitCode::SUCCESS)
}
