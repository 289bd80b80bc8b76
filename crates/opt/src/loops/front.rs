//! A faster loop in front of a counted one, which does several rounds at a time. The original does the rest.
//!
//! ```text
//! preheader -> faster loop -> middle -> rest -> original loop -> exit
//!         \                       \----/-----------------------/   (if no round is left)
//!          \--------------------------/   (too short, or not safe)
//! ```
//!
//! The faster loop does only rounds in which every test passes, so it needs none of them. If the one test is at the
//! bottom, it may do the last round too.

use irkit_ir::analysis::Loop;
use irkit_ir::{BinaryOp, Block, Body, Builder, Inst, Intrinsic, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Nest;
use super::counter::Counter;
use super::induction::Simple;
use crate::analysis::shapes::Shapes;
use crate::analysis::{KINDS, effects};
use crate::edit::edges::{phis, value_from};
use crate::edit::{call_overloaded, index_type, set_weights};

/// The original goes round about so many more times once it is entered.
const REST_ODDS: i64 = 2;

/// The tests of a loop that counts.
pub struct Counting {
    pub counters: Vec<Counter>,
    /// Where the loop goes after its last round, if the faster one may do that.
    pub exit: Option<Block>,
}

impl Counting {
    pub fn new(body: &Body, simple: Simple) -> Option<Counting> {
        let counters: Vec<Counter> =
            simple.exiting().map(|block| simple.counter_at(body, block)).collect::<Option<_>>()?;
        let fits = |counter: &Counter| {
            body.type_of(counter.induction.start).int_bits() <= index_type(simple.module, Type::PTR).int_bits()
        };
        let is_whole =
            simple.exact_counter(body).is_some_and(|counter| counter.block == simple.latch && fits(&counter));
        let exit = simple.nest.exits(simple.id).next()?.1;
        Some(Counting {
            counters,
            exit: Some(exit).filter(|&exit| is_whole && simple.nest.flow.cfg.predecessors(exit).len() == 1),
        })
    }

    /// Computes the most rounds that the faster loop may do, as an index.
    pub fn available(&self, simple: Simple, builder: &mut Builder) -> Value {
        let (module, index) = (simple.module, index_type(simple.module, Type::PTR));
        let mut least = None;
        for counter in &self.counters {
            let repeats = counter.repeats(module, builder);
            let repeats = builder.resize(repeats, index, false);
            least = Some(
                least.map_or(repeats, |other| call_overloaded(module, builder, Intrinsic::Umin, &[other, repeats])),
            );
        }
        builder.binary_int(BinaryOp::Add, least.expect("a loop that counts has a test"), self.exit.is_some().into())
    }
}

/// The loops whose last round a faster one could do.
pub fn counted_loops(module: &Module, body: &Body, nest: &Nest) -> Vec<Loop> {
    let is_counted = |simple: Simple| simple.exact_counter(body).is_some_and(|counter| counter.block == simple.latch);
    let has_calls = |id| {
        let mut insts = nest.loops.blocks(id).iter().flat_map(|&block| body.insts(block));
        insts.any(|inst| !effects::continues(module, body, inst))
    };
    let mut loops = nest.innermost();
    loops.retain(|&id| Simple::new(module, body, nest, id).is_some_and(is_counted) && !has_calls(id));
    loops
}

/// A faster loop, and what follows it, neither of which is joined to anything yet.
pub struct Front {
    /// The preheader is to lead to the first block. The last one goes round or to `middle`.
    pub faster: Vec<Block>,
    pub middle: Block,
    pub is_entered: Value,
    /// A second test, which the first block computes. That block is left open, to go on to the second or to the original.
    pub is_safe: Option<Value>,
    /// The original's exit, and whether no round is left.
    pub shortcut: Option<(Block, Value)>,
    /// What each phi of the original's header goes on with.
    pub resumed: Vec<Value>,
    /// What each phi of the exit gets, if there is a shortcut.
    pub results: Vec<Value>,
}

impl Front {
    pub fn attach(self, body: &mut Body, simple: Simple) {
        let Front { faster, middle, is_entered, is_safe, shortcut, resumed, results } = self;
        let rest = body.add_block_after(simple.preheader);
        [middle].iter().chain(faster.iter().rev()).for_each(|&block| body.place_block(block, Some(simple.preheader)));
        body.redefine(body.end(simple.preheader), Op::CondBr, &[is_entered, faster[0].into(), rest.into()]);

        let (end, location) = (body.end(simple.latch), body[body.end(simple.latch)].location);
        if body[end].op == Op::CondBr && body.attachment(end, KINDS.profile).is_none() {
            let weights = [1, 2].map(|at| if body.target(end, at) == simple.header { REST_ODDS } else { 1 });
            set_weights(simple.module, body, end, &[], &weights);
        }
        let mut builder = Builder { location, ..Builder::at_end(body, middle) };
        match shortcut {
            Some((exit, is_done)) => {
                builder.cond_br(is_done, exit, rest);
                phis(builder.body, exit)
                    .into_iter()
                    .zip(results)
                    .for_each(|(phi, value)| builder.body.add_incoming(phi, value, middle));
            }
            None => _ = builder.br(rest),
        }
        if let Some(is_safe) = is_safe {
            builder.switch_to(faster[0]);
            builder.cond_br(is_safe, faster[1], rest);
        }
        builder.switch_to(rest);
        for (phi, value) in phis(builder.body, simple.header).into_iter().zip(resumed) {
            let start = value_from(builder.body, phi, simple.preheader);
            let merged = builder.phi(builder.type_of(value), &[(start, simple.preheader), (value, middle)]);
            is_safe.inspect(|_| builder.body.add_incoming(merged, start, faster[0]));
            builder.body.retain_incoming(phi, |_, from| from != simple.preheader);
            builder.body.add_incoming(phi, merged.into(), rest);
        }
        builder.br(simple.header);
        crate::edit::variables::forget(body, simple.blocks(), &faster[..1]);
    }
}

/// Leads the values that leave these loops through phis in their exits, which only their latches lead to.
pub fn close(body: &mut Body, nest: &Nest, exits: &FxHashMap<Loop, Block>) {
    let mut crossings = Vec::new();
    for block in body.blocks().take_while(|_| !exits.is_empty()) {
        for user in body.insts(block) {
            for (index, &operand) in body.operands(user).iter().enumerate() {
                let Some(id) = body.home(operand).and_then(|home| nest.loops.innermost(home)) else { continue };
                let place = if matches!(body[user].op, Op::Phi) { body.target(user, index + 1) } else { block };
                crossings.extend(
                    exits.get(&id).filter(|_| !nest.loops.contains(id, place)).map(|&exit| (user, index, exit)),
                );
            }
        }
    }
    let mut made: FxHashMap<Value, Inst> = FxHashMap::default();
    for (user, index, exit) in crossings {
        let (value, from) = (body.operand(user, index), nest.flow.cfg.predecessors(exit)[0]);
        let phi = *made.entry(value).or_insert_with(|| {
            let (position, ty) = (body.start_of(exit), body.type_of(value));
            Builder { body, position, location: None }.phi(ty, &[(value, from)])
        });
        body.operands_mut(user)[index] = phi.into();
    }
}
