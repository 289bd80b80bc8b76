//! Pairing retains with releases, and then removing the pair or narrowing it to where it is needed.
//!
//! Retains are taken from the bottom of the function up, so an inner pair is gone before the one around it is looked
//! at. For each, [`region`] finds the releases and other retains that belong with it, [`nesting`] asks whether another
//! reference makes them redundant, and [`placement`] finds and checks new places for them. Each pair is rewritten
//! before the next is analyzed, so no decision rests on a call that another has moved.
//!
//! Only the instructions between a retain and its releases are visited, within a [`Budget`](walk::Budget), and nothing
//! is kept for each block and object.

mod nesting;
mod placement;
mod region;
mod walk;

use irkit_ir::entity::Table;
use irkit_ir::{Inst, Op, Symbol, TailKind, Value};
use rustc_hash::FxHashSet;

use self::nesting::Nested;
use self::placement::Placement;
use self::region::{Region, Role};
use self::walk::Walker;
use super::MAX_OBJECTS;
use super::code::Code;
use super::rules::Precise;
use super::runtime::Kind;

/// The most values that a block is followed through to see whether it escapes.
const MAX_FOLLOWED: usize = 64;

pub fn optimize(code: &mut Code) {
    let is_candidate = |&inst: &Inst| match code.kind(inst) {
        Kind::RetainBlock => code.rules.pairs_block_copies && is_needless_copy(code, inst),
        kind => kind == Kind::Retain,
    };
    let bottom_up = code.cfg.reverse_postorder().iter().rev().flat_map(|&block| code.body.insts_reversed(block));
    let retains: Vec<Inst> = bottom_up.filter(is_candidate).collect();
    if retains.is_empty() || counts_too_many_objects(code) {
        return;
    }
    let (mut walker, nested) = (Walker::new(code), Nested::new(code));
    let mut history = History {
        first_new: Inst::new(code.body.inst_bound()),
        exposed: Table::default(),
        lost_retain: FxHashSet::default(),
        after_nested: FxHashSet::default(),
    };
    for retain in retains {
        // It may have gone with an earlier one.
        if code.kind(retain) == Kind::Inert {
            continue;
        }
        walker.budget.renew();
        let Some(region) = Region::find(code, &mut walker, retain) else { continue };
        let is_copy = code.kind(retain) == Kind::RetainBlock;
        let retains_original = |inst: Inst| code.kind(inst) == Kind::Retain && code.object(inst) == code.object(retain);
        let is_nested_copy =
            is_copy && code.rules.trusts_callees && code.before(retain).next().is_some_and(retains_original);
        if code.is_immortal(code.object(retain))
            || is_nested_copy
            || nested.is_redundant(code, &mut walker, &region, &history)
        {
            note_uses_after(code, &region, &mut history);
            rewrite(code, &region, &Placement::default(), &mut history);
        } else if let Some(placement) = placement::find(code, &region, &history) {
            let enclosed_one =
                || region.insts(Role::Between).any(|inst| history.after_nested.contains(&(inst, region.root)));
            // One that is only there for a retain, and has nowhere to go, is left as it was written.
            let is_in_place = region.insts(Role::Between).any(|inst| code.kind(inst).is_retain())
                && code.rules.precise == Precise::Removable
                && placement.retains.iter().copied().eq(code.body.next(retain))
                && placement.releases.iter().copied().eq(region.insts(Role::Release));
            if !placement.retains.is_empty() && (is_copy || is_in_place || enclosed_one()) {
                continue;
            }
            rewrite(code, &region, &placement, &mut history);
        }
    }
}

/// What earlier rewrites have done that later ones must respect.
pub struct History {
    /// Uses that lost the cover of their own pair because nothing could release the object before them. No release may
    /// now move above one.
    exposed: Table<Inst, bool>,
    /// The instructions before which a retain of a root stood that is gone. It still shows that the object was alive.
    lost_retain: FxHashSet<(Inst, Value)>,
    /// The uses of a root that follow a nested pair which is gone. The pair around one stays where it is, as in LLVM.
    after_nested: FxHashSet<(Inst, Value)>,
    first_new: Inst,
}

fn note_uses_after(code: &Code, region: &Region, history: &mut History) {
    for release in region.insts(Role::Release) {
        let next = code.after(release).take(MAX_FOLLOWED).find(|&inst| code.uses_directly(inst, region.root));
        history
            .after_nested
            .extend(next.filter(|&next| code.kind(next) != Kind::Release).map(|next| (next, region.root)));
    }
}

fn counts_too_many_objects(code: &Code) -> bool {
    code.context.settings.knob(&MAX_OBJECTS).is_some_and(|limit| {
        let calls =
            code.body.all_insts().filter(|&inst| code.kind(inst).is_retain() || code.kind(inst) == Kind::Release);
        calls.map(|call| code.object(call)).collect::<FxHashSet<_>>().len() as u64 > limit
    })
}

/// Whether a block is only copied in case it escapes, and is only called, read and passed to calls.
fn is_needless_copy(code: &Code, copy: Inst) -> bool {
    if code.body.attachment(copy, Symbol::new("clang.arc.copy_on_escape")).is_none() {
        return false;
    }
    let (mut names, mut next) = (vec![copy], 0);
    while let Some(&name) = names.get(next) {
        next += 1;
        let Some(users) = code.users(name).filter(|_| next < MAX_FOLLOWED) else { return false };
        for user in users {
            match (code.kind(user), code.body[user].op) {
                (Kind::Release | Kind::KeepAlive, _) | (_, Op::Load(_)) => {}
                (kind, _) if kind.is_runtime_call() => return false,
                (_, Op::Call(_) | Op::Invoke(_)) if code.root(user.into()) == user.into() => {}
                (_, Op::Store(_)) if code.operand(user, 0) != name.into() => {}
                _ if code.base(user.into()) == copy.into() => names.push(user),
                _ => return false,
            }
        }
    }
    true
}

fn rewrite(code: &mut Code, region: &Region, placement: &Placement, history: &mut History) {
    let releases: Vec<Inst> = region.insts(Role::Release).collect();
    let mark = code.imprecise_mark(releases[0]).filter(|_| region.is_imprecise);
    let is_tail = releases.iter().all(|&release| code.tail_of(release) == TailKind::Tail);
    for &before in &placement.retains {
        code.insert_call(before, Kind::Retain, &[region.root], TailKind::Tail);
    }
    for &place in &placement.releases {
        // Releases that meet at one place stand in the order in which they got there.
        let has_arrived = |inst: Inst| inst >= history.first_new && code.kind(inst) == Kind::Release;
        let before = [place].into_iter().chain(code.after(place)).find(|&inst| !has_arrived(inst));
        let before = before.filter(|_| mark.is_some()).unwrap_or(place);
        code.insert_release(before, region.root, mark, if is_tail { TailKind::Tail } else { TailKind::None });
    }
    for retain in region.insts(Role::Retain) {
        let next = code.after(retain).take(MAX_FOLLOWED).find(|inst| !releases.contains(inst));
        history.lost_retain.extend(next.map(|next| (next, region.root)));
    }
    placement.exposed.iter().for_each(|&inst| *history.exposed.entry(inst) = true);
    releases.into_iter().chain(region.insts(Role::Retain)).for_each(|call| code.erase(call));
    code.context.count(if placement.retains.is_empty() { "pairs removed" } else { "pairs placed anew" }, 1);
}
