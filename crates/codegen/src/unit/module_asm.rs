//! A module's own assembly, and the names that assembly defines.

use irkit_emit::object::elf;
use irkit_emit::{
    Binding, Definition, ElfAttributes, FLAG_LETTERS, Format, Group, Item, Link, SectionHeader, SectionKind, Symbol,
    SymbolId, SymbolKind, TYPE_NAMES, Unwind, Visibility,
};
use irkit_ir::{AttrSet, GlobalId};

use super::sections::shared;
use super::writer::Writer;
use super::{Backend, darwin};
use crate::context::FileType;
use crate::encode::assembler::{Assembler, Buffers};
use crate::encode::inline_asm::{Declaration, Extent, SectionText, Source, Sum, expand, sections};
use crate::machine::{MachineFunction, SymbolRef};
use crate::{Result, unsupported};

impl Writer<'_> {
    fn assembler_isa(&self) -> Result<Box<dyn Backend>> {
        self.target.isa(&self.symbols.options.machine(AttrSet::EMPTY), AttrSet::EMPTY, &self.symbols.settings)
    }

    /// `None` for a section whose attributes we would get wrong.
    fn header_of(&mut self, text: &SectionText) -> Option<SectionHeader> {
        let (name, mut details) = (text.name.as_str(), text.details.iter().map(String::as_str));
        if self.unit.format == Format::MachO {
            return match (name, details.next()) {
                (".text", _) | ("__TEXT", Some("__text")) => Some(shared(darwin::TEXT, SectionKind::Code)),
                (".data", _) | ("__DATA", Some("__data")) => Some(shared(darwin::DATA, SectionKind::Data)),
                _ => None,
            };
        }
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
            kind = named.or_else(|| Sum::parse(given)?.number()?.try_into().ok())?;
        }
        let mut header = SectionHeader::new(name.as_bytes().to_vec(), SectionKind::Data);
        if flags & elf::SHF_MERGE != 0 {
            entry_size = details.next()?.parse().ok()?;
        }
        if flags & elf::SHF_LINK_ORDER != 0 {
            header.link = Link::To(self.symbol(self.symbols.spelled(details.next()?), GlobalId::new(0)));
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

    pub(super) fn module_assembly(&mut self) -> Result<()> {
        let text = String::from_utf8_lossy(&self.module.inline_asm);
        if text.trim().is_empty() {
            return Ok(());
        }
        if self.symbols.options.file_type == FileType::Assembly {
            self.unit.preamble.push_str(&text);
            return Ok(());
        }
        let isa = self.assembler_isa()?;
        let syntax = isa.syntax();
        let stem = format!("{}asm", self.symbols.label_prefix);
        for (number, section) in
            sections(expand(&text, syntax.comment(), Extent::Module)?, false, &stem).into_iter().enumerate()
        {
            // Its labels are told from those of functions by an id that no global has.
            self.assemble_section(section, GlobalId::new(self.module.global_bound() + number))?;
        }
        Ok(())
    }

    /// Adds assembly that stands outside the code of any function.
    pub(super) fn assemble_section(&mut self, text: SectionText, id: GlobalId) -> Result<()> {
        if let Some((name, statement)) = &text.guard
            && self.guards.entry(name.clone()).or_insert_with(|| statement.clone()) != statement
        {
            return Ok(());
        }
        let Some(mut header) = self.header_of(&text) else {
            unsupported!(
                "the section '{}' in assembly for an object file (-filetype=asm leaves it to an assembler)",
                text.name
            );
        };
        // This flag asks for the group of the code around it.
        if text.details.first().is_some_and(|flags| flags.contains('?')) && self.module.global(id).is_some() {
            header.group = self.sections.of_function(id)?.group;
        }
        let (isa, mut buffers) = (self.assembler_isa()?, Buffers::default());
        let syntax = isa.syntax();
        let mut assembler = Assembler::new(self.symbols, id, true, &mut buffers);
        let mut next_label = 0;
        let mut source = Source::new(&mut assembler, syntax, &mut next_label, text.named, text.is_intel);
        source.is_data = !header.kind.is_code();
        source.assemble(&text.statements)?;
        let mut code = assembler.finish(&MachineFunction::default())?;
        let mut align = 1 << code.align_log2;
        match header.kind.is_code() {
            true => align = self.target.function_align().0.bytes().max(align),
            false => code.data.clear(),
        }
        let unwind = (!code.events.is_empty()).then(Unwind::default);
        let items = [Item::Align(align), self.code(code, id, unwind, Vec::new())];
        match text.name.as_str() {
            ".note.GNU-stack" => self.unit.has_executable_stack |= header.kind.is_code(),
            _ => self.section(header).extend(items),
        }
        Ok(())
    }

    /// A use takes the versioned name. A definition gets it as a second one. `@@@` is the default version if it defines.
    fn add_version(&mut self, id: SymbolId, versioned: &str, replaces: bool) {
        let symbol = &mut self.unit.symbols[id.0 as usize];
        let is_defined = symbol.definition != Definition::Undefined;
        let name = versioned.replace("@@@", if is_defined { "@@" } else { "@" }).into_bytes().into();
        if replaces || !is_defined {
            symbol.name = name;
            return;
        }
        let second =
            Symbol { name, definition: Definition::Alias { target: id, offset: 0, size: None }, ..symbol.clone() };
        self.unit.add_symbol(second);
    }

    /// Applies what assembly said about names. A label is local unless it was declared otherwise.
    pub(super) fn apply_declarations(&mut self) -> Result<()> {
        let mut declarations = std::mem::take(&mut self.declarations);
        let private = self.symbols.private_prefix().as_bytes();
        declarations.sort_by_key(|declared| declared.1.rank());
        for (symbol, declaration) in
            declarations.into_iter().filter(|declared| !matches!(declared.0, SymbolRef::Block(_)))
        {
            let id = self.symbol(symbol, GlobalId::new(0));
            let target = match declaration {
                Declaration::Alias(target, _) => self.symbol(target, GlobalId::new(0)),
                _ => id,
            };
            let kind = self.unit.symbol(target).kind;
            let symbol = &mut self.unit.symbols[id.0 as usize];
            let local = if symbol.name.starts_with(private) { Binding::Temporary } else { Binding::Local };
            match declaration {
                Declaration::Defined | Declaration::Alias(..) | Declaration::Common { .. }
                    if symbol.definition != Definition::Undefined =>
                {
                    unsupported!("a second definition of '{}' in assembly", symbol.name.escape_ascii())
                }
                Declaration::Defined => (symbol.definition, symbol.binding) = (Definition::Labelled, local),
                Declaration::Alias(_, offset) => {
                    let definition = Definition::Alias { target, offset, size: None };
                    (symbol.definition, symbol.binding, symbol.kind) = (definition, local, kind);
                }
                Declaration::Common { size, align } => {
                    (symbol.definition, symbol.kind) = (Definition::Common { size, align }, SymbolKind::Object)
                }
                Declaration::Version { name, replaces } => self.add_version(id, &name.to_string(), replaces),
                Declaration::IndirectFunction => symbol.kind = SymbolKind::IndirectFunction,
                Declaration::Global => symbol.binding = Binding::Global,
                Declaration::Weak => symbol.binding = Binding::Weak,
                Declaration::Hidden => symbol.visibility = Visibility::Hidden,
                Declaration::Protected => symbol.visibility = Visibility::Protected,
                Declaration::Function => symbol.kind = SymbolKind::Function,
                Declaration::Object => symbol.kind = SymbolKind::Object,
                Declaration::Size(size) => symbol.size = Some(size),
            }
        }
        Ok(())
    }
}
