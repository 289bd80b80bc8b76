//! Text for the GNU assembler.

use std::collections::{HashMap, HashSet};

use super::facts::Facts;
use crate::assembly::{Writer, put, write_name, write_offset, write_string};
use crate::eh_frame::RELATIVE;
use crate::section::{FLAG_LETTERS, TYPE_NAMES};
use crate::{
    Binding, Definition, ElfAttributes, Expression, Item, Link, Section, SectionHeader, SymbolId, SymbolKind, Unit,
    Visibility, places,
};

pub(super) fn write(unit: &Unit, facts: &Facts) -> Result<Vec<u8>, String> {
    let mut writer = Writer::new(unit, RELATIVE)?;
    if !unit.source_name.is_empty() {
        writer.out.extend_from_slice(b"\t.file\t");
        write_string(&mut writer.out, &unit.source_name);
    }
    let mut seen = HashSet::new();
    for (index, section) in unit.sections.iter().enumerate() {
        let header = &section.header;
        // An assembler refuses two kinds under one name, unless they are told apart by a number.
        let is_repeated = !seen.insert((&header.name, &header.group));
        if header.kind.holds_zeros() {
            section.require_zeros()?;
        }
        writer.section(facts, header, (is_repeated || header.retained).then_some(index));

        writer.items(facts, section)?;
    }
    (0..unit.symbols.len()).for_each(|index| writer.unlabelled(facts, SymbolId(index as u32)));
    for producer in &unit.notes.producers {
        writer.out.extend_from_slice(b"\t.ident\t");
        write_string(&mut writer.out, producer);
    }
    let (flags, sigil) = (if unit.notes.has_executable_stack { "x" } else { "" }, facts.type_sigil);
    put(&mut writer.out, format_args!("\t.section\t\".note.GNU-stack\",\"{flags}\",{sigil}progbits\n"));
    Ok(writer.out)
}

impl Writer<'_> {
    fn section(&mut self, facts: &Facts, header: &SectionHeader, unique: Option<usize>) {
        let ElfAttributes { kind, flags, entry_size } = header.elf_attributes(facts.has_far_data);
        let letters: String =
            FLAG_LETTERS.iter().filter(|letter| flags & letter.0 != 0).map(|letter| letter.1).collect();
        let kind = TYPE_NAMES
            .iter()
            .find(|named| named.0 == kind)
            .map_or_else(|| format!("{kind:#x}"), |named| named.1.into());
        let out = &mut self.out;
        out.extend_from_slice(b"\t.section\t");
        write_name(out, &header.name);
        put(out, format_args!(",\"{letters}\",{}{kind}", facts.type_sigil));
        if entry_size != 0 {
            put(out, format_args!(",{entry_size}"));
        }
        match header.link {
            Link::None => {}
            Link::To(symbol) => {
                out.push(b',');
                write_name(out, &self.unit.symbol(symbol).name);
            }
            Link::Dropped => out.extend_from_slice(b",0"),
        }
        if let Some(group) = &header.group {
            out.push(b',');
            write_name(out, &group.signature);
            out.extend_from_slice(if group.is_comdat { b",comdat" } else { b"" });
        }
        if let Some(number) = unique {
            put(out, format_args!(",unique,{number}"));
        }
        out.push(b'\n');
    }

    /// The directives that give a symbol its binding, visibility and type.
    fn attributes(&mut self, facts: &Facts, id: SymbolId) {
        let symbol = self.unit.symbol(id);
        match (symbol.binding, symbol.definition) {
            (Binding::Weak, _) => self.directive(".weak", id, format_args!("\n")),
            (Binding::Global, Definition::Labelled | Definition::Alias { .. }) => {
                self.directive(".globl", id, format_args!("\n"))
            }
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => self.directive(".hidden", id, format_args!("\n")),
            Visibility::Protected => self.directive(".protected", id, format_args!("\n")),
        }
        let kind = match symbol.kind {
            _ if symbol.definition == Definition::Undefined => return,
            SymbolKind::Unknown => return,
            SymbolKind::Function => "function",
            SymbolKind::Object | SymbolKind::ThreadLocal => "object",
            SymbolKind::IndirectFunction => "gnu_indirect_function",
        };
        self.directive(".type", id, format_args!(",{}{kind}\n", facts.type_sigil));
    }

    fn items(&mut self, facts: &Facts, section: &Section) -> Result<(), String> {
        let is_relative = |item: &Item| facts.is_stub_suffix_relative && matches!(item, Item::StubDistance(_));
        if !section.items.iter().any(is_relative) {
            section.items.iter().for_each(|item| self.elf_item(facts, item));
            return Ok(());
        }
        let label = |(offset, item): (u64, &Item)| if let Item::Label(id) = item { Some((*id, offset)) } else { None };
        let labels: HashMap<_, _> = places::with_offsets(section).filter_map(label).collect();
        for (offset, item) in places::with_offsets(section) {
            let &Item::StubDistance(value) = item else {
                self.elf_item(facts, item);
                continue;
            };
            let from = value.minus.and_then(|minus| labels.get(&minus)).ok_or("a difference across sections")?;
            let offset = value.offset.wrapping_add(offset.wrapping_sub(*from) as i64);
            self.elf_item(facts, &Item::StubDistance(Expression { minus: None, offset, ..value }));
        }
        Ok(())
    }

    fn elf_item(&mut self, facts: &Facts, item: &Item) {
        match *item {
            Item::Label(id) => self.attributes(facts, id),
            Item::End(id) => {
                self.directive(".size", id, format_args!(", .-"));
                self.name(id);
                self.out.push(b'\n');
            }
            Item::StubDistance(value) => return self.word(4, value, facts.stub_distance.1),
            _ => {}
        }
        self.item(item);
    }

    /// Declares a symbol that has no label in a section.
    fn unlabelled(&mut self, facts: &Facts, id: SymbolId) {
        match self.unit.symbol(id).definition {
            Definition::Labelled => {}
            Definition::Undefined => self.attributes(facts, id),
            Definition::Common { size, align } => {
                self.attributes(facts, id);
                self.directive(".comm", id, format_args!(",{size},{align}\n"));
            }
            Definition::Alias { target, offset, size } => {
                self.attributes(facts, id);
                self.directive(".set", id, format_args!(", "));
                self.name(target);
                write_offset(&mut self.out, offset);
                self.out.push(b'\n');
                if let Some(size) = size {
                    self.directive(".size", id, format_args!(", {size}\n"));
                }
            }
        }
    }
}
