//! `loop-vectorize`: a counted loop gets a vector loop [in front](super::front) of it.
//!
//! [`carried`] sorts the phis, and [`accesses`] finds how many rounds memory allows at once. The vector loop is then
//! written on trial, outside the body, and kept if the target's prices say that it is faster. A vector is two to four
//! registers long, so that as many chains of work overlap. If that leaves many rounds over, the original is vectorized
//! once more, with fewer lanes.

mod accesses;
mod carried;
mod groups;
mod reductions;
mod rows;
mod widths;
mod writer;

use irkit_ir::{AttrKind, Block, Body, Inst, Op};

use super::Nest;
use super::front::{self, Counting};
use super::hints::{add_hint, hint};
use super::induction::Simple;
use crate::analysis::alias::Aliases;
use crate::analysis::effects;
use crate::analysis::prices::{Pricer, is_lanewise};
use crate::analysis::scopes::declared;
use crate::analysis::shapes::Shapes;
use crate::edit::set_weights;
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
/// A vector loop of so many lanes is followed by one with that part of them.
const MIN_LANES_FOR_REST: u32 = 16;
const REST_DIVISOR: u32 = 4;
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
    let (mut aliases, is_cold) = (std::mem::take(&mut nest.aliases), nest.cold_test(context.module));
    let refuse = |body: &Body, simple: Simple, why: &str| {
        let location = body[body.end(simple.latch)].location;
        context.remark(Remark::Missed, "loop-vectorize", location, format_args!("loop not vectorized"));
        context.remark(Remark::Analysis, "loop-vectorize", location, format_args!("loop not vectorized: {why}"));
    };
    let mut chosen: Vec<(Simple, Counting)> = Vec::new();
    for simple in nest.innermost().into_iter().filter_map(|id| Simple::new(context.module, body, nest, id)) {
        let is_warm = |counting| if is_cold(body, simple.header) { Err("it hardly ever runs") } else { Ok(counting) };
        match heed_hints(body, simple).and_then(|()| survey(body, simple)).and_then(is_warm) {
            Ok(counting) => chosen.push((simple, counting)),
            Err(why) => refuse(body, simple, why),
        }
    }
    drop(is_cold);
    let before = body.inst_bound();
    front::close(body, nest, &chosen.iter().filter_map(|it| Some((it.0.id, it.1.exit?))).collect());
    let (has_closed, mut count, mut rests) = (body.inst_bound() > before, 0, Vec::new());
    for (simple, _) in chosen {
        match plan(body, simple, &mut aliases).and_then(|plan| try_widths(body, &plan, &mut pricer)) {
            Ok((lanes, leaves_many)) => {
                rests.extend(leaves_many.then_some((simple.header, lanes / REST_DIVISOR)));
                let text = format_args!("vectorized loop (vectorization width: {lanes})");
                context.remark(Remark::Done, "loop-vectorize", body[body.end(simple.latch)].location, text);
                count += 1;
            }
            Err(why) => refuse(body, simple, why),
        }
    }
    if !rests.is_empty() {
        vectorize_rests(body, nest, &mut aliases, &mut pricer, &rests);
    }
    (nest.aliases, nest.is_touched) = (aliases, has_closed);
    count
}

