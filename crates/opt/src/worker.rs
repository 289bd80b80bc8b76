//! Taking one body through a group of function passes.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use irkit_ir::{AttrKind, Body, GlobalId, Module};

use crate::analysis::has_cycle;
use crate::inline::Summaries;
use crate::instrument::as_activity;
use crate::pass::Shared;
use crate::pipeline::{Condition, Scheduled};
use crate::table::Row;
use crate::{Context, Error, FunctionPass, Report, Settings, Unit};

/// The most instructions of a function that counts as small.
const MAX_SMALL: usize = 200;

/// What all the threads that run a group have in common.
pub struct Job<'a> {
    pub module: &'a Module,
    pub settings: &'a Settings,
    pub summaries: Arc<Summaries>,
    pub verifies: bool,
    pub times: bool,
}

impl Job<'_> {
    pub fn check(&self, row: &Row, unit: Unit) -> Result<(), Error> {
        if self.verifies { unit.verify(&format!("after '{}'", row.name())) } else { Ok(()) }
    }
}

/// What came of a run of neighboring functions.
#[derive(Default)]
pub struct Outcome {
    pub report: Report,
    pub changed: bool,
}

/// One thread's copy of a group of passes, with their memory.
pub struct Worker {
    /// The address of the group, which tells it from the others of its pipeline.
    group: usize,
    passes: Vec<Scheduled<dyn FunctionPass>>,
    shared: Box<RefCell<Shared>>,
    /// The body at hand has gaps in its numbers, or spare room.
    is_loose: bool,
    /// The last pass that changed it.
    last_change: Option<usize>,
    /// It had a cycle when that was last asked.
    has_loops: bool,
}

impl Worker {
    pub fn new(group: &[Scheduled<dyn FunctionPass>]) -> Worker {
        let passes = group.iter().map(|scheduled| Scheduled { pass: scheduled.pass.fork(), ..*scheduled }).collect();
        Worker {
            group: group.as_ptr().addr(),
            passes,
            shared: Box::default(),
            is_loose: false,
            last_change: None,
            has_loops: false,
        }
    }

    pub fn is_for(&self, group: &[Scheduled<dyn FunctionPass>]) -> bool {
        self.group == group.as_ptr().addr()
    }

    pub fn run_all(&mut self, job: &Job, id: GlobalId, body: &mut Body, outcome: &mut Outcome) -> Result<(), Error> {
        for index in 0..self.passes.len() {
            if self.applies(job, index, id, body) {
                self.run_pass(job, index, id, body, outcome);
                job.check(self.passes[index].row, Unit { module: job.module, function: Some((id, body)) })?;
            }
        }
        self.finish(job, body);
        Ok(())
    }

    pub fn applies(&mut self, job: &Job, index: usize, id: GlobalId, body: &Body) -> bool {
        let (Scheduled { row, condition, .. }, shared) = (&self.passes[index], self.shared.get_mut());
        let previous = self.passes[..index].iter().rposition(|earlier| std::ptr::eq(earlier.row, *row));
        let has_changed = previous.is_none_or(|previous| self.last_change > Some(previous));
        let holds = |condition| match condition {
            _ if shared.is_deferred => false,
            Condition::HasLoops if body.next_block(body.entry()).is_none() => false,
            Condition::HasLoops => {
                if !std::mem::replace(&mut shared.is_flow_current, true) {
                    shared.flow.update_graph(body);
                    self.has_loops = has_cycle(&shared.flow.cfg);
                }
                self.has_loops
            }
            Condition::IsSmall => shared.is_reshaped && body.all_insts().nth(MAX_SMALL).is_none(),
            Condition::IsKept => true,
            Condition::HasChanged => has_changed,
            Condition::IsRough => shared.is_rough,
            Condition::IsFolded => shared.is_folded,
            Condition::HasNewTargets => shared.has_new_targets,
        };
        (row.required || !job.module.function(id).attrs.function().has(AttrKind::OptNone))
            && condition.is_none_or(holds)
    }

    pub fn run_pass(&mut self, job: &Job, index: usize, id: GlobalId, body: &mut Body, outcome: &mut Outcome) -> bool {
        let Scheduled { row, pass, .. } = &mut self.passes[index];
        let (module, start) = (job.module, job.times.then(Instant::now));
        let mut context = Context {
            module,
            function: id,
            settings: job.settings,
            summaries: &job.summaries,
            shared: &self.shared,
            pass: row.name(),
            report: &mut outcome.report,
            remarks: RefCell::default(),
        };
        body.keep_remains();
        let changed = as_activity(row.name(), Some(module[id].name()), || pass.run(&mut context, body));
        let remarks = context.remarks.into_inner();
        outcome.report.printed.push_str(&remarks);
        body.resolve_all();
        crate::edit::variables::salvage(module, body);
        start.inspect(|start| outcome.report.add_time(row.name(), start.elapsed()));
        outcome.changed |= changed;
        self.shared.get_mut().is_flow_current &= !changed;
        self.last_change = changed.then_some(index).or(self.last_change);
        self.is_loose |= changed && !row.keeps_dialect;
        changed
    }

    /// All bodies are in memory at once, and the tables of every pass are as large as a body's highest numbers.
    pub fn finish(&mut self, job: &Job, body: &mut Body) {
        let shared = self.shared.get_mut();
        (shared.is_rough, shared.is_reshaped, shared.is_deferred, shared.has_new_targets, self.last_change) =
            Default::default();
        (shared.simplified_bound, shared.shaped_bound, shared.is_flow_current, shared.has_funclets) =
            Default::default();
        shared.is_folded = false;
        if std::mem::take(&mut self.is_loose) {
            crate::edit::copy::compact(job.module, body);
        }
    }
}
