//! A function's block: the walk over its records and inner blocks.

mod annotations;
mod calls;
mod instructions;
mod memory;
mod plain;
mod state;

use irkit_ir::{Block, Body, Bundle, GlobalId, Inst, Module};
pub use state::Scratch;
use state::{BodyReader, awaited};

use crate::codes::{METADATA_OPERAND, block, inst as code, metadata, name};
use crate::error::{OrInvalid, Result, require};
use crate::read::constants::{block_label, find_addressed_blocks};
use crate::read::metadata::Loader;
use crate::read::old_debug_info::Findings;
use crate::read::tables::{Slot, Tables};
use crate::read::types::Hint;
use crate::stream::{Entry, Fields, Record, Unopened};

/// A body that `is_alone` will not go into the module.
pub(super) fn read<'a>(
    tables: &Tables<'a>,
    module: &Module,
    id: GlobalId,
    block: &Unopened<'a>,
    scratch: &mut Scratch<'a>,
    body: &mut Body,
    is_alone: bool,
) -> Result<()> {
    let signature = module[id].signature();
    body.reset(&signature.params);
    let hint = tables.types.pointee(tables.values[id.index()].hint).map(|function| Hint::Is(function.1))?;
    let argument = |inst: Inst| Slot {
        value: inst.into(),
        ty: body[inst].ty,
        hint: tables.types.part(hint, inst.index() as u64 + 1),
    };
    scratch.values.clear();
    scratch.values.extend(body.arguments().map(argument));
    scratch.awaited.clear();
    scratch.insts.clear();
    scratch.upgradable.clear();
    scratch.metadata.clear();
    scratch.demand.wanted.get_mut().clear();
    scratch.bundles.clear();
    scratch.bundle_operands.clear();
    scratch.constants.addressed_blocks.clear();
    let mut record = std::mem::take(&mut scratch.record);
    // Only since release 15 does a body say whether others take the addresses of its blocks.
    let is_addressed = tables.release.is_none_or(|release| release < 15);
    let mut this = BodyReader { tables, module, id, body, scratch, current: 0, location: None, is_alone, is_addressed };
    let (mut stream, is_modern) =
        (block.open(&tables.info), tables.relative_operands && !tables.types.has_typed_pointers);
    loop {
        match stream.next(&mut record)? {
            Entry::Record if is_modern && this.plain_instruction(record.code, record.fields().0).is_some() => {}
            Entry::Record => this.record(record.code, record.fields(), block.size())?,
            Entry::Block(inner) => this.inner_block(&inner, &mut record)?,
            Entry::End => break,
        }
    }
    this.scratch.record = record;
    require(this.scratch.awaited.is_empty(), "a value is used but never defined")?;
    this.scratch.demand.meet(tables, module)?;
    this.label_blocks()
}

impl<'a> BodyReader<'_, 'a> {
    #[inline]
    fn record(&mut self, code: u32, mut fields: Fields, size: usize) -> Result<()> {
        match code {
            code::BLOCK_COUNT => {
                let count = fields.index()?;
                // Each block needs a terminator, which takes two bits at least.
                require(count <= size * 4 && self.body.block_bound() == 0, "the number of blocks is wrong")?;
                (0..count).for_each(|_| _ = self.body.add_block());
            }
            code::BLOCK_ADDRESS_USERS => self.is_addressed = true,
            code::BUNDLE => self.bundle(fields)?,
            code::LOCATION | code::SAME_LOCATION | code::RECORD_VALUE..=code::RECORD_DECLARE_VALUE
                if self.tables.options.skip_debug_info => {}
            code::LOCATION | code::SAME_LOCATION => self.locate((code == code::LOCATION).then_some(fields))?,
            code::RECORD_VALUE..=code::RECORD_DECLARE_VALUE => self.debug_record(code, fields)?,
            _ => {
                self.scratch.operands.clear();
                return self.instruction(code, fields);
            }
        }
        Ok(())
    }

    fn bundle(&mut self, mut fields: Fields) -> Result<()> {
        let tag = *self.tables.bundle_tags.get(fields.index()?).or_invalid("a bundle's tag does not exist")?;
        let first = self.scratch.bundle_operands.len();
        while let Some(&field) = fields.0.first() {
            let value = if field == METADATA_OPERAND {
                self.metadata_value(fields.take(2)?.0[1])?
            } else {
                self.any_value(&mut fields)?.value
            };
            self.scratch.bundle_operands.push(value);
        }
        self.scratch.bundles.push(Bundle { tag, len: (self.scratch.bundle_operands.len() - first) as u32 });
        Ok(())
    }

    #[inline(never)]
    fn inner_block(&mut self, inner: &Unopened<'a>, record: &mut Record<'a>) -> Result<()> {
        let (tables, module) = (self.tables, self.module);
        match inner.kind {
            block::CONSTANTS => {
                self.scratch.constants.read(tables, module, inner, &tables.values, &mut self.scratch.values)
            }
            block::METADATA => {
                let Scratch { values, awaited: stand_ins, metadata: own, demand, .. } = &mut *self.scratch;
                let value = &mut |ty, number: u64| match tables.values.iter().chain(&*values).nth(number as usize) {
                    Some(slot) => Ok(slot.value),
                    None => awaited(self.body, stand_ins, number as u32, ty),
                };
                Loader { tables, module, outer: &tables.metadata, own, wanted: &demand.wanted, value }
                    .read(inner, false, &mut Findings::default())
                    .map(drop)
            }
            block::NAMES if tables.options.skip_local_names => Ok(()),
            block::NAMES | block::ATTACHMENTS => {
                let (mut stream, mut attachments, mut bytes) = (inner.open(&tables.info), Vec::new(), Vec::new());
                while stream.next_record(record)? {
                    match (inner.kind, record.code) {
                        (block::NAMES, name::VALUE | name::BLOCK) => {
                            self.name(record.code, record.fields(), &mut bytes)?
                        }
                        (block::ATTACHMENTS, metadata::ATTACHMENT) => self.attach(record.fields(), &mut attachments)?,
                        _ => {}
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn label_blocks(&mut self) -> Result<()> {
        let tables = self.tables;
        let by_bodies = match self.is_addressed {
            true => tables
                .addressed_by_bodies
                .get_or_init(|| find_addressed_blocks(tables, self.module))
                .as_ref()
                .map_err(Clone::clone)?,
            false => &self.scratch.constants.addressed_blocks,
        };
        let mut numbers: Vec<u64> = [&tables.addressed_blocks, by_bodies]
            .into_iter()
            .filter_map(|all| all.get(&self.id))
            .flatten()
            .copied()
            .collect();
        numbers.sort_unstable();
        numbers.dedup();
        for number in numbers {
            self.block(number)?;
            self.body.labels_mut().push((block_label(number), Block::new(number as usize)));
        }
        Ok(())
    }
}
