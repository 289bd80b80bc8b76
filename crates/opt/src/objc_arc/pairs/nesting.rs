//! Whether a pair lies within another reference to its object, which makes it redundant whatever happens between its
//! retain and its release.
//!
//! There are two arguments. The *neighbor* rule is LLVM's: it looks for another retain just before the pair and another
//! release after it, as the era's [`Nesting`] says. It is wrong where that other reference has been handed to a
//! variable, so there it is only believed if the second agrees. The *ownership* rule counts references, and is all that
//! the aggressive rules ask for.

use irkit_ir::{CastOp, Inst, Op, Value};
use rustc_hash::FxHashSet;

use super::super::code::Code;
use super::super::effects::MEMORY_INTRINSICS;
use super::super::rules::Nesting;
use super::super::runtime::Kind;
use super::History;
use super::region::{Region, Role};
use super::walk::{Direction, Walker};

/// The most references that a count of ownership follows, which ends it in a loop that keeps giving them up.
const MAX_COUNT: u32 = 16;

pub struct Nested {
    /// The roots that some instruction may hand a reference of to another owner.
    handed_over: FxHashSet<Value>,
}

/// What the neighbor rule finds on one side of a pair.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Neighbor {
    None,
    /// On every path that does not go back around a loop.
    IgnoringLoops,
    Always,
}

/// The operands whose references an instruction may put in memory or under another name.
fn handed_operands<'a>(code: &'a Code, inst: Inst) -> impl Iterator<Item = Value> + 'a {
    let operands = code.body.operands(inst);
    let handed = match code.body[inst].op {
        Op::Store(_) | Op::Cast(CastOp::PtrToInt | CastOp::AddrSpaceCast) | Op::Freeze => &operands[..1],
        Op::Phi | Op::Select | Op::InsertValue | Op::InsertElement => operands,
        Op::AtomicRmw(..) | Op::CmpXchg { .. } => &operands[1..],
        _ => &[],
    };
    handed.iter().filter(|&&value| code.body.type_of(value).is_pointer()).map(|&value| code.root(value))
}

fn takes_reference(code: &Code, inst: Inst, root: Value) -> bool {
    code.kind(inst).is_retain() && code.object(inst) == root
        || root == inst.into() && code.attached_kind(inst) == Some(Kind::RetainResult)
}

fn gives_up_reference(code: &Code, inst: Inst, root: Value) -> bool {
    (code.kind(inst) == Kind::Release || code.kind(inst).is_autorelease()) && code.object(inst) == root
}

fn may_consume(code: &Code, inst: Inst, root: Value) -> bool {
    code.kind(inst) == Kind::CallWithObjects && code.uses_directly(inst, root) || gives_up_reference(code, inst, root)
}

impl Nested {
    pub fn new(code: &Code) -> Nested {
        Nested { handed_over: code.body.all_insts().flat_map(|inst| handed_operands(code, inst)).collect() }
    }

    pub fn is_redundant(&self, code: &Code, walker: &mut Walker, region: &Region, history: &History) -> bool {
        let is_handed_over = self.handed_over.contains(&region.root);
        let mut above = neighbor(code, walker, region, history, Direction::Up);
        let may_lose_it = |inst| {
            code.kind(inst) == Kind::PoolPop || !code.rules.trusts_callees && may_consume(code, inst, region.root)
        };
        // A retain before the pair is no proof alone, if the pair's own code may give that reference away.
        if code.rules.nesting == Nesting::EitherSide
            && above == Neighbor::Always
            && region.insts(Role::Between).any(may_lose_it)
            && owns_two(code, walker, region, Direction::Down, false).is_none()
        {
            above = Neighbor::None;
        }
        let mut below = || neighbor(code, walker, region, history, Direction::Down);
        let found = match code.rules.nesting {
            Nesting::EitherSide if above == Neighbor::Always => above,
            Nesting::BothSides if above == Neighbor::None => above,
            Nesting::EitherSide => Some(below()).filter(|&below| below > above).unwrap_or(above),
            Nesting::BothSides => Some(below()).filter(|&below| below < above).unwrap_or(above),
        };
        found == Neighbor::Always && !is_handed_over
            || (found != Neighbor::None || code.rules.trusts_ownership)
                && owns_two(code, walker, region, Direction::Up, is_handed_over).is_some()
                && owns_two(code, walker, region, Direction::Down, false).is_some()
    }
}

