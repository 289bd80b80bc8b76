//! Machine IR: one flat form for all targets, before and after register allocation.
//!
//! Virtual registers are in SSA form and are always defined whole. A block starts with at most one [`Opcode::Phis`],
//! and only a block with a single successor passes values to them, in its [`Opcode::Jump`]. Allocation keeps every
//! operand's virtual register and adds its place, so that the verifier can compare the two.
//!
//! The condition flags are no register. Whatever reads them follows the instruction that sets them in the same block,
//! with nothing between that changes them; the moves that allocation adds never do.

mod areas;
pub(crate) mod flow;
mod frame;
mod instruction;
mod liveness;
mod print;
mod registers;
mod statement;
mod units;

pub use areas::{Areas, Bounds};
pub use frame::{ContextField, Frame, Rank, Slot};
pub use instruction::*;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Block, Value};
pub use liveness::Liveness;
pub use registers::*;
use rustc_hash::FxHashMap;
pub use statement::{Argument, Statement};
pub use units::Units;

#[derive(Clone, Debug, Default)]
pub struct MachineBlock {
    pub insts: std::ops::Range<u32>,
    /// Where an exception from the block's call goes.
    pub handler: Option<Handler>,
    /// The block's start is aligned to this power of two.
    pub align_log2: u8,
    /// Unless 0, it is part of a run of hot blocks, from an aligned one on, that is to lie in few lines of this power of two.
    pub line_log2: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Handler {
    /// A block of this call's own, which starts with an [`Opcode::Entry`].
    pub block: Block,
    /// The `landingpad` that says what is caught.
    pub pad: irkit_ir::Inst,
}

#[derive(Clone, Copy)]
pub(crate) struct Passed {
    /// The source of the call, and what it calls.
    pub call: irkit_ir::NodeId,
    pub callee: Reference,
    pub register: PReg,
    pub value: Value,
}

/// The blocks that an indirect jump may go to.
#[derive(Clone, Debug)]
pub struct JumpTable {
    pub targets: Vec<Block>,
    /// The code reads it from memory. Otherwise it only lists an `indirectbr`'s successors.
    pub in_memory: bool,
}

#[derive(Default)]
pub struct MachineFunction {
    pub insts: Vec<MachineInst>,
    pub operands: Vec<Operand>,
    pub blocks: Table<Block, MachineBlock>,
    /// The live blocks, the entry first. Until allocation is over, each comes after its dominators.
    pub order: Vec<Block>,
    /// `None` for a number that is not in use.
    pub classes: Table<VReg, Option<RegClass>>,
    /// After allocation: where an operand that has no register is.
    pub spill_slots: Table<VReg, Option<Slot>>,
    /// The instructions that make a value from nothing, which an allocator may repeat instead of keeping it.
    pub recipes: FxHashMap<VReg, MachineInst>,
    pub statements: Vec<Statement>,
    pub tables: Vec<JumpTable>,
    /// What [`MachineInst::clobbers`] indexes.
    pub clobber_sets: Vec<Units>,
    /// The blocks whose address is taken, each with its `blockaddress` constant.
    pub labels: Vec<(Value, Block)>,
    /// After layout: each call that has a handler, as the block that is only that call and the block after it.
    pub guarded_calls: Vec<(Block, Block, Handler)>,
    pub has_nomerge_call: bool,
    /// For debug information: the arguments of calls that travel whole in general registers.
    pub(crate) passed: Vec<Passed>,
    /// The functions that it calls although they ask not to be.
    pub unwanted_callees: Vec<irkit_ir::GlobalId>,
    pub frame: Frame,
}

impl MachineFunction {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.operands.clear();
        self.blocks.clear();
        self.order.clear();
        self.classes.clear();
        self.spill_slots.clear();
        self.recipes.clear();
        self.statements.clear();
        self.tables.clear();
        self.clobber_sets.clear();
        self.clobber_sets.push(Units::NONE);
        self.labels.clear();
        self.guarded_calls.clear();
        self.has_nomerge_call = false;
        self.passed.clear();
        self.unwanted_callees.clear();
        self.frame.clear();
    }

