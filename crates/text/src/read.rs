//! The ways to read a text: body by body, whole, or preserving its dialect.

use irkit_ir::entity::Table;
use irkit_ir::verify::Place;
use irkit_ir::{Body, GlobalId, Module, Symbol, Type, Value};
use irkit_upgrade::{Age, Upgrader};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::parse::body::BodyText;
use crate::parse::module::{Mode, ModuleReader};
use crate::parse::{Parser, Scratch, Tables};
use crate::scan::Cursor;
use crate::{Dialect, Feature, Release, Spelling};

/// Below this many bytes, starting threads costs more than it saves.
const PARALLEL_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// What the text is called: the module's identifier, and its `source_filename` unless it has one.
    pub name: Symbol,
    /// The release that wrote the text, if the user knows it.
    pub release: Option<Release>,
    /// Replaces the module's triple.
    pub triple: Option<Symbol>,
    /// Decides the data layout of a module that has neither a layout nor a triple.
    pub default_triple: Symbol,
    /// Leave a missing data layout missing.
    pub keep_missing_layout: bool,
    /// Leave the values and blocks of bodies without names.
    pub drop_names: bool,
    /// Skip debug information without parsing it.
    pub drop_debug_info: bool,
}

/// What reading has found out about a text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Findings {
    pub dialect: Dialect,
    /// Debug information was skipped, as the options asked.
    pub skipped_debug_info: bool,
    /// There was debug information that has no modern form, so all of it was dropped.
    pub had_obsolete_debug_info: bool,
}

impl Findings {
    fn merged(mut self, other: Findings) -> Findings {
        self.dialect.merge(other.dialect);
        self.skipped_debug_info |= other.skipped_debug_info;
        self.had_obsolete_debug_info |= other.had_obsolete_debug_info;
        self
    }
}

/// Parses the bodies of the module that [`open`] gave. It can be shared among threads.
pub struct Reader<'a> {
    text: &'a [u8],
    tables: Tables<'a>,
    bodies: Table<GlobalId, Option<BodyText>>,
    findings: Findings,
    /// `None` if the module holds its bodies already, as one of an old dialect does.
    upgrader: Option<Upgrader>,
}

/// Reads a module without its bodies. The module is upgraded, and not verified.
pub fn open<'a>(text: &'a [u8], options: &Options) -> Result<(Module, Reader<'a>)> {
    // Only opaque pointers prove that no body holds syntax whose upgrade reaches beyond it.
    read_upgraded(text, options, |dialect| dialect.saw_replacement(Feature::TypedPointers))
}

/// Reads a whole module. It is upgraded, and not verified.
pub fn read(text: &[u8], options: &Options) -> Result<(Module, Findings)> {
    read_upgraded(text, options, |_| false).map(|(module, reader)| (module, reader.findings))
}

fn read_upgraded<'a>(text: &'a [u8], options: &Options, streams: fn(Dialect) -> bool) -> Result<(Module, Reader<'a>)> {
    let (mut module, mut reader, is_streaming) = parse_in_any_mode(|mode| {
        let (mut module, mut reader, _) = parse_top_level(text, options, mode)?;
        let is_streaming = streams(reader.findings.dialect);
        if !is_streaming {
            reader.parse_bodies(&mut module)?;
        }
        Ok((module, reader, is_streaming))
    })
    .map_err(|error| explain(text, error))?;
    let upgraded = match is_streaming {
        true => Upgrader::new(&mut module).map(|upgrader| reader.upgrader = Some(upgrader)),
        false if reader.findings.dialect.uses(Feature::TypedPointers) => irkit_upgrade::upgrade(&mut module, Age::Old),
        false => irkit_upgrade::upgrade(&mut module, Age::Current),
    };
    upgraded
        .map_err(|error| Error::new(locate(text, options, Place::Global(error.global)).unwrap_or(0), error.message))?;
    if options.drop_debug_info || reader.findings.had_obsolete_debug_info {
        irkit_upgrade::strip_debug_info(&mut module);
    }
    Ok((module, reader))
}

