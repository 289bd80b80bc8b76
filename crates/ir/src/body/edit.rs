//! Changing a body: instructions, operands, blocks and edges.

use super::{BlockData, Body, InstData, Span};
use crate::{Block, Flags, Inst, Op, Type, Value};

/// Few instructions have more operands than this, and a loop with a bound needs no call.
const CLEARED: usize = 4;

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Inst),
    End(Block),
}

impl InstData {
    #[inline(always)]
    fn new(op: Op, ty: Type, operands: Span) -> InstData {
        let (flags, location, block, previous, next) = (Flags::empty(), None, None, None, None);
        InstData { op, ty, flags, location, operands, roomy: false, is_checked: false, block, previous, next }
    }
}

impl Body {
    /// Makes an instruction that is in no block yet.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let operands = Span::append(&mut self.operands, operands);
        self.insts.push(InstData::new(op, ty, operands))
    }

    /// Makes an instruction at the end of a block.
    #[inline(always)]
    pub fn push(&mut self, block: Block, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let (inst, ends) = (Inst::new(self.insts.len()), &mut self.blocks[block]);
        let previous = ends.last.replace(inst);
        match previous {
            Some(previous) => self.insts[previous].next = Some(inst),
            None => ends.first = Some(inst),
        }
        let start = self.operands.len() as u32;
        // For the few operands that callers list, this is inlined where `extend_from_slice` calls `memcpy`.
        for &operand in operands {
            self.operands.push(operand);
        }
        let operands = Span { start, len: operands.len() as u32 };
        self.insts.push(InstData { block: Some(block), previous, ..InstData::new(op, ty, operands) });
        inst
    }

    /// A copy of an instruction with its flags, location and attachments, in no block yet.
    pub fn duplicate(&mut self, inst: Inst) -> Inst {
        let original = self.insts[inst].clone();
        let operands = Span { start: self.operands.len() as u32, ..original.operands };
        self.operands.extend_from_within(original.operands.range());
        let InstData { op, ty, flags, location, .. } = original;
        let copy = self.insts.push(InstData { flags, location, ..InstData::new(op, ty, operands) });
        self.copy_attachments(inst, copy);
        copy
    }

    #[inline]
    pub fn append(&mut self, block: Block, inst: Inst) {
        let previous = self.blocks[block].last.replace(inst);
        self.link(inst, block, previous, None);
        self.adopt_debug_records(block, inst);
    }

    /// Puts an instruction that is in no block into one. It comes after the debug records there, unless it is a phi.
    #[inline]
    pub fn insert(&mut self, position: Position, inst: Inst) {
        match position {
            Position::End(block) => self.append(block, inst),
            Position::Before(next) => {
                let block = self.insts[next].block.expect("the position is in a block");
                let previous = self.insts[next].previous.replace(inst);
                self.link(inst, block, previous, Some(next));
                if self.has_debug_records() && self.insts[inst].op != Op::Phi && !self.insts[inst].op.is_pad() {
                    self.move_debug_records(next, inst);
                }
            }
        }
    }

    #[inline]
    fn link(&mut self, inst: Inst, block: Block, previous: Option<Inst>, next: Option<Inst>) {
        let data = &mut self.insts[inst];
        debug_assert!(data.block.is_none());
        (data.block, data.previous, data.next) = (Some(block), previous, next);
        match previous {
            Some(previous) => self.insts[previous].next = Some(inst),
            None => self.blocks[block].first = Some(inst),
        }
    }

    /// The position just after an instruction.
    pub fn after(&self, inst: Inst) -> Position {
        let end = || Position::End(self.block_of(inst).expect("the instruction is in a block"));
        self.next(inst).map_or_else(end, Position::Before)
    }

    /// The position before a block's first instruction, phis included.
    pub fn start_of(&self, block: Block) -> Position {
        self.first(block).map_or(Position::End(block), Position::Before)
    }

    /// Takes an instruction out of its block, to be inserted elsewhere. Debug records before it stay where they are.
    pub fn detach(&mut self, inst: Inst) {
        match (self.insts[inst].next, self.insts[inst].block) {
            (Some(next), _) => self.move_debug_records(inst, next),
            (None, Some(block)) => self.strand_debug_records(inst, block),
            (None, None) => {}
        }
        let data = &mut self.insts[inst];
        let Some(block) = data.block.take() else { return };
        let (previous, next) = (data.previous.take(), data.next.take());
        match previous {
            Some(previous) => self.insts[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.insts[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    pub fn move_to(&mut self, position: Position, inst: Inst) {
        if position != Position::Before(inst) {
            self.detach(inst);
            self.insert(position, inst);
        }
    }

    /// Removes an instruction. Any uses that are left become poison in [`resolve_all`](Self::resolve_all).
    pub fn remove(&mut self, inst: Inst) {
        // What gives no value has no uses.
        if self.insts[inst].ty != Type::VOID {
            (self.unresolved, self.keeps_checks) = (true, false);
        }
        self.drop_index(inst);
        self.detach(inst);
        if let Some(remains) = &mut self.annotations.remains
            && let InstData {
                op: op @ (Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::GetElementPtr(_) | Op::Freeze),
                operands,
                ..
            } = self.insts[inst]
        {
            remains.insert(inst, (op, self.operands[operands.range()].into()));
        }
        let data = &mut self.insts[inst];
        // `resolve_all` looks at the whole pool.
        self.operands[data.operands.range()].iter_mut().take(CLEARED).for_each(|operand| *operand = Value::NULL);
        (data.op, data.operands, data.roomy) = (Op::Vacant, Span::default(), false);
    }

    /// Removes an instruction and makes its uses mean `replacement`.
    pub fn replace(&mut self, inst: Inst, replacement: Value) {
        let replacement = self.resolve(replacement);
        self.remove(inst);
        // Only unreachable code defines a value by itself.
        if replacement != inst.into() {
            self.redefine(inst, Op::Forward, &[replacement]);
        }
    }

    /// What a value means now that instructions may have been replaced.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(InstData { op: Op::Forward, operands, .. }) = value.as_inst().map(|inst| &self.insts[inst]) {
            value = self.operands[operands.start as usize];
        }
        value
    }

    /// Like [`resolve`](Self::resolve), and shortens the way for the next time.
    #[inline]
    fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let resolved = self.resolve(value);
        while let Some(inst) = value.as_inst().filter(|_| value != resolved) {
            value = std::mem::replace(&mut self.operands[self.insts[inst].operands.start as usize], resolved);
        }
        resolved
    }

    /// Resolves one instruction's operands in place.
    #[inline]
    pub fn resolve_operands(&mut self, inst: Inst) {
        if self.unresolved {
            for index in self.insts[inst].operands.range() {
                self.operands[index] = self.resolve_and_shorten(self.operands[index]);
            }
        }
    }

    /// Resolves every operand and every value in debug information.
    pub fn resolve_all(&mut self) {
        if !std::mem::take(&mut self.unresolved) {
            return;
        }
        if self.annotations.remains.is_none() {
            self.settle_pool();
        } else {
            // What forwards to a removed instruction must go on leading to its remains.
            for inst in self.insts.keys() {
                if self.insts[inst].block.is_some() && self.has_stale_operand(inst) {
                    self.settle_operands(inst);
                }
            }
        }
        self.settle_debug_values();
    }

    /// One flat walk takes half as long as one for each instruction, though it also sees what none has any more.
    fn settle_pool(&mut self) {
        for at in 0..self.operands.len() {
            let (index, is_inst) = self.operands[at].inst_index_or_zero();
            let is_gone =
                self.insts.values().get(index).is_some_and(|data| matches!(data.op, Op::Forward | Op::Vacant));
            if is_inst & is_gone {
                self.operands[at] = self.settle(self.operands[at]);
            }
        }
    }

    /// Does what [`resolve_all`](Self::resolve_all) does, for a caller that has found every instruction with a stale operand.
    pub fn resolve_only(&mut self, stale: &[Inst]) {
        stale.iter().for_each(|&inst| self.settle_operands(inst));
        debug_assert!(!self.all_insts().any(|inst| self.has_stale_operand(inst)));
        if std::mem::take(&mut self.unresolved) {
            self.settle_debug_values();
        }
    }

    /// Whether an operand has been replaced or removed.
    #[inline]
    pub fn has_stale_operand(&self, inst: Inst) -> bool {
        let is_gone = |used: Inst| matches!(self.insts[used].op, Op::Forward | Op::Vacant);
        self.operands(inst).iter().any(|operand| operand.as_inst().is_some_and(is_gone))
    }

    fn settle_operands(&mut self, inst: Inst) {
        for index in self.insts[inst].operands.range() {
            self.operands[index] = self.settle(self.operands[index]);
        }
    }

    #[inline]
    fn settle(&mut self, value: Value) -> Value {
        let resolved = self.resolve_and_shorten(value);
        match resolved.as_inst().map(|inst| &self.insts[inst]) {
            Some(InstData { op: Op::Vacant, ty, .. }) => self.constants.poison(*ty),
            _ => resolved,
        }
    }

    /// Resolves the values in debug information. What is removed becomes poison, unless its remains are kept.
    pub fn settle_debug_values(&mut self) {
        let mut annotations = std::mem::take(&mut self.annotations);
        let remains = annotations.remains.take();
        for value in annotations.values_mut() {
            *value = self.resolve_and_shorten(*value);
            if !remains.as_ref().zip(value.as_inst()).is_some_and(|(remains, inst)| remains.contains_key(&inst)) {
                *value = self.settle(*value);
            }
        }
        annotations.remains = remains;
        self.annotations = annotations;
    }

    /// Visits every operand of the instructions in blocks, and every value in debug information.
    pub fn for_each_value_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.crowded.clear();
        for data in self.insts.values().iter().filter(|data| data.block.is_some()) {
            self.operands[data.operands.range()].iter_mut().for_each(&mut visit);
        }
        self.annotations.values_mut().for_each(visit);
    }

    /// Makes an instruction another operation in the same place, with the same type and uses and no flags.
    #[inline]
    pub fn redefine(&mut self, inst: Inst, op: Op, operands: &[Value]) {
        (self.insts[inst].op, self.insts[inst].flags) = (op, Flags::empty());
        self.set_operands(inst, operands);
    }

    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Value] {
        self.drop_index(inst);
        &mut self.operands[self.insts[inst].operands.range()]
    }

    #[inline]
    pub fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        self.drop_index(inst);
        let data = &mut self.insts[inst];
        if operands.len() <= data.operands.len as usize {
            data.operands.len = operands.len() as u32;
            self.operands[data.operands.range()].copy_from_slice(operands);
        } else {
            (data.operands, data.roomy) = (Span::append(&mut self.operands, operands), false);
        }
    }

    pub fn push_operand(&mut self, inst: Inst, operand: Value) {
        self.drop_index(inst);
        self.append_operand(inst, operand);
    }

    pub(super) fn append_operand(&mut self, inst: Inst, operand: Value) {
        let data = &mut self.insts[inst];
        let len = data.operands.len as usize;
        if !data.roomy || len == 0 || len.is_power_of_two() {
            let start = self.operands.len();
            self.operands.extend_from_within(data.operands.range());
            self.operands.resize(start + (len + 1).next_power_of_two(), Value::NULL);
            (data.operands.start, data.roomy) = (start as u32, true);
        }
        self.operands[data.operands.range().end] = operand;
        data.operands.len += 1;
    }

    pub fn replace_operand(&mut self, inst: Inst, old: Value, new: Value) {
        self.operands_mut(inst).iter_mut().filter(|operand| **operand == old).for_each(|operand| *operand = new);
    }

    /// Removes each argument for whose number and type `replacement` gives a constant, which its uses then mean.
    pub fn remove_arguments(&mut self, mut replacement: impl FnMut(usize, Type) -> Option<Value>) {
        self.resolve_all();
        let (mut meanings, mut kept) = (Vec::new(), 0);
        for old in self.arguments() {
            let ty = self.insts[old].ty;
            meanings.push(replacement(old.index(), ty).unwrap_or_else(|| {
                let (new, name) = (Inst::new(kept), self.name(old).to_vec());
                self.insts[new].ty = ty;
                self.set_name(new, &name);
                kept += 1;
                new.into()
            }));
        }
        self.arguments().skip(kept).for_each(|spare| self.insts[spare].op = Op::Vacant);
        self.argument_count = kept;
        self.for_each_value_mut(|value| {
            *value = value.as_inst().and_then(|inst| meanings.get(inst.index())).copied().unwrap_or(*value);
        });
    }

    /// Makes an empty block that is not in the order yet.
    #[inline]
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Makes an empty block at the end.
    pub fn add_block(&mut self) -> Block {
        let block = self.create_block();
        self.append_block(block);
        block
    }

    pub fn add_block_after(&mut self, previous: Block) -> Block {
        let block = self.create_block();
        self.place_block(block, Some(previous));
        block
    }

    #[inline]
    pub fn append_block(&mut self, block: Block) {
        self.place_block(block, self.last_block);
    }

    /// Puts or moves a block after another, or with `None` to the front.
    #[inline]
    pub fn place_block(&mut self, block: Block, previous: Option<Block>) {
        if previous == Some(block) {
            return;
        }
        self.unplace_block(block);
        let next = match previous {
            Some(previous) => self.blocks[previous].next.replace(block),
            None => self.first_block.replace(block),
        };
        match next {
            Some(next) => self.blocks[next].previous = Some(block),
            None => self.last_block = Some(block),
        }
        let data = &mut self.blocks[block];
        (data.previous, data.next, data.placed) = (previous, next, true);
    }

    #[inline]
    fn unplace_block(&mut self, block: Block) {
        let data = &mut self.blocks[block];
        if !std::mem::take(&mut data.placed) {
            return;
        }
        let (previous, next) = (data.previous.take(), data.next.take());
        match previous {
            Some(previous) => self.blocks[previous].next = next,
            None => self.first_block = next,
        }
        match next {
            Some(next) => self.blocks[next].previous = previous,
            None => self.last_block = previous,
        }
    }

    /// Removes a block and its instructions. Phis elsewhere and branches to it are the caller's to mend.
    pub fn remove_block(&mut self, block: Block) {
        while let Some(inst) = self.last(block) {
            self.remove(inst);
        }
        self.take_stranded_records(block);
        self.unplace_block(block);
    }

    /// Moves `first` and all that follows it in its block to the end of `target`, debug records included. If that
    /// moves a terminator, the phis of its successors follow.
    pub fn move_tail(&mut self, first: Inst, target: Block) {
        let source = self.block_of(first).expect("the instruction is in a block");
        let previous = self.insts[first].previous;
        let last = std::mem::replace(&mut self.blocks[source].last, previous);
        match previous {
            Some(previous) => self.insts[previous].next = None,
            None => self.blocks[source].first = None,
        }
        let old_last = std::mem::replace(&mut self.blocks[target].last, last);
        self.insts[first].previous = old_last;
        self.adopt_debug_records(target, first);
        match old_last {
            Some(old_last) => self.insts[old_last].next = Some(first),
            None => self.blocks[target].first = Some(first),
        }
        let mut cursor = Some(first);
        while let Some(inst) = cursor {
            self.insts[inst].block = Some(target);
            cursor = self.insts[inst].next;
        }
        let mut successors: smallvec::SmallVec<[Block; 4]> = self.successors(target).collect();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors {
            self.rename_phi_edges(successor, source, target);
        }
    }

    /// Moves `first` and all that follows it into a new block, placed next. The old block is left without a terminator.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let tail = self.add_block_after(self.block_of(first).expect("the instruction is in a block"));
        self.move_tail(first, tail);
        tail
    }
}
