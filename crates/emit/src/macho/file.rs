//! The container of a Mach-O object. All its sections share one address space.

use object::macho::*;

use super::facts::{Facts, Scheme};
use super::section_name::SectionName;
use crate::places::{self, Place};
use crate::{Binding, Definition, Name, SectionKind, SymbolId, Unit, Visibility};

const MAX_SIZE: u64 = 1 << 31;
/// As `.build_version` spells them, from the number 1 on.
const SYSTEMS: [&str; 8] =
    ["macos", "ios", "tvos", "watchos", "bridgeos", "macCatalyst", "iossimulator", "tvossimulator"];

pub(super) struct Placed<'a> {
    pub name: SectionName<'a>,
    pub address: u32,
    pub size: u32,
    pub relocations: Vec<[u32; 2]>,
    pub first_indirect: u32,
}

pub(super) struct Writer<'a> {
    pub unit: &'a Unit,
    pub facts: &'a Facts,
    groups: [Vec<SymbolId>; 3],
    pub sections: Vec<Placed<'a>>,
    pub places: Vec<Option<Place>>,
    /// Each symbol's index in the table.
    pub numbers: Vec<u32>,
    /// The sections that have bytes, from address zero.
    pub contents: Vec<u8>,
    pub indirect: Vec<u32>,
    /// Each entry's address, and its length with its kind.
    pub data_in_code: Vec<[u32; 2]>,
}

fn words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn padded_name(out: &mut Vec<u8>, name: &[u8]) {
    out.extend(name.iter().copied().chain(std::iter::repeat(0)).take(16));
}

fn option_command(option: &[Name], align: usize) -> Vec<u8> {
    let mut text: Vec<u8> = option.iter().flat_map(|word| word.iter().copied().chain([0])).collect();
    text.resize((12 + text.len()).next_multiple_of(align) - 12, 0);
    let mut command = Vec::new();
    words(&mut command, &[LC_LINKER_OPTION, 12 + text.len() as u32, option.len() as u32]);
    [command, text].concat()
}

