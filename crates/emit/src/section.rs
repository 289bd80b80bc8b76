//! What is said of a section apart from its contents.

use object::elf::*;

use crate::symbol::{Name, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SectionKind {
    Code,
    ReadOnly,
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
    /// One that only ELF has, or that assembly text describes in its own way.
    Elf(ElfAttributes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElfAttributes {
    pub kind: u32,
    pub flags: u32,
    pub entry_size: u8,
}

/// How assembly text spells each flag of a section, and each type.
pub(crate) const FLAG_LETTERS: [(u32, char); 11] = [
    (SHF_ALLOC, 'a'),
    (SHF_EXCLUDE, 'e'),
    (SHF_EXECINSTR, 'x'),
    (SHF_WRITE, 'w'),
    (SHF_MERGE, 'M'),
    (SHF_STRINGS, 'S'),
    (SHF_TLS, 'T'),
    (SHF_LINK_ORDER, 'o'),
    (SHF_GROUP, 'G'),
    (SHF_GNU_RETAIN, 'R'),
    (SHF_LARGE, 'l'),
];
pub(crate) const TYPE_NAMES: [(u32, &str); 6] = [
    (SHT_PROGBITS, "progbits"),
    (SHT_NOBITS, "nobits"),
    (SHT_INIT_ARRAY, "init_array"),
    (SHT_FINI_ARRAY, "fini_array"),
    (SHT_PREINIT_ARRAY, "preinit_array"),
    (SHT_NOTE, "note"),
];

/// On a target with far data: the section may be out of reach of 32 bits.
const SHF_LARGE: u32 = 0x1000_0000;

/// The sections whose name, alone or before a dot, implies a kind.
const NAMED_KINDS: [(&str, SectionKind); 19] = [
    (".text", SectionKind::Code),
    (".init", SectionKind::Code),
    (".fini", SectionKind::Code),
    (".rodata", SectionKind::ReadOnly),
    (".rodata1", SectionKind::ReadOnly),
    (".lrodata", SectionKind::ReadOnly),
    (".data", SectionKind::Data),
    (".data1", SectionKind::Data),
    (".ldata", SectionKind::Data),
    (".bss", SectionKind::Zeros),
    (".sbss", SectionKind::Zeros),
    (".lbss", SectionKind::Zeros),
    (".gnu.linkonce.b", SectionKind::Zeros),
    (".tdata", SectionKind::ThreadData),
    (".tbss", SectionKind::ThreadZeros),
    (".init_array", SectionKind::Constructors),
    (".fini_array", SectionKind::Destructors),
    (".preinit_array", SectionKind::EarlyConstructors),
    (".note", SectionKind::Note),
];

fn is_named(name: &[u8], stem: &str) -> bool {
    name.strip_prefix(stem.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
}

impl SectionKind {
    /// What the name of an ELF section says of it.
    pub fn implied_by(name: &[u8]) -> Option<SectionKind> {
        let is_exact = |stem| !matches!(stem, ".init" | ".fini") || name.len() == stem.len();
        NAMED_KINDS.iter().find(|&&(stem, _)| is_named(name, stem) && is_exact(stem)).map(|named| named.1)
    }

    pub fn elf_attributes(self) -> ElfAttributes {
        let (kind, flags) = match self {
            SectionKind::Code => (SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR),
            SectionKind::ReadOnly => (SHT_PROGBITS, SHF_ALLOC),
            SectionKind::Strings => (SHT_PROGBITS, SHF_ALLOC | SHF_MERGE | SHF_STRINGS),
            SectionKind::Data => (SHT_PROGBITS, SHF_ALLOC | SHF_WRITE),
            SectionKind::Zeros => (SHT_NOBITS, SHF_ALLOC | SHF_WRITE),
            SectionKind::ThreadData => (SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
            SectionKind::ThreadZeros => (SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS),
            SectionKind::Constructors => (SHT_INIT_ARRAY, SHF_ALLOC | SHF_WRITE),
            SectionKind::Destructors => (SHT_FINI_ARRAY, SHF_ALLOC | SHF_WRITE),
            SectionKind::EarlyConstructors => (SHT_PREINIT_ARRAY, SHF_ALLOC | SHF_WRITE),
            SectionKind::Note => (SHT_NOTE, SHF_ALLOC),
            SectionKind::Debug => (SHT_PROGBITS, 0),
            SectionKind::DebugStrings => (SHT_PROGBITS, SHF_MERGE | SHF_STRINGS),
            SectionKind::Elf(attributes) => return attributes,
        };
        ElfAttributes { kind, flags, entry_size: u8::from(flags & SHF_STRINGS != 0) }
    }

    /// The kind with these attributes, so that equal sections have equal headers.
    pub fn of_elf(attributes: ElfAttributes) -> SectionKind {
        let mut usual = NAMED_KINDS.iter().map(|named| named.1).chain([SectionKind::Strings]);
        usual.find(|kind| kind.elf_attributes() == attributes).unwrap_or(SectionKind::Elf(attributes))
    }

    pub fn is_code(self) -> bool {
        self.elf_attributes().flags & SHF_EXECINSTR != 0
    }

    pub fn holds_zeros(self) -> bool {
        self.elf_attributes().kind == SHT_NOBITS
    }
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    pub signature: Name,
    /// The linker keeps one of all the groups with this signature.
    pub is_comdat: bool,
}

/// The section with which one lives and dies, and in whose order it is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    None,
    /// That of a symbol.
    To(SymbolId),
    /// One that is gone already.
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SectionHeader {
    pub name: Name,
    pub kind: SectionKind,
    pub group: Option<Group>,
    pub link: Link,
    /// The linker must not collect it as garbage.
    pub retained: bool,
}

impl SectionHeader {
    pub fn new(name: impl Into<Name>, kind: SectionKind) -> SectionHeader {
        SectionHeader { name: name.into(), kind, group: None, link: Link::None, retained: false }
    }

    pub(crate) fn elf_attributes(&self, has_far_data: bool) -> ElfAttributes {
        let is_far = || [".lbss", ".ldata", ".lrodata"].iter().any(|stem| is_named(&self.name, stem));
        let more = [
            (self.group.is_some(), SHF_GROUP),
            (self.link != Link::None, SHF_LINK_ORDER),
            (self.retained, SHF_GNU_RETAIN),
            (has_far_data && is_far(), SHF_LARGE),
        ];
        let own = self.kind.elf_attributes();
        ElfAttributes { flags: more.iter().filter(|flag| flag.0).fold(own.flags, |all, flag| all | flag.1), ..own }
    }
}
