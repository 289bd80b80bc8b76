//! DWARF that a function's own thread writes, with holes for what only the whole module decides: the codes of
//! abbreviations, the places of strings and of other entries, the numbers of files, and symbols.
//!
//! A hole takes no room, and the join copies the bytes around it. So what fills it may have any length.

use gimli::constants::*;
use gimli::write::{Address, Writer};
use irkit_emit::dwarf::Recorder;
use irkit_ir::{GlobalId, Module, NodeId, Symbol};

use super::code_map::Edge;
use super::expression::Expression;
use crate::context::{FileType, Options};

pub const IN_MEMORY: &str = "writing to memory cannot fail";

/// What all of a module's debug information has in common.
#[derive(Clone, Copy)]
pub struct Format {
    pub encoding: gimli::Encoding,
    pub big_endian: bool,
    pub is_split: bool,
    pub is_text: bool,
}

impl Format {
    pub fn new(module: &Module, options: &Options, pointer_size: u8) -> Format {
        let asked =
            options.dwarf_version.map(u64::from).or(crate::context::settings::number_flag(module, "Dwarf Version"));
        let version = if options.split_dwarf_file.is_some() { 5 } else { asked.map_or(4, |number| number.clamp(4, 5)) };
        let encoding =
            gimli::Encoding { address_size: pointer_size, format: gimli::Format::Dwarf32, version: version as u16 };
        let is_text = options.file_type == FileType::Assembly;
        Format {
            encoding,
            big_endian: module.data_layout.big_endian,
            is_split: options.split_dwarf_file.is_some(),
            is_text,
        }
    }
    /// An empty one.
    pub fn section(self) -> Recorder {
        Recorder::new(if self.big_endian { gimli::RunTimeEndian::Big } else { gimli::RunTimeEndian::Little })
    }
    /// An address in a function that has no symbol yet. In an object it counts from the start. In text only the assembler
    /// knows distances, so each offset stands for a label of its own.
    pub fn address(self, edge: Edge) -> Address {
        let (offset, more) = (edge / 2, edge % 2);
        let (symbol, addend) = if self.is_text { (offset, more) } else { (0, offset + more) };
        Address::Symbol { symbol: symbol as usize, addend: addend.into() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    Variable,
    Parameter,
    Label,
    Block,
    InlinedCall,
    Call,
    Argument,
}

/// The attributes of the entries in a function, each with one form. An entry has them in this order.
#[derive(Clone, Copy)]
pub enum Key {
    Origin,
    ShortName,
    Name,
    File,
    Line,
    Artificial,
    Alignment,
    Type,
    CallFile,
    CallLine,
    CallColumn,
    Start,
    End,
    Length,
    Ranges,
    Location,
    Locations,
    ReturnAddress,
    TailCall,
    Callee,
    CallValue,
}

/// An abbreviation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub tag: Tag,
    pub has_children: bool,
    /// A bit for each [`Key`].
    keys: u32,
}

impl Shape {
    pub fn new(tag: Tag) -> Shape {
        Shape { tag, has_children: false, keys: 0 }
    }

    pub fn has(self, key: Key) -> bool {
        self.keys >> key as u32 & 1 == 1
    }

    #[inline]
    pub fn add(&mut self, key: Key) {
        debug_assert!(self.keys >> key as u32 == 0, "attributes are written in the order of their keys");
        self.keys |= 1 << key as u32;
    }

    /// For a variable that leaves all but its location to an abstract entry.
    pub fn with_origin(self) -> Shape {
        Shape { keys: self.keys & u32::MAX << Key::Location as u32 | 1 << Key::Origin as u32, ..self }
    }

    /// For a call whose target has no entry.
    pub fn without_callee(self) -> Shape {
        Shape { keys: self.keys & !(1 << Key::Callee as u32), has_children: false, ..self }
    }

