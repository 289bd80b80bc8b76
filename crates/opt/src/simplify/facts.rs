//! What the branches above an instruction say about values.
//!
//! A condition is learned for a block if one edge is the only way into it, apart from edges that come from blocks which
//! it dominates. To be in that block or below it, the program has taken that edge since it last computed the condition's
//! operands, for those dominate the branch. A branch on poison is undefined, so what is learned is about real values.
//! An assumption is recorded for its own block, which is right because the walk has finished all that stands before it.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, CastOp, Flags, FloatPredicate, Inst, IntPredicate, Op, Type, Value};

use super::Walk;
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, implied};

/// How many of the latest facts about a value are consulted.
const MAX_FACTS: usize = 6;
/// How deeply `and` and `or` are taken apart.
const MAX_NESTING: u32 = 4;

/// In all that `block` dominates, a value is in this relation with `other`.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    block: Block,
    pub predicate: IntPredicate,
    pub other: Value,
    earlier: Option<u32>,
}

/// A stack of facts for each value. The walk never returns to a part of the tree that it has left, so a fact that does
/// not apply can be dropped for good.
#[derive(Clone, Default)]
pub(super) struct Facts {
    latest: Table<Inst, Option<u32>>,
    all: Vec<Fact>,
    /// Comparisons of floats, each with its outcome and the block from which that holds. The nearest is the last.
    floats: Vec<(Block, Value, bool)>,
    /// The number for which a finished switch goes to a block.
    cases: Table<Block, Option<Value>>,
}

impl Facts {
    pub fn reset(&mut self, body: &Body) {
        self.latest.reset(body.inst_bound(), None);
        self.all.clear();
        self.floats.clear();
        self.cases.reset(body.block_bound(), None);
    }

    /// Takes in the terminator of a block that is finished.
    pub fn leave(&mut self, body: &Body, block: Block) {
        let end = body.end(block);
        if matches!(body[end].op, Op::Switch) {
            body.cases(end).for_each(|(number, target)| self.cases[target] = Some(number));
        }
    }
}

