//! Reading a module.
//!
//! Blocks can be passed over without decoding, so one pass finds them all, and then they are read in the order of
//! what needs what: types, attributes, globals, constants, metadata. Bodies are read on demand against `&Module`.

mod attributes;
mod body;
mod calls;
mod constants;
mod debug_nodes;
mod file;
mod globals;
mod instructions;
mod memory;
mod metadata;
mod old_debug_info;
mod types;

use std::sync::{Mutex, OnceLock};

pub use body::Scratch;
pub use file::{ModuleSource, is_bitcode, modules};
use irkit_ir::entity::Table;
use irkit_ir::{Attachment, AttrList, Body, GlobalId, Module, Symbol, Type, Value};
use irkit_upgrade::{Age, Upgrader};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::codes::{ONLY_RECORD, block};
use crate::error::{Error, OrInvalid, Result, require};
use crate::stream::{BLOCK_INFO, BlockInfo, Entry, Fields, Record, Unopened};
use types::{Hint, Types};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The module's identifier, and its `source_filename` unless it has one.
    pub name: Symbol,
    /// Replaces the module's triple.
    pub triple: Option<Symbol>,
    /// Decides the data layout of a module that has neither a layout nor a triple.
    pub default_triple: Symbol,
    /// Leaves a missing data layout missing.
    pub keep_missing_layout: bool,
    /// Leaves out locations and debug records, and leaves specialized nodes only reserved.
    pub skip_debug_info: bool,
    /// Leaves out the names of arguments, instructions and blocks.
    pub skip_local_names: bool,
}

/// A value with what is needed to decode its users.
#[derive(Clone, Copy)]
struct Slot {
    value: Value,
    ty: Type,
    hint: Hint,
}

/// Records that have been decoded and wait for what they refer to.
#[derive(Default)]
struct Records {
    fields: Vec<u64>,
    /// Each one's code, and where its fields end.
    ends: Vec<(u32, usize)>,
}

impl Records {
    fn clear(&mut self) {
        self.fields.clear();
        self.ends.clear();
    }

    fn len(&self) -> usize {
        self.ends.len()
    }

    fn push(&mut self, record: &Record) {
        self.fields.extend_from_slice(&record.fields);
        self.ends.push((record.code, self.fields.len()));
    }

    fn get(&self, index: usize) -> (u32, Fields<'_>) {
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous].1);
        (self.ends[index].0, Fields(&self.fields[start..self.ends[index].1]))
    }

    fn iter(&self) -> impl Iterator<Item = (u32, Fields<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }
}

/// What is needed to read the bodies of one module.
#[derive(Default)]
pub struct Reader<'a> {
    options: Options,
    release: Option<u32>,
    info: BlockInfo,
    /// Whether operands count back from their instruction, as they do since release 3.3.
    relative_operands: bool,
    types: Types,
    attribute_lists: Vec<AttrList>,
    /// The globals, then the module's constants.
    values: Vec<Slot>,
    metadata: Vec<metadata::Item<'a>>,
    metadata_kinds: FxHashMap<u64, Symbol>,
    bundle_tags: Vec<Symbol>,
    sync_scopes: Vec<Symbol>,
    bodies: Table<GlobalId, Option<Unopened<'a>>>,
    /// The blocks whose address the module's own constants take.
    addressed_blocks: constants::AddressedBlocks,
    /// Those whose address any body takes, which are searched for only if a body may need to know.
    addressed_by_bodies: OnceLock<Result<constants::AddressedBlocks>>,
    /// Whether the module's own constants hold an expression that LLVM has since removed.
    has_removed_expressions: bool,
    old_debug_info: old_debug_info::Findings,
    skipped_debug_info: bool,
    /// `None` unless the bodies are upgraded one by one.
    upgrader: Option<Upgrader>,
    found: Mutex<FxHashMap<GlobalId, Found>>,
}

/// What a body says about its function.
#[derive(Default)]
struct Found {
    attachments: Vec<Attachment>,
    /// Landing pads named it until release 3.6.
    personality: Option<Value>,
}

