//! Writing the vector loop. Accesses are written in their order, and all else when it is first needed. Branches become
//! masks, and the phis where they meet become selects.

use irkit_ir::{
    BinaryOp, Block, Body, Builder, CastOp, Flags, Inst, IntPredicate, Intrinsic, Module, Op, Position, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::Carried;
use super::rows::Row;
use super::{Outcome, Plan};
use crate::analysis::effects::{is_removable, is_speculatable};
use crate::analysis::prices::{Pricer, is_element};
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;
use crate::edit::{call_overloaded, index_type, splat};
use crate::loops::front::Front;

/// The most rounds that are done while lanes of 32 bits count them.
const MAX_COUNTED: i64 = 1 << 30;

/// A vector loop that is not part of the body yet.
pub(super) struct Trial {
    pub price: u32,
    pub widest_bits: u32,
    /// What decides whether there are rounds enough.
    tests: Block,
    front: Front,
}

pub(super) struct Writer<'a, 'm> {
    pub plan: &'a Plan<'a>,
    pub pricer: &'a mut Pricer<'m>,
    pub builder: Builder<'a>,
    pub lanes: u32,
    /// What goes in front of the loop, once it is sure to be entered.
    setup: Block,
    pub faster: Block,
    /// The number of rounds that are done.
    pub done: Value,
    /// For each value, a vector of it or of its low bits. `None` while that is being written.
    pub vectors: FxHashMap<Value, Option<Value>>,
    splats: FxHashMap<(Value, Type), Value>,
    masks: FxHashMap<Block, Value>,
    /// The records that were loaded since the last store, field by field and as a row.
    pub records: FxHashMap<usize, (Vec<Value>, Row)>,
    /// For each load of a field, its row and which field it is.
    pub loaded: FxHashMap<Value, (Row, u32)>,
    /// `None` for values that are not alike.
    pub rows: FxHashMap<Row, Option<Row>>,
}

impl Trial {
    pub fn write(body: &mut Body, plan: &Plan, pricer: &mut Pricer, lanes: u32) -> Outcome<Trial> {
        let (simple, index) = (plan.simple, index_type(plan.simple.module, Type::PTR));
        let [tests, overlaps, setup, faster, middle] = [(); 5].map(|()| body.create_block());
        let mut builder = Builder { location: body[body.end(simple.latch)].location, ..Builder::at_end(body, tests) };
        let available = plan.counting.available(simple, &mut builder);
        let mut rounds = available;
        if plan.accesses.reads_ahead && simple.exiting().any(|block| block != simple.latch) {
            let one = builder.int(index, 1);
            rounds = call_overloaded(simple.module, &mut builder, Intrinsic::UsubSat, &[rounds, one]);
        }
        if plan.carried.iter().any(|it| matches!(it.1, Carried::Choice(_))) {
            let most = builder.int(index, MAX_COUNTED);
            rounds = call_overloaded(simple.module, &mut builder, Intrinsic::Umin, &[rounds, most]);
        }
        let rounds = builder.binary_int(BinaryOp::And, rounds, -i64::from(lanes));
        let is_entered = builder.icmp_int(IntPredicate::Ne, rounds, 0);
        // A short loop is spared these tests. One that ends before its first access may even have poison for an address.
        builder.switch_to(overlaps);
        let is_safe = Some(plan.accesses.test_overlaps(simple, &mut builder, rounds, lanes));
        builder.switch_to(faster);
        let done = builder.phi(index, &[(builder.int(index, 0), setup)]);
        let (vectors, splats, masks, records, loaded, rows) = Default::default();
        let mut writer = Writer {
            plan,
            pricer,
            builder,
            lanes,
            setup,
            faster,
            done: done.into(),
            vectors,
            splats,
            masks,
            records,
            loaded,
            rows,
        };
        let written = writer.write_all(middle, rounds);
        let mut builder = writer.builder;
        builder.switch_to(setup);
        builder.br(faster);
        builder.switch_to(middle);
        let shortcut = plan.counting.exit.map(|exit| (exit, builder.icmp(IntPredicate::Eq, rounds, available)));
        builder.switch_to(faster);
        let next = builder.flagged(
            Op::Binary(BinaryOp::Add),
            Flags::NUW,
            index,
            &[done.into(), builder.int(index, lanes.into())],
        );
        let goes_on = builder.icmp(IntPredicate::Ne, next, rounds);
        builder.cond_br(goes_on, faster, middle);
        body.add_incoming(done, next, faster);
        drop_unused(simple.module, body, [faster, middle], written.iter().flat_map(|it| it.0.iter().chain(&it.1)));
        let is_data = |ty: &Type| ty.is_vector() && ty.scalar() != Type::I1;
        let sizes = body.insts(faster).filter(|&it| {
            !matches!(body[it].op, Op::Load(_) | Op::ShuffleVector) || body[it].ty.lanes() == Some(lanes)
        });
        let widest_bits = sizes
            .map(|it| body[it].ty)
            .filter(is_data)
            .map(|ty| simple.module.data_layout.bits(ty) as u32 / lanes)
            .max();
        let widest_bits = widest_bits.max(plan.accesses.narrowest_bits).unwrap_or(8).next_power_of_two().min(64);
        let price = body.insts(faster).map(|inst| pricer.any(body, inst)).sum::<u32>().saturating_sub(2);
        let (is_written, (resumed, results)) = (written.is_some(), written.unwrap_or_default());
        let trial = Trial {
            price,
            widest_bits,
            tests,
            front: Front {
                faster: vec![overlaps, setup, faster],
                middle,
                is_entered,
                is_safe,
                shortcut,
                resumed,
                results,
            },
        };
        if !is_written {
            trial.discard(body);
            return Err("a value has no form as a vector");
        }
        Ok(trial)
    }

    pub fn discard(self, body: &mut Body) {
        [self.tests, self.front.middle].into_iter().chain(self.front.faster).for_each(|block| body.remove_block(block));
    }

    /// Returns the block of the vector loop.
    pub fn keep(self, body: &mut Body, plan: &Plan) -> Block {
        while let Some(inst) = body.first(self.tests) {
            body.move_to(Position::Before(body.end(plan.simple.preheader)), inst);
        }
        let faster = self.front.faster[2];
        self.front.attach(body, plan.simple);
        faster
    }
}

/// Records are loaded in two forms, of which often one is needed. Nothing that is left unused may count in the price.
fn drop_unused<'a>(
    module: &Module,
    body: &mut Body,
    [faster, middle]: [Block; 2],
    results: impl Iterator<Item = &'a Value>,
) {
    let mut used: FxHashSet<Value> = results.copied().collect();
    used.extend(body.phis(faster).chain(body.insts(middle)).flat_map(|inst| body.operands(inst)));
    for inst in body.insts_reversed(faster).take_while(|&inst| body[inst].op != Op::Phi).collect::<Vec<_>>() {
        if used.contains(&inst.into()) || !is_removable(module, body, inst) {
            used.extend(body.operands(inst));
        } else {
            body.remove(inst);
        }
    }
}

