//! The dominator tree, by the Semi-NCA algorithm. A query of dominance takes constant time.

use super::cfg::{Cfg, UNREACHED};
use crate::Block;
use crate::entity::Table;

#[derive(Clone, Copy, Default)]
struct TreeNode {
    parent: Option<Block>,
    /// The node's subtree is `preorder[start..start + size]`. An unreachable block has size 0.
    start: u32,
    size: u32,
    depth: u32,
}

/// The algorithm's state for one block. All numbers are of the graph's preorder.
#[derive(Clone, Copy)]
struct Vertex {
    ancestor: u32,
    /// The least semidominator on the compressed path to the ancestor.
    least: u32,
    semidominator: u32,
    dominator: u32,
}

#[derive(Clone, Default)]
pub struct Dominators {
    nodes: Table<Block, TreeNode>,
    preorder: Vec<Block>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut dominators = Dominators::default();
        dominators.compute(cfg);
        dominators
    }

    pub fn compute(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.extend(cfg.preorder.iter().zip(0..).map(|(&(_, parent), number)| Vertex {
            ancestor: parent,
            least: number,
            semidominator: number,
            dominator: parent,
        }));
        for (number, &(block, parent)) in cfg.preorder.iter().enumerate().skip(1).rev() {
            let mut semidominator = parent;
            for &predecessor in cfg.predecessors(block) {
                let from = cfg.preorder_number[predecessor];
                if from != UNREACHED {
                    semidominator = semidominator.min(self.least_on_path(from, number as u32));
                }
            }
            (self.vertices[number].semidominator, self.vertices[number].least) = (semidominator, semidominator);
        }
        for number in 1..self.vertices.len() {
            let Vertex { mut dominator, semidominator, .. } = self.vertices[number];
            while dominator > semidominator {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[number].dominator = dominator;
        }
        self.build_tree(cfg);
    }

    /// The least semidominator on the way up from `vertex` through the vertices after `current`.
    fn least_on_path(&mut self, vertex: u32, current: u32) -> u32 {
        if vertex <= current {
            return vertex;
        }
        let mut top = vertex;
        while self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let below = &mut self.vertices[below as usize];
            least = least.min(below.least);
            (below.ancestor, below.least) = (ancestor, least);
        }
        least
    }

    fn build_tree(&mut self, cfg: &Cfg) {
        let order = cfg.reverse_postorder();
        self.nodes.reset(cfg.block_bound(), TreeNode::default());
        for &block in order.iter().rev() {
            self.nodes[block].size += 1;
            if block != order[0] {
                let parent = cfg.preorder[self.vertices[cfg.preorder_number[block] as usize].dominator as usize].0;
                // For now `start` counts the nodes of the later siblings.
                (self.nodes[block].parent, self.nodes[block].start) = (Some(parent), self.nodes[parent].size);
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(order.len(), order[0]);
        for &block in order {
            let node = self.nodes[block];
            if let Some(parent) = node.parent.map(|parent| self.nodes[parent]) {
                let start = parent.start + parent.size - node.start - node.size;
                (self.nodes[block].start, self.nodes[block].depth) = (start, parent.depth + 1);
                self.preorder[start as usize] = block;
            }
        }
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// A block dominates itself, and every block dominates an unreachable one.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (outer, inner) = (&self.nodes[dominator], &self.nodes[block]);
        inner.start.wrapping_sub(outer.start) < outer.size || inner.size == 0
    }

    /// The reachable blocks in the tree's preorder, siblings in reverse postorder. So a block also comes after each of
    /// its predecessors, other than over an edge that closes a cycle.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The blocks that a block dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block];
        &self.preorder[node.start as usize..][..node.size as usize]
    }

    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = self.subtree(block).get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let child = *rest.first()?;
            rest = &rest[self.nodes[child].size as usize..];
            Some(child)
        })
    }

    /// The nearest block that dominates two reachable ones.
    pub fn common_dominator(&self, mut first: Block, second: Block) -> Block {
        while !self.dominates(first, second) {
            first = self.parent(first).expect("the entry dominates every block");
        }
        first
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By the definition: without the dominator, the block cannot be reached.
    fn dominates_by_definition(edges: &[(Block, Block)], count: usize, dominator: Block, block: Block) -> bool {
        let mut cfg = Cfg::default();
        cfg.compute_from_edges(count, Block::new(0), edges.iter().copied().filter(|edge| edge.0 != dominator));
        dominator == block || !cfg.is_reachable(block)
    }

    #[test]
    fn dominance_in_random_graphs_meets_its_definition() {
        let mut state = 1u64;
        let mut random = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        for _ in 0..500 {
            let count = 2 + random(12);
            let edges: Vec<_> =
                (0..2 * count).map(|_| (Block::new(random(count)), Block::new(1 + random(count - 1)))).collect();
            let mut cfg = Cfg::default();
            cfg.compute_from_edges(count, Block::new(0), edges.iter().copied());
            let dominators = Dominators::new(&cfg);
            for (a, b) in (0..count * count).map(|pair| (Block::new(pair / count), Block::new(pair % count))) {
                assert_eq!(dominators.dominates(a, b), dominates_by_definition(&edges, count, a, b), "{edges:?}");
            }
        }
    }
}
