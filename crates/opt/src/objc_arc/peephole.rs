//! What can be done to each runtime call by looking at it and its neighbors.

use irkit_ir::{Inst, Op, TailKind, Type, Value};
use smallvec::SmallVec;

use super::code::Code;
use super::runtime::Kind;

/// The most phis or casts that a value is followed through.
const MAX_FOLLOWED: usize = 64;

pub fn simplify_calls(code: &mut Code) {
    for inst in code.insts() {
        if code.kind(inst).is_runtime_call() && code.tail_of(inst) != TailKind::MustTail {
            simplify(code, inst);
        }
    }
}

fn simplify(code: &mut Code, call: Inst) {
    let kind = code.kind(call);
    if kind == Kind::Cast || kind.only_counts() && is_uncounted(code, code.argument(call)) {
        code.context.count("calls that do nothing removed", 1);
        let (argument, is_inert) = (code.argument(call), kind != Kind::Cast && !code.is_null(code.object(call)));
        return if is_inert { code.replace(call, argument) } else { code.erase(call) };
    }
    match kind {
        Kind::LoadWeak | Kind::LoadWeakRetained | Kind::StoreWeak | Kind::InitWeak | Kind::DestroyWeak => {
            return trap_on_null_address(code, call, 1);
        }
        Kind::CopyWeak | Kind::MoveWeak => return trap_on_null_address(code, call, 2),
        Kind::AutoreleaseResult if cancel_inlined_return(code, call) => return,
        Kind::AutoreleaseResult if !may_be_handed_back(code, code.object(call)) => {
            code.set_kind(call, Kind::Autorelease)
        }
        Kind::RetainResult if !follows_its_call(code, call) => code.set_kind(call, Kind::Retain),
        Kind::Retain if code.rules.forms_return_calls => take_over_result(code, call),
        _ => {}
    }
    let mut call = call;
    if code.kind(call).is_autorelease() && code.is_unused(call) && has_no_other_use(code, code.argument(call)) {
        let release = code.insert_release(call, code.argument(call), Some(code.new_imprecise_mark()), TailKind::None);
        code.erase(std::mem::replace(&mut call, release));
        code.context.count("autoreleases turned into releases", 1);
    }
    set_marks(code, call);
    move_to_non_null_inputs(code, call);
}

/// Whether a pointer is null, or a global that the front end has marked as never counted, on every path.
fn is_uncounted(code: &Code, pointer: Value) -> bool {
    let (mut seen, mut next): (SmallVec<[Value; 4]>, _) = ([code.root(pointer)][..].into(), 0);
    while let Some(&value) = seen.get(next) {
        next += 1;
        let variable = code.module.constants.as_global(value).and_then(|id| code.module[id].as_variable());
        if code.is_null(value) || variable.is_some_and(|variable| variable.attrs.string("objc_arc_inert").is_some()) {
            continue;
        }
        let Some(phi) = code.as_phi(value) else { return false };
        for input in code.body.incoming(phi).map(|(input, _)| code.root(input)) {
            if seen.len() == MAX_FOLLOWED {
                return false;
            } else if !seen.contains(&input) {
                seen.push(input);
            }
        }
    }
    true
}

/// A weak variable at null is undefined behavior, which a store says without changing the control-flow graph.
fn trap_on_null_address(code: &mut Code, call: Inst, addresses: usize) {
    if (1..=addresses).any(|index| code.is_null(code.operand(call, index))) {
        let constants = &code.module.constants;
        let (value, address, result) = match code.rules.traps_through_poison {
            true => (Value::TRUE, constants.poison(Type::PTR), constants.poison(Type::PTR)),
            false => (constants.undef(Type::PTR), Value::NULL, constants.undef(Type::PTR)),
        };
        code.insert_store(call, value, address);
        code.replace(call, result);
    }
}

/// Inlining leaves a callee's autorelease of its result next to the caller's retain or claim of it.
fn cancel_inlined_return(code: &mut Code, autorelease: Inst) -> bool {
    let is_opaque = |inst: Inst| code.body.call(inst).is_some() && !code.callee_name(inst).starts_with(b"llvm.");
    let next = code.after(autorelease).find(|&inst| code.kind(inst).is_runtime_call() || is_opaque(inst));
    let Some(taker) = next.filter(|&next| code.kind(next).takes_result() && code.tail_of(next) != TailKind::MustTail)
    else {
        return false;
    };
    let is_claim = code.kind(taker) == Kind::ClaimResult;
    if is_claim && !code.rules.cancels_claims {
        return false;
    }
    let (given, taken) = (code.object(autorelease), code.object(taker));
    if given != taken && !code.twin_phis(taken).into_iter().any(|twin| given == twin.into()) {
        return false;
    }
    code.erase(autorelease);
    let release = is_claim.then(|| code.insert_release(taker, code.argument(taker), None, TailKind::Tail));
    code.erase(taker);
    release.inspect(|&release| simplify(code, release));
    code.context.count("inlined returns cancelled", 1);
    true
}

