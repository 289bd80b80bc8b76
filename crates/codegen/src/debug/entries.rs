//! The entries of one DWARF unit. A node gets its entry when something first refers to it, and its attributes later, so
//! cycles and long chains of types need no recursion.

use gimli::constants::*;
use irkit_emit::dwarf::address;
use irkit_emit::{SymbolId, SymbolKind};
use irkit_ir::entity::Table;
use irkit_ir::metadata::dwarf::{OP_CONSTS, OP_CONSTU, OP_STACK_VALUE};
use irkit_ir::{Constant, Field, FieldName, Module, NodeId, NodeKind, Value};
use rustc_hash::FxHashMap;

use super::expression::{Expression, Piece, Start, elements_of, location};
use super::lines::Lines;
use super::nodes::{MAX_DEPTH, View, flag, tag_of};
use super::sections::Sections;
use super::tree::{Attribute, Entry, Tree};

/// The flags that are each one attribute, from the lowest.
const FLAG_ATTRIBUTES: [(u64, DwAt); 10] = [
    (flag::DECLARATION, DW_AT_declaration),
    (flag::ARTIFICIAL, DW_AT_artificial),
    (flag::EXPLICIT, DW_AT_explicit),
    (flag::PROTOTYPED, DW_AT_prototyped),
    (flag::VECTOR, DW_AT_GNU_vector),
    (flag::LVALUE_REFERENCE, DW_AT_reference),
    (flag::RVALUE_REFERENCE, DW_AT_rvalue_reference),
    (flag::EXPORT_SYMBOLS, DW_AT_export_symbols),
    (flag::NO_RETURN, DW_AT_noreturn),
    (flag::ENUM_CLASS, DW_AT_enum_class),
];

pub struct Entries<'a> {
    pub module: &'a Module,
    pub tree: Tree,
    pub lines: Lines<'a>,
    pub sections: &'a mut Sections,
    /// The entry of each node, with the compile unit that it is in. All units use the same table in turn.
    known: &'a mut Table<NodeId, Option<(NodeId, Entry)>>,
    source: View<'a>,
    pending: Vec<(View<'a>, Entry)>,
}

/// The language of a compile unit, which may have only a name of DWARF 6.
fn language(unit: View) -> DwLang {
    use irkit_ir::metadata::dwarf::{LANGUAGE_NAMES, LANGUAGES};
    let named = || {
        let name = LANGUAGE_NAMES.name(unit.optional_number(FieldName::SourceLanguageName)?)?;
        LANGUAGES.entries().find(|known| known.1.starts_with(name)).map(|known| known.0)
    };
    unit.optional_number(FieldName::Language).or_else(named).map_or(DW_LANG_C, |number| DwLang(number as u16))
}

