//! `dce` and `adce`: keeps what has an effect and what that uses, and removes the rest, cycles of phis included.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Intrinsic, Module, Op, Value};

use crate::analysis::effects::{is_assumption, is_removable};
use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct DeadCode {
    is_live: Table<Inst, bool>,
    is_passed: Table<Inst, bool>,
    blocks: Vec<Block>,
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
        // From the end nearly every use comes before its definition, which then needs no second look.
        self.is_passed.reset(body.inst_bound(), false);
        self.blocks.clear();
        self.blocks.extend(body.blocks());
        while let Some(block) = self.blocks.pop() {
            for inst in body.insts_reversed(block) {
                self.is_passed[inst] = true;
                if self.is_live[inst] || self.is_root(module, body, inst) {
                    self.is_live[inst] = true;
                    self.mark_operands(body, inst);
                }
            }
        }
        self.mark(body);
        while let Some(hint) = self.hints.pop() {
            self.is_live[hint] = self.informs(module, body, hint);
            if self.is_live[hint] { &mut self.work } else { &mut self.doubtful }.push(hint);
        }
        self.mark(body);
        self.doubtful.retain(|&inst| !self.is_live[inst]);
        self.doubtful.iter().rev().for_each(|&inst| body.remove(inst));
        body.resolve_only(&self.stale);
        self.doubtful.len()
    }

    /// Whether an instruction stays although nothing uses it. Any other is put aside.
    fn is_root(&mut self, module: &Module, body: &Body, inst: Inst) -> bool {
        let is_hint = matches!(
            body.intrinsic(module, inst),
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume)
        );
        if !is_hint && !is_removable(module, body, inst) {
            return true;
        }
        if is_hint { &mut self.hints } else { &mut self.doubtful }.push(inst);
        false
    }

    fn mark(&mut self, body: &Body) {
        while let Some(inst) = self.work.pop() {
            self.mark_operands(body, inst);
        }
    }

    /// What the walk has passed as doubtful is looked at again.
    #[inline(always)]
    fn mark_operands(&mut self, body: &Body, inst: Inst) {
        let mut is_stale = false;
        for &operand in body.operands(inst) {
            let (mut index, mut is_inst) = operand.inst_index_or_zero();
            if is_inst & matches!(body[Inst::new(index)].op, Op::Forward | Op::Vacant) {
                ((index, is_inst), is_stale) = (body.resolve(operand).inst_index_or_zero(), true);
            }
            let used = Inst::new(index);
            if is_inst & self.is_passed[used] & !self.is_live[used] {
                self.work.push(used);
            }
            self.is_live[used] |= is_inst;
        }
        self.stale.extend(is_stale.then_some(inst));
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
