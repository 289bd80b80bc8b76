//! Moves instructions closer to their users.

use irkit_ir::analysis::{Cfg, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{BinaryOp, Body, Inst, Op, Position, Value};
use smallvec::SmallVec;

/// A step is moved past at most this many instructions.
const MAX_DELAY: usize = 200;

/// Each branch and `select` gets its compare in its own block, where the flags can carry the answer.
pub(super) fn sink_compares(body: &mut Body, uses: &mut Table<Inst, u32>) {
    body.count_uses(uses);
    let (mut cursor, mut left) = (Some(body.entry()), Vec::new());
    while let Some(block) = cursor {
        let mut copies = SmallVec::<[(Inst, Inst); 4]>::new();
        let mut next = body.first(block);
        while let Some(user) = next {
            next = body.next(user);
            let Some(compare) =
                matches!(body[user].op, Op::CondBr | Op::Select).then(|| body.operand(user, 0).as_inst()).flatten()
            else {
                continue;
            };
            let is_cheap = matches!(body[compare].op, Op::ICmp(_) | Op::FCmp(_)) && {
                let ty = body.type_of(body.operand(compare, 0));
                ty.is_pointer() || !ty.is_vector() && ty.primitive_bits() <= Some(64)
            };
            if !is_cheap || body.block_of(compare) == Some(block) {
                continue;
            }
            let copy =
                copies.iter().rev().take(4).find(|pair| pair.0 == compare).map(|pair| pair.1).unwrap_or_else(|| {
                    let copy = body.duplicate(compare);
                    body.insert(Position::Before(user), copy);
                    copies.push((compare, copy));
                    // A test of bits is one instruction only beside its mask.
                    if let Some(mask) = body
                        .operand(compare, 0)
                        .as_inst()
                        .filter(|&mask| uses.get(mask) == Some(&1) && uses[compare] == 1 && is_masking(body, mask))
                    {
                        body.move_to(Position::Before(copy), mask);
                    }
                    copy
                });
            body.operands_mut(user)[0] = copy.into();
            left.push(compare);
        }
        cursor = body.next_block(block);
    }
    for compare in left {
        uses[compare] -= 1;
        if uses[compare] == 0 {
            body.remove(compare);
        }
    }
}

fn is_masking(body: &Body, inst: Inst) -> bool {
    body[inst].op == Op::Binary(BinaryOp::And) && body.operand(inst, 1).is_constant()
}

/// Steps a loop's counter as late as possible, so that the old and the new value can share a register.
pub(super) fn delay_steps(body: &mut Body, cfg: &Cfg, loops: &Loops) {
    for id in loops.iter() {
        let header = loops.header(id);
        let Some(&latch) = cfg.predecessors(header).iter().find(|&&source| loops.contains(id, source)) else {
            continue;
        };
        for phi in body.phis(header).collect::<SmallVec<[Inst; 8]>>() {
            let Some(step) = body.incoming_from(phi, latch).and_then(Value::as_inst) else { continue };
            let is_step = matches!(body[step].op, Op::Binary(BinaryOp::Add) | Op::GetElementPtr(_))
                && matches!(body.operands(step), [old, amounts @ ..] if *old == phi.into() && amounts.iter().all(|amount| amount.is_constant()));
            let stops = |&inst: &Inst| body[inst].op.is_terminator() || body.operands(inst).contains(&step.into());
            let stop = std::iter::successors(body.next(step), |&inst| body.next(inst)).take(MAX_DELAY).find(stops);
            if let Some(stop) = stop.filter(|_| is_step) {
                body.move_to(Position::Before(stop), step);
            }
        }
    }
}
