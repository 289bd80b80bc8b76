//! A choice between addresses that is only loaded from becomes a choice between values, so that its slots do not
//! escape. `std::max` and its kin return such an address.
//!
//! ```text
//! load (select c, p, q)   ->   select c, (load p), (load q)
//! ```
//!
//! For a select both loads stand where the one stood, so they see the same memory, and both addresses must be readable
//! at any time. For a phi each load moves up to the end of its edge. Nothing between the phi and the load may write or
//! stop, so it finds the same value, and would have run anyway. Where the edge's source may also go elsewhere, the
//! address must be readable as well.

use irkit_ir::{Block, Body, Builder, Inst, ModRef, Op, Value};

use crate::Context;
use crate::analysis::address::Address;
use crate::analysis::effects;
use crate::analysis::shapes::Shapes;
use crate::uses::Uses;

/// The most edges of a phi, and the most instructions between it and its load.
const MAX_EDGES: usize = 4;
const MAX_DISTANCE: usize = 16;

/// Returns whether any of the selects and phis went.
pub(super) fn load_each(context: &Context, body: &mut Body, choices: &[Inst]) -> bool {
    if choices.is_empty() {
        return false;
    }
    let uses = Uses::of_some(body, |inst| matches!(body[inst].op, Op::Phi | Op::Select) && body[inst].ty.is_pointer());
    let is_only_loaded = |&&choice: &&Inst| {
        let mut users = uses.of(choice).iter();
        users.all(|used| can_load_each(context, body, choice, used.user))
    };
    let chosen: Vec<Inst> = choices.iter().filter(is_only_loaded).copied().collect();
    for &choice in &chosen {
        for used in uses.of(choice) {
            let value = choose_value(body, choice, used.user);
            body.replace(used.user, value);
        }
        body.remove(choice);
    }
    body.resolve_all();
    !chosen.is_empty()
}

fn can_load_each(context: &Context, body: &Body, choice: Inst, load: Inst) -> bool {
    let (module, ty) = (context.module, body[load].ty);
    let Op::Load(access) = body[load].op else { return false };
    let is_readable = |pointer: Value| {
        let size = module.data_layout.store_size(ty);
        Address::of(module, body, pointer).is_readable(module, context.attrs(), body, size, access.align)
    };
    if !access.is_plain() || ty.is_scalable() || ty.is_aggregate() {
        return false;
    }
    if body[choice].op == Op::Select {
        return body.operands(choice)[1..].iter().copied().all(is_readable);
    }
    let is_quiet = |&inst: &Inst| {
        !effects::touches(module, body, inst).contains(ModRef::WRITE) && effects::continues(module, body, inst)
    };
    let after = std::iter::successors(body.next(choice), |&inst| body.next(inst));
    body.operands(choice).len() <= 2 * MAX_EDGES
        && after.take(MAX_DISTANCE).take_while(is_quiet).any(|inst| inst == load)
        && body.incoming(choice).all(|(pointer, from)| match body[body.end(from)].op {
            Op::Br => true,
            Op::CondBr => is_readable(pointer) && body.target(body.end(from), 1) != body.target(body.end(from), 2),
            _ => false,
        })
}

fn choose_value(body: &mut Body, choice: Inst, load: Inst) -> Value {
    let (op, ty) = (body[load].op, body[load].ty);
    if body[choice].op == Op::Select {
        let [condition, first, second] = [0, 1, 2].map(|index| body.input(choice, index));
        let mut builder = Builder::before(body, load);
        let [first, second] = [first, second].map(|pointer| builder.value(op, ty, &[pointer]));
        return builder.select(condition, first, second);
    }
    let mut incoming: Vec<(Value, Block)> = body.incoming(choice).collect();
    for (value, from) in &mut incoming {
        let end = body.end(*from);
        *value = Builder::before(body, end).value(op, ty, &[*value]);
    }
    Builder::before(body, choice).phi(ty, &incoming).into()
}
