//! From a flat body to the blocks and instructions of a function.
//!
//! A body never uses an id twice. So an instruction that has the id, opcode and type of one that was lowered is that
//! instruction, and goes back into its object. Every part of the object is written anew.

use irkit_ir::entity::Table;
use irkit_ir::{self as ir, Body, DebugRecordKind, GlobalId, Inst, MetadataOperand, NodeKind, Op, ValueKind};
use rustc_hash::FxHashMap;

use super::Raising;
use super::lower_body::Locals;
use crate::abi::LLVMOpcode;
use crate::model::{Block, Detail, Field, Metadata, Name, Record, Storage, Value};

/// A body whose objects are in their places, and have no operands yet.
pub struct Placed<'f> {
    body: &'f Body,
    insts: Table<Inst, Option<Value>>,
    blocks: Table<ir::Block, Option<Value>>,
    /// The debug records from before, by their kind, variable and location. They have no ids to be known by.
    records: FxHashMap<(DebugRecordKind, Option<Metadata>, Metadata), Vec<Record>>,
}

impl Placed<'_> {
    fn object(&self, value: ir::Value) -> Option<Value> {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst],
            ValueKind::Block(block) => self.blocks[block],
            _ => None,
        }
    }

    fn keep_records(&mut self, owner: Value) {
        for record in owner.take_records() {
            let variable = record.operands.borrow().get(1).map(|variable| variable.resolved());
            self.records.entry((record.kind, variable, record.location.resolved())).or_default().push(record);
        }
    }
}

impl<'f> Raising<'f> {
    /// Takes a function apart, and puts it together again as the flat one is. `None` if that has no body.
    pub(super) fn place_body(&mut self, id: GlobalId, known: Option<&Locals>) -> Option<Placed<'f>> {
        let function = self.globals[id].filter(|_| self.flat[id].as_function().is_some())?;
        let ty = self.ty(self.flat[id].value_type);
        if function.global().value_type.get() != ty {
            function.drop_references();
            function.set_signature(ty);
        }
        let Some(body) = self.flat.body(id) else {
            self.dead.extend(function.global().blocks.iter());
            return None;
        };
        let (insts, blocks) = (Table::filled(body.inst_bound(), None), Table::filled(body.block_bound(), None));
        let mut placed = Placed { body, insts, blocks, records: FxHashMap::default() };
        let old = take_apart(function, &mut placed);
        body.arguments().zip(function.global().arguments.borrow().iter()).for_each(|(inst, &argument)| {
            argument.set_name(body.name(inst));
            placed.insts[inst] = Some(argument);
        });

