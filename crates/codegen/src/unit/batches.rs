//! One thread's work: it takes small functions through each step together.
//!
//! The code of all steps is several times as large as a processor's cache for instructions, and most functions have a few
//! dozen instructions. One at a time, each would fetch all that code anew. In a batch the first function fetches a step's
//! code and trains the branch predictor for the rest, while the data of all stays in the second cache.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use irkit_ir::{AttrSet, Body, GlobalId, Linkage};
use rustc_hash::FxHashMap;

use super::function::{CompiledFunction, Job, Progress, Scratch, Setup};
use super::{Bodies, BodyReader, Phase, PhaseTimes, Target};
use crate::context::{Step, Symbols, support};
use crate::{Error, Fault};

/// A batch has at most this many bytes of IR text, unless it is one function.
const MAX_BYTES: usize = 128 << 10;
const MAX_FUNCTIONS: usize = 32;
/// A thread gets at least about this many batches. So the threads end together, and the memory of a batch is reused.
const LEAST_PER_THREAD: usize = 16;

/// Cuts functions, each with its size, into batches. `share` is one thread's part of all sizes. Listings need one function
/// after the other.
pub(super) fn cut(mut work: &[(usize, GlobalId)], share: usize, is_listed: bool) -> Vec<&[(usize, GlobalId)]> {
    let max_bytes = (share / LEAST_PER_THREAD).min(MAX_BYTES);
    let mut batches = Vec::new();
    while !work.is_empty() {
        let mut bytes = 0;
        let fitting = work.iter().take(if is_listed { 1 } else { MAX_FUNCTIONS }).take_while(|function| {
            bytes += function.0;
            bytes <= max_bytes
        });
        batches.extend(work.split_off(..fitting.count().max(1)));
    }
    batches
}

pub(super) struct Worker<'a, E> {
    symbols: &'a Symbols<'a>,
    target: &'a dyn Target,
    bodies: &'a dyn Bodies<E>,
    reader: Box<dyn BodyReader<E> + 'a>,
    setups: FxHashMap<AttrSet, Rc<Setup>>,
    /// For each function of a batch. Only the first ever holds a large one.
    memory: Vec<(Body, Progress)>,
    scratch: Scratch,
    pub compiled: Vec<CompiledFunction>,
    /// That of the first function in the module which has failed here.
    pub failure: Option<(GlobalId, E)>,
}

/// Notes an error, and gives the value of anything else.
fn noted<T, E>(failure: &mut Option<(GlobalId, E)>, id: GlobalId, result: Result<T, E>) -> Option<T> {
    let is_first = failure.as_ref().is_none_or(|known| id < known.0);
    result.map_err(|error| is_first.then(|| *failure = Some((id, error)))).ok()
}

impl<'a, E: From<Error>> Worker<'a, E> {
    pub fn new(symbols: &'a Symbols<'a>, target: &'a dyn Target, bodies: &'a dyn Bodies<E>) -> Self {
        let (setups, memory, compiled, reader) = (FxHashMap::default(), Vec::new(), Vec::new(), bodies.reader());
        let mut scratch = Scratch::default();
        scratch.times = PhaseTimes::new(symbols.options.time_phases);
        Worker { symbols, target, bodies, reader, setups, memory, scratch, compiled, failure: None }
    }

    pub fn times(&self) -> PhaseTimes {
        self.scratch.times
    }

    pub fn compile(&mut self, ids: &[GlobalId]) {
        let setups = self.read(ids);
        let Worker { symbols, target, bodies, memory, scratch, failure, .. } = self;
        let (symbols, module) = (*symbols, symbols.module);
        let refusal = |id: GlobalId, fault: Fault| E::from(Error::in_global(&module[id], fault));
        let mut jobs = Vec::with_capacity(ids.len());
        for ((&id, setup), (body, progress)) in ids.iter().zip(&setups).zip(memory) {
            let Some(setup) = setup else { continue };
            PhaseTimes::turn_to(module[id].name(), Some(Phase::Read));
            let job = Job::new(symbols, setup, id, bodies.attachments(id), body, progress);
            jobs.extend(noted(failure, id, job.map_err(|fault| refusal(id, fault))));
        }
        let mut for_all = |step: &mut dyn FnMut(&mut Job, &mut Scratch) -> Result<(), Fault>| {
            let reached = PhaseTimes::last_phase();
            jobs.retain_mut(|job| {
                PhaseTimes::turn_to(module[job.id].name(), reached);
                noted(failure, job.id, step(job, scratch).map_err(|fault| refusal(job.id, fault))).is_some()
            })
        };
        let inspection = symbols.options.inspection.as_ref();
        let last = inspection.and_then(|wishes| wishes.last);
        for step in Step::ALL {
            for_all(&mut |job, scratch| {
                job.take(step, scratch)?;
                inspection.inspect(|wishes| job.inspect(wishes, step));
                Ok(())
            });
            if last == Some(step) {
                break;
            }
        }
        if last.is_none() {
            for_all(&mut |job, scratch| job.encode(target.unwinding(), scratch));
            for_all(&mut |job, scratch| {
                job.describe(scratch);
                Ok(())
            });
        }
        self.compiled.extend(jobs.into_iter().map(|job| job.compiled));
    }

    /// Reads and verifies the bodies. Gives the setup of each that is to be compiled.
    fn read(&mut self, ids: &[GlobalId]) -> Vec<Option<Rc<Setup>>> {
        let module = self.symbols.module;
        if self.memory.len() < ids.len() {
            self.memory.resize_with(ids.len(), || (Body::new(module.constants.clone()), Progress::default()));
        }
        let read = |(&id, (body, _)): (&GlobalId, &mut (Body, Progress))| {
            self.scratch.times.start(Some(module[id].name()));
            let is_read = noted(&mut self.failure, id, self.reader.read(id, body)).is_some();
            self.scratch.times.finish(Phase::Read);
            is_read
        };
        let are_read: Vec<bool> = ids.iter().zip(&mut self.memory).map(read).collect();
        let verify = |(index, &id): (usize, &GlobalId)| {
            are_read[index].then_some(())?;
            PhaseTimes::turn_to(module[id].name(), None);
            noted(&mut self.failure, id, self.reader.verify(id, &self.memory[index].0))?;
            self.scratch.times.finish(Phase::Read);
            (module[id].linkage != Linkage::AvailableExternally).then_some(())?;
            let setup = self.setup(module.function(id).attrs.function());
            noted(&mut self.failure, id, setup.map_err(|fault| Error::in_global(&module[id], fault).into()))
        };
        ids.iter().enumerate().map(verify).collect()
    }

    fn setup(&mut self, attrs: AttrSet) -> Result<Rc<Setup>, Fault> {
        let vacant = match self.setups.entry(attrs) {
            Entry::Occupied(known) => return Ok(known.get().clone()),
            Entry::Vacant(vacant) => vacant,
        };
        let Symbols { options, settings, .. } = self.symbols;
        support::check_attributes(options.triple.architecture, attrs)?;
        let machine = options.machine(attrs);
        let warnings = support::check_machine(&machine)?;
        Ok(vacant.insert(Rc::new(Setup { isa: self.target.isa(&machine, attrs, settings)?, warnings })).clone())
    }
}
