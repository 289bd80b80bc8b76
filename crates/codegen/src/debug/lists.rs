//! Lists of ranges, and lists of locations, which are ranges with an expression after each.

use gimli::constants::*;
use gimli::write::Address;

use super::code_map::Edge;
use super::draft::{Draft, Format, Hole, ListKind};
use super::expression::Expression;

/// Code from one address to another.
#[derive(Clone, Copy)]
pub struct Range {
    pub begin: Address,
    pub end: Address,
}

/// How far an address is past another, if that is known before assembling.
fn distance(from: Address, to: Address) -> Option<u64> {
    match (from, to) {
        (Address::Symbol { symbol, addend }, Address::Symbol { symbol: same, addend: end }) if symbol == same => {
            u64::try_from(end - addend).ok()
        }
        _ => None,
    }
}

impl Range {
    /// In a function that has no symbol yet.
    pub fn within(format: Format, begin: Edge, end: Edge) -> Range {
        Range { begin: format.address(begin), end: format.address(end) }
    }
    pub fn length(self) -> Option<u64> {
        distance(self.begin, self.end)
    }
}

pub type Entry<'a> = (Range, Option<&'a Expression>);

/// Adds a list, which stands for its offset. The ranges count from the first where they can, which needs only one relocation.
pub fn draft<'a>(kind: ListKind, entries: impl Iterator<Item = Entry<'a>> + Clone, out: &mut Draft) {
    let entries = entries.filter(|entry| entry.0.length() != Some(0));
    let is_base =
        |&base: &Address| entries.clone().all(|(range, _)| distance(base, range.begin).and(range.length()).is_some());
    // gdb 13 ignores the base of a split unit's locations.
    let first = entries.clone().next().filter(|first| !out.format.is_split || first.1.is_none());
    let base = first.map(|first| first.0.begin).filter(is_base);
    out.hole(Hole::List(kind));
    if out.format.encoding.version < 5 {
        draft_old(entries, base, out)
    } else {
        draft_new(kind, entries, base, out)
    }
    out.hole(Hole::End);
}

fn draft_old<'a>(entries: impl Iterator<Item = Entry<'a>>, base: Option<Address>, out: &mut Draft) {
    let size = out.format.encoding.address_size;
    let pair = |out: &mut Draft, pair: [Address; 2]| pair.into_iter().for_each(|address| out.address(address));
    base.inspect(|&base| pair(out, [Address::Constant(u64::MAX), base]));
    let counted = |address| base.and_then(|base| distance(base, address)).map_or(address, Address::Constant);
    for (range, expression) in
        entries.filter(|entry| entry.1.is_none_or(|expression| expression.size(size) <= u16::MAX.into()))
    {
        pair(out, [counted(range.begin), counted(range.end)]);
        if let Some(expression) = expression {
            out.fixed(expression.size(size) as u64, 2);
            out.expression(expression, false);
        }
    }
    pair(out, [Address::Constant(0); 2]);
}

fn draft_new<'a>(kind: ListKind, entries: impl Iterator<Item = Entry<'a>>, base: Option<Address>, out: &mut Draft) {
    // The two kinds of list number the entries with plain addresses differently.
    let [base_address, start_end] = match kind {
        _ if out.format.is_split => [DW_RLE_base_addressx.0, DW_RLE_startx_endx.0],
        ListKind::Locations => [DW_LLE_base_address.0, DW_LLE_start_end.0],
        ListKind::Ranges => [DW_RLE_base_address.0, DW_RLE_start_end.0],
    };
    if let Some(base) = base {
        out.bytes(&[base_address]);
        out.address(base);
    }
    for (range, expression) in entries {
        if let Some(start) = base.and_then(|base| distance(base, range.begin)) {
            out.bytes(&[DW_RLE_offset_pair.0]);
            out.number(start);
            out.number(start + range.length().unwrap_or(0));
        } else if let Some(length) = range.length().filter(|_| out.format.is_split) {
            out.bytes(&[DW_RLE_startx_length.0]);
            out.address(range.begin);
            out.number(length);
        } else {
            out.bytes(&[start_end]);
            out.address(range.begin);
            out.address(range.end);
        }
        expression.inspect(|expression| out.expression(expression, true));
    }
    out.bytes(&[DW_RLE_end_of_list.0]);
}
