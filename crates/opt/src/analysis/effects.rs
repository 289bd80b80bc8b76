//! What an instruction does besides giving its value.

use irkit_ir::intrinsics::Traits;
use irkit_ir::{
    AttrKind, BinaryOp, Body, Call, Constant, Inst, Intrinsic, MemoryEffects, ModRef, Module, Op, TailKind, Value,
};

use super::KINDS;
use super::shapes::Shapes;

pub fn call_memory(module: &Module, call: &Call) -> MemoryEffects {
    let Some(callee) = module.callee(call.callee) else {
        return if call.site.bundles.is_empty() { call.site.attrs.function().memory() } else { MemoryEffects::ANY };
    };
    if matches!(callee.intrinsic, Some(Intrinsic::Assume | Intrinsic::ExperimentalNoaliasScopeDecl)) {
        return MemoryEffects::NONE;
    }
    if !call.site.bundles.is_empty() {
        return MemoryEffects::ANY;
    }
    let declared = callee.intrinsic.map_or_else(|| callee.attrs.function().memory(), |it| it.memory().effects());
    call.site.attrs.function().memory().intersection(declared)
}

fn call_promises(module: &Module, call: &Call, kind: AttrKind, traits: Traits) -> bool {
    module.call_has(call, kind) || module.intrinsic(call.callee).is_some_and(|it| it.traits().contains(traits))
}

pub fn never_unwinds(module: &Module, call: &Call) -> bool {
    call_promises(module, call, AttrKind::NoUnwind, Traits::NO_UNWIND)
}

pub fn will_return(module: &Module, call: &Call) -> bool {
    call_promises(module, call, AttrKind::WillReturn, Traits::WILL_RETURN)
}

/// Whether the call or its callee gives an argument this attribute.
pub fn argument_has(module: &Module, call: &Call, index: usize, kind: AttrKind) -> bool {
    call.site.attrs.param(index).has(kind)
        || module.callee(call.callee).is_some_and(|it| it.attrs.param(index).has(kind))
}

/// Whether the callee keeps no copy of a pointer argument.
pub fn forgets_argument(module: &Module, call: &Call, index: usize) -> bool {
    let forgets = |attrs: irkit_ir::AttrList| attrs.param(index).int(AttrKind::Captures) == Some(0);
    forgets(call.site.attrs)
        || call.site.attrs.param(index).has(AttrKind::ByVal)
        || module.callee(call.callee).is_some_and(|callee| {
            use Intrinsic::*;
            forgets(callee.attrs)
                || matches!(callee.intrinsic, Some(Memcpy | Memmove | Memset | LifetimeStart | LifetimeEnd))
        })
}

/// The bits of `captures` that say that the pointer can be used later, not only that its address was seen.
pub const CAPTURES_PROVENANCE: u64 = 0xcc;
/// `captures(address)`
pub const CAPTURES_ADDRESS: u64 = 0x33;

/// Whether a callee may keep a pointer argument, or return it, for memory to be reached through it later.
pub fn keeps_access(module: &Module, call: &Call, index: usize) -> bool {
    let drops = |attrs: irkit_ir::AttrList| {
        attrs.param(index).int(AttrKind::Captures).is_some_and(|it| it & CAPTURES_PROVENANCE == 0)
    };
    !(drops(call.site.attrs)
        || module.callee(call.callee).is_some_and(|it| drops(it.attrs))
        || forgets_argument(module, call, index))
}

/// What a call may do through one pointer argument, if `allowed` is what it may do through any.
pub fn argument_access(module: &Module, call: &Call, index: usize, allowed: ModRef) -> ModRef {
    let has = |kind| argument_has(module, call, index, kind);
    if has(AttrKind::ByVal) {
        ModRef::READ
    } else if has(AttrKind::ReadNone) {
        ModRef::empty()
    } else if has(AttrKind::ReadOnly) {
        allowed & ModRef::READ
    } else {
        allowed
    }
}

/// What an instruction may do to any memory. Volatile and atomic accesses count as doing everything.
#[inline]
pub fn touches(module: &Module, body: &Body, inst: Inst) -> ModRef {
    match body[inst].op {
        Op::Load(access) if access.is_plain() => ModRef::READ,
        Op::Store(access) if access.is_plain() => ModRef::WRITE,
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => body.call(inst).map_or(ModRef::all(), |call| {
            let copies = call.site.attrs.params().iter().any(|set| set.has(AttrKind::ByVal));
            let effects =
                if has_side_effects(module, call.callee) { MemoryEffects::ANY } else { call_memory(module, &call) };
            effects.anywhere() | if copies { ModRef::READ } else { ModRef::empty() }
        }),
        Op::Load(_) | Op::Store(_) | Op::Fence { .. } | Op::CmpXchg { .. } | Op::AtomicRmw(..) | Op::VaArg => {
            ModRef::all()
        }
        Op::CatchPad | Op::CatchRet | Op::CleanupPad | Op::CleanupRet => ModRef::all(),
        _ => ModRef::empty(),
    }
}

