//! Where the labels of a unit are, for any format of object file.

use crate::{Definition, Item, Section, SymbolId, SymbolKind, Unit};

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub section: usize,
    pub offset: u64,
    pub size: u64,
}

/// Where an item ends if it starts at `offset`.
pub(crate) fn end_of(item: &Item, offset: u64) -> Option<u64> {
    match item {
        Item::Align(align) => offset.checked_next_multiple_of(*align),
        Item::Label(_) | Item::End(_) => Some(offset),
        Item::Bytes(bytes) | Item::Instructions(bytes) => offset.checked_add(bytes.len() as u64),
        Item::Zeros(count) => offset.checked_add(*count),
        Item::Word { size, .. } | Item::Relocated { size, .. } => offset.checked_add((*size).into()),
        Item::StubDistance(_) | Item::IndirectPointer(_) => offset.checked_add(4),
        Item::Code(code) => offset.checked_add(code.bytes.len() as u64),
    }
}

/// The items of a section that is laid out, each with its offset.
pub(crate) fn with_offsets(section: &Section) -> impl Iterator<Item = (u64, &Item)> {
    section.items.iter().scan(0, |next, item| Some((std::mem::replace(next, end_of(item, *next)?), item)))
}

/// Places the labels of the section with this index, and returns its size.
pub(crate) fn lay_out(
    section: &Section,
    index: usize,
    limit: u64,
    places: &mut [Option<Place>],
) -> Result<u64, String> {
    let mut offset = 0;
    for item in &section.items {
        let mut place = |id: SymbolId, offset| places[id.0 as usize] = Some(Place { section: index, offset, size: 0 });
        match item {
            Item::Label(id) => place(*id, offset),
            Item::Code(code) => code.labels.iter().for_each(|&(at, id)| place(id, offset + u64::from(at))),
            Item::End(id) => places[id.0 as usize].iter_mut().for_each(|place| place.size = offset - place.offset),
            _ => {}
        }
        let end = end_of(item, offset).filter(|&end| end <= limit);
        offset = end.ok_or_else(|| {
            format!("the section '{}' is larger than {limit} bytes", section.header.name.escape_ascii())
        })?;
    }
    Ok(offset)
}

pub(crate) fn place_aliases(unit: &Unit, places: &mut [Option<Place>]) -> Result<(), String> {
    for (index, symbol) in unit.symbols.iter().enumerate() {
        if let Definition::Alias { target, offset, size } = symbol.definition {
            // Only a second name stands for another alias.
            let (target, offset) = match unit.symbol(target).definition {
                Definition::Alias { target, offset: more, .. } => (target, offset.wrapping_add(more)),
                _ => (target, offset),
            };
            let place = places[target.0 as usize];
            let place = place.ok_or_else(|| format!("the alias '{}' has no address", symbol.name.escape_ascii()))?;
            let size = size.unwrap_or(if offset == 0 { place.size } else { 0 });
            places[index] = Some(Place { offset: place.offset.wrapping_add_signed(offset), size, ..place });
        }
    }
    Ok(())
}

/// Whether a symbol is a function of this unit, or an alias of one.
pub(crate) fn is_function(unit: &Unit, places: &[Option<Place>], id: SymbolId) -> bool {
    let is_code = |id| matches!(unit.symbol(id).kind, SymbolKind::Function | SymbolKind::IndirectFunction);
    places[id.0 as usize].is_some_and(|place| unit.sections[place.section].header.kind.is_code())
        && (is_code(id)
            || matches!(unit.symbol(id).definition, Definition::Alias { target, offset: 0, .. } if is_code(target)))
}
