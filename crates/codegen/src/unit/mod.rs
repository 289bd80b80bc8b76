//! A whole module: its functions are read and compiled in parallel, and then joined with its data in the module's own
//! order, so the output never depends on the number of threads.

mod batches;
mod exceptions;
mod function;
mod globals;
mod handler_tables;
mod module_asm;
mod notes;
mod pieces;
mod sections;
mod target;
mod times;
mod writer;

use std::sync::atomic::{AtomicUsize, Ordering};

use batches::Worker;
use function::CompiledFunction;
use irkit_emit::Unit;
use irkit_ir::{Attachment, AttrSet, Body, GlobalId, Module};
pub use target::{Backend, Target, Unwinding};
pub use times::{Phase, PhaseTimes, current_activity};

use crate::context::{FileType, Options, Symbols, support};
use crate::{Error, Unsupported};

/// A thread is started for about this many bytes of IR text, which take some milliseconds. Its memory and its cold caches
/// cost one.
const WORK_PER_THREAD: usize = 128 << 10;
/// Unless threads are asked for, unoptimized code needs this many times as much, being that much quicker to compile.
const UNOPTIMIZED_FACTOR: usize = 5;
/// Room for the recursion on types and constants, whose depth is limited.
const THREAD_STACK: usize = 8 << 20;

/// One thread's access to the bodies.
pub trait BodyReader<E> {
    /// Fills a body with that of a function, reusing its memory.
    fn read(&mut self, id: GlobalId, body: &mut Body) -> Result<(), E>;

    /// Checks a body that was read, unless it is known to be valid.
    fn verify(&mut self, _id: GlobalId, _body: &Body) -> Result<(), E> {
        Ok(())
    }
}

/// Where the bodies of a module's functions come from.
pub trait Bodies<E>: Sync {
    /// About how many bytes a body has as text.
    fn size(&self, id: GlobalId) -> usize;

    /// The attachments of a function that has just been read, if they came with the body and not with the module.
    fn attachments(&self, _id: GlobalId) -> Vec<Attachment> {
        Vec::new()
    }

    /// Each thread makes one.
    fn reader(&self) -> Box<dyn BodyReader<E> + '_>;
}

impl<E> Bodies<E> for Module {
    fn size(&self, id: GlobalId) -> usize {
        const BYTES_PER_INSTRUCTION: usize = 50;
        self.body(id).map_or(0, |body| body.inst_bound() * BYTES_PER_INSTRUCTION)
    }

    fn reader(&self) -> Box<dyn BodyReader<E> + '_> {
        Box::new(self)
    }
}

impl<E> BodyReader<E> for &Module {
    fn read(&mut self, id: GlobalId, body: &mut Body) -> Result<(), E> {
        body.clone_from(self.body(id).expect("the module holds its bodies"));
        Ok(())
    }
}

pub struct Compiled {
    pub unit: Unit,
    file_type: FileType,
    /// Each is there once.
    pub warnings: Vec<String>,
    /// Summed over the threads. All zero unless the options ask for them.
    pub times: PhaseTimes,
}

impl Compiled {
    /// Takes the sections of split DWARF out of the object, and returns them as an object of their own.
    pub fn write_split(&mut self) -> Result<Vec<u8>, Error> {
        let mut split = irkit_emit::dwarf::take_split_sections(&mut self.unit);
        Ok(split.platform.format.write_object(&mut split).map_err(Unsupported)?)
    }

    /// The object file or the assembly text.
    pub fn write(&mut self) -> Result<Vec<u8>, Error> {
        self.times.start(None);
        let written = match self.file_type {
            FileType::Assembly => self.unit.platform.format.write_assembly(&mut self.unit),
            FileType::Object => self.unit.platform.format.write_object(&mut self.unit),
        };
        self.times.finish(Phase::Write);
        Ok(written.map_err(Unsupported)?)
    }
}

/// The module must have the target's data layout. Of several errors, the first in the module is returned.
pub fn compile<E: From<Error> + Send>(
    module: &Module,
    bodies: &dyn Bodies<E>,
    target: &dyn Target,
    options: &Options,
) -> Result<Compiled, E> {
    support::check_module(module, options)?;
    let mut warnings = support::check_machine(&options.machine(AttrSet::EMPTY)).map_err(Error::from)?;
    let symbols = Symbols::new(module, options, target.platform().format.traits()).map_err(Error::from)?;
    let mut work: Vec<(usize, GlobalId)> = module.defined_functions().map(|id| (bodies.size(id), id)).collect();
    let total: usize = work.iter().map(|job| job.0).sum();
    let factor = if options.level == 0 && options.threads.is_none() { UNOPTIMIZED_FACTOR } else { 1 };
    let wanted_threads = total / WORK_PER_THREAD / factor;
    let threads = match options.threads {
        _ if wanted_threads < 2 => 1,
        Some(most) => most.clamp(1, wanted_threads),
        None => std::thread::available_parallelism().map_or(1, usize::from).min(wanted_threads),
    };
    if threads > 1 {
        // With the largest first, the threads end together.
        work.sort_by_key(|job| std::cmp::Reverse(job.0));
    }
    let batches = batches::cut(&work, total / threads, options.inspection.is_some());
    let (next, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let run = || {
        let (mut worker, mut ids) = (Worker::new(&symbols, target, bodies), Vec::new());
        while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
            ids.clear();
            ids.extend(batch.iter().map(|job| job.1).filter(|id| id.index() < first_failure.load(Ordering::Relaxed)));
            worker.compile(&ids);
            if let Some((id, _)) = &worker.failure {
                first_failure.fetch_min(id.index(), Ordering::Relaxed);
            }
        }
        (worker.times(), worker.compiled, worker.failure)
    };
    let outcomes = std::thread::scope(|scope| {
        // If the system has no thread to spare, the others do its work.
        let spawn = |_| std::thread::Builder::new().stack_size(THREAD_STACK).spawn_scoped(scope, run).ok();
        let (helpers, mut outcomes): (Vec<_>, _) = ((1..threads).filter_map(spawn).collect(), vec![run()]);
        outcomes
            .extend(helpers.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))));
        outcomes
    });
    let (mut times, mut functions, mut failures) =
        (PhaseTimes::new(options.time_phases), Vec::<CompiledFunction>::with_capacity(work.len()), Vec::new());
    times.start(None);
    for (more_times, compiled, failure) in outcomes {
        times.add(&more_times);
        functions.extend(compiled);
        failures.extend(failure);
    }
    failures.into_iter().min_by_key(|failure| failure.0).map_or(Ok(()), |failure| Err(failure.1))?;
    functions.sort_by_cached_key(|function| function.id);
    warnings.extend(functions.iter().flat_map(|function| &function.warnings).cloned());
    let mut seen = rustc_hash::FxHashSet::default();
    warnings.retain(|warning| seen.insert(warning.clone()));
    let unit = writer::Writer::new(&symbols, target).write(functions)?;
    times.finish(Phase::Join);
    Ok(Compiled { unit, file_type: options.file_type, warnings, times })
}