impl<'a> Entries<'a> {
    pub fn new(
        source: View<'a>,
        lines: Lines<'a>,
        sections: &'a mut Sections,
        known: &'a mut Table<NodeId, Option<(NodeId, Entry)>>,
    ) -> Entries<'a> {
        let tree = Tree::new(DW_TAG_compile_unit, sections.format.section());
        Entries { module: source.module, pending: vec![(source, tree.root)], tree, lines, sections, known, source }
    }

    pub fn remember(&mut self, node: NodeId, entry: Entry) {
        self.known[node] = Some((self.source.id, entry));
    }

    #[inline]
    pub fn set(&mut self, entry: Entry, name: DwAt, value: Attribute) {
        self.tree.set(entry, name, value);
    }

    pub fn set_flag(&mut self, entry: Entry, name: DwAt, is_set: bool) {
        if is_set {
            self.set(entry, name, Attribute::Flag);
        }
    }

    pub fn set_number(&mut self, entry: Entry, name: DwAt, number: u64) {
        self.set(entry, name, Attribute::Unsigned(number));
    }

    pub fn set_text(&mut self, entry: Entry, name: DwAt, text: Field) {
        if let Some(text) = text.as_string().filter(|text| !text.is_empty()) {
            self.tree.set(entry, name, self.sections.text(text));
        }
    }

    pub fn set_file(&mut self, entry: Entry, name: DwAt, holder: View) {
        let number = self.lines.file(holder.field(FieldName::File).as_node());
        self.set_number(entry, name, number as u64);
    }

    pub fn refer(&mut self, entry: Entry, name: DwAt, target: Option<View<'a>>) {
        if let Some(target) = target.and_then(|target| self.entry(target)) {
            self.set(entry, name, Attribute::Entry(target));
        }
    }

    /// An integer or a float. One of more than 64 bits is a block of bytes.
    pub fn set_constant(&mut self, entry: Entry, name: DwAt, value: Value, is_signed: bool) {
        let (constants, layout) = (&self.module.constants, &self.module.data_layout);
        let number = match is_signed {
            true => constants.as_i64(value).map(Attribute::Signed),
            false => constants.as_u64(value).map(Attribute::Unsigned),
        };
        let block = || {
            let mut bytes: Vec<u8> = match constants.pooled(value)? {
                Constant::Float { bits, .. } => bits.to_le_bytes().into(),
                Constant::Int(number) => number.words().iter().flat_map(|word| word.to_le_bytes()).collect(),
                _ => return None,
            };
            bytes.resize(layout.alloc_size(constants.type_of(value)) as usize, 0);
            if layout.big_endian {
                bytes.reverse();
            }
            Some(Attribute::Block(Expression::raw(&bytes)))
        };
        if let Some(value) = number.or_else(block) {
            self.set(entry, name, value);
        }
    }

    #[inline]
    pub fn known_entry(&self, node: NodeId) -> Option<Entry> {
        self.known[node].filter(|known| known.0 == self.source.id).map(|known| known.1)
    }

    /// The one entry of a node, inside that of its scope. For a local variable that has none in its function's code, that is
    /// an abstract one.
    #[inline]
    pub fn entry(&mut self, view: View<'a>) -> Option<Entry> {
        self.known_entry(view.id).or_else(|| self.entry_at_depth(view, 0))
    }

    fn entry_at_depth(&mut self, view: View<'a>, depth: usize) -> Option<Entry> {
        if let Some(known) = self.known_entry(view.id) {
            return Some(known);
        }
        let tag = tag_of(view).filter(|_| depth < MAX_DEPTH)?;
        // What completes a declaration stands at the top. What a block declares goes to its function.
        let is_definition = view.kind() != NodeKind::CommonBlock && view.node(FieldName::Declaration).is_some();
        let is_block = |scope: &View| matches!(scope.kind(), NodeKind::LexicalBlock | NodeKind::LexicalBlockFile);
        let mut scopes = view
            .node(FieldName::Scope)
            .filter(|_| !is_definition)
            .into_iter()
            .flat_map(|scope| scope.chain(FieldName::Scope));
        let scope = scopes.find(|scope| !is_block(scope));
        let parent = scope.and_then(|scope| self.entry_at_depth(scope, depth + 1)).unwrap_or(self.tree.root);
        let entry = self.tree.add(parent, tag);
        self.remember(view.id, entry);
        self.pending.push((view, entry));
        if view.kind() == NodeKind::LocalVariable && view.number(FieldName::Flags) & flag::OBJECT_POINTER != 0 {
            self.set(parent, DW_AT_object_pointer, Attribute::Entry(entry));
        }
        Some(entry)
    }

    /// A new entry for a node that has one in each of its parents, such as an enumerator.
    pub fn child(&mut self, parent: Entry, view: View<'a>) -> Option<Entry> {
        let entry = self.tree.add(parent, tag_of(view)?);
        self.pending.push((view, entry));
        Some(entry)
    }

    pub fn set_position(&mut self, entry: Entry, view: View) {
        let line = view.number(FieldName::Line);
        if line != 0 {
            self.set_file(entry, DW_AT_decl_file, view);
            self.set_number(entry, DW_AT_decl_line, line);
        }
    }

    /// The attributes that all kinds of node share.
    pub fn fill_common(&mut self, entry: Entry, view: View<'a>) {
        self.set_text(entry, DW_AT_name, view.field(FieldName::Name));
        self.set_text(entry, DW_AT_linkage_name, view.field(FieldName::LinkageName));
        self.set_position(entry, view);
        let (flags, align) = (view.number(FieldName::Flags), view.number(FieldName::Align) / 8);
        for &(_, name) in FLAG_ATTRIBUTES.iter().take_while(|row| flags >= row.0).filter(|row| flags & row.0 != 0) {
            self.set(entry, name, Attribute::Flag);
        }
        let access = [None, Some(DW_ACCESS_private), Some(DW_ACCESS_protected), Some(DW_ACCESS_public)];
        if let Some(access) = access[(flags & flag::ACCESS) as usize] {
            self.set_number(entry, DW_AT_accessibility, access.0.into());
        }
        if align != 0 {
            self.set_number(entry, DW_AT_alignment, align);
        }
        self.add_template_parameters(entry, view.list(FieldName::TemplateParams));
    }

    pub fn add_template_parameters(&mut self, entry: Entry, parameters: impl Iterator<Item = View<'a>>) {
        for parameter in parameters {
            if matches!(parameter.kind(), NodeKind::TemplateTypeParameter | NodeKind::TemplateValueParameter) {
                self.child(entry, parameter);
            }
        }
    }

    pub fn fill_pending(&mut self) {
        while let Some((view, entry)) = self.pending.pop() {
            match view.kind() {
                NodeKind::CompileUnit => self.fill_root(entry),
                NodeKind::Subprogram => self.fill_subprogram(entry, view),
                NodeKind::GlobalVariable => self.fill_variable(entry, view),
                NodeKind::LocalVariable => {
                    self.fill_common(entry, view);
                    self.refer(entry, DW_AT_type, view.node(FieldName::Type));
                }
                NodeKind::ImportedEntity => {
                    self.fill_common(entry, view);
                    self.refer(entry, DW_AT_import, view.node(FieldName::Entity));
                }
                NodeKind::Namespace | NodeKind::Module | NodeKind::CommonBlock => {
                    self.fill_common(entry, view);
                    self.set_flag(entry, DW_AT_export_symbols, view.number(FieldName::ExportSymbols) != 0);
                }
                _ => self.fill_type(entry, view),
            }
        }
    }

    fn fill_root(&mut self, root: Entry) {
        let (source, file) = (self.source, self.source.node(FieldName::File));
        // A recorded command line follows the producer.
        let producer = [source.text(FieldName::Producer), source.text(FieldName::Flags)].join(&b' ');
        self.set_text(root, DW_AT_producer, Field::String(irkit_ir::Symbol::new(producer.trim_ascii_end())));
        self.set_number(root, DW_AT_language, language(source).0.into());
        for (name, field) in [(DW_AT_name, FieldName::Filename), (DW_AT_comp_dir, FieldName::Directory)] {
            self.set_text(root, name, file.map_or(Field::Null, |file| file.field(field)));
        }
    }

    fn fill_variable(&mut self, entry: Entry, view: View<'a>) {
        self.fill_common(entry, view);
        self.refer(entry, DW_AT_specification, view.node(FieldName::Declaration));
        self.refer(entry, DW_AT_type, view.node(FieldName::Type));
        self.set_flag(entry, DW_AT_external, view.number(FieldName::IsLocal) == 0);
        self.set_flag(entry, DW_AT_declaration, view.number(FieldName::IsDefinition) == 0);
    }

    /// Adds what a compile unit lists: variables, imports, and the types that it keeps even if nothing uses them.
    pub fn add_contents(&mut self, source: View<'a>, symbols: &FxHashMap<NodeId, SymbolId>, output: &irkit_emit::Unit) {
        let (mut variables, mut numbers) = (Vec::<(View, Vec<Piece>, Option<u64>)>::new(), FxHashMap::default());
        let format = output.platform.format;
        let locates_thread_locals = format.thread_offset().is_some() || format.traits().describes_thread_locals;
        for described in source.list(FieldName::Globals) {
            let Some(variable) = described.node(FieldName::Var) else { continue };
            let start = match symbols.get(&described.id) {
                Some(&id) if output.symbol(id).kind != SymbolKind::ThreadLocal => Start::Symbol(address(id, 0)),
                Some(&id) if locates_thread_locals => Start::ThreadLocal(address(id, 0)),
                _ => Start::Nothing,
            };
            let number = *numbers.entry(variable.id).or_insert_with(|| {
                variables.push((variable, Vec::new(), None));
                variables.len() - 1
            });
            let Some((elements, fragment)) = elements_of(described.node(FieldName::Expr).map_or(&[], View::fields))
            else {
                continue;
            };
            match (start, fragment, &elements[..]) {
                (Start::Nothing, None, &[OP_CONSTU | OP_CONSTS, value, OP_STACK_VALUE]) => {
                    variables[number].2 = Some(value)
                }
                (Start::Nothing, _, rest) if rest.len() < 2 || rest.last() != Some(&OP_STACK_VALUE) => {}
                _ => variables[number].1.extend(Piece::empty(fragment).checked_then(start, &elements)),
            }
        }
        for (variable, pieces, constant) in variables {
            let Some(entry) = self.entry(variable) else { continue };
            if let Some(location) = location(&pieces) {
                self.set(entry, DW_AT_location, Attribute::Expression(location));
            } else if let Some(number) = constant {
                let is_signed = variable.node(FieldName::Type).is_some_and(View::is_signed);
                self.set(
                    entry,
                    DW_AT_const_value,
                    if is_signed { Attribute::Signed(number as i64) } else { Attribute::Unsigned(number) },
                );
            }
        }
        for view in [FieldName::Enums, FieldName::RetainedTypes, FieldName::Imports]
            .into_iter()
            .flat_map(|name| source.list(name))
        {
            self.add_retained(view);
        }
    }

    /// Adds a type or an import, unless that is an import of something that is gone.
    pub fn add_retained(&mut self, view: View<'a>) {
        if view.kind() != NodeKind::ImportedEntity || view.node(FieldName::Entity).and_then(tag_of).is_some() {
            self.entry(view);
        }
    }
}
