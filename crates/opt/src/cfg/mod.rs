//! `simplifycfg`: removes blocks that do nothing, merges neighbors, and turns small branches into selects.
//!
//! Each round visits every block once, with lists of predecessors that stay current.

mod branches;
mod switches;
mod tables;

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrList, Block, Body, Inst, Module, Op, Position, TailKind, Type, Value};

use crate::analysis::shapes::{Shapes, taken_target};
use crate::analysis::{KINDS, Labelled, effects, is_cycle_entry};
use crate::edit::edges::{Edges, MAX_EDGES, can_redirect, invoke_to_call, phis, remove_unreachable, value_from};
use crate::pass::Shared;
use crate::{Context, FunctionPass};

pub use tables::SwitchTables;

const MAX_ROUNDS: usize = 2;
/// How often the rules are tried on one block in a row.
const MAX_EDITS: usize = 1000;
/// A successor with more instructions than this is joined to its block only in the walk from the start.
const MAX_MOVED: usize = 64;
/// The most markers and jumps on the way from a pad that does nothing to its `resume`.
const MAX_IDLE: usize = 16;

#[derive(Clone, Default)]
pub struct SimplifyCfg {
    uses: Table<Inst, u32>,
}

impl FunctionPass for SimplifyCfg {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let has_funclets = context.has_funclets(body);
        let Shared { flow, edges, is_reshaped, shaped_bound, is_folded, .. } = &mut *context.shared.borrow_mut();
        *is_folded = false;
        let mut changed = remove_unreachable(body, flow);
        if has_funclets {
            return changed;
        }
        let (module, attrs, labelled) = (context.module, context.attrs(), &Labelled::new(body));
        for round in 0..MAX_ROUNDS {
            edges.compute(body, &flow.cfg);
            let cfg = &flow.cfg;
            let mut shaper = Shaper { module, attrs, body, edges, cfg, labelled, changes: 0, has_reshaped: false };
            if round == 0 {
                let bound = shaper.body.inst_bound();
                (std::mem::replace(shaped_bound, bound)..bound).for_each(|new| shaper.end_at_dead_end(Inst::new(new)));
                let has_only_phis = |&block: &Block| {
                    shaper.body.phis(block).next().is_some()
                        && shaper.body.first_non_phi(block).is_some_and(|it| matches!(shaper.body[it].op, Op::Br))
                };
                let passing: Vec<Block> = cfg.reverse_postorder().iter().copied().filter(has_only_phis).collect();
                if !passing.is_empty() {
                    shaper.body.count_uses(&mut self.uses);
                }
                // From the end, so that each edge moves once.
                passing.into_iter().rev().for_each(|block| _ = shaper.dissolve_phis(block, &mut self.uses));
            }
            shaper.join_chains();
            // From the end, so that an inner branch is a select by the time that the one around it is looked at.
            for &block in cfg.reverse_postorder().iter().rev() {
                let edits =
                    (0..MAX_EDITS).take_while(|_| shaper.body.is_placed(block) && shaper.improve(block).is_some());
                shaper.changes += edits.count();
            }
            shaper.join_chains();
            let (changes, has_reshaped) = (shaper.changes, shaper.has_reshaped);
            *is_reshaped |= has_reshaped;
            context.count("changes", changes);
            if changes == 0 {
                break;
            }
            remove_unreachable(body, flow);
            changed = true;
            // Blocks that were only joined or bypassed have been looked at as they are now.
            if !has_reshaped {
                break;
            }
        }
        changed
    }
}

/// A rule returns `Some` if it changed anything.
struct Shaper<'a> {
    module: &'a Module,
    attrs: AttrList,
    body: &'a mut Body,
    edges: &'a mut Edges,
    /// As it was when the round began.
    cfg: &'a Cfg,
    labelled: &'a Labelled,
    changes: usize,
    /// It has done more than join and bypass blocks.
    has_reshaped: bool,
}

