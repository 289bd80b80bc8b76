//! Keeps debug records true. A variable may be shown as gone, but never with a value that it no longer has.
//!
//! A record says what a variable holds from there on, so losing one leaves the value before it in force. Where records
//! go with their blocks, or code does the work of a loop without them, [`forget`] ends their variables' ranges. Where a
//! record's value goes, [`salvage`] puts what it was computed from in its place.

use irkit_ir::metadata::dwarf::{self, OP_ARG, OP_DEREF, OP_FRAGMENT, OP_STACK_VALUE};
use irkit_ir::metadata::steps::{Elements, Steps};
use irkit_ir::{
    Block, Body, DebugRecord, DebugRecordKind, Field, MetadataOperand, Module, Node, NodeKind, Op, Type, Value,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A variable whose expression would have more elements or values is gone.
const MAX_ELEMENTS: usize = 96;
const MAX_VALUES: usize = 6;
/// The most records that one call of [`forget`] adds, which keeps the time linear. Beyond it, all values are dropped.
const MAX_FORGOTTEN: usize = 1 << 14;

fn is_assignment(record: &DebugRecord) -> bool {
    matches!(record.kind, DebugRecordKind::Value | DebugRecordKind::Assign)
}

/// A record that says that the variable of another has no known value.
fn ending(body: &Body, record: &DebugRecord) -> DebugRecord {
    let mut operands: Box<[MetadataOperand]> = record.operands[..3].into();
    operands[0].values_mut().fill(body.constants().poison(Type::I1));
    DebugRecord { kind: DebugRecordKind::Value, operands, location: record.location }
}

/// Ends, at the start of each of `places`, the variables that `blocks` assign.
pub fn forget(body: &mut Body, blocks: &[Block], places: &[Block]) {
    if !body.has_debug_records() || places.is_empty() {
        return;
    }
    let (records, mut seen) = (
        blocks.iter().flat_map(|&block| body.insts(block)).flat_map(|inst| body.debug_records(inst)),
        FxHashSet::default(),
    );
    let field =
        |operand: &MetadataOperand| if let MetadataOperand::Field(field) = operand { Some(*field) } else { None };
    let is_new =
        |record: &&DebugRecord| seen.insert((field(&record.operands[1]), field(&record.operands[2]), record.location));
    let endings: Vec<DebugRecord> =
        records.filter(|record| is_assignment(record)).filter(is_new).map(|record| ending(body, record)).collect();
    if endings.len() * places.len() > MAX_FORGOTTEN {
        let poison = body.constants().poison(Type::I1);
        return body
            .all_debug_records_mut()
            .filter(|record| is_assignment(record))
            .for_each(|record| record.operands[0].values_mut().fill(poison));
    }
    for &place in places.iter().filter(|_| !endings.is_empty()) {
        let first = body.insts(place).find(|&inst| body[inst].op != Op::Phi && !body[inst].op.is_pad());
        first.inspect(|&first| _ = body.debug_records_mut(first).splice(..0, endings.iter().cloned()));
    }
}

/// A record's expression and values while they are rewritten. Every value is named by `DW_OP_LLVM_arg`.
struct Rewrite {
    values: SmallVec<[Value; 2]>,
    elements: Elements,
}

impl Rewrite {
    /// Makes `value` the one with this number, and lets the steps follow each use of it.
    fn substitute(&mut self, index: usize, value: Value, steps: &Steps) {
        self.values[index] = value;
        let mut number_of = |other: Value| {
            let known = self.values.iter().position(|&known| known == other);
            self.values.extend(known.is_none().then_some(other));
            known.unwrap_or(self.values.len() - 1) as u64
        };
        let numbers: SmallVec<[u64; 1]> = steps.others.iter().map(|&other| number_of(other)).collect();
        let mut elements = Elements::new();
        for operation in dwarf::operations(&self.elements) {
            elements.extend_from_slice(operation);
            for step in dwarf::operations(&steps.elements).filter(|_| operation == [OP_ARG, index as u64]) {
                match *step {
                    [OP_ARG, other] => elements.extend([OP_ARG, numbers[other as usize]]),
                    _ => elements.extend_from_slice(step),
                }
            }
        }
        self.elements = elements;
    }

    /// The operand and the expression of the record. What computes a value must say so, unlike what finds an address.
    fn finish(mut self, is_address: bool) -> (MetadataOperand, Elements) {
        let is_plain =
            self.values.len() == 1 && dwarf::operations(&self.elements).skip(1).all(|operation| operation[0] != OP_ARG);
        self.elements.drain(..if is_plain && self.elements.starts_with(&[OP_ARG]) { 2 } else { 0 });
        let before_fragment = || dwarf::operations(&self.elements).filter(|operation| operation[0] != OP_FRAGMENT);
        let (last, length) = (before_fragment().last().map(|last| last[0]), before_fragment().map(<[u64]>::len).sum());
        if !is_address && last.is_some_and(|last| last != OP_STACK_VALUE && last != OP_DEREF) {
            self.elements.insert(length, OP_STACK_VALUE);
        }
        let has_list = dwarf::operations(&self.elements).any(|operation| operation[0] == OP_ARG);
        (
            if has_list {
                MetadataOperand::ArgList(self.values[..].into())
            } else {
                MetadataOperand::Value(self.values[0])
            },
            self.elements,
        )
    }
}

/// Rewrites the records that name what was removed since [`Body::keep_remains`], and ends that.
pub fn salvage(module: &Module, body: &mut Body) {
    let remains = body.take_remains();
    if remains.is_empty() {
        return;
    }
    let is_gone = |body: &Body, value: &Value| value.as_inst().is_some_and(|inst| body[inst].op == Op::Vacant);
    let rewritten = |body: &Body, record: &DebugRecord| {
        let MetadataOperand::Field(Field::Node(expression)) = *record.operands.get(2)? else { return None };
        let mut elements: Elements =
            module.metadata.fields(expression).iter().map(|field| field.as_int()).collect::<Option<_>>()?;
        if matches!(record.operands[0], MetadataOperand::Value(_)) && !elements.starts_with(&[OP_ARG]) {
            elements.insert_from_slice(0, &[OP_ARG, 0]);
        }
        let mut rewrite = Rewrite { values: record.operands[0].values().into(), elements };
        // Unreachable code may define a value by itself.
        for _ in 0..MAX_ELEMENTS {
            let Some(index) = rewrite.values.iter().position(|value| is_gone(body, value)) else {
                return Some(rewrite)
                    .filter(|rewrite| record.kind == DebugRecordKind::Value || rewrite.values.len() == 1);
            };
            let inst = rewrite.values[index].as_inst()?;
            let (op, operands) = remains.get(&inst)?;
            let operands: SmallVec<[Value; 3]> = operands.iter().map(|&operand| body.resolve(operand)).collect();
            rewrite.substitute(
                index,
                operands[0],
                &Steps::of(&module.data_layout, body, *op, body[inst].ty, &operands)?,
            );
            (rewrite.elements.len() <= MAX_ELEMENTS && rewrite.values.len() <= MAX_VALUES).then_some(())?;
        }
        None
    };
    let names_gone = |record: &DebugRecord| {
        record.operands.first().is_some_and(|operand| operand.values().iter().any(|value| is_gone(body, value)))
    };
    let places = body
        .all_insts()
        .flat_map(|inst| body.debug_records(inst).iter().enumerate().map(move |(index, record)| (inst, index, record)));
    let changes: Vec<_> = places
        .filter(|place| names_gone(place.2))
        .filter_map(|(inst, index, record)| Some((inst, index, rewritten(body, record)?)))
        .collect();
    for (inst, index, rewrite) in changes {
        let record = &mut body.debug_records_mut(inst)[index];
        let (operand, elements) = rewrite.finish(record.kind == DebugRecordKind::Declare);
        let node = Node {
            kind: NodeKind::Expression,
            ..Node::tuple(elements.into_iter().map(Field::Int).collect::<Vec<_>>())
        };
        (record.operands[0], record.operands[2]) =
            (operand, MetadataOperand::Field(Field::Node(module.metadata.add(node))));
    }
    body.settle_debug_values();
}
