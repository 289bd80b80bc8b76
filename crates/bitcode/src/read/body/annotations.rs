//! The records that are about instructions: locations, debug records, names and attachments.

use irkit_ir::{
    Attachment, DebugRecord, DebugRecordKind, Field, Inst, MetadataOperand, Node, NodeId, NodeKind, Op, SourceLocation,
};

use super::state::BodyReader;
use crate::codes::{inst as code, name};
use crate::error::{OrInvalid, Result, checked_name, invalid};
use crate::stream::Fields;

impl BodyReader<'_, '_> {
    /// The instruction that a location or a debug record is about, which it follows.
    #[inline]
    fn last_inst(&self) -> Result<Inst> {
        self.scratch.insts.last().copied().or_invalid("debug information comes before any instruction")
    }

    /// Without fields, the location is the last one again.
    #[inline]
    pub fn locate(&mut self, fields: Option<Fields>) -> Result<()> {
        let inst = self.last_inst()?;
        if let Some(fields) = fields {
            self.location = Some(self.location(fields)?);
        }
        self.body[inst].location = self.location;
        Ok(())
    }

    #[inline]
    fn location(&mut self, mut fields: Fields) -> Result<NodeId> {
        let (line, column) = (fields.next()? as u32, (fields.next()? as u16).into());
        let (scope, inlined_at) = (self.items().field(fields.next()?)?, self.items().field(fields.next()?)?);
        if let Some(scope) = scope.as_node().filter(|_| self.is_alone) {
            return Ok(self.body.add_location(SourceLocation {
                line,
                column,
                scope,
                inlined_at: inlined_at.as_node(),
            }));
        }
        let [is_implicit, group, rank] = [1, u64::MAX, 0xff].map(|mask| Field::Int(fields.or_zero() & mask));
        let fields = [Field::Int(line.into()), Field::Int(column.into()), scope, inlined_at, is_implicit, group, rank];
        Ok(self.module.metadata.add(Node { kind: NodeKind::Location, distinct: false, fields: fields.into() }))
    }

    #[inline(never)]
    pub fn debug_record(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let inst = self.last_inst()?;
        let (kind, order): (_, &[usize]) = match code {
            code::RECORD_LABEL => (DebugRecordKind::Label, &[0]),
            code::RECORD_DECLARE => (DebugRecordKind::Declare, &[2, 0, 1]),
            code::RECORD_DECLARE_VALUE => (DebugRecordKind::DeclareValue, &[2, 0, 1]),
            code::RECORD_ASSIGN => (DebugRecordKind::Assign, &[2, 0, 1, 3, 5, 4]),
            _ => (DebugRecordKind::Value, &[2, 0, 1]),
        };
        let location = self.items().node(fields.next()?)?;
        let mut operands = Vec::with_capacity(order.len());
        for &index in order {
            let mut rest = Fields(fields.0.get(index..).unwrap_or_default());
            operands.push(match code == code::RECORD_PLAIN_VALUE && index == 2 {
                true => MetadataOperand::Value(self.any_value(&mut rest)?.value),
                false => self.items().operand(rest.next()?)?,
            });
        }
        self.body.debug_records_mut(inst).push(DebugRecord { kind, operands: operands.into(), location });
        Ok(())
    }

    pub fn name(&mut self, code: u32, mut fields: Fields, bytes: &mut Vec<u8>) -> Result<()> {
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

    pub fn attach(&mut self, mut fields: Fields, attachments: &mut Vec<Attachment>) -> Result<()> {
        attachments.clear();
        if fields.len().is_multiple_of(2) {
            self.tables.attachments(self.items(), fields, attachments)?;
            self.tables.note(self.id, |found| found.attachments.append(attachments));
            return Ok(());
        }
        let inst = *self
            .scratch
            .insts
            .get(fields.index()?)
            .ok_or_else(|| invalid("metadata is attached to no instruction"))?;
        self.tables.attachments(self.items(), fields, attachments)?;
        self.scratch.demand.meet(self.tables, self.module)?;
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
}
