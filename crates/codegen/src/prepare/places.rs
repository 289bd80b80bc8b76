//! What the passes on memory share.

use irkit_ir::{Body, GepStep, Inst, Module, Op, Value};

/// The most `getelementptr`s that are looked through.
const MAX_STEPS: usize = 4;

/// A pointer as another one and a constant distance from it.
pub(super) fn base_and_offset(module: &Module, body: &Body, pointer: Value) -> (Value, i64) {
    let (mut base, mut offset) = (body.resolve(pointer), 0i64);
    for _ in 0..MAX_STEPS {
        let Some((Op::GetElementPtr(source), [inner, indices @ ..])) = body.definition(base) else { break };
        if source.is_scalable() || body.type_of(base).is_vector() || !indices.iter().all(|index| index.is_constant()) {
            break;
        }
        let add = |sum: i64, step| if let GepStep::Offset(bytes) = step { sum.checked_add(bytes) } else { None };
        let total = module.data_layout.gep_steps(body.constants(), source, indices).try_fold(offset, add);
        let Some(total) = total.filter(|&total| i32::try_from(total).is_ok()) else { break };
        (base, offset) = (body.resolve(*inner), total);
    }
    (base, offset)
}

pub(super) fn is_plain_load(op: Op) -> bool {
    matches!(op, Op::Load(access) if access.is_plain())
}

/// Whether a plain load may be moved past an instruction.
pub(super) fn leaves_memory_alone(body: &Body, inst: Inst) -> bool {
    body[inst].op.is_pure() || is_plain_load(body[inst].op)
}
