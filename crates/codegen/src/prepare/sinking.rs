//! Moves instructions closer to their users.

use irkit_ir::analysis::{Cfg, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{BinaryOp, Block, Body, Inst, Op, Position, Value};
use smallvec::SmallVec;

use super::places::{is_plain_load, leaves_memory_alone};

/// A step is moved past at most this many instructions.
const MAX_DELAY: usize = 200;

/// The blocks in which a value is used.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Users {
    #[default]
    None,
    In(Block),
    Scattered,
}

/// Moves an instruction to the one block that uses it, so that it runs only if needed and takes no register before.
/// One that nothing uses goes.
pub(super) fn sink(body: &mut Body, cfg: &Cfg, loops: &Loops, users: &mut Table<Inst, Users>) {
    users.reset(body.inst_bound(), Users::None);
    let note = |users: &mut Table<Inst, Users>, value: Value, block: Block| {
        if let Some(known) = value.as_inst().map(|inst| &mut users[inst]) {
            *known =
                if *known == Users::None || *known == Users::In(block) { Users::In(block) } else { Users::Scattered };
        }
    };
    for phi in cfg.reverse_postorder().iter().flat_map(|&block| body.phis(block)) {
        body.incoming(phi).for_each(|(value, source)| note(users, value, source));
    }
    for &block in cfg.reverse_postorder().iter().rev() {
        let (mut cursor, mut is_memory_final) = (body.last(block), true);
        let ends_plainly = cursor.is_some_and(|last| matches!(body[last].op, Op::Br | Op::CondBr | Op::Switch));
        while let Some(inst) = cursor.filter(|&inst| body[inst].op != Op::Phi) {
            cursor = body.previous(inst);
            let (op, mut home) = (body[inst].op, block);
            // On a machine, memory holds some bytes already.
            let stores_nothing = matches!(op, Op::Store(access) if access.is_plain())
                && body.constants().is_undef_or_poison(body.operand(inst, 0));
            if stores_nothing || users[inst] == Users::None && leaves_memory_alone(body, inst) {
                body.remove(inst);
                continue;
            }
            if let Users::In(target) = users[inst]
                && target != block
                && cfg.is_reachable(target)
                && loops.innermost(target) == loops.innermost(block)
                && let Some(first) = body.first_non_phi(target).filter(|&first| !body[first].op.is_pad())
            {
                let may_load = is_memory_final && ends_plainly && cfg.predecessors(target) == [block];
                // With two operands, two values would live on in place of one.
                let is_light = body.operands(inst).iter().filter(|operand| !operand.is_constant()).count() <= 1;
                let takes_load = || {
                    body.operands(inst).iter().any(|&operand| Some(operand) == cursor.map(Value::from))
                        && cursor.is_some_and(|previous| is_plain_load(body[previous].op))
                };
                if is_plain_load(op) && may_load || op.is_pure() && is_light && (may_load || !takes_load()) {
                    body.move_to(Position::Before(first), inst);
                    home = target;
                }
            }
            is_memory_final &= op.is_terminator() || leaves_memory_alone(body, inst);
            body.operands(inst).iter().for_each(|&operand| note(users, operand, home));
        }
    }
}

/// Each block of a loop gets its own copy of an address `base + counter * size`, where an access can absorb it. Both parts
/// are in registers all through the loop anyway.
pub(super) fn copy_addresses(body: &mut Body, loops: &Loops) {
    for id in loops.iter() {
        let home = |body: &Body, value: Value| body.block_of(value.as_inst()?);
        for &block in loops.blocks(id).iter().filter(|&&block| loops.innermost(block) == Some(id)) {
            let mut next = body.first(block);
            while let Some(user) = next {
                next = body.next(user);
                let at = match (body[user].op, body.operands(user)) {
                    (Op::Load(_), _) => 0,
                    (Op::Store(_), _) => 1,
                    (Op::GetElementPtr(_), [_, offset]) if offset.is_constant() => 0,
                    _ => continue,
                };
                let address = body.operand(user, at);
                let Some((Op::GetElementPtr(element), &[base, index])) = body.definition(address) else { continue };
                if element.primitive_bits().is_some_and(|bits| matches!(bits, 8 | 16 | 32 | 64))
                    && home(body, address).is_some_and(|home| home != block && loops.contains(id, home))
                    && home(body, base).is_none_or(|home| !loops.contains(id, home))
                    && home(body, index) == Some(loops.header(id))
                    && matches!(body.definition(index), Some((Op::Phi, _)))
                    && let Some(original) = address.as_inst()
                {
                    let copy = body.duplicate(original);
                    body.insert(Position::Before(user), copy);
                    body.operands_mut(user)[at] = copy.into();
                }
            }
        }
    }
}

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
