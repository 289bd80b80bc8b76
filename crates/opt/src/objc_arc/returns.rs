//! Passing the result of a call on to the caller without taking and giving up a reference to it.
//!
//! ```text
//! %x = tail call ptr @f()
//! retain(%x)                        %x = tail call ptr @f()
//! autoreleaseReturnValue(%x)   =>   ret ptr %x
//! ret ptr %x
//! ```

use irkit_ir::{Inst, Op, TailKind, Type};

use super::code::Code;
use super::runtime::Kind;

pub fn pass_results_through(code: &mut Code) {
    for inst in code.insts() {
        if let (Op::Ret, &[value]) = (code.body[inst].op, code.body.operands(inst))
            && code.body.type_of(value) == Type::PTR
            && pass_through(code, inst).is_some()
        {
            code.context.count("results passed through", 1);
        }
    }
}

fn pass_through(code: &mut Code, ret: Inst) -> Option<()> {
    let root = code.root(code.operand(ret, 0));
    let (definition, object) = (root.as_inst(), code.origins(root));
    let autorelease = code.sole_dependence(ret, |inst| Some(inst) == definition || code.may_use(inst, &object))?;
    let is_removable = |call: Inst| code.object(call) == root && code.tail_of(call) != TailKind::MustTail;
    if !code.kind(autorelease).is_autorelease() || !is_removable(autorelease) {
        return None;
    }
    let last_change = |code: &Code, start: Inst| {
        code.sole_dependence(start, |inst| Some(inst) == definition || code.may_change_count(inst, &object))
    };
    let retain = last_change(code, autorelease)?;
    let is_attached = Some(retain) == definition && code.attached_kind(retain) == Some(Kind::RetainResult);
    if !(is_attached || code.kind(retain).is_retain() && is_removable(retain)) {
        return None;
    }
    if code.rules.forms_return_calls && code.kind(autorelease) == Kind::Autorelease {
        code.set_kind(autorelease, Kind::AutoreleaseResult);
    }

    let call = if is_attached { retain } else { last_change(code, retain).filter(|&call| Some(call) == definition)? };
    // Without a tail call the callee's autorelease would not find the caller's retain, and the object would linger.
    let hands_over =
        (is_attached || code.kind(retain) == Kind::RetainResult) && code.kind(autorelease) == Kind::AutoreleaseResult;
    let lingers = code.rules.passes_only_tail_results && hands_over && code.tail_of(call) != TailKind::Tail;
    let is_plain_call = matches!(code.body[call].op, Op::Call(_)) && !code.kind(call).is_runtime_call();
    if lingers || !is_plain_call || !is_attached && code.attached_kind(call).is_some() {
        return None;
    }
    if is_attached {
        let keepers: Vec<Inst> = code.users(call)?.filter(|&user| code.kind(user) == Kind::KeepValue).collect();
        keepers.into_iter().for_each(|keeper| code.remove(keeper));
        code.detach_runtime_call(call);
    } else {
        code.erase(retain);
    }
    code.erase(autorelease);
    Some(())
}
