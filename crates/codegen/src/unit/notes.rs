//! What a module tells the linker and other tools, apart from its code and data.

use irkit_emit::{Item, Name, Notes, SectionHeader, SectionKind};
use irkit_ir::Field;

use super::writer::Writer;
use crate::context::settings::number_flag;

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
    pub(super) fn notes(&mut self) {
        self.image_information();
        let mut producers = self.string_lists("llvm.ident").concat();
        producers.dedup();
        producers.push(PRODUCER.as_bytes().into());
        self.unit.notes = Notes {
            linker_options: self.string_lists("llvm.linker.options"),
            libraries: self.string_lists("llvm.dependent-libraries").concat(),
            command_lines: self.string_lists("llvm.commandline").concat(),
            producers,
            properties: self.target.properties(self.module, &self.symbols.settings),
            // A trampoline is code on the stack.
            has_executable_stack: self.unit.notes.has_executable_stack
                || self.module.find(b"llvm.init.trampoline").is_some(),
            system: self.symbols.options.triple.apple_system(),
            header_flags: 0,
        };
    }

    /// The strings of each node of some named metadata.
    fn string_lists(&self, name: &str) -> Vec<Vec<Name>> {
        let strings =
            |fields: &[Field]| fields.iter().filter_map(|field| Some(field.as_string()?.as_bytes().into())).collect();
        self.module.metadata.named(name).iter().map(|&node| strings(self.module.metadata.fields(node))).collect()
    }

    /// By this, Objective-C's runtime knows an image that has classes.
    fn image_information(&mut self) {
        let section = self.module.metadata.module_flag("Objective-C Image Info Section").and_then(Field::as_string);
        let Some(section) = section.filter(|name| !name.is_empty()) else { return };
        let number = |name| number_flag(self.module, name).unwrap_or(0) as u32;
        let flags = IMAGE_FLAGS.iter().fold(0, |all, &(name, shift)| all | number(name) << shift);
        let items = [Item::Align(4), Item::Bytes(self.unit.words(&[number("Objective-C Image Info Version"), flags]))];
        self.section(SectionHeader::new(section.as_bytes(), SectionKind::ReadOnly)).extend(items);
    }
}
