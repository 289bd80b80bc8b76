//! Vectorized loops widen their lanes so that nothing overflows. Two common results need no more bits than their inputs.
//!
//! ```text
//! trunc((zext a + zext b + 1) >> 1)   =>   (a | b) - ((a ^ b) >> 1)
//! abs(zext a - zext b)                =>   zext(umax(a, b) - umin(a, b))
//! ```

use irkit_ir::{BinaryOp, Body, Builder, CastOp, Inst, Intrinsic, Module, Op, Value};

/// The operand of a `zext`.
fn narrow(body: &Body, value: Value) -> Option<Value> {
    let (Op::Cast(CastOp::ZExt), &[inner]) = body.definition(value)? else { return None };
    Some(inner)
}

fn sides(body: &Body, value: Value, wanted: BinaryOp) -> Option<[Value; 2]> {
    body.definition(value).filter(|found| found.0 == Op::Binary(wanted))?.1.try_into().ok()
}

/// `inst` is a `trunc` of a vector.
pub(super) fn average(body: &mut Body, inst: Inst) -> Option<Value> {
    let is_one = |value| body.constants().splat_element(value).and_then(Value::as_small_int) == Some(1);
    let [sum, amount] = sides(body, body.operand(inst, 0), BinaryOp::LShr)?;
    let [left, right] = sides(body, sum, BinaryOp::Add).filter(|_| is_one(amount))?;
    let (inner, third) =
        sides(body, left, BinaryOp::Add).zip(Some(right)).or(sides(body, right, BinaryOp::Add).zip(Some(left)))?;
    let terms = if is_one(third) { inner } else { [inner[0], is_one(inner[1]).then_some(third)?] };
    let (first, second) = (narrow(body, terms[0])?, narrow(body, terms[1])?);
    let ty = Some(body[inst].ty).filter(|&ty| body.type_of(first) == ty && body.type_of(second) == ty)?;
    (ty.scalar().int_bits()? > 1).then_some(())?;
    let mut builder = Builder::before(body, inst);
    let (either, different) =
        (builder.binary(BinaryOp::Or, first, second), builder.binary(BinaryOp::Xor, first, second));
    let half = builder.binary_int(BinaryOp::LShr, different, 1);
    Some(builder.binary(BinaryOp::Sub, either, half))
}

/// `inst` is a call that gives a vector.
pub(super) fn distance(module: &Module, body: &mut Body, inst: Inst) -> Option<Value> {
    let &[callee, difference, _] = body.operands(inst) else { return None };
    let [left, right] =
        sides(body, difference, BinaryOp::Sub).filter(|_| module.intrinsic(callee) == Some(Intrinsic::Abs))?;
    let both = [narrow(body, left)?, narrow(body, right)?];
    let (wide, ty) = (body[inst].ty, Some(body.type_of(both[0])).filter(|&ty| ty == body.type_of(both[1]))?);
    let mut builder = Builder::before(body, inst);
    let [most, least] = [Intrinsic::Umax, Intrinsic::Umin].map(|which| builder.call_named(which.name(), ty, &both));
    let distance = builder.binary(BinaryOp::Sub, most, least);
    Some(builder.resize(distance, wide, false))
}
