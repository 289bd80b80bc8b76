//! The unwind tables of 64-bit Mach-O. Each function has an entry in `__compact_unwind`, from which the linker makes its
//! index. A frame that no one word describes is also in `__eh_frame`.

use gimli::DwEhPe;
use gimli::write::RelocationTarget;

use super::facts::BySymbol;
use crate::dwarf::address;
use crate::eh_frame::{Frames, RELATIVE_INDIRECT};
use crate::{Binding, Definition, Expression, Item, Section, SectionHeader, SectionKind, Symbol, SymbolId, Unit};

/// A distance as wide as a pointer.
pub(super) const ENCODING: DwEhPe = gimli::DW_EH_PE_pcrel;
const HAS_HANDLERS: u32 = 1 << 30;

fn pointer(symbol: Option<SymbolId>) -> Item {
    symbol.map_or(Item::Zeros(8), |plus| Item::Word { size: 8, value: Expression { plus, minus: None, offset: 0 } })
}

pub(super) fn add(unit: &mut Unit, facts: &BySymbol) -> Result<(), String> {
    let (mut entries, mut frames) = (vec![Item::Align(8)], Frames::new(unit.platform, ENCODING));
    for index in 0..unit.sections.len() {
        let mut items = Vec::new();
        for item in std::mem::take(&mut unit.sections[index].items) {
            if let Item::Code(code) = &item
                && let Some(unwind) = code.unwind
            {
                let (start, length) = (unit.add_label(), code.bytes.len() as u32);
                let compact = (facts.compact_frame)(&code.events);
                if compact.is_none() {
                    frames.add(address(start, 0), length, unwind, &code.events);
                }
                let (personality, handlers) = (compact.and(unwind.personality), compact.and(unwind.handlers));
                let word = compact.unwrap_or(facts.dwarf_frame) | handlers.map_or(0, |_| HAS_HANDLERS);
                entries.extend([
                    pointer(Some(start)),
                    Item::Bytes(unit.words(&[length, word])),
                    pointer(personality),
                    pointer(handlers),
                ]);
                items.push(Item::Label(start));
            }
            items.push(item);
        }
        unit.sections[index].items = items;
    }
    if entries.len() > 1 {
        let header = SectionHeader::new(&b"__LD,__compact_unwind,regular,debug"[..], SectionKind::Debug);
        unit.sections.push(Section { header, items: entries });
    }
    let (bytes, relocations) = frames.finish().map_err(|error| error.to_string())?;
    if bytes.is_empty() {
        return Ok(());
    }
    let start = unit.add_symbol(Symbol::new(&b"ltmp_frames"[..], Binding::Local, Definition::Labelled));
    let (mut items, mut copied) = (vec![Item::Align(8), Item::Label(start)], 0);
    for gimli::write::Relocation { offset: at, size, target, eh_pe, .. } in relocations {
        let RelocationTarget::Symbol(symbol) = target else { unreachable!("frames name only symbols") };
        let symbol = SymbolId(symbol as u32);
        items.push(Item::Bytes(bytes[copied..at].to_vec()));
        items.push(match eh_pe {
            Some(RELATIVE_INDIRECT) => Item::Relocated { size, kind: facts.table_distance, symbol, suffix: "" },
            _ => Item::Word { size, value: Expression { plus: symbol, minus: Some(start), offset: -(at as i64) } },
        });
        copied = at + usize::from(size);
    }
    items.push(Item::Bytes(bytes[copied..].to_vec()));
    let name = b"__TEXT,__eh_frame,coalesced,no_toc+strip_static_syms+live_support";
    unit.sections.push(Section { header: SectionHeader::new(&name[..], SectionKind::ReadOnly), items });
    Ok(())
}
