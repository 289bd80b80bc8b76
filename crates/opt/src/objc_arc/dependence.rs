//! Searching backward for the instruction that another one waits for.

use irkit_ir::{Block, Inst};
use smallvec::SmallVec;

use super::code::Code;

/// The most instructions that a search looks at.
pub const MAX_STEPS: usize = 512;

impl Code<'_, '_> {
    /// The instructions before this one in its block, nearest first, up to the limit.
    pub fn before(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.body.previous(inst), |&inst| self.body.previous(inst)).take(MAX_STEPS)
    }

    /// The instructions after this one in its block, up to the limit.
    pub fn after(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.body.next(inst), |&inst| self.body.next(inst)).take(MAX_STEPS)
    }

    /// The nearest instruction before `start` that `matters`, if it is the same on every path and the two always run
    /// in turn: no path from it misses `start`, and none reaches `start` twice.
    pub fn sole_dependence(&self, start: Inst, matters: impl Fn(Inst) -> bool) -> Option<Inst> {
        let home = self.block_of(start);
        let mut blocks = SmallVec::<[Block; 8]>::new();
        let mut pending: SmallVec<[_; 8]> = [(home, self.body.previous(start))][..].into();
        let (mut found, mut steps) = (None, 0..MAX_STEPS);
        while let Some((block, mut cursor)) = pending.pop() {
            while let Some(inst) = cursor.filter(|&inst| !matters(inst)) {
                steps.next()?;
                cursor = self.body.previous(inst);
            }
            if let Some(inst) = cursor {
                if found.replace(inst).is_some() {
                    return None;
                }
                continue;
            }
            let predecessors = self.cfg.predecessors(block);
            if predecessors.is_empty() || predecessors.contains(&home) {
                return None;
            }
            for &predecessor in predecessors {
                steps.next()?;
                if !blocks.contains(&predecessor) {
                    blocks.push(predecessor);
                    pending.push((predecessor, self.body.last(predecessor)));
                }
            }
        }
        let source = self.block_of(found?);
        let leads_on = |next: &Block| *next == home || *next != source && blocks.contains(next);
        found.filter(|_| blocks.iter().all(|&block| self.cfg.successors(block).iter().all(leads_on)))
    }
}
