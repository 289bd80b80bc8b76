//! Before optimized code is selected: reshapes the IR for a selector that sees one block at a time.

mod branches;
mod returns;
mod single_bits;
mod sinking;
mod strides;

use irkit_ir::analysis::{Cfg, Dominators, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{Body, Inst, Module};

use crate::MachineFacts;

#[derive(Default)]
pub(crate) struct Scratch {
    uses: Table<Inst, u32>,
    dominators: Dominators,
    loops: Loops,
}

pub(crate) fn prepare(
    module: &Module,
    facts: &MachineFacts,
    body: &mut Body,
    cfg: &mut Cfg,
    scratch: &mut Scratch,
    saves_space: bool,
) {
    let Scratch { uses, dominators, loops } = scratch;
    cfg.compute(body);
    dominators.compute(cfg);
    loops.compute(cfg, dominators);
    if !saves_space {
        strides::reduce(module, facts, body, cfg, loops);
    }
    body.count_uses(uses);
    single_bits::rewrite_tests(module, body, uses);
    sinking::delay_steps(body, cfg, loops);
    returns::duplicate(module, body, cfg, uses, saves_space);
    branches::split_conditions(module, body, uses);
    body.resolve_all();
    sinking::sink_compares(body, uses);
}
