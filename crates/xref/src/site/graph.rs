//! A function's control-flow graph as SVG.
//!
//! Blocks stand in rows, each below all that reach it without a back edge. An edge to the next row is a curve; any
//! other runs in a lane beside the rows, on the right going down and on the left going up, so no edge crosses a block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::{Result, Write};

use quick_xml::escape::escape;
use rustc_hash::FxHashMap;

use crate::flow::Block;

const BOX_HEIGHT: usize = 38;
const ROW_HEIGHT: usize = 84;
const GAP: usize = 18;
const LANE_WIDTH: usize = 9;
const LETTER_WIDTH: usize = 8;
const SHOWN_LETTERS: usize = 28;
const SHOWN_CASES: usize = 3;

type Conditions<'a> = FxHashMap<(usize, usize), Vec<&'a str>>;

/// For each block, its successors in their order, each once, and for each edge the conditions under which it is taken.
fn edges(blocks: &[Block]) -> (Vec<Vec<usize>>, Conditions<'_>) {
    let numbers: FxHashMap<&[u8], usize> = blocks.iter().map(|block| &block.name[..]).zip(0..).collect();
    let (mut targets, mut conditions) = (vec![Vec::new(); blocks.len()], Conditions::default());
    for (from, block) in blocks.iter().enumerate() {
        for (name, condition) in block.successors.iter().zip(&block.conditions) {
            let Some(&to) = numbers.get(&name[..]) else { continue };
            let known = conditions.entry((from, to)).or_default();
            targets[from].extend(known.is_empty().then_some(to));
            known.push(condition);
        }
    }
    (targets, conditions)
}

/// The row of each block: its longest distance from the start, along edges that go forward in reverse postorder.
fn rows(edges: &[Vec<usize>]) -> Vec<usize> {
    let (mut postorder, mut is_seen) = (Vec::new(), vec![false; edges.len()]);
    for root in 0..edges.len() {
        let mut path =
            if std::mem::replace(&mut is_seen[root], true) { continue } else { vec![(root, edges[root].iter())] };
        while let Some((block, rest)) = path.last_mut() {
            match rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
                Some(&next) => path.push((next, edges[next].iter())),
                None => {
                    postorder.push(*block);
                    path.pop();
                }
            }
        }
    }
    let (mut rows, mut is_placed) = (vec![0; edges.len()], vec![false; edges.len()]);
    for &block in postorder.iter().rev() {
        is_placed[block] = true;
        for &next in edges[block].iter().filter(|&&next| !is_placed[next]) {
            rows[next] = rows[next].max(rows[block] + 1);
        }
    }
    rows
}

/// A lane for each edge, such that those in one lane share no row, and the number of lanes.
fn lanes(edges: &mut [(usize, usize)], rows: &[usize]) -> (Vec<usize>, usize) {
    let extent = |&(from, to): &(usize, usize)| (rows[from].min(rows[to]), rows[from].max(rows[to]));
    edges.sort_by_key(extent);
    let mut last_rows = BinaryHeap::new();
    let lane = |(top, bottom): (usize, usize)| {
        let free = last_rows.peek().is_some_and(|&Reverse((last, _))| last < top).then(|| last_rows.pop()).flatten();
        let lane = free.map_or(last_rows.len(), |Reverse((_, lane))| lane);
        last_rows.push(Reverse((bottom, lane)));
        lane
    };
    (edges.iter().map(extent).map(lane).collect(), last_rows.len())
}

fn captions(block: &Block) -> [String; 2] {
    let name = String::from_utf8_lossy(&block.name);
    let mut shown: String = name.chars().take(SHOWN_LETTERS).collect();
    shown.extend((shown.len() < name.len()).then_some('…'));
    [shown, format!("{} instr.", block.instructions)]
}

