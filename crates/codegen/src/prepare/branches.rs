//! A branch on `a && b` or `a || b` of compares becomes two branches, which need no booleans.

use irkit_ir::entity::Table;
use irkit_ir::{BinaryOp, Body, Builder, Inst, Module, Op, Value};
use smallvec::SmallVec;

use crate::machine::flow::branch_weights;

/// Conditions are split to this depth.
const MAX_DEPTH: u32 = 4;

/// The two sides of a conjunction, or of a disjunction if the flag is set.
fn sides(body: &Body, uses: &Table<Inst, u32>, condition: Value) -> Option<(Value, Value, bool)> {
    condition.as_inst().filter(|&inst| uses.get(inst) == Some(&1))?;
    match body.definition(condition)? {
        (Op::Binary(BinaryOp::And), &[first, second]) | (Op::Select, &[first, second, Value::FALSE]) => {
            Some((first, second, false))
        }
        (Op::Binary(BinaryOp::Or), &[first, second]) | (Op::Select, &[first, Value::TRUE, second]) => {
            Some((first, second, true))
        }
        _ => None,
    }
}

/// Returns whether there was one.
pub(super) fn split_conditions(module: &Module, body: &mut Body, uses: &mut Table<Inst, u32>) -> bool {
    let first_new_block = body.block_bound();
    let branches = body.blocks().filter_map(|block| body.last(block)).filter(|&last| body[last].op == Op::CondBr);
    let mut work: Vec<(Inst, u32)> = branches
        .filter(|&branch| sides(body, uses, body.operand(branch, 0)).is_some())
        .map(|branch| (branch, 0))
        .collect();
    while let Some((branch, depth)) = work.pop() {
        let [condition, if_true, if_false] = *body.operands(branch) else { continue };
        let Some((first, second, is_either)) =
            sides(body, uses, condition).filter(|_| depth < MAX_DEPTH && if_true != if_false)
        else {
            continue;
        };
        let is_test = |value| {
            matches!(body.definition(value), Some((Op::ICmp(_) | Op::FCmp(_), _))) || sides(body, uses, value).is_some()
        };
        let (Some(head), Some(if_true), Some(if_false), true) =
            (body.block_of(branch), if_true.as_block(), if_false.as_block(), is_test(first) || is_test(second))
        else {
            continue;
        };
        let (decided, tail) = (if is_either { if_true } else { if_false }, body.split_block(branch));
        body.operands_mut(branch)[0] = second;
        let location = body[branch].location;
        let mut builder = Builder { location, ..Builder::at_end(body, head) };
        let early =
            if is_either { builder.cond_br(first, decided, tail) } else { builder.cond_br(first, tail, decided) };
        if branch_weights(module, body, branch).is_some() {
            body.copy_attachments(branch, early);
        }
        for phi in body.phis(decided).collect::<SmallVec<[Inst; 8]>>() {
            let value = body.incoming_from(phi, tail).expect("the phi has the edge");
            body.add_incoming(phi, value, head);
            value.as_inst().inspect(|&passed| *uses.entry(passed) += 1);
        }
        body.remove(condition.as_inst().expect("the condition is an instruction"));
        work.extend([(early, depth + 1), (branch, depth + 1)]);
    }
    body.block_bound() > first_new_block
}
