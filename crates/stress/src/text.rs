//! Modules pass between the steps of a reduction, and to other processes, as text.

use anyhow::{Result, anyhow};
use irkit_ir::Module;

/// Reads and verifies.
pub fn read(text: &[u8]) -> Result<Module> {
    let (module, _) =
        irkit_text::read(text, &Default::default()).map_err(|error| anyhow!(error.render("module", text)))?;
    irkit_ir::verify::verify_module(&module).map_err(|error| anyhow!(error.describe(&module)))?;
    Ok(module)
}
