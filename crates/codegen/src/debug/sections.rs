//! The DWARF sections, and what all units share in them: strings, abbreviations and lists of ranges.

use gimli::Encoding;
use gimli::constants::*;
use gimli::write::{Address, DebugLineStrOffsets, DebugStrOffsets, LineProgram, Result, Writer};
use irkit_emit::dwarf::Recorder;
use irkit_ir::Symbol;
use rustc_hash::FxHashMap;

use super::tree::{Abbreviations, Attribute, Tree};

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

pub struct Sections {
    pub encoding: Encoding,
    written: gimli::write::Sections<Recorder>,
    strings: FxHashMap<Symbol, u32>,
    abbreviations: Abbreviations,
}

impl Sections {
    pub fn new(encoding: Encoding, big_endian: bool) -> Sections {
        let endian = if big_endian { gimli::RunTimeEndian::Big } else { gimli::RunTimeEndian::Little };
        let written = gimli::write::Sections::new(Recorder::new(endian));
        Sections { encoding, written, strings: FxHashMap::default(), abbreviations: Abbreviations::default() }
    }

    /// A string up to its first zero, where DWARF ends it.
    pub fn text(&mut self, text: Symbol) -> Attribute {
        let (bytes, out) = (text.as_bytes(), &mut self.written.debug_str.0);
        let until_zero = || memchr::memchr(0, bytes).map_or(bytes, |end| &bytes[..end]);
        // No longer than an offset into the table, and it needs no relocation.
        if bytes.len() < 4 {
            return Attribute::ShortText(std::array::from_fn(|index| *until_zero().get(index).unwrap_or(&0)));
        }
        Attribute::Text(*self.strings.entry(text).or_insert_with(|| {
            let offset = out.len() as u32;
            out.write(until_zero()).and_then(|()| out.write_u8(0)).expect("writing to memory cannot fail");
            offset
        }))
    }

    /// The ranges count from the first where they can, which needs only one relocation.
    pub fn ranges(&mut self, ranges: &[Range]) -> Attribute {
        let base = ranges.first().map(|first| first.begin).filter(|&base| {
            ranges.iter().all(|range| distance(base, range.begin).and(range.length()).is_some_and(|length| length > 0))
        });
        let offset =
            if self.encoding.version < 5 { self.old_ranges(ranges, base) } else { self.new_ranges(ranges, base) };
        Attribute::Offset(offset.expect("writing to memory cannot fail"))
    }

    fn old_ranges(&mut self, ranges: &[Range], base: Option<Address>) -> Result<usize> {
        let (out, size) = (&mut self.written.debug_ranges.0, self.encoding.address_size);
        let offset = out.len();
        let counted = |address| base.and_then(|base| distance(base, address)).map_or(address, Address::Constant);
        let head = base.map(|base| [Address::Constant(u64::MAX >> (64 - 8 * size)), base]);
        let pairs = ranges.iter().map(|range| [counted(range.begin), counted(range.end)]);
        let mut addresses = head.into_iter().chain(pairs).chain([[Address::Constant(0); 2]]).flatten();
        addresses.try_for_each(|address| out.write_address(address, size)).map(|()| offset)
    }

    fn new_ranges(&mut self, ranges: &[Range], base: Option<Address>) -> Result<usize> {
        let (out, size) = (&mut self.written.debug_rnglists.0, self.encoding.address_size);
        if out.len() == 0 {
            // The length, the version, two sizes, and an empty table of offsets.
            out.write_u32(0)?;
            out.write_u16(self.encoding.version)?;
            out.write(&[size, 0, 0, 0, 0, 0])?;
        }
        let offset = out.len();
        if let Some(base) = base {
            out.write_u8(DW_RLE_base_address.0)?;
            out.write_address(base, size)?;
        }
        for range in ranges {
            if let Some(start) = base.and_then(|base| distance(base, range.begin)) {
                out.write_u8(DW_RLE_offset_pair.0)?;
                out.write_uleb128(start)?;
                out.write_uleb128(start + range.length().unwrap_or(0))?;
                continue;
            }
            out.write_u8(if range.length().is_some() { DW_RLE_start_length } else { DW_RLE_start_end }.0)?;
            out.write_address(range.begin, size)?;
            match range.length() {
                Some(length) => out.write_uleb128(length)?,
                None => out.write_address(range.end, size)?,
            }
        }
        out.write_u8(DW_RLE_end_of_list.0)?;
        out.write_udata_at(0, out.len() as u64 - 4, 4).map(|()| offset)
    }

    pub fn add_unit(&mut self, mut tree: Tree, lines: &LineProgram) -> Result<()> {
        let Sections { encoding, written, abbreviations, .. } = self;
        let offset =
            lines.write(&mut written.debug_line, *encoding, &DebugLineStrOffsets::none(), &DebugStrOffsets::none())?;
        tree.set(tree.root, DW_AT_stmt_list, Attribute::Offset(offset.0));
        tree.write(*encoding, &mut written.debug_info.0, abbreviations, &mut written.debug_abbrev.0)
    }

    pub fn finish(mut self) -> Result<gimli::write::Sections<Recorder>> {
        self.written.debug_abbrev.write_u8(0).map(|()| self.written)
    }
}
