//! Running a process, under a time limit or without one.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::signals::{Child, leftovers};

/// Runs `command` to its end.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let (process, child) = start(command, Child::Alone)?;
    finish(process, child)
}

/// Like [`run`]. After `limit`, kills the process with all that it has started, and returns `None`.
pub fn run_within(command: &mut Command, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(limit) = limit else { return run(command).map(Some) };
    let (process, child) = start(command.process_group(0), Child::Group)?;
    let (group, (running, end)) = (Pid::from_child(&process), mpsc::channel::<()>());
    let watchdog = std::thread::spawn(move || {
        end.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) && kill_process_group(group, Signal::KILL).is_ok()
    });
    let status = finish(process, child);
    drop(running);
    let was_killed = watchdog.join().expect("the watchdog does not panic");
    status.map(|status| (!was_killed).then_some(status))
}

/// How to end in the place of a child. As in a shell, a signal's number is added to 128.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn start(command: &mut Command, kind: fn(Pid) -> Child) -> io::Result<(process::Child, Child)> {
    let mut listed = leftovers();
    let process = command.spawn()?;
    let child = kind(Pid::from_child(&process));
    listed.children.push(child);
    Ok((process, child))
}

fn finish(mut process: process::Child, child: Child) -> io::Result<ExitStatus> {
    let status = process.wait();
    leftovers().children.retain(|&other| other != child);
    status
}
