//! `<math.h>`, and the intrinsics of the same meaning. A row's name also serves with `f` and `l` after it, and with
//! `llvm.` before it.

use irkit_ir::{BinaryOp, FloatKind, Type};
use rustc_apfloat::Round;

use crate::error::{Result, undefined, unsupported};
use crate::{Datum, ExternalCall, Float, Machine, Scalar};

type Operation = fn(&[Float]) -> Float;
type Approximation = fn(&[f64]) -> f64;
type Handler = fn(&mut Machine, &ExternalCall) -> Result<Datum>;

/// The functions that have one right result, with their numbers of operands.
const EXACT: &[(&str, usize, Operation)] = &[
    ("fabs", 1, |x| x[0].with_sign(false)),
    ("copysign", 2, |x| x[0].with_sign(x[1].is_negative())),
    ("canonicalize", 1, |x| x[0].apply(BinaryOp::FMul, Float::from_f64(x[0].kind, 1.0))),
    ("sqrt", 1, |x| x[0].sqrt()),
    ("fmod", 2, |x| x[0].apply(BinaryOp::FRem, x[1])),
    ("fma", 3, |x| x[0].mul_add(x[1], x[2])),
    // Fusing is allowed too.
    ("fmuladd", 3, |x| x[0].apply(BinaryOp::FMul, x[1]).apply(BinaryOp::FAdd, x[2])),
    ("floor", 1, |x| x[0].to_integral(Round::TowardNegative)),
    ("ceil", 1, |x| x[0].to_integral(Round::TowardPositive)),
    ("trunc", 1, |x| x[0].to_integral(Round::TowardZero)),
    ("round", 1, |x| x[0].to_integral(Round::NearestTiesToAway)),
    ("roundeven rint nearbyint", 1, |x| x[0].to_integral(Round::NearestTiesToEven)),
    ("fmin minnum minimumnum", 2, lesser_number),
    ("fmax maxnum maximumnum", 2, greater_number),
    ("minimum", 2, minimum),
    ("maximum", 2, maximum),
];

/// The functions that the host's library computes, in double precision.
const APPROXIMATE: &[(&str, usize, Approximation)] = &[
    ("sin", 1, |x| x[0].sin()),
    ("cos", 1, |x| x[0].cos()),
    ("tan", 1, |x| x[0].tan()),
    ("asin", 1, |x| x[0].asin()),
    ("acos", 1, |x| x[0].acos()),
    ("atan", 1, |x| x[0].atan()),
    ("atan2", 2, |x| x[0].atan2(x[1])),
    ("sinh", 1, |x| x[0].sinh()),
    ("cosh", 1, |x| x[0].cosh()),
    ("tanh", 1, |x| x[0].tanh()),
    ("exp", 1, |x| x[0].exp()),
    ("exp2", 1, |x| x[0].exp2()),
    ("exp10", 1, |x| 10f64.powf(x[0])),
    ("expm1", 1, |x| x[0].exp_m1()),
    ("log", 1, |x| x[0].ln()),
    ("log2", 1, |x| x[0].log2()),
    ("log10", 1, |x| x[0].log10()),
    ("log1p", 1, |x| x[0].ln_1p()),
    ("pow", 2, |x| x[0].powf(x[1])),
    ("cbrt", 1, |x| x[0].cbrt()),
    ("hypot", 2, |x| x[0].hypot(x[1])),
];

/// The functions with other types than one kind of float.
const MIXED: &[(&str, Handler)] = &[
    ("ldexp scalbn", |_, call| with_exponent(call, Float::scale)),
    ("powi", |_, call| with_exponent(call, integer_power)),
    ("lround llround", |_, call| to_integer(call, Round::NearestTiesToAway)),
    ("lrint llrint", |_, call| to_integer(call, Round::NearestTiesToEven)),
    ("frexp", |machine, call| {
        two_results(machine, call, Type::I32, |x, width| {
            let (fraction, exponent) = x.fraction_and_exponent();
            [fraction.into(), Scalar::int(width, exponent)]
        })
    }),
    ("modf", |machine, call| {
        two_results(machine, call, call.result, |x, _| {
            let whole = x.to_integral(Round::TowardZero);
            let fraction = if x.is_infinite() { Float { bits: 0, ..x } } else { x.apply(BinaryOp::FSub, whole) };
            [fraction.with_sign(x.is_negative()).into(), whole.into()]
        })
    }),
];

pub fn define_all(machine: &mut Machine) {
    let spellings = |names: &'static str| {
        names.split(' ').flat_map(|name| [name.into(), format!("{name}f"), format!("{name}l"), format!("llvm.{name}")])
    };
    for &(names, count, operation) in EXACT {
        spellings(names).for_each(|name| machine.define(&name, move |_, call| uniform(call, count, operation)));
    }
    for &(names, count, approximation) in APPROXIMATE {
        let function = move |_: &mut Machine, call: &ExternalCall| match call.result.scalar().float_kind() {
            Some(FloatKind::X86Fp80 | FloatKind::Quad) => unsupported!("@{} for {}", call.name, call.result),
            _ => uniform(call, count, |x| {
                Float::from_f64(x[0].kind, approximation(&x.iter().map(|x| x.to_f64()).collect::<Vec<_>>()))
            }),
        };
        spellings(names).for_each(|name| machine.define(&name, function));
    }
    for &(names, handler) in MIXED {
        spellings(names).for_each(|name| machine.define(&name, handler));
    }
}

