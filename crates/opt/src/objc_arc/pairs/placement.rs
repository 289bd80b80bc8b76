//! Narrowing a pair to where it is needed: from the first instruction that may release the object to its last use.
//!
//! One walk goes down from the retains and one up from the releases. Where no use can follow a possible release, they
//! find no places, and the pair goes. They only propose: a proposal is taken if, on every path and around every loop,
//! the new calls alternate and cover all that needs it.

use irkit_ir::entity::Table;
use irkit_ir::{Inst, Op};

use super::super::code::Code;
use super::super::rules::Precise;
use super::super::runtime::Kind;
use super::History;
use super::region::{Point, Region, Role};
use super::walk::Direction::{Down, Up};

/// The instructions before which the new calls go.
#[derive(Default)]
pub struct Placement {
    pub retains: Vec<Inst>,
    pub releases: Vec<Inst>,
    /// The uses of the object that the new calls do not cover.
    pub exposed: Vec<Inst>,
}

/// What one instruction means to the region's object.
#[derive(Clone, Copy, Default)]
struct Effect {
    may_release: bool,
    may_use: bool,
    /// A retain does not move below it.
    stops_retain: bool,
    /// A release does not move above it, although it is no use.
    stops_release: bool,
}

/// What has happened since the retain.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Above {
    #[default]
    Nothing,
    Release,
    ReleaseThenUse,
}

/// What will happen before the release.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Below {
    #[default]
    Nothing,
    Obstacle,
    Use,
    ReleaseThenUse,
}

/// What may have become of the object while the new calls held no reference to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Risk {
    #[default]
    None,
    FreedByOthers,
    /// Its own release has moved up, which may free other objects earlier too.
    FreedEarly,
}

struct Planner<'a> {
    region: &'a Region,
    effects: Table<Point, Effect>,
    retain_before: Table<Point, bool>,
    release_before: Table<Point, bool>,
}

pub fn find(code: &Code, region: &Region, history: &History) -> Option<Placement> {
    let mut effects = Table::filled(region.len(), Effect::default());
    for point in region.points(Role::Between) {
        // What the pool held is released here, so the pair is all that is known to keep the object.
        if code.kind(region.inst(point)) == Kind::PoolPop {
            return None;
        }
        effects[point] = effect_of(code, region, region.inst(point));
    }
    // One call is all that touches the object, so only its own earlier trip around a loop could free that.
    let mut touching =
        region.points(Role::Between).filter(|&point| effects[point].may_use || effects[point].stops_retain);
    if let (Some(only), None) = (touching.next(), touching.next())
        && code.rules.trusts_callees
        && region.is_imprecise
        && code.kind(region.inst(only)) == Kind::CallWithObjects
        && effects[only].may_use
    {
        let exposed = Some(region.inst(only)).filter(|&call| code.uses_directly(call, region.root));
        return Some(Placement { exposed: exposed.into_iter().collect(), ..Placement::default() });
    }
    let nowhere = Table::filled(region.len(), false);
    let mut planner = Planner { region, effects, retain_before: nowhere.clone(), release_before: nowhere };
    planner.sink_retains(code);
    planner.hoist_releases(code)?;
    let covered = planner.coverage()?;
    planner.is_safe(&covered, history).then(|| {
        let chosen = |places: &Table<Point, bool>| {
            places.iter().filter(|(_, is_chosen)| **is_chosen).map(|(point, _)| region.inst(point)).collect()
        };
        let uncovered = region.points(Role::Between).filter(|&point| !covered[point] && planner.effects[point].may_use);
        Placement {
            retains: chosen(&planner.retain_before),
            releases: chosen(&planner.release_before),
            exposed: uncovered
                .map(|point| region.inst(point))
                .filter(|&it| code.uses_directly(it, region.root))
                .collect(),
        }
    })
}

fn effect_of(code: &Code, region: &Region, inst: Inst) -> Effect {
    let (kind, object) = (code.kind(inst), &region.object);
    if kind == Kind::Inert {
        return Effect::default();
    }
    let may_release = code.may_release(inst, object);
    // Nothing may come between a call and the call that takes over its result.
    let ends_use = kind.takes_result() && code.adjacent_producer(inst).is_some_and(|call| code.may_use(call, object));
    Effect {
        may_release,
        may_use: code.may_use(inst, object),
        stops_retain: may_release || code.rules.retains_disturb && code.may_change_count(inst, object),
        stops_release: ends_use || code.borrows(inst) || !region.is_imprecise && code.uses_any_object(inst),
    }
}

