//! Relocatable ELF objects.

use gimli::write::{Address, RelocationTarget};
use object::elf;
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::file::{self, Entry, File, Home};
use crate::eh_frame::{Frames, RELATIVE};
use crate::places::{self, Place};
use crate::{Binding, Definition, Expression, Item, Link, Relocation, Section, SymbolId, SymbolKind, Unit, Visibility};

/// The most bytes of initialized data or code in one section.
const MAX_SECTION_SIZE: u64 = 1 << 31;

struct Writer<'a> {
    unit: &'a Unit,
    /// Its sections are those of the unit, and then those that are made for them.
    file: File<'a>,
    facts: &'a Facts,
    places: Vec<Option<Place>>,
    written: Vec<Option<Entry>>,
    frames: Frames,
}

pub(super) fn write(unit: &Unit, facts: &Facts) -> Result<Vec<u8>, String> {
    let mut writer = Writer {
        unit,
        file: File::default(),
        facts,
        places: vec![None; unit.symbols.len()],
        written: vec![None; unit.symbols.len()],
        frames: Frames::new(unit.platform, RELATIVE),
    };
    if !unit.source_name.is_empty() && !has_zero(&unit.source_name) {
        writer.file.add_symbol(file::Symbol::plain(&unit.source_name, elf::STT_FILE, Home::Absolute, 0));
    }
    if let Some(symbol) = unit.symbols.iter().find(|symbol| has_zero(&symbol.name)) {
        return Err(format!("the name '{}' has a zero byte", symbol.name.escape_ascii()));
    }
    let sizes: Vec<u64> = unit.sections.iter().map(|section| writer.lay_out(section)).collect::<Result<_, _>>()?;
    writer.define_symbols()?;
    writer.add_groups()?;
    for (index, size) in sizes.into_iter().enumerate() {
        writer.fill(index, size)?;
    }
    writer.add_frames()?;
    writer.add_notes();

    let uses_gnu_extensions = unit.symbols.iter().any(|symbol| symbol.kind == SymbolKind::IndirectFunction)
        || writer.file.sections.iter().any(|section| section.flags & elf::SHF_GNU_RETAIN != 0);
    let os_abi = if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    writer.file.write(unit, facts, os_abi).map_err(|error| error.to_string())
}

fn has_zero(name: &[u8]) -> bool {
    memchr::memchr(0, name).is_some()
}

impl<'a> Writer<'a> {
    /// Adds a section's header, places its labels and returns its size.
    fn lay_out(&mut self, section: &'a Section) -> Result<u64, String> {
        let header = &section.header;
        if has_zero(&header.name) {
            return Err(format!("the section name '{}' has a zero byte", header.name.escape_ascii()));
        }
        let attributes = header.elf_attributes(self.facts.has_far_data);
        let index = self.file.add_section(&header.name[..], attributes.kind, attributes.flags, section.align());
        self.file.sections[index].entry_size = attributes.entry_size;
        let limit = match (header.kind.holds_zeros(), self.unit.platform.pointer_size) {
            (true, 8) => i64::MAX as u64,
            _ => MAX_SECTION_SIZE,
        };
        places::lay_out(section, index, limit, &mut self.places)
    }

    fn define_symbols(&mut self) -> Result<(), String> {
        places::place_aliases(self.unit, &mut self.places)?;
        for (index, symbol) in self.unit.symbols.iter().enumerate() {
            if symbol.definition != Definition::Undefined && symbol.binding != Binding::Temporary {
                self.table_entry(SymbolId(index as u32));
            }
        }
        Ok(())
    }

