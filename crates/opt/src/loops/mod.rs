//! Loop passes, and the form that they share: a loop is entered from one block that leads nowhere else. The loops that a
//! pass asks for are also left to blocks that nothing else leads to. Where an edge cannot be split, a loop lacks that
//! form and is left alone.

mod counter;
mod deletion;
mod forwarding;
mod front;
mod hints;
mod idioms;
mod induction;
mod invariants;
mod partial;
mod promotion;
mod rotate;
mod unroll;
mod unswitch;
mod vectorize;
mod widen;

use std::cell::{OnceCell, RefCell, RefMut};

use irkit_ir::analysis::{Loop, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Module, Op, Value};
use irkit_platform::Costs;

use crate::analysis::alias::Aliases;
use crate::analysis::known::Knowledge;
use crate::analysis::shapes::Shapes;
use crate::analysis::warmth::find_cold_blocks;
use crate::analysis::{Flow, has_cycle, is_cycle_entry, is_pad};
use crate::edit::edges::{Blocks, Edges, MAX_EDGES, can_redirect, remove_unreachable};
use crate::edit::ssa::demote;
use crate::pass::Shared;
use crate::{Context, FunctionPass};

pub use deletion::delete;
pub use forwarding::forward;
pub use front::counted_loops;
pub use idioms::replace_idioms;
pub use invariants::hoist;
pub use partial::unroll_partly;
pub use promotion::sinking_loops;
pub use rotate::rotate;
pub use unroll::{UNROLL_THRESHOLD, has_constant_test, unroll};
pub use unswitch::unswitch;
pub use vectorize::vectorize;
pub use widen::widen;

/// A pass that walks each loop's blocks leaves alone the loops with more levels than this inside.
const MAX_HEIGHT: u32 = 10;

/// Works on the loops of a body, and returns how many things it changed.
pub type Transform = fn(&Context, &mut Body, &mut Nest) -> usize;

/// Finds the loops that are to get exits of their own.
pub type Choice = fn(&Module, &Body, &Nest) -> Vec<Loop>;

/// All whose blocks may be walked.
pub fn all_loops(_: &Module, _: &Body, nest: &Nest) -> Vec<Loop> {
    nest.up_to_height(MAX_HEIGHT)
}

#[derive(Clone)]
pub struct LoopPass {
    transform: Transform,
    /// How often it runs, as long as it finds something to do.
    rounds: usize,
    /// A quick test of whether a body is worth preparing.
    is_wanted: fn(&Body) -> bool,
    /// It changes no edge, so the next pass finds the loops prepared.
    keeps_graph: bool,
    needs_exits: Option<Choice>,
}

impl LoopPass {
    pub fn new(transform: Transform, rounds: usize) -> LoopPass {
        LoopPass { transform, rounds, is_wanted: |_| true, keeps_graph: false, needs_exits: None }
    }

    pub fn with_exits(self, choice: Choice) -> LoopPass {
        LoopPass { needs_exits: Some(choice), ..self }
    }

    pub fn keeping_graph(self) -> LoopPass {
        LoopPass { keeps_graph: true, ..self }
    }

    pub fn only_if(self, is_wanted: fn(&Body) -> bool) -> LoopPass {
        LoopPass { is_wanted, ..self }
    }
}

