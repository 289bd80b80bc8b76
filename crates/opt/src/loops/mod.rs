//! Loop passes, and the form that they share: a loop is entered from one block that leads nowhere else, and left to
//! blocks that nothing else leads to. Where an edge cannot be split, a loop lacks that form and is left alone.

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

use irkit_ir::analysis::{Loop, Loops};
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Module, Op, Value};
use irkit_platform::Costs;

use crate::analysis::alias::Aliases;
use crate::analysis::shapes::Shapes;
use crate::analysis::warmth::find_cold_blocks;
use crate::analysis::{Flow, has_cycle, has_funclets, is_cycle_entry, is_pad};
use crate::edit::edges::{Blocks, Edges, MAX_EDGES, can_redirect, remove_unreachable};
use crate::edit::ssa::demote;
use crate::pass::Shared;
use crate::{Context, FunctionPass};

pub use deletion::delete;
pub use forwarding::forward;
pub use idioms::replace_idioms;
pub use invariants::hoist;
pub use partial::unroll_partly;
pub use rotate::rotate;
pub use unroll::{UNROLL_THRESHOLD, has_constant_test, unroll};
pub use unswitch::unswitch;
pub use vectorize::vectorize;
pub use widen::widen;

/// A pass that walks each loop's blocks leaves alone the loops with more levels than this inside.
const MAX_HEIGHT: u32 = 10;

/// Works on the loops of a body, and returns how many things it changed.
pub type Transform = fn(&Context, &mut Body, &mut Nest) -> usize;

#[derive(Clone)]
pub struct LoopPass {
    transform: Transform,
    /// How often it runs, as long as it finds something to do.
    rounds: usize,
    /// A quick test of whether a body is worth preparing.
    is_wanted: fn(&Body) -> bool,
    /// It changes no edge, so the next pass finds the loops prepared.
    keeps_graph: bool,
}

impl LoopPass {
    pub fn new(transform: Transform, rounds: usize) -> LoopPass {
        LoopPass { transform, rounds, is_wanted: |_| true, keeps_graph: false }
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
        let Shared { flow, promoter, nest, is_rough, machines, is_flow_current, .. } =
            &mut *context.shared.borrow_mut();
        let mut changed = false;
        std::mem::swap(flow, &mut nest.flow);
        for _ in 0..self.rounds {
            if changed || !(*is_flow_current && nest.flow.is_all_reachable) {
                changed |= remove_unreachable(body, &mut nest.flow);
            }
            if !has_cycle(&nest.flow.cfg) || has_funclets(body) {
                break;
            }
            body.resolve_all();
            if !(self.is_wanted)(body) {
                break;
            }
            changed |= nest.prepare(body);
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

    fn cold_blocks(&self, module: &Module, body: &Body) -> Table<Block, bool> {
        let mut is_cold = Table::default();
        find_cold_blocks(module, body, &self.flow.cfg, &mut is_cold);
        is_cold
    }

    fn prepare(&mut self, body: &mut Body) -> bool {
        if self.prepared == Some(self.flow.version) && self.loops.iter().all(|id| self.preheader(body, id).is_some()) {
            return false;
        }
        self.flow.update_dominators();
        self.loops.compute(&self.flow.cfg, &self.flow.dominators);
        self.edges.compute(body);
        let changed = self.split_all(body, self.missing_preheaders(body)) | self.split_all(body, self.shared_exits());
        self.prepared = Some(self.flow.version);
        changed
    }

    fn split_all(&mut self, body: &mut Body, mut wanted: Vec<(Blocks, Block)>) -> bool {
        wanted.retain(|(sources, block)| !is_pad(body, *block) && sources.iter().all(|&from| can_redirect(body, from)));
        wanted.iter().for_each(|(sources, block)| _ = self.edges.split(body, sources, *block));
        if !wanted.is_empty() {
            self.flow.update_graph(body);
            self.flow.update_dominators();
            self.loops.compute(&self.flow.cfg, &self.flow.dominators);
        }
        !wanted.is_empty()
    }

    fn missing_preheaders(&self, body: &Body) -> Vec<(Blocks, Block)> {
        let entries = |id: Loop| {
            let header = self.loops.header(id);
            (self.edges.distinct(header).into_iter().filter(|&from| !self.loops.contains(id, from)).collect(), header)
        };
        self.loops.iter().filter(|&id| self.preheader(body, id).is_none()).map(entries).collect()
    }

    /// The edges that leave one loop for a block that other edges lead to as well.
    fn shared_exits(&self) -> Vec<(Blocks, Block)> {
        let mut wanted: Vec<(Blocks, Block)> = Vec::new();
        for &block in self.flow.cfg.reverse_postorder() {
            let (sources, first) = (self.flow.cfg.predecessors(block), wanted.len());
            let is_alike = |&from: &Block| self.loops.innermost(from) == self.loops.innermost(sources[0]);
            if sources.len() > MAX_EDGES || sources.iter().all(is_alike) {
                continue;
            }
            for from in self.edges.distinct(block) {
                let Some(id) = self.loops.innermost(from).filter(|&id| !self.loops.contains(id, block)) else {
                    continue;
                };
                match wanted[first..].iter_mut().find(|group| self.loops.innermost(group.0[0]) == Some(id)) {
                    Some(group) => group.0.push(from),
                    None => wanted.push((Blocks::from_slice(&[from]), block)),
                }
            }
        }
        wanted
    }

    /// The sources of the edges into a loop's header that are, or are not, in the loop.
    fn header_sources(&self, id: Loop, inside: bool) -> impl Iterator<Item = Block> {
        let sources = self.flow.cfg.predecessors(self.loops.header(id)).iter().copied();
        sources.filter(move |&from| self.loops.contains(id, from) == inside)
    }

    fn preheader(&self, body: &Body, id: Loop) -> Option<Block> {
        only(self.header_sources(id, false)).filter(|&from| body[body.end(from)].op == Op::Br)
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
