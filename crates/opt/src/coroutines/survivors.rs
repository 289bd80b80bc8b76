//! What must outlive a suspension, and so goes into the frame.
//!
//! Both questions are asked of the *resumed* body, whose entry leads to each suspension and which returns at
//! `llvm.coro.end`. What only the ramp does afterwards, such as returning a result, is not in it and stays on the stack.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Intrinsic, Module, Op, Symbol, Type};
use rustc_hash::FxHashSet;

use super::shape::{Shape, is_marker};
use crate::analysis::shapes::Shapes;
use crate::uses::Uses;

/// A value, with the blocks of resumption at which it is live.
pub struct Survivor {
    pub value: Inst,
    pub resumptions: Vec<Block>,
}

/// The values that some use in the resumed body can reach without passing their definition. `own` are those that it
/// makes anew.
pub fn values(resumed: &Body, own: impl Fn(Inst) -> bool) -> Vec<Survivor> {
    let (cfg, uses, entry) = (Cfg::new(resumed), Uses::new(resumed), resumed.entry());
    let (mut seen, mut found) = (Table::filled(resumed.block_bound(), None), Vec::new());
    for value in resumed.arguments().chain(resumed.all_insts()).filter(|&it| resumed[it].ty != Type::TOKEN && !own(it))
    {
        let place = |user: Inst, index: u32| match resumed[user].op {
            Op::Phi => Some(resumed.target(user, index as usize + 1)),
            _ => resumed.block_of(user),
        };
        let mut work: Vec<Block> = uses.of(value).iter().filter_map(|it| place(it.user, it.index)).collect();
        let mut resumptions = Vec::new();
        while let Some(block) = work.pop() {
            let is_new = seen[block].replace(value) != Some(value);
            if is_new && cfg.is_reachable(block) && resumed.block_of(value) != Some(block) {
                match cfg.predecessors(block) {
                    &[only] if only == entry => resumptions.push(block),
                    sources => work.extend(sources),
                }
            }
        }
        if !resumptions.is_empty() {
            found.push(Survivor { value, resumptions });
        }
    }
    found
}

/// The slots that may be in use at a suspension, and that the resumed body may reach by name or through a pointer.
pub fn slots(module: &Module, body: &Body, resumed: &Body, shape: &Shape) -> Vec<Inst> {
    let (cfg, resumed_cfg, uses) = (Cfg::new(body), Cfg::new(resumed), Uses::new(body));
    let mut leads_to_suspension = Table::filled(body.block_bound(), false);
    let mut work: Vec<Block> = shape.suspensions.iter().map(|suspension| suspension.from).collect();
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut leads_to_suspension[block], true) {
            work.extend(cfg.predecessors(block));
        }
    }
    let is_early = |inst: Inst| body.block_of(inst).is_some_and(|block| leads_to_suspension[block]);
    let outside = Symbol::new("coro.outside.frame");
    let survives = |&slot: &Inst| {
        if !matches!(body[slot].op, Op::Alloca(_)) || body.attachment(slot, outside).is_some() {
            return false;
        }
        let (mut addresses, mut markers) = (vec![slot], Vec::new());
        let (mut is_used_early, mut is_reached_later) = (false, false);
        while let Some(address) = addresses.pop() {
            for &crate::uses::Use { user, index } in uses.of(address) {
                if is_marker(module, body, user) {
                    markers.push(user);
                    continue;
                }
                let lets_escape = match (body[user].op, body.intrinsic(module, user)) {
                    (Op::GetElementPtr(_), _) => {
                        addresses.push(user);
                        false
                    }
                    (Op::Load(_), _) | (_, Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)) => false,
                    (Op::Store(_), _) => index == 0,
                    _ => true,
                };
                is_used_early |= is_early(user);
                is_reached_later |= lets_escape && is_early(user)
                    || resumed.block_of(user).is_some_and(|block| resumed_cfg.is_reachable(block));
            }
        }
        is_used_early && is_reached_later && lives_to_suspension(module, body, slot, &markers)
    };
    body.all_insts().filter(|slot| Some(*slot) != shape.promise).filter(survives).collect()
}

fn lives_to_suspension(module: &Module, body: &Body, slot: Inst, markers: &[Inst]) -> bool {
    let is_start = |&&marker: &&Inst| body.intrinsic(module, marker) == Some(Intrinsic::LifetimeStart);
    let (mut work, mut seen): (Vec<Inst>, _) =
        (markers.iter().filter(is_start).copied().collect(), FxHashSet::default());
    if work.is_empty() {
        return true;
    }
    while let Some(inst) = work.pop() {
        match body.intrinsic(module, inst) {
            Some(Intrinsic::CoroSuspend) => return true,
            Some(Intrinsic::LifetimeEnd) if body.operands(inst).contains(&slot.into()) => {}
            _ if let Some(next) = body.next(inst) => work.push(next),
            _ => {
                let targets = body.operands(inst).iter().filter_map(|operand| operand.as_block());
                work.extend(targets.filter(|&block| seen.insert(block)).filter_map(|block| body.first(block)));
            }
        }
    }
    false
}
