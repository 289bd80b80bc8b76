//! Which values are live into each block. From each use it walks up to the definition, so the cost is the size of the
//! answer.

use irkit_ir::Block;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::{Lists, Table};

use super::{MachineFunction, MachineInst, VReg};

#[derive(Default)]
pub struct Liveness {
    live_in: Lists<Block, VReg>,
    defined_in: Table<VReg, Option<Block>>,
    distant_uses: Vec<(VReg, Block)>,
    uses: Lists<VReg, Block>,
    pairs: Vec<(Block, VReg)>,
    last_marked: Table<Block, Option<VReg>>,
}

impl Liveness {
    /// Looks only at the instructions that `counts` accepts, with each register standing for `rename` of it. Gives up
    /// and returns false if the answer has more than `budget` entries.
    pub fn compute(
        &mut self,
        function: &MachineFunction,
        cfg: &Cfg,
        budget: usize,
        counts: impl Fn(&MachineInst) -> bool,
        rename: impl Fn(VReg) -> VReg,
    ) -> bool {
        self.defined_in.reset(function.classes.len(), None);
        self.distant_uses.clear();
        for &block in cfg.reverse_postorder() {
            for inst in function.block_insts(block).iter().filter(|inst| counts(inst)) {
                for operand in function.operands(inst) {
                    let vreg = rename(operand.vreg);
                    if !operand.is_read() {
                        self.defined_in[vreg].get_or_insert(block);
                    } else if self.defined_in[vreg] != Some(block) {
                        self.distant_uses.push((vreg, block));
                    }
                }
            }
        }
        self.uses.rebuild(function.classes.len(), self.distant_uses.iter().copied());
        self.pairs.clear();
        self.last_marked.reset(function.blocks.len(), None);
        for vreg in function.classes.keys().filter(|&vreg| !self.uses[vreg].is_empty()) {
            // The pairs of this value are also the list of blocks whose predecessors are still to be visited.
            let (mut done, mut blocks, home) = (self.pairs.len(), &self.uses[vreg], self.defined_in[vreg]);
            loop {
                for &block in blocks {
                    if home != Some(block) && self.last_marked[block].replace(vreg) != Some(vreg) {
                        self.pairs.push((block, vreg));
                    }
                }
                let Some(&(block, _)) = self.pairs.get(done) else { break };
                (done, blocks) = (done + 1, cfg.predecessors(block));
            }
            if self.pairs.len() > budget {
                return false;
            }
        }
        self.live_in.rebuild(function.blocks.len(), self.pairs.iter().copied());
        true
    }

    /// In increasing order, and without the block's own phis.
    #[inline]
    pub fn live_in(&self, block: Block) -> &[VReg] {
        &self.live_in[block]
    }
}
