//! Mach-O objects for 32-bit ARM. The `object` crate cannot write their scattered relocations, indirect symbols or
//! data-in-code marks, so only its constants are used.
//!
//! All sections share one address space, and a place that is relocated holds the value that it has there. For a
//! relocation in code, the target gives [`ARM_RELOC_VANILLA`], [`ARM_THUMB_RELOC_BR22`], or [`ARM_RELOC_SECTDIFF`] with
//! the offset in the function of the label that is subtracted in the word itself.

mod relocations;
mod section_name;

use object::macho::*;
pub(crate) use section_name::SectionName;

use crate::places::{self, Place};
use crate::{Binding, Definition, Item, Name, SectionKind, SymbolId, Unit, Visibility};

/// Added to the kind of a relocation in code that means the symbol's non-lazy pointer.
pub const THROUGH_POINTER: u32 = 1 << 8;

/// The label of the non-lazy pointer to a symbol.
pub fn pointer_name(symbol: &[u8]) -> Vec<u8> {
    [b"L", symbol, b"$non_lazy_ptr"].concat()
}

const MAX_SIZE: u64 = 1 << 31;
const HEADER_SIZE: u32 = 28;
const SEGMENT_SIZE: u32 = 56;
const SECTION_SIZE: u32 = 68;
/// The commands for the data-in-code marks and the two symbol tables.
const TABLE_COMMAND_SIZES: [u32; 3] = [16, 24, 80];

struct Placed<'a> {
    name: SectionName<'a>,
    address: u32,
    size: u32,
    relocations: Vec<[u32; 2]>,
    first_indirect: u32,
}

struct Writer<'a> {
    unit: &'a Unit,
    sections: Vec<Placed<'a>>,
    places: Vec<Option<Place>>,
    /// Each symbol's index in the table.
    numbers: Vec<u32>,
    /// The sections that have bytes, from address zero.
    contents: Vec<u8>,
    indirect: Vec<u32>,
    /// Each entry's address, and its length with its kind.
    data_in_code: Vec<[u32; 2]>,
}

fn words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn padded_name(out: &mut Vec<u8>, name: &[u8]) {
    out.extend(name.iter().copied().chain(std::iter::repeat(0)).take(16));
}

fn option_command(option: &[Name]) -> Vec<u8> {
    let mut text: Vec<u8> = option.iter().flat_map(|word| word.iter().copied().chain([0])).collect();
    text.resize(text.len().next_multiple_of(4), 0);
    let mut command = Vec::new();
    words(&mut command, &[LC_LINKER_OPTION, 12 + text.len() as u32, option.len() as u32]);
    [command, text].concat()
}

/// The error says what Mach-O cannot express.
pub fn write(unit: &Unit) -> Result<Vec<u8>, String> {
    if let Some(symbol) = unit.symbols.iter().find(|symbol| symbol.name.contains(&0)) {
        return Err(format!("the name '{}' has a zero byte", symbol.name.escape_ascii()));
    }
    if unit.sections.len() > MAX_SECT.into() {
        return Err(format!("more than {MAX_SECT} sections in Mach-O"));
    }
    let mut writer = Writer {
        unit,
        sections: Vec::new(),
        places: vec![None; unit.symbols.len()],
        numbers: vec![0; unit.symbols.len()],
        contents: Vec::new(),
        indirect: Vec::new(),
        data_in_code: Vec::new(),
    };
    writer.lay_out()?;
    let groups = writer.order_symbols();
    (0..unit.sections.len()).try_for_each(|index| writer.fill(index))?;
    Ok(writer.file(&groups))
}

