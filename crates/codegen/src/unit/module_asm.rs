//! A module's own assembly, and the names that assembly defines.

use irkit_emit::{Binding, Definition, Item, Operands, Symbol, SymbolId, SymbolKind, Unwind, Visibility};
use irkit_ir::{AttrSet, GlobalId};

use super::Backend;
use super::writer::Writer;
use crate::context::FileType;
use crate::encode::assembler::{Assembler, Buffers};
use crate::encode::inline_asm::{Declaration, Extent, SectionText, Source, Sum, expand, sections};
use crate::machine::{MachineFunction, SymbolRef};
use crate::{Result, unsupported};

impl Operands for Writer<'_> {
    fn symbol(&mut self, name: &str) -> SymbolId {
        self.symbol(self.symbols.spelled(name), GlobalId::new(0))
    }

    fn number(&self, expression: &str) -> Option<i64> {
        Sum::parse(expression)?.number()
    }
}

impl Writer<'_> {
    fn assembler_isa(&self) -> Result<Box<dyn Backend>> {
        self.target.isa(&self.symbols.options.machine(AttrSet::EMPTY), AttrSet::EMPTY, &self.symbols.settings)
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
        let Some(mut header) = self.unit.platform.format.directive_section(&text.name, &text.details, self) else {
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
            ".note.GNU-stack" => self.unit.notes.has_executable_stack |= header.kind.is_code(),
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
        let private = self.symbols.temporary_prefix().as_bytes();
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
