//! `inline`: walks the call graph from its leaves, inlining bodies that are finished and simplifying the result.
//!
//! A function's layer is above those of all that it calls, leaving aside the calls that close a cycle. The functions of
//! one layer are worked on in parallel, and what is inferred of them is written down before the next.

mod attributes;
mod cost;
mod locations;
mod splice;
mod unwinding;

use std::sync::Arc;

use irkit_ir::entity::Table;
use irkit_ir::{Body, GlobalId, Inst, Module, Op};

use crate::analysis::has_funclets;
use crate::edit::copy::Importer;
use crate::globals::count_references;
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
        let (references, mut changed) = (count_references(module), false);
        manager.summaries = Arc::new(Table::filled(module.global_bound(), None));
        for layer in layers(module) {
            let lent: Vec<GlobalId> = layer
                .iter()
                .copied()
                .filter(|&id| lend_personality(module, &manager.summaries, id).is_some())
                .collect();
            changed |= manager.run_on_functions(&self.pipeline, module, &layer)?;
            for id in lent.into_iter().filter(|&id| !module.body(id).is_some_and(cost::has_pads)).collect::<Vec<_>>() {
                module.function_mut(id).personality = None;
            }
            let summaries = Arc::make_mut(&mut manager.summaries);
            for id in layer {
                changed |= self.infers && attributes::infer(module, id);
                summaries[id] = cost::summarize(module, id, references[id]);
            }
        }
        manager.summaries = Arc::default();
        Ok(changed)
    }
}

/// Gives a function without a personality that of a callee with landing pads, which it needs to take that callee in.
fn lend_personality(module: &mut Module, summaries: &Summaries, id: GlobalId) -> Option<()> {
    let body = module.body(id).filter(|_| module.function(id).personality.is_none())?;
    let mut callees = body.all_insts().filter_map(|inst| module.constants.as_global(body.call(inst)?.callee));
    let lender = callees.find(|&callee| summaries[callee].is_some_and(|summary| summary.has_pads))?;
    drop(callees);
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
    importer: Importer,
}

impl InlineCalls {
    pub fn new(appetite: Appetite) -> InlineCalls {
        InlineCalls { appetite, importer: Importer::default() }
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
        let mut count = 0;
        // From the end, so that splitting a block moves each instruction once.
        for &call in calls.iter().rev() {
            body.resolve_operands(call);
            let appetite = if body.inst_bound() < MAX_CALLER { self.appetite } else { Appetite::OnlyRequired };
            if let Some(callee) = cost::choose(context, body, call, appetite) {
                splice::splice(context.module, body, call, callee, &mut self.importer);
                count += 1;
            }
        }
        context.count("calls inlined", count);
        count > 0
    }
}