fn has_side_effects(module: &Module, callee: Value) -> bool {
    matches!(module.constants.pooled(callee), Some(Constant::InlineAsm(asm)) if asm.side_effects)
}

/// Whether execution is sure to go on after an instruction.
#[inline]
pub fn continues(module: &Module, body: &Body, inst: Inst) -> bool {
    match body[inst].op {
        Op::Store(access) => !access.volatile,
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
            body.call(inst).is_some_and(|call| never_unwinds(module, &call) && will_return(module, &call))
        }
        _ => true,
    }
}

/// Whether an instruction can go if its value is not used.
#[inline]
pub fn is_removable(module: &Module, body: &Body, inst: Inst) -> bool {
    match body[inst].op {
        Op::Phi | Op::Alloca(_) => true,
        Op::Load(access) => access.is_plain(),
        Op::Call(site) => match body.intrinsic(module, inst) {
            Some(Intrinsic::Assume | Intrinsic::ExperimentalNoaliasScopeDecl) => false,
            Some(Intrinsic::Stacksave) => true,
            _ => {
                site.tail != TailKind::MustTail
                    && !touches(module, body, inst).contains(ModRef::WRITE)
                    && continues(module, body, inst)
            }
        },
        op => op.is_pure(),
    }
}

/// Whether a call's result depends on its arguments alone.
pub fn is_pure_call(module: &Module, body: &Body, inst: Inst) -> bool {
    matches!(body[inst].op, Op::Call(site) if site.tail != TailKind::MustTail)
        && touches(module, body, inst).is_empty()
        && is_copyable(module, body, inst)
        && body.intrinsic(module, inst).is_none_or(|it| it.traits().contains(Traits::MAY_SPECULATE))
}

/// Whether an instruction may run where it would not have. Loads are not judged here.
pub fn is_speculatable(module: &Module, body: &Body, inst: Inst) -> bool {
    match body[inst].op {
        Op::Binary(op) if op.is_division() => body
            .number(body.input(inst, 1))
            .is_some_and(|divisor| divisor != 0 && (divisor != -1 || matches!(op, BinaryOp::UDiv | BinaryOp::URem))),
        Op::Call(_) => body.intrinsic(module, inst).is_some() && is_pure_call(module, body, inst),
        op => op.is_pure(),
    }
}

/// Whether an instruction may exist twice, on different paths.
pub fn is_copyable(module: &Module, body: &Body, inst: Inst) -> bool {
    match body[inst].op {
        Op::Call(site) => body.call(inst).is_some_and(|call| {
            let kinds = [AttrKind::NoDuplicate, AttrKind::Convergent, AttrKind::ReturnsTwice];
            body[inst].ty != irkit_ir::Type::TOKEN
                && site.tail != TailKind::MustTail
                && !kinds.into_iter().any(|kind| module.call_has(&call, kind))
        }),
        Op::Alloca(_) | Op::Invoke(_) | Op::CallBr(_) | Op::IndirectBr => false,
        op => !op.is_pad(),
    }
}

/// An assumption is a fact to use, and never an effect or a cost. It can always go.
pub fn is_assumption(module: &Module, body: &Body, inst: Inst) -> bool {
    body.intrinsic(module, inst) == Some(Intrinsic::Assume)
}

pub fn is_lifetime_marker(module: &Module, body: &Body, inst: Inst) -> bool {
    matches!(body.intrinsic(module, inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}

/// Whether a value is surely neither poison nor undef.
pub fn is_well_defined(module: &Module, attrs: irkit_ir::AttrList, body: &Body, value: Value, depth: u32) -> bool {
    use irkit_ir::CastOp::{FPToSI, FPToUI};
    let Some((inst, op)) = body.op_of(value) else {
        return match module.constants.pooled(value) {
            Some(Constant::Undef(_) | Constant::Poison(_) | Constant::Expr(_)) => false,
            Some(constant) => constant.operands().iter().all(|&part| is_well_defined(module, attrs, body, part, depth)),
            None => true,
        };
    };
    let is_total = match op {
        Op::Argument(number) => return attrs.param(number as usize).has(AttrKind::NoUndef),
        Op::Freeze | Op::Alloca(_) => return true,
        Op::Load(_) => return body.attachment(inst, KINDS.noundef).is_some(),
        Op::Call(site) | Op::Invoke(site) => return site.attrs.result().has(AttrKind::NoUndef),
        Op::Binary(op) if op.is_shift() => {
            let bits = body[inst].ty.scalar().int_bits().unwrap_or(0);
            body.number(body.input(inst, 1)).is_some_and(|amount| (0..bits.into()).contains(&amount))
        }
        Op::Cast(op) => !matches!(op, FPToSI | FPToUI),
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select => true,
        _ => false,
    };
    is_total
        && depth > 0
        && body[inst].flags.is_empty()
        && body.operands(inst).iter().all(|&part| is_well_defined(module, attrs, body, body.resolve(part), depth - 1))
}