    /// A symbol's entry in the symbol table, which is made on first use.
    fn table_entry(&mut self, id: SymbolId) -> Entry {
        if let Some(entry) = self.written[id.0 as usize] {
            return entry;
        }
        let symbol = self.unit.symbol(id);
        let function_bits = self.function_bits(id);
        let (home, value, size) = match (symbol.definition, self.places[id.0 as usize]) {
            (Definition::Common { size, align }, _) => (Home::Common, align, size),
            (_, Some(place)) => {
                (Home::Section(place.section), place.offset | function_bits, symbol.size.unwrap_or(place.size))
            }
            (_, None) => (Home::Undefined, 0, 0),
        };
        let binding = match symbol.binding {
            Binding::Temporary | Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match symbol.kind {
            SymbolKind::ThreadLocal => elf::STT_TLS,
            _ if home == Home::Undefined => elf::STT_NOTYPE,
            SymbolKind::Unknown => elf::STT_NOTYPE,
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Object => elf::STT_OBJECT,
            SymbolKind::IndirectFunction => elf::STT_GNU_IFUNC,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let entry =
            self.file.add_symbol(file::Symbol { name: &symbol.name, home, value, size, binding, kind, visibility });
        *self.written[id.0 as usize].insert(entry)
    }

    fn function_bits(&self, id: SymbolId) -> u64 {
        let bits = self.unit.platform.function_bits;
        if bits != 0 && places::is_function(self.unit, &self.places, id) { bits.into() } else { 0 }
    }

    /// A temporary label becomes an offset in its section, unless the linker may move it or gives it a table entry.
    fn relocation_target(&mut self, id: SymbolId, addend: i64) -> (Entry, i64) {
        let symbol = self.unit.symbol(id);
        match self.places[id.0 as usize] {
            Some(Place { section, offset, .. })
                if symbol.binding == Binding::Temporary
                    && !matches!(symbol.kind, SymbolKind::ThreadLocal | SymbolKind::IndirectFunction)
                    && self.function_bits(id) == 0
                    && !self.file.sections[section].flags & (elf::SHF_MERGE | elf::SHF_ALLOC) != 0 =>
            {
                (self.file.section_symbol(section), addend.wrapping_add_unsigned(offset))
            }
            _ => (self.table_entry(id), addend),
        }
    }

    fn fill(&mut self, index: usize, size: u64) -> Result<(), String> {
        let section = &self.unit.sections[index];
        if let Link::To(symbol) = section.header.link {
            self.file.sections[index].link = self.places[symbol.0 as usize].map(|place| place.section);
        }
        if section.header.kind.holds_zeros() {
            self.file.sections[index].zeros = size;
            return section.require_zeros();
        }
        let mut bytes = Vec::with_capacity(size as usize);
        self.append(index, section, &mut bytes)?;
        self.file.sections[index].bytes = bytes;
        if let Some(marker) = self.facts.code_marker.filter(|_| section.header.kind.is_code()) {
            self.mark_code_and_data(index, marker);
        }
        Ok(())
    }

    fn mark_code_and_data(&mut self, section: usize, marker: &'static str) {
        let mut starts = Vec::new();
        for (offset, item) in places::with_offsets(&self.unit.sections[section]) {
            match item {
                Item::Code(code) => {
                    starts.push((offset, marker));
                    for data in &code.data {
                        let (start, end) = (u64::from(data.offset), u64::from(data.offset + data.size));
                        starts.push((offset + start, "$d"));
                        starts.extend((end < code.bytes.len() as u64).then_some((offset + end, marker)));
                    }
                }
                Item::Instructions(_) => starts.push((offset, marker)),
                Item::Align(_) | Item::Label(_) | Item::End(_) => {}
                _ => starts.push((offset, "$d")),
            }
        }
        starts.dedup_by_key(|start| start.1);
        for (offset, name) in starts {
            self.file.add_symbol(file::Symbol::plain(name.as_bytes(), elf::STT_NOTYPE, Home::Section(section), offset));
        }
    }

    /// Adds a relocation of the target's, and returns what its place must hold.
    fn relocate(&mut self, section: usize, offset: u64, kind: u32, symbol: SymbolId, addend: i64) -> i64 {
        let (entry, addend) = match (self.facts.names_symbol)(kind) {
            true => (self.table_entry(symbol), addend),
            false => self.relocation_target(symbol, addend),
        };
        let in_place = if self.facts.has_addends { 0 } else { addend };
        self.file.relocate(section, offset, kind, (entry, addend - in_place));
        in_place
    }

    /// Appends items to the bytes of a section, and adds their relocations.
    fn append(&mut self, index: usize, section: &Section, bytes: &mut Vec<u8>) -> Result<(), String> {
        let platform = self.unit.platform;
        for item in &section.items {
            let offset = bytes.len() as u64;
            let mut put_word = |size: u8, word: i64| {
                let order = (0..size).map(|byte| if platform.big_endian { size - 1 - byte } else { byte });
                bytes.extend(order.map(|byte| (word >> (8 * byte)) as u8));
            };
            match item {
                Item::Align(align) if section.header.kind.is_code() => {
                    (platform.pad_code)(bytes, (offset.next_multiple_of(*align) - offset) as usize)
                }
                Item::Align(align) => bytes.resize(offset.next_multiple_of(*align) as usize, 0),
                Item::Label(_) | Item::End(_) => {}
                Item::Bytes(more) | Item::Instructions(more) => bytes.extend_from_slice(more),
                Item::Zeros(count) => bytes.resize((offset + count) as usize, 0),
                &Item::Word { size, value } => put_word(size, self.word(index, offset, size, value)?),
                &Item::Relocated { size, kind, symbol, .. } => {
                    put_word(size, self.relocate(index, offset, kind, symbol, 0))
                }
                &Item::StubDistance(value) => {
                    let (target, addend) = (self.table_entry(value.plus), self.relative_addend(index, offset, value)?);
                    self.file.relocate(index, offset, self.facts.stub_distance.0, (target, addend));
                    put_word(4, if self.facts.has_addends { 0 } else { addend });
                }
                Item::IndirectPointer(_) => unreachable!("only Mach-O has these"),
                Item::Code(code) => {
                    bytes.extend_from_slice(&code.bytes);
                    // Without addends in relocations, the target has put each into its instruction.
                    for &Relocation { offset: at, kind, symbol, addend } in &code.relocations {
                        self.relocate(index, offset + u64::from(at), kind, symbol, addend);
                    }
                    if let Some(unwind) = code.unwind {
                        let start = Address::Symbol { symbol: self.unit.symbols.len() + index, addend: offset as i64 };
                        self.frames.add(start, code.bytes.len() as u32, unwind, &code.events);
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds the relocation that a word of data needs, if any, and returns what the word itself holds.
    fn word(&mut self, section: usize, offset: u64, size: u8, value: Expression) -> Result<i64, String> {
        let name = |id| self.unit.symbol(id).name.escape_ascii();
        let mut addend = value.offset;
        if let Some(minus) = value.minus {
            let is_fixed = matches!(self.unit.symbol(value.plus).binding, Binding::Temporary | Binding::Local);
            match (self.places[value.plus.0 as usize], self.places[minus.0 as usize]) {
                (Some(to), Some(from)) if to.section == from.section && (is_fixed || from.section != section) => {
                    return Ok(addend.wrapping_add(to.offset.wrapping_sub(from.offset) as i64));
                }
                _ => addend = self.relative_addend(section, offset, value)?,
            }
        }
        let kind = (self.facts.data_relocation)(size, value.minus.is_some());
        let kind =
            kind.ok_or_else(|| format!("the address of '{}' cannot be stored in {size} bytes", name(value.plus)))?;
        let (symbol, addend) = self.relocation_target(value.plus, addend);
        let in_place = if self.facts.has_addends { 0 } else { addend };
        self.file.relocate(section, offset, kind, (symbol, addend - in_place));
        Ok(in_place)
    }

    /// What a relocation that counts from its own place must add, so as to count from what a difference subtracts.
    fn relative_addend(&self, section: usize, offset: u64, value: Expression) -> Result<i64, String> {
        let (name, minus) = (|id| self.unit.symbol(id).name.escape_ascii(), value.minus.expect("it is a difference"));
        match self.places[minus.0 as usize].filter(|from| from.section == section) {
            Some(from) => Ok(value.offset.wrapping_add(offset.wrapping_sub(from.offset) as i64)),
            None => Err(format!("'{}' - '{}' is a difference across sections", name(value.plus), name(minus))),
        }
    }

    /// A group is named by a symbol: the one of its name if that is defined, or else one that is made for it.
    fn add_groups(&mut self) -> Result<(), String> {
        let groups = || {
            self.unit
                .sections
                .iter()
                .enumerate()
                .filter_map(|(index, section)| Some((index, section.header.group.as_ref()?)))
        };
        let mut known: FxHashMap<&[u8], (Option<SymbolId>, Option<usize>)> =
            groups().map(|(_, group)| (&group.signature[..], (None, None))).collect();
        for (symbol, id) in self.unit.symbols.iter().zip(0..).filter(|pair| pair.0.definition != Definition::Undefined)
        {
            if let Some(group) = known.get_mut(&symbol.name[..]) {
                group.0 = Some(SymbolId(id));
            }
        }
        for (section, group) in groups() {
            if has_zero(&group.signature) {
                return Err(format!("the comdat name '{}' has a zero byte", group.signature.escape_ascii()));
            }
            let (named, number) = known.get_mut(&group.signature[..]).expect("each group is listed");
            if number.is_none() {
                let made = file::Symbol::plain(&group.signature, elf::STT_NOTYPE, Home::Section(section), 0);
                let signature = match *named {
                    Some(id) => self.table_entry(id),
                    None => self.file.add_symbol(made),
                };
                *number = Some(self.file.groups.len());
                self.file.groups.push(file::Group { signature, is_comdat: group.is_comdat });
            }
            self.file.sections[section].group = *number;
        }
        Ok(())
    }

    fn add_notes(&mut self) {
        let comment = self.file.add_section(b".comment", elf::SHT_PROGBITS, elf::SHF_MERGE | elf::SHF_STRINGS, 1);
        let (comment, lines) = (&mut self.file.sections[comment], self.unit.notes.producers.iter());
        comment.bytes = [0].into_iter().chain(lines.flat_map(|line| line.iter().copied().chain([0]))).collect();
        comment.entry_size = 1;
        let flags = if self.unit.notes.has_executable_stack { elf::SHF_EXECINSTR } else { 0 };
        self.file.add_section(b".note.GNU-stack", elf::SHT_PROGBITS, flags, 1);
    }

    fn add_frames(&mut self) -> Result<(), String> {
        let platform = self.unit.platform;
        let frames = std::mem::replace(&mut self.frames, Frames::new(platform, RELATIVE));
        let (bytes, relocations) = frames.finish().map_err(|error| error.to_string())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let id =
            self.file.add_section(b".eh_frame", self.facts.frames_type, elf::SHF_ALLOC, platform.pointer_size.into());
        self.file.sections[id].bytes = bytes;
        let kind = (self.facts.data_relocation)(4, true).expect("a target has 32-bit relative relocations");
        for relocation in relocations {
            let RelocationTarget::Symbol(symbol) = relocation.target else { unreachable!("frames name only symbols") };
            // Numbers past the symbols stand for sections.
            let target = match symbol.checked_sub(self.unit.symbols.len()) {
                Some(section) => (self.file.section_symbol(section), relocation.addend),
                None => self.relocation_target(SymbolId(symbol as u32), relocation.addend),
            };
            self.file.relocate(id, relocation.offset as u64, kind, target);
        }
        Ok(())
    }
}
