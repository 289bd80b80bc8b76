//! Shapes of IR on which legalizing and selection must agree.

use irkit_ir::{Body, Constants, Op, Type, Value};
use smallvec::SmallVec;

use super::MachineFacts;

/// Whether a type is a vector of 128 bits with the usual lanes, or the mask of one.
pub fn fills_128_bits(ty: Type) -> bool {
    match ty.lanes() {
        Some(2) => matches!(ty.scalar(), Type::I1 | Type::I64 | Type::DOUBLE | Type::PTR),
        Some(4) => matches!(ty.scalar(), Type::I1 | Type::I32 | Type::FLOAT),
        Some(8) => matches!(ty.scalar(), Type::I1 | Type::I16),
        Some(16) => matches!(ty.scalar(), Type::I1 | Type::I8),
        _ => false,
    }
}

/// The source lane that each lane of a `shufflevector` takes, by its mask; `None` for any.
pub fn shuffle_lanes(constants: &Constants, mask: Value) -> SmallVec<[Option<u32>; 16]> {
    let lane = |index| Some(constants.as_u64(constants.element(mask, index)?)? as u32);
    (0..constants.type_of(mask).member_count().unwrap_or(0)).map(lane).collect()
}

/// The one scalar that a vector has in all its lanes, if that is plain to see.
pub fn uniform_lane(body: &Body, vector: Value) -> Option<Value> {
    let Some((Op::ShuffleVector, &[source, _, mask])) = body.definition(vector) else {
        return body.constants().splat_element(vector);
    };
    let (Op::InsertElement, &[_, scalar, index]) = body.definition(body.resolve(source))? else { return None };
    let takes_first = shuffle_lanes(body.constants(), mask).iter().flatten().all(|&lane| lane == 0);
    (takes_first && body.constants().is_zero(index)).then(|| body.resolve(scalar))
}

/// Types and offsets that cover `size` bytes. The last piece may overlap the one before.
pub(crate) fn copy_pieces(facts: &MachineFacts, size: u64) -> impl Iterator<Item = (Type, u64)> + use<> {
    let size_of = |ty: Type| ty.primitive_bits().expect("the type is primitive") / 8;
    let types = [facts.copy_unit, facts.shorter_copy_unit(), facts.word, Type::I32, Type::I16, Type::I8];
    let unit = types.into_iter().find(|&ty| size_of(ty) <= size).unwrap_or(Type::I8);
    let rest = size % size_of(unit);
    let last = types.into_iter().rfind(|&ty| size_of(ty) >= rest).filter(|_| rest > 0);
    (0..size / size_of(unit))
        .map(move |index| (unit, index * size_of(unit)))
        .chain(last.map(|ty| (ty, size - size_of(ty))))
}