/// Gives the loops with these headers, which do what vector loops have left, another with so many lanes.
fn vectorize_rests(
    body: &mut Body,
    nest: &mut Nest,
    aliases: &mut Aliases,
    pricer: &mut Pricer,
    rests: &[(Block, u32)],
) {
    nest.flow.update_graph(body);
    nest.prepare(body);
    nest.split_exits(body, &Vec::from_iter(rests.iter().filter_map(|rest| nest.loops.headed_by(rest.0))));
    let find = |&(header, lanes): &(Block, u32)| {
        let simple = Simple::new(pricer.module, body, nest, nest.loops.headed_by(header)?)?;
        Some((simple, survey(body, simple).ok()?.exit, lanes))
    };
    let chosen: Vec<(Simple, Option<Block>, u32)> = rests.iter().filter_map(find).collect();
    front::close(body, nest, &chosen.iter().filter_map(|it| Some((it.0.id, it.1?))).collect());
    for (simple, _, lanes) in chosen {
        let Some(plan) = plan(body, simple, aliases).ok().filter(|plan| lanes <= plan.accesses.most_lanes) else {
            continue;
        };
        let limit = MAX_PRICE * scalar_price(body, &plan, pricer) * lanes / 100;
        // Where this fails, the original does the rest alone.
        if let Ok(faster) = Trial::write(body, &plan, pricer, lanes).and_then(|trial| settle(body, &plan, trial, limit))
        {
            // It goes round once to three times.
            set_weights(simple.module, body, body.end(faster), &[], &[1, 1]);
        }
    }
}

fn heed_hints(body: &Body, simple: Simple) -> Outcome<()> {
    let hinted = |name| hint(simple.module, body, simple.latch, name);
    let declines = hinted("isvectorized") == Some(1)
        || hinted("vectorize.enable") == Some(0)
        || hinted("vectorize.width") == Some(1);
    if declines { Err("a hint declines it, or it is vectorized already") } else { Ok(()) }
}

/// The quick tests.
fn survey(body: &Body, simple: Simple) -> Outcome<Counting> {
    let module = simple.module;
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

/// What one round of the original costs.
fn scalar_price(body: &Body, Plan { simple, insts, .. }: &Plan, pricer: &Pricer) -> u32 {
    let price = |&inst: &Inst| {
        let is_conditional = body.block_of(inst).is_some_and(|block| !simple.always_runs(block));
        (pricer.scalar(body, inst)
            + u32::from(body[inst].op == Op::CondBr && body.block_of(inst) != Some(simple.latch)))
            * if is_conditional { 1 } else { 2 }
    };
    // Unrolling would save most of the step and the test.
    (insts.iter().map(price).sum::<u32>() / 2).saturating_sub(2).max(1)
}

/// Keeps a trial that costs at most `limit`, and returns its block.
fn settle(body: &mut Body, plan: &Plan, trial: Trial, limit: u32) -> Outcome<Block> {
    if trial.price > limit {
        trial.discard(body);
        return Err("the vector loop would not be faster");
    }
    let faster = trial.keep(body, plan);
    add_hint(plan.simple.module, body, faster, "isvectorized");
    Ok(faster)
}

/// Returns the number of lanes, and whether so many rounds may be left that another vector loop is worth trying.
fn try_widths(body: &mut Body, plan: &Plan, pricer: &mut Pricer) -> Outcome<(u32, bool)> {
    let Plan { simple, counting, accesses, .. } = plan;
    let (module, bits, scalar) = (simple.module, pricer.register_bits, scalar_price(body, plan, pricer));
    let lengths =
        counting.counters.iter().filter_map(|counter| counter.constant_length(module, body, MAX_KNOWN_LENGTH));
    let length = lengths.min().map(|length| length as u32 - u32::from(counting.exit.is_none()));
    let limits = counting.counters.iter().filter_map(|counter| counter.likely_limit(*simple, body));
    let available =
        limits.fold(length.unwrap_or(u32::MAX), |least, limit| limit.saturating_add(1).min(least.into()) as u32);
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
    let is_forced = hint(module, body, simple.latch, "vectorize.enable").or(asked).is_some();
    settle(body, plan, trial, if is_forced { u32::MAX } else { MAX_PRICE * scalar * lanes / 100 })?;
    add_hint(module, body, simple.latch, "isvectorized");
    let leaves_many = length.is_none_or(|length| length % lanes >= lanes / REST_DIVISOR);
    Ok((lanes, leaves_many && lanes >= MIN_LANES_FOR_REST && asked.is_none()))
}