fn wrong_types<T>(call: &ExternalCall) -> Result<T> {
    undefined!("call of @{} with other types than its own", call.name)
}

/// Applies an operation whose operands and result all have one type.
fn uniform(call: &ExternalCall, count: usize, operation: impl Fn(&[Float]) -> Float) -> Result<Datum> {
    if !call.result.scalar().is_float() || call.types != vec![call.result; count] {
        return wrong_types(call);
    }
    Datum::lanewise(call.arguments, |x| on_scalars(call.result, x, &operation))
}

pub fn on_scalars(ty: Type, operands: &[&Scalar], operation: impl Fn(&[Float]) -> Float) -> Result<Scalar> {
    let numbers: Vec<Float> = operands.iter().map(|operand| operand.as_float(ty)).collect::<Result<_>>()?;
    Ok(Scalar::tainted(operands[0].width(), operands).unwrap_or_else(|| operation(&numbers).into()))
}

/// NaN wins, and -0 is less than +0.
pub fn minimum(x: &[Float]) -> Float {
    match x[0].compare(x[1]) {
        None => x[0].apply(BinaryOp::FAdd, x[1]),
        Some(order) => x[usize::from(order.then(x[1].is_negative().cmp(&x[0].is_negative())).is_gt())],
    }
}

pub fn maximum(x: &[Float]) -> Float {
    let negated = |x: Float| x.with_sign(!x.is_negative());
    negated(minimum(&[negated(x[0]), negated(x[1])]))
}

/// A NaN counts as the other operand.
fn without_nan(x: &[Float]) -> [Float; 2] {
    [x[usize::from(x[0].is_nan())], x[usize::from(!x[1].is_nan())]]
}

pub fn lesser_number(x: &[Float]) -> Float {
    minimum(&without_nan(x))
}

pub fn greater_number(x: &[Float]) -> Float {
    maximum(&without_nan(x))
}

fn integer_power(base: Float, exponent: i64) -> Float {
    let one = Float::from_f64(base.kind, 1.0);
    let squares = std::iter::successors(Some(base), |square| Some(square.apply(BinaryOp::FMul, *square)));
    let factors = (0..u64::BITS).zip(squares).filter(|(bit, _)| exponent.unsigned_abs() >> bit & 1 != 0);
    let power = factors.fold(one, |product, (_, square)| product.apply(BinaryOp::FMul, square));
    if exponent < 0 { one.apply(BinaryOp::FDiv, power) } else { power }
}

fn with_exponent(call: &ExternalCall, operation: fn(Float, i64) -> Float) -> Result<Datum> {
    if !matches!(*call.types, [base, exponent] if base == call.result && base.scalar().is_float() && exponent.scalar().is_int())
    {
        return wrong_types(call);
    }
    Datum::lanewise(call.arguments, |x| {
        let exponent = x[1].bits().to_i64().unwrap_or(if x[1].bits().is_negative() { i64::MIN } else { i64::MAX });
        Ok(Scalar::tainted(x[0].width(), x).unwrap_or(operation(x[0].as_float(call.result)?, exponent).into()))
    })
}

fn to_integer(call: &ExternalCall, direction: Round) -> Result<Datum> {
    if !matches!(*call.types, [ty] if ty.scalar().is_float() && call.result.scalar().is_int() && ty.lanes() == call.result.lanes())
    {
        return wrong_types(call);
    }
    Datum::lanewise(call.arguments, |x| {
        let (width, number) = (call.lane_width(), x[0].as_float(call.types[0])?);
        let integer = number.to_integral(direction).to_int(width, true).map_or(Scalar::undefined(width), Scalar::from);
        Ok(Scalar::tainted(width, x).unwrap_or(integer))
    })
}

/// An intrinsic returns both results. The C function stores the second, of type `stored`, through a pointer.
/// `operation` also gets the width of the second.
fn two_results(
    machine: &mut Machine,
    call: &ExternalCall,
    stored: Type,
    operation: fn(Float, u32) -> [Scalar; 2],
) -> Result<Datum> {
    let results = call.result.as_struct().map_or(vec![call.result, stored], |pair| pair.fields.to_vec());
    let (&[first, second], Some(&ty)) = (&*results, call.types.first()) else { return wrong_types(call) };
    if ty != first || !ty.scalar().is_float() || ty.lanes() != second.lanes() {
        return wrong_types(call);
    }
    let result = |index: usize| {
        Datum::lanewise(&call.arguments[..1], |x| {
            let result = operation(x[0].as_float(ty)?, call.layout.bits(second.scalar()) as u32)[index].clone();
            Ok(Scalar::tainted(result.width(), x).unwrap_or(result))
        })
    };
    if call.result.is_struct() {
        return (0..2).map(result).collect();
    }
    machine.store(call.pointer(1)?, second, &result(1)?).and_then(|()| result(0))
}
