//! The tests in `tests/lit`, run by irkit's own lit. `LIT_FILTER=REGEX` selects some of them.

use crate::support::{irkit, skip};

#[test]
fn every_run_line_succeeds() {
    let mut arguments = vec!["lit", "-s", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lit")];
    // `cargo xtask test --no-skip` sets this.
    arguments.extend(std::env::var_os("IRKIT_NO_SKIP").map(|_| "--fail-unsupported"));
    let outcome = irkit(arguments, "");
    assert_eq!(outcome.status, Some(0), "{}{}", String::from_utf8_lossy(&outcome.stdout), outcome.stderr);
    if let Some(count) = outcome.text().lines().find(|line| line.trim_start().starts_with("Unsupported")) {
        skip(&format!("{}; `irkit lit --show-unsupported tests/lit` lists them", count.trim()));
    }
}
