//! `memcpyopt`: does away with the temporaries through which front ends move aggregates.

mod forward;
mod slots;

use irkit_ir::analysis::Cfg;
use irkit_ir::{Align, Body, Inst};

use crate::analysis::alias::{Aliases, Transfer};
use crate::analysis::shapes::Shapes;
use crate::edit::edges::remove_unreachable;
use crate::{Context, FunctionPass};

/// How many instructions may lie between a copy and what filled its source.
const MAX_DISTANCE: usize = 48;

#[derive(Clone, Default)]
pub struct OptimizeCopies(Aliases);

impl FunctionPass for OptimizeCopies {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, flow) = (context.module, &mut context.shared.borrow_mut().flow);
        let is_copy = |body: &Body, inst: Inst| Transfer::of(module, body, inst).is_some_and(|it| it.has_source());
        if !body.all_insts().any(|inst| is_copy(body, inst)) {
            return false;
        }
        let pruned = remove_unreachable(body, flow);
        body.resolve_all();
        flow.update_dominators();
        self.0.reset(context);
        let copies = |body: &Body| -> Vec<Inst> {
            let insts = flow.cfg.reverse_postorder().iter().flat_map(|&block| body.insts(block));
            insts.filter(|&inst| is_copy(body, inst)).collect()
        };
        let found = copies(body).into_iter();
        let forwarded = found.filter_map(|inst| forward::forward(module, body, &flow.cfg, &mut self.0, inst)).count();
        let found = copies(body);
        let merged = slots::merge(context, body, flow, &mut self.0, &found);
        context.count("copies forwarded", forwarded);
        context.count("slots merged", merged);
        pruned || forwarded + merged > 0
    }
}

/// The instructions before one, the nearest first, as far as there is only one way to come by.
fn preceding(body: &Body, cfg: &Cfg, inst: Inst) -> impl Iterator<Item = Inst> {
    let previous = |&inst: &Inst| {
        body.previous(inst).or_else(|| match cfg.predecessors(body.block_of(inst)?) {
            &[only] => Some(body.end(only)),
            _ => None,
        })
    };
    std::iter::successors(Some(inst), previous).skip(1).take(MAX_DISTANCE)
}

/// The alignment that a call promises for an argument.
fn promised_align(body: &Body, call: Inst, index: usize) -> Align {
    body[call].op.call_site().and_then(|site| site.attrs.param(index).align()).unwrap_or(Align::ONE)
}
