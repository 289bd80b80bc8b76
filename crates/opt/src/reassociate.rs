//! `reassociate`: rebuilds each tree of one associative integer operation as a chain, with the earliest values first and
//! the constants last. Equal sums then look equal, and what a loop does not change comes together.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Body, Builder, Inst, Op, Value};

use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct Reassociate {
    cfg: Cfg,
    uses: Table<Inst, u32>,
    /// The order in which values are defined.
    ranks: Table<Inst, u32>,
}

impl FunctionPass for Reassociate {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        self.cfg.compute(body);
        body.count_uses(&mut self.uses);
        let insts = self.cfg.reverse_postorder().iter().flat_map(|&block| body.insts(block));
        let order: Vec<Inst> = body.arguments().chain(insts).collect();
        self.ranks.reset(body.inst_bound(), 0);
        order.iter().zip(0..).for_each(|(&inst, rank)| self.ranks[inst] = rank);
        let (mut is_inner, mut count) = (Table::filled(body.inst_bound(), false), 0);
        for root in order.into_iter().rev() {
            if !is_inner[root] && matches!(body[root].op, Op::Binary(op) if op.is_commutative() && !op.is_float()) {
                count += usize::from(self.rebuild(body, root, &mut is_inner));
            }
        }
        context.count("trees rebuilt", count);
        count > 0
    }
}

impl Reassociate {
    fn rebuild(&self, body: &mut Body, root: Inst, is_inner: &mut Table<Inst, bool>) -> bool {
        let (op, ty) = (body[root].op, body[root].ty);
        let (mut leaves, mut inner, mut work) =
            (Vec::new(), Vec::new(), vec![body.input(root, 1), body.input(root, 0)]);
        while let Some(value) = work.pop() {
            match body.op_of(value) {
                Some((inst, found))
                    if found == op && self.uses[inst] == 1 && body.block_of(inst) == body.block_of(root) =>
                {
                    is_inner[inst] = true;
                    inner.push(inst);
                    work.extend([body.input(inst, 1), body.input(inst, 0)]);
                }
                _ => leaves.push(value),
            }
        }
        let rank = |value: &Value| value.as_inst().map_or(u32::MAX, |inst| self.ranks[inst]);
        let is_chain =
            inner.iter().chain([&root]).all(|&inst| body.operand(inst, 1).as_inst().is_none_or(|it| !is_inner[it]));
        if inner.is_empty() || is_chain && leaves.is_sorted_by_key(rank) {
            return false;
        }
        leaves.sort_by_key(rank);
        let (last, mut builder) = (leaves[leaves.len() - 1], Builder::before(body, root));
        let chain =
            leaves[1..leaves.len() - 1].iter().fold(leaves[0], |chain, &leaf| builder.value(op, ty, &[chain, leaf]));
        body.redefine(root, op, &[chain, last]);
        inner.into_iter().for_each(|inst| body.remove(inst));
        true
    }
}
