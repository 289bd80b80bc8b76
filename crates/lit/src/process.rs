//! Running a process under a time limit.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// Runs `command` to its end. After `limit`, kills it with all that it has started, and returns `None`.
pub fn run(command: &mut Command, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(limit) = limit else { return command.status().map(Some) };
    let mut child = command.process_group(0).spawn()?;
    let (group, (finished, finish)) = (Pid::from_child(&child), mpsc::channel::<()>());
    let watchdog = std::thread::spawn(move || {
        finish.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) && kill_process_group(group, Signal::KILL).is_ok()
    });
    let status = child.wait();
    drop(finished);
    let was_killed = watchdog.join().expect("the watchdog does not panic");
    status.map(|status| (!was_killed).then_some(status))
}