impl Writer<'_, '_> {
    /// Returns what the original's header goes on with, and what its exit gets.
    fn write_all(&mut self, middle: Block, rounds: Value) -> Option<(Vec<Value>, Vec<Value>)> {
        let (plan, simple) = (self.plan, self.plan.simple);
        let mut states: Vec<_> = plan.carried.iter().map(|(phi, kind)| self.start_carried(*phi, kind)).collect();
        (0..plan.accesses.all.len()).try_for_each(|at| self.write_access(at))?;
        plan.carried
            .iter()
            .zip(&mut states)
            .try_for_each(|((phi, kind), state)| self.advance_carried(*phi, kind, state))?;
        let leaving = plan.counting.exit.into_iter().flat_map(|exit| self.builder.body.phis(exit));
        let leaving: Vec<Value> = leaving.map(|phi| value_from(self.builder.body, phi, simple.latch)).collect();
        let next_of =
            |body: &Body, value| plan.carried.iter().position(|it| value_from(body, it.0, simple.latch) == value);
        let mut lanes = Vec::new();
        for &value in &leaving {
            let is_known =
                next_of(self.builder.body, value).is_some() || simple.follows_from_round(self.builder.body, value);
            lanes.push(if is_known { None } else { Some(self.whole(value)?) });
        }
        self.builder.switch_to(middle);
        let resumed: Vec<Value> = (0..states.len()).map(|at| self.finish_carried(at, &states, rounds)).collect();
        let last = self.builder.binary_int(BinaryOp::Sub, rounds, 1);
        let result = |(value, vector): (Value, Option<Value>)| match (vector, next_of(self.builder.body, value)) {
            (Some(vector), _) => self.builder.extract_element(vector, self.lanes - 1),
            (_, Some(at)) => resumed[at],
            _ => simple.at_round(&mut self.builder, value, Some(last)),
        };
        let results = leaving.into_iter().zip(lanes).map(result).collect();
        Some((resumed, results))
    }

