//! The control-flow graph, and a depth-first walk of it.

use crate::entity::{Lists, Table};
use crate::{Block, Body};

pub(super) const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Cfg {
    edges: Vec<(Block, Block)>,
    successors: Lists<Block, Block>,
    predecessors: Lists<Block, Block>,
    reverse_postorder: Vec<Block>,
    rank: Table<Block, u32>,
    /// The reachable blocks in preorder, each with the preorder number of its parent in the walk.
    pub(super) preorder: Vec<(Block, u32)>,
    pub(super) preorder_number: Table<Block, u32>,
    /// Blocks on the walk's path, each with the number of its successors that are left.
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn new(body: &Body) -> Cfg {
        let mut cfg = Cfg::default();
        cfg.compute(body);
        cfg
    }

    pub fn compute(&mut self, body: &Body) {
        self.edges.clear();
        for block in body.blocks() {
            self.edges.extend(body.successors(block).map(|successor| (block, successor)));
        }
        self.analyze(body.block_bound(), body.entry());
    }

    /// Computes the graph of any blocks with indices below `block_bound`.
    pub fn compute_from_edges(
        &mut self,
        block_bound: usize,
        entry: Block,
        edges: impl Iterator<Item = (Block, Block)>,
    ) {
        self.edges.clear();
        self.edges.extend(edges);
        self.analyze(block_bound, entry);
    }

    fn analyze(&mut self, block_bound: usize, entry: Block) {
        self.successors.rebuild(block_bound, self.edges.iter().copied());
        self.predecessors.rebuild(block_bound, self.edges.iter().map(|&(from, to)| (to, from)));
        self.reverse_postorder.clear();
        self.preorder.clear();
        self.preorder_number.reset(block_bound, UNREACHED);
        self.enter(entry, 0);
        // Walking successors from the last makes the reverse postorder follow the first.
        while let Some((block, left)) = self.stack.last_mut() {
            let (block, rest) = (*block, &self.successors[*block][..*left as usize]);
            match rest.iter().rposition(|&successor| self.preorder_number[successor] == UNREACHED) {
                Some(at) => {
                    *left = at as u32;
                    self.enter(rest[at], self.preorder_number[block]);
                }
                None => {
                    self.reverse_postorder.push(block);
                    self.stack.pop();
                }
            }
        }
        self.reverse_postorder.reverse();
        self.rank.reset(block_bound, UNREACHED);
        for (rank, &block) in self.reverse_postorder.iter().enumerate() {
            self.rank[block] = rank as u32;
        }
    }

    #[inline(always)]
    fn enter(&mut self, block: Block, parent: u32) {
        self.preorder_number[block] = self.preorder.len() as u32;
        self.preorder.push((block, parent));
        self.stack.push((block, self.successors[block].len() as u32));
    }

    pub fn block_bound(&self) -> usize {
        self.rank.len()
    }

    /// One for each edge, so a block may come more than once.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[block]
    }

    /// One for each edge, those from unreachable blocks included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each after its dominators.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// A block's place in the reverse postorder; `u32::MAX` if it is unreachable.
    #[inline]
    pub fn rank(&self, block: Block) -> u32 {
        self.rank[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }
}
