//! What a section holds.

use crate::section::SectionHeader;
use crate::symbol::SymbolId;
use crate::unwind::{Unwind, UnwindEvent};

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
    /// A word that the linker fills by a relocation of the target's, which in text is a suffix of the name.
    Relocated {
        size: u8,
        kind: u32,
        symbol: SymbolId,
        suffix: &'static str,
    },
    /// A word that Mach-O's loader fills with a symbol's address.
    IndirectPointer(SymbolId),
    Code(Box<Code>),
}

/// A place in code for the linker to fill. `S` names a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Relocation<S = SymbolId> {
    pub offset: u32,
    /// The target's own number.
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
    /// The table that the personality routine reads, for a target that puts it into unwind tables of its own.
    pub handler_data: Vec<Item>,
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
