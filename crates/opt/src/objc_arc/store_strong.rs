//! Recognizing an assignment to a strong variable.
//!
//! ```text
//! retain(%new)
//! %old = load ptr, ptr %p
//! store ptr %new, ptr %p     =>   storeStrong(%p, %new)
//! release(%old)
//! ```
//!
//! All four must be in one block, and the call takes the place of the store.

use irkit_ir::{Inst, Op, TailKind};

use super::alias::Alias;
use super::code::Code;
use super::runtime::Kind;

pub fn form(code: &mut Code, release: Inst, tail: TailKind) -> Option<()> {
    let load = code.object(release).as_inst()?;
    let is_plain_load = matches!(code.body[load].op, Op::Load(access) if access.is_plain());
    if !is_plain_load || code.body.block_of(load) != code.body.block_of(release) {
        return None;
    }
    let address = code.operand(load, 0);
    let store = find_store(code, load, release)?;
    let new = code.root(code.operand(store, 0));
    let object = code.origins(new);
    let stops = |&inst: &Inst| code.kind(inst) == Kind::Retain || inst != release && code.may_release(inst, &object);
    let retain = code.before(store).find(stops)?;
    if code.kind(retain) != Kind::Retain || code.object(retain) != new {
        return None;
    }
    code.insert_call(store, Kind::StoreStrong, &[address, new], tail);
    code.remove(store);
    code.remove(release);
    code.erase(retain);
    if code.is_unused(load) {
        code.remove(load);
    }
    code.context.count("strong stores formed", 1);
    Some(())
}

/// The store that overwrites what a load got, if the release of that can move to it.
fn find_store(code: &Code, load: Inst, release: Inst) -> Option<Inst> {
    let address = code.operand(load, 0);
    let overlap = |inst: Inst| match code.body[inst].op {
        Op::Store(access) if access.is_plain() => code.alias(code.operand(inst, 1), address),
        _ if inst != release && code.may_write_memory(inst) => Alias::May,
        _ => Alias::No,
    };
    let store = code.after(load).find(|&inst| overlap(inst) != Alias::No)?;
    if overlap(store) != Alias::Must || code.body.type_of(code.operand(store, 0)) != code.body[load].ty {
        return None;
    }
    // The old value may be all that keeps other objects alive, so its release passes no use of any.
    let is_before = code.after(load).take_while(|&inst| inst != store).any(|inst| inst == release);
    (is_before || code.after(store).find(|&inst| code.kind(inst) != Kind::Inert) == Some(release)).then_some(store)
}
