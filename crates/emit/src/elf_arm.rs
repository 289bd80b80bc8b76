//! What ARM adds to an ELF object: mapping symbols, unwind tables and build attributes.

use object::write::{self, SymbolSection};
use object::{SymbolFlags, SymbolScope, elf};

use crate::ehabi::{self, FINISH};
use crate::elf::Writer;
use crate::{Code, Item, places};

/// In the place of unwind instructions: an exception must not pass.
const CANNOT_UNWIND: u32 = 1;

#[derive(Default)]
pub(crate) struct ArmTables {
    /// For each section that is added, the code section that it describes.
    owners: Vec<usize>,
    /// The symbols of the two standard personality routines that are used.
    routines: [Option<write::SymbolId>; 2],
}

impl ArmTables {
    pub fn owners(&self) -> impl Iterator<Item = usize> {
        self.owners.iter().copied()
    }

    /// Links each index table to its code in the finished file, which the `object` crate has no way to say.
    pub fn link_sections(&self, file: &mut [u8]) {
        const HEADER_SIZE: usize = 40;
        const TABLE_OFFSET: usize = 32;
        const TYPE: usize = 4;
        const LINK: usize = 24;
        if self.owners.is_empty() {
            return;
        }
        let word = |file: &[u8], at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| file[at + byte]));
        // The table ends the file. Our sections are in their order there, among those that the crate adds.
        let headers = (word(file, TABLE_OFFSET) as usize..file.len()).step_by(HEADER_SIZE).zip(0u32..);
        let is_ours = |kind| !matches!(kind, elf::SHT_NULL | elf::SHT_GROUP | elf::SHT_REL);
        let ours: Vec<_> = headers.filter(|header| is_ours(word(file, header.0 + TYPE))).collect();
        let indices = ours.iter().position(|header| word(file, header.0 + TYPE) == elf::SHT_ARM_EXIDX);
        for (&(at, _), &owner) in ours[indices.expect("the first table is an index")..].iter().zip(&self.owners) {
            if word(file, at + TYPE) == elf::SHT_ARM_EXIDX {
                file[at + LINK..][..4].copy_from_slice(&ours[owner].1.to_le_bytes());
            }
        }
    }
}

/// Appends bytes as words that each hold their first at the top.
fn pack(out: &mut Vec<u8>, mut bytes: Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    out.extend(bytes.chunks(4).flat_map(|word| word.iter().rev()));
}

