//! A function's control-flow graph as SVG. Each edge leaves its block at a port of its own, under its condition.

use std::fmt::{Result, Write};

use quick_xml::escape::escape;
use rustc_hash::FxHashMap;

use super::layout::{Direction, Layout, Trunk};
use crate::flow::Block;

const BOX_HEIGHT: usize = 46;
const ROW_HEIGHT: usize = 88;
/// How far above or below a row a back edge turns.
const TURN: usize = 22;
const PADDING: usize = 12;
const LETTER_WIDTH: usize = 8;
const SMALL_LETTER_WIDTH: usize = 7;
const SHOWN_LETTERS: usize = 28;
const SHOWN_CASES: usize = 3;

/// Where the edge to one successor leaves a block.
struct Port {
    target: usize,
    label: String,
}

impl Port {
    fn width(&self) -> usize {
        self.label.chars().count() * SMALL_LETTER_WIDTH + PADDING
    }
}

/// For each block, one port for each successor, with the conditions that lead there.
fn ports(blocks: &[Block]) -> Vec<Vec<Port>> {
    let numbers: FxHashMap<&[u8], usize> = blocks.iter().map(|block| &block.name[..]).zip(0..).collect();
    let of_block = |block: &Block| {
        let (mut ports, mut known) = (Vec::new(), FxHashMap::default());
        for (name, condition) in block.successors.iter().zip(&block.conditions) {
            let Some(&target) = numbers.get(&name[..]) else { continue };
            let (index, count) = known.entry(target).or_insert((ports.len(), 0));
            match *count {
                0 => ports.push(Port { target, label: condition.to_string() }),
                _ if condition.is_empty() => {}
                SHOWN_CASES => ports[*index].label += ", …",
                1..SHOWN_CASES => ports[*index].label += &format!(", {condition}"),
                _ => {}
            }
            *count += 1;
        }
        ports
    };
    blocks.iter().map(of_block).collect()
}

fn captions(block: &Block) -> [String; 2] {
    let name = String::from_utf8_lossy(&block.name);
    let mut shown: String = name.chars().take(SHOWN_LETTERS).collect();
    shown.extend((shown.len() < name.len()).then_some('…'));
    [shown, format!("{} instr.", block.instructions)]
}

fn top(row: usize) -> usize {
    TURN + row * ROW_HEIGHT
}

fn bottom(row: usize) -> usize {
    top(row) + BOX_HEIGHT
}

/// Goes on with a path from one row to the next.
fn cross(out: &mut String, (x1, y1): (usize, usize), (x2, y2): (usize, usize)) -> Result {
    if x1 == x2 { write!(out, "V{y2}") } else { write!(out, "C{x1} {0} {x2} {0} {x2} {y2}", (y1 + y2) / 2) }
}

/// Goes on with a path between two points at the same height, by way of another height.
fn turn(out: &mut String, x1: usize, (x2, y): (usize, usize), by: usize) -> Result {
    write!(out, "C{x1} {by} {x2} {by} {x2} {y}")
}

