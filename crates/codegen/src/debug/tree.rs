//! The entries of one DWARF unit, in flat arrays, and their encoding in one pass.
//!
//! A C++ or Rust module has several entries for each instruction. `gimli`'s own tree, with two allocations for each and
//! two passes to write them, took longer than compiling the code.

use std::hash::BuildHasher;

use gimli::constants::*;
use gimli::write::{Address, Result, Writer};
use gimli::{Encoding, SectionId};
use irkit_emit::dwarf::Recorder;
use irkit_ir::entity;
use irkit_ir::entity::Table;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::addresses::AddressTable;
use super::draft::{append, write_number};
use super::expression::Expression;

entity! {
    pub struct Entry;
}

entity! {
    struct Link;
}

pub enum Attribute {
    Flag,
    Unsigned(u64),
    Signed(i64),
    /// A string of at most three bytes, with zeros after it.
    ShortText([u8; 4]),
    /// An offset into the strings.
    Text(u32),
    /// An index into the offsets of the strings.
    TextIndex(u32),
    /// An offset into the section that the attribute's name implies.
    Offset(usize),
    Entry(Entry),
    Address(Address),
    Expression(Expression),
    Block(Expression),
}

#[derive(Clone, Copy, PartialEq)]
pub enum UnitKind {
    Whole,
    /// With what tells it from a unit whose entries differ only in their strings.
    Split(u64),
    /// With the number that its split unit has.
    Skeleton(u64),
}

#[derive(Clone, Copy)]
struct EntryData {
    tag: DwTag,
    attributes: Option<Link>,
    /// The first and the last.
    children: Option<(Entry, Entry)>,
    next: Option<Entry>,
    /// The bytes of [`Encoded`] that are children too, and come first.
    encoded: [u32; 2],
}

#[derive(Clone, Copy)]
struct LinkData {
    name: DwAt,
    form: DwForm,
    next: Option<Link>,
    /// Or the index of an address or an expression.
    value: u64,
}

/// Entries that were drafted and are bytes by now, except that their own place is open. All lists are by offset.
pub struct Encoded {
    pub bytes: Recorder,
    /// Words that will hold the offset of an entry.
    references: Vec<(u32, Entry)>,
    /// The entries among the bytes that others can refer to.
    marks: Vec<(u32, Entry)>,
}

impl Encoded {
    #[inline]
    pub fn refer(&mut self, target: Entry) -> Result<()> {
        self.references.push((self.bytes.len() as u32, target));
        self.bytes.write(&[0; 4])
    }
}

pub struct Tree {
    pub root: Entry,
    pub encoded: Encoded,
    entries: Table<Entry, EntryData>,
    links: Table<Link, LinkData>,
    addresses: Vec<Address>,
    expressions: Vec<Expression>,
}

/// The codes of the abbreviations, by their tags, names and forms. All units share them.
pub type Abbreviations = FxHashMap<Box<[u16]>, u64>;

fn add_to<T>(all: &mut Vec<T>, one: T) -> u64 {
    all.push(one);
    all.len() as u64 - 1
}

impl Tree {
    pub fn new(tag: DwTag, empty: Recorder) -> Tree {
        let encoded = Encoded { bytes: empty, references: Vec::new(), marks: Vec::new() };
        let mut entries = Table::default();
        let root = entries.push(EntryData { tag, attributes: None, children: None, next: None, encoded: [0; 2] });
        Tree { root, encoded, entries, links: Table::default(), addresses: Vec::new(), expressions: Vec::new() }
    }

    pub fn add(&mut self, parent: Entry, tag: DwTag) -> Entry {
        let entry = self.entries.push(EntryData { tag, attributes: None, children: None, next: None, encoded: [0; 2] });
        let (first, last) = self.entries[parent].children.unzip();
        self.entries[parent].children = Some((first.unwrap_or(entry), entry));
        if let Some(last) = last {
            self.entries[last].next = Some(entry);
        }
        entry
    }

    /// An entry that stands for the next encoded one.
    pub fn mark(&mut self) -> Entry {
        let entry = self.entries.push(EntryData {
            tag: DW_TAG_null,
            attributes: None,
            children: None,
            next: None,
            encoded: [0; 2],
        });
        self.encoded.marks.push((self.encoded.bytes.len() as u32, entry));
        entry
    }

