//! The relocations of 64-bit Mach-O. Each names a symbol and leaves only its addend in its place. The linker moves the
//! pieces between symbols apart, so a label without a symbol is named by that of its piece.

use object::macho::S_ATTR_DEBUG;

use super::facts::{BySymbol, Described};
use super::file::Writer;
use crate::{Binding, Definition, Expression, Item, Relocation, SymbolId, Unit};

/// The type of the relocation that adds an address.
const UNSIGNED: u8 = 0;
/// An addend in a relocation of its own has 24 bits, of which Apple's linker takes only positive ones.
const MAX_ADDEND: i64 = (1 << 23) - 1;

pub(super) struct Relocator<'a> {
    facts: &'a BySymbol,
    /// For each label: the symbol that starts its piece.
    pieces: Vec<Option<SymbolId>>,
}

#[derive(Clone, Copy)]
enum Named {
    Symbol(u32),
    /// The number of a section, or an addend.
    Number(u32),
}

fn push(writer: &mut Writer, section: usize, offset: u32, named: Named, kind: u8, size: u8, is_relative: bool) {
    let (number, is_symbol) = match named {
        Named::Symbol(number) => (number, true),
        Named::Number(number) => (number, false),
    };
    let details = u32::from(is_relative) << 24 | size.trailing_zeros() << 25 | u32::from(is_symbol) << 27;
    writer.sections[section].relocations.push([offset, number | details | u32::from(kind) << 28]);
}

impl<'a> Relocator<'a> {
    pub fn new(unit: &Unit, facts: &'a BySymbol) -> Relocator<'a> {
        let mut pieces = vec![None; unit.symbols.len()];
        for section in &unit.sections {
            let mut piece = None;
            let mut add = |id: SymbolId| {
                piece = if unit.symbol(id).binding == Binding::Temporary { piece } else { Some(id) };
                pieces[id.0 as usize] = piece;
            };
            for item in &section.items {
                match item {
                    Item::Label(id) => add(*id),
                    Item::Code(code) => code.labels.iter().for_each(|label| add(label.1)),
                    _ => {}
                }
            }
        }
        for (index, symbol) in unit.symbols.iter().enumerate() {
            if let Definition::Alias { target, .. } = symbol.definition {
                pieces[index] = pieces[target.0 as usize];
            }
        }
        Relocator { facts, pieces }
    }

    /// What a relocation names in the place of a symbol, and how far the symbol is from that.
    fn target(&self, writer: &Writer, id: SymbolId) -> Result<(Named, i64), String> {
        let symbol = writer.unit.symbol(id);
        if symbol.binding != Binding::Temporary {
            return Ok((Named::Symbol(writer.numbers[id.0 as usize]), 0));
        }
        let address = |id| writer.address(id).map(i64::from);
        let found = self.pieces[id.0 as usize].and_then(|piece| Some((piece, address(id)? - address(piece)?)));
        let (piece, offset) = found.ok_or_else(|| {
            format!("the label '{}' before any symbol of its section in Mach-O", symbol.name.escape_ascii())
        })?;
        Ok((Named::Symbol(writer.numbers[piece.0 as usize]), offset))
    }

    /// Returns what the word holds.
    pub fn word(
        &self,
        writer: &mut Writer,
        section: usize,
        offset: u32,
        size: u8,
        value: Expression,
    ) -> Result<i64, String> {
        let is_debug = writer.sections[section].name.flags & S_ATTR_DEBUG != 0;
        let place = |id: SymbolId| writer.places[id.0 as usize];
        let piece = |id: SymbolId| self.pieces[id.0 as usize];
        match (place(value.plus), value.minus) {
            (Some(to), Some(minus))
                if let Some(from) = place(minus).filter(|from| from.section == to.section)
                    && piece(value.plus) == piece(minus) =>
            {
                return Ok(value.offset.wrapping_add(to.offset.wrapping_sub(from.offset) as i64));
            }
            (_, Some(_)) if size >= 4 => {}
            (_, None) if size == 8 => {}
            _ => return Err(format!("an address cannot be stored in {size} bytes")),
        }
        // Tools that read debug information in an object take its addresses as they are.
        if let Some(to) = place(value.plus).filter(|_| {
            is_debug && value.minus.is_none() && writer.unit.symbol(value.plus).binding == Binding::Temporary
        }) {
            push(writer, section, offset, Named::Number(to.section as u32 + 1), UNSIGNED, size, false);
            return Ok(value.offset + i64::from(writer.sections[to.section].address) + to.offset as i64);
        }
        // The list is reversed in the end.
        let (plus, mut addend) = self.target(writer, value.plus)?;
        push(writer, section, offset, plus, UNSIGNED, size, false);
        if let Some(minus) = value.minus {
            if writer.address(minus).is_none() {
                let name = writer.unit.symbol(minus).name.escape_ascii();
                return Err(format!("a difference with '{name}', which is undefined, in Mach-O"));
            }
            let (minus, less) = self.target(writer, minus)?;
            push(writer, section, offset, minus, self.facts.subtractor, size, false);
            addend -= less;
        }
        Ok(addend.wrapping_add(value.offset))
    }

    /// `start` is the offset in the section of the code that was just added to the contents.
    pub fn code(&self, writer: &mut Writer, section: usize, start: u32, relocation: &Relocation) -> Result<(), String> {
        let (Described { kind, is_relative, bias }, offset) = (
            (self.facts.describe)(relocation.kind).ok_or("an absolute address among the code in Mach-O")?,
            start + relocation.offset,
        );
        let (named, more) = self.target(writer, relocation.symbol)?;
        let addend = relocation.addend + bias + more;
        push(writer, section, offset, named, kind, 4, is_relative);
        match self.facts.addend {
            _ if addend == 0 => {}
            Some(kind) if (0..=MAX_ADDEND).contains(&addend) => {
                push(writer, section, offset, Named::Number(addend as u32), kind, 4, false)
            }
            Some(_) => return Err(format!("an offset of {addend} from a symbol in Mach-O")),
            None => {
                let at = (writer.sections[section].address + offset) as usize;
                writer.contents[at..at + 4].copy_from_slice(&(addend as i32).to_le_bytes());
            }
        }
        Ok(())
    }
}
