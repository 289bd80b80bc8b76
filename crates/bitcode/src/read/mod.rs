//! Reading a module.
//!
//! Blocks can be passed over without decoding, so one pass finds them all, and then they are read in the order of
//! what needs what: types, attributes, globals, constants, metadata. Bodies are read on demand against `&Module`.

mod attributes;
mod body;

mod constants;
mod debug_nodes;
mod file;
mod globals;

mod items;
mod metadata;
mod metadata_index;
mod old_debug_info;
mod tables;
mod types;

pub use body::Scratch;
pub use file::{ModuleSource, is_bitcode, modules};
use irkit_ir::{Body, GlobalId, Module, Symbol};
use irkit_upgrade::{Age, Upgrader};
use rayon::prelude::*;
pub use tables::Options;
use tables::Tables;

use crate::codes::{ONLY_RECORD, block};
use crate::error::{Error, OrInvalid, Result, require};
use crate::stream::{BLOCK_INFO, BlockInfo, Entry, Record, Records, Unopened};
use types::Types;

/// What is needed to read the bodies of one module.
pub struct Reader<'a> {
    tables: Tables<'a>,
    /// Whether the module's own constants hold an expression that LLVM has since removed.
    has_removed_expressions: bool,
    old_debug_info: old_debug_info::Findings,
    skipped_debug_info: bool,
    /// `None` unless the bodies are upgraded one by one.
    upgrader: Option<Upgrader>,
}

impl<'a> ModuleSource<'a> {
    /// Reads all but the bodies. Nothing is upgraded yet. With `is_on_demand`, metadata may be left for the bodies that need it.
    fn read_top_level(&self, options: Options, is_on_demand: bool) -> Result<(Module, Reader<'a>)> {
        let mut tables = Tables { options, release: self.release, ..Tables::default() };
        let (mut outer, mut record) = (self.block.open(&tables.info), Record::default());
        let (mut records, mut blocks) = (Records::default(), Vec::new());
        loop {
            match outer.next(&mut record)? {
                Entry::Record => records.push(&record),
                Entry::Block(inner) if inner.kind == BLOCK_INFO => tables.info = BlockInfo::read(inner)?,
                Entry::Block(inner) => blocks.push(inner),
                Entry::End => break,
            }
        }
        let of_kind = |kind| blocks.iter().filter(move |block| block.kind == kind);
        let first =
            |kind| of_kind(kind).next().map_or(Ok(Records::default()), |block| Unopened::records(block, &tables.info));
        let symbols = |records: Records| {
            records
                .iter()
                .filter(|record| record.0 == ONLY_RECORD)
                .map(|record| Symbol::new(record.1.bytes()))
                .collect()
        };
        if of_kind(block::TYPES).next().is_none()
            && of_kind(block::ATTRIBUTE_GROUPS).next().is_some()
            && self.release.is_none()
        {
            return Err(Error::new("this bitcode is from before LLVM 3.0, which is not supported"));
        }
        let types = Types::read(&first(block::TYPES)?)?;
        let attribute_lists =
            attributes::read(&types, &first(block::ATTRIBUTE_GROUPS)?, &first(block::ATTRIBUTE_LISTS)?)?;
        let (bundle_tags, sync_scopes) = (symbols(first(block::BUNDLE_TAGS)?), symbols(first(block::SYNC_SCOPES)?));
        let names = first(block::NAMES)?;
        let mut tables = Tables { types, attribute_lists, bundle_tags, sync_scopes, ..tables };
        if tables.sync_scopes.is_empty() {
            tables.sync_scopes = vec![Symbol::new("singlethread"), Symbol::EMPTY];
        }

        let mut module = Module::default();
        (module.identifier, module.source_filename) = (options.name, options.name);
        let pending = globals::read(&mut tables, &mut module, &records, &names, self.strings)?;
        let mut constants = constants::Scratch::default();
        for block in of_kind(block::CONSTANTS) {
            let mut values = std::mem::take(&mut tables.values);
            constants.read(&tables, &module, block, &[], &mut values)?;
            tables.values = values;
        }
        tables.addressed_blocks = constants.addressed_blocks;
        let (has_removed_expressions, mut old_debug_info) = (constants.has_removed_expressions, Default::default());
        pending.resolve(&tables, &mut module)?;
        // Upgrading older metadata needs all of it.
        let may_index = is_on_demand && self.release > Some(17) && !has_removed_expressions;
        for block in of_kind(block::METADATA_KINDS).chain(of_kind(block::METADATA)) {
            metadata::read_module_level(&mut tables, &mut module, block, may_index, &mut old_debug_info)?;
        }
        let mut bodies = of_kind(block::FUNCTION);
        for id in module.defined_functions() {
            *tables.bodies.entry(id) = Some(*bodies.next().or_invalid("a function's body is missing")?);
        }
        require(bodies.next().is_none(), "a body belongs to no function")?;
        let skipped_debug_info = options.skip_debug_info && describes_source(&module);
        Ok((module, Reader { tables, has_removed_expressions, old_debug_info, skipped_debug_info, upgrader: None }))
    }

