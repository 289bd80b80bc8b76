//! Which blocks hardly ever run: those that handle an exception, those from which every way leads to a panic or an
//! abort, and those that branch weights or a call of a `cold` function mark.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, Block, Body, Field, Inst, Module, Op};

use super::shapes::Shapes;
use super::{KINDS, is_pad};

/// An edge is cold if the other is so many times as likely.
const COLD_ODDS: u64 = 100;

/// The target that the weights of a conditional branch say it hardly ever takes.
pub fn unlikely_target(module: &Module, body: &Body, branch: Inst) -> Option<Block> {
    let weights = body.attachment(branch, KINDS.profile).filter(|_| body[branch].op == Op::CondBr)?;
    let weight = |field: &Field| module.constants.as_u64(field.as_constant()?);
    let [.., first, second] = module.metadata.fields(weights) else { return None };
    let (first, second) = (weight(first)?, weight(second)?);
    (first.max(second) / COLD_ODDS > first.min(second)).then(|| body.target(branch, if first < second { 1 } else { 2 }))
}

pub fn find_cold_blocks(module: &Module, body: &Body, cfg: &Cfg, is_cold: &mut Table<Block, bool>) {
    is_cold.reset(body.block_bound(), false);
    if cfg.reverse_postorder().len() == 1 {
        return;
    }
    for &block in cfg.reverse_postorder().iter().rev() {
        let is_cold_call = |inst| body.call(inst).is_some_and(|call| module.call_has(&call, AttrKind::Cold));
        let goes_on = body[body.end(block)].op == Op::Ret || cfg.successors(block).iter().any(|&to| !is_cold[to]);
        is_cold[block] = !goes_on || is_pad(body, block) || body.insts(block).any(is_cold_call);
    }
    // In a function that never returns, such as a `main` that ends in `exit`, that says nothing.
    if is_cold[body.entry()] {
        cfg.reverse_postorder().iter().for_each(|&block| is_cold[block] = is_pad(body, block));
    }
    for &block in &cfg.reverse_postorder()[1..] {
        let is_cold_edge = |&from: &Block| {
            cfg.rank(from) >= cfg.rank(block)
                || is_cold[from]
                || unlikely_target(module, body, body.end(from)) == Some(block)
        };
        is_cold[block] = is_cold[block] || cfg.predecessors(block).iter().all(is_cold_edge);
    }
}
