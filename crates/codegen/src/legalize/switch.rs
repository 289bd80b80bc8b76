//! A `switch` becomes a balanced tree of compares, whose leaves are ranges, bit tests and jump tables.

use irkit_ir::{BinaryOp, Block, IntPredicate, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::build::width;
use super::{Legalizer, Outcome, Site, Values};

/// Fewer ranges than this are compared one by one.
const MIN_TABLE_RANGES: usize = 4;
/// The most entries that a table has for each range of cases in it.
const MAX_SPARSENESS: i128 = 10;
const MAX_SPARSENESS_FOR_SIZE: i128 = 3;
const MAX_BIT_TEST_TARGETS: usize = 2;

/// Neighboring cases with one target.
#[derive(Clone, Copy)]
struct Run {
    low: i64,
    high: i64,
    target: Block,
}

fn span(runs: &[Run]) -> i128 {
    i128::from(runs[runs.len() - 1].high) - i128::from(runs[0].low) + 1
}

/// Merges runs into groups that are dense enough for a table. Any other run is a group of its own.
fn group(runs: &[Run], sparseness: i128) -> Vec<&[Run]> {
    let mut starts: Vec<usize> = Vec::new();
    for end in 1..=runs.len() {
        starts.push(end - 1);
        while let [.., start, _] = starts[..]
            && span(&runs[start..end]) <= sparseness * (end - start) as i128
        {
            starts.pop();
        }
    }
    let ends = starts.iter().skip(1).copied().chain([runs.len()]);
    let groups = starts.iter().zip(ends).map(|(&start, end)| &runs[start..end]);
    groups.flat_map(|group| group.chunks(if group.len() < MIN_TABLE_RANGES { 1 } else { group.len() })).collect()
}

struct Tree<'a, 'b> {
    legalizer: &'a Legalizer<'b>,
    value: Value,
    default: Block,
    /// The default is `unreachable`, so the last test on each path can go.
    is_exhaustive: bool,
    last_block: Block,
}

impl Legalizer<'_> {
    pub(super) fn switch(&self, site: &Site) -> Outcome {
        let (value, head) = (site.operands[0], self.block());
        // A target with phis gets one block that all the new edges go through.
        let mut entrances: FxHashMap<Block, Block> = FxHashMap::default();
        let mut entrance = |target: Value| {
            let target = target.as_block().expect("a case's target is a block");
            if self.body.borrow().phis(target).next().is_none() {
                return target;
            }
            *entrances.entry(target).or_insert_with(|| {
                let block = self.block_after(head);
                self.body.borrow_mut().rename_phi_edges(target, head, block);
                self.switch_to(block);
                self.br(target);
                block
            })
        };
        let default = entrance(site.operands[1]);
        let cases = site.operands[2..].chunks_exact(2).map(|case| (case[0], entrance(case[1])));
        let cases: Vec<(Value, Block)> = cases.filter(|case| case.1 != default).collect();
        let is_exhaustive =
            self.body.borrow().first(default).is_some_and(|first| self.body.borrow()[first].op == Op::Unreachable);
        // The block that ends the old one must be new, or its analyses would look as if they still held.
        let start = self.block_after(head);
        self.switch_to(head);
        self.br(start);
        self.switch_to(start);
        let mut tree = Tree { legalizer: self, value, default, is_exhaustive, last_block: start };
        if self.width_of(value) > self.word_bits {
            for (case, target) in cases {
                tree.leave_if(self.icmp(IntPredicate::Eq, value, case), target);
            }
            self.br(default);
            return Outcome::Removed;
        }
        let number = |case| self.constants.as_i64(case).expect("a case fits a word");
        let mut runs: Vec<Run> =
            cases.iter().map(|&(case, target)| Run { low: number(case), high: number(case), target }).collect();
        runs.sort_unstable_by_key(|run| run.low);
        runs.dedup_by(|next, run| {
            let continues = next.target == run.target && next.low - 1 == run.high;
            run.high = if continues { next.high } else { run.high };
            continues
        });
        let has_tables = self.attrs.string("no-jump-tables") != Some(b"true");
        let sparseness = if self.is_optimizing_size() { MAX_SPARSENESS_FOR_SIZE } else { MAX_SPARSENESS };
        tree.build(&group(&runs, if has_tables { sparseness } else { 0 }));
        Outcome::Removed
    }
}

