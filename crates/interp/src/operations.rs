//! The operations whose result depends on their operands alone. Instructions and constant expressions share them.

use std::rc::Rc;

use irkit_ir::{ApInt, BinaryOp, CastOp, Flags, IntPredicate, Op, Type};

use crate::error::{Result, undefined, unsupported};
use crate::{Datum, Float, Machine, Scalar, encoding};

/// An instruction or a constant expression, without its operands.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    /// The type of the first operand.
    pub source: Type,
}

impl Machine<'_> {
    pub(crate) fn compute(&mut self, operation: Operation, operands: &[Datum]) -> Result<Datum> {
        let (Operation { op, flags, ty, source }, layout) = (operation, self.layout());
        let poison = || Datum::filled(layout, ty, Scalar::poison);
        self.has_chosen |= match op {
            Op::Freeze => operands[0].check_defined("").is_err(),
            Op::Cast(CastOp::BitCast) if source.scalar().is_float() => {
                operands[0].lanes().any(|x| x.as_float(source).is_ok_and(Float::is_nan))
            }
            _ => false,
        };
        match op {
            Op::FNeg => fast_math(flags, ty, operands, |x| {
                let sign = Scalar::from(ApInt::signed_min(x[0].width()));
                x[0].as_float(ty).and_then(|_| integer_binary(BinaryOp::Xor, Flags::empty(), x[0], &sign))
            }),
            Op::Binary(op) if op.is_float() => fast_math(flags, ty, operands, |x| float_binary(op, ty, x[0], x[1])),
            Op::Binary(op) => Datum::lanewise(operands, |x| integer_binary(op, flags, x[0], x[1])),
            Op::ICmp(predicate) => Datum::lanewise(operands, |x| Ok(compare(predicate, flags, x[0], x[1]))),
            Op::FCmp(predicate) => Datum::lanewise(operands, |x| {
                let (left, right) = (x[0].as_float(source)?, x[1].as_float(source)?);
                let holds = (!is_excluded(flags, left) && !is_excluded(flags, right))
                    .then(|| predicate.holds(left.compare(right)));
                Ok(Scalar::tainted(1, x).or(holds.map(Scalar::from)).unwrap_or(Scalar::poison(1)))
            }),
            Op::Cast(CastOp::BitCast) if ty == source => Ok(operands[0].clone()),
            Op::Cast(CastOp::BitCast) if ty == Type::X86_AMX || source == Type::X86_AMX => unsupported!("x86_amx"),
            Op::Cast(CastOp::BitCast) => encoding::bit_cast(layout, &operands[0], ty),
            Op::Cast(op) => {
                let width = layout.bits(ty.scalar()) as u32;
                exclude(flags, ty, Datum::lanewise(operands, |x| cast(op, operation, width, x[0]))?)
            }
            Op::Select => exclude(flags, ty, select(&operands[0], &operands[1], &operands[2])?),
            Op::Freeze => {
                operands[0].map(&mut |x| Ok(if x.is_defined() { x.clone() } else { x.bits().clone().into() }))
            }
            Op::GetElementPtr(element) => Datum::lanewise(operands, |x| self.element_pointer(element, operation, x)),
            Op::ExtractElement => lane_index(&operands[0], &operands[1])
                .map_or_else(poison, |lane| Ok(operands[0].members()[lane].clone())),
            Op::InsertElement => lane_index(&operands[0], &operands[2])
                .map_or_else(poison, |lane| Ok(replaced(&operands[0], lane, operands[1].clone()))),
            Op::ShuffleVector => {
                let lanes = [operands[0].members(), operands[1].members()].concat();
                let pick = |index: &Scalar| match index.is_defined() {
                    true => lanes[index.bits().low_u64() as usize].clone(),
                    false => Scalar::poison(lanes[0].scalar().width()).into(),
                };
                Ok(operands[2].lanes().map(pick).collect())
            }
            Op::ExtractValue => {
                Ok(operands[1..].iter().fold(&operands[0], |outer, index| &outer.members()[position(index)]).clone())
            }
            Op::InsertValue => Ok(insert_value(&operands[0], &operands[1], &operands[2..])),
            _ => unsupported!("'{}'", op.name()),
        }
    }
}

pub fn position(index: &Datum) -> usize {
    index.scalar().bits().low_u64() as usize
}

fn lane_index(vector: &Datum, index: &Datum) -> Option<usize> {
    let index = Some(index.scalar()).filter(|index| index.is_defined())?.bits().to_u64()?;
    usize::try_from(index).ok().filter(|&index| index < vector.members().len())
}

fn replaced(outer: &Datum, index: usize, member: Datum) -> Datum {
    let mut members: Rc<[Datum]> = outer.members().into();
    Rc::make_mut(&mut members)[index] = member;
    Datum::Members(members)
}

