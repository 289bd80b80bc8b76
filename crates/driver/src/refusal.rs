//! What happens to a unit that irkit cannot compile.

use std::io::Write;

use anyhow::{Result, bail};

/// Why irkit leaves a unit to the stock compiler.
#[derive(Debug, PartialEq)]
pub struct Refusal(pub String);

impl Refusal {
    pub fn of_option(option: &str) -> Refusal {
        Refusal(format!("not supported: {option}"))
    }

    /// An error if the user wants no unit to go to the stock compiler.
    pub fn allow(&self, unit: &str) -> Result<()> {
        if std::env::var_os("IRKIT_STRICT").is_some_and(|value| !value.is_empty() && value != "0") {
            bail!("cannot compile {unit}, and IRKIT_STRICT is set: {}", self.0);
        }
        Ok(())
    }

    pub fn warn(&self, unit: &str, stock: &str) {
        // There is nowhere left to report a failure to print.
        _ = std::io::stderr().write_all(format!("irkit: warning: {stock} compiles {unit}: {}\n", self.0).as_bytes());
    }
}
