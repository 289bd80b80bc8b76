//! What a processor's supplement to the ELF standard says.

pub struct Facts {
    /// The header's `e_machine` and `e_flags`.
    pub machine: u16,
    pub flags: u32,
    /// Relocations hold their addends. Otherwise the place that is relocated does.
    pub has_addends: bool,
    /// The relocation for a word of data of this many bytes, absolute or relative to its own place.
    pub data_relocation: fn(size: u8, is_relative: bool) -> Option<u32>,
    /// The type of `.eh_frame`.
    pub frames_type: u32,
    /// Whether a relocation must name its very symbol, as one about an entry of the global offset table must. Any other
    /// may name a section and an offset.
    pub names_symbol: fn(kind: u32) -> bool,
    /// For the 32-bit distance to a function or its stub: the relocation, and what follows the name in text.
    pub stub_distance: (u32, &'static str),
    /// In text that suffix already counts from its own word, and takes no difference.
    pub is_stub_suffix_relative: bool,
    /// The relocation and the suffix for the offset of a thread-local variable in its module's block, if debug
    /// information can have one.
    pub thread_offset: Option<(u32, &'static str)>,
    /// It has the medium code model, in which large variables may be anywhere.
    pub has_far_data: bool,
    /// What marks a type in a directive, as in `@function`.
    pub type_sigil: char,
    /// The name of the symbols that mark where instructions start. Data among them then starts at a `$d`.
    pub code_marker: Option<&'static str>,
}
