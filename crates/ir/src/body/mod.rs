//! A function's body: instructions and blocks in flat arrays, linked into order.
//!
//! Ids are never reused, so side tables stay valid across edits. There are no use lists. [`Body::replace`] leaves a
//! forwarding mark that [`Body::resolve`] follows, and a pass calls [`Body::resolve_all`] before it ends. So outside a
//! pass, no operand is a replaced or removed instruction.

mod annotations;
mod compact;
mod edit;
mod phis;

use std::ops::Index;
use std::sync::Arc;

pub use annotations::{DebugRecord, DebugRecordKind, MetadataOperand, Remains, SourceLocation};
pub use edit::Position;
pub use phis::Places;

use crate::entity::Table;
use crate::{Block, Call, Constants, Flags, Inst, NodeId, Op, Type, Value, ValueKind};

/// A range of one of the body's pools.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    len: u32,
}

impl Span {
    #[inline(always)]
    fn append<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Span {
        let start = pool.len() as u32;
        pool.extend_from_slice(items);
        Span { start, len: items.len() as u32 }
    }

    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Debug)]
pub struct InstData {
    pub op: Op,
    /// The result's type, or `void`.
    pub ty: Type,
    pub flags: Flags,
    /// The `!dbg` attachment.
    pub location: Option<NodeId>,
    operands: Span,
    /// The pool has room for the operands up to the next power of two.
    roomy: bool,
    pub(crate) is_checked: bool,
    block: Option<Block>,
    previous: Option<Inst>,
    next: Option<Inst>,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    previous: Option<Block>,
    next: Option<Block>,
    placed: bool,
}

#[derive(Clone)]
pub struct Body {
    constants: Arc<Constants>,
    /// The arguments come first.
    insts: Table<Inst, InstData>,
    argument_count: usize,
    operands: Vec<Value>,
    blocks: Table<Block, BlockData>,
    first_block: Option<Block>,
    last_block: Option<Block>,
    /// Some instruction was replaced or removed since the last `resolve_all`.
    unresolved: bool,
    /// See [`check_while_reading`](Self::check_while_reading).
    pub(crate) keeps_checks: bool,
    /// The indices of phis with many edges.
    crowded: rustc_hash::FxHashMap<Inst, Places>,
    annotations: annotations::Annotations,
}

impl Body {
    pub fn new(constants: Arc<Constants>) -> Body {
        Body {
            constants,
            insts: Table::default(),
            argument_count: 0,
            operands: Vec::new(),
            blocks: Table::default(),
            first_block: None,
            last_block: None,
            unresolved: false,
            keeps_checks: false,
            crowded: Default::default(),
            annotations: Default::default(),
        }
    }

    /// Empties the body, keeping its memory, and gives it arguments of these types.
    pub fn reset(&mut self, arguments: &[Type]) {
        self.insts.clear();
        self.operands.clear();
        self.blocks.clear();
        self.crowded.clear();
        (self.first_block, self.last_block, self.unresolved) = (None, None, false);
        self.annotations.clear();
        self.argument_count = arguments.len();
        for (number, &ty) in arguments.iter().enumerate() {
            self.create(Op::Argument(number as u32), ty, &[]);
        }
    }

    #[inline]
    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    pub fn arguments(&self) -> impl DoubleEndedIterator<Item = Inst> + ExactSizeIterator + use<> {
        (0..self.argument_count).map(Inst::new)
    }

    pub fn argument(&self, number: usize) -> Value {
        assert!(number < self.argument_count);
        Inst::new(number).into()
    }

    /// A bound on the indices of [`Inst`]s, for side tables. It counts arguments and removed instructions too.
    #[inline]
    pub fn inst_bound(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst].ty,
            ValueKind::Constant => self.constants.type_of(value),
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Metadata(_) => Type::METADATA,
        }
    }

    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        &self.operands[self.insts[inst].operands.range()]
    }

    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// The operation and operands that define a value, if it is an instruction or an argument.
    #[inline]
    pub fn definition(&self, value: Value) -> Option<(Op, &[Value])> {
        let data = &self.insts[value.as_inst()?];
        Some((data.op, &self.operands[data.operands.range()]))
    }

    #[inline]
    pub fn call(&self, inst: Inst) -> Option<Call<'_>> {
        let op = self.insts[inst].op;
        let site = op.call_site()?;
        let (&callee, rest) = self.operands(inst).split_first()?;
        let targets = match op {
            Op::Call(_) => 0,
            Op::Invoke(_) => 2,
            _ => rest.iter().rev().take_while(|operand| operand.as_block().is_some()).count(),
        };
        let (rest, targets) = rest.split_at(rest.len() - targets);
        let bundled: usize = site.bundles.iter().map(|bundle| bundle.len as usize).sum();
        let (arguments, bundle_operands) = rest.split_at(rest.len() - bundled);
        Some(Call { site, callee, arguments, bundle_operands, targets })
    }

    /// A phi's values, each with the predecessor that it comes from.
    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl Iterator<Item = (Value, Block)> + Clone {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// A switch's cases, without the default.
    pub fn cases(&self, switch: Inst) -> impl Iterator<Item = (Value, Block)> + Clone {
        self.incoming(switch).skip(1)
    }

    /// The first block, which a body must have.
    #[inline]
    pub fn entry(&self) -> Block {
        self.first_block.expect("the body has a block")
    }

    /// The blocks in their order. To edit while walking, use [`next_block`](Self::next_block).
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        std::iter::successors(self.first_block, |&block| self.blocks[block].next)
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next
    }

    /// Whether a block is in the order: neither only created nor removed.
    #[inline]
    pub fn is_placed(&self, block: Block) -> bool {
        self.blocks[block].placed
    }

    /// A block's instructions. To edit while walking, use [`first`](Self::first) and [`next`](Self::next).
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        std::iter::successors(self.blocks[block].first, |&inst| self.insts[inst].next)
    }

    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        std::iter::successors(self.blocks[block].last, |&inst| self.insts[inst].previous)
    }

    /// Every instruction, block by block.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        let (mut block, mut next) = (self.first_block, None::<Inst>);
        // By hand, since `flat_map` is slow to step and every pass does this.
        std::iter::from_fn(move || {
            while next.is_none() {
                let data = &self.blocks[block?];
                (block, next) = (data.next, data.first);
            }
            next.inspect(|&inst| next = self.insts[inst].next)
        })
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| matches!(self.insts[inst].op, Op::Phi))
    }

    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| !matches!(self.insts[inst].op, Op::Phi))
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].previous
    }

    /// `None` for an argument, and for an instruction that is not inserted.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.insts[inst].block
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.filter(|&inst| self.insts[inst].op.is_terminator())
    }

    /// One for each edge, so a block may come more than once.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let operands = self.terminator(block).map_or(&[][..], |inst| self.operands(inst));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// Counts how often each value is an operand. Debug information is no use.
    pub fn count_uses(&self, counts: &mut Table<Inst, u32>) {
        counts.reset(self.insts.len(), 0);
        for data in self.insts.values().iter().filter(|data| data.block.is_some()) {
            for &value in &self.operands[data.operands.range()] {
                // Without a branch, since no processor can guess which operands are instructions.
                let (index, is_inst) = if self.unresolved { self.resolve(value) } else { value }.inst_index_or_zero();
                counts.values_mut()[index] += u32::from(is_inst);
            }
        }
    }
}

impl Index<Inst> for Body {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }
}

impl std::ops::IndexMut<Inst> for Body {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        &mut self.insts[inst]
    }
}
