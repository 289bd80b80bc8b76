//! Choosing a tool, and what all tools share.

use crate::support::irkit;

#[test]
fn the_version_starts_as_llvms_does_and_names_irkit() {
    let text = irkit(["-version"], "").text();
    assert_eq!(text.lines().nth(1), Some("  LLVM version 22.1.0"));
    assert!(text.contains("irkit"));
}

#[test]
fn an_unknown_tool_is_named() {
    assert!(irkit(["lcc"], "").error().contains("no tool 'lcc'"));
}
