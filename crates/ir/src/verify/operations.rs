//! The operand and result types of the pure operations, as instructions and as constant expressions.

use super::{Check, exactly};
use crate::{CastOp, Constant, Constants, Flags, Module, Op, Type, Value};

pub(super) fn check_flags(op: Op, flags: Flags, ty: Type) -> Check {
    ensure!(op.allowed_flags(ty).contains(flags), "this {} of type {ty} cannot have these flags", op.name());
    Ok(())
}

#[inline]
pub(super) fn check_pure(
    module: &Module,
    op: Op,
    ty: Type,
    operands: &[Value],
    type_of: impl Fn(Value) -> Type + Copy,
) -> Check {
    let expected = match op {
        Op::GetElementPtr(source) => gep(&module.constants, source, operands, type_of)?,
        Op::Binary(binary) => {
            let (name, [left, right]) = (binary.name(), exactly(operands, "a binary operation")?.map(type_of));
            ensure!(left == right, "the operands of {name} have different types, {left} and {right}");
            let fits = if binary.is_float() { left.scalar().is_float() } else { left.scalar().is_int() };
            ensure!(fits, "{name} does not work on {left}");
            left
        }
        Op::Cast(cast) => {
            let [from] = exactly(operands, "a cast")?.map(type_of);
            ensure!(cast.is_valid(from, ty), "{} cannot turn {from} into {ty}", cast.name());
            if let (CastOp::PtrToAddr, Some(space)) = (cast, from.scalar().address_space()) {
                let bits = module.data_layout.index_bits(space);
                ensure!(ty.scalar() == Type::int(bits), "ptrtoaddr must give the address's width, i{bits}");
            }
            ty
        }
        Op::ICmp(_) | Op::FCmp(_) => {
            let [left, right] = exactly(operands, "a comparison")?.map(type_of);
            ensure!(left == right, "the operands of {} have different types, {left} and {right}", op.name());
            let scalar = left.scalar();
            let fits =
                if matches!(op, Op::FCmp(_)) { scalar.is_float() } else { scalar.is_int() || scalar.is_pointer() };
            ensure!(fits, "{} does not work on {left}", op.name());
            left.with_scalar(Type::I1)
        }
        _ => less_common(&module.constants, op, operands, type_of)?,
    };
    ensure!(ty == expected, "{} gives {expected} here, not {ty}", op.name());
    Ok(())
}

#[inline]
fn gep(constants: &Constants, source: Type, operands: &[Value], type_of: impl Fn(Value) -> Type) -> Check<Type> {
    let Some((&base, indices)) = operands.split_first() else { bail!("getelementptr has no base") };
    let mut result = type_of(base);
    ensure!(result.scalar().is_pointer(), "the base of getelementptr is {result}, not a pointer");
    for index in indices.iter().map(|&index| type_of(index)).filter(|index| !index.is_int()) {
        ensure!(index.scalar().is_int(), "an index of getelementptr is {index}, not an integer");
        ensure!(!result.is_vector() || result.has_shape_of(index), "the vectors of getelementptr differ in length");
        result = index.with_scalar(result.scalar());
    }
    ensure!(source.is_sized(), "getelementptr cannot step over {source}, which has no size");
    ensure!(!(source.is_struct() && source.is_scalable()), "getelementptr cannot step into a scalable struct");
    ensure!(source.gep_target(constants, indices).is_some(), "the indices of getelementptr do not fit {source}");
    Ok(result)
}

fn less_common(constants: &Constants, op: Op, operands: &[Value], type_of: impl Fn(Value) -> Type) -> Check<Type> {
    let name = op.name();
    Ok(match op {
        Op::FNeg => {
            let [ty] = exactly(operands, name)?.map(type_of);
            ensure!(ty.scalar().is_float(), "fneg does not work on {ty}");
            ty
        }
        Op::Freeze => {
            let [ty] = exactly(operands, name)?.map(type_of);
            ensure!(ty.is_value(), "freeze does not work on {ty}");
            ty
        }
        Op::Select => {
            let [condition, first, second] = exactly(operands, name)?.map(type_of);
            ensure!(first == second, "the values of select have different types, {first} and {second}");
            ensure!(first.is_valid_field(), "select does not work on {first}");
            let fits = condition == Type::I1 || condition == first.with_scalar(Type::I1);
            ensure!(fits, "the condition of a select on {first} cannot be {condition}");
            first
        }
        Op::ExtractElement => {
            let [vector, index] = exactly(operands, name)?.map(type_of);
            ensure!(vector.is_vector() && index.is_int(), "extractelement needs a vector and an integer");
            vector.scalar()
        }
        Op::InsertElement => {
            let [vector, element, index] = exactly(operands, name)?.map(type_of);
            ensure!(vector.is_vector() && index.is_int(), "insertelement needs a vector and an integer index");
            ensure!(element == vector.scalar(), "insertelement cannot put {element} into {vector}");
            vector
        }
        Op::ShuffleVector => {
            let [first, second, mask] = exactly(operands, name)?.map(type_of);
            ensure!(first.is_vector() && first == second, "shufflevector needs two vectors of one type");
            let fits = mask.is_vector() && mask.scalar() == Type::I32 && mask.is_scalable() == first.is_scalable();
            ensure!(fits, "the mask of shufflevector cannot be {mask}");
            check_mask(constants, operands[2], first)?;
            mask.with_scalar(first.scalar())
        }
        Op::ExtractValue | Op::InsertValue => {
            let values = if op == Op::InsertValue { 2 } else { 1 };
            ensure!(operands.len() > values, "{name} needs an index");
            let aggregate = type_of(operands[0]);
            let index = |&index: &Value| constants.as_u64(index).filter(|_| type_of(index) == Type::I32);
            let indices = operands[values..].iter().map(|operand| index(operand).unwrap_or(u64::MAX));
            let Some(member) = aggregate.nested_member(indices) else {
                bail!("the indices of {name} do not fit {aggregate}")
            };
            if op == Op::ExtractValue {
                return Ok(member);
            }
            let inserted = type_of(operands[1]);
            ensure!(inserted == member, "insertvalue puts {inserted} where {member} belongs");
            aggregate
        }
        _ => unreachable!("{name} is not pure"),
    })
}

fn check_mask(constants: &Constants, mask: Value, source: Type) -> Check {
    let lanes = match constants.pooled(mask) {
        Some(Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_)) => return Ok(()),
        Some(lanes @ (Constant::Splat { .. } | Constant::Aggregate { .. })) if !source.is_scalable() => {
            lanes.operands()
        }
        _ => bail!("the mask of shufflevector must be a plain constant"),
    };
    let bound = 2 * u64::from(source.lanes().unwrap_or(0));
    let fits =
        |&lane: &Value| constants.is_undef_or_poison(lane) || constants.as_u64(lane).is_some_and(|at| at < bound);
    ensure!(lanes.iter().all(fits), "the mask of shufflevector selects a lane that does not exist");
    Ok(())
}
