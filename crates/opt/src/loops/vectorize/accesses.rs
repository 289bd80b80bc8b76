//! The loads and stores of a loop: how each walks, and what keeps them from being done for several rounds at once.
//!
//! The vector loop does each access for all its rounds before the next access. That is wrong only if a later access
//! touches, in an earlier round, what an earlier access touches in a later one.

use irkit_ir::{BinaryOp, Body, Builder, CastOp, Inst, IntPredicate, Op, Type, Value};

use irkit_platform::{Costs, Work};

use super::Outcome;
use crate::analysis::alias::{Aliases, Location, accessed};
use crate::analysis::prices::is_element;

use crate::loops::induction::{Linear, Simple};

/// The most pairs of arrays whose distance is tested when the program runs.
const MAX_CHECKS: usize = 12;
/// For two arrays that need more tests of a distance, their whole ranges are compared.
const MAX_DISTANCES: usize = 2;
const MAX_ACCESSES: usize = 64;
const MAX_LANES: u32 = 64;
/// The most elements of a record whose fields are loaded together.
const MAX_FIELDS: i64 = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Walk {
    /// A load from one place.
    Fixed,
    /// Element after element, upward or downward.
    Consecutive,
    /// A field of consecutive records, of which `first` is the access to the first.
    Field { first: usize, field: u32, fields: u32 },
    /// Lane by lane.
    Scattered,
}

pub(super) struct Access {
    pub inst: Inst,
    pub pointer: Value,
    pub ty: Type,
    pub is_store: bool,
    /// It is made only in the lanes that reach its block.
    pub is_masked: bool,
    pub walk: Walk,
    size: i64,
    pub linear: Option<Linear>,
    /// The first access whose address is a constant away from this one's, and that constant.
    anchor: (usize, i64),
}

impl Access {
    pub fn stride(&self) -> i64 {
        self.linear.as_ref().map_or(0, |linear| linear.stride)
    }

    fn can_be_masked(&self, costs: Costs) -> bool {
        let work = if self.is_store { Work::MaskedStore } else { Work::MaskedLoad };
        self.walk == Walk::Consecutive
            && self.linear.as_ref().is_some_and(|linear| !linear.rests_on_promise)
            && costs.vector(work, 8 * self.size as u32).is_some()
    }
}

pub(super) struct Accesses {
    pub all: Vec<Access>,
    pub most_lanes: u32,
    pub narrowest_bits: Option<u32>,
    /// A load of records goes beyond the last field that is used, which only the next round shows to be there.
    pub reads_ahead: bool,
    /// Pairs of anchors that must be apart, each with the accesses that ask for it.
    checks: Vec<([usize; 2], Vec<[usize; 2]>)>,
}

/// A load under a condition is made in every lane if each round touches that place anyway. Other such accesses need a mask.
fn mask_conditional(body: &Body, simple: Simple, all: &mut [Access]) -> Outcome<()> {
    let is_sure = |access: &Access| body.block_of(access.inst).is_some_and(|block| simple.always_runs(block));
    for at in 0..all.len() {
        let access = &all[at];
        let covers = |other: &&Access| is_sure(other) && other.anchor == access.anchor && other.size >= access.size;
        match all.iter().find(covers) {
            _ if is_sure(access) => {}
            Some(other) if !access.is_store => all[at].pointer = other.pointer,
            _ if access.can_be_masked(simple.nest.costs()) => all[at].is_masked = true,
            _ => return Err("a load or a store is made only under a condition"),
        }
    }
    Ok(())
}

