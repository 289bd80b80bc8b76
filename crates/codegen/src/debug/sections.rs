//! The DWARF sections, and what all units share in them: strings, abbreviations and lists.
//!
//! With split DWARF, the entries go to sections that need no relocations and stay out of the link. A skeleton unit, the
//! lines and a table of addresses remain in the object.

use std::hash::BuildHasher;

use gimli::constants::*;
use gimli::write::{Address, DebugLine, Result, Writer};
use gimli::{Encoding, SectionId};
use irkit_emit::dwarf::Recorder;
use irkit_ir::Symbol;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::{self, AddressTable};
use super::draft::{Draft, Format, Hole, IN_MEMORY, ListKind, Pieces, Shape, write_number};
use super::lines::Lines;
use super::lists::{self, Range};
use super::tree::{Abbreviations, Attribute, Tree, UnitKind, abbreviation, section_of};

/// The sections that one file's units refer to.
struct Part {
    info: Recorder,
    abbrev: Recorder,
    strings: Recorder,
    ranges: Recorder,
    locations: Recorder,
    string_numbers: FxHashMap<Symbol, u32>,
    abbreviations: Abbreviations,
    shapes: FxHashMap<Shape, u64>,
}

/// What a split unit has beside those.
struct Split {
    part: Part,
    name: Symbol,
    addresses: AddressTable,
    string_offsets: Vec<u32>,
}

pub struct Sections {
    pub format: Format,
    main: Part,
    split: Option<Split>,
    lines: DebugLine<Recorder>,
    /// `None` if no table of each unit's addresses is wanted.
    aranges: Option<Recorder>,
}

impl Part {
    fn new(empty: &Recorder) -> Part {
        let [info, abbrev, strings, ranges, locations] = std::array::from_fn(|_| empty.clone());
        Part {
            info,
            abbrev,
            strings,
            ranges,
            locations,
            string_numbers: FxHashMap::default(),
            abbreviations: Abbreviations::default(),
            shapes: FxHashMap::default(),
        }
    }

    /// A string up to its first zero, where DWARF ends it. With a list of offsets, it is named by its index there.
    fn text(&mut self, text: Symbol, offsets: Option<&mut Vec<u32>>) -> Attribute {
        let (bytes, out, is_indexed) = (text.as_bytes(), &mut self.strings, offsets.is_some());
        let until_zero = || memchr::memchr(0, bytes).map_or(bytes, |end| &bytes[..end]);
        // No longer than an offset into the table, and it needs no relocation.
        if bytes.len() < 4 {
            return Attribute::ShortText(std::array::from_fn(|index| *until_zero().get(index).unwrap_or(&0)));
        }
        let number = *self.string_numbers.entry(text).or_insert_with(|| {
            let offset = out.len() as u32;
            out.write(until_zero()).and_then(|()| out.write_u8(0)).expect(IN_MEMORY);
            offsets.map_or(offset, |offsets| {
                offsets.push(offset);
                offsets.len() as u32 - 1
            })
        });
        if is_indexed { Attribute::TextIndex(number) } else { Attribute::Text(number) }
    }

    /// Copies a list out of a draft, and returns its offset.
    fn add_list(
        &mut self,
        kind: ListKind,
        pieces: &mut Pieces,
        mut table: Option<&mut AddressTable>,
        address: impl Fn(u32, u32) -> Address,
    ) -> Result<usize> {
        let (out, encoding) = (
            if let ListKind::Ranges = kind { &mut self.ranges } else { &mut self.locations },
            pieces.draft.format.encoding,
        );
        if out.len() == 0 && encoding.version >= 5 {
            // The length, the version, two sizes, and an empty table of offsets.
            out.write_u32(0)?;
            out.write_u16(encoding.version)?;
            out.write(&[encoding.address_size, 0, 0, 0, 0, 0])?;
        }
        let offset = out.len();
        while let Some(hole) = pieces.copy_to_hole(out).filter(|hole| !matches!(hole, Hole::End)) {
            fill_addresses(hole, pieces.draft, table.as_deref_mut(), &address, out)?;
        }
        Ok(offset)
    }

