//! Intrinsics that only speak to the optimizer: `lower-expect` and `lower-constant-intrinsics`.

use irkit_ir::{Body, CastOp, Inst, IntPredicate, Intrinsic, Module, Op, Value};

use crate::analysis::fold;
use crate::analysis::shapes::{Shapes, taken_target};
use crate::{Context, FunctionPass, object_size};

const LIKELY_WEIGHT: i64 = 2000;

fn calls_to(module: &Module, body: &Body, intrinsics: [Intrinsic; 2]) -> Vec<Inst> {
    body.all_insts().filter(|&inst| body.intrinsic(module, inst).is_some_and(|it| intrinsics.contains(&it))).collect()
}

/// Turns `llvm.expect` into the weights of the branch that it decides.
#[derive(Clone)]
pub struct LowerExpect;

/// What a value is if the expectation that it rests on comes true.
fn expected(module: &Module, body: &Body, value: Value, depth: u32) -> Option<Value> {
    let (inst, op) = body.op_of(value).filter(|_| depth > 0)?;
    match (op, body.intrinsic(module, inst)) {
        (_, Some(Intrinsic::Expect)) => Some(body.operand(inst, 2)).filter(|it| it.is_constant()),
        (_, Some(Intrinsic::ExpectWithProbability)) => Some(body.operand(inst, 2))
            .filter(|it| it.is_constant() && fold::as_float(&module.constants, body.operand(inst, 3)) > Some(0.9)),
        (Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt), _) => {
            let mut operands = body.operands(inst).to_vec();
            operands[0] = expected(module, body, operands[0], depth - 1)?;
            operands
                .iter()
                .all(|it| it.is_constant())
                .then(|| fold::operation(&module.constants, op, body[inst].ty, &operands))?
        }
        _ => None,
    }
}

impl FunctionPass for LowerExpect {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let module = context.module;
        let calls = calls_to(module, body, [Intrinsic::Expect, Intrinsic::ExpectWithProbability]);
        for block in body.blocks().filter(|_| !calls.is_empty()).collect::<Vec<_>>() {
            let end = body.end(block);
            let condition = body.operands(end).first().and_then(|&condition| expected(module, body, condition, 4));
            let Some(likely) = condition.and_then(|condition| taken_target(body, end, condition)) else { continue };
            let weights: Vec<i64> =
                body.successors(block).map(|to| if to == likely { LIKELY_WEIGHT } else { 1 }).collect();
            crate::edit::set_weights(module, body, end, &["expected"], &weights);
        }
        calls.iter().for_each(|&call| body.replace(call, body.operand(call, 1)));
        !calls.is_empty()
    }
}

/// Gives `llvm.is.constant` and `llvm.objectsize` their final answers.
#[derive(Clone)]
pub struct LowerConstantIntrinsics;

impl FunctionPass for LowerConstantIntrinsics {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, constants) = (context.module, &*context.module.constants);
        let calls = calls_to(module, body, [Intrinsic::IsConstant, Intrinsic::Objectsize]);
        for &call in &calls {
            let subject = body.input(call, 1);
            let answer = if body.intrinsic(module, call) == Some(Intrinsic::IsConstant) {
                let mut names_global = false;
                constants.visit_globals(subject, &mut |_| names_global = true);
                Value::bool(subject.is_constant() && !names_global)
            } else {
                object_size::answer(context, body, call)
            };
            body.replace(call, answer);
        }
        !calls.is_empty()
    }
}
