//! `loop-vectorize`: a counted loop gets a vector loop [in front](super::front) of it.
//!
//! [`carried`] sorts the phis, and [`accesses`] finds how many rounds memory allows at once. The vector loop is then
//! written on trial, outside the body, and kept if the target's prices say that it is faster. A vector is two to four
//! registers long, so that as many chains of work overlap.

mod accesses;
mod carried;
mod groups;
mod reductions;
mod widths;
mod writer;

use irkit_ir::{AttrKind, Body, Inst, Op};

use super::Nest;
use super::front::{self, Counting};
use super::hints::{add_hint, hint};
use super::induction::Simple;
use crate::analysis::alias::Aliases;
use crate::analysis::effects;
use crate::analysis::prices::{Pricer, is_lanewise};
use crate::analysis::scopes::declared;
use crate::analysis::shapes::Shapes;
use crate::{Context, Remark};
use accesses::Accesses;
use carried::Carried;
use writer::Trial;

const MAX_INSTS: usize = 300;
/// The fewest and the most registers that the widest values should take.
const MIN_REGISTERS: u32 = 2;
const MAX_REGISTERS: u32 = 4;
/// What a vector round may cost, in hundredths of the rounds that it stands for.
const MAX_PRICE: u32 = 85;
/// A length up to this is worth knowing.
const MAX_KNOWN_LENGTH: usize = 256;

/// Why a loop stays as it is.
type Outcome<T> = Result<T, &'static str>;

struct Plan<'a> {
    simple: Simple<'a>,
    counting: Counting,
    /// For each phi of the header.
    carried: Vec<(Inst, Carried)>,
    accesses: Accesses,
    insts: Vec<Inst>,
}

pub fn vectorize(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let is_for_size =
        [AttrKind::MinSize, AttrKind::OptSize].into_iter().any(|kind| context.attrs().function().has(kind));
    let Some(mut pricer) = Pricer::new(context, nest.costs()).filter(|_| !is_for_size) else { return 0 };
    let (mut aliases, is_cold) = (std::mem::take(&mut nest.aliases), nest.cold_blocks(context.module, body));
    let refuse = |body: &Body, simple: Simple, why: &str| {
        let location = body[body.end(simple.latch)].location;
        context.remark(Remark::Missed, "loop-vectorize", location, format_args!("loop not vectorized"));
        context.remark(Remark::Analysis, "loop-vectorize", location, format_args!("loop not vectorized: {why}"));
    };
    let mut chosen: Vec<(Simple, Counting)> = Vec::new();
    for simple in nest.innermost().into_iter().filter_map(|id| Simple::new(context.module, body, nest, id)) {
        match if is_cold[simple.header] { Err("it hardly ever runs") } else { survey(body, simple) } {
            Ok(counting) => chosen.push((simple, counting)),
            Err(why) => refuse(body, simple, why),
        }
    }
    let before = body.inst_bound();
    front::close(body, nest, &chosen.iter().filter_map(|it| Some((it.0.id, it.1.exit?))).collect());
    let (has_closed, mut count) = (body.inst_bound() > before, 0);
    for (simple, _) in chosen {
        match plan(body, simple, &mut aliases).and_then(|plan| try_widths(body, &plan, &mut pricer)) {
            Ok(lanes) => {
                let text = format_args!("vectorized loop (vectorization width: {lanes})");
                context.remark(Remark::Done, "loop-vectorize", body[body.end(simple.latch)].location, text);
                count += 1;
            }
            Err(why) => refuse(body, simple, why),
        }
    }
    (nest.aliases, nest.is_touched) = (aliases, has_closed);
    count
}

/// The quick tests.
fn survey(body: &Body, simple: Simple) -> Outcome<Counting> {
    let module = simple.module;
    let hinted = |name| hint(module, body, simple.latch, name);
    if hinted("isvectorized") == Some(1)
        || hinted("vectorize.enable") == Some(0)
        || hinted("vectorize.width") == Some(1)
    {
        return Err("a hint declines it, or it is vectorized already");
    }
    for (count, inst) in simple.blocks().iter().flat_map(|&block| body.insts(block)).enumerate() {
        match body[inst].op {
            _ if count == MAX_INSTS => return Err("it is too large"),
            _ if body[inst].ty.is_vector() => return Err("it works on vectors already"),
            Op::Load(access) | Op::Store(access) if access.is_plain() => {}
            Op::Call(_)
                if body.intrinsic(module, inst).is_some_and(is_lanewise)
                    || effects::is_assumption(module, body, inst)
                    || declared(module, body, inst).is_some() => {}
            Op::Call(_) | Op::Invoke(_) => return Err("a call cannot be vectorized"),
            op if op.is_pure() || matches!(op, Op::Phi | Op::Br | Op::CondBr) => {}
            _ => return Err("an instruction cannot be vectorized"),
        }
    }
    Counting::new(body, simple).ok_or("the number of rounds cannot be computed in front of it")
}

