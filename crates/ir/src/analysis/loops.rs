//! Natural loops and their nesting. A cycle with more than one entry is no loop.

use super::{Cfg, Dominators};
use crate::entity::Table;
use crate::{Block, entity};

entity! {
    pub struct Loop: PartialOrd, Ord;
}

#[derive(Clone, Copy)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    /// While loops are found: one that is further out, on the way to the outermost.
    shortcut: Option<Loop>,
    depth: u32,
    /// The loop's blocks are `order[start..start + size]`.
    start: u32,
    size: u32,
    placed: u32,
}

#[derive(Clone, Default)]
pub struct Loops {
    loops: Table<Loop, LoopData>,
    innermost: Table<Block, Option<Loop>>,
    order: Vec<Block>,
    position: Table<Block, u32>,
    work: Vec<Block>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops::default();
        loops.compute(cfg, dominators);
        loops
    }

    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.reset(cfg.block_bound(), None);
        for &header in cfg.reverse_postorder().iter().rev() {
            let latches = cfg.predecessors(header).iter().copied();
            self.work.extend(latches.filter(|&latch| cfg.is_reachable(latch) && dominators.dominates(header, latch)));
            if !self.work.is_empty() {
                self.collect(cfg, header);
            }
        }
        self.arrange(cfg);
    }

    /// Walks back from the latches in `work` to the header. Inner loops are known already.
    fn collect(&mut self, cfg: &Cfg, header: Block) {
        let data = LoopData { header, parent: None, shortcut: None, depth: 0, start: 0, size: 1, placed: 0 };
        let current = self.loops.push(data);
        self.innermost[header] = Some(current);
        while let Some(block) = self.work.pop() {
            let (entered_at, size) = match self.innermost[block].map(|inner| self.outermost(inner)) {
                Some(inner) if inner == current => continue,
                Some(inner) => {
                    (self.loops[inner].parent, self.loops[inner].shortcut) = (Some(current), Some(current));
                    (self.loops[inner].header, self.loops[inner].size)
                }
                None => {
                    self.innermost[block] = Some(current);
                    (block, 1)
                }
            };
            self.loops[current].size += size;
            self.work.extend(cfg.predecessors(entered_at).iter().filter(|&&block| cfg.is_reachable(block)));
        }
    }

    fn outermost(&mut self, mut inner: Loop) -> Loop {
        while let Some(outer) = self.loops[inner].shortcut {
            self.loops[inner].shortcut = self.loops[outer].shortcut.or(Some(outer));
            inner = outer;
        }
        inner
    }

    fn arrange(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.extend_from_slice(cfg.reverse_postorder());
        self.position.reset(cfg.block_bound(), u32::MAX);
        let mut placed_outside = 0;
        let mut claim = |loops: &mut Table<Loop, LoopData>, within: Option<Loop>, size: u32| {
            let (start, placed) =
                within.map_or((0, &mut placed_outside), |id| (loops[id].start, &mut loops[id].placed));
            *placed += size;
            start + *placed - size
        };
        for &block in cfg.reverse_postorder() {
            if let Some(id) = self.headed_by(block) {
                let LoopData { parent, size, .. } = self.loops[id];
                self.loops[id].start = claim(&mut self.loops, parent, size);
                self.loops[id].depth = 1 + parent.map_or(0, |parent| self.loops[parent].depth);
            }
            self.position[block] = claim(&mut self.loops, self.innermost[block], 1);
            self.order[self.position[block] as usize] = block;
        }
    }

    /// All loops, each before those that hold it.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// `None` also for a block made after the loops were computed.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        *self.innermost.get(block)?
    }

    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.loops[id].header == block)
    }

    /// The number of loops around a block.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.loops[id].depth)
    }

    /// A loop's blocks, those of inner loops included: the header first, and each block after its dominators.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self.loops[id].start as usize..][..self.loops[id].size as usize]
    }

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.position
            .get(block)
            .is_some_and(|position| position.wrapping_sub(self.loops[id].start) < self.loops[id].size)
    }

    /// The reachable blocks in a reverse postorder that keeps the blocks of each loop together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_keep_their_blocks_together() {
        let edges = [(0, 1), (1, 5), (1, 2), (2, 3), (3, 2), (3, 4), (4, 1)];
        let mut cfg = Cfg::default();
        cfg.compute_from_edges(
            6,
            Block::new(0),
            edges.into_iter().map(|(from, to)| (Block::new(from), Block::new(to))),
        );
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        assert_eq!(loops.order(), [0, 1, 2, 3, 4, 5].map(Block::new));
        assert_eq!([0, 1, 2, 3, 4, 5].map(|block| loops.depth(Block::new(block))), [0, 1, 2, 2, 1, 0]);
        let [inner, outer] = loops.iter().collect::<Vec<_>>()[..] else { panic!("two loops") };
        assert_eq!((loops.parent(inner), loops.blocks(inner)), (Some(outer), &[2, 3].map(Block::new)[..]));
    }
}
