//! Changing the graph of a body, with lists of predecessors that follow the changes.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Builder, Inst, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, KINDS, Labelled};

/// Changing one edge costs as much as its two blocks have edges. So passes leave alone a block with more than these.
pub const MAX_EDGES: usize = 1024;

pub type Blocks = SmallVec<[Block; 4]>;

pub fn phis(body: &Body, block: Block) -> SmallVec<[Inst; 8]> {
    body.phis(block).collect()
}

/// The resolved value that a phi has on an edge.
pub fn value_from(body: &Body, phi: Inst, from: Block) -> Value {
    body.resolve(body.incoming_from(phi, from).expect("a phi has a value for each edge"))
}

/// Makes a block's terminator a jump to one of its successors, or `unreachable`. Returns the edges that are gone.
pub fn end_with(body: &mut Body, block: Block, target: Option<Block>) -> Blocks {
    let mut gone: Blocks = body.successors(block).collect();
    if let Some(kept) = gone.iter().position(|&successor| Some(successor) == target) {
        gone.remove(kept);
    }
    gone.iter().for_each(|&successor| body.remove_phi_edge(successor, block));
    let end = body.end(block);
    match target {
        Some(target) => body.redefine(end, Op::Br, &[target.into()]),
        None => body.redefine(end, Op::Unreachable, &[]),
    }
    super::retain_attachments(body, end, |attachment| attachment.kind == KINDS.hints && target.is_some());
    gone
}

/// Makes the `invoke` that ends a block a call and a jump. Returns the pad, to which an edge is gone.
pub fn invoke_to_call(body: &mut Body, block: Block) -> Option<Block> {
    let end = body.end(block);
    let (Op::Invoke(site), operands) = (body[end].op, body.operands(end).to_vec()) else { return None };
    let [call @ .., normal, unwind] = &operands[..] else { return None };
    body.remove_phi_edge(unwind.as_block()?, block);
    body.redefine(end, Op::Call(site), call);
    body.set_attachment(end, KINDS.profile, None);
    let jump = body.push(block, Op::Br, Type::VOID, &[*normal]);
    body[jump].location = body[end].location;
    unwind.as_block()
}

/// Removes the blocks that cannot be reached, and updates the graph. One whose address is taken stays, empty.
pub fn remove_unreachable(body: &mut Body, flow: &mut Flow) -> bool {
    flow.update_graph(body);
    if flow.is_all_reachable {
        return false;
    }
    let (cfg, labelled) = (&flow.cfg, Labelled::new(body));
    let is_bare = |block| labelled.has(block) && body.first(block).is_some_and(|inst| body[inst].op == Op::Unreachable);
    let dead: Vec<Block> = body.blocks().filter(|&block| !cfg.is_reachable(block) && !is_bare(block)).collect();
    let successors = dead.iter().flat_map(|&block| cfg.successors(block)).copied();
    let mut bereft: Vec<Block> = successors.filter(|&successor| cfg.is_reachable(successor)).collect();
    bereft.sort_unstable();
    bereft.dedup();
    for block in bereft {
        phis(body, block).into_iter().for_each(|phi| body.retain_incoming(phi, |_, from| cfg.is_reachable(from)));
    }
    for &block in &dead {
        if labelled.has(block) {
            while let Some(inst) = body.last(block) {
                body.remove(inst);
            }
            body.push(block, Op::Unreachable, Type::VOID, &[]);
        } else {
            body.remove_block(block);
        }
    }
    if !dead.is_empty() {
        flow.update_graph(body);
    }
    !dead.is_empty()
}

/// Whether the edges of a block can be led elsewhere, unless they go to a pad.
pub fn can_redirect(body: &Body, from: Block) -> bool {
    matches!(body[body.end(from)].op, Op::Br | Op::CondBr | Op::Switch | Op::Invoke(_))
}

/// The predecessors of each block, one for each edge.
#[derive(Clone, Default)]
pub struct Edges(Table<Block, Blocks>);

