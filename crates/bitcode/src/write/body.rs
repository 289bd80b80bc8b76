//! One function's block.

use irkit_ir::entity::Table;
use irkit_ir::{Call, Constant, DebugRecord, DebugRecordKind, GlobalId, MetadataOperand};
use irkit_ir::{NodeId, Type, Value};

use super::encoder::{Abbreviations, Encoder, ID_WIDTH};
use super::numbering::Numbering;
use crate::codes::{block, constant, inst as code, metadata, name};
use crate::stream::Writer;

/// The content of the block.
pub fn encode(numbering: &Numbering, abbreviations: &Abbreviations, id: GlobalId) -> Vec<u8> {
    let body = numbering.module.body(id).expect("the module holds its bodies");
    let (numbers, blocks) = (Table::filled(body.inst_bound(), 0), Table::filled(body.block_bound(), 0));
    let (out, fields, (assembly, locals, lists)) = (Writer::for_content(ID_WIDTH), Vec::new(), Default::default());
    let mut encoder =
        Encoder { numbering, abbreviations, body, out, fields, numbers, blocks, next: 0, assembly, locals, lists };
    encoder.number_values();
    encoder.write_local_metadata();
    let mut previous = None;
    for inst in body.all_insts() {
        let code = encoder.instruction(inst);
        encoder.emit(code);
        encoder.next += u64::from(body[inst].ty != Type::VOID);
        if let Some(location) = body[inst].location {
            encoder.write_location(location, previous.replace(location));
        }
        body.debug_records(inst).iter().for_each(|record| encoder.write_record(record));
    }
    encoder.write_names();
    encoder.write_attachments(id);
    encoder.out.finish_content()
}

impl<'e> Encoder<'e> {
    fn number_values(&mut self) {
        let body = self.body;
        let count = body.blocks().zip(0..).map(|(block, number)| self.blocks[block] = number).count();
        self.out.record(code::BLOCK_COUNT, &[count as u64]);
        self.next = self.numbering.values.count();
        for argument in body.arguments() {
            self.numbers[argument] = self.next as u32;
            self.next += 1;
        }
        body.all_insts().filter_map(|inst| body.call(inst)).for_each(|call| self.write_assembly(&call));
        for (inst, number) in body.all_insts().filter(|&inst| body[inst].ty != Type::VOID).zip(self.next as u32..) {
            self.numbers[inst] = number;
        }
    }

    fn write_assembly(&mut self, call: &Call) {
        let Some(Constant::InlineAsm(asm)) = self.body.constants().pooled(call.callee) else { return };
        if *self.assembly.entry((call.callee, call.site.function_type)).or_insert(self.next) != self.next {
            return;
        }
        self.next += 1;
        let flags = [asm.side_effects, asm.align_stack, asm.intel_dialect, asm.can_unwind].into_iter().zip(0..);
        let mut fields = vec![
            self.numbering.types.of(call.site.function_type),
            flags.map(|(flag, bit)| u64::from(flag) << bit).sum(),
        ];
        for string in [&asm.text, &asm.constraints] {
            fields.extend([string.len() as u64].into_iter().chain(string.iter().map(|&byte| byte.into())));
        }
        self.out.enter(block::CONSTANTS, 2);
        self.out.record(constant::SET_TYPE, &[self.numbering.types.of(Type::PTR)]);
        self.out.record(constant::ASM, &fields);
        self.out.exit();
    }

    fn write_local_metadata(&mut self) {
        let body = self.body;
        for inst in body.all_insts().filter(|&inst| body.has_debug_records() || body[inst].op.call_site().is_some()) {
            let passed = body.operands(inst).iter().filter_map(|&operand| body.metadata_operand(operand));
            for operand in body.debug_records(inst).iter().flat_map(|record| &record.operands).chain(passed) {
                operand.values().iter().filter(|value| !value.is_constant()).for_each(|&value| self.locals.add(value));
                if let MetadataOperand::ArgList(values) = operand {
                    self.lists.add(values);
                }
            }
        }
        if self.locals.count() + self.lists.count() == 0 {
            return;
        }
        self.out.enter(block::METADATA, 2);
        for &value in &self.locals.items {
            self.out.record(metadata::VALUE, &[self.numbering.types.of(body.type_of(value)), self.number(value)]);
        }
        for list in &self.lists.items {
            let numbers: Vec<u64> = list.iter().map(|&value| self.value_as_metadata(value)).collect();
            self.out.record(metadata::ARG_LIST, &numbers);
        }
        self.out.exit();
    }

    fn write_location(&mut self, location: NodeId, previous: Option<NodeId>) {
        let metadata = &self.numbering.module.metadata;
        let fields = metadata.fields(location);
        if previous.is_some_and(|previous| metadata.fields(previous) == fields) {
            return self.emit(code::SAME_LOCATION);
        }
        self.fields.extend(fields.iter().map(|&field| field.as_int().unwrap_or_else(|| self.numbering.field(field))));
        // The last two are rare.
        if self.fields.ends_with(&[0, 0]) {
            self.fields.truncate(5);
        }
        self.emit(code::LOCATION);
    }

    fn write_record(&mut self, record: &'e DebugRecord) {
        let code = match record.kind {
            DebugRecordKind::Value => code::RECORD_VALUE,
            DebugRecordKind::Declare => code::RECORD_DECLARE,
            DebugRecordKind::DeclareValue => code::RECORD_DECLARE_VALUE,
            DebugRecordKind::Assign => code::RECORD_ASSIGN,
            DebugRecordKind::Label => code::RECORD_LABEL,
        };
        self.fields.push(self.numbering.node(record.location));
        for operand in [1, 2, 0, 3, 5, 4].into_iter().filter_map(|index| record.operands.get(index)) {
            self.fields.push(self.metadata(operand));
        }
        self.emit(code);
    }

    fn write_names(&mut self) {
        let body = self.body;
        let values =
            body.arguments().chain(body.all_insts()).filter(|&inst| body[inst].ty != Type::VOID).map(Value::from);
        let mut named =
            values.chain(body.blocks().map(Value::from)).filter(|&value| !body.name(value).is_empty()).peekable();
        if named.peek().is_none() {
            return;
        }
        self.out.enter(block::NAMES, 3);
        for value in named {
            let text = body.name(value);
            self.fields.extend([self.number(value)].into_iter().chain(text.iter().map(|&byte| byte.into())));
            let is_plain = text.iter().all(|&byte| crate::stream::is_char6(byte));
            let abbreviation = if is_plain { &self.abbreviations.plain_name } else { &self.abbreviations.any_name };
            self.out.abbreviated(
                abbreviation,
                if value.as_block().is_some() { name::BLOCK } else { name::VALUE },
                &self.fields,
            );
            self.fields.clear();
        }
        self.out.exit();
    }

    fn write_attachments(&mut self, id: GlobalId) {
        let own = (None, &self.numbering.module[id].attachments[..]);
        let insts = (0..).zip(self.body.all_insts()).map(|(number, inst)| (Some(number), self.body.attachments(inst)));
        let mut all = [own].into_iter().chain(insts).filter(|entry| !entry.1.is_empty()).peekable();
        if all.peek().is_none() {
            return;
        }
        self.out.enter(block::ATTACHMENTS, 2);
        for (number, attachments) in all {
            self.fields.splice(.., number);
            self.numbering.push_attachments(attachments, &mut self.fields);
            self.out.record(metadata::ATTACHMENT, &self.fields);
        }
        self.out.exit();
    }
}
