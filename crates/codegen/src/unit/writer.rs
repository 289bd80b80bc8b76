//! Builds the output's sections and symbols from compiled functions.

use irkit_emit::{
    Binding, Code, Definition, Expression, Item, Link, Name, Relocation, Section, SectionHeader, SectionKind, Symbol,
    SymbolId, Unit, Unwind,
};
use irkit_ir::entity::Table;
use irkit_ir::{Attachment, AttrKind, GlobalId, Module, Type, Value};
use rustc_hash::FxHashMap;

use super::Target;
use super::function::CompiledFunction;
use super::sections::Sections;
use crate::context::{Symbols, data};
use crate::debug::DebugInfo;
use crate::encode::assembler::{Assembled, patch_size};
use crate::encode::inline_asm::Declaration;
use crate::machine::SymbolRef;
use crate::{Error, Result, unsupported};

pub(super) struct Writer<'a> {
    pub symbols: &'a Symbols<'a>,
    pub module: &'a Module,
    pub sections: Sections<'a>,
    pub unit: Unit,
    pub target: &'a dyn Target,
    /// What assembly has said about names.
    pub declarations: Vec<(SymbolRef, Declaration)>,
    /// For each name that `.ifndef` guards, the statement that came first.
    pub guards: FxHashMap<String, String>,
    debug: Option<DebugInfo<'a>>,
    section_numbers: FxHashMap<SectionHeader, usize>,
    globals: Table<GlobalId, Option<SymbolId>>,
    /// What is no global. The blocks and tables of a function are told from another's by its id.
    others: FxHashMap<(SymbolRef, Option<GlobalId>), SymbolId>,
    /// Constants of different types share a literal if their bytes are equal.
    literals: FxHashMap<Vec<u8>, SymbolId>,
    pointers: FxHashMap<Value, SymbolId>,
    pub non_lazy_pointers: FxHashMap<SymbolId, SymbolId>,
}

impl<'a> Writer<'a> {
    pub fn new(symbols: &'a Symbols<'a>, target: &'a dyn Target) -> Writer<'a> {
        let module = symbols.module;
        let path = module.source_filename.as_bytes();
        let source_name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path).into();
        Writer {
            symbols,
            module,
            sections: Sections::new(symbols, target.platform().format),
            unit: Unit {
                source_name,
                preamble: target.preamble(module),
                label_prefix: symbols.label_prefix.clone(),
                ..Unit::new(target.platform())
            },
            target,
            debug: DebugInfo::new(module, symbols.options, target.platform().pointer_size),
            declarations: Vec::new(),
            guards: FxHashMap::default(),
            section_numbers: FxHashMap::default(),
            globals: Table::filled(module.global_bound(), None),
            others: FxHashMap::default(),
            literals: FxHashMap::default(),
            pointers: FxHashMap::default(),
            non_lazy_pointers: FxHashMap::default(),
        }
    }

    pub fn write(mut self, functions: Vec<CompiledFunction>) -> std::result::Result<Unit, Error> {
        let module = self.module;

        // The assemblers of such formats start every object with its code.
        if self.symbols.format.cuts_at_symbols {
            self.shared_section(".text", SectionKind::Code);
        }
        self.module_assembly()?;
        for function in functions {
            let id = function.id;
            self.function(function).map_err(|unsupported| Error::in_global(&module[id], unsupported))?;
        }
        for (id, global) in module.globals() {
            self.global(id).map_err(|unsupported| Error::in_global(global, unsupported))?;
        }
        self.notes();
        self.apply_declarations()?;
        if let Some(debug) = self.debug.take() {
            let symbol = |(id, node)| (node, self.symbol(SymbolRef::Global(id), id));
            let symbols = debug.described_variables().into_iter().map(symbol).collect();
            debug.finish(&symbols, &mut self.unit)?;
        }
        let is_text = self.symbols.options.file_type == crate::context::FileType::Assembly;
        self.target.finish(module, &mut self.unit, is_text);
        Ok(self.unit)
    }

