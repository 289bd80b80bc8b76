//! Running a pipeline.
//!
//! Function passes run on many bodies at once, against one `&Module`. What they add to the module waits in a
//! [`Report`] for each batch of functions, and the reports are merged in the order of the functions. So the result is
//! the same at any number of threads.

use std::sync::Arc;
use std::time::Instant;

use irkit_ir::{AttrKind, AttrList, Body, GlobalId, Module};
use rayon::prelude::*;

use crate::inline::Summaries;
use crate::instrument::as_activity;
use crate::pipeline::{Scheduled, Step};
use crate::table::Row;
use crate::{Context, Error, FunctionPass, Instrumentation, ModulePass, Pipeline, Report, Settings, Unit};

/// Fewer instructions than this are not worth waking another thread for.
const PARALLEL_INSTS: usize = 8_000;

/// Applies a pipeline to a module.
pub fn run(
    pipeline: &Pipeline,
    module: &mut Module,
    settings: &Settings,
    instrumentation: Instrumentation,
) -> Result<Report, Error> {
    let mut manager = Manager {
        settings,
        instrumentation,
        report: Report::default(),
        summaries: Arc::default(),
        bisected: 0,
        pass: "",
    };
    manager.run(pipeline, module)?;
    Ok(manager.report)
}

/// The surroundings of a module pass.
pub struct Manager<'a, 'o> {
    pub settings: &'a Settings,
    instrumentation: Instrumentation<'o>,
    report: Report,
    /// What the inliner knows, while it runs.
    pub(crate) summaries: Arc<Summaries>,
    /// The number of runs that bisection has seen.
    bisected: u64,
    /// The module pass that is running.
    pass: &'static str,
}

impl Manager<'_, '_> {
    /// Adds to a figure of `-stats`.
    pub fn count(&mut self, what: &'static str, amount: usize) {
        self.report.count(self.pass, what, amount);
    }

    /// Runs a pipeline on the whole module, and returns whether that changed.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<bool, Error> {
        let mut changed = false;
        for step in &pipeline.steps {
            let functions: Vec<GlobalId> = module.defined_functions().collect();
            if self.run_step(step, module, &functions)? {
                self.declare_externals(module);
                changed = true;
            }
        }
        Ok(changed)
    }

    /// Runs a pipeline's function passes on some functions only. The bodies of all others stay in the module, where
    /// the passes can read them.
    pub fn run_on_functions(
        &mut self,
        pipeline: &Pipeline,
        module: &mut Module,
        functions: &[GlobalId],
    ) -> Result<bool, Error> {
        pipeline.steps.iter().try_fold(false, |changed, step| Ok(self.run_step(step, module, functions)? | changed))
    }

    fn run_step(&mut self, step: &Step, module: &mut Module, functions: &[GlobalId]) -> Result<bool, Error> {
        match step {
            Step::Verify if self.instrumentation.never_verify => Ok(false),
            Step::Verify => Unit { module, function: None }.verify("at 'verify'").map(|()| false),
            Step::Module(scheduled) => self.run_module_pass(scheduled, module),
            Step::Functions(group) => {
                let mut bodies: Vec<_> = functions.iter().filter_map(|&id| Some((id, module.take_body(id)?))).collect();
                let is_watched = self.instrumentation.observer.is_some() || self.instrumentation.bisect_limit.is_some();
                let changed = match is_watched {
                    true => self.run_watched(group, module, &mut bodies),
                    false => self.run_unwatched(group, module, &mut bodies),
                };
                bodies.into_iter().for_each(|(id, body)| module.set_body(id, body));
                changed
            }
        }
    }

    fn run_module_pass(&mut self, scheduled: &Scheduled<dyn ModulePass>, module: &mut Module) -> Result<bool, Error> {
        let name = scheduled.row.name();
        if !self.announce(scheduled.row, Unit { module, function: None }) {
            return Ok(false);
        }
        let (outer, start) = (std::mem::replace(&mut self.pass, name), Instant::now());
        let counted = self.report.total_time();
        let changed = as_activity(name, None, || scheduled.pass.run(self, module))?;
        self.pass = outer;
        // The passes that it ran have their own entries.
        self.report.add_time(name, start.elapsed().saturating_sub(self.report.total_time() - counted));
        let unit = Unit { module, function: None };
        self.instrumentation.observer.iter_mut().for_each(|observer| observer.after(name, unit, changed));
        if self.verifies_each() {
            unit.verify(&format!("after '{name}'"))?;
        }
        Ok(changed)
    }

    fn run_watched(
        &mut self,
        group: &[Scheduled<dyn FunctionPass>],
        module: &Module,
        bodies: &mut [(GlobalId, Body)],
    ) -> Result<bool, Error> {
        let mut worker = self.worker(group, module);
        for (id, body) in bodies {
            for (index, &Scheduled { row, .. }) in group.iter().enumerate() {
                if applies(row, module, *id) && self.announce(row, Unit { module, function: Some((*id, body)) }) {
                    let changed = worker.run_pass(index, *id, body);
                    let unit = Unit { module, function: Some((*id, body)) };
                    self.instrumentation.observer.iter_mut().for_each(|it| it.after(row.name(), unit, changed));
                    worker.check(row, unit)?;
                }
            }
        }
        self.report.append(worker.report);
        Ok(worker.changed)
    }

    fn run_unwatched(
        &mut self,
        group: &[Scheduled<dyn FunctionPass>],
        module: &Module,
        bodies: &mut [(GlobalId, Body)],
    ) -> Result<bool, Error> {
        let template = self.worker(group, module);
        let size: usize = bodies.iter().map(|(_, body)| body.inst_bound()).sum();
        let workers: Vec<Result<Worker, Error>> = if size < PARALLEL_INSTS || bodies.len() == 1 {
            vec![bodies.iter_mut().try_fold(template, Worker::run_all)]
        } else {
            bodies.par_iter_mut().try_fold(|| template.fork(), Worker::run_all).collect()
        };
        workers.into_iter().try_fold(false, |changed, worker| {
            let worker = worker?;
            self.report.append(worker.report);
            Ok(changed | worker.changed)
        })
    }

    fn verifies_each(&self) -> bool {
        self.instrumentation.verify_each && !self.instrumentation.never_verify
    }

    /// Returns whether the pass is to run.
    fn announce(&mut self, row: &'static Row, unit: Unit) -> bool {
        if let Some(limit) = self.instrumentation.bisect_limit.filter(|_| !row.required) {
            self.bisected += 1;
            let (number, pass) = (self.bisected, row.name());
            let verdict = if number <= limit { "running" } else { "NOT running" };
            eprintln!("BISECT: {verdict} pass ({number}) {pass} on {}", unit.name());
            if number > limit {
                return false;
            }
        }
        self.instrumentation.observer.iter_mut().for_each(|observer| observer.before(row.name(), unit));
        true
    }

    fn declare_externals(&mut self, module: &mut Module) {
        for id in module.declare_externals() {
            let asked = self.report.declarations.get(&module[id].name()).filter(|&&attrs| attrs != AttrList::EMPTY);
            let own = module.function(id).intrinsic.map(|it| it.attributes(module[id].signature().result));
            module.function_mut(id).attrs = asked.copied().or(own).unwrap_or_default();
        }
    }
}

