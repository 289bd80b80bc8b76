//! Writes a function's [handlers](super::exceptions) into the unit.

use irkit_emit::{Expression, Item, SectionKind, SymbolId, Unwind};
use irkit_ir::{GlobalId, Value};

use super::Unwinding;
use super::exceptions::{Handlers, unsigned};
use super::writer::Writer;
use crate::machine::SymbolRef;
use crate::{Result, unsupported};

const OMITTED: u8 = 0xff;
const ADDRESS: u8 = 0;
const UNSIGNED_32: u8 = 0x03;
const INDIRECT_RELATIVE_32: u8 = 0x9b;

impl Writer<'_> {
    /// Writes the table of the function whose code lies between two labels. Returns what its unwind table must name, and
    /// what must follow that table.
    pub(super) fn handlers(
        &mut self,
        id: GlobalId,
        handlers: &Handlers,
        start: SymbolId,
        end: SymbolId,
    ) -> Result<(Unwind, Vec<Item>)> {
        let Some(personality) = self.module.function(id).personality else {
            unsupported!("an invoke without a personality")
        };
        let (label, is_sjlj) = (self.symbol(SymbolRef::Handlers(id), id), self.symbols.options.uses_sjlj());
        let sites = if is_sjlj { handlers.numbered_sites() } else { self.ranges(id, handlers, start, end) };
        let items = self.handler_table(id, label, handlers, sites)?;
        if handlers.is_own {
            return Ok((Unwind { personality: Some(self.named_by(personality, id)?), handlers: None }, items));
        }
        let start = self.symbols.format.cuts_at_symbols.then(|| self.handlers_start(id));
        let header = self.sections.beside(id, ".gcc_except_table", SectionKind::ReadOnly)?;
        self.section(header).extend(start.into_iter().flatten().chain(items));
        if is_sjlj {
            return Ok(Default::default());
        }
        let routine = if self.symbols.format.names_personality {
            self.named_by(personality, id)
        } else {
            self.pointer_to(personality, id)
        };
        Ok((Unwind { personality: Some(routine?), handlers: Some(label) }, Vec::new()))
    }

    /// The ranges of code with their landing pads and actions, and their size.
    fn ranges(&mut self, id: GlobalId, handlers: &Handlers, start: SymbolId, end: SymbolId) -> (Vec<Item>, u64) {
        let (mut ranges, mut ranges_size) = (Vec::new(), 0);
        let mut add_range = |from, to, pad: Option<SymbolId>, action| {
            let distance =
                |plus, minus| Item::Word { size: 4, value: Expression { plus, minus: Some(minus), offset: 0 } };
            let mut bytes = Vec::new();
            unsigned(&mut bytes, action);
            ranges_size += 12 + bytes.len() as u64;
            ranges.extend([
                distance(from, start),
                distance(to, from),
                pad.map_or(Item::Zeros(4), |pad| distance(pad, start)),
                Item::Bytes(bytes),
            ]);
        };
        // A call outside every range would end the program instead of passing the exception on.
        let mut covered = start;
        for site in &handlers.sites {
            let [from, to, pad] =
                [site.start, site.end, site.pad].map(|block| self.symbol(SymbolRef::Block(block), id));
            add_range(covered, from, None, 0);
            add_range(from, to, Some(pad), site.action);
            covered = to;
        }
        add_range(covered, end, None, 0);
        (ranges, ranges_size)
    }

    fn handler_table(
        &mut self,
        id: GlobalId,
        label: SymbolId,
        handlers: &Handlers,
        (ranges, ranges_size): (Vec<Item>, u64),
    ) -> Result<Vec<Item>> {
        let mut ranges_header = vec![UNSIGNED_32];
        unsigned(&mut ranges_header, ranges_size);
        let to_types = ranges_header.len() as u64 + ranges_size + handlers.actions.len() as u64;
        let mut header = vec![OMITTED, if handlers.is_own { ADDRESS } else { INDIRECT_RELATIVE_32 }];
        // The types are aligned, since some routines read them as words. This length has one size whatever its value.
        let padding = (header.len() as u64 + 4 + to_types).wrapping_neg() % 4;
        let to_types = to_types + padding;
        let length = to_types + 4 * handlers.types.len() as u64;
        header.extend([0, 7, 14, 21].map(|shift| (length >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 }));
        let mut offset = (header.len() as u64 + to_types) as i64;
        let mut items = vec![Item::Align(4), Item::Label(label), Item::Bytes([header, ranges_header].concat())];
        items.extend(ranges);
        items.push(Item::Bytes(handlers.actions.clone()));
        items.push(Item::Zeros(padding));
        for &ty in handlers.types.iter().rev() {
            items.push(self.type_entry(ty, id, label, offset)?);
            offset += 4;
        }
        if handlers.is_own {
            for &selector in &handlers.filters {
                let ty = selector.checked_sub(1).map_or(Value::NULL, |index| handlers.types[index as usize]);
                items.push(self.type_entry(ty, id, label, 0)?);
            }
        } else {
            items.push(Item::Bytes(handlers.filter_bytes()));
        }
        Ok(items)
    }

    /// The word that names a type, `offset` bytes into a table.
    fn type_entry(&mut self, ty: Value, id: GlobalId, table: SymbolId, offset: i64) -> Result<Item> {
        if self.module.constants.is_zero(ty) {
            return Ok(Item::Zeros(4));
        }
        let pointer = match self.target.unwinding() {
            Unwinding::Own { type_relocation: kind, suffix } => {
                return Ok(Item::Relocated { size: 4, kind, symbol: self.named_by(ty, id)?, suffix });
            }
            _ if self.symbols.format.lists_pointers => {
                self.named_by(ty, id).map(|named| self.non_lazy_pointer(named))?
            }
            _ => self.pointer_to(ty, id)?,
        };
        Ok(Item::Word { size: 4, value: Expression { plus: pointer, minus: Some(table), offset: -offset } })
    }
}
