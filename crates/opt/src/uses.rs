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

    pub fn compute(&mut self, body: &Body) {
        let pairs = body.all_insts().flat_map(|user| {
            let operands = (0..).zip(body.operands(user));
            operands.filter_map(move |(index, &operand)| Some((body.resolve(operand).as_inst()?, Use { user, index })))
        });
        self.0.rebuild(body.inst_bound(), pairs);
    }

    /// The instruction must be older than the lists.
    pub fn of(&self, inst: Inst) -> &[Use] {
        &self.0[inst]
    }
}