impl Accesses {
    pub fn find(body: &Body, simple: Simple, aliases: &mut Aliases, insts: &[Inst]) -> Outcome<Accesses> {
        let mut all: Vec<Access> = Vec::new();
        for &inst in insts.iter().filter(|&&inst| matches!(body[inst].op, Op::Load(_) | Op::Store(_))) {
            let ((pointer, ty), is_store) = (accessed(body, inst), matches!(body[inst].op, Op::Store(_)));
            if !is_element(ty) && ty != Type::PTR || all.len() == MAX_ACCESSES || body.type_of(pointer) != Type::PTR {
                return Err("it has too many accesses, or one of a type that vectors lack");
            }
            let linear = simple.linear(body, pointer).filter(|_| simple.follows_from_round(body, pointer));
            let distance = |(at, other): (usize, &Access)| {
                Some((
                    at,
                    other.linear.as_ref()?.distance_to(linear.as_ref()?).filter(|it| it.unsigned_abs() < 1 << 24)?,
                ))
            };
            let anchor = all.iter().enumerate().find_map(distance).unwrap_or((all.len(), 0));
            let size = simple.module.data_layout.store_size(ty) as i64;
            let walk = match linear.as_ref().map(|linear| linear.stride) {
                Some(0) | None if is_store => return Err("a store does not walk an array"),
                Some(0) => Walk::Fixed,
                Some(stride) if stride.abs() == size => Walk::Consecutive,
                _ => Walk::Scattered,
            };
            all.push(Access { inst, pointer, ty, is_store, is_masked: false, walk, size, linear, anchor });
        }
        mask_conditional(body, simple, &mut all)?;
        let narrowest_bits = all.iter().filter(|it| it.stride() != 0).map(|it| 8 * it.size as u32).min();
        let mut found = Accesses { all, most_lanes: MAX_LANES, narrowest_bits, reads_ahead: false, checks: Vec::new() };
        found.find_records();
        found.find_dependences(body, simple, aliases)?;
        Ok(found)
    }

    fn find_records(&mut self) {
        let mut order: Vec<usize> = (0..self.all.len()).collect();
        order.sort_by_key(|&at| self.all[at].anchor);
        for &first in &order {
            let (leader, stride) = (&self.all[first], self.all[first].stride());
            let (fields, is_store, size, start) = (stride / leader.size, leader.is_store, leader.size, leader.anchor.1);
            if leader.walk != Walk::Scattered || stride % size != 0 || !(2..=MAX_FIELDS).contains(&fields) {
                continue;
            }
            let belongs = |&at: &usize| {
                let (other, distance) = (&self.all[at], self.all[at].anchor.1 - start);
                (other.walk, other.is_store, other.ty, other.anchor.0)
                    == (Walk::Scattered, is_store, leader.ty, leader.anchor.0)
                    && (0..stride).contains(&distance)
                    && distance % size == 0
            };
            let members: Vec<(usize, i64)> =
                order.iter().copied().filter(belongs).map(|at| (at, (self.all[at].anchor.1 - start) / size)).collect();
            if is_store && !members.iter().map(|member| member.1).eq(0..fields) {
                continue;
            }
            self.reads_ahead |= members.iter().all(|member| member.1 < fields - 1);
            members.into_iter().for_each(|(at, field)| {
                self.all[at].walk = Walk::Field { first, field: field as u32, fields: fields as u32 }
            });
        }
    }

    /// The fields of a record are stored together, where the last of them was.
    pub fn place_of(&self, at: usize) -> usize {
        let Walk::Field { first, .. } = self.all[at].walk else { return at };
        let is_fellow = |other: &Access| matches!(other.walk, Walk::Field { first: own, .. } if own == first);
        self.all.iter().rposition(is_fellow).filter(|_| self.all[at].is_store).unwrap_or(at)
    }

