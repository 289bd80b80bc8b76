//! Numbering a body anew, in its order and without gaps.

use super::{BlockData, Body, InstData, Span};
use crate::entity::Table;
use crate::{Block, Inst, Value, ValueKind};

/// The new number of each instruction and block that is left.
pub(super) struct Numbers {
    pub insts: Table<Inst, Option<Inst>>,
    pub blocks: Table<Block, Option<Block>>,
}

impl Body {
    /// Drops all that is in no block, and all spare room. The body must be resolved, and every id of it is void afterwards.
    pub fn compact(&mut self) {
        let mut numbers =
            Numbers { insts: Table::filled(self.inst_bound(), None), blocks: Table::filled(self.block_bound(), None) };
        let (mut order, mut operand_count) = (Vec::with_capacity(self.inst_bound()), 0);
        for inst in self.arguments() {
            numbers.insts[inst] = Some(inst);
            order.push(inst);
        }
        let count = self.blocks().count();
        let mut blocks = Table::with_capacity(count);
        for (number, block) in self.blocks().enumerate() {
            let start = order.len();
            for inst in self.insts(block) {
                numbers.insts[inst] = Some(Inst::new(order.len()));
                operand_count += self.insts[inst].operands.len as usize;
                order.push(inst);
            }
            let (first, last) =
                ((start..order.len()).next().map(Inst::new), (start..order.len()).last().map(Inst::new));
            let (previous, next) =
                (number.checked_sub(1).map(Block::new), (number + 1 < count).then(|| Block::new(number + 1)));
            numbers.blocks[block] = Some(blocks.push(BlockData { first, last, previous, next, placed: true }));
        }

        let annotations = std::mem::take(&mut self.annotations);
        let renumbered = |value: Value| match value.kind() {
            ValueKind::Inst(inst) => {
                numbers.insts[inst].map_or_else(|| self.constants.poison(self.insts[inst].ty), Value::from)
            }
            ValueKind::Block(block) => numbers.blocks[block].map_or(value, Value::from),
            _ => value,
        };
        let mut operands = Vec::with_capacity(operand_count);
        let copy = |(number, &inst): (usize, &Inst)| {
            let (old, start) = (&self.insts[inst], operands.len() as u32);
            operands.extend(self.operands[old.operands.range()].iter().map(|&value| renumbered(value)));
            InstData {
                operands: Span { start, ..old.operands },
                roomy: false,
                is_checked: false,
                block: old.block.and_then(|block| numbers.blocks[block]),
                previous: old.previous.map(|_| Inst::new(number - 1)),
                next: old.next.map(|_| Inst::new(number + 1)),
                ..*old
            }
        };
        let insts = order.iter().enumerate().map(copy).collect();
        self.annotations = annotations.compacted(&numbers, &order, renumbered);
        (self.first_block, self.last_block) = (blocks.keys().next(), blocks.keys().next_back());
        (self.insts, self.operands, self.blocks, self.crowded) = (insts, operands, blocks, Default::default());
    }
}
