//! Watching passes: dumps, verification, bisection, figures and times.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use irkit_ir::verify::{BodyVerifier, verify_globals};
use irkit_ir::{AttrList, Body, GlobalId, Module, Symbol};
use rustc_hash::FxHashMap;

use crate::{Context, Error, FunctionPass};

/// What a pass runs on.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: &'a Module,
    /// `None` for a module pass.
    pub function: Option<(GlobalId, &'a Body)>,
}

impl Unit<'_> {
    pub fn name(&self) -> String {
        self.function.map_or("[module]".into(), |(id, _)| text_of(self.module[id].name()))
    }

    /// `when` completes "the module is invalid".
    pub(crate) fn verify(&self, when: &str) -> Result<(), Error> {
        let (module, mut verifier) = (self.module, BodyVerifier::new(self.module));
        let verdict = match self.function {
            Some((id, body)) => verifier.verify(id, body),
            None => verify_globals(module).and_then(|()| {
                let mut bodies = module.defined_functions().filter_map(|id| Some((id, module.body(id)?)));
                bodies.try_for_each(|(id, body)| verifier.verify(id, body))
            }),
        };
        verdict.map_err(|fault| Error(format!("the module is invalid {when}: {}", fault.describe(module))))
    }
}

fn text_of(name: Symbol) -> String {
    String::from_utf8_lossy(name.as_bytes()).into_owned()
}

/// Sees each run of a pass, in a fixed order. This crate knows no syntax, so dumps are an observer's work.
pub trait Observer {
    fn before(&mut self, pass: &'static str, unit: Unit);
    fn after(&mut self, pass: &'static str, unit: Unit, changed: bool);
}

/// A pass that only gives the observer its turn, such as `dot-cfg`.
#[derive(Clone)]
pub(crate) struct Showing;

impl FunctionPass for Showing {
    fn run(&mut self, _: &mut Context, _: &mut Body) -> bool {
        false
    }
}

/// Panics, to try how a bug is reported and to give a reducer something to find.
#[derive(Clone, Default)]
pub(crate) struct Crashing;

impl FunctionPass for Crashing {
    fn run(&mut self, _: &mut Context, _: &mut Body) -> bool {
        panic!("trigger-crash-function asks for this")
    }
}

#[derive(Default)]
pub struct Instrumentation<'a> {
    /// Makes the passes run on one thread.
    pub observer: Option<&'a mut dyn Observer>,
    /// Runs only this many of the passes that are not required, and lists them all. Makes them run on one thread.
    pub bisect_limit: Option<u64>,
    pub verify_each: bool,
    /// The module is as an old release wrote it, which the verifier would refuse.
    pub never_verify: bool,
    pub time_passes: bool,
}

/// What passes have to say beside the changed module.
#[derive(Default)]
pub struct Report {
    /// For standard error.
    pub printed: String,
    figures: BTreeMap<(&'static str, &'static str), usize>,
    times: BTreeMap<&'static str, Duration>,
    pub(crate) declarations: FxHashMap<Symbol, AttrList>,
    /// Each call that was inlined, as its caller and its callee.
    pub(crate) inlined: Vec<(GlobalId, GlobalId)>,
}

impl Report {
    pub(crate) fn count(&mut self, pass: &'static str, what: &'static str, amount: usize) {
        if amount > 0 {
            *self.figures.entry((pass, what)).or_default() += amount;
        }
    }

    pub(crate) fn add_time(&mut self, pass: &'static str, time: Duration) {
        *self.times.entry(pass).or_default() += time;
    }

    pub(crate) fn total_time(&self) -> Duration {
        self.times.values().sum()
    }

    pub(crate) fn append(&mut self, later: Report) {
        self.printed.push_str(&later.printed);
        later.figures.into_iter().for_each(|((pass, what), amount)| self.count(pass, what, amount));
        later.times.into_iter().for_each(|(pass, time)| self.add_time(pass, time));
        self.declarations.extend(later.declarations);
        self.inlined.extend(later.inlined);
    }

    /// The text of `-stats`.
    pub fn statistics(&self) -> String {
        let width = self.figures.keys().map(|key| key.0.len()).max().unwrap_or(0);
        let mut text = heading("... Statistics Collected ...");
        for ((pass, what), amount) in &self.figures {
            _ = writeln!(text, "{amount:>8} {pass:<width$} - {what}");
        }
        text
    }

    /// The text of `-time-passes`. The times of all threads are added up.
    pub fn timings(&self) -> String {
        let mut times: Vec<_> = self.times.iter().map(|(&pass, time)| (pass, time.as_secs_f64())).collect();
        times.sort_by(|first, second| second.1.total_cmp(&first.1));
        let total = times.iter().fold(0.0, |sum, entry| sum + entry.1);
        let mut text = heading("Pass execution timing report");
        for (pass, seconds) in times.into_iter().chain([("Total", total)]) {
            _ = writeln!(text, "{seconds:>10.4} s ({:>5.1}%)  {pass}", 100.0 * seconds / total.max(f64::MIN_POSITIVE));
        }
        text
    }
}

fn heading(title: &str) -> String {
    let rule = format!("==={}===", "-".repeat(73));
    format!("{rule}\n{}\n{rule}\n\n", format!("{title:^79}").trim_end())
}

thread_local! {
    static ACTIVITY: Cell<Option<(&'static str, Option<Symbol>)>> = const { Cell::new(None) };
}

/// Does some work as a pass, on a function or on the module.
pub(crate) fn as_activity<T>(pass: &'static str, function: Option<Symbol>, work: impl FnOnce() -> T) -> T {
    let outer = ACTIVITY.replace(Some((pass, function)));
    let result = work();
    ACTIVITY.set(outer);
    result
}

/// The pass and function that this thread is working on, for the message of a panic.
pub fn current_activity() -> Option<String> {
    ACTIVITY.get().map(|(pass, function)| match function {
        Some(name) => format!("the pass '{pass}' on @{}", text_of(name)),
        None => format!("the pass '{pass}'"),
    })
}
