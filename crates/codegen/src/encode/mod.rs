//! Allocated machine code to bytes or to assembly text.

pub mod assembler;
mod blocks;
pub mod fixed;
pub mod inline_asm;
mod relax;

use assembler::Assembler;
pub use blocks::{Emitter, write_blocks};
use inline_asm::Syntax;

use crate::Result;
use crate::machine::MachineFunction;

/// How a target writes its instructions.
pub trait Encoding {
    fn syntax(&self) -> &dyn Syntax;

    /// Lays the frame out and writes the whole function, prologue and epilogues included.
    fn emit(&self, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()>;
}