impl<'a> ModuleSource<'a> {
    /// Reads all but the bodies. Nothing is upgraded yet.
    fn read_top_level(&self, options: Options) -> Result<(Module, Reader<'a>)> {
        let mut reader = Reader { options, release: self.release, ..Reader::default() };
        let (mut outer, mut record) = (self.block.open(&reader.info), Record::default());
        let (mut records, mut blocks) = (Records::default(), Vec::new());
        loop {
            match outer.next(&mut record)? {
                Entry::Record => records.push(&record),
                Entry::Block(inner) if inner.kind == BLOCK_INFO => reader.info = BlockInfo::read(inner)?,
                Entry::Block(inner) => blocks.push(inner),
                Entry::End => break,
            }
        }
        let of_kind = |kind| blocks.iter().filter(move |block| block.kind == kind);
        let first = |kind| of_kind(kind).next().map_or(Ok(Records::default()), |block| reader.records(block));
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
        let mut reader = Reader { types, attribute_lists, bundle_tags, sync_scopes, ..reader };
        if reader.sync_scopes.is_empty() {
            reader.sync_scopes = vec![Symbol::new("singlethread"), Symbol::EMPTY];
        }

        let mut module = Module::default();
        (module.identifier, module.source_filename) = (options.name, options.name);
        let pending = globals::read(&mut reader, &mut module, &records, &names, self.strings)?;
        let mut constants = constants::Scratch::default();
        for block in of_kind(block::CONSTANTS) {
            let mut values = std::mem::take(&mut reader.values);
            constants.read(&reader, &module, block, &[], &mut values)?;
            reader.values = values;
        }
        reader.addressed_blocks = constants.addressed_blocks;
        reader.has_removed_expressions = constants.has_removed_expressions;
        pending.resolve(&reader, &mut module)?;
        for block in of_kind(block::METADATA_KINDS).chain(of_kind(block::METADATA)) {
            metadata::read_module_level(&mut reader, &mut module, block)?;
        }
        let mut bodies = of_kind(block::FUNCTION);
        for id in module.defined_functions() {
            *reader.bodies.entry(id) = Some(*bodies.next().or_invalid("a function's body is missing")?);
        }
        require(bodies.next().is_none(), "a body belongs to no function")?;
        reader.skipped_debug_info = options.skip_debug_info && describes_source(&module);
        Ok((module, reader))
    }

    /// Reads a module without its bodies, unless they cannot be upgraded one by one. It is upgraded, and not verified.
    pub fn open(&self, options: Options) -> Result<(Module, Reader<'a>)> {
        let (mut module, mut reader) = self.read_top_level(options)?;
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
        let (mut module, mut reader) = self.read_top_level(options)?;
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
        let is_recent = self.release.is_none_or(|release| release >= 15) && self.relative_operands;
        if is_recent && !self.types.has_typed_pointers && !self.old_debug_info.is_old { Age::Current } else { Age::Old }
    }

    /// The size of a function's body in the file, for sharing out work.
    pub fn body_size(&self, id: GlobalId) -> usize {
        self.bodies.get(id).copied().flatten().map_or(0, |block| block.size())
    }

    /// Whether the module has debug information that the options had it skip.
    pub fn skipped_debug_info(&self) -> bool {
        self.skipped_debug_info
    }

    /// Reads the body of a defined function into `body`, whose memory is reused. It is upgraded, and not verified. One
    /// `scratch` serves one module. What is attached to the function itself is kept only by [`ModuleSource::read`].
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
        if self.options.skip_debug_info && body.has_debug_records() {
            body.clear_debug_records();
        }
        Ok(())
    }

    /// The attachments of a function whose body has been read alone. They are in that body, and cannot be added to a
    /// module that threads share.
    pub fn function_attachments(&self, id: GlobalId) -> Vec<irkit_ir::Attachment> {
        self.found.lock().expect("no reader has panicked").remove(&id).map_or(Vec::new(), |found| found.attachments)
    }

    fn decode_body(&self, module: &Module, id: GlobalId, scratch: &mut Scratch<'a>, body: &mut Body) -> Result<()> {
        let block = self.bodies.get(id).copied().flatten().or_invalid("a function has no body")?;
        body::read(self, module, id, &block, scratch, body)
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
        for (id, mut found) in self.found.get_mut().expect("no reader has panicked").drain() {
            module[id].attachments.append(&mut found.attachments);
            let function = module.function_mut(id);
            function.personality = function.personality.or(found.personality);
        }
        self.old_debug_info.upgrade_bodies(module);
        if age == Age::Old {
            irkit_upgrade::upgrade_arc_runtime(module);
        }
        irkit_upgrade::upgrade(module, age).map_err(Error::new)?;
        if self.options.skip_debug_info {
            irkit_upgrade::strip_debug_info(module);
        }
        Ok(())
    }

    fn note(&self, function: GlobalId, note: impl FnOnce(&mut Found)) {
        note(self.found.lock().expect("no reader has panicked").entry(function).or_default());
    }

    fn records(&self, block: &Unopened<'a>) -> Result<Records> {
        let (mut block, mut record, mut records) = (block.open(&self.info), Record::default(), Records::default());
        while block.next_record(&mut record)? {
            records.push(&record);
        }
        Ok(records)
    }

    fn attributes(&self, id: u64) -> Result<AttrList> {
        let Some(index) = id.checked_sub(1) else { return Ok(AttrList::EMPTY) };
        self.attribute_lists.get(index as usize).copied().or_invalid("a list of attributes does not exist")
    }
}
