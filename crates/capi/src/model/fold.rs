//! What the builder makes of an operation on constants.
//!
//! Clients rely on which results are constants, since only those can initialize a global. So this folds what LLVM's
//! builder folds and no more: it knows no data layout, and ignores flags. Each function gives `None` where the builder
//! must make an instruction. Operands of the wrong types are left alone too, for the verifier to find.

use std::cmp::Ordering;

use irkit_interp::Float;
use irkit_ir::{ApInt, BinaryOp, Flags, FloatKind, FloatPredicate, IntPredicate, Linkage};

use super::{Constant, GlobalKind, Shape, Type, Value};
use crate::abi::LLVMOpcode::{self, *};

/// A vector whose lanes come from those of the operands.
fn lanewise(ty: Type, lane: impl Fn(u64) -> Option<Value>) -> Option<Value> {
    match ty.shape {
        // A scalable constant that has a first lane has the same in all.
        Shape::Vector { scalable: true, .. } => Some(ty.splat(lane(0)?)),
        Shape::Vector { .. } => members(ty, lane),
        _ => None,
    }
}

fn members(ty: Type, member: impl Fn(u64) -> Option<Value>) -> Option<Value> {
    Some(ty.aggregate(&(0..ty.member_count()?).map(member).collect::<Option<Vec<_>>>()?))
}

/// An expression, if there are any of that opcode.
fn expression(opcode: LLVMOpcode, flags: Flags, ty: Type, operands: &[Value]) -> Option<Value> {
    opcode.makes_expressions().then(|| ty.constant(Constant::expression(opcode, flags, None), operands))
}

#[inline]
fn are_constants(values: &[Value]) -> bool {
    values.iter().all(|value| value.is_constant())
}

#[inline]
pub fn binary(opcode: LLVMOpcode, flags: Flags, left: Value, right: Value) -> Option<Value> {
    if !are_constants(&[left, right]) || left.ty != right.ty {
        return None;
    }
    let op = opcode.as_binary()?;
    let fits =
        if op.is_float() { left.ty.scalar().float_kind().is_some() } else { left.ty.scalar().int_bits().is_some() };
    // An integer stands on the right, so that sums of an address and a number have one form.
    let (left, right) = if op.is_commutative() && right.as_int().is_none() && left.as_int().is_some() {
        (right, left)
    } else {
        (left, right)
    };
    fits.then(|| arithmetic(op, left, right).or_else(|| expression(opcode, flags, left.ty, &[left, right])))?
}

fn arithmetic(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    use BinaryOp::*;
    let ty = left.ty;
    let neutral = match op {
        Add | Sub | Or | Xor | Shl | LShr | AShr => Some(ty.int(0)),
        Mul | UDiv | SDiv => Some(ty.int(1)),
        And => Some(ty.int(-1)),
        _ => None,
    };
    if Some(right) == neutral {
        return Some(left);
    } else if left.is_poison() || right.is_poison() {
        return Some(ty.poison());
    } else if ty.is_vector() {
        return lanewise(ty, |lane| {
            binary(LLVMOpcode::of(irkit_ir::Op::Binary(op)), Flags::empty(), left.element(lane)?, right.element(lane)?)
        });
    } else if left.is_undef_or_poison() || right.is_undef_or_poison() {
        return with_undef(op, left, right);
    }
    match (op, left.as_int(), right.as_int()) {
        _ if op.is_float() => Some(ty.float(left.as_float()?.apply(op, right.as_float()?))),
        (_, Some(left), Some(right)) => {
            Some(op.apply(left, right).map_or_else(|| ty.poison(), |bits| ty.with_bits(bits)))
        }
        (Mul | And, _, Some(number)) if number.is_zero() => Some(right),
        (Or, _, Some(number)) if number.is_all_ones() => Some(right),
        (_, _, Some(number)) if op.is_division() && number.is_zero() => Some(ty.poison()),
        (URem | SRem, _, Some(number)) if number.is_one() => Some(ty.zero()),
        (_, Some(number), _) if number.is_zero() && (op.is_division() || op.is_shift()) => Some(left),
        _ => None,
    }
}

