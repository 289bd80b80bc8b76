//! What is left of a callee once its arguments are known. Constants fold and decide branches, and accesses to a slot of
//! the caller become SSA values, unless the callee lets the slot's address go elsewhere.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, IntPredicate, Intrinsic, Module, Op, Type, Value};
use smallvec::SmallVec;

use super::cost::{Summary, cost, weighted};
use crate::analysis::address::{Address, constant_content};
use crate::analysis::alias::Transfer;
use crate::analysis::fold;
use crate::analysis::shapes::{Shapes, implied, taken_target};

/// What it is worth that a call through a pointer gets a known target.
const KNOWN_TARGET: i64 = 100;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Unknown,
    Constant(Value),
    /// A constant distance into the slot that is the argument of this number.
    Slot(usize),
}

#[derive(Clone, Default)]
pub struct Estimator {
    forms: Table<Inst, Option<Form>>,
    /// For each block that is done, where it goes if that is certain. `None` for one that is not reached.
    exits: Table<Block, Option<Option<Block>>>,
    is_reached: Table<Block, bool>,
    is_done: Table<Block, bool>,
    /// What the accesses to each slot would have cost. `None` once its address is gone.
    saved: Vec<Option<i64>>,
    total: i64,
}

impl Estimator {
    /// The cost, or some cost above `limit`.
    pub fn estimate(
        &mut self,
        module: &Module,
        caller: &Body,
        arguments: &[Value],
        body: &Body,
        summary: &Summary,
        limit: i64,
    ) -> i64 {
        let form = |(number, &argument): (usize, &Value)| {
            let address = || Address::of(module, caller, argument);
            match argument {
                _ if argument.is_constant() => Form::Constant(argument),
                _ if caller.type_of(argument) != Type::PTR || !address().is_constant_offset() => Form::Unknown,
                _ if matches!(caller.op_of(address().base), Some((_, Op::Alloca(_)))) => Form::Slot(number),
                _ => Form::Unknown,
            }
        };
        let given: SmallVec<[Form; 8]> = arguments.iter().enumerate().map(form).collect();
        if summary.blocks.is_empty() || given.iter().all(|&form| form == Form::Unknown) {
            return summary.cost;
        }
        self.forms.reset(body.inst_bound(), None);
        body.arguments().zip(given).for_each(|(argument, form)| self.forms[argument] = Some(form));
        self.exits.reset(body.block_bound(), None);
        self.is_reached.reset(body.block_bound(), false);
        self.is_done.reset(body.block_bound(), false);
        self.saved.clear();
        self.saved.resize(arguments.len(), Some(0));
        (self.is_reached[body.entry()], self.total) = (true, 0);
        for &(block, is_cold) in &summary.blocks {
            if self.is_reached[block] && self.total <= limit + KNOWN_TARGET {
                self.visit(module, body, block, is_cold);
            }
            self.is_done[block] = true;
        }
        self.total
    }

    fn form(&self, value: Value) -> Form {
        match value.as_inst() {
            Some(inst) => self.forms[inst].unwrap_or(Form::Unknown),
            None => Form::Constant(value),
        }
    }

    fn constant(&self, value: Value) -> Option<Value> {
        if let Form::Constant(constant) = self.form(value) { Some(constant) } else { None }
    }

    fn visit(&mut self, module: &Module, body: &Body, block: Block, is_cold: bool) {
        let (end, mut sum) = (body.end(block), 0);
        let mut taken = None;
        for inst in body.insts(block) {
            if inst == end && matches!(body[end].op, Op::CondBr | Op::Switch) {
                taken = self.constant(body.operand(end, 0)).and_then(|condition| taken_target(body, end, condition));
            }
            self.forms[inst] = self.compute(module, body, block, inst);
            if self.forms[inst].is_none() && taken.is_none() {
                sum += self.remaining_cost(module, body, inst);
            }
        }
        self.total += weighted(sum, is_cold);
        self.exits[block] = Some(taken);
        body.successors(block).filter(|&to| taken.is_none_or(|it| it == to)).for_each(|to| self.is_reached[to] = true);
    }

