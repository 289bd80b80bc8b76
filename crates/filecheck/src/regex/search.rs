//! Finding the leftmost match and, of those that start there, the longest.
//!
//! A node maps the set of positions at which it may start to the set at which it may then end, so that a sequence is
//! evaluated once for many starts and never backtracks. Sets are sorted vectors. Only when groups are wanted is the
//! match then divided among the nodes, each taking as much as lets the rest still match.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::{Anchor, ByteSet, Node};

const NEARBY_BYTES: usize = 16;

#[derive(Debug, PartialEq)]
pub struct Match {
    pub range: Range<usize>,
    /// By number, the groups of the outermost sequence.
    pub groups: Vec<Range<usize>>,
}

/// Searches `text`, whose ends count as the ends of lines. `groups` is the highest group number that is wanted or
/// referred to.
pub fn find(nodes: &[Node], groups: usize, text: &[u8]) -> Option<Match> {
    if let [Node::Literal(literal)] = nodes {
        return find_literal(text, literal).map(|start| Match { range: start..start + literal.len(), groups: vec![] });
    }
    let mut search = Search { nodes, groups, text, positions: Vec::new() };
    let literals = nodes.iter().enumerate().filter_map(|(index, node)| match node {
        Node::Literal(literal) => Some((index, literal)),
        _ => None,
    });
    let mut next_start = 0;
    let Some((index, literal)) = literals.rev().max_by_key(|(_, literal)| literal.len()) else {
        while next_start <= text.len() {
            let end = (next_start + next_start.clamp(64, 4096)).min(text.len() + 1);
            if let Some(found) = search.leftmost(next_start..end) {
                return Some(found);
            }
            next_start = end;
        }
        return None;
    };

    // A match holds the longest literal, so it starts at or before an occurrence of it, and mostly on the same line.
    let (finder, spans_lines) = (memmem::Finder::new(literal), nodes[..index].iter().any(Node::may_match_newline));
    loop {
        let skipped = &text[next_start..][..finder.find(&text[next_start..])?];
        let first = match index {
            0 => skipped.len(),
            _ if spans_lines => 0,
            _ => memchr::memrchr(b'\n', skipped).map_or(0, |newline| newline + 1),
        };
        let starts = next_start + first..next_start + skipped.len() + 1;
        next_start = starts.end;
        if let Some(found) = search.leftmost(starts) {
            return Some(found);
        }
    }
}

/// A literal mostly comes right after the last match, past a line break and an indent. Looking there costs less than
/// preparing a search.
fn find_literal(text: &[u8], literal: &[u8]) -> Option<usize> {
    let is_at = |&start: &usize| text.get(start) == literal.first() && text[start..].starts_with(literal);
    (0..text.len().min(NEARBY_BYTES)).find(is_at).or_else(|| memmem::find(text, literal))
}

struct Search<'a> {
    nodes: &'a [Node],
    groups: usize,
    text: &'a [u8],
    positions: Vec<usize>,
}