    fn into_sections(mut self, encoding: Encoding) -> Result<[(SectionId, Recorder); 5]> {
        use SectionId::*;
        self.abbrev.write_u8(0)?;
        for lists in
            [&mut self.ranges, &mut self.locations].into_iter().filter(|lists| lists.len() > 0 && encoding.version >= 5)
        {
            lists.write_u32_at(0, lists.len() as u32 - 4)?;
        }
        let (ranges, locations) =
            if encoding.version < 5 { (DebugRanges, DebugLoc) } else { (DebugRngLists, DebugLocLists) };
        Ok([
            (DebugAbbrev, self.abbrev),
            (DebugStr, self.strings),
            (ranges, self.ranges),
            (locations, self.locations),
            (DebugInfo, self.info),
        ])
    }
}

/// Fills a hole that is an address or an expression. With a table, addresses are its indices.
#[inline]
fn fill_addresses(
    hole: Hole,
    draft: &Draft,
    table: Option<&mut AddressTable>,
    address: impl Fn(u32, u32) -> Address,
    out: &mut Recorder,
) -> Result<()> {
    let size = draft.format.encoding.address_size;
    match (hole, table) {
        (Hole::Address { symbol, addend }, Some(table)) => write_number(out, table.index(address(symbol, addend))),
        (Hole::Address { symbol, addend }, None) => out.write_address(address(symbol, addend), size),
        (Hole::Expression { number, .. }, Some(table)) => {
            draft.expressions[number as usize].indexed(table).write(size, out)
        }
        (Hole::Expression { number, is_counted: true }, None) => draft.expressions[number as usize].write(size, out),
        (Hole::Expression { number, .. }, None) => draft.expressions[number as usize].write_bytes(size, out),
        _ => unreachable!("other holes are the unit's to fill"),
    }
}

impl Sections {
    /// `split_name` is that of the file which will hold the split sections.
    pub fn new(format: Format, split_name: Option<Symbol>, has_aranges: bool) -> Sections {
        let empty = format.section();
        let split = split_name.map(|name| Split {
            part: Part::new(&empty),
            name,
            addresses: AddressTable::default(),
            string_offsets: Vec::new(),
        });
        Sections {
            format,
            main: Part::new(&empty),
            split,
            aranges: has_aranges.then(|| empty.clone()),
            lines: empty.into(),
        }
    }

    pub fn text(&mut self, text: Symbol) -> Attribute {
        match &mut self.split {
            Some(split) => split.part.text(text, Some(&mut split.string_offsets)),
            None => self.main.text(text, None),
        }
    }

    fn for_entries(&mut self) -> (&mut Part, Option<&mut AddressTable>) {
        self.split.as_mut().map_or((&mut self.main, None), |split| (&mut split.part, Some(&mut split.addresses)))
    }

    /// Fills a hole of a draft that needs nothing of the unit. For a list, that takes its pieces.
    #[inline]
    pub fn fill(
        &mut self,
        hole: Hole,
        pieces: &mut Pieces,
        address: impl Fn(u32, u32) -> Address,
        out: &mut Recorder,
    ) -> Result<()> {
        let format = self.format;
        match hole {
            Hole::Shape(shape) => {
                let Part { shapes, abbreviations, abbrev, .. } = self.for_entries().0;
                let code = || abbreviation(&shape.numbers(format), abbreviations, abbrev).expect(IN_MEMORY);
                write_number(out, *shapes.entry(shape).or_insert_with(code))
            }
            Hole::Text(text) => match self.text(text) {
                Attribute::Text(offset) => out.write_offset(offset as usize, SectionId::DebugStr, 4),
                Attribute::TextIndex(index) => write_number(out, index.into()),
                _ => unreachable!("a draft holds a short text itself"),
            },
            Hole::List(kind) => {
                let (part, table) = self.for_entries();
                let offset = part.add_list(kind, pieces, table, address)?;
                let name = if let ListKind::Ranges = kind { DW_AT_ranges } else { DW_AT_location };
                match format.is_split {
                    true => out.write_u32(offset as u32),
                    false => out.write_offset(offset, section_of(name, format.encoding.version), 4),
                }
            }
            _ => fill_addresses(hole, pieces.draft, self.for_entries().1, address, out),
        }
    }

