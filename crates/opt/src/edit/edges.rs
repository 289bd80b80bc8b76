//! Changing the graph of a body, with lists of predecessors that follow the changes.

use std::ops::Range;

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Builder, Inst, Op, Places, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, KINDS, Labelled};

/// Leading one edge elsewhere costs as much as its source has edges. So passes leave alone a block with more than these.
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
    super::variables::forget(body, &dead, &bereft);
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

/// The predecessors of each block, one for each edge. Each change takes constant time.
#[derive(Clone, Default)]
pub struct Edges {
    lists: Table<Block, List>,
    pool: Vec<Block>,
    /// An index for each list that is long.
    crowded: FxHashMap<Block, Places>,
}

/// A part of the pool. A list that outgrows its room moves to the end.
#[derive(Clone, Copy, Default)]
struct List {
    start: u32,
    len: u32,
    room: u32,
}

impl List {
    fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

impl Edges {
    pub fn new(body: &mut Body) -> Edges {
        let mut edges = Edges::default();
        edges.compute(body, &Cfg::new(body));
        edges
    }

    /// Starts from the graph that the body has now.
    pub fn compute(&mut self, body: &mut Body, cfg: &Cfg) {
        self.lists.clear();
        self.pool.clear();
        self.crowded.clear();
        for block in (0..body.block_bound()).map(Block::new) {
            let sources = cfg.predecessors(block);
            let (start, len) = (self.pool.len() as u32, sources.len() as u32);
            self.lists.push(List { start, len, room: len });
            // Most lists are too short to be worth a call of `memcpy`.
            sources.iter().for_each(|&from| self.pool.push(from));
            if sources.len() > Places::CROWD {
                self.crowded.insert(block, Places::new(sources.iter().copied()));
                body.index_phis(block);
            }
        }
    }

    /// Takes in the edges of a block that is new.
    pub fn note(&mut self, body: &Body, block: Block) {
        self.lists.entry(block);
        body.successors(block).for_each(|successor| self.add(block, successor));
    }

    #[inline]
    pub fn sources(&self, block: Block) -> &[Block] {
        &self.pool[self.lists[block].range()]
    }

    pub fn has(&self, from: Block, to: Block) -> bool {
        self.crowded.get(&to).map_or_else(|| self.sources(to).contains(&from), |places| places.find(from).is_some())
    }

    fn set(&mut self, block: Block, sources: impl IntoIterator<Item = Block>) {
        self.lists.entry(block).len = 0;
        if !self.crowded.is_empty() {
            self.crowded.remove(&block);
        }
        sources.into_iter().for_each(|from| self.add(from, block));
    }

    /// Each predecessor once.
    pub fn distinct(&self, block: Block) -> Blocks {
        let mut blocks = Blocks::from_slice(self.sources(block));
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Takes in one edge. The terminator and the phis are the caller's to mend.
    pub fn add(&mut self, from: Block, to: Block) {
        let list = self.lists.entry(to);
        if list.len == list.room {
            let (start, room) = (self.pool.len() as u32, 2 * list.len + 2);
            self.pool.extend_from_within(list.range());
            self.pool.resize((start + room) as usize, from);
            (list.start, list.room) = (start, room);
        }
        self.pool[list.range().end] = from;
        list.len += 1;
        let sources = &self.pool[list.range()];
        match self.crowded.get_mut(&to) {
            Some(places) => places.add(from, sources.len() - 1),
            None if sources.len() > Places::CROWD => _ = self.crowded.insert(to, Places::new(sources.iter().copied())),
            None => {}
        }
    }

    /// Forgets one edge. The terminator and the phis are the caller's to mend.
    pub fn forget(&mut self, from: Block, to: Block) {
        let sources = &mut self.pool[self.lists[to].range()];
        let Some(&last) = sources.last() else { return };
        let place = match self.crowded.get_mut(&to) {
            Some(places) => places.swap_remove(from, last, sources.len() - 1),
            None => sources.iter().position(|&known| known == from),
        };
        if let Some(place) = place {
            sources[place] = last;
            self.lists[to].len -= 1;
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

    /// Puts a new block between some predecessors, each named once, and a block.
    pub fn split(&mut self, body: &mut Body, sources: &[Block], block: Block) -> Block {
        let middle = body.add_block_after(sources[sources.len() - 1]);

        let count = |from: Block| body.successors(from).filter(|&to| to == block).count();
        let moved: Blocks = sources.iter().flat_map(|&from| std::iter::repeat_n(from, count(from))).collect();
        body.index_phis(block);
        for phi in phis(body, block) {
            let moved: SmallVec<[(Value, Block); 4]> =
                moved.iter().map(|&from| (value_from(body, phi, from), from)).collect();
            let (ty, is_uniform) = (body[phi].ty, moved.iter().all(|pair| pair.0 == moved[0].0));
            let merged = if is_uniform { moved[0].0 } else { Builder::at_end(body, middle).phi(ty, &moved).into() };
            body.add_incoming(phi, merged, middle);
        }
        let jump = Builder::at_end(body, middle).br(block);
        body[jump].location = body[body.end(sources[0])].location;
        sources.iter().for_each(|&from| body.replace_operand(body.end(from), block.into(), middle.into()));
        for &from in &moved {
            body.remove_phi_edge(block, from);
            self.forget(from, block);
        }
        self.set(middle, moved);
        self.add(middle, block);
        middle
    }

    /// Appends a block to its only predecessor, which ends in a jump to it. Its phis must be gone.
    pub fn merge(&mut self, body: &mut Body, into: Block, block: Block) {
        let (jump, first) = (body.end(into), body.first(block).expect("a block has a terminator"));
        body.move_debug_records(jump, first);
        body.remove(jump);
        body.move_tail(first, into);
        body.remove_block(block);
        self.set(block, []);
        for successor in body.successors(into) {
            self.forget(block, successor);
            self.add(into, successor);
        }
    }

    /// Removes a block that nothing leads to.
    pub fn remove(&mut self, body: &mut Body, block: Block) {
        if body.has_debug_records() {
            // What led here may now lead past it.
            let successors: Vec<Block> = body.successors(block).filter(|&next| next != block).collect();
            super::variables::forget(body, &[block], &successors);
        }
        self.end_with(body, block, None);
        body.remove_block(block);
    }
}
