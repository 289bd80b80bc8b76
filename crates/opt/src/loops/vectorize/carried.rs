//! What the phis of a loop's header carry from one round to the next.

use irkit_ir::{BinaryOp, Body, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Outcome;
use crate::analysis::effects::is_assumption;
use crate::analysis::prices::is_element;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;
use crate::loops::induction::{Induction, Simple};

pub(super) enum Carried {
    Induction(Induction),
    Reduction(Reduction),
    Choice(Choice),
    /// What a value was in the round before.
    Previous,
}

/// A phi that only gathers values with one operation, whose order does not matter.
pub(super) struct Reduction {
    /// The `llvm.vector.reduce` that joins the lanes.
    pub finish: Intrinsic,
    /// All that depends on the phi, with the phi itself.
    pub chain: Vec<Inst>,
}

/// A phi that keeps what a value was in the last round in which a condition held, such as the index of a minimum.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub select: Inst,
    /// The operand of the select that is the new value, which follows from the round.
    pub side: usize,
    /// The least or greatest value that the condition compares with, and whether an equal one wins too.
    pub rival: Option<(Inst, bool)>,
}

impl Carried {
    /// Whether a value is one that only the lanes together, and not the last of them, would give.
    pub fn is_partial(&self, body: &Body, simple: Simple, phi: Inst, value: Value) -> bool {
        let is_member = match self {
            Carried::Reduction(reduction) => value.as_inst().is_some_and(|inst| reduction.chain.contains(&inst)),
            Carried::Choice(_) => value == phi.into(),
            _ => false,
        };
        is_member && value != value_from(body, phi, simple.latch)
    }
}

struct Classifier<'a> {
    body: &'a Body,
    simple: Simple<'a>,
    users: FxHashMap<Inst, SmallVec<[Inst; 2]>>,
}

pub(super) fn classify(body: &Body, simple: Simple, insts: &[Inst]) -> Outcome<Vec<(Inst, Carried)>> {
    let mut users: FxHashMap<Inst, SmallVec<[Inst; 2]>> = FxHashMap::default();
    for &inst in insts.iter().filter(|&&inst| !is_assumption(simple.module, body, inst)) {
        body.operands(inst)
            .iter()
            .filter_map(|it| it.as_inst())
            .for_each(|used| users.entry(used).or_default().push(inst));
    }
    let classifier = Classifier { body, simple, users };
    let kind = |phi: Inst| {
        let found = simple.induction(body, phi.into()).map(Carried::Induction);
        let found = found.or_else(|| classifier.choice(phi).map(Carried::Choice));
        (phi, found.or_else(|| classifier.reduction(phi).map(Carried::Reduction)).unwrap_or(Carried::Previous))
    };
    let carried: Vec<(Inst, Carried)> = body.phis(simple.header).map(kind).collect();
    let is_reduction =
        |wanted: Inst| carried.iter().any(|(phi, kind)| *phi == wanted && matches!(kind, Carried::Reduction(_)));
    let is_fit = |(phi, kind): &(Inst, Carried)| match kind {
        Carried::Choice(choice) => choice.rival.is_none_or(|rival| is_reduction(rival.0)),
        Carried::Previous => {
            is_element(body[*phi].ty)
                && !classifier.dependents(*phi).iter().any(|&it| value_from(body, *phi, simple.latch) == it.into())
        }
        _ => true,
    };
    if carried.iter().all(is_fit) {
        Ok(carried)
    } else {
        Err("a value goes from round to round that is no reduction, or whose order matters")
    }
}