    pub fn section(&mut self, header: SectionHeader) -> &mut Vec<Item> {
        let sections = &mut self.unit.sections;
        let number = *self.section_numbers.entry(header).or_insert_with_key(|header| {
            sections.push(Section { header: header.clone(), items: Vec::new() });
            sections.len() - 1
        });
        &mut sections[number].items
    }

    pub fn shared_section(&mut self, stem: &'static str, kind: SectionKind) -> &mut Vec<Item> {
        self.section(self.sections.shared(stem, kind))
    }

    /// The binding of a name that no other module sees.
    pub fn private_binding(&self, name: &[u8]) -> Binding {
        let format = self.symbols.format;
        let is_listed =
            format.private_prefix != format.temporary_prefix && !name.starts_with(format.temporary_prefix.as_bytes());
        if is_listed { Binding::Local } else { Binding::Temporary }
    }

    pub fn add_label(&mut self, name: Name) -> SymbolId {
        let binding = self.private_binding(&name);
        self.unit.add_symbol(Symbol::new(name, binding, Definition::Labelled))
    }

    /// A new label that stays out of the symbol table.
    pub fn temporary(&mut self, name: &str) -> SymbolId {
        self.add_label(self.symbols.label(name))
    }

    /// The output's symbol for something that the global `within` refers to.
    pub fn symbol(&mut self, symbol: SymbolRef, within: GlobalId) -> SymbolId {
        if let SymbolRef::Global(id) = symbol {
            let known = self.globals[id].unwrap_or_else(|| self.unit.add_symbol(self.describe(id)));
            return *self.globals[id].insert(known);
        }
        let key = (symbol, matches!(symbol, SymbolRef::Block(_) | SymbolRef::Table(_)).then_some(within));
        if let Some(&known) = self.others.get(&key) {
            return known;
        }
        let name: Name = self.symbols.name(symbol, within).into_owned().into();
        let added = match symbol {
            SymbolRef::External(_) => self.unit.add_symbol(Symbol::new(name, Binding::Global, Definition::Undefined)),
            SymbolRef::Literal(value) => self.literal(value, name),
            SymbolRef::Word(id, kind) => self.relocated_word(id, kind.into(), name),
            _ => self.add_label(name),
        };
        self.others.insert(key, added);
        added
    }

    /// The same for a reference by its distance, which a shared library can make only to a name that is its own.
    fn near_symbol(&mut self, symbol: SymbolRef, within: GlobalId) -> SymbolId {
        let target = self.symbol(symbol, within);
        if !self.symbols.reach(symbol).has_local_name {
            return target;
        }
        *self.others.entry((symbol, None)).or_insert_with(|| {
            let (name, kind) = (self.symbols.name(symbol, within).into_owned(), self.unit.symbol(target).kind);
            let definition = Definition::Alias { target, offset: 0, size: None };
            self.unit.add_symbol(Symbol { kind, ..Symbol::new(name, Binding::Temporary, definition) })
        })
    }

    fn literal(&mut self, value: Value, name: Name) -> SymbolId {
        let bytes = data::literal_bytes(self.module, value);
        if let Some(&known) = self.literals.get(&bytes) {
            return known;
        }
        let (label, align) = (self.add_label(name), (bytes.len() as u64).next_power_of_two().clamp(2, 64));
        self.literals.insert(bytes.clone(), label);
        self.shared_section(".rodata", SectionKind::ReadOnly).extend([
            Item::Align(align),
            Item::Label(label),
            Item::Bytes(bytes),
        ]);
        label
    }

    pub fn data(&mut self, value: Value, within: GlobalId) -> Result<Vec<Item>> {
        let (module, has_stubs) = (self.module, self.symbols.format.interposes);
        let mut resolve =
            |symbol, is_near| if is_near { self.near_symbol(symbol, within) } else { self.symbol(symbol, within) };
        data::items(module, value, has_stubs, &mut resolve)
    }

