//! Evaluating removed constant expressions where no instruction can stand, as in an initializer.

use irkit_ir::{
    ApInt, BinaryOp, CastOp, Constant, ConstantExpr, Flags, IntPredicate, Linkage, Module, Op, Type, Value,
};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use rustc_hash::FxHashMap;

use crate::Age;
use crate::expressions::{Expander, crosses_address_spaces};

/// Longer vectors are not evaluated lane by lane.
const MOST_LANES: u32 = 1 << 12;

pub(crate) struct Folder<'m> {
    module: &'m Module,
    expander: Expander<'m>,
    folded: FxHashMap<Value, Value>,
}

/// Runs `$body` with `$float` as the arithmetic of a floating-point type.
macro_rules! with_float {
    ($ty:expr, $float:ident => $body:expr) => {
        with_float!($ty, $float, $body, HALF Half, FLOAT Single, DOUBLE Double, X86_FP80 X87DoubleExtended, FP128 Quad)
    };
    ($ty:expr, $float:ident, $body:expr, $($name:ident $arithmetic:ty),*) => {
        match $ty {
            $(Type::$name => {
                type $float = $arithmetic;
                $body
            })*
            _ => return None,
        }
    };
}

impl<'m> Folder<'m> {
    pub fn new(module: &'m Module, age: Age) -> Self {
        Self { module, expander: Expander::new(module, age), folded: FxHashMap::default() }
    }

    /// An equal constant without removed expressions, or the operation that depends on an address.
    pub fn fold(&mut self, value: Value) -> Result<Value, Op> {
        let constants = &self.module.constants;
        let Some(constant) = constants.pooled(value).filter(|_| self.expander.is_removed(value)) else {
            return Ok(value);
        };
        if let Some(&known) = self.folded.get(&value) {
            return Ok(known);
        }
        let mut constant = constant.clone();
        for operand in constant.operands_mut() {
            *operand = self.fold(*operand)?;
        }
        let result = match constant {
            Constant::Expr(expr) if crosses_address_spaces(expr.op, constants.type_of(expr.operands[0]), expr.ty) => {
                let cast = |cast, ty, value| match constants.is_zero(value) {
                    true => constants.zero(ty),
                    false => constants.expr(Op::Cast(cast), Flags::empty(), ty, &[value]),
                };
                cast(
                    CastOp::IntToPtr,
                    expr.ty,
                    cast(CastOp::PtrToInt, expr.ty.with_scalar(Type::I64), expr.operands[0]),
                )
            }
            Constant::Expr(expr) if !expr.op.is_constant_expression() => self.evaluate(&expr, 0).ok_or(expr.op)?,
            other => constants.add(other),
        };
        self.folded.insert(value, result);
        Ok(result)
    }

    /// The number, float or aggregate that a constant stands for, or else the constant itself.
    fn plain(&self, value: Value, depth: u32) -> Value {
        match self.module.constants.pooled(value) {
            // The limit keeps shared operands from taking exponential time.
            Some(Constant::Expr(expr)) if depth < 8 => self.evaluate(expr, depth + 1).unwrap_or(value),
            _ => value,
        }
    }

    fn evaluate(&self, expr: &ConstantExpr, depth: u32) -> Option<Value> {
        let constants = &self.module.constants;
        let operands: Vec<Value> = expr.operands.iter().map(|&operand| self.plain(operand, depth)).collect();
        let element = |whole, &index: &Value| constants.element(whole, constants.as_u64(index)?);
        match (expr.op, &operands[..]) {
            (Op::Select, &[condition @ (Value::TRUE | Value::FALSE), ..]) => {
                expr.operands.get(1 + usize::from(condition == Value::FALSE)).copied()
            }
            (Op::ExtractValue | Op::ExtractElement, [whole, indices @ ..]) => indices.iter().try_fold(*whole, element),
            (Op::InsertValue, [whole, member, indices @ ..]) => self.insert(*whole, *member, indices),
            (Op::GetElementPtr(_) | Op::InsertElement | Op::ShuffleVector, _) => None,
            _ if expr.ty.is_vector() => {
                let lanes = expr.ty.lanes().filter(|&lanes| lanes <= MOST_LANES && !expr.ty.is_scalable())?;
                let lane = |lane| {
                    let operands: Option<Vec<_>> =
                        operands.iter().map(|&operand| constants.element(operand, lane)).collect();
                    let has_shape = constants.type_of(expr.operands[0]).has_shape_of(expr.ty);
                    self.scalar(expr.op, expr.ty.scalar(), &operands.filter(|_| has_shape)?)
                };
                Some(constants.aggregate(expr.ty, &(0..lanes.into()).map(lane).collect::<Option<Vec<_>>>()?))
            }
            _ => self.scalar(expr.op, expr.ty, &operands),
        }
    }

