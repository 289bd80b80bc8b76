//! The part of a function over which some retains hold a reference that some releases give up.
//!
//! A region is closed: every way into it is one of its retains and every way out one of its releases, and it has no
//! other retain or release of its object. So on each path, around loops too, retains and releases alternate. That is
//! what counting paths could only make likely, and it cannot overflow.

use irkit_ir::entity::Lists;
use irkit_ir::{Inst, TailKind, Value, entity};

use super::super::code::Code;
use super::super::provenance::Origins;
use super::super::runtime::Kind;
use super::walk::{Direction, Walker};

entity! {
    /// An instruction of a region.
    pub struct Point;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Retain,
    Release,
    Between,
}

pub struct Region {
    pub root: Value,
    pub object: Origins,
    /// All its releases may move.
    pub is_imprecise: bool,
    points: entity::Table<Point, (Inst, Role)>,
    below: Lists<Point, Point>,
    above: Lists<Point, Point>,
}

impl Region {
    /// The region that a retain opens, or a copy of a block.
    pub fn find(code: &Code, walker: &mut Walker, retain: Inst) -> Option<Region> {
        // The copy of a global block is that block.
        let is_new = code.kind(retain) == Kind::RetainBlock && !code.object(retain).is_constant();
        let root = if is_new { retain.into() } else { code.object(retain) };
        let role_of = |inst: Inst| match code.kind(inst) {
            _ if code.tail_of(inst) == TailKind::MustTail => None,
            _ if inst == retain => Some(Role::Retain),
            // The object is another one on the next trip around a loop.
            _ if root == inst.into() => None,
            Kind::Retain if code.object(inst) == root => Some(Role::Retain),
            // It is better left to take over the result than to be paired.
            Kind::RetainResult if code.object(inst) == root => None,
            Kind::Release if code.object(inst) == root => Some(Role::Release),
            _ => Some(Role::Between),
        };
        let (mut points, mut edges) = (entity::Table::default(), Vec::new());
        walker.start_search();
        walker.set_mark(retain, 0);
        let mut point: Point = points.push((retain, role_of(retain)?));
        while let Some(&(inst, role)) = points.get(point) {
            for (direction, last, first) in
                [(Direction::Down, Role::Release, Role::Retain), (Direction::Up, Role::Retain, Role::Release)]
            {
                if role == last {
                    continue;
                }
                for neighbor in walker.neighbors(code, inst, direction)? {
                    let other = match walker.mark_of(neighbor) {
                        Some(index) => Point::new(index as usize),
                        None => points.push((neighbor, role_of(neighbor)?)),
                    };
                    if points[other].1 == first {
                        return None;
                    }
                    walker.set_mark(neighbor, other.index() as u32);
                    edges.extend((direction == Direction::Down).then_some((point, other)));
                }
            }
            point = Point::new(point.index() + 1);
        }
        let (mut below, mut above) = (Lists::default(), Lists::default());
        below.rebuild(points.len(), edges.iter().copied());
        above.rebuild(points.len(), edges.iter().map(|&(from, to)| (to, from)));
        let region = Region { root, object: code.origins(root), is_imprecise: false, points, below, above };
        region.insts(Role::Release).next()?;
        let is_imprecise = region.insts(Role::Release).all(|release| code.imprecise_mark(release).is_some());
        Some(Region { is_imprecise, ..region })
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn points(&self, role: Role) -> impl Iterator<Item = Point> {
        self.points.iter().filter(move |(_, point)| point.1 == role).map(|(point, _)| point)
    }

    pub fn insts(&self, role: Role) -> impl Iterator<Item = Inst> {
        self.points(role).map(|point| self.inst(point))
    }

    pub fn inst(&self, point: Point) -> Inst {
        self.points[point].0
    }

    pub fn neighbors(&self, point: Point, direction: Direction) -> &[Point] {
        if direction == Direction::Down { &self.below[point] } else { &self.above[point] }
    }

    /// The greatest state with which any path from the seeds arrives at each point, or the default where none does.
    /// `step` gives the state after a point, and must be monotonic.
    pub fn flow<State: Copy + Ord + Default>(
        &self,
        direction: Direction,
        seeds: impl Iterator<Item = (Point, State)>,
        step: impl Fn(Point, State) -> State,
    ) -> entity::Table<Point, State> {
        let mut states = entity::Table::filled(self.len(), State::default());
        let mut seen = entity::Table::filled(self.len(), false);
        let mut pending: Vec<(Point, State)> = seeds.collect();
        while let Some((point, state)) = pending.pop() {
            if !std::mem::replace(&mut seen[point], true) || state > states[point] {
                states[point] = state;
                let onward = step(point, state);
                pending.extend(self.neighbors(point, direction).iter().map(|&next| (next, onward)));
            }
        }
        states
    }
}