    fn find_dependences(&mut self, body: &Body, simple: Simple, aliases: &mut Aliases) -> Outcome<()> {
        let places: Vec<Location> =
            self.all.iter().map(|it| Location { size: None, ..Location::of(simple.module, body, it.inst) }).collect();
        for (first, second) in (0..self.all.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later))) {
            let (earlier, later) = (&self.all[first], &self.all[second]);
            if !earlier.is_store && !later.is_store
                || !aliases.may_overlap(simple.module, body, &places[first], &places[second])
            {
                continue;
            }
            if earlier.linear.is_none() || later.linear.is_none() {
                return Err("a load at a computed place may see what the loop stores");
            }
            if earlier.anchor.0 != later.anchor.0 {
                let mut anchors = [earlier.anchor.0, later.anchor.0];
                anchors.sort_unstable();
                match self.checks.iter_mut().find(|check| check.0 == anchors) {
                    Some(check) => check.1.push([first, second]),
                    None => self.checks.push((anchors, vec![[first, second]])),
                }
                continue;
            }
            // Whether the later access touches what the earlier one does so many rounds after it.
            let meet = |rounds: i64| {
                (1 - later.size..earlier.size)
                    .contains(&(later.anchor.1 - earlier.anchor.1 - rounds * earlier.stride()))
            };
            let is_delayed = self.place_of(first) >= self.place_of(second);
            let clash = (0..MAX_LANES)
                .find(|&rounds| rounds > 0 && meet(rounds.into()) || is_delayed && meet(-i64::from(rounds)));
            self.most_lanes = self.most_lanes.min(clash.unwrap_or(MAX_LANES));
        }
        if self.checks.len() <= MAX_CHECKS { Ok(()) } else { Err("too many arrays may overlap") }
    }

    /// The test for two arrays that are walked at one pace, which does not depend on the number of rounds. The later access
    /// of a pair must not be just ahead of the earlier one, which would then overtake it.
    fn test_in_step(&self, simple: Simple, builder: &mut Builder, pairs: &[[usize; 2]], lanes: u32) -> Option<Value> {
        let stride = self.all[pairs[0][0]].stride();
        let goes_in_step = |&at: &usize| self.all[at].walk == Walk::Consecutive && self.all[at].stride() == stride;
        pairs.iter().flatten().all(goes_in_step).then_some(())?;
        // Each pair with the one that is behind first, and how much its distance exceeds that of the anchors.
        let describe = |&[first, second]: &[usize; 2]| {
            let pair @ [behind, ahead] = if stride < 0 { [second, first] } else { [first, second] };
            (self.all[behind].anchor.0, self.all[ahead].anchor.1 - self.all[behind].anchor.1, pair)
        };
        let mut sorted: Vec<_> = pairs.iter().map(describe).collect();
        sorted.sort_unstable();
        // Distances whose forbidden ranges touch need one test.
        let width = stride.abs() * i64::from(lanes) - 1;
        let groups: Vec<_> = sorted.chunk_by(|one, next| one.0 == next.0 && next.1 - one.1 <= width).collect();
        (groups.len() <= MAX_DISTANCES).then_some(())?;
        groups.into_iter().try_fold(Value::TRUE, |all, group| {
            let (least, (_, greatest, pair)) = (group[0].1, group[group.len() - 1]);
            let [behind, ahead] = pair.map(|at| self.all[at].linear.as_ref());
            let mut distance = behind?.first_distance_to(ahead?, simple, builder)?;
            // The address of an access that is never made may be poison.
            if pair.iter().any(|&at| self.all[at].is_masked) {
                distance = builder.value(Op::Freeze, builder.type_of(distance), &[distance]);
            }
            let gap = builder.binary_int(BinaryOp::Sub, distance, 1);
            let apart = builder.icmp_int(IntPredicate::Uge, gap, width + greatest - least);
            Some(builder.and(all, apart))
        })
    }

    /// Tests, in front of the loop, that the arrays do not get in each other's way in so many rounds.
    pub fn test_overlaps(&self, simple: Simple, builder: &mut Builder, rounds: Value, lanes: u32) -> Value {
        let ty = builder.type_of(rounds);
        let start = |builder: &mut Builder, at: usize| {
            let pointer = simple.at_round(builder, self.all[at].pointer, None);
            let number = builder.cast(CastOp::PtrToInt, pointer, ty);
            // The address of an access that is never made may be poison.
            if self.all[at].is_masked { builder.value(Op::Freeze, ty, &[number]) } else { number }
        };
        let mut all = Value::TRUE;
        for (anchors, pairs) in &self.checks {
            if let Some(apart) = self.test_in_step(simple, builder, pairs, lanes) {
                all = builder.and(all, apart);
                continue;
            }
            let [(start, length), (other_start, other_length)] = anchors.map(|anchor| {
                let (offsets, stride) = (self.all.iter().filter(|it| it.anchor.0 == anchor), self.all[anchor].stride());
                let (below, above) = offsets.fold((0, 0), |(below, above): (i64, i64), it| {
                    (below.min(it.anchor.1), above.max(it.anchor.1 + it.size))
                });
                let (first, steps) = (start(builder, anchor), builder.binary_int(BinaryOp::Sub, rounds, 1));
                let walked = builder.binary_int(BinaryOp::Mul, steps, stride.abs());
                let lowest = if stride < 0 { builder.sub(first, walked) } else { first };
                (
                    builder.binary_int(BinaryOp::Add, lowest, below),
                    builder.binary_int(BinaryOp::Add, walked, above - below),
                )
            });
            // Two ranges meet if the last byte of one is less than both lengths together, less one, past the other's start.
            let reach = builder.binary_int(BinaryOp::Sub, other_length, 1);
            let (last, both) = (builder.add(other_start, reach), builder.add(length, reach));
            let distance = builder.sub(last, start);
            let apart = builder.icmp(IntPredicate::Uge, distance, both);
            all = builder.and(all, apart);
        }
        all
    }
}
