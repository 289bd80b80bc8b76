//! Relocatable ELF objects.

use gimli::write::{Address, RelocationTarget};
use object::write::{self, Object, SectionId, SymbolSection};
use object::{Architecture, Endianness, RelocationFlags, SymbolFlags, SymbolScope, elf};
use rustc_hash::FxHashMap;

use crate::eh_frame::Frames;
use crate::elf_arm::ArmTables;
use crate::places::{self, Place};
use crate::unit::elf_attributes;
use crate::{Binding, Definition, Expression, Item, Section, SectionKind, SymbolId, SymbolKind, Unit, Visibility};

/// The most bytes of initialized data or code in one section.
const MAX_SECTION_SIZE: u64 = 1 << 31;

/// Tells the linker that a section may be out of reach of 32 bits.
const SHF_X86_64_LARGE: u32 = 0x1000_0000;

pub(crate) struct Writer<'a> {
    pub unit: &'a Unit,
    pub object: Object<'a>,
    /// Those of the unit, and then those that are made for them.
    pub sections: Vec<SectionId>,
    pub arm: ArmTables,
    places: Vec<Option<Place>>,
    written: Vec<Option<write::SymbolId>>,
    frames: Frames,
}

/// The error says what ELF cannot express.
pub fn write(unit: &Unit) -> Result<Vec<u8>, String> {
    let endian = if unit.platform.big_endian { Endianness::Big } else { Endianness::Little };
    let mut writer = Writer {
        unit,
        object: Object::new(object::BinaryFormat::Elf, unit.platform.architecture, endian),
        sections: Vec::new(),
        arm: ArmTables::default(),
        places: vec![None; unit.symbols.len()],
        written: vec![None; unit.symbols.len()],
        frames: Frames::new(unit.platform),
    };
    let uses_gnu_extensions = unit.symbols.iter().any(|symbol| symbol.kind == SymbolKind::IndirectFunction)
        || unit.sections.iter().any(|section| section.header.retained);
    let os_abi = if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    writer.object.flags = object::FileFlags::Elf { os_abi, abi_version: 0, e_flags: unit.platform.elf_flags };
    if !unit.source_name.is_empty() && !has_zero(&unit.source_name) {
        writer.object.add_file_symbol(unit.source_name.to_vec());
    }
    if let Some(symbol) = unit.symbols.iter().find(|symbol| has_zero(&symbol.name)) {
        return Err(format!("the name '{}' has a zero byte", symbol.name.escape_ascii()));
    }
    let sizes: Vec<u64> = unit.sections.iter().map(|section| writer.lay_out(section)).collect::<Result<_, _>>()?;
    writer.define_symbols()?;
    for (index, size) in sizes.into_iter().enumerate() {
        writer.fill(index, size)?;
    }
    writer.add_groups();
    writer.add_frames()?;
    writer.object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), object::SectionKind::Other);
    writer.add_build_attributes();
    let mut file = writer.object.write().map_err(|error| error.to_string())?;
    writer.arm.link_sections(&mut file);
    Ok(file)
}

fn has_zero(name: &[u8]) -> bool {
    memchr::memchr(0, name).is_some()
}

fn holds_zeros(section: &Section) -> bool {
    matches!(section.header.kind, SectionKind::Zeros | SectionKind::ThreadZeros)
}