fn insert_value(outer: &Datum, member: &Datum, path: &[Datum]) -> Datum {
    let Some((index, rest)) = path.split_first() else { return member.clone() };
    replaced(outer, position(index), insert_value(&outer.members()[position(index)], member, rest))
}

pub fn select(condition: &Datum, if_true: &Datum, if_false: &Datum) -> Result<Datum> {
    match (condition, if_true, if_false) {
        (Datum::Members(conditions), ..) => {
            let choices = if_true.members().iter().zip(if_false.members());
            conditions.iter().zip(choices).map(|(condition, (one, other))| select(condition, one, other)).collect()
        }
        (Datum::Scalar(bit), ..) if bit.is_defined() => {
            Ok(if bit.bits().is_zero() { if_false } else { if_true }.clone())
        }
        (Datum::Scalar(bit), ..) if bit.is_poison() => if_true.map(&mut |scalar| Ok(Scalar::poison(scalar.width()))),
        // Either may be chosen, so only the bits on which both agree are defined.
        (_, Datum::Scalar(one), Datum::Scalar(other)) => {
            Ok(Datum::Scalar(match one.is_poison() || other.is_poison() {
                true => Scalar::poison(one.width()),
                false => {
                    let unknown = one.undefined_bits().or(&other.undefined_bits()).or(&one.bits().xor(other.bits()));
                    Scalar::partly_undefined(one.bits().clone(), unknown)
                }
            }))
        }
        _ => {
            if_true.members().iter().zip(if_false.members()).map(|(one, other)| select(condition, one, other)).collect()
        }
    }
}

/// Whether `nnan` or `ninf` rules a number out.
fn is_excluded(flags: Flags, number: Float) -> bool {
    (flags.contains(Flags::NNAN) && number.is_nan()) || (flags.contains(Flags::NINF) && number.is_infinite())
}

/// Makes poison of the lanes that `nnan` or `ninf` rule out.
pub fn exclude(flags: Flags, ty: Type, value: Datum) -> Result<Datum> {
    if !flags.intersects(Flags::NNAN | Flags::NINF) || !ty.scalar().is_float() {
        return Ok(value);
    }
    value.map(&mut |x| {
        Ok(if x.is_defined() && is_excluded(flags, x.as_float(ty)?) { Scalar::poison(x.width()) } else { x.clone() })
    })
}

fn fast_math(
    flags: Flags,
    ty: Type,
    operands: &[Datum],
    operation: impl FnMut(&[&Scalar]) -> Result<Scalar>,
) -> Result<Datum> {
    if !flags.intersects(Flags::NNAN | Flags::NINF) {
        return Datum::lanewise(operands, operation);
    }
    let operands: Vec<Datum> =
        operands.iter().map(|operand| exclude(flags, ty, operand.clone())).collect::<Result<_>>()?;
    exclude(flags, ty, Datum::lanewise(&operands, operation)?)
}

pub fn float_binary(op: BinaryOp, ty: Type, left: &Scalar, right: &Scalar) -> Result<Scalar> {
    let result = left.as_float(ty)?.apply(op, right.as_float(ty)?);
    Ok(Scalar::tainted(left.width(), &[left, right]).unwrap_or(result.into()))
}

/// Whether adding, subtracting or multiplying gives a result that does not fit.
pub fn overflows(op: BinaryOp, signed: bool, left: &ApInt, right: &ApInt) -> bool {
    let width = left.bits();
    let widen = |value: &ApInt| if signed { value.sext(2 * width) } else { value.zext(2 * width) };
    op.apply(&widen(left), &widen(right)).is_some_and(|exact| widen(&exact.zext(width)) != exact)
}

