//! Where no NaN can take part, a minimum or maximum of floats is a plain comparison and a select, which targets have one
//! instruction for.
//!
//! ```text
//! minnum nnan (a, b)             =>   a < b ? a : b
//! fcmp nnan uge a, b ? b : a     =>   a < b ? a : b
//! ```

use irkit_ir::FloatPredicate::*;
use irkit_ir::{Body, Builder, Flags, Inst, Intrinsic, Module, Op, Type, Value};

/// `inst` is a call or a select that gives floats.
pub(super) fn simplify(module: &Module, body: &mut Body, inst: Inst) -> Option<Value> {
    let (&[first, left, right], flags) = (body.operands(inst), body[inst].flags) else { return None };
    matches!(body[inst].ty.scalar(), Type::FLOAT | Type::DOUBLE).then_some(())?;
    let (predicate, kept, other) = match body[inst].op {
        Op::Select => {
            let (Op::FCmp(predicate), sides) = body.definition(first)? else { return None };
            body[first.as_inst()?].flags.contains(Flags::NNAN).then_some(())?;
            let predicate = if sides == [left, right] {
                predicate
            } else {
                (sides == [right, left]).then(|| predicate.swapped())?
            };
            match predicate {
                Ult => (Olt, left, right),
                Ugt => (Ogt, left, right),
                // Of two equal values, this takes the same one.
                Ole | Ule => (Olt, right, left),
                Oge | Uge => (Ogt, right, left),
                _ => return None,
            }
        }
        _ if !flags.contains(Flags::NNAN) => return None,
        _ => match module.intrinsic(first)? {
            Intrinsic::Minnum => (Olt, left, right),
            Intrinsic::Maxnum => (Ogt, left, right),
            Intrinsic::Minimum | Intrinsic::Minimumnum if flags.contains(Flags::NSZ) => (Olt, left, right),
            Intrinsic::Maximum | Intrinsic::Maximumnum if flags.contains(Flags::NSZ) => (Ogt, left, right),
            _ => return None,
        },
    };
    let mut builder = Builder::before(body, inst);
    let is_kept = builder.fcmp(predicate, kept, other);
    Some(builder.select(is_kept, kept, other))
}
