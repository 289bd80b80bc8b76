//! What an object file holds, in a form that serves binary and textual output alike.

use std::borrow::Cow;

use crate::{FrameConventions, Unwind, UnwindEvent};

pub type Name = Cow<'static, [u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    MachO,
}

/// What the writers must know about a target.
#[derive(Clone, Copy)]
pub struct Platform {
    pub architecture: object::Architecture,
    pub big_endian: bool,
    pub pointer_size: u8,
    /// The ELF header's `e_flags`.
    pub elf_flags: u32,
    /// The ELF relocation for a word of data of this many bytes, absolute or relative to its own place.
    pub data_relocation: fn(size: u8, relative: bool) -> Option<u32>,
    /// Fills the gaps between functions.
    pub code_padding: u8,
    /// What marks a type in a directive, as in `@function`.
    pub type_sigil: char,
    pub frames: FrameConventions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// A label that needs no entry in the symbol table.
    Temporary,
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Unknown,
    Function,
    Object,
    ThreadLocal,
    IndirectFunction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// Left out of the output unless something refers to it.
    Undefined,
    /// By a label in a section.
    Labelled,
    Common {
        size: u64,
        align: u64,
    },
    /// `offset` bytes after a labelled symbol.
    Alias {
        target: SymbolId,
        offset: i64,
        size: Option<u64>,
    },
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: Name,
    pub binding: Binding,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    pub definition: Definition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Code,
    ReadOnly,
    /// Read-only entries of this many bytes, which the linker may merge.
    Constants(u8),
    /// Zero-terminated strings of bytes, which the linker may merge.
    Strings,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
    Constructors,
    Destructors,
    EarlyConstructors,
    Note,
    /// For a debugger, and not loaded.
    Debug,
    DebugStrings,
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub signature: &'static [u8],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SectionHeader {
    pub name: Name,
    pub kind: SectionKind,
    pub group: Option<Group>,
    /// The linker must not collect it as garbage.
    pub retained: bool,
}

pub struct Section {
    pub header: SectionHeader,
    pub items: Vec<Item>,
}

/// `plus - minus + offset`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expression {
    pub plus: SymbolId,
    pub minus: Option<SymbolId>,
    pub offset: i64,
}

pub enum Item {
    /// To a power of two, in bytes.
    Align(u64),
    Label(SymbolId),
    /// Gives a symbol its size: from its label to here.
    End(SymbolId),
    Bytes(Vec<u8>),
    Zeros(u64),
    Word {
        size: u8,
        value: Expression,
    },
    /// A word through which ARM's exception tables name a type, in the way that the platform prefers.
    TypeReference(SymbolId),
    /// A word that Mach-O's loader fills with a symbol's address.
    IndirectPointer(SymbolId),
    Code(Box<Code>),
}

/// A place in code for the linker to fill. `S` names a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Relocation<S = SymbolId> {
    pub offset: u32,
    /// The object format's own number.
    pub kind: u32,
    pub symbol: S,
    pub addend: i64,
}

/// Bytes among a function's instructions that are none.
#[derive(Clone, Copy, Debug)]
pub struct DataInCode {
    pub offset: u32,
    pub size: u32,
    /// For a jump table, the bytes of each entry.
    pub entry_size: Option<u8>,
}

/// One function's instructions. For assembly output `bytes` is their text, and it holds the labels, the references
/// and the unwind events too.
#[derive(Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub labels: Vec<(u32, SymbolId)>,
    pub events: Vec<(u32, UnwindEvent)>,
    /// `None` if the function needs no unwind table.
    pub unwind: Option<Unwind>,
    pub data: Vec<DataInCode>,
    /// For ARM, the table that the personality routine reads. It follows the function's unwind instructions.
    pub handler_data: Vec<Item>,
}

pub struct Unit {
    pub platform: Platform,
    pub format: Format,
    /// The tags and values of ARM's build attributes. For assembly text they are in the preamble.
    pub build_attributes: Vec<(u8, u8)>,
    pub source_name: Name,
    /// Directives that assembly text starts with.
    pub preamble: String,
    pub symbols: Vec<Symbol>,
    pub sections: Vec<Section>,
}

impl Section {
    pub(crate) fn align(&self) -> u64 {
        let aligns =
            self.items.iter().filter_map(|item| if let Item::Align(align) = item { Some(*align) } else { None });
        aligns.max().unwrap_or(1)
    }
}

impl Unit {
    /// On ARM all code is Thumb code, an addend is kept in the place that it is for, and ELF has unwind tables of its own.
    pub fn is_arm(&self) -> bool {
        self.platform.architecture == object::Architecture::Arm
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }
}

/// The ELF type, flags and entry size of a section.
pub(crate) fn elf_attributes(header: &SectionHeader) -> (u32, u32, u8) {
    use object::elf::*;
    let (kind, flags, entry_size) = match header.kind {
        SectionKind::Code => (SHT_PROGBITS, SHF_EXECINSTR, 0),
        SectionKind::ReadOnly => (SHT_PROGBITS, 0, 0),
        SectionKind::Constants(size) => (SHT_PROGBITS, SHF_MERGE, size),
        SectionKind::Strings => (SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1),
        SectionKind::Data => (SHT_PROGBITS, SHF_WRITE, 0),
        SectionKind::Zeros => (SHT_NOBITS, SHF_WRITE, 0),
        SectionKind::ThreadData => (SHT_PROGBITS, SHF_WRITE | SHF_TLS, 0),
        SectionKind::ThreadZeros => (SHT_NOBITS, SHF_WRITE | SHF_TLS, 0),
        SectionKind::Constructors => (SHT_INIT_ARRAY, SHF_WRITE, 0),
        SectionKind::Destructors => (SHT_FINI_ARRAY, SHF_WRITE, 0),
        SectionKind::EarlyConstructors => (SHT_PREINIT_ARRAY, SHF_WRITE, 0),
        SectionKind::Note => (SHT_NOTE, 0, 0),
        SectionKind::Debug => return (SHT_PROGBITS, 0, 0),
        SectionKind::DebugStrings => return (SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1),
    };
    let group = if header.group.is_some() { SHF_GROUP } else { 0 };
    let retain = if header.retained { SHF_GNU_RETAIN } else { 0 };
    (kind, SHF_ALLOC | flags | group | retain, entry_size)
}
