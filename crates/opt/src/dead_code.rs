//! `dce` and `adce`: keeps what has an effect and what that uses, and removes the rest, cycles of phis included.

use irkit_ir::entity::Table;
use irkit_ir::{Body, Inst, Intrinsic, Module, Value};

use crate::analysis::effects::{is_assumption, is_removable};
use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct DeadCode {
    is_live: Table<Inst, bool>,
    work: Vec<Inst>,
    doubtful: Vec<Inst>,
    hints: Vec<Inst>,
    /// The live instructions that have an operand which was replaced or removed.
    stale: Vec<Inst>,
    /// Nothing that could use them is still to come.
    drops_assumptions: bool,
}

impl FunctionPass for DeadCode {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let removed = self.sweep(context.module, body);
        context.count("instructions removed", removed);
        removed > 0
    }
}

impl DeadCode {
    pub fn dropping_assumptions() -> DeadCode {
        DeadCode { drops_assumptions: true, ..DeadCode::default() }
    }

    /// Returns how many instructions went.
    pub fn sweep(&mut self, module: &Module, body: &mut Body) -> usize {
        self.is_live.reset(body.inst_bound(), false);
        self.doubtful.clear();
        self.stale.clear();
        for inst in body.all_insts() {
            if body[inst].op.is_pure() {
                self.doubtful.push(inst);
            } else if matches!(
                body.intrinsic(module, inst),
                Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume)
            ) {
                self.hints.push(inst);
            } else if is_removable(module, body, inst) {
                self.doubtful.push(inst);
            } else {
                self.is_live[inst] = true;
                self.work.push(inst);
            }
        }
        self.mark(body);
        while let Some(hint) = self.hints.pop() {
            self.is_live[hint] = self.informs(module, body, hint);
            if self.is_live[hint] { &mut self.work } else { &mut self.doubtful }.push(hint);
        }
        self.mark(body);
        self.doubtful.retain(|&inst| !self.is_live[inst]);
        self.doubtful.iter().for_each(|&inst| body.remove(inst));
        body.resolve_only(&self.stale);
        self.doubtful.len()
    }

    fn mark(&mut self, body: &Body) {
        while let Some(inst) = self.work.pop() {
            if body.has_stale_operand(inst) && body.block_of(inst).is_some() {
                self.stale.push(inst);
            }
            for used in body.operands(inst).iter().filter_map(|&operand| body.resolve(operand).as_inst()) {
                if !std::mem::replace(&mut self.is_live[used], true) {
                    self.work.push(used);
                }
            }
        }
    }

    /// Whether a lifetime marker or an assumption speaks of values that are there without it.
    fn informs(&self, module: &Module, body: &Body, hint: Inst) -> bool {
        let is_live =
            |value: Value| value.as_inst().is_none_or(|inst| self.is_live[inst] || body.block_of(inst).is_none());
        let subject = body.input(hint, 1);
        match (is_assumption(module, body, hint), body.as_icmp(subject)) {
            (false, _) => !subject.is_constant() && is_live(subject),
            (true, _) if self.drops_assumptions => false,
            (true, Some((_, left, right))) => is_live(left) && is_live(right),
            (true, None) => body.operands(hint).iter().all(|&operand| is_live(body.resolve(operand))),
        }
    }
}
