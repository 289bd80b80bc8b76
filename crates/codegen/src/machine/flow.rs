//! The control flow of machine code: its loops, and how often each block runs for one call of the function.

use irkit_ir::analysis::{Cfg, Dominators, Loops};
use irkit_ir::entity::{Lists, Table};
use irkit_ir::{AttrKind, Block, Body, Inst, IntPredicate, Module, Op, Symbol, Value};

use crate::machine::MachineFunction;

/// The weights of edges, beside 1 for one that nothing is known about.
const NEVER: f32 = 1e-5;
const COLD: f32 = 1.0 / 32.0;
const LEAVES_LOOP: f32 = 1.0 / 24.0;
const UNLIKELY: f32 = 0.6;
/// The most rounds that a loop is taken to run.
const MAX_ROUNDS: f32 = 40.0;
const MAX_FREQUENCY: f32 = 1e12;
const MIN_FREQUENCY: f32 = 1e-6;

#[derive(Default)]
pub(crate) struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub frequency: Table<Block, f32>,
    /// Each block's successors, with the probability of going there.
    pub edges: Lists<Block, (Block, f32)>,
    found: Vec<(Block, (Block, f32))>,
    /// How often a loop's header runs for each entry.
    pub rounds: Table<Block, f32>,
    /// The weight of the edges into a block, by what it leads to.
    appeal: Table<Block, f32>,
}

/// The two numbers of a conditional branch's `branch_weights`.
pub(crate) fn branch_weights(module: &Module, body: &Body, branch: Inst) -> Option<[f32; 2]> {
    let attachments = body.attachments(branch);
    attachments.first()?;
    let fields = module.metadata.fields(body.attachment(branch, Symbol::new("prof"))?);
    let number = |index: usize| Some(module.constants.as_u64(fields.get(index)?.as_constant()?)? as f32 + 0.01);
    fields.first()?.as_string().filter(|kind| kind.is("branch_weights"))?;
    Some([number(fields.len().checked_sub(2)?)?, number(fields.len() - 1)?])
}

/// Things are seldom equal to one constant or to each other, and seldom negative.
fn guess(body: &Body, condition: Value) -> [f32; 2] {
    let Some((Op::ICmp(predicate), &[left, right])) = body.definition(condition) else { return [1.0; 2] };
    let is_special = body.type_of(left).is_pointer() || matches!(right.as_small_int(), Some(0 | -1));
    match predicate {
        IntPredicate::Eq | IntPredicate::Slt if is_special => [UNLIKELY, 1.0],
        IntPredicate::Ne | IntPredicate::Sgt if is_special => [1.0, UNLIKELY],
        _ => [1.0; 2],
    }
}

impl Flow {
    /// Work that is done for each loop around a block stops at this depth.
    pub const MAX_LOOP_DEPTH: usize = 16;

    /// The function was selected from `body`.
    pub fn compute(&mut self, function: &MachineFunction, module: &Module, body: &Body) {
        function.compute_cfg(&mut self.cfg);
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg, &self.dominators);
        self.find_appeal(module, body);
        self.found.clear();
        for index in 0..self.cfg.reverse_postorder().len() {
            self.weigh_edges(self.cfg.reverse_postorder()[index], function, module, body);
        }
        self.edges.rebuild(function.blocks.len(), self.found.iter().copied());
        self.frequency.reset(function.blocks.len(), 0.0);
        self.rounds.reset(function.blocks.len(), 1.0);
        let mut nests: Vec<_> = self.loops.iter().map(|id| (self.loops.depth(self.loops.header(id)), id)).collect();
        nests.sort_unstable_by(|first, second| second.cmp(first));
        let mut blocks = Vec::new();
        for (_, id) in nests.into_iter().filter(|nest| nest.0 as usize <= Flow::MAX_LOOP_DEPTH) {
            blocks.clear();
            blocks.extend_from_slice(self.loops.blocks(id));
            blocks.sort_unstable_by_key(|&block| self.cfg.rank(block));
            let returning = self.spread(&blocks);
            self.rounds[blocks[0]] = 1.0 / (1.0 - returning).max(1.0 / MAX_ROUNDS);
        }
        blocks.clear();
        blocks.extend_from_slice(self.cfg.reverse_postorder());
        self.spread(&blocks);
    }

    /// Lets one run of the first block flow forward through the others. Returns how much comes back to it.
    fn spread(&mut self, blocks: &[Block]) -> f32 {
        blocks.iter().for_each(|&block| self.frequency[block] = 0.0);
        self.frequency[blocks[0]] = 1.0;
        let mut returning = 0.0;
        for &block in blocks {
            let frequency = (self.frequency[block] * self.rounds[block]).clamp(MIN_FREQUENCY, MAX_FREQUENCY);
            self.frequency[block] = frequency;
            for &(target, probability) in &self.edges[block] {
                if target == blocks[0] {
                    returning += frequency * probability;
                } else if self.cfg.rank(target) > self.cfg.rank(block) {
                    self.frequency[target] += frequency * probability;
                }
            }
        }
        returning
    }

    fn find_appeal(&mut self, module: &Module, body: &Body) {
        self.appeal.reset(self.cfg.block_bound(), 1.0);
        for &block in self.cfg.reverse_postorder().iter().rev() {
            let onward = self.cfg.successors(block).iter().map(|&next| self.appeal[next].min(1.0)).reduce(f32::max);
            let last = (block.index() < body.block_bound()).then(|| body.last(block)).flatten();
            let is_cold = |inst| body.call(inst).is_some_and(|call| module.call_has(&call, AttrKind::Cold));
            self.appeal[block] = match last.map(|last| body[last].op) {
                Some(Op::Unreachable) => NEVER,
                // The other side is the default of a jump table.
                Some(Op::Switch) => (self.cfg.successors(block).len() as f32).min(16.0),
                Some(_) if body.insts(block).any(is_cold) => COLD.min(onward.unwrap_or(1.0)),
                _ => onward.unwrap_or(1.0),
            };
        }
    }

    fn weigh_edges(&mut self, block: Block, function: &MachineFunction, module: &Module, body: &Body) {
        let (successors, first) = (self.cfg.successors(block), self.found.len());
        if let [only] = *successors {
            return self.found.push((block, (only, 1.0)));
        }
        let branch = (block.index() < body.block_bound())
            .then(|| body.last(block))
            .flatten()
            .filter(|&last| body[last].op == Op::CondBr);
        let stated = branch.and_then(|branch| branch_weights(module, body, branch));
        for &target in successors {
            let beyond = if target.index() < body.block_bound() { target } else { self.cfg.successors(target)[0] };
            let side = |branch| usize::from(body.operand(branch, 1) != beyond.into());
            let leaves_loop = self.loops.innermost(block).is_some_and(|inner| !self.loops.contains(inner, target));
            let weight = match (branch, stated) {
                _ if function.blocks[block].handler.is_some_and(|handler| handler.block == target) => NEVER * NEVER,
                (Some(branch), Some(weights)) => weights[side(branch)],
                _ if leaves_loop => LEAVES_LOOP * self.appeal[target].min(1.0),
                (Some(branch), None) => guess(body, body.operand(branch, 0))[side(branch)] * self.appeal[target],
                _ => self.appeal[target],
            };
            self.found.push((block, (target, weight)));
        }
        let total: f32 = self.found[first..].iter().map(|edge| edge.1.1).sum();
        self.found[first..].iter_mut().for_each(|edge| edge.1.1 /= total);
    }
}
