//! The printer, which writes a module as LLVM does, or as the release of a [`Spelling`]'s dialect did.
//!
//! It makes one pass. Struct types, attribute groups and metadata nodes are listed and numbered as they are met, and
//! the table of types is put in front at the end. [`write_module`] finds that table first, and so need not keep the text.

mod attributes;
mod constants;
mod globals;
mod instructions;
mod locals;
mod metadata;
mod parts;
mod stream;
mod typed;
mod types;

use std::convert::Infallible;

use irkit_ir::entity::Table;
use irkit_ir::{AttrSet, Body, Global, GlobalId, GlobalKind, Module, Symbol};
pub use parts::{LocalPart, Part, print_local_part, print_part};
use rustc_hash::FxHashMap;
pub use stream::write_module;

use crate::scan::is_name_byte;
use crate::{Dialect, Feature, Release, Spelling};

/// The text of a module in today's dialect.
pub fn print_module(module: &Module) -> Vec<u8> {
    print_module_as(module, &Spelling::default())
}

/// The text of a module in the dialect of a preserving read.
pub fn print_module_as(module: &Module, spelling: &Spelling) -> Vec<u8> {
    let mut printer = Printer::new(module, spelling);
    printer.module();
    printer.out
}

/// The text of one function with this body, which need not be in the module. For dumps: the types, groups and nodes
/// that it mentions are not listed.
pub fn print_function(module: &Module, id: GlobalId, body: &Body) -> Vec<u8> {
    print_function_as(module, id, body, &Spelling::default())
}

/// Like [`print_function`], in the dialect of a preserving read.
pub fn print_function_as(module: &Module, id: GlobalId, body: &Body, spelling: &Spelling) -> Vec<u8> {
    let mut printer = Printer::new(module, spelling);
    printer.function(id, Some(body));
    printer.out
}

/// The text of one instruction of a body, without its debug records.
pub fn print_instruction(module: &Module, id: GlobalId, body: &Body, inst: irkit_ir::Inst) -> Vec<u8> {
    let spelling = Spelling::default();
    let mut printer = Printer::new(module, &spelling);
    let scope = instructions::Scope { id, body, names: locals::LocalNames::new(body), types: None };
    printer.bare_statement(&scope, inst);
    printer.out.trim_ascii().into()
}

/// The type of an instruction's result, in the dialect of a preserving read.
pub fn print_result_type(
    module: &Module,
    id: GlobalId,
    body: &Body,
    inst: irkit_ir::Inst,
    spelling: &Spelling,
) -> String {
    let mut printer = Printer::new(module, spelling);
    let is_typed = printer.features.uses(Feature::TypedPointers);
    let written = is_typed.then(|| printer.retype(id, body).1[inst].take()).flatten();
    printer.ty(written.map_or(body[inst].ty, |written| written.result));
    String::from_utf8_lossy(&printer.out).into_owned()
}

struct Printer<'m> {
    out: Vec<u8>,
    module: &'m Module,
    spelling: &'m Spelling,
    /// The features that are printed, settled once.
    features: Dialect,
    release: Release,
    /// The numbers of the globals that have no name.
    global_numbers: Table<GlobalId, u32>,
    structs: types::StructNames,
    groups: Vec<AttrSet>,
    group_numbers: FxHashMap<AttrSet, u32>,
    nodes: metadata::NodeNumbers<'m>,
    /// The names of the blocks that `blockaddress` mentions, for each function that was looked into.
    block_addresses: FxHashMap<GlobalId, FxHashMap<Symbol, Vec<u8>>>,
    /// The text is thrown away, and only the structs that it names matter.
    is_rehearsal: bool,
}

/// Where a global comes among the others.
fn section_of(kind: &GlobalKind) -> usize {
    match kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias { .. } => 1,
        GlobalKind::IFunc { .. } => 2,
        GlobalKind::Function(_) => 3,
    }
}

