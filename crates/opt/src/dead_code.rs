//! `dce` and `adce`: keeps what has an effect and what that uses, and removes the rest, cycles of phis included.

use irkit_ir::entity::Table;
use irkit_ir::{Body, Inst, Module};

use crate::analysis::effects::{is_lifetime_marker, is_removable};
use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

#[derive(Clone, Default)]
pub struct DeadCode {
    is_live: Table<Inst, bool>,
    work: Vec<Inst>,
    doubtful: Vec<Inst>,
}

impl FunctionPass for DeadCode {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let removed = self.sweep(context.module, body);
        context.count("instructions removed", removed);
        removed > 0
    }
}

impl DeadCode {
    /// Returns how many instructions went.
    pub fn sweep(&mut self, module: &Module, body: &mut Body) -> usize {
        self.is_live.reset(body.inst_bound(), false);
        self.doubtful.clear();
        for inst in body.all_insts() {
            if is_removable(module, body, inst) || is_lifetime_marker(module, body, inst) {
                self.doubtful.push(inst);
            } else {
                self.is_live[inst] = true;
                self.work.push(inst);
            }
        }
        while let Some(inst) = self.work.pop() {
            for used in body.operands(inst).iter().filter_map(|&operand| body.resolve(operand).as_inst()) {
                if !std::mem::replace(&mut self.is_live[used], true) {
                    self.work.push(used);
                }
            }
        }
        self.doubtful.retain(|&inst| {
            let marks_live_slot = || body.input(inst, 1).as_inst().is_some_and(|slot| self.is_live[slot]);
            !(self.is_live[inst] || is_lifetime_marker(module, body, inst) && marks_live_slot())
        });
        self.doubtful.iter().for_each(|&inst| body.remove(inst));
        self.doubtful.len()
    }
}
