//! What happens between a signal and the end of the process.
//!
//! A thread waits for the signal, takes the lock of the list of leftovers, and ends the process without giving it back.
//! So whoever holds that lock is not interrupted, and nothing is started after the clean-up.

use std::ffi::c_int;
use std::path::PathBuf;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// A process that is just ending may still add a file to a folder that is being removed.
const REMOVAL_ATTEMPTS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Child {
    Alone(Pid),
    /// With all that it starts. A group of its own does not get the terminal's Ctrl-C.
    Group(Pid),
}

pub(crate) struct Leftovers {
    pub children: Vec<Child>,
    pub folders: Vec<PathBuf>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { children: Vec::new(), folders: Vec::new() });

static WATCHING: Once = Once::new();

impl Leftovers {
    /// Any of them may have gone just now.
    fn remove(&self) {
        for &child in &self.children {
            _ = match child {
                Child::Alone(id) => kill_process(id, Signal::TERM),
                Child::Group(id) => kill_process_group(id, Signal::KILL),
            };
        }
        for folder in &self.folders {
            _ = (0..REMOVAL_ATTEMPTS).any(|_| std::fs::remove_dir_all(folder).is_ok());
        }
    }
}

/// The first call starts the watch for signals.
pub(crate) fn leftovers() -> MutexGuard<'static, Leftovers> {
    let leftovers = LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner);
    WATCHING.call_once(watch);
    leftovers
}

fn heeded() -> impl Iterator<Item = c_int> {
    [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal))
}

/// For a copy of the process, which has no thread that watches, and owns none of the leftovers.
pub(crate) fn stop_watching(mut inherited: MutexGuard<'static, Leftovers>) {
    inherited.children.clear();
    inherited.folders.clear();
    // SAFETY: the default action runs no code of this process.
    heeded().for_each(|signal| _ = unsafe { libc::signal(signal, libc::SIG_DFL) });
}

fn watch() {
    let Ok(mut signals) = Signals::new(heeded()) else { return };
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let leftovers = leftovers();
        leftovers.remove();
        _ = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// As under `nohup`, or in the background of a script.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills in the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Lets a signal wait until a short piece of work is done, which must use nothing else of this crate.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    static PUT_OFF: AtomicI32 = AtomicI32::new(0);
    extern "C" fn put_off(signal: c_int) {
        PUT_OFF.store(signal, Ordering::Relaxed);
    }
    let _held = LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner);
    if WATCHING.is_completed() {
        return work();
    }
    // There is nothing to clean up, and starting the watch would take a tenth of the time of compiling a small file.
    // SAFETY: zeros are a valid `sigaction`, and the handler only stores a number.
    let replace = |signal| unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (put_off as *const () as usize, libc::SA_RESTART);
        (libc::sigaction(signal, &new, &mut old) == 0).then_some((signal, old))
    };
    let replaced: Vec<_> = heeded().filter_map(replace).collect();
    let result = work();
    // SAFETY: each signal gets back the action that it had.
    replaced.iter().for_each(|(signal, old)| _ = unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) });
    if let signal @ 1.. = PUT_OFF.swap(0, Ordering::Relaxed) {
        _ = signal_hook::low_level::raise(signal);
    }
    result
}

/// Ends the children and removes the folders, for a process that is about to end without unwinding.
pub fn clean_up() {
    if let Ok(leftovers) = LEFTOVERS.try_lock() {
        leftovers.remove();
    }
}

/// From now on, writing to a pipe that nobody reads ends the process, as it ends a C program.
pub fn end_at_closed_pipe() {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}
