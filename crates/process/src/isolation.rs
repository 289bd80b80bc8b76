//! Doing work in a copy of this process, so that even a crash is only an error.

use std::io::{self, PipeWriter, Read, Write};

use rustix::process::{Pid, WaitOptions, waitpid};

use crate::signals::{Child, leftovers, stop_watching};

/// The exit status of a copy that has sent the text of an error.
const FAILED: i32 = 3;

/// Returns what `work` returns. A panic or a signal in it gives an error, and nothing that it changes in memory lasts.
///
/// The calling thread must be the only one that does anything, since the copy has no other to release a lock.
pub fn isolated(work: impl FnOnce() -> Result<Vec<u8>, String>) -> Result<Vec<u8>, String> {
    let explain = |error: io::Error| format!("cannot work in a second process: {error}");
    let (mut answers, sender) = io::pipe().map_err(explain)?;
    let mut listed = leftovers();
    // SAFETY: the one other thread waits for a signal and holds no lock, and the copy ends without returning.
    let id = unsafe { libc::fork() };
    if id < 0 {
        return Err(explain(io::Error::last_os_error()));
    }
    let Some(id) = Pid::from_raw(id) else {
        stop_watching(listed);
        drop(answers);
        work_and_end(sender, work)
    };
    listed.children.push(Child::Alone(id));
    drop((listed, sender));
    let mut answer = Vec::new();
    let received = answers.read_to_end(&mut answer);
    let status = rustix::io::retry_on_intr(|| waitpid(Some(id), WaitOptions::empty()));
    leftovers().children.retain(|&other| other != Child::Alone(id));
    received.map_err(explain)?;
    let status = status.map_err(|error| explain(error.into()))?.map(|ended| ended.1);
    match status.and_then(|status| status.exit_status()) {
        Some(0) => Ok(answer),
        Some(FAILED) => Err(String::from_utf8_lossy(&answer).into_owned()),
        _ => {
            let signal = status.and_then(|status| status.terminating_signal());
            Err(signal.map_or("irkit ended early".into(), |signal| format!("irkit was ended by signal {signal}")))
        }
    }
}

fn work_and_end(sender: PipeWriter, work: impl FnOnce() -> Result<Vec<u8>, String>) -> ! {
    fn end(mut sender: &PipeWriter, answer: &[u8], status: i32) -> ! {
        let status = if sender.write_all(answer).is_ok() { status } else { 1 };
        // SAFETY: it only ends the process, and leaves the buffers and handlers that it shares with the original alone.
        unsafe { libc::_exit(status) }
    }
    let sender = &*Box::leak(Box::new(sender));
    std::panic::set_hook(Box::new(move |panic| {
        end(sender, format!("a bug in irkit, which {panic}").replace('\n', " ").as_bytes(), FAILED)
    }));
    match work() {
        Ok(answer) => end(sender, &answer, 0),
        Err(reason) => end(sender, reason.as_bytes(), FAILED),
    }
}
