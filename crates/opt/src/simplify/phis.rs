//! What is known of a phi's value on each edge, from the branches and assumptions on the way there, and the rules that
//! move an operation on a phi into its edges.
//!
//! An edge is noted when its source is finished, with the facts that hold there. An edge that goes back is not noted, so
//! nothing is concluded about a phi from its own later rounds: a rule that needs every edge then finds one missing.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Builder, CastOp, Inst, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use super::facts::Fact;
use crate::analysis::fold;
use crate::analysis::known::Known;
use crate::analysis::shapes::{Shapes, narrow_width};

/// A phi with more edges than this is left alone.
const MAX_EDGES: usize = 8;

/// For each phi, a list of what arrives on the edges that the walk has passed.
#[derive(Default)]
pub(super) struct Arrivals {
    latest: Table<Inst, Option<u32>>,
    all: Vec<(Block, Known, Option<u32>)>,
}

impl Arrivals {
    pub fn clear(&mut self) {
        self.latest.clear();
        self.all.clear();
    }

    fn on(&self, phi: Inst, from: Block) -> Option<Known> {
        let entry = |number: Option<u32>| number.map(|number| &self.all[number as usize]);
        std::iter::successors(entry(*self.latest.get(phi)?), |it| entry(it.2)).find(|it| it.0 == from).map(|it| it.1)
    }
}

