//! Stepping from instruction to instruction along the control-flow graph, at a bounded cost.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Inst, Op, Symbol};
use smallvec::SmallVec;

use super::super::code::Code;
use super::super::runtime::Kind;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Down,
    Up,
}

/// The steps that the searches may take. Each retain has an allowance of its own, and can then draw on a reserve that
/// grows with the function. So the time is linear, and a few long pairs cannot starve the short ones.
pub struct Budget {
    allowance: usize,
    reserve: usize,
}

impl Budget {
    const ALLOWANCE: usize = 256;
    const LEAST_RESERVE: usize = 20_000;
    const RESERVE_PER_INST: usize = 16;

    pub fn renew(&mut self) {
        self.allowance = Self::ALLOWANCE;
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        let own = steps.min(self.allowance);
        self.allowance -= own;
        self.reserve = self.reserve.checked_sub(steps - own)?;
        Some(())
    }
}

pub struct Walker {
    pub budget: Budget,
    /// The blocks whose `invoke` is taken never to unwind.
    never_unwinds: Table<Block, bool>,
    /// A number for each instruction that the current search has seen, and the search that set it.
    marks: Table<Inst, (u32, u32)>,
    search: u32,
}

impl Walker {
    pub fn new(code: &Code) -> Walker {
        let reserve = Budget::LEAST_RESERVE + Budget::RESERVE_PER_INST * code.body.inst_bound();
        let (budget, never_unwinds) = (Budget { allowance: 0, reserve }, ignored_unwind_edges(code));
        Walker { budget, never_unwinds, marks: Table::default(), search: 0 }
    }

    /// Forgets all marks.
    pub fn start_search(&mut self) {
        self.search += 1;
    }

    pub fn mark_of(&self, inst: Inst) -> Option<u32> {
        self.marks.get(inst).filter(|mark| mark.1 == self.search).map(|mark| mark.0)
    }

    pub fn set_mark(&mut self, inst: Inst, mark: u32) {
        *self.marks.entry(inst) = (mark, self.search);
    }

    /// The instructions that can run just after or before one. `None` at either end of the function, and when the budget
    /// is spent.
    pub fn neighbors(&mut self, code: &Code, inst: Inst, direction: Direction) -> Option<SmallVec<[Inst; 2]>> {
        let (body, is_down) = (&*code.body, direction == Direction::Down);
        if let Some(neighbor) = if is_down { body.next(inst) } else { body.previous(inst) } {
            return self.budget.spend(1).map(|()| [neighbor][..].into());
        }
        let block = code.block_of(inst);
        let others = if is_down { code.cfg.successors(block) } else { code.cfg.predecessors(block) };
        self.budget.spend(others.len())?;
        let is_taken = |from: Block, to: Block| {
            code.cfg.is_reachable(from) && !(self.never_unwinds[from] && body.successors(from).next() != Some(to))
        };
        let neighbors: SmallVec<_> = match direction {
            Direction::Down => {
                others.iter().filter(|&&to| is_taken(block, to)).flat_map(|&to| body.first(to)).collect()
            }
            Direction::Up => {
                others.iter().filter(|&&from| is_taken(from, block)).flat_map(|&it| body.last(it)).collect()
            }
        };
        (!neighbors.is_empty()).then_some(neighbors)
    }
}

/// The front end marks the calls after which it does not care about leaks. An edge still counts if a release can follow
/// it, since that would then have no retain.
fn ignored_unwind_edges(code: &Code) -> Table<Block, bool> {
    let (body, cfg) = (&*code.body, &code.cfg);
    let mut ignored = Table::filled(body.block_bound(), false);
    if !code.rules.ignores_unwinding {
        return ignored;
    }
    let gives_up = |inst: Inst| code.kind(inst) == Kind::Release || code.kind(inst).is_autorelease();
    let mut pending: Vec<Block> = body.blocks().filter(|&block| body.insts(block).any(gives_up)).collect();
    let mut reaches_release = ignored.clone();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reaches_release[block], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    let mark = Symbol::new("clang.arc.no_objc_arc_exceptions");
    for block in body.blocks() {
        let is_marked = |last: Inst| matches!(body[last].op, Op::Invoke(_)) && body.attachment(last, mark).is_some();
        ignored[block] = body.terminator(block).is_some_and(is_marked)
            && body.successors(block).next_back().is_some_and(|pad| !reaches_release[pad]);
    }
    ignored
}
