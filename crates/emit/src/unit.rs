//! What an object file holds, in a form that serves binary and textual output alike.

use std::borrow::Cow;

use crate::{FrameConventions, SectionHeader, Unwind, UnwindEvent};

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
    pub elf: ElfFacts,
    /// The ELF relocation for a word of data of this many bytes, absolute or relative to its own place.
    pub data_relocation: fn(size: u8, relative: bool) -> Option<u32>,
    /// Fills the gaps between functions.
    pub code_padding: u8,
    /// What marks a type in a directive, as in `@function`.
    pub type_sigil: char,
    pub frames: FrameConventions,
}

/// What a processor's supplement to the ELF standard says.
#[derive(Clone, Copy)]
pub struct ElfFacts {
    /// The header's `e_machine` and `e_flags`.
    pub machine: u16,
    pub flags: u32,
    /// Relocations hold their addends. Otherwise the place that is relocated does.
    pub has_addends: bool,
    /// The type of `.eh_frame`.
    pub frames_type: u32,
    /// Whether a relocation is about a symbol's entry in the global offset table, so that no other name will do.
    pub names_table_entry: fn(kind: u32) -> bool,
    /// For the 32-bit distance to a function or its stub: the relocation, and what follows the name in text.
    pub stub_distance: (u32, &'static str),
    /// In text that suffix already counts from its own word, and takes no difference.
    pub is_stub_suffix_relative: bool,
    /// The relocation and the suffix for the offset of a thread-local variable in its module's block.
    pub thread_offset: (u32, &'static str),
    /// It has the medium code model, in which large variables may be anywhere.
    pub has_far_data: bool,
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
    /// The size that assembly text gave it.
    pub size: Option<u64>,
    /// For Mach-O: the linker must not drop it.
    pub is_retained: bool,
    /// For Mach-O: it is within the object of an earlier symbol, so the linker must not cut the section here.
    pub is_inner: bool,
}

impl Symbol {
    pub fn new(name: impl Into<Name>, binding: Binding, definition: Definition) -> Symbol {
        let (name, visibility, kind) = (name.into(), Visibility::Default, SymbolKind::Unknown);
        Symbol { name, binding, visibility, kind, definition, size: None, is_retained: false, is_inner: false }
    }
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
    /// Instructions that belong to no function. For assembly output this is their text.
    Instructions(Vec<u8>),
    Zeros(u64),
    Word {
        size: u8,
        value: Expression,
    },
    /// A difference of 32 bits whose first symbol is a function, for which its stub will do.
    StubDistance(Expression),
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
    /// What starts the names of the labels that irkit makes. No symbol of the module is named like one.
    pub label_prefix: String,
    /// The programs that made it, for ELF's `.comment`.
    pub producers: Vec<Name>,
    pub has_executable_stack: bool,
    /// For Mach-O: what the linker adds to its command line, each an option with its arguments.
    pub linker_options: Vec<Vec<Name>>,
    pub symbols: Vec<Symbol>,
    pub sections: Vec<Section>,
}

impl Section {
    pub(crate) fn align(&self) -> u64 {
        let aligns =
            self.items.iter().filter_map(|item| if let Item::Align(align) = item { Some(*align) } else { None });
        aligns.max().unwrap_or(1)
    }

    /// For a section that takes no room in the file.
    pub(crate) fn require_zeros(&self) -> Result<(), String> {
        let is_zero = |item: &Item| match item {
            Item::Align(_) | Item::Label(_) | Item::End(_) | Item::Zeros(_) => true,
            Item::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
            Item::Code(code) => code.relocations.is_empty() && code.bytes.iter().all(|&byte| byte == 0),
            _ => false,
        };
        let refusal = || format!("a value other than zero in the section '{}'", self.header.name.escape_ascii());
        self.items.iter().all(is_zero).then_some(()).ok_or_else(refusal)
    }
}

impl Unit {
    pub fn new(platform: Platform, format: Format) -> Unit {
        Unit {
            platform,
            format,
            build_attributes: Vec::new(),
            source_name: Name::default(),
            preamble: String::new(),
            label_prefix: String::new(),
            producers: Vec::new(),
            has_executable_stack: false,
            linker_options: Vec::new(),
            symbols: Vec::new(),
            sections: Vec::new(),
        }
    }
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
