//! Which section each global goes to.

use std::borrow::Cow;

use irkit_emit::{Group, SectionHeader, SectionKind};
use irkit_ir::{ComdatKind, Constant, GlobalId, UnnamedAddr, Value};
use rustc_hash::FxHashSet;

use crate::{Result, Symbols, unsupported};

/// The sections whose name decides their kind, alone or before a dot.
const NAMED_KINDS: [(&str, SectionKind); 6] = [
    (".bss", SectionKind::Zeros),
    (".tbss", SectionKind::ThreadZeros),
    (".init_array", SectionKind::Constructors),
    (".fini_array", SectionKind::Destructors),
    (".preinit_array", SectionKind::EarlyConstructors),
    (".note", SectionKind::Note),
];

pub(super) struct Sections<'a> {
    symbols: &'a Symbols<'a>,
    is_darwin: bool,
    /// The members of `llvm.used`.
    retained: FxHashSet<GlobalId>,
}

pub(super) fn shared(name: &'static str, kind: SectionKind) -> SectionHeader {
    SectionHeader { name: Cow::Borrowed(name.as_bytes()), kind, group: None, retained: false }
}

impl<'a> Sections<'a> {
    pub fn new(symbols: &'a Symbols<'a>) -> Sections<'a> {
        let (module, mut retained) = (symbols.module, FxHashSet::default());
        if let Some(list) = module.find(b"llvm.used").and_then(|id| module[id].as_variable()?.initializer) {
            module.constants.visit_globals(list, &mut |id| _ = retained.insert(id));
        }
        Sections { symbols, is_darwin: symbols.options.triple.is_darwin(), retained }
    }

    pub fn group(&self, id: GlobalId) -> Result<Option<Group>> {
        let module = self.symbols.module;
        let Some(comdat) = module[id].comdat.map(|comdat| module.comdats[comdat]) else { return Ok(None) };
        match comdat.kind {
            ComdatKind::Any => Ok(Some(Group { signature: comdat.name.as_bytes() })),
            ComdatKind::NoDeduplicate => Ok(None),
            kind => unsupported!("a comdat of the kind '{}' in ELF", kind.name()),
        }
    }

    /// The section `stem`, or one named after a global if that must stand alone.
    pub fn beside(&self, id: GlobalId, stem: &'static str, kind: SectionKind) -> Result<SectionHeader> {
        let (global, options) = (&self.symbols.module[id], self.symbols.options);
        let is_asked = if global.as_function().is_some() { options.function_sections } else { options.data_sections };
        if !is_asked && global.comdat.is_none() && !self.retained.contains(&id) {
            return Ok(shared(stem, kind));
        }
        let name = [stem.as_bytes(), b".", self.symbols.global_name(id)].concat().into();
        Ok(SectionHeader { name, kind, group: self.group(id)?, retained: false })
    }

    fn holding(&self, id: GlobalId, stem: &'static str, kind: SectionKind) -> Result<SectionHeader> {
        if self.is_darwin {
            return super::darwin::section_of(&self.symbols.module[id], stem, kind);
        }
        let name = self.symbols.module[id].section.as_bytes();
        let header = match name {
            [] => self.beside(id, stem, kind)?,
            _ => SectionHeader { name: Cow::Borrowed(name), kind, group: self.group(id)?, retained: false },
        };
        Ok(SectionHeader { retained: self.retained.contains(&id), ..header })
    }

    pub fn of_function(&self, id: GlobalId) -> Result<SectionHeader> {
        self.holding(id, ".text", SectionKind::Code)
    }

    /// `has_addresses` says that the loader must fill the variable in if the program can be anywhere.
    pub fn of_variable(&self, id: GlobalId, value: Value, has_addresses: bool) -> Result<SectionHeader> {
        let (global, constants) = (&self.symbols.module[id], &self.symbols.module.constants);
        let is_constant = global.as_variable().is_some_and(|variable| variable.constant);
        let is_zero = constants.is_zero(value) || constants.is_undef_or_poison(value);
        let name = global.section.as_bytes();
        let is_named =
            |stem: &str| name.strip_prefix(stem.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]));
        if let Some(&(stem, kind)) = NAMED_KINDS.iter().find(|named| is_named(named.0)) {
            if !is_zero && matches!(kind, SectionKind::Zeros | SectionKind::ThreadZeros) {
                unsupported!("a value other than zero in the section '{}'", global.section);
            }
            return self.holding(id, stem, kind);
        }
        let is_string = || matches!(constants.pooled(value), Some(Constant::Bytes(bytes)) if bytes.iter().position(|&byte| byte == 0) == Some(bytes.len() - 1));
        let may_merge = name.is_empty()
            && global.unnamed_addr == Some(UnnamedAddr::Global)
            && global.align.is_none_or(|align| align.bytes() == 1);
        let (stem, kind) = match (global.thread_local.is_some(), is_constant) {
            (true, _) if is_zero && name.is_empty() => (".tbss", SectionKind::ThreadZeros),
            (true, _) => (".tdata", SectionKind::ThreadData),
            (_, false) if is_zero && name.is_empty() => (".bss", SectionKind::Zeros),
            (_, false) => (".data", SectionKind::Data),
            _ if has_addresses && self.symbols.is_pic() => (".data.rel.ro", SectionKind::Data),
            _ if may_merge && global.align.is_some() && global.linkage.is_local() && is_string() => {
                (".rodata.str1.1", SectionKind::Strings)
            }
            _ => (".rodata", SectionKind::ReadOnly),
        };
        match kind {
            _ if !self.symbols.options.is_far(self.symbols.module, global) => self.holding(id, stem, kind),
            SectionKind::Zeros => self.holding(id, ".lbss", kind),
            SectionKind::Data => self.holding(id, ".ldata", kind),
            _ => self.holding(id, ".lrodata", SectionKind::ReadOnly),
        }
    }
}