    #[inline]
    pub fn new_vreg(&mut self, class: RegClass) -> VReg {
        self.classes.push(Some(class))
    }

    #[inline]
    pub fn class(&self, vreg: VReg) -> RegClass {
        self.classes[vreg].expect("the register is in use")
    }

    /// Gives an instruction its operands. It is not in any block yet.
    #[inline]
    pub fn with_operands(&mut self, mut inst: MachineInst, operands: &[Operand]) -> MachineInst {
        (inst.first_operand, inst.operand_count) = (self.operands.len() as u32, operands.len() as u32);
        self.operands.extend_from_slice(operands);
        inst
    }

    #[inline]
    pub fn operands(&self, inst: &MachineInst) -> &[Operand] {
        &self.operands[inst.operand_range()]
    }

    #[inline]
    pub fn block_insts(&self, block: Block) -> &[MachineInst] {
        let range = &self.blocks[block].insts;
        &self.insts[range.start as usize..range.end as usize]
    }

    /// That of what a target writes before a block's instructions, such as the prologue.
    pub fn first_source(&self, block: Block) -> Source {
        self.block_insts(block).first().map_or(Source::default(), |first| first.source)
    }

    /// The values that a block's predecessors pass to it.
    pub fn phis(&self, block: Block) -> &[Operand] {
        self.block_insts(block)
            .first()
            .filter(|inst| inst.opcode == Opcode::Phis)
            .map_or(&[], |inst| self.operands(inst))
    }

    /// The value for [`MachineInst::clobbers`] that stands for these units.
    pub fn clobber_set(&mut self, units: Units) -> u8 {
        let index = self.clobber_sets.iter().position(|&known| known == units).unwrap_or_else(|| {
            self.clobber_sets.push(units);
            self.clobber_sets.len() - 1
        });
        u8::try_from(index).expect("a function has few kinds of call")
    }

    /// The units that an instruction destroys after it has read its operands, apart from its results.
    #[inline]
    pub fn clobbers(&self, inst: &MachineInst) -> Units {
        self.clobber_sets[inst.clobbers as usize]
    }

    /// After allocation: the units that the prologue must save.
    pub fn saved_units(&self) -> Units {
        self.clobber_sets.iter().fold(self.frame.written, |all, &clobbers| all | clobbers) & self.frame.preserved
    }

    /// Whether a statement of inline assembly has a register among its operands or clobbers.
    pub fn assembly_names(&self, register: PReg) -> bool {
        let insts = self.order.iter().flat_map(|&block| self.block_insts(block));
        let mut operands = insts.filter(|inst| inst.opcode == Opcode::Assembly).flat_map(|inst| self.operands(inst));
        !self.statements.is_empty() && operands.any(|operand| operand.assigned() == Some(register))
    }

    /// The blocks that an instruction may branch to.
    #[inline]
    pub fn targets<'a>(&'a self, inst: &'a MachineInst) -> &'a [Block] {
        match &inst.reference {
            Reference::Block(target) => std::slice::from_ref(target),
            Reference::Targets(table) => &self.tables[*table as usize].targets,
            _ => &[],
        }
    }

    /// A block may come more than once.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        let insts = self.block_insts(block);
        let branches = insts.iter().rev().take_while(|inst| inst.effects.contains(Effects::BRANCH)).count();
        let targets = insts[insts.len() - branches..].iter().flat_map(|inst| self.targets(inst));
        targets.copied().chain(self.blocks[block].handler.map(|handler| handler.block))
    }

    pub fn compute_cfg(&self, cfg: &mut Cfg) {
        let edges = self.order.iter().flat_map(|&block| self.successors(block).map(move |target| (block, target)));
        cfg.compute_from_edges(self.blocks.len(), self.order[0], edges);
    }
}
