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
use irkit_ir::{Inst, Op, Symbol, TailKind};
use rustc_hash::FxHashSet;

use self::nesting::Nested;
use self::placement::Placement;
use self::region::{Region, Role};
use self::walk::Walker;
use super::MAX_OBJECTS;
use super::code::Code;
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
    let mut history = History { exposed: Table::default(), first_new: Inst::new(code.body.inst_bound()) };
    for retain in retains {
        // It may have gone with an earlier one.
        if code.kind(retain) == Kind::Inert {
            continue;
        }
        walker.budget.renew();
        let Some(region) = Region::find(code, &mut walker, retain) else { continue };
        let is_copy = code.kind(retain) == Kind::RetainBlock;
        if code.is_immortal(code.object(retain)) || nested.is_redundant(code, &mut walker, &region) {
            rewrite(code, &region, &Placement::default(), &mut history);
        } else if let Some(placement) = placement::find(code, &region, &history) {
            if is_copy && !placement.retains.is_empty() {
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
    first_new: Inst,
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
    placement.exposed.iter().for_each(|&inst| *history.exposed.entry(inst) = true);
    releases.into_iter().chain(region.insts(Role::Retain)).for_each(|call| code.erase(call));
    code.context.count(if placement.retains.is_empty() { "pairs removed" } else { "pairs placed anew" }, 1);
}
