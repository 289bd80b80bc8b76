//! Which calls can be inlined, and which are worth it.

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrSet, Block, Body, CastOp, GlobalId, Inst, Intrinsic, Module, Op, TailKind, Type, Value};
use smallvec::SmallVec;

use super::inheritance::{are_compatible, is_instrumented, may_mix};
use crate::analysis::address::{Address, as_gep};
use crate::analysis::shapes::{Shapes, taken_target};
use crate::analysis::{fold, has_funclets, is_interposable, is_pad};
use crate::{Context, Knob};

pub static THRESHOLD: Knob = Knob { name: "inline-threshold", summary: "The cost up to which a call is inlined" };

const INSTRUCTION: i64 = 5;
const CALL: i64 = 25;
/// For the only call of a local function, whose body then goes.
const ONLY_CALL_THRESHOLD: i64 = 15_000;
/// Code is simplified again for each call that it is inlined through. This bounds its cost times their number.
const MAX_REWORK: i64 = 150_000;
const HINT_THRESHOLD: i64 = 325;
const COLD_THRESHOLD: i64 = 45;
/// A callee that costs more than this is not searched for what its arguments would save.
const MAX_ESTIMATED: i64 = 3_000;
/// A callee with more bytes of stack slots than this would burden the paths that do not call it.
const MAX_FRAME: u64 = 4096;
/// The bytes of stack that a caller takes on with all its callees, and that one takes on which may call itself.
const MAX_TAKEN: u64 = 8192;
const MAX_TAKEN_IN_CYCLE: u64 = 1024;
/// A callee's frame up to this size is about what the call itself would have taken.
const SMALL_FRAME: u64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Appetite {
    /// Only `alwaysinline` functions.
    OnlyRequired,
    UpTo(i64),
}

#[derive(Clone, Copy)]
pub struct Summary {
    cost: i64,
    /// The bytes of its stack slots; the greatest number if some are made as it runs.
    frame: u64,
    /// The longest chain of calls that was inlined into it.
    depth: u32,
    pub has_pads: bool,
    pub has_one_use: bool,
}

/// How many more bytes of stack slots a caller may take on. Slots of different calls can share memory, since they get
/// lifetime markers, but later passes may have to drop those.
pub struct FrameBudget(u64);

impl FrameBudget {
    pub fn new(context: &Context, body: &Body) -> FrameBudget {
        let mut callees =
            body.all_insts().filter_map(|inst| context.module.constants.as_global(body.call(inst)?.callee));
        FrameBudget(if callees.any(|id| id == context.function) { MAX_TAKEN_IN_CYCLE } else { MAX_TAKEN })
    }

    fn take(&mut self, frame: u64) -> Option<()> {
        if frame > SMALL_FRAME {
            self.0 = self.0.checked_sub(frame)?;
        }
        Some(())
    }
}

fn cost(module: &Module, body: &Body, inst: Inst) -> i64 {
    let operands = body.operands(inst);
    match body[inst].op {
        Op::Phi | Op::Br | Op::Ret | Op::Unreachable | Op::Alloca(_) | Op::Freeze | Op::ExtractValue => 0,
        Op::Cast(CastOp::Trunc | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr) => 0,
        Op::Cast(CastOp::ZExt | CastOp::SExt) if matches!(body.op_of(operands[0]), Some((_, Op::Load(_)))) => 0,
        Op::GetElementPtr(_) if operands[1..].iter().all(|index| index.is_constant()) => 0,
        Op::Store(_) if module.constants.is_undef(operands[0]) => 0,
        Op::Switch => INSTRUCTION * (operands.len() as i64).min(8 + operands.len() as i64 / 2),
        Op::Call(_) | Op::Invoke(_) => match body.intrinsic(module, inst) {
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume) => 0,
            Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset) => 3 * INSTRUCTION,
            Some(_) => INSTRUCTION,
            None => CALL + INSTRUCTION * operands.len() as i64,
        },
        _ => INSTRUCTION,
    }
}

