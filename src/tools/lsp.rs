//! `irkit lsp`: the language server, and the real parser and verifier as it sees them.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use irkit_ir::intrinsics::Intrinsic;
use irkit_ir::verify::{BodyVerifier, VerifyError, verify_globals};
use irkit_ir::{AttrKind, Module};
use irkit_text::Release;
use irkit_xref::lsp::{Compiler, Problem};

use crate::cli::options;

/// Finding the place of a fault reads the top level again.
const MAX_PROBLEMS: usize = 20;

/// Serve an editor over standard input and output
#[derive(Parser)]
#[command(name = "lsp")]
pub struct Options {
    /// The release of LLVM that wrote the files, where their text alone cannot tell
    #[arg(long, env = "IRKIT_LLVM_VERSION", value_name = "N")]
    llvm_version: Option<Release>,
    /// Changes nothing; some editors pass it
    #[arg(long = "stdio")]
    _stdio: bool,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let options: Options = options::parse(arguments);
    let reader = Reader(irkit_text::Options { release: options.llvm_version, ..Default::default() });
    let served = irkit_xref::lsp::serve(&mut std::io::stdin().lock(), Box::new(std::io::stdout()), &reader);
    Ok(if served.context("cannot read the editor's messages")? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Reader(irkit_text::Options);

/// The text without a byte-order mark, and the mark's length.
fn without_mark(text: &[u8]) -> (&[u8], usize) {
    let rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    (rest, text.len() - rest.len())
}

/// The first fault of the top level, or else the first of each function. What is sound may leave a warning.
fn verify(module: &mut Module) -> Result<Option<String>, Vec<VerifyError>> {
    verify_globals(module).map_err(|error| vec![error])?;
    let mut verifier = BodyVerifier::new(module);
    let faults = module.defined_functions().filter_map(|id| verifier.verify(id, module.body(id)?).err());
    let faults: Vec<_> = faults.take(MAX_PROBLEMS).collect();
    if !faults.is_empty() {
        return Err(faults);
    }
    irkit_upgrade::drop_unusable_debug_info(module).map_err(|error| vec![error])
}

impl Compiler for Reader {
    fn check(&self, text: &[u8]) -> Vec<Problem> {
        let (text, start) = without_mark(text);
        let error_at = |offset: usize, message: String| Problem { offset: start + offset, message, is_warning: false };
        let mut module = match irkit_text::read(text, &self.0) {
            Ok((module, _)) => module,
            Err(error) => return vec![error_at(error.offset(), error.to_string())],
        };
        let located =
            |error: VerifyError| error_at(irkit_text::locate(text, &self.0, error.place).unwrap_or(0), error.message);
        match verify(&mut module) {
            Ok(warning) => {
                warning.map(|message| Problem { offset: start, message, is_warning: true }).into_iter().collect()
            }
            Err(errors) => errors.into_iter().map(located).collect(),
        }
    }

    fn result_type(&self, text: &[u8], offset: usize) -> Option<String> {
        let (text, start) = without_mark(text);
        irkit_text::result_type(text, &self.0, offset.checked_sub(start)?)
    }

    fn attribute_names(&self) -> Vec<&'static str> {
        AttrKind::ALL.iter().map(|kind| kind.name()).collect()
    }

    fn intrinsic_names(&self) -> Vec<&'static str> {
        Intrinsic::all().map(Intrinsic::name).collect()
    }
}
