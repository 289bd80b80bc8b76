//! What the command lines share: option syntax, input and output files, and the version text.

pub mod bugs;
pub mod files;
pub mod options;
pub mod version;

/// Prints a line on standard error. Unlike `eprintln!` it goes on if nobody reads it, so the exit status stays true.
macro_rules! note {
    ($($arguments:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($arguments)*);
    }};
}
pub(crate) use note;

/// The triple of the machine that irkit runs on.
pub fn host_triple() -> String {
    irkit_codegen::Triple::host().to_string()
}

/// Runs `work` with this many threads for its parallel parts, or with one for each core.
pub fn with_threads<T: Send>(
    count: Option<usize>,
    work: impl FnOnce() -> anyhow::Result<T> + Send,
) -> anyhow::Result<T> {
    rayon::ThreadPoolBuilder::new().num_threads(count.unwrap_or(0)).build()?.install(work)
}

/// Makes this thread one of those that do the parallel parts. It then need not sleep and wake for each, and what it has
/// freed is used again. The others start now, so this is for work that is sure to need them.
pub fn join_pool() {
    // A pool that is there already does the job too.
    _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
}
