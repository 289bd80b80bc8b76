//! Rules for switches.

use irkit_ir::{BinaryOp, Block, Builder, Inst, IntPredicate, Op};

use super::Shaper;
use crate::analysis::KINDS;
use crate::analysis::shapes::Shapes;

impl Shaper<'_> {
    pub(super) fn improve_switch(&mut self, block: Block, switch: Inst) -> Option<()> {
        self.drop_needless_cases(block, switch).or_else(|| self.make_range_test(block, switch))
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