/// Whether a root, a twin of it or a cast of either is returned or taken over as a result.
fn may_be_handed_back(code: &Code, root: Value) -> bool {
    let Some(inst) = root.as_inst().filter(|&inst| code.attached_kind(inst).is_none()) else { return true };
    let mut pending = code.twin_phis(root);
    pending.push(inst);
    for _ in 0..MAX_FOLLOWED {
        let Some(next) = pending.pop() else { return false };
        let Some(users) = code.users(next) else { break };
        for user in users {
            if code.body[user].op == Op::Ret || code.kind(user) == Kind::RetainResult {
                return true;
            }
            pending.extend(code.cast_source(user.into()).map(|_| user));
        }
    }
    true
}

/// Where an `invoke` is one of several ways into a block, code generation can still put the two side by side.
fn follows_its_call(code: &Code, retain: Inst) -> bool {
    let leads_here = |invoke: Inst| {
        code.body.call(invoke).and_then(|call| call.targets.first()) == Some(&code.block_of(retain).into())
            && code.before(retain).all(|inst| code.cast_source(inst.into()).is_some())
    };
    code.adjacent_producer(retain).is_some() || code.object(retain).as_inst().is_some_and(leads_here)
}

/// Lets a retain that directly follows the call that made its object skip the autorelease pool.
pub fn take_over_result(code: &mut Code, retain: Inst) {
    let is_fresh =
        |producer: Inst| code.block_of(producer) == code.block_of(retain) && code.attached_kind(producer).is_none();
    if code.adjacent_producer(retain).is_some_and(is_fresh) {
        code.set_kind(retain, Kind::RetainResult);
        code.context.count("retains that take over a result", 1);
    }
}

/// Whether nothing but counting is ever done with the reference that an autorelease gets.
fn has_no_other_use(code: &Code, mut pointer: Value) -> bool {
    for _ in 0..MAX_FOLLOWED {
        let Some(inst) = pointer.as_inst() else { break };
        let source = code.cast_source(pointer).or_else(|| code.kind(inst).forwards().then(|| code.argument(inst)));
        match source {
            Some(source) if code.facts[inst].use_count == 1 => pointer = source,
            _ => {
                let only_counts = |user: Inst| code.is_unused(user) && code.root(user.into()) == pointer;
                let is_alone = code.facts[inst].use_count == 1;
                return code.is_own_origin(pointer)
                    && (is_alone || code.users(inst).is_some_and(|mut users| users.all(only_counts)));
            }
        }
    }
    false
}

fn set_marks(code: &mut Code, call: Inst) {
    let kind = code.kind(call);
    // As a tail call, the runtime would take an autorelease for that of a result.
    if kind == Kind::Autorelease && !code.rules.forms_return_calls {
        code.set_tail(call, TailKind::None);
    } else if kind.is_retain() || kind.is_autorelease() || kind == Kind::ClaimResult {
        code.set_tail(call, TailKind::Tail);
    }
    if kind.forwards() && !kind.is_fused() || kind == Kind::Release || kind.is_pool_boundary() {
        code.set_nounwind(call);
    }
}

/// Moves a release or autorelease of a phi that may be null to the predecessors in which it is not.
fn move_to_non_null_inputs(code: &mut Code, call: Inst) {
    let kind = code.kind(call);
    let is_pinned = !code.rules.splits_precise_releases && code.imprecise_mark(call).is_none();
    if kind != Kind::Autorelease && (kind != Kind::Release || is_pinned) {
        return;
    }
    let (mut pending, mut steps) = (vec![call], 0..MAX_FOLLOWED);
    while let Some(call) = pending.pop().filter(|_| steps.next().is_some()) {
        let Some(phi) = code.as_phi(code.object(call)) else { continue };
        let all = code.body.incoming(phi).map(|(input, from)| (code.body.resolve(input), from));
        let inputs: Vec<_> = all.clone().filter(|input| !code.is_null(code.root(input.0))).collect();
        let ends_in_jump = |from| code.body.terminator(from).is_some_and(|last| code.body[last].op == Op::Br);
        let leaves_funclet = |from| code.body.terminator(from).is_some_and(|last| code.body[last].op == Op::CleanupRet);
        if inputs.len() == all.count() || !inputs.iter().all(|input| ends_in_jump(input.1) || leaves_funclet(input.1)) {
            continue;
        }
        let object = code.origins(phi.into());
        let holds_back =
            |inst| if kind == Kind::Release { code.may_use(inst, &object) } else { code.kind(inst).is_pool_boundary() };
        if code.sole_dependence(call, |inst| inst == phi || holds_back(inst)) != Some(phi) {
            continue;
        }
        let Op::Call(site) = code.body[call].op else { continue };
        for (input, from) in inputs {
            let end = code.body.terminator(from).expect("a predecessor has a terminator");
            let copy = code.insert_call_of(end, code.operand(call, 0), &[input], (*site).clone());
            code.body.copy_attachments(call, copy);
            code.body[copy].location = code.body[call].location;
            pending.push(copy);
        }
        code.erase(call);
        code.context.count("calls moved off paths where the object is null", 1);
    }
}
