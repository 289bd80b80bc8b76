//! `dot-cfg`: a Graphviz file for each function.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use irkit_ir::{Block, Body, GlobalId, Module, Op};

use crate::cli::{files, note};

/// File systems take names of 255 bytes, and the prefix needs some of those.
const MAX_STEM_BYTES: usize = 180;

/// Graphviz reads both backslashes and HTML's entities in a string.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

/// The part of a file's name that stands for a function, and for no other.
fn stem(module: &Module, id: GlobalId) -> String {
    let mut stem = super::legible(module[id].name()).replace('/', "\\2F");
    if stem.is_empty() || stem.len() > MAX_STEM_BYTES {
        stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
        _ = write!(stem, "\\#{}", id.index());
    }
    stem
}

/// A printed line without its comment. A quote inside a name or a string is printed as an escape.
fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let mut parts = line.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ';' && !is_quoted
    });
    parts.next().unwrap_or(line).trim_end()
}

/// The lines of each block, as the function prints them.
fn block_lines(function: &str) -> Vec<Vec<&str>> {
    let inside =
        function.lines().skip_while(|line| !line.starts_with("define")).skip(1).take_while(|&line| line != "}");
    let lines: Vec<&str> = inside.map(without_comment).collect();
    lines.split(|line| line.is_empty()).map(<[&str]>::to_vec).collect()
}

fn edge_label(module: &Module, body: &Body, block: Block, number: usize) -> String {
    let Some(end) = body.terminator(block) else { return String::new() };
    match (body[end].op, number) {
        (Op::CondBr, _) => ["true", "false"][number].into(),
        (Op::Switch, 0) => "default".into(),
        (Op::Switch, _) => {
            module.constants.as_apint(body.operand(end, 2 * number)).map(|case| case.to_string()).unwrap_or_default()
        }
        (Op::Invoke(_), 1) => "unwind".into(),
        _ => String::new(),
    }
}

/// Writes `PREFIX.NAME.dot`. Without `with_code`, a block shows only its label.
pub fn write(module: &Module, id: GlobalId, body: &Body, prefix: &str, with_code: bool) -> Result<()> {
    let (name, text) = (escaped(&super::legible(module[id].name())), irkit_text::print_function(module, id, body));
    let mut graph = format!("digraph \"CFG for '{name}' function\" {{\n  node [shape=box, fontname=monospace];\n");
    for (block, lines) in body.blocks().zip(block_lines(&String::from_utf8_lossy(&text))) {
        let label = match with_code {
            true => lines.iter().map(|line| escaped(line) + "\\l").collect(),
            false => escaped(lines.first().filter(|line| !line.starts_with(' ')).unwrap_or(&"entry:")),
        };
        writeln!(graph, "  b{} [label=\"{label}\"];", block.index())?;
        for (number, target) in body.successors(block).enumerate() {
            let label = edge_label(module, body, block, number);
            writeln!(graph, "  b{} -> b{} [label=\"{label}\"];", block.index(), target.index())?;
        }
    }
    graph.push_str("}\n");
    let path = format!("{prefix}.{}.dot", stem(module, id));
    note!("Writing '{path}'...");
    files::write(Path::new(&path), graph.as_bytes())
}
