//! Adds DWARF to a [`Unit`], as sections of bytes and words. The symbols in its addresses are the
//! indices of [`SymbolId`]s.

use gimli::SectionId;
use gimli::write::{Address, RelocationTarget};
use object::elf;

pub use crate::eh_frame::Recorder;
use crate::{
    Code, ElfAttributes, Expression, Item, Notes, Relocation, Section, SectionHeader, SectionKind, SymbolId,
    SymbolKind, Unit,
};

pub fn address(symbol: SymbolId, addend: i64) -> Address {
    Address::Symbol { symbol: symbol.0 as usize, addend }
}

/// In text the line table is left to the assembler, which makes it from `.file` and `.loc` directives.
///
/// `DW_OP_addr` of a thread-local variable becomes the constant that `DW_OP_form_tls_address` takes.
pub fn add_sections(unit: &mut Unit, mut sections: Vec<(SectionId, Recorder)>, is_text: bool) {
    let (format, is_relocated) = (unit.platform.format, !unit.platform.format.traits().cuts_at_symbols);
    sections.retain(|section| !section.1.bytes.slice().is_empty());
    let starts: Vec<(SectionId, SymbolId)> = sections.iter().map(|section| (section.0, unit.add_label())).collect();
    // A linker moves merged strings apart, and an assembler keeps up with that only if each has its own label.
    let mut strings: Vec<(i64, SymbolId)> = Vec::new();
    let mut string_items = Vec::new();
    if let Some((_, recorder)) = sections.iter().find(|section| is_text && section.0 == SectionId::DebugStr) {
        let mut offset = 0;
        for string in recorder.bytes.slice().split_inclusive(|&byte| byte == 0) {
            let label = unit.add_label();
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
        let mut whole =
            (!is_text && format.address_relocation(4).is_some()).then(|| Vec::with_capacity(relocations.len()));
        for gimli::write::Relocation { offset: at, size, target, addend, .. } in relocations {
            let start_of = |id| starts.iter().find(|start| start.0 == id).expect("an offset is into something").1;
            let (plus, offset) = match target {
                RelocationTarget::Symbol(symbol) => (SymbolId(symbol as u32), addend),
                RelocationTarget::Section(SectionId::DebugStr) if is_text => {
                    (strings[strings.partition_point(|string| string.0 < addend)].1, 0)
                }
                RelocationTarget::Section(id) => (start_of(id), addend),
            };
            let is_thread_local = unit.symbol(plus).kind == SymbolKind::ThreadLocal;
            let thread_offset = format.thread_offset().filter(|_| is_thread_local);
            if is_thread_local && id != SectionId::DebugAddr {
                bytes[at - 1] = if size == 8 { gimli::DW_OP_const8u.0 } else { gimli::DW_OP_const4u.0 };
            }
            if let Some(whole) = &mut whole {
                let kind = thread_offset.map(|known| known.0).or_else(|| format.address_relocation(size));
                let kind = kind.expect("the word is an address or an offset");
                whole.push(Relocation { offset: at as u32, kind, symbol: plus, addend: offset });
                continue;
            }
            let minus = match target {
                // These sections stay in the object, so an offset into one is final.
                RelocationTarget::Section(id) if !is_relocated => Some(start_of(id)),
                _ => subtracted.next_if(|next| next.0 == at).map(|next| SymbolId(next.1 as u32)),
            };
            let word = match thread_offset {
                Some((kind, suffix)) => Item::Relocated { size, kind, symbol: plus, suffix },
                None => Item::Word { size, value: Expression { plus, minus, offset } },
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
        unit.sections.push(Section { header: format.debug_section(id.name(), kind), items });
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
        notes: Notes { producers: unit.notes.producers.clone(), ..Notes::default() },
        ..Unit::new(unit.platform)
    }
}
