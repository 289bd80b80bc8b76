//! Lists of ranges, and lists of locations, which are ranges with an expression after each.

use gimli::Encoding;
use gimli::constants::*;
use gimli::write::{Address, Result, Writer};
use irkit_emit::dwarf::Recorder;

use super::addresses::AddressTable;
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
    pub fn length(self) -> Option<u64> {
        distance(self.begin, self.end)
    }
}

pub type Entry<'a> = (Range, Option<&'a Expression>);

/// Appends a list and returns its offset. The ranges count from the first where they can, which needs only one
/// relocation. With a table, addresses are its indices.
pub fn write<'a>(
    entries: impl Iterator<Item = Entry<'a>> + Clone,
    encoding: Encoding,
    table: Option<&mut AddressTable>,
    out: &mut Recorder,
) -> Result<usize> {
    let entries = entries.filter(|entry| entry.0.length() != Some(0));
    let is_base =
        |&base: &Address| entries.clone().all(|(range, _)| distance(base, range.begin).and(range.length()).is_some());
    // gdb 13 ignores the base of a split unit's locations.
    let first = entries.clone().next().filter(|first| table.is_none() || first.1.is_none());
    let base = first.map(|first| first.0.begin).filter(is_base);
    if encoding.version < 5 {
        write_old(entries, base, encoding.address_size, out)
    } else {
        write_new(entries, base, encoding, table, out)
    }
}

fn write_old<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    base: Option<Address>,
    size: u8,
    out: &mut Recorder,
) -> Result<usize> {
    let (offset, pair) = (out.len(), |out: &mut Recorder, pair: [Address; 2]| {
        pair.into_iter().try_for_each(|address| out.write_address(address, size))
    });
    base.map_or(Ok(()), |base| pair(out, [Address::Constant(u64::MAX >> (64 - 8 * size)), base]))?;
    let counted = |address| base.and_then(|base| distance(base, address)).map_or(address, Address::Constant);
    for (range, expression) in
        entries.filter(|entry| entry.1.is_none_or(|expression| expression.size(size) <= u16::MAX.into()))
    {
        pair(out, [counted(range.begin), counted(range.end)])?;
        if let Some(expression) = expression {
            out.write_u16(expression.size(size) as u16)?;
            expression.write_bytes(size, out)?;
        }
    }
    pair(out, [Address::Constant(0); 2]).map(|()| offset)
}

fn write_new<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    base: Option<Address>,
    encoding: Encoding,
    mut table: Option<&mut AddressTable>,
    out: &mut Recorder,
) -> Result<usize> {
    let (size, mut entries) = (encoding.address_size, entries.peekable());
    if out.len() == 0 {
        // The length, the version, two sizes, and an empty table of offsets.
        out.write_u32(0)?;
        out.write_u16(encoding.version)?;
        out.write(&[size, 0, 0, 0, 0, 0])?;
    }
    // The two kinds of list number the entries with plain addresses differently.
    let [base_address, start_end] = match (&table, entries.peek().is_some_and(|first| first.1.is_some())) {
        (Some(_), _) => [DW_RLE_base_addressx.0, DW_RLE_startx_endx.0],
        (None, true) => [DW_LLE_base_address.0, DW_LLE_start_end.0],
        (None, false) => [DW_RLE_base_address.0, DW_RLE_start_end.0],
    };
    let address = |out: &mut Recorder, table: &mut Option<&mut AddressTable>, address| match table {
        Some(table) => out.write_uleb128(table.index(address)),
        None => out.write_address(address, size),
    };
    let offset = out.len();
    if let Some(base) = base {
        out.write_u8(base_address)?;
        address(out, &mut table, base)?;
    }
    for (range, expression) in entries {
        if let Some(start) = base.and_then(|base| distance(base, range.begin)) {
            out.write_u8(DW_RLE_offset_pair.0)?;
            out.write_uleb128(start)?;
            out.write_uleb128(start + range.length().unwrap_or(0))?;
        } else if let Some(length) = range.length().filter(|_| table.is_some()) {
            out.write_u8(DW_RLE_startx_length.0)?;
            address(out, &mut table, range.begin)?;
            out.write_uleb128(length)?;
        } else {
            out.write_u8(start_end)?;
            [range.begin, range.end].into_iter().try_for_each(|end| address(out, &mut table, end))?;
        }
        match (expression, &mut table) {
            (Some(expression), Some(table)) => expression.indexed(table).write(size, out)?,
            (Some(expression), None) => expression.write(size, out)?,
            (None, _) => {}
        }
    }
    out.write_u8(DW_RLE_end_of_list.0)?;
    out.write_udata_at(0, out.len() as u64 - 4, 4).map(|()| offset)
}
