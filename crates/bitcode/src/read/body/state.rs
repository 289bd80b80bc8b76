//! The body that is being read, the numbering of its values, and how operands and instructions are added to it.

use irkit_ir::{Block, Body, Bundle, CallSite, Flags, GlobalId, Inst, Module, NodeId, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::error::{Result, require};
use crate::read::constants;
use crate::read::items::{Item, Items};
use crate::read::metadata_index::Demand;
use crate::read::tables::{Slot, Tables};
use crate::read::types::Hint;
use crate::stream::{Fields, Record, decode_signed};

/// An instruction's operation, its result's type, and the hint for that.
pub(super) type Decoded = (Op, Type, Hint);

pub(super) fn without_result(op: Op) -> Decoded {
    (op, Type::VOID, Hint::Unknown)
}

/// Memory that one thread keeps from body to body of one module.
#[derive(Default)]
pub struct Scratch<'a> {
    pub(super) record: Record<'a>,
    /// The arguments, the body's constants, and the instructions that give a value.
    pub(super) values: Vec<Slot>,
    /// Stand-ins for values that were used before their definition, by number.
    pub(super) awaited: FxHashMap<u32, Inst>,
    pub(super) insts: Vec<Inst>,
    /// The calls, and the instructions with attachments.
    pub(super) upgradable: Vec<Inst>,
    pub(super) metadata: Vec<Item<'a>>,
    pub(super) demand: Demand<'a>,
    pub(super) constants: constants::Scratch,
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
    pub(crate) fn has_removed_expressions(&self) -> bool {
        self.constants.has_removed_expressions
    }

    pub(crate) fn upgradable(&self) -> &[Inst] {
        &self.upgradable
    }
}

pub(super) struct BodyReader<'r, 'a> {
    pub(super) tables: &'r Tables<'a>,
    pub(super) module: &'r Module,
    pub(super) id: GlobalId,
    pub(super) body: &'r mut Body,
    pub(super) scratch: &'r mut Scratch<'a>,
    /// The index of the block that the next instruction goes into.
    pub(super) current: usize,
    pub(super) location: Option<NodeId>,
    /// Whether the body is read alone, and so may keep its locations to itself.
    pub(super) is_alone: bool,
    /// Whether other bodies may take the address of a block.
    pub(super) is_addressed: bool,
}

impl<'a> BodyReader<'_, 'a> {
    /// The number that the next value gets.
    #[inline]
    pub fn next_number(&self) -> u32 {
        (self.tables.values.len() + self.scratch.values.len()) as u32
    }

    #[inline]
    fn number(&self, field: u64) -> u32 {
        if self.tables.relative_operands { self.next_number().wrapping_sub(field as u32) } else { field as u32 }
    }

    #[inline]
    pub fn defined(&self, number: u32) -> Option<Slot> {
        match (number as usize).checked_sub(self.tables.values.len()) {
            Some(index) => self.scratch.values.get(index).copied(),
            None => Some(self.tables.values[number as usize]),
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
        let field = if self.tables.relative_operands { decode_signed(field) as u64 } else { field };
        Ok(self.numbered(self.number(field), ty)?.value)
    }

    pub fn metadata_value(&mut self, field: u64) -> Result<Value> {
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
        self.tables.types.take(fields).map(|(ty, id)| (ty, Hint::Is(id)))
    }

    pub fn items(&self) -> Items<'_, 'a> {
        Items { outer: &self.tables.metadata, own: &self.scratch.metadata, wanted: &self.scratch.demand.wanted }
    }

    /// An instruction of the current block with the operands that have been gathered, which gets no number.
    #[inline]
    pub fn append_unnumbered(&mut self, op: Op, ty: Type) -> Result<Inst> {
        require(self.current < self.body.block_bound(), "an instruction is in no block")?;
        Ok(self.body.push(Block::new(self.current), op, ty, &self.scratch.operands))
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
}

pub(super) fn awaited(body: &mut Body, stand_ins: &mut FxHashMap<u32, Inst>, number: u32, ty: Type) -> Result<Value> {
    require(ty.is_value(), "a value has a type without values")?;
    Ok((*stand_ins.entry(number).or_insert_with(|| body.create(Op::Vacant, ty, &[]))).into())
}
