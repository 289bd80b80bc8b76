//! `dot-cfg`: a Graphviz file for each function.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use irkit_ir::{Block, Body, GlobalId, Module, Op};

use crate::cli::files;

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// The lines of each block, as the function prints them.
fn block_texts(module: &Module, id: GlobalId, body: &Body) -> Vec<String> {
    let text = String::from_utf8_lossy(&irkit_text::print_function(module, id, body)).into_owned();
    let mut blocks = vec![String::new()];
    for line in text.lines().skip_while(|line| !line.starts_with("define")).skip(1).take_while(|&line| line != "}") {
        match (line.split("; preds").next().unwrap_or(line).trim_end(), blocks.last_mut()) {
            ("", _) | (_, None) => blocks.push(String::new()),
            (line, Some(block)) => _ = write!(block, "{}\\l", escaped(line)),
        }
    }
    blocks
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
    let name = module[id].name().to_string();
    let mut graph =
        format!("digraph \"CFG for '{}' function\" {{\n  node [shape=box, fontname=monospace];\n", escaped(&name));
    for (block, text) in body.blocks().zip(block_texts(module, id, body)) {
        let label = text.split("\\l").next().filter(|line| !line.starts_with(' ')).unwrap_or("entry:");
        writeln!(graph, "  b{} [label=\"{}\"];", block.index(), if with_code { &text } else { label })?;
        for (number, target) in body.successors(block).enumerate() {
            writeln!(
                graph,
                "  b{} -> b{} [label=\"{}\"];",
                block.index(),
                target.index(),
                edge_label(module, body, block, number)
            )?;
        }
    }
    graph.push_str("}\n");
    let path = format!("{prefix}.{}.dot", name.replace(['/', '\\'], "_"));
    eprintln!("Writing '{path}'...");
    files::write(Path::new(&path), graph.as_bytes())
}