/// An undefined operand may be any value, so the result is the simplest one that some choice gives.
fn with_undef(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    use BinaryOp::*;
    let (ty, are_both) = (left.ty, left.is_undef_or_poison() && right.is_undef_or_poison());
    let is_odd = |value: Value| value.as_int().is_some_and(|number| number.bit(0));
    Some(match op {
        Xor if are_both => ty.zero(),
        Xor | Add | Sub => ty.undef(),
        _ if op.is_shift() || op.is_division() => {
            if right.is_undef_or_poison() || right.is_zero() {
                ty.poison()
            } else {
                ty.zero()
            }
        }
        _ if are_both => ty.undef(),
        Mul if is_odd(left) || is_odd(right) => ty.undef(),
        Mul | And => ty.zero(),
        Or => ty.int(-1),
        _ => ty.float(Float::from_f64(computable_kind(ty)?, f64::NAN)),
    })
}

fn computable_kind(ty: Type) -> Option<FloatKind> {
    ty.float_kind().filter(|&kind| Float::supports(kind))
}

pub fn negate(value: Value) -> Option<Value> {
    if value.is_undef_or_poison() {
        return Some(value);
    }
    let scalar = value.as_float().map(|float| value.ty.float(float.with_sign(!float.is_negative())));
    scalar.or_else(|| lanewise(value.ty, |lane| negate(value.element(lane)?)))
}

/// A cast of a constant by an opcode that has expressions, and so always gives a constant.
pub fn cast_expression(opcode: LLVMOpcode, value: Value, ty: Type) -> Value {
    cast(opcode, value, ty).expect("the operand is no constant")
}

#[inline]
pub fn cast(opcode: LLVMOpcode, value: Value, ty: Type) -> Option<Value> {
    match value.is_constant() {
        _ if value.ty == ty => Some(value),
        true => converted(opcode, value, ty).or_else(|| expression(opcode, Flags::empty(), ty, &[value])),
        false => None,
    }
}

