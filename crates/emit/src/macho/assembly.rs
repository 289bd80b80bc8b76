//! Assembly text for Darwin's assembler.

use super::frames::ENCODING;
use super::section_name::SectionName;
use crate::assembly::{Writer, put, write_offset, write_string};

use crate::{Binding, Definition, Item, Section, SymbolId, Unit, Visibility, places};

pub(super) fn write(unit: &Unit) -> Result<Vec<u8>, String> {
    Writer::new(unit, ENCODING)?.mach_o()
}

impl Writer<'_> {
    fn mach_o(mut self) -> Result<Vec<u8>, String> {
        if let Some((system, [major, minor, patch])) = self.unit.notes.system {
            put(&mut self.out, format_args!("\t.build_version\t{system}, {major}, {minor}, {patch}\n"));
        }
        for section in &self.unit.sections {
            let name = SectionName::parse(&section.header)?;
            // Darwin's assembler takes the rest of the statement as it is, so nothing there can be quoted.
            let (spelled, is_plain) =
                (&section.header.name, |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
            if !name.segment.iter().all(is_plain) || spelled.iter().any(|byte| b";@#/\"\n\r".contains(byte)) {
                return Err(format!("the section '{}' cannot be written in assembly text", spelled.escape_ascii()));
            }
            if name.holds_zeros() {
                section.require_zeros()?;
                self.zero_fill(section, &name);
                continue;
            }
            self.out.extend_from_slice(&[b"\t.section\t", &section.header.name[..], b"\n"].concat());
            section.items.iter().for_each(|item| self.darwin_item(item));
        }
        (0..self.unit.symbols.len()).for_each(|index| self.darwin_unlabelled(SymbolId(index as u32)));
        for option in &self.unit.notes.linker_options {
            for (index, word) in option.iter().enumerate() {
                self.out.extend_from_slice(if index == 0 { b"\t.linker_option\t" } else { b", " });
                write_string(&mut self.out, word);
                self.out.pop();
            }
            self.out.push(b'\n');
        }
        self.out.extend_from_slice(b"\t.subsections_via_symbols\n");
        Ok(self.out)
    }

    fn darwin_attributes(&mut self, id: SymbolId) {
        let symbol = self.unit.symbol(id);
        let is_external = matches!(symbol.binding, Binding::Global | Binding::Weak);
        let directives = [
            (".globl", is_external),
            (".weak_definition", symbol.binding == Binding::Weak),
            (".private_extern", is_external && symbol.visibility == Visibility::Hidden),
            (".no_dead_strip", symbol.is_retained),
            (".alt_entry", symbol.is_inner),
        ];
        for (directive, _) in directives.into_iter().filter(|directive| directive.1) {
            self.directive(directive, id, format_args!("\n"));
        }
    }

    fn darwin_item(&mut self, item: &Item) {
        match *item {
            Item::Label(id) => {
                self.darwin_attributes(id);
                self.item(item);
            }
            Item::IndirectPointer(id) => self.directive(".indirect_symbol", id, format_args!("\n\t.long\t0\n")),

            _ => self.item(item),
        }
    }

    /// Each variable of a section without contents is one directive.
    fn zero_fill(&mut self, section: &Section, name: &SectionName) {
        let (mut align, mut start) = (1, 0);
        for (offset, item) in places::with_offsets(section) {
            match *item {
                Item::Align(bytes) => align = bytes,
                Item::Label(_) => start = offset,
                Item::End(id) => {
                    self.darwin_attributes(id);
                    self.out.extend_from_slice(&[b"\t.zerofill\t", name.segment, b",", name.section, b","].concat());
                    self.name(id);
                    put(&mut self.out, format_args!(",{},{}\n", offset - start, align.trailing_zeros()));
                }
                _ => {}
            }
        }
    }

    fn darwin_unlabelled(&mut self, id: SymbolId) {
        let symbol = self.unit.symbol(id);
        match symbol.definition {
            Definition::Undefined if symbol.binding == Binding::Weak => {
                self.directive(".weak_reference", id, format_args!("\n"))
            }
            Definition::Labelled | Definition::Undefined => {}
            Definition::Common { size, align } => {
                self.darwin_attributes(id);
                self.directive(".comm", id, format_args!(",{size},{}\n", align.trailing_zeros()));
            }
            Definition::Alias { target, offset, .. } => {
                self.darwin_attributes(id);

                self.name(id);
                self.out.extend_from_slice(b" = ");
                self.name(target);
                write_offset(&mut self.out, offset);
                self.out.push(b'\n');
            }
        }
    }
}
