//! What happens when a function cannot go on: panics are caught before they reach C, and become errors.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use parking_lot::Mutex;

use super::{LLVMFatalErrorHandler, Message};

pub static FATAL_ERROR_HANDLER: Mutex<LLVMFatalErrorHandler> = Mutex::new(None);

thread_local! {
    /// Where the latest panic of this thread was.
    static PLACE: RefCell<String> = const { RefCell::new(String::new()) };
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

/// Prints a line on standard error, and goes on if nobody reads it.
pub fn print_line(line: impl AsRef<[u8]>) {
    _ = std::io::stderr().write_all(&[line.as_ref(), b"\n"].concat());
}

/// Tells the client's handler, or else standard error, and ends the process.
pub fn fatal(reason: &str) -> ! {
    let handler = *FATAL_ERROR_HANDLER.lock();
    match handler.filter(|_| !IS_ENDING.replace(true)) {
        Some(handler) => handler(Message::new(reason).text()),
        None => print_line(format!("LLVM ERROR: {reason}")),
    }
    std::process::exit(1)
}

/// Runs `work`, and gives the message of a panic as an error. The library has a runtime of its own, so silencing its
/// panics does not touch those of a host that is written in Rust.
#[inline]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static SILENCE: Once = Once::new();
    if !cfg!(test) {
        SILENCE.call_once(|| {
            std::panic::set_hook(Box::new(|panic| {
                let place = panic.location().map(|place| format!(" (irkit, {}:{})", place.file(), place.line()));
                _ = PLACE.try_with(|latest| latest.replace(place.unwrap_or_default()));
            }));
        });
    }
    catch_unwind(AssertUnwindSafe(work)).map_err(describe)
}

#[cold]
fn describe(panic: Box<dyn std::any::Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("{}{}", text.unwrap_or("a panic"), PLACE.try_with(RefCell::take).unwrap_or_default())
}

/// The outermost frame of an exported function. What reaches it has no way to be reported but as a fatal error.
#[inline]
pub fn guard<T>(function: &'static str, work: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn fail(function: &str, reason: String) -> ! {
        fatal(&format!("{function}: {reason}"))
    }
    catch(work).unwrap_or_else(|reason| fail(function, reason))
}
