//! `inline`: walks the call graph from its leaves, inlining bodies that are finished and simplifying the result.
//!
//! A function's layer is above those of all that it calls, leaving aside the calls that close a cycle. The functions of
//! one layer are worked on in parallel, and what is inferred of them is written down before the next.

mod attributes;
mod calls;
mod cost;
mod estimate;
mod inheritance;
mod layers;
mod locations;
mod scopes;
mod splice;
mod unwinding;

use std::sync::Arc;

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrSet, GlobalId, GlobalKind, Module};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::globals::{remove_globals, visit_named};
use crate::{Error, Manager, ModulePass, Pipeline};
pub use attributes::InferAttributes;
pub use calls::{Appetite, InlineCalls, THRESHOLD};
use layers::layers;

/// What callers need to know of other functions.
#[derive(Clone, Default)]
pub struct Summaries {
    /// For each function that is finished and can be inlined.
    of: Table<GlobalId, Option<cost::Summary>>,
    is_finished: Table<GlobalId, bool>,
    /// Some call named it at the start.
    is_called: Table<GlobalId, bool>,
    /// How often each function is named, as of the last layer.
    references: Table<GlobalId, u32>,
}

impl Summaries {
    fn has_one_use(&self, module: &Module, id: GlobalId) -> bool {
        self.references[id] == 1 && module[id].linkage.is_local()
    }
}

pub struct Inline {
    /// What each function goes through, starting with `inline-calls`.
    pub pipeline: Pipeline,
    pub infers: bool,
}

impl ModulePass for Inline {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        let bound = module.global_bound();
        let named = all_named(module);
        let mut references = Table::filled(bound, 0);
        named.values().iter().flatten().for_each(|it| references[it.0] += 1);
        for value in module.globals().flat_map(|(_, global)| global.operands()) {
            module.constants.visit_globals(value, &mut |id| references[id] += 1);
        }
        let (of, is_finished) = (Table::filled(bound, None), Table::filled(bound, false));
        let mut is_called = Table::filled(bound, false);
        named.values().iter().flatten().for_each(|it| is_called[it.0] |= it.1);
        manager.summaries = Arc::new(Summaries { of, is_finished, is_called, references });
        let (layers, depths, summarizer) = (layers(module, &named), Table::filled(bound, 0), Default::default());
        let mut walk = Walk {
            pass: self,
            named,
            depths,
            summarizer,
            heirs: FxHashMap::default(),
            consumed: Vec::new(),
            has_pads: false,
        };
        let mut changed = false;
        for layer in layers {
            changed |= walk.finish(manager, module, &layer)?;
        }
        // A call that closes a cycle found its callee unfinished, and only now can get what it requires.
        let is_required = |id: GlobalId| module.function(id).attrs.function().has(AttrKind::AlwaysInline);
        let late: FxHashSet<GlobalId> =
            module.defined_functions().filter(|&id| manager.summaries.of[id].is_some() && is_required(id)).collect();
        let waits = |&id: &GlobalId| walk.named[id].iter().any(|it| it.1 && late.contains(&it.0));
        for id in module.defined_functions().filter(waits).collect::<Vec<_>>() {
            changed |= walk.finish(manager, module, &[id])?;
        }
        remove_globals(module, &walk.consumed);
        manager.summaries = Arc::default();
        Ok(changed)
    }
}

struct Walk<'a> {
    pass: &'a Inline,
    named: Table<GlobalId, Named>,
    summarizer: cost::Summarizer,
    /// The attributes of a caller with a callee in it, for those of each.
    heirs: FxHashMap<(AttrSet, AttrSet), AttrSet>,
    /// The longest chain of calls that was inlined into each function.
    depths: Table<GlobalId, u32>,
    /// The functions whose last call was inlined. Their bodies are gone already.
    consumed: Vec<GlobalId>,
    /// Whether any function that can be inlined has landing pads.
    has_pads: bool,
}