/// Whether an instruction depends on the frame that it runs in.
fn needs_own_frame(module: &Module, id: GlobalId, body: &Body, inst: Inst) -> bool {
    use Intrinsic::*;
    match body[inst].op {
        Op::Alloca(alloca) => alloca.inalloca || alloca.swifterror,
        Op::IndirectBr | Op::CallBr(_) => true,
        Op::Call(site) | Op::Invoke(site) => body.call(inst).is_some_and(|call| {
            site.tail == TailKind::MustTail
                || module.constants.as_global(call.callee) == Some(id)
                || [AttrKind::ReturnsTwice, AttrKind::NoDuplicate].into_iter().any(|kind| module.call_has(&call, kind))
                || site.bundles.iter().any(|bundle| bundle.tag.is("convergencectrl") || bundle.tag.is("deopt"))
                || matches!(module.intrinsic(call.callee), Some(VaStart | Localescape | IcallBranchFunnel | Gcroot))
        }),
        _ => false,
    }
}

/// The number of elements of a slot that exists once for the whole call.
pub fn static_count(body: &Body, slot: Inst) -> Option<u64> {
    body.constants().as_u64(body.operand(slot, 0)).filter(|_| body.block_of(slot) == Some(body.entry()))
}

/// Whether a body needs a personality.
pub fn has_pads(body: &Body) -> bool {
    body.blocks().any(|block| is_pad(body, block) || body[body.end(block)].op == Op::Resume)
}

/// `None` for a function that can never be inlined.
pub fn summarize(module: &Module, id: GlobalId, references: u32, depth: u32) -> Option<Summary> {
    use AttrKind::*;
    let (global, function, body) = (&module[id], module.function(id), module.body(id)?);
    let is_special = |set: &AttrSet| [InAlloca, Preallocated, SwiftError].into_iter().any(|kind| set.has(kind));
    if [NoInline, OptNone, Naked, PresplitCoroutine, ReturnsTwice]
        .into_iter()
        .any(|kind| function.attrs.function().has(kind))
        || is_interposable(module, global)
        || function.attrs.params().iter().any(is_special)
        || function.prologue.is_some()
        || is_instrumented(function.attrs.function())
        || !body.labels().is_empty()
        || has_funclets(body)
    {
        return None;
    }
    let mut summary = Summary {
        cost: 0,
        frame: 0,
        depth,
        has_pads: has_pads(body),
        has_one_use: references == 1 && global.linkage.is_local(),
    };
    for inst in body.all_insts() {
        if needs_own_frame(module, id, body, inst) {
            return None;
        }
        summary.cost += cost(module, body, inst);
        if let Op::Alloca(alloca) = body[inst].op {
            let size = static_count(body, inst).and_then(|it| it.checked_mul(module.data_layout.alloc_size(alloca.ty)));
            summary.frame = summary.frame.saturating_add(size.unwrap_or(u64::MAX));
        }
    }
    Some(summary)
}

pub fn callee(context: &Context, body: &Body, call: Inst) -> Option<(GlobalId, Summary)> {
    let id = context.module.constants.as_global(body.operand(call, 0))?;
    Some((id, (*context.summaries.get(id)?)?))
}

