//! The time that each phase takes, for `-time-passes`, and how far a thread has got, for the report of a bug.

use std::cell::Cell;
use std::time::{Duration, Instant};

use irkit_ir::Symbol;

thread_local! {
    /// The function that this thread compiles, and the phase that it finished last.
    static PROGRESS: Cell<(Option<Symbol>, Option<Phase>)> = const { Cell::new((None, None)) };
}

/// What this thread is compiling, if anything.
pub fn current_activity() -> Option<String> {
    let (function, phase) = PROGRESS.get();
    let stage = phase.map_or("reading".into(), |phase| format!("'{}' or the next phase", NAMES[phase as usize]));
    Some(format!("{stage} of code generation, in function '{}'", function?))
}

#[derive(Clone, Copy)]
pub enum Phase {
    Read,
    Prepare,
    Legalize,
    Select,
    Improve,
    Allocate,
    Verify,
    Variables,
    Encode,
    Describe,
    Join,
    Write,
}

const NAMES: [&str; 12] = [
    "Read and verify bodies",
    "Prepare",
    "Legalize",
    "Select instructions",
    "Weigh blocks and hoist",
    "Allocate registers",
    "Verify machine code",
    "Follow variables",
    "Lay out and encode",
    "Describe functions",
    "Join functions and data",
    "Write the output",
];

#[derive(Clone, Copy, Default)]
pub struct PhaseTimes {
    totals: [Duration; NAMES.len()],
    /// `None` if nothing is measured.
    since: Option<Instant>,
}

impl PhaseTimes {
    pub(super) fn new(is_measuring: bool) -> PhaseTimes {
        PhaseTimes { totals: Default::default(), since: is_measuring.then(Instant::now) }
    }

    pub(super) fn start(&mut self, function: Option<Symbol>) {
        PROGRESS.set((function, None));
        self.since = self.since.map(|_| Instant::now());
    }

    /// Notes the function that the next work is for, and the phase that it finished last.
    #[inline]
    pub(super) fn turn_to(function: Symbol, finished: Option<Phase>) {
        PROGRESS.set((Some(function), finished));
    }

    pub(super) fn last_phase() -> Option<Phase> {
        PROGRESS.get().1
    }

    /// Counts the time since the last call towards a phase.
    #[inline]
    pub(super) fn finish(&mut self, phase: Phase) {
        PROGRESS.set((PROGRESS.get().0, Some(phase)));
        if let Some(since) = &mut self.since {
            let now = Instant::now();
            self.totals[phase as usize] += now - std::mem::replace(since, now);
        }
    }

    pub(super) fn add(&mut self, other: &PhaseTimes) {
        self.totals.iter_mut().zip(other.totals).for_each(|(total, more)| *total += more);
    }

    /// That of the phases after the functions are compiled, which more threads do not shorten.
    pub fn serial(&self) -> Duration {
        self.totals[Phase::Join as usize] + self.totals[Phase::Write as usize]
    }

    pub fn rows(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        NAMES.into_iter().zip(self.totals).filter(|row| !row.1.is_zero())
    }
}