    fn relocated_word(&mut self, id: GlobalId, kind: u32, name: Name) -> SymbolId {
        let (size, label, symbol) =
            (self.unit.platform.pointer_size, self.add_label(name), self.symbol(SymbolRef::Global(id), id));
        let word = Item::Relocated { size, kind, symbol, suffix: self.target.word_suffix(kind) };
        let items = [Item::Align(size.into()), Item::Label(label), word];
        self.shared_section(".data.rel.ro", SectionKind::Data).extend(items);
        label
    }

    /// The symbol that a constant address is.
    pub fn named_by(&mut self, address: Value, within: GlobalId) -> Result<SymbolId> {
        let Some((symbol, 0)) = self.symbols.address_of(address) else {
            unsupported!("a personality or a type to catch that is no global");
        };
        Ok(self.symbol(symbol, within))
    }

    /// A word that holds an address, through which a read-only table can name something in another library.
    pub fn pointer_to(&mut self, address: Value, within: GlobalId) -> Result<SymbolId> {
        if let Some(&known) = self.pointers.get(&address) {
            return Ok(known);
        }
        let (label, items) = (
            self.add_label(self.symbols.data_label(&format!("pointer{}", self.pointers.len()))),
            self.data(address, within)?,
        );
        let head = [Item::Align(self.module.data_layout.store_size(Type::PTR)), Item::Label(label)];
        self.shared_section(".data.rel.ro", SectionKind::Data).extend(head.into_iter().chain(items));
        self.pointers.insert(address, label);
        Ok(label)
    }

    pub fn code(&mut self, code: Assembled, id: GlobalId, unwind: Option<Unwind>, handler_data: Vec<Item>) -> Item {
        let resolve = |Relocation { offset, kind, symbol, addend }| {
            let relocation = Relocation { offset, kind, symbol: self.near_symbol(symbol, id), addend };
            if self.symbols.format.lists_pointers { self.through_pointer(relocation) } else { relocation }
        };
        let relocations = code.relocations.into_iter().map(resolve).collect();
        let labels = code.labels.into_iter().map(|(offset, symbol)| (offset, self.symbol(symbol, id))).collect();
        self.declarations.extend(code.declarations);
        Item::Code(Box::new(Code {
            bytes: code.bytes,
            relocations,
            labels,
            events: code.events,
            data: code.data,
            handler_data,
            unwind,
        }))
    }

    /// What stands right before a function: its prefix data, no-ops for patching, and the signature that
    /// `-fsanitize=function` looks for.
    fn before_entry(
        &mut self,
        id: GlobalId,
        attachments: &[Attachment],
        patch_offset: Option<u32>,
        items: &mut Vec<Item>,
    ) -> Result<()> {
        let (function, first) = (self.module.function(id), items.len());
        items.extend(function.prefix.map(|prefix| self.data(prefix, id)).transpose()?.into_iter().flatten());
        let (nop, count) = (self.target.nop(), patch_size(function.attrs.function(), "patchable-function-prefix")?);
        if count > 0 {
            let is_text = self.symbols.options.file_type == crate::FileType::Assembly;
            let nops = if is_text { nop.text.as_bytes() } else { nop.bytes }.repeat(count);
            items.extend([Item::Label(self.list_patch(id, 0)?), Item::Instructions(nops)]);
        }
        let signature = attachments.iter().find(|attached| attached.kind.is("func_sanitize"));
        for word in signature.map_or(&[][..], |attached| self.module.metadata.fields(attached.node)) {
            items.extend(word.as_constant().map(|word| self.data(word, id)).transpose()?.into_iter().flatten());
        }
        if self.symbols.format.cuts_at_symbols && items.len() > first {
            items.insert(first, Item::Label(self.outer_label(id)));
        }
        if let Some(offset) = patch_offset.filter(|_| count == 0) {
            let prologue = function
                .prologue
                .map_or(0, |data| self.module.data_layout.alloc_size(self.module.constants.type_of(data)));
            items.push(Item::Label(self.list_patch(id, i64::from(offset) + prologue as i64)?));
        }
        Ok(())
    }

