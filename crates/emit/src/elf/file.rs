//! The container of a relocatable ELF file. The `object` crate's own model of one has no links between sections, no
//! groups other than comdats and no entry sizes, so this model stands on its plain writer.

use std::borrow::Cow;

use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

use super::facts::Facts;
use crate::Unit;

/// A symbol, by the order in which it was added.
#[derive(Clone, Copy)]
pub(super) struct Entry(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Undefined,
    Common,
    Absolute,
    Section(usize),
}

pub(super) struct Symbol<'a> {
    pub name: &'a [u8],
    pub home: Home,
    pub value: u64,
    pub size: u64,
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
}

impl<'a> Symbol<'a> {
    /// One of no size, which is local if it is defined.
    pub fn plain(name: &'a [u8], kind: u8, home: Home, value: u64) -> Symbol<'a> {
        let binding = if home == Home::Undefined { elf::STB_GLOBAL } else { elf::STB_LOCAL };
        Symbol { name, home, value, size: 0, binding, kind, visibility: elf::STV_DEFAULT }
    }
}

#[derive(Default)]
pub(super) struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: u32,
    pub flags: u32,
    pub entry_size: u8,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// The size of a section that has no bytes in the file.
    pub zeros: u64,
    pub link: Option<usize>,
    pub group: Option<usize>,
    /// Their symbols are [`Entry`]s until the file is written.
    relocations: Vec<Rel>,
    symbol: Option<Entry>,
}

pub(super) struct Group {
    pub signature: Entry,
    pub is_comdat: bool,
}

#[derive(Default)]
pub(super) struct File<'a> {
    pub sections: Vec<Section<'a>>,
    pub groups: Vec<Group>,
    symbols: Vec<Symbol<'a>>,
}

/// Where a section and its relocations are in the file.
#[derive(Default)]
struct Placement {
    index: SectionIndex,
    offset: usize,
    relocations: Option<SectionIndex>,
    relocations_offset: usize,
}

impl<'a> File<'a> {
    pub fn add_section(&mut self, name: impl Into<Cow<'a, [u8]>>, kind: u32, flags: u32, align: u64) -> usize {
        self.sections.push(Section { name: name.into(), kind, flags, align, ..Section::default() });
        self.sections.len() - 1
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> Entry {
        self.symbols.push(symbol);
        Entry(self.symbols.len() as u32 - 1)
    }

    pub fn section_symbol(&mut self, section: usize) -> Entry {
        let known = self.sections[section].symbol;
        let entry =
            known.unwrap_or_else(|| self.add_symbol(Symbol::plain(b"", elf::STT_SECTION, Home::Section(section), 0)));
        *self.sections[section].symbol.insert(entry)
    }

    pub fn relocate(&mut self, section: usize, offset: u64, kind: u32, (symbol, addend): (Entry, i64)) {
        self.sections[section].relocations.push(Rel {
            r_offset: offset,
            r_sym: symbol.0,
            r_type: kind,
            r_addend: addend,
        });
    }

    pub fn write(&self, unit: &Unit, facts: &Facts, os_abi: u8) -> Result<Vec<u8>, object::write::Error> {
        let (platform, has_addends, mut out) = (&unit.platform, facts.has_addends, Vec::new());
        let endian = if platform.big_endian { Endianness::Big } else { Endianness::Little };
        let relocations_name = |section: &Section| match section.relocations.is_empty() {
            true => Vec::new(),
            false => [if has_addends { &b".rela"[..] } else { b".rel" }, &section.name].concat(),
        };
        let relocation_names: Vec<_> = self.sections.iter().map(relocations_name).collect();
        let mut writer = Writer::new(endian, platform.pointer_size == 8, &mut out);

        writer.reserve_file_header();
        let group_name = (!self.groups.is_empty()).then(|| writer.add_section_name(b".group"));
        let mut names = Vec::new();
        for (section, relocations) in self.sections.iter().zip(&relocation_names) {
            let relocations = (!relocations.is_empty()).then(|| writer.add_section_name(relocations));
            names.push((writer.add_section_name(&section.name), relocations));
        }
        let (mut placements, groups) = self.reserve_contents(&mut writer, endian);
        let mut order: Vec<usize> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&symbol| self.symbols[symbol].binding != elf::STB_LOCAL);
        let local_count = 1 + order.partition_point(|&symbol| self.symbols[symbol].binding == elf::STB_LOCAL);
        let (mut numbers, mut entries) = (vec![0; order.len()], Vec::with_capacity(order.len()));
        writer.reserve_null_symbol_index();
        for index in order {
            let entry = symbol_entry(&self.symbols[index], &placements, &mut writer);
            numbers[index] = writer.reserve_symbol_index(entry.section).0;
            entries.push(entry);
        }
        let table = writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        if writer.symtab_shndx_needed() {
            writer.reserve_symtab_shndx_section_index();
        }
        writer.reserve_symtab_shndx();
        writer.require_strtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab();
        for (section, placed) in self.sections.iter().zip(&mut placements).filter(|pair| pair.1.relocations.is_some()) {
            placed.relocations_offset = writer.reserve_relocations(section.relocations.len(), has_addends);
        }
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();

        let (e_machine, e_flags) = (facts.machine, facts.flags | unit.notes.header_flags);
        writer.write_file_header(&FileHeader {
            os_abi,
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine,
            e_entry: 0,
            e_flags,
        })?;
        let contents = self.sections.iter().zip(&placements).map(|(section, placed)| (placed.offset, &section.bytes));
        for (offset, bytes) in groups.iter().map(|group| (group.0, &group.1)).chain(contents) {
            writer.pad_until(offset);
            writer.write(bytes);
        }
        writer.write_null_symbol();
        entries.iter().for_each(|entry| writer.write_symbol(entry));
        writer.write_symtab_shndx();
        writer.write_strtab();
        for section in self.sections.iter().filter(|section| !section.relocations.is_empty()) {
            writer.write_align_relocation();
            for relocation in &section.relocations {
                writer.write_relocation(has_addends, &Rel { r_sym: numbers[relocation.r_sym as usize], ..*relocation });
            }
        }
        writer.write_shstrtab();

        writer.write_null_section_header();
        for ((group, (offset, bytes)), name) in self.groups.iter().zip(&groups).zip(group_name.iter().cycle()) {
            let signature = object::write::elf::SymbolIndex(numbers[group.signature.0 as usize]);
            writer.write_comdat_section_header(*name, table, signature, *offset, bytes.len() / 4 - 1);
        }
        for ((section, placed), (name, relocations_name)) in self.sections.iter().zip(&placements).zip(names) {
            let header = section.header(name, placed, &placements);
            writer.write_section_header(&header);
            if relocations_name.is_some() {
                let word = u64::from(platform.pointer_size);
                let entry_size = word * (2 + u64::from(has_addends));
                writer.write_section_header(&SectionHeader {
                    name: relocations_name,
                    sh_type: if has_addends { elf::SHT_RELA } else { elf::SHT_REL },
                    sh_flags: u64::from(elf::SHF_INFO_LINK) | header.sh_flags & u64::from(elf::SHF_GROUP),
                    sh_addr: 0,
                    sh_offset: placed.relocations_offset as u64,
                    sh_size: entry_size * section.relocations.len() as u64,
                    sh_link: table.0,
                    sh_info: placed.index.0,
                    sh_addralign: word,
                    sh_entsize: entry_size,
                });
            }
        }
        writer.write_symtab_section_header(local_count as u32);
        writer.write_symtab_shndx_section_header();
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(out)
    }