fn in_printed_order(module: &Module) -> impl Iterator<Item = (GlobalId, &Global)> {
    (0..4).flat_map(move |section| module.globals().filter(move |(_, global)| section_of(&global.kind) == section))
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module, spelling: &'m Spelling) -> Self {
        let mut unnamed: Vec<_> = module.globals().filter(|(_, global)| global.name().is_empty()).collect();
        unnamed.sort_by_key(|(_, global)| section_of(&global.kind));
        let mut global_numbers = Table::default();
        for (number, (id, _)) in (0..).zip(unnamed) {
            *global_numbers.entry(id) = number;
        }
        Self {
            out: Vec::new(),
            module,
            spelling,
            features: spelling.dialect.settled(),
            release: spelling.dialect.release(),
            global_numbers,
            structs: Default::default(),
            groups: Vec::new(),
            group_numbers: FxHashMap::default(),
            nodes: metadata::NodeNumbers::new(module),
            block_addresses: FxHashMap::default(),
            is_rehearsal: false,
        }
    }

    #[inline]
    fn uses(&self, feature: Feature) -> bool {
        self.features.saw(feature)
    }

    fn module(&mut self) {
        self.properties();
        let types_at = self.out.len();
        let Ok(()) = self.after_types(|_| Ok::<(), Infallible>(()));
        let types = self.captured(Self::struct_definitions);
        self.out.splice(types_at..types_at, types);
    }

    /// All that follows the table of types. `pause` may take the text so far away.
    fn after_types<E>(&mut self, mut pause: impl FnMut(&mut Vec<u8>) -> Result<(), E>) -> Result<(), E> {
        self.comdats();
        self.number_module_level();
        let mut section = None;
        for (id, global) in in_printed_order(self.module) {
            let starts_section = section.replace(section_of(&global.kind)) != section;
            self.put_if(starts_section || global.as_function().is_some(), "\n");
            match global.as_function() {
                Some(_) => self.function(id, self.module.body(id)),
                None => self.global(id),
            }
            pause(&mut self.out)?;
        }
        self.attribute_groups();
        self.metadata_section(pause)
    }

    /// The groups of globals and the nodes of variables and of named metadata get the lowest numbers.
    fn number_module_level(&mut self) {
        let module = self.module;
        for (_, global) in module.globals().filter(|(_, global)| global.as_function().is_none()) {
            self.captured(|printer| printer.attachments(&global.attachments, ""));
        }
        module.metadata.named.iter().flat_map(|named| &named.1).for_each(|&node| _ = self.nodes.number(node));
        let variables = module.globals().filter_map(|(_, global)| Some(global.as_variable()?.attrs));
        let functions = module.globals().filter_map(|(_, global)| Some(global.as_function()?.attrs.function()));
        variables.chain(functions).for_each(|set| drop(self.captured(|printer| printer.function_attributes(set))));
    }

    fn properties(&mut self) {
        let module = self.module;
        if !module.identifier.is_empty()
            && !module.identifier.as_bytes().iter().any(|byte| matches!(byte, b'\n' | b'\r'))
        {
            self.put("; ModuleID = '").put(module.identifier.as_bytes()).put("'\n");
        }
        // The line came with release 3.9. It is left out only if the answer is sure to show its age, and so to print the same again.
        let shows_age = [Feature::ImplicitLoadType, Feature::ImplicitGepType]
            .into_iter()
            .any(|feature| self.spelling.dialect.saw(feature));
        let names_source = !shows_age || module.source_filename != module.identifier;
        let source_filename = if names_source { module.source_filename } else { Symbol::EMPTY };
        let properties = [
            ("source_filename", source_filename),
            ("target datalayout", module.data_layout.text()),
            ("target triple", module.triple),
        ];
        for (name, value) in properties.into_iter().filter(|property| !property.1.is_empty()) {
            self.put(name).put(" = ").quoted(value.as_bytes()).put("\n");
        }
        if !module.inline_asm.is_empty() {
            self.put("\n");
            for line in module.inline_asm.strip_suffix(b"\n").unwrap_or(&module.inline_asm).split(|&byte| byte == b'\n')
            {
                self.put("module asm ").quoted(line).put("\n");
            }
        }
    }

    /// What `print` writes, kept out of the output.
    fn captured(&mut self, print: impl FnOnce(&mut Self)) -> Vec<u8> {
        let start = self.out.len();
        print(self);
        self.out.split_off(start)
    }

    #[inline(always)]
    fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    #[inline]
    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// Items with a separator between them.
    #[inline]
    fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            self.put_if(index > 0, separator);
            print(self, item);
        }
        self
    }

    /// The words of a table that make up a set of bits. Of words that overlap, the first is taken.
    fn bit_names(&mut self, separator: &str, table: &[(&str, u64)], mut bits: u64) -> &mut Self {
        let words = table.iter().filter(|row| {
            let is_in = bits & row.1 == row.1;
            bits &= if is_in { !row.1 } else { u64::MAX };
            is_in
        });
        self.separated(separator, words, |printer, row| _ = printer.put(row.0))
    }

    fn escaped_byte(&mut self, byte: u8) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.put([b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }

    fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        self.put("\"");
        for &byte in bytes {
            match byte {
                b'\\' if self.release.major >= 10 => _ = self.put("\\\\"),
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.out.push(byte),
                _ => self.escaped_byte(byte),
            }
        }
        self.put("\"")
    }

    /// A name without its sigil, in quotes if it needs them.
    fn name(&mut self, name: &[u8]) -> &mut Self {
        let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| is_name_byte(byte) && byte != b'$');
        if is_plain { self.put(name) } else { self.quoted(name) }
    }

    fn global_name(&mut self, id: GlobalId) -> &mut Self {
        match self.module.global(id).map(|global| global.name()) {
            Some(Symbol::EMPTY) => {
                let number = self.global_numbers[id];
                self.put("@").number(number)
            }
            Some(name) => self.put("@").name(name.as_bytes()),
            None => self.put("<removed global>"),
        }
    }
}
