//! The relocations of 32-bit Mach-O. A place holds the value that it has in the object's own address space.
//!
//! A plain one names a symbol of another module or a section of this one. A scattered one names
//! an address, so that the linker knows which object is meant even if the addend leads out of it.

use object::macho::*;

use super::facts::Scheme;
use super::file::Writer;
use crate::{Binding, Expression, Relocation, SymbolId, places};

/// The log2 of the size of a word.
const WORD: u32 = 2;

impl Writer<'_> {
    /// The address of a symbol that no other module can replace.
    fn own_address(&self, id: SymbolId) -> Option<u32> {
        self.address(id).filter(|_| self.unit.symbol(id).binding != Binding::Weak)
    }

    /// The linker sets these bits by the symbol. Like Darwin's assembler, we set them beforehand only for exported ones.
    fn function_bits(&self, id: SymbolId) -> u32 {
        let is_exported = matches!(self.unit.symbol(id).binding, Binding::Global | Binding::Weak);
        u32::from(is_exported && places::is_function(self.unit, &self.places, id))
            * u32::from(self.unit.platform.function_bits)
    }

    fn plain(&mut self, section: usize, offset: u32, kind: u8, id: SymbolId) {
        let (is_relative, is_external) = (kind != GENERIC_RELOC_VANILLA, self.own_address(id).is_none());
        let own_section = self.places[id.0 as usize].filter(|_| !is_external).map(|place| place.section as u32 + 1);
        let named = own_section.unwrap_or(self.numbers[id.0 as usize]);
        let details = u32::from(is_relative) << 24 | WORD << 25 | u32::from(is_external) << 27 | u32::from(kind) << 28;
        self.sections[section].relocations.push([offset, named | details]);
    }

    fn scattered(&mut self, section: usize, offset: u32, kind: u8, size: u8, address: u32) -> Result<(), String> {
        if offset >> 24 != 0 {
            return Err("a scattered relocation more than 16 MiB into a Mach-O section".into());
        }
        let details = R_SCATTERED | size.trailing_zeros() << 28 | u32::from(kind) << 24;
        self.sections[section].relocations.push([offset | details, address]);
        Ok(())
    }

    /// These return what the place holds.
    fn absolute(&mut self, section: usize, offset: u32, id: SymbolId, addend: u32) -> Result<u32, String> {
        let address = self.own_address(id);
        match address {
            Some(address) if addend != 0 => self.scattered(section, offset, GENERIC_RELOC_VANILLA, 4, address)?,
            _ => self.plain(section, offset, GENERIC_RELOC_VANILLA, id),
        }
        Ok(address.unwrap_or(0).wrapping_add(addend) | self.function_bits(id))
    }

    fn difference(&mut self, section: usize, offset: u32, size: u8, plus: SymbolId, minus: u32) -> Result<u32, String> {
        let address = self.defined(plus)?;
        // The list is reversed in the end.
        self.scattered(section, 0, GENERIC_RELOC_PAIR, size, minus)?;
        self.scattered(section, offset, GENERIC_RELOC_SECTDIFF, size, address)?;
        Ok((address | self.function_bits(plus)).wrapping_sub(minus))
    }

    fn defined(&self, id: SymbolId) -> Result<u32, String> {
        let name = self.unit.symbol(id).name.escape_ascii();
        self.address(id).ok_or_else(|| format!("a difference with '{name}', which is undefined, in Mach-O"))
    }

    pub(super) fn data_word(
        &mut self,
        section: usize,
        offset: u32,
        size: u8,
        value: Expression,
    ) -> Result<u32, String> {
        match value.minus {
            Some(minus) => {
                let distance = self.difference(section, offset, size, value.plus, self.defined(minus)?)?;
                Ok(distance.wrapping_add(value.offset as u32))
            }
            None if size == 4 => self.absolute(section, offset, value.plus, value.offset as u32),
            None => Err(format!("an address cannot be stored in {size} bytes")),
        }
    }

    /// `function` is the offset in the section of the code that was just added to the contents.
    pub(super) fn relocate_code(
        &mut self,
        section: usize,
        function: u32,
        relocation: &Relocation,
    ) -> Result<(), String> {
        let (start, offset) = (self.sections[section].address, function + relocation.offset);
        let (id, addend, at) = (relocation.symbol, relocation.addend as u32, (start + offset) as usize);
        let held = u32::from_le_bytes([0, 1, 2, 3].map(|byte| self.contents[at + byte]));
        let word = match relocation.kind as u8 {
            GENERIC_RELOC_VANILLA => self.absolute(section, offset, id, addend)?,
            GENERIC_RELOC_SECTDIFF => {
                self.difference(section, offset, 4, id, start + function + held)?.wrapping_add(addend)
            }
            kind => {
                let Scheme::Scattered(facts) = &self.facts.scheme else {
                    unreachable!("these relocations are of that scheme")
                };
                let distance = self.own_address(id).unwrap_or(0).wrapping_sub(start + offset) as i32;
                self.plain(section, offset, kind, id);
                (facts.patch_call)(held, distance).ok_or("a call that does not reach its target in Mach-O")?
            }
        };
        self.contents[at..at + 4].copy_from_slice(&word.to_le_bytes());
        Ok(())
    }
}