impl Shaper<'_> {
    /// Chains are joined from their start, which moves each instruction once.
    fn join_chains(&mut self) {
        for &block in self.cfg.reverse_postorder() {
            while self.body.is_placed(block) && self.absorb_successor(block, usize::MAX).is_some() {
                self.changes += 1;
            }
        }
    }

    fn improve(&mut self, block: Block) -> Option<()> {
        if self.edges.sources(block).is_empty() && block != self.body.entry() {
            return (!self.labelled.has(block)).then(|| self.edges.remove(self.body, block));
        }
        let end = self.body.end(block);
        self.body.resolve_operands(end);
        let done = match self.body[end].op {
            Op::Br => {
                return self
                    .bypass_empty(block)
                    .or_else(|| self.absorb_successor(block, MAX_MOVED))
                    .or_else(|| self.sink_stores(block));
            }
            Op::CondBr => self.fold_branch(block, end).or_else(|| self.improve_branch(block, end)),
            Op::Switch => self.fold_branch(block, end).or_else(|| self.improve_switch(block, end)),
            Op::Invoke(_) if self.needs_no_pad(end)? => {
                invoke_to_call(self.body, block).map(|pad| self.edges.forget(block, pad))
            }
            _ => None,
        };
        self.has_reshaped |= done.is_some();
        done
    }

    /// Whether an `invoke` cannot throw, or its pad only lets the exception go on.
    fn needs_no_pad(&self, invoke: Inst) -> Option<bool> {
        let (module, body) = (self.module, &*self.body);
        if effects::never_unwinds(module, &body.call(invoke)?) {
            return Some(true);
        }
        let pad = body.target(invoke, body.operands(invoke).len() - 1);
        let landing = body.first_non_phi(pad).filter(|&landing| body.operands(landing).is_empty())?;
        let (mut exception, mut block, mut cursor) = (Value::from(landing), pad, body.next(landing)?);
        for _ in 0..MAX_IDLE {
            cursor = match body[cursor].op {
                Op::Resume => return Some(body.input(cursor, 0) == exception),
                Op::Br => {
                    let from = std::mem::replace(&mut block, body.target(cursor, 0));

                    let carrier = body.phis(block).find(|&phi| value_from(body, phi, from) == exception);
                    exception = carrier.map_or(exception, Value::from);
                    body.first_non_phi(block)?
                }
                _ => body.next(cursor).filter(|_| effects::is_lifetime_marker(module, body, cursor))?,
            };
        }
        None
    }

    /// Drops what follows a call that does not return.
    #[inline]
    fn end_at_dead_end(&mut self, call: Inst) {
        let is_dead_end = matches!(self.body[call].op, Op::Call(site) if site.tail != TailKind::MustTail)
            && self.body.call(call).is_some_and(|call| self.module.call_has(&call, AttrKind::NoReturn));
        let Some(block) = self.body.block_of(call).filter(|_| is_dead_end) else { return };
        let end = self.body.end(block);
        if self.body.next(call) != Some(end) || !matches!(self.body[end].op, Op::Unreachable) {
            self.edges.end_with(self.body, block, None);
            while let Some(next) = self.body.next(call) {
                self.body.remove(next);
            }
            self.body.push(block, Op::Unreachable, Type::VOID, &[]);
            self.changes += 1;
        }
    }

    fn is_dead_end(&self, block: Block) -> bool {
        self.body.first_non_phi(block).is_some_and(|inst| matches!(self.body[inst].op, Op::Unreachable))
    }

    /// Whether `from` is all that leads to a block, which nothing else can name.
    fn belongs_to(&self, block: Block, from: Block) -> bool {
        self.edges.sources(block) == [from] && block != from && !self.labelled.has(block)
    }

    /// Removes the phis of a block with one edge into it.
    fn drop_phis(&mut self, block: Block) {
        phis(self.body, block).into_iter().for_each(|phi| self.body.replace(phi, self.body.operand(phi, 0)));
    }

    fn fold_branch(&mut self, block: Block, end: Inst) -> Option<()> {
        let target = taken_target(self.body, end, self.body.operand(end, 0)).or_else(|| {
            let mut live = self.body.successors(block).filter(|&to| !self.is_dead_end(to));
            let first = live.next().or_else(|| self.body.successors(block).next())?;
            live.all(|other| other == first).then_some(first)
        })?;
        self.edges.end_with(self.body, block, Some(target));
        Some(())
    }

    fn absorb_successor(&mut self, block: Block, limit: usize) -> Option<()> {
        let jump = Some(self.body.end(block)).filter(|&end| matches!(self.body[end].op, Op::Br))?;
        let next = self.body.target(jump, 0);
        let is_short = || limit == usize::MAX || self.body.insts(next).nth(limit).is_none();
        (self.belongs_to(next, block) && is_short()).then(|| {
            self.drop_phis(next);
            self.edges.merge(self.body, block, next);
        })
    }

    fn bypass_empty(&mut self, block: Block) -> Option<()> {
        (self.body.first(block) == self.body.last(block)).then(|| self.bypass(block))?
    }

    /// Bypasses a block that has only phis, for those of its successor. `uses` must not count too few for any phi.
    fn dissolve_phis(&mut self, block: Block, uses: &mut Table<Inst, u32>) -> Option<()> {
        let jump = self
            .body
            .first_non_phi(block)
            .filter(|&it| matches!(self.body[it].op, Op::Br) && self.body.first(block) != Some(it))?;
        let next = self.body.target(jump, 0);
        let mut passed: Vec<Inst> =
            self.body.phis(next).filter_map(|phi| value_from(self.body, phi, block).as_inst()).collect();
        passed.sort_unstable();
        let count = |phi: Inst| passed.partition_point(|&it| it <= phi) - passed.partition_point(|&it| it < phi);
        let is_only_passed = |phi: Inst| count(phi) == uses[phi] as usize;
        if !self.body.phis(block).all(is_only_passed)
            || is_cycle_entry(self.cfg, block)
            || is_cycle_entry(self.cfg, next)
        {
            return None;
        }
        // Where a phi of this block was passed on once, its values keep their numbers of uses.
        let is_simple = |&phi: &Inst| count(phi) == 1;
        let sources = self.body.phis(block).filter(|phi| !is_simple(phi)).flat_map(|phi| self.body.incoming(phi));
        let spread: Vec<Inst> =
            sources.filter_map(|pair| self.body.resolve(pair.0).as_inst()).chain(passed.iter().copied()).collect();
        self.bypass(block)?;
        spread.into_iter().for_each(|inst| uses[inst] = u32::MAX);
        self.changes += 1;
        Some(())
    }

    /// Leads all the edges into a block, which does nothing, to its successor.
    fn bypass(&mut self, block: Block) -> Option<()> {
        (self.edges.sources(block).len() <= MAX_EDGES).then_some(())?;
        let (jump, sources) = (self.body.end(block), self.edges.distinct(block));
        let next = self.body.target(jump, 0);
        self.body.index_phis(next);
        let passed = |body: &Body, phi: Inst, from: Block| {
            let value = value_from(body, phi, block);
            value
                .as_inst()
                .filter(|_| body.home(value) == Some(block))
                .map_or(value, |inner| value_from(body, inner, from))
        };
        let has_phis = self.body.phis(next).next().is_some();
        let agrees = |&from: &Block| {
            can_redirect(self.body, from)
                && self.body.operands(self.body.end(from)).len() <= 2 * MAX_EDGES
                && (!has_phis
                    || !self.edges.has(from, next)
                    || self.body.phis(next).all(|phi| value_from(self.body, phi, from) == passed(self.body, phi, from)))
        };

        if next == block || sources.is_empty() || self.labelled.has(block) || !sources.iter().all(agrees) {
            return None;
        }
        if let Some(hints) = self.body.attachment(jump, KINDS.hints) {
            // The hints belong on the edge that closes the loop, and a branch can carry those of one loop only.
            let ends: Vec<Inst> = sources.iter().map(|&from| self.body.end(from)).collect();
            if ends.iter().any(|&end| self.body.attachment(end, KINDS.hints).is_some_and(|other| other != hints)) {
                return None;
            }
            ends.into_iter().for_each(|end| self.body.set_attachment(end, KINDS.hints, Some(hints)));
        }
        for from in sources {
            self.edges.redirect(self.body, from, block, next, |body, phi| passed(body, phi, from));
        }
        self.edges.remove(self.body, block);
        Some(())
    }

    fn before_end(&self, block: Block) -> Position {
        Position::Before(self.body.end(block))
    }
}