impl Walk<'_> {
    /// What is known of an integer, or of a pointer as a number, if that is all that there is to know.
    fn known_number(&mut self, value: Value) -> Option<Known> {
        match self.body.type_of(value) {
            Type::PTR if value == Value::NULL => Some(Known::exactly(64, 0)),
            Type::PTR if self.is_nonnull(value) => {
                Some(Known::nothing(64).given(IntPredicate::Ne, Known::exactly(64, 0)))
            }
            Type::PTR => Some(Known::nothing(64)),
            ty => ty.is_int().then(|| self.known(value))?,
        }
    }

    /// Takes in the edges that leave the block at hand, which is finished.
    pub(super) fn note_arrivals(&mut self) {
        let (from, end) = (self.block, self.body.end(self.block));
        for at in 0..self.body.operands(end).len().min(2 * MAX_EDGES) {
            let (Some(to), flow) = (self.body.operand(end, at).as_block(), &self.tables.flow) else { continue };
            let goes_back = flow.cfg.rank(to) <= flow.cfg.rank(from);
            if flow.cfg.predecessors(to).len() > MAX_EDGES {
                continue;
            }
            let is_tested =
                matches!(self.body[end].op, Op::CondBr) && self.body.operand(end, 1) != self.body.operand(end, 2);
            let condition = is_tested.then(|| self.body.input(end, 0));
            let mut cursor = self.body.first(to);
            while let Some(phi) = cursor.filter(|&inst| matches!(self.body[inst].op, Op::Phi)) {
                cursor = self.body.next(phi);
                let Some(value) = self.body.incoming_from(phi, from).map(|value| self.body.resolve(value)) else {
                    continue;
                };
                let settled = self.settled_on_edge(value, condition.map(|condition| (condition, at == 1)));
                if let Some(settled) = settled {
                    self.body.set_incoming(phi, from, settled);
                    settled.as_inst().into_iter().for_each(|inst| *self.tables.uses.entry(inst) += 1);
                    self.changes += 1;
                }
                let value = settled.unwrap_or(value);
                let Some(mut known) = (!goes_back).then(|| self.known_number(value)).flatten() else { continue };
                if let Some((predicate, _, other)) =
                    condition.and_then(|it| self.body.as_icmp(it)).filter(|it| it.1 == value)
                    && let Some(other) =
                        self.known_number(other).filter(|_| other == Value::NULL || self.body[phi].ty.is_int())
                {
                    known = known.given(if at == 1 { predicate } else { predicate.inverse() }, other);
                }
                let Arrivals { latest, all } = &mut self.tables.arrivals;
                all.push((from, known, latest.entry(phi).replace(all.len() as u32)));
            }
        }
    }

    /// What is known of a condition at the end of the block at hand, on an edge that `taken` decides.
    fn outcome_on_edge(&mut self, value: Value, taken: Option<(Value, bool)>) -> Option<bool> {
        let is_told =
            |fact: &Fact| fact.predicate == IntPredicate::Eq && matches!(fact.other, Value::TRUE | Value::FALSE);
        let tested = taken.and_then(|(condition, outcome)| match self.body.as_junction(condition, outcome) {
            _ if condition == value => Some(outcome),
            parts => parts.filter(|parts| parts.0 == value || parts.1 == value).map(|_| outcome),
        });
        tested.or_else(|| self.facts(value).find(is_told).map(|fact| fact.other == Value::TRUE))
    }

    /// An outcome that a branch has settled need not be kept in a register, nor a choice by it be made.
    pub(super) fn settled_on_edge(&mut self, value: Value, taken: Option<(Value, bool)>) -> Option<Value> {
        if self.body.type_of(value) == Type::I1
            && !value.is_constant()
            && let Some(outcome) = self.outcome_on_edge(value, taken)
        {
            return Some(Value::bool(outcome));
        }
        let [condition, if_true, if_false] = self.body.as_select(value)?;
        Some(if self.outcome_on_edge(condition, taken)? { if_true } else { if_false })
    }

    /// Lets what is known of a phi be what is known of its edges.
    pub(super) fn merge_arrivals(&mut self, phi: Inst) -> Option<()> {
        let mut edges = self.body.incoming(phi).map(|pair| self.tables.arrivals.on(phi, pair.1));
        let known = edges.next().and_then(|first| edges.try_fold(first?, |all, next| Some(all.either(next?))))?;
        self.body[phi].ty.is_int().then(|| self.tables.knowledge.note(phi, known))
    }

    fn as_small_phi(&self, value: Value) -> Option<Inst> {
        let (phi, Op::Phi) = self.body.op_of(value)? else { return None };
        (self.body.operands(phi).len() <= 2 * MAX_EDGES).then_some(phi)
    }

    fn phi_beside(&mut self, phi: Inst, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let made = Builder::before(self.body, phi).phi(ty, incoming);
        self.tables.uses.entry(made);
        made.into()
    }

    /// A comparison of a phi with a constant, which each edge decides.
    pub(super) fn compare_on_edges(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Option<Value> {
        let phi = self
            .as_small_phi(left)
            .filter(|_| right == Value::NULL && predicate.is_equality() || right.as_small_int().is_some())?;
        let other = self.known_number(right)?;
        let decide =
            |(value, from): (Value, Block)| match self.module.constants.is_undef_or_poison(self.body.resolve(value)) {
                true => Some((Value::FALSE, from)).filter(|_| predicate.is_equality() && self.has_one_use(left)),
                false => Some((Value::bool(self.tables.arrivals.on(phi, from)?.compare(predicate, other)?), from)),
            };
        let incoming: SmallVec<[(Value, Block); MAX_EDGES]> =
            self.body.incoming(phi).map(decide).collect::<Option<_>>()?;
        if incoming.iter().all(|pair| pair.0 == incoming[0].0) {
            return incoming.first().map(|pair| pair.0);
        }
        Some(self.phi_beside(phi, Type::I1, &incoming))
    }

    /// A cast of a phi of constants and of values that were cast the other way.
    pub(super) fn cast_on_edges(&mut self, op: CastOp, value: Value, ty: Type) -> Option<Value> {
        let phi = self.as_small_phi(value).filter(|_| self.has_one_use(value) && narrow_width(ty).is_some())?;
        let cast = |(value, from): (Value, Block)| match self.body.resolve(value) {
            value if value.is_constant() => {
                Some((fold::operation(&self.module.constants, Op::Cast(op), ty, &[value])?, from))
            }
            value => {
                let inner = self.body.as_extension(value)?.0;
                (op == CastOp::Trunc && self.body.type_of(inner) == ty).then_some((inner, from))
            }
        };
        let incoming: SmallVec<[(Value, Block); MAX_EDGES]> =
            self.body.incoming(phi).map(cast).collect::<Option<_>>()?;
        Some(self.phi_beside(phi, ty, &incoming))
    }

    /// A phi that only says which way the branch above it went is that branch's condition.
    pub(super) fn condition_of_phi(&mut self, phi: Inst) -> Option<Value> {
        let (dominators, body) = (&self.tables.flow.dominators, &*self.body);
        let branch = body.end(dominators.parent(self.block).filter(|_| body[phi].ty == Type::I1)?);
        (matches!(body[branch].op, Op::CondBr) && body.target(branch, 1) != body.target(branch, 2)).then_some(())?;
        let is_behind = |side: usize, from: Block| match body.target(branch, side) {
            to if to == self.block => body.block_of(branch) == Some(from),
            to => self.tables.flow.cfg.predecessors(to).len() == 1 && dominators.dominates(to, from),
        };
        let agrees = |(value, from): (Value, Block)| {
            let value = body.resolve(value);
            (value == Value::TRUE && is_behind(1, from)) || (value == Value::FALSE && is_behind(2, from))
        };
        body.incoming(phi).all(agrees).then(|| body.input(branch, 0))
    }
}