    /// Numbers and places the groups, which must come first, and the sections. Returns also each group's offset and
    /// bytes: its flags, and the numbers of its members and of their relocations.
    fn reserve_contents(&self, writer: &mut Writer, endian: Endianness) -> (Vec<Placement>, Vec<(usize, Vec<u8>)>) {
        use object::Endian;
        /// A linker copies sections, so their place in the file needs no stricter alignment than its reads do.
        const FILE_ALIGN: u64 = 16;
        let mut groups = Vec::new();
        for group in &self.groups {
            writer.reserve_section_index();
            groups.push((0, endian.write_u32_bytes(u32::from(group.is_comdat) * elf::GRP_COMDAT).to_vec()));
        }
        let mut placements = Vec::new();
        for section in &self.sections {
            let index = writer.reserve_section_index();
            let relocations = (!section.relocations.is_empty()).then(|| writer.reserve_section_index());
            if let Some(group) = section.group {
                let members = [index].into_iter().chain(relocations);
                groups[group].1.extend(members.flat_map(|member| endian.write_u32_bytes(member.0)));
            }
            placements.push(Placement { index, relocations, ..Placement::default() });
        }
        groups.iter_mut().for_each(|(offset, bytes)| *offset = writer.reserve(bytes.len(), 4));
        for (section, placed) in self.sections.iter().zip(&mut placements) {
            placed.offset = writer.reserve(section.bytes.len(), section.align.clamp(1, FILE_ALIGN) as usize);
        }
        (placements, groups)
    }
}

impl Section<'_> {
    fn header(&self, name: object::write::StringId, placed: &Placement, all: &[Placement]) -> SectionHeader {
        SectionHeader {
            name: Some(name),
            sh_type: self.kind,
            sh_flags: (self.flags | self.group.map_or(0, |_| elf::SHF_GROUP)).into(),
            sh_addr: 0,
            sh_offset: placed.offset as u64,
            sh_size: self.bytes.len() as u64 + self.zeros,
            sh_link: self.link.map_or(0, |link| all[link].index.0),
            sh_info: 0,
            sh_addralign: self.align,
            sh_entsize: self.entry_size.into(),
        }
    }
}

fn symbol_entry<'a>(symbol: &Symbol<'a>, placements: &[Placement], writer: &mut Writer<'a>) -> Sym {
    let (section, st_shndx) = match symbol.home {
        Home::Undefined => (None, elf::SHN_UNDEF),
        Home::Common => (None, elf::SHN_COMMON),
        Home::Absolute => (None, elf::SHN_ABS),
        Home::Section(section) => (Some(placements[section].index), 0),
    };
    Sym {
        name: (!symbol.name.is_empty()).then(|| writer.add_string(symbol.name)),
        section,
        st_info: symbol.binding << 4 | symbol.kind,
        st_other: symbol.visibility,
        st_shndx,
        st_value: symbol.value,
        st_size: symbol.size,
    }
}