impl<'a> Manager<'a, '_> {
    fn worker<'w>(&self, group: &[Scheduled<dyn FunctionPass>], module: &'w Module) -> Worker<'w>
    where
        'a: 'w,
    {
        Worker {
            passes: fork_all(group),
            module,
            settings: self.settings,
            summaries: self.summaries.clone(),
            verifies: self.verifies_each(),
            times: self.instrumentation.time_passes,
            report: Report::default(),
            changed: false,
        }
    }
}

fn applies(row: &Row, module: &Module, id: GlobalId) -> bool {
    row.required || !module.function(id).attrs.function().has(AttrKind::OptNone)
}

fn fork_all(group: &[Scheduled<dyn FunctionPass>]) -> Vec<Scheduled<dyn FunctionPass>> {
    group.iter().map(|scheduled| Scheduled { row: scheduled.row, pass: scheduled.pass.fork() }).collect()
}

/// One thread's copy of a group of function passes, and what they had to say about a run of neighboring functions.
struct Worker<'a> {
    passes: Vec<Scheduled<dyn FunctionPass>>,
    module: &'a Module,
    settings: &'a Settings,
    summaries: Arc<Summaries>,
    verifies: bool,
    times: bool,
    report: Report,
    changed: bool,
}

impl Worker<'_> {
    fn fork(&self) -> Self {
        Worker { passes: fork_all(&self.passes), summaries: self.summaries.clone(), report: Report::default(), ..*self }
    }

    fn run_all(mut self, (id, body): &mut (GlobalId, Body)) -> Result<Self, Error> {
        for index in 0..self.passes.len() {
            let row = self.passes[index].row;
            if applies(row, self.module, *id) {
                self.run_pass(index, *id, body);
                self.check(row, Unit { module: self.module, function: Some((*id, body)) })?;
            }
        }
        Ok(self)
    }

    fn run_pass(&mut self, index: usize, function: GlobalId, body: &mut Body) -> bool {
        let Scheduled { row, pass } = &mut self.passes[index];
        let (module, settings, start) = (self.module, self.settings, self.times.then(Instant::now));
        let mut context = Context {
            module,
            function,
            settings,
            summaries: &self.summaries,
            pass: row.name(),
            report: &mut self.report,
        };
        let changed = as_activity(row.name(), Some(module[function].name()), || pass.run(&mut context, body));
        body.resolve_all();
        start.inspect(|start| self.report.add_time(row.name(), start.elapsed()));
        self.changed |= changed;
        changed
    }

    fn check(&self, row: &Row, unit: Unit) -> Result<(), Error> {
        if self.verifies { unit.verify(&format!("after '{}'", row.name())) } else { Ok(()) }
    }
}
