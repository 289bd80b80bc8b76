//! `loop-idiom`: a loop's store that fills or copies an array becomes `memset` or `memcpy` in front of the loop.

use irkit_ir::{BinaryOp, Body, Inst, Intrinsic, ModRef, Module, Op, Type, Value};

use super::Nest;
use super::induction::Simple;
use crate::Context;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::shapes::Shapes;
use crate::analysis::{effects, fold};
use crate::edit::{self, index_type};
use crate::simplify::is_builtin;

/// A loop that is known to be no longer than this is better unrolled.
const MAX_SHORT: usize = 4;

pub fn replace_idioms(context: &Context, body: &mut Body, nest: &mut Nest) -> usize {
    let (mut aliases, mut count) = (std::mem::take(&mut nest.aliases), 0);
    for id in nest.innermost() {
        let Some(simple) = Simple::new(context.module, body, nest, id).filter(|it| it.header == it.latch) else {
            continue;
        };
        let insts = nest.insts(body, id);
        aliases.enter_loop(simple.blocks());
        if insts.iter().all(|&inst| effects::continues(context.module, body, inst)) {
            count +=
                insts.iter().filter_map(|&inst| replace(context, body, simple, &mut aliases, &insts, inst)).count();
        }
    }
    nest.aliases = aliases;
    count
}

/// The byte of which a value consists.
fn repeated_byte(module: &Module, body: &Body, value: Value, size: u64) -> Option<Value> {
    if body.type_of(value) == Type::I8 {
        return Some(value);
    }
    let first = value.is_constant().then(|| fold::byte_at(module, value, 0))??;
    (1..size)
        .all(|at| fold::byte_at(module, value, at) == Some(first))
        .then(|| module.constants.int(Type::I8, first.into()))
}

fn replace(
    context: &Context,
    body: &mut Body,
    simple: Simple,
    aliases: &mut Aliases,
    insts: &[Inst],
    store: Inst,
) -> Option<()> {
    let module = context.module;
    let Op::Store(access) = body[store].op else { return None };
    let (value, pointer, location) = (body.input(store, 0), body.input(store, 1), Location::of(module, body, store));
    let size = location
        .size
        .filter(|&size| access.is_plain() && size <= 64 && simple.stride(body, pointer) == Some(size as i64))?;
    let counter =
        simple.exact_counter(body).filter(|counter| counter.constant_length(module, body, MAX_SHORT).is_none())?;
    let is_alone = |aliases: &mut Aliases, asked, location: Location, but: Inst| {
        insts.iter().all(|&other| {
            other == but || !aliases.may(module, body, other, asked, &Location { size: None, ..location })
        })
    };
    let (kind, source, align) = match body.op_of(value) {
        _ if simple.is_invariant(body, value) => {
            (Intrinsic::Memset, repeated_byte(module, body, value, size)?, access.align)
        }
        Some((load, Op::Load(read)))
            if read.is_plain() && simple.stride(body, body.input(load, 0)) == Some(size as i64) =>
        {
            is_alone(aliases, ModRef::WRITE, Location::of(module, body, load), load).then_some((
                Intrinsic::Memcpy,
                body.input(load, 0),
                read.align,
            ))?
        }
        _ => return None,
    };
    let name = if kind == Intrinsic::Memset { "memset" } else { "memcpy" };
    if !is_builtin(context.attrs().function(), name)
        || module[context.function].name().is(name)
        || !is_alone(aliases, ModRef::all(), location, store)
    {
        return None;
    }
    [pointer, source].iter().all(|&it| simple.follows_from_round(body, it)).then_some(())?;
    let (target, source) = (simple.at_start(body, pointer), simple.at_start(body, source));
    let builder = &mut simple.in_front(body);
    let repeats = counter.repeats(module, builder);
    let repeats = builder.resize(repeats, index_type(module, Type::PTR), false);
    let rounds = builder.binary_int(BinaryOp::Add, repeats, 1);
    let length = builder.binary_int(BinaryOp::Mul, rounds, size as i64);
    edit::transfer(module, builder, kind, (target, access.align), (source, align), length);
    body.remove(store);
    Some(())
}
