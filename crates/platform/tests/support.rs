//! The table of support beside its page, and beside the names that LLVM knows.

use std::process::Command;

use irkit_platform::Architecture;
use irkit_platform::support::{machine_names, page};

#[test]
fn the_page_ends_with_the_table() {
    const MARK: &str = "<!-- `IRKIT_UPDATE=1 cargo test -p irkit-platform` writes what follows. -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/support.md");
    let text = std::fs::read_to_string(path).unwrap();
    let (head, table) = text.split_once(MARK).expect("the page has the mark");
    match std::env::var_os("IRKIT_UPDATE") {
        Some(_) => std::fs::write(path, [head, MARK, &page()].concat()).unwrap(),
        None => assert!(table == page(), "docs/support.md is out of date: {MARK}"),
    }
}

#[test]
fn every_processor_and_feature_of_llvm_is_listed() {
    for (architecture, triple) in
        Architecture::TARGETS.into_iter().zip(["x86_64", "s390x", "thumbv7", "aarch64", "riscv64"])
    {
        let Ok(output) = Command::new("llc-22").args(["-mtriple", triple, "-mcpu=help"]).output() else {
            assert!(std::env::var_os("IRKIT_NO_SKIP").is_none(), "llc-22 is not installed");
            // The harness hides what the macros print.
            return std::io::Write::write_all(&mut std::io::stderr(), b"skipped: llc-22 is not installed\n").unwrap();
        };
        let text = String::from_utf8(output.stderr).unwrap();
        let (processors, features) = text.split_once("Available features").unwrap();
        for (theirs, ours) in [processors, features].into_iter().zip(machine_names(architecture)) {
            let rows = theirs.lines().filter(|line| line.starts_with("  "));
            let mut theirs: Vec<_> = rows.filter_map(|line| line.split_whitespace().next()).collect();
            let mut ours: Vec<_> = ours.into_iter().map(|row| row.0).collect();
            theirs.sort_unstable();
            ours.sort_unstable();
            assert_eq!(ours, theirs);
        }
    }
}
