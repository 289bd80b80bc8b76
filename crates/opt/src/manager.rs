//! Running a pipeline.
//!
//! Function passes run on many bodies at once, against one `&Module`. What they add to the module waits in a
//! [`Report`] for each batch of functions, and the reports are merged in the order of the functions. So the result is
//! the same at any number of threads.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use irkit_ir::{AttrList, Body, GlobalId, Module};
use rayon::prelude::*;

use crate::globals::Closed;
use crate::inline::Summaries;
use crate::instrument::as_activity;
use crate::pipeline::{Scheduled, Step};
use crate::table::Row;
use crate::worker::{Job, Outcome, Worker};
use crate::{Error, FunctionPass, Instrumentation, ModulePass, Pipeline, Report, Settings, Unit};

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
        closed: None,
        handed_on: None,
        may_have_externals: false,
        workers: Vec::new(),
        bisected: 0,
        pass: "",
    };
    if manager.run(pipeline, module)? {
        for id in module.defined_functions().collect::<Vec<_>>() {
            module.body_mut(id).into_iter().for_each(crate::edit::remove_marks);
        }
    }

    Ok(manager.report)
}

/// The surroundings of a module pass.
pub struct Manager<'a, 'o> {
    pub settings: &'a Settings,
    instrumentation: Instrumentation<'o>,
    report: Report,
    /// What the inliner knows, while it runs.
    pub(crate) summaries: Arc<Summaries>,
    /// What the step before this one has handed on, and what this one does.
    pub(crate) closed: Option<Closed>,
    handed_on: Option<Closed>,
    /// A function pass has changed something, and may have called a function that is not declared.
    may_have_externals: bool,
    /// Those of the latest group of function passes, which keep their memory while that group runs again and again.
    workers: Vec<Worker>,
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

    /// Spares the next step finding the functions whose calls are all known.
    pub(crate) fn hand_on(&mut self, closed: Closed) {
        self.handed_on = Some(closed);
    }

    /// The callers and callees of the calls that were inlined since this was last asked.
    pub(crate) fn take_inlined(&mut self) -> Vec<(GlobalId, GlobalId)> {
        std::mem::take(&mut self.report.inlined)
    }

    /// Runs a pipeline on the whole module, and returns whether that changed.
    pub fn run(&mut self, pipeline: &Pipeline, module: &mut Module) -> Result<bool, Error> {
        let mut changed = false;
        for step in &pipeline.steps {
            let functions: Vec<GlobalId> = module.defined_functions().collect();
            changed |= self.run_step(step, module, &functions)?;
            self.workers.clear();
            if std::mem::take(&mut self.may_have_externals) {
                self.declare_externals(module);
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
        self.closed = self.handed_on.take();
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
                self.may_have_externals |= changed == Ok(true);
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
        let (job, mut worker) = (self.job(module), Worker::new(group));
        let mut outcome = Outcome::default();
        for (id, body) in bodies {
            for (index, &Scheduled { row, .. }) in group.iter().enumerate() {
                if worker.applies(&job, index, *id, body)
                    && self.announce(row, Unit { module, function: Some((*id, body)) })
                {
                    let changed = worker.run_pass(&job, index, *id, body, &mut outcome);
                    let unit = Unit { module, function: Some((*id, body)) };
                    self.instrumentation.observer.iter_mut().for_each(|it| it.after(row.name(), unit, changed));
                    job.check(row, unit)?;
                }
            }
            worker.finish(&job, body);
        }
        self.report.append(outcome.report);
        Ok(outcome.changed)
    }

    fn run_unwatched(
        &mut self,
        group: &[Scheduled<dyn FunctionPass>],
        module: &Module,
        bodies: &mut [(GlobalId, Body)],
    ) -> Result<bool, Error> {
        self.workers.retain(|worker| worker.is_for(group));
        let (job, idle) = (self.job(module), Mutex::new(std::mem::take(&mut self.workers)));
        let idle_workers = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let run_one = |mut outcome: Outcome, (id, body): &mut (GlobalId, Body)| {
            let worker = idle_workers().pop();
            let mut worker = worker.unwrap_or_else(|| Worker::new(group));
            worker.run_all(&job, *id, body, &mut outcome)?;
            idle_workers().push(worker);
            Ok(outcome)
        };
        let size: usize = bodies.iter().map(|(_, body)| body.inst_bound()).sum();
        let outcomes: Vec<Result<Outcome, Error>> = if size < PARALLEL_INSTS || bodies.len() == 1 {
            vec![bodies.iter_mut().try_fold(Outcome::default(), run_one)]
        } else {
            bodies.par_iter_mut().try_fold(Outcome::default, run_one).collect()
        };
        self.workers = std::mem::take(&mut idle_workers());
        outcomes.into_iter().try_fold(false, |changed, outcome| {
            let outcome = outcome?;
            self.report.append(outcome.report);
            Ok(changed | outcome.changed)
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
            // There is nowhere left to report a failure to print.
            _ = writeln!(std::io::stderr(), "BISECT: {verdict} pass ({number}) {pass} on {}", unit.name());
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
    fn job<'j>(&self, module: &'j Module) -> Job<'j>
    where
        'a: 'j,
    {
        let (verifies, times) = (self.verifies_each(), self.instrumentation.time_passes);
        Job { module, settings: self.settings, summaries: self.summaries.clone(), verifies, times }
    }
}
