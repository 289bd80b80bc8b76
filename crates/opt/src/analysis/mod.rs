//! Questions about a body that several passes ask. None of them changes anything.

pub mod address;
pub mod alias;
pub mod allocation;
pub mod effects;
pub mod escapes;
pub mod fold;
pub mod known;
pub mod machines;
pub mod prices;
pub mod scopes;
pub mod shapes;
mod tbaa;
pub mod warmth;

use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::recycling::Lasting;
use irkit_ir::{Block, Body, Global, Linkage, Module, Op, Symbol, Value};
use rustc_hash::FxHashSet;

use shapes::Shapes;

/// The graph of a body and its dominators. Most passes find the graph as the pass before left it, so these are only
/// computed again if an edge differs.
#[derive(Clone, Default)]
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    /// Counts the graphs that this has had.
    pub version: u64,
    has_dominators: bool,
    edges: Vec<(Block, Block)>,
    earlier_edges: Vec<(Block, Block)>,
    /// The body has no block that its entry does not lead to.
    pub is_all_reachable: bool,
}

impl Flow {
    /// Brings only the graph up to date.
    pub fn update_graph(&mut self, body: &Body) {
        std::mem::swap(&mut self.edges, &mut self.earlier_edges);
        self.edges.clear();
        let mut count = 0;
        for block in body.blocks() {
            count += 1;
            for operand in body.operands(body.end(block)) {
                if let Some(to) = operand.as_block() {
                    self.edges.push((block, to));
                }
            }
        }
        let is_same = self.cfg.block_bound() == body.block_bound()
            && self.cfg.reverse_postorder()[0] == body.entry()
            && self.edges == self.earlier_edges;
        if !is_same {
            self.cfg.compute_from_edges(body.block_bound(), body.entry(), self.edges.iter().copied());
            (self.version, self.has_dominators) = (self.version + 1, false);
        }
        self.is_all_reachable = count == self.cfg.reverse_postorder().len();
    }

    /// Brings the dominators up to date with the graph.
    pub fn update_dominators(&mut self) {
        if !std::mem::replace(&mut self.has_dominators, true) {
            self.dominators.compute(&self.cfg);
        }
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

/// Whether the program may end up with a definition that means something else than this one.
pub fn is_interposable(module: &Module, global: &Global) -> bool {
    let is_allowed = || module.metadata.module_flag("SemanticInterposition")?.as_constant();
    global.linkage.is_interposable()
        || !global.is_dso_local() && is_allowed().is_some_and(|flag| !module.constants.is_zero(flag))
}

/// Whether what a function's body shows holds for its callers. Another copy may have been optimized less, and do more.
pub fn is_exact(module: &Module, global: &Global) -> bool {
    !global.linkage.is_weak() && global.linkage != Linkage::AvailableExternally && !is_interposable(module, global)
}

/// The blocks whose address is taken.
pub struct Labelled(FxHashSet<Block>);

impl Labelled {
    pub fn new(body: &Body) -> Labelled {
        Labelled(body.labels().iter().map(|label| label.1).collect())
    }

    pub fn has(&self, block: Block) -> bool {
        self.0.contains(&block)
    }
}

/// The kinds of attachment that passes look at.
pub struct Kinds {
    pub tbaa: Symbol,
    pub range: Symbol,
    pub nonnull: Symbol,
    pub noundef: Symbol,
    pub align: Symbol,
    pub accuracy: Symbol,
    pub profile: Symbol,
    pub hints: Symbol,
    pub invariant: Symbol,
    /// `alias.scope`
    pub scopes: Symbol,
    /// `noalias`
    pub avoided: Symbol,
    /// See [`crate::edit::reinterpret_as_pointer`].
    pub reinterpreted: Symbol,
    /// Those that hold for one execution of their code, and so not for copies of it.
    pub uncopyable: [Symbol; 4],
}

pub static KINDS: Lasting<Kinds> = Lasting::new(|| Kinds {
    tbaa: Symbol::new("tbaa"),
    range: Symbol::new("range"),
    nonnull: Symbol::new("nonnull"),
    noundef: Symbol::new("noundef"),
    align: Symbol::new("align"),
    accuracy: Symbol::new("fpmath"),
    profile: Symbol::new("prof"),
    hints: Symbol::new("llvm.loop"),
    invariant: Symbol::new("invariant.load"),
    scopes: Symbol::new("alias.scope"),
    avoided: Symbol::new("noalias"),
    reinterpreted: Symbol::new("irkit.reinterpreted"),
    uncopyable: ["alias.scope", "noalias", "DIAssignID", "llvm.access.group"].map(Symbol::new),
});