impl Planner<'_> {
    fn sink_retains(&mut self, code: &Code) {
        let (region, effects) = (self.region, &self.effects);
        let stops = |point: Point| {
            effects[point].stops_retain
                || code.rules.keep_alive_stops_retains && code.kind(region.inst(point)) == Kind::KeepAlive
        };
        let seeds = region.points(Role::Retain).map(|retain| (retain, Above::Nothing));
        let above = region.flow(Down, seeds, |point, state| match state {
            Above::Nothing if stops(point) => Above::Release,
            Above::Release if effects[point].may_use => Above::ReleaseThenUse,
            _ => state,
        });
        // A precise release promises that the object lives until then, as a use would.
        let needs_retain = |&release: &Point| {
            let is_use =
                code.rules.precise != Precise::Removable && code.imprecise_mark(region.inst(release)).is_none();
            above[release] >= if is_use { Above::Release } else { Above::ReleaseThenUse }
        };
        let seeds = region.points(Role::Release).filter(needs_retain).map(|release| (release, true));
        let is_needed = region.flow(Up, seeds, |_, state| state);
        for point in region.points(Role::Between) {
            self.retain_before[point] = is_needed[point] && above[point] == Above::Nothing && stops(point);
        }
    }

    fn hoist_releases(&mut self, code: &Code) -> Option<()> {
        let (region, effects) = (self.region, &self.effects);
        let is_pinned = |release: Point| {
            code.rules.precise == Precise::Pinned && code.imprecise_mark(region.inst(release)).is_none()
        };
        let seeds = region.points(Role::Release).map(|release| (release, Below::Nothing));
        let step = |point: Point, state: Below| match state {
            Below::Use if effects[point].stops_retain => Below::ReleaseThenUse,
            Below::Nothing | Below::Obstacle if effects[point].may_use => Below::Use,
            Below::Nothing if effects[point].stops_release => Below::Obstacle,
            Below::Nothing
                if code.kind(region.inst(point)) == Kind::Release && region.neighbors(point, Down).is_empty() =>
            {
                if is_pinned(point) {
                    Below::Obstacle
                } else {
                    Below::Nothing
                }
            }
            _ => state,
        };
        let below = region.flow(Up, seeds, step);
        let keeps_uses = !region.is_imprecise && code.rules.precise != Precise::Removable;
        let needs_release =
            |&retain: &Point| below[retain] >= if keeps_uses { Below::Use } else { Below::ReleaseThenUse };
        let seeds = region.points(Role::Retain).filter(needs_release).map(|retain| (retain, true));
        let is_needed = region.flow(Down, seeds, |_, state| state);

        for release in region.points(Role::Release) {
            self.release_before[release] = is_needed[release] && is_pinned(release);
        }
        let stops = |&point: &Point| is_needed[point] && (effects[point].may_use || effects[point].stops_release);
        for point in region.points(Role::Between).filter(stops) {
            for &next in region.neighbors(point, Down).iter().filter(|&&next| step(next, below[next]) == Below::Nothing)
            {
                self.release_before[first_place(code, region, next)?] = true;
            }
        }
        Some(())
    }

    /// Whether the new calls hold a reference during each instruction. `None` unless that is the same on all paths to
    /// it, they alternate, and none is held at the end.
    fn coverage(&self) -> Option<Table<Point, bool>> {
        let region = self.region;
        let mut covered: Table<Point, Option<bool>> = Table::filled(region.len(), None);
        let mut pending: Vec<(Point, i8)> = region.points(Role::Retain).map(|retain| (retain, 0)).collect();
        while let Some((point, before)) = pending.pop() {
            let retained = before + i8::from(self.retain_before[point]);
            let held = retained - i8::from(self.release_before[point]);
            if retained > 1 || held < 0 {
                return None;
            }
            match covered[point].replace(held == 1) {
                None => pending.extend(region.neighbors(point, Down).iter().map(|&next| (next, held))),
                Some(earlier) if earlier != (held == 1) => return None,
                Some(_) => {}
            }
        }
        let mut result = Table::filled(region.len(), false);
        covered.iter().for_each(|(point, held)| result[point] = *held == Some(true));
        region.points(Role::Release).all(|release| !result[release]).then_some(result)
    }

    /// Whether the object is never needed after it may have been freed. A call that both gets an object and may release
    /// it keeps the object alive itself for as long as it needs it.
    fn is_safe(&self, covered: &Table<Point, bool>, history: &History) -> bool {
        let region = self.region;
        let at = |point: Point, risk: Risk| if self.release_before[point] { Risk::FreedEarly } else { risk };
        let seeds = region.points(Role::Retain).map(|retain| (retain, Risk::None));
        let risks = region.flow(Down, seeds, |point, risk| match at(point, risk) {
            Risk::None if self.effects[point].may_release && !covered[point] => Risk::FreedByOthers,
            risk => risk,
        });
        region.points(Role::Between).all(|point| match at(point, risks[point]) {
            Risk::None => true,
            Risk::FreedEarly if history.exposed.get(region.inst(point)) == Some(&true) => false,
            _ => !self.effects[point].may_use && !self.retain_before[point],
        })
    }
}

/// The first point from this one on before which a call can stand. A block with a `catchswitch` has none.
fn first_place(code: &Code, region: &Region, mut point: Point) -> Option<Point> {
    loop {
        let inst = region.inst(point);
        match code.body[inst].op {
            Op::CatchSwitch { .. } => return None,
            op if op == Op::Phi || op.is_pad() || code.is_debug_call(inst) => point = region.neighbors(point, Down)[0],
            _ => return Some(point),
        }
    }
}
