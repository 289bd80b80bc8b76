//! Picks the shortest form of each branch, of each jump table among the code, and of each load from an island of
//! constants.
//!
//! These, and the padding of alignments, are *gaps*: they are kept out of the code until its end. All start in their
//! shortest form and only ever grow, so the sizes settle, and the last round has checked every distance with its final
//! sizes. Text needs this as much as machine code does where no assembler would lengthen a branch.

use std::ops::{Range, RangeInclusive};

use irkit_emit::DataInCode;
use irkit_ir::Block;
use irkit_ir::entity::Table;

use crate::{Result, unsupported};

/// After so many rounds of growth, every gap that is left takes its longest form.
const MAX_ROUNDS: usize = 12;

/// One encoding of what names a label by its distance, which counts from its first byte. `detail` is whatever the target
/// passed along, such as a condition.
pub struct BranchForm {
    pub size: u8,
    pub reach: RangeInclusive<i64>,
    pub encode: fn(out: &mut Vec<u8>, detail: u32, distance: i64),
    print: Option<PrintBranch>,
    counts_from_word: bool,
}

pub type PrintBranch = fn(out: &mut Vec<u8>, detail: u32, label: &[u8]);

impl BranchForm {
    pub const fn new(size: u8, reach: RangeInclusive<i64>, encode: fn(&mut Vec<u8>, u32, i64)) -> BranchForm {
        BranchForm { size, reach, encode, print: None, counts_from_word: false }
    }

    /// Makes it usable in text.
    pub const fn printed(self, print: PrintBranch) -> BranchForm {
        BranchForm { print: Some(print), ..self }
    }

    /// Makes its distance count from the multiple of four at or before its first byte.
    pub const fn counting_from_word(self) -> BranchForm {
        BranchForm { counts_from_word: true, ..self }
    }
}

/// One encoding of a jump through a table that follows it. Its size is rounded up to an even one.
pub struct TableForm {
    pub head_size: u8,
    pub entry_size: u8,
    /// Its entries are numbers, and not branches.
    pub is_data: bool,
    pub reach: RangeInclusive<i64>,
    pub encode: fn(out: &mut Vec<u8>, detail: u32, distances: &[i64]),
    /// The first label is one for the table itself.
    pub print: fn(out: &mut Vec<u8>, detail: u32, labels: &[Vec<u8>]),
}

impl TableForm {
    pub fn size(&self, entries: usize) -> u32 {
        (u32::from(self.head_size) + u32::from(self.entry_size) * entries as u32).next_multiple_of(2)
    }
}

/// Each has the forms that are left, from the current one to the longest.
#[derive(Clone)]
pub(super) enum GapKind {
    Branch {
        forms: &'static [BranchForm],
        detail: u32,
        target: Block,
    },
    /// Of [`Gaps::table_labels`].
    Table {
        forms: &'static [TableForm],
        detail: u32,
        labels: Range<u32>,
    },
    Align {
        log2: u8,
        run: Option<Run>,
        pad: fn(&mut Vec<u8>, usize),
    },
}

/// The code up to a block, which is to lie in few lines of a power of two.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub line_log2: u8,
    pub end: Block,
}

/// The least padding, in steps, with which so many bytes from `start` on lie in the fewest lines. A loop is also slower if
/// the compare and branch at its end are cut by a line.
fn fitted_padding(start: u32, size: u32, step: u32, line: u32) -> u32 {
    const LONGEST_TEST: u32 = 12;
    let harm = |&padding: &u32| {
        let end = (start + padding) % line + size;
        (end.div_ceil(line), end > line && (1..LONGEST_TEST).contains(&(end % line)))
    };
    (start.wrapping_neg() % step..line).step_by(step as usize).min_by_key(harm).unwrap_or(0)
}

struct Gap {
    /// Where it is in the output, and where in the machine code that this is or stands for.
    at: u32,
    offset: u32,
    kind: GapKind,
}

/// An offset without the gaps, and the number of gaps before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub at: u32,
    pub gaps: u32,
}

#[derive(Default)]
pub(super) struct Gaps {
    gaps: Vec<Gap>,
    /// The total size of the gaps before each one, and then of all.
    growth: Vec<u32>,
    /// In the machine code.
    pub labels: Table<Block, Place>,
    /// For each table, its own label and then its targets.
    pub table_labels: Vec<Block>,
    /// Some offsets are only upper bounds, so any alignment may pad the most.
    pub is_estimated: bool,
}

impl Gaps {
    pub fn clear(&mut self) {
        self.gaps.clear();
        self.labels.clear();
        self.table_labels.clear();
        self.is_estimated = false;
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.gaps.len() as u32
    }

    #[inline]
    pub fn push(&mut self, at: u32, offset: u32, kind: GapKind) {
        self.gaps.push(Gap { at, offset, kind });
    }

    /// Once the gaps are filled: where a place is in the output.
    #[inline]
    pub fn settled(&self, place: Place) -> u32 {
        place.at + self.growth[place.gaps as usize]
    }

    fn measure(&mut self) {
        self.growth.clear();
        let mut total = 0u32;
        for (index, gap) in self.gaps.iter().enumerate() {
            self.growth.push(total);
            total = total.saturating_add(match gap.kind {
                GapKind::Branch { forms, .. } => forms[0].size.into(),
                GapKind::Table { forms, ref labels, .. } => forms[0].size(labels.len() - 1),
                GapKind::Align { log2, run: Some(Run { line_log2, end }), .. } => {
                    let end = self.labels[end];
                    let branches = self.gaps[index + 1..end.gaps as usize].iter().map(|gap| match gap.kind {
                        GapKind::Branch { forms, .. } => u32::from(forms[0].size),
                        _ => 0,
                    });
                    fitted_padding(
                        gap.offset + total,
                        end.at - gap.offset + branches.sum::<u32>(),
                        1 << log2,
                        1 << line_log2,
                    )
                }
                GapKind::Align { log2, .. } if self.is_estimated => (1 << log2) - 1,
                GapKind::Align { log2, .. } => (gap.offset + total).wrapping_neg() & ((1 << log2) - 1),
            });
        }
        self.growth.push(total);
    }