    pub fn in_front<T>(&mut self, make: impl FnOnce(&mut Builder) -> T) -> T {
        make(&mut Builder {
            body: self.builder.body,
            position: Position::End(self.setup),
            location: self.builder.location,
        })
    }

    pub fn new_phi(&mut self, start: Value) -> Inst {
        let (position, ty) = (self.builder.body.start_of(self.faster), self.builder.type_of(start));
        Builder { body: self.builder.body, position, location: None }.phi(ty, &[(start, self.setup)])
    }

    pub fn call(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        call_overloaded(self.plan.simple.module, &mut self.builder, intrinsic, arguments)
    }

    /// A value that the loop does not change, in each lane of this type.
    pub fn uniform(&mut self, value: Value, lane: Type) -> Value {
        if let Some(&known) = self.splats.get(&(value, lane)) {
            return known;
        }
        let lanes = self.lanes;
        let made = self.in_front(|builder| {
            let scalar = match builder.body.number(value) {
                Some(number) => builder.int(lane, number),
                None => builder.resize(value, lane, false),
            };
            splat(builder, scalar, lanes)
        });
        *self.splats.entry((value, lane)).or_insert(made)
    }

    /// A vector that counts from `start` by `step`, through the lanes and through the rounds.
    pub fn counting(&mut self, start: Value, step: i64, lane: Type) -> Value {
        let (ty, first) = (Type::vector(lane, self.lanes), self.uniform(start, lane));
        let steps: Vec<Value> = (0..self.lanes).map(|at| self.builder.int(lane, step * i64::from(at))).collect();
        let first = self.in_front(|builder| builder.add(first, builder.body.constants().aggregate(ty, &steps)));
        let phi = self.new_phi(first);
        let next = self.builder.binary_int(BinaryOp::Add, phi.into(), step * i64::from(self.lanes));
        self.builder.body.add_incoming(phi, next, self.faster);
        phi.into()
    }

    /// A vector with all the bits of a value.
    pub fn whole(&mut self, value: Value) -> Option<Value> {
        self.vector(value, self.builder.type_of(value))
    }

    /// A vector of a value, or of as many of its low bits as a lane holds.
    pub fn vector(&mut self, value: Value, lane: Type) -> Option<Value> {
        let ty = self.builder.type_of(value);
        (is_element(ty) || [Type::I1, Type::PTR].contains(&ty)).then_some(())?;
        let Some(inst) = value.as_inst().filter(|_| !self.plan.simple.is_invariant(self.builder.body, value)) else {
            return Some(self.uniform(value, lane));
        };
        let made = match self.vectors.get(&value).copied() {
            Some(made) if self.suffices(value, made?, lane) => made?,
            _ => {
                self.vectors.insert(value, None);
                let location = self.builder.body[inst].location.or(self.builder.location);
                let outer = std::mem::replace(&mut self.builder.location, location);
                let made = self.write(inst, lane)?;
                self.builder.location = outer;
                self.vectors.insert(value, Some(made));
                made
            }
        };
        Some(self.fitted(value, made, lane))
    }

