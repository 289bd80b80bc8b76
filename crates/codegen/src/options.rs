//! What the user asks of the back end.

/// A target triple. Like LLVM, it takes the parts after the architecture in any order and ignores what it does not know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Triple(pub String);

impl Triple {
    pub fn architecture(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// Whether the vendor, system or environment starts with `prefix`.
    pub fn has(&self, prefix: &str) -> bool {
        self.0.split('-').skip(1).any(|part| part.starts_with(prefix))
    }

    pub fn is_darwin(&self) -> bool {
        ["darwin", "macos", "ios", "tvos", "watchos", "macho"].iter().any(|system| self.has(system))
    }

    pub fn is_windows(&self) -> bool {
        ["windows", "win32", "mingw", "cygwin", "uefi"].iter().any(|system| self.has(system))
    }
}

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
    /// 0 to 3.
    pub level: u8,
    pub relocation_model: RelocationModel,
    /// The medium code model of x86-64, in which large variables may be far from the code.
    pub has_far_data: bool,
    /// Exceptions by `setjmp` and `longjmp`, even where the platform has tables for unwinding. Only for ARM.
    pub forces_sjlj: bool,
    pub file_type: FileType,
    /// For functions without a `"frame-pointer"` attribute.
    pub frame_pointers: FramePointers,
    /// The code is for `irkit-jit` to load. What the module only declares may then be at any distance, whatever it says,
    /// and thread-local variables are found by a call. The relocation model must be `Pic`.
    pub in_memory: bool,
    /// Describes the source in DWARF, if the module has debug information. Only for ELF.
    pub debug_info: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    /// Runs the machine verifier after selection and after allocation.
    pub verify: bool,
    pub time_phases: bool,
    /// The most threads to use; `None` for one on each core.
    pub threads: Option<usize>,
}

impl Options {
    /// Whether exceptions work by `setjmp` and `longjmp`.
    pub fn uses_sjlj(&self) -> bool {
        self.forces_sjlj || self.triple.is_darwin()
    }

    /// Whether a global is reached through the global offset table because it may be too far away.
    pub(crate) fn is_far(&self, module: &irkit_ir::Module, global: &irkit_ir::Global) -> bool {
        const MAX_NEAR_SIZE: u64 = 1 << 16;
        let is_near = || {
            global.value_type.is_sized()
                && (1..=MAX_NEAR_SIZE).contains(&module.data_layout.alloc_size(global.value_type))
        };
        self.has_far_data && global.as_variable().is_some() && global.thread_local.is_none() && !is_near()
    }

    /// A function's processor, and its feature switches in the order in which they apply.
    pub fn processor(&self, attrs: irkit_ir::AttrSet) -> (&str, impl Iterator<Item = (&str, bool)> + Clone) {
        let text = |key| attrs.string(key).and_then(|bytes| std::str::from_utf8(bytes).ok());
        let switches = text("target-features").unwrap_or_default().split(',').chain(self.features.split(','));
        let switches = switches
            .filter(|switch| !switch.is_empty())
            .map(|switch| (switch.trim_start_matches(['+', '-']), !switch.starts_with('-')));
        (text("target-cpu").unwrap_or(&self.cpu), switches)
    }
}