impl Search<'_> {
    fn leftmost(&mut self, starts: Range<usize>) -> Option<Match> {
        self.longest_end(starts.clone())?;
        if starts.len() > 1 {
            let middle = starts.start.midpoint(starts.end);
            return self.leftmost(starts.start..middle).or_else(|| self.leftmost(middle..starts.end));
        }
        if self.groups == 0 {
            return self.positions.last().map(|&end| Match { range: starts.start..end, groups: Vec::new() });
        }
        // Without back-references the longest end is the right one; with them it may be out of reach.
        self.positions.iter().rev().find_map(|&end| self.divide(starts.start..end))
    }

    /// Leaves in `positions` where a match from one of `starts` may end.
    fn longest_end(&mut self, starts: Range<usize>) -> Option<usize> {
        let mut positions = std::mem::take(&mut self.positions);
        positions.clear();
        positions.extend(starts);
        self.advance_over(self.nodes, &mut positions);
        self.positions = positions;
        self.positions.last().copied()
    }

    fn advance_over(&self, nodes: &[Node], positions: &mut Vec<usize>) {
        for node in nodes {
            if positions.is_empty() {
                return;
            }
            self.advance(node, positions);
        }
    }

    fn advance(&self, node: &Node, positions: &mut Vec<usize>) {
        match node {
            Node::Literal(literal) => positions.retain_mut(|position| {
                let rest = &self.text[*position..];
                *position += literal.len();
                rest.first() == literal.first() && rest.starts_with(literal)
            }),
            Node::Run { set, min, max } => self.advance_over_run(set, *min, *max, positions),
            Node::Repeat { body, min, max } => {
                (0..*min).for_each(|_| self.advance_over(body, positions));
                let mut seen: FxHashSet<usize> = positions.iter().copied().collect();
                let mut fresh = positions.clone();
                for _ in *min..*max {
                    self.advance_over(body, &mut fresh);
                    fresh.retain(|&position| seen.insert(position));
                    if fresh.is_empty() {
                        break;
                    }
                    positions.extend(&fresh);
                }
                positions.sort_unstable();
            }
            Node::Either(choices) => {
                let starts = std::mem::take(positions);
                for choice in choices {
                    let mut ends = starts.clone();
                    self.advance_over(choice, &mut ends);
                    positions.append(&mut ends);
                }
                positions.sort_unstable();
                positions.dedup();
            }
            Node::Anchor(anchor) => positions.retain(|&position| self.holds(*anchor, position)),
            Node::Open(_) | Node::Close(_) => {}
            // The group's text is not known yet, so any text stands in for it.
            Node::Again(_) => {
                let spans_lines = self.nodes.iter().any(Node::may_match_newline);
                let set = if spans_lines { ByteSet::of(0..=255) } else { ByteSet::default().negated() };
                self.advance_over_run(&set, 0, super::UNBOUNDED, positions);
            }
        }
    }

    fn advance_over_run(&self, set: &ByteSet, min: usize, max: usize, positions: &mut Vec<usize>) {
        let (starts, mut run_end, mut first_new_end) = (positions.len(), 0, 0);
        for index in 0..starts {
            let start = positions[index];
            let limit = start.saturating_add(max).min(self.text.len());
            run_end = run_end.max(start);
            while run_end < limit && set.contains(self.text[run_end]) {
                run_end += 1;
            }
            if start + min <= run_end {
                positions.extend(first_new_end.max(start + min)..run_end + 1);
                first_new_end = run_end + 1;
            }
        }
        positions.drain(..starts);
    }

    fn holds(&self, anchor: Anchor, position: usize) -> bool {
        let (before, after) = (self.text[..position].last(), self.text.get(position));
        let in_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        match anchor {
            Anchor::LineStart => before.is_none_or(|&byte| byte == b'\n'),
            Anchor::LineEnd => after.is_none_or(|&byte| byte == b'\n'),
            Anchor::WordStart => !in_word(before) && in_word(after),
            Anchor::WordEnd => in_word(before) && !in_word(after),
        }
    }

    /// Divides `range` among the nodes by a depth-first search that tries the longest share first.
    fn divide(&self, range: Range<usize>) -> Option<Match> {
        let mut groups = vec![0..0; self.groups + 1];
        let last_reference = self.nodes.iter().rposition(|node| matches!(node, Node::Again(_)));
        let (mut pending, mut tried, mut ends) = (vec![(0, range.start)], FxHashSet::default(), Vec::new());
        while let Some((index, position)) = pending.pop() {
            let Some(node) = self.nodes.get(index) else {
                if position == range.end {
                    return Some(Match { range, groups });
                }
                continue;
            };
            ends.clear();
            ends.push(position);
            match *node {
                Node::Open(group) if group <= self.groups => groups[group].start = position,
                Node::Close(group) if group <= self.groups => groups[group].end = position,
                Node::Again(group) => {
                    let text = &self.text[groups[group].clone()];
                    ends.retain(|&position| self.text[position..].starts_with(text));
                    ends.iter_mut().for_each(|position| *position += text.len());
                }
                // Past the last back-reference, what failed from a position once fails again.
                Node::Run { .. } | Node::Repeat { .. } | Node::Either(_)
                    if Some(index) > last_reference && !tried.insert((index, position)) =>
                {
                    continue;
                }
                _ => self.advance(node, &mut ends),
            }
            pending.extend(ends.iter().take_while(|&&end| end <= range.end).map(|&end| (index + 1, end)));
        }
        None
    }
}
