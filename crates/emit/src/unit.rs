//! What an object file holds, in a form that serves binary and textual output alike, and the formats that write it.

use crate::item::Section;
use crate::section::{Group, SectionHeader, SectionKind};
use crate::symbol::{Binding, Definition, Name, Symbol, SymbolId};
use crate::unwind::FrameConventions;

/// What the writers must know about a target.
#[derive(Clone, Copy)]
pub struct Platform {
    pub format: &'static dyn Format,
    pub big_endian: bool,
    pub pointer_size: u8,
    /// Appends so many bytes between functions.
    pub pad_code: fn(&mut Vec<u8>, usize),
    /// What the address of a function has beside its place.
    pub function_bits: u8,
    pub frames: FrameConventions,
}

/// What compiling must know about a format.
#[derive(Clone, Copy)]
pub struct Traits {
    /// What starts the names that stay out of the symbol table.
    pub temporary_prefix: &'static str,
    /// What starts the names of private globals, and of the data that irkit makes. If it is another than the temporary
    /// one, these are in the symbol table.
    pub private_prefix: &'static str,
    /// What starts the name of every global.
    pub global_prefix: &'static str,
    /// A linker cuts sections at their symbols, and keeps or drops each piece alone. Otherwise a section is that piece,
    /// and sections have groups and links.
    pub cuts_at_symbols: bool,
    /// The name of a thread-local variable stands for a descriptor with a routine that finds it.
    pub describes_thread_locals: bool,
    /// Another library may replace an exported definition, and data may hold the distance to a function's stub.
    pub interposes: bool,
    /// An unwind table names its personality routine itself, and not a word that holds its address.
    pub names_personality: bool,
    /// Tables of pointers that the loader fills are written by the compiler, and not by the linker.
    pub lists_pointers: bool,
    /// It has the medium code model, in which large variables may be anywhere.
    pub has_far_data: bool,
}

/// What decides the section of a global, or of something that lives and dies with one.
pub struct Placement<'a> {
    /// The section that ELF has for its kind, such as `.data.rel.ro`.
    pub stem: &'static str,
    pub kind: SectionKind,
    /// The section that the module names.
    pub chosen: Option<&'static [u8]>,
    /// The global's name, if it should have a section to itself.
    pub alone: Option<&'a [u8]>,
    pub group: Option<Group>,
    pub binding: Binding,
}

impl Placement<'_> {
    /// For what belongs to no global.
    pub fn shared(stem: &'static str, kind: SectionKind) -> Self {
        Placement { stem, kind, chosen: None, alone: None, group: None, binding: Binding::Local }
    }
}

/// What the operands of a `.section` directive may need of the assembler.
pub trait Operands {
    fn symbol(&mut self, name: &str) -> SymbolId;

    fn number(&self, expression: &str) -> Option<i64>;
}

/// What a module tells the linker and other tools, apart from its code and data.
#[derive(Default)]
pub struct Notes {
    /// Each is an option with its arguments.
    pub linker_options: Vec<Vec<Name>>,
    pub libraries: Vec<Name>,
    pub command_lines: Vec<Name>,
    /// The programs that made the object.
    pub producers: Vec<Name>,
    /// The properties that a program has if all its objects do: each type with its bits.
    pub properties: Vec<(u32, u32)>,
    pub has_executable_stack: bool,
    /// For Apple's systems: which one, and its least version as three numbers.
    pub system: Option<(&'static str, [u16; 3])>,
    /// What the target adds to the flags in the header of its files.
    pub header_flags: u32,
}

/// A format of object files, with a target's relocations and its other numbers. An error says what it cannot express.
pub trait Format: Sync {
    fn traits(&self) -> Traits;

    fn section(&self, placement: Placement) -> Result<SectionHeader, String>;

    /// The list of constructors or destructors that has a place for this priority. Without one they run in their order.
    fn hooks_section(&self, kind: SectionKind, priority: Option<u64>) -> SectionHeader;

    /// By its name in ELF.
    fn debug_section(&self, name: &'static str, kind: SectionKind) -> SectionHeader;

    /// What `.section` means with these operands. `None` if its attributes would come out wrong.
    fn directive_section(&self, name: &str, details: &[String], operands: &mut dyn Operands) -> Option<SectionHeader>;

    /// The relocation for an address in a word of this many bytes, if relocations hold their addends.
    fn address_relocation(&self, size: u8) -> Option<u32>;

    /// The relocation and the suffix for the offset of a thread-local variable in its module's block, where debug
    /// information wants that and not the variable's address.
    fn thread_offset(&self) -> Option<(u32, &'static str)>;

    /// These two may add sections to the unit.
    fn write_object(&self, unit: &mut Unit) -> Result<Vec<u8>, String>;

    fn write_assembly(&self, unit: &mut Unit) -> Result<Vec<u8>, String>;
}

pub struct Unit {
    pub platform: Platform,
    pub source_name: Name,
    /// Directives that assembly text starts with.
    pub preamble: String,
    /// What starts the names of the labels that irkit makes. No symbol of the module is named like one.
    pub label_prefix: String,
    pub notes: Notes,
    pub symbols: Vec<Symbol>,
    pub sections: Vec<Section>,
}

impl Unit {
    pub fn new(platform: Platform) -> Unit {
        Unit {
            platform,
            source_name: Name::default(),
            preamble: String::new(),
            label_prefix: String::new(),
            notes: Notes::default(),
            symbols: Vec::new(),
            sections: Vec::new(),
        }
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    /// Adds a label that stays out of the symbol table.
    pub fn add_label(&mut self) -> SymbolId {
        let name = format!("{}debug{}", self.label_prefix, self.symbols.len());
        self.add_symbol(Symbol::new(name.into_bytes(), Binding::Temporary, Definition::Labelled))
    }

    /// Words of 32 bits in the target's order of bytes.
    pub fn words(&self, words: &[u32]) -> Vec<u8> {
        let bytes = |word: &u32| if self.platform.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
        words.iter().flat_map(bytes).collect()
    }
}