impl Walk<'_> {
    /// Works on functions of which none takes in another.
    fn finish(&mut self, manager: &mut Manager, module: &mut Module, layer: &[GlobalId]) -> Result<bool, Error> {
        let borrows = |&id: &GlobalId| {
            self.has_pads && lend_personality(module, &manager.summaries, &self.named[id], id).is_some()
        };
        let borrowers: Vec<GlobalId> = layer.iter().copied().filter(borrows).collect();
        let mut changed = manager.run_on_functions(&self.pass.pipeline, module, layer)?;
        for id in borrowers {
            if !module.body(id).is_some_and(cost::has_pads) {
                module.function_mut(id).personality = None;
            }
        }
        let mut inlined = manager.take_inlined();
        inlined.dedup();
        let summaries = Arc::make_mut(&mut manager.summaries);
        for &(caller, callee) in &inlined {
            let [own, given] = [caller, callee].map(|id| module.function(id).attrs);
            let may_spin = || module.body(callee).is_none_or(|body| attributes::may_spin(module, body));
            let pair = (own.function(), given.function());
            let merged = *self.heirs.entry(pair).or_insert_with(|| inheritance::inherit(pair.0, pair.1));
            let may_stall = merged.has(AttrKind::MustProgress)
                && !pair.1.has(AttrKind::MustProgress)
                && !pair.1.has(AttrKind::WillReturn)
                && may_spin();
            let merged = if may_stall { merged.without(AttrKind::MustProgress) } else { merged };
            if merged != own.function() {
                module.function_mut(caller).attrs = own.with_function(merged);
            }
            self.depths[caller] = self.depths[caller].max(self.depths[callee] + 1);
        }
        for &id in layer {
            changed |= self.pass.infers && attributes::infer(module, id);
            summaries.of[id] = self.summarizer.summarize(module, id, self.depths[id]);
            summaries.is_finished[id] = true;
            self.has_pads |= summaries.of[id].as_ref().is_some_and(|summary| summary.has_pads);
            self.recount(module, summaries, id);
        }
        for (_, id) in inlined {
            let is_spare =
                summaries.references[id] == 0 && module[id].linkage.is_local() && module[id].comdat.is_none();
            if summaries.of[id].take_if(|_| is_spare).is_some() {
                module.take_body(id);
                self.recount(module, summaries, id);
                self.consumed.push(id);
            }
        }
        Ok(changed)
    }

    fn recount(&mut self, module: &Module, summaries: &mut Summaries, id: GlobalId) {
        let named = &mut self.named[id];
        named.drain(..).for_each(|it| summaries.references[it.0] -= 1);
        find_named(module, id, named);
        named.iter().for_each(|it| summaries.references[it.0] += 1);
    }
}

/// The defined functions and the constant variables that a body names, once for each time, and whether it is a function
/// in a call.
type Named = Vec<(GlobalId, bool)>;

fn find_named(module: &Module, id: GlobalId, named: &mut Named) {
    let Some(body) = module.body(id) else { return };
    for inst in body.all_insts() {
        visit_named(module, body.operands(inst), &mut |id| match module.global(id).map(|global| &global.kind) {
            Some(GlobalKind::Function(function)) if function.defined => {
                named.push((id, body[inst].op.call_site().is_some()))
            }
            Some(GlobalKind::Variable(variable)) if variable.constant => named.push((id, false)),
            _ => {}
        });
    }
}

fn all_named(module: &Module) -> Table<GlobalId, Named> {
    let mut named = Table::filled(module.global_bound(), Vec::new());
    module.defined_functions().for_each(|id| find_named(module, id, &mut named[id]));
    named
}

/// Gives a function without a personality that of a callee with landing pads, which it needs to take that callee in.
fn lend_personality(module: &mut Module, summaries: &Summaries, named: &Named, id: GlobalId) -> Option<()> {
    let has_pads = |it: &&(GlobalId, bool)| it.1 && summaries.of[it.0].as_ref().is_some_and(|summary| summary.has_pads);
    let lender = module.function(id).personality.is_none().then(|| named.iter().find(has_pads))??.0;
    module.function_mut(id).personality = module.function(lender).personality;
    Some(())
}