    /// `code` is that of all the unit's functions, and `folder` is where it was compiled.
    pub fn add_unit(&mut self, mut tree: Tree, lines: &Lines, code: &[Range], folder: Symbol) -> Result<()> {
        let (format, Sections { main, split, .. }, mut kind) = (self.format, &mut *self, UnitKind::Whole);
        if let Some(Split { part, name, addresses, .. }) = split {
            let seed = FxBuildHasher.hash_one((part.strings.bytes.slice(), name.as_bytes()));
            let id = tree.write(
                format.encoding,
                UnitKind::Split(seed),
                Some(addresses),
                &mut part.info,
                &mut part.abbreviations,
                &mut part.abbrev,
            )?;
            (tree, kind) = (Tree::new(DW_TAG_skeleton_unit, format.section()), UnitKind::Skeleton(id));
            tree.set(tree.root, DW_AT_dwo_name, main.text(*name, None));
            tree.set(tree.root, DW_AT_comp_dir, main.text(folder, None));
            tree.set(tree.root, DW_AT_addr_base, Attribute::Offset(addresses::HEADER_SIZE));
        }
        if !code.is_empty() {
            // All ranges are absolute, so the unit's base address is zero.
            tree.set(tree.root, DW_AT_low_pc, Attribute::Address(Address::Constant(0)));
            let mut list = Draft::new(Format { is_split: false, ..format }, 0, 0);
            lists::draft(ListKind::Ranges, code.iter().map(|&range| (range, None)), &mut list);
            let mut pieces = list.pieces();
            pieces.copy_to_hole(&mut main.ranges);
            let address = |symbol, addend: u32| Address::Symbol { symbol: symbol as usize, addend: addend.into() };
            let offset = main.add_list(ListKind::Ranges, &mut pieces, None, address)?;
            tree.set(tree.root, DW_AT_ranges, Attribute::Offset(offset));
        }
        tree.set(tree.root, DW_AT_stmt_list, Attribute::Offset(lines.write(&mut self.lines)?));
        self.add_aranges(code)?;
        let Part { info, abbreviations, abbrev, .. } = &mut self.main;
        tree.write(self.format.encoding, kind, None, info, abbreviations, abbrev).map(drop)
    }

    fn add_aranges(&mut self, code: &[Range]) -> Result<()> {
        let (Some(out), size) = (self.aranges.as_mut().filter(|_| !code.is_empty()), self.format.encoding.address_size)
        else {
            return Ok(());
        };
        // The header is padded to the size of two addresses.
        out.write_u32(12 + 2 * u32::from(size) * (code.len() as u32 + 1))?;
        out.write_u16(2)?;
        out.write_offset(self.main.info.len(), SectionId::DebugInfo, 4)?;
        out.write(&[size, 0, 0, 0, 0, 0])?;
        for range in code {
            out.write_address(range.begin, size)?;
            out.write_distance(range.begin, range.end, size)?;
        }
        out.write(&[0; 16][..2 * usize::from(size)])
    }

    /// The sections of the object, and the split ones.
    pub fn finish(self) -> Result<[Vec<(SectionId, Recorder)>; 2]> {
        let (mut main, mut apart) = (Vec::from(self.main.into_sections(self.format.encoding)?), Vec::new());
        let empty = self.format.section();
        main.push((SectionId::DebugLine, self.lines.0));
        main.extend(self.aranges.map(|aranges| (SectionId::DebugAranges, aranges)));
        if let Some(Split { part, addresses, string_offsets, .. }) = self.split {
            let (mut table, mut offsets) = (empty.clone(), empty);
            addresses.write(self.format.encoding, &mut table)?;
            main.push((SectionId::DebugAddr, table));
            offsets.write_u32(4 + 4 * string_offsets.len() as u32)?;
            [self.format.encoding.version, 0].into_iter().try_for_each(|half| offsets.write_u16(half))?;
            string_offsets.into_iter().try_for_each(|offset| offsets.write_u32(offset))?;
            apart.extend(
                part.into_sections(self.format.encoding)?.into_iter().chain([(SectionId::DebugStrOffsets, offsets)]),
            );
        }
        Ok([main, apart])
    }
}
