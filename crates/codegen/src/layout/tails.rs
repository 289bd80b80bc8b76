//! Tail merging: blocks that end with the same instructions and go to the same place share one copy of them.
//!
//! ```text
//! a: mov edi, 1         a: mov edi, 1
//!    call f                jmp s
//!    jmp end      =>    b: mov edi, 2
//! b: mov edi, 2         s: call f
//!    call f           end:
//! end:
//! ```
//!
//! The blocks are sorted into groups by their last instruction, each group by the one before, and so on. So the cost is
//! that of the tails that are equal.

use std::hash::{BuildHasher, Hash, Hasher};

use irkit_ir::Block;
use rustc_hash::FxBuildHasher;

use crate::machine::flow::Flow;
use crate::machine::*;

const MAX_LENGTH: u32 = 100;
/// What a tail must weigh, in instructions, to be worth one more jump at run time; and the same in a hot block.
const MIN_WEIGHT: u32 = 4;
const MIN_HOT_WEIGHT: u32 = 12;
const HOT: f32 = 4.0;
/// The weight of an epilogue.
const EPILOGUE: u32 = 3;

#[derive(Clone, Copy)]
struct Candidate {
    block: Block,
    /// Its last jump will be dropped.
    falls_through: bool,
    hash: u64,
}

/// The last `length` instructions of `from` give way to those of `to`.
struct Merge {
    from: Block,
    to: Block,
    length: u32,
    /// How many they have in common.
    depth: u32,
}

struct Merger<'a> {
    function: &'a MachineFunction,
    flow: &'a Flow,
    saves_space: bool,
    merges: Vec<Merge>,
}

pub(super) fn merge(function: &mut MachineFunction, flow: &Flow, saves_space: bool) {
    let candidate = |(index, &block): (usize, &Block)| {
        let last = function.block_insts(block).last()?;
        let mut branches = function.block_insts(block).iter().rev().take(2);
        let next = function.order.get(index + 1).map(|&next| Reference::Block(next));
        let falls_through = branches.any(|inst| Some(inst.reference) == next);
        // Each copy of an indirect jump is predicted alone.
        (!matches!(last.reference, Reference::Targets(_))).then_some(Candidate { block, falls_through, hash: 0 })
    };
    let mut candidates: Vec<Candidate> = function.order.iter().enumerate().filter_map(candidate).collect();
    let mut merger = Merger { function, flow, saves_space, merges: Vec::new() };
    if candidates.len() > 1 {
        merger.search(&mut candidates, 0, 0, false);
    }
    let merges = merger.merges;
    apply(function, merges);
}

/// Where an operand is, which is all that the code shows of it.
fn place(function: &MachineFunction, operand: &Operand) -> (u8, Option<PReg>, Option<Slot>) {
    let slot = function.spill_slots.get(operand.vreg).copied().flatten().filter(|_| operand.assigned().is_none());
    (function.class(operand.vreg).0, operand.assigned(), slot)
}