/// `link` gives the address of an offset in the text.
pub fn draw(out: &mut String, blocks: &[Block], link: &dyn Fn(usize) -> String) -> Result {
    let (edges, conditions) = edges(blocks);
    let rows = rows(&edges);
    let all = || edges.iter().enumerate().flat_map(|(from, targets)| targets.iter().map(move |&to| (from, to)));
    let mut down: Vec<_> = all().filter(|&(from, to)| rows[to] > rows[from] + 1).collect();
    let mut up: Vec<_> = all().filter(|&(from, to)| rows[to] <= rows[from]).collect();
    let ((down_lanes, down_count), (up_lanes, up_count)) = (lanes(&mut down, &rows), lanes(&mut up, &rows));

    let captions: Vec<_> = blocks.iter().map(captions).collect();
    let width_of =
        |block: usize| captions[block].iter().map(|text| text.chars().count()).max().unwrap_or(0) * LETTER_WIDTH + GAP;
    let mut members = vec![Vec::new(); rows.iter().max().map_or(0, |last| last + 1)];
    rows.iter().enumerate().for_each(|(block, &row)| members[row].push(block));
    let row_width = |row: &Vec<usize>| row.iter().map(|&block| width_of(block) + GAP).sum::<usize>();
    let (left, widest) = (GAP + up_count * LANE_WIDTH, members.iter().map(row_width).max().unwrap_or(0));

    // A row is ordered by where the edges from the row above come from, which avoids most crossings.
    let (mut centers, mut pulls) = (vec![0; blocks.len()], vec![(0usize, 0usize); blocks.len()]);
    for row in &mut members {
        row.sort_by_key(|&block| pulls[block].0.checked_div(pulls[block].1));
        let mut x = left + (widest - row_width(row) + GAP) / 2;
        for &block in &*row {
            centers[block] = x + width_of(block) / 2;
            x += width_of(block) + GAP;
            for &next in edges[block].iter().filter(|&&next| rows[next] == rows[block] + 1) {
                pulls[next] = (pulls[next].0 + centers[block], pulls[next].1 + 1);
            }
        }
    }

    let top = |block: usize| ROW_HEIGHT / 3 + rows[block] * ROW_HEIGHT;
    let (width, height) = (left + widest + down_count * LANE_WIDTH + GAP, members.len() * ROW_HEIGHT + GAP);
    write!(
        out,
        r#"<svg width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="Control-flow graph">"#
    )?;
    let label = |out: &mut String, edge: (usize, usize), x: usize, y: usize| {
        let all = &conditions[&edge];
        let text = all[..all.len().min(SHOWN_CASES)].join(", ") + if all.len() > SHOWN_CASES { ", …" } else { "" };
        if all[0].is_empty() {
            Ok(())
        } else {
            write!(out, r#"<text class="when" x="{x}" y="{y}">{}</text>"#, escape(text))
        }
    };
    for (from, to) in all().filter(|&(from, to)| rows[to] == rows[from] + 1) {
        let (x1, y1, x2, y2) = (centers[from], top(from) + BOX_HEIGHT, centers[to], top(to));
        write!(out, r#"<path d="M{x1} {y1}C{x1} {0} {x2} {0} {x2} {y2}"/>"#, (y1 + y2) / 2)?;
        label(out, (from, to), (x1 + 7 * x2) / 8, y2 - 14)?;
    }
    let down = down.iter().zip(down_lanes).map(|(edge, lane)| (edge, left + widest + lane * LANE_WIDTH, "far"));
    let up = up.iter().zip(up_lanes).map(|(edge, lane)| (edge, left - (lane + 1) * LANE_WIDTH, "back"));
    for (&(from, to), lane, class) in down.chain(up) {
        let beside = |block: usize| if lane < left { centers[block] - GAP } else { centers[block] + GAP };
        let (x1, y1, x2, y2) = (beside(from), top(from) + BOX_HEIGHT, beside(to), top(to));
        write!(out, r#"<path class="{class}" d="M{x1} {y1}v10H{lane}V{}H{x2}V{y2}"/>"#, y2 - 16)?;
        label(out, (from, to), if lane < left { x1 - GAP } else { x1 + GAP }, y1 + 21)?;
    }
    for (number, block) in blocks.iter().enumerate() {
        let (x, y, width, [name, size]) = (centers[number], top(number), width_of(number), &captions[number]);
        write!(out, r#"<a href="{}" data-n="{}">"#, link(block.start), block.instructions)?;
        write!(out, r#"<rect x="{}" y="{y}" width="{width}" height="{BOX_HEIGHT}" rx="4"/>"#, x - width / 2)?;
        write!(out, r#"<text x="{x}" y="{}">{}</text>"#, y + 16, escape(name))?;
        write!(out, r#"<text class="size" x="{x}" y="{}">{size}</text></a>"#, y + 31)?;
    }
    out.write_str("</svg>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_is_below_both_arms_and_a_loop_goes_up() {
        assert_eq!(rows(&[vec![1, 3], vec![2], vec![1, 3], vec![], vec![4]]), [0, 1, 2, 3, 0]);
    }

    #[test]
    fn edges_that_share_a_row_do_not_share_a_lane() {
        assert_eq!(lanes(&mut [(0, 2), (1, 3), (3, 5)], &[0, 1, 2, 3, 4, 5]), (vec![0, 1, 0], 2));
    }
}