    /// Lists the place to patch in a function, which is `offset` bytes after the label that is returned.
    fn list_patch(&mut self, id: GlobalId, offset: i64) -> Result<SymbolId> {
        let (label, size) = (self.temporary(&format!("patch{}", id.index())), self.unit.platform.pointer_size);
        let name = self.module.function(id).attrs.function().string("patchable-function-entry-section");
        let header = SectionHeader {
            group: self.sections.group(id)?,
            link: Link::To(self.symbol(SymbolRef::Global(id), id)),
            ..SectionHeader::new(name.unwrap_or(b"__patchable_function_entries"), SectionKind::Data)
        };
        self.section(header).extend([
            Item::Align(size.into()),
            Item::Word { size, value: Expression { plus: label, minus: None, offset } },
        ]);
        Ok(label)
    }

    fn function(&mut self, compiled: CompiledFunction) -> Result<()> {
        let CompiledFunction { id, mut code, tables, handlers, has_unwind_table, mut trace, attachments, .. } =
            compiled;
        std::mem::take(&mut code.asides).into_iter().try_for_each(|text| self.assemble_section(text, id))?;
        let (function, label) = (self.module.function(id), self.symbol(SymbolRef::Global(id), id));
        let (attrs, (least, best)) = (function.attrs.function(), self.target.function_align());
        let is_small = attrs.has(AttrKind::OptSize) || attrs.has(AttrKind::MinSize);
        let align = self.module[id].align.unwrap_or(least).max(if is_small { least } else { best });
        let header = SectionHeader { link: self.link(id, &attachments), ..self.sections.of_function(id)? };
        if code.patch_offset.is_some() {
            // The list of patches follows the code that it is linked to.
            self.section(header.clone());
        }
        let mut items = vec![Item::Align(align.bytes().max(1 << code.align_log2))];
        self.before_entry(id, &attachments, code.patch_offset, &mut items)?;
        items.push(Item::Label(label));
        items.extend(function.prologue.map(|prologue| self.data(prologue, id)).transpose()?.into_iter().flatten());
        let (mut unwind, mut end, mut handler_data) = (Unwind::default(), None, Vec::new());
        if let Some(handlers) = handlers {
            let [first, last] = ["begin", "end"].map(|side| self.temporary(&format!("func_{side}{}", id.index())));
            (unwind, handler_data) = self.handlers(id, &handlers, first, last)?;
            items.push(Item::Label(first));
            end = Some(Item::Label(last));
        }
        let mut code = self.code(code, id, has_unwind_table.then_some(unwind), handler_data);

        trace
            .iter_mut()
            .for_each(|trace| trace.name_globals(|global| self.symbol(SymbolRef::Global(global), id).0 as usize));
        if let (Some(debug), Some(trace), Item::Code(code)) = (&mut self.debug, trace, &mut code) {
            debug.add_function(*trace, code, &mut self.unit);
        }
        items.push(code);
        self.section(header).extend(items.into_iter().chain(end).chain([Item::End(label)]));

        for (number, targets) in tables {
            let table = self.symbol(SymbolRef::Table(number), id);
            let entry = |target| Item::Word {
                size: 4,
                value: Expression { plus: self.symbol(SymbolRef::Block(target), id), minus: Some(table), offset: 0 },
            };
            let items: Vec<Item> =
                [Item::Align(4), Item::Label(table)].into_iter().chain(targets.into_iter().map(entry)).collect();
            let header = self.sections.beside(id, ".rodata", SectionKind::ReadOnly)?;
            self.section(header).extend(items);
        }
        Ok(())
    }
}
