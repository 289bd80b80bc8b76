//! C computes on bytes and shorts in `i32`. Where 16 bits give the same results, a register does twice as many rounds.

use irkit_ir::{BinaryOp, Body, CastOp, Inst, Intrinsic, Op, Type, Value};

use crate::analysis::known::Knowledge;
use crate::analysis::shapes::Shapes;
use crate::loops::induction::Simple;

/// Whether each `i32` of the work can be an `i16` with its low half.
pub(super) fn fits_halves(body: &Body, simple: Simple, work: &[Inst]) -> bool {
    use BinaryOp::*;
    let (module, mut knowledge) = (simple.module, Knowledge::default());
    knowledge.forget();
    let mut fits = |inst: Inst| {
        let inputs = || (0..body.operands(inst).len()).map(move |at| body.input(inst, at));
        let longs = || inputs().filter(|&input: &Value| body.type_of(input) == Type::I32);
        let mut all = |signed: bool| {
            let fits = |value| knowledge.of(module, body, value);
            longs().map(fits).all(|known| {
                known.is_some_and(|known| if signed { known.fits_signed(16) } else { known.high <= 0xffff })
            })
        };
        let is_short_shift = || body.number(body.input(inst, 1)).is_some_and(|amount| (0..16).contains(&amount));
        match body[inst].op {
            _ if body[inst].ty.primitive_bits() > Some(32) || body[inst].ty == Type::FLOAT => false,
            _ if body[inst].ty != Type::I32 && longs().next().is_none() => true,
            Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Select => true,
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => true,
            Op::Binary(Shl) => is_short_shift(),
            Op::Binary(op @ (LShr | AShr)) => is_short_shift() && all(op == AShr),
            Op::Binary(op @ (UDiv | URem | SDiv | SRem)) => all(matches!(op, SDiv | SRem)),
            Op::ICmp(predicate) if predicate.is_equality() => all(true) || all(false),
            Op::ICmp(predicate) => all(predicate.is_signed()),
            Op::Call(_) => match body.intrinsic(module, inst) {
                Some(Intrinsic::Smin | Intrinsic::Smax | Intrinsic::Abs) => all(true),
                Some(Intrinsic::Umin | Intrinsic::Umax) => all(false),
                _ => false,
            },
            _ => false,
        }
    };
    work.iter().any(|&inst| body[inst].ty == Type::I32) && work.iter().all(|&inst| fits(inst))
}
