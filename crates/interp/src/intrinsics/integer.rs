//! The intrinsics that work on integers, lane by lane.

use irkit_ir::{ApInt, BinaryOp, Flags, IntPredicate, Intrinsic};

use crate::error::Result;
use crate::operations::{integer_binary, overflows};
use crate::{Datum, ExternalCall, Scalar};

/// `None` for any other intrinsic.
pub fn apply(intrinsic: Intrinsic, call: &ExternalCall) -> Option<Result<Datum>> {
    use Intrinsic::*;
    let arguments = call.arguments;
    // For an operation that needs every bit of its operands, and gives `None` for poison.
    let strict = |operation: &dyn Fn(&[&ApInt]) -> Option<ApInt>| {
        Datum::lanewise(arguments, |x| {
            let bits: Vec<&ApInt> = x.iter().map(|operand| operand.bits()).collect();
            let width = call.lane_width();
            Ok(Scalar::tainted(width, x).unwrap_or_else(|| Scalar::or_poison(width, operation(&bits))))
        })
    };
    let count = |count: fn(&ApInt) -> u32| {
        let is_poison = |x: &[&ApInt]| x[0].is_zero() && x.get(1).is_some_and(|flag| flag.is_one());
        strict(&|x| (!is_poison(x)).then(|| ApInt::from_u64(x[0].bits(), count(x[0]).into())))
    };
    let choose = |predicate: IntPredicate| strict(&|x| Some(x[usize::from(!predicate.holds(x[0], x[1]))].clone()));
    let checked = |op: BinaryOp, signed: bool| {
        let result = Datum::lanewise(arguments, |x| integer_binary(op, Flags::empty(), x[0], x[1]));
        let flag = |x: &[&Scalar]| {
            Scalar::tainted(1, x).unwrap_or_else(|| overflows(op, signed, x[0].bits(), x[1].bits()).into())
        };
        [result, Datum::lanewise(arguments, |x| Ok(flag(x)))].into_iter().collect()
    };
    let saturating = |op: BinaryOp, signed: bool| {
        strict(&|x| {
            let (width, exact) = (x[0].bits(), 2 * x[0].bits() + 1);
            let is_shift_too_far = op.is_shift() && op.apply(x[0], x[1]).is_none();
            let result = op.apply(&widen(x[0], exact, signed), &widen(x[1], exact, signed && !op.is_shift()));
            result.filter(|_| !is_shift_too_far).map(|result| clamp(&result, width, signed))
        })
    };
    // A product's rounding is open; it is towards minus infinity here.
    let fixed_product = |signed: bool, saturates: bool| {
        strict(&|x| {
            let (width, exact) = (x[0].bits(), 2 * x[0].bits() + 1);
            let product = widen(x[0], exact, signed).mul(&widen(x[1], exact, signed)).ashr(x[2].low_u64() as u32);
            Some(if saturates { clamp(&product, width, signed) } else { product.zext(width) })
        })
    };
    Some(match intrinsic {
        Abs => strict(&|x| (x[1].is_zero() || *x[0] != ApInt::signed_min(x[0].bits())).then(|| x[0].abs())),
        Smax => choose(IntPredicate::Sgt),
        Smin => choose(IntPredicate::Slt),
        Umax => choose(IntPredicate::Ugt),
        Umin => choose(IntPredicate::Ult),
        Scmp => strict(&|x| Some(ApInt::from_i64(call.lane_width(), x[0].cmp_signed(x[1]) as i64))),
        Ucmp => strict(&|x| Some(ApInt::from_i64(call.lane_width(), x[0].cmp_unsigned(x[1]) as i64))),
        Ctpop => count(ApInt::count_ones),
        Ctlz => count(ApInt::leading_zeros),
        Cttz => count(ApInt::trailing_zeros),
        Bswap => Datum::lanewise(arguments, |x| Ok(x[0].rearranged(ApInt::swap_bytes))),
        Bitreverse => Datum::lanewise(arguments, |x| Ok(x[0].rearranged(ApInt::reverse_bits))),
        Fshl | Fshr => Datum::lanewise(arguments, |x| funnel_shift(intrinsic == Fshl, x)),
        Clmul => strict(&|x| {
            let terms = (0..x[1].bits()).filter(|&bit| x[1].bit(bit)).map(|bit| x[0].shl(bit));
            Some(terms.fold(ApInt::zero(x[0].bits()), |sum, term| sum.xor(&term)))
        }),
        SaddWithOverflow | UaddWithOverflow => checked(BinaryOp::Add, intrinsic == SaddWithOverflow),
        SsubWithOverflow | UsubWithOverflow => checked(BinaryOp::Sub, intrinsic == SsubWithOverflow),
        SmulWithOverflow | UmulWithOverflow => checked(BinaryOp::Mul, intrinsic == SmulWithOverflow),
        SaddSat | UaddSat => saturating(BinaryOp::Add, intrinsic == SaddSat),
        SsubSat | UsubSat => saturating(BinaryOp::Sub, intrinsic == SsubSat),
        SshlSat | UshlSat => saturating(BinaryOp::Shl, intrinsic == SshlSat),
        SmulFix | UmulFix => fixed_product(intrinsic == SmulFix, false),
        SmulFixSat | UmulFixSat => fixed_product(intrinsic == SmulFixSat, true),
        _ => return None,
    })
}

fn widen(value: &ApInt, width: u32, signed: bool) -> ApInt {
    if signed { value.sext(width) } else { value.zext(width) }
}

/// The number of `width` bits that is nearest to the wider, signed `exact`.
fn clamp(exact: &ApInt, width: u32, signed: bool) -> ApInt {
    let (least, most) = if signed {
        (ApInt::signed_min(width), ApInt::signed_max(width))
    } else {
        (ApInt::zero(width), ApInt::all_ones(width))
    };
    let wrapped = exact.zext(width);
    match widen(&wrapped, exact.bits(), signed) == *exact {
        true => wrapped,
        false if exact.is_negative() => least,
        false => most,
    }
}

fn funnel_shift(is_left: bool, operands: &[&Scalar]) -> Result<Scalar> {
    let width = operands[0].width();
    if let Some(unknown) = Scalar::tainted(width, &operands[2..]) {
        return Ok(unknown);
    }
    let wide = width.max(32);
    let amount = operands[2]
        .bits()
        .zext(wide)
        .urem(&ApInt::from_u64(wide, width.into()))
        .map_or(0, |rest| rest.low_u64() as u32);
    let up = if is_left { amount } else { width - amount };
    let (high, low) =
        (operands[0].rearranged(|bits| bits.shl(up)), operands[1].rearranged(|bits| bits.lshr(width - up)));
    integer_binary(BinaryOp::Or, Flags::empty(), &high, &low)
}
