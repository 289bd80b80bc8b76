//! Weak variables: forwarding what was stored or loaded to later loads, and removing variables that nobody reads.

use irkit_ir::{AttrList, Inst, Op, TailKind, Value};

use super::alias::Alias;
use super::code::Code;
use super::runtime::Kind;

pub fn forward_loads(code: &mut Code) {
    for load in code.insts() {
        let kind = code.kind(load);
        if !matches!(kind, Kind::LoadWeak | Kind::LoadWeakRetained) || code.tail_of(load) == TailKind::MustTail {
            continue;
        }
        if kind == Kind::LoadWeak && code.is_unused(load) {
            code.remove(load);
        } else if let Some(value) = known_content(code, load) {
            if kind == Kind::LoadWeakRetained {
                let retain = code.insert_call(load, Kind::Retain, &[value], TailKind::Tail);
                code.edit_site(retain, |site| site.attrs = AttrList::EMPTY);
            }
            code.replace(load, value);
            code.context.count("weak loads forwarded", 1);
        }
    }
}

/// Only the runtime writes a weak variable, and it clears one only when something is released.
fn known_content(code: &Code, load: Inst) -> Option<Value> {
    for earlier in code.before(load) {
        let content = match code.kind(earlier) {
            Kind::LoadWeak | Kind::LoadWeakRetained => earlier.into(),
            Kind::StoreWeak | Kind::InitWeak => code.operand(earlier, 2),
            Kind::Inert | Kind::Use | Kind::Lock | Kind::KeepAlive | Kind::KeepValue | Kind::PoolPush => continue,
            _ => return None,
        };
        match code.alias(code.argument(load), code.argument(earlier)) {
            Alias::Must => return Some(content).filter(|&content| code.body.type_of(content).is_pointer()),
            Alias::May => return None,
            Alias::No => {}
        }
    }
    None
}

pub fn remove_unread_variables(code: &mut Code) {
    for destroy in code.insts() {
        if code.kind(destroy) != Kind::DestroyWeak {
            continue;
        }
        let address = code.argument(destroy);
        let Some(variable) = address.as_inst().filter(|&inst| matches!(code.body[inst].op, Op::Alloca(_))) else {
            continue;
        };
        let only_writes = |user: &Inst| match code.kind(*user) {
            Kind::InitWeak | Kind::StoreWeak => code.operand(*user, 2) != address,
            kind => kind == Kind::DestroyWeak,
        };
        let Some(writes) = code.users(variable).map(Vec::from_iter).filter(|users| users.iter().all(only_writes))
        else {
            continue;
        };
        for write in writes {
            match code.kind(write) {
                Kind::DestroyWeak => code.remove(write),
                _ => code.replace(write, code.operand(write, 2)),
            }
        }
        code.remove(variable);
        code.context.count("unread weak variables removed", 1);
    }
}