    /// The tag, whether there are children, and the name and the form of each attribute. DWARF 4 has GNU's names for calls.
    pub fn numbers(self, format: Format) -> Vec<u16> {
        let is_old = usize::from(format.encoding.version < 5);
        let (text, address) =
            if format.is_split { (DW_FORM_strx, DW_FORM_addrx) } else { (DW_FORM_strp, DW_FORM_addr) };
        let tag = match self.tag {
            Tag::Variable => DW_TAG_variable,
            Tag::Parameter => DW_TAG_formal_parameter,
            Tag::Label => DW_TAG_label,
            Tag::Block => DW_TAG_lexical_block,
            Tag::InlinedCall => DW_TAG_inlined_subroutine,
            Tag::Call => [DW_TAG_call_site, DW_TAG_GNU_call_site][is_old],
            Tag::Argument => [DW_TAG_call_site_parameter, DW_TAG_GNU_call_site_parameter][is_old],
        };
        let rows = [
            (Key::Origin, DW_AT_abstract_origin, DW_FORM_ref4),
            (Key::ShortName, DW_AT_name, DW_FORM_string),
            (Key::Name, DW_AT_name, text),
            (Key::File, DW_AT_decl_file, DW_FORM_udata),
            (Key::Line, DW_AT_decl_line, DW_FORM_udata),
            (Key::Artificial, DW_AT_artificial, DW_FORM_flag_present),
            (Key::Alignment, DW_AT_alignment, DW_FORM_udata),
            (Key::Type, DW_AT_type, DW_FORM_ref4),
            (Key::CallFile, DW_AT_call_file, DW_FORM_udata),
            (Key::CallLine, DW_AT_call_line, DW_FORM_udata),
            (Key::CallColumn, DW_AT_call_column, DW_FORM_udata),
            (Key::Start, DW_AT_low_pc, address),
            (Key::End, DW_AT_high_pc, address),
            (Key::Length, DW_AT_high_pc, DW_FORM_udata),
            (Key::Ranges, DW_AT_ranges, DW_FORM_sec_offset),
            (Key::Location, DW_AT_location, DW_FORM_exprloc),
            (Key::Locations, DW_AT_location, DW_FORM_sec_offset),
            (Key::ReturnAddress, [DW_AT_call_return_pc, DW_AT_low_pc][is_old], address),
            (Key::TailCall, [DW_AT_call_tail_call, DW_AT_GNU_tail_call][is_old], DW_FORM_flag_present),
            (Key::Callee, [DW_AT_call_origin, DW_AT_abstract_origin][is_old], DW_FORM_ref4),
            (Key::CallValue, [DW_AT_call_value, DW_AT_GNU_call_site_value][is_old], DW_FORM_exprloc),
        ];
        let attributes = rows.into_iter().filter(|row| self.has(row.0)).flat_map(|row| [row.1.0, row.2.0]);
        [tag.0, self.has_children.into()].into_iter().chain(attributes).collect()
    }
}

#[derive(Clone, Copy)]
pub enum ListKind {
    Ranges,
    Locations,
}

#[derive(Clone, Copy)]
pub enum Hole {
    /// The code that starts an entry.
    Shape(Shape),
    /// The same for a variable that describes itself, up to the next [`Hole::End`]. If it `may_share` and its
    /// function is also inlined, an abstract entry takes the place of that part.
    Variable {
        node: NodeId,
        shape: Shape,
        may_share: bool,
    },
    /// The same for a call that names its target. If that has no entry, the call ends at its [`Hole::Callee`], and all up to
    /// the next [`Hole::End`] is left out: a debugger believes no argument of a call whose target it does not know.
    Call(GlobalId, Shape),
    Callee,
    End,
    /// A reference to the entry of a node.
    Entry(NodeId),
    Text(Symbol),
    File(Option<NodeId>),
    Address {
        symbol: u32,
        addend: u32,
    },
    /// One of the expressions that name globals, with its length before it or without.
    Expression {
        number: u32,
        is_counted: bool,
    },
    /// The offset of a list. All up to the next [`Hole::End`] goes to the section of such lists.
    List(ListKind),
}

pub struct Draft {
    pub format: Format,
    bytes: Vec<u8>,
    holes: Vec<(u32, Hole)>,
    pub expressions: Vec<Expression>,
}

impl Draft {
    pub fn new(format: Format, bytes: usize, holes: usize) -> Draft {
        Draft { format, bytes: Vec::with_capacity(bytes), holes: Vec::with_capacity(holes), expressions: Vec::new() }
    }

