//! A function's block: the numbering of its values, and the records that are no instructions.

use irkit_ir::{Attachment, Block, Body, Bundle, CallSite, DebugRecord, DebugRecordKind, Field, Flags, GlobalId, Inst};
use irkit_ir::{MetadataOperand, Module, Node, NodeId, NodeKind, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::constants::{self, block_label, find_addressed_blocks};
use super::metadata::{Item, Items, Loader};
use super::old_debug_info::Findings;
use super::types::Hint;
use super::{Reader, Slot};
use crate::codes::{METADATA_OPERAND, block, inst as code, metadata, name};
use crate::error::{OrInvalid, Result, checked_name, invalid, require};
use crate::stream::{Entry, Fields, Record, Unopened, decode_signed};

/// Memory that one thread keeps from body to body of one module.
#[derive(Default)]
pub struct Scratch<'a> {
    record: Record<'a>,
    /// The arguments, the body's constants, and the instructions that give a value.
    values: Vec<Slot>,
    /// Stand-ins for values that were used before their definition, by number.
    awaited: FxHashMap<u32, Inst>,
    insts: Vec<Inst>,
    /// The calls, and the instructions with attachments.
    upgradable: Vec<Inst>,
    metadata: Vec<Item<'a>>,
    constants: constants::Scratch,
    pub(super) operands: Vec<Value>,
    pub(super) hints: Vec<Hint>,
    /// The bundles that wait for their call, and their operands.
    pub(super) bundles: Vec<Bundle>,
    pub(super) bundle_operands: Vec<Value>,
    /// By the numbers of their attributes and type, and their convention and marks.
    pub(super) sites: FxHashMap<(u64, u32, u64), CallSite>,
}

impl Scratch<'_> {
    /// Whether any body so far has had an expression that LLVM has since removed.
    pub(super) fn has_removed_expressions(&self) -> bool {
        self.constants.has_removed_expressions
    }

    pub(super) fn upgradable(&self) -> &[Inst] {
        &self.upgradable
    }
}

pub(super) struct BodyReader<'r, 'a> {
    pub reader: &'r Reader<'a>,
    pub module: &'r Module,
    pub id: GlobalId,
    pub body: &'r mut Body,
    pub scratch: &'r mut Scratch<'a>,
    /// The index of the block that the next instruction goes into.
    current: usize,
    location: Option<NodeId>,
    /// Whether other bodies may take the address of a block.
    is_addressed: bool,
}

