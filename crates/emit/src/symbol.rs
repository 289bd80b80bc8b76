//! The names in an object file.

use std::borrow::Cow;

pub type Name = Cow<'static, [u8]>;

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
