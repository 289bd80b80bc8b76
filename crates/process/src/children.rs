//! Running a process under a time limit.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Runs `command` to its end. After `limit`, kills it with all that it has started, and returns `None`.
pub fn run(command: &mut Command, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(limit) = limit else { return command.status().map(Some) };
    end_groups_when_interrupted();
    let mut child = command.process_group(0).spawn()?;
    let (group, (finished, finish)) = (Pid::from_child(&child), mpsc::channel::<()>());
    running_groups().push(group);
    let watchdog = std::thread::spawn(move || {
        finish.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) && kill_process_group(group, Signal::KILL).is_ok()
    });
    let status = child.wait();
    running_groups().retain(|&other| other != group);
    drop(finished);
    let was_killed = watchdog.join().expect("the watchdog does not panic");
    status.map(|status| (!was_killed).then_some(status))
}

fn running_groups() -> MutexGuard<'static, Vec<Pid>> {
    static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A process in a group of its own does not get the terminal's Ctrl-C, and one that hangs would outlive this one.
fn end_groups_when_interrupted() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let groups = running_groups();
            // A group may have ended just now.
            groups.iter().for_each(|&group| _ = kill_process_group(group, Signal::KILL));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        });
    });
}
