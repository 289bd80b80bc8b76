//! What the library shares with the C API, in the types of the inner crates. It is not stable.

use anyhow::{Result, ensure};
use irkit_codegen::{FileType, Options, RelocationModel};
use irkit_ir::{CodeModel, Module};

pub use crate::cli::host_triple;
use crate::{backend, in_memory};

/// How to generate code for the triple of a module.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub cpu: String,
    pub features: String,
    pub abi: String,
    pub level: u8,
    pub relocation_model: RelocationModel,
    pub code_model: Option<CodeModel>,
}

/// What the code becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Assembly,
    Object,
    /// An object for `irkit-jit`.
    Loadable,
}

impl Machine {
    /// Compiles a valid module, which gets the target's data layout.
    pub fn generate(&self, module: &mut Module, product: Product) -> Result<Vec<u8>> {
        let triple = backend::triple_of(module);
        let mut options = Options {
            debug_info: backend::can_describe(module, &triple, false) == Ok(true),
            triple,
            cpu: self.cpu.clone(),
            features: self.features.clone(),
            abi: self.abi.clone(),
            level: self.level,
            relocation_model: self.relocation_model,
            code_model: self.code_model,
            file_type: if product == Product::Assembly { FileType::Assembly } else { FileType::Object },
            ..Options::default()
        };
        if product == Product::Loadable {
            let is_native = in_memory::is_native(&options.triple, module);
            ensure!(is_native, "code for '{}' cannot be run in memory on this host", module.triple);
            options = in_memory::loadable(options);
        }
        backend::generate(module, None, &options)
    }
}