impl Tree<'_, '_> {
    fn new_block(&mut self) -> Block {
        self.last_block = self.legalizer.block_after(self.last_block);
        self.last_block
    }

    /// Goes on in a new block if the condition does not hold.
    fn leave_if(&mut self, condition: Value, target: Block) {
        let next = self.new_block();
        self.legalizer.cond_br(condition, target, next);
        self.legalizer.switch_to(next);
    }

    /// Goes to `otherwise`, or to a new block, if the condition does not hold.
    fn branch(&mut self, condition: Value, target: Block, otherwise: Option<Block>) {
        match otherwise {
            Some(otherwise) => self.legalizer.cond_br(condition, target, otherwise),
            None => self.leave_if(condition, target),
        }
    }

    fn build(&mut self, groups: &[&[Run]]) {
        let legalizer = self.legalizer;
        if groups.len() > 3 || groups.len() > 1 && groups.iter().any(|group| group.len() > 1) {
            let (lower, upper) = groups.split_at(groups.len() / 2);
            let (is_lower, test) =
                (legalizer.icmp_int(IntPredicate::Slt, self.value, upper[0][0].low), legalizer.block());
            let [lower, upper] = [lower, upper].map(|half| {
                let block = self.new_block();
                legalizer.switch_to(block);
                self.build(half);
                block
            });
            legalizer.switch_to(test);
            return legalizer.cond_br(is_lower, lower, upper);
        }
        if groups.is_empty() {
            return legalizer.br(self.default);
        }
        for (index, &group) in groups.iter().enumerate() {
            let otherwise = (index + 1 == groups.len()).then_some(self.default);
            match *group {
                [run] if otherwise.is_some() && self.is_exhaustive => legalizer.br(run.target),
                [run] if run.low == run.high => {
                    self.branch(legalizer.icmp_int(IntPredicate::Eq, self.value, run.low), run.target, otherwise)
                }
                [run] => {
                    let offset = legalizer.binary_int(BinaryOp::Sub, self.value, run.low);
                    self.branch(
                        legalizer.icmp_int(IntPredicate::Ule, offset, run.high.wrapping_sub(run.low)),
                        run.target,
                        otherwise,
                    );
                }
                _ => self.dense(group),
            }
        }
    }

    fn dense(&mut self, runs: &[Run]) {
        let legalizer = self.legalizer;
        // A table that could start at zero is worth a few more entries.
        let low = if (0..=4).contains(&runs[0].low) { 0 } else { runs[0].low };
        let last = runs[runs.len() - 1].high - low;
        let offset = legalizer.binary_int(BinaryOp::Sub, self.value, low);
        if !self.is_exhaustive {
            self.leave_if(legalizer.icmp_int(IntPredicate::Ugt, offset, last), self.default);
        }
        let index = legalizer.resize(offset, legalizer.word, false);
        let mut targets: Vec<Block> = runs.iter().map(|run| run.target).collect();
        targets.sort_unstable();
        targets.dedup();
        if last < width(legalizer.word).into() && targets.len() <= MAX_BIT_TEST_TARGETS {
            for (number, &target) in targets.iter().enumerate() {
                let cases = runs.iter().filter(|run| run.target == target).flat_map(|run| run.low..=run.high);
                let mask = legalizer.int(legalizer.word, cases.fold(0, |mask, case| mask | 1 << (case - low)));
                let is_case =
                    legalizer.icmp_int(IntPredicate::Ne, legalizer.low_bits(legalizer.lshr(mask, index), 1), 0);
                self.branch(is_case, target, (number + 1 == targets.len()).then_some(self.default));
            }
            return;
        }
        let mut entries = vec![self.default; last as usize + 1];
        runs.iter().for_each(|run| entries[(run.low - low) as usize..=(run.high - low) as usize].fill(run.target));
        let cases =
            entries.iter().zip(0..).flat_map(|(&target, case)| [legalizer.int(legalizer.word, case), target.into()]);
        let operands: Values = [index, entries[0].into()].into_iter().chain(cases).collect();
        legalizer.settle(legalizer.build(|builder| builder.inst(Op::Switch, Type::VOID, &operands)));
    }
}
