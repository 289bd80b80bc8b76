//! What a format needs whose linker cuts sections into pieces at their symbols, and that has its own lists of pointers and
//! descriptors of thread-local variables.

use irkit_emit::{Binding, Definition, Expression, Item, Relocation, SectionKind, Symbol, SymbolId, SymbolKind, macho};
use irkit_ir::GlobalId;

use super::writer::Writer;
use crate::machine::SymbolRef;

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
            let stem = if self.unit.symbol(target).kind == SymbolKind::ThreadLocal { ".tgot" } else { ".got" };
            let items = [Item::Align(4), Item::Label(label), Item::IndirectPointer(target)];
            self.shared_section(stem, SectionKind::Data).extend(items);
            label
        });
        self.non_lazy_pointers.insert(target, pointer);
        pointer
    }

    /// A symbol for what stands before a function, which the linker then keeps in one piece with it.
    pub(super) fn outer_label(&mut self, id: GlobalId) -> SymbolId {
        let function = self.symbol(SymbolRef::Global(id), id);
        self.unit.symbols[function.0 as usize].is_inner = true;
        self.unit.add_symbol(Symbol::new(
            format!("ltmp{}", id.index()).into_bytes(),
            Binding::Local,
            Definition::Labelled,
        ))
    }

    /// A table of handlers starts with a symbol that the linker sees, so that it is kept or dropped with its function.
    pub(super) fn handlers_start(&mut self, id: GlobalId) -> [Item; 2] {
        let name = format!("GCC_except_table{}", id.index()).into_bytes();
        [Item::Align(4), Item::Label(self.unit.add_symbol(Symbol::new(name, Binding::Local, Definition::Labelled)))]
    }

    /// Makes the name of a thread-local variable stand for a descriptor, and returns the label for its first value.
    pub(super) fn describe_thread_local(&mut self, id: GlobalId) -> SymbolId {
        let (descriptor, size) = (self.symbol(SymbolRef::Global(id), id), self.unit.platform.pointer_size);
        let named = self.unit.symbol(descriptor).clone();
        let binding = if named.binding == Binding::Temporary { named.binding } else { Binding::Local };
        let label =
            self.unit.add_symbol(Symbol { name: [&named.name[..], b"$tlv$init"].concat().into(), binding, ..named });
        let bootstrap = self.symbol(self.symbols.external(irkit_ir::Symbol::new("_tlv_bootstrap")), id);
        let word = |plus| Item::Word { size, value: Expression { plus, minus: None, offset: 0 } };
        let members =
            [Item::Align(size.into()), Item::Label(descriptor), word(bootstrap), Item::Zeros(size.into()), word(label)];
        self.shared_section(".tvars", SectionKind::Data).extend(members);
        label
    }
}