fn plan<'a>(body: &Body, simple: Simple<'a>, aliases: &mut Aliases) -> Outcome<Plan<'a>> {
    aliases.enter_loop(simple.blocks());
    let (insts, mut counting) = (simple.nest.insts(body, simple.id), survey(body, simple)?);
    let (carried, accesses) =
        (carried::classify(body, simple, &insts)?, Accesses::find(body, simple, aliases, &insts)?);
    let is_partial = |phi| {
        let value = crate::edit::edges::value_from(body, phi, simple.latch);
        carried.iter().any(|(phi, kind)| kind.is_partial(body, simple, *phi, value))
    };
    counting.exit.take_if(|exit| accesses.reads_ahead || body.phis(*exit).any(is_partial));
    Ok(Plan { simple, counting, carried, accesses, insts })
}

/// Returns the number of lanes.
fn try_widths(body: &mut Body, plan: &Plan, pricer: &mut Pricer) -> Outcome<u32> {
    let Plan { simple, counting, accesses, .. } = plan;
    let (module, bits) = (simple.module, pricer.register_bits);
    let price = |&inst: &Inst| {
        let is_conditional = body.block_of(inst).is_some_and(|block| !simple.always_runs(block));
        (pricer.scalar(body, inst)
            + u32::from(body[inst].op == Op::CondBr && body.block_of(inst) != Some(simple.latch)))
            * if is_conditional { 1 } else { 2 }
    };
    // Unrolling would save most of the step and the test.
    let scalar = (plan.insts.iter().map(price).sum::<u32>() / 2).saturating_sub(2).max(1);
    let lengths =
        counting.counters.iter().filter_map(|counter| counter.constant_length(module, body, MAX_KNOWN_LENGTH));
    let available = lengths.min().map_or(u32::MAX, |length| length as u32 - u32::from(counting.exit.is_none()));
    let limits = counting.counters.iter().filter_map(|counter| counter.likely_limit(*simple, body));
    let available = limits.fold(available, |least, limit| limit.saturating_add(1).min(least.into()) as u32);
    let most = 1 << accesses.most_lanes.min(available).max(1).ilog2();
    let asked =
        hint(module, body, simple.latch, "vectorize.width").filter(|width| width.is_power_of_two() && *width <= 64);
    let narrowest = accesses.narrowest_bits.ok_or("it walks no array")?;
    let mut lanes = asked.map_or(MIN_REGISTERS * bits / narrowest, |width| width as u32).min(most);
    if lanes < 2 {
        return Err("its rounds depend on each other through memory, or are too few");
    }
    let mut trial = Trial::write(body, plan, pricer, lanes)?;
    let latency_bound =
        plan.carried.iter().any(|(phi, kind)| matches!(kind, Carried::Reduction(_)) && body[*phi].ty.is_float());
    let registers = if latency_bound { MAX_REGISTERS } else { MIN_REGISTERS };
    let better = (bits / narrowest)
        .clamp(registers * bits / trial.widest_bits, MAX_REGISTERS * bits / trial.widest_bits)
        .clamp(2, most);
    if better != lanes && asked.is_none() {
        trial.discard(body);
        (trial, lanes) = (Trial::write(body, plan, pricer, better)?, better);
    }
    if 100 * trial.price > MAX_PRICE * scalar * lanes
        && hint(module, body, simple.latch, "vectorize.enable").or(asked).is_none()
    {
        trial.discard(body);
        return Err("the vector loop would not be faster");
    }
    let faster = trial.keep(body, plan);
    [faster, simple.latch].into_iter().for_each(|latch| add_hint(module, body, latch, "isvectorized"));
    Ok(lanes)
}
