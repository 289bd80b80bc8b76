//! Everything in a module that can change its code, each as done, only a hint, or refused.
//!
//! Code generation looks up what a module names before it starts, so nothing listed here is dropped in silence. A string
//! attribute, module flag or kind of metadata that is not listed belongs to a front end, and LLVM passes over it too.

mod page;
mod table;

use std::sync::OnceLock;

pub use page::page;
use rustc_hash::FxHashMap;

use crate::Architecture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// The code does what it asks.
    Done,
    /// It informs, permits or is for another target, so the code is right without it.
    Hint,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Attribute,
    StringAttribute,
    ModuleFlag,
    /// What is attached to a global or an instruction.
    Metadata,
    NamedMetadata,
}

impl Kind {
    pub const ALL: [Kind; 5] =
        [Kind::Attribute, Kind::StringAttribute, Kind::ModuleFlag, Kind::Metadata, Kind::NamedMetadata];

    /// For messages.
    pub fn noun(self) -> &'static str {
        ["attribute", "attribute", "module flag", "metadata", "named metadata"][self as usize]
    }

    fn rows(self) -> &'static [Row] {
        use table::*;
        [ATTRIBUTES, STRING_ATTRIBUTES, MODULE_FLAGS, METADATA, NAMED_METADATA][self as usize]
    }
}

#[derive(Clone, Copy)]
struct Row {
    /// With a comma and white space between them.
    names: &'static str,
    /// For each of [`Architecture::TARGETS`].
    support: [Support; Architecture::TARGETS.len()],
    /// The values that are taken even where the row is refused, since they ask for nothing or for what is done anyway.
    harmless: &'static [&'static str],
}

impl Row {
    const fn new(support: Support, names: &'static str) -> Row {
        Row { names, support: [support; Architecture::TARGETS.len()], harmless: &[] }
    }

    const fn but(mut self, support: Support, architecture: Architecture) -> Row {
        self.support[architecture as usize] = support;
        self
    }

    const fn unless(self, harmless: &'static [&'static str]) -> Row {
        Row { harmless, ..self }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(',').map(str::trim)
    }
}

/// The rows that some architecture refuses. Most names are not among them, so this is all that a compilation reads.
fn refusing_row(kind: Kind, name: &[u8]) -> Option<&'static Row> {
    static ROWS: OnceLock<[FxHashMap<&[u8], &Row>; 5]> = OnceLock::new();
    let of_kind = |kind: Kind| {
        let rows = kind.rows().iter().filter(|row| row.support.contains(&Support::Refused));
        rows.flat_map(|row| row.names().map(move |name| (name.as_bytes(), row))).collect()
    };
    ROWS.get_or_init(|| Kind::ALL.map(of_kind))[kind as usize].get(name).copied()
}

/// A number's `value` is in decimal, and it is empty for what has none.
pub fn is_refused(architecture: Architecture, kind: Kind, name: &[u8], value: &[u8]) -> bool {
    refusing_row(kind, name).is_some_and(|row| {
        row.support.get(architecture as usize) == Some(&Support::Refused)
            && !row.harmless.iter().any(|harmless| harmless.as_bytes() == value)
    })
}

/// Each name of a kind, whatever is said of it.
pub fn names(kind: Kind) -> impl Iterator<Item = &'static str> {
    kind.rows().iter().flat_map(Row::names)
}

/// Each processor and each feature of an architecture.
pub fn machine_names(architecture: Architecture) -> [Vec<(&'static str, Support)>; 2] {
    let catalog = crate::machine::Catalog::of(architecture);
    [catalog.processors().collect(), catalog.features().collect()]
}
