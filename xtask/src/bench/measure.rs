//! What a command costs: the CPU time, wall time and peak memory of its whole process.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::Bench;
use crate::process;

/// No further round starts after this long, once there have been two.
const PATIENCE: Duration = Duration::from_secs(10);

/// A command line that can run many times.
#[derive(Clone)]
pub struct Job(Vec<OsString>);

impl Job {
    pub fn new(program: impl AsRef<OsStr>) -> Job {
        Job(vec![program.as_ref().into()])
    }

    pub fn with<S: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = S>) -> Job {
        self.0.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).stdin(Stdio::null());
        command
    }

    /// Runs the job once. It must succeed.
    pub fn output(&self) -> Result<String> {
        process::output(&mut self.command())
    }
}

/// Times are in seconds.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
    pub peak_bytes: f64,
}

impl Cost {
    /// The cost of two jobs, one after the other.
    pub fn then(self, next: Cost) -> Cost {
        Cost { cpu: self.cpu + next.cpu, wall: self.wall + next.wall, peak_bytes: self.peak_bytes.max(next.peak_bytes) }
    }
}

/// The least cost of each job. They take turns, so that the machine's noise falls on all alike.
pub fn costs<const N: usize>(bench: &Bench, jobs: &[Job; N]) -> Result<[Cost; N]> {
    let mut least = [Cost { cpu: f64::INFINITY, wall: f64::INFINITY, peak_bytes: 0.0 }; N];
    for (job, cost) in jobs.iter().zip(&mut least) {
        cost.peak_bytes = peak_bytes(bench, job)?;
    }
    let start = Instant::now();
    for _ in (0..bench.options.rounds).take_while(|&round| round < 2 || start.elapsed() < PATIENCE) {
        for (job, cost) in jobs.iter().zip(&mut least) {
            let (cpu_before, before) = (cpu_seconds_of_children()?, Instant::now());
            job.output()?;
            cost.wall = cost.wall.min(before.elapsed().as_secs_f64());
            cost.cpu = cost.cpu.min(cpu_seconds_of_children()? - cpu_before);
        }
    }
    Ok(least)
}

fn cpu_seconds_of_children() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// A process starts with its parent's peak, so the parent is GNU time, which is tiny.
fn peak_bytes(bench: &Bench, job: &Job) -> Result<f64> {
    let report = bench.folder.join("peak.txt");
    Job::new("time").with(["-f", "%M", "-o"]).with([&report]).with(&job.0).output()?;
    let kibibytes: f64 = std::fs::read_to_string(&report)?.trim().parse().context("cannot read what time reported")?;
    Ok(kibibytes * 1024.0)
}