    /// Makes all that was encoded since an offset the first children of an entry.
    pub fn adopt(&mut self, parent: Entry, start: usize) {
        self.entries[parent].encoded = [start as u32, self.encoded.bytes.len() as u32];
    }

    /// Adds an attribute, or replaces the one of its name.
    #[inline]
    pub fn set(&mut self, entry: Entry, name: DwAt, attribute: Attribute) {
        let (form, value) = match attribute {
            Attribute::Flag => (DW_FORM_flag_present, 0),
            Attribute::Unsigned(number) => (DW_FORM_udata, number),
            Attribute::Signed(number) => (DW_FORM_sdata, number as u64),
            Attribute::ShortText(bytes) => (DW_FORM_string, u32::from_le_bytes(bytes).into()),
            Attribute::Text(offset) => (DW_FORM_strp, offset.into()),
            Attribute::TextIndex(index) => (DW_FORM_strx, index.into()),
            Attribute::Offset(offset) => (DW_FORM_sec_offset, offset as u64),
            Attribute::Entry(target) => (DW_FORM_ref4, target.index() as u64),
            Attribute::Address(address) => (DW_FORM_addr, add_to(&mut self.addresses, address)),
            Attribute::Expression(expression) => (DW_FORM_exprloc, add_to(&mut self.expressions, expression)),
            Attribute::Block(bytes) => (DW_FORM_block, add_to(&mut self.expressions, bytes)),
        };
        self.link(entry, LinkData { name, form, next: None, value });
    }

    fn link(&mut self, entry: Entry, new: LinkData) {
        let (mut last, mut cursor) = (None, self.entries[entry].attributes);
        while let Some(link) = cursor {
            let old = &mut self.links[link];
            if old.name == new.name {
                return *old = LinkData { next: old.next, ..new };
            }
            (last, cursor) = (cursor, old.next);
        }
        let link = Some(self.links.push(new));
        match last {
            Some(last) => self.links[last].next = link,
            None => self.entries[entry].attributes = link,
        }
    }

    fn attributes(&self, entry: &EntryData) -> impl Iterator<Item = &LinkData> {
        let at = |link: Option<Link>| link.map(|link| &self.links[link]);
        std::iter::successors(at(entry.attributes), move |link| at(link.next))
    }

    fn write_value(
        &self,
        link: &LinkData,
        encoding: Encoding,
        table: Option<&mut AddressTable>,
        out: &mut Recorder,
    ) -> Result<()> {
        let (LinkData { name, form, value, .. }, size) = (*link, encoding.address_size);
        match (form, table) {
            _ if form == DW_FORM_udata || form == DW_FORM_strx => write_number(out, value),
            _ if form == DW_FORM_strp => out.write_offset(value as usize, SectionId::DebugStr, 4),
            _ if form == DW_FORM_ref4 => out.write_u32(0),
            _ if form == DW_FORM_flag_present => Ok(()),
            _ if form == DW_FORM_sdata => out.write_sleb128(value as i64),
            _ if form == DW_FORM_string => out.write(&value.to_le_bytes()[..9 - value.leading_zeros() as usize / 8]),
            (_, Some(table)) if form == DW_FORM_addr => out.write_uleb128(table.index(self.addresses[value as usize])),
            (_, Some(_)) if form == DW_FORM_sec_offset => out.write_u32(value as u32),
            (_, Some(table)) => self.expressions[value as usize].indexed(table).write(size, out),
            _ if form == DW_FORM_addr => out.write_address(self.addresses[value as usize], size),
            _ if form == DW_FORM_sec_offset => out.write_offset(value as usize, section_of(name, encoding.version), 4),
            _ => self.expressions[value as usize].write(size, out),
        }
    }

    fn write_header(encoding: Encoding, kind: UnitKind, out: &mut Recorder) -> Result<()> {
        out.write_u32(0)?;
        out.write_u16(encoding.version)?;
        let (code, id) = match kind {
            UnitKind::Whole => (DW_UT_compile, None),
            UnitKind::Split(_) => (DW_UT_split_compile, Some(0)),
            UnitKind::Skeleton(id) => (DW_UT_skeleton, Some(id)),
        };
        if encoding.version >= 5 {
            out.write(&[code.0, encoding.address_size])?;
        }
        if matches!(kind, UnitKind::Split(_)) {
            out.write_u32(0)
        } else {
            out.write_offset(0, SectionId::DebugAbbrev, 4)
        }?;
        if encoding.version < 5 {
            out.write_u8(encoding.address_size)
        } else {
            id.map_or(Ok(()), |id| out.write_u64(id))
        }
    }

