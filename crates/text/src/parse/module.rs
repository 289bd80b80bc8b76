//! Reading everything but the bodies, kind by kind, so that each name is known before it is used.

use irkit_ir::entity::Table;
use irkit_ir::{Body, Comdat, ComdatKind, DataLayout, GlobalId, Module, NodeId, Symbol};
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::attributes::Place;
use super::body::BodyText;
use super::globals::Head;
use super::metadata::is_specialized;
use super::outline::{Entity, EntityKind, outline, stray_text};
use super::{Parser, Scratch, Tables};
use crate::error::{Error, Result};
use crate::lexer::{Lexer, TokenKind};
use crate::scan::{Cursor, Name};
use crate::spelling::Spelling;
use crate::{Dialect, Feature, Findings, Options};

#[derive(Clone, Copy, Default)]
pub struct Mode {
    /// Record a [`Spelling`], and leave old constructs as they are.
    pub preserving: bool,
    /// The name of a struct is only another way to write it, as until release 2.9.
    pub structural_types: bool,
}

pub struct ModuleReader<'a> {
    pub text: &'a [u8],
    pub module: Module,
    pub tables: Tables<'a>,
    pub scratch: Scratch<'a>,
    pub places: Places,
    /// A parser needs one, though nothing at the top level goes into it.
    no_body: Body,
}

/// Where the parts of a module are in its text.
#[derive(Default)]
pub struct Places {
    pub globals: Table<GlobalId, usize>,
    pub bodies: Table<GlobalId, Option<BodyText>>,
    pub nodes: Vec<(NodeId, usize)>,
    pub named_metadata: Vec<(Symbol, usize)>,
}

fn of_kind(entities: &[Entity], kind: EntityKind) -> impl Iterator<Item = Entity> {
    entities.iter().copied().filter(move |entity| entity.kind == kind)
}

impl Parser<'_, '_> {
    pub(super) fn expect_end(&self, entity: Entity) -> Result<()> {
        match self.cursor.at.cmp(&entity.end) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => Err(stray_text(self.cursor.at)),
            std::cmp::Ordering::Greater => Err(Error::new(entity.end, "the previous definition is not complete")),
        }
    }
}

impl<'a> ModuleReader<'a> {
    pub fn read(text: &'a [u8], options: &Options, mode: Mode) -> Result<Self> {
        let module = Module::default();
        let no_body = Body::new(module.constants.clone());
        let tables = Tables { options: options.clone(), structural_types: mode.structural_types, ..Tables::default() };
        let findings = Findings { dialect: Dialect::stated(options.release), ..Findings::default() };
        let mut scratch =
            Scratch { spelling: mode.preserving.then(Spelling::default), ..Scratch::with_findings(findings) };
        if mode.structural_types {
            scratch.findings.dialect.note(Feature::Ancient, true);
        }
        let mut reader = Self { text, module, tables, scratch, places: Places::default(), no_body };

        let entities = outline(text)?;
        reader.read_properties(&entities)?;
        reader.read_types(&entities)?;
        of_kind(&entities, EntityKind::Comdat).try_for_each(|entity| reader.read_comdat(entity))?;
        of_kind(&entities, EntityKind::AttributeGroup).try_for_each(|entity| reader.read_attribute_group(entity))?;
        let nodes = reader.number_nodes(&entities)?;
        reader.read_globals(&entities)?;
        reader.read_metadata(&nodes, &entities)?;
        for entity in of_kind(&entities, EntityKind::UseListOrder) {
            reader.parse_whole(entity, Parser::use_list_order)?;
        }
        reader.find_addressed_blocks(&entities);
        Ok(reader)
    }

    pub(super) fn parser(&mut self, at: usize) -> Parser<'a, '_> {
        Parser::new(Cursor::new(self.text, at), &self.module, &self.tables, &mut self.scratch, &mut self.no_body)
    }