        let mut new = Vec::new();
        let mut name = |object: Value, flat: ir::Value, is_kept: bool| match is_kept {
            true => object.set_name(body.name(flat)),
            false => new.push((object, flat)),
        };
        for flat_block in body.blocks() {
            let kept = known.and_then(|known| known.blocks.get(flat_block)?.as_block());
            let block = kept.unwrap_or_else(|| Block::new(self.context));
            block.place(function, None);
            name(*block, flat_block.into(), kept.is_some());
            placed.blocks[flat_block] = Some(*block);
            for inst in body.insts(flat_block) {
                let (opcode, ty) = (LLVMOpcode::of(body[inst].op), self.ty(body[inst].ty));
                // Arguments come first among the ids, and those of a changed signature are gone.
                let kept = known.and_then(|known| known.insts.get(inst).filter(|_| inst.index() >= known.arguments));
                let kept = kept.copied().filter(|kept| kept.is(opcode) && kept.ty == ty);
                kept.inspect(|kept| kept.place(Some(block), None));
                let object = kept.unwrap_or_else(|| {
                    let object = Value::new_instruction(opcode, ty, Detail::PLAIN, &[]);
                    object.place_new(Some(block), None);
                    object
                });
                name(object, inst.into(), kept.is_some());
                placed.insts[inst] = Some(object);
            }
        }
        // Of two values with one name, the one that a client may know keeps it.
        new.into_iter().for_each(|(object, flat)| object.set_name(body.name(flat)));
        self.labels
            .extend(body.labels().iter().filter_map(|&(label, block)| Some(((id, label), placed.blocks[block]?))));
        self.dead.extend(old.into_iter().filter(|object| object.parent().is_none()));
        Some(placed)
    }

    /// Notes the blocks of an unchanged body whose address may be taken.
    pub(super) fn keep_labels(&mut self, id: GlobalId, known: Option<&Locals>) {
        let (Some(body), Some(known)) = (self.flat.body(id), known) else { return };
        let objects: FxHashMap<ir::Block, Value> = body.blocks().zip(known.blocks.values().iter().copied()).collect();
        self.labels
            .extend(body.labels().iter().filter_map(|&(label, block)| Some(((id, label), *objects.get(&block)?))));
    }

    pub(super) fn fill_body(&mut self, mut placed: Placed) {
        let mut operands = Vec::new();
        for inst in placed.body.all_insts() {
            operands.clear();
            operands.extend(placed.body.operands(inst).iter().map(|&operand| self.value(&placed, operand)));
            self.fill_instruction(&placed, inst, &mut operands);
            self.fill_records(&mut placed, inst);
        }
        placed.records.into_values().flatten().for_each(|record| _ = record.free());
    }

    fn fill_instruction(&mut self, placed: &Placed, inst: Inst, operands: &mut Vec<Option<Value>>) {
        let (body, object) = (placed.body, placed.insts[inst].expect("the instruction is placed"));
        let (op, instruction) = (body[inst].op, object.instruction());
        let subject = match op {
            Op::Alloca(alloca) => Some(alloca.ty),
            Op::GetElementPtr(source) => Some(source),
            _ => op.call_site().map(|site| site.function_type),
        };
        instruction.subject.set(subject.map(|ty| self.ty(ty)));
        instruction.detail.set(Detail { flags: body[inst].flags, ..self.detail(op) });
        instruction.location.set(body[inst].location.map(|location| self.node(location)));
        if !body.attachments(inst).is_empty() {
            instruction.extras_mut().attachments = self.attachments(body.attachments(inst));
        }
        if let Some(call) = body.call(inst) {
            if let (Some(ir::Constant::InlineAsm(asm)), Some(ty)) =
                (body.constants().pooled(call.callee), instruction.subject.get())
            {
                operands[0] = Some(self.inline_asm(asm, ty));
            }
            if call.site.attrs != ir::AttrList::EMPTY || !call.site.bundles.is_empty() {
                let mut extras = instruction.extras_mut();
                extras.attributes = self.attributes(call.site.attrs);
                extras.bundles =
                    call.site.bundles.iter().map(|bundle| (Name::new(bundle.tag.as_bytes()), bundle.len)).collect();
            }
        }

        // From the order of the flat IR to LLVM's.
        let take_labels = |operands: &mut Vec<Option<Value>>, is_label: fn(usize) -> bool| {
            let mut index = 0..;
            let labels = operands.extract_if(.., |_| index.next().is_some_and(is_label));
            instruction.extras_mut().labels = labels.map(|label| label.unwrap_or_else(|| self.lost_block())).collect();
        };
        match op {
            Op::CondBr => operands.swap(1, 2),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) | Op::CatchPad | Op::CleanupPad => operands.rotate_left(1),
            Op::CatchSwitch { unwinds_to_caller: false } => operands[1..].rotate_right(1),
            Op::Phi => take_labels(operands, |index| index % 2 == 1),
            Op::Switch => take_labels(operands, |index| index > 0 && index % 2 == 0),
            Op::ShuffleVector => take_labels(operands, |index| index == 2),
            Op::ExtractValue | Op::InsertValue => {
                let indices = operands.drain(if op == Op::ExtractValue { 1 } else { 2 }..);
                instruction.extras_mut().indices =
                    indices.filter_map(|index| Some(index?.as_int()?.low_u64() as u32)).collect();
            }
            _ => {}
        }
        object.set_operands(operands.drain(..));
    }

    /// Stands in for a block that an invalid phi names and the body lacks.
    fn lost_block(&self) -> Value {
        *Block::new(self.context)
    }

    fn detail(&self, op: Op) -> Detail {
        let scope = |name: ir::Symbol| self.context.sync_scopes.number(name.as_bytes()) as u8;
        let mut detail = Detail::PLAIN;
        if let Some(access) = op.access() {
            (detail.align, detail.volatile, detail.ordering) = (access.align, access.volatile, access.ordering);
            detail.scope = scope(access.scope);
        }
        match op {
            Op::Call(site) | Op::Invoke(site) | Op::CallBr(site) => {
                (detail.convention, detail.tail) = (site.convention.0, site.tail)
            }
            Op::CatchSwitch { unwinds_to_caller } => detail.is_marked = !unwinds_to_caller,
            Op::LandingPad { cleanup } => detail.is_marked = cleanup,
            Op::ICmp(predicate) => detail.variant = predicate as u8,
            Op::FCmp(predicate) => detail.variant = predicate as u8,
            Op::AtomicRmw(op, _) => detail.variant = op as u8,
            Op::Alloca(alloca) => {
                (detail.align, detail.is_marked, detail.is_swift_error) =
                    (alloca.align, alloca.inalloca, alloca.swifterror);
            }
            Op::Fence { ordering, scope: name } => (detail.ordering, detail.scope) = (ordering, scope(name)),
            Op::CmpXchg { failure, weak, .. } => (detail.failure_ordering, detail.is_marked) = (failure, weak),
            _ => {}
        }
        detail
    }

    fn fill_records(&mut self, placed: &mut Placed, inst: Inst) {
        let body = placed.body;
        let raise = |flat: &ir::DebugRecord| {
            let operands: Vec<Metadata> = flat.operands.iter().map(|operand| self.metadata(placed, operand)).collect();
            let location = self.node(flat.location);
            match placed.records.get_mut(&(flat.kind, operands.get(1).copied(), location)).and_then(Vec::pop) {
                Some(kept) => {
                    kept.operands.replace(operands);
                    kept
                }
                None => Record::new(flat.kind, operands, location),
            }
        };
        let records = body.debug_records(inst).iter().map(raise).collect();
        placed.insts[inst].expect("the instruction is placed").attach_records(records, false);
    }

    /// `None` for a block that is not in the body.
    fn value(&mut self, placed: &Placed, flat: ir::Value) -> Option<Value> {
        match flat.kind() {
            ValueKind::Constant => Some(self.constant(flat)),
            ValueKind::Metadata(_) => Some(self.metadata(placed, placed.body.metadata_operand(flat)?).to_value()),
            ValueKind::Block(_) => placed.object(flat),
            ValueKind::Inst(inst) => {
                Some(placed.object(flat).unwrap_or_else(|| self.ty(placed.body[inst].ty).poison()))
            }
        }
    }

    fn metadata(&mut self, placed: &Placed, operand: &MetadataOperand) -> Metadata {
        let context = self.context;
        let mut wrap = |value| self.value(placed, value).map(Value::to_metadata);
        let metadata = match operand {
            &MetadataOperand::Value(value) => wrap(value),
            MetadataOperand::ArgList(values) => {
                let fields = values.iter().map(|&value| Field::from(wrap(value))).collect();
                Some(context.node(NodeKind::ArgList, Storage::Unique, fields))
            }
            &MetadataOperand::Field(field) => self.field(field).as_metadata(),
        };
        metadata.unwrap_or_else(|| context.tuple_node([]))
    }
}

/// Empties a function, and returns its blocks and instructions, which are now orphans without names or operands.
fn take_apart(function: Value, placed: &mut Placed) -> Vec<Value> {
    let mut objects = Vec::new();
    for block in function.global().blocks.iter().filter_map(Value::as_block) {
        for object in block.instructions().iter().chain([*block]) {
            placed.keep_records(object);
            object.as_instruction().inspect(|instruction| instruction.reset_extras());
            object.clear_operands();
            object.set_name(b"");
            object.detach();
            objects.push(object);
        }
    }
    // The first of several equal records is taken first.
    placed.records.values_mut().for_each(|records| records.reverse());
    objects
}