/// Reads a whole module without upgrading it, so that it can be printed in its own dialect.
///
/// It keeps old intrinsics, old metadata and removed expressions, which the verifier refuses; to verify the text, use
/// [`read`].
pub fn read_preserving(text: &[u8], options: &Options) -> Result<(Module, Spelling)> {
    parse_in_any_mode(|mode| {
        let (mut module, reader, mut scratch) = parse_top_level(text, options, Mode { preserving: true, ..mode })?;
        for id in module.defined_functions().collect::<Vec<_>>() {
            let mut body = module.new_body(id);
            reader.parse_body(&module, id, &mut body, &mut scratch)?;
            adopt(&mut module, id, body, scratch.body_state().personality);
        }
        module.declare_externals();
        Ok((module, Spelling { dialect: scratch.findings.dialect, ..scratch.spelling.unwrap_or_default() }))
    })
    .map_err(|error| explain(text, error))
}

/// Where a part of the module that was read with these options stands in the text. This reads the text again, so that
/// no read that succeeds pays for positions.
pub fn locate(text: &[u8], options: &Options, place: Place) -> Option<usize> {
    let located = parse_in_any_mode(|mode| {
        let ModuleReader { module, tables, mut scratch, places, .. } = ModuleReader::read(text, options, mode)?;
        let global_start = place.global().and_then(|id| places.globals.get(id).copied());
        let (id, part) = match place {
            Place::Node(node) => return Ok(places.nodes.iter().find(|entry| entry.0 == node).map(|entry| entry.1)),
            Place::NamedMetadata(name) => {
                return Ok(places.named_metadata.iter().find(|entry| entry.0 == name).map(|entry| entry.1));
            }
            Place::Global(_) => return Ok(global_start),
            Place::Block(id, block) => (id, Err(block)),
            Place::Inst(id, inst) => (id, Ok(inst)),
        };
        let Some(&Some(body_text)) = places.bodies.get(id) else { return Ok(global_start) };
        let mut body = module.new_body(id);
        scratch.body_state().positions = Some(Vec::new());
        Parser::new(Cursor::new(text, body_text.start), &module, &tables, &mut scratch, &mut body)
            .function_body(id, body_text)?;
        let inst = part.map_or_else(|block| (block.index() < body.block_bound()).then(|| body.first(block))?, Some);
        let positions = scratch.body_state().positions.take().unwrap_or_default();
        Ok(positions.into_iter().find(|entry| Some(entry.0) == inst).map(|entry| entry.1).or(global_start))
    });
    located.ok().flatten()
}

/// The type of the instruction that starts at an offset, as the text's own dialect writes it. Only the top level and
/// that one function are read, and the function need be sound only up to the instruction.
pub fn result_type(text: &[u8], options: &Options, offset: usize) -> Option<String> {
    let found = parse_in_any_mode(|mode| {
        let (module, reader, mut scratch) = parse_top_level(text, options, Mode { preserving: true, ..mode })?;
        let holds = |id: &GlobalId| reader.bodies[*id].is_some_and(|body| (body.start..body.end).contains(&offset));
        let Some(id) = module.defined_functions().find(holds) else { return Ok(None) };
        let mut body = module.new_body(id);
        scratch.body_state().positions = Some(Vec::new());
        let parsed = reader.parse_body(&module, id, &mut body, &mut scratch);
        let positions = scratch.body_state().positions.take().unwrap_or_default();
        let Some(&(inst, _)) = positions.iter().rfind(|entry| entry.1 == offset) else { return parsed.map(|()| None) };
        if parsed.is_err() {
            return Ok(Some(body[inst].ty.to_string()));
        }
        let spelling = Spelling { dialect: scratch.findings.dialect, ..scratch.spelling.unwrap_or_default() };
        Ok(Some(crate::print::print_result_type(&module, id, &body, inst, &spelling)))
    });
    found.ok().flatten()
}

/// Until release 2.9, the name of a type was only another way to write it. Nothing in a text shows that, except that
/// it does not parse otherwise.
fn parse_in_any_mode<T>(parse: impl Fn(Mode) -> Result<T>) -> Result<T> {
    parse(Mode::default()).or_else(|error| match error.is_type_mismatch() {
        true => parse(Mode { structural_types: true, ..Mode::default() }).map_err(|_| error),
        false => Err(error),
    })
}

fn parse_top_level<'a>(text: &'a [u8], options: &Options, mode: Mode) -> Result<(Module, Reader<'a>, Scratch<'a>)> {
    let ModuleReader { module, tables, scratch, places, .. } = ModuleReader::read(text, options, mode)?;
    Ok((module, Reader { text, tables, bodies: places.bodies, findings: scratch.findings, upgrader: None }, scratch))
}

