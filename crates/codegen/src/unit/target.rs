//! What compiling a module asks of a target.

use irkit_emit::{Platform, Unit};
use irkit_ir::{Align, AttrSet, Module};
use irkit_platform::Machine;

use crate::Result;
use crate::context::settings::Settings;
use crate::encode::Encoding;
use crate::encode::assembler::Verbatim;
use crate::select::Lowering;

/// What holds for a whole module.
pub trait Target: Sync {
    fn data_layout(&self) -> &'static str;

    fn platform(&self) -> Platform;

    fn unwinding(&self) -> Unwinding {
        Unwinding::Dwarf
    }

    /// Adds to the finished output what only this target has, such as unwind tables of its own.
    fn finish(&self, _module: &Module, _unit: &mut Unit, _is_text: bool) {}

    /// The alignment of functions: the least that works, and the one that runs best.
    fn function_align(&self) -> (Align, Align);

    /// Directives that assembly text starts with.
    fn preamble(&self, _module: &Module) -> String {
        String::new()
    }

    /// What follows a name in assembly text to give a [word](crate::machine::SymbolRef::Word) this relocation.
    fn word_suffix(&self, _kind: u32) -> &'static str {
        ""
    }

    /// The shortest instruction that does nothing.
    fn nop(&self) -> Verbatim;

    /// For ELF's note of properties: each type with its bits.
    fn properties(&self, _module: &Module, _settings: &Settings) -> Vec<(u32, u32)> {
        Vec::new()
    }

    /// The instruction set of a function with these attributes, none of which the table of support refuses.
    fn isa(&self, machine: &Machine, attrs: AttrSet, settings: &Settings) -> Result<Box<dyn Backend>>;
}

/// All that a target does for a function.
pub trait Backend: Lowering + Encoding {}

impl<T: Lowering + Encoding> Backend for T {}

/// The tables by which exceptions find their handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unwinding {
    Dwarf,
    /// The target [writes its own](Target::finish), in which a function's handlers follow its entry. They name a type by
    /// this relocation, or in text by this suffix.
    Own {
        type_relocation: u32,
        suffix: &'static str,
    },
    /// None for unwinding: a function registers its handlers, and `longjmp` reaches them.
    Sjlj,
}