    /// Appends the unit to `out`, and the abbreviations that are new to `table`. Returns the number of a split unit.
    pub fn write(
        &self,
        encoding: Encoding,
        kind: UnitKind,
        mut addresses: Option<&mut AddressTable>,
        out: &mut Recorder,
        known: &mut Abbreviations,
        table: &mut Recorder,
    ) -> Result<u64> {
        let start = out.len();
        Tree::write_header(encoding, kind, out)?;
        let header_end = out.len();
        let form = |link: &LinkData| {
            if link.form == DW_FORM_addr && matches!(kind, UnitKind::Split(_)) { DW_FORM_addrx } else { link.form }
        };
        let (mut offsets, mut references) = (Table::filled(self.entries.len(), 0u32), Vec::new());
        // Each level's next entry.
        let (mut path, mut shape) = (vec![Some(self.root)], Vec::new());
        while let Some(next) = path.pop() {
            let Some(entry) = next else {
                out.write(&[0][..usize::from(!path.is_empty())])?;
                continue;
            };
            let data = &self.entries[entry];
            path.push(data.next);
            let ([first, end], has_children) =
                (data.encoded, data.children.is_some() || data.encoded[0] < data.encoded[1]);
            path.extend(has_children.then_some(data.children.map(|children| children.0)));
            shape.clear();
            shape.extend([data.tag.0, has_children.into()]);
            self.attributes(data).for_each(|link| shape.extend([link.name.0, form(link).0]));
            offsets[entry] = (out.len() - start) as u32;
            write_number(out, abbreviation(&shape, known, table)?)?;
            for link in self.attributes(data) {
                if link.form == DW_FORM_ref4 {
                    references.push((out.len() as u32, Entry::new(link.value as usize)));
                }
                self.write_value(link, encoding, addresses.as_deref_mut(), out)?;
            }
            if first < end {
                let here = out.len() as u32;
                references.extend(moved(&self.encoded.references, data.encoded, here));
                moved(&self.encoded.marks, data.encoded, here - start as u32).for_each(|(at, mark)| offsets[mark] = at);
                append(out, &self.encoded.bytes, first as usize..end as usize)?;
            }
        }
        references.into_iter().try_for_each(|(at, target)| out.write_u32_at(at as usize, offsets[target]))?;
        out.write_udata_at(start, (out.len() - start - 4) as u64, 4)?;
        let UnitKind::Split(seed) = kind else { return Ok(0) };
        let id = FxBuildHasher.hash_one((out.bytes.slice(), seed));
        out.write_u64_at(header_end - 8, id).map(|()| id)
    }
}

/// Those of a list that are among some bytes, once these are at another offset.
fn moved(all: &[(u32, Entry)], [first, end]: [u32; 2], to: u32) -> impl Iterator<Item = (u32, Entry)> {
    let within = all[all.partition_point(|item| item.0 < first)..].iter().take_while(move |item| item.0 < end);
    within.map(move |&(at, entry)| (at - first + to, entry))
}

/// The section that an attribute's offset is into.
pub fn section_of(name: DwAt, version: u16) -> SectionId {
    let choices = [
        (DW_AT_ranges, if version < 5 { SectionId::DebugRanges } else { SectionId::DebugRngLists }),
        (DW_AT_location, if version < 5 { SectionId::DebugLoc } else { SectionId::DebugLocLists }),
        (DW_AT_addr_base, SectionId::DebugAddr),
    ];
    choices.iter().find(|choice| choice.0 == name).map_or(SectionId::DebugLine, |choice| choice.1)
}

pub fn abbreviation(shape: &[u16], known: &mut Abbreviations, table: &mut Recorder) -> Result<u64> {
    if let Some(&code) = known.get(shape) {
        return Ok(code);
    }
    let code = known.len() as u64 + 1;
    known.insert(shape.into(), code);
    let numbers = shape.iter().map(|&number| number.into());
    [code].into_iter().chain(numbers).chain([0, 0]).try_for_each(|number| table.write_uleb128(number))?;
    Ok(code)
}
