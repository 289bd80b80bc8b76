//! The contents of the sections of a Mach-O object.

use object::macho::*;

use super::by_symbol::Relocator;
use super::facts::{Facts, Scheme};
use super::file::Writer;
use crate::{Item, Relocation, SectionKind, Unit, places};

pub(super) fn write(unit: &Unit, facts: &Facts) -> Result<Vec<u8>, String> {
    let mut writer = Writer::new(unit, facts)?;
    let by_symbol = if let Scheme::BySymbol(facts) = &facts.scheme { Some(Relocator::new(unit, facts)) } else { None };
    (0..unit.sections.len()).try_for_each(|index| writer.fill(index, by_symbol.as_ref()))?;
    Ok(writer.finish())
}

impl Writer<'_> {
    fn relocate(
        &mut self,
        section: usize,
        start: u32,
        relocation: &Relocation,
        by_symbol: Option<&Relocator>,
    ) -> Result<(), String> {
        match by_symbol {
            Some(relocator) => relocator.code(self, section, start, relocation),
            None => self.relocate_code(section, start, relocation),
        }
    }

    fn fill(&mut self, index: usize, by_symbol: Option<&Relocator>) -> Result<(), String> {
        let section = &self.unit.sections[index];
        if self.sections[index].name.holds_zeros() {
            return section.require_zeros();
        }
        let start = self.sections[index].address;
        self.contents.resize(start as usize, 0);
        for (offset, item) in places::with_offsets(section) {
            let (offset, address) = (offset as u32, start + offset as u32);
            match item {
                Item::Align(align) => {
                    let end = u64::from(address).next_multiple_of(*align) as usize;
                    match section.header.kind {
                        SectionKind::Code => (self.unit.platform.pad_code)(&mut self.contents, end - address as usize),
                        _ => self.contents.resize(end, 0),
                    }
                }
                Item::Label(_) | Item::End(_) => {}
                Item::Bytes(bytes) | Item::Instructions(bytes) => self.contents.extend_from_slice(bytes),
                Item::Zeros(count) => self.contents.resize(address as usize + *count as usize, 0),
                &Item::Word { size, value } => {
                    let word = match by_symbol {
                        Some(relocator) => relocator.word(self, index, offset, size, value)?,
                        None => self.data_word(index, offset, size, value)?.into(),
                    };
                    self.contents.extend_from_slice(&word.to_le_bytes()[..size.into()]);
                }
                &Item::IndirectPointer(id) => {
                    if offset == 0 {
                        self.sections[index].first_indirect = self.indirect.len() as u32;
                    }
                    self.indirect.push(self.numbers[id.0 as usize]);
                    self.contents.extend([0; 4]);
                }
                &Item::Relocated { kind, symbol, .. } => {
                    self.contents.extend([0; 4]);
                    self.relocate(index, offset, &Relocation { offset: 0, kind, symbol, addend: 0 }, by_symbol)?;
                }
                Item::StubDistance(_) => unreachable!("only ELF has these"),
                Item::Code(code) => {
                    self.contents.extend_from_slice(&code.bytes);
                    code.relocations
                        .iter()
                        .try_for_each(|relocation| self.relocate(index, offset, relocation, by_symbol))?;
                    for data in &code.data {
                        let kind = match data.entry_size {
                            None => DICE_KIND_DATA,
                            Some(1) => DICE_KIND_JUMP_TABLE8,
                            Some(_) => DICE_KIND_JUMP_TABLE16,
                        };
                        // A length has 16 bits.
                        let part =
                            |done: u32| [address + data.offset + done, (data.size - done).min(0x8000) | kind << 16];
                        self.data_in_code.extend((0..data.size).step_by(0x8000).map(part));
                    }
                }
            }
        }
        // Darwin's tools list them from the highest address down.
        self.sections[index].relocations.reverse();
        Ok(())
    }
}