/// Adds to a syntax error what may have caused it.
fn explain(text: &[u8], error: Error) -> Error {
    match crate::source::foreign_cause(text, error.offset()) {
        Some(cause) => Error::new(error.offset(), format!("{error}; {cause}")),
        None => error,
    }
}

fn adopt(module: &mut Module, id: GlobalId, body: Body, personality: Option<Value>) {
    module.set_body(id, body);
    let function = module.function_mut(id);
    function.personality = function.personality.or(personality);
}

impl<'a> Reader<'a> {
    /// What is known so far. A module with opaque pointers may show more in its bodies.
    pub fn findings(&self) -> Findings {
        self.findings
    }

    /// Buffers for one thread.
    pub fn scratch(&self) -> Scratch<'a> {
        Scratch::with_findings(self.findings)
    }

    /// How many bytes of text the body of a function has, as a measure of the work that it is.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.bodies.get(id).copied().flatten().map_or(0, |text| text.end - text.start)
    }

    /// Reads the body of a defined function into `body`, whose memory is reused. It is upgraded, and not verified, and
    /// it may call a [`Constant::External`](irkit_ir::Constant::External).
    pub fn read_body(&self, module: &Module, id: GlobalId, body: &mut Body, scratch: &mut Scratch<'a>) -> Result<()> {
        match module.body(id) {
            Some(held) => body.clone_from(held),
            None => self.parse_body(module, id, body, scratch).map_err(|error| explain(self.text, error))?,
        }
        Ok(())
    }

    fn parse_body(&self, module: &Module, id: GlobalId, body: &mut Body, scratch: &mut Scratch<'a>) -> Result<()> {
        let text = self.bodies[id].expect("the function is defined in the text");
        Parser::new(Cursor::new(self.text, text.start), module, &self.tables, scratch, body).function_body(id, text)?;
        let Some(upgrader) = &self.upgrader else { return Ok(()) };
        if scratch.body_state().personality.is_some() {
            return Err(Error::new(
                text.start,
                "with opaque pointers, the personality belongs on the function, not on a 'landingpad'",
            ));
        }
        match scratch.findings.dialect.saw(Feature::RemovedExpressions) {
            true => upgrader.upgrade_body(module, body),
            false => upgrader.upgrade_insts(module, body, &scratch.body_state().upgradable),
        }
        if self.tables.options.drop_debug_info && body.has_debug_records() {
            body.clear_debug_records();
        }
        Ok(())
    }

    /// Puts every body into the module.
    fn parse_bodies(&mut self, module: &mut Module) -> Result<()> {
        let ids: Vec<GlobalId> = module.defined_functions().collect();
        let parse_run = |ids: &[GlobalId]| {
            let (mut scratch, mut buffer) = (self.scratch(), Body::new(module.constants.clone()));
            // A copy of the buffer has no room to spare.
            let parse = |&id: &GlobalId| {
                self.parse_body(module, id, &mut buffer, &mut scratch)?;
                Ok((id, buffer.clone(), scratch.body_state().personality))
            };
            Ok((ids.iter().map(parse).collect::<Result<Vec<_>>>()?, scratch.findings, scratch.take_undeclared()))
        };
        let runs: Vec<Result<_>> = match self.text.len() < PARALLEL_BYTES {
            true => vec![parse_run(&ids)],
            false => {
                ids.par_chunks(ids.len().div_ceil(8 * rayon::current_num_threads()).max(1)).map(parse_run).collect()
            }
        };
        let mut undeclared = FxHashMap::default();
        for run in runs {
            let (bodies, findings, called) = run?;
            for (name, ty) in called {
                let only_type = undeclared.entry(name).or_insert(Some(ty));
                *only_type = only_type.filter(|&known| known == ty);
            }
            self.findings = self.findings.merged(findings);
            bodies.into_iter().for_each(|(id, body, personality)| adopt(module, id, body, personality));
        }
        // LLVM declares these in the order of their names. One that is called with several types is left to the upgrades.
        let mut undeclared: Vec<(Symbol, Type)> =
            undeclared.into_iter().filter_map(|(name, ty)| Some((name, ty?))).collect();
        undeclared.sort_by_key(|(name, _)| name.as_bytes());
        undeclared.into_iter().for_each(|(name, ty)| _ = module.declare_function(name, ty));
        Ok(())
    }
}