impl Classifier<'_> {
    fn users(&self, inst: Inst) -> &[Inst] {
        self.users.get(&inst).map_or(&[], |users| users)
    }

    fn is_carried(&self, inst: Inst) -> bool {
        self.body[inst].op == Op::Phi && self.body.block_of(inst) == Some(self.simple.header)
    }

    /// A phi, and all that is computed from it in one round.
    fn dependents(&self, phi: Inst) -> Vec<Inst> {
        let (mut found, mut next) = (vec![phi], 0);
        while let Some(&inst) = found.get(next) {
            next += 1;
            for &user in self.users(inst) {
                found.extend((!found.contains(&user) && !self.is_carried(user)).then_some(user));
            }
        }
        found
    }

    fn choice(&self, phi: Inst) -> Option<Choice> {
        let (body, &[select]) = (self.body, self.users(phi)) else { return None };
        let [condition, if_true, _] = body.as_select(select.into()).filter(|_| self.users(select) == [phi])?;
        let side = if if_true == phi.into() { 2 } else { 1 };
        (body.input(select, 3 - side) == phi.into() && self.simple.follows_from_round(body, body.input(select, side)))
            .then_some(())?;
        let rival = self.as_contest(condition, side == 1).map(|contest| (contest.best, contest.takes_equal));
        Some(Choice { select, side, rival })
    }

    /// Reads a condition, which has the value `outcome`, as saying that a new value beats the one that a phi carries.
    fn as_contest(&self, condition: Value, outcome: bool) -> Option<Contest> {
        use Intrinsic::*;
        let (body, inst) = (self.body, condition.as_inst()?);
        matches!(body[inst].op, Op::ICmp(_) | Op::FCmp(_)).then_some(())?;
        let is_best = |&at: &usize| {
            body.input(inst, at)
                .as_inst()
                .is_some_and(|it| self.is_carried(it) && self.simple.induction(body, it.into()).is_none())
        };
        let at = (0..2).find(is_best)?;
        let (best, new) = (body.input(inst, at).as_inst()?, body.input(inst, 1 - at));
        let (finish, takes_equal) = match body[inst].op {
            Op::ICmp(predicate) => {
                let predicate = if at == 1 { predicate } else { predicate.swapped() };
                let predicate = if outcome { predicate } else { predicate.inverse() };
                let finish = [VectorReduceUmax, VectorReduceUmin, VectorReduceSmax, VectorReduceSmin]
                    [(predicate as usize).checked_sub(2)? / 2];
                (finish, matches!(predicate.unsigned(), IntPredicate::Uge | IntPredicate::Ule))
            }
            Op::FCmp(predicate) if body[inst].flags.contains(Flags::NNAN | Flags::NSZ) => {
                let predicate = if at == 1 { predicate } else { predicate.swapped() };
                match FloatPredicate::ALL[(if outcome { predicate } else { predicate.inverse() }) as usize & 7] {
                    order @ (FloatPredicate::Ogt | FloatPredicate::Oge) => {
                        (VectorReduceFmax, order == FloatPredicate::Oge)
                    }
                    order @ (FloatPredicate::Olt | FloatPredicate::Ole) => {
                        (VectorReduceFmin, order == FloatPredicate::Ole)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Contest { best, new, finish, takes_equal })
    }

    fn reduction(&self, phi: Inst) -> Option<Reduction> {
        let (body, last) = (self.body, value_from(self.body, phi, self.simple.latch).as_inst()?);
        let mut chain = self.dependents(phi);
        let choices = body.phis(self.simple.header).filter_map(|other| self.choice(other));
        let indices: Vec<Choice> = choices.filter(|choice| choice.rival.is_some_and(|rival| rival.0 == phi)).collect();
        chain.retain(|&inst| indices.iter().all(|choice| choice.select != inst));
        let stays_inside =
            |&inst: &Inst| self.users(inst).iter().all(|&user| !self.is_carried(user) || (inst, user) == (last, phi));
        (is_element(body[phi].ty) && chain[1..].contains(&last) && chain.iter().all(stays_inside)).then_some(())?;
        let mut finish = None;
        for &inst in &chain[1..] {
            if let Some(kind) = self.step(inst, &chain)? {
                (*finish.get_or_insert(kind) == kind).then_some(())?;
            }
        }
        // An index goes with the one step that takes the value that it was compared with.
        let goes_along = |choice: &Choice| {
            let contest = self.as_contest(body.input(choice.select, 0), choice.side == 1);
            contest.is_some_and(|it| {
                Some(it.finish) == finish
                    && [it.new, phi.into()].iter().all(|value| body.operands(last).contains(value))
            })
        };
        indices.iter().all(goes_along).then_some(Reduction { finish: finish?, chain })
    }

    /// How an instruction gathers. `Some(None)` if it only passes on what was gathered.
    fn step(&self, inst: Inst, chain: &[Inst]) -> Option<Option<Intrinsic>> {
        use BinaryOp::*;
        use Intrinsic::*;
        let (body, flags) = (self.body, self.body[inst].flags);
        let is_member = |value: Value| value.as_inst().is_some_and(|it| chain.contains(&it));
        let members: SmallVec<[usize; 3]> =
            (0..body.operands(inst).len()).filter(|&at| is_member(body.input(inst, at))).collect();
        let may_reorder = flags.contains(Flags::REASSOC);
        Some(Some(match (body[inst].op, body.intrinsic(self.simple.module, inst), &members[..]) {
            (Op::Phi, ..) => return body.incoming(inst).all(|pair| is_member(pair.0)).then_some(None),
            (Op::Select, _, [1, 2]) => return Some(None),
            (Op::Select, _, &[0, kept]) => {
                let contest = self.as_contest(body.input(inst, 0), kept == 2)?;
                (body.input(inst, kept) == contest.best.into() && body.input(inst, 3 - kept) == contest.new)
                    .then_some(contest.finish)?
            }
            // Its users are judged for it.
            (Op::ICmp(_) | Op::FCmp(_), _, [_]) => {
                return self
                    .users(inst)
                    .iter()
                    .all(|&user| body[user].op == Op::Select && body.input(user, 0) == inst.into())
                    .then_some(None);
            }
            _ if body[inst].ty != body[chain[0]].ty => return None,
            (Op::Binary(Add), _, [_]) | (Op::Binary(Sub), _, [0]) => VectorReduceAdd,
            (Op::Binary(Mul), _, [_]) => VectorReduceMul,
            (Op::Binary(And), _, [_]) => VectorReduceAnd,
            (Op::Binary(Or), _, [_]) => VectorReduceOr,
            (Op::Binary(Xor), _, [_]) => VectorReduceXor,
            (Op::Binary(FAdd), _, [_]) | (Op::Binary(FSub), _, [0]) | (_, Some(Fmuladd), [3]) if may_reorder => {
                VectorReduceFadd
            }
            (Op::Binary(FMul), _, [_]) if may_reorder => VectorReduceFmul,
            (_, Some(Smin), [_]) => VectorReduceSmin,
            (_, Some(Smax), [_]) => VectorReduceSmax,
            (_, Some(Umin), [_]) => VectorReduceUmin,
            (_, Some(Umax), [_]) => VectorReduceUmax,
            (_, Some(Minnum), [_]) if flags.contains(Flags::NNAN | Flags::NSZ) => VectorReduceFmin,
            (_, Some(Maxnum), [_]) if flags.contains(Flags::NNAN | Flags::NSZ) => VectorReduceFmax,
            _ => return None,
        }))
    }
}

struct Contest {
    best: Inst,
    new: Value,
    finish: Intrinsic,
    takes_equal: bool,
}
