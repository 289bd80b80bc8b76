//! Reading numbers from text, and the integer functions of `<stdlib.h>` and of the compiler's runtime.

use irkit_ir::{BinaryOp, DataLayout, Flags, Type};

use super::Table;
use super::strings::is_space;
use crate::error::{Result, undefined};
use crate::{Datum, ExternalCall, Float, Machine, Scalar, operations};

const ERANGE: i64 = 34;
const RAND_MAX: u64 = (1 << 31) - 1;

pub const TABLE: Table = &[
    ("atoi atol atoll", |machine, call| call.int_result(leading_integer(&machine.string(call, 0)?, 10).0 as i64)),
    ("strtol strtoll strtoimax __isoc23_strtol __isoc23_strtoll", |machine, call| to_integer(machine, call, true)),
    ("strtoul strtoull strtoumax __isoc23_strtoul __isoc23_strtoull", |machine, call| to_integer(machine, call, false)),
    ("atof", |machine, call| Ok(leading_float(&machine.string(call, 0)?, call.result, call.layout)?.0.into())),
    ("strtod strtof strtold", |machine, call| {
        let (number, length) = leading_float(&machine.string(call, 0)?, call.result, call.layout)?;
        store_end(machine, call, length).map(|()| number.into())
    }),
    ("abs labs llabs imaxabs", |_, call| call.int_result(call.signed(0)?.wrapping_abs())),
    ("srand srandom", |machine, call| {
        machine.runtime.random_state = Some(call.unsigned(0)?);
        call.no_result()
    }),
    // Knuth's linear congruential generator for MMIX.
    ("rand random", |machine, call| {
        let state = machine.runtime.random_state.get_or_insert(1);
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        call.int_result((*state >> 33 & RAND_MAX) as i64)
    }),
    ("__divti3 __divdi3 __divsi3", |_, call| binary(call, BinaryOp::SDiv)),
    ("__udivti3 __udivdi3 __udivsi3", |_, call| binary(call, BinaryOp::UDiv)),
    ("__modti3 __moddi3 __modsi3", |_, call| binary(call, BinaryOp::SRem)),
    ("__umodti3 __umoddi3 __umodsi3", |_, call| binary(call, BinaryOp::URem)),
    ("__multi3 __muldi3", |_, call| binary(call, BinaryOp::Mul)),
];

fn binary(call: &ExternalCall, op: BinaryOp) -> Result<Datum> {
    if !call.result.is_int() || call.types != [call.result; 2] {
        return undefined!("call of @{} with other types than its own", call.name);
    }
    operations::integer_binary(op, Flags::empty(), call.scalar(0)?, call.scalar(1)?).map(Datum::Scalar)
}

/// Whether a number is negative, and where its digits start.
fn sign(text: &[u8]) -> (bool, usize) {
    let start = text.iter().take_while(|byte| is_space(byte)).count();
    (text.get(start) == Some(&b'-'), start + usize::from(matches!(text.get(start), Some(b'-' | b'+'))))
}

/// The number at the start of `text`, saturated, and the length of its spelling. The radix 0 follows the prefix.
pub fn leading_integer(text: &[u8], radix: u32) -> (i128, usize) {
    let (negative, start) = sign(text);
    let (radix, start) = match (radix, &text[start..]) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, start + 2),
        (0, [b'0', ..]) => (8, start),
        (0, _) => (10, start),
        _ => (radix.clamp(2, 36), start),
    };
    let digits: Vec<u32> = text[start..].iter().map_while(|&byte| char::from(byte).to_digit(radix)).collect();
    let magnitude =
        digits.iter().fold(0i128, |sum, &digit| sum.saturating_mul(radix.into()).saturating_add(digit.into()));
    (if negative { -magnitude } else { magnitude }, if digits.is_empty() { 0 } else { start + digits.len() })
}

fn to_integer(machine: &mut Machine, call: &ExternalCall, signed: bool) -> Result<Datum> {
    let (value, length) = leading_integer(&machine.string(call, 0)?, call.unsigned(2)? as u32);
    let most = (1i128 << (call.lane_width().clamp(1, 64) - u32::from(signed))) - 1;
    let fitted = match signed {
        true => value.clamp(-most - 1, most),
        false if value.abs() > most => most,
        false => value,
    };
    if fitted != value {
        machine.set_errno(ERANGE)?;
    }
    store_end(machine, call, length).and_then(|()| call.int_result(fitted as i64))
}

fn store_end(machine: &mut Machine, call: &ExternalCall, length: usize) -> Result<()> {
    let (text, end) = (call.pointer(0)?, call.pointer(1)?);
    if end.is_null() { Ok(()) } else { machine.store_pointer(end, text.plus(length as u64)) }
}

/// The number at the start of `text` in the type `ty`, and the length of its spelling.
pub fn leading_float(text: &[u8], ty: Type, layout: &DataLayout) -> Result<(Float, usize)> {
    let zero = Scalar::int((layout.bits(ty.scalar()) as u32).max(1), 0).as_float(ty)?;
    let (negative, start) = sign(text);
    let is_in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let spelling: String =
        text[start..].iter().take_while(is_in_number).map(|byte| char::from(byte.to_ascii_lowercase())).collect();
    let parse = |prefix: &str| match prefix.strip_prefix("0x") {
        _ if ["inf", "infinity", "nan"].contains(&prefix) => Some(Float::from_f64(zero.kind, prefix.parse().ok()?)),
        Some(digits) if digits.contains('p') => Float::parse(zero.kind, prefix),
        Some(_) => Float::parse(zero.kind, &format!("{prefix}p0")),
        None => prefix
            .parse::<f64>()
            .ok()
            .filter(|_| !prefix.starts_with(['+', '-']))
            .and_then(|_| Float::parse(zero.kind, prefix)),
    };
    let longest = (1..=spelling.len())
        .rev()
        .find_map(|length| Some((parse(&spelling[..length])?.with_sign(negative), start + length)));
    Ok(longest.unwrap_or((zero, 0)))
}