/// The function to inline at a call, if any.
pub fn choose(
    context: &Context,
    body: &Body,
    inst: Inst,
    appetite: Appetite,
    frame: &mut FrameBudget,
) -> Option<GlobalId> {
    let (module, (id, summary), call) = (context.module, callee(context, body, inst)?, body.call(inst)?);
    let (caller, function) = (module.function(context.function), module.function(id));
    let (own, attrs) = (caller.attrs.function(), function.attrs.function());
    let fits = id != context.function
        && call.site.function_type == module[id].value_type
        && call.site.convention == function.convention
        && call.site.tail != TailKind::MustTail
        && call.site.bundles.is_empty()
        && !call.site.attrs.function().has(AttrKind::NoInline)
        && (function.gc.is_empty() || function.gc == caller.gc)
        && (!summary.has_pads || function.personality == caller.personality)
        && !own.has(AttrKind::Naked)
        && may_mix(own, attrs);
    if !fits || module.call_has(&call, AttrKind::AlwaysInline) {
        return fits.then_some(id);
    }
    let Appetite::UpTo(usual) = appetite else { return None };
    let usual = context.settings.knob(&THRESHOLD).map_or(usual, |set| set.min(1 << 32) as i64);
    let block = body.block_of(inst)?;
    let ends_in_nothing = body[body.end(block)].op == Op::Unreachable && block != body.entry();
    let threshold = match () {
        _ if own.has(AttrKind::OptNone) || summary.frame > MAX_FRAME || !are_compatible(own, attrs) => return None,
        _ if summary.has_one_use && summary.cost * i64::from(summary.depth) <= MAX_REWORK => ONLY_CALL_THRESHOLD,
        _ if own.has(AttrKind::MinSize) || ends_in_nothing => usual.min(INSTRUCTION),
        _ if own.has(AttrKind::OptSize) || module.call_has(&call, AttrKind::Cold) => usual.min(COLD_THRESHOLD),
        _ if attrs.has(AttrKind::InlineHint) && usual > COLD_THRESHOLD + INSTRUCTION => usual.max(HINT_THRESHOLD),
        _ => usual,
    };
    let limit = threshold + CALL + INSTRUCTION * (1 + call.arguments.len() as i64);
    let is_cheap = summary.cost <= limit
        || summary.cost <= MAX_ESTIMATED && stays_within(module, body, call.arguments, module.body(id)?, limit);
    is_cheap.then(|| frame.take(summary.frame))?.map(|()| id)
}

/// Whether what is left of a callee, once its arguments are known, costs no more than a limit.
fn stays_within(module: &Module, caller: &Body, arguments: &[Value], body: &Body, mut limit: i64) -> bool {
    let is_slot =
        |argument: Value| matches!(caller.op_of(Address::of(module, caller, argument).base), Some((_, Op::Alloca(_))));
    if !arguments.iter().any(|&argument| argument.is_constant() || is_slot(argument)) {
        return false;
    }
    let mut constants: Table<Inst, Option<Value>> = Table::filled(body.inst_bound(), None);
    body.arguments().zip(arguments).for_each(|(inst, &value)| constants[inst] = value.is_constant().then_some(value));
    let mut is_reached: Table<Block, bool> = Table::filled(body.block_bound(), false);
    let mut work = vec![body.entry()];
    while let Some(block) = work.pop() {
        let mut taken = None;
        for inst in body.insts(block) {
            let (op, operands) = (body[inst].op, body.operands(inst));
            let known = |value: &Value| value.as_inst().map_or(Some(*value), |inst| constants[inst]);
            let is_free = match op {
                Op::CondBr | Op::Switch => {
                    taken = known(&operands[0]).and_then(|condition| taken_target(body, inst, condition));
                    taken.is_some()
                }
                // The caller's slot may well become SSA values.
                Op::Load(_) | Op::Store(_) => {
                    let address = operands[operands.len() - 1];
                    let base = as_gep(body, address)
                        .filter(|gep| gep.1[1..].iter().all(|it| it.is_constant()))
                        .map_or(address, |gep| gep.1[0]);
                    matches!(body.op_of(base), Some((_, Op::Argument(number))) if is_slot(arguments[number as usize]))
                }
                _ if op.is_pure() => {
                    let values: Option<SmallVec<[Value; 3]>> = operands.iter().map(known).collect();
                    constants[inst] = values.and_then(|values| match op {
                        Op::ICmp(predicate)
                            if predicate.is_equality() && module.constants.type_of(values[0]) == Type::PTR =>
                        {
                            Some(Value::bool((values[0] == values[1]) == (predicate == irkit_ir::IntPredicate::Eq)))
                        }
                        _ => fold::operation(&module.constants, op, body[inst].ty, &values),
                    });
                    constants[inst].is_some()
                }
                _ => false,
            };
            limit -= if is_free { 0 } else { cost(module, body, inst) };
        }
        if limit < 0 {
            return false;
        }
        let next = body.successors(block).filter(|&to| taken.is_none_or(|taken| taken == to));
        work.extend(next.filter(|&to| !std::mem::replace(&mut is_reached[to], true)));
    }
    true
}