impl Writer<'_> {
    /// Adds a section's header, places its labels and returns its size.
    fn lay_out(&mut self, section: &Section) -> Result<u64, String> {
        let (index, header) = (self.sections.len(), &section.header);
        let name = header.name.escape_ascii();
        if has_zero(&header.name) {
            return Err(format!("the section name '{name}' has a zero byte"));
        }
        let (elf_type, flags, _) = elf_attributes(header);
        let kind = match header.kind {
            SectionKind::Strings => object::SectionKind::ReadOnlyString,
            SectionKind::DebugStrings => object::SectionKind::OtherString,
            _ if holds_zeros(section) => object::SectionKind::UninitializedData,
            _ => object::SectionKind::Elf(elf_type),
        };
        let id = self.object.add_section(Vec::new(), header.name.to_vec(), kind);
        // The `object` crate sets an entry size only for strings, and without one nothing can be merged.
        let flags = if flags & elf::SHF_STRINGS != 0 { flags } else { flags & !elf::SHF_MERGE };
        let is_far = [".lbss", ".ldata", ".lrodata"].iter().any(|stem| header.name.starts_with(stem.as_bytes()));
        let flags = if is_far && self.unit.platform.architecture == Architecture::X86_64 {
            flags | SHF_X86_64_LARGE
        } else {
            flags
        };
        self.object.section_mut(id).flags = object::SectionFlags::Elf { sh_flags: flags.into() };
        self.sections.push(id);
        let limit = match (holds_zeros(section), self.unit.platform.pointer_size) {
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
    pub(crate) fn table_entry(&mut self, id: SymbolId) -> write::SymbolId {
        if let Some(entry) = self.written[id.0 as usize] {
            return entry;
        }
        let symbol = self.unit.symbol(id);
        let thumb_bit = u64::from(self.is_thumb_function(id));
        let (section, value, size) = match (symbol.definition, self.places[id.0 as usize]) {
            (Definition::Common { size, align }, _) => (SymbolSection::Common, align, size),
            (_, Some(place)) => {
                (SymbolSection::Section(self.sections[place.section]), place.offset | thumb_bit, place.size)
            }
            (_, None) => (SymbolSection::Undefined, 0, 0),
        };
        let (binding, scope) = match symbol.binding {
            Binding::Temporary | Binding::Local => (elf::STB_LOCAL, SymbolScope::Compilation),
            Binding::Global => (elf::STB_GLOBAL, SymbolScope::Dynamic),
            Binding::Weak => (elf::STB_WEAK, SymbolScope::Dynamic),
        };
        let kind = match symbol.kind {
            SymbolKind::ThreadLocal => elf::STT_TLS,
            _ if section == SymbolSection::Undefined => elf::STT_NOTYPE,
            SymbolKind::Unknown => elf::STT_NOTYPE,
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Object => elf::STT_OBJECT,
            SymbolKind::IndirectFunction => elf::STT_GNU_IFUNC,
        };
        let st_other = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let entry = self.object.add_symbol(write::Symbol {
            name: symbol.name.to_vec(),
            value,
            size,
            // Only the flags count. This kind spares the crate an index by name.
            kind: object::SymbolKind::Label,
            scope,
            weak: symbol.binding == Binding::Weak,
            section,
            flags: SymbolFlags::Elf { st_info: binding << 4 | kind, st_other },
        });
        *self.written[id.0 as usize].insert(entry)
    }

    fn is_thumb_function(&self, id: SymbolId) -> bool {
        self.unit.is_arm() && places::is_function(self.unit, &self.places, id)
    }

    /// A temporary label becomes an offset in its section, unless the linker may move it or gives it a table entry.
    fn relocation_target(&mut self, id: SymbolId, addend: i64) -> (write::SymbolId, i64) {
        let symbol = self.unit.symbol(id);
        match self.places[id.0 as usize] {
            Some(Place { section, offset, .. })
                if symbol.binding == Binding::Temporary
                    && !matches!(symbol.kind, SymbolKind::ThreadLocal | SymbolKind::IndirectFunction)
                    && !self.is_thumb_function(id)
                    && self.unit.sections[section].header.kind != SectionKind::Strings =>
            {
                (self.object.section_symbol(self.sections[section]), addend.wrapping_add_unsigned(offset))
            }
            _ => (self.table_entry(id), addend),
        }
    }

    pub(crate) fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        r_type: u32,
        target: (write::SymbolId, i64),
    ) -> Result<(), String> {
        let relocation =
            write::Relocation { offset, symbol: target.0, addend: target.1, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(section, relocation).map_err(|error| error.to_string())
    }

    fn fill(&mut self, index: usize, size: u64) -> Result<(), String> {
        let (section, id) = (&self.unit.sections[index], self.sections[index]);
        let align = section.align();
        if holds_zeros(section) {
            self.object.section_mut(id).append_bss(size, align);
            return Ok(());
        }
        let padding = if section.header.kind == SectionKind::Code { self.unit.platform.code_padding } else { 0 };
        let mut bytes = Vec::with_capacity(size as usize);
        self.append(index, &section.items, padding, &mut bytes)?;
        self.object.section_mut(id).set_data(bytes, align);
        if self.unit.is_arm() && section.header.kind == SectionKind::Code {
            self.describe_arm_code(index)?;
        }
        Ok(())
    }

    /// Appends items to the bytes of a section, and adds their relocations.
    pub(crate) fn append(
        &mut self,
        index: usize,
        items: &[Item],
        padding: u8,
        bytes: &mut Vec<u8>,
    ) -> Result<(), String> {
        let id = self.sections[index];
        let is_thumb_code = self.unit.is_arm()
            && self.unit.sections.get(index).is_some_and(|section| section.header.kind == SectionKind::Code);
        for item in items {
            let offset = bytes.len() as u64;
            match item {
                Item::Align(align) if is_thumb_code => {
                    places::pad_thumb_code(bytes, offset.next_multiple_of(*align) as usize)
                }
                Item::Align(align) => bytes.resize(offset.next_multiple_of(*align) as usize, padding),
                Item::Label(_) | Item::End(_) => {}
                Item::Bytes(more) => bytes.extend_from_slice(more),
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
                    self.relocate(id, offset, elf::R_ARM_TARGET2, target)?;
                    bytes.extend([0; 4]);
                }
                Item::IndirectPointer(_) => unreachable!("only Mach-O has these"),
                // The target has put each addend into its instruction, where a section's offset might not fit.
                Item::Code(code) if self.unit.is_arm() => {
                    bytes.extend_from_slice(&code.bytes);
                    for relocation in &code.relocations {
                        let target = (self.table_entry(relocation.symbol), 0);
                        self.relocate(id, offset + u64::from(relocation.offset), relocation.kind, target)?;
                    }
                }
                Item::Code(code) => {
                    bytes.extend_from_slice(&code.bytes);
                    for relocation in &code.relocations {
                        let target = match (self.unit.platform.architecture, relocation.kind) {
                            // The addend counts from the symbol's entry in the table, not from the symbol.
                            (Architecture::S390x, elf::R_390_GOTENT) => {
                                (self.table_entry(relocation.symbol), relocation.addend)
                            }
                            _ => self.relocation_target(relocation.symbol, relocation.addend),
                        };
                        self.relocate(id, offset + u64::from(relocation.offset), relocation.kind, target)?;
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
                (_, Some(from)) if from.section == section => {
                    addend = addend.wrapping_add(offset.wrapping_sub(from.offset) as i64)
                }
                _ => return Err(format!("'{}' - '{}' is a difference across sections", name(value.plus), name(minus))),
            }
        }
        let kind = (self.unit.platform.data_relocation)(size, value.minus.is_some());
        let kind =
            kind.ok_or_else(|| format!("the address of '{}' cannot be stored in {size} bytes", name(value.plus)))?;
        let (symbol, addend) = self.relocation_target(value.plus, addend);
        // ARM keeps an addend in the word itself.
        let in_place = if self.unit.is_arm() { addend } else { 0 };
        self.relocate(self.sections[section], offset, kind, (symbol, addend - in_place))?;
        Ok(in_place)
    }

    fn add_groups(&mut self) {
        let mut groups: Vec<(&[u8], Vec<SectionId>, Option<SymbolId>)> = Vec::new();
        let mut numbers = FxHashMap::default();
        for (owner, &id) in (0..self.unit.sections.len()).chain(self.arm.owners()).zip(&self.sections) {
            let Some(group) = self.unit.sections[owner].header.group else { continue };
            let number = *numbers.entry(group.signature).or_insert(groups.len());
            if number == groups.len() {
                groups.push((group.signature, Vec::new(), None));
            }
            groups[number].1.push(id);
        }
        for (index, symbol) in self.unit.symbols.iter().enumerate() {
            if symbol.definition != Definition::Undefined
                && let Some(&number) = numbers.get(&symbol.name[..])
            {
                groups[number].2 = Some(SymbolId(index as u32));
            }
        }
        for (signature, sections, named) in groups {
            let symbol = match named {
                Some(id) => self.table_entry(id),
                None => self.object.add_symbol(write::Symbol {
                    name: signature.to_vec(),
                    value: 0,
                    size: 0,
                    kind: object::SymbolKind::Label,
                    scope: SymbolScope::Compilation,
                    weak: false,
                    section: SymbolSection::Section(sections[0]),
                    flags: SymbolFlags::Elf { st_info: elf::STB_LOCAL << 4, st_other: elf::STV_DEFAULT },
                }),
            };
            self.object.add_comdat(write::Comdat { kind: object::ComdatKind::Any, symbol, sections });
        }
    }

    fn add_frames(&mut self) -> Result<(), String> {
        let platform = self.unit.platform;
        let frames = std::mem::replace(&mut self.frames, Frames::new(platform));
        let (bytes, relocations) = frames.finish().map_err(|error| error.to_string())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let elf_type =
            if platform.architecture == Architecture::X86_64 { elf::SHT_X86_64_UNWIND } else { elf::SHT_PROGBITS };
        let id = self.object.add_section(Vec::new(), b".eh_frame".to_vec(), object::SectionKind::Elf(elf_type));
        self.object.section_mut(id).flags = object::SectionFlags::Elf { sh_flags: elf::SHF_ALLOC.into() };
        self.object.section_mut(id).set_data(bytes, platform.pointer_size.into());
        let kind = (platform.data_relocation)(4, true).expect("a target has 32-bit relative relocations");
        for relocation in relocations {
            let RelocationTarget::Symbol(symbol) = relocation.target else { unreachable!("frames name only symbols") };
            // Numbers past the symbols stand for sections.
            let target = match symbol.checked_sub(self.unit.symbols.len()) {
                Some(section) => (self.object.section_symbol(self.sections[section]), relocation.addend),
                None => self.relocation_target(SymbolId(symbol as u32), relocation.addend),
            };
            self.relocate(id, relocation.offset as u64, kind, target)?;
        }
        Ok(())
    }
}
