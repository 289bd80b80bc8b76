//! What the user asks of the back end.

use irkit_ir::{AttrSet, CodeModel};
use irkit_platform::{Machine, Triple};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RelocationModel {
    /// Code for fixed addresses.
    #[default]
    Static,
    /// Position-independent code.
    Pic,
    /// Code for fixed addresses that reaches other modules' symbols indirectly. On ELF it is the same as `Static`.
    DynamicNoPic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
}

/// Which functions keep a frame pointer that they do not need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointers {
    #[default]
    None,
    NonLeaf,
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub triple: Triple,
    /// For functions that name no processor of their own; empty for the target's default.
    pub cpu: String,
    /// Such as `+sse4.1,-popcnt`. They apply after a function's own.
    pub features: String,
    /// For a target with several ABIs: the name of one. Empty leaves it to the module.
    pub abi: String,
    /// 0 to 3.
    pub level: u8,
    pub relocation_model: RelocationModel,
    /// `None` leaves it to the module.
    pub code_model: Option<CodeModel>,
    /// In `fastcc` the callee pops its arguments, so that every `tail call` before a `ret` is a jump.
    pub guarantees_tail_calls: bool,
    /// Exceptions by `setjmp` and `longjmp`, even where the platform has tables for unwinding.
    pub forces_sjlj: bool,
    pub file_type: FileType,
    /// For functions without a `"frame-pointer"` attribute.
    pub frame_pointers: FramePointers,
    /// The code is for `irkit-jit` to load. What the module only declares may then be at any distance, whatever it says,
    /// and thread-local variables are found by a call. The relocation model must be `Pic`.
    pub in_memory: bool,
    /// Describes the source in DWARF, if the module has debug information.
    pub debug_info: bool,
    /// 4 or 5. `None` leaves it to the module.
    pub dwarf_version: Option<u16>,
    /// Puts most debug information in sections that stay out of the link, and that a debugger looks for in this file.
    pub split_dwarf_file: Option<String>,
    /// Where the caller puts what `Compiled::write_split` returns. Without it, those sections stay in the object.
    pub split_dwarf_output: Option<std::path::PathBuf>,
    /// Adds `.debug_aranges`.
    pub address_ranges: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Runs the machine verifier after selection and after allocation.
    pub verify: bool,
    pub inspection: Option<super::Inspection>,
    pub time_phases: bool,
    /// Panics in the function of this name, to try how a bug is reported.
    pub crash_in: Option<String>,
    /// The most threads to use; `None` for one on each core.
    pub threads: Option<usize>,
}

impl Options {
    /// Whether exceptions work by `setjmp` and `longjmp`.
    pub fn uses_sjlj(&self) -> bool {
        self.forces_sjlj || self.triple.unwinds_by_longjmp()
    }

    /// The machine of a function with these attributes.
    pub fn machine(&self, attrs: AttrSet) -> Machine {
        let text = |key| attrs.string(key).map(String::from_utf8_lossy);
        let (processor, switches) = (text("target-cpu"), text("target-features").unwrap_or_default());
        let soft_float = if attrs.string("use-soft-float") == Some(b"true") { "+soft-float" } else { "" };
        Machine::new(&self.triple, processor.as_deref().unwrap_or(&self.cpu), &[&switches, &self.features, soft_float])
    }
}