impl Merger<'_> {
    /// The instruction before the last `length` of a block, if it may be shared.
    fn inst(&self, block: Block, length: u32) -> Option<&MachineInst> {
        let inst = self.function.block_insts(block).iter().nth_back(length as usize).filter(|_| length < MAX_LENGTH)?;
        (!matches!(inst.opcode, Opcode::Assembly | Opcode::Entry) && !inst.effects.contains(Effects::INVOKE))
            .then_some(inst)
    }

    fn hash(&self, block: Block, inst: &MachineInst) -> u64 {
        let mut hasher = FxBuildHasher.build_hasher();
        (inst.opcode, inst.reference, inst.immediate, inst.offset, self.function.frame.is_outside(block))
            .hash(&mut hasher);
        self.function.operands(inst).iter().for_each(|operand| operand.assigned().hash(&mut hasher));
        hasher.finish() | 1
    }

    fn are_equal(&self, blocks: [Block; 2], length: u32) -> bool {
        let [Some(first), Some(second)] = blocks.map(|block| self.inst(block, length)) else { return false };
        let places = |inst| self.function.operands(inst).iter().map(|operand| place(self.function, operand));
        *first == MachineInst { first_operand: first.first_operand, ..*second }
            && places(first).eq(places(second))
            && self.function.frame.is_outside(blocks[0]) == self.function.frame.is_outside(blocks[1])
    }

    /// The group agrees in its last `length` instructions, of which the last `usable` read no flags from before them.
    /// Returns the member that keeps them.
    fn search(&mut self, group: &mut [Candidate], length: u32, usable: u32, reads_flags: bool) -> Candidate {
        if let [only] = *group {
            return only;
        }
        for member in group.iter_mut() {
            member.hash = self.inst(member.block, length).map_or(0, |inst| self.hash(member.block, inst));
        }
        // Hashes of interned names depend on scheduling, so they bring equals together but decide nothing.
        group.sort_unstable_by_key(|member| (member.hash, member.block));
        let (mut keepers, mut rest) = (Vec::new(), group);
        while let Some(&first) = rest.first() {
            let (same_hash, mut count) = (rest.partition_point(|member| member.hash == first.hash), 1);
            for index in 1..if first.hash == 0 { 1 } else { same_hash } {
                if self.are_equal([first.block, rest[index].block], length) {
                    rest.swap(count, index);
                    count += 1;
                }
            }
            let equals;
            (equals, rest) = rest.split_at_mut(count);
            let effects = self.inst(first.block, length).map_or(Effects::empty(), |inst| inst.effects);
            let reads_flags =
                effects.contains(Effects::READS_FLAGS) || reads_flags && !effects.contains(Effects::SETS_FLAGS);
            keepers.push(self.search(equals, length + 1, if reads_flags { usable } else { length + 1 }, reads_flags));
        }
        let rank =
            |member: &&Candidate| (member.falls_through, self.flow.frequency[member.block].to_bits(), member.block);
        let keeper = *keepers.iter().max_by_key(rank).expect("a group has a member");
        for other in keepers.iter().filter(|other| other.block != keeper.block) {
            if self.pays(*other, keeper, usable) {
                self.merges.push(Merge { from: other.block, to: keeper.block, length: usable, depth: length });
            }
        }
        keeper
    }

    fn pays(&self, Candidate { block, falls_through, .. }: Candidate, keeper: Candidate, length: u32) -> bool {
        let (insts, frame) = (self.function.block_insts(block), &self.function.frame);
        let Some(last) = insts.last().filter(|_| length > 0) else { return false };
        let has_epilogue = last.effects.contains(Effects::RETURNS) && frame.has_calls && !frame.is_outside(block);
        let weight = length + if has_epilogue { EPILOGUE } else { 0 }
            - u32::from(falls_through || last.opcode == Opcode::Unreachable);
        // What branched to a block that is gone branches to the other instead.
        let is_free = keeper.falls_through && !falls_through || length as usize == insts.len() || self.saves_space;
        match self.flow.frequency[block] {
            _ if is_free => weight > 1,
            HOT.. => weight >= MIN_HOT_WEIGHT,
            _ => weight >= MIN_WEIGHT,
        }
    }
}

fn apply(function: &mut MachineFunction, mut merges: Vec<Merge>) {
    if merges.is_empty() {
        return;
    }
    // A block may keep a long tail for others and give up a shorter one itself, so the longest are cut off first.
    merges.sort_unstable_by_key(|merge| (std::cmp::Reverse(merge.depth), merge.to, merge.from));
    let mut last_part: irkit_ir::entity::Table<Block, Block> = function.blocks.keys().collect();
    let mut following = Vec::new();
    for same in merges.chunk_by(|first, second| (first.to, first.length) == (second.to, second.length)) {
        let Merge { to, length, .. } = same[0];
        let end = function.blocks[last_part[to]].insts.end;
        let shared = function.blocks.push(MachineBlock { insts: end - length..end, ..MachineBlock::default() });
        function.frame.add_block_like(shared, to);
        function.insts[(end - length) as usize..end as usize]
            .iter_mut()
            .for_each(|inst| inst.source = inst.source.shared());
        for block in same.iter().map(|merge| merge.from).chain([to]) {
            let head = function.blocks[last_part[block]].insts.clone();
            let start = function.insts.len() as u32;
            function.insts.extend_from_within(head.start as usize..(head.end - length) as usize);
            function.insts.push(MachineInst::pseudo(Opcode::Jump).referring_to(Reference::Block(shared)));
            function.blocks[last_part[block]].insts = start..function.insts.len() as u32;
        }
        last_part[to] = shared;
        following.push((to, shared));
    }
    following.sort_by_key(|pair| pair.0);
    let parts_of = |block: Block| {
        let later = following[following.partition_point(|pair| pair.0 < block)..].iter();
        [block].into_iter().chain(later.take_while(move |pair| pair.0 == block).map(|pair| pair.1))
    };
    function.order = function.order.iter().flat_map(|&block| parts_of(block)).collect();
}
