//! A module's own assembly, and the names that assembly defines.

use irkit_emit::{Binding, Definition, Item, SectionHeader, SectionKind, SymbolKind, Visibility};
use irkit_ir::{AttrSet, GlobalId};

use super::writer::Writer;
use crate::assembler::{Assembler, Buffers};
use crate::inline_asm::{Declaration, SectionChoice, Source, sections, statements};
use crate::machine::{MachineFunction, SymbolRef};
use crate::{FileType, Result, unsupported};

fn kind_of((name, flags): &SectionChoice) -> SectionKind {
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
        for (number, (choice, statements)) in sections(statements(&text, syntax.comment())).into_iter().enumerate() {
            if choice.1.as_ref().is_some_and(|flags| flags.contains(['G', 'T', 'o']))
                || [".tdata", ".tbss"].iter().any(|stem| choice.0.starts_with(stem))
            {
                unsupported!(
                    "the section '{}' in assembly for an object file (-filetype=asm leaves it to an assembler)",
                    choice.0
                );
            }
            // Its labels are told from those of functions by an id that no global has.
            let (id, mut buffers) = (GlobalId::new(self.module.global_bound() + number), Buffers::default());
            let mut assembler = Assembler::new(self.symbols, id, false, &mut buffers);
            Source::new(&mut assembler, syntax, &mut 0, Vec::new(), false).assemble(&statements)?;
            let code = assembler.finish(&MachineFunction::default())?;
            let items = [Item::Align(1 << code.align_log2), self.code(code, id, None, Vec::new())];
            if choice.0 != ".note.GNU-stack" {
                let (kind, name) =
                    (kind_of(&choice), if choice.0.starts_with(".bss") { ".data".into() } else { choice.0 });
                self.section(SectionHeader { name: name.into_bytes().into(), kind, group: None, retained: false })
                    .extend(items);
            }
        }
        Ok(())
    }

    /// Applies what assembly said about names. A label is local unless it was declared otherwise.
    pub(super) fn apply_declarations(&mut self) -> Result<()> {
        let mut declarations = std::mem::take(&mut self.declarations);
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
                    let binding = if symbol.name.starts_with(b".L") { Binding::Temporary } else { Binding::Local };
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
