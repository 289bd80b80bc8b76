//! Phis before the walk, indirect branches, and exceptions.

use irkit_ir::analysis::Cfg;
use irkit_ir::{Block, Constant, Inst, IntPredicate, Op, Position, Type, Value};
use smallvec::SmallVec;

use super::{Legalizer, Outcome, Site};
use crate::{Result, unsupported};

impl Legalizer<'_> {
    pub(super) fn prepare_phis(&self, cfg: &Cfg) -> Result<()> {
        for &block in cfg.reverse_postorder().iter().filter(|&&block| self.body.borrow().phis(block).next().is_some()) {
            let phis: SmallVec<[Inst; 8]> = self.body.borrow().phis(block).collect();
            phis.iter().try_for_each(|&phi| self.expand_incoming(phi))?;
        }
        let labels = self.body.borrow().labels().to_vec();
        for (label, block) in labels {
            if cfg.is_reachable(block) && self.body.borrow().phis(block).next().is_some() {
                let address = self.constants.add(Constant::BlockAddress {
                    function: self.id,
                    label,
                    ty: self.module[self.id].pointer_type(),
                });
                self.keep_one_indirect_edge(block, address);
            }
        }
        Ok(())
    }

    /// A block has one address, but each edge into it needs code of its own for the phis. So all indirect branches but
    /// one compare their address with the block's, and branch to it directly.
    fn keep_one_indirect_edge(&self, target: Block, address: Value) {
        let mut branches: Vec<Inst> = {
            let body = self.body.borrow();
            let predecessors = body.phis(target).take(1).flat_map(|phi| body.incoming(phi));
            predecessors
                .filter_map(|(_, from)| body.last(from))
                .filter(|&last| body[last].op == Op::IndirectBr)
                .collect()
        };
        branches.sort_unstable();
        branches.dedup();
        for &branch in branches.iter().skip(1) {
            self.position.set(Position::Before(branch));
            let (head, mut body) = (self.block(), self.body.borrow_mut());
            let mut operands = body.operands(branch).to_vec();
            operands.retain(|&operand| operand != target.into());
            body.set_operands(branch, &operands);
            let tail = body.split_block(branch);
            drop(body);
            self.switch_to(head);
            self.cond_br(self.icmp(IntPredicate::Eq, operands[0], address), target, tail);
        }
    }

    /// The number by which a landing pad's selector names a type.
    pub(super) fn selector_of(&self, type_info: Value) -> usize {
        let known = &mut self.out.borrow_mut().type_infos;
        1 + known.iter().position(|&other| other == type_info).unwrap_or_else(|| {
            known.push(type_info);
            known.len() - 1
        })
    }

    pub(super) fn landing_pad(&self, site: &Site) -> Result<Outcome> {
        let fields = site.ty.as_struct().map_or(&[][..], |body| &body.fields);
        if !matches!(fields, [first, second] if self.is_general(*first) && self.is_general(*second)) {
            unsupported!("a landingpad of the type {}", site.ty);
        }
        for &clause in &site.operands {
            match self.type_of(clause).member_count() {
                Some(count) => (0..count)
                    .filter_map(|index| self.constants.element(clause, index))
                    .for_each(|ty| _ = self.selector_of(ty)),
                None => _ = self.selector_of(clause),
            }
        }
        self.keep_tuple(site.inst);
        Ok(Outcome::Kept)
    }

    pub(super) fn resume(&self, site: &Site) -> Outcome {
        let exception = site.operands[0];
        let exception = if self.type_of(exception).is_aggregate() { self.part(exception, 0) } else { exception };
        let routine = if self.symbols.options.uses_sjlj() { "_Unwind_SjLj_Resume" } else { "_Unwind_Resume" };
        self.runtime(routine, Type::VOID, &[exception]);
        self.build(|builder| builder.unreachable());
        Outcome::Removed
    }
}
