//! What a target tells the writer of Mach-O.

use crate::UnwindEvent;

pub struct Facts {
    pub cpu_type: u32,
    pub cpu_subtype: u32,
    pub scheme: Scheme,
}

/// How relocations name their targets.
pub enum Scheme {
    /// By address, with pointers of 32 bits.
    Scattered(Scattered),
    /// By symbol, with pointers of 64 bits.
    BySymbol(BySymbol),
}

/// A relocation in code is `GENERIC_RELOC_VANILLA`, a call, or `GENERIC_RELOC_SECTDIFF` with the offset in the function of
/// the label that is subtracted in the word itself.
pub struct Scattered {
    /// The four bytes of a call, with this distance from their start to its target.
    pub patch_call: fn(held: u32, distance: i32) -> Option<u32>,
    /// What the description of a function's symbol has.
    pub function_flag: u16,
}

pub struct BySymbol {
    /// The type of the relocation that subtracts a symbol. The one that adds one is always 0.
    pub subtractor: u8,
    /// The type of the relocation that gives the next one its addend, if instructions do not hold theirs.
    pub addend: Option<u8>,
    /// Translates the target's own number of a relocation of four bytes, if Mach-O has the like.
    pub describe: fn(kind: u32) -> Option<Described>,
    /// The target's number for the distance to a symbol's entry in the global offset table.
    pub table_distance: u32,
    /// The word that describes a frame with these events, if one can.
    pub compact_frame: fn(&[(u32, UnwindEvent)]) -> Option<u32>,
    /// The word that sends an unwinder to `__eh_frame`.
    pub dwarf_frame: u32,
}

pub struct Described {
    pub kind: u8,
    pub is_relative: bool,
    /// What the addend lacks, since the distance counts from the end of the four bytes.
    pub bias: i64,
}
