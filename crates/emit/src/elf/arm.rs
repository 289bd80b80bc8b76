//! What ARM adds to an ELF object: mapping symbols, unwind tables and build attributes.

use object::elf;

use super::Writer;
use super::file::{Entry, Home, Symbol};
use crate::ehabi::{self, FINISH};
use crate::{Code, Item, places};

/// In the place of unwind instructions: an exception must not pass.
const CANNOT_UNWIND: u32 = 1;

#[derive(Default)]
pub(super) struct ArmTables {
    /// The symbols of the two standard personality routines that are used.
    routines: [Option<Entry>; 2],
}

/// Appends bytes as words that each hold their first at the top.
fn pack(out: &mut Vec<u8>, mut bytes: Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    out.extend(bytes.chunks(4).flat_map(|word| word.iter().rev()));
}

impl Writer<'_> {
    pub(super) fn describe_arm_code(&mut self, section: usize) -> Result<(), String> {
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
                Item::Instructions(_) => starts.push((offset, "$t")),
                Item::Align(_) | Item::Label(_) | Item::End(_) => {}
                _ => starts.push((offset, "$d")),
            }
        }
        starts.dedup_by_key(|start| start.1);
        for (offset, name) in starts {
            self.file.add_symbol(Symbol::plain(name.as_bytes(), elf::STT_NOTYPE, Home::Section(section), offset));
        }
    }

    fn add_table_section(&mut self, stem: &str, owner: usize, kind: u32, flags: u32) -> usize {
        let name = &self.unit.sections[owner].header.name[..];
        let name = [stem.as_bytes(), if name == b".text" { b"" } else { name }].concat();
        let table = self.file.add_section(name, kind, elf::SHF_ALLOC | flags, 4);
        self.file.sections[table].group = self.file.sections[owner].group;
        table
    }

    /// Appends a word with the distance to a symbol plus an offset.
    fn refer(&mut self, section: usize, out: &mut Vec<u8>, symbol: Entry, offset: u64) {
        self.file.relocate(section, out.len() as u64, elf::R_ARM_PREL31, (symbol, 0));
        out.extend((offset as u32).to_le_bytes());
    }

    /// Makes the linker bring in the standard personality routine with this number.
    fn require_routine(&mut self, section: usize, at: usize, number: usize) {
        let name = [b"__aeabi_unwind_cpp_pr0", b"__aeabi_unwind_cpp_pr1"][number];
        let add = || self.file.add_symbol(Symbol::plain(name, elf::STT_NOTYPE, Home::Undefined, 0));
        let symbol = *self.arm.routines[number].get_or_insert_with(add);
        self.file.relocate(section, at as u64, elf::R_ARM_NONE, (symbol, 0));
    }

    /// The index has two words for each function: its address, and its unwind instructions or where those are.
    fn add_unwind_tables(&mut self, section: usize) -> Result<(), String> {
        let index = self.add_table_section(".ARM.exidx", section, elf::SHT_ARM_EXIDX, elf::SHF_LINK_ORDER);
        let (mut entries, mut descriptions, mut table) = (Vec::new(), Vec::new(), None);
        let start = self.file.section_symbol(section);
        self.file.sections[index].link = Some(section);
        for (offset, item) in places::with_offsets(&self.unit.sections[section]) {
            let Item::Code(code) = item else { continue };
            let instructions = code.unwind.map(|_| ehabi::instructions(&code.events));
            let has_personality = code.unwind.is_some_and(|unwind| unwind.personality.is_some());
            if let Some(instructions) = instructions.as_ref().filter(|_| !has_personality) {
                self.require_routine(index, entries.len(), usize::from(instructions.len() > 3));
            }
            self.refer(index, &mut entries, start, offset);
            match instructions {
                None => entries.extend(CANNOT_UNWIND.to_le_bytes()),
                Some(short) if short.len() <= 3 && !has_personality => {
                    pack(&mut entries, [&[0x80], &short[..]].concat())
                }
                Some(long) => {
                    let table = *table
                        .get_or_insert_with(|| self.add_table_section(".ARM.extab", section, elf::SHT_PROGBITS, 0));
                    let table_start = self.file.section_symbol(table);
                    self.refer(index, &mut entries, table_start, descriptions.len() as u64);
                    self.describe_function(table, code, &long, &mut descriptions)?;
                }
            }
        }
        self.file.sections[index].bytes = entries;
        if let Some(table) = table {
            self.file.sections[table].bytes = descriptions;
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
        self.refer(table, out, routine, 0);
        pack(out, [&[(instructions.len() / 4) as u8], instructions].concat());
        self.append(table, &code.handler_data, 0, out)?;
        out.resize(out.len().next_multiple_of(4), 0);
        Ok(())
    }

    pub(super) fn add_build_attributes(&mut self) {
        const WHOLE_FILE: u8 = 1;
        if self.unit.build_attributes.is_empty() {
            return;
        }
        let pairs: Vec<u8> = self.unit.build_attributes.iter().flat_map(|&(tag, value)| [tag, value]).collect();
        let length = |rest: usize| (rest as u32).to_le_bytes();
        let vendor = [b"aeabi\0", &[WHOLE_FILE][..], &length(5 + pairs.len()), &pairs].concat();
        let section = self.file.add_section(b".ARM.attributes", elf::SHT_ARM_ATTRIBUTES, 0, 1);
        self.file.sections[section].bytes = [b"A", &length(4 + vendor.len())[..], &vendor].concat();
    }
}