impl Edges {
    pub fn compute(&mut self, body: &Body) {
        self.0.reset(body.block_bound(), Blocks::new());
        for block in body.blocks() {
            self.note(body, block);
        }
    }

    /// Takes in the edges of a block that is new.
    pub fn note(&mut self, body: &Body, block: Block) {
        self.0.entry(block);
        body.successors(block).for_each(|successor| self.0.entry(successor).push(block));
    }

    pub fn sources(&self, block: Block) -> &[Block] {
        &self.0[block]
    }

    /// Each predecessor once.
    pub fn distinct(&self, block: Block) -> Blocks {
        let mut blocks = self.0[block].clone();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Takes in one edge. The terminator and the phis are the caller's to mend.
    pub fn add(&mut self, from: Block, to: Block) {
        self.0.entry(to).push(from);
    }

    /// Forgets one edge. The terminator and the phis are the caller's to mend.
    pub fn forget(&mut self, from: Block, to: Block) {
        if let Some(index) = self.0[to].iter().position(|&known| known == from) {
            self.0[to].remove(index);
        }
    }

    pub fn end_with(&mut self, body: &mut Body, block: Block, target: Option<Block>) {
        end_with(body, block, target).into_iter().for_each(|successor| self.forget(block, successor));
    }

    /// Leads the edges from `from` to `old` into `new`. `value` tells what each phi of `new` has on them.
    pub fn redirect(
        &mut self,
        body: &mut Body,
        from: Block,
        old: Block,
        new: Block,
        value: impl Fn(&Body, Inst) -> Value,
    ) {
        let count = body.successors(from).filter(|&successor| successor == old).count();
        for phi in phis(body, new) {
            let value = value(body, phi);
            (0..count).for_each(|_| body.add_incoming(phi, value, from));
        }
        body.replace_operand(body.end(from), old.into(), new.into());
        for _ in 0..count {
            body.remove_phi_edge(old, from);
            self.forget(from, old);
            self.add(from, new);
        }
    }

    /// Puts a new block between some predecessors, sorted and each named once, and a block.
    pub fn split(&mut self, body: &mut Body, sources: &[Block], block: Block) -> Block {
        let middle = body.add_block_after(sources[sources.len() - 1]);
        let is_moved = |from: &Block| sources.binary_search(from).is_ok();
        for phi in phis(body, block) {
            let moved: SmallVec<[(Value, Block); 4]> = body.incoming(phi).filter(|pair| is_moved(&pair.1)).collect();
            let (ty, is_uniform) = (body[phi].ty, moved.iter().all(|pair| pair.0 == moved[0].0));
            let merged = if is_uniform { moved[0].0 } else { Builder::at_end(body, middle).phi(ty, &moved).into() };
            body.retain_incoming(phi, |_, from| !is_moved(&from));
            body.add_incoming(phi, merged, middle);
        }
        let jump = Builder::at_end(body, middle).br(block);
        body[jump].location = body[body.end(sources[0])].location;
        sources.iter().for_each(|&from| body.replace_operand(body.end(from), block.into(), middle.into()));
        let (moved, kept) = self.0[block].iter().copied().partition(is_moved);
        (*self.0.entry(middle), self.0[block]) = (moved, kept);
        self.0[block].push(middle);
        middle
    }

    /// Appends a block to its only predecessor, which ends in a jump to it. Its phis must be gone.
    pub fn merge(&mut self, body: &mut Body, into: Block, block: Block) {
        let (jump, first) = (body.end(into), body.first(block).expect("a block has a terminator"));
        body.move_debug_records(jump, first);
        body.remove(jump);
        body.move_tail(first, into);
        body.remove_block(block);
        self.0[block].clear();
        for successor in body.successors(into) {
            self.0[successor].iter_mut().filter(|from| **from == block).for_each(|from| *from = into);
        }
    }

    /// Removes a block that nothing leads to.
    pub fn remove(&mut self, body: &mut Body, block: Block) {
        self.end_with(body, block, None);
        body.remove_block(block);
    }
}
