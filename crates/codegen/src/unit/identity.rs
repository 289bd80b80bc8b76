//! The `.comment` section, which says what made an object.

use irkit_emit::{Format, Item, SectionKind};

use super::sections::shared;
use super::writer::Writer;

impl Writer<'_> {
    /// Names the front ends that the module names, and irkit after them. A module that names none stays anonymous,
    /// which is what `-fno-ident` asks for.
    pub(super) fn identify(&mut self) {
        let metadata = &self.module.metadata;
        let fields = metadata.named("llvm.ident").iter().flat_map(|&node| metadata.fields(node));
        let mut names: Vec<&[u8]> = fields.filter_map(|field| Some(field.as_string()?.as_bytes())).collect();
        if names.is_empty() || self.unit.format == Format::MachO || self.symbols.options.in_memory {
            return;
        }
        names.dedup();
        names.push(concat!("irkit ", env!("CARGO_PKG_VERSION"), "\0").as_bytes());
        self.section(shared(".comment", SectionKind::DebugStrings)).push(Item::Bytes(names.join(&0)));
    }
}
