//! Questions about a body that several passes ask. None of them changes anything.

pub mod address;
pub mod alias;
pub mod effects;
pub mod fold;
pub mod known;
pub mod shapes;
mod tbaa;

use std::sync::LazyLock;

use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::{Block, Body, Op, Symbol, Value};

/// The graph of a body and its dominators.
#[derive(Clone, Default)]
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
}

impl Flow {
    pub fn compute(&mut self, body: &Body) {
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
    }

    /// Whether a value is there on entry to a block.
    pub fn is_defined_above(&self, body: &Body, value: Value, block: Block) -> bool {
        let Some((inst, home)) = value.as_inst().and_then(|inst| Some((inst, body.block_of(inst)?))) else {
            return true;
        };
        home != block && !body[inst].op.is_terminator() && self.dominators.dominates(home, block)
    }
}

/// Whether a cycle closes at this block.
pub fn is_cycle_entry(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).iter().any(|&from| cfg.is_reachable(from) && cfg.rank(from) >= cfg.rank(block))
}

pub fn has_cycle(cfg: &Cfg) -> bool {
    cfg.reverse_postorder().iter().any(|&block| is_cycle_entry(cfg, block))
}

/// Whether the body handles exceptions as Windows does. Such blocks cannot be split, copied or added to freely.
pub fn has_funclets(body: &Body) -> bool {
    let is_funclet = |inst| matches!(body[inst].op, Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad);
    body.blocks().any(|block| body.first_non_phi(block).is_some_and(is_funclet))
}

pub fn is_pad(body: &Body, block: Block) -> bool {
    body.first_non_phi(block).is_some_and(|inst| body[inst].op.is_pad())
}

pub fn is_labelled(body: &Body, block: Block) -> bool {
    body.labels().iter().any(|label| label.1 == block)
}

/// The kinds of attachment that passes look at.
pub struct Kinds {
    pub tbaa: Symbol,
    pub range: Symbol,
    pub nonnull: Symbol,
    pub noundef: Symbol,
    pub align: Symbol,
    pub profile: Symbol,
    pub hints: Symbol,
    pub invariant: Symbol,
    /// Those that hold for one execution of their code, and so not for copies of it.
    pub uncopyable: [Symbol; 4],
}

pub static KINDS: LazyLock<Kinds> = LazyLock::new(|| Kinds {
    tbaa: Symbol::new("tbaa"),
    range: Symbol::new("range"),
    nonnull: Symbol::new("nonnull"),
    noundef: Symbol::new("noundef"),
    align: Symbol::new("align"),
    profile: Symbol::new("prof"),
    hints: Symbol::new("llvm.loop"),
    invariant: Symbol::new("invariant.load"),
    uncopyable: ["alias.scope", "noalias", "DIAssignID", "llvm.access.group"].map(Symbol::new),
});