impl<'a> Writer<'a> {
    /// Places the sections and the labels, and numbers the symbols.
    pub fn new(unit: &'a Unit, facts: &'a Facts) -> Result<Writer<'a>, String> {
        if let Some(symbol) = unit.symbols.iter().find(|symbol| symbol.name.contains(&0)) {
            return Err(format!("the name '{}' has a zero byte", symbol.name.escape_ascii()));
        }
        if unit.sections.len() > MAX_SECT.into() {
            return Err(format!("more than {MAX_SECT} sections in Mach-O"));
        }
        let mut writer = Writer {
            unit,
            facts,
            sections: Vec::new(),
            places: vec![None; unit.symbols.len()],
            groups: Default::default(),
            numbers: vec![0; unit.symbols.len()],
            contents: Vec::new(),
            indirect: Vec::new(),
            data_in_code: Vec::new(),
        };
        writer.lay_out()?;
        writer.groups = writer.order_symbols();
        Ok(writer)
    }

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

    pub fn address(&self, id: SymbolId) -> Option<u32> {
        self.places[id.0 as usize].map(|place| self.sections[place.section].address.wrapping_add(place.offset as u32))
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
                let function_flag =
                    if let Scheme::Scattered(facts) = &self.facts.scheme { facts.function_flag } else { 0 };
                let description = flag(is_weak, N_WEAK_DEF)
                    | flag(places::is_function(self.unit, &self.places, id), function_flag)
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

    /// An address or a size, which is as wide as a pointer.
    fn wide(&self, out: &mut Vec<u8>, numbers: &[u32]) {
        let size = usize::from(self.unit.platform.pointer_size);
        numbers.iter().for_each(|&number| out.extend_from_slice(&u64::from(number).to_le_bytes()[..size]));
    }

    /// The commands that depend on no offset.
    fn plain_commands(&self) -> Vec<Vec<u8>> {
        let (notes, align) = (&self.unit.notes, usize::from(self.unit.platform.pointer_size));
        let version = notes.system.map(|(system, [major, minor, patch])| {
            let number = SYSTEMS.iter().position(|&known| known == system).expect("the system has a number") as u32 + 1;
            self.unit.words(&[
                LC_BUILD_VERSION,
                24,
                number,
                u32::from(major) << 16 | u32::from(minor) << 8 | u32::from(patch),
                0,
                0,
            ])
        });
        version.into_iter().chain(notes.linker_options.iter().map(|option| option_command(option, align))).collect()
    }

    /// The symbols' entries and their names.
    fn symbol_tables(&self) -> (Vec<u8>, Vec<u8>) {
        let (mut entries, mut names) = (Vec::new(), vec![0]);
        for &id in self.groups.iter().flatten() {
            let [name, details, value] = self.symbol_entry(id, names.len() as u32);
            words(&mut entries, &[name, details]);
            self.wide(&mut entries, &[value]);
            names.extend(self.unit.symbol(id).name.iter().chain(&[0]));
        }
        names.resize(names.len().next_multiple_of(self.unit.platform.pointer_size.into()), 0);
        (entries, names)
    }

    pub fn finish(&self) -> Vec<u8> {
        /// The commands for the data-in-code marks and the two symbol tables.
        const TABLE_COMMAND_SIZES: [u32; 3] = [16, 24, 80];
        let (is_wide, plain) = (self.unit.platform.pointer_size == 8, self.plain_commands());
        let (magic, segment, sizes) =
            if is_wide { (MH_MAGIC_64, LC_SEGMENT_64, [32, 72, 80]) } else { (MH_MAGIC, LC_SEGMENT, [28, 56, 68]) };
        let (segment_size, reserved) = (sizes[1] + sizes[2] * self.sections.len() as u32, &[0][..usize::from(is_wide)]);
        let commands_size = segment_size + TABLE_COMMAND_SIZES.iter().sum::<u32>() + plain.concat().len() as u32;
        let (contents_at, contents_size) = (sizes[0] + commands_size, self.contents.len() as u32);
        let tables_at = (contents_at + contents_size).next_multiple_of(self.unit.platform.pointer_size.into());
        let (mut out, mut tables) = (Vec::new(), Vec::new());
        let mut add_table = |entries: Vec<u8>| {
            let at = if entries.is_empty() { 0 } else { tables_at + tables.len() as u32 };
            tables.extend(entries);
            at
        };

        words(&mut out, &[magic, self.facts.cpu_type, self.facts.cpu_subtype, MH_OBJECT]);
        words(&mut out, &[&[4 + plain.len() as u32, commands_size, MH_SUBSECTIONS_VIA_SYMBOLS], reserved].concat());
        words(&mut out, &[segment, segment_size]);
        padded_name(&mut out, b"");
        let end = self.sections.iter().map(|section| section.address + section.size).max().unwrap_or(0);
        let access = VM_PROT_READ | VM_PROT_WRITE | VM_PROT_EXECUTE;
        self.wide(&mut out, &[0, end, contents_at, contents_size]);
        words(&mut out, &[access, access, self.sections.len() as u32, 0]);
        for (placed, section) in self.sections.iter().zip(&self.unit.sections) {
            padded_name(&mut out, placed.name.section);
            padded_name(&mut out, placed.name.segment);
            let offset = if placed.name.holds_zeros() { 0 } else { contents_at + placed.address };
            let code = if section.header.kind == SectionKind::Code { S_ATTR_SOME_INSTRUCTIONS } else { 0 };
            let relocations_at = add_table(self.unit.words(placed.relocations.as_flattened()));
            self.wide(&mut out, &[placed.address, placed.size]);
            words(
                &mut out,
                &[offset, section.align().trailing_zeros(), relocations_at, placed.relocations.len() as u32],
            );
            words(&mut out, &[&[placed.name.flags | code, placed.first_indirect, 0], reserved].concat());
        }

        let ((symbols, names), marks) = (self.symbol_tables(), self.data_in_code.as_flattened());
        let [marks_at, indirect_at, symbols_at, names_at] =
            [self.unit.words(marks), self.unit.words(&self.indirect), symbols, names.clone()].map(add_table);
        let [local, exported, undefined] = self.groups.each_ref().map(|group| group.len() as u32);
        let [marks_command, symbols_command, groups_command] = TABLE_COMMAND_SIZES;
        words(&mut out, &[LC_DATA_IN_CODE, marks_command, marks_at, 4 * marks.len() as u32]);
        words(
            &mut out,
            &[LC_SYMTAB, symbols_command, symbols_at, local + exported + undefined, names_at, names.len() as u32],
        );
        words(&mut out, &[LC_DYSYMTAB, groups_command, 0, local, local, exported, local + exported, undefined]);
        words(&mut out, &[0, 0, 0, 0, 0, 0, indirect_at, self.indirect.len() as u32, 0, 0, 0, 0]);

        out.extend(plain.concat());
        out.extend_from_slice(&self.contents);
        out.resize(tables_at as usize, 0);
        out.extend(tables);
        out
    }
}