    /// What an instruction becomes, if it folds away.
    fn compute(&self, module: &Module, body: &Body, block: Block, inst: Inst) -> Option<Form> {
        let (op, operands, constants) = (body[inst].op, body.operands(inst), &*module.constants);
        match op {
            Op::Phi => {
                let is_live = |from: Block| {
                    !self.is_done[from] || self.exits[from].is_some_and(|it| it.is_none_or(|to| to == block))
                };
                let mut forms = body.incoming(inst).filter(|pair| is_live(pair.1)).map(|pair| self.form(pair.0));
                forms.next().filter(|&first| first != Form::Unknown && forms.all(|form| form == first))
            }
            Op::Select => {
                Some(self.form(operands[if self.constant(operands[0])?.as_small_int()? != 0 { 1 } else { 2 }]))
            }
            Op::GetElementPtr(source) if operands[1..].iter().all(|&index| self.constant(index).is_some()) => {
                match self.form(operands[0]) {
                    Form::Unknown => Some(Form::Unknown),
                    Form::Constant(base) if constants.depth(base) < 4 && body[inst].ty == Type::PTR => {
                        let all: SmallVec<[Value; 4]> = operands.iter().filter_map(|&it| self.constant(it)).collect();
                        Some(Form::Constant(constants.expr(
                            Op::GetElementPtr(source),
                            Default::default(),
                            Type::PTR,
                            &all,
                        )))
                    }
                    Form::Constant(_) => Some(Form::Unknown),
                    slot => Some(slot),
                }
            }
            Op::Load(access) if access.is_plain() => {
                let address = Address::of(module, body, self.constant(operands[0])?);
                let content = constant_content(module, address.base).filter(|_| address.is_constant_offset())?;
                fold::load(module, content, u64::try_from(address.offset).ok()?, body[inst].ty).map(Form::Constant)
            }
            Op::ICmp(predicate) if predicate.is_equality() && body.type_of(operands[0]) == Type::PTR => {
                let is_equal = match (self.form(operands[0]), self.form(operands[1])) {
                    (Form::Constant(left), Form::Constant(right)) => left == right,
                    (Form::Slot(_), Form::Constant(_)) => false,
                    _ => return None,
                };
                implied(if is_equal { IntPredicate::Eq } else { IntPredicate::Ne }, predicate)
                    .map(|it| Form::Constant(Value::bool(it)))
            }
            Op::Call(_) if body.intrinsic(module, inst) == Some(Intrinsic::IsConstant) => {
                Some(Form::Constant(Value::bool(self.constant(operands[1]).is_some())))
            }
            _ if op.is_pure() => {
                let values: SmallVec<[Value; 3]> =
                    operands.iter().map(|&it| self.constant(it)).collect::<Option<_>>()?;
                fold::operation(constants, op, body[inst].ty, &values).map(Form::Constant)
            }
            _ => None,
        }
    }

    fn remaining_cost(&mut self, module: &Module, body: &Body, inst: Inst) -> i64 {
        let (op, mut left) = (body[inst].op, cost(module, body, inst));
        for (index, &operand) in body.operands(inst).iter().enumerate().filter(|it| it.1.as_inst().is_some()) {
            match (self.form(operand), op, index) {
                (Form::Constant(_), Op::Call(_) | Op::Invoke(_), 0) => left -= KNOWN_TARGET,
                (Form::Slot(number), ..) => {
                    let is_access = match (op, index) {
                        (Op::Load(access), 0) | (Op::Store(access), 1) => access.is_plain(),
                        _ => Transfer::of(module, body, inst).is_some_and(|it| self.constant(it.length).is_some()),
                    };
                    match &mut self.saved[number] {
                        Some(saved) if is_access => *saved += std::mem::take(&mut left),
                        _ if matches!(op, Op::ICmp(_) | Op::Ret | Op::InsertValue) => {}
                        saved => self.total += saved.take().unwrap_or(0),
                    }
                }
                _ => {}
            }
        }
        left
    }
}