    fn insert(&self, whole: Value, member: Value, indices: &[Value]) -> Option<Value> {
        let constants = &self.module.constants;
        let Some((&index, inner)) = indices.split_first() else { return Some(member) };
        let (ty, index) = (constants.type_of(whole), constants.as_u64(index)? as usize);
        let count = ty.member_count().filter(|&count| count <= MOST_LANES.into())?;
        let mut members = (0..count).map(|index| constants.element(whole, index)).collect::<Option<Vec<_>>>()?;
        members[index] = self.insert(*members.get(index)?, member, inner)?;
        Some(constants.aggregate(ty, &members))
    }

    /// An address as a global, or none, and an offset.
    fn address(&self, value: Value) -> Option<(Option<Value>, i64)> {
        let (constants, layout) = (&self.module.constants, &self.module.data_layout);
        let Some(Constant::Expr(expr)) = constants.pooled(value) else {
            let is_global = constants.as_global(value).is_some();
            return (is_global || constants.is_zero(value)).then_some((is_global.then_some(value), 0));
        };
        let (&base, indices) = expr.operands.split_first()?;
        match expr.op {
            Op::Cast(CastOp::BitCast) => self.address(base),
            Op::Cast(CastOp::IntToPtr) => Some((None, constants.as_u64(self.plain(base, 7))? as i64)),
            Op::GetElementPtr(source) if source.is_sized() && source.gep_target(constants, indices).is_some() => {
                let (global, offset) = self.address(base)?;
                Some((global, offset.wrapping_add(layout.gep_offset(constants, source, indices)?)))
            }
            _ => None,
        }
    }

    fn compare_addresses(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        let (left, right) = (self.address(left)?, self.address(right)?);
        let is_unique = |(base, offset): (Option<Value>, i64)| {
            let global = base.and_then(|base| self.module.constants.as_global(base)).map(|id| &self.module[id]);
            offset == 0
                && global.is_none_or(|global| {
                    global.linkage != Linkage::ExternWeak && global.operands().all(|_| global.as_variable().is_some())
                })
        };
        if left.0 == right.0 {
            return Some(predicate.holds(&ApInt::from_i64(64, left.1), &ApInt::from_i64(64, right.1)));
        }
        (predicate.is_equality() && is_unique(left) && is_unique(right)).then_some(predicate == IntPredicate::Ne)
    }