    /// Reads a module without its bodies, unless they cannot be upgraded one by one. It is upgraded, and not verified.
    pub fn open(&self, options: Options) -> Result<(Module, Reader<'a>)> {
        let (mut module, mut reader) = self.read_top_level(options, true)?;
        if reader.age() == Age::Old {
            reader.read_all(&mut module)?;
            return Ok((module, reader));
        }
        reader.upgrader = Some(Upgrader::new(&mut module).map_err(Error::new)?);
        if options.skip_debug_info {
            irkit_upgrade::strip_debug_info(&mut module);
        }
        Ok((module, reader))
    }

    /// Reads a whole module. It is upgraded, and not verified.
    pub fn read(&self, options: Options) -> Result<Module> {
        let (mut module, mut reader) = self.read_top_level(options, false)?;
        reader.read_all(&mut module)?;
        Ok(module)
    }
}

fn describes_source(module: &Module) -> bool {
    !module.metadata.named("llvm.dbg.cu").is_empty()
}

impl<'a> Reader<'a> {
    /// Only the bodies of a current module can be upgraded one by one; an old one needs [`read_all`](Self::read_all).
    fn age(&self) -> Age {
        let is_recent = self.tables.release.is_none_or(|release| release >= 15) && self.tables.relative_operands;
        if is_recent && !self.tables.types.has_typed_pointers && !self.old_debug_info.is_old {
            Age::Current
        } else {
            Age::Old
        }
    }

    /// The size of a function's body in the file, for sharing out work.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.tables.bodies.get(id).copied().flatten().map_or(0, |block| block.size())
    }

    /// Whether the module has debug information that the options had it skip.
    pub fn skipped_debug_info(&self) -> bool {
        self.skipped_debug_info
    }

    /// Reads the body of a defined function into `body`, whose memory is reused. It is upgraded, and not verified. One
    /// `scratch` serves one module. What is attached to the function itself is kept only by [`ModuleSource::read`].
    /// The body may have [locations of its own](Body::add_location).
    pub fn read_body(&self, module: &Module, id: GlobalId, body: &mut Body, scratch: &mut Scratch<'a>) -> Result<()> {
        let Some(upgrader) = &self.upgrader else {
            body.clone_from(module.body(id).or_invalid("a function has no body")?);
            return Ok(());
        };
        self.decode_body(module, id, scratch, body)?;
        match self.has_removed_expressions || scratch.has_removed_expressions() {
            true => upgrader.upgrade_body(module, body),
            false => upgrader.upgrade_insts(module, body, scratch.upgradable()),
        }
        if self.tables.options.skip_debug_info && body.has_debug_records() {
            body.clear_debug_records();
        }
        Ok(())
    }

    /// The attachments of a function whose body has been read alone. They are in that body, and cannot be added to a
    /// module that threads share.
    pub fn function_attachments(&self, id: GlobalId) -> Vec<irkit_ir::Attachment> {
        self.tables
            .found
            .lock()
            .expect("no reader has panicked")
            .remove(&id)
            .map_or(Vec::new(), |found| found.attachments)
    }

    fn decode_body(&self, module: &Module, id: GlobalId, scratch: &mut Scratch<'a>, body: &mut Body) -> Result<()> {
        let block = self.tables.bodies.get(id).copied().flatten().or_invalid("a function has no body")?;
        body::read(&self.tables, module, id, &block, scratch, body, self.upgrader.is_some())
            .map_err(|error| error.within(format_args!("@{}", module[id].name())))
    }

    /// Puts every body into the module, and upgrades it.
    fn read_all(&mut self, module: &mut Module) -> Result<()> {
        let ids: Vec<GlobalId> = module.defined_functions().collect();
        let read = |scratch: &mut Scratch<'a>, &id: &GlobalId| {
            let mut body = module.new_body(id);
            self.decode_body(module, id, scratch, &mut body).map(|()| body)
        };
        // All results are kept, so that the error which is reported is the first in the file.
        let bodies: Vec<Result<Body>> =
            if ids.iter().map(|&id| self.body_size(id)).sum::<usize>() < crate::PARALLEL_THRESHOLD {
                let mut scratch = Scratch::default();
                ids.iter().map(|id| read(&mut scratch, id)).collect()
            } else {
                ids.par_iter().map_init(Scratch::default, read).collect()
            };
        for (id, body) in ids.into_iter().zip(bodies) {
            module.set_body(id, body?);
        }
        let age = self.age();
        for (id, mut found) in self.tables.found.get_mut().expect("no reader has panicked").drain() {
            module[id].attachments.append(&mut found.attachments);
            let function = module.function_mut(id);
            function.personality = function.personality.or(found.personality);
        }
        self.old_debug_info.upgrade_bodies(module);
        if age == Age::Old {
            irkit_upgrade::upgrade_arc_runtime(module);
        }
        irkit_upgrade::upgrade(module, age).map_err(Error::new)?;
        if self.tables.options.skip_debug_info {
            irkit_upgrade::strip_debug_info(module);
        }
        Ok(())
    }
}