    fn write(&mut self, inst: Inst, lane: Type) -> Option<Value> {
        let (simple, body) = (self.plan.simple, &*self.builder.body);
        let (op, ty, flags) = (body[inst].op, body[inst].ty, body[inst].flags & Flags::FAST);
        let inputs: Vec<Value> = body.operands(inst).iter().map(|&it| body.resolve(it)).collect();
        let (intrinsic, vector) = (body.intrinsic(simple.module, inst), Type::vector(ty, self.lanes));
        match op {
            Op::Phi if let Some(induction) = simple.induction(body, inst.into()) => {
                ty.is_int().then(|| self.counting(induction.start, induction.step, lane))
            }
            Op::Phi if body.block_of(inst) == Some(simple.header) => self.previous(inst),
            Op::Phi => self.merge(inst, lane),
            Op::Load(_)
            | Op::GetElementPtr(_)
            | Op::ExtractValue
            | Op::ExtractElement
            | Op::Cast(CastOp::IntToPtr | CastOp::PtrToInt) => None,
            Op::Binary(op) if op.is_division() && !is_speculatable(simple.module, body, inst) => None,
            _ if let Some(made) = self.write_narrow(inst, &inputs, lane) => made,
            Op::Call(_) => {
                let intrinsic = intrinsic?;
                let argument = |(at, &it): (usize, &Value)| {
                    if intrinsic.is_immediate(at) { Some(Value::FALSE) } else { self.whole(it) }
                };
                let arguments: Vec<Value> = inputs[1..].iter().enumerate().map(argument).collect::<Option<_>>()?;
                let made = self.call(intrinsic, &arguments);
                self.builder.body[made.as_inst()?].flags = flags;
                Some(made)
            }
            _ => {
                let operands: Vec<Value> = inputs.iter().map(|&input| self.whole(input)).collect::<Option<_>>()?;
                Some(self.builder.flagged(op, flags, vector, &operands))
            }
        }
    }

    /// The lanes of the round before: the last of the vector before, and all but the last of this one.
    fn previous(&mut self, phi: Inst) -> Option<Value> {
        let (simple, lanes) = (self.plan.simple, self.lanes);
        let now = self.whole(value_from(self.builder.body, phi, simple.latch))?;
        let start = self.uniform(value_from(self.builder.body, phi, simple.preheader), self.builder.body[phi].ty);
        let before = self.new_phi(start);
        self.builder.body.add_incoming(before, now, self.faster);
        Some(self.builder.shuffle(before.into(), now, &Vec::from_iter((lanes - 1..2 * lanes - 1).map(Some))))
    }

    fn merge(&mut self, phi: Inst, lane: Type) -> Option<Value> {
        let (block, mut incoming) = (self.builder.body.block_of(phi)?, Vec::from_iter(self.builder.body.incoming(phi)));
        // The edge whose mask is the most work needs none.
        incoming.sort_by_key(|pair| std::cmp::Reverse(self.plan.simple.nest.flow.dominators.depth(pair.1)));
        let mut merged = self.vector(incoming[0].0, lane)?;
        for &(value, from) in &incoming[1..] {
            let (mask, value) = (self.edge_mask(from, block)?, self.vector(value, lane)?);
            merged = self.builder.select(mask, value, merged);
        }
        Some(merged)
    }

    /// The lanes that take an edge. A select joins two conditions, since the second may be poison where the first fails.
    fn edge_mask(&mut self, from: Block, to: Block) -> Option<Value> {
        let (simple, end, none) = (self.plan.simple, self.builder.body.end(from), self.uniform(Value::FALSE, Type::I1));
        let body = &*self.builder.body;
        if !body.successors(from).any(|other| other != to && simple.nest.loops.contains(simple.id, other)) {
            return self.block_mask(from);
        }
        let (is_inverse, condition) = (body.target(end, 2) == to, self.whole(body.input(end, 0))?);
        let taken = if is_inverse { self.builder.not(condition) } else { condition };
        if simple.always_runs(from) {
            return Some(taken);
        }
        let reached = self.block_mask(from)?;
        Some(self.builder.select(reached, taken, none))
    }

    pub fn block_mask(&mut self, block: Block) -> Option<Value> {
        if self.plan.simple.always_runs(block) {
            return Some(self.uniform(Value::TRUE, Type::I1));
        }
        if let Some(&known) = self.masks.get(&block) {
            return Some(known);
        }
        let sources = self.plan.simple.nest.flow.cfg.predecessors(block);
        let masks: Vec<Value> = sources.iter().map(|&from| self.edge_mask(from, block)).collect::<Option<_>>()?;
        let mask = masks.into_iter().reduce(|one, other| self.builder.or(one, other))?;
        Some(*self.masks.entry(block).or_insert(mask))
    }
}