/// Draws the edges of a trunk, which start at the x that `port` gives for their source.
fn draw_edges(out: &mut String, layout: &Layout, trunk: &Trunk, port: impl Fn(usize) -> usize) -> Result {
    let (is_down, end) =
        (trunk.direction == Direction::Down, (layout.center(trunk.target), top(layout.row(trunk.target))));
    let drawn = || trunk.sources.iter().filter_map(|&source| Some((source, layout.entry(trunk, source)?)));
    if drawn().next().is_none() {
        return Ok(());
    }
    // One path has one arrow, at the end of its last piece, and lights up as a whole.
    out.write_str(if is_down { r#"<path d=""# } else { r#"<path class="back" d=""# })?;
    for (source, slot) in drawn() {
        let (x, y) = (port(source), bottom(layout.row(source)));
        write!(out, "M{x} {y}")?;
        match is_down {
            true => cross(out, (x, y), (layout.center(slot), top(layout.row(slot))))?,
            false => turn(out, x, (layout.center(slot), y), y + TURN)?,
        }
    }
    let slots = trunk.rows.clone().filter_map(|row| Some((layout.center(trunk.slot(row)?), top(row), bottom(row))));
    let mut passages: Vec<_> = slots.collect();
    if !is_down {
        passages.reverse();
        passages.iter_mut().for_each(|(_, enter, leave)| std::mem::swap(enter, leave));
    }
    passages.dedup_by(|later, earlier| (later.0 == earlier.0).then(|| earlier.2 = later.2).is_some());
    let mut at = None;
    for (x, enter, leave) in passages {
        match at.replace((x, leave)) {
            None => write!(out, "M{x} {enter}")?,
            Some(from) => cross(out, from, (x, enter))?,
        }
        write!(out, "V{leave}")?;
    }
    match at {
        Some(from) if is_down => cross(out, from, end)?,
        Some((x, y)) => turn(out, x, (if x < end.0 { end.0 - 2 * PADDING } else { end.0 + 2 * PADDING }, y), y - TURN)?,
        None => {}
    }
    out.write_str(r#""/>"#)
}

/// `link` gives the address of an offset in the text.
pub fn draw(out: &mut String, blocks: &[Block], link: &dyn Fn(usize) -> String) -> Result {
    let (mut ports, captions) = (ports(blocks), blocks.iter().map(captions).collect::<Vec<_>>());
    let edges: Vec<Vec<usize>> = ports.iter().map(|ports| ports.iter().map(|port| port.target).collect()).collect();
    let width_of = |(ports, captions): (&Vec<Port>, &[String; 2])| {
        let letters = captions.iter().map(|text| text.chars().count()).max().unwrap_or(0);
        (letters * LETTER_WIDTH + PADDING).max(ports.iter().map(Port::width).sum())
    };
    let widths: Vec<usize> = ports.iter().zip(&captions).map(width_of).collect();
    let layout = Layout::new(&edges, &widths);

    let mut entries = FxHashMap::default();
    for trunk in &layout.trunks {
        entries.extend(trunk.sources.iter().map(|&source| ((source, trunk.target), layout.entry(trunk, source))));
    }
    // Ports stand in the order of where their edges go, so that those do not cross.
    let mut port_centers = FxHashMap::default();
    for (block, ports) in ports.iter_mut().enumerate() {
        ports.sort_by_key(|port| entries[&(block, port.target)].map(|slot| layout.center(slot)));
        let (total, mut done) = (ports.iter().map(Port::width).sum::<usize>(), 0);
        for port in &*ports {
            let offset = (done + port.width() / 2) * widths[block] / total;
            port_centers.insert((block, port.target), layout.center(block) - widths[block] / 2 + offset);
            done += port.width();
        }
    }

    let (width, height) = (layout.width, top(layout.row_count));
    write!(
        out,
        r#"<svg width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="Control-flow graph">"#
    )?;
    for trunk in &layout.trunks {
        draw_edges(out, &layout, trunk, |source| port_centers[&(source, trunk.target)])?;
    }
    for (number, block) in blocks.iter().enumerate() {
        let (x, y, width, [name, size]) =
            (layout.center(number), top(layout.row(number)), widths[number], &captions[number]);
        write!(out, r#"<a href="{}" data-n="{}">"#, link(block.start), block.instructions)?;
        write!(out, r#"<rect x="{}" y="{y}" width="{width}" height="{BOX_HEIGHT}" rx="4"/>"#, x - width / 2)?;
        write!(out, r#"<text x="{x}" y="{}">{}</text>"#, y + 14, escape(name))?;
        write!(out, r#"<text class="size" x="{x}" y="{}">{size}</text>"#, y + 27)?;
        for Port { target, label } in &ports[number] {
            let x = port_centers[&(number, *target)];
            if !label.is_empty() {
                write!(out, r#"<text class="when" x="{x}" y="{}">{}</text>"#, y + BOX_HEIGHT - 5, escape(label))?;
            }
            if entries[&(number, *target)].is_none() {
                let name = escape(&captions[*target][0]);
                write!(out, r#"<text class="size" x="{x}" y="{}">→{name}</text>"#, y + BOX_HEIGHT + 12)?;
            }
        }
        out.write_str("</a>")?;
    }
    out.write_str("</svg>")
}
