//! Operands of inline assembly on the x87 stack, and in `ymm` registers where the function lacks AVX. No allocator hands
//! those registers out, so they are loaded from memory before the statement and stored after it.

use irkit_codegen::isa::{Staging, codes, tie};
use irkit_codegen::machine::PReg;
use irkit_ir::Type;

use super::register_named;
use crate::registers::{X87_BYTES, XMM_UNITS, number_of};

type Operand<'a> = (&'a str, Option<Type>);

fn named_in(constraint: &str) -> Option<(PReg, u8)> {
    codes(constraint).find_map(|code| register_named(code.strip_prefix('{')?.strip_suffix('}')?))
}

fn is_output(constraint: &str) -> bool {
    constraint.starts_with('=')
}

/// The inputs and outputs, each with its number, its type, and the number of the operand whose constraint it follows.
fn values(operands: &[Operand]) -> Vec<(usize, Type, usize)> {
    let value = |(number, operand): (usize, &Operand)| {
        Some((number, operand.1?, tie(operand.0).filter(|&output| output < number).unwrap_or(number)))
    };
    operands.iter().enumerate().filter_map(value).collect()
}

/// The depth on the x87 stack that a constraint demands.
fn depth(constraint: &str) -> Option<usize> {
    let named = named_in(constraint).filter(|named| named.1 == X87_BYTES).map(|named| named.0.0.into());
    named.or_else(|| codes(constraint).find_map(|code| ["t", "u"].iter().position(|&known| known == code)))
}

/// The statement pops the inputs that are tied or clobbered, and pushes its outputs.
fn plan_x87(operands: &[Operand], staging: &mut Staging) -> Option<()> {
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for (number, ty, model) in values(operands) {
        let constraint = operands[model].0;
        let Some(depth) = depth(constraint).or(codes(constraint).eq(["f"]).then_some(usize::MAX)) else { continue };
        let suffix = [(Type::FLOAT, 's'), (Type::DOUBLE, 'l'), (Type::X86_FP80, 't')].iter().find(|it| it.0 == ty)?.1;
        let list = if is_output(operands[number].0) { &mut outputs } else { &mut inputs };
        list.push((depth, number, suffix, model != number));
    }
    inputs.sort_unstable();
    outputs.sort_unstable();
    for list in [&inputs, &outputs] {
        for (place, &(depth, number, ..)) in list.iter().enumerate() {
            let is_placed = depth == place || depth == usize::MAX && !is_output(operands[number].0);
            staging.names.push((number, None, is_placed.then(|| format!("%st({place})"))?));
        }
    }
    staging.before.extend(inputs.iter().rev().map(|(_, number, suffix, _)| format!("fld{suffix} ${number}\n\t")));
    staging.after.extend(outputs.iter().map(|(_, number, suffix, _)| format!("\n\tfstp{suffix} ${number}")));
    let is_clobbered = |place| operands.iter().any(|other| other.0.starts_with('~') && depth(other.0) == Some(place));
    let left = inputs.iter().filter(|&&(depth, .., is_tied)| !is_tied && !is_clobbered(depth));
    staging.after.extend(left.map(|_| "\n\tfstp %st(0)"));
    Some(())
}

pub fn fills_ymm(ty: Type) -> bool {
    let lane_bits = match ty.scalar() {
        Type::FLOAT => Some(32),
        Type::DOUBLE => Some(64),
        other => other.int_bits(),
    };
    ty.lanes().zip(lane_bits).is_some_and(|(lanes, bits)| u64::from(lanes) * u64::from(bits) == 256)
}

fn plan_vectors(operands: &[Operand], is_intel: bool, staging: &mut Staging) -> Option<()> {
    let is_named = |register: PReg| operands.iter().any(|other| named_in(other.0).is_some_and(|it| it.0 == register));
    let mut free: Vec<PReg> = XMM_UNITS.iter().filter(|&register| !is_named(register)).collect();
    let (mut chosen, percent) = (vec![None; operands.len()], if is_intel { "" } else { "%" });
    let line = |to: &str, from: &str| {
        if is_intel { format!("vmovups {to}, {from}") } else { format!("vmovups {from}, {to}") }
    };
    for (number, _, model) in values(operands).into_iter().filter(|value| fills_ymm(value.1)) {
        let constraint = operands[model].0;
        let register = match named_in(constraint) {
            _ if model != number => chosen[model]?,
            Some((register, 16 | 32)) if XMM_UNITS.contains(register) => register,
            _ if codes(constraint).any(|code| matches!(code, "x" | "v")) => free.pop()?,
            _ => continue,
        };
        chosen[number] = Some(register);
        let [short, long] = ["xmm", "ymm"].map(|stem| format!("{percent}{stem}{}", number_of(register)));
        match is_output(operands[number].0) {
            true => staging.after += &format!("\n\t{}", line(&format!("${number}"), &long)),
            false => staging.before += &format!("{}\n\t", line(&long, &format!("${number}"))),
        }
        staging.clobbers.push(format!("~{{xmm{}}}", number_of(register)));
        staging.names.extend([(number, None, long.clone()), (number, Some('t'), long), (number, Some('x'), short)]);
    }
    // The code around is SSE, which upper halves in use would slow down.
    staging.after.extend(chosen.iter().any(Option::is_some).then_some("\n\tvzeroupper"));
    Some(())
}

pub fn plan(operands: &[Operand], is_intel: bool, lacks_avx: bool) -> Option<Staging> {
    let mut staging = Staging::default();
    if !is_intel {
        plan_x87(operands, &mut staging)?;
    }
    if lacks_avx {
        plan_vectors(operands, is_intel, &mut staging)?;
    }
    (!staging.names.is_empty()).then_some(staging)
}
