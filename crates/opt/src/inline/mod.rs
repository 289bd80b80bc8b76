//! `inline`: walks the call graph from its leaves, inlining bodies that are finished and simplifying the result.
//!
//! A function's layer is above those of all that it calls, leaving aside the calls that close a cycle. The functions of
//! one layer are worked on in parallel, and what is inferred of them is written down before the next.

mod attributes;
mod cost;
mod inheritance;
mod locations;
mod splice;
mod unwinding;

use std::sync::Arc;

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, Body, GlobalId, Inst, Module, Op};
use rustc_hash::FxHashSet;

use crate::analysis::has_funclets;
use crate::globals::{count_references, remove_globals};
use crate::{Context, Error, FunctionPass, Manager, ModulePass, Pipeline};

pub use attributes::InferAttributes;
pub use cost::{Appetite, THRESHOLD};

/// What callers need to know of each function that is finished and can be inlined.
pub type Summaries = Table<GlobalId, Option<cost::Summary>>;

/// A caller that has grown to this many instructions takes only what must be inlined.
const MAX_CALLER: usize = 60_000;

pub struct Inline {
    /// What each function goes through, starting with `inline-calls`.
    pub pipeline: Pipeline,
    pub infers: bool,
}

impl ModulePass for Inline {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        manager.summaries = Arc::new(Table::filled(module.global_bound(), None));
        let (references, depths) = (count_references(module), Table::filled(module.global_bound(), 0));
        let mut walk = Walk { pass: self, references, depths, consumed: Vec::new(), has_pads: false };
        let mut changed = false;
        for layer in layers(module) {
            changed |= walk.finish(manager, module, &layer)?;
        }
        // A call that closes a cycle found its callee unfinished, and only now can get what it requires.
        let is_required = |id: GlobalId| module.function(id).attrs.function().has(AttrKind::AlwaysInline);
        let late: FxHashSet<GlobalId> =
            module.defined_functions().filter(|&id| manager.summaries[id].is_some() && is_required(id)).collect();
        let waits = |&id: &GlobalId| !late.is_empty() && called(module, id).any(|callee| late.contains(&callee));
        let waiting: Vec<GlobalId> = module.defined_functions().filter(waits).collect();
        if !waiting.is_empty() {
            // Such calls may have been copied since they were counted.
            walk.references.values_mut().fill(u32::MAX);
            let summaries = Arc::make_mut(&mut manager.summaries).values_mut().iter_mut().flatten();
            summaries.for_each(|summary| summary.has_one_use = false);
        }
        for id in waiting {
            changed |= walk.finish(manager, module, &[id])?;
        }
        remove_globals(module, &walk.consumed);
        manager.summaries = Arc::default();
        Ok(changed)
    }
}

struct Walk<'a> {
    pass: &'a Inline,
    references: Table<GlobalId, u32>,
    /// The longest chain of calls that was inlined into each function.
    depths: Table<GlobalId, u32>,
    /// The functions whose only call was inlined. Their bodies are gone already.
    consumed: Vec<GlobalId>,
    /// Whether any function that can be inlined has landing pads.
    has_pads: bool,
}

impl Walk<'_> {
    /// Works on functions of which none takes in another.
    fn finish(&mut self, manager: &mut Manager, module: &mut Module, layer: &[GlobalId]) -> Result<bool, Error> {
        let borrows = |&id: &GlobalId| self.has_pads && lend_personality(module, &manager.summaries, id).is_some();
        let borrowers: Vec<GlobalId> = layer.iter().copied().filter(borrows).collect();
        let mut changed = manager.run_on_functions(&self.pass.pipeline, module, layer)?;
        for id in borrowers {
            if !module.body(id).is_some_and(cost::has_pads) {
                module.function_mut(id).personality = None;
            }
        }
        let inlined = manager.take_inlined();
        let summaries = Arc::make_mut(&mut manager.summaries);
        for (caller, callee) in inlined {
            let [own, given] = [caller, callee].map(|id| module.function(id).attrs);
            let may_spin = || module.body(callee).is_none_or(|body| attributes::may_spin(module, body));
            let merged = inheritance::inherit(own.function(), given.function(), may_spin);
            if merged != own.function() {
                module.function_mut(caller).attrs = own.with_function(merged);
            }
            self.depths[caller] = self.depths[caller].max(self.depths[callee] + 1);
            if summaries[callee].take_if(|summary| summary.has_one_use).is_some() {
                module.take_body(callee);
                self.consumed.push(callee);
            }
        }
        for &id in layer {
            changed |= self.pass.infers && attributes::infer(module, id);
            summaries[id] = cost::summarize(module, id, self.references[id], self.depths[id]);
            self.has_pads |= summaries[id].is_some_and(|summary| summary.has_pads);
        }
        Ok(changed)
    }
}

