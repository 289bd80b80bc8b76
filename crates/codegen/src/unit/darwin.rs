//! What differs on Darwin: the sections, non-lazy pointers, tables of handlers, and the descriptors of thread-local variables.

use irkit_emit::{
    Binding, Definition, Expression, Item, Relocation, SectionHeader, SectionKind, Symbol, SymbolId, SymbolKind, macho,
};
use irkit_ir::{Global, GlobalId};

use super::sections::shared;
use super::writer::Writer;
use crate::machine::SymbolRef;
use crate::{Result, unsupported};

/// Assemblers start every object with this section.
pub(super) const TEXT: &str = "__TEXT,__text,regular,pure_instructions";
pub(super) const DATA: &str = "__DATA,__data";

/// The section for a global that would be in `stem` on ELF.
pub(super) fn section_of(
    global: &Global,
    chosen: Option<&'static [u8]>,
    stem: &str,
    kind: SectionKind,
) -> Result<SectionHeader> {
    if global.comdat.is_some() {
        unsupported!("a comdat in Mach-O");
    }
    let (name, kind) = match kind {
        _ if let Some(name) = chosen => {
            let kind = if kind == SectionKind::Code { kind } else { SectionKind::Data };
            return Ok(SectionHeader::new(name, kind));
        }
        SectionKind::Code => (TEXT, kind),
        SectionKind::Strings => ("__TEXT,__cstring,cstring_literals", kind),
        SectionKind::ReadOnly => ("__TEXT,__const", kind),
        SectionKind::ThreadData | SectionKind::ThreadZeros => {
            ("__DATA,__thread_data,thread_local_regular", SectionKind::ThreadData)
        }
        SectionKind::Zeros if global.linkage.is_local() => ("__DATA,__bss,zerofill", kind),
        SectionKind::Zeros if !global.linkage.is_weak() => ("__DATA,__common,zerofill", kind),
        _ if stem == ".data.rel.ro" => ("__DATA,__const", kind),
        _ => (DATA, SectionKind::Data),
    };
    Ok(shared(name, kind))
}

pub(super) fn hooks_section(kind: SectionKind) -> &'static str {
    match kind {
        SectionKind::Constructors => "__DATA,__mod_init_func,mod_init_funcs",
        _ => "__DATA,__mod_term_func,mod_term_funcs",
    }
}

impl Writer<'_> {
    /// Makes a relocation that asks for it name its symbol's non-lazy pointer.
    pub(super) fn through_pointer(&mut self, relocation: Relocation) -> Relocation {
        let (kind, target) = (relocation.kind & !macho::THROUGH_POINTER, relocation.symbol);
        if kind == relocation.kind {
            return relocation;
        }
        Relocation { kind, symbol: self.non_lazy_pointer(target), ..relocation }
    }

    pub(super) fn non_lazy_pointer(&mut self, target: SymbolId) -> SymbolId {
        let pointer = self.non_lazy_pointers.get(&target).copied().unwrap_or_else(|| {
            let label = self.add_label(macho::pointer_name(&self.unit.symbol(target).name).into());
            let section = match self.unit.symbol(target).kind {
                SymbolKind::ThreadLocal => "__DATA,__thread_ptr,thread_local_variable_pointers",
                _ => "__DATA,__nl_symbol_ptr,non_lazy_symbol_pointers",
            };
            let items = [Item::Align(4), Item::Label(label), Item::IndirectPointer(target)];
            self.section(shared(section, SectionKind::Data)).extend(items);
            label
        });
        self.non_lazy_pointers.insert(target, pointer);
        pointer
    }

    /// A symbol for what stands before a function, which the linker then keeps in one piece with it.
    pub(super) fn darwin_outer_label(&mut self, id: GlobalId) -> SymbolId {
        let function = self.symbol(SymbolRef::Global(id), id);
        self.unit.symbols[function.0 as usize].is_inner = true;
        self.unit.add_symbol(Symbol::new(
            format!("ltmp{}", id.index()).into_bytes(),
            Binding::Local,
            Definition::Labelled,
        ))
    }

    /// A table of handlers starts with a symbol that the linker sees, so that it is kept or dropped with its function.
    pub(super) fn darwin_handlers(&mut self, id: GlobalId, table: Vec<Item>) {
        let start = self.add_label(format!("GCC_except_table{}", id.index()).into_bytes().into());
        self.unit.symbols[start.0 as usize].binding = Binding::Local;
        let items = [Item::Align(4), Item::Label(start)].into_iter().chain(table);
        self.section(shared("__TEXT,__gcc_except_tab", SectionKind::ReadOnly)).extend(items);
    }

    /// The name of a thread-local variable stands for a descriptor, which names its first value.
    pub(super) fn darwin_variable(&mut self, id: GlobalId, header: SectionHeader, align: u64, mut items: Vec<Item>) {
        // The linker cuts a section at its symbols, so two of them cannot share an address.
        if self.module.data_layout.alloc_size(self.module[id].value_type) == 0 {
            items.push(Item::Zeros(1));
        }
        let mut label = self.symbol(SymbolRef::Global(id), id);
        if self.module[id].thread_local.is_some() {
            let (descriptor, named) = (label, self.unit.symbol(label).clone());
            let binding = if named.binding == Binding::Temporary { named.binding } else { Binding::Local };
            label = self.unit.add_symbol(Symbol {
                name: [&named.name[..], b"$tlv$init"].concat().into(),
                binding,
                ..named
            });
            let bootstrap = self.symbol(self.symbols.external(irkit_ir::Symbol::new("_tlv_bootstrap")), id);
            let word = |plus| Item::Word { size: 4, value: Expression { plus, minus: None, offset: 0 } };
            let members = [Item::Align(4), Item::Label(descriptor), word(bootstrap), Item::Zeros(4), word(label)];
            self.section(shared("__DATA,__thread_vars,thread_local_variables", SectionKind::Data)).extend(members);
        }
        self.section(header)
            .extend([Item::Align(align), Item::Label(label)].into_iter().chain(items).chain([Item::End(label)]));
    }
}
