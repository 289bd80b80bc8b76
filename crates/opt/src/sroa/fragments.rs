//! The debug variables of slots that were cut up. Each piece is declared to hold a fragment of its variable.

use irkit_ir::metadata::dwarf;
use irkit_ir::{Body, DebugRecord, DebugRecordKind, Field, Inst, MetadataOperand, Module, Node, NodeId, NodeKind};
use rustc_hash::FxHashMap;

use super::pieces::Piece;

/// The most typedefs and qualifiers that are followed to find a size.
const LONGEST_CHAIN: usize = 32;

pub(super) fn declare(module: &Module, body: &mut Body, cut: &FxHashMap<Inst, Vec<Piece>>) {
    let pieces_of = |record: &DebugRecord| {
        let slot = record.operands.first()?.values().first()?.as_inst()?;
        cut.get(&slot).filter(|_| record.kind == DebugRecordKind::Declare)
    };
    let declares = |&inst: &Inst| body.debug_records(inst).iter().any(|record| pieces_of(record).is_some());
    for inst in body.all_insts().take_while(|_| !cut.is_empty()).filter(declares).collect::<Vec<_>>() {
        for record in std::mem::take(body.debug_records_mut(inst)) {
            let records = body.debug_records_mut(inst);
            match pieces_of(&record) {
                Some(pieces) => records.extend(pieces.iter().filter_map(|piece| fragment(module, &record, piece))),
                None => records.push(record),
            }
        }
    }
}

fn field(module: &Module, id: NodeId, name: &str) -> Option<Field> {
    let node = module.metadata.get(id)?;
    node.fields.get(node.kind.field_index(name)?).copied()
}

fn variable_bits(module: &Module, variable: NodeId) -> Option<u64> {
    let first = field(module, variable, "type")?.as_node();
    let types = std::iter::successors(first, |&ty| field(module, ty, "baseType")?.as_node());
    types.take(LONGEST_CHAIN).find_map(|ty| field(module, ty, "size")?.as_int().filter(|&size| size != 0))
}

/// `None` if the piece is no part of the variable, or the record does more than say that the slot holds it.
fn fragment(module: &Module, record: &DebugRecord, piece: &Piece) -> Option<DebugRecord> {
    use MetadataOperand::Field as Plain;
    let [_, Plain(Field::Node(variable)), Plain(Field::Node(expression))] = record.operands[..] else { return None };
    let (base, available) = match *module.metadata.fields(expression) {
        [] => (0, variable_bits(module, variable)?),
        [Field::Int(dwarf::OP_FRAGMENT), Field::Int(offset), Field::Int(bits)] => (offset, bits),
        _ => return None,
    };
    let (start, end) = (piece.bytes.start.checked_mul(8)?, piece.bytes.end.checked_mul(8)?);
    let mut record = Some(record).filter(|_| end <= available)?.clone();
    record.operands[0] = MetadataOperand::Value(piece.slot.into());
    if end - start < available {
        let fields = [dwarf::OP_FRAGMENT, base.checked_add(start)?, end - start].map(Field::Int);
        let node = Node { kind: NodeKind::Expression, ..Node::tuple(fields) };
        record.operands[2] = Plain(Field::Node(module.metadata.add(node)));
    }
    Some(record)
}
