//! Relocatable ELF objects.

mod arm;
mod file;

use arm::ArmTables;
use file::{Entry, File, Home};
use gimli::write::{Address, RelocationTarget};
use object::elf;
use rustc_hash::FxHashMap;

use crate::eh_frame::Frames;
use crate::places::{self, Place};
use crate::{Binding, Definition, Expression, Item, Link, Section, SymbolId, SymbolKind, Unit, Visibility};

/// The most bytes of initialized data or code in one section.
const MAX_SECTION_SIZE: u64 = 1 << 31;

struct Writer<'a> {
    unit: &'a Unit,
    /// Its sections are those of the unit, and then those that are made for them.
    file: File<'a>,
    arm: ArmTables,
    places: Vec<Option<Place>>,
    written: Vec<Option<Entry>>,
    frames: Frames,
}

/// The error says what ELF cannot express.
pub fn write(unit: &Unit) -> Result<Vec<u8>, String> {
    let mut writer = Writer {
        unit,
        file: File::default(),
        arm: ArmTables::default(),
        places: vec![None; unit.symbols.len()],
        written: vec![None; unit.symbols.len()],
        frames: Frames::new(unit.platform),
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
    writer.add_build_attributes();
    let uses_gnu_extensions = unit.symbols.iter().any(|symbol| symbol.kind == SymbolKind::IndirectFunction)
        || writer.file.sections.iter().any(|section| section.flags & elf::SHF_GNU_RETAIN != 0);
    let os_abi = if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    writer.file.write(&unit.platform, os_abi).map_err(|error| error.to_string())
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
        let attributes = header.elf_attributes(&self.unit.platform);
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
        let thumb_bit = u64::from(self.is_thumb_function(id));
        let (home, value, size) = match (symbol.definition, self.places[id.0 as usize]) {
            (Definition::Common { size, align }, _) => (Home::Common, align, size),
            (_, Some(place)) => {
                (Home::Section(place.section), place.offset | thumb_bit, symbol.size.unwrap_or(place.size))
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

    fn is_thumb_function(&self, id: SymbolId) -> bool {
        self.unit.is_arm() && places::is_function(self.unit, &self.places, id)
    }

    /// A temporary label becomes an offset in its section, unless the linker may move it or gives it a table entry.
    fn relocation_target(&mut self, id: SymbolId, addend: i64) -> (Entry, i64) {
        let symbol = self.unit.symbol(id);
        match self.places[id.0 as usize] {
            Some(Place { section, offset, .. })
                if symbol.binding == Binding::Temporary
                    && !matches!(symbol.kind, SymbolKind::ThreadLocal | SymbolKind::IndirectFunction)
                    && !self.is_thumb_function(id)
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
        let padding = if section.header.kind.is_code() { self.unit.platform.code_padding } else { 0 };
        let mut bytes = Vec::with_capacity(size as usize);
        self.append(index, &section.items, padding, &mut bytes)?;
        self.file.sections[index].bytes = bytes;
        if self.unit.is_arm() && section.header.kind.is_code() {
            self.describe_arm_code(index)?;
        }
        Ok(())
    }

    /// Appends items to the bytes of a section, and adds their relocations.
    fn append(&mut self, index: usize, items: &[Item], padding: u8, bytes: &mut Vec<u8>) -> Result<(), String> {
        let is_thumb_code = self.unit.is_arm() && self.file.sections[index].flags & elf::SHF_EXECINSTR != 0;
        for item in items {
            let offset = bytes.len() as u64;
            match item {
                Item::Align(align) if is_thumb_code => {
                    places::pad_thumb_code(bytes, offset.next_multiple_of(*align) as usize)
                }
                Item::Align(align) => bytes.resize(offset.next_multiple_of(*align) as usize, padding),
                Item::Label(_) | Item::End(_) => {}
                Item::Bytes(more) | Item::Instructions(more) => bytes.extend_from_slice(more),
                Item::Zeros(count) => bytes.resize((offset + count) as usize, 0),
                &Item::Word { size, value } => {
                    let word = self.word(index, offset, size, value)?;
                    bytes.extend(
                        (0..size)
                            .map(|byte| if self.unit.platform.big_endian { size - 1 - byte } else { byte })
                            .map(|byte| (word >> (8 * byte)) as u8),
                    );
                }
                &Item::TypeReference(symbol) => {
                    let target = (self.table_entry(symbol), 0);
                    self.file.relocate(index, offset, elf::R_ARM_TARGET2, target);
                    bytes.extend([0; 4]);
                }
                &Item::StubDistance(value) => {
                    let (kind, addend) =
                        (self.unit.platform.elf.stub_distance.0, self.relative_addend(index, offset, value)?);
                    let target = (self.table_entry(value.plus), addend);
                    self.file.relocate(index, offset, kind, target);
                    bytes.extend(if self.unit.platform.elf.has_addends {
                        [0; 4]
                    } else {
                        (addend as i32).to_le_bytes()
                    });
                }
                Item::IndirectPointer(_) => unreachable!("only Mach-O has these"),
                // The target has put each addend into its instruction, where a section's offset might not fit.
                Item::Code(code) if !self.unit.platform.elf.has_addends => {
                    bytes.extend_from_slice(&code.bytes);
                    for relocation in &code.relocations {
                        let target = (self.table_entry(relocation.symbol), 0);
                        self.file.relocate(index, offset + u64::from(relocation.offset), relocation.kind, target);
                    }
                }
                Item::Code(code) => {
                    bytes.extend_from_slice(&code.bytes);
                    for relocation in &code.relocations {
                        let target = match (self.unit.platform.elf.names_table_entry)(relocation.kind) {
                            true => (self.table_entry(relocation.symbol), relocation.addend),
                            false => self.relocation_target(relocation.symbol, relocation.addend),
                        };
                        self.file.relocate(index, offset + u64::from(relocation.offset), relocation.kind, target);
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
        let kind = (self.unit.platform.data_relocation)(size, value.minus.is_some());
        let kind =
            kind.ok_or_else(|| format!("the address of '{}' cannot be stored in {size} bytes", name(value.plus)))?;
        let (symbol, addend) = self.relocation_target(value.plus, addend);
        let in_place = if self.unit.platform.elf.has_addends { 0 } else { addend };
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
        let (comment, lines) = (&mut self.file.sections[comment], self.unit.producers.iter());
        comment.bytes = [0].into_iter().chain(lines.flat_map(|line| line.iter().copied().chain([0]))).collect();
        comment.entry_size = 1;
        let flags = if self.unit.has_executable_stack { elf::SHF_EXECINSTR } else { 0 };
        self.file.add_section(b".note.GNU-stack", elf::SHT_PROGBITS, flags, 1);
    }

    fn add_frames(&mut self) -> Result<(), String> {
        let platform = self.unit.platform;
        let frames = std::mem::replace(&mut self.frames, Frames::new(platform));
        let (bytes, relocations) = frames.finish().map_err(|error| error.to_string())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let id =
            self.file.add_section(b".eh_frame", platform.elf.frames_type, elf::SHF_ALLOC, platform.pointer_size.into());
        self.file.sections[id].bytes = bytes;
        let kind = (platform.data_relocation)(4, true).expect("a target has 32-bit relative relocations");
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
