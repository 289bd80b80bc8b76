//! `sccp`: sparse conditional constant propagation. It assumes that no edge is taken and no value varies until it finds
//! otherwise, and so sees constants that go round a loop. The branches that become constant are left to `simplifycfg`.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::fold;
use crate::analysis::shapes::taken_target;
use crate::uses::Uses;
use crate::{Context, FunctionPass};

/// A phi with more values than this is taken to vary, since it is looked at again for each of them.
const MAX_INCOMING: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Constant(Value),
    Varying,
}

impl State {
    fn meet(self, other: State) -> State {
        match (self, other) {
            (State::Unseen, any) | (any, State::Unseen) => any,
            _ if self == other => self,
            _ => State::Varying,
        }
    }
}

#[derive(Clone, Default)]
pub struct Sccp {
    uses: Uses,
    states: Table<Inst, State>,
    is_reached: Table<Block, bool>,
    taken: FxHashSet<(Block, Block)>,
    work: Vec<Inst>,
}

impl FunctionPass for Sccp {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        self.uses.compute(body);
        self.states.reset(body.inst_bound(), State::Unseen);
        body.arguments().for_each(|argument| self.states[argument] = State::Varying);
        self.is_reached.reset(body.block_bound(), false);
        self.taken = FxHashSet::default();
        self.reach(body, body.entry());
        while let Some(inst) = self.work.pop() {
            self.visit(body, inst);
        }
        let mut count = 0;
        for (inst, &state) in self.states.iter() {
            if let State::Constant(value) = state {
                body.replace(inst, value);
                count += 1;
            }
        }
        context.count("constants found", count);
        count > 0
    }
}

impl Sccp {
    fn state(&self, value: Value) -> State {
        value.as_inst().map_or(State::Constant(value), |inst| self.states[inst])
    }

    fn reach(&mut self, body: &Body, block: Block) {
        match std::mem::replace(&mut self.is_reached[block], true) {
            true => self.work.extend(body.phis(block)),
            false => self.work.extend(body.insts_reversed(block)),
        }
    }

    fn visit(&mut self, body: &Body, inst: Inst) {
        let Some(block) = body.block_of(inst).filter(|&block| self.is_reached[block]) else { return };
        if body[inst].op.is_terminator() {
            self.follow(body, block, inst);
        }
        let old = self.states[inst];
        let new = if old == State::Varying { old } else { old.meet(self.evaluate(body, block, inst)) };
        if new != old {
            self.states[inst] = new;
            self.work.extend(self.uses.of(inst).iter().map(|used| used.user));
        }
    }

    fn follow(&mut self, body: &Body, block: Block, end: Inst) {
        let only = match matches!(body[end].op, Op::CondBr | Op::Switch).then(|| self.state(body.operand(end, 0))) {
            Some(State::Unseen) => return,
            Some(State::Constant(condition)) => taken_target(body, end, condition),
            _ => None,
        };
        for to in body.successors(block).filter(|&to| only.is_none_or(|only| only == to)) {
            if self.taken.insert((block, to)) {
                self.reach(body, to);
            }
        }
    }

    fn evaluate(&self, body: &Body, block: Block, inst: Inst) -> State {
        let (op, operands) = (body[inst].op, body.operands(inst));
        if matches!(op, Op::Phi) && operands.len() <= 2 * MAX_INCOMING {
            let arriving = body.incoming(inst).filter(|pair| self.taken.contains(&(pair.1, block)));
            return arriving.fold(State::Unseen, |state, pair| state.meet(self.state(pair.0)));
        }
        if !op.is_pure() {
            return State::Varying;
        }
        if matches!(op, Op::Select) {
            return match self.state(operands[0]) {
                State::Unseen => State::Unseen,
                State::Constant(Value::TRUE) => self.state(operands[1]),
                State::Constant(Value::FALSE) => self.state(operands[2]),
                _ => self.state(operands[1]).meet(self.state(operands[2])),
            };
        }
        let mut constants = SmallVec::<[Value; 3]>::new();
        for &operand in operands {
            match self.state(operand) {
                State::Constant(value) => constants.push(value),
                other => return other,
            }
        }
        fold::operation(body.constants(), op, body[inst].ty, &constants).map_or(State::Varying, State::Constant)
    }
}
