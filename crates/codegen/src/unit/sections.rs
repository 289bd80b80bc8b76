//! Which section each global goes to.

use irkit_emit::object::elf;
use irkit_emit::{Binding, ElfAttributes, Format, Group, Placement, SectionHeader, SectionKind};
use irkit_ir::{ComdatKind, Constant, GlobalId, UnnamedAddr, Value};
use rustc_hash::FxHashSet;

use crate::context::Symbols;
use crate::machine::SymbolRef;
use crate::{Result, Unsupported, unsupported};

pub(super) struct Sections<'a> {
    symbols: &'a Symbols<'a>,
    format: &'static dyn Format,
    /// The members of `llvm.used`.
    pub retained: FxHashSet<GlobalId>,
}

impl<'a> Sections<'a> {
    pub fn new(symbols: &'a Symbols<'a>, format: &'static dyn Format) -> Sections<'a> {
        let (module, mut retained) = (symbols.module, FxHashSet::default());
        if let Some(list) = module.find(b"llvm.used").and_then(|id| module[id].as_variable()?.initializer) {
            module.constants.visit_globals(list, &mut |id| _ = retained.insert(id));
        }
        Sections { symbols, format, retained }
    }

    /// For what belongs to no global.
    pub fn shared(&self, stem: &'static str, kind: SectionKind) -> SectionHeader {
        self.format.section(Placement::shared(stem, kind)).expect("each format has the usual sections")
    }

    pub fn group(&self, id: GlobalId) -> Result<Option<Group>> {
        let module = self.symbols.module;
        let Some(comdat) = module[id].comdat.map(|comdat| module.comdats[comdat]) else { return Ok(None) };
        match comdat.kind {
            ComdatKind::Any | ComdatKind::NoDeduplicate => {
                Ok(Some(Group { signature: comdat.name.as_bytes().into(), is_comdat: comdat.kind == ComdatKind::Any }))
            }
            kind => unsupported!("a comdat of the kind '{}'", kind.name()),
        }
    }

    /// For what lives and dies with a global.
    pub fn beside(&self, id: GlobalId, stem: &'static str, kind: SectionKind) -> Result<SectionHeader> {
        self.place(id, None, stem, kind)
    }

    fn place(
        &self,
        id: GlobalId,
        chosen: Option<&'static [u8]>,
        stem: &'static str,
        kind: SectionKind,
    ) -> Result<SectionHeader> {
        let (global, options) = (&self.symbols.module[id], self.symbols.options);
        let is_asked = if global.as_function().is_some() { options.function_sections } else { options.data_sections };
        let alone = (is_asked || global.comdat.is_some() || self.retained.contains(&id))
            .then(|| &self.symbols.global_name(id)[..]);
        let binding = match global.linkage {
            linkage if linkage.is_local() => Binding::Local,
            linkage if linkage.is_weak() => Binding::Weak,
            _ => Binding::Global,
        };
        self.format
            .section(Placement { stem, kind, chosen, alone, group: self.group(id)?, binding })
            .map_err(Unsupported)
    }

    /// The section that a global names, or else one of its attributes does, as `#pragma clang section` leaves them.
    fn chosen(&self, id: GlobalId, attribute: &str) -> Option<&'static [u8]> {
        let global = &self.symbols.module[id];
        let attrs = global
            .as_function()
            .map(|function| function.attrs.function())
            .or(global.as_variable().map(|variable| variable.attrs));
        [Some(global.section.as_bytes()), attrs.and_then(|attrs| attrs.string(attribute))]
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty())
    }

    fn holding(
        &self,
        id: GlobalId,
        chosen: Option<&'static [u8]>,
        stem: &'static str,
        kind: SectionKind,
    ) -> Result<SectionHeader> {
        let retained = self.retained.contains(&id) && !self.symbols.format.cuts_at_symbols;
        Ok(SectionHeader { retained, ..self.place(id, chosen, stem, kind)? })
    }

    pub fn of_function(&self, id: GlobalId) -> Result<SectionHeader> {
        self.holding(id, self.chosen(id, "implicit-section-name"), ".text", SectionKind::Code)
    }

    /// `has_addresses` says that the loader must fill the variable in if the program can be anywhere.
    pub fn of_variable(&self, id: GlobalId, value: Value, has_addresses: bool) -> Result<SectionHeader> {
        use SectionKind::*;
        let (global, constants) = (&self.symbols.module[id], &self.symbols.module.constants);
        let is_constant = global.as_variable().is_some_and(|variable| variable.constant);
        let is_zero = constants.is_zero(value) || constants.is_undef_or_poison(value);
        let name = global.section.as_bytes();
        let is_string = || matches!(constants.pooled(value), Some(Constant::Bytes(bytes)) if bytes.iter().position(|&byte| byte == 0) == Some(bytes.len() - 1));
        let may_merge = global.linkage.is_local()
            && global.unnamed_addr == Some(UnnamedAddr::Global)
            && global.align.is_some_and(|align| align.bytes() == 1);
        let (stem, kind, attribute) = match (global.thread_local.is_some(), is_constant) {
            (true, _) if is_zero && name.is_empty() => (".tbss", ThreadZeros, ""),
            (true, _) => (".tdata", ThreadData, ""),
            (_, false) if is_zero && name.is_empty() => (".bss", Zeros, "bss-section"),
            (_, false) => (".data", Data, "data-section"),
            _ if has_addresses && self.symbols.is_pic() => (".data.rel.ro", Data, "relro-section"),
            _ => (".rodata", ReadOnly, "rodata-section"),
        };
        let chosen = self.chosen(id, attribute);
        let (stem, kind) = match (kind, chosen.and_then(SectionKind::implied_by)) {
            (_, Some(named)) if !matches!(named, Code | ReadOnly | Data) => (stem, named),
            _ if chosen.is_some() && global.attachments.iter().any(|attached| attached.kind.is("exclude")) => {
                (stem, Elf(ElfAttributes { kind: elf::SHT_PROGBITS, flags: elf::SHF_EXCLUDE, entry_size: 0 }))
            }
            (Zeros, _) if self.symbols.reach(SymbolRef::Global(id)).is_far => (".lbss", kind),
            (Data, _) if self.symbols.reach(SymbolRef::Global(id)).is_far => (".ldata", kind),
            (ReadOnly, _) if self.symbols.reach(SymbolRef::Global(id)).is_far => (".lrodata", kind),
            (ReadOnly, _) if may_merge && chosen.is_none() && is_string() => (".rodata.str1.1", Strings),
            _ => (stem, kind),
        };
        self.holding(id, chosen, stem, kind)
    }
}