/// The globals that a function calls directly.
fn called(module: &Module, id: GlobalId) -> impl Iterator<Item = GlobalId> {
    let calls = module.body(id).into_iter().flat_map(|body| body.all_insts().filter_map(|inst| body.call(inst)));
    calls.filter_map(|call| module.constants.as_global(call.callee))
}

/// Gives a function without a personality that of a callee with landing pads, which it needs to take that callee in.
fn lend_personality(module: &mut Module, summaries: &Summaries, id: GlobalId) -> Option<()> {
    let has_pads = |&callee: &GlobalId| summaries[callee].is_some_and(|summary| summary.has_pads);
    let lender = module.function(id).personality.is_none().then(|| called(module, id).find(has_pads))??;
    module.function_mut(id).personality = module.function(lender).personality;
    Some(())
}

/// The defined functions, each in a later layer than those that it names, other than over an edge that closes a cycle.
fn layers(module: &Module) -> Vec<Vec<GlobalId>> {
    let callees = |id: GlobalId| -> Vec<GlobalId> {
        let Some(body) = module.body(id) else { return Vec::new() };
        let operands =
            body.all_insts().filter(|&inst| body[inst].op.call_site().is_some()).flat_map(|it| body.operands(it));
        operands
            .filter_map(|&value| module.constants.as_global(value))
            .filter(|&it| module.body(it).is_some())
            .collect()
    };
    let mut is_seen: Table<GlobalId, bool> = Table::filled(module.global_bound(), false);
    let mut heights: Table<GlobalId, usize> = Table::filled(module.global_bound(), 0);
    let (mut layers, mut stack) = (Vec::<Vec<GlobalId>>::new(), Vec::new());
    // Starting at the largest functions makes it their calls that close cycles, and those are seldom inlined.
    let mut roots: Vec<GlobalId> = module.defined_functions().collect();
    roots.sort_by_key(|&id| std::cmp::Reverse(module.body(id).map_or(0, Body::inst_bound)));
    for root in roots {
        if !std::mem::replace(&mut is_seen[root], true) {
            stack.push((root, callees(root), 0));
        }
        while let Some((id, named, next)) = stack.last_mut() {
            if let Some(&callee) = named.get(*next) {
                *next += 1;
                if !std::mem::replace(&mut is_seen[callee], true) {
                    stack.push((callee, callees(callee), 0));
                }
                continue;
            }
            let layer = named.iter().map(|&callee| heights[callee]).max().unwrap_or(0);
            heights[*id] = layer + 1;
            layers.resize_with(layers.len().max(layer + 1), Vec::new);
            layers[layer].push(*id);
            stack.pop();
        }
    }
    layers
}

/// The step of `inline` that works on one caller.
#[derive(Clone)]
pub struct InlineCalls {
    appetite: Appetite,
}

impl InlineCalls {
    pub fn new(appetite: Appetite) -> InlineCalls {
        InlineCalls { appetite }
    }
}

impl FunctionPass for InlineCalls {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let is_call = |&inst: &Inst| matches!(body[inst].op, Op::Call(_) | Op::Invoke(_));
        let calls: Vec<Inst> =
            body.all_insts().filter(is_call).filter(|&it| cost::callee(context, body, it).is_some()).collect();
        if calls.is_empty() || has_funclets(body) {
            return false;
        }
        let (mut count, mut handlers, mut frame) = (0, Default::default(), cost::FrameBudget::new(context, body));
        // From the end, so that splitting a block moves each instruction once.
        for &call in calls.iter().rev() {
            body.resolve_operands(call);
            let appetite = if body.inst_bound() < MAX_CALLER { self.appetite } else { Appetite::OnlyRequired };
            if let Some(callee) = cost::choose(context, body, call, appetite, &mut frame) {
                splice::splice(
                    context.module,
                    body,
                    call,
                    callee,
                    &mut context.shared.borrow_mut().importer,
                    &mut handlers,
                );
                context.report.inlined.push((context.function, callee));
                count += 1;
            }
        }
        context.count("calls inlined", count);
        count > 0
    }
}