    fn scalar(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let constants = &self.module.constants;
        let (&first, last) = (operands.first()?, *operands.last()?);
        let from = constants.type_of(first);
        if op == Op::Select {
            return operands.get(1 + usize::from(constants.as_u64(first)? == 0)).copied();
        }
        if from != constants.type_of(last) || matches!(op, Op::Cast(cast) if !cast.is_valid(from, ty)) {
            return None;
        }
        if operands.iter().any(|&operand| constants.is_poison(operand)) {
            return Some(constants.poison(ty));
        }
        // Any one value refines `undef`.
        let defined = |value| if constants.is_undef(value) { constants.zero(from) } else { value };
        let (first, last) = (defined(first), defined(last));
        if from.is_float() {
            let bits = |value| {
                if let Some(&Constant::Float { bits, .. }) = constants.pooled(value) { Some(bits) } else { None }
            };
            return with_float!(from, F => self.float::<F>(op, ty, F::from_bits(bits(first)?), F::from_bits(bits(last)?)));
        }
        match (op, constants.as_apint(first), constants.as_apint(last)) {
            (_, Some(left), Some(right)) => self.integer(op, ty, &left, &right),
            (Op::ICmp(predicate), ..) => self.compare_addresses(predicate, first, last).map(Value::bool),
            (Op::Cast(CastOp::PtrToInt), ..) => {
                self.address(first).filter(|address| address.0.is_none()).map(|address| constants.int(ty, address.1))
            }
            (Op::Binary(BinaryOp::And | BinaryOp::Mul), ..) if constants.is_zero(last) => Some(last),
            (Op::Binary(BinaryOp::Mul | BinaryOp::SDiv | BinaryOp::UDiv), _, Some(right)) if right.is_one() => {
                Some(first)
            }
            (Op::Binary(BinaryOp::And), _, Some(right)) if right.is_all_ones() => Some(first),
            (Op::Binary(binary), ..) if (binary.is_shift() || binary == BinaryOp::Or) && constants.is_zero(last) => {
                Some(first)
            }
            _ => None,
        }
    }

    fn integer(&self, op: Op, ty: Type, left: &ApInt, right: &ApInt) -> Option<Value> {
        let constants = &self.module.constants;
        Some(match op {
            Op::Binary(binary) => {
                binary.apply(left, right).map_or(constants.poison(ty), |result| constants.apint(result))
            }
            Op::ICmp(predicate) => Value::bool(predicate.holds(left, right)),
            Op::Cast(CastOp::ZExt | CastOp::Trunc) => constants.apint(left.zext(ty.int_bits()?)),
            Op::Cast(CastOp::SExt) => constants.apint(left.sext(ty.int_bits()?)),
            Op::Cast(CastOp::BitCast) if ty.is_float() => constants.float(ty, left.low_u128()),
            Op::Cast(CastOp::UIToFP) if left.bits() <= 128 => {
                constants.float(ty, with_float!(ty, F => F::from_u128(left.low_u128()).value.to_bits()))
            }
            Op::Cast(CastOp::SIToFP) if left.bits() <= 128 => constants
                .float(ty, with_float!(ty, F => F::from_i128(left.sext(128).low_u128() as i128).value.to_bits())),
            _ => return None,
        })
    }

    fn float<F: Float + FloatConvert<Quad>>(&self, op: Op, ty: Type, left: F, right: F) -> Option<Value> {
        let constants = &self.module.constants;
        let integer =
            |number: u128| Some(constants.apint(ApInt::from_u128(ty.int_bits().filter(|&bits| bits <= 128)?, number)));
        let bits = match op {
            Op::FNeg => (-left).to_bits(),
            Op::Binary(BinaryOp::FAdd) => (left + right).value.to_bits(),
            Op::Binary(BinaryOp::FSub) => (left - right).value.to_bits(),
            Op::Binary(BinaryOp::FMul) => (left * right).value.to_bits(),
            Op::Binary(BinaryOp::FDiv) => (left / right).value.to_bits(),
            Op::Binary(BinaryOp::FRem) => (left % right).value.to_bits(),
            Op::Cast(CastOp::FPExt | CastOp::FPTrunc) => {
                let exact: Quad = left.convert(&mut false).value;
                with_float!(ty, T => FloatConvert::<T>::convert(exact, &mut false).value.to_bits())
            }
            Op::FCmp(predicate) => return Some(Value::bool(predicate.holds(left.partial_cmp(&right)))),
            Op::Cast(CastOp::FPToUI) => return integer(left.to_u128(128).value),
            Op::Cast(CastOp::FPToSI) => return integer(left.to_i128(128).value as u128),
            Op::Cast(CastOp::BitCast) => return integer(left.to_bits()),
            _ => return None,
        };
        Some(constants.float(ty, bits))
    }
}
