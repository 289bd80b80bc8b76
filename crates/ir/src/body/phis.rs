//! The edges of phis. Generated code has phis with tens of thousands of them, which passes change one at a time, so a
//! crowded phi gets an index, with which each change takes constant time. Any other edit of its operands drops the
//! index.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Body;
use crate::{Block, Inst, Op, Value};

/// Where each block stands in a list that may name it several times.
#[derive(Clone, Default)]
pub struct Places(FxHashMap<Block, SmallVec<[u32; 2]>>);

impl Places {
    /// A list with more entries than this is worth an index.
    pub const CROWD: usize = 32;

    pub fn new(blocks: impl Iterator<Item = Block>) -> Places {
        let mut places = Places::default();
        blocks.enumerate().for_each(|(place, block)| places.add(block, place));
        places
    }

    pub fn find(&self, block: Block) -> Option<usize> {
        self.0.get(&block)?.last().map(|&place| place as usize)
    }

    pub fn add(&mut self, block: Block, place: usize) {
        self.0.entry(block).or_default().push(place as u32);
    }

    /// Gives up one place of a block to the list's last entry, which is `last` at `end`. Returns that place.
    pub fn swap_remove(&mut self, block: Block, last: Block, end: usize) -> Option<usize> {
        let freed = self.0.get_mut(&block)?.pop()?;
        if let Some(moved) = self.0.get_mut(&last)?.iter_mut().rfind(|place| **place as usize == end) {
            *moved = freed;
        }
        Some(freed as usize)
    }

    /// Gives all the places of one block to another, and visits them.
    pub fn rename(&mut self, old: Block, new: Block, mut visit: impl FnMut(usize)) {
        let places = self.0.remove(&old).unwrap_or_default();
        places.iter().for_each(|&place| visit(place as usize));
        self.0.entry(new).or_default().extend(places);
    }
}

impl Body {
    pub fn incoming_from(&self, phi: Inst, predecessor: Block) -> Option<Value> {
        let operands = self.operands(phi);
        if operands.len() > 2 * Places::CROWD
            && let Some(places) = self.crowded.get(&phi)
        {
            return places.find(predecessor).map(|place| operands[2 * place]);
        }
        self.incoming(phi).find(|incoming| incoming.1 == predecessor).map(|incoming| incoming.0)
    }

    /// Makes [`incoming_from`](Self::incoming_from) fast for the phis of a block, however many edges they have.
    pub fn index_phis(&mut self, block: Block) {
        self.for_each_phi(block, |body, phi| _ = body.indexed(phi));
    }

    /// The index and the operands of a phi, if it is crowded or has been.
    fn indexed(&mut self, phi: Inst) -> Option<(&mut Places, &mut [Value])> {
        let operands = &mut self.operands[self.insts[phi].operands.range()];
        if operands.len() <= 2 * Places::CROWD && !self.crowded.contains_key(&phi) {
            return None;
        }
        let sources = operands.chunks_exact(2).filter_map(|pair| pair[1].as_block());
        Some((self.crowded.entry(phi).or_insert_with(|| Places::new(sources)), operands))
    }

    #[inline]
    pub(super) fn drop_index(&mut self, inst: Inst) {
        if !self.crowded.is_empty() {
            self.crowded.remove(&inst);
        }
    }

    /// Adds an edge to a phi, or a case to a switch.
    pub fn add_incoming(&mut self, phi: Inst, value: Value, predecessor: Block) {
        if let Some(places) = self.crowded.get_mut(&phi) {
            places.add(predecessor, self.insts[phi].operands.len as usize / 2);
        }
        self.append_operand(phi, value);
        self.append_operand(phi, predecessor.into());
    }

    /// Changes what a phi has on the edges from a block.
    pub fn set_incoming(&mut self, phi: Inst, predecessor: Block, value: Value) {
        match self.indexed(phi) {
            Some((places, operands)) => places.rename(predecessor, predecessor, |place| operands[2 * place] = value),
            None => {
                let pairs = self.operands_mut(phi).chunks_exact_mut(2);
                pairs.filter(|pair| pair[1] == predecessor.into()).for_each(|pair| pair[0] = value);
            }
        }
    }

    /// Keeps those pairs of a phi or a switch that `keep` accepts, in their order.
    pub fn retain_incoming(&mut self, inst: Inst, mut keep: impl FnMut(Value, Block) -> bool) {
        let operands = self.operands_mut(inst);
        let mut kept = 0;
        for index in (0..operands.len()).step_by(2) {
            if operands[index + 1].as_block().is_some_and(|block| keep(operands[index], block)) {
                operands.copy_within(index..index + 2, kept);
                kept += 2;
            }
        }
        self.insts[inst].operands.len = kept as u32;
    }

    fn for_each_phi(&mut self, block: Block, mut edit: impl FnMut(&mut Body, Inst)) {
        let mut cursor = self.first(block);
        while let Some(phi) = cursor.filter(|&inst| self.insts[inst].op == Op::Phi) {
            edit(self, phi);
            cursor = self.next(phi);
        }
    }

    /// Tells the phis of `block` that one edge from `predecessor` is gone. Only a crowded phi changes its order.
    pub fn remove_phi_edge(&mut self, block: Block, predecessor: Block) {
        self.for_each_phi(block, |body, phi| {
            let Some((places, operands)) = body.indexed(phi) else {
                let mut found = false;
                return body.retain_incoming(phi, |_, from| from != predecessor || std::mem::replace(&mut found, true));
            };
            if let Some(last) = operands.last().and_then(|last| last.as_block())
                && let Some(freed) = places.swap_remove(predecessor, last, operands.len() / 2 - 1)
            {
                operands.copy_within(operands.len() - 2.., 2 * freed);
                body.insts[phi].operands.len -= 2;
            }
        });
    }

    /// Tells the phis of `block` that the edges from `old` now come from `new`.
    pub fn rename_phi_edges(&mut self, block: Block, old: Block, new: Block) {
        self.for_each_phi(block, |body, phi| match body.indexed(phi) {
            Some((places, operands)) => places.rename(old, new, |place| operands[2 * place + 1] = new.into()),
            None => body.replace_operand(phi, old.into(), new.into()),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn a_crowded_phi_has_the_edges_that_a_plain_list_has() {
        let mut body = Body::new(Default::default());
        let blocks: Vec<Block> = (0..60).map(|_| body.add_block()).collect();
        let (phi, mut model) = (body.push(blocks[0], Op::Phi, Type::I32, &[]), Vec::<Block>::new());
        let number = |block: Block| Value::small_int(Type::I32, block.index() as i64).unwrap();
        for step in 0..5000usize {
            let [one, other] = [step * step / 7, step * 31 / 3].map(|at| blocks[at % blocks.len()]);
            match (step % 5, step / 500 % 2) {
                (0, _) => {
                    body.rename_phi_edges(blocks[0], one, other);
                    body.set_incoming(phi, other, number(other));
                    model.iter_mut().filter(|from| **from == one).for_each(|from| *from = other);
                }
                (1, _) | (_, 1) if !model.is_empty() => {
                    body.remove_phi_edge(blocks[0], model.remove(step % model.len()));
                }
                _ => {
                    body.add_incoming(phi, number(one), one);
                    model.push(one);
                }
            }
            let mut found: Vec<Block> = body.incoming(phi).map(|pair| pair.1).collect();
            found.sort_unstable();
            model.sort_unstable();
            assert_eq!(found, model);
            assert_eq!(body.incoming_from(phi, one), model.contains(&one).then(|| number(one)));
        }
    }
}
