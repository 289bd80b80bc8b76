//! The DWARF sections, and what all units share in them: strings, abbreviations and lists.
//!
//! With split DWARF, the entries go to sections that need no relocations and stay out of the link. A skeleton unit, the
//! lines and a table of addresses remain in the object.

use std::hash::BuildHasher;

use gimli::constants::*;
use gimli::write::{DebugLine, DebugLineStrOffsets, DebugStrOffsets, LineProgram, Result, Writer};
use gimli::{Encoding, SectionId};
use irkit_emit::dwarf::Recorder;
use irkit_ir::Symbol;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::{self, AddressTable};
use super::expression::Expression;
use super::lists::{self, Range};
use super::tree::{Abbreviations, Attribute, Tree, UnitKind};

const IN_MEMORY: &str = "writing to memory cannot fail";

/// The sections that one file's units refer to.
struct Part {
    info: Recorder,
    abbrev: Recorder,
    strings: Recorder,
    ranges: Recorder,
    locations: Recorder,
    string_numbers: FxHashMap<Symbol, u32>,
    abbreviations: Abbreviations,
}

/// What a split unit has beside those.
struct Split {
    part: Part,
    name: Symbol,
    addresses: AddressTable,
    string_offsets: Vec<u32>,
}

pub struct Sections {
    pub encoding: Encoding,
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

    fn into_sections(mut self, encoding: Encoding) -> Result<[(SectionId, Recorder); 5]> {
        use SectionId::*;
        self.abbrev.write_u8(0)?;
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

impl Sections {
    /// `split_name` is that of the file which will hold the split sections.
    pub fn new(encoding: Encoding, big_endian: bool, split_name: Option<Symbol>, has_aranges: bool) -> Sections {
        let empty = Recorder::new(if big_endian { gimli::RunTimeEndian::Big } else { gimli::RunTimeEndian::Little });
        let split = split_name.map(|name| Split {
            part: Part::new(&empty),
            name,
            addresses: AddressTable::default(),
            string_offsets: Vec::new(),
        });
        Sections {
            encoding,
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

    pub fn ranges(&mut self, ranges: &[Range]) -> Attribute {
        let (encoding, (part, table)) = (self.encoding, self.for_entries());
        Attribute::Offset(
            lists::write(ranges.iter().map(|&range| (range, None)), encoding, table, &mut part.ranges)
                .expect(IN_MEMORY),
        )
    }

    pub fn locations<'a>(&mut self, entries: impl Iterator<Item = (Range, &'a Expression)> + Clone) -> Attribute {
        let (encoding, (part, table)) = (self.encoding, self.for_entries());
        let entries = entries.map(|(range, expression)| (range, Some(expression)));
        Attribute::Offset(lists::write(entries, encoding, table, &mut part.locations).expect(IN_MEMORY))
    }

    /// `code` is that of all the unit's functions, and `folder` is where it was compiled.
    pub fn add_unit(&mut self, mut tree: Tree, lines: &LineProgram, code: &[Range], folder: Symbol) -> Result<()> {
        let (Sections { encoding, main, split, .. }, mut kind) = (&mut *self, UnitKind::Whole);
        if let Some(Split { part, name, addresses, .. }) = split {
            let seed = FxBuildHasher.hash_one((part.strings.bytes.slice(), name.as_bytes()));
            let id = tree.write(
                *encoding,
                UnitKind::Split(seed),
                Some(addresses),
                &mut part.info,
                &mut part.abbreviations,
                &mut part.abbrev,
            )?;
            (tree, kind) = (Tree::new(DW_TAG_skeleton_unit), UnitKind::Skeleton(id));
            tree.set(tree.root, DW_AT_dwo_name, main.text(*name, None));
            tree.set(tree.root, DW_AT_comp_dir, main.text(folder, None));
            tree.set(tree.root, DW_AT_addr_base, Attribute::Offset(addresses::HEADER_SIZE));
        }
        if !code.is_empty() {
            // All ranges are absolute, so the unit's base address is zero.
            tree.set(tree.root, DW_AT_low_pc, Attribute::Address(gimli::write::Address::Constant(0)));
            let offset = lists::write(code.iter().map(|&range| (range, None)), *encoding, None, &mut main.ranges)?;
            tree.set(tree.root, DW_AT_ranges, Attribute::Offset(offset));
        }
        let offset =
            lines.write(&mut self.lines, self.encoding, &DebugLineStrOffsets::none(), &DebugStrOffsets::none())?;
        tree.set(tree.root, DW_AT_stmt_list, Attribute::Offset(offset.0));
        self.add_aranges(code)?;
        let Part { info, abbreviations, abbrev, .. } = &mut self.main;
        tree.write(self.encoding, kind, None, info, abbreviations, abbrev).map(drop)
    }

    fn add_aranges(&mut self, code: &[Range]) -> Result<()> {
        let (Some(out), size) = (self.aranges.as_mut().filter(|_| !code.is_empty()), self.encoding.address_size) else {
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
        let (mut main, mut apart) = (Vec::from(self.main.into_sections(self.encoding)?), Vec::new());
        let empty = Recorder::new(self.lines.0.endian());
        main.push((SectionId::DebugLine, self.lines.0));
        main.extend(self.aranges.map(|aranges| (SectionId::DebugAranges, aranges)));
        if let Some(Split { part, addresses, string_offsets, .. }) = self.split {
            let (mut table, mut offsets) = (empty.clone(), empty);
            addresses.write(self.encoding, &mut table)?;
            main.push((SectionId::DebugAddr, table));
            offsets.write_u32(4 + 4 * string_offsets.len() as u32)?;
            [self.encoding.version, 0].into_iter().try_for_each(|half| offsets.write_u16(half))?;
            string_offsets.into_iter().try_for_each(|offset| offsets.write_u32(offset))?;
            apart.extend(part.into_sections(self.encoding)?.into_iter().chain([(SectionId::DebugStrOffsets, offsets)]));
        }
        Ok([main, apart])
    }
}