pub(super) fn read<'a>(
    reader: &Reader<'a>,
    module: &Module,
    id: GlobalId,
    block: &Unopened<'a>,
    scratch: &mut Scratch<'a>,
    body: &mut Body,
) -> Result<()> {
    let signature = module[id].signature();
    body.reset(&signature.params);
    let hint = reader.types.pointee(reader.values[id.index()].hint).map(|function| Hint::Is(function.1))?;
    let argument = |inst: Inst| Slot {
        value: inst.into(),
        ty: body[inst].ty,
        hint: reader.types.part(hint, inst.index() as u64 + 1),
    };
    scratch.values.clear();
    scratch.values.extend(body.arguments().map(argument));
    scratch.awaited.clear();
    scratch.insts.clear();
    scratch.upgradable.clear();
    scratch.metadata.clear();
    scratch.bundles.clear();
    scratch.bundle_operands.clear();
    scratch.constants.addressed_blocks.clear();
    let mut record = std::mem::take(&mut scratch.record);
    // Only since release 15 does a body say whether others take the addresses of its blocks.
    let is_addressed = reader.release.is_none_or(|release| release < 15);
    let mut this = BodyReader { reader, module, id, body, scratch, current: 0, location: None, is_addressed };
    let mut stream = block.open(&reader.info);
    loop {
        match stream.next(&mut record)? {
            Entry::Record => this.record(record.code, record.fields(), block.size())?,
            Entry::Block(inner) => this.inner_block(&inner, &mut record)?,
            Entry::End => break,
        }
    }
    this.scratch.record = record;
    require(this.scratch.awaited.is_empty(), "a value is used but never defined")?;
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
            code::LOCATION | code::SAME_LOCATION | code::RECORD_VALUE..=code::RECORD_DECLARE_VALUE => {
                if !self.reader.options.skip_debug_info {
                    self.debug_info(code, fields)?;
                }
            }
            _ => {
                self.scratch.operands.clear();
                return self.instruction(code, fields);
            }
        }
        Ok(())
    }

    /// The number that the next value gets.
    #[inline]
    fn next_number(&self) -> u32 {
        (self.reader.values.len() + self.scratch.values.len()) as u32
    }

    #[inline]
    fn number(&self, field: u64) -> u32 {
        if self.reader.relative_operands { self.next_number().wrapping_sub(field as u32) } else { field as u32 }
    }

    #[inline]
    pub fn defined(&self, number: u32) -> Option<Slot> {
        match (number as usize).checked_sub(self.reader.values.len()) {
            Some(index) => self.scratch.values.get(index).copied(),
            None => Some(self.reader.values[number as usize]),
        }
    }

    #[cold]
    fn awaited(&mut self, number: u32, ty: Type, hint: Hint) -> Result<Slot> {
        awaited(self.body, &mut self.scratch.awaited, number, ty).map(|value| Slot { value, ty, hint })
    }

    /// An operand whose type follows it only if it is not defined yet.
    #[inline]
    pub fn any_value(&mut self, fields: &mut Fields) -> Result<Slot> {
        let number = self.number(fields.next()?);
        if let Some(slot) = self.defined(number) {
            return Ok(slot);
        }
        // The index of an element had no type until release 3.4.
        let (ty, hint) = if fields.is_empty() { (Type::I32, Hint::Unknown) } else { self.ty(fields)? };
        self.awaited(number, ty, hint)
    }

    /// Like [`any_value`](Self::any_value), and makes it the next operand.
    #[inline]
    pub fn operand(&mut self, fields: &mut Fields) -> Result<Slot> {
        self.any_value(fields).inspect(|slot| self.scratch.operands.push(slot.value))
    }

    /// Adds an operand whose type is known. The verifier finds those that have another.
    #[inline]
    pub fn typed_operand(&mut self, fields: &mut Fields, ty: Type) -> Result<Slot> {
        let field = fields.next()?;
        let slot = match ty {
            Type::LABEL => Slot { value: self.block(field)?, ty, hint: Hint::Unknown },
            Type::METADATA => Slot { value: self.metadata_value(field)?, ty, hint: Hint::Unknown },
            _ => self.numbered(self.number(field), ty)?,
        };
        self.scratch.operands.push(slot.value);
        Ok(slot)
    }

    #[inline]
    pub fn numbered(&mut self, number: u32, ty: Type) -> Result<Slot> {
        self.defined(number).map_or_else(|| self.awaited(number, ty, Hint::Unknown), Ok)
    }

    /// The operands of a phi often come later, so they have a sign.
    pub fn incoming_value(&mut self, field: u64, ty: Type) -> Result<Value> {
        let field = if self.reader.relative_operands { decode_signed(field) as u64 } else { field };
        Ok(self.numbered(self.number(field), ty)?.value)
    }

    fn metadata_value(&mut self, field: u64) -> Result<Value> {
        let operand = self.items().operand(self.number(field).into())?;
        Ok(self.body.add_metadata_operand(operand))
    }

    #[inline]
    pub fn block(&self, field: u64) -> Result<Value> {
        require(field < self.body.block_bound() as u64, "a block does not exist")?;
        Ok(Block::new(field as usize).into())
    }

    /// Adds the next fields as blocks.
    pub fn targets(&mut self, fields: Fields) -> Result<()> {
        fields.0.iter().try_for_each(|&field| self.block(field).map(|block| self.scratch.operands.push(block)))
    }

    #[inline]
    pub fn ty(&self, fields: &mut Fields) -> Result<(Type, Hint)> {
        self.reader.types.take(fields).map(|(ty, id)| (ty, Hint::Is(id)))
    }

    fn items(&self) -> Items<'_, 'a> {
        Items { outer: &self.reader.metadata, own: &self.scratch.metadata }
    }

    /// An instruction of the current block with the operands that have been gathered, which gets no number.
    #[inline]
    pub fn append_unnumbered(&mut self, op: Op, ty: Type) -> Result<Inst> {
        require(self.current < self.body.block_bound(), "an instruction is in no block")?;
        // With a length that is known here, the operands are copied without a call.
        let inst = match self.scratch.operands[..] {
            [only] => self.body.create(op, ty, &[only]),
            [first, second] => self.body.create(op, ty, &[first, second]),
            ref all => self.body.create(op, ty, all),
        };
        self.body.append(Block::new(self.current), inst);
        Ok(inst)
    }

    #[inline]
    pub fn append(&mut self, op: Op, flags: Flags, ty: Type, hint: Hint) -> Result<()> {
        let is_awaited = ty != Type::VOID && !self.scratch.awaited.is_empty();
        let stand_in = if is_awaited { self.scratch.awaited.remove(&self.next_number()) } else { None };
        let inst = match stand_in {
            Some(stand_in) => self.define_stand_in(stand_in, op, ty)?,
            None => self.append_unnumbered(op, ty)?,
        };
        if ty != Type::VOID {
            self.scratch.values.push(Slot { value: inst.into(), ty, hint });
        }
        self.body[inst].flags = flags;
        self.scratch.insts.push(inst);
        if op.call_site().is_some() {
            self.scratch.upgradable.push(inst);
        }
        self.current += usize::from(op.is_terminator());
        Ok(())
    }

    fn define_stand_in(&mut self, stand_in: Inst, op: Op, ty: Type) -> Result<Inst> {
        require(self.current < self.body.block_bound(), "an instruction is in no block")?;
        require(self.body[stand_in].ty == ty, "a value was used with another type than it has")?;
        self.body.redefine(stand_in, op, &self.scratch.operands);
        self.body.append(Block::new(self.current), stand_in);
        Ok(stand_in)
    }

    fn bundle(&mut self, mut fields: Fields) -> Result<()> {
        let tag = *self.reader.bundle_tags.get(fields.index()?).or_invalid("a bundle's tag does not exist")?;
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

    /// These records follow the instruction that they are about.
    fn debug_info(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let inst = *self.scratch.insts.last().or_invalid("debug information comes before any instruction")?;
        if code == code::LOCATION {
            let [line, column] =
                [fields.next()? as u32, (fields.next()? as u16).into()].map(|number| Field::Int(number.into()));
            let (scope, inlined_at) = (self.items().field(fields.next()?)?, self.items().field(fields.next()?)?);
            let [is_implicit, group, rank] = [1, u64::MAX, 0xff].map(|mask| Field::Int(fields.or_zero() & mask));
            let fields = [line, column, scope, inlined_at, is_implicit, group, rank].into();
            self.location = Some(self.module.metadata.add(Node { kind: NodeKind::Location, distinct: false, fields }));
        }
        let (kind, order): (_, &[usize]) = match code {
            code::LOCATION | code::SAME_LOCATION => {
                self.body[inst].location = self.location;
                return Ok(());
            }
            code::RECORD_LABEL => (DebugRecordKind::Label, &[0]),
            code::RECORD_DECLARE => (DebugRecordKind::Declare, &[2, 0, 1]),
            code::RECORD_DECLARE_VALUE => (DebugRecordKind::DeclareValue, &[2, 0, 1]),
            code::RECORD_ASSIGN => (DebugRecordKind::Assign, &[2, 0, 1, 3, 5, 4]),
            _ => (DebugRecordKind::Value, &[2, 0, 1]),
        };
        let location = self.items().node(fields.next()?)?;
        let operand = |&index: &usize| match Fields(fields.0.get(index..).unwrap_or_default()) {
            mut rest if code == code::RECORD_PLAIN_VALUE && index == 2 => {
                Ok(MetadataOperand::Value(self.any_value(&mut rest)?.value))
            }
            mut rest => self.items().operand(rest.next()?),
        };
        let operands = order.iter().map(operand).collect::<Result<_>>()?;
        self.body.debug_records_mut(inst).push(DebugRecord { kind, operands, location });
        Ok(())
    }

    fn inner_block(&mut self, inner: &Unopened<'a>, record: &mut Record<'a>) -> Result<()> {
        let (reader, module) = (self.reader, self.module);
        match inner.kind {
            block::CONSTANTS => {
                self.scratch.constants.read(reader, module, inner, &reader.values, &mut self.scratch.values)
            }
            block::METADATA => {
                let Scratch { values, awaited: stand_ins, metadata: own, .. } = &mut *self.scratch;
                let value = &mut |ty, number: u64| match reader.values.iter().chain(&*values).nth(number as usize) {
                    Some(slot) => Ok(slot.value),
                    None => awaited(self.body, stand_ins, number as u32, ty),
                };
                Loader { reader, module, outer: &reader.metadata, own, value }
                    .read(inner, &mut Findings::default())
                    .map(drop)
            }
            block::NAMES if reader.options.skip_local_names => Ok(()),
            block::NAMES | block::ATTACHMENTS => {
                let (mut stream, mut attachments, mut bytes) = (inner.open(&reader.info), Vec::new(), Vec::new());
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

    fn name(&mut self, code: u32, mut fields: Fields, bytes: &mut Vec<u8>) -> Result<()> {
        let number = fields.narrow()?;
        let value = match code {
            name::BLOCK => self.block(u64::from(number))?,
            _ => self.defined(number).or_invalid("a name is for no value")?.value,
        };
        bytes.clear();
        bytes.extend(fields.0.iter().map(|&byte| byte as u8));
        self.body.set_name(value, checked_name(bytes)?);
        Ok(())
    }

    fn attach(&mut self, mut fields: Fields, attachments: &mut Vec<Attachment>) -> Result<()> {
        attachments.clear();
        if fields.len().is_multiple_of(2) {
            self.reader.attachments(self.items(), fields, attachments)?;
            self.reader.note(self.id, |found| found.attachments.append(attachments));
            return Ok(());
        }
        let inst = *self
            .scratch
            .insts
            .get(fields.index()?)
            .ok_or_else(|| invalid("metadata is attached to no instruction"))?;
        self.reader.attachments(self.items(), fields, attachments)?;
        attachments.retain(|attachment| !self.has_wrong_weights(inst, attachment));
        self.body.set_attachments(inst, attachments);
        if self.body[inst].op.call_site().is_none() {
            self.scratch.upgradable.push(inst);
        }
        Ok(())
    }

    /// Optimizers before release 13 could leave weights for successors that were gone.
    fn has_wrong_weights(&self, inst: Inst, attachment: &Attachment) -> bool {
        let [Field::String(name), weights @ ..] = self.module.metadata.fields(attachment.node) else { return false };
        let expected = match self.body[inst].op {
            Op::Call(_) => 1,
            Op::Select => 2,
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr => {
                self.body.operands(inst).iter().filter_map(|value| value.as_block()).count()
            }
            _ => return false,
        };
        attachment.kind.is("prof")
            && name.is("branch_weights")
            && weights.iter().filter(|weight| weight.as_string().is_none()).count() != expected
    }

    fn label_blocks(&mut self) -> Result<()> {
        let reader = self.reader;
        let by_bodies = match self.is_addressed {
            true => reader
                .addressed_by_bodies
                .get_or_init(|| find_addressed_blocks(reader, self.module))
                .as_ref()
                .map_err(Clone::clone)?,
            false => &self.scratch.constants.addressed_blocks,
        };
        let mut numbers: Vec<u64> = [&reader.addressed_blocks, by_bodies]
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

fn awaited(body: &mut Body, stand_ins: &mut FxHashMap<u32, Inst>, number: u32, ty: Type) -> Result<Value> {
    require(ty.is_value(), "a value has a type without values")?;
    Ok((*stand_ins.entry(number).or_insert_with(|| body.create(Op::Vacant, ty, &[]))).into())
}