    #[inline]
    fn distance(&self, gap: usize, target: Block, counts_from_word: bool) -> i64 {
        let (from, to) = (self.gaps[gap].offset + self.growth[gap], self.labels[target]);
        let before = if !counts_from_word {
            0
        } else if self.is_estimated {
            2
        } else {
            from % 4
        };
        i64::from(to.at) + i64::from(self.growth[to.gaps as usize]) - i64::from(from) + i64::from(before)
    }

    fn table_distances(&self, gap: usize, labels: &Range<u32>) -> Vec<i64> {
        let targets = &self.table_labels[labels.start as usize + 1..labels.end as usize];
        targets.iter().map(|&target| self.distance(gap, target, false)).collect()
    }

    /// Gives a gap the first of its forms that reaches. Returns whether that is a new one.
    #[inline]
    fn fit(&mut self, index: usize, takes_longest: bool) -> Result<bool> {
        let first_of = |count: usize| if takes_longest { count - 1 } else { 0 };
        let (fitting, distance) = match self.gaps[index].kind {
            GapKind::Branch { forms, target, .. } => {
                let distance = self.distance(index, target, forms[0].counts_from_word);
                ((first_of(forms.len())..forms.len()).find(|&form| forms[form].reach.contains(&distance)), distance)
            }
            GapKind::Table { forms, ref labels, .. } => {
                let distances = self.table_distances(index, labels);
                let reaches = |&form: &usize| distances.iter().all(|distance| forms[form].reach.contains(distance));
                ((first_of(forms.len())..forms.len()).find(reaches), distances.iter().copied().max().unwrap_or(0))
            }
            GapKind::Align { .. } => return Ok(false),
        };
        match (fitting, &mut self.gaps[index].kind) {
            (None, _) => unsupported!("a branch over {distance} bytes"),
            (Some(0), _) | (_, GapKind::Align { .. }) => return Ok(false),
            (Some(form), GapKind::Branch { forms, .. }) => *forms = &forms[form..],
            (Some(form), GapKind::Table { forms, .. }) => *forms = &forms[form..],
        }
        Ok(true)
    }

    pub fn settle(&mut self) -> Result<()> {
        for round in 0.. {
            self.measure();
            let mut has_grown = false;
            for index in 0..self.gaps.len() {
                has_grown |= self.fit(index, round == MAX_ROUNDS)?;
            }
            if !has_grown {
                break;
            }
        }
        Ok(())
    }

    /// The whole machine code. The entries of tables are added to `data`.
    pub fn encode(&self, bytes: &[u8], data: &mut Vec<DataInCode>) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len() + self.growth[self.gaps.len()] as usize);
        let mut copied = 0;
        for (index, gap) in self.gaps.iter().enumerate() {
            out.extend_from_slice(&bytes[copied..gap.at as usize]);
            copied = gap.at as usize;
            let size = self.growth[index + 1] - self.growth[index];
            match gap.kind {
                GapKind::Branch { forms, detail, target } => {
                    (forms[0].encode)(&mut out, detail, self.distance(index, target, forms[0].counts_from_word))
                }
                GapKind::Table { forms, detail, ref labels } => {
                    let (head, entry_size) = (u32::from(forms[0].head_size), Some(forms[0].entry_size));
                    let entries = DataInCode { offset: out.len() as u32 + head, size: size - head, entry_size };
                    data.extend(forms[0].is_data.then_some(entries));
                    (forms[0].encode)(&mut out, detail, &self.table_distances(index, labels));
                }
                GapKind::Align { pad, .. } => pad(&mut out, size as usize),
            }
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }

    /// The whole text, in which each alignment is a directive already. Afterwards places count in that text.
    pub fn print(&mut self, text: &[u8], name: impl Fn(Block) -> Vec<u8>) -> Vec<u8> {
        let (mut out, mut copied) = (Vec::with_capacity(text.len()), 0);
        for (index, gap) in self.gaps.iter().enumerate() {
            out.extend_from_slice(&text[copied..gap.at as usize]);
            copied = gap.at as usize;
            match gap.kind {
                GapKind::Branch { forms, detail, target } => {
                    forms[0].print.expect("the form has a text")(&mut out, detail, &name(target))
                }
                GapKind::Table { forms, detail, ref labels } => {
                    let labels = &self.table_labels[labels.start as usize..labels.end as usize];
                    (forms[0].print)(&mut out, detail, &labels.iter().map(|&label| name(label)).collect::<Vec<_>>());
                }
                GapKind::Align { .. } => {}
            }
            self.growth[index + 1] = (out.len() - copied) as u32;
        }
        out.extend_from_slice(&text[copied..]);
        out
    }
}

#[cfg(test)]
mod tests {
    use super::fitted_padding;

    #[test]
    fn a_run_is_moved_only_as_far_as_helps() {
        let padding = |start, size| fitted_padding(start, size, 16, 64);
        assert_eq!([padding(3, 40), padding(19, 32), padding(19, 40), padding(64, 64)], [13, 13, 45, 0]);
        // It needs two lines anyway, but its last branch is kept whole.
        assert_eq!([padding(0, 66), padding(0, 100)], [16, 0]);
    }
}