pub fn integer_binary(op: BinaryOp, flags: Flags, left: &Scalar, right: &Scalar) -> Result<Scalar> {
    let (width, a, b) = (left.width(), left.bits(), right.bits());
    if op.is_division() {
        if right.is_poison() || b.is_zero() {
            right.defined("division by")?;
            return undefined!("division by zero");
        }
        let may_be_least = left.is_poison()
            || a.and(&ApInt::signed_max(width)).is_zero() && (a.is_negative() || left.undefined_bits().is_negative());
        if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) && may_be_least && b.or(&right.undefined_bits()).is_all_ones()
        {
            return undefined!("signed division overflows");
        }
    }
    if left.is_poison() || right.is_poison() {
        return Ok(Scalar::poison(width));
    }
    let Some(result) = op.apply(a, b) else { return Ok(Scalar::poison(width)) };
    if left.is_defined() && right.is_defined() {
        return Ok(Scalar::or_poison(
            width,
            (flags.is_empty() || keeps_promises(op, flags, a, b, &result)).then_some(result),
        ));
    }

    let (unknown_left, unknown_right) = (left.undefined_bits(), right.undefined_bits());
    let either = unknown_left.or(&unknown_right);
    let unknown = match op {
        BinaryOp::And => either.and(&a.or(&unknown_left)).and(&b.or(&unknown_right)),
        BinaryOp::Or => either.and(&result.not()),
        BinaryOp::Xor => either,
        BinaryOp::Mul if [left, right].iter().any(|factor| factor.is_defined() && factor.bits().is_zero()) => {
            ApInt::zero(width)
        }
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => ApInt::low_mask(width, either.trailing_zeros()).not(),
        _ if op.is_shift() && right.is_defined() => op.apply(&unknown_left, b).expect("the amount is in range"),
        _ => ApInt::all_ones(width),
    };
    Ok(Scalar::partly_undefined(result, unknown))
}

fn keeps_promises(op: BinaryOp, flags: Flags, left: &ApInt, right: &ApInt, result: &ApInt) -> bool {
    let is_undone_by = |inverse: BinaryOp| inverse.apply(result, right).as_ref() == Some(left);
    flags.iter().all(|flag| match (flag, op) {
        (Flags::NUW, BinaryOp::Shl) => is_undone_by(BinaryOp::LShr),
        (Flags::NSW, BinaryOp::Shl) => is_undone_by(BinaryOp::AShr),
        (Flags::NUW | Flags::NSW, _) => !overflows(op, flag == Flags::NSW, left, right),
        (Flags::EXACT, _) => is_undone_by(if op.is_shift() { BinaryOp::Shl } else { BinaryOp::Mul }),
        (Flags::DISJOINT, _) => left.and(right).is_zero(),
        _ => true,
    })
}

pub fn compare(predicate: IntPredicate, flags: Flags, left: &Scalar, right: &Scalar) -> Scalar {
    let (a, b) = (left.bits(), right.bits());
    match Scalar::tainted(1, &[left, right]) {
        None if flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative() => Scalar::poison(1),
        None => predicate.holds(a, b).into(),
        Some(unknown) if unknown.is_poison() => unknown,
        Some(unknown) if predicate.is_equality() => {
            let differences = a.xor(b).and(&left.undefined_bits().or(&right.undefined_bits()).not());
            if differences.is_zero() { unknown } else { (predicate == IntPredicate::Ne).into() }
        }
        Some(unknown) => {
            // The result is defined if it is the same at both extremes of what the operands may be.
            let extremes = |value: &Scalar| {
                let mask = value.undefined_bits();
                let sign = if predicate.is_signed() {
                    mask.and(&ApInt::signed_min(mask.bits()))
                } else {
                    ApInt::zero(mask.bits())
                };
                (value.bits().or(&sign), value.bits().or(&mask.xor(&sign)))
            };
            let ((left_least, left_most), (right_least, right_most)) = (extremes(left), extremes(right));
            let holds = predicate.holds(&left_least, &right_most);
            if holds == predicate.holds(&left_most, &right_least) { holds.into() } else { unknown }
        }
    }
}

fn cast(op: CastOp, operation: Operation, width: u32, value: &Scalar) -> Result<Scalar> {
    let (Operation { flags, ty, source, .. }, bits) = (operation, value.bits());
    let breaks_promise = value.is_defined()
        && ((flags.contains(Flags::NNEG) && bits.is_negative())
            || (flags.contains(Flags::NUW) && bits.zext(width).zext(bits.bits()) != *bits)
            || (flags.contains(Flags::NSW) && bits.zext(width).sext(bits.bits()) != *bits));
    let target_kind = || Scalar::int(width, 0).as_float(ty).map(|zero| zero.kind);
    let converted = match op {
        _ if breaks_promise => return Ok(Scalar::poison(width)),
        CastOp::AddrSpaceCast if width == value.width() => return Ok(value.clone()),
        CastOp::SExt => return Ok(value.rearranged(|bits| bits.sext(width))),
        CastOp::FPToUI | CastOp::FPToSI => {
            Scalar::or_poison(width, value.as_float(source)?.to_int(width, op == CastOp::FPToSI))
        }
        CastOp::UIToFP | CastOp::SIToFP => Float::from_int(target_kind()?, bits, op == CastOp::SIToFP).into(),
        CastOp::FPTrunc | CastOp::FPExt => value.as_float(source)?.convert(target_kind()?).into(),
        _ => return Ok(value.rearranged(|bits| bits.zext(width))),
    };
    Ok(Scalar::tainted(width, &[value]).unwrap_or(converted))
}