    /// Grows with all that is added.
    pub fn size(&self) -> usize {
        self.bytes.len() + self.holes.len()
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// As a LEB128.
    #[inline(always)]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn signed(&mut self, number: i64) {
        irkit_emit::leb128::signed(&mut self.bytes, number).expect(IN_MEMORY);
    }

    pub fn fixed(&mut self, number: u64, size: u8) {
        match self.format.big_endian {
            true => self.bytes(&number.to_be_bytes()[8 - usize::from(size)..]),
            false => self.bytes(&number.to_le_bytes()[..size.into()]),
        }
    }

    /// Returns its number.
    #[inline(always)]
    pub fn hole(&mut self, hole: Hole) -> usize {
        self.holes.push((self.bytes.len() as u32, hole));
        self.holes.len() - 1
    }

    /// For the hole that starts an entry, whose shape is known only afterwards.
    pub fn revise(&mut self, number: usize, hole: Hole) {
        self.holes[number].1 = hole;
    }

    #[inline]
    pub fn address(&mut self, address: Address) {
        match address {
            Address::Constant(number) => self.fixed(number, self.format.encoding.address_size),
            Address::Symbol { symbol, addend } => {
                _ = self.hole(Hole::Address { symbol: symbol as u32, addend: addend as u32 })
            }
        }
    }

    #[inline]
    pub fn expression(&mut self, expression: &Expression, is_counted: bool) {
        let Some(bytes) = expression.plain_bytes() else {
            self.hole(Hole::Expression { number: self.expressions.len() as u32, is_counted });
            return self.expressions.push(expression.clone());
        };
        if is_counted {
            self.number(bytes.len() as u64);
        }
        self.bytes(bytes);
    }

    /// The symbols of its addresses.
    pub fn symbols(&self) -> impl Iterator<Item = u32> {
        self.holes.iter().filter_map(|hole| if let Hole::Address { symbol, .. } = hole.1 { Some(symbol) } else { None })
    }

    pub fn pieces(&self) -> Pieces<'_> {
        Pieces { draft: self, holes: self.holes.iter(), copied: 0 }
    }
}

/// A place in a draft that is being copied.
pub struct Pieces<'a> {
    pub draft: &'a Draft,
    holes: std::slice::Iter<'a, (u32, Hole)>,
    copied: usize,
}

impl Pieces<'_> {
    /// Copies the bytes up to the next hole, which the caller must fill, or up to the end.
    #[inline(always)]
    pub fn copy_to_hole(&mut self, out: &mut Recorder) -> Option<Hole> {
        let next = self.holes.next();
        let end = next.map_or(self.draft.bytes.len(), |hole| hole.0 as usize);
        if end > self.copied {
            out.write(&self.draft.bytes[self.copied..end]).expect(IN_MEMORY);
        }
        self.copied = end;
        next.map(|hole| hole.1)
    }

    /// Leaves out all up to the next [`Hole::End`].
    pub fn skip(&mut self) {
        self.copied = self.holes.find(|hole| matches!(hole.1, Hole::End)).expect("the part has an end").0 as usize;
    }
}

/// Most numbers are one byte, which `gimli` would copy through a buffer.
#[inline(always)]
pub fn write_number(out: &mut Recorder, number: u64) -> gimli::write::Result<()> {
    if number < 0x80 { out.write(&[number as u8]) } else { out.write_uleb128(number) }
}

/// Appends some bytes of another section with their relocations.
pub fn append(out: &mut Recorder, from: &Recorder, bytes: std::ops::Range<usize>) -> gimli::write::Result<()> {
    let (start, later) =
        (out.len(), &from.relocations[from.relocations.partition_point(|it| it.offset < bytes.start)..]);
    let within = later.iter().take_while(|relocation| relocation.offset < bytes.end);
    out.relocations
        .extend(within.map(|&it| gimli::write::Relocation { offset: it.offset - bytes.start + start, ..it }));
    out.write(&from.bytes.slice()[bytes])
}
