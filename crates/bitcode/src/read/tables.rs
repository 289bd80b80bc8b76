//! What the numbers in a module's records stand for. It is filled once, and then all threads read bodies against it.

use std::sync::{Mutex, OnceLock};

use irkit_ir::entity::Table;
use irkit_ir::{Attachment, AttrList, GlobalId, MetadataOperand, Symbol, Type, Value};
use rustc_hash::FxHashMap;

use super::items::{Item, Items};
use super::types::{Hint, Types};
use crate::error::{OrInvalid, Result};
use crate::stream::{Block, BlockInfo, Fields, Unopened};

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
pub struct Slot {
    pub value: Value,
    pub ty: Type,
    pub hint: Hint,
}

/// The numbers of each function's blocks whose address is taken.
pub type AddressedBlocks = FxHashMap<GlobalId, Vec<u64>>;

#[derive(Default)]
pub struct Tables<'a> {
    pub options: Options,
    pub release: Option<u32>,
    pub info: BlockInfo,
    /// Whether operands count back from their instruction, as they do since release 3.3.
    pub relative_operands: bool,
    pub types: Types,
    pub attribute_lists: Vec<AttrList>,
    /// The globals, then the module's constants.
    pub values: Vec<Slot>,
    pub metadata: Vec<Item<'a>>,
    /// Where the indexed ones among those are.
    pub indexed_block: Option<Block<'a>>,
    pub metadata_kinds: FxHashMap<u64, Symbol>,
    pub bundle_tags: Vec<Symbol>,
    pub sync_scopes: Vec<Symbol>,
    pub bodies: Table<GlobalId, Option<Unopened<'a>>>,
    /// The blocks whose address the module's own constants take.
    pub addressed_blocks: AddressedBlocks,
    /// Those whose address any body takes, which are searched for only if a body may need to know.
    pub addressed_by_bodies: OnceLock<Result<AddressedBlocks>>,
    pub found: Mutex<FxHashMap<GlobalId, Found>>,
}

/// What a body says about its function.
#[derive(Default)]
pub struct Found {
    pub attachments: Vec<Attachment>,
    /// Landing pads named it until release 3.6.
    pub personality: Option<Value>,
}

impl Tables<'_> {
    pub fn note(&self, function: GlobalId, note: impl FnOnce(&mut Found)) {
        note(self.found.lock().expect("no reader has panicked").entry(function).or_default());
    }

    pub fn attributes(&self, id: u64) -> Result<AttrList> {
        let Some(index) = id.checked_sub(1) else { return Ok(AttrList::EMPTY) };
        self.attribute_lists.get(index as usize).copied().or_invalid("a list of attributes does not exist")
    }

    /// Pairs of a kind and a node. Those whose node is a value of the function have no modern form.
    pub fn attachments(&self, items: Items, fields: Fields, attachments: &mut Vec<Attachment>) -> Result<()> {
        for &[kind, number] in fields.0.as_chunks().0 {
            let kind = *self.metadata_kinds.get(&kind).or_invalid("a kind of metadata does not exist")?;
            if !matches!(items.operand(number)?, MetadataOperand::Value(value) if !value.is_constant()) {
                attachments.push(Attachment { kind, node: items.node(number)? });
            }
        }
        Ok(())
    }
}
