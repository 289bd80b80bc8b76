//! The globals that are no code: variables, aliases, and the lists of constructors and destructors.

use irkit_emit::{Binding, Definition, Item, Link, SectionHeader, SectionKind, Symbol, SymbolKind, Visibility};
use irkit_ir::{Align, Attachment, Global, GlobalId, GlobalKind, Linkage, Type, Value};

use super::writer::Writer;
use crate::machine::SymbolRef;
use crate::{Result, unsupported};

/// A constructor of this priority runs after all others, and its section has no number.
const DEFAULT_PRIORITY: u64 = 65535;

fn is_elsewhere(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

/// The other common variables merge as weak definitions.
fn is_common(global: &Global) -> bool {
    global.linkage == Linkage::Common && global.thread_local.is_none() && global.section.is_empty()
}

impl Writer<'_> {
    /// A global's symbol. That of an alias or a common variable gets its definition later.
    pub(super) fn describe(&self, id: GlobalId) -> Symbol {
        let global = &self.module[id];
        let binding = match global.linkage {
            Linkage::Private if !self.symbols.reach(SymbolRef::Global(id)).is_far => {
                self.private_binding(self.symbols.global_name(id))
            }
            Linkage::Private | Linkage::Internal => Binding::Local,
            Linkage::Common if is_common(global) => Binding::Global,
            linkage if linkage.is_weak() => Binding::Weak,
            _ => Binding::Global,
        };
        let visibility = match global.visibility {
            irkit_ir::Visibility::Default => Visibility::Default,
            irkit_ir::Visibility::Hidden => Visibility::Hidden,
            irkit_ir::Visibility::Protected => Visibility::Protected,
        };
        let kind = match global.kind {
            GlobalKind::IFunc { .. } => SymbolKind::IndirectFunction,
            _ if global.thread_local.is_some() => SymbolKind::ThreadLocal,
            _ if global.value_type.is_function() => SymbolKind::Function,
            _ => SymbolKind::Object,
        };
        let definition = if is_elsewhere(global) { Definition::Undefined } else { Definition::Labelled };
        let is_retained = self.symbols.format.cuts_at_symbols && self.sections.retained.contains(&id);
        Symbol {
            visibility,
            kind,
            is_retained,
            ..Symbol::new(self.symbols.global_name(id).clone(), binding, definition)
        }
    }

    fn define(&mut self, id: GlobalId, definition: Definition) {
        let symbol = self.symbol(SymbolRef::Global(id), id);
        let symbol = &mut self.unit.symbols[symbol.0 as usize];
        (symbol.definition, symbol.is_inner) =
            (definition, matches!(definition, Definition::Alias { offset, .. } if offset != 0));
    }

    pub(super) fn global(&mut self, id: GlobalId) -> Result<()> {
        let global = &self.module[id];
        match global.kind {
            _ if is_elsewhere(global) || global.section.is("llvm.metadata") => Ok(()),
            GlobalKind::Function(_) => Ok(()),
            GlobalKind::Alias { aliasee: target } | GlobalKind::IFunc { resolver: target } => self.alias(id, target),
            GlobalKind::Variable(ref variable) => {
                let value = variable.initializer.expect("the variable is defined");
                match global.name().as_bytes() {
                    b"llvm.global_ctors" => self.hooks(id, value, SectionKind::Constructors),
                    b"llvm.global_dtors" => self.hooks(id, value, SectionKind::Destructors),
                    b"llvm.used" | b"llvm.compiler.used" => Ok(()),
                    _ if global.linkage == Linkage::Appending => unsupported!("appending linkage"),
                    _ => self.variable(id, value),
                }
            }
        }
    }

    fn alias(&mut self, id: GlobalId, mut target: Value) -> Result<()> {
        let mut offset = 0i64;
        let object = loop {
            let Some((SymbolRef::Global(next), more)) = self.symbols.address_of(target) else {
                unsupported!("an alias of something other than a global plus an offset");
            };
            offset = offset.wrapping_add(more);
            match self.module[next].kind {
                GlobalKind::Alias { aliasee } => target = aliasee,
                _ => break next,
            }
        };
        let (ty, target) = (self.module[id].value_type, self.symbol(SymbolRef::Global(object), id));
        let size = ty.is_sized().then(|| self.module.data_layout.alloc_size(ty));
        self.define(id, Definition::Alias { target, offset, size });
        Ok(())
    }

    fn align_of(&self, global: &Global) -> Align {
        let (layout, ty) = (&self.module.data_layout, global.value_type);
        match global.align {
            Some(align) if !global.section.is_empty() => align,
            Some(align) => align.max(layout.abi_align(ty)),
            None if layout.alloc_size(ty) > 16 => layout.preferred_align(ty).max(Align::covering(16)),
            None => layout.preferred_align(ty),
        }
    }

    fn variable(&mut self, id: GlobalId, value: Value) -> Result<()> {
        let global = &self.module[id];
        let align = self.align_of(global).bytes();
        if is_common(global) {
            self.define(
                id,
                Definition::Common { size: self.module.data_layout.alloc_size(global.value_type).max(1), align },
            );
            return Ok(());
        }
        let (mut label, mut items) = (self.symbol(SymbolRef::Global(id), id), self.data(value, id)?);
        let has_addresses = items.iter().any(|item| matches!(item, Item::Word { value, .. } if value.minus.is_none()));
        let header = SectionHeader {
            link: self.link(id, &global.attachments),
            ..self.sections.of_variable(id, value, has_addresses)?
        };
        // Two pieces cannot share an address.
        if self.symbols.format.cuts_at_symbols && self.module.data_layout.alloc_size(global.value_type) == 0 {
            items.push(Item::Zeros(1));
        }
        if self.symbols.format.describes_thread_locals && global.thread_local.is_some() {
            label = self.describe_thread_local(id);
        }
        self.section(header)
            .extend([Item::Align(align), Item::Label(label)].into_iter().chain(items).chain([Item::End(label)]));
        Ok(())
    }

    /// The section with which that of a global lives and dies, by its `!associated`.
    pub(super) fn link(&mut self, id: GlobalId, attachments: &[Attachment]) -> Link {
        let Some(attached) = attachments.iter().find(|attached| attached.kind.is("associated")) else {
            return Link::None;
        };
        let owner = self
            .module
            .metadata
            .fields(attached.node)
            .first()
            .and_then(|owner| self.symbols.address_of(owner.as_constant()?));
        match owner {
            _ if self.symbols.format.cuts_at_symbols => Link::None,
            Some((owner @ SymbolRef::Global(other), _))
                if !is_elsewhere(&self.module[other]) && !is_common(&self.module[other]) =>
            {
                Link::To(self.symbol(owner, id))
            }
            _ => Link::Dropped,
        }
    }

    /// Each entry has a priority, a function, and a global without which it is dropped.
    fn hooks(&mut self, id: GlobalId, list: Value, kind: SectionKind) -> Result<()> {
        let constants = &*self.module.constants;
        let is_used = |&entry: &Value| constants.element(entry, 1).is_some_and(|function| !constants.is_zero(function));
        let mut entries: Vec<Value> = (0..).map_while(|index| constants.element(list, index).filter(is_used)).collect();
        let priority_of = |entry| constants.as_u64(constants.element(entry, 0)?);
        // Not every format has a section for each priority.
        entries.sort_by_key(|&entry| priority_of(entry));
        for entry in entries {
            let member = |index| constants.element(entry, index);
            let function = member(1).expect("the entry is used");
            let key = member(2).and_then(|key| constants.as_global(key));
            if key.is_some_and(|key| is_elsewhere(&self.module[key])) {
                continue;
            }
            let header = self
                .unit
                .platform
                .format
                .hooks_section(kind, priority_of(entry).filter(|&priority| priority < DEFAULT_PRIORITY));
            let group = key.map(|key| self.sections.group(key)).transpose()?.flatten();
            let (align, items) = (Item::Align(self.module.data_layout.store_size(Type::PTR)), self.data(function, id)?);
            self.section(SectionHeader { group, ..header }).extend([align].into_iter().chain(items));
        }
        Ok(())
    }
}
