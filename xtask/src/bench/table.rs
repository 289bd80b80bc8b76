//! Markdown tables of costs, printed row by row as they are measured.

use super::measure::Cost;

/// Prints a heading, and the head of a table whose columns after the costs are `more`.
pub fn start(title: &str, more: &[&str]) {
    let columns = [&["Input", "CPU time", "Wall time", "Peak memory"], more].concat();
    println!("\n### {title}\n\n| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()));
}

/// Prints irkit's cost beside the other's.
pub fn row(name: &str, [ours, theirs]: [Cost; 2], more: &[String]) {
    let costs = [
        pair(ours.cpu * 1e3, theirs.cpu * 1e3, "ms"),
        pair(ours.wall * 1e3, theirs.wall * 1e3, "ms"),
        pair(ours.peak_bytes / 1e6, theirs.peak_bytes / 1e6, "MB"),
    ];
    println!("| {name} | {} |", [&costs, more].concat().join(" | "));
}

/// Prints the cost of all of some rows.
pub fn total(name: &str, rows: &[[Cost; 2]], more: &[String]) {
    let side = |side: usize| rows.iter().map(|row| row[side]).fold(Cost::default(), Cost::then);
    row(&format!("**{name}**"), [side(0), side(1)], more);
}

pub fn pair(ours: f64, theirs: f64, unit: &str) -> String {
    let short = |figure: f64| format!("{figure:.*}", usize::from(figure < 100.0));
    format!("{} / {} {unit}, {:.2}x", short(ours), short(theirs), theirs / ours)
}