fn converted(opcode: LLVMOpcode, value: Value, ty: Type) -> Option<Value> {
    if value.is_poison() {
        return Some(ty.poison());
    } else if value.is_undef_or_poison() {
        // These cannot give every value, so their result is not undefined.
        return Some(if matches!(opcode, LLVMZExt | LLVMSExt | LLVMUIToFP | LLVMSIToFP) {
            ty.zero()
        } else {
            ty.undef()
        });
    } else if value.is_zero() && opcode != LLVMAddrSpaceCast && ty.shape != Shape::X86Amx {
        return Some(ty.zero());
    } else if let (LLVMTrunc, Some(inner @ (LLVMTrunc | LLVMPtrToInt))) =
        (opcode, value.as_expression().map(|it| it.opcode))
    {
        return cast(inner, value.operand(0)?, ty);
    } else if ty.is_vector() && ty.shape == value.ty.shape {
        return lanewise(ty, |lane| cast(opcode, value.element(lane)?, ty.scalar()));
    }
    let to_int = |bits: Option<ApInt>| bits.map_or_else(|| ty.poison(), |bits| ty.with_bits(bits));
    Some(match opcode {
        LLVMTrunc | LLVMZExt => ty.with_bits(value.as_int()?.zext(ty.int_bits()?)),
        LLVMSExt => ty.with_bits(value.as_int()?.sext(ty.int_bits()?)),
        LLVMFPTrunc | LLVMFPExt => ty.float(value.as_float()?.convert(computable_kind(ty)?)),
        LLVMUIToFP | LLVMSIToFP => {
            ty.float(Float::from_int(computable_kind(ty)?, value.as_int()?, opcode == LLVMSIToFP))
        }
        LLVMFPToUI | LLVMFPToSI => to_int(value.as_float()?.to_int(ty.int_bits()?, opcode == LLVMFPToSI)),
        LLVMBitCast if !ty.is_vector() && ty.scalar_bits() == value.ty.scalar_bits() => {
            ty.with_bits(value.as_bits()?.clone())
        }
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

#[inline]
pub fn compare(predicate: Predicate, left: Value, right: Value) -> Option<Value> {
    if !are_constants(&[left, right]) || left.ty != right.ty {
        return None;
    }
    let ty = left.ty.with_scalar(left.context().int_type(1));
    let has_undef = left.is_undef_or_poison() || right.is_undef_or_poison();
    let holds = match predicate {
        Predicate::Float(always @ (FloatPredicate::False | FloatPredicate::True)) => always == FloatPredicate::True,
        _ if left.is_poison() || right.is_poison() => return Some(ty.poison()),
        Predicate::Int(predicate) if has_undef && (predicate.is_equality() || left == right) => {
            return Some(ty.undef());
        }
        Predicate::Int(predicate) if has_undef => holds_for(predicate, Ordering::Equal),
        Predicate::Float(predicate) if has_undef => predicate.holds(None),
        _ if ty.is_vector() => {
            return lanewise(ty, |lane| compare(predicate, left.element(lane)?, right.element(lane)?));
        }
        Predicate::Float(predicate) => predicate.holds(left.as_float()?.compare(right.as_float()?)),
        Predicate::Int(predicate) => match left.as_int().zip(right.as_int()) {
            Some((left, right)) => predicate.holds(left, right),
            None => compare_addresses(predicate, left, right)?,
        },
    };
    Some(ty.int(holds.into()))
}

/// Whether a predicate holds for two small numbers in this order.
fn holds_for(predicate: IntPredicate, order: Ordering) -> bool {
    predicate.holds(&ApInt::from_i64(8, 1 + order as i64), &ApInt::from_i64(8, 1))
}

fn compare_addresses(predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
    let is_object = |value: Value| value.is_global(GlobalKind::Variable) || value.is_global(GlobalKind::Function);
    let is_not_null = |value: Value| {
        is_object(value) && value.ty.address_space() == Some(0) && value.properties().linkage != Linkage::ExternWeak
    };
    // Nothing else can come to be at the same address.
    let is_alone = |value: Value| {
        let takes_room = |ty: Type| ty.is_function() || ty.is_sized() && ty.member_count() != Some(0);
        is_object(value) && takes_room(value.global().value_type.get()) && {
            let properties = value.properties();
            !properties.linkage.is_interposable() && properties.unnamed_addr.is_none()
        }
    };
    match () {
        _ if left == right => Some(holds_for(predicate, Ordering::Equal)),
        _ if predicate.is_signed() => None,
        _ if is_not_null(left) && right.is_zero() => Some(holds_for(predicate, Ordering::Greater)),
        _ if is_not_null(right) && left.is_zero() => Some(holds_for(predicate, Ordering::Less)),
        _ => (predicate.is_equality() && is_alone(left) && is_alone(right)).then_some(predicate == IntPredicate::Ne),
    }
}

pub fn select(condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let is_never_poison = |value: Value| value.as_bits().is_some() || value.is_zero() || value.as_global().is_some();
    match condition.as_int() {
        _ if !are_constants(&[condition, if_true, if_false]) => None,
        Some(truth) => Some(if truth.is_zero() { if_false } else { if_true }),
        None if condition.is_zero() => Some(if_false),
        None if condition.is_poison() => Some(if_true.ty.poison()),
        None if condition.is_undef_or_poison() => Some(if if_true.is_undef_or_poison() { if_true } else { if_false }),
        None if condition.ty.is_vector() => lanewise(if_true.ty, |lane| {
            select(condition.element(lane)?, if_true.element(lane)?, if_false.element(lane)?)
        }),
        None if if_true == if_false || if_false.is_poison() => Some(if_true),
        None if if_true.is_poison() || if_true.is_undef_or_poison() && is_never_poison(if_false) => Some(if_false),
        None => (if_false.is_undef_or_poison() && is_never_poison(if_true)).then_some(if_true),
    }
}

/// The type of a `getelementptr` with these operands.
pub fn address_type(operands: &[Value]) -> Type {
    let vector = operands.iter().map(|operand| operand.ty).find(|ty| ty.is_vector());
    vector.map_or(operands[0].ty, |vector| vector.with_scalar(operands[0].ty.scalar()))
}

/// The operands are the base and the indices.
pub fn address(source: Type, flags: Flags, operands: &[Value]) -> Option<Value> {
    let (base, ty) = (operands[0], are_constants(operands).then(|| address_type(operands))?);
    Some(match base.as_constant() {
        _ if source.is_scalable() => return None,
        Some(Constant::Poison) => ty.poison(),
        Some(Constant::Undef) => ty.undef(),
        _ if operands[1..].iter().all(|index| index.is_zero() || index.is_undef_or_poison()) => {
            if ty == base.ty {
                base
            } else {
                ty.splat(base)
            }
        }
        _ => ty.constant(Constant::expression(LLVMGetElementPtr, flags, Some(source)), operands),
    })
}

/// Whether an index is undefined or past the last lane.
fn misses(vector: Type, index: Value) -> bool {
    let is_past = |index: &ApInt| index.to_u64().is_none_or(|index| Some(index) >= vector.member_count());
    index.is_undef_or_poison() || !vector.is_scalable() && index.as_int().is_some_and(is_past)
}

pub fn extract_element(vector: Value, index: Value) -> Option<Value> {
    let ty = are_constants(&[vector, index]).then(|| vector.ty.scalar())?;
    if vector.is_poison() || misses(vector.ty, index) {
        return Some(ty.poison());
    }
    let known = index.as_int().and_then(|index| vector.element(index.to_u64()?));
    known.or_else(|| expression(LLVMExtractElement, Flags::empty(), ty, &[vector, index]))
}

pub fn insert_element(vector: Value, element: Value, index: Value) -> Option<Value> {
    let ty = are_constants(&[vector, element, index]).then_some(vector.ty)?;
    if misses(ty, index) {
        return Some(ty.poison());
    }
    let place = index.as_int().filter(|_| !ty.is_scalable()).map(ApInt::low_u64);
    let known = place.and_then(|place| insert_value(vector, element, place));
    known.or_else(|| expression(LLVMInsertElement, Flags::empty(), ty, &[vector, element, index]))
}

pub fn insert_value(aggregate: Value, member: Value, place: u64) -> Option<Value> {
    let ty = are_constants(&[aggregate, member]).then_some(aggregate.ty)?;
    members(ty, |index| if index == place { Some(member) } else { aggregate.element(index) })
}

pub fn shuffle(first: Value, second: Value, mask: Value) -> Option<Value> {
    let ty = are_constants(&[first, second, mask]).then(|| mask.ty.with_scalar(first.ty.scalar()))?;
    let lanes = first.ty.member_count()?;
    let known = lanewise(ty, |lane| match mask.element(lane)?.as_int().map(ApInt::low_u64) {
        None if mask.is_undef_or_poison() => Some(ty.scalar().poison()),
        None => Some(ty.scalar().undef()),
        // How a scalable splat is written: the value goes into lane 0, and that into all.
        Some(0)
            if first.as_expression().is_some_and(|it| it.opcode == LLVMInsertElement)
                && first.operand(2)?.is_zero() =>
        {
            first.operand(1)
        }
        Some(index) if index < lanes => first.element(index),
        Some(index) => second.element(index - lanes),
    });
    known.or_else(|| expression(LLVMShuffleVector, Flags::empty(), ty, &[first, second, mask]))
}