fn neighbor(code: &Code, walker: &mut Walker, region: &Region, history: &History, direction: Direction) -> Neighbor {
    let (root, object, is_up) = (region.root, &region.object, direction == Direction::Up);
    let forgets = is_up || code.rules.nesting == Nesting::EitherSide;
    let mut found = Neighbor::Always;
    let mut pending: Vec<Inst> = region.insts(if is_up { Role::Retain } else { Role::Release }).collect();
    walker.start_search();
    while let Some(inst) = pending.pop() {
        let Some(mut neighbors) = walker.neighbors(code, inst, direction) else { return Neighbor::None };
        if (if is_up { code.body.previous(inst) } else { code.body.next(inst) }).is_none() {
            let (rank, all) = (|inst: Inst| code.cfg.rank(code.block_of(inst)), neighbors.len());
            neighbors.retain(|next| if is_up { rank(*next) < rank(inst) } else { rank(*next) > rank(inst) });
            match neighbors.len() {
                0 => return Neighbor::None,
                forward if forward < all => found = Neighbor::IgnoringLoops,
                _ => {}
            }
        }
        for next in neighbors {
            let is_release = code.kind(next) == Kind::Release && code.object(next) == root;
            let was_retained = !is_up && code.rules.trusts_callees && history.lost_retain.contains(&(next, root));
            let counts_retains = is_up || !forgets || code.rules.trusts_callees;
            if counts_retains && takes_reference(code, next, root) || !is_up && is_release || was_retained {
                continue;
            }
            let disturbs = || match code.rules.retains_disturb {
                _ if code.rules.memory_intrinsics_disturb && code.is_intrinsic_among(next, MEMORY_INTRINSICS) => true,
                true => code.may_change_count(next, object),
                false => code.may_release(next, object),
            };
            if root == next.into() || code.kind(next) == Kind::PoolPop || forgets && disturbs() {
                return Neighbor::None;
            }
            if walker.mark_of(next).is_none() {
                walker.set_mark(next, 0);
                pending.push(next);
            }
        }
    }
    found
}

/// Succeeds if the function owns two references to the object throughout the region: the pair's, and one more.
///
/// Going up, every path must have taken two more references than it gave up or handed over. Going down, every path must
/// give up two more than it takes, which shows that no callee has consumed the second. A walk carries how many it has
/// yet to find. One that has found them all ends, unless `to_the_end` has it look for an earlier hand-over, since the
/// retain for a store may come after it.
fn owns_two(code: &Code, walker: &mut Walker, region: &Region, direction: Direction, to_the_end: bool) -> Option<()> {
    let (root, is_up) = (region.root, direction == Direction::Up);
    let last = if is_up { Role::Retain } else { Role::Release };
    let mut pending: Vec<(Inst, u32)> =
        region.insts(last).chain(region.insts(Role::Between)).map(|it| (it, 2)).collect();
    walker.start_search();
    while let Some((inst, missing)) = pending.pop() {
        if walker.mark_of(inst).is_some_and(|earlier| earlier >= missing) {
            continue;
        }
        walker.set_mark(inst, missing);
        let (takes, gives) = (takes_reference(code, inst, root), gives_up_reference(code, inst, root));
        let (found, lost) = match is_up {
            true => (takes, gives || handed_operands(code, inst).any(|handed| handed == root)),
            false => (gives, takes),
        };
        let missing = (missing + u32::from(lost)).saturating_sub(found.into());
        let is_start = root == inst.into() || is_up && code.body.first(code.body.entry()) == Some(inst);
        if missing == 0 && (is_start || !to_the_end) {
            continue;
        }
        if is_start || missing > MAX_COUNT {
            return None;
        }
        pending.extend(walker.neighbors(code, inst, direction)?.into_iter().map(|next| (next, missing)));
    }
    Some(())
}
