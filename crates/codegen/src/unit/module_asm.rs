//! A module's own assembly, and the names that assembly defines.

use irkit_emit::{Binding, Definition, Format, Item, SectionHeader, SectionKind, SymbolKind, Unwind, Visibility};
use irkit_ir::{AttrSet, GlobalId};

use super::darwin;
use super::writer::Writer;
use crate::assembler::{Assembler, Buffers};
use crate::inline_asm::{Declaration, SectionText, Source, expand, sections};
use crate::machine::{MachineFunction, SymbolRef};
use crate::{FileType, Result, unsupported};

fn kind_of(SectionText { name, flags, .. }: &SectionText) -> SectionKind {
    let is = |stem: &str| name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let has = |letter| flags.as_ref().is_some_and(|flags| flags.contains(letter));
    match () {
        _ if is(".init_array") => SectionKind::Constructors,
        _ if is(".fini_array") => SectionKind::Destructors,
        _ if is(".note") => SectionKind::Note,
        _ if is(".text") || has('x') => SectionKind::Code,
        _ if is(".data") || is(".bss") || has('w') => SectionKind::Data,
        _ => SectionKind::ReadOnly,
    }
}

/// `None` for a section whose attributes we would get wrong.
fn header_of(text: &SectionText, format: Format) -> Option<SectionHeader> {
    let (name, flags) = (text.name.as_str(), text.flags.as_deref().unwrap_or_default());
    let (name, kind) = match (format, name, flags) {
        (Format::MachO, ".text", _) | (Format::MachO, "__TEXT", "__text") => (darwin::TEXT, SectionKind::Code),
        (Format::MachO, ".data", _) | (Format::MachO, "__DATA", "__data") => (darwin::DATA, SectionKind::Data),
        (Format::MachO, ..) => return None,
        _ if flags.contains(['G', 'T', 'o']) || name.starts_with(".tdata") || name.starts_with(".tbss") => return None,
        _ => (if name.starts_with(".bss") { ".data" } else { name }, kind_of(text)),
    };
    Some(SectionHeader { name: name.as_bytes().to_vec().into(), kind, group: None, retained: false })
}

impl Writer<'_> {
    pub(super) fn module_assembly(&mut self) -> Result<()> {
        let text = String::from_utf8_lossy(&self.module.inline_asm);
        if text.trim().is_empty() {
            return Ok(());
        }
        if self.symbols.options.file_type == FileType::Assembly {
            self.unit.preamble.push_str(&text);
            return Ok(());
        }
        let isa = self.target.isa(AttrSet::EMPTY)?;
        let Some(syntax) = isa.syntax() else {
            unsupported!(
                "module-level assembly in an object file for this target (-filetype=asm leaves it to an assembler)"
            )
        };
        let stem = String::from_utf8_lossy(&self.symbols.private_name("asm")).into_owned();
        for (number, section) in sections(expand(&text, syntax.comment())?, false, &stem).into_iter().enumerate() {
            // Its labels are told from those of functions by an id that no global has.
            self.assemble_section(section, GlobalId::new(self.module.global_bound() + number))?;
        }
        Ok(())
    }

    /// Adds assembly that stands outside the code of any function.
    pub(super) fn assemble_section(&mut self, text: SectionText, id: GlobalId) -> Result<()> {
        let Some(header) = header_of(&text, self.unit.format) else {
            unsupported!(
                "the section '{}' in assembly for an object file (-filetype=asm leaves it to an assembler)",
                text.name
            );
        };
        let (isa, mut buffers) = (self.target.isa(AttrSet::EMPTY)?, Buffers::default());
        let syntax = isa.syntax().expect("the target has an assembler");
        let mut assembler = Assembler::new(self.symbols, id, true, &mut buffers);
        Source::new(&mut assembler, syntax, &mut 0, text.named, text.is_intel).assemble(&text.statements)?;
        let mut code = assembler.finish(&MachineFunction::default())?;
        let mut align = 1 << code.align_log2;
        match header.kind {
            SectionKind::Code => align = self.target.function_align().0.bytes().max(align),
            _ => code.data.clear(),
        }
        let unwind = (!code.events.is_empty()).then(Unwind::default);
        let items = [Item::Align(align), self.code(code, id, unwind, Vec::new())];
        if text.name != ".note.GNU-stack" {
            self.section(header).extend(items);
        }
        Ok(())
    }

    /// Applies what assembly said about names. A label is local unless it was declared otherwise.
    pub(super) fn apply_declarations(&mut self) -> Result<()> {
        let mut declarations = std::mem::take(&mut self.declarations);
        let private = self.symbols.private_name("");
        declarations.sort_by_key(|declared| declared.1);
        for (symbol, declaration) in
            declarations.into_iter().filter(|declared| !matches!(declared.0, SymbolRef::Block(_)))
        {
            let id = self.symbol(symbol, GlobalId::new(0));
            let symbol = &mut self.unit.symbols[id.0 as usize];
            match declaration {
                Declaration::Defined if symbol.definition != Definition::Undefined => {
                    unsupported!("a second definition of '{}' in assembly", symbol.name.escape_ascii())
                }
                Declaration::Defined => {
                    let binding = if symbol.name.starts_with(&private) { Binding::Temporary } else { Binding::Local };
                    (symbol.definition, symbol.binding) = (Definition::Labelled, binding);
                }
                Declaration::Global => symbol.binding = Binding::Global,
                Declaration::Weak => symbol.binding = Binding::Weak,
                Declaration::Hidden => symbol.visibility = Visibility::Hidden,
                Declaration::Protected => symbol.visibility = Visibility::Protected,
                Declaration::Function => symbol.kind = SymbolKind::Function,
                Declaration::Object => symbol.kind = SymbolKind::Object,
            }
        }
        Ok(())
    }
}
