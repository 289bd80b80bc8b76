//! Rules for taking vectors and aggregates apart.

use irkit_ir::{Block, Builder, Inst, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;

/// The longest chain of insertions that is searched.
const MAX_CHAIN: usize = 64;

#[derive(Clone, Copy)]
enum Pair {
    Found(Value),
    /// The number of a phi that is still to be made.
    Planned(usize),
}

/// The block of a phi of pairs, and what it has on each edge.
type PairPhi = (Block, Vec<(Pair, Block)>);

impl Walk<'_> {
    pub(super) fn extract_value_rules(&mut self, inst: Inst) -> Option<Value> {
        let mut operands: SmallVec<[Value; 4]> = self.body.operands(inst).into();
        for _ in 0..MAX_CHAIN {
            let Some((insertion, Op::InsertValue)) = self.body.op_of(operands[0]) else { break };
            let place = &self.body.operands(insertion)[2..];
            if place.iter().zip(&operands[1..]).any(|(one, other)| one != other) {
                operands[0] = self.body.input(insertion, 0);
            } else if place.len() < operands.len() {
                operands.drain(1..=place.len());
                operands[0] = self.body.input(insertion, 1);
                if operands.len() == 1 {
                    return Some(operands[0]);
                }
            } else {
                break;
            }
        }
        if operands[0] != self.operand(0) {
            return self.edit(Op::ExtractValue, &operands);
        }
        let [aggregate, index] = operands[..] else { return None };
        self.member_of_phi(aggregate, index)
            .or_else(|| self.checked_arithmetic_rules(aggregate, self.body.number(index)? == 1))
    }

    /// A member of an aggregate that is at hand without an instruction, or else the aggregate that it comes from.
    fn find_member(&self, mut aggregate: Value, index: Value) -> Result<Value, Value> {
        for _ in 0..MAX_CHAIN {
            let Some((insertion, Op::InsertValue)) = self.body.op_of(aggregate) else { break };
            match self.body.operands(insertion)[2..] {
                [place] if place == index => return Ok(self.body.input(insertion, 1)),
                [place, ..] if place != index => aggregate = self.body.input(insertion, 0),
                _ => break,
            }
        }
        let constants = &self.module.constants;
        constants.as_u64(index).and_then(|index| constants.element(aggregate, index)).ok_or(aggregate)
    }

    fn member(&self, aggregate: Value, index: Value) -> Option<Value> {
        self.find_member(aggregate, index).ok()
    }

    /// A member of a phi of aggregates, most of which were just put together, is a phi of their members. Where a loop
    /// carries the member unchanged, so does the new phi.
    fn member_of_phi(&mut self, aggregate: Value, index: Value) -> Option<Value> {
        let ((phi, Op::Phi), block) = (self.body.op_of(aggregate)?, self.body.home(aggregate)?) else { return None };
        if let Some(&made) = self.tables.members.get(&(phi, index)) {
            return made.map(|made| self.body.resolve(made.into()));
        }
        self.tables.members.insert((phi, index), None);
        let find = |(value, from)| (self.find_member(self.body.resolve(value), index), from);
        let incoming: SmallVec<[(Result<Value, Value>, Block); 4]> = self.body.incoming(phi).map(find).collect();
        let missing = || incoming.iter().filter(|pair| pair.0.is_err_and(|whole| whole != aggregate));
        if 2 * missing().count() > incoming.len()
            || !missing().all(|pair| self.body[self.body.end(pair.1)].op == Op::Br)
        {
            return None;
        }
        let ty = self.body[self.at].ty;
        let made = Builder { position: self.body.start_of(block), body: self.body, location: None }.phi(ty, &[]);
        for (member, from) in incoming {
            let end = self.body.end(from);
            let member = member.unwrap_or_else(|whole| match whole == aggregate {
                true => made.into(),
                false => Builder::before(self.body, end).value(Op::ExtractValue, ty, &[whole, index]),
            });
            self.body.add_incoming(made, member, from);
        }
        self.tables.members.insert((phi, index), Some(made));
        Some(made.into())
    }

    /// An aggregate that is put together from all the members of another is that one.
    pub(super) fn insert_value_rules(&mut self, inst: Inst) -> Option<Value> {
        let source = |number: u64| {
            let index = self.int(Type::I32, number as i64);
            let (op, operands) = self.body.definition(self.member(inst.into(), index)?)?;
            (op == Op::ExtractValue && operands[1..] == [index]).then(|| self.body.resolve(operands[0]))
        };
        let ty = self.body[inst].ty;
        let Some(whole) = source(0) else { return self.aggregate_of_phis(inst) };
        (self.body.type_of(whole) == ty && (1..ty.member_count()?).all(|number| source(number) == Some(whole)))
            .then_some(whole)
    }

    /// A pair that is put together from phis of the members of other pairs is a phi of those. Front ends carry an
    /// exception from its pads to its `resume` in this way.
    fn aggregate_of_phis(&mut self, inst: Inst) -> Option<Value> {
        let ty = Some(self.body[inst].ty).filter(|ty| ty.member_count() == Some(2))?;
        let indices = [0, 1].map(|index| self.int(Type::I32, index));
        let members = [self.member(inst.into(), indices[0])?, self.member(inst.into(), indices[1])?];
        let (mut plans, mut budget) = (Vec::new(), MAX_CHAIN);
        self.plan_pair(members, ty, &mut plans, &mut budget)?;
        let mut made: Vec<Value> = Vec::new();
        for (block, sources) in plans {
            let value = |source| match source {
                Pair::Found(value) => value,
                Pair::Planned(plan) => made[plan],
            };
            let incoming: Vec<(Value, Block)> = sources.into_iter().map(|(it, from)| (value(it), from)).collect();
            let position = self.body.start_of(block);
            made.push(Builder { position, body: self.body, location: None }.phi(ty, &incoming).into());
        }
        made.pop()
    }

    /// The pair that has these members.
    fn plan_pair(&self, members: [Value; 2], ty: Type, plans: &mut Vec<PairPhi>, budget: &mut usize) -> Option<Pair> {
        let body = &*self.body;
        *budget = budget.checked_sub(1)?;
        match (body.op_of(members[0])?, body.op_of(members[1])?) {
            ((first, Op::ExtractValue), (second, Op::ExtractValue)) => {
                let is_member = |inst, index| body.operands(inst)[1..] == [self.int(Type::I32, index)];
                let whole = Some(body.input(first, 0)).filter(|&it| it == body.input(second, 0))?;
                (body.type_of(whole) == ty && is_member(first, 0) && is_member(second, 1)).then_some(Pair::Found(whole))
            }
            ((first, Op::Phi), (second, Op::Phi)) if body.block_of(first) == body.block_of(second) => {
                let source = |(value, from)| {
                    let members = [body.resolve(value), value_from(body, second, from)];
                    Some((self.plan_pair(members, ty, plans, budget)?, from))
                };
                let sources: Vec<_> = body.incoming(first).map(source).collect::<Option<_>>()?;
                // Several edges from one block would need one value.
                let is_new = |at: usize| sources[..at].iter().all(|earlier| earlier.1 != sources[at].1);
                (0..sources.len()).all(is_new).then_some(())?;
                plans.push((body.block_of(first)?, sources));
                Some(Pair::Planned(plans.len() - 1))
            }
            _ => None,
        }
    }

    pub(super) fn extract_element_rules(&mut self) -> Option<Value> {
        let (mut vector, constants) = (self.operand(0), &*self.module.constants);
        let mut lane = constants.as_u64(self.operand(1))?;
        if self.body.type_of(vector).is_scalable() || lane >= self.body.type_of(vector).lanes()?.into() {
            return None;
        }
        for _ in 0..MAX_CHAIN {
            match self.body.op_of(vector) {
                Some((inst, Op::InsertElement)) => match constants.as_u64(self.body.input(inst, 2)) {
                    Some(place) if place == lane => return Some(self.body.input(inst, 1)),
                    Some(_) => vector = self.body.input(inst, 0),
                    None => break,
                },
                Some((inst, Op::ShuffleVector)) => {
                    let lanes = u64::from(self.body.type_of(self.body.input(inst, 0)).lanes()?);
                    let chosen = constants.as_u64(constants.element(self.body.input(inst, 2), lane)?)?;
                    (vector, lane) = (self.body.input(inst, usize::from(chosen >= lanes)), chosen % lanes);
                }
                _ => break,
            }
        }
        (vector != self.operand(0))
            .then(|| self.edit(Op::ExtractElement, &[vector, self.int(Type::I64, lane as i64)]))?
    }

    /// A vector whose last lane is set, and whose lanes are all one value or all come from two vectors, is a shuffle.
    pub(super) fn insert_element_rules(&mut self, inst: Inst) -> Option<Value> {
        let (ty, constants) = (self.body[inst].ty, &*self.module.constants);
        let count = ty.lanes().filter(|&lanes| !ty.is_scalable() && (2..=MAX_CHAIN as u32).contains(&lanes))? as usize;
        let (mut lanes, mut link): (SmallVec<[Option<Value>; 8]>, Value) =
            (smallvec::smallvec![None; count], inst.into());
        for _ in 0..count {
            let (insertion, Op::InsertElement) = self.body.op_of(link)? else { return None };
            lanes
                .get_mut(constants.as_u64(self.body.input(insertion, 2))? as usize)?
                .get_or_insert(self.body.input(insertion, 1));
            link = self.body.input(insertion, 0);
        }
        let (first, poison) = (lanes[0]?, constants.poison(ty));
        let (mut sources, mut order) = (SmallVec::<[Value; 2]>::new(), SmallVec::<[Value; 8]>::new());
        if lanes.iter().all(|&lane| lane == Some(first)) {
            sources.push(self.emit(
                Op::InsertElement,
                Default::default(),
                ty,
                &[poison, first, self.int(Type::I64, 0)],
            ));
            order.resize(count, self.int(Type::I32, 0));
        }
        for lane in &lanes[order.len()..] {
            let (pick, Op::ExtractElement) = self.body.op_of((*lane)?)? else { return None };
            let source = Some(self.body.input(pick, 0)).filter(|&source| self.body.type_of(source) == ty)?;
            sources.extend((!sources.contains(&source)).then_some(source));
            let (side, at) = (
                sources.iter().position(|&it| it == source).filter(|&side| side < 2)?,
                constants.as_u64(self.body.input(pick, 1))?,
            );
            order.push(self.int(Type::I32, (at < count as u64).then_some(side * count + at as usize)? as i64));
        }
        let mask = constants.aggregate(ty.with_scalar(Type::I32), &order);
        Some(self.emit(
            Op::ShuffleVector,
            Default::default(),
            ty,
            &[sources[0], *sources.get(1).unwrap_or(&poison), mask],
        ))
    }

    pub(super) fn shuffle_rules(&mut self, ty: Type) -> Option<Value> {
        let (first, constants) = (self.operand(0), &self.module.constants);
        let stays = |lane| constants.element(self.operand(2), lane).and_then(|it| constants.as_u64(it)) == Some(lane);
        (self.body.type_of(first) == ty && !ty.is_scalable() && (0..ty.lanes()?.into()).all(stays)).then_some(first)
    }
}
