//! ELF: which sections it has, and its relocatable objects and their text.

mod assembly;
mod facts;
mod file;
mod object;

use ::object::elf;
pub use facts::Facts;

use crate::section::{FLAG_LETTERS, TYPE_NAMES};
use crate::{
    ElfAttributes, Format, Group, Item, Link, Name, Operands, Placement, Section, SectionHeader, SectionKind, Traits,
    Unit,
};

const SHT_LINKER_OPTIONS: u32 = 0x6fff_4c01;
const SHT_DEPENDENT_LIBRARIES: u32 = 0x6fff_4c04;

impl Format for Facts {
    fn traits(&self) -> Traits {
        Traits {
            temporary_prefix: ".L",
            private_prefix: ".L",
            global_prefix: "",
            cuts_at_symbols: false,
            describes_thread_locals: false,
            interposes: true,
            names_personality: false,
            lists_pointers: false,
            has_far_data: self.has_far_data,
        }
    }

    fn section(&self, Placement { stem, kind, chosen, alone, group, .. }: Placement) -> Result<SectionHeader, String> {
        let name: Name = match (chosen, alone) {
            (Some(name), _) => name.into(),
            (None, Some(own)) => [stem.as_bytes(), b".", own].concat().into(),
            (None, None) => stem.as_bytes().into(),
        };
        Ok(SectionHeader { group, ..SectionHeader::new(name, kind) })
    }

    fn hooks_section(&self, kind: SectionKind, priority: Option<u64>) -> SectionHeader {
        let stem = if kind == SectionKind::Constructors { ".init_array" } else { ".fini_array" };
        SectionHeader::new(priority.map_or(stem.into(), |priority| format!("{stem}.{priority}")).into_bytes(), kind)
    }

    fn debug_section(&self, name: &'static str, kind: SectionKind) -> SectionHeader {
        SectionHeader::new(name.as_bytes(), kind)
    }

    fn directive_section(&self, name: &str, details: &[String], operands: &mut dyn Operands) -> Option<SectionHeader> {
        let mut details = details.iter().map(String::as_str);
        // The name gives the type unless the directive does, and flags that those of the directive add to.
        let ElfAttributes { mut kind, mut flags, mut entry_size } = match SectionKind::implied_by(name.as_bytes()) {
            Some(SectionKind::Note) => ElfAttributes { kind: elf::SHT_NOTE, flags: 0, entry_size: 0 },
            implied => implied.unwrap_or(SectionKind::Debug).elf_attributes(),
        };
        for letter in details.next().unwrap_or_default().chars().filter(|&letter| letter != '?') {
            flags |= FLAG_LETTERS.iter().find(|known| known.1 == letter)?.0;
        }
        if let Some(given) = details.next().map(|given| given.trim_start_matches(['@', '%'])) {
            let named = TYPE_NAMES.iter().find(|known| known.1 == given).map(|known| known.0);
            kind = named.or_else(|| operands.number(given)?.try_into().ok())?;
        }
        let mut header = SectionHeader::new(name.as_bytes().to_vec(), SectionKind::Data);
        if flags & elf::SHF_MERGE != 0 {
            entry_size = details.next()?.parse().ok()?;
        }
        if flags & elf::SHF_LINK_ORDER != 0 {
            header.link = Link::To(operands.symbol(details.next()?));
        }
        if flags & elf::SHF_GROUP != 0 {
            let signature = details.next()?.as_bytes().to_vec().into();
            header.group = Some(Group {
                signature,
                is_comdat: details.next().map(|word| word == "comdat").map_or(Some(false), |is| is.then_some(true))?,
            });
        }
        header.retained = flags & elf::SHF_GNU_RETAIN != 0;
        flags &= !(elf::SHF_LINK_ORDER | elf::SHF_GROUP | elf::SHF_GNU_RETAIN);
        header.kind = SectionKind::of_elf(ElfAttributes { kind, flags, entry_size });
        // Thread-local labels would need symbols of their own kind.
        (details.next().is_none() && flags & elf::SHF_TLS == 0).then_some(header)
    }

    fn address_relocation(&self, size: u8) -> Option<u32> {
        (self.data_relocation)(size, false).filter(|_| self.has_addends)
    }

    fn thread_offset(&self) -> Option<(u32, &'static str)> {
        self.thread_offset
    }

    fn write_object(&self, unit: &mut Unit) -> Result<Vec<u8>, String> {
        add_notes(unit)?;
        object::write(unit, self)
    }

    fn write_assembly(&self, unit: &mut Unit) -> Result<Vec<u8>, String> {
        add_notes(unit)?;
        assembly::write(unit, self)
    }
}

/// Turns into sections the notes that have no directives of their own.
fn add_notes(unit: &mut Unit) -> Result<(), String> {
    let notes = &mut unit.notes;
    if notes.linker_options.iter().any(|option| option.len() != 2) {
        return Err("a linker option in ELF that is not a key and a value".into());
    }
    let strings = elf::SHF_MERGE | elf::SHF_STRINGS;
    let lists = [
        (".linker-options", SHT_LINKER_OPTIONS, elf::SHF_EXCLUDE, std::mem::take(&mut notes.linker_options).concat()),
        (".deplibs", SHT_DEPENDENT_LIBRARIES, strings, std::mem::take(&mut notes.libraries)),
        (".GCC.command.line", elf::SHT_PROGBITS, strings, std::mem::take(&mut notes.command_lines)),
    ];
    for (name, kind, flags, list) in lists.into_iter().filter(|list| !list.3.is_empty()) {
        let kind = SectionKind::Elf(ElfAttributes { kind, flags, entry_size: u8::from(flags == strings) });
        let items = list.iter().map(|string| Item::Bytes([string, &b"\0"[..]].concat())).collect();
        unit.sections.push(Section { header: SectionHeader::new(name.as_bytes(), kind), items });
    }
    let (properties, align) = (std::mem::take(&mut notes.properties), unit.platform.pointer_size);
    if !properties.is_empty() {
        let length = 12usize.next_multiple_of(align.into()) / 4;
        let described: Vec<u32> =
            properties.iter().flat_map(|&(kind, bits)| [kind, 4, bits, 0].into_iter().take(length)).collect();
        let head = unit.words(&[4, 4 * described.len() as u32, elf::NT_GNU_PROPERTY_TYPE_0]);
        let items =
            vec![Item::Align(align.into()), Item::Bytes([head, b"GNU\0".into(), unit.words(&described)].concat())];
        unit.sections
            .push(Section { header: SectionHeader::new(&b".note.gnu.property"[..], SectionKind::Note), items });
    }
    Ok(())
}
