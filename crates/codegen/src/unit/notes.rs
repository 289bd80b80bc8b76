//! What a module tells the linker and other tools, apart from its code and data.

use irkit_emit::object::elf;
use irkit_emit::{
    ElfAttributes, Format, Item, Name, SHT_DEPENDENT_LIBRARIES, SHT_LINKER_OPTIONS, SectionHeader, SectionKind,
};
use irkit_ir::Field;

use super::sections::shared;
use super::writer::Writer;
use crate::context::settings::number_flag;
use crate::{Result, unsupported};

const PRODUCER: &str = concat!("irkit version ", env!("CARGO_PKG_VERSION"));

/// The module flags that make up the second word of Objective-C's image information, each with its shift.
const IMAGE_FLAGS: [(&str, u32); 7] = [
    ("Objective-C Garbage Collection", 0),
    ("Objective-C GC Only", 0),
    ("Objective-C Is Simulated", 0),
    ("Objective-C Class Properties", 0),
    ("Swift ABI Version", 8),
    ("Swift Minor Version", 16),
    ("Swift Major Version", 24),
];

impl Writer<'_> {
    pub(super) fn notes(&mut self) -> Result<()> {
        self.image_information();
        let options = self.string_lists("llvm.linker.options");
        if self.unit.format == Format::MachO {
            self.unit.linker_options = options;
            return Ok(());
        }
        if options.iter().any(|option| option.len() != 2) {
            unsupported!("a linker option in ELF that is not a key and a value");
        }
        let (libraries, strings) = (self.string_lists("llvm.dependent-libraries"), elf::SHF_MERGE | elf::SHF_STRINGS);
        self.string_section(".linker-options", SHT_LINKER_OPTIONS, elf::SHF_EXCLUDE, options.concat());
        self.string_section(".deplibs", SHT_DEPENDENT_LIBRARIES, strings, libraries.concat());
        self.string_section(
            ".GCC.command.line",
            elf::SHT_PROGBITS,
            strings,
            self.string_lists("llvm.commandline").concat(),
        );
        self.unit.producers = self.string_lists("llvm.ident").concat();
        self.unit.producers.dedup();
        self.unit.producers.push(PRODUCER.as_bytes().into());
        self.properties();
        // A trampoline is code on the stack.
        self.unit.has_executable_stack |= self.module.find(b"llvm.init.trampoline").is_some();
        Ok(())
    }

    /// The strings of each node of some named metadata.
    fn string_lists(&self, name: &str) -> Vec<Vec<Name>> {
        let strings =
            |fields: &[Field]| fields.iter().filter_map(|field| Some(field.as_string()?.as_bytes().into())).collect();
        self.module.metadata.named(name).iter().map(|&node| strings(self.module.metadata.fields(node))).collect()
    }

    fn string_section(&mut self, name: &'static str, kind: u32, flags: u32, strings: Vec<Name>) {
        if !strings.is_empty() {
            let kind =
                SectionKind::Elf(ElfAttributes { kind, flags, entry_size: u8::from(flags & elf::SHF_STRINGS != 0) });
            self.section(shared(name, kind))
                .extend(strings.iter().map(|string| Item::Bytes([string, &b"\0"[..]].concat())));
        }
    }

    fn words(&self, words: &[u32]) -> Item {
        let bytes = |word: &u32| if self.unit.platform.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
        Item::Bytes(words.iter().flat_map(bytes).collect())
    }

    /// By this, Objective-C's runtime knows an image that has classes.
    fn image_information(&mut self) {
        let section = self.module.metadata.module_flag("Objective-C Image Info Section").and_then(Field::as_string);
        let Some(section) = section.filter(|name| !name.is_empty()) else { return };
        let number = |name| number_flag(self.module, name).unwrap_or(0) as u32;
        let flags = IMAGE_FLAGS.iter().fold(0, |all, &(name, shift)| all | number(name) << shift);
        let items = [Item::Align(4), self.words(&[number("Objective-C Image Info Version"), flags])];
        self.section(SectionHeader::new(section.as_bytes(), SectionKind::ReadOnly)).extend(items);
    }

    /// The linker gives a program the properties that all its objects have.
    fn properties(&mut self) {
        let (properties, align) = (self.target.properties(&self.symbols.settings), self.unit.platform.pointer_size);
        if properties.is_empty() {
            return;
        }
        let length = 12usize.next_multiple_of(align.into()) / 4;
        let described: Vec<u32> =
            properties.iter().flat_map(|&(kind, bits)| [kind, 4, bits, 0].into_iter().take(length)).collect();
        let head = self.words(&[4, 4 * described.len() as u32, elf::NT_GNU_PROPERTY_TYPE_0]);
        let items = [Item::Align(align.into()), head, Item::Bytes(b"GNU\0".into()), self.words(&described)];
        self.section(shared(".note.gnu.property", SectionKind::Note)).extend(items);
    }
}