impl Writer<'_> {
    fn lay_out(&mut self) -> Result<(), String> {
        for (index, section) in self.unit.sections.iter().enumerate() {
            let (name, size) =
                (SectionName::parse(&section.header)?, places::lay_out(section, index, MAX_SIZE, &mut self.places)?);
            self.sections.push(Placed {
                name,
                address: 0,
                size: size as u32,
                relocations: Vec::new(),
                first_indirect: 0,
            });
        }
        let mut end = 0u64;
        for zeros in [false, true] {
            let pairs = self.sections.iter_mut().zip(&self.unit.sections);
            for (placed, section) in pairs.filter(|pair| pair.0.name.holds_zeros() == zeros) {
                let address = end.next_multiple_of(section.align());
                (placed.address, end) = (address as u32, address + u64::from(placed.size));
            }
        }
        if end > MAX_SIZE {
            return Err(format!("a Mach-O object of more than {MAX_SIZE} bytes"));
        }
        places::place_aliases(self.unit, &mut self.places)
    }

    /// The local, the exported and the undefined symbols. The last two are sorted by name.
    fn order_symbols(&mut self) -> [Vec<SymbolId>; 3] {
        let mut groups: [Vec<SymbolId>; 3] = Default::default();
        for (symbol, id) in self.unit.symbols.iter().zip((0..).map(SymbolId)) {
            match symbol.binding {
                Binding::Temporary => {}
                Binding::Local => groups[0].push(id),
                _ => groups[if self.address(id).is_some() { 1 } else { 2 }].push(id),
            }
        }
        groups.iter_mut().for_each(|group| group.sort_by_key(|&id| &self.unit.symbol(id).name));
        groups.iter().flatten().zip(0..).for_each(|(id, number)| self.numbers[id.0 as usize] = number);
        groups
    }

    fn address(&self, id: SymbolId) -> Option<u32> {
        self.places[id.0 as usize].map(|place| self.sections[place.section].address.wrapping_add(place.offset as u32))
    }

    fn fill(&mut self, index: usize) -> Result<(), String> {
        let section = &self.unit.sections[index];
        if self.sections[index].name.holds_zeros() {
            return section.require_zeros();
        }
        let start = self.sections[index].address;
        self.contents.resize(start as usize, 0);
        for (offset, item) in places::with_offsets(section) {
            let (offset, address) = (offset as u32, start + offset as u32);
            match item {
                Item::Align(align) => {
                    let end = u64::from(address).next_multiple_of(*align) as usize;
                    match section.header.kind {
                        SectionKind::Code => places::pad_thumb_code(&mut self.contents, end),
                        _ => self.contents.resize(end, 0),
                    }
                }
                Item::Label(_) | Item::End(_) => {}
                Item::Bytes(bytes) | Item::Instructions(bytes) => self.contents.extend_from_slice(bytes),
                Item::Zeros(count) => self.contents.resize(address as usize + *count as usize, 0),
                &Item::Word { size, value } => {
                    let word = self.data_word(index, offset, size, value)?;
                    self.contents.extend_from_slice(&word.to_le_bytes()[..size.into()]);
                }
                &Item::IndirectPointer(id) => {
                    if offset == 0 {
                        self.sections[index].first_indirect = self.indirect.len() as u32;
                    }
                    self.indirect.push(self.numbers[id.0 as usize]);
                    self.contents.extend([0; 4]);
                }
                Item::StubDistance(_) | Item::TypeReference(_) => unreachable!("only ELF has these"),
                Item::Code(code) => {
                    self.contents.extend_from_slice(&code.bytes);
                    code.relocations.iter().try_for_each(|relocation| self.relocate_code(index, offset, relocation))?;
                    for data in &code.data {
                        let kind = match data.entry_size {
                            None => DICE_KIND_DATA,
                            Some(1) => DICE_KIND_JUMP_TABLE8,
                            Some(_) => DICE_KIND_JUMP_TABLE16,
                        };
                        // A length has 16 bits.
                        let part =
                            |done: u32| [address + data.offset + done, (data.size - done).min(0x8000) | kind << 16];
                        self.data_in_code.extend((0..data.size).step_by(0x8000).map(part));
                    }
                }
            }
        }
        // Darwin's tools list them from the highest address down.
        self.sections[index].relocations.reverse();
        Ok(())
    }

    fn symbol_entry(&self, id: SymbolId, name: u32) -> [u32; 3] {
        let symbol = self.unit.symbol(id);
        let flag = |holds: bool, flag: u16| if holds { u32::from(flag) } else { 0 };
        let (is_weak, is_external) = (symbol.binding == Binding::Weak, symbol.binding != Binding::Local);
        let is_hidden =
            is_external && symbol.visibility == Visibility::Hidden && symbol.definition != Definition::Undefined;
        let scope = flag(is_external, N_EXT.into()) | flag(is_hidden, N_PEXT.into());
        match (self.places[id.0 as usize], symbol.definition) {
            (Some(place), _) => {
                let description = flag(is_weak, N_WEAK_DEF)
                    | flag(places::is_function(self.unit, &self.places, id), N_ARM_THUMB_DEF)
                    | flag(symbol.is_inner, N_ALT_ENTRY)
                    | flag(symbol.is_retained, N_NO_DEAD_STRIP);
                let section = place.section as u32 + 1;
                [name, u32::from(N_SECT) | scope | section << 8 | description << 16, self.address(id).unwrap_or(0)]
            }
            (None, Definition::Common { size, align }) => {
                [name, scope | align.trailing_zeros().min(15) << 24, size as u32]
            }
            (None, _) => [name, scope | flag(is_weak, N_WEAK_REF) << 16, 0],
        }
    }

    fn file(&self, groups: &[Vec<SymbolId>; 3]) -> Vec<u8> {
        let segment_size = SEGMENT_SIZE + SECTION_SIZE * self.sections.len() as u32;
        let options: Vec<u8> = self.unit.linker_options.iter().flat_map(|option| option_command(option)).collect();
        let command_count = 4 + self.unit.linker_options.len() as u32;
        let commands_size = segment_size + TABLE_COMMAND_SIZES.iter().sum::<u32>() + options.len() as u32;
        let (contents_at, contents_size) = (HEADER_SIZE + commands_size, self.contents.len() as u32);
        let tables_at = (contents_at + contents_size).next_multiple_of(4);
        let (mut out, mut tables) = (Vec::new(), Vec::new());
        let mut add_table = |entries: &[u32]| {
            let at = if entries.is_empty() { 0 } else { tables_at + tables.len() as u32 };
            words(&mut tables, entries);
            at
        };

        words(
            &mut out,
            &[
                MH_MAGIC,
                CPU_TYPE_ARM,
                CPU_SUBTYPE_ARM_V7,
                MH_OBJECT,
                command_count,
                commands_size,
                MH_SUBSECTIONS_VIA_SYMBOLS,
            ],
        );
        words(&mut out, &[LC_SEGMENT, segment_size]);
        padded_name(&mut out, b"");
        let end = self.sections.iter().map(|section| section.address + section.size).max().unwrap_or(0);
        let access = VM_PROT_READ | VM_PROT_WRITE | VM_PROT_EXECUTE;
        words(&mut out, &[0, end, contents_at, contents_size, access, access, self.sections.len() as u32, 0]);
        for (placed, section) in self.sections.iter().zip(&self.unit.sections) {
            padded_name(&mut out, placed.name.section);
            padded_name(&mut out, placed.name.segment);
            let offset = if placed.name.holds_zeros() { 0 } else { contents_at + placed.address };
            let code = if section.header.kind == SectionKind::Code { S_ATTR_SOME_INSTRUCTIONS } else { 0 };
            words(&mut out, &[placed.address, placed.size, offset, section.align().trailing_zeros()]);
            words(&mut out, &[add_table(placed.relocations.as_flattened()), placed.relocations.len() as u32]);
            words(&mut out, &[placed.name.flags | code, placed.first_indirect, 0]);
        }

        let (mut names, mut symbols) = (vec![0], Vec::new());
        for &id in groups.iter().flatten() {
            symbols.push(self.symbol_entry(id, names.len() as u32));
            names.extend(self.unit.symbol(id).name.iter().chain(&[0]));
        }
        names.resize(names.len().next_multiple_of(4), 0);
        let marks = self.data_in_code.as_flattened();
        let [marks_at, indirect_at, symbols_at] = [marks, &self.indirect, symbols.as_flattened()].map(add_table);
        let [local, exported, undefined] = groups.each_ref().map(|group| group.len() as u32);
        let [marks_command, symbols_command, groups_command] = TABLE_COMMAND_SIZES;
        words(&mut out, &[LC_DATA_IN_CODE, marks_command, marks_at, 4 * marks.len() as u32]);
        words(&mut out, &[LC_SYMTAB, symbols_command, symbols_at, symbols.len() as u32]);
        words(&mut out, &[tables_at + tables.len() as u32, names.len() as u32]);
        words(&mut out, &[LC_DYSYMTAB, groups_command, 0, local, local, exported, local + exported, undefined]);
        words(&mut out, &[0, 0, 0, 0, 0, 0, indirect_at, self.indirect.len() as u32, 0, 0, 0, 0]);

        out.extend(options);
        out.extend_from_slice(&self.contents);
        out.resize(tables_at as usize, 0);
        out.extend(tables.into_iter().chain(names));
        out
    }
}
