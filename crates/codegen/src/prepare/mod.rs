//! Before optimized code is selected: reshapes the IR for a selector that sees one block at a time.

mod branches;
mod extremes;
mod lanes;
mod loads;
mod places;
mod returns;
mod single_bits;
mod sinking;
mod stores;
mod strides;

use irkit_ir::analysis::{Cfg, Dominators, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{Body, Inst, Module};

use crate::isa::MachineFacts;

#[derive(Default)]
pub(crate) struct Scratch {
    uses: Table<Inst, u32>,
    dominators: Dominators,
    loops: Loops,
    users: Table<Inst, sinking::Users>,
}

pub(crate) fn prepare(
    module: &Module,
    facts: &MachineFacts,
    body: &mut Body,
    cfg: &mut Cfg,
    scratch: &mut Scratch,
    saves_space: bool,
) {
    let Scratch { uses, dominators, loops, users } = scratch;
    body.count_uses(uses);
    cfg.compute(body);
    let returns_changed = returns::duplicate(module, body, cfg, uses, saves_space);
    if branches::split_conditions(module, body, uses) | returns_changed {
        cfg.compute(body);
    }
    dominators.compute(cfg);
    loops.compute(cfg, dominators);
    single_bits::rewrite_tests(module, body, uses);
    loads::reshape(module, facts, body, uses);
    stores::merge(module, facts, body);
    body.resolve_all();
    if !saves_space {
        strides::reduce(module, facts, body, cfg, (dominators, loops));
    }
    sinking::copy_addresses(body, loops);
    sinking::sink_compares(body, uses);
    sinking::sink(body, cfg, loops, users);
    sinking::delay_steps(body, cfg, loops);
}
