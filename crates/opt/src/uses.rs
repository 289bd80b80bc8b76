//! Use lists, built on demand for a pass that needs them.

use irkit_ir::entity::Lists;
use irkit_ir::{Body, Inst};

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub user: Inst,
    pub index: u32,
}

/// The uses of each instruction and argument, in the order of the body. Edits do not update it.
#[derive(Clone, Default)]
pub struct Uses(Lists<Inst, Use>);

impl Uses {
    pub fn new(body: &Body) -> Uses {
        let mut uses = Uses::default();
        uses.compute(body);
        uses
    }

    /// Lists only the uses of some values, and none of any other.
    pub fn of_some(body: &Body, is_wanted: impl Fn(Inst) -> bool) -> Uses {
        let mut uses = Uses::default();
        uses.compute_some(body, is_wanted);
        uses
    }

    pub fn compute(&mut self, body: &Body) {
        self.compute_some(body, |_| true);
    }

    pub fn compute_some(&mut self, body: &Body, is_wanted: impl Fn(Inst) -> bool) {
        let mut pairs = Vec::new();
        for user in body.all_insts() {
            for (index, &operand) in (0..).zip(body.operands(user)) {
                if let Some(used) = body.resolve(operand).as_inst().filter(|&used| is_wanted(used)) {
                    pairs.push((used, Use { user, index }));
                }
            }
        }
        self.0.rebuild(body.inst_bound(), pairs.iter().copied());
    }

    /// The instruction must be older than the lists.
    pub fn of(&self, inst: Inst) -> &[Use] {
        &self.0[inst]
    }
}