impl Writer<'_> {
    fn add_plain_symbol(&mut self, name: &str, section: SymbolSection, value: u64) -> write::SymbolId {
        let (binding, scope) = match section {
            SymbolSection::Undefined => (elf::STB_GLOBAL, SymbolScope::Dynamic),
            _ => (elf::STB_LOCAL, SymbolScope::Compilation),
        };
        let flags = SymbolFlags::Elf { st_info: binding << 4, st_other: elf::STV_DEFAULT };
        let kind = object::SymbolKind::Label;
        self.object.add_symbol(write::Symbol {
            name: name.into(),
            value,
            size: 0,
            kind,
            scope,
            weak: false,
            section,
            flags,
        })
    }

    pub(crate) fn describe_arm_code(&mut self, section: usize) -> Result<(), String> {
        self.add_mapping_symbols(section);
        self.add_unwind_tables(section)
    }

    /// `$t` starts instructions and `$d` starts data.
    fn add_mapping_symbols(&mut self, section: usize) {
        let mut starts = Vec::new();
        for (offset, item) in places::with_offsets(&self.unit.sections[section]) {
            match item {
                Item::Code(code) => {
                    starts.push((offset, "$t"));
                    for data in &code.data {
                        let (start, end) = (u64::from(data.offset), u64::from(data.offset + data.size));
                        starts.push((offset + start, "$d"));
                        starts.extend((end < code.bytes.len() as u64).then_some((offset + end, "$t")));
                    }
                }
                Item::Align(_) | Item::Label(_) | Item::End(_) => {}
                _ => starts.push((offset, "$d")),
            }
        }
        starts.dedup_by_key(|start| start.1);
        for (offset, name) in starts {
            self.add_plain_symbol(name, SymbolSection::Section(self.sections[section]), offset);
        }
    }

    fn add_table_section(&mut self, stem: &str, owner: usize, kind: u32, flags: u32) -> usize {
        let name = &self.unit.sections[owner].header.name[..];
        let name = [stem.as_bytes(), if name == b".text" { b"" } else { name }].concat();
        let id = self.object.add_section(Vec::new(), name, object::SectionKind::Elf(kind));
        let group = if self.unit.sections[owner].header.group.is_some() { elf::SHF_GROUP } else { 0 };
        self.object.section_mut(id).flags =
            object::SectionFlags::Elf { sh_flags: (elf::SHF_ALLOC | flags | group).into() };
        self.arm.owners.push(owner);
        self.sections.push(id);
        self.sections.len() - 1
    }

    /// Appends a word with the distance to a symbol plus an offset.
    fn refer(&mut self, section: usize, out: &mut Vec<u8>, symbol: write::SymbolId, offset: u64) -> Result<(), String> {
        self.relocate(self.sections[section], out.len() as u64, elf::R_ARM_PREL31, (symbol, 0))?;
        out.extend((offset as u32).to_le_bytes());
        Ok(())
    }

    /// Makes the linker bring in the standard personality routine with this number.
    fn require_routine(&mut self, section: usize, at: usize, number: usize) -> Result<(), String> {
        let known = self.arm.routines[number];
        let symbol = known.unwrap_or_else(|| {
            self.add_plain_symbol(&format!("__aeabi_unwind_cpp_pr{number}"), SymbolSection::Undefined, 0)
        });
        self.arm.routines[number] = Some(symbol);
        self.relocate(self.sections[section], at as u64, elf::R_ARM_NONE, (symbol, 0))
    }

    /// The index has two words for each function: its address, and its unwind instructions or where those are.
    fn add_unwind_tables(&mut self, section: usize) -> Result<(), String> {
        let index = self.add_table_section(".ARM.exidx", section, elf::SHT_ARM_EXIDX, elf::SHF_LINK_ORDER);
        let (mut entries, mut descriptions, mut table) = (Vec::new(), Vec::new(), None);
        let start = self.object.section_symbol(self.sections[section]);
        for (offset, item) in places::with_offsets(&self.unit.sections[section]) {
            let Item::Code(code) = item else { continue };
            let instructions = code.unwind.map(|_| ehabi::instructions(&code.events));
            let has_personality = code.unwind.is_some_and(|unwind| unwind.personality.is_some());
            if let Some(instructions) = instructions.as_ref().filter(|_| !has_personality) {
                self.require_routine(index, entries.len(), usize::from(instructions.len() > 3))?;
            }
            self.refer(index, &mut entries, start, offset)?;
            match instructions {
                None => entries.extend(CANNOT_UNWIND.to_le_bytes()),
                Some(short) if short.len() <= 3 && !has_personality => {
                    pack(&mut entries, [&[0x80], &short[..]].concat())
                }
                Some(long) => {
                    let table = *table
                        .get_or_insert_with(|| self.add_table_section(".ARM.extab", section, elf::SHT_PROGBITS, 0));
                    let table_start = self.object.section_symbol(self.sections[table]);
                    self.refer(index, &mut entries, table_start, descriptions.len() as u64)?;
                    self.describe_function(table, code, &long, &mut descriptions)?;
                }
            }
        }
        self.object.section_mut(self.sections[index]).set_data(entries, 4);
        if let Some(table) = table {
            self.object.section_mut(self.sections[table]).set_data(descriptions, 4);
        }
        Ok(())
    }

    fn describe_function(
        &mut self,
        table: usize,
        code: &Code,
        instructions: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let Some(personality) = code.unwind.and_then(|unwind| unwind.personality) else {
            let more_words = ((instructions.len() + 1) / 4) as u8;
            pack(out, [&[0x81, more_words], instructions].concat());
            // An empty list of handlers.
            out.extend([0; 4]);
            return Ok(());
        };
        let routine = self.table_entry(personality);
        self.refer(table, out, routine, 0)?;
        pack(out, [&[(instructions.len() / 4) as u8], instructions].concat());
        self.append(table, &code.handler_data, 0, out)?;
        out.resize(out.len().next_multiple_of(4), 0);
        Ok(())
    }

    pub(crate) fn add_build_attributes(&mut self) {
        const WHOLE_FILE: u8 = 1;
        if self.unit.build_attributes.is_empty() {
            return;
        }
        let pairs: Vec<u8> = self.unit.build_attributes.iter().flat_map(|&(tag, value)| [tag, value]).collect();
        let length = |rest: usize| (rest as u32).to_le_bytes();
        let vendor = [b"aeabi\0", &[WHOLE_FILE][..], &length(5 + pairs.len()), &pairs].concat();
        let kind = object::SectionKind::Elf(elf::SHT_ARM_ATTRIBUTES);
        let id = self.object.add_section(Vec::new(), b".ARM.attributes".to_vec(), kind);
        self.object.section_mut(id).set_data([b"A", &length(4 + vendor.len())[..], &vendor].concat(), 1);
    }
}