impl FunctionPass for LoopPass {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let has_funclets = context.has_funclets(body);
        let Shared { flow, promoter, nest, is_rough, machines, is_flow_current, .. } =
            &mut *context.shared.borrow_mut();
        let mut changed = false;
        std::mem::swap(flow, &mut nest.flow);
        for _ in 0..self.rounds {
            if changed || !(*is_flow_current && nest.flow.is_all_reachable) {
                changed |= remove_unreachable(body, &mut nest.flow);
            }
            if !has_cycle(&nest.flow.cfg) || has_funclets {
                break;
            }
            body.resolve_all();
            if !(self.is_wanted)(body) {
                break;
            }
            changed |= nest.prepare(body);
            if let Some(choice) = self.needs_exits {
                changed |= nest.split_exits(body, &choice(context.module, body, nest));
            }
            nest.aliases.reset(context);
            nest.costs = Some(machines.costs(context.module, context.attrs().function()));
            let count = (self.transform)(context, body, nest);
            promoter.restore(body, &mut nest.flow, &std::mem::take(&mut nest.slots));
            context.count("changes", count);
            changed |= std::mem::take(&mut nest.is_touched);
            if count == 0 {
                break;
            }
            (changed, *is_rough) = (true, true);
            nest.prepared.take_if(|_| !self.keeps_graph);
        }
        std::mem::swap(flow, &mut nest.flow);
        changed
    }
}

/// The loops of a body, as they were when a transform began.
#[derive(Default)]
pub struct Nest {
    flow: Flow,
    loops: Loops,
    edges: Edges,
    aliases: Aliases,
    knowledge: RefCell<Knowledge>,
    /// The version of the graph that `loops` and `edges` are of.
    prepared: Option<u64>,
    /// Temporary slots in the order of their making, which become SSA values after the transform.
    slots: Vec<Inst>,
    costs: Option<Costs>,
    /// The transform has changed the body, though not its graph, in preparing for what it then did not do.
    is_touched: bool,
}

impl Nest {
    fn costs(&self) -> Costs {
        self.costs.expect("they are set before a transform runs")
    }

    /// Says whether a block is cold. They are found at the first question, which many bodies never get.
    fn cold_test(&self, module: &Module) -> impl Fn(&Body, Block) -> bool {
        let found = OnceCell::new();
        move |body, block| {
            found.get_or_init(|| {
                let mut is_cold = Table::default();
                find_cold_blocks(module, body, &self.flow.cfg, &mut is_cold);
                is_cold
            })[block]
        }
    }

