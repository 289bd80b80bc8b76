//! From the positions of numbered instructions to the code that was written for them.

use irkit_ir::NodeId;

use super::places::Position;
use crate::machine::Source;

/// Twice an offset in the machine code or in the text. One more stands for a byte after it.
pub type Edge = u32;

/// Marks whose numbers follow each other.
struct Segment {
    first: usize,
    marks: std::ops::Range<usize>,
    /// The highest number after this segment or any before it.
    reach: usize,
}

pub struct CodeMap<'a> {
    marks: &'a [(u32, NodeId)],
    len: u32,
    /// By their first numbers. Copies of a block overlap.
    segments: Vec<Segment>,
}

impl<'a> CodeMap<'a> {
    pub fn new(marks: &'a [(u32, NodeId)], len: u32) -> CodeMap<'a> {
        let (mut segments, mut start) = (Vec::new(), 0);
        for run in marks.chunk_by(|first, second| matches!(second.1.index().wrapping_sub(first.1.index()), 0 | 1)) {
            let ((first, is_shared), reach) = (Source::split(run[0].1), run[run.len() - 1].1.index() + 1);
            segments.extend((!is_shared).then_some(Segment { first, marks: start..start + run.len(), reach }));
            start += run.len();
        }
        segments.sort_by_key(|segment| segment.first);
        segments.iter_mut().fold(0, |reach, segment| {
            segment.reach = segment.reach.max(reach);
            segment.reach
        });
        CodeMap { marks, len, segments }
    }

    /// What stands before the first mark belongs to it.
    pub fn offset(&self, mark: usize) -> u32 {
        if mark == 0 { 0 } else { self.marks.get(mark).map_or(self.len, |mark| mark.0) }
    }

    fn edge(&self, segment: &Segment, position: Position) -> Edge {
        let (number, marks) = (position as usize / 2, &self.marks[segment.marks.clone()]);
        let index = marks.partition_point(|mark| mark.1.index() < number);
        let (mark, is_within) =
            (segment.marks.start + index, marks.get(index).is_some_and(|mark| mark.1.index() == number));
        2 * self.offset(mark) + if is_within && self.offset(mark + 1) > self.offset(mark) { position % 2 } else { 0 }
    }

    /// The code of the instructions between two positions, in any order.
    pub fn ranges(&self, start: Position, end: Position) -> impl Iterator<Item = (Edge, Edge)> {
        let first = self.segments.partition_point(|segment| 2 * segment.reach as Position <= start);
        let near = self.segments[first..].iter().take_while(move |segment| (2 * segment.first as Position) < end);
        near.map(move |segment| (self.edge(segment, start), self.edge(segment, end))).filter(|range| range.0 < range.1)
    }
}