    fn parse_whole<'m, T>(
        &'m mut self,
        entity: Entity,
        parse: impl FnOnce(&mut Parser<'a, 'm>) -> Result<T>,
    ) -> Result<T> {
        let mut parser = self.parser(entity.start);
        let parsed = parse(&mut parser)?;
        parser.expect_end(entity)?;
        Ok(parsed)
    }

    fn read_properties(&mut self, entities: &[Entity]) -> Result<()> {
        let options = self.tables.options.clone();
        (self.module.identifier, self.module.source_filename) = (options.name, options.name);
        let (mut layout, mut layout_at) = (Symbol::EMPTY, 0);
        for entity in of_kind(entities, EntityKind::Property) {
            let (property, value) = self.parse_whole(entity, |parser| {
                let mut property = parser.keyword("a property of the module", Some)?;
                if matches!(property, b"target" | b"module") {
                    let seconds: &[&[u8]] = if property == b"target" { &[b"triple", b"datalayout"] } else { &[b"asm"] };
                    property = parser
                        .keyword("'triple', 'datalayout' or 'asm'", |word| seconds.contains(&word).then_some(word))?;
                }
                if property != b"asm" {
                    parser.expect(b'=')?;
                }
                if property != b"deplibs" {
                    return Ok((property, parser.string()?));
                }
                // No release has used the list of libraries since 3.2.
                parser.expect(b'[')?;
                parser.list(b']', |parser| parser.string().map(drop))?;
                Ok((property, Default::default()))
            })?;
            match property {
                b"triple" => self.module.triple = Symbol::new(value),
                b"datalayout" => (layout, layout_at) = (Symbol::new(value), entity.start),
                b"source_filename" => self.module.source_filename = Symbol::new(value),
                b"asm" => {
                    let asm = &mut self.module.inline_asm;
                    asm.extend(&*value);
                    if asm.last().is_some_and(|&last| last != b'\n') {
                        asm.push(b'\n');
                    }
                }
                _ => {}
            }
        }
        self.module.triple = options.triple.unwrap_or(self.module.triple);
        let effective_triple = if self.module.triple.is_empty() { options.default_triple } else { self.module.triple };
        // Only since release 17 is a missing layout filled in for printing.
        if layout.is_empty()
            && !options.keep_missing_layout
            && (self.scratch.spelling.is_none() || options.release.is_some_and(|release| release.major >= 17))
        {
            layout = irkit_platform::implied_layout(effective_triple.as_bytes()).map(Symbol::new).unwrap_or_default();
        }
        let malformed = |part| Error::new(layout_at, format!("the data layout is malformed: {part}"));
        let mended = |part| mend_old_layout(&layout.to_string(), self.text).ok_or(part);
        self.module.data_layout = DataLayout::parse(layout.as_bytes()).or_else(mended).map_err(malformed)?;
        Ok(())
    }

    fn read_comdat(&mut self, entity: Entity) -> Result<()> {
        let (name, kind) = self.parse_whole(entity, |parser| {
            let name = parser.comdat_name()?;
            parser.expect(b'=')?;
            parser.expect_word("comdat")?;
            let old = |word: &[u8]| (word == b"noduplicates").then_some(ComdatKind::NoDeduplicate);
            Ok((
                name,
                parser.keyword("a kind of comdat, such as 'any'", |word| ComdatKind::from_name(word).or(old(word)))?,
            ))
        })?;
        let id = self.module.comdats.push(Comdat { name: Symbol::new(&name), kind });
        match self.tables.comdats.insert(name, id) {
            Some(_) => Err(Error::new(entity.start, "this comdat is defined twice")),
            None => Ok(()),
        }
    }

    fn read_attribute_group(&mut self, entity: Entity) -> Result<()> {
        let (number, set) = self.parse_whole(entity, |parser| {
            parser.expect_word("attributes")?;
            parser.expect(b'#')?;
            let number = parser.number_u32()?;
            parser.expect(b'=')?;
            parser.expect(b'{')?;
            let set = parser.function_attributes(Place::Group)?;
            if set.is_empty() || !parser.cursor.eat(b'}') {
                return Err(parser.expected("an attribute"));
            }
            parser.note(Feature::InlineAttributes, false);
            Ok((number, set))
        })?;
        let groups = &mut self.tables.attribute_groups;
        groups.insert(number, groups.get(number).unwrap_or_default().union(set));
        Ok(())
    }

    /// Reserves an id for each node that is to be read, and gives it with what follows its `=`.
    fn number_nodes(&mut self, entities: &[Entity]) -> Result<Vec<(NodeId, Entity)>> {
        let mut nodes = Vec::new();
        for entity in of_kind(entities, EntityKind::Node) {
            let mut parser = self.parser(entity.start + 1);
            let number = parser.number_u32()?;
            parser.expect(b'=')?;
            let content = parser.cursor;
            if self.tables.nodes.get(number).is_some() {
                return Err(Error::new(entity.start, format!("'!{number}' is defined twice")));
            }
            let is_dropped = self.tables.options.drop_debug_info && is_specialized(content);
            let id = (!is_dropped).then(|| self.module.metadata.reserve());
            self.tables.nodes.insert(number, id);
            nodes.extend(id.map(|id| (id, Entity { start: content.at, ..entity })));
            self.places.nodes.extend(id.map(|id| (id, entity.start)));
        }
        Ok(nodes)
    }

    fn read_metadata(&mut self, nodes: &[(NodeId, Entity)], entities: &[Entity]) -> Result<()> {
        for &(id, entity) in nodes {
            let node = self.parse_whole(entity, Parser::node_definition)?;
            self.module.metadata.define(id, node);
        }
        let mut indices = rustc_hash::FxHashMap::default();
        for entity in of_kind(entities, EntityKind::NamedMetadata) {
            let (name, nodes) = self.parse_whole(entity, Parser::named_metadata)?;
            if self.tables.options.drop_debug_info && name.as_bytes().starts_with(b"llvm.dbg.") {
                self.scratch.findings.skipped_debug_info = true;
                continue;
            }
            let named = &mut self.module.metadata.named;
            let index = *indices.entry(name).or_insert_with(|| {
                named.push((name, Vec::new()));
                named.len() - 1
            });
            named[index].1.extend(nodes);
            self.places.named_metadata.push((name, entity.start));
        }
        Ok(())
    }

    fn read_globals(&mut self, entities: &[Entity]) -> Result<()> {
        let (mut rests, mut next_number) = (Vec::new(), 0);
        for &entity in entities.iter().filter(|entity| matches!(entity.kind, EntityKind::Global | EntityKind::Function))
        {
            let mut parser = self.parser(entity.start);
            let head =
                if entity.kind == EntityKind::Global { parser.global_head(entity) } else { parser.function_head() }?;
            let (rest, parameters) = (parser.cursor.at, head.parameters);
            match self.redeclared_function(&head) {
                Some(id) if self.module[id].is_declaration() => {
                    self.module.replace_global(id, head.global);
                    (rests[id.index()], self.places.globals[id]) = ((id, entity, rest, parameters), entity.start);
                }
                Some(_) if head.global.is_declaration() => {}
                _ => {
                    rests.push((self.declare(head, &mut next_number)?, entity, rest, parameters));
                    self.places.globals.push(entity.start);
                }
            }
        }
        self.tables.globals_are_declared = true;
        for (id, entity, rest, parameters) in rests {
            let mut global = self.module[id].clone();
            let mut parser = self.parser(rest);
            if entity.kind == EntityKind::Global {
                parser.global_rest(&mut global)
            } else {
                parser.function_rest(&mut global)
            }?;
            let has_body = global.as_function().is_some_and(|function| function.defined);
            if !has_body {
                parser.expect_end(entity)?;
            }
            let body = has_body.then_some(BodyText { parameters, start: parser.cursor.at, end: entity.end });
            self.places.bodies.push(body);
            self.module[id] = global;
        }
        Ok(())
    }

    /// Release 2 let a function be declared again, before or after its definition.
    fn redeclared_function(&mut self, head: &Head) -> Option<GlobalId> {
        let Some(Name::Text(name)) = &head.name else { return None };
        let id = self.module.find(name).filter(|&id| self.module[id].value_type == head.global.value_type)?;
        let are_functions = self.module[id].as_function().and(head.global.as_function()).is_some();
        let mut parser = self.parser(head.name_at);
        (are_functions && parser.has_no_opaque_pointers()).then(|| parser.note(Feature::Ancient, true)).map(|()| id)
    }

    fn declare(&mut self, head: Head, next_number: &mut u64) -> Result<GlobalId> {
        let Head { name, name_at, global, written_type, .. } = head;
        let id = match name {
            Some(Name::Text(text)) if !text.is_empty() => {
                if self.module.find(&text).is_some() {
                    return Err(Error::new(name_at, format!("'@{}' is defined or declared twice", Name::Text(text))));
                }
                self.module.add_global(global.named(Symbol::new(text)))
            }
            _ => {
                let number = if let Some(Name::Number(number)) = name { number.into() } else { *next_number };
                if number < *next_number || number > u32::MAX.into() {
                    return Err(Error::new(
                        name_at,
                        format!("numbers must rise, so this one must be '@{next_number}' or more"),
                    ));
                }
                *next_number = number + 1;
                let id = self.module.add_global(global);
                self.tables.numbered_globals.insert(number as u32, id);
                id
            }
        };
        if let (Some(spelling), Some(written)) = (&mut self.scratch.spelling, written_type) {
            spelling.globals.insert(id, written);
        }
        Ok(id)
    }

    /// A body must know which of its blocks have their address taken, even by a body that is read after it.
    fn find_addressed_blocks(&mut self, entities: &[Entity]) {
        let (text, finder) = (self.text, memmem::Finder::new(b"blockaddress"));
        let (mut searched, mut known) = (0, FxHashSet::default());
        while let Some(found) = finder.find(&text[searched..]) {
            // The find may be in a comment or a string, so the entity around it is looked at token by token.
            let Some(entity) = entities.get(entities.partition_point(|entity| entity.end <= searched + found)) else {
                break;
            };
            searched = entity.end;
            for token in Lexer::starting_at(&text[..entity.end], entity.start) {
                if token.kind == TokenKind::Word && text[token.range.clone()] == *finder.needle() {
                    let mut parser = self.parser(token.range.end);
                    let Some(function) = parser.cursor.eat(b'(').then(|| parser.global().ok()).flatten() else {
                        continue;
                    };
                    let Some(at) = parser.cursor.eat(b',').then_some(parser.cursor.at) else { continue };
                    if let Some(block) = parser.name(b'%').ok().filter(|block| known.insert((function, block.clone())))
                    {
                        self.tables.addressed_blocks.entry(function).or_default().push((block, at));
                    }
                }
            }
        }
    }
}

/// Releases with typed pointers ignored the fields after the third, and let `i8` be aligned. LLVM 22 cannot say the
/// latter, so it is dropped if no size or offset in the text may depend on it.
fn mend_old_layout(layout: &str, text: &[u8]) -> Option<DataLayout> {
    let words = || crate::lexer::Lexer::new(text).map(|token| &text[token.range]);
    if words().any(|word| word == b"ptr") || !words().any(|word| word == b"*") {
        return None;
    }
    let has_sizes = || words().any(|word| matches!(word, b"[" | b"type" | b"getelementptr" | b"alloca" | b"global"));
    let specs = layout.split('-').filter(|spec| !spec.starts_with("i8:") || has_sizes()).map(|spec| {
        let kept = if spec.starts_with(['i', 'f', 'v', 'a']) { 3 } else { usize::MAX };
        spec.split(':').take(kept).collect::<Vec<_>>().join(":")
    });
    DataLayout::parse(specs.collect::<Vec<_>>().join("-").as_bytes()).ok()
}