impl Walk<'_> {
    #[inline]
    fn latest_fact(&mut self, value: Value) -> Option<u32> {
        let Facts { latest, all, .. } = &mut self.tables.facts;
        let top = latest.values_mut().get_mut(value.as_inst()?.index())?;
        while !self.tables.flow.dominators.dominates(all[(*top)? as usize].block, self.block) {
            *top = all[(*top)? as usize].earlier;
        }
        *top
    }

    pub(super) fn facts(&mut self, value: Value) -> impl Iterator<Item = Fact> {
        let (top, all) = (self.latest_fact(value), &self.tables.facts.all);
        let fact = |number: Option<u32>| number.map(|number| all[number as usize]);
        std::iter::successors(fact(top), move |known| fact(known.earlier)).take(MAX_FACTS)
    }

    fn record(&mut self, value: Value, predicate: IntPredicate, other: Value) {
        let Some(inst) = value.as_inst() else { return };
        let fact = Fact { block: self.block, predicate, other, earlier: self.latest_fact(value) };
        *self.tables.facts.latest.entry(inst) = Some(self.tables.facts.all.len() as u32);
        self.tables.facts.all.push(fact);
    }

    /// The outcome of a comparison if another, which is not known here, has this outcome.
    pub(super) fn decide_given(
        &mut self,
        condition: Value,
        outcome: bool,
        test: (IntPredicate, Value, Value),
    ) -> Option<bool> {
        let (predicate, left, right) = self.body.as_icmp(condition)?;
        let (earlier, count) =
            ([left, right].map(|value| (value, self.latest_fact(value))), self.tables.facts.all.len());
        let predicate = if outcome { predicate } else { predicate.inverse() };
        self.record(left, predicate, right);
        self.record(right, predicate.swapped(), left);
        // Deciding notes nothing, so taking the two facts back leaves no trace of them.
        let decided = self.decide(test.0, test.1, test.2);
        for (value, latest) in earlier {
            value.as_inst().into_iter().for_each(|inst| *self.tables.facts.latest.entry(inst) = latest);
        }
        self.tables.facts.all.truncate(count);
        decided
    }

    pub(super) fn learn_from_edge(&mut self) {
        while self.tables.facts.floats.pop_if(|it| !self.tables.flow.dominators.dominates(it.0, self.block)).is_some() {
        }
        let flow = &self.tables.flow;
        let from = match *flow.cfg.predecessors(self.block) {
            [from] => from,
            // What holds on the only way into a loop holds all through it.
            [one, other] => match [one, other].map(|from| flow.dominators.dominates(self.block, from)) {
                [false, true] => one,
                [true, false] => other,
                _ => return,
            },
            _ => return,
        };
        let branch = self.body.end(from);
        match self.body[branch].op {
            Op::CondBr => self.learn(self.body.input(branch, 0), self.body.target(branch, 1) == self.block, 0),
            Op::Switch => {
                if let Some(number) = self.tables.facts.cases[self.block] {
                    self.record(self.body.input(branch, 0), IntPredicate::Eq, number);
                } else if self.body.operands(branch).len() <= MAX_FACTS + 2 {
                    for at in (2..self.body.operands(branch).len()).step_by(2) {
                        self.record(self.body.input(branch, 0), IntPredicate::Ne, self.body.operand(branch, at));
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn learn(&mut self, condition: Value, outcome: bool, nesting: u32) {
        self.record(condition, IntPredicate::Eq, Value::bool(outcome));
        if let Some((predicate, left, right)) = self.body.as_icmp(condition) {
            let predicate = if outcome { predicate } else { predicate.inverse() };
            self.record(left, predicate, right);
            self.record(right, predicate.swapped(), left);
        } else if let Some(inverse) = self.body.as_not(condition).filter(|_| nesting < MAX_NESTING) {
            self.learn(inverse, !outcome, nesting + 1);
        } else if let Some(byte) =
            self.body.as_cast(condition, CastOp::Trunc).filter(|_| self.body.flags_of(condition).contains(Flags::NUW))
        {
            self.record(byte, IntPredicate::Eq, self.int(self.body.type_of(byte), outcome.into()));
        } else if matches!(self.body.op_of(condition), Some((_, Op::FCmp(_)))) {
            self.tables.facts.floats.push((self.block, condition, outcome));
        } else if let Some((first, second)) =
            self.body.as_junction(condition, outcome).filter(|_| nesting < MAX_NESTING)
        {
            self.learn(first, outcome, nesting + 1);
            self.learn(second, outcome, nesting + 1);
        }
    }

    /// Replaces the operands that are known to equal a number or null. Other pointers that compare equal may still
    /// belong to different objects. A choice whose condition is known gives way to its arm.
    #[inline]
    pub(super) fn substitute_constants(&mut self, inst: Inst) {
        for index in 0..self.body.operands(inst).len() {
            let operand = self.body.operand(inst, index);
            if let Some(top) = self.latest_fact(operand)
                && let Fact { predicate: IntPredicate::Eq, other, .. } = self.tables.facts.all[top as usize]
                // A phi reads its operand on an edge, where the facts of its own block do not hold yet.
&& !matches!(self.body[inst].op, Op::Phi)
                && (self.body.number(other).is_some() || other == Value::NULL && !self.is_slot(operand))
            {
                self.body.operands_mut(inst)[index] = other;
                self.changes += 1;
            } else if matches!(self.body.op_of(operand), Some((_, Op::Select)))
                && !matches!(self.body[inst].op, Op::Phi)
                && let Some(arm) = self.settled_on_edge(operand, None)
            {
                self.body.operands_mut(inst)[index] = arm;
                arm.as_inst().into_iter().for_each(|used| *self.tables.uses.entry(used) += 1);
                self.changes += 1;
            }
        }
    }

    /// The outcomes that earlier comparisons of two floats leave possible, as the number of a predicate.
    pub(super) fn tested_outcomes(&self, left: Value, right: Value) -> usize {
        let tests = self.tables.facts.floats.iter().rev().take(MAX_FACTS);
        let sets = tests.filter_map(|&(_, test, held)| {
            self.outcomes_of(test, left, right).map(|set| if held { set } else { !set })
        });
        sets.fold(FloatPredicate::True as usize, |all, set| all & set)
    }

    fn is_slot(&self, value: Value) -> bool {
        matches!(self.body.op_of(value), Some((_, Op::Alloca(_))))
    }

    /// What is known of an integer here.
    pub(super) fn known(&mut self, value: Value) -> Option<Known> {
        let mut known = self.tables.knowledge.of(self.module, self.body, value)?;
        let mut next = self.latest_fact(value);
        for _ in 0..MAX_FACTS {
            let Some(fact) = next.map(|number| self.tables.facts.all[number as usize]) else { break };
            known = known.given(fact.predicate, self.tables.knowledge.of(self.module, self.body, fact.other)?);
            next = fact.earlier;
        }
        Some(known)
    }

    pub(super) fn is_nonnull(&mut self, pointer: Value) -> bool {
        let super::Tables { knowledge, facts, flow, .. } = &*self.tables;
        let mut is_tested = |value: Value| {
            let fact = |number: Option<u32>| number.map(|number| facts.all[number as usize]);
            let first = value.as_inst().and_then(|inst| fact(*facts.latest.get(inst)?));
            let mut all = std::iter::successors(first, |known| fact(known.earlier)).take(MAX_FACTS);
            all.any(|it| {
                it.predicate == IntPredicate::Ne
                    && it.other == Value::NULL
                    && flow.dominators.dominates(it.block, self.block)
            })
        };
        knowledge.is_nonnull_given(self.module, self.body, pointer, &mut is_tested)
    }

    /// Takes in what the bundles of an `llvm.assume` say, and returns whether any is worth keeping.
    pub(super) fn learn_from_bundles(&mut self, inst: Inst) -> bool {
        let bundles = self.body.call(inst).into_iter().flat_map(|call| call.bundles());
        let pointers: Vec<Value> =
            bundles.filter(|bundle| bundle.0.is("nonnull")).filter_map(|it| it.1.first().copied()).collect();
        let is_news = pointers.iter().any(|&pointer| !self.is_nonnull(pointer));
        pointers.into_iter().for_each(|pointer| self.record(pointer, IntPredicate::Ne, Value::NULL));
        is_news
    }

    pub(super) fn is_nonnegative(&mut self, value: Value) -> bool {
        self.known(value).is_some_and(|known| known.min >= 0)
    }

    /// The outcome of a comparison, if it is certain here.
    pub(super) fn decide(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        if left == right {
            return implied(IntPredicate::Eq, predicate);
        }
        let stated =
            self.facts(left).filter(|fact| fact.other == right).find_map(|it| implied(it.predicate, predicate));
        if stated.is_some() {
            return stated;
        }
        if self.body.type_of(left) == Type::PTR {
            return self.decide_pointers(predicate, left, right);
        }
        let by_ranges = self.known(left)?.compare(predicate, self.known(right)?);
        let has_chain = !left.is_constant() && !right.is_constant() && self.body.type_of(left).is_int();
        by_ranges.or_else(|| has_chain.then(|| self.decide_by_order(predicate, left, right))?)
    }
}