    /// With nothing remembered.
    fn knowledge(&self) -> RefMut<'_, Knowledge> {
        let mut knowledge = self.knowledge.borrow_mut();
        knowledge.forget();
        knowledge
    }

    /// Preheaders are made first, from the graph alone, so that the loops are found only once.
    fn prepare(&mut self, body: &mut Body) -> bool {
        if self.prepared == Some(self.flow.version) && self.loops.iter().all(|id| self.preheader(body, id).is_some()) {
            return false;
        }
        self.edges.compute(body, &self.flow.cfg);
        let changed = self.split_all(body, self.missing_preheaders(body));
        self.find_loops();
        changed
    }

    fn split_exits(&mut self, body: &mut Body, chosen: &[Loop]) -> bool {
        let changed = self.split_all(body, chosen.iter().flat_map(|&id| self.shared_exits(id)).collect());
        if changed {
            self.find_loops();
        }
        changed
    }

    fn find_loops(&mut self) {
        self.flow.update_dominators();
        self.loops.compute(&self.flow.cfg, &self.flow.dominators);
        self.prepared = Some(self.flow.version);
    }

    fn split_all(&mut self, body: &mut Body, mut wanted: Vec<(Blocks, Block)>) -> bool {
        wanted.retain(|(sources, block)| !is_pad(body, *block) && sources.iter().all(|&from| can_redirect(body, from)));
        wanted.iter().for_each(|(sources, block)| _ = self.edges.split(body, sources, *block));
        if !wanted.is_empty() {
            self.flow.update_graph(body);
        }
        !wanted.is_empty()
    }

    /// The edges into a loop's header from outside are those that go forward in reverse postorder.
    fn missing_preheaders(&self, body: &Body) -> Vec<(Blocks, Block)> {
        let cfg = &self.flow.cfg;
        let entries = |header: Block| {
            let outside = || cfg.predecessors(header).iter().copied().filter(|&from| cfg.rank(from) < cfg.rank(header));
            let is_missing = only(outside()).is_none_or(|from| !matches!(body[body.end(from)].op, Op::Br));
            is_missing.then(|| (distinct(outside()), header))
        };
        cfg.reverse_postorder()
            .iter()
            .copied()
            .filter(|&block| is_cycle_entry(cfg, block))
            .filter_map(entries)
            .collect()
    }

    /// The edges that leave a loop's own blocks for one that other edges lead to as well.
    fn shared_exits(&self, id: Loop) -> impl Iterator<Item = (Blocks, Block)> {
        let is_own = move |from: &Block| self.loops.innermost(*from) == Some(id);
        let targets = distinct(self.exits(id).filter(|exit| is_own(&exit.0)).map(|exit| exit.1));
        targets.into_iter().filter_map(move |block| {
            let sources = self.flow.cfg.predecessors(block);
            let is_shared = sources.len() <= MAX_EDGES && !sources.iter().all(is_own);
            is_shared.then(|| (distinct(sources.iter().copied().filter(is_own)), block))
        })
    }

    /// The sources of the edges into a loop's header that are, or are not, in the loop.
    fn header_sources(&self, id: Loop, inside: bool) -> impl Iterator<Item = Block> {
        let sources = self.flow.cfg.predecessors(self.loops.header(id)).iter().copied();
        sources.filter(move |&from| self.loops.contains(id, from) == inside)
    }

    fn preheader(&self, body: &Body, id: Loop) -> Option<Block> {
        only(self.header_sources(id, false)).filter(|&from| matches!(body[body.end(from)].op, Op::Br))
    }

    fn latch(&self, id: Loop) -> Option<Block> {
        only(self.header_sources(id, true))
    }

    /// The edges that leave a loop.
    fn exits(&self, id: Loop) -> impl Iterator<Item = (Block, Block)> {
        let edges = |&from: &Block| self.flow.cfg.successors(from).iter().map(move |&to| (from, to));
        self.loops.blocks(id).iter().flat_map(edges).filter(move |edge| !self.loops.contains(id, edge.1))
    }

    /// The loops with at most so many levels of loops inside, inner ones first.
    fn up_to_height(&self, limit: u32) -> Vec<Loop> {
        let mut heights: Table<Loop, u32> = Table::filled(self.loops.iter().len(), 0);
        for (id, parent) in self.loops.iter().filter_map(|id| Some((id, self.loops.parent(id)?))) {
            heights[parent] = heights[parent].max(heights[id] + 1);
        }
        self.loops.iter().filter(|&id| heights[id] <= limit).collect()
    }

    /// The loops without any cycle inside.
    fn innermost(&self) -> Vec<Loop> {
        let mut loops = self.up_to_height(0);
        loops.retain(|&id| !self.loops.blocks(id)[1..].iter().any(|&block| is_cycle_entry(&self.flow.cfg, block)));
        loops
    }

    fn is_invariant(&self, body: &Body, id: Loop, value: Value) -> bool {
        body.home(value)
            .is_none_or(|home| home.index() >= self.flow.cfg.block_bound() || !self.loops.contains(id, home))
    }

    fn insts(&self, body: &Body, id: Loop) -> Vec<Inst> {
        self.loops.blocks(id).iter().flat_map(|&block| body.insts(block)).collect()
    }

    /// Gets loops, of which none holds another, ready to be copied.
    fn isolate(&mut self, module: &Module, body: &mut Body, chosen: impl ExactSizeIterator<Item = Loop>) {
        if chosen.len() > 0 {
            let mut regions = Table::filled(body.block_bound(), None);
            chosen
                .zip(0..)
                .for_each(|(id, number)| self.loops.blocks(id).iter().for_each(|&it| regions[it] = Some(number)));
            self.slots = demote(module, body, &regions);
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn distinct(blocks: impl Iterator<Item = Block>) -> Blocks {
    let mut blocks: Blocks = blocks.collect();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
}
