//! Adds DWARF to a [`Unit`], as sections of bytes and words. The symbols in its addresses are the
//! indices of [`SymbolId`]s.

use gimli::SectionId;
use gimli::write::{Address, RelocationTarget};
use object::elf;

use crate::assembly::{put, write_name};
pub use crate::eh_frame::Recorder;
use crate::{
    Binding, Code, Definition, ElfAttributes, Expression, Item, Relocation, Section, SectionHeader, SectionKind,
    Symbol, SymbolId, SymbolKind, Unit,
};

pub fn address(symbol: SymbolId, addend: i64) -> Address {
    Address::Symbol { symbol: symbol.0 as usize, addend }
}

/// Adds a label that stays out of the symbol table.
pub fn add_label(unit: &mut Unit) -> SymbolId {
    let name = format!("{}debug{}", unit.label_prefix, unit.symbols.len());
    unit.add_symbol(Symbol::new(name.into_bytes(), Binding::Temporary, Definition::Labelled))
}

/// The offset of a thread-local variable in its module's block.
fn thread_offset(unit: &Unit, symbol: SymbolId, is_text: bool) -> Item {
    let (kind, suffix) = unit.platform.elf.thread_offset;
    let directive = if unit.platform.pointer_size == 8 { ".quad" } else { ".long" };
    let mut bytes = Vec::new();
    if is_text {
        put(&mut bytes, format_args!("\t{directive}\t"));
        write_name(&mut bytes, &unit.symbol(symbol).name);
        put(&mut bytes, format_args!("{suffix}\n"));
    } else {
        bytes.resize(unit.platform.pointer_size.into(), 0);
    }
    let relocations = vec![Relocation { offset: 0, kind, symbol, addend: 0 }];
    Item::Code(Box::new(Code { bytes, relocations, ..Code::default() }))
}

/// In text the line table is left to the assembler, which makes it from `.file` and `.loc` directives.
///
/// `DW_OP_addr` of a thread-local variable becomes the constant that `DW_OP_form_tls_address` takes.
pub fn add_sections(unit: &mut Unit, mut sections: Vec<(SectionId, Recorder)>, is_text: bool) {
    sections.retain(|section| !section.1.bytes.slice().is_empty());
    let starts: Vec<(SectionId, SymbolId)> = sections.iter().map(|section| (section.0, add_label(unit))).collect();
    // A linker moves merged strings apart, and an assembler keeps up with that only if each has its own label.
    let mut strings: Vec<(i64, SymbolId)> = Vec::new();
    let mut string_items = Vec::new();
    if let Some((_, recorder)) = sections.iter().find(|section| is_text && section.0 == SectionId::DebugStr) {
        let mut offset = 0;
        for string in recorder.bytes.slice().split_inclusive(|&byte| byte == 0) {
            let label = add_label(unit);
            strings.push((offset, label));
            string_items.extend([Item::Label(label), Item::Bytes(string.to_vec())]);
            offset += string.len() as i64;
        }
    }

    for ((id, recorder), &(_, start)) in sections.into_iter().zip(&starts) {
        let (mut bytes, mut relocations, mut subtracted) =
            (recorder.bytes.into_vec(), recorder.relocations, recorder.subtracted.into_iter().peekable());
        let (mut items, mut copied) = (vec![Item::Label(start)], 0);
        if is_text && matches!(id, SectionId::DebugLine | SectionId::DebugStr) {
            (bytes, relocations) = Default::default();
            items.extend(string_items.extract_if(.., |_| id == SectionId::DebugStr));
        }
        // Where relocations hold their addends, the section stays one piece.
        let mut whole = (!is_text && unit.platform.elf.has_addends).then(|| Vec::with_capacity(relocations.len()));
        for gimli::write::Relocation { offset: at, size, target, addend, .. } in relocations {
            let (plus, offset) = match target {
                RelocationTarget::Symbol(symbol) => (SymbolId(symbol as u32), addend),
                RelocationTarget::Section(SectionId::DebugStr) if is_text => {
                    (strings[strings.partition_point(|string| string.0 < addend)].1, 0)
                }
                RelocationTarget::Section(id) => {
                    (starts.iter().find(|start| start.0 == id).expect("an offset is into something").1, addend)
                }
            };
            let is_thread_local = unit.symbol(plus).kind == SymbolKind::ThreadLocal;
            if is_thread_local && id != SectionId::DebugAddr {
                bytes[at - 1] = if size == 8 { gimli::DW_OP_const8u.0 } else { gimli::DW_OP_const4u.0 };
            }
            if let Some(whole) = &mut whole {
                let kind = match is_thread_local {
                    true => unit.platform.elf.thread_offset.0,
                    false => (unit.platform.data_relocation)(size, false).expect("the word is an address or an offset"),
                };
                whole.push(Relocation { offset: at as u32, kind, symbol: plus, addend: offset });
                continue;
            }
            let minus = subtracted.next_if(|next| next.0 == at).map(|next| SymbolId(next.1 as u32));
            let word = match is_thread_local {
                true => thread_offset(unit, plus, is_text),
                false => Item::Word { size, value: Expression { plus, minus, offset } },
            };
            items.extend([Item::Bytes(bytes[copied..at].to_vec()), word]);
            copied = at + usize::from(size);
        }
        bytes.drain(..copied);
        items.push(match whole {
            Some(relocations) => Item::Code(Box::new(Code { bytes, relocations, ..Code::default() })),
            None => Item::Bytes(bytes),
        });
        let kind = if id == SectionId::DebugStr { SectionKind::DebugStrings } else { SectionKind::Debug };
        let header = SectionHeader::new(id.name().as_bytes(), kind);
        unit.sections.push(Section { header, items });
    }
}

/// Adds sections of split DWARF, which have no relocations and which a linker leaves out.
pub fn add_split_sections(unit: &mut Unit, sections: Vec<(SectionId, Recorder)>) {
    for (id, recorder) in sections.into_iter().filter(|section| !section.1.bytes.slice().is_empty()) {
        let kind = SectionKind::Elf(ElfAttributes { kind: elf::SHT_PROGBITS, flags: elf::SHF_EXCLUDE, entry_size: 0 });
        let header = SectionHeader::new(id.dwo_name().expect("the section can be split off").as_bytes(), kind);
        unit.sections.push(Section { header, items: vec![Item::Bytes(recorder.bytes.into_vec())] });
    }
}

/// Moves those sections to a unit of their own.
pub fn take_split_sections(unit: &mut Unit) -> Unit {
    let is_split =
        |section: &mut Section| section.header.name.starts_with(b".debug_") && section.header.name.ends_with(b".dwo");
    Unit {
        sections: unit.sections.extract_if(.., is_split).collect(),
        producers: unit.producers.clone(),
        ..Unit::new(unit.platform, unit.format)
    }
}
