//! Rules for switches.

use irkit_ir::{BinaryOp, Block, Builder, Inst, IntPredicate, Intrinsic, Op};

use super::Shaper;
use crate::analysis::KINDS;
use crate::analysis::shapes::{Shapes, taken_target};
use crate::edit::edges::{phis, value_from};

impl Shaper<'_> {
    pub(super) fn improve_switch(&mut self, block: Block, switch: Inst) -> Option<()> {
        self.drop_needless_cases(block, switch)
            .or_else(|| self.replace_dead_default(block, switch))
            .or_else(|| self.make_range_test(block, switch))
            .or_else(|| self.branch_on_selection(block, switch))
            .or_else(|| self.branch_on_order(block, switch))
    }

    /// A switch on a choice between two numbers is a branch on what chooses.
    fn branch_on_selection(&mut self, block: Block, switch: Inst) -> Option<()> {
        let [condition, if_true, if_false] = self.body.as_select(self.body.operand(switch, 0))?;
        let [if_true, if_false] =
            [taken_target(self.body, switch, if_true)?, taken_target(self.body, switch, if_false)?];
        if if_true == if_false {
            self.edges.end_with(self.body, block, Some(if_true));
            return Some(());
        }
        let mut kept = [Some(if_true), Some(if_false)];
        for target in self.body.successors(block).collect::<Vec<_>>() {
            if kept.iter_mut().all(|kept| kept.take_if(|kept| *kept == target).is_none()) {
                self.forget_edges(block, switch, target, 1);
            }
        }
        self.body.set_attachment(switch, KINDS.profile, None);
        self.body.redefine(switch, Op::CondBr, &[condition, if_true.into(), if_false.into()]);
        Some(())
    }

    /// A switch on the order of two values, as -1, 0 or 1, is two branches on the values themselves.
    fn branch_on_order(&mut self, block: Block, switch: Inst) -> Option<()> {
        let order = self.body.input(switch, 0).as_inst()?;
        let greater = match self.body.intrinsic(self.module, order)? {
            Intrinsic::Scmp => IntPredicate::Sgt,
            Intrinsic::Ucmp => IntPredicate::Ugt,
            _ => return None,
        };
        let target = |number| taken_target(self.body, switch, self.module.constants.int(self.body[order].ty, number));
        let targets @ [below, equal, above] = [target(-1)?, target(0)?, target(1)?];
        (below != equal && equal != above && above != below).then_some(())?;
        let mut kept = targets.map(Some);
        for target in self.body.successors(block).collect::<Vec<_>>() {
            if kept.iter_mut().all(|kept| kept.take_if(|kept| *kept == target).is_none()) {
                self.forget_edges(block, switch, target, 1);
            }
        }
        let ([left, right], rest) = ([1, 2].map(|at| self.body.input(order, at)), self.body.add_block_after(block));
        let location = self.body[switch].location;
        let mut builder = Builder { location, ..Builder::at_end(self.body, rest) };
        let is_equal = builder.icmp(IntPredicate::Eq, left, right);
        builder.cond_br(is_equal, equal, below);
        for target in [equal, below] {
            for phi in phis(self.body, target) {
                self.body.add_incoming(phi, value_from(self.body, phi, block), rest);
            }
            self.forget_edges(block, switch, target, 1);
        }
        let is_greater = Builder::before(self.body, switch).icmp(greater, left, right);
        self.body.redefine(switch, Op::CondBr, &[is_greater, above.into(), rest.into()]);
        self.edges.note(self.body, rest);
        self.edges.add(block, rest);
        Some(())
    }

    fn drop_needless_cases(&mut self, block: Block, switch: Inst) -> Option<()> {
        let default = self.body.target(switch, 1);
        let count = self.body.cases(switch).filter(|case| case.1 == default).count();
        (count > 0).then(|| {
            let mut is_first = true;
            self.body.retain_incoming(switch, |_, target| std::mem::take(&mut is_first) || target != default);
            self.forget_edges(block, switch, default, count);
        })
    }

    /// If the default cannot happen and there are two cases, one of those can be the default.
    fn replace_dead_default(&mut self, block: Block, switch: Inst) -> Option<()> {
        let &[_, default, _, first, _, second] = self.body.operands(switch) else { return None };
        let default = default.as_block().filter(|&default| self.is_dead_end(default))?;
        let operands = [self.body.operand(switch, 0), second, self.body.operand(switch, 2), first];
        self.body.set_operands(switch, &operands);
        self.forget_edges(block, switch, default, 1);
        Some(())
    }

    fn forget_edges(&mut self, block: Block, switch: Inst, target: Block, count: usize) {
        self.body.set_attachment(switch, KINDS.profile, None);
        for _ in 0..count {
            self.body.remove_phi_edge(target, block);
            self.edges.forget(block, target);
        }
    }

    /// A switch whose cases are consecutive numbers with one target is a comparison.
    fn make_range_test(&mut self, block: Block, switch: Inst) -> Option<()> {
        let (subject, default, (_, target)) =
            (self.body.operand(switch, 0), self.body.operand(switch, 1), self.body.cases(switch).next()?);

        let (least, most, count) =
            self.body.cases(switch).try_fold((i64::MAX, i64::MIN, 0), |(least, most, count), case| {
                let number = self.body.number(case.0).filter(|_| case.1 == target)?;
                Some((least.min(number), most.max(number), count + 1))
            })?;
        if most.checked_sub(least)? != count - 1 {
            return None;
        }
        let mut builder = Builder::before(self.body, switch);
        let test = if count == 1 {
            builder.icmp_int(IntPredicate::Eq, subject, least)
        } else {
            let shifted = builder.binary_int(BinaryOp::Add, subject, least.wrapping_neg());
            builder.icmp_int(IntPredicate::Ule, shifted, count - 1)
        };
        self.body.redefine(switch, Op::CondBr, &[test, target.into(), default]);
        self.forget_edges(block, switch, target, count as usize - 1);
        Some(())
    }
}
